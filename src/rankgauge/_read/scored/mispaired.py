"""Signs that scores, labels and groups, which pair by position alone, were not meant to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.groups import Groups, positions
from rankgauge._core.ids import Lookup
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._read.account import Account
from rankgauge._read.context import ReadContext
from rankgauge._read.scored.numbers import RowNumbers, index_of
from rankgauge._read.tables.cells import ids_of

_ENOUGH = 20  # rows. Fewer may be an example that someone typed
_SAMPLE = 200  # queries
_SAME_ORDER = (
    "Without an item column, rows pair by their position within the user. Leave both tables in "
    "one order, or give each row an id."
)


def check_not_single(groups: Groups, context: ReadContext) -> None:
    if groups.n_rows == len(groups.lists) >= _ENOUGH:
        context.account.doubt(
            "doubtful_ids",
            f"Each of the {groups.n_rows:,} groups has one row, so there is nothing to rank, and "
            "the scores make no difference. Group the rows by their query, not by an id of the row.",
        )


def check_sizes_in_turn(sizes: RowNumbers, source: Any, context: ReadContext) -> None:
    """pandas' value_counts puts the largest group first, wherever its rows are."""
    counts, index = sizes.values, sizes.index
    if index is None or getattr(source, "name", None) != "count" or index.is_monotonic_increasing:
        return
    if counts[0] > counts[-1] and (counts[1:] <= counts[:-1]).all():
        context.account.doubt(
            "doubtful_order",
            "group_sizes is sorted by size, as value_counts() leaves it, and was taken to be in the "
            "order of the rows. Pass the column of query ids as groups= instead.",
        )


def check_not_ranks(scores: NDArray[Any], groups: Groups, context: ReadContext) -> None:
    """Warn if the first queries' scores are 1 to n, or 0 to n - 1, each once."""
    offsets = groups.offsets[: _SAMPLE + 1]
    if len(offsets) < 3 or offsets[-1] < max(_ENOUGH, 2 * len(offsets)):
        return
    first = scores[: offsets[-1]] if groups.order is None else scores[groups.order[: offsets[-1]]]
    if (lowest := first.min()) not in (0, 1):
        return
    start = np.repeat(offsets[:-1], np.diff(offsets))
    if (first[np.lexsort((first, start))] == positions(offsets).keys + lowest).all():
        context.account.doubt(
            "doubtful_order",
            f"The scores in {context.place} count from {lowest:.0f} in every query, as ranks do, and "
            "the highest was ranked first. If they are ranks, negate them. If higher is better, "
            "halve them to say so.",
        )


def check_same_labels(lists: Lists, rows: Ints, truth: Account, context: ReadContext) -> None:
    """Refuse rankings that carry the truth's own column of labels, in another order."""
    name = truth.shape.fields.get("grade", "")
    if truth.groups is None or truth.labels is None or name not in lists.extras:
        return
    user = lists.rows
    known = np.flatnonzero(rows[user] >= 0)
    own, user = lists.extras[name][known], user[known]
    theirs = truth.labels[truth.groups.offsets[rows[user]] + lists.items.keys[known]]
    if not (differs := own != theirs).any():
        return
    # Labels that were changed on one side, such as made binary, say nothing about the order.
    if np.array_equal(own[np.lexsort((own, user))], theirs[np.lexsort((theirs, user))]):
        raise InputError(
            f"The rows of user {lists.users[user[differs][:1]].sample()} are in another order in "
            f"{context.place} than in the truth, as their column {quoted(name)} shows. {_SAME_ORDER}"
        )


def check_same_index(source: Any, truth: Account, users: Lookup, context: ReadContext) -> None:
    """Warn of a pandas table that is the truth's, sorted within its users."""
    own, theirs, groups = index_of(source), truth.index, truth.groups
    name = context.account.shape.fields["user"]
    if own is None or theirs is None or groups is None or name not in source or own.equals(theirs):
        return
    if own.nlevels != theirs.nlevels or not theirs.is_unique or own.is_monotonic_increasing:
        return  # an index that was reset says nothing
    at = (theirs if groups.order is None else theirs[groups.order]).get_indexer(own)
    query = np.searchsorted(groups.offsets, at, side="right") - 1
    if (at < 0).any() or (query != users.find(ids_of(source[name]))).any():
        return
    if (np.diff(at[np.argsort(query, kind="stable")]) < 0).any():
        context.account.doubt(
            "doubtful_order",
            f"By its index, {context.place} has the truth's rows in another order. {_SAME_ORDER} "
            "If the index does not pair them, pass .reset_index(drop=True).",
        )
