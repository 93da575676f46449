"""Lists, generators and dicts of Python objects."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.objects import Unreadable, Walked
from rankgauge._core.lists import Lists
from rankgauge._read.context import BATCH_ITEMS, WHOLE, ReadContext
from rankgauge._read.paths import holds_objects, named
from rankgauge._read.records import Worded, splitter
from rankgauge._read.tables.cells import check_numbers


def from_rows(rows: Iterable[Any], context: ReadContext) -> Iterator[Lists]:
    """Read one list per user, by position. A generator is drawn on a batch at a time."""
    if isinstance(rows, Sized):
        context.rows.expect(len(rows))

    def where(first: int, row: int) -> str:
        return f"{context.place}, row {first + row}"

    for walked, place in _batches(iter(rows), context, where, _budget(rows)):
        yield lists_of(walked, context.rows.take(len(walked.valued)), context, place)


def from_mapping(lists: Mapping[Any, Any], context: ReadContext) -> Iterator[Lists]:
    """Read `{user: items}`."""

    def where(first: int, row: int) -> str:
        return f"{context.place}, user {quoted(next(islice(lists, first + row, None)))}"

    keys = iter(lists)
    for walked, place in _batches(iter(lists.values()), context, where, _budget(lists)):
        try:
            users = Ids.of_objects(list(islice(keys, len(walked.valued))))
        except Unreadable as error:
            raise context.refusal(error, place(error.at)) from None
        yield lists_of(walked, users, context, place)


def _batches(
    rows: Iterator[Any], context: ReadContext, where: Callable[[int, int], str], budget: int
) -> Iterator[tuple[Walked, Callable[[int], str]]]:
    """Yield each batch with what names its rows. `where` also takes the batch's first row."""
    first, size = 0, budget
    while size >= budget:
        walked = walk(rows, context, place := partial(where, first), budget)
        first, size = first + len(walked.valued), len(walked.keys) + len(walked.valued)
        if size:
            yield walked, place


def walk(
    rows: Iterator[Any],
    context: ReadContext,
    where: Callable[[int], str],
    budget: int,
) -> Walked:
    try:
        rows = map(Worded, rows) if context.words else _with_objects_marked(rows, context)
        return kernels.walk(rows, budget, context.ordered, True, splitter(context))
    except Unreadable as error:
        raise context.refusal(error, where(error.row), in_list=True) from None


def _with_objects_marked(rows: Iterator[Any], context: ReadContext) -> Iterator[Any]:
    """A look at each row is slow, so without a named item only the first gets one, for the error."""
    looked_at = rows if "item" in named(context) else islice(rows, 1)
    return chain((Worded(row) if holds_objects(row) else row for row in looked_at), rows)


def _budget(source: Iterable[Any]) -> int:
    """Batches can be larger where all the objects are in memory anyway."""
    return BATCH_ITEMS * (WHOLE if isinstance(source, list | tuple | dict) else 1)


def lists_of(
    walked: Walked, users: Ids, context: ReadContext, where: Callable[[int], str]
) -> Lists:
    items = Ids(walked.keys, walked.spans, walked.data, walked.textual)
    n_valued = np.count_nonzero(walked.valued) if context.role in ("rankings", "truth") else 0
    if not n_valued:
        return Lists(users, walked.offsets, items)
    values, context.account.valued = walked.values, True
    lists = Lists(users, walked.offsets, items, values)
    if n_valued < len(users):  # plain lists beside dicts: they keep their order, or have grade 1
        plain = np.flatnonzero(~walked.valued[lists.rows])
        values[plain] = -plain if context.ordered else 1

    def cell(at: int) -> tuple[str, Ids, Ids]:
        return where(lists.rows[at]), users[lists.rows[at : at + 1]], items[at : at + 1]

    check_numbers(values, "score" if context.ordered else "grade", cell, context.blanks)
    return lists
