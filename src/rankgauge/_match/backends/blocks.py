"""Ranks from blocks of scores, a whole row for each user, without sorting the rows."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.backends.scorer import Cells, Scorer, Ties

_CELLS, _MOST_CELLS = 1 << 22, 1 << 25
MANY_TARGETS = 64  # from this many on, sorting a row beats counting for each
NO_ITEM = np.iinfo(np.int64).max  # the priority of a slot that holds none


def rows_per_block(n_items: int) -> int:
    """Keep a block near the cache's size, but tall enough for a matrix product to be fast."""
    return max(min(_CELLS // n_items, 1024), min(_MOST_CELLS // n_items, 32), 1)


class Blocks(Scorer, ABC):
    """What any scorer can do that gives whole rows."""

    deepest_top, complete = 0, True

    @abstractmethod
    def block(self, rows: Ints, hidden: Cells) -> Reals:
        """Return every score of these rows, with NaN in the hidden cells alone."""

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        return Best.of(ties.rounded(self.block(rows, hidden)), k, ties.priority).in_order(ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return ranks_in(self.block(rows, hidden), targets, ties)


class Best:
    """The best `k` scores of each of some users so far; see the `scan` kernel."""

    def __init__(self, n_users: int, k: int, dtype: np.dtype[np.floating]) -> None:
        self.scores = np.full((n_users, k), -np.inf, dtype)
        self.priorities = np.full((n_users, k), NO_ITEM, np.int64)

    @classmethod
    def of(cls, block: Reals, k: int, priority: Ints) -> "Best":
        best = cls(len(block), k, block.dtype)
        kernels.scan(block, priority, best.scores, best.priorities)
        return best

    def in_order(self, ties: Ties) -> tuple[Cells, Floats]:
        offsets = np.arange(len(self.scores) + 1, dtype=np.int64) * self.scores.shape[1]
        priorities, scores = self.priorities.ravel(), self.scores.ravel().astype(np.float64)
        ranked = offsets, Ids.of_keys(priorities), scores, TieOrder.VALUE_ASCENDING
        order = kernels.place(*ranked, offsets, np.arange(len(scores), dtype=np.int64))[1]
        columns = ties.by_priority.take(priorities[order], mode="clip")
        columns[priorities[order] == NO_ITEM] = EMPTY
        return Cells(offsets, columns), scores[order]


def ranks_in(block: Reals, targets: Cells, ties: Ties) -> Ints:
    """Return what `Scorer.ranks` does, from whole rows of scores."""
    from rankgauge._core.kernels.fallback import count as by_sorting

    block = ties.rounded(block)
    counts, lengths = np.empty((3, len(targets.columns)), np.int64), np.diff(targets.offsets)
    has_many = lengths >= MANY_TARGETS
    for count, chosen in (kernels.count, ~has_many), (by_sorting, has_many):
        if (at := np.repeat(chosen, lengths)).any():
            offsets = offsets_of(lengths * chosen)
            counts[:, at] = count(block, offsets, targets.columns[at], ties.priority)
    return counts


def precision_of(*arrays: Reals) -> np.dtype[np.floating]:
    """Return the type that scores are computed in: the inputs' own, and float32 at least."""
    needed = np.result_type(np.float32, *(array.dtype for array in arrays))
    return np.dtype(np.float32 if needed.itemsize == 4 else np.float64)


def needs_double(array: Any) -> bool:
    """Whether float32 would round the numbers of an array or a tensor."""
    dtype = array.dtype
    is_float = dtype.kind == "f" if isinstance(dtype, np.dtype) else dtype.is_floating_point
    return bool(dtype.itemsize > (4 if is_float else 2))
