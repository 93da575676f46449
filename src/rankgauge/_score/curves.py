"""A metric at other cutoffs, from each user's hits, without reading the inputs again."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.items import ItemFacts
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.rules import POSITIVE
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._metrics.batch import Batch, Found
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.metric import Share, ratio
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.per_user import HIT_BITS, PerUser
from rankgauge._score.protocol import is_over_draws
from rankgauge._score.shares import Replay

_FROM_BITS = ("precision", "recall", "hit_rate", "mrr", "map", "ndcg")


def curve(
    per_user: PerUser, column: MetricDefinition, ks: Sequence[int], among: Bools
) -> Floats | None:
    """Return the metric's mean over some users at each cutoff, or None if it cannot be had.

    A result of format 1 has only its first ranks, without grades. Its curve is NaN past those, and
    is given only where it passes through the value that was saved.
    """
    if column.builtin is None or column.builtin.needs.depth != "cutoff":
        return None
    if column.is_partial:  # at another cutoff, other users have a value
        return None
    if (replay := Replay.of(per_user, column)) is not None:
        return np.array([_mean(*replay.at(k), among) for k in ks])
    if per_user.hits is not None or column.name not in _FROM_BITS:
        return None
    if column.k is None or column.k > HIT_BITS or is_over_draws(per_user.protocol):
        return None
    hit_bits, n_relevant = (per_user.facts[name][among] for name in ("hit_bits", "n_relevant"))
    depth = min(HIT_BITS, max(one.k or 0 for one in per_user.columns))
    means = _over_bits(column.name, hit_bits, n_relevant, depth)
    saved = _mean(per_user.values[column.key], per_user.weights.get(column.key), among)
    if not math.isclose(means[column.k - 1], saved, abs_tol=1e-12):
        return None
    return np.array([means[k - 1] if k <= depth else math.nan for k in ks])


def _mean(values: Floats, weights: Floats | None, among: Bools) -> float:
    if weights is None:
        return float(values[among].mean())
    return float((values * weights)[among].sum() / (weights[among].sum() or 1))


def _over_bits(name: str, hit_bits: Ints, n_relevant: Ints, depth: int) -> Floats:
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
