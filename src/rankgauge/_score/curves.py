"""A metric at every cutoff, from the ranks of each user's hits, without reading the inputs again."""

from typing import NoReturn

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.items import ItemFacts
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.rules import POSITIVE
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch, Found
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.metric import Share, ratio

NAMES = ("precision", "recall", "hit_rate", "mrr", "map", "ndcg")


def over_k(name: str, hit_bits: Ints, n_relevant: Ints, depth: int) -> Floats:
    """Return the mean for k = 1..depth, by the default formula and with every grade taken as 1."""
    some = hit_bits != 0
    users = np.stack([hit_bits[some], n_relevant[some]], axis=1)
    kinds, counts = np.unique(users, axis=0, return_counts=True)
    batch, sums = _batch(kinds[:, 0], kinds[:, 1], depth), np.zeros(depth)
    for k in range(1, depth + 1):
        value = BUILTIN[name].formula(batch, k)
        sums[k - 1] = counts @ (ratio(*value) if isinstance(value, Share) else value)
    return sums / max(len(hit_bits), 1)


def _batch(hit_bits: Ints, n_relevant: Ints, depth: int) -> Batch:
    """Make up users with these hits, and as many relevant items."""
    n, offsets = len(hit_bits), offsets_of(n_relevant)
    hits = hit_bits[:, None] >> np.arange(depth, dtype=np.int64) & 1
    user, above = (np.ascontiguousarray(index) for index in np.nonzero(hits))
    entry = offsets[user] + hits.cumsum(axis=1)[user, above] - 1
    found = Found(user, entry, above + 1, above, np.ones_like(user))
    truth = Lists(Ids.of_range(0, n), offsets, Ids.of_range(0, int(offsets[-1])))
    listed = np.full(n, depth, np.int64)
    return Batch(found, truth, listed, _no_items, POSITIVE, True, ItemFacts(), None)


def _no_items() -> NoReturn:
    raise AssertionError("These metrics read the hits alone.")
