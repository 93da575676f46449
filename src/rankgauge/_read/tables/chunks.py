"""What every table, in memory or in a file, is turned into, and how a chunk of it is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import BadId, Unreadable
from rankgauge._core.lists import Lists
from rankgauge._read.context import ReadContext
from rankgauge._read.objects import lists_of, walk
from rankgauge._read.records import record_fields
from rankgauge._read.tables.cells import Nested, check_numbers, ids_of, numbers_of, plain
from rankgauge._read.tables.rows import Rows

T = TypeVar("T")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table.

    `columns` maps "user", "item" and any of "score", "rank" and "grade" to a column: a Polars or
    pandas Series, a NumPy array, `Ids` or a list. When the item cells are lists (or `{item: value}`
    dicts), each row is one user's whole list, and the number columns, if any, hold lists too.
    Such a table may lack "user"; its rows are then users 0..n-1.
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
    by_score: bool = False  # the score decides the order even beside a rank, as in a TREC run
    unused: str | None = None  # a rating-like column of the truth that is not read as grades
    guesses: tuple[str, ...] = ()  # what the reader had to assume, a sentence each, for a note
    fields: tuple[str, ...] = ()  # what a file's chunks hold, with "items" for a column of lists


def read_chunk(
    job: Callable[[], Chunk], context: ReadContext, by_score: bool
) -> Rows | tuple[Lists, bool]:
    """Read a long table's chunk as rows, and any other as lists, with whether they name users."""
    chunk = job()
    columns, where = chunk.columns, chunk.where
    items = plain(columns["item"])
    if isinstance(items, Nested) or (isinstance(items, list) and _holds_lists(items)):
        return _read_lists(chunk, items, context), "user" in columns
    if "user" not in columns:
        raise InputError(f"{where(0)}: there is no list here. One list per user is needed.")
    users = _read(ids_of, columns["user"], "user", where)
    ids = _read(ids_of, items, "item", where)
    numbers = {}
    for field in ("score", "rank", "grade"):
        if field in columns:
            numbers[field] = _read(numbers_of, columns[field], field, where)
            check_numbers(
                numbers[field], field, lambda at: (where(at), users[at : at + 1], ids[at : at + 1])
            )
    values = numbers.get("score" if context.ordered else "grade")
    return Rows(users, ids, values, numbers.get("rank"), by_score)


def _read_lists(chunk: Chunk, items: Nested | list[Any], context: ReadContext) -> Lists:
    columns, where = chunk.columns, chunk.where
    n = len(columns["item"])
    users = (
        _read(ids_of, columns["user"], "user", where) if "user" in columns else Ids.of_range(0, n)
    )
    if isinstance(items, list):
        lists = lists_of(walk(iter(items), context, where, budget=2**62), users, context, where)
    else:
        lists = _read_nested(items, users, context, where)
    if context.ordered or "grade" not in columns:
        return lists
    grades = plain(columns["grade"])
    if isinstance(grades, list):
        cells = [list(cell) if hasattr(cell, "__len__") else [] for cell in grades]
        grades = Nested(np.cumsum([0, *map(len, cells)]), {"": [x for cell in cells for x in cell]})
    if not isinstance(grades, Nested) or "" not in grades.fields:
        raise InputError(f"{where(0)}: beside a list of items, the grades must be a list too.")
    for row in np.flatnonzero(np.diff(grades.offsets) != lists.lengths):
        raise InputError(f"{where(int(row))}: the lists of items and of grades differ in length.")
    return _with_values(lists, grades.fields[""], "grade", where)


def _read_nested(
    cells: Nested, users: Ids, context: ReadContext, where: Callable[[int], str]
) -> Lists:
    fields, chosen = cells.fields, {"item": ""}
    if list(fields) == ["key", "value"]:  # an Arrow map, which is {item: value}
        chosen = {"item": "key", "score": "value", "grade": "value"}
    elif "" not in fields:
        chosen = record_fields(tuple(fields), context)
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
    field = {"rankings": "score", "truth": "grade"}.get(context.role)
    return _with_values(lists, fields[chosen[field]], field, where) if field in chosen else lists


def _with_values(lists: Lists, column: Any, field: str, where: Callable[[int], str]) -> Lists:
    def cell(at: int) -> tuple[str, Ids, Ids]:
        row = int(lists.rows[at])
        return where(row), lists.users[row : row + 1], lists.items[at : at + 1]

    values = _read(numbers_of, column, field, lambda at: cell(at)[0])
    values = np.where(lists.items.keys == EMPTY, -np.inf if field == "score" else 0, values)
    check_numbers(values, field, cell)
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
