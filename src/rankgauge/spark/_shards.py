"""On an executor: from Arrow batches to shards of whole users, which the core's readers read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import Lists
from rankgauge._core.threads import keep_freed_memory
from rankgauge._core.types import Ints
from rankgauge._match.truth import UserItems, hold
from rankgauge._read.account import Account
from rankgauge._read.context import ReadContext, RowUsers
from rankgauge._read.tables.by_user import whole_table
from rankgauge._read.tables.cells import ids_of
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge.spark._inputs import Input

KEY, BRANCH = "user_key", "branch_number"  # no words of SQL
ROW_BITS = 33  # monotonically_increasing_id puts the partition above these
_SHARD_BYTES = 1 << 22  # enough to hide the fixed cost of a shard


def column_name(branch: int, nth: int | None, field: str) -> str:
    """Name a field of a branch's nth input. The inputs of a branch share their user."""
    return f"user_{branch}" if field == "user" else f"c{field.encode().hex()}_{branch}_{nth}"


class Shard:
    """All the rows that the inputs have for some users. Without columns, it has no users."""

    def __init__(self, columns: Mapping[Input, Mapping[str, Any]]) -> None:
        self._columns = columns
        self._held: dict[Input, UserItems] = {}

    def column(self, one: Input, field: str) -> Any:
        return self._columns[one][field] if one in self._columns else pa.array([], pa.int64())

    def users(self, one: Input) -> Ids:
        return read_column(self.column(one, "user"), one.name, "user")

    def lists(self, one: Input) -> tuple[Lists, ReadContext]:
        parts = whole_table(self._table(one), context := _context(one))
        context.account.assume(*one.picked.guesses)
        return parts[0] if parts else Lists.empty(Ids.of_range(0, 0)), context

    def held(self, one: Input) -> UserItems:
        if one not in self._held:
            self._held[one] = hold(self._table(one), _context(one))
        return self._held[one]

    def _table(self, one: Input) -> ChunkedTable:
        users = self.column(one, "user")
        jobs = (
            [partial(Chunk, self._columns[one], partial(_where, one, users))] if len(users) else []
        )
        return ChunkedTable(
            one.name,
            lambda: jobs,
            shape=one.shape,
            unused=one.picked.unused,
            guesses=one.picked.guesses,
        )


def read_column(column: Any, name: str, field: str) -> Ids:
    try:
        return ids_of(column)
    except Unreadable as error:
        raise InputError(f"{name}, {field}: {error}") from None


def shards(batches: Iterable[Any], branches: Sequence[Sequence[Input]]) -> Iterator[Shard]:
    keep_freed_memory()
    for table in _whole_users(batches):
        columns = {}
        for at, branch in enumerate(branches):
            own = {
                one: {field: column_name(at, nth, field) for field in ("user", *one.picked.fields)}
                for nth, one in enumerate(branch)
            }
            rows = {name: table[name] for names in own.values() for name in names.values()}
            if len(branches) > 1:
                kept = np.flatnonzero(table[BRANCH].to_numpy() == at)
                rows = {name: _taken(column, kept) for name, column in rows.items()}
            for one, names in own.items():
                columns[one] = {field: rows[name] for field, name in names.items()}
        yield Shard(columns)


def _taken(column: Any, rows: Ints) -> Any:
    """Take a branch's rows. The other rows hold no items, so lists need only new offsets."""
    cells = column.combine_chunks()
    if pa.types.is_list(cells.type):
        offsets = cells.offsets.to_numpy()
        if np.diff(offsets)[rows].sum() == offsets[-1] - offsets[0]:
            return pa.ListArray.from_arrays(np.append(offsets[rows], offsets[-1]), cells.values)
    return cells.take(rows)


def _whole_users(batches: Iterable[Any]) -> Iterator[Any]:
    """Join batches into tables, and hold back the last key, whose rows may go on in the next."""
    held: list[Any] = []
    size = 0
    for batch in filter(len, batches):
        size += batch.nbytes
        if size >= _SHARD_BYTES and (end := _last_cut(batch, held)) is not None:
            yield pa.Table.from_batches([*held, batch.slice(0, end)])
            held, size, batch = [], 0, batch.slice(end)
        if len(batch):
            held.append(batch)
    if held:
        yield pa.Table.from_batches(held)


def _last_cut(batch: Any, before: Sequence[Any]) -> int | None:
    """Return the last place in a batch that is known to lie between two users."""
    if KEY not in batch.schema.names:
        return len(batch)
    keys = batch[KEY].to_numpy()
    end = int(np.searchsorted(keys, keys[-1]))
    return end if end or (before and before[-1][KEY][-1].as_py() != keys[0]) else None


def _context(one: Input) -> ReadContext:
    return replace(one.context, rows=RowUsers(one.name), account=Account(one.shape))


def _where(one: Input, users: Any, row: int) -> str:
    """Rows have no numbers in Spark, so a bad one is found by its user."""
    user = users[row].as_py()
    if not one.has_users and one.starts is None:
        return f"{one.name}, row {user % (1 << ROW_BITS)} of partition {user >> ROW_BITS}"
    return one.name if user is None else f"{one.name}, user {quoted(user)}"
