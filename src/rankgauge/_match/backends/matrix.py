"""A matrix of scores in the host's memory, ranked where it lies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.backends.blocks import (
    MANY_TARGETS,
    Best,
    precision_of,
    ranks_in,
    rows_per_block,
)
from rankgauge._match.backends.scorer import Cells, NoScore, Scorer, Ties

_SLAB = 1 << 17  # cells that are converted at once, and are then still in the cache
_NONE = np.empty(0, np.int64)


class Matrix(Scorer):
    """`scores` is an array, or a tensor of 16 bits or fewer, which torch widens faster than NumPy.

    `rows` names its rows, rising, if it holds only some of a model's.
    """

    deepest_top, complete = 0, True

    def __init__(self, scores: Any, columns: Ints, rows: Ints | None = None) -> None:
        self._scores, self._columns, self._rows = scores, columns, rows
        self._width, self.most_rows = scores.shape[1], rows_per_block(scores.shape[1])
        self._is_array = isinstance(scores, np.ndarray)
        self._dtype = precision_of(scores) if self._is_array else np.dtype(np.float32)

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        best = Best(len(rows), k, self._type(ties))
        for part in self._slabs(rows):
            block = self._masked(rows, part, hidden, ties)
            kernels.scan(block, ties.priority, best.scores[part], best.priorities[part])
        return best.in_order(ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        counts = np.empty((3, len(targets.columns)), np.int64)
        n_skipped = self._width - len(self._columns)
        # Counting in place takes a pass for each target, and a step for each skipped column.
        if 16 * n_skipped > self._width + 16 or len(targets.columns) >= MANY_TARGETS * len(rows):
            for part in self._slabs(rows):
                own, at = targets.cut(part)
                counts[:, at] = ranks_in(self._masked(rows, part, hidden, ties), own, ties)
            return counts
        skipped, priority, gone = _NONE, ties.priority, hidden
        if n_skipped:
            priority = np.full(self._width, -1, np.int64)
            priority[self._columns] = ties.priority
            skipped = np.flatnonzero(priority < 0)
            targets, gone = (Cells(x.offsets, self._columns[x.columns]) for x in (targets, hidden))
        for part, block, among in self._readable(rows, ties):
            own, at = targets.cut(part)
            counts[:, at], bad = kernels.count_in_place(
                block, among, own, gone.cut(part)[0], skipped, priority
            )
            if bad >= 0:  # this finds its column, and raises
                self._masked(rows, slice(part.start + bad, part.start + bad + 1), hidden, ties)
        return counts

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        scores = self._scores[self._own(rows)[cells.rows], self._columns[cells.columns]]
        return self._as_array(scores).astype(np.float64)

    def _readable(self, rows: Ints, ties: Ties) -> Iterator[tuple[slice, Reals, Ints]]:
        """Yield parts of the rows, each with a matrix that the kernel can read and their rows there."""
        scores, dtype = self._scores, self._type(ties)
        is_usual = self._is_array and scores.dtype == dtype and scores.flags.aligned
        if is_usual and scores.strides[1] == dtype.itemsize:
            yield slice(0, len(rows)), scores, self._own(rows)
            return
        for part in self._slabs(rows):
            block = _converted(self._slab(rows[part]), dtype, copy=False)
            yield part, block, np.arange(len(block), dtype=np.int64)

    def _masked(self, rows: Ints, part: slice, hidden: Cells, ties: Ties) -> Reals:
        """Copy a few rows' rankable scores, with NaN in the hidden cells alone."""
        block, is_whole = self._slab(rows[part]), len(self._columns) == self._width
        block = block if is_whole else block.take(self._columns, axis=1)
        block, own = _converted(block, self._type(ties), copy=is_whole), hidden.cut(part)[0]
        cells = own.rows, own.columns
        block[cells] = 0  # what a model says of a seen item is never read
        if np.isnan(block.max()):
            row, place = np.argwhere(np.isnan(block))[0]
            raise NoScore(part.start + row, place)
        block[cells] = np.nan
        return block

    def _slabs(self, rows: Ints) -> Iterator[slice]:
        # A matrix that lies column by column is read 16 rows at a time, which fill a cache line.
        by_column = self._is_array and abs(self._scores.strides[0]) < abs(self._scores.strides[1])
        size = max(_SLAB // self._width, 16 if by_column else 1)
        return (slice(first, first + size) for first in range(0, len(rows), size))

    def _slab(self, rows: Ints) -> Reals:
        return self._as_array(self._scores[as_slice(self._own(rows))])

    def _as_array(self, scores: Any) -> Reals:
        array: Reals = scores if self._is_array else scores.float().numpy()
        return array

    def _own(self, rows: Ints) -> Ints:
        return rows if self._rows is None else np.searchsorted(self._rows, rows).astype(np.int64)

    def _type(self, ties: Ties) -> np.dtype[np.floating]:
        return np.dtype(np.float32) if ties.float32 else self._dtype


def as_slice(rows: Ints) -> slice | Ints:
    """Return an index of some rows that makes no copy if they are consecutive."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if (rows[1:] - rows[:-1] == 1).all() else rows


def _converted(block: Reals, dtype: np.dtype[np.floating], copy: bool) -> Reals:
    with np.errstate(over="ignore"):
        return block.astype(dtype, order="C", copy=copy or not block.flags.aligned)
