"""A metric worked out again from a result's hits: at another cutoff, or hit by hit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics import parts
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.gain_curves import binary_gain_terms, normalized_gain_terms
from rankgauge._metrics.gains import err_terms
from rankgauge._metrics.grammar import parse
from rankgauge._metrics.judgments import infap_terms
from rankgauge._metrics.metric import Metric, Share, ratio
from rankgauge._metrics.ranks import bpref_terms
from rankgauge._metrics.recall_levels import multiple_of
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._metrics.view import View, earlier, stretches
from rankgauge._score.hits import Placed, placing
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import is_over_draws

Parameters = Mapping[str, Any]


class Shares(NamedTuple):
    """What each hit adds to its user's value. Under averaged ties, its mean over all orders."""

    user: Ints
    item: Ids
    share: Floats
    hitless: Ints  # users who have a value without a hit, by no_relevant="one"
    relevant: Ids  # every user's relevant items, found or not


@dataclass(frozen=True, eq=False)
class Replay:
    """One metric of a record, with the batch that gives its values again."""

    per_user: PerUser
    column: MetricDefinition
    metric: Metric
    parameters: Parameters
    batch: Batch

    @classmethod
    def of(
        cls, per_user: PerUser, column: MetricDefinition, placed: Placed | None = None
    ) -> "Replay | None":
        """Return None unless the kept hits give the very values that the record has.

        `placed` is `per_user.hits.placed`, for a caller that has it already.
        """
        metric = column.builtin
        if per_user.hits is None or metric is None or column.key not in per_user.values:
            return None
        placed = placed or per_user.hits.placed
        if (
            metric.needs.reads_lists
            or metric.needs.data
            or placing(column.rules) not in placed.places
        ):
            return None
        given = parse(column.definition).given
        batch = placed.batch(column.rules, given["min_grade"], given["judged_only"])
        parameters = {name: given.get(name, p.default) for name, p in metric.parameters.items()}
        replay = cls(per_user, column, metric, parameters, batch)
        again = replay.at(column.k)[0]
        same = np.allclose(again, per_user.values[column.key], 1e-9, 1e-12, equal_nan=True)
        return replay if same else None

    def at(self, k: int | None) -> tuple[Floats, Floats | None]:
        """Return each user's value at a cutoff, and their weight if the mean is pooled.

        `k` may be up to the record's largest cutoff. NaN marks a user whom the metric leaves out.
        """
        value, weights = self.metric.formula(self.batch, k, **self.parameters), None
        if isinstance(value, Share):
            pooled = self.column.key in self.per_user.weights
            weights = value.whole.astype(np.float64) if pooled else None
            value = ratio(*value)
        kept = self.per_user.values[self.column.key]
        rules, by_policy = self.column.rules, False
        if "one" in (rules.no_relevant, rules.no_truth):
            by_policy = replace(self.batch, min_grade=rules.min_grade).n_relevant == 0
        return np.where(np.isnan(kept) | by_policy, kept, value), weights

    def shares(self) -> Shares:
        """Divide each user's value among their hits. One without a hit has no entry."""
        k = self.column.k
        hits = parts.cut(self.batch.hits, k)
        weights = _WEIGHTS[self.metric.name](hits, k, self.batch, self.parameters)
        values = np.nan_to_num(self.per_user.values[self.column.key])
        share = ratio(weights, hits.sum(weights)[hits.user]) * values[hits.user]
        at = np.flatnonzero(share)
        truth, relevant = self.batch.truth, self.batch.relevant
        return Shares(
            hits.user[at],
            hits.item[at],
            share[at],
            np.flatnonzero((values != 0) & (hits.sum(weights) == 0)),
            truth.items if relevant is None else truth.items[relevant],
        )


def is_sum_over_hits(column: MetricDefinition) -> bool:
    return not column.custom and column.name in _WEIGHTS


def shares_of(per_user: PerUser, column: MetricDefinition, name: str) -> Shares:
    """Divide a metric among its hits, or say why that cannot be done. `name` is the system's."""
    if not is_sum_over_hits(column):
        raise no_sum(column)
    if (replay := Replay.of(per_user, column, placed_of(per_user, name))) is None:
        raise InputError(
            f"In {name}, {quoted(column.key)} is no longer the sum of its hits. If the truth's arrays "
            "were changed after it was scored, evaluate it again."
        )
    return replay.shares()


def placed_of(per_user: PerUser, name: str) -> Placed:
    if per_user.hits is None and is_over_draws(per_user.protocol):
        raise InputError(
            f"{name} is a mean over all draws of negatives, so it has no hits, and nothing about "
            "items. Draw the negatives instead: leave out expected."
        )
    if per_user.hits is None:
        raise InputError(
            f"{name} was saved in format 1, or joined with a result that was. That format keeps no "
            "hits, and so nothing about items. Evaluate and save it again."
        )
    return per_user.hits.placed


def no_sum(column: MetricDefinition) -> ConfigError:
    which = "The custom metric " * column.custom + quoted(column.key)
    rest = " To compare it in groups of users, see by() (--by)." if column.per_user else ""
    return ConfigError(
        f"{which} is not a sum over hits, so why cannot divide it. These are: "
        f"{', '.join(_WEIGHTS)}.{rest}"
    )


def inside(hits: View, k: int | Ints | None) -> Floats:
    """Return each hit's chance of being within a cutoff, which may be one per user."""
    if k is None:
        return np.ones(len(hits.user))
    above, tied = _block(hits)
    limit = k[hits.user] if isinstance(k, np.ndarray) else k
    chance: Floats = np.clip(limit - above, 0, tied) / tied
    return chance


def _block(hits: View) -> tuple[Ints, Ints]:
    """Return the items above each hit's block of ties, and the block's size."""
    if hits.averaged:
        return hits.column("above"), hits.column("tied")
    return hits.rank - 1, np.ones_like(hits.rank)


def _company(hits: View) -> tuple[Ints, Ints]:
    """Return the hits above each hit's block of ties, and those in it."""
    place, size = stretches(hits.user, _block(hits)[0])
    return earlier(hits.user) - place, size


# Each of these gives a hit's term in its metric, up to a factor that is the same for a whole user.


def _counted(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    return inside(hits, k)


def _up_to_r(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    return inside(hits, parts.size(batch, k, "capped"))


def _up_to_multiple(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    rank = multiple_of(batch.n_relevant, given["times"], "up")
    return inside(hits, rank if k is None else np.minimum(rank, k))


def _first(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    return np.where(_company(hits)[0] == 0, 1.0, 0.0)


def _precision_there(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    (c, n), (before, r) = _block(hits), _company(hits)
    reciprocal = parts.weight_of(hits, k, parts.reciprocal)
    tied_above = ratio(r - 1, n - 1) * np.maximum(inside(hits, k) - (c + 1) * reciprocal, 0)
    terms: Floats = (before + 1) * reciprocal + tied_above
    return terms


def _discounted(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    discount = parts.Geometric(given["p"]) if "p" in given else parts.DISCOUNTS[given["discount"]]
    return parts.gain_of(hits.grade, given["gain"]) * parts.weight_of(hits, k, discount)


def _outranking(hits: View, k: int | None, batch: Batch, given: Parameters) -> Floats:
    (c, n), (before, r) = _block(hits), _company(hits)
    return 1 - ratio(c - before + (n - r) / 2, (batch.n_listed - hits.sum())[hits.user])


_WEIGHTS: dict[str, Callable[[View, int | None, Batch, Parameters], Floats]] = {
    **dict.fromkeys(("precision", "recall", "f1", "f_measure", "hits", "set_map"), _counted),
    "r_precision": _up_to_r,
    "rprec_mult": _up_to_multiple,
    **dict.fromkeys(("hit_rate", "mrr"), _first),
    "map": _precision_there,
    **dict.fromkeys(("dcg", "ndcg", "rbp"), _discounted),
    "err": lambda hits, k, batch, given: err_terms(hits, given["max_grade"]),
    "bpref": lambda hits, k, batch, given: bpref_terms(batch, k),
    "infap": lambda hits, k, batch, given: infap_terms(batch, k),
    "normalized_gain": lambda hits, k, batch, given: normalized_gain_terms(batch, k, given["gain"]),
    "binary_gain": lambda hits, k, batch, given: binary_gain_terms(hits),
    "auc": _outranking,
}
