"""Dates and times as the ids of cases, such as a user's list for each day."""

from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._read.tables.cells import Numbers, ids_of, plain


def case_ids(column: Any) -> Ids:
    """Read a column of cases. A moment is one text, whichever library and unit hold it."""
    cells = plain(column)
    if isinstance(cells, Numbers) and cells.values.dtype.kind == "M":
        if np.isnat(cells.values).any():
            return ids_of(_written(cells.values.astype("M8[us]").tolist()))
        moments, numbers = np.unique(cells.values.astype("M8[us]"), return_inverse=True)
        return ids_of(_written(moments.tolist()))[numbers]
    if isinstance(cells, list) and cells and isinstance(cells[0], date):
        return ids_of(_written(cells))
    return ids_of(cells)


def _written(cells: list[Any]) -> list[Any]:
    texts = {cell: _text(cell) for cell in set(cells) if isinstance(cell, date)}
    return [texts.get(cell, cell) for cell in cells]


def _text(moment: date) -> str | None:
    if not isinstance(moment, datetime):
        return moment.isoformat()
    if moment != moment:  # pandas' NaT
        return None
    if moment.tzinfo is not None:
        return str(moment.astimezone(UTC))
    return moment.date().isoformat() if moment.time() == time() else str(moment)
