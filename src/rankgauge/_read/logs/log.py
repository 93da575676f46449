"""A whole log: its table with every column, and each row's user, item and time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rankgauge._core.errors import InputError, counted, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.threads import Workers
from rankgauge._read.account import Shape
from rankgauge._read.arrays import from_sparse, is_array, is_sparse
from rankgauge._read.context import Feed, ReadContext
from rankgauge._read.logs import series
from rankgauge._read.logs.clock import Times
from rankgauge._read.logs.rows import Part, Wanted, frame_part, table_parts, times_in, unrolled
from rankgauge._read.logs.table import as_kind, table_of
from rankgauge._read.objects import from_mapping
from rankgauge._read.recognise import opened, recognised
from rankgauge._read.tables.cells import library, word
from rankgauge._read.tables.chunks import ChunkedTable
from rankgauge._read.tables.columns import flag
from rankgauge._read.tables.frames import is_frame
from rankgauge._read.tables.polars_guard import require_polars
from rankgauge._read.tables.row_objects import is_table_row
from rankgauge._read.tables.unused import is_time

_IDS = ("user", "item")
_WIDEST = 5  # columns of a log that has no names for them
_BLANKS = ["NA", "N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "<NA>"]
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
    time: str | None  # the time's column, as the log names it
    dropped: tuple[str, ...]  # the fields of records in lists, which the table lacks


def read_log(source: Any, columns: Mapping[str, str], needs_times: bool) -> Log:
    """Read a log. Times that are not needed, and cannot be read, are left out."""
    with Workers(None) as workers:
        wanted = Wanted(every=True, strict=needs_times)
        context = ReadContext.of("train", "log", {"columns": columns}, workers=workers)
        context.keeper, context.own = wanted, frozenset(columns)
        source = _as_table(opened(_collected(source), context), context)
        found = None if is_sparse(source) else recognised(source, context)
        whole = frame_part(source, found, context) if is_frame(source) else None
        if whole is not None:
            parts = [whole]
        elif isinstance(found, ChunkedTable):
            parts = table_parts(found, context)
        else:
            parts = _of_lists(source, found, context)
    if not parts:
        raise InputError(f"{context.place} has no rows, so there is nothing to split.")
    users, items = (_joined([getattr(x, field) for x in parts]) for field in ("users", "items"))
    times = _times(parts, wanted, needs_times)
    shape = context.account.shape
    dropped = tuple(name for name in shape.unused if all(name not in x.columns for x in parts))
    log = Log(source, {}, users, items, times, context, wanted.time, dropped)
    if "without a header" in shape.form and not wanted.told:
        _check_not_swapped(log)
    _check_not_blank(log)
    if whole is None:
        table, named = table_of(parts, (users, items), times, wanted, context)
        kind = library(source) if is_frame(source) else ""
        return replace(log, table=as_kind(table, kind), columns=named)
    named = {field: shape.fields[field] for field in _IDS}
    return replace(log, columns={**named, "time": wanted.time or ""})


def how_read(log: Log) -> str:
    """One line, as in `Result.inputs`."""
    shape = log.context.account.shape
    said = [f"{field}={shape.fields[field]}" for field in _IDS if field in shape.fields]
    said += [f"time={log.time} ({log.times.form})"] if log.times else []
    kept = [x for x in shape.unused if x not in log.dropped and not (log.times and x == log.time)]
    parts = [
        f"{log.context.place}: {shape.form}, {counted(len(log.users), 'row')}",
        ", ".join(said),
    ]
    for label, names in ("also kept", kept), ("left out", log.dropped):
        more = f" and {len(names) - 12:,} more" * (len(names) > 12)
        shown = ", ".join(name or '""' for name in names[:12])
        parts += [f"{label}: {shown}{more}"] * bool(names)
    return printable("; ".join(filter(None, parts)))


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
    if width := _unnamed_width(source):
        raise InputError(
            f"{context.place} has {width} values in every row, and does not say what they hold. Name "
            'the columns, as in pandas.DataFrame(rows, columns=["user", "item", "time"]). If each row '
            "is the items of one user, pass dict(enumerate(rows))."
        )
    return source


def _unnamed_width(source: Any) -> int:
    """Return the width of rows such as (user, item, time), and 0 for anything else."""
    if is_array(source) and not library(source) and not is_sparse(source):
        return int(source.shape[1]) if len(source.shape) == 2 and source.shape[1] <= _WIDEST else 0
    head = source[:1000] if isinstance(source, list | tuple) else []
    kinds = set(map(type, head))
    if not head or not kinds <= {list, tuple} or len(set(map(len, head))) > 1:
        return 0
    if not 2 <= len(head[0]) <= _WIDEST:
        return 0
    columns = zip(*head, strict=True)
    timed = any(all(is_time(word(cell)) for cell in column) for column in columns)
    return len(head[0]) if timed or kinds == {tuple} or len(head) > 100 else 0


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


def _check_not_blank(log: Log) -> None:
    """Rows without a user, as R and databases write them, would be those of one very busy user."""
    for field, ids in zip(_IDS, (log.users, log.items), strict=True):
        if ids.spans is None:
            continue
        found = Lookup(Ids.of_objects(list(_BLANKS))).find(ids)
        if (n := int((found >= 0).sum())) > 1:
            log.context.account.doubt(
                "doubtful_ids",
                f"{n:,} rows of {log.context.place} have the {field} {quoted(_BLANKS[found.max()])}, "
                f"which was read as an id. If it marks a blank, drop those rows, or name another "
                f"column with {flag(field)}.",
            )
