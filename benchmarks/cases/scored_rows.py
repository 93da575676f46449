"""A score, a label and a query for each row, as a reranker gives them."""

import numpy as np
from sklearn.metrics import ndcg_score

import rankgauge as rg
from benchmarks.race import Faster, Race, Side

ROWS = 120
SHARES = [0.52, 0.32, 0.13, 0.02, 0.01]  # of the labels 0 to 4: about half the rows are relevant


def scored_rows(scale):
    random, n = np.random.default_rng(0), max(int(30_000 * scale), 10)
    labels = random.choice(len(SHARES), n * ROWS, p=SHARES)
    scores = labels + 2 * random.standard_normal(n * ROWS)
    qid = np.repeat(np.arange(n), ROWS)

    def theirs():
        matrices = labels.reshape(n, ROWS), scores.reshape(n, ROWS)
        return {"ndcg@10": ndcg_score(*matrices, k=10, ignore_ties=True)}

    def ours():
        return rg.evaluate(scores, truth=labels, groups=qid, metrics="ndcg@10", threads=1)

    name = f"scores, labels and groups, {n:,} queries x {ROWS}"
    yield Race(name, Side(ours), "scikit-learn, ignoring ties", Side(theirs), Faster(3, 10))
