"""Ranking in a matrix of scores that is the caller's, and so is neither written in nor copied.

Cells are a pair: the offsets of each row's columns, and the columns.
"""

import numpy as np

from rankgauge._core.types import Ints, Reals

Pair = tuple[Ints, Ints]


def count_in_place(
    scores: Reals, rows: Ints, targets: Pair, hidden: Pair, skipped: Ints, priority: Ints
) -> tuple[Ints, int]:
    """Do what `count` does for some rows, each of which lies together in memory.

    A row's hidden columns, and the `skipped` ones, are left out. No column is among them twice, and
    no target is. Also return the first of the rows with NaN in another column, or else -1. From that
    row on, the counts are 0.
    """
    counts = np.zeros((3, len(targets[1])), np.int64)
    for at, row in enumerate(rows):
        ranked = np.ones(scores.shape[1], bool)
        ranked[skipped] = ranked[hidden[1][hidden[0][at] : hidden[0][at + 1]]] = False
        if (np.isnan(scores[row]) & ranked).any():
            return counts, at
        for i in range(targets[0][at], targets[0][at + 1]):
            column = targets[1][i]
            above = np.count_nonzero((scores[row] > scores[row, column]) & ranked)
            tied = priority[(scores[row] == scores[row, column]) & ranked]
            counts[:, i] = above + np.count_nonzero(tied < priority[column]) + 1, above, len(tied)
    return counts, -1


def distinct_places(ids: Pair, places: Ints, unwanted: Pair) -> Pair:
    """Give each row the places of its ids, each once and in order, less the row's unwanted places.

    An id has no place if it is no index of `places`, or if it finds -1 there. No place is larger
    than the last index.
    """
    (offsets, keys), width = ids, len(places)
    every = np.arange(len(offsets) - 1, dtype=np.int64) * width
    found = np.where(keys.view(np.uint64) < width, places.take(keys, mode="clip"), -1)
    cells = np.repeat(every, np.diff(offsets)) + found
    gone = np.repeat(every, np.diff(unwanted[0])) + unwanted[1]
    at = np.flatnonzero((found >= 0) & ~np.isin(cells, gone))
    at = at[np.sort(np.unique(cells[at], return_index=True)[1])]
    return np.searchsorted(at, offsets).astype(np.int64), found[at]


def distinct_columns(ids: Pair, width: int, padding: int) -> tuple[Pair, Pair, int]:
    """Part each row's ids into the columns that come for the first time, and those that come again.

    The padding and -1 are passed over. Also return where the first id stands that is none of these
    and no column, or else -1.
    """
    offsets, keys = ids
    filled = (keys != padding) & (keys != -1)
    is_column = filled & (keys.view(np.uint64) < width)
    at, bad = np.flatnonzero(is_column), np.flatnonzero(filled & ~is_column)
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int64), np.diff(offsets))
    is_first = np.zeros(len(at), bool)
    is_first[np.unique(rows[at] * width + keys[at], return_index=True)[1]] = True
    first, again = (
        (np.searchsorted(some, offsets).astype(np.int64), keys[some])
        for some in (at[is_first], at[~is_first])
    )
    return first, again, int(bad[0]) if len(bad) else -1
