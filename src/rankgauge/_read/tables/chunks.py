"""What every table, in memory or in a file, is turned into, and how a chunk of it is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from rankgauge._core import cases
from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import BadId, Unreadable
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Floats, Ints
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.objects import lists_of, walk
from rankgauge._read.paths import opened_up, parts_of_column, stem_of, within_records
from rankgauge._read.records import check_ranks, is_score, record_fields
from rankgauge._read.tables.cells import (
    Nested,
    Numbers,
    Text,
    check_numbers,
    ids_of,
    numbers_of,
    plain,
)
from rankgauge._read.tables.dated_cases import case_ids
from rankgauge._read.tables.grades import grades_of
from rankgauge._read.tables.rows import Rows
from rankgauge._read.tables.unused import EXTRA, marks_of, see_rows, see_values

T = TypeVar("T")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table.

    `columns` maps "user", "item" and any of "case", "score", "rank" and "grade" to a column: a Polars or
    pandas Series, a NumPy array, `Ids` or a list. When the item cells are lists (or `{item: value}`
    dicts), each row is one user's whole list, and the number columns, if any, hold lists too.
    Such a table may lack "user"; its rows are then users 0..n-1. Columns that no field takes, but
    whose values are judged, are there under `EXTRA` and their name.
    """

    columns: Mapping[str, Any]
    where: Callable[[int], str]  # a row of this chunk -> "recs.csv, line 4182"


@dataclass(frozen=True)
class ChunkedTable:
    """A table that is read chunk by chunk.

    `chunks()` starts from the top and yields one job per chunk, in order. The jobs run on worker
    threads, so parsing belongs in them. A user's rows may span chunks.
    """

    name: str
    chunks: Callable[[], Iterable[Callable[[], Chunk]]]
    rereadable: bool = True
    n_rows: int | None = None  # may be an estimate: it only paces progress and sizes partitions
    shape: Shape = Shape("table")  # noqa: RUF009 (it is frozen)
    unused: str | None = None  # a rating-like column of the truth that is not read as grades
    guesses: tuple[str, ...] = ()  # what the reader had to assume, a sentence each, for a note
    fields: tuple[str, ...] = ()  # what a file's chunks hold, with "items" for a column of lists


def read_chunk(job: Callable[[], Chunk], context: ReadContext) -> Rows | tuple[Lists, bool]:
    """Read a long table's chunk as rows, and any other as lists, with whether they name users."""
    chunk = job()
    columns, where = chunk.columns, chunk.where
    if context.keeper:
        context.keeper.see(columns)
    lacks_items = context.account.shape.lacks_items
    items = Ids.of_range(0, len(columns["user"])) if lacks_items else plain(columns["item"])
    if isinstance(items, Nested) or (isinstance(items, list) and _holds_lists(items)):
        return _read_lists(chunk, items, context), "user" in columns
    if "user" not in columns:
        raise InputError(f"{where(0)}: there is no list here. One list per user is needed.")
    users = _users(chunk, context)
    ids = _read(ids_of, items, _with_path("item", context), where)
    numbers = {}

    def cell(at: int) -> tuple[str, Ids, Ids]:
        return where(at), users[at : at + 1], ids[at : at + (not lacks_items)]

    for field in ("score", "rank", "grade"):
        if field in columns:
            numbers[field] = _read(_converter(field, context), columns[field], field, where)
            if not _are_integers(columns[field]):
                check_numbers(numbers[field], field, cell, context.blanks)
    values = numbers.get("score" if context.ordered else "grade")
    extras = _marked(_extras(chunk), context)
    context.account.is_long = True
    return Rows(users, ids, values, numbers.get("rank"), context.account.shape.by_score, extras)


def _users(chunk: Chunk, context: ReadContext) -> Ids:
    """Read each row's user, joined with its case if there is a column of those."""
    users = _read(ids_of, chunk.columns["user"], _with_path("user", context), chunk.where)
    if "case" not in chunk.columns:
        return users
    own = _read(case_ids, chunk.columns["case"], "case", chunk.where)
    known = context.account.kinds or cases.Kinds(False, False)
    context.account.kinds = cases.Kinds(known.users or users.textual, known.cases or own.textual)
    return cases.joined(users, own)


def _with_path(field: str, context: ReadContext) -> str:
    name = context.account.shape.fields.get(field, "")
    return f"{field} at {quoted(name)}" if "." in name else field


def _are_integers(column: Any) -> bool:
    """Whether this is a column that can hold neither NaN nor a null."""
    dtype = getattr(column, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "iu"


def _extras(chunk: Chunk) -> dict[str, Any]:
    return {key[1:]: column for key, column in chunk.columns.items() if key.startswith(EXTRA)}


def _marked(columns: Mapping[str, Any], context: ReadContext) -> dict[str, Floats]:
    extras = {name: marks_of(column) for name, column in columns.items()}
    for name in extras if context.role == "truth" else ():
        see_values(context.account.see(name), columns[name], extras[name])
    return extras


def _converter(field: str, context: ReadContext) -> Callable[[Any], Floats]:
    return partial(grades_of, context=context) if field == "grade" else numbers_of


def _see_lists(name: str, offsets: Ints, column: Any, context: ReadContext) -> None:
    """Look at a truth's unused lists, or an unused field of its records, that may be labels."""
    if context.role == "truth" and not (seen := context.account.see(name)).many:
        see_values(seen, column, marks := marks_of(column))
        see_rows(seen, offsets, marks)


def _as_nested(column: Any) -> Any:
    cells = plain(column)
    if not isinstance(cells, list):
        return cells
    rows = [list(cell) if hasattr(cell, "__len__") else [] for cell in cells]
    return Nested(
        offsets_of(np.array([*map(len, rows)], np.int64)), {"": [x for r in rows for x in r]}
    )


def _taken_apart(cells: Any, lists: Lists) -> Any:
    """Return a column of text as lists, if it has a part for each item."""
    from rankgauge._read.files.text.lists import ANY, BRACKETS, is_literal, split

    rows = []
    texts: Any = ids_of(cells, slots=True).values() if isinstance(cells, Text) else cells
    for cell, n in zip(texts if isinstance(texts, list) else [], lists.lengths, strict=False):
        try:
            rows.append(split(cell or "", BRACKETS if is_literal(cell or "") else ANY))
        except (ValueError, AttributeError):
            return cells
        if len(rows[-1]) != n:
            return cells
    return rows or cells


def _read_lists(chunk: Chunk, items: Nested | list[Any], context: ReadContext) -> Lists:
    columns, where = chunk.columns, chunk.where
    n = len(items) if isinstance(items, list) else len(items.offsets) - 1
    users = _users(chunk, context) if "user" in columns else Ids.of_range(0, n)
    if isinstance(items, list):
        lists = lists_of(walk(iter(items), context, where, budget=2**62), users, context, where)
    else:
        lists = _read_nested(items, users, context, where)
    for name, column in _extras(chunk).items():
        cells = plain(column)
        seen = context.account.seen.get(name)
        may_be_labels = context.role == "truth" and not (seen and seen.many)
        if may_be_labels and lists.lengths.max(initial=0) > 1:
            cells = _taken_apart(cells, lists)
        if isinstance(cells, Nested) or (isinstance(cells, list) and _holds_lists(cells)):
            cells = _as_nested(cells)
            if "" in cells.fields and np.array_equal(cells.offsets, lists.offsets):
                _see_lists(name, cells.offsets, cells.fields[""], context)
        elif lists.lengths.max(initial=0) <= 1:  # one item to a row, as in a long table
            marks = _marked({name: column}, context)[name][lists.lengths == 1]
            lists = replace(lists, extras={**lists.extras, name: marks})
    if context.ordered or "grade" not in columns:
        return lists
    grades = _as_nested(columns["grade"])
    if not isinstance(grades, Nested) or "" not in grades.fields:
        raise InputError(f"{where(0)}: beside a list of items, the grades must be a list too.")
    for row in np.flatnonzero(np.diff(grades.offsets) != lists.lengths):
        raise InputError(f"{where(int(row))}: the lists of items and of grades differ in length.")
    return _with_values(lists, grades.fields[""], "grade", where, context)


def _check_ranks(offsets: Ints, fields: Mapping[str, Any], context: ReadContext) -> None:
    columns = {name: plain(x) for name, x in fields.items() if name == "rank" or is_score(name)}
    numbers = {name: x.values for name, x in columns.items() if isinstance(x, Numbers)}
    for start, stop in pairwise(offsets[:20].tolist()) if "rank" in numbers else ():
        check_ranks({name: x[start:stop][:20].tolist() for name, x in numbers.items()}, context)


def _read_nested(
    cells: Nested, users: Ids, context: ReadContext, where: Callable[[int], str]
) -> Lists:
    fields, chosen = cells.fields, {"item": ""}
    if list(fields) == ["key", "value"]:  # an Arrow map, which is {item: value}
        chosen = {"item": "key", "score": "value", "grade": "value"}
    elif "" not in fields:
        fields = _opened_up(cells, context, where)
        chosen = record_fields(tuple(fields), context)
        for name in fields.keys() - chosen.values():
            _see_lists(name, cells.offsets, fields[name], context)
        if context.ordered and "rank" in fields:
            _check_ranks(cells.offsets, fields, context)
    elif isinstance(inner := plain(fields[""]), Nested):
        if (np.diff(inner.offsets) != 2).any() or "" not in inner.fields:
            raise InputError(f"{where(0)}: a list holds ids, or else only (item, score) pairs.")
        fields, chosen = (
            {"": inner.fields[""][::2], "2": inner.fields[""][1::2]},
            chosen | {"grade": "2"},
        )
    else:
        fields = {"": inner}

    def row_of(at: int) -> str:
        return where(int(np.searchsorted(cells.offsets, at, side="right")) - 1)

    items = _read(lambda column: ids_of(column, True), fields[chosen["item"]], "item", row_of)
    lists = Lists(users, cells.offsets, items)
    if "." in chosen["item"]:
        for at in np.flatnonzero(items.keys == EMPTY):
            raise InputError(
                f"{row_of(int(at))}: the record at position {at - cells.offsets[lists.rows[at]]} has no "
                f"{quoted(chosen['item'])}, which was named as the item. Fill it in, or drop the record."
            )
    field = {"rankings": "score", "truth": "grade"}.get(context.role)
    if field not in chosen:
        return lists
    context.account.valued = True
    return _with_values(lists, fields[chosen[field]], field, where, context)


def _opened_up(cells: Nested, context: ReadContext, where: Callable[[int], str]) -> dict[str, Any]:
    given = {field: path for field, path in within_records(context).items() if "." in path}
    fields = opened_up(cells.fields, given.values(), parts_of_column)
    for field, path in given.items():
        if path not in fields and (context.ordered or stem_of(path, cells.fields)):
            raise InputError(
                f"{where(0)}: the records have no {quoted(path)}, which was named as the {field}. They "
                f"have {', '.join(map(quoted, list(fields)[:20]))}."
            )
    return fields


def _with_values(
    lists: Lists, column: Any, field: str, where: Callable[[int], str], context: ReadContext
) -> Lists:
    def cell(at: int) -> tuple[str, Ids, Ids]:
        row = int(lists.rows[at])
        return where(row), lists.users[row : row + 1], lists.items[at : at + 1]

    values = _read(_converter(field, context), column, field, lambda at: cell(at)[0])
    values = np.where(lists.items.keys == EMPTY, -np.inf if field == "score" else 0, values)
    check_numbers(values, field, cell, context.blanks)
    return replace(lists, values=values)


def _holds_lists(cells: list[Any]) -> bool:
    first = next((cell for cell in cells if hasattr(cell, "__len__") or isinstance(cell, int)), 0)
    return not isinstance(first, str | bytes | int)


def _read(convert: Callable[[Any], T], column: Any, field: str, where: Callable[[int], str]) -> T:
    try:
        return convert(column)
    except BadId as error:
        raise InputError(f"{where(error.at)}: the {field} {error.fault}") from None
    except Unreadable as error:
        raise InputError(f"{where(error.at)}, {field}: {error}") from None
