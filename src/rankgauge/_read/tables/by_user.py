"""From a table's chunks to batches in which each user is whole."""

import pickle
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._core.threads import has_several
from rankgauge._read.context import BATCH_ITEMS, Feed, Jobs, NotGrouped, ReadContext, ready
from rankgauge._read.files import limits
from rankgauge._read.tables.chunks import Chunk, ChunkedTable, read_chunk
from rankgauge._read.tables.rows import Rows, grouped, looks_shuffled, sorted_by_user

_HELD_ROWS = 1 << 25  # up to about 1 GiB; rows beyond these wait on disk
_MAX_PART_BITS = 8


def feed_of(table: ChunkedTable, context: ReadContext) -> Feed:
    """Stream a table on the assumption that it is grouped by user, which the caller checks."""
    stream = _Stream(table, context)
    return Feed(ready(stream.batches()), stream.regrouped)


def whole_table(table: ChunkedTable, context: ReadContext) -> list[Lists]:
    """Read a table that is held in memory anyway, in any order."""
    read = _Reader(table, context)
    jobs = (partial(read, job) for job in table.chunks())
    parts = list(context.workers.run(jobs))
    rows = [part for part in parts if isinstance(part, Rows)]
    if context.account.shape.lacks_items:  # the row numbers show where grouping moves each row
        ends = np.cumsum([len(part) for part in rows]).tolist()
        rows = [
            replace(part, items=Ids.of_range(end - len(part), end))
            for part, end in zip(rows, ends, strict=True)
        ]
    long = [grouped(rows)] if rows else []
    return long + [
        lists if named else replace(lists, users=context.rows.take(len(lists)))
        for lists, named in (part for part in parts if not isinstance(part, Rows))
    ]


class _Reader:
    """Reads a table's chunks once, and refuses a user with too many rows to hold.

    It counts only the user who opens each chunk, as such a user is bound to do.
    """

    def __init__(self, table: ChunkedTable, context: ReadContext) -> None:
        self._name, self._context = table.name, context
        self._rows: Counter[int] = Counter()
        self._lock = threading.Lock()

    def __call__(self, job: Callable[[], Chunk]) -> Rows | tuple[Lists, bool]:
        part = read_chunk(job, self._context)
        if isinstance(part, Rows) and len(part):
            keys = part.users.keys
            if 16 * np.count_nonzero((sample := keys[::61]) == keys[0]) < len(sample):
                return part  # its first user has a small share, which is not worth a pass to count
            user, count = int(keys[0]), int(np.count_nonzero(keys == keys[0]))
            with self._lock:
                self._rows[user] += count
            if self._rows[user] > limits.LIST_ROWS:
                raise InputError(
                    f"{self._name} has more than {limits.LIST_ROWS:,} rows for user "
                    f"{part.users[:1].sample()}, the limit for one user. Look for rows that repeat."
                )
        return part


class _Stream:
    def __init__(self, table: ChunkedTable, context: ReadContext) -> None:
        self._table, self._context = table, context
        self._reader = _Reader(table, context)
        self._is_long = False  # which shows only once a chunk has been read

    def batches(self) -> Iterator[Lists]:
        chunks, many = has_several(self._table.chunks())
        jobs = (partial(self._read, job, many) for job in chunks)
        seams = _Seams()
        for lists, named in self._context.workers.run(jobs):
            if not named:
                lists = replace(lists, users=self._context.rows.take(len(lists)))
            yield from seams.add(lists) if self._is_long else [lists]
        yield from seams.close()

    def regrouped(self) -> Jobs | None:
        return regrouped(self._table, self._context) if self._is_long else None

    def _read(self, job: Callable[[], Chunk], is_one_of_many: bool) -> tuple[Lists, bool]:
        part = self._reader(job)
        if not isinstance(part, Rows):
            return part
        self._is_long = True
        if is_one_of_many and self._table.rereadable and looks_shuffled(part.users):
            raise NotGrouped
        return grouped([part]), True


class _Seams:
    """Holds back the users at the ends of chunks, whose rows may go on in the next one."""

    def __init__(self) -> None:
        self._held: list[Lists] = []
        self._size = 0
        # The newest chunk, which is not cut if it is the only one.
        self._waiting: Lists | None = None

    def add(self, lists: Lists) -> Iterator[Lists]:
        if len(lists):
            waiting, self._waiting = self._waiting, lists
            if waiting is not None:
                yield from self._cut(waiting)

    def close(self) -> Iterator[Lists]:
        if self._waiting is not None:
            yield from self._cut(self._waiting) if self._held else [self._waiting]
        if self._held:
            yield Lists.concat(self._held).merged()

    def _cut(self, lists: Lists) -> Iterator[Lists]:
        n = len(lists)
        self._hold(lists.cut(0, 1))
        if n > 2:
            yield lists.cut(1, n - 1)
        if n > 1:
            # Everyone held has ended, since another user has begun.
            if 4 * self._size >= BATCH_ITEMS:
                yield Lists.concat(self._held).merged()
                self._held, self._size = [], 0
            self._hold(lists.cut(n - 1, n))

    def _hold(self, lists: Lists) -> None:
        self._held.append(Lists.concat([lists]))
        self._size += len(lists.items)


def regrouped(table: ChunkedTable, context: ReadContext) -> Jobs:
    """Read the table again from its top."""
    if not table.rereadable:
        raise InputError(
            f"{table.name} is not grouped by user, and cannot be read twice. Sort it by user, "
            "or pass a table or a file."
        )
    wanted = 64 if table.n_rows is None else table.n_rows // (2 * BATCH_ITEMS)
    bits = min(max(wanted.bit_length() - 1, 1), _MAX_PART_BITS)
    read = _Reader(table, context)

    def deal(job: Callable[[], Chunk]) -> list[Rows]:
        rows = read(job)
        if not isinstance(rows, Rows):
            raise InputError(f"{table.name} mixes rows of one item with rows of whole lists.")
        return rows.dealt(bits)

    held: list[list[Rows]] = [[] for _ in range(1 << bits)]
    spilled: list[list[int]] = [[] for _ in held]
    with ExitStack() as stack:
        size, disk = 0, None
        for pieces in context.workers.run(partial(deal, job) for job in table.chunks()):
            size += sum(map(len, pieces))
            if size > _HELD_ROWS and disk is None:
                from tempfile import TemporaryFile

                disk = stack.enter_context(TemporaryFile())
            for part, piece in enumerate(pieces):
                if disk is None:
                    held[part].append(piece)
                else:
                    spilled[part].append(disk.tell())
                    pickle.dump(piece, disk)
        for pieces, places in zip(held, spilled, strict=True):
            for place in places:
                assert disk is not None
                disk.seek(place)
                pieces.append(pickle.load(disk))  # our own unnamed file, never a user's
            if any(map(len, pieces)):
                yield partial(sorted_by_user, pieces[:])
            pieces.clear()
