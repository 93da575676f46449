"""The users behind a result: all of an evaluation's, or a segment of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.types import Ints
from rankgauge._score.per_user import PerUser
from rankgauge._score.segments import (
    HISTORY,
    NO_LABEL,
    groups_of,
    in_label_order,
    is_history,
    read_labels,
    split,
    subset,
)
from rankgauge._score.totals import Totals, merge_each
from rankgauge.spark import _inputs
from rankgauge.spark._evaluate import Evaluation, TruthInputs
from rankgauge.spark._inputs import USER_TYPES, Frame, Input
from rankgauge.spark._outcome import Outcome
from rankgauge.spark._shards import ROW_BITS, Shard
from rankgauge.spark._shuffle import check_once
from rankgauge.spark._tasks import merged, rows_of

T = TypeVar("T")

_ARROW = dict(zip(USER_TYPES, (pa.string(), pa.decimal128(38, 0), pa.int64()), strict=True))


@dataclass(frozen=True, eq=False)
class Splitter:
    """Labels come from a DataFrame, a function or a mapping. Without any, it goes by history."""

    table: Input | None = None
    function: Callable[[Any], Any] | None = None
    mapping: tuple[Lookup, list[Any], Ints] | None = None

    @classmethod
    def of(cls, segments: Any, truth_inputs: TruthInputs) -> "Splitter":
        if is_history(segments):
            if truth_inputs.train is None:
                split(Ids.of_range(0, 0), None, segments)  # raises, before any job runs
            return cls()
        if _inputs.is_frame(segments):
            return cls(table=_inputs.labels(segments, "segments", truth_inputs.truth))
        if callable(segments) and not isinstance(segments, Mapping):
            return cls(function=segments)
        users, labels, codes = read_labels(segments)
        return cls(mapping=(Lookup(users), labels, codes))

    @property
    def inputs(self) -> list[Input]:
        return [] if self.table is None else [self.table]

    @property
    def by_history(self) -> bool:
        return self.table is None and self.function is None and self.mapping is None

    def split(self, shard: Shard, per_user: PerUser) -> dict[Any, Ints]:
        """Return the positions of each label's users."""
        if self.by_history:
            return split(per_user.users, per_user.facts["history"], "history")
        known, labels, codes = self.mapping or self._read(shard, per_user.users)
        rows = np.maximum(known.find(per_user.users), -1)
        return groups_of(labels, np.append(codes, len(labels) - 1)[rows])

    def in_order(self, parts: Mapping[Any, T]) -> dict[Any, T]:
        """Arrange the merged segments."""
        if list(parts) == [NO_LABEL]:
            raise InputError("The segments label none of the users. Map each user's id to a label.")
        order = HISTORY if self.by_history else in_label_order(parts)
        return {label: parts[label] for label in order if label in parts}

    def _read(self, shard: Shard, users: Ids) -> tuple[Lookup, list[Any], Ints]:
        source: Any = self.function
        if self.table is not None:
            source = pa.table({what: shard.column(self.table, what) for what in ("user", "label")})
        labelled, labels, codes = read_labels(source, users)
        return Lookup(labelled), labels, codes


@dataclass(frozen=True, eq=False)
class Segment:
    splitter: Splitter
    label: Any

    def rows(self, shard: Shard, per_user: PerUser) -> Ints:
        return self.splitter.split(shard, per_user).get(self.label, np.arange(0, dtype=np.int64))


@dataclass(frozen=True, eq=False)
class Population:
    """It holds no values. Each question is one more pass over the inputs."""

    evaluation: Evaluation
    segments: tuple[Segment, ...] = ()

    @property
    def inputs(self) -> list[Input]:
        labels = [one for segment in self.segments for one in segment.splitter.inputs]
        return [*self.evaluation.inputs, *labels]

    def per_user(self, shard: Shard) -> PerUser:
        per_user = self.evaluation.score(shard)[0]
        for segment in self.segments:
            per_user = _cut(per_user, segment.rows(shard, per_user))
        return per_user

    def by(self, segments: Any) -> dict[Any, tuple["Population", Totals]]:
        splitter = Splitter.of(segments, self.evaluation.truth_inputs)
        parts = merged(
            [*self.inputs, *splitter.inputs],
            partial(self._split, splitter),
            partial(merge_each, merge=Totals.merge),
        )
        return {
            label: (
                replace(self, segments=(*self.segments, Segment(splitter, label))),
                totals.valued(),
            )
            for label, totals in splitter.in_order(parts).items()
        }

    def as_frame(self, keys: Sequence[str]) -> Frame:
        values = "".join(f", value_{at} double" for at in range(len(keys)))
        schema = f"`user` {self.evaluation.user_type}{values}"
        return rows_of(self.inputs, partial(self._values, keys), schema).toDF("user", *keys)

    def _split(self, splitter: Splitter, shard: Shard) -> dict[Any, Totals]:
        per_user = self.per_user(shard)
        return {
            label: _cut(per_user, at).totals
            for label, at in splitter.split(shard, per_user).items()
        }

    def _values(self, keys: Sequence[str], shard: Shard) -> Any:
        per_user = self.per_user(shard)
        ids = per_user.users
        users = ids.keys if ids.spans is None else [str(value) for value in ids.values()]
        columns = {"user": pa.array(users).cast(_ARROW[self.evaluation.user_type])}
        for at, key in enumerate(keys):
            values = per_user.values[key]
            columns[f"value_{at}"] = pa.array(values, mask=np.isnan(values))
        return pa.record_batch(columns)


def evaluated(evaluation: Evaluation) -> tuple[Population, Totals]:
    check_once(evaluation.inputs)
    per_item = bool(evaluation.truth_inputs.plan.exposure_cutoffs)
    outcome = merged(evaluation.inputs, evaluation.outcome, Outcome.merge, per_item)
    totals = evaluation.checked(outcome)
    if evaluation.by_place:  # now that the partitions' sizes are known, rows become users 0, 1, ...
        starts, examples = outcome.starts, outcome.totals.tallies.examples
        for code, (user, *item) in examples.items():
            partition, place = divmod(int(user), 1 << ROW_BITS)
            examples[code] = (starts[partition] + place, *item)
        evaluation = evaluation.numbered(starts)
    return Population(evaluation), totals


def _cut(per_user: PerUser, at: Ints) -> PerUser:
    """Keep every metric, since other shards may have values for it."""
    return replace(per_user.take(at), exposures={}, tallies=subset(per_user, at).tallies)
