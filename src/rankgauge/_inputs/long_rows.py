"""A long table once it is read, and how its rows are brought together by user."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rankgauge._ids import Ids
from rankgauge._kernels import kernels
from rankgauge._kernels.layout import Floats, Ints
from rankgauge._lists import Lists, joined


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each user and item, in any order."""

    users: Ids
    items: Ids
    values: Floats | None
    ranks: Floats | None
    by_score: bool

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            Ids.concat([part.users for part in parts]),
            Ids.concat([part.items for part in parts]),
            joined([part.values for part in parts]),
            joined([part.ranks for part in parts]),
            parts[0].by_score,
        )

    def __len__(self) -> int:
        return len(self.users)

    @property
    def looks_shuffled(self) -> bool:
        """Whether next to none of the first rows has the user of the row before."""
        return len(kernels.runs(self.users[:1024])) > 1000

    def grouped(self) -> Lists:
        """Return each user's rows, in their order."""
        if not self.looks_shuffled:
            offsets = kernels.runs(self.users)
            cells = self.items, self.values, self.ranks, self.by_score
            return Lists(self.users[offsets[:-1]], offsets, *cells).merged()
        numbers, firsts = kernels.factorize(self.users)
        places, offsets = kernels.bucket(numbers, len(firsts))
        values, ranks = _scattered(self.values, places), _scattered(self.ranks, places)
        items = self.items.scattered(places)
        return Lists(self.users[firsts], offsets, items, values, ranks, self.by_score)

    def dealt(self, bits: int) -> list["Rows"]:
        """Split into 2^bits parts by a hash of the user."""
        places, offsets = kernels.deal(self.users.keys, bits)
        # The parts are kept, and one large block takes far fewer page faults than several.
        columns = 2 + (self.values is not None) + (self.ranks is not None)
        rooms = np.empty((columns, len(self)), np.int64)
        users, items = (
            self.users.scattered(places, rooms[0]),
            self.items.scattered(places, rooms[1]),
        )
        values = None if self.values is None else _scattered(self.values, places, rooms[2])
        ranks = _scattered(self.ranks, places, rooms[-1])
        return [
            Rows(users[at], items[at], _cut(values, at), _cut(ranks, at), self.by_score)
            for at in (slice(*bounds) for bounds in pairwise(offsets.tolist()))
        ]


def _scattered(column: Floats | None, places: Ints, room: Ints | None = None) -> Floats | None:
    return None if column is None else kernels.scatter(column, places, room)


def _cut(column: Floats | None, at: slice) -> Floats | None:
    return None if column is None else column[at]
