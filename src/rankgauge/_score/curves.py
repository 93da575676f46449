"""Metrics at every cutoff, from the ranks of each user's hits, without evaluating again."""

import numpy as np

from rankgauge._core.types import Floats, Ints

NAMES = ("precision", "recall", "hit_rate", "mrr", "map", "ndcg")


def over_k(hit_bits: Ints, n_relevant: Ints, depth: int) -> dict[str, Floats]:
    """Return each mean for k = 1..depth, by the default formulas and with every grade taken as 1."""
    n = max(len(hit_bits), 1)
    bits, relevant = hit_bits[hit_bits != 0], np.maximum(n_relevant[hit_bits != 0], 1)
    discounts = 1 / np.log2(np.arange(2, depth + 2))
    ideals = np.cumsum(discounts)
    hits, precisions, reciprocal, gain = np.zeros((4, len(bits)))
    sums = []
    for k in range(1, depth + 1):
        hit = bits >> (k - 1) & 1
        reciprocal += hit * (hits == 0) / k
        hits += hit
        precisions += hit * hits / k
        gain += hit * discounts[k - 1]
        ndcg = gain / ideals[np.minimum(relevant, k) - 1]
        values = hits / k, hits / relevant, hits > 0, reciprocal, precisions / relevant, ndcg
        sums.append([value.sum() for value in values])
    return dict(zip(NAMES, np.array(sums).T / n, strict=True))
