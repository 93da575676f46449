"""A metric's exact mean over all uniform draws of negatives, from the ranks among every item.

If `a` of a user's `m` negatives beat their j-th relevant item and `n` are drawn, the number `x` of
those drawn that beat it is hypergeometric, and its rank in the pool is j + x. No draw changes the
order of the relevant items or the size of the pool. So a metric that is a sum over hits, of a factor
times a weight of the rank, has the same sum over the weights' means as its own mean.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics import parts
from rankgauge._metrics.batch import Batch, Found
from rankgauge._metrics.gains import product_before
from rankgauge._metrics.metric import Share, ratio
from rankgauge._metrics.resolve import ResolvedMetric
from rankgauge._metrics.view import View, earlier, stretches

Parameters = Mapping[str, Any]
Terms = tuple[Floats, parts.ByRank]  # each hit's factor, and the weight of a rank
_DRAW = "Draw the negatives instead: leave out expected."


class _Standing(NamedTuple):
    """Where each hit stands among all negatives. Unless ties are averaged, no hit has a tie."""

    m: Ints  # its user's negatives
    above: Ints  # those with a better score
    tied: Ints  # those with the same score
    place: Ints  # the hits of its tie that come before it
    company: Ints  # the hits in its tie, itself included

    def at(self, index: Ints) -> "_Standing":
        return _Standing(*(column[index] for column in self))


class OverDraws:
    """`batch` has the ranks among all of each user's `m` negatives, and the lengths of the pools."""

    def __init__(self, batch: Batch, n: int, m: Ints) -> None:
        user, entry, rank, above, tied = batch.found
        if not batch.averaged:
            above, tied = rank - 1, np.ones_like(rank)
        before, (place, company) = earlier(user), stretches(user, above)
        # The kindest draw, in which no negative beats a relevant item.
        self._best = replace(batch, found=Found(user, entry, before + 1, before - place, company))
        is_hit = np.ones(len(user), bool) if batch.relevant is None else batch.relevant[entry]
        if (~is_hit & (company > 1)).any():
            raise ConfigError(
                'With ties="average", the mean over draws takes min_grade as an option, and not as '
                f"a metric's own. {_DRAW}"
            )
        standing = _Standing(m[user], above - before + place, tied - company, place, company)
        self._n, self._standing = n, standing.at(np.flatnonzero(is_hit))
        self._chances: dict[int, Floats] = {}

    def mean(self, resolved: ResolvedMetric) -> Floats | Share:
        """Return what the metric's formula would, averaged over all draws."""
        best = resolved.metric.formula(self._best, resolved.k, **resolved.parameters)
        kept = self._auc() if resolved.metric.name == "auc" else self._kept(resolved)
        return Share(best.part * kept, best.whole) if isinstance(best, Share) else best * kept

    def _kept(self, resolved: ResolvedMetric) -> Floats:
        """Return the share of the kindest draw's value that each user keeps on average."""
        hits, k = self._best.hits, resolved.k
        factor, weight = _TERMS[resolved.metric.name](hits, resolved.parameters)
        last = hits.rank + self._n if k is None else np.full(len(hits.rank), k, np.int64)
        if resolved.metric.name == "r_precision":
            last = parts.size(self._best, k, "capped")[hits.user]
        width = min(k or self._n + 1, self._n + 1)
        if width not in self._chances:
            self._chances[width] = _chances(self._standing, self._n, width)
        ranks = hits.rank[:, None] + np.arange(width, dtype=np.int64)
        weights = parts.at_rank(weight, ranks) * (ranks <= last[:, None])
        mean = (weights * self._chances[width]).sum(axis=1)
        return np.minimum(ratio(hits.sum(factor * mean), hits.sum(factor * weights[:, 0])), 1)

    def _auc(self) -> Floats:
        """Any negative is as likely to be drawn as another, so each pair keeps its share."""
        m, above, tied, place, company = self._standing
        hits, best = self._best.hits, self._best
        beaten = self._n * (above + tied * (place + 1) / (company + 1)) / m
        # A pool's relevant items that are below this metric's own min_grade are in pairs too.
        others = (best.n_listed - hits.sum())[hits.user] - (hits.rank - 1 - earlier(hits.user))
        return ratio(hits.sum(others - beaten), hits.sum(others))


def check_expectable(resolved_metrics: Iterable[ResolvedMetric]) -> None:
    for resolved in resolved_metrics:
        name, parameters = resolved.metric.name, resolved.parameters
        known = name in (*_TERMS, "auc") and not (resolved.metric.custom or resolved.judged_only)
        # A pool that may lose the user's own id has no one size.
        by_size = resolved.k is None and name in ("precision", "f1", "auc")
        by_size |= any("listed" in str(value) for value in parameters.values())
        if (
            not known
            or parameters.get("over") == "hits"
            or (by_size and resolved.rules.drops_own_id)
        ):
            raise ConfigError(
                f"{quoted(resolved.key)} has no exact mean over draws of negatives. These have, in "
                f"their usual forms: {', '.join(_TERMS)}, auc. {_DRAW}"
            )


def _chances(hits: _Standing, n: int, width: int) -> Floats:
    """Return the chance that 0, 1, ... of the drawn negatives beat each hit."""
    distinct, own = np.unique(hits.m, return_inverse=True)
    ways = _log_choose(distinct, n)[own, n, None]
    above = _log_choose(hits.above, width - 1) - ways
    below = _log_choose(hits.m - hits.above - hits.tied, n)[:, ::-1]  # by the number not below
    chances: Floats = np.exp(above + below[:, :width])
    kinds = (hits.company << 32 | hits.place) * (hits.tied > 0)
    for kind in np.unique(kinds[kinds > 0]).tolist():
        at = np.flatnonzero(kinds == kind)
        tied = _log_choose(hits.tied[at], min(n, int(hits.tied[at].max())))
        before = _before(kind >> 32, kind & 0xFFFFFFFF, tied.shape[1], width)
        chances[at] = _with_ties(above[at], tied, below[at], before)
    return chances


def _with_ties(above: Floats, tied: Floats, below: Floats, before: Floats) -> Floats:
    """Add up over `y` negatives drawn from above a hit, and any number drawn from its tie."""
    chances, width = np.zeros(above.shape), above.shape[1]
    for y in range(width):
        rest = below[:, y : y + tied.shape[1]]
        both = np.exp(above[:, y, None] + tied[:, : rest.shape[1]] + rest)
        chances[:, y:] += np.einsum("hz,zb->hb", both, before[: rest.shape[1], : width - y])
    return chances


def _before(company: int, place: int, height: int, width: int) -> Floats:
    """For z negatives shuffled with some hits, the chance that b of them precede one of the hits."""
    z, b = np.arange(height, dtype=np.int64)[:, None], np.arange(width, dtype=np.int64)
    logs = np.append(0, np.cumsum(np.log(np.arange(1.0, height + width + company))))

    def orders(negatives: Ints, hits: int) -> Floats:
        return logs[negatives + hits] - logs[negatives] - logs[hits]  # type: ignore[no-any-return]

    after = orders(np.maximum(z - b, 0), company - 1 - place)
    return np.exp(np.where(b <= z, orders(b, place) + after - orders(z, company), -np.inf))


def _log_choose(sizes: Ints, most: int) -> Floats:
    """Return the logarithm of the ways to choose 0, 1, ... `most` items from each size."""
    taken, logs = np.arange(most, dtype=np.float64), np.zeros((len(sizes), most + 1))
    with np.errstate(divide="ignore"):
        np.cumsum(np.log(np.maximum(sizes[:, None] - taken, 0) / (taken + 1)), 1, out=logs[:, 1:])
    return logs


def _counted(hits: View, parameters: Parameters) -> Terms:
    return np.ones(len(hits.user)), np.ones_like


def _is_first(hits: View) -> Floats:
    first: Floats = (earlier(hits.user) == 0).astype(np.float64)
    return first


def _gain(hits: View, parameters: Parameters) -> Floats:
    """Where ties are averaged, each place in a tie has the mean gain of its hits."""
    gain = parts.gain_of(hits.grade, parameters["gain"])
    if not hits.averaged or not len(gain):
        return gain
    place, company = stretches(hits.user, hits.column("above"))
    starts = np.flatnonzero(place == 0)
    mean: Floats = np.repeat(np.add.reduceat(gain, starts), company[starts]) / company
    return mean


def _discounted(hits: View, parameters: Parameters) -> Terms:
    return _gain(hits, parameters), parts.DISCOUNTS[parameters["discount"]]


def _satisfying(hits: View, parameters: Parameters) -> Terms:
    stops = parts.gain_of(hits.grade, "exp") / 2 ** parameters["max_grade"]
    factor: Floats = stops * product_before(1 - stops, earlier(hits.user))
    return factor, parts.reciprocal


_TERMS: dict[str, Callable[[View, Parameters], Terms]] = {
    **dict.fromkeys(("precision", "recall", "f1", "hits", "r_precision"), _counted),
    "hit_rate": lambda hits, _: (_is_first(hits), np.ones_like),
    "mrr": lambda hits, _: (_is_first(hits), parts.reciprocal),
    "map": lambda hits, _: ((earlier(hits.user) + 1).astype(np.float64), parts.reciprocal),
    "dcg": _discounted,
    "ndcg": _discounted,
    "rbp": lambda hits, parameters: (_gain(hits, parameters), parts.Geometric(parameters["p"])),
    "err": _satisfying,
}
