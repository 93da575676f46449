"""Rankings that are known without scoring, so that the work does not grow with the catalogue."""

import math
from abc import ABC, abstractmethod

import numpy as np

from rankgauge._core.hashing import Hashes, mixed
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.scorer import Cells, Scorer, Ties


class Ordered(Scorer, ABC):
    """A column's position is its rank, from 0, in a row where nothing is hidden."""

    most_rows, deepest_top, complete = 1 << 13, 0, True
    holds_rows = False

    def __init__(self, n: int) -> None:
        self._n = n

    @abstractmethod
    def positions(self, rows: Ints, columns: Ints, ties: Ties) -> Ints:
        """Return the position of a column in each of some rows."""

    @abstractmethod
    def columns(self, rows: Ints, positions: Ints, ties: Ties) -> tuple[Ints, Floats]:
        """Return the column at a position in each of some rows, and its score."""

    def tie(self, positions: Ints, ties: Ties) -> tuple[Ints, Ints]:
        """Return where the scores that equal each position's start, and where they stop."""
        return positions, positions + 1

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        row, place = np.divmod(np.arange(len(rows) * k, dtype=np.int64), k)
        # A hidden position less the hidden ones before it is the first place that it pushes down.
        pushes = self._gone(rows, hidden, ties) - kernels.earlier(hidden.rows)
        at = place + np.searchsorted(pushes, row * self._n + place, "right") - hidden.offsets[row]
        columns, scores = self.columns(rows[row], np.minimum(at, self._n - 1), ties)
        columns[at >= self._n], scores[at >= self._n] = EMPTY, -np.inf
        return Cells.of_matrix(columns.reshape(len(rows), k)), scores

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        gone, row = self._gone(rows, hidden, ties), targets.rows
        at = self.positions(rows[row], targets.columns, ties)
        before, above, through = (
            end - np.searchsorted(gone, row * self._n + end) + hidden.offsets[row]
            for end in (at, *self.tie(at, ties))
        )
        return np.stack([before + 1, above, through - above])

    def _gone(self, rows: Ints, hidden: Cells, ties: Ties) -> Ints:
        """Number the hidden cells by row and position, in order."""
        row = hidden.rows
        return np.sort(row * self._n + self.positions(rows[row], hidden.columns, ties))


class Shared(Ordered):
    """The same scores for every row, sorted once."""

    def __init__(self, scores: Floats) -> None:
        super().__init__(len(scores))
        self._scores = scores
        self._orders: dict[tuple[int, bool], tuple[Ints, Ints, Floats, Ties]] = {}

    def positions(self, rows: Ints, columns: Ints, ties: Ties) -> Ints:
        return self._sorted(ties)[1][columns]

    def columns(self, rows: Ints, positions: Ints, ties: Ties) -> tuple[Ints, Floats]:
        order, _, negated, _ = self._sorted(ties)
        return order[positions], -negated[positions]

    def tie(self, positions: Ints, ties: Ties) -> tuple[Ints, Ints]:
        negated = self._sorted(ties)[2]
        own = negated[positions]
        return np.searchsorted(negated, own), np.searchsorted(negated, own, "right")

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return self._scores[cells.columns]

    def _sorted(self, ties: Ties) -> tuple[Ints, Ints, Floats, Ties]:
        key = id(ties.priority), ties.float32  # `ties` is kept, so that the id stays its own
        if key not in self._orders:
            scores = self._scores.astype(np.float32 if ties.float32 else np.float64)
            negated = -scores.astype(np.float64)
            order = ties.by_priority[np.argsort(negated[ties.by_priority], kind="stable")]
            positions = np.empty(self._n, np.int64)
            positions[order] = np.arange(self._n, dtype=np.int64)
            self._orders[key] = order, positions, negated[order], ties
        return self._orders[key]


class Shuffled(Ordered):
    """A random order for each row, from its key. The scores fall evenly from 1.

    It is a Feistel network on a square, which maps a position to its column and back one at a time.
    A cell of the square that is past the last column is mapped again.
    """

    def __init__(self, keys: Hashes, n: int) -> None:
        super().__init__(n)
        self._keys, self._side = keys, max(math.isqrt(n - 1) + 1, 3)
        # Every two rounds divide the dependence between two positions by the side.
        self._rounds = 2 * max(math.ceil(20 / math.log2(self._side)), 3)

    def positions(self, rows: Ints, columns: Ints, ties: Ties | None = None) -> Ints:
        return self._walked(self._keys[rows], columns, back=True)

    def columns(self, rows: Ints, positions: Ints, ties: Ties) -> tuple[Ints, Floats]:
        return self._walked(self._keys[rows], positions, back=False), 1 - positions / self._n

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return 1 - self.positions(rows[cells.rows], cells.columns) / self._n

    def _walked(self, keys: Hashes, numbers: Ints, back: bool) -> Ints:
        numbers = self._mapped(keys, numbers, back)
        outside = np.flatnonzero(numbers >= self._n)
        while len(outside):
            numbers[outside] = self._mapped(keys[outside], numbers[outside], back)
            outside = outside[numbers[outside] >= self._n]
        return numbers

    def _mapped(self, keys: Hashes, numbers: Ints, back: bool) -> Ints:
        side = self._side
        if not back:
            numbers = self._swapped(keys, numbers)
        halves = list(np.divmod(numbers, side))
        for turn in range(self._rounds)[:: -1 if back else 1]:
            noise = mixed(keys + (halves[turn % 2] + (turn << 32)).view(np.uint64))
            step = (noise >> np.uint64(32)).view(np.int64) * side >> 32
            other = halves[1 - turn % 2] + (side - step if back else step)
            halves[1 - turn % 2] = other - side * (other >= side)
        numbers = halves[0] * side + halves[1]
        return self._swapped(keys, numbers) if back else numbers

    def _swapped(self, keys: Hashes, numbers: Ints) -> Ints:
        """Swap 0 and 1 for half of the keys: on an odd side, the rounds reach only half the orders."""
        swapped: Ints = numbers ^ ((keys >> np.uint64(63)).view(np.int64) * (numbers < 2))
        return swapped
