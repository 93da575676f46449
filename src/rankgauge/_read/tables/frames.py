"""Tables in memory and streams of them: pandas, Polars, and anything that speaks Arrow."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.account import Shape
from rankgauge._read.context import BATCH_ITEMS, BY_GROUPS, WHOLE, ReadContext
from rankgauge._read.paths import opened_up, parts_of_column, paths_of
from rankgauge._read.tables.cells import Nested, library, word
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.picking.pick import Picked, pick_columns
from rankgauge._read.tables.polars_guard import require_polars
from rankgauge._read.tables.row_objects import RowTable
from rankgauge._read.tables.unused import EXTRA, watched

_LIBRARIES = {"pandas": "pandas", "polars": "Polars", "pyarrow": "Arrow"}
_LIST_LENGTH = 64  # what a list cell is taken to hold, when sizing chunks
_SAMPLE_ROWS = 1000  # as many as are looked at in a text file


def is_frame(source: Any) -> bool:
    """Whether this is a table that is held whole."""
    return library(source) != "" and hasattr(source, "shape") and hasattr(source, "columns")


def as_table(source: Any, context: ReadContext) -> ChunkedTable | None:
    """Read a table, a column of lists, or a stream of tables. Return None for anything else."""
    kind = library(source)
    if kind == "polars":
        require_polars(context.name)
        if hasattr(source, "collect_batches"):
            return _stream(partial(_lazy_frames, source, context), context, rereadable=True)
    if is_frame(source):
        return _stream(lambda: [source], context, rereadable=True, n_rows=len(source))
    if kind and hasattr(source, "__len__"):
        return _of_column(source, context)
    if hasattr(source, "with_format") and hasattr(source, "iter"):  # a Hugging Face dataset
        return _stream(
            partial(source.with_format("arrow").iter, _SAMPLE_ROWS * 64),
            context,
            rereadable=True,
            form="dataset",
        )
    if hasattr(source, "to_batches"):  # an Arrow dataset or scanner
        return _stream(source.to_batches, context, rereadable=True)
    if kind == "pyarrow" and hasattr(source, "read_next_batch"):
        return of_frames(iter(source), context)
    if hasattr(source, "__arrow_c_stream__"):
        return of_frames(_capsule_frames(source, context), context)
    return None


def _of_column(source: Any, context: ReadContext) -> ChunkedTable:
    """Read a column of lists, or for a truth one of single items."""
    kind = library(source)
    if kind == "pandas" and not hasattr(source, "array"):  # an array itself
        source = sys.modules["pandas"].Series(source, copy=False)
    users = {"user": source.index} if kind == "pandas" and hasattr(source, "index") else {}
    if users and context.rows.given is not None and type(source.index).__name__ == "RangeIndex":
        users = {}  # the default index names nobody
    shape = Shape(f"{_LIBRARIES[kind]} column", dict.fromkeys(users, "its index"))
    if not len(source) or holds_lists(source):
        jobs = partial(_jobs, {"item": source} | users, context.name, 0, is_wide=True)
        return ChunkedTable(context.name, jobs, shape=shape)
    if users and getattr(source.index, "nlevels", 1) > 1:
        raise InputError(
            f"{context.name} is a Series with several levels. Pass its .reset_index()."
        )
    if context.role != "truth":
        raise InputError(
            f"{context.name} is a flat column. One list per user is needed. {BY_GROUPS}"
        )
    labels = Nested(np.arange(len(source) + 1, dtype=np.int64), {"": source})
    chunk = Chunk({"item": labels} | users, lambda row: f"{context.name}, row {row}")
    return ChunkedTable(context.name, lambda: [lambda: chunk], shape=shape)


def column_names(source: Any) -> frozenset[str]:
    """Return the names in a table that is in memory, and none for anything else."""
    return frozenset(columns_of(source)[0] if is_frame(source) else ())


def header_of(frame: Any) -> list[Any]:
    """Return what a table's own columns are looked up by, in their order."""
    return list(getattr(frame, "column_names", None) or frame.columns)


def stored_index(metadata: str | bytes | None) -> dict[str, range]:
    """Return a named index that counts evenly, which pandas stores in place of its column."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        for index in json.loads(metadata or "")["index_columns"]:
            if isinstance(index, dict) and index["name"] is not None:
                return {str(index["name"]): range(index["start"], index["stop"], index["step"])}
    return {}


def check_late(names: list[str], pick: Callable[[list[str]], Any], late: str, place: str) -> None:
    """Refuse a column that comes after the first rows, if it would have been read from the start."""
    try:
        same = pick([*names, late]).fields == pick(names).fields
    except InputError:
        same = False
    if not same:
        raise InputError(
            f"{place} has {quoted(late)}, which the first rows lack, so the rows before it were read "
            f"without it. Give every row a value for {quoted(late)}, or drop it."
        )


def of_frames(frames: Iterable[Any], context: ReadContext) -> ChunkedTable:
    """Read tables that follow each other as one."""
    return _stream(lambda: frames, context, rereadable=not isinstance(frames, Iterator))


def _stream(
    frames: Callable[[], Iterable[Any]],
    context: ReadContext,
    rereadable: bool,
    n_rows: int | None = None,
    form: str = "",
) -> ChunkedTable:
    started = iter(frames())
    first = next((frame for frame in started if len(frame)), None)
    if first is None:
        return ChunkedTable(context.name, list)
    paths = paths_of(context)
    names, columns = columns_of(first, paths)
    lists = [name for name, column in columns.items() if holds_lists(column)]
    text = [name for name, column in columns.items() if isinstance(_first_cell(column), str)]
    sample = partial(_first_cells, columns)

    def pick(among: list[str]) -> Picked:
        return pick_columns(among, context, context.name, lists, text, sample=sample)

    picked = pick(names)
    is_wide = picked.fields["item"] in lists
    fields = {f: n for f, n in picked.fields.items() if not (is_wide and f in ("score", "rank"))}
    unused = tuple(name for name in columns if name not in fields.values())
    read = fields | {EXTRA + n: n for n in watched(unused, fields, context.role, lists, sample)}
    if context.keeper:
        read |= context.keeper.choose(names, unused, sample, context)
    unread: list[Iterable[Any]] = [chain([first], started)]

    def chunks() -> Iterator[Callable[[], Chunk]]:
        start, known = 0, list(names)
        for frame in _coalesced(unread.pop() if unread else frames(), is_wide):
            place = f"{context.name}, row {start}"
            is_table = is_frame(frame) or isinstance(frame, RowTable)
            columns = columns_of(frame, paths)[1] if is_table else {}
            for name in set(fields.values()) - set(columns):
                raise InputError(f"{place}: the column {quoted(name)} is gone.")
            for name in [name for name in columns if name not in known]:
                check_late(names, pick, name, place)
                known.append(name)
                if context.role == "truth" and not is_wide:
                    context.account.see(name).add_user(
                        ["", *map(word, _first_cells(columns, name))]
                    )
            chosen = {key: columns[name] for key, name in read.items() if name in columns}
            yield from _jobs(chosen, context.name, start, is_wide)
            start += len(frame)

    form = form or (
        "table of rows" if isinstance(first, RowTable) else f"{_LIBRARIES[library(first)]} table"
    )
    shape = Shape(form, fields, unused)
    return ChunkedTable(
        context.name, chunks, rereadable, n_rows, shape, picked.unused, picked.guesses
    )


def _jobs(
    columns: Mapping[str, Any], name: str, first: int, is_wide: bool
) -> Iterator[Callable[[], Chunk]]:
    def chunk(start: int, stop: int) -> Chunk:
        cut = {field: getattr(cells, "iloc", cells)[start:stop] for field, cells in arrays.items()}
        return Chunk(cut, lambda row: f"{name}, row {first + start + row}")

    # Slicing a pandas column costs far more than slicing the NumPy array that it wraps.
    arrays = {
        field: np.asarray(column) if isinstance(getattr(column, "dtype", 0), np.dtype) else column
        for field, column in columns.items()
    }
    step = _rows_per_chunk(columns["item"], is_wide)
    for start in range(0, len(columns["item"]), step):
        yield partial(chunk, start, start + step)


def _rows_per_chunk(items: Any, is_wide: bool) -> int:
    if not is_wide:
        return WHOLE * BATCH_ITEMS
    cell = _first_cell(items)
    return max(
        WHOLE * BATCH_ITEMS // max(len(cell) if hasattr(cell, "__len__") else 0, _LIST_LENGTH), 1
    )


def _coalesced(frames: Iterable[Any], is_wide: bool) -> Iterator[Any]:
    """Join small Arrow batches, since each chunk has a fixed cost."""
    held: list[Any] = []
    rows = 0
    frame: Any
    for frame in chain(frames, [None]):
        joins = library(frame) == "pyarrow" and hasattr(frame, "to_struct_array")
        joins = joins and not hasattr(frame, "to_batches")
        if held and not (joins and rows < BATCH_ITEMS and frame.schema == held[0].schema):
            import pyarrow

            yield pyarrow.Table.from_batches(held)
            held, rows = [], 0
        if joins:
            held.append(frame)
            rows += len(frame) * (_LIST_LENGTH if is_wide else 1)
        elif frame is not None and len(frame):
            yield frame


def columns_of(frame: Any, paths: Sequence[str] = ()) -> tuple[list[str], dict[str, Any]]:
    """Return a table's column names, which may repeat, and its columns."""
    if isinstance(frame, RowTable):
        pairs = list(frame.columns.items())
    elif library(frame) == "pandas":
        pairs = [(str(name), column) for name, column in frame.items()]
        for level, name in enumerate(frame.index.names):
            if name is not None and name not in frame.columns:
                pairs.append((str(name), frame.index.get_level_values(level)))
    elif library(frame) == "polars":
        pairs = list(frame.to_dict().items())
    else:
        pairs = list(zip(frame.column_names, frame.columns, strict=True))
        for name, index in stored_index((frame.schema.metadata or {}).get(b"pandas")).items():
            if len(index) == len(frame) and name not in frame.column_names:
                pairs.append((name, sys.modules["pyarrow"].array(index)))
    if (
        paths
        and (flat := opened_up(dict(pairs), paths, parts_of_column)).keys() != dict(pairs).keys()
    ):
        pairs = list(flat.items())
    return [name for name, _ in pairs], dict(pairs)


def _first_cell(column: Any) -> Any:
    if library(column) == "pandas":
        cells = column.array
        return next((x for x in cells[:100] if x is not None and x is not np.nan), None)
    if isinstance(column, np.ndarray):
        return next((x for x in column[:100] if x is not None), None)
    cell = column[0] if len(column) else None
    return cell.as_py() if library(column) == "pyarrow" and cell is not None else cell


def _first_cells(columns: Mapping[str, Any], name: str) -> list[Any]:
    top = getattr(columns[name], "iloc", columns[name])[:_SAMPLE_ROWS] if name in columns else []
    return list(top.to_pylist() if hasattr(top, "to_pylist") else top)


def holds_lists(column: Any) -> bool:
    kind = str(column.type if library(column) == "pyarrow" else column.dtype).lower()
    if kind == "object":
        cells = getattr(column, "array", column)
        first = next((x for x in cells if isinstance(x, Iterable | int)), None)
        return isinstance(first, Iterable) and not isinstance(first, str | bytes)
    return kind.startswith(("list", "large_list", "fixed_size_list", "array", "map"))


def _lazy_frames(lazy: Any, context: ReadContext) -> Iterator[Any]:
    pl = require_polars(context.name)
    try:
        yield from lazy.collect_batches(chunk_size=BATCH_ITEMS // 2)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{context.name}: Polars could not run the query. {error}") from error


def _capsule_frames(source: Any, context: ReadContext) -> Iterator[Any]:
    try:
        import pyarrow
    except ImportError:
        yield require_polars(context.name).DataFrame(source)  # which takes the stream whole
    else:
        yield from pyarrow.RecordBatchReader.from_stream(source)
