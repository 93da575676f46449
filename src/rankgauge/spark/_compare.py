"""Comparing systems on Spark: one pass scores them all, and pairs their users shard by shard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._api.compare.compare import (
    agreed,
    blamed_on,
    check_one_catalog,
    check_one_truth,
    renamed,
    wanted_columns,
)
from rankgauge._api.compare.panel import LocalPanel, Summary
from rankgauge._api.options import checked
from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Ids, id_order
from rankgauge._core.types import Bools
from rankgauge._metrics.resolve import DEFAULT_METRICS, Column, Metrics
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.per_user import Record
from rankgauge._score.significance import Method
from rankgauge._score.totals import PairSums, Sums, merge_each
from rankgauge.spark._evaluate import Ground, prepare
from rankgauge.spark._inputs import Frame, Input
from rankgauge.spark._population import Outcome, Population, Segment, Splitter
from rankgauge.spark._result import SparkResult
from rankgauge.spark._shards import Shard
from rankgauge.spark._shuffle import check_once
from rankgauge.spark._tasks import merged

Records = Mapping[str, Record]  # by system, with the baseline first


@dataclass(frozen=True, eq=False)
class Pairs:
    """The sums of every pair, over everyone and over the users whom all systems serve."""

    n_users: int
    n_shared: int
    everyone: Mapping[tuple[str, str], PairSums]
    shared: Mapping[tuple[str, str], PairSums]

    @classmethod
    def of(cls, aligned: Records) -> "Pairs":
        (_, old), *others = aligned.items()
        served = _served(aligned)
        everyone, shared = {}, {}
        for key in old.values:
            valued = ~np.any([np.isnan(record.values[key]) for record in aligned.values()], axis=0)
            for name, new in others:
                everyone[name, key] = PairSums.of(old, new, key, valued)
                shared[name, key] = PairSums.of(old, new, key, valued & served)
        return cls(len(served), int(served.sum()), everyone, shared)

    @classmethod
    def merge(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(
            sum(part.n_users for part in parts),
            sum(part.n_shared for part in parts),
            merge_each([part.everyone for part in parts], PairSums.merge),
            merge_each([part.shared for part in parts], PairSums.merge),
        )


@dataclass(frozen=True, eq=False)
class Lineup:
    """The systems that are compared, and on which users."""

    populations: Mapping[str, Population]
    own: Mapping[str, Sequence[Column]]  # what each system calls the columns
    columns: tuple[Column, ...]
    segments: tuple[Segment, ...] = ()
    served_only: bool = False

    @property
    def inputs(self) -> list[Input]:
        labels = [one for segment in self.segments for one in segment.splitter.inputs]
        return [*(one for each in self.populations.values() for one in each.inputs), *labels]

    def align(self, records: Records) -> Records:
        records = {name: renamed(r, self.own[name], self.columns) for name, r in records.items()}
        try:
            return LocalPanel.of(records, {}).aligned
        except (
            InputError
        ):  # nobody to pair in this shard; the driver sees whether that holds of all
            return _take(records, np.arange(0))

    def aligned(self, shard: Shard) -> Records:
        records = self.align({name: one.record(shard) for name, one in self.populations.items()})
        for segment in self.segments:
            records = _take(records, segment.rows(shard, _labelled(records)))
        return _take(records, _served(records)) if self.served_only else records

    def split(self, splitter: Splitter, shard: Shard) -> dict[Any, Pairs]:
        records = self.aligned(shard)
        groups = splitter.split(shard, _labelled(records))
        return {label: Pairs.of(_take(records, at)) for label, at in groups.items()}

    def worst(self, system: str, column: Column, n: int, shard: Shard) -> dict[str, Any]:
        return dict(LocalPanel(self.aligned(shard)).worst(system, column, n))


@dataclass(frozen=True, eq=False)
class SparkPanel:
    lineup: Lineup
    pairs: Pairs
    wholes: Mapping[str, Sums] = field(default_factory=dict)  # each system's own, unless it is cut

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.lineup.populations)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.lineup.columns

    @property
    def has_history(self) -> bool:
        return any(one.evaluation.ground.train for one in self.lineup.populations.values())

    def summary(self, method: Method) -> Summary:
        pairs = {at: sums.paired() for at, sums in self.pairs.everyone.items() if sums.moments.n}
        untested = {
            name: {
                column.key: sums.record.means[own.key]
                for column, own in zip(self.columns, self.lineup.own[name], strict=True)
                if not column.per_user
            }
            for name, sums in self.wholes.items()
            if sums.record.exposures
        }
        notes = {name: sums.notes() for name, sums in self.wholes.items()}
        counted = {name: sums.n_users for name, sums in self.wholes.items()}
        return Summary(self.pairs.n_users, self.pairs.n_shared, pairs, untested, notes, counted)

    def shared(self) -> "SparkPanel":
        pairs = replace(self.pairs, n_users=self.pairs.n_shared, everyone=self.pairs.shared)
        return SparkPanel(replace(self.lineup, served_only=True), pairs)

    def by(self, segments: Any) -> Mapping[Any, "SparkPanel"]:
        lineup = self.lineup
        grounds = [one.evaluation.ground for one in lineup.populations.values()]
        splitter = Splitter.of(segments, min(grounds, key=lambda ground: ground.train is None))
        parts = merged(
            [*lineup.inputs, *splitter.inputs],
            partial(lineup.split, splitter),
            partial(merge_each, merge=Pairs.merge),
        )
        return {
            label: SparkPanel(
                replace(lineup, segments=(*lineup.segments, Segment(splitter, label))), pairs
            )
            for label, pairs in splitter.in_order(parts).items()
        }

    def worst(self, system: str, column: Column, n: int) -> Table:
        work = partial(self.lineup.worst, system, column, n)
        return Table(merged(self.lineup.inputs, work, partial(_worst, n)))

    def records(self) -> Records:
        return {}


def _served(records: Records) -> Bools:
    return np.asarray(np.all([record.facts["served"] for record in records.values()], axis=0))


def _take(records: Records, at: Any) -> Records:
    return {name: record.take(at) for name, record in records.items()}


def _labelled(records: Records) -> Record:
    """Return the record that segments go by: the first that knows the users' history, if any does."""
    return min(records.values(), key=lambda record: "history" not in record.facts)


def _worst(n: int, parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    users = map(id_order, Ids.of_array(table["user"]).values())
    keys = list(zip((-np.abs(table["difference"])).tolist(), users, strict=True))
    at = sorted(range(len(keys)), key=keys.__getitem__)[:n]
    return {name: column[at] for name, column in table.items()}


@dataclass(frozen=True, eq=False)
class _Pass:
    pairs: Pairs
    outcomes: Mapping[str, Outcome]  # of the systems that had not been scored
    truths: Mapping[str, Fingerprint]

    @classmethod
    def of(
        cls, lineup: Lineup, unscored: Sequence[str], grounds: Mapping[str, Ground], shard: Shard
    ) -> "_Pass":
        records, outcomes = {}, {}
        for name, population in lineup.populations.items():
            population.evaluation.ground.plan_for(shard)  # a bad truth is no system's fault
            with blamed_on(name):
                if name in unscored:
                    records[name], census = population.evaluation.score(shard)
                    outcomes[name] = Outcome(Sums.of(records[name]), census)
                else:
                    records[name] = population.record(shard)
        truths = {name: ground.fingerprint(shard) for name, ground in grounds.items()}
        return cls(Pairs.of(lineup.align(records)), outcomes, truths)

    @classmethod
    def merge(cls, parts: Sequence["_Pass"]) -> "_Pass":
        return cls(
            Pairs.merge([part.pairs for part in parts]),
            merge_each([part.outcomes for part in parts], Outcome.merge),
            merge_each([part.truths for part in parts], lambda marks: Fingerprint(*marks)),
        )


def panel_of(
    systems: Mapping[str, Any], truth: Frame, metrics: Metrics | None, options: Mapping[str, Any]
) -> SparkPanel:
    """Score and pair systems, given with the baseline first, as DataFrames or as results."""
    ready = {name: one for name, one in systems.items() if isinstance(one, SparkResult)}
    unscored, given = [name for name in systems if name not in ready], checked(options)
    if truth is None and unscored:
        raise ConfigError(
            f"{quoted(unscored[0])} is not a SparkResult, so pass truth= to score it."
        )
    if truth is None and "only" in given:
        raise ConfigError("only cannot cut results that are already made. Use .by(labels).")
    metrics = list(metrics) if isinstance(metrics, Iterator) else metrics  # they are read twice
    had = {name: result._sums.record.columns for name, result in ready.items()}
    source, columns = wanted_columns(had, metrics, given, bool(unscored))
    own = {name: agreed(name, had.get(name, columns), source, columns) for name in systems}

    populations = {name: result._population for name, result in ready.items()}
    grounds = {quoted(name): one.evaluation.ground for name, one in populations.items()}
    if truth is not None:
        keys = [column.key for column in columns] if metrics is None else metrics
        frames = {f"system {quoted(name)}": systems[name] for name in unscored}
        ground, evaluations = prepare(frames, truth, keys if unscored else DEFAULT_METRICS, given)
        if not ground.truth.has_users:
            raise InputError(
                "truth has no user column to pair the systems by. Evaluate each system, and compare "
                "the results without truth=."
            )
        populations |= dict(zip(unscored, map(Population, evaluations), strict=True))
        grounds |= {"the truth given now": ground} if ready else {}

    lineup = Lineup({name: populations[name] for name in systems}, own, tuple(columns))
    inputs = [*lineup.inputs, *(one for ground in grounds.values() for one in ground.inputs)]
    check_once(inputs)
    per_item = bool(unscored) and not all(column.per_user for column in columns)
    done = merged(inputs, partial(_Pass.of, lineup, unscored, grounds), _Pass.merge, per_item)
    for name, outcome in done.outcomes.items():
        outcome.check(populations[name].evaluation)
    check_one_truth({name: int(mark) for name, mark in done.truths.items()})
    sums = {n: ready[n]._sums if n in ready else done.outcomes[n].sums for n in systems}
    check_one_catalog({name: one.record for name, one in sums.items()}, columns)
    if not done.pairs.n_users:
        raise InputError(
            "No user is counted for every system, so there is nothing to pair. With "
            'no_ranking="zero", users without a list are counted too.'
        )
    return SparkPanel(lineup, done.pairs, sums)
