"""One column of any table library, as ids, numbers or lists."""

import sys
from collections.abc import Callable
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, counted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import Unreadable, number, written
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Bools, Bytes, Floats, Ints
from rankgauge._read.tables.polars_guard import require_polars

BLANKS = 'If such rows were not judged, pass blank_grades="unjudged" (--blank-grades unjudged).'


class Numbers(NamedTuple):
    values: NDArray[Any]
    null: Bools | None = None


class Text(NamedTuple):
    offsets: Ints
    data: Bytes
    null: Bools | None


class Nested(NamedTuple):
    """Cells that are lists. `fields` holds their elements: under "", or by a struct's names."""

    offsets: Ints
    fields: dict[str, Any]


Plain = Ids | Numbers | Text | Nested | list[Any]


def library(value: Any) -> str:
    """Name the library that an object comes from, without importing any."""
    for kind in type(value).__mro__:
        if (name := str(kind.__module__).partition(".")[0]) in ("pandas", "polars", "pyarrow"):
            return name
    return ""


def plain(column: Any) -> Plain:
    """Bring a column into one of the few layouts that the rest of this module reads."""
    if isinstance(column, list | Ids | Numbers | Text | Nested):
        return column
    if isinstance(column, np.ndarray):
        return Numbers(column) if column.dtype.kind in "biufmM" else column.tolist()
    return {"pandas": _pandas, "polars": _polars, "pyarrow": _arrow}[library(column)](column)


def ids_of(column: Any, slots: bool = False) -> Ids:
    cells = plain(column)
    if isinstance(cells, Ids):
        return cells
    if isinstance(cells, list):
        return Ids.of_objects(cells, slots)
    if isinstance(cells, Nested):
        raise Unreadable("a list stands where one id should.")
    if isinstance(cells, Text):
        ids = Ids.of_text(cells.offsets, cells.data)
    else:
        ids = Ids.of_array(cells.values, slots)
    if cells.null is None:
        return ids
    try:
        written(None, slots)
    except Unreadable as error:
        error.at = int(cells.null.argmax())
        raise
    spans = None if ids.spans is None else np.where(cells.null, -1, ids.spans)
    return Ids(np.where(cells.null, EMPTY, ids.keys), spans, ids.data, ids.textual)


def word(cell: Any) -> str:
    """Write a cell so that the ways to store one value agree: 1, 1.0 and "1"; None, NaN and ""."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(int(cell)) if float(cell).is_integer() else str(cell)
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def numbers_of(column: Any) -> Floats:
    """Read scores, ranks or grades. A null becomes NaN."""
    cells = plain(column)
    if isinstance(cells, Ids):  # the value of a partition's folder
        numbers, firsts = kernels.factorize(cells)
        return numbers_of(cells[firsts].values())[numbers]
    if isinstance(cells, Numbers) and cells.values.dtype.kind in "biuf":
        values = np.require(cells.values, np.float64, ["C", "A"])
        return values if cells.null is None else np.where(cells.null, np.nan, values)
    if isinstance(cells, Text):
        cells = _texts(cells)
    if not isinstance(cells, list):
        raise Unreadable("the column does not hold one number per item.")
    if set(map(type, cells)) <= {float}:
        return np.array(cells, np.float64)
    values = np.empty(len(cells))
    for at, cell in enumerate(cells):
        try:
            values[at] = _parsed(cell) if isinstance(cell, str) else number(cell)
        except Unreadable as error:
            error.at = at
            raise
    return values


def _parsed(text: str) -> float:
    """Read a number from a table that was loaded as text, as it should be for its ids' sake."""
    try:
        return float(text.replace("_", "?"))
    except ValueError:
        return number(text)


def _texts(cells: Text) -> list[Any]:
    raw, null = cells.data.data, repeat(False) if cells.null is None else cells.null.tolist()
    return [
        None if missing else str(raw[start:end], errors="replace")
        for (start, end), missing in zip(pairwise(cells.offsets.tolist()), null, strict=False)
    ]


def _pandas(column: Any) -> Plain:
    if not hasattr(column, "array"):  # an array itself, as from Series.unique()
        column = sys.modules["pandas"].Series(column, copy=False)
    if isinstance(column.dtype, np.dtype):
        return plain(column.to_numpy())
    array = column.array
    if hasattr(array, "categories"):
        if (array.codes < 0).any():
            return plain(column.astype(object))
        return plain(array.categories.take(array.codes))
    if "pyarrow" in str(getattr(array.dtype, "storage", "")):
        return _arrow(array.__arrow_array__())
    if hasattr(array.dtype, "numpy_dtype"):
        null = np.asarray(array.isna())
        return Numbers(array.to_numpy(array.dtype.numpy_dtype, na_value=0), _if_any(null))
    return plain(np.asarray(array, object))


def _polars(column: Any) -> Plain:
    pl, dtype = require_polars("A Polars table"), column.dtype
    if dtype in (pl.Categorical, pl.Enum):
        return _polars(column.cast(pl.String))
    if dtype == pl.Array:
        return _polars(column.arr.to_list())
    if dtype == pl.List:
        lengths = column.list.len().fill_null(0)
        flat = column.filter(lengths > 0).explode()
        fields = flat.struct.unnest().to_dict() if flat.dtype == pl.Struct else {"": flat}
        return Nested(offsets_of(lengths.to_numpy()), fields)
    null = column.is_null().to_numpy() if column.null_count() else None
    if dtype == pl.String:
        text = column if null is None else column.fill_null("")
        data = text.str.join("").cast(pl.Binary).item() if len(text) else b""
        return Text(
            offsets_of(text.str.len_bytes().to_numpy()), np.frombuffer(data, np.uint8), null
        )
    if dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype)):
        return Numbers((column if null is None else column.fill_null(0)).to_numpy(), null)
    return column.to_list()  # type: ignore[no-any-return]


def _arrow(column: Any) -> Plain:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    kind, types = column.type, pa.types
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        return column.to_pylist()  # type: ignore[no-any-return]
    if types.is_dictionary(kind):
        if "string_view" in str(kind.value_type):  # from Polars, and Arrow cannot decode it
            return _arrow(column.dictionary.cast(pa.large_string()).take(column.indices))
        return _arrow(column.dictionary_decode())
    if types.is_map(kind):
        return [dict(pairs or ()) for pairs in column.to_pylist()]
    if hasattr(column, "value_lengths"):
        flat = column.flatten()
        fields = {"": flat}
        if types.is_struct(flat.type):
            fields = dict(zip((field.name for field in flat.type), flat.flatten(), strict=True))
        return Nested(offsets_of(column.value_lengths().fill_null(0).to_numpy()), fields)
    null = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    if "string" in str(kind) and not types.is_nested(kind) and len(column):
        text = column.cast(pa.large_string())
        _, offsets, data = text.buffers()
        bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
        return Text(np.require(bounds, None, "A"), np.frombuffer(data or b"", np.uint8), null)
    if types.is_integer(kind) or types.is_floating(kind):
        return Numbers((column if null is None else column.fill_null(0)).to_numpy(), null)
    return column.to_pylist()  # type: ignore[no-any-return]


def _if_any(null: Bools) -> Bools | None:
    return null if null.any() else None


def check_numbers(
    values: Floats, field: str, cell: Callable[[int], tuple[str, Ids, Ids]], blanks: bool = False
) -> None:
    """Refuse NaN, and an infinite grade. `cell` gives a position's place, user and item."""
    if field != "grade" and not np.isnan(values.min(initial=0)):
        return
    if field == "grade":
        bad = np.isinf(values) if blanks else ~np.isfinite(values)
    else:
        bad = np.isnan(values)
    if not bad.any():
        return
    at, more = int(bad.argmax()), int(bad.sum()) - 1
    place, user, item = cell(at)
    if field == "grade":
        fix = "A grade is a finite number: drop those rows, or give them 0 for not relevant."
        fix += f" {BLANKS}" * bool(np.isnan(values[at]))
    else:
        fix = "A NaN has no rank: drop those rows or fix the model that wrote them."
    raise InputError(
        f"{place}: {field} is {'NaN or null' if np.isnan(values[at]) else values[at]} for user "
        f"{user.sample()}{f', item {item.sample()}' * bool(len(item))}"
        + (f" (and in at least {counted(more, 'more row')})" if more else "")
        + f". {fix}"
    )
