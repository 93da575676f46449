"""Take the rows of a log's table into two tables of its kind."""

import sys
from typing import Any

import numpy as np

from rankgauge._core.types import Bools, Ints
from rankgauge._read.logs.log import Log
from rankgauge._read.logs.sides import Side
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.polars_guard import require_polars


def parted(log: Log, kept: Ints | None, marked: Bools) -> tuple[Side, Side]:
    """Return train and test. The log's ids and times, and `marked`, are those of the rows `kept`."""
    columns = {**log.columns, "time": log.columns["time"] if log.times else ""}
    parsed = log.times if log.times and log.times.form.startswith("text") else None

    def side(name: str, mask: Bools) -> Side:
        rows = mask
        if kept is not None:
            rows = np.zeros(len(log.table), bool)
            rows[kept[mask]] = True
        return Side(_taken(log.table, rows), columns, f"split.{name}", parsed and parsed[mask])

    return side("train", ~marked), side("test", marked)


def _taken(table: Any, rows: Bools) -> Any:
    start = int(rows.argmax())
    run = slice(start, start + int(np.count_nonzero(rows)))
    is_run = bool(rows[run].all())  # as in a log that is sorted by time
    if library(table) != "pandas":
        return table[run] if is_run else _filtered(table, rows)
    pandas = sys.modules["pandas"]
    if is_run:  # pandas 3 copies by itself, once either table is written to
        return table.iloc[run].copy(deep=int(pandas.__version__.partition(".")[0]) < 3)
    at = np.flatnonzero(rows)
    if type(table) is not pandas.DataFrame or table.attrs or table.shape[1] > 32:
        return table.take(at)
    # pandas' own take checks and copies the positions for each block, and again for the index.
    columns = {place: _cells(pandas, cells, at) for place, (_, cells) in enumerate(table.items())}
    index = table.index
    counts = isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1)
    taken = pandas.DataFrame(columns, copy=False)
    taken.index = pandas.Index(at, name=index.name, copy=False) if counts else index.take(at)
    taken.columns = table.columns.copy()
    return taken


def _filtered(table: Any, rows: Bools) -> Any:
    try:
        return table.filter(rows)
    except NotImplementedError:  # Arrow cannot filter the string views that Polars exports
        return require_polars("log").from_arrow(table).filter(rows).to_arrow()


def _cells(pandas: Any, column: Any, at: Ints) -> Any:
    is_plain = isinstance(column.dtype, np.dtype)
    cells = column.to_numpy().take(at, mode="clip") if is_plain else column.array.take(at)
    return pandas.Series(cells, dtype=column.dtype, copy=False)
