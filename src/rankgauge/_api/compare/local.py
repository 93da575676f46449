"""The panel of systems whose users' values are all here, in arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.compare.panel import Runs, Summary
from rankgauge._api.compare.seeds import averaged, stacked
from rankgauge._api.table import Table
from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids, Lookup, id_order
from rankgauge._core.labels import Legend
from rankgauge._core.types import Bools
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._read.account import one_line
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.permutation import permutation_p, swap_effects
from rankgauge._score.segments import split
from rankgauge._score.significance import Method, Pair
from rankgauge._score.totals import Moments, Side, changes, merge_each
from rankgauge._show.gate import Lost


@dataclass(frozen=True, eq=False)
class LocalPanel:
    paired: Runs  # with the same columns, and the same users in the same order
    conditions: Mapping[str, Note] = field(default_factory=dict)
    # Only a whole panel has these two.
    unpaired: Runs = field(default_factory=dict)
    notes: Mapping[str, Mapping[str, Note]] = field(default_factory=dict)

    @classmethod
    def of(cls, runs: Runs) -> "LocalPanel":
        """Pair the users of records that have the same columns."""
        first = next(iter(runs.values()))[0]
        rows = {name: [_rows(first, run) for run in own] for name, own in runs.items()}
        common = np.logical_and.reduce([at >= 0 for own in rows.values() for at in own])
        if not common.any():
            counts = "; ".join(
                f"{quoted(x)} has {own[0].users.sample()}" for x, own in runs.items()
            )
            raise InputError(
                f"No user is counted for every system, so there is nothing to pair: {counts}. "
                'With no_ranking="zero", users without a list are counted too.'
            )
        paired = {
            name: [run.take(at[common]) for run, at in zip(own, rows[name], strict=True)]
            for name, own in runs.items()
        }
        return cls(paired, unpaired=runs)

    @classmethod
    def of_aligned(cls, aligned: Mapping[str, PerUser]) -> "LocalPanel":
        return cls({name: [per_user] for name, per_user in aligned.items()})

    @cached_property
    def aligned(self) -> dict[str, PerUser]:
        """One record for each system: with seeds, their mean."""
        return {name: averaged(own) for name, own in self.paired.items()}

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.paired)

    @property
    def columns(self) -> tuple[MetricDefinition, ...]:
        return self._first.columns

    @property
    def has_history(self) -> bool:
        return self._history is not None

    @property
    def served(self) -> Bools:
        return np.asarray(np.all([run.facts["served"] for run in self._every], axis=0))

    def summary(self, method: Method) -> Summary:
        couples = method.couples(self.systems)
        pairs, p_values = {at: pair for at, pair in self.pairs(couples).items() if pair.n}, None
        if method.test == "permutation":
            p_values = {
                at: permutation_p(swap_effects(*both, clusters), method.resamples, method.seed)
                for at, both, clusters in self._sides(couples)
            }
        wholes = {name: _wholes(own) for name, own in self.paired.items() if own[0].exposures}
        first = self._first
        return Summary(
            n_users=first.n_users,
            n_shared=int(self.served.sum()),
            pairs=pairs,
            wholes={
                name: {key: fmean(x) for key, x in own.items()} for name, own in wholes.items()
            },
            notes=self.notes,
            n_counted={
                name: max(run.n_users for run in own) for name, own in self.unpaired.items()
            },
            p_values=p_values,
            inputs={
                name: merge_each([run.inputs for run in own], one_line)
                for name, own in self.paired.items()
            },
            n_lists={
                name: max(len(run.users) for run in own) for name, own in self.unpaired.items()
            },
            lost=dict(self._lost()),
            n_cases=None if first.cases is None else len(first.cases),
            conditions=self.conditions,
            seeds={
                name: self._seed_means(own) | wholes.get(name, {})
                for name, own in self.paired.items()
                if len(own) > 1
            },
        )

    def pairs(self, couples: Sequence[tuple[str, str]]) -> dict[Pair, Moments]:
        return {at: Moments.of(*both, clusters=x) for at, both, x in self._sides(couples)}

    def shared(self) -> "LocalPanel":
        return self.take(np.flatnonzero(self.served))

    def by(self, segments: Any) -> Mapping[Any, "LocalPanel"]:
        groups = split(self._first.users, self._history, segments)
        return {label: self.take(at) for label, at in groups.items()}

    def take(self, at: NDArray[Any]) -> "LocalPanel":
        paired = {
            name: [replace(run.take(at), exposures={}) for run in own]
            for name, own in self.paired.items()
        }
        return LocalPanel(paired, self.conditions)

    def worst(self, system: str, column: MetricDefinition, n: int) -> Table:
        old, new = (self.aligned[name].values[column.key] for name in (self.systems[0], system))
        loss = changes(old, new) * (-1 if column.higher_is_better else 1)
        at = np.flatnonzero(self._valued(column.key) & (loss > 0))
        if len(at) > n:
            at = at[loss[at] >= np.partition(loss[at], -n)[-n]]
        ids = (map(id_order, ids[at].values()) for ids in self._ids.values())
        keys = zip((-loss[at]).tolist(), *ids, at, strict=True)
        at = np.array([key[-1] for key in sorted(keys)[:n]], np.int64)
        who = {name: ids[at].to_numpy() for name, ids in self._ids.items()}
        who |= Legend.merge(run.legend for run in self._every).names(self._first.users[at])
        return Table(who | {"baseline": old[at], "value": new[at], "difference": (new - old)[at]})

    def per_user(self) -> Table:
        """Return a row for each metric, other system and user with a value, beside the baseline's."""
        baseline, *others = self.systems
        who = {name: ids.to_numpy() for name, ids in self._ids.items()}
        parts = []
        for key in self._first.values:
            at = self._valued(key)
            old = self.aligned[baseline].values[key][at]
            for system in others:
                new = self.aligned[system].values[key][at]
                parts.append(
                    {name: ids[at] for name, ids in who.items()}
                    | {"system": np.full(len(old), system, object)}
                    | {"metric": np.full(len(old), key, object)}
                    | {"baseline": old, "value": new, "difference": changes(old, new)}
                )
        return Table(merge_each(parts, np.concatenate))

    def by_system(self) -> Mapping[str, PerUser]:
        return {name: self._masked(per_user) for name, per_user in self.aligned.items()}

    def runs(self) -> Runs:
        return {name: [*map(self._masked, own)] for name, own in self.paired.items()}

    @property
    def _first(self) -> PerUser:
        return next(iter(self.paired.values()))[0]

    @property
    def _every(self) -> list[PerUser]:
        return [run for own in self.paired.values() for run in own]

    @property
    def _ids(self) -> dict[str, Ids]:
        cases = self._first.cases
        return {"user": self._first.users} | ({} if cases is None else {"case": cases})

    @property
    def _history(self) -> NDArray[Any] | None:
        return next((run.facts["history"] for run in self._every if "history" in run.facts), None)

    def _sides(
        self, couples: Sequence[tuple[str, str]]
    ) -> Iterator[tuple[Pair, tuple[Side, Side], NDArray[Any] | None]]:
        """Yield the two systems' values for each key and couple, and the user of each case."""
        for key in self._first.values:
            at = self._valued(key)
            sides = {
                name: stacked([run.of_metric(key, at) for run in own])
                for name, own in self.paired.items()
            }
            clusters = self._first.clusters_at(at)
            yield from (((a, b, key), (sides[a], sides[b]), clusters) for a, b in couples)

    def _valued(self, key: str) -> Bools:
        return np.asarray(~np.any([np.isnan(run.values[key]) for run in self._every], axis=0))

    def _masked(self, run: PerUser) -> PerUser:
        values = {key: np.where(self._valued(key), x, np.nan) for key, x in run.values.items()}
        return replace(run, values=values)

    def _seed_means(self, runs: Sequence[PerUser]) -> dict[str, list[float]]:
        return {
            key: [Moments.of(run.of_metric(key, at)).means[0] for run in runs]
            for key in self._first.values
            if (at := self._valued(key)).any()
        }

    def _lost(self) -> Iterator[tuple[str, Lost]]:
        """Find whom all of the baseline's seeds have a list for, and some seed of a system has not."""
        if not self.unpaired:
            return
        first = self.unpaired[self.systems[0]][0]
        rows = {name: [_rows(first, run) for run in own] for name, own in self.unpaired.items()}
        had, *have = (
            np.all([_served(*one) for one in zip(own, rows[name], strict=True)], axis=0)
            for name, own in self.unpaired.items()
        )
        unit = "user" if first.cases is None else "case"
        for name, has in zip(self.systems[1:], have, strict=True):
            if len(at := np.flatnonzero(had & ~has)):
                keys = first.take(at).keys
                left_out = int(np.any([own[at] < 0 for own in rows[name]], axis=0).sum())
                example = keys[keys.smallest() :][:1].values()[0]
                yield name, Lost(len(at), int(had.sum()), unit, left_out, example)


def _wholes(runs: Sequence[PerUser]) -> dict[str, list[float]]:
    """Return each seed's value of the metrics that have none per user."""
    keys = [column.key for column in runs[0].columns if not column.per_user]
    return {key: [run.totals.means[key] for run in runs] for key in keys}


def _served(run: PerUser, rows: NDArray[Any]) -> Bools:
    served: Bools = (rows >= 0) & run.facts["served"][np.maximum(rows, 0)]
    return served


def _rows(first: PerUser, other: PerUser) -> NDArray[Any]:
    """Return where each entry of `first` stands in `other`, or a negative number."""
    if first.cases is None or other.cases is None:
        same = _are_integers(first.users, other.users) and _same(first.users, other.users)
    else:  # joining their ids would cost more than looking at each
        same = _same(first.users, other.users) and _same(first.cases, other.cases)
    if same or first is other:
        return np.arange(len(first.users), dtype=np.int64)
    return Lookup(other.keys).find(first.keys)


def _same(one: Ids, other: Ids) -> bool:
    if not np.array_equal(one.keys, other.keys):
        return False
    return _are_integers(one, other) or one.values() == other.values()


def _are_integers(*each: Ids) -> bool:
    return all(ids.spans is None for ids in each)
