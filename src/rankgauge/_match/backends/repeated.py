"""A scorer whose rows stand for another's, each as often as it is needed."""

import numpy as np

from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.scorer import Cells, Scorer, Ties


class Repeated(Scorer):
    """Row i is the row `rows[i]` of `inner`, as a case is ranked by its user's scores."""

    def __init__(self, inner: Scorer, rows: Ints) -> None:
        self._inner, self._rows = inner, rows
        self.most_rows, self.deepest_top = inner.most_rows, inner.deepest_top
        self.complete, self.holds_rows = inner.complete, inner.holds_rows

    def fetched(self, rows: Ints) -> Scorer:
        return Repeated(self._inner.fetched(np.unique(self._rows[rows])), self._rows)

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        return self._inner.top(self._rows[rows], k, hidden, ties)

    def top_for(
        self, rows: Ints, k: int, targets: Cells, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        return self._inner.top_for(self._rows[rows], k, targets, hidden, ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return self._inner.ranks(self._rows[rows], targets, hidden, ties)

    def tied_ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return self._inner.tied_ranks(self._rows[rows], targets, hidden, ties)

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return self._inner.pairs(self._rows[rows], cells)
