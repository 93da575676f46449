"""From a table's chunks to batches in which each user is whole."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rankgauge._errors import InputError
from rankgauge._inputs.reading import BATCH_ITEMS, Feed, Jobs, NotGrouped, Reading
from rankgauge._inputs.tables import Rows, read_chunk
from rankgauge._inputs.tabular import Tabular
from rankgauge._kernels import kernels
from rankgauge._lists import Lists
from rankgauge._workers import has_several

_HELD_ROWS = 1 << 25  # about 1 GiB; rows beyond these wait on disk while a table is regrouped
_MAX_PART_BITS = 8


def feed_of(table: Tabular, reading: Reading) -> Feed:
    """Stream a table on the assumption that it is grouped by user, which the caller checks."""
    is_long: list[bool] = []

    def regrouped() -> Jobs:
        if not is_long:
            return ()
        if not table.rereadable:
            raise InputError(
                f"{table.name} is not grouped by user, and cannot be read twice. Sort it by user, "
                "or pass a table or a file."
            )
        return _partitioned(table, reading)

    def grouped(job: Any, is_one_of_many: bool) -> tuple[Lists, bool]:
        part = read_chunk(job, reading, table.by_score)
        if not isinstance(part, Rows):
            return part
        is_long[:] = [True]
        if is_one_of_many and table.rereadable and part.looks_shuffled:
            raise NotGrouped
        return part.grouped(), True

    def jobs() -> Jobs:
        chunks, many = has_several(table.chunks())
        parts = reading.workers.run(partial(grouped, job, many) for job in chunks)
        seams = _Seams()
        for lists, named in parts:
            if not named:
                lists = replace(lists, users=reading.rows.take(len(lists)))
            for whole in seams.add(lists) if is_long else [lists]:
                yield partial(_as_is, whole)
        for whole in seams.close():
            yield partial(_as_is, whole)

    return Feed(jobs(), regrouped, guesses=table.guesses)


def whole_table(table: Tabular, reading: Reading) -> list[Lists]:
    """Read a table that is held in memory anyway, in any order."""
    jobs = (partial(read_chunk, job, reading, False) for job in table.chunks())
    parts = list(reading.workers.run(jobs))
    rows = [part for part in parts if isinstance(part, Rows)]
    long = [(rows[0] if len(rows) == 1 else Rows.concat(rows)).grouped()] if rows else []
    return long + [
        lists if named else replace(lists, users=reading.rows.take(len(lists)))
        for lists, named in (part for part in parts if not isinstance(part, Rows))
    ]


class _Seams:
    """Holds back the users at the ends of chunks, whose rows may go on in the next one."""

    def __init__(self) -> None:
        self._held: list[Lists] = []
        self._size = 0
        self._waiting: Lists | None = (
            None  # the newest chunk, which is not cut if it is the only one
        )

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
            if (
                4 * self._size >= BATCH_ITEMS
            ):  # everyone held has ended, since another user has begun
                yield Lists.concat(self._held).merged()
                self._held, self._size = [], 0
            self._hold(lists.cut(n - 1, n))

    def _hold(self, lists: Lists) -> None:
        self._held.append(Lists.concat([lists]))
        self._size += len(lists.items)


def _partitioned(table: Tabular, reading: Reading) -> Jobs:
    """Deal the rows out by a hash of the user, so that each part can be grouped on its own."""
    wanted = 64 if table.n_rows is None else table.n_rows // BATCH_ITEMS
    bits = min(max(wanted.bit_length() - 1, 1), _MAX_PART_BITS)
    n = 1 << bits

    def deal(job: Any) -> list[Rows]:
        rows = read_chunk(job, reading, table.by_score)
        if not isinstance(rows, Rows):
            raise InputError(f"{table.name} mixes rows of one item with rows of whole lists.")
        mixed = rows.users.keys.view(np.uint64) * np.uint64(0xD6E8FEB86659FD93)
        mixed >>= np.uint64(64 - bits)
        places, offsets = kernels.bucket(mixed.view(np.int64), n)
        rows = rows.scattered(places)
        return [rows.cut(start, stop) for start, stop in pairwise(offsets.tolist())]

    held: list[list[Rows]] = [[] for _ in range(n)]
    spilled: list[list[int]] = [[] for _ in range(n)]
    with ExitStack() as stack:
        size, disk = 0, None
        for pieces in reading.workers.run(partial(deal, job) for job in table.chunks()):
            size += sum(map(len, pieces))
            if size > _HELD_ROWS and disk is None:
                disk = stack.enter_context(tempfile.TemporaryFile())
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
                yield partial(_grouped, pieces[:])
            pieces.clear()


def _grouped(pieces: list[Rows]) -> Lists:
    return Rows.concat(pieces).grouped()


def _as_is(lists: Lists) -> Lists:
    return lists
