"""Several systems' values for the same users, paired shard by shard: see `Panel`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._api.compare.compare import renamed
from rankgauge._api.compare.panel import LocalPanel, Summary
from rankgauge._api.table import Table
from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, id_order
from rankgauge._core.types import Bools
from rankgauge._metrics.resolve import Column
from rankgauge._score.per_user import Record
from rankgauge._score.significance import Method
from rankgauge._score.totals import PairSums, Sums, merge_each
from rankgauge._spark.inputs import Input
from rankgauge._spark.launching import merged
from rankgauge._spark.population import Population
from rankgauge._spark.segments import Segment, Splitter
from rankgauge._spark.shards import Shard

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
