"""Ranking blocks of a model's scores. NaN marks an item that a user may not be shown.

Of two equal scores, the item with the lower `priority` goes first.
"""

import numpy as np

from rankgauge._core.types import Ints, Reals


def scan(
    tile: Reals,
    users: Ints,
    priority: Ints,
    hidden_rows: Ints,
    hidden_columns: Ints,
    first_row: int,
    best: Reals,
    best_priority: Ints,
) -> None:
    """Merge a tile of scores, a row for each of `users`, into those users' best items so far.

    The hidden cells, whose rows count from `first_row` and may lie outside the tile, become NaN
    first. A row of `best` and `best_priority` is a heap with its worst item first. It starts as
    -inf, with a priority above every item's.
    """
    inside = (hidden_rows >= first_row) & (hidden_rows < first_row + len(tile))
    tile[hidden_rows[inside] - first_row, hidden_columns[inside]] = np.nan
    with np.errstate(invalid="ignore"):
        row, column = np.divmod(np.flatnonzero(tile >= best[users, :1]), tile.shape[1])
    if not len(row):
        return
    k = best.shape[1]
    if len(row) > 4 * k * len(users) and tile.shape[1] > k:
        kth = -np.partition(-tile, k - 1, axis=1)[:, k - 1]
        keep = ~(tile[row, column] < kth[row])
        row, column = row[keep], column[keep]
    touched, sizes = np.unique(row, return_counts=True)
    who = users[touched]
    scores = np.concatenate((best[who].ravel(), tile[row, column]))
    priorities = np.concatenate((best_priority[who].ravel(), priority[column]))
    order = np.lexsort((-priorities, scores, np.concatenate((np.repeat(touched, k), row))))
    kept = order[np.cumsum(sizes + k)[:, None] - k + np.arange(k)]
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
                len(ranks)
            )
            rank[part] = ranks[columns[part]] + 1
    return rank, above, tied
