"""Train ALS with implicit, and evaluate it over its whole catalogue. The clicks are synthetic."""

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.evaluation import train_test_split
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import rankgauge as rg

# Each of 2,000 users has one of 20 tastes, and clicks mostly on the popular items of that taste.
rng = np.random.default_rng(0)
users = np.repeat(np.arange(2000), 30)
items = np.minimum(rng.geometric(0.03, len(users)), 249) * 20 + users % 20
clicks = csr_matrix((np.ones(len(users), np.float32), (users, items)), shape=(2000, 5000))
train, test = train_test_split(clicks, train_percentage=0.8, random_state=0)

with threadpool_limits(1, "blas"):  # as implicit asks
    model = AlternatingLeastSquares(factors=20, iterations=10, random_state=0)
    model.fit(train, show_progress=False)

result = rg.evaluate(model, truth=test, train=train)
print(result)
