"""Splitting the users of a shard into segments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.types import Ints
from rankgauge._score.per_user import Record
from rankgauge._score.segments import (
    HISTORY,
    NO_LABEL,
    groups_of,
    in_label_order,
    is_history,
    read_labels,
    split,
)
from rankgauge._spark import inputs
from rankgauge._spark.evaluation import Ground
from rankgauge._spark.inputs import Input
from rankgauge._spark.shards import Shard

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Splitter:
    """Labels come from a DataFrame, a function or a mapping. Without any, it goes by history."""

    table: Input | None = None
    function: Callable[[Any], Any] | None = None
    mapping: tuple[Lookup, list[Any], Ints] | None = None

    @classmethod
    def of(cls, segments: Any, ground: Ground) -> "Splitter":
        if is_history(segments):
            if ground.train is None:
                split(Ids.of_range(0, 0), None, segments)  # raises, before any job runs
            return cls()
        if inputs.is_frame(segments):
            return cls(table=inputs.labels(segments, "segments", ground.truth))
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

    def split(self, shard: Shard, record: Record) -> dict[Any, Ints]:
        """Return the positions of each label's users."""
        if self.by_history:
            return split(record.users, record.facts["history"], "history")
        known, labels, codes = self.mapping or self._read(shard, record.users)
        rows = np.maximum(known.find(record.users), -1)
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

    def rows(self, shard: Shard, record: Record) -> Ints:
        return self.splitter.split(shard, record).get(self.label, np.arange(0))
