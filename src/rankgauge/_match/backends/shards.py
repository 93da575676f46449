"""Items that are too many to prepare at once: a back end ranks one shard of them at a time."""

from collections.abc import Callable, Iterator
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import offsets_of
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.backends.blocks import rows_per_block
from rankgauge._match.backends.cpu import sum_rounding
from rankgauge._match.backends.scorer import Cells, Scorer, Ties


class Shard(NamedTuple):
    """Some rows and columns, which are counted from 0 in all three."""

    users: Any
    items: Any
    scorer: Scorer


class Shards(Scorer):
    """Every call reads all the items once, so it takes many rows, and holds few scores of each."""

    complete, holds_rows = True, False

    def __init__(
        self,
        prepare: Callable[[Ints, Ints], Shard],
        n_columns: int,
        size: int,
        most_rows: int,
        stopped: Event,
    ) -> None:
        """`prepare` is given rows, and at most `size` columns."""
        self._prepare, self._n, self._size, self._stopped = prepare, n_columns, size, stopped
        first = np.zeros(1, np.int64)
        self.most_rows, self.deepest_top = most_rows, prepare(first[:0], first).scorer.deepest_top

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        n = len(rows)
        return self._top(rows, _Leaders(k, np.full(n, -np.inf), np.full(n, np.inf)), hidden, ties)

    def top_for(
        self, rows: Ints, k: int, targets: Cells, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        scores = self.pairs(rows, targets)
        np.minimum.at(lowest := np.full(len(rows), np.inf), targets.rows, scores)
        np.maximum.at(highest := np.full(len(rows), -np.inf), targets.rows, scores)
        return self._top(rows, _Leaders(k, lowest, highest), hidden, ties)

    def _top(self, rows: Ints, best: "_Leaders", hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        for columns in self._columns():
            scorer, depth = self._prepare(rows, columns).scorer, min(best.k, len(columns))
            own, priority = _within(hidden, columns), ties.priority[columns]
            order = np.argsort(priority)
            own_ties = Ties(np.argsort(order), order, ties.float32)
            is_deep = depth > scorer.deepest_top
            step = min(scorer.most_rows, rows_per_block(len(columns)) if is_deep else len(rows))
            for at in in_parts(best.active(), step):
                cells, scores = scorer.top_from(at, depth, best.bars[at], own.take(at)[0], own_ties)
                found = np.flatnonzero(cells.columns != EMPTY)
                best.add(at[found // depth], priority[cells.columns[found]], scores[found])
        return best.outcome(ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        scores = self.pairs(rows, targets)
        above, equal, ahead = np.zeros((3, len(scores)), np.int64)
        for columns in self._columns():
            shard = self._prepare(rows, columns)
            for row, block, error in _rough_rows(shard, _within(hidden, columns), ties):
                at = np.arange(*targets.offsets[row : row + 2], dtype=np.int64)
                near = np.flatnonzero(block >= scores[at].min(initial=np.inf) - error)
                near = near[np.argsort(block[near])]
                rough = block[near]
                starts = np.searchsorted(rough, scores[at] - error)
                stops = np.searchsorted(rough, scores[at] + error, "right")
                above[at] += len(near) - stops
                # What the product cannot tell from a target is scored as the target was.
                for i in np.flatnonzero(stops > starts):
                    target, close = at[i], near[starts[i] : stops[i]]
                    cells = Cells(np.array([0, len(close)], np.int64), close)
                    exact = ties.rounded(shard.scorer.pairs(np.array([row], np.int64), cells))
                    own = ties.rounded(scores[target])
                    tied = ties.priority[columns[close[exact == own]]]
                    above[target] += np.count_nonzero(exact > own)
                    equal[target] += len(tied)
                    ahead[target] += np.count_nonzero(tied < ties.priority[targets.columns[target]])
        return np.stack([above + ahead + 1, above, np.maximum(equal, 1)])

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        scores, row = np.empty(len(cells.columns), np.float64), cells.rows
        for columns in in_parts(np.unique(cells.columns), self._size):
            at = (cells.columns >= columns[0]) & (cells.columns <= columns[-1])
            offsets = offsets_of(np.bincount(row[at], minlength=len(rows)))
            own = Cells(offsets, np.searchsorted(columns, cells.columns[at]))
            everyone = np.arange(len(rows), dtype=np.int64)
            scores[at] = self._prepare(rows, columns).scorer.pairs(everyone, own)
        return scores

    def _columns(self) -> Iterator[Ints]:
        for start in range(0, self._n, self._size):
            if self._stopped.is_set():
                return  # nobody waits for the answer
            yield np.arange(start, min(start + self._size, self._n), dtype=np.int64)


class _Leaders:
    """Each row's best `k` columns so far. Newcomers wait until there are enough to be worth a sort."""

    def __init__(self, k: int, bars: Floats, enough: Floats) -> None:
        """Nothing below a row's bar matters, and a row is done once its bar is above `enough`."""
        self.k, self.bars, self._enough = k, bars, enough
        self._held: list[list[Any]] = [[np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)]]
        self._waiting = 0

    def active(self) -> Ints:
        if self._waiting > len(self.bars) * self.k // 4:
            self._sort()
        return np.flatnonzero(self.bars <= self._enough)

    def add(self, rows: Ints, priorities: Ints, scores: Floats) -> None:
        at = np.flatnonzero(scores >= self.bars[rows])
        self._held.append([rows[at], priorities[at], scores[at]])
        self._waiting += len(at)

    def outcome(self, ties: Ties) -> tuple[Cells, Floats]:
        rank, n = self._sort(), len(self.bars)
        (row, priorities, held), k = self._held[0], self.k
        columns, scores = np.full((n, k), EMPTY, np.int64), np.full((n, k), -np.inf)
        columns[row, rank - 1], scores[row, rank - 1] = ties.by_priority[priorities], held
        return Cells.of_matrix(columns), scores.ravel()

    def _sort(self) -> Ints:
        """Keep the best, raise the bars, and return the ranks."""
        rows = np.concatenate([part[0] for part in self._held])
        offsets, (priorities, bits) = kernels.bucket(
            rows, len(self.bars), [x[1:] for x in self._held]
        )
        scores, every = bits.view(np.float64), np.arange(len(rows), dtype=np.int64)
        ranked = offsets, Ids.of_keys(priorities), scores, TieOrder.VALUE_ASCENDING
        row, at, rank, _, _ = kernels.place(*ranked, offsets, every)
        self.bars[row[rank == self.k]] = scores[at[rank == self.k]]
        kept = rank <= self.k
        self._held, self._waiting = [[row[kept], priorities[at[kept]], scores[at[kept]]]], 0
        return rank[kept]


def _within(cells: Cells, columns: Ints) -> Cells:
    """Keep the cells in a run of columns, and count them from its start."""
    inside = (cells.columns >= columns[0]) & (cells.columns <= columns[-1])
    return Cells(offsets_of(inside)[cells.offsets], cells.columns[inside] - columns[0])


def _rough_rows(shard: Shard, hidden: Cells, ties: Ties) -> Iterator[tuple[int, Reals, float]]:
    """Yield each row's matrix product, NaN where hidden, and how far it may be from `pairs`."""
    users, items = (np.asarray(x.cpu() if hasattr(x, "cpu") else x) for x in shard[:2])
    limits, width = np.finfo(items.dtype), items.shape[1]
    share = sum_rounding(width, float(limits.eps)) + 2.0**-22 * ties.float32
    errors = share * _lengths(users) * _lengths(items).max()
    errors += float(np.finfo(np.float32).tiny if ties.float32 else limits.tiny) * (width + 1)
    for at in in_parts(np.arange(len(users), dtype=np.int64), rows_per_block(len(items))):
        block, own = users[at] @ items.T, hidden.take(at)[0]
        block[own.rows, own.columns] = np.nan
        # In float64, so that no bar is rounded when it meets them.
        yield from (
            (row, one.astype(np.float64), errors[row]) for row, one in zip(at, block, strict=True)
        )


def _lengths(vectors: Reals) -> Floats:
    return np.sqrt(kernels.squares(vectors) + 1e-300)
