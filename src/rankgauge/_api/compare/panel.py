"""Where a `Comparison` gets its numbers: several systems' values for the same users.

A comparison never touches a user's value. It asks a `Panel` for a few sums, and does the tests, the
gate and all output from those. `LocalPanel` holds arrays; one on a cluster can aggregate instead.

A panel's users are those whom every system counts, paired by id. Within them, a metric is compared
over those who have a value for it in every system, so that each metric has one set of users.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.table import Table
from rankgauge._core.errors import InputError, counted, printable, quoted
from rankgauge._core.ids import Ids, Lookup, id_order
from rankgauge._core.types import Bools
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.permutation import permutation_p, swap_effects
from rankgauge._score.segments import split
from rankgauge._score.significance import Method, Pair
from rankgauge._score.totals import Moments, changes


@dataclass(frozen=True)
class Summary:
    """All the numbers behind one table of differences."""

    n_users: int
    n_shared: int  # of them, those whom every system has a list for
    pairs: Mapping[Pair, Moments]  # those that the method tests, where anyone has a value
    # By system. Only a whole panel has these three, since they are not true of a subset.
    wholes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # such as coverage
    notes: Mapping[str, Mapping[str, Note]] = field(default_factory=dict)
    n_counted: Mapping[str, int] = field(default_factory=dict)  # users in its own result
    p_values: Mapping[Pair, float] | None = None  # of a test other than "t"
    inputs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by system, then role


class Panel(Protocol):
    @property
    def systems(self) -> tuple[str, ...]:
        """The names, with the baseline first."""

    @property
    def columns(self) -> tuple[MetricDefinition, ...]:
        """The metrics, on which the systems agree."""

    @property
    def has_history(self) -> bool:
        """Whether `by("history")` would work."""

    def summary(self, method: Method) -> Summary:
        """Add up the pairs that `method` tests. It is asked once for each method."""

    def shared(self) -> "Panel":
        """Keep the users whom every system has a list for. It is asked only if there are some."""

    def by(self, segments: Any) -> Mapping[Any, "Panel"]:
        """Split by "history" or labels, without empty segments. The labels are `Result.by`'s."""

    def worst(self, system: str, column: MetricDefinition, n: int) -> Table:
        """Return up to `n` users who lost, the largest loss first and equal losses by id.

        The columns are "user", "baseline", "value" and "difference".
        """

    def by_system(self) -> Mapping[str, PerUser]:
        """Return each system's per-user values for charts, or nothing if they are not at hand."""


@dataclass(frozen=True, eq=False)
class LocalPanel:
    aligned: Mapping[str, PerUser]  # with the same columns, and the same users in the same order
    notes: Mapping[str, Mapping[str, Note]] = field(default_factory=dict)
    n_counted: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls, by_system: Mapping[str, PerUser], notes: Mapping[str, Mapping[str, Note]]
    ) -> "LocalPanel":
        """Pair the users of records that have the same columns."""
        users = next(iter(by_system.values())).users
        rows = {name: _rows(users, per_user.users) for name, per_user in by_system.items()}
        common = np.logical_and.reduce([at >= 0 for at in rows.values()])
        if not common.any():
            counts = "; ".join(
                f"{quoted(name)} has {r.users.sample()}" for name, r in by_system.items()
            )
            raise InputError(
                f"No user is counted for every system, so there is nothing to pair: {counts}. "
                'With no_ranking="zero", users without a list are counted too.'
            )
        aligned = {name: per_user.take(rows[name][common]) for name, per_user in by_system.items()}
        notes = {name: {**own, **_other_train(name, aligned)} for name, own in notes.items()}
        return cls(
            aligned, notes, {name: len(per_user.users) for name, per_user in by_system.items()}
        )

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.aligned)

    @property
    def columns(self) -> tuple[MetricDefinition, ...]:
        return self._baseline.columns

    @property
    def has_history(self) -> bool:
        return self._history is not None

    def summary(self, method: Method) -> Summary:
        couples = method.couples(self.systems)
        pairs, p_values = {at: pair for at, pair in self.pairs(couples).items() if pair.n}, None
        if method.test == "permutation":
            p_values = {
                at: permutation_p(swap_effects(*both), method.resamples, method.seed)
                for at, both in self._sides(couples)
            }
        wholes = {
            name: {
                key: mean
                for key, mean in per_user.totals.means.items()
                if key not in per_user.values
            }
            for name, per_user in self.aligned.items()
            if per_user.exposures
        }
        n_users, n_shared = len(self._baseline.users), int(self.served.sum())
        inputs = {name: per_user.inputs for name, per_user in self.aligned.items()}
        return Summary(
            n_users, n_shared, pairs, wholes, self.notes, self.n_counted, p_values, inputs
        )

    def pairs(self, couples: Sequence[tuple[str, str]]) -> dict[Pair, Moments]:
        return {at: Moments.of(*both) for at, both in self._sides(couples)}

    def shared(self) -> "LocalPanel":
        return self.take(np.flatnonzero(self.served))

    def by(self, segments: Any) -> Mapping[Any, "LocalPanel"]:
        groups = split(self._baseline.users, self._history, segments)
        return {label: self.take(at) for label, at in groups.items()}

    def worst(self, system: str, column: MetricDefinition, n: int) -> Table:
        old, new = self._baseline.values[column.key], self.aligned[system].values[column.key]
        loss = changes(old, new) * (-1 if column.higher_is_better else 1)
        at = np.flatnonzero(self._valued(column.key) & (loss > 0))
        if len(at) > n:
            at = at[loss[at] >= np.partition(loss[at], -n)[-n]]
        keys = zip(
            (-loss[at]).tolist(), map(id_order, self._baseline.users[at].values()), at, strict=True
        )
        at = np.array([row for _, _, row in sorted(keys)[:n]], np.int64)
        users = self._baseline.users[at].to_numpy()
        return Table(
            {"user": users, "baseline": old[at], "value": new[at], "difference": (new - old)[at]}
        )

    def by_system(self) -> Mapping[str, PerUser]:
        valued = {key: self._valued(key) for key in self._baseline.values}
        return {
            name: replace(
                r, values={key: np.where(at, r.values[key], np.nan) for key, at in valued.items()}
            )
            for name, r in self.aligned.items()
        }

    @property
    def _baseline(self) -> PerUser:
        return next(iter(self.aligned.values()))

    @property
    def _history(self) -> NDArray[Any] | None:
        return next(
            (r.facts["history"] for r in self.aligned.values() if "history" in r.facts), None
        )

    @property
    def served(self) -> Bools:
        return np.asarray(np.all([r.facts["served"] for r in self.aligned.values()], axis=0))

    def _sides(self, couples: Sequence[tuple[str, str]]) -> Iterator[tuple[Pair, tuple[Any, Any]]]:
        """Yield the two systems' values for each key and couple."""
        for key in self._baseline.values:
            at = self._valued(key)
            sides = {name: per_user.of_metric(key, at) for name, per_user in self.aligned.items()}
            yield from (((a, b, key), (sides[a], sides[b])) for a, b in couples)

    def _valued(self, key: str) -> Bools:
        return np.asarray(~np.any([np.isnan(r.values[key]) for r in self.aligned.values()], axis=0))

    def take(self, at: NDArray[Any]) -> "LocalPanel":
        return LocalPanel(
            {name: replace(r.take(at), exposures={}) for name, r in self.aligned.items()}
        )


def _other_train(name: str, aligned: Mapping[str, PerUser]) -> dict[str, Note]:
    """Saved results keep no fingerprint of train, but the lengths of histories give a change away."""
    baseline, per_user = next(iter(aligned.values())), aligned[name]
    keys = [c.key for c in per_user.columns if c.builtin and "train" in c.builtin.needs.data]
    if not keys or "history" not in baseline.facts.keys() & per_user.facts.keys():
        return {}
    n = int(np.count_nonzero(baseline.facts["history"] != per_user.facts["history"]))
    message = (
        f"Its train is not the baseline's (for {counted(n, 'user')}), and that alone moves "
        f"{printable(', '.join(keys))}. Evaluate every system with the same train."
    )
    return {"other_train": Note(n, message, True)} if n else {}


def _rows(users: Ids, among: Ids) -> NDArray[Any]:
    same = users.spans is None and among.spans is None and np.array_equal(users.keys, among.keys)
    return np.arange(len(users), dtype=np.int64) if same else Lookup(among).find(users)
