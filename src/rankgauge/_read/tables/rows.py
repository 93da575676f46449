"""A long table once it is read, and how its rows are brought together by user."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids, NarrowIds
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists, joined, joined_extras
from rankgauge._core.types import Floats

# A part's rows are ordered by this many bits of the hash, so that sorting them writes to few users
# at a time. Dealing by more would write to too many places itself.
_ORDERED_BITS = 7


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each user and item, in any order."""

    users: Ids
    items: Ids
    values: Floats | None
    ranks: Floats | None
    by_score: bool
    extras: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.users)

    def dealt(self, bits: int) -> list["Rows"]:
        """Split into 2^bits parts by a hash of the user, which only `sorted_by_user` can read.

        A whole table waits in them, so each column takes 32 bits where that loses nothing.
        """
        columns = [*map(kernels.narrowed, _columns(self.users) + self._cells)]
        finer = max(_ORDERED_BITS - bits, 0)
        offsets, moved = kernels.deal(self.users.keys, bits + finer, columns)
        rest = iter(moved)
        users = _ids_like(self.users, rest)
        items, values, ranks, _, extras = self._cells_like(rest)
        users, items = users.packed(), items.packed()  # while this chunk's text is in the cache
        return [
            Rows(
                _cut_ids(users, at),
                _cut_ids(items, at),
                _cut(values, at),
                _cut(ranks, at),
                self.by_score,
                {name: marks[at] for name, marks in extras.items()},
            )
            for at in (slice(*bounds) for bounds in pairwise(offsets[:: 1 << finer].tolist()))
        ]

    @property
    def _cells(self) -> list[NDArray[Any]]:
        """The arrays beside those of the users."""
        return _columns(self.items) + [
            x for x in (self.values, self.ranks, *self.extras.values()) if x is not None
        ]

    def _cells_like(
        self, moved: Iterator[NDArray[Any]]
    ) -> tuple[Ids, Floats | None, Floats | None, bool, dict[str, Floats]]:
        """Take back the arrays of `_cells` from a kernel, as the fields after the users."""
        items = _ids_like(self.items, moved)
        floats = (x.view(f"f{x.itemsize}") for x in moved)
        values, ranks = (None if x is None else next(floats) for x in (self.values, self.ranks))
        return items, values, ranks, self.by_score, {name: next(floats) for name in self.extras}


def grouped(parts: Sequence[Rows]) -> Lists:
    """Return each user's rows, in the order of the parts and of their rows."""
    if looks_shuffled(parts[0].users):
        return sorted_by_user(parts)
    users = _users_of(parts)
    rows, offsets = _joined(users, parts), kernels.runs(users)
    cells = rows.items, rows.values, rows.ranks, rows.by_score, rows.extras
    return Lists(users[offsets[:-1]], offsets, *cells).merged()


def sorted_by_user(parts: Sequence[Rows]) -> Lists:
    """Do the same by moving every row. That joins the parts too, unless they have text."""
    users, parts = _users_of(parts), _alike(parts)
    if any(part.items.spans is not None for part in parts):
        parts = [_joined(users, parts)]
    numbers, firsts = kernels.factorize(users)
    offsets, block = kernels.bucket(numbers, len(firsts), [part._cells for part in parts])
    return Lists(users[firsts], offsets, *parts[0]._cells_like(iter(block)))


def looks_shuffled(users: Ids) -> bool:
    """Whether next to none of the first rows has the user of the row before."""
    return len(kernels.runs(users[:1024])) > 1000


def _users_of(parts: Sequence[Rows]) -> Ids:
    return Ids.concat([part.users for part in parts]) if len(parts) > 1 else parts[0].users


def _alike(parts: Sequence[Rows]) -> Sequence[Rows]:
    """Keep the unused columns that all parts have."""
    if len({tuple(part.extras) for part in parts}) == 1:
        return parts
    names = [name for name in parts[0].extras if all(name in part.extras for part in parts)]
    return [replace(part, extras={name: part.extras[name] for name in names}) for part in parts]


def _joined(users: Ids, parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    values, ranks = joined([x.values for x in parts]), joined([x.ranks for x in parts])
    items, extras = Ids.concat([x.items for x in parts]), joined_extras([x.extras for x in parts])
    return Rows(users, items, values, ranks, parts[0].by_score, extras)


def _columns(ids: Ids) -> list[NDArray[Any]]:
    return [ids.stored] if ids.spans is None else [ids.keys, ids.spans]


def _ids_like(ids: Ids, moved: Iterator[NDArray[Any]]) -> Ids:
    if ids.spans is not None:
        keys, spans = (next(moved).astype(np.int64, copy=False) for _ in range(2))
        return Ids(keys, spans, ids.data, ids.textual)
    if (stored := next(moved)).itemsize == 4:
        return NarrowIds(stored, ids.textual)
    return Ids(stored, None, ids.data, ids.textual)


def _cut_ids(ids: Ids, at: slice) -> Ids:
    return ids[at] if ids.narrow is None else NarrowIds(ids.narrow[at], ids.textual)


def _cut(column: Floats | None, at: slice) -> Floats | None:
    return None if column is None else column[at]
