"""The table of a log that is not one in memory, or that has a list of items in each row."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankgauge._core.ids import Ids
from rankgauge._read.context import ReadContext
from rankgauge._read.logs import series
from rankgauge._read.logs.clock import Times
from rankgauge._read.logs.rows import Part, Wanted
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.polars_guard import require_polars

_IDS = ("user", "item")
_TYPED = ("Parquet", "Arrow")  # the files whose columns have types of their own


def table_of(
    parts: Sequence[Part],
    ids: tuple[Ids, Ids],
    times: Times | None,
    wanted: Wanted,
    context: ReadContext,
) -> tuple[Any, dict[str, str]]:
    """Return a Polars table, and its columns for "user", "item" and "time"."""
    pl, shape = require_polars(context.place), context.account.shape
    is_text = context.file is not None and not shape.form.startswith(_TYPED)
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        cells = [part.column(name) for part in parts]
        column = series.joined(pl, [series.of_column(pl, chunk) for chunk in cells])
        columns[name] = series.typed(pl, column, name) if is_text else column
    if times is not None and times.order:
        # One side alone may not settle which number is the day.
        columns[str(wanted.time)] = series.of_times(pl, times)

    own = {field: shape.fields.get(field, field).removesuffix(" and on") for field in _IDS}
    for field, one in zip(_IDS, ids, strict=True):
        given = [part.given.get(field) for part in parts]
        if is_text or not all(map(library, given)):
            columns[own[field]] = series.of_ids(pl, one, one.textual and not is_text)
        else:
            columns[own[field]] = series.joined(pl, [series.of_column(pl, x) for x in given])
    order = [name for name in wanted.names if name in columns]
    order = [*(name for name in own.values() if name not in order), *order]
    names = _names([*dict.fromkeys([*order, *columns])], own, wanted, columns, context)
    table = pl.DataFrame({new: columns[old] for old, new in names.items()})
    named = {field: names[name] for field, name in own.items()}
    named["time"] = names[wanted.time] if wanted.time else ""
    return table, named


def _names(
    order: list[str],
    own: Mapping[str, str],
    wanted: Wanted,
    columns: Mapping[str, Any],
    context: ReadContext,
) -> dict[str, str]:
    """Give usual names to columns that have only a position, and to one that held lists."""
    usual = {name: field for field, name in own.items() if name.isdigit() or name == "its index"}
    if not context.account.is_long:
        usual[own["item"]] = "item"
    if all(map(str.isdigit, order)):
        usual |= {name: f"column_{name}" for name in order if name not in usual}
        if wanted.time:
            usual[wanted.time] = "timestamp"
        if len(order) - bool(wanted.time) == 3 and usual.get(order[2], "").startswith("column"):
            third = columns[order[2]]
            if third.dtype.is_numeric() and third.is_between(0, 10).all():
                usual[order[2]] = "rating"
    return {name: name if usual.get(name, name) in order else usual[name] for name in order}


def as_kind(table: Any, kind: str) -> Any:
    if kind == "pandas":
        import pandas

        return pandas.DataFrame({cells.name: cells.to_numpy() for cells in table})
    return table.to_arrow() if kind == "pyarrow" else table
