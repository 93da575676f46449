"""What people write when they use no library: precision@10, map@100 and ndcg@10 in loops."""

import math
from itertools import accumulate, islice

import numpy as np

DISCOUNTS = [1 / math.log2(rank + 1) for rank in range(1, 11)]
IDEALS = list(accumulate(DISCOUNTS))


def over_sets(rankings, truth):
    """As fast as plain Python gets: one pass for all three, and work only on a hit."""
    precision = average_precision = ndcg = 0.0
    for items, relevant in zip(rankings, truth, strict=True):
        relevant = set(relevant)
        hits = early_hits = 0
        precisions = dcg = 0.0
        for rank, item in enumerate(islice(items, 100), 1):
            if item in relevant:
                hits += 1
                precisions += hits / rank
                if rank <= 10:
                    early_hits += 1
                    dcg += DISCOUNTS[rank - 1]
        precision += early_hits / 10
        average_precision += precisions / len(relevant)
        ndcg += dcg / IDEALS[min(len(relevant), 10) - 1]
    users = len(truth)
    return {
        "precision@10": precision / users,
        "map@100": average_precision / users,
        "ndcg@10": ndcg / users,
    }


def with_isin(rankings, truth):
    """One call of `np.isin` for each user and metric."""

    def precision(items, relevant):
        return np.isin(items[:10], relevant, assume_unique=True).sum() / 10

    def average_precision(items, relevant):
        ranks = np.isin(items[:100], relevant, assume_unique=True).nonzero()[0] + 1
        return (np.arange(1, len(ranks) + 1) / ranks).sum() / len(relevant)

    discounts = np.array(DISCOUNTS)

    def ndcg(items, relevant):
        found = np.isin(items[:10], relevant, assume_unique=True)
        return discounts[found].sum() / IDEALS[min(len(relevant), 10) - 1]

    formulas = {"precision@10": precision, "map@100": average_precision, "ndcg@10": ndcg}
    return {name: np.mean(list(map(each, rankings, truth))) for name, each in formulas.items()}
