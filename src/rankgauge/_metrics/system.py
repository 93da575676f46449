"""Metrics of all users' lists together. They have no per-user value, and so no test."""

import numpy as np

from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.metric import builtin, of_lists


@builtin("coverage", needs=of_lists("catalog", per_user=False))
def coverage(exposure: Exposure) -> float:
    """The share of the catalogue that is shown to anyone.

    The catalogue's items that are in some user's top k, divided by its size.

    Source: RecBole's ItemCoverage.
    """
    return int(exposure.in_catalog.sum()) / exposure.catalog_size


@builtin("gini", needs=of_lists("catalog", per_user=False), higher_is_better=False)
def gini(exposure: Exposure) -> float:
    """How unequally the catalogue's items are shown: 0 for all alike, near 1 for a single item.

    The sum of (2i - N - 1) x_i / (N x the sum of x), where x_1..x_N are the numbers of users who
    have each item of the catalogue in their top k, ascending, zeros included.

    Source: RecBole's GiniIndex.
    """
    counts = np.sort(exposure.counts[exposure.in_catalog]).astype(np.float64)
    n, total = exposure.catalog_size, counts.sum()
    # The items that nobody is shown come first, and add 0.
    i = np.arange(n - len(counts), n, dtype=np.int64) + 1
    return float(((2 * i - n - 1) * counts).sum() / (n * total)) if total else 0.0


@builtin("entropy", needs=of_lists(per_user=False))
def entropy(exposure: Exposure) -> float:
    """How widely the top-k slots are spread over items, in bits.

    -(the sum of p log2 p), where p is an item's share of all the slots.

    Source: the formula in the documentation of RecBole's ShannonEntropy.
    """
    shares = np.sort(exposure.counts) / max(int(exposure.counts.sum()), 1)
    return float((shares * np.log2(1 / shares)).sum())


@builtin("personalization", needs=of_lists(per_user=False))
def personalization(exposure: Exposure) -> float:
    """How much two users' lists differ: 0 when everyone gets the same items.

    1 - the mean overlap of two users' top k, divided by the mean length of a top k. For lists of one
    length this is 1 - their mean cosine. It is 0 for a single user.

    Source: PyTorch Geometric's LinkPredPersonalization.
    """
    counts = np.sort(exposure.counts).astype(np.float64)
    possible = (exposure.n_users - 1) * counts.sum()
    return float(1 - (counts * (counts - 1)).sum() / possible) if possible > 0 else 0.0
