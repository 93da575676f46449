"""Searching a factor model's items. A matrix product only proposes, and `dots` decides.

A product rounds differently in different shapes and libraries. `dots` does not, so every way to
propose items gives the same ranking.
"""

import numpy as np

from rankgauge._core.kernels.fallback.scan import contenders, merge
from rankgauge._core.kernels.layout import EMPTY, Search, Vectors
from rankgauge._core.types import Floats, Ints, Reals

INSTRUCTIONS: tuple[str, ...] = ()  # those that can screen here, fastest first
_SUMS, _FACTORS_AT_ONCE = 16, 1 << 16


def squares(matrix: Reals) -> Floats:
    """Return each row's sum of squares, added in float64 in any order."""
    sums: Floats = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
    return sums


def dots(vectors: Vectors, users: Ints, places: Ints) -> Floats:
    """Score some pairs: add up their products, in the vectors' type and in a fixed order.

    Sixteen running sums are folded by halves, and then the remaining products are added in turn.
    """
    scores, width = np.empty(len(users), vectors.users.dtype), vectors.users.shape[1]
    size = _FACTORS_AT_ONCE // (width + 1) + 1
    for part in (slice(first, first + size) for first in range(0, len(users), size)):
        products = vectors.users[users[part]] * vectors.items[places[part]]
        sums = np.zeros((len(products), _SUMS), products.dtype)
        for first in range(0, width - _SUMS + 1, _SUMS):
            sums += products[:, first : first + _SUMS]
        sums = sums.T
        while len(sums) > 1:
            sums = sums[: len(sums) // 2] + sums[len(sums) // 2 :]
        scores[part] = sum(products.T[width - width % _SUMS :], sums[0])
    return scores.astype(np.float64)


def sift(
    search: Search, tile: Reals, users: Ints, first: int, hidden_rows: Ints, hidden_columns: Ints
) -> None:
    """Take `users` through the items from the place `first` on, given their product in `tile`.

    The hidden cells, which may lie outside the tile, become NaN first.
    """
    inside = (hidden_rows >= 0) & (hidden_rows < len(tile))
    inside &= (hidden_columns >= 0) & (hidden_columns < tile.shape[1])
    tile[hidden_rows[inside], hidden_columns[inside]] = np.nan
    slack = _slack(search.vectors, users, first)
    row, column = contenders(tile, search.bars[users], search.best.shape[1], slack)
    if not len(row):
        return
    user, place = users[row], first + column
    scores = _dots_of_copies(search.vectors, user, place)
    merge(user, scores, search.priority[place], search.best, search.best_priority)
    raised = users[search.best[users, 0] > search.bars[users]]
    if search.target_offsets is None or search.target_scores is None:
        search.bars[raised] = search.best[raised, 0]
        return
    starts, lengths = search.target_offsets[raised], np.diff(search.target_offsets)[raised]
    at = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    own = search.target_scores[at + np.arange(len(at), dtype=np.int64)]
    owner, search.bars[raised] = np.repeat(raised, lengths), np.inf
    np.minimum.at(search.bars, owner, np.where(own >= search.best[owner, 0], own, np.inf))


def outcome(search: Search, by_priority: Ints) -> tuple[Ints, Floats]:
    """End a search. Return the columns and scores of each user's items that reach their bar.

    The best is first, and EMPTY and -inf fill a row.
    """
    order = np.lexsort((search.best_priority, -search.best))
    scores = np.take_along_axis(search.best, order, 1)
    priorities = np.take_along_axis(search.best_priority, order, 1)
    kept = (scores >= search.bars[:, None]) & (scores > -np.inf)
    columns = by_priority.take(priorities, mode="clip")
    return np.where(kept, columns, EMPTY), np.where(kept, scores, -np.inf)


def settle(vectors: Vectors, block: Reals, scores: Floats) -> None:
    """Make each cell of the whole product compare with its row's score as its `dots` would."""
    slack = _slack(vectors, np.arange(len(block), dtype=np.int64), 0)
    low, high = ((scores + side).astype(block.dtype)[:, None] for side in (-slack, slack))
    row, place = np.nonzero((block >= low) & (block <= high))
    block[row, place] = _dots_of_copies(vectors, row, place)


def _slack(vectors: Vectors, users: Ints, place: int) -> Floats:
    norms: Floats = vectors.user_norms[users] * vectors.item_norms[place]
    return norms * vectors.rounding + vectors.underflow


def _dots_of_copies(vectors: Vectors, users: Ints, places: Ints) -> Floats:
    places, is_new = vectors.original[places], np.ones(len(users), bool)
    is_new[1:] = (users[1:] != users[:-1]) | (places[1:] != places[:-1])
    return dots(vectors, users[is_new], places[is_new])[np.cumsum(is_new, dtype=np.int64) - 1]
