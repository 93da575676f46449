"""Rankings of one score to a row, dealt into queries as the truth's labels were."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._core.groups import Groups, positions
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Ints
from rankgauge._read.account import FEW, Account
from rankgauge._read.arrays import is_array
from rankgauge._read.context import BATCH_ITEMS, Feed, NotGrouped, ReadContext
from rankgauge._read.scored.labels import check_index
from rankgauge._read.scored.mispaired import check_not_ranks, check_same_labels
from rankgauge._read.scored.numbers import RowNumbers, flat_numbers, numbers_by_query
from rankgauge._read.tables.column_names import names_a_number
from rankgauge._read.tables.columns import SWAPPED, flag
from rankgauge._read.tables.frames import is_frame


def holds_scores(source: Any, groups: Groups) -> bool:
    """Beside a truth that names its own queries, so may the rankings, as a table or a dict."""
    if groups.form != "named":
        return True
    if is_frame(source):
        return bool(source.shape[1] == 1)
    if isinstance(source, list | tuple):
        return not source or isinstance(source[0], Real) or is_array(source[0])
    return isinstance(source, RowNumbers) or is_array(source)


def read_scores(source: Any, context: ReadContext, truth: Account, users: Lookup) -> Feed:
    """Read the scores of all the truth's rows, or those of some whole queries."""
    groups = truth.groups
    assert groups is not None
    scores = (numbers_by_query if groups.form == "rows" else flat_numbers)(source, context)
    queries = _queries(scores, groups, users, context)
    lengths = np.diff(groups.offsets)[queries]
    starts = offsets_of(lengths)
    is_all = len(queries) == len(users) and bool((queries[1:] > queries[:-1]).all())
    _check_lengths(scores, starts, users.ids[queries], context)
    if is_all:
        check_index(scores.index, truth.index, context.place, context)
        check_not_ranks(scores.values, groups, context)
    _check_not_swapped(scores, truth, context)
    account = context.account
    account.shape = account.shape if account.shape.form else scores.shape
    account.is_long, account.said = True, "scores for the truth's rows, falling"

    def batch(first: int, last: int) -> Lists:
        lists = groups.lists.take(queries[first:last], users.ids[queries[first:last]])
        at: Any = slice(starts[first], starts[last])
        if groups.order is not None and is_all:
            at = groups.order[at]
        if groups.kept is not None:
            own = np.arange(starts[first], starts[last], dtype=np.int64)
            shift = np.repeat(
                groups.offsets[queries[first:last]] - starts[first:last], lengths[first:last]
            )
            at = (own if isinstance(at, slice) else at)[groups.kept[own + shift]]
        values = np.require(scores.values[at], np.float64, ["C", "A"])
        if scores.masked is not None:
            values = np.where(scores.masked[at], -np.inf, values)
        if np.isnan(values.min(initial=0)):
            raise _no_rank(scores, at, lists, values)
        return replace(lists, values=values)

    def jobs() -> Iterator[Callable[[], Lists]]:
        cuts = np.searchsorted(starts, np.arange(0, starts[-1], BATCH_ITEMS, dtype=np.int64))
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(queries)})):
            yield partial(batch, first, last)

    return Feed(jobs())


def by_position(context: ReadContext, truth: Account, users: Lookup, lists: Lists) -> Lists:
    """Number the rows of a table without items. They must be as many as the truth's."""
    lists = replace(lists, items=positions(lists.offsets))
    if (groups := truth.groups) is None:
        return lists
    rows = users.find(lists.users)
    theirs = np.where(rows >= 0, groups.offsets[rows + 1] - groups.offsets[rows], lists.lengths)
    for at in np.flatnonzero(theirs != lists.lengths):
        raise Unequal(
            f"User {lists.users[at : at + 1].sample()} has {counted(lists.lengths[at], 'row')} in "
            f"{context.place} and {theirs[at]:,} in the truth. Without an item column, rows pair "
            "by their position within the user, so both need the same rows in the same order."
        )
    check_same_labels(lists, rows, truth, context)
    return _unpadded(lists, groups, rows)


def as_positions(context: ReadContext, groups: Groups, users: Lookup, lists: Lists) -> Lists:
    """Check that rankings which name their items name positions, as the truth has no others."""
    if names_a_number(name := context.account.shape.fields.get("item", "")):
        raise InputError(
            f"{context.place} has no item column, unless it is {quoted(name)}. If its rows are the "
            f"truth's, in their order, add {flag('item', '')}."
        )
    rows, keys = users.find(lists.users), lists.items.keys
    sizes = (groups.offsets[rows + 1] - groups.offsets[rows])[lists.rows]
    outside = (keys < EMPTY) | (keys >= sizes)
    outside |= False if lists.items.spans is None else lists.items.spans >= 0
    for at in np.flatnonzero(outside & (rows >= 0)[lists.rows]):
        raise InputError(
            f"{context.place}, user {lists.users[lists.rows[at : at + 1]].sample()}: the item is "
            f"{lists.items[at : at + 1].sample()}, but the truth's items are the positions of its "
            f"rows, here 0 to {sizes[at] - 1:,}. Give one score for each of its rows, or write the "
            "truth as a table with the header user,item,label."
        )
    return _unpadded(lists, groups, rows)


def _unpadded(lists: Lists, groups: Groups, rows: Ints) -> Lists:
    if groups.kept is None:
        return lists
    own = np.repeat(groups.offsets[rows], lists.lengths) + lists.items.keys
    others = (rows < 0)[lists.rows] | (lists.items.keys == EMPTY)
    return lists.where(others | groups.kept.take(own, mode="clip"))


class Unequal(InputError, NotGrouped):
    """A user's rows are not the truth's in number, unless more of them come later in the table."""


def _queries(scores: RowNumbers, groups: Groups, users: Lookup, context: ReadContext) -> Ints:
    """Return the truth's row for each query that these scores are for."""
    rows, n = context.rows, len(users)
    named = scores.users
    if named is None and rows.given is None and rows.whole:
        return np.arange(n, dtype=np.int64)
    if named is None:
        due = np.arange(rows.first, n, dtype=np.int64)
        if rows.given is not None:
            due = _found(rows.given[rows.first :], users)
        count = len(due) if rows.whole else _whole_queries(scores, groups, due, context)
        rows.take(count)
        queries = due[:count]
    else:
        queries = _found(named, users)
    if groups.order is not None and (len(queries) != n or (queries[1:] < queries[:-1]).any()):
        raise InputError(
            "The rows of a query are not adjacent in the truth, so their scores cannot come a part "
            "at a time. Give them all at once, or sort the rows by query."
        )
    return queries


def _found(named: Ids, users: Lookup) -> Ints:
    queries = users.find(named)
    if (queries < 0).any():
        raise InputError(
            f"The truth has no labels for the user {named[queries < 0].sample()}. Its users are "
            f"{users.ids.sample()}."
        )
    return queries


def _whole_queries(scores: RowNumbers, groups: Groups, due: Ints, context: ReadContext) -> int:
    if scores.offsets is not None:
        return min(len(scores.offsets) - 1, len(due))
    ends = offsets_of(np.diff(groups.offsets)[due])
    count = int(np.searchsorted(ends, len(scores.values), side="right")) - 1
    if count < len(due) and ends[count] != len(scores.values):
        raise InputError(
            f"{context.place} ends within a query, which starts at its row {ends[count]:,}. Give "
            "each update the scores of whole queries."
        )
    return count


def _check_lengths(scores: RowNumbers, starts: Ints, users: Ids, context: ReadContext) -> None:
    own, theirs, what = len(scores.values), int(starts[-1]), "score"
    if scores.offsets is not None:
        own, theirs, what = len(scores.offsets) - 1, len(users), "row"
    if own != theirs:
        odd = f"Row {own:,} of the truth (from 0) has none."
        if own > theirs:
            place = scores.where(theirs) if what == "score" else f"row {theirs:,}"
            odd = f"The first without a label is at {place}."
        if own == theirs + 1 and context.file and scores.offsets is None and scores.values[0] == 0:
            odd += ' If its first line is the header "0" that pandas writes, remove that.'
        raise InputError(
            f"{context.place} has {counted(own, what)} and the truth has {theirs:,}. They pair by "
            f"position, so they must be equally many. {odd}"
        )
    if scores.offsets is not None:
        for row in np.flatnonzero(np.diff(scores.offsets) != np.diff(starts)):
            place = f"{context.place}, row {row}"
            if n := int(scores.offsets[row + 1] - scores.offsets[row]):
                place = scores.where(int(scores.offsets[row])).rpartition(", position")[0]
            raise InputError(
                f"{place}: {counted(n, 'score')} for the "
                f"{counted(starts[row + 1] - starts[row], 'label')} of user "
                f"{users[row : row + 1].sample()}. They pair by position, so they must be equally many."
            )


def _check_not_swapped(scores: RowNumbers, truth: Account, context: ReadContext) -> None:
    first = scores.values[:1000].astype(np.float64)
    if truth.many_grades and (first == np.floor(first)).all() and len(np.unique(first)) <= FEW:
        context.account.doubt(
            "looks_swapped",
            f"The labels are fractions of many values, and the scores in {context.place} are a few "
            f"whole numbers. {SWAPPED} If not, grades=True (--grades true) says so.",
        )


def _no_rank(scores: RowNumbers, at: Any, lists: Lists, values: NDArray[Any]) -> InputError:
    bad = np.flatnonzero(np.isnan(values))
    rows = bad + at.start if isinstance(at, slice) else at[bad]
    user = lists.rows[bad[rows.argmin()]]
    more = f" (and in at least {counted(len(bad) - 1, 'more row')})" if len(bad) > 1 else ""
    return InputError(
        f"{scores.where(int(rows.min()))}: the score is NaN or null for user "
        f"{lists.users[user : user + 1].sample()}{more}. A NaN has no rank: fix the model, or give "
        "such rows -inf to rank them last."
    )
