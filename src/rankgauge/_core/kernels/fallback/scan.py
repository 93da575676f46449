"""Ranking blocks of a model's scores. NaN marks an item that a user may not be shown.

Of two equal scores, the item with the lower `priority` goes first.
"""

import numpy as np

from rankgauge._core.types import Floats, Ints, Reals


def scan(block: Reals, priority: Ints, best: Reals, best_priority: Ints) -> None:
    """Merge each row of scores into the same row of the best items so far.

    A row of `best` and `best_priority` is a heap with its worst item first. It starts as -inf, with
    a priority above every item's.
    """
    row, column = contenders(block, best[:, 0], best.shape[1], np.zeros(len(block)))
    merge(row, block[row, column], priority[column], best, best_priority)


def contenders(block: Reals, bars: Reals, k: int, slack: Floats) -> tuple[Ints, Ints]:
    """Return the cells that may reach their row's bar and its best `k`, if each is off by `slack`."""
    with np.errstate(invalid="ignore", over="ignore"):
        lowest = (bars - slack).astype(block.dtype)
        row, column = np.divmod(np.flatnonzero(block >= lowest[:, None]), block.shape[1])
    if len(row) > 4 * k * len(block) and block.shape[1] > k:
        kth = -np.partition(-block, k - 1, axis=1)[:, k - 1]
        keep = ~(block[row, column] < (kth - 2 * slack)[row])
        return row[keep], column[keep]
    return row, column


def merge(row: Ints, scores: Reals, priorities: Ints, best: Reals, best_priority: Ints) -> None:
    """Keep the best of each row's heap and its new items."""
    k, (who, sizes) = best.shape[1], np.unique(row, return_counts=True)
    scores = np.concatenate((best[who].ravel(), scores))
    priorities = np.concatenate((best_priority[who].ravel(), priorities))
    order = np.lexsort((-priorities, scores, np.concatenate((np.repeat(who, k), row))))
    kept = order[np.cumsum(sizes + k)[:, None] - k + np.arange(k, dtype=np.int64)]
    best[who], best_priority[who] = scores[kept], priorities[kept]


def count(block: Reals, offsets: Ints, columns: Ints, priority: Ints) -> tuple[Ints, Ints, Ints]:
    """Rank some columns of each row among all of that row's scores.

    For each, return its rank from 1, the number of better scores, and the number of equal ones.
    """
    rank, above, tied = (np.zeros(len(columns), np.int64) for _ in range(3))
    by_priority = None
    for row in np.flatnonzero(np.diff(offsets)):
        part = slice(offsets[row], offsets[row + 1])
        falling = -block[row]
        ordered, own = np.sort(falling), falling[columns[part]]
        above[part] = np.searchsorted(ordered, own)
        tied[part] = np.searchsorted(ordered, own, side="right") - above[part]
        rank[part] = above[part] + 1
        if (tied[part] > 1).any():
            by_priority = np.argsort(priority) if by_priority is None else by_priority
            ranks = np.empty(len(falling), np.int64)
            ranks[by_priority[np.argsort(falling[by_priority], kind="stable")]] = np.arange(
                len(ranks), dtype=np.int64
            )
            rank[part] = ranks[columns[part]] + 1
    return rank, above, tied
