"""A table that prints in a layout of its own, with a few words on how to read it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from rankgauge._api.table import Table
from rankgauge._core.errors import counted
from rankgauge._show.document import Document, Grid
from rankgauge._show.writers import as_html, as_text

Columns = Mapping[str, NDArray[Any]]
_WHOLE = 40


class Remarked(Table):
    """A `Table` that `grid` lays out. Of a long one, `top` rows are printed."""

    def __init__(
        self, columns: Columns, grid: Callable[[Columns], Grid], around: Document, top: int = 20
    ) -> None:
        super().__init__(columns)
        self._grid, self._around, self._top = grid, around, top

    def __repr__(self) -> str:
        return as_text(self._document())

    def _repr_html_(self) -> str:
        return as_html(self._document())

    def _document(self, top: int | None = None) -> Document:
        n = len(next(iter(self.values())))
        shown = top or (n if n <= _WHOLE else self._top)
        grid = self._grid({name: column[:shown] for name, column in self.items()})
        more = [f"... {counted(n, 'row')} in all"] * (n > shown)
        return replace(self._around, grids=[grid], remarks=[*more, *self._around.remarks])
