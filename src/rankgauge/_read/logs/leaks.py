"""Count the rows of train that are later than the first of the truth, as both are being read."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.tallies import Tallies
from rankgauge._read.context import ReadContext
from rankgauge._read.logs.clock import Times, times_of
from rankgauge._read.logs.rows import KEPT, Wanted
from rankgauge._read.logs.sides import Side
from rankgauge._read.logs.stamps import Stamps, joined, stamps_of


class Watch(Wanted):
    """Keeps the time column. No number depends on it, so a fault in it only costs the note."""

    def __init__(self, source: Any, after: "Watch | None" = None) -> None:
        super().__init__(strict=False)
        self.known = source.times if isinstance(source, Side) else None
        self.stamps: list[Stamps] = []
        self.faulty = False
        self._after = after

    def choose(
        self, names: Sequence[str], unused: Sequence[str], sample: Any, context: ReadContext
    ) -> Mapping[str, str]:
        if self.known or (self._after is not None and not self._after.stamps):
            return {}
        return super().choose(names, unused, sample, context)

    def see(self, columns: Mapping[str, Any]) -> None:
        column = columns.get(f"{KEPT}{self.time}")
        if column is not None and len(column) and not self.faulty:
            try:
                self.stamps.append(stamps_of(column))
            except Unreadable:
                self.faulty = True


def tally_leaks(train: Watch, test: Watch, tallies: Tallies) -> None:
    sides = (train.known, test.known) if train.known and test.known else None
    if sides is None and train.stamps and test.stamps and not (train.faulty or test.faulty):
        sides = _apart(train.stamps, test.stamps) or together(train.stamps, test.stamps)
    if sides and (n := later_rows(*sides)):
        tallies.remark("train_after_test", str(n))


def _apart(train: Sequence[Stamps], test: Sequence[Stamps]) -> tuple[Times, Times] | None:
    with suppress(Unreadable):
        return times_of(joined(train)), times_of(joined(test))
    return None


def together(train: Sequence[Stamps], test: Sequence[Stamps]) -> tuple[Times, Times] | None:
    """Read the sides as one column, since one may settle which number of a date is the day."""
    with suppress(Unreadable):
        times, n = times_of(joined([*train, *test])), sum(len(part.cells) for part in train)
        return times[:n], times[n:]
    return None


def later_rows(train: Times, test: Times) -> int:
    if train.dated != test.dated:
        return 0
    first = math.floor(test.seconds(int(test.values.min())) * train.per_second)
    limits = np.iinfo(np.int64)
    return int(np.count_nonzero(train.values > min(max(first, limits.min), limits.max)))
