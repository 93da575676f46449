"""From a table's chunks to batches in which each user is whole."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from rankgauge._core.lists import Lists
from rankgauge._core.threads import has_several
from rankgauge._inputs.long_rows import Rows, grouped, looks_shuffled
from rankgauge._inputs.reading import BATCH_ITEMS, Feed, Jobs, NotGrouped, Reading, ready
from rankgauge._inputs.regrouping import regrouped
from rankgauge._inputs.tables import read_chunk
from rankgauge._inputs.tabular import Chunk, Tabular


def feed_of(table: Tabular, reading: Reading) -> Feed:
    """Stream a table on the assumption that it is grouped by user, which the caller checks."""
    stream = _Stream(table, reading)
    return Feed(ready(stream.batches()), stream.regrouped, guesses=table.guesses)


def whole_table(table: Tabular, reading: Reading) -> list[Lists]:
    """Read a table that is held in memory anyway, in any order."""
    jobs = (partial(read_chunk, job, reading, False) for job in table.chunks())
    parts = list(reading.workers.run(jobs))
    rows = [part for part in parts if isinstance(part, Rows)]
    long = [grouped(rows)] if rows else []
    return long + [
        lists if named else replace(lists, users=reading.rows.take(len(lists)))
        for lists, named in (part for part in parts if not isinstance(part, Rows))
    ]


class _Stream:
    def __init__(self, table: Tabular, reading: Reading) -> None:
        self._table, self._reading = table, reading
        self._is_long = False  # which shows only once a chunk has been read

    def batches(self) -> Iterator[Lists]:
        chunks, many = has_several(self._table.chunks())
        jobs = (partial(self._read, job, many) for job in chunks)
        seams = _Seams()
        for lists, named in self._reading.workers.run(jobs):
            if not named:
                lists = replace(lists, users=self._reading.rows.take(len(lists)))
            yield from seams.add(lists) if self._is_long else [lists]
        yield from seams.close()

    def regrouped(self) -> Jobs | None:
        return regrouped(self._table, self._reading) if self._is_long else None

    def _read(self, job: Callable[[], Chunk], is_one_of_many: bool) -> tuple[Lists, bool]:
        part = read_chunk(job, self._reading, self._table.by_score)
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
