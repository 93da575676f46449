"""The seam that every model and back end passes.

Rows and columns are positions, and NumPy goes in and out. The columns are those that may be ranked.
"""

from typing import NamedTuple, Protocol

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints, Reals


class Cells(NamedTuple):
    """Some columns for each of the rows of a call."""

    offsets: Ints
    columns: Ints

    @classmethod
    def of_matrix(cls, columns: Ints) -> "Cells":
        """Take equally many columns for each row."""
        n, k = columns.shape
        return cls(np.arange(n + 1, dtype=np.int64) * k, columns.ravel())

    @property
    def rows(self) -> Ints:
        """Each cell's row, counted within the call."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int64), np.diff(self.offsets))

    def take(self, rows: Ints) -> tuple["Cells", Ints | slice]:
        """Return the cells of some rows, and where they were."""
        offsets, at = kernels.gather(self.offsets, rows)
        return Cells(offsets, self.columns[at]), at

    def cut(self, rows: slice) -> tuple["Cells", slice]:
        """Like `take`, for consecutive rows and without a copy of their columns."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        at = slice(offsets[0], offsets[-1])
        return Cells(offsets - offsets[0], self.columns[at]), at

    def as_lists(self, users: Ids | None = None) -> Lists:
        """Without `users`, the rows are numbered from 0."""
        users = Ids.of_range(0, len(self.offsets) - 1) if users is None else users
        return Lists(users, self.offsets, Ids.of_keys(self.columns))


class Ties(NamedTuple):
    """Which scores are equal, and which of those goes first."""

    priority: Ints  # each column's rank, from 0, when all scores are equal
    by_priority: Ints  # the columns in that order
    float32: bool  # scores are rounded before they are compared

    def rounded(self, scores: Reals) -> Reals:
        with np.errstate(over="ignore"):
            return scores.astype(np.float32, copy=False) if self.float32 else scores


class NoScore(Exception):
    """A score that was needed is NaN. The arguments are its row within the call, and its column."""


class Scorer(Protocol):
    """`hidden` cells, such as a user's seen items, are never ranked or counted."""

    most_rows: int  # in one call
    deepest_top: int  # up to this k, `top` is cheaper than `ranks`
    # If not, only some columns have a score. `top` then gives all that can reach rank k, in any
    # order, `pairs` gives NaN for the others, and `ranks` is never asked.
    complete: bool
    holds_rows: bool = True  # `ranks` takes memory for every score of the rows of a call

    def fetched(self, rows: Ints) -> "Scorer":
        """Return the scorer for one batch. This alone runs on the caller's thread."""
        return self

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        """Return each row's best `k` columns in order, and their scores. -1 fills a short row."""

    def top_for(
        self, rows: Ints, k: int, targets: Cells, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        """Like `top`, but a row may end after the last target that reaches its k-th score."""
        return self.top(rows, k, hidden, ties)

    def top_from(
        self, rows: Ints, k: int, bars: Floats, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        """Like `top`, but a row may end after the last score that reaches its bar."""
        return self.top(rows, k, hidden, ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        """Return three rows: each target's rank, and the better and the equal scores beside it."""

    def tied_ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        """Like `ranks`, for targets that share one score in each row, and rounded as `top` is."""
        return self.ranks(rows, targets, hidden, ties)

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        """Return the score of each cell."""
