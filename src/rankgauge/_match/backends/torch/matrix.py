"""A matrix of scores on a device. It is only compared: what is hidden is struck from the outcome."""

import weakref
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.matrix import as_slice
from rankgauge._match.backends.scorer import Cells, NoScore, Scorer, Ties
from rankgauge._match.backends.torch.device import (
    Device,
    Leaders,
    count,
    on_host,
    precision,
    slices,
)

_NARROW = (torch.float16, torch.bfloat16)
# Every batch of a loop has the same order of ties, so it crosses to the device once.
_PRIORITIES: dict[tuple[int, torch.device], Tensor] = {}


class TorchMatrix(Scorer):
    """`scores` may be elsewhere, and then comes over a few rows at a time. `rows` is as for `Matrix`."""

    deepest_top, complete = 0, True

    def __init__(self, scores: Any, columns: Ints, device: str, rows: Ints | None = None) -> None:
        self._scores, self._columns, self._rows = scores, columns, rows
        self._device, self._width = Device(device), scores.shape[1]
        self._dtype, self.most_rows = precision(scores), 1024
        fused = self._device.fused("counting")
        self._is_fused = fused is not None
        self._standings = _usual_standings if fused is None else fused.standings

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        columns, scores = self._device.run(partial(self._top, rows, k, hidden, ties))
        return Cells.of_matrix(columns), scores.ravel()

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return self._device.run(partial(self._ranks, rows, targets, hidden, ties))

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return self._device.run(partial(self._pairs, rows, cells))

    def _top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Ints, Floats]:
        device, priority = self._device, self._priority(ties)
        dtype = torch.float32 if ties.float32 else self._dtype
        columns, scores = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float64)
        for part in slices(len(rows), device.cells // max(self._width, 16 * k)):
            at = np.arange(part.start, part.stop, dtype=np.int64)
            block, ranked = self._block(rows[at], ties), self._ranked(hidden, at, priority)
            self._check(block, ranked, at)
            block = block.to(dtype).where(ranked, -np.inf)
            ranked &= block >= block.topk(k, sorted=False).values.amin(1, keepdim=True)
            best = Leaders(len(at), k, dtype, device)
            for row, column in device.marked(ranked):
                best.offer(row, block[row, column], priority[column])
            columns[part], scores[part] = best.on_host(ties)
        return columns, scores

    def _ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        """Each target is given a row of its own, which is no copy if each row has one."""
        device, priority, owners = self._device, self._priority(ties), targets.rows
        counts, size = np.empty((3, len(owners)), np.int64), device.cells // self._width
        skipped = (priority < 0).nonzero()[:, 0] if len(self._columns) < self._width else None
        n_gone = len(hidden.columns) + len(rows) * (self._width - len(self._columns))
        if self._is_fused and self._is_viewed(rows[owners], ties) and 8 * n_gone < device.cells:
            size = len(rows)  # the fused pass holds nothing of the block's size
        for part in slices(len(owners), size):
            at, columns = owners[part], device.put(self._columns[targets.columns[part]])
            block = self._block(rows[at], ties)
            own, mine = block.gather(1, columns[:, None])[:, 0], priority[columns]
            total = self._standings(block, own, priority, mine)
            if skipped is not None:
                total -= standings(block[:, skipped], own, priority[skipped], mine)
            gone = hidden.take(at)[0]
            for some in slices(len(gone.columns), device.cells // 8):
                row = device.put(gone.rows[some])
                column = device.put(self._columns[gone.columns[some]])
                scores = block[row, column]
                equal = scores == own[row]
                is_ahead = equal & (priority[column] < mine[row])
                marks = scores > own[row], equal, is_ahead, scores.isnan()
                total.index_add_(1, row, torch.stack(marks).long(), alpha=-1)
            above, tied, ahead, n_nan = on_host(total)
            self._check_rows(rows, at[n_nan > 0][:1], hidden, ties)
            counts[:, part] = above + ahead + 1, above, tied
        self._check_rows(rows, np.flatnonzero(np.diff(targets.offsets) == 0), hidden, ties)
        return counts

    def _check_rows(self, rows: Ints, some: Ints, hidden: Cells, ties: Ties) -> None:
        for at in (some[part] for part in slices(len(some), self._device.cells // self._width)):
            ranked = self._ranked(hidden, at, self._priority(ties))
            self._check(self._block(rows[at], ties), ranked, at)

    def _is_viewed(self, rows: Ints, ties: Ties) -> bool:
        """Whether `_block` makes no copy of these rows."""
        scores = self._scores
        if not (len(rows) and isinstance(scores, Tensor) and scores.device == self._device.place):
            return False
        kept = (*_NARROW, torch.float32 if ties.float32 else self._dtype)
        return scores.dtype in kept and isinstance(as_slice(self._own(rows)), slice)

    def _pairs(self, rows: Ints, cells: Cells) -> Floats:
        at, scores = self._own(rows)[cells.rows], np.empty(len(cells.columns), np.float64)
        for part in slices(len(at), self._device.cells // 2):
            index = at[part], self._columns[cells.columns[part]]
            if isinstance(self._scores, Tensor):
                row, column = (torch.tensor(x, device=self._scores.device) for x in index)
                scores[part] = on_host(self._scores[row, column].to(self._dtype))
            else:
                scores[part] = self._scores[index]
        return scores

    def _block(self, rows: Ints, ties: Ties) -> Tensor:
        """Return rows in a type that compares as float32 or float64 would."""
        block = self._device.take(self._scores, as_slice(self._own(rows)))
        if block.dtype not in _NARROW:
            block = block.to(self._dtype)
        return block.float() if ties.float32 and block.dtype == torch.float64 else block

    def _ranked(self, hidden: Cells, at: Ints, priority: Tensor) -> Tensor:
        """Mark the cells of these rows that are ranked."""
        own, put = hidden.take(at)[0], self._device.put
        ranked = (priority >= 0).repeat(len(at), 1)
        ranked[put(own.rows), put(self._columns[own.columns])] = False
        return ranked

    def _check(self, block: Tensor, ranked: Tensor, at: Ints) -> None:
        for row, column in self._device.marked(block.isnan() & ranked):
            raise NoScore(at[int(row[0])], np.searchsorted(self._columns, int(column[0])))

    def _priority(self, ties: Ties) -> Tensor:
        """Return each column's priority, or -1 where it may not be ranked."""
        key = id(ties.priority), self._device.place
        if (placed := _PRIORITIES.get(key)) is None:
            priority = np.full(self._width, -1, np.int64)
            priority[self._columns] = ties.priority
            placed = _PRIORITIES[key] = self._device.put(priority)
            weakref.finalize(ties.priority, _PRIORITIES.pop, key, None)
        return placed

    def _own(self, rows: Ints) -> Ints:
        return rows if self._rows is None else np.searchsorted(self._rows, rows).astype(np.int64)


def standings(block: Tensor, own: Tensor, priority: Tensor, own_priority: Tensor) -> Tensor:
    """Count each row's scores above its own, equal to it, equal and ahead of it, and NaN."""
    equal = block == own[:, None]
    ahead = count(equal & (priority < own_priority[:, None]))
    return torch.stack((count(block > own[:, None]), count(equal), ahead, count(block.isnan())))


def _usual_standings(block: Tensor, own: Tensor, priority: Tensor, own_priority: Tensor) -> Tensor:
    """Like `standings`, for rows that hold their own. Without a tie or a NaN, two passes settle it."""
    above = count(block > own[:, None])
    is_alone = above + count(block < own[:, None]) == block.shape[1] - 1
    if not (is_alone & ~own.isnan()).all():
        return standings(block, own, priority, own_priority)
    none = torch.zeros_like(above)
    return torch.stack((above, none + 1, none, none))
