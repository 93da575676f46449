"""Models, scored over their whole catalogue."""

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import rankgauge as rg
from benchmarks import peers
from benchmarks.data import cached, evaluation, real, scaled
from benchmarks.race import Costs, Faster, Race, Side

AT_10 = ("precision@10", "map@10", "ndcg@10")
USERS, ITEMS, FACTORS = 20_000, 50_000, 64
ROUNDING = 1e-4  # float32 products differ with the tile's shape, which can swap close scores


def als(scale):
    train, truth = clicks(scale)
    model = trained(f"als-{train.shape[0]}.npz", train)
    yield beside_implicit("ALS on long-tailed clicks", model, train, truth, Faster(12, 25))


def movietweetings(scale):
    import pandas as pd

    past, future = (pd.read_csv(real("movietweetings", name)) for name in ("train.csv", "test.csv"))
    users, items = (pd.Index(past.iloc[:, column].unique()) for column in (0, 1))

    def matrix(table):
        rows, columns = users.get_indexer(table.iloc[:, 0]), items.get_indexer(table.iloc[:, 1])
        known = (rows >= 0) & (columns >= 0)  # implicit can score nothing else
        return interactions(rows[known], columns[known], (len(users), len(items)))

    train, truth = matrix(past), matrix(future)
    model = trained("als-movietweetings.npz", train)
    yield beside_implicit("ALS on MovieTweetings", model, train, truth, Faster())


def unprunable(scale):
    train, truth = clicks(scale)
    users, items = random_factors(*train.shape)
    model = rg.Factors(users, items)

    def multiply():
        tile = np.empty((256, 512), np.float32)
        for first_user in range(0, len(users), 256):
            block = users[first_user : first_user + 256]
            for first_item in range(0, len(items), 512):
                part = items[first_item : first_item + 512]
                np.matmul(block, part.T, out=tile[: len(block), : len(part)])
        return {}

    yield Race(
        "random factors, nothing to prune",
        Side(evaluation(model, truth, AT_10, train=train, like="implicit")),
        "the bare multiplication",
        Side(multiply),
        Costs(1.35, 1.1),
        expected=lambda: peers.implicit_means(as_implicit(users, items), train, truth, 10),
        tolerance=1e-6,  # random factors find little, so the means themselves are near 1e-4
    )


def beside_implicit(title, model, train, truth, target):
    ours = Side(evaluation(model, truth, AT_10, train=train, like="implicit"))
    theirs = Side(lambda: peers.implicit_means(model, train, truth, 10))
    return Race(title, ours, "implicit", theirs, target, tolerance=ROUNDING)


def als_job(scale, threads):
    train, truth = clicks(scale)
    model = trained(f"als-{train.shape[0]}.npz", train)
    return evaluation(model, truth, AT_10, threads, train=train)


def random_job(scale, threads):
    train, truth = clicks(scale)
    return evaluation(rg.Factors(*random_factors(*train.shape)), truth, AT_10, threads, train=train)


def clicks(scale):
    """About 50 past and 10 future clicks a user: half on anything, half within one of 50 tastes.

    Popularity falls as 1 / (rank + 9), in the catalogue and within each taste.
    """
    users, tastes, draws = scaled(USERS, scale), 50, 70
    random = np.random.default_rng(0)

    def long_tailed(count):
        weights = 1 / (np.arange(count) + 10)
        return random.choice(count, (users, draws), p=weights / weights.sum())

    own = long_tailed(ITEMS // tastes) * tastes + random.integers(tastes, size=(users, 1))
    chosen = np.where(random.random((users, draws)) < 0.5, own, long_tailed(ITEMS))
    chosen = random.permutation(ITEMS)[chosen]  # an id says nothing about popularity

    def matrix(part):
        return interactions(np.arange(users).repeat(part.shape[1]), part.ravel(), (users, ITEMS))

    train, future = matrix(chosen[:, 12:]), matrix(chosen[:, :12])
    return train, future - future.multiply(train)


def interactions(rows, columns, shape):
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def random_factors(users, items):
    random = np.random.default_rng(0)
    vectors = random.standard_normal((items, FACTORS), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return random.standard_normal((users, FACTORS), np.float32), vectors


def trained(name, train):
    from implicit.cpu.als import AlternatingLeastSquares

    def fit(path):
        model = AlternatingLeastSquares(FACTORS, regularization=0.05, alpha=10, random_state=0)
        model.fit(train, show_progress=False)
        np.savez(path, users=model.user_factors, items=model.item_factors)

    with np.load(cached(name, fit)) as saved:
        return as_implicit(saved["users"], saved["items"])


def as_implicit(users, items):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1):  # else it warns, in the race with two threads
        model = AlternatingLeastSquares(FACTORS, num_threads=1)
    model.user_factors, model.item_factors = users, items
    return model
