"""Ragged data: a list of items for each user. Every input is read into this shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.threads import lazy
from rankgauge._core.types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Lists:
    """User `i` has `items[offsets[i]:offsets[i + 1]]`, each with a value and a rank if known."""

    users: Ids
    offsets: Ints
    items: Ids
    values: Floats | None = None  # scores or grades
    ranks: Floats | None = None
    by_score: bool = False  # the scores give the order, even beside ranks
    extras: Mapping[str, Floats] = field(default_factory=dict)  # unused columns, as marks

    def __post_init__(self) -> None:
        # The kernels check no bounds, so nothing may reach them without passing here.
        offsets, n = self.offsets, len(self.items)
        if (
            len(offsets) != len(self.users) + 1
            or (offsets[0], offsets[-1]) != (0, n)
            or np.count_nonzero(self.lengths < 0)
            or (self.values is not None and len(self.values) != n)
            or (self.ranks is not None and len(self.ranks) != n)
        ):
            raise InputError("The input is damaged: its row offsets do not fit its items.")

    @classmethod
    def empty(cls, users: Ids) -> "Lists":
        return cls(users, np.zeros(len(users) + 1, np.int64), Ids.of_range(0, 0))

    @classmethod
    def concat(cls, parts: Sequence["Lists"]) -> "Lists":
        """Join lists that have the same columns into ones that share no memory with them."""
        return cls(
            Ids.concat([part.users for part in parts]),
            offsets_of(np.concatenate([part.lengths for part in parts])),
            Ids.concat([part.items for part in parts]),
            joined([part.values for part in parts]),
            joined([part.ranks for part in parts]),
            parts[0].by_score,
            joined_extras([part.extras for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @lazy
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @lazy
    def rows(self) -> Ints:
        """The row of each item."""
        return np.repeat(np.arange(len(self), dtype=np.int64), self.lengths)

    def cut(self, start: int, stop: int) -> "Lists":
        """Return consecutive rows, as far as there are any, without copying their items."""
        if start == 0 and stop >= len(self):
            return self
        offsets = self.offsets[start : stop + 1]
        at = slice(offsets[0], offsets[-1])
        return self._at(self.users[start:stop], offsets - offsets[0], at)

    def take(self, rows: Ints, users: Ids | None = None) -> "Lists":
        """Return these rows, with an empty one for each negative number, as `users`' lists."""
        users = self.users[rows] if users is None else users
        return self._at(users, *kernels.gather(self.offsets, rows))

    def where(self, keep: Bools) -> "Lists":
        """Return the same users with only some of their items."""
        if np.count_nonzero(keep) == len(keep):
            return self
        at = np.flatnonzero(keep)
        return self._at(self.users, np.searchsorted(at, self.offsets), at)

    def emptied(self, padding: Lookup | None) -> "Lists":
        """Return the same lists, with an empty slot wherever the padding stood."""
        if padding is None or not (pads := padding.find(self.items) >= 0).any():
            return self
        spans = None if self.items.spans is None else np.where(pads, -1, self.items.spans)
        keys = np.where(pads, EMPTY, self.items.keys)
        return replace(self, items=Ids(keys, spans, self.items.data, self.items.textual))

    def count(self, marked: Bools) -> Ints:
        """Count each user's marked items."""
        assert len(marked) == len(self.items)
        return kernels.count_marks(self.offsets, marked)

    def merged(self) -> "Lists":
        """Join the rows of each user, who stay in the order of their first rows."""
        numbers, firsts = kernels.factorize(self.users)
        if len(firsts) == len(self):
            return self
        rows = np.repeat(numbers, self.lengths)
        offsets, (order,) = kernels.bucket(
            rows, len(firsts), [[np.arange(len(rows), dtype=np.int64)]]
        )
        return self._at(self.users[firsts], offsets, order)

    def find(self, wanted: "Lists", scores: Floats | None = None) -> tuple[Ints, Ints, Ints]:
        """Look up each row of `wanted` in the same row here; see the `find` kernel."""
        assert len(wanted) == len(self)
        return kernels.find(self.offsets, self.items, scores, wanted.offsets, wanted.items)

    def has_repeats(self) -> bool:
        nothing = np.zeros(len(self.offsets), np.int64), self.items[:0]
        return bool(np.count_nonzero(kernels.find(self.offsets, self.items, None, *nothing)[2]))

    def is_first(self, scores: Floats | None) -> Bools:
        """Mark the one place of each of a user's items that counts: the first with its best score."""
        first: Bools = self.find(self, scores)[0] == np.arange(len(self.items), dtype=np.int64)
        return first

    def _at(self, users: Ids, offsets: Ints, at: slice | Ints) -> "Lists":
        values = None if self.values is None else self.values[at]
        ranks = None if self.ranks is None else self.ranks[at]
        extras = {name: marks[at] for name, marks in self.extras.items()}
        return Lists(users, offsets, self.items[at], values, ranks, self.by_score, extras)


def offsets_of(lengths: NDArray[Any]) -> Ints:
    """Return where rows of these lengths start, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def joined(columns: Sequence[Floats | None]) -> Floats | None:
    """Join a column that either all parts have, or none."""
    present = [column for column in columns if column is not None]
    return np.concatenate(present) if present else None


def joined_extras(parts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    """Join the columns that all parts have. A part without one has shown it to be harmless."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}
