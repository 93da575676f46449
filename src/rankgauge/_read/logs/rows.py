"""Read a log's rows in the order given, with the columns that evaluation passes over."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._read.context import ReadContext
from rankgauge._read.logs.clock import Times, times_of
from rankgauge._read.logs.stamps import joined, stamps_of
from rankgauge._read.logs.time_column import FirstCells, ids_beside_time, time_column
from rankgauge._read.tables.cells import Nested, plain
from rankgauge._read.tables.chunks import Chunk, ChunkedTable, read_chunk
from rankgauge._read.tables.frames import columns_of, holds_lists
from rankgauge._read.tables.rows import Rows

KEPT = "="  # before a name, the key of such a column in a chunk


@dataclass
class Wanted:
    """Asks a reader for the time column, or for every column, and remembers their names."""

    every: bool = False
    strict: bool = True  # it is an error if several columns could hold the time
    names: list[str] = field(default_factory=list)
    time: str | None = None
    told: bool = False  # the user's or the item's column was named

    def choose(
        self, names: Sequence[str], unused: Sequence[str], sample: FirstCells, context: ReadContext
    ) -> Mapping[str, str]:
        named = context.columns.get("time")
        if named and named.isdigit() and named not in names and 0 < int(named) <= len(names):
            named = names[int(named) - 1]
        try:
            time = time_column(unused, sample, named, context.place)
        except InputError:
            if self.strict or (named and self.every):
                raise
            time = None
        if self.every and len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(
                f"{context.place} has two columns named {quoted(twice)}. Rename or remove one."
            )
        if self.names and self.strict and time != self.time:
            raise InputError(
                f"{context.place}: its files do not have the same time column. Give one file, or a "
                "glob that matches the parts alone."
            )
        self.names, self.time = self.names or list(names), self.time or time
        self.told = bool(context.columns.keys() & {"user", "item"})
        return {KEPT + name: name for name in unused if self.every or name == time}

    def places(
        self, sample: Sequence[Sequence[str]], named: Mapping[str, int], context: ReadContext
    ) -> Mapping[str, int]:
        return ids_beside_time(sample, named, context.columns.get("time")) if self.every else named

    def see(self, columns: Mapping[str, Any]) -> None:
        pass


@dataclass(frozen=True, eq=False)
class Part:
    """Consecutive rows, one for each user and item."""

    users: Ids
    items: Ids
    columns: dict[str, Any]  # the others, by name
    where: Callable[[int], str]
    given: Mapping[str, Any] = field(default_factory=dict)  # "user" and "item", with their types

    def column(self, name: str) -> Any:
        """Blanks, if this part lacks it."""
        return self.columns[name] if name in self.columns else [None] * len(self.users)


def frame_part(frame: Any, table: Any, context: ReadContext) -> Part | None:
    """Read a long table that is in memory, without copies. Return None if its items are lists."""
    fields, columns = table.shape.fields, columns_of(frame)[1]
    if not len(frame) or "user" not in fields or holds_lists(columns[fields["item"]]):
        return None
    chunk = Chunk(
        {field: columns[fields[field]] for field in ("user", "item")},
        lambda row: f"{context.place}, row {row}",
    )
    rows = read_chunk(lambda: chunk, context)
    return Part(rows.users, rows.items, columns, chunk.where) if isinstance(rows, Rows) else None


def table_parts(table: ChunkedTable, context: ReadContext) -> list[Part]:
    def read(job: Callable[[], Chunk]) -> tuple[Chunk, Rows | tuple[Lists, bool]]:
        chunk = job()
        return chunk, read_chunk(lambda: chunk, context)

    parts = []
    for chunk, rows in context.workers.run(partial(read, job) for job in table.chunks()):
        kept = {key[1:]: cells for key, cells in chunk.columns.items() if key.startswith(KEPT)}
        if isinstance(rows, Rows):
            parts.append(Part(rows.users, rows.items, kept, chunk.where, chunk.columns))
        else:
            lists, named = rows
            lists = lists if named else replace(lists, users=context.rows.take(len(lists)))
            parts.append(unrolled(lists, kept, chunk.where))
    return [part for part in parts if len(part.users)]


def unrolled(lists: Lists, columns: dict[str, Any], where: Callable[[int], str]) -> Part:
    """Give each listed item a row. Lists beside the items go with them, and other cells repeat."""
    at = np.flatnonzero(lists.items.keys != EMPTY)
    rows = lists.rows[at]
    columns = {name: _spread(cells, lists, at) for name, cells in columns.items()}
    if lists.values is not None:
        columns["value"] = lists.values[at]
    return Part(lists.users[rows], lists.items[at], columns, lambda row: where(int(rows[row])))


def _spread(column: Any, lists: Lists, at: Ints) -> Any:
    cells = plain(column)
    if isinstance(cells, Nested) and "" in cells.fields:
        if np.array_equal(cells.offsets, lists.offsets):
            return _taken(cells.fields[""], at)
    elif isinstance(cells, list):
        lengths = [len(x) if isinstance(x, list | tuple | np.ndarray) else -1 for x in cells]
        if lengths == lists.lengths.tolist():
            return _taken([x for cell in cells for x in cell], at)
    return _taken(column, lists.rows[at])


def _taken(column: Any, at: Ints) -> Any:
    if isinstance(column, list):
        return [column[row] for row in at.tolist()]
    return column.take(at) if hasattr(column, "take") else column[at]


def times_in(parts: Sequence[Part], name: str) -> Times:
    """Read the time column of all the parts, since only the whole settles what it means."""
    starts = [0, *accumulate(len(part.users) for part in parts)]
    stamps = []
    try:
        for part in parts:
            stamps.append(stamps_of(part.column(name)))
        return times_of(joined(stamps))
    except Unreadable as error:
        row = error.at + (starts[len(stamps)] if len(stamps) < len(parts) else 0)
        index = bisect_right(starts, row) - 1
        place = parts[index].where(row - starts[index])
        raise InputError(f"{place}, column {quoted(name)}: {error}") from None
