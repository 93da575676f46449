"""A long table once it is read, and how its rows are brought together by user."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists, joined, joined_extras
from rankgauge._core.types import Floats, Ints

# Further bits of the hash order each part's rows, so that grouping writes to few users at a time.
_FINER = 2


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
        """Split into 2^bits parts by a hash of the user."""
        columns = _columns(self.users) + self._cells
        offsets, block = kernels.deal(self.users.keys, bits + _FINER, columns)
        offsets = offsets[:: 1 << _FINER]
        moved = iter(block)
        users, (items, values, ranks, _, extras) = (
            _ids_like(self.users, moved),
            self._cells_like(moved),
        )
        users, items = users.packed(), items.packed()  # while this chunk's text is in the cache
        return [
            Rows(
                users[at],
                items[at],
                _cut(values, at),
                _cut(ranks, at),
                self.by_score,
                {name: marks[at] for name, marks in extras.items()},
            )
            for at in (slice(*bounds) for bounds in pairwise(offsets.tolist()))
        ]

    @property
    def _cells(self) -> list[Ints | Floats]:
        """The arrays beside those of the users."""
        return _columns(self.items) + [
            x for x in (self.values, self.ranks, *self.extras.values()) if x is not None
        ]

    def _cells_like(
        self, moved: Iterator[Ints]
    ) -> tuple[Ids, Floats | None, Floats | None, bool, dict[str, Floats]]:
        """Take back the arrays of `_cells` from a kernel, as the fields after the users."""
        items = _ids_like(self.items, moved)
        values, ranks = (
            None if x is None else next(moved).view(np.float64) for x in (self.values, self.ranks)
        )
        extras = {name: next(moved).view(np.float64) for name in self.extras}
        return items, values, ranks, self.by_score, extras


def grouped(parts: Sequence[Rows]) -> Lists:
    """Return each user's rows, in the order of the parts and of their rows."""
    users = Ids.concat([part.users for part in parts]) if len(parts) > 1 else parts[0].users
    shuffled = looks_shuffled(users)
    if len({tuple(part.extras) for part in parts}) > 1:
        names = [name for name in parts[0].extras if all(name in part.extras for part in parts)]
        parts = [
            replace(part, extras={name: part.extras[name] for name in names}) for part in parts
        ]
    # Sorting joins the parts as it goes, unless their text must come into one buffer.
    if len(parts) > 1 and (not shuffled or any(part.items.spans is not None for part in parts)):
        items = Ids.concat([part.items for part in parts])
        values, ranks = joined([x.values for x in parts]), joined([x.ranks for x in parts])
        parts = [
            Rows(
                users,
                items,
                values,
                ranks,
                parts[0].by_score,
                joined_extras([x.extras for x in parts]),
            )
        ]
    rows = parts[0]
    if not shuffled:
        offsets, cells = kernels.runs(users), (rows.items, rows.values, rows.ranks)
        return Lists(users[offsets[:-1]], offsets, *cells, rows.by_score, rows.extras).merged()
    numbers, firsts = kernels.factorize(users)
    offsets, block = kernels.bucket(numbers, len(firsts), [part._cells for part in parts])
    return Lists(users[firsts], offsets, *rows._cells_like(iter(block)))


def looks_shuffled(users: Ids) -> bool:
    """Whether next to none of the first rows has the user of the row before."""
    return len(kernels.runs(users[:1024])) > 1000


def _columns(ids: Ids) -> list[Ints | Floats]:
    return [ids.keys] if ids.spans is None else [ids.keys, ids.spans]


def _ids_like(ids: Ids, moved: Iterator[Ints]) -> Ids:
    return Ids(next(moved), None if ids.spans is None else next(moved), ids.data, ids.textual)


def _cut(column: Floats | None, at: slice) -> Floats | None:
    return None if column is None else column[at]
