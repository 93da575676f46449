"""Columns of any origin as Polars columns, for the tables of a split and for its files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import MAX_ID_BYTES
from rankgauge._read.logs.clock import Times
from rankgauge._read.tables.cells import library, word
from rankgauge._read.tables.column_names import names_a_number

# As a program writes them. "007" and "+44" are names.
_INTEGER = "^(?:0|-?[1-9][0-9]*)$"
_DECIMAL = (
    r"^-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+|[0-9]\.[0-9]+[eE][-+]?[0-9]+|1e-[0-9]+)$"
)
_WITH_COMMA = "^-?[0-9]+(?:,(?:[0-9]{1,2}|[0-9]{4,}))?$"  # "1,234" may be a thousand


def of_ids(pl: Any, ids: Ids, as_text: bool = False) -> Any:
    if ids.spans is None:
        return pl.Series(ids.keys).cast(pl.String if as_text else pl.Int64)
    spans, data = kernels.compact([ids])
    if len(ids) and data.min(initial=1) > 0 and data.max(initial=0) < 128:
        # One string that Polars cuts at each NUL, so that no Python object is made for a cell.
        ends = np.cumsum(np.where(spans < 0, 0, spans & MAX_ID_BYTES))
        whole = pl.Series([np.insert(data[: ends[-1]], ends[:-1], 0).tobytes().decode()])
        texts = whole.str.split("\0")[0]
        if (spans >= 0).all():
            return texts
        return texts.zip_with(pl.Series(spans >= 0), pl.Series(ids.keys).cast(pl.String))
    numbers, firsts = kernels.factorize(ids)
    return _of_texts(pl, [*map(str, ids[firsts].values())]).gather(numbers)


def of_times(pl: Any, times: Times) -> Any:
    """Return dates that were text, with a time of day if any of them has one."""
    cells = pl.Series(times.values).cast(pl.Datetime("us", "UTC" if times.zone else None))
    timed = times.zone or (times.values % (86_400 * times.per_second)).any()
    return cells if timed else cells.cast(pl.Date)


def of_column(pl: Any, column: Any) -> Any:
    """Keep the column's type if Polars has it, and otherwise write its cells out."""
    kind = library(column)
    if kind == "polars":
        return column
    if isinstance(column, Ids):
        return of_ids(pl, column)
    if isinstance(column, list):
        return _of_objects(pl, column)
    dtype = getattr(column, "dtype", None)
    with suppress(
        TypeError, ValueError, ImportError, NotImplementedError, pl.exceptions.PolarsError
    ):
        if kind == "pyarrow":
            return pl.Series(column)
        if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
            cells = np.asarray(column)
            coarse = dtype.kind in "mM" and np.datetime_data(dtype)[0] == "s"  # which Polars lacks
            cells = cells.astype(f"{dtype.kind}8[ms]") if coarse else cells
            return pl.Series(cells, nan_to_null=True)
        if kind == "pandas" and str(dtype) != "object" and not str(dtype).startswith("period"):
            return pl.from_pandas(column)
    return _of_objects(pl, column.to_pylist() if kind == "pyarrow" else list(column))


def joined(pl: Any, parts: Sequence[Any]) -> Any:
    """Join a column's chunks. One may hold whole numbers alone, and the next one text."""
    types = {part.dtype for part in parts} - {pl.Null}
    if len(types) > 1 and not all(dtype.is_numeric() for dtype in types):
        parts = [flat(pl, part).cast(pl.String) for part in parts]
    return pl.concat([part.to_frame("x") for part in parts], how="vertical_relaxed").to_series()


def typed(pl: Any, cells: Any, name: str) -> Any:
    """Read a column of text as numbers if every cell is one. An empty cell is a null."""
    if cells.dtype != pl.String:
        return cells
    cells = cells.replace("", None)
    if _all_match(cells, _INTEGER):
        numbers = cells.cast(pl.Int64, strict=False)
        return numbers if numbers.null_count() == cells.null_count() else cells
    if names_a_number(name) and _all_match(cells, _WITH_COMMA):
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64) if _all_match(cells, _DECIMAL) else cells


def flat(pl: Any, cells: Any) -> Any:
    """Write out the cells that a CSV file cannot hold: lists and records as JSON."""
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if cells.dtype.is_float():  # so that a float32 is read back as the number that it is
        return cells.cast(pl.Float64)
    worded = cells.dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null)
    if worded or cells.dtype.is_numeric() or cells.dtype.is_temporal():
        return cells
    return _of_texts(pl, [*map(_written, cells.to_list())])


def _all_match(cells: Any, pattern: str) -> bool:
    return all(part.str.contains(pattern).all() for part in (cells[:100], cells))


def _of_objects(pl: Any, cells: list[Any]) -> Any:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return _of_texts(pl, cells)
    # Polars would drop the keys that a first record lacks, and cut a float after an integer.
    if dict not in kinds and (len(kinds) == 1 or kinds == {int, float}):
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(cells, dtype=pl.Float64 if float in kinds else None)
            if series.dtype != pl.Object and "Struct" not in str(series.dtype):
                return series
    return _of_texts(pl, [*map(_written, cells)])


def _of_texts(pl: Any, texts: list[Any]) -> Any:
    try:
        return pl.Series(texts, dtype=pl.String)
    except (UnicodeError, TypeError):  # half of a character, which UTF-8 cannot hold
        return pl.Series([x and x.encode(errors="backslashreplace").decode() for x in texts])


def _written(cell: Any) -> str | None:
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str, skipkeys=True)
    return cell if isinstance(cell, str) else word(cell) or None
