"""Each user's hits, kept with a result: their truth, and where its items stood in their list.

That is all that a metric of accuracy reads, so it can be worked out again at another cutoff, or
divided among its hits. An evaluation only notes what its batches have; the rest waits until asked.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.items import ItemFacts
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.rules import Order, Rules
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch, Found

Placing = tuple[Order, bool]


def placing(rules: Rules) -> Placing:
    """Return what decides the places of a list's items, and may differ between a preset's metrics."""
    return rules.order, rules.positive_scores


@dataclass(frozen=True, eq=False)
class Placed:
    """Some users' truth, and the places of its items in their lists."""

    offsets: Ints
    items: Ids
    grades: Floats | None
    n_listed: Ints
    # By user and then rank, the rows `entry` and `rank` of a `Found`. Where the rule for ties needs
    # them, `above` and `tied` too.
    places: Mapping[Placing, NDArray[Any]]

    @classmethod
    def of(cls, batch: Batch, found: Mapping[Placing, Found], used: Iterable[Rules]) -> "Placed":
        """Keep what metrics under these rules read of a batch."""
        truth, n_listed = batch.truth, batch.n_listed
        kind = np.int32 if max(len(truth.items), n_listed.max(initial=0)) < 2**30 else np.int64
        end = 5 if any(rules.by_blocks for rules in used) else 3
        places = {key: np.array(one[1:end], kind) for key, one in found.items()}
        return cls(truth.offsets, truth.items, truth.values, n_listed, places)

    @classmethod
    def concat(cls, parts: Sequence["Placed"]) -> "Placed":
        starts = offsets_of(np.array([len(part.items) for part in parts], np.int64))
        places = {}
        for key in parts[0].places:
            own = [part.places[key] for part in parts if key in part.places]
            if len(own) == len(parts):
                height = min(map(len, own))
                places[key] = np.concatenate([x[:height] for x in own], axis=1, dtype=np.int64)
                places[key][0] += np.repeat(starts[:-1], [x.shape[1] for x in own])
        grades = None
        if any(part.grades is not None for part in parts):
            grades = np.concatenate(
                [np.ones(len(x.items)) if x.grades is None else x.grades for x in parts]
            )
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            Ids.concat([part.items for part in parts]),
            grades,
            np.concatenate([part.n_listed for part in parts]),
            places,
        )

    @cached_property
    def truth(self) -> Lists:
        """The truth, with positions for users."""
        return Lists(Ids.of_range(0, len(self.n_listed)), self.offsets, self.items, self.grades)

    def take(self, at: Ints) -> "Placed":
        truth, places = self.truth.take(at), {}
        for key, table in self.places.items():
            starts = np.searchsorted(self.truth.rows[table[0]], np.stack([at, at + 1]))
            lengths = starts[1] - starts[0]
            index = np.repeat(starts[0] - offsets_of(lengths)[:-1], lengths)
            places[key] = table[:, index + np.arange(len(index), dtype=np.int64)]
            places[key][0] += np.repeat(truth.offsets[:-1] - self.offsets[at], lengths)
        return Placed(truth.offsets, truth.items, truth.values, self.n_listed[at], places)

    def within(self, depth: int) -> "Placed":
        """Forget the places that no order of ties brings within a cutoff."""
        places = {
            key: table[:, (table[2] < depth) if len(table) > 2 else (table[1] <= depth)]
            for key, table in self.places.items()
        }
        return replace(self, places=places)

    def batch(self, rules: Rules, min_grade: float, judged_only: bool = False) -> Batch:
        """Return these users as a metric saw them, but for the listed items without a grade."""
        entry, rank, *blocks = np.ascontiguousarray(self.places[placing(rules)], np.int64)
        above, tied = blocks or (rank - 1, np.ones_like(rank))
        found = Found(self.truth.rows[entry], entry, rank, above, tied)
        batch = Batch(
            found, self.truth, self.n_listed, _no_lists, min_grade, rules.binary, ItemFacts(), None
        )
        return (batch.judged_only() if judged_only else batch).with_ties(rules.ties)


@dataclass(frozen=True, eq=False)
class _Batches:
    parts: tuple[Placed, ...]
    n_users: int

    @cached_property
    def joined(self) -> Placed:
        """Made once for all the segments of a result."""
        return Placed.concat(self.parts)

    def __reduce__(self) -> tuple[Any, ...]:  # without `joined`
        return _Batches, (self.parts, self.n_users)


@dataclass(frozen=True, eq=False)
class Hits:
    """The hits of a record's users. Joining and choosing users moves nothing but `at`."""

    batches: _Batches
    at: Ints | None = None  # the record's users among those of the batches; None for all

    @classmethod
    def of(cls, placed: Placed) -> "Hits":
        return cls(_Batches((placed,), len(placed.n_listed)))

    @classmethod
    def concat(cls, some: Iterable["Hits | None"]) -> "Hits | None":
        """Join the hits of records, unless one of them has none."""
        given = list(some)
        parts = [part for part in given if part is not None]
        if len(parts) < len(given):
            return None
        starts, n = {}, 0  # segments of one result share its batches
        for part in parts:
            if part.batches not in starts:
                starts[part.batches], n = n, n + part.batches.n_users
        batches = _Batches(tuple(one for own in starts for one in own.parts), n)
        if len(starts) == len(parts) and all(part.at is None for part in parts):
            return cls(batches)
        return cls(batches, np.concatenate([x._positions + starts[x.batches] for x in parts]))

    def take(self, at: NDArray[Any]) -> "Hits":
        return Hits(self.batches, self._positions[at])

    @property
    def placed(self) -> Placed:
        """The record's users alone, in its order."""
        return self.batches.joined if self.at is None else self.batches.joined.take(self.at)

    @property
    def _positions(self) -> Ints:
        return np.arange(self.batches.n_users, dtype=np.int64) if self.at is None else self.at


def _no_lists() -> NoReturn:
    raise AssertionError("A result keeps where the truth's items stood, and not the lists.")
