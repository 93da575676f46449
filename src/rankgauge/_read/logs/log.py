"""A whole log: its table with every column, and each row's user, item and time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rankgauge._core.errors import InputError, printable
from rankgauge._core.ids import Ids
from rankgauge._core.threads import Workers
from rankgauge._read.account import Shape
from rankgauge._read.arrays import from_sparse, is_array, is_sparse
from rankgauge._read.context import Feed, ReadContext
from rankgauge._read.logs import series
from rankgauge._read.logs.clock import Times
from rankgauge._read.logs.rows import Part, Wanted, frame_part, parts_of, times_in, unrolled
from rankgauge._read.objects import from_mapping
from rankgauge._read.recognise import _recognised, opened
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.chunks import ChunkedTable
from rankgauge._read.tables.frames import is_frame
from rankgauge._read.tables.polars_guard import require_polars
from rankgauge._read.tables.row_objects import is_table_row

_IDS = ("user", "item")
_TYPED = ("Parquet", "Arrow")  # the files whose columns have types of their own
_ASIN = re.compile(r"B0[0-9A-Z]{8}|[0-9]{9}[0-9X]").fullmatch
_REVIEWER = re.compile(r"A[0-9A-Z]{9,20}").fullmatch


@dataclass(frozen=True, eq=False)
class Log:
    table: Any  # of pandas, Polars or Arrow, with a row for each user and item
    columns: Mapping[str, str]  # the table's for "user", "item" and "time", which may be ""
    users: Ids
    items: Ids
    times: Times | None
    context: ReadContext  # whose account says how it was read


def read_log(source: Any, columns: Mapping[str, str], needs_times: bool) -> Log:
    """Read a log. Times that are not needed, and cannot be read, are left out."""
    with Workers(None) as workers:
        wanted = Wanted(every=True, strict=needs_times)
        context = ReadContext.of("train", "log", {"columns": columns}, workers=workers)
        context.keeper, context.own = wanted, frozenset(columns)
        source = _as_table(opened(_collected(source), context), context)
        found = None if is_sparse(source) else _recognised(source, context)
        whole = frame_part(source, found, context) if is_frame(source) else None
        if whole is not None:
            parts = [whole]
        elif isinstance(found, ChunkedTable):
            parts = parts_of(found, context)
        else:
            parts = _of_lists(source, found, context)
    if not parts:
        raise InputError(f"{context.place} has no rows, so there is nothing to split.")
    users, items = (_joined([getattr(x, field) for x in parts]) for field in ("users", "items"))
    times = _times(parts, wanted, needs_times)
    fields = context.account.shape.fields
    if whole is not None:
        named = {"user": fields["user"], "item": fields["item"], "time": wanted.time or ""}
        return Log(source, named, users, items, times, context)
    log = Log(None, {}, users, items, times, context)
    if "without a header" in context.account.shape.form and not wanted.told:
        _check_not_swapped(log)
    return _with_table(log, parts, wanted, library(source) if is_frame(source) else "")


def how_read(log: Log) -> str:
    """One line, as in `Result.inputs`."""
    context, wanted = log.context, log.context.keeper
    assert isinstance(wanted, Wanted)
    account, time = context.account, wanted.time if log.times else None
    unused = tuple(name for name in account.shape.unused if name != time)
    line = replace(account, shape=replace(account.shape, unused=unused), is_long=True)
    text, _, kept = line.line(context.place, "train").of(len(log.users)).partition("; not used")
    if log.times is not None:
        text += printable(f", time={time} ({log.times.form})")
    return text + (f"; also kept{kept}" if kept else "")


def _collected(source: Any) -> Any:
    if type(source).__module__.startswith("pyspark."):
        raise InputError(
            "split does not take a Spark DataFrame. Collect it with .toArrow() if it fits in "
            "memory. Otherwise filter it by time in Spark, and give the two sides to "
            "rankgauge.spark.evaluate as truth and train."
        )
    if library(source) == "polars" and hasattr(source, "collect"):
        pl = require_polars("log")
        try:
            return source.collect()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"log: Polars could not run the query. {error}") from error
    return source


def _as_table(source: Any, context: ReadContext) -> Any:
    """Take what would pass for one list to a user, though it is a table."""
    if isinstance(source, Mapping) and len(source) < 50 and is_table_row(source, context):
        lengths = {len(cells) if hasattr(cells, "__len__") else -1 for cells in source.values()}
        if len(lengths) == 1 and min(lengths) >= 0:
            pl = require_polars(context.place)
            return pl.DataFrame(
                {str(n): series.of_column(pl, _cells(x)) for n, x in source.items()}
            )
    narrow = is_array(source) and not library(source) and not is_sparse(source)
    if narrow and len(source.shape) == 2 and source.shape[1] <= 4:
        raise InputError(
            f"{context.place} is an array of the shape {tuple(source.shape)}, which does not say "
            'what its columns hold. Name them, as in pandas.DataFrame(array, columns=["user", '
            '"item", "time"]). If each row is the items of one user, pass array.tolist().'
        )
    return source


def _cells(column: Any) -> Any:
    return column if library(column) or hasattr(column, "dtype") else list(column)


def _of_lists(source: Any, feed: Feed | None, context: ReadContext) -> list[Part]:
    """Read one list to a user. The numbers of a matrix or of {item: number} become a column."""
    graded = replace(context, role="truth", grades=True)
    if feed is None:
        context.account.shape = Shape("sparse matrix")
        lists = from_sparse(source, graded)
        batches = [lists if lists.values is None else lists.where(lists.values != 0)]
    elif isinstance(source, Mapping):
        batches = list(from_mapping(source, graded))
    else:
        batches = [job() for job in feed.jobs]
    parts = [unrolled(lists, {}, lambda _: context.place) for lists in batches]
    return [part for part in parts if len(part.users)]


def _joined(parts: Sequence[Ids]) -> Ids:
    return parts[0] if len(parts) == 1 else Ids.concat(parts)


def _times(parts: Sequence[Part], wanted: Wanted, needed: bool) -> Times | None:
    try:
        return None if wanted.time is None else times_in(parts, wanted.time)
    except InputError:
        if needed:
            raise
        return None


def _check_not_swapped(log: Log) -> None:
    """Amazon's ratings of 2018 have the item first, where those of 2014 have the user."""
    users, items = ([*map(str, ids[:200].values())] for ids in (log.users, log.items))
    if all(map(_ASIN, users)) and all(map(_REVIEWER, items)):
        log.context.account.doubt(
            "doubtful_ids",
            f"{log.context.place} was read with the user first, but its first column looks like "
            "Amazon's product numbers, and its second like reviewers. If so, add --column user=2 "
            '--column item=1 (columns={"user": 2, "item": 1}).',
        )


def _with_table(log: Log, parts: Sequence[Part], wanted: Wanted, kind: str) -> Log:
    """Make the table of a log that is not one in memory, or that has a list in each row."""
    context = log.context
    pl, shape = require_polars(context.place), context.account.shape
    is_text = context.file is not None and not shape.form.startswith(_TYPED)
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        cells = [part.column(name) for part in parts]
        column = series.joined(pl, [series.of_column(pl, chunk) for chunk in cells])
        columns[name] = series.typed(pl, column, name) if is_text else column
    if log.times is not None and log.times.order:
        # One side alone may not settle which number is the day.
        columns[str(wanted.time)] = series.of_times(pl, log.times)

    own = {field: shape.fields.get(field, field).removesuffix(" and on") for field in _IDS}
    for field, ids in zip(_IDS, (log.users, log.items), strict=True):
        given = [part.given.get(field) for part in parts]
        if is_text or not all(map(library, given)):
            columns[own[field]] = series.of_ids(pl, ids, ids.textual and not is_text)
        else:
            columns[own[field]] = series.joined(pl, [series.of_column(pl, x) for x in given])
    order = [name for name in wanted.names if name in columns]
    order = [*(name for name in own.values() if name not in order), *order]
    names = _names([*dict.fromkeys([*order, *columns])], own, wanted, columns, context)
    table = pl.DataFrame({new: columns[old] for old, new in names.items()})
    named = {field: names[name] for field, name in own.items()}
    named["time"] = names[wanted.time] if wanted.time else ""
    return replace(log, table=_as_kind(table, kind), columns=named)


def _names(
    order: list[str],
    own: Mapping[str, str],
    wanted: Wanted,
    columns: Mapping[str, Any],
    context: ReadContext,
) -> dict[str, str]:
    """Give usual names to columns that have only a position, and to one that held lists."""
    usual = {name: field for field, name in own.items() if name.isdigit()}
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


def _as_kind(table: Any, kind: str) -> Any:
    if kind == "pandas":
        import pandas

        return pandas.DataFrame({cells.name: cells.to_numpy() for cells in table})
    return table.to_arrow() if kind == "pyarrow" else table
