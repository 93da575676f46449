"""Counts and examples for notes, which add up to the same whatever the split into batches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Id, Ids, id_order


@dataclass
class Tallies:
    counts: dict[str, float] = field(default_factory=dict)
    examples: dict[str, tuple[Id, ...]] = field(default_factory=dict)  # a user, and maybe an item
    remarks: dict[str, tuple[str, ...]] = field(default_factory=dict)  # about an input as a whole

    @classmethod
    def merge(cls, parts: Iterable["Tallies"]) -> "Tallies":
        total = cls()
        for part in parts:
            for code, count in part.counts.items():
                total.add(code, count, part.examples.get(code))
            for code, remarks in part.remarks.items():
                total.remark(code, *remarks)
        return total

    def __getitem__(self, code: str) -> int:
        return int(self.counts.get(code, 0))

    def add(self, code: str, count: float, example: tuple[Id, ...] | None = None) -> None:
        if count:
            self.counts[code] = self.counts.get(code, 0) + count
        if count and example is not None:
            known = self.examples.setdefault(code, example)
            if known is not example and [*map(id_order, example)] < [*map(id_order, known)]:
                self.examples[code] = example

    def per_user(
        self, code: str, users: Ids, counts: NDArray[Any], items: Callable[[int], Ids] | None = None
    ) -> None:
        """Add a count or a mark for each user. `items` gives the items at fault in a row."""
        n = np.count_nonzero(counts)
        if not n:
            return
        if n == len(users):
            row = users.smallest()
        else:
            (rows,) = counts.nonzero()
            row = int(rows[users[rows].smallest()])
        example = users[row : row + 1].values()
        if items is not None and len(faulty := items(row)):
            at = faulty.smallest()
            example += faulty[at : at + 1].values()
        self.add(code, int(n if counts.dtype == bool else counts.sum()), tuple(example))

    def remark(self, code: str, *remarks: str) -> None:
        if remarks:
            self.remarks[code] = tuple(dict.fromkeys((*self.remarks.get(code, ()), *remarks)))
