"""A table without a header whose second column holds sessions, and would be read as the items."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.files.layout.by_name import list_kind
from rankgauge._read.files.layout.layout import column
from rankgauge._read.files.layout.sample import Sample
from rankgauge._read.files.text.lists import BRACKETS
from rankgauge._read.tables.columns import flag

_ENOUGH = 20  # rows, in which items would have been seen again
_IS_ID = re.compile(r"\S*\d\S*").fullmatch


def check_not_sessions(table: Sample, user: int, item: int, third: int) -> None:
    """Sessions that meet the truth's sessions would score a perfect result."""
    rows = [row for row in table.rows if len(row) > max(user, item, third) and row[item]]
    if list_kind(column(rows, third)[:200]) == BRACKETS:
        if list_kind(column(rows, item)[:200]) == BRACKETS:  # items, and their scores
            return
        sign, is_sure = "holds lists", True
    elif len({(row[user], row[item]) for row in rows}) == len(rows):
        if not _has_an_item_to_a_session(table, rows, user, item, third):
            return
        sign, is_sure = "is more like items", False
    else:
        pairs = groupby(rows, lambda row: (row[user], row[item]))
        runs = [[row[third] for row in run] for _, run in pairs]
        if len(runs) < 2 or 3 * len(runs) > 2 * len(rows) or not _are_items(table, third, runs):
            return
        # The first rows may end within a list.
        lengths = {len(run) for run in runs[: max(len(runs) - 1, 2)]}
        sign, is_sure = "changes while it stays the same", len(lengths) == 1 and lengths != {1}
    session, shown = str(item + 1), str(third + 1)
    message = (
        f"{table.name} has no header, and column {session} may hold sessions rather than items, as "
        f"column {shown} {sign}: it starts with {quoted(' '.join(rows[0]))}. If each session has its "
        f'own list, pass case="{session}" (--case {session}). If they are items, add '
        f"{flag('item', session)}."
    )
    if is_sure:
        raise InputError(message)
    table.context.account.doubt("doubtful_ids", message)


def _has_an_item_to_a_session(
    table: Sample, rows: list[list[str]], user: int, item: int, third: int
) -> bool:
    """Whether the third column holds ids that are no attribute of the second's."""
    seconds, thirds = ({row[at] for row in rows} for at in (item, third))
    by_user = len({(row[user], row[third]) for row in rows})
    if table.is_time(third) or 3 * by_user <= 2 * len(rows):
        return False
    if table.numbers(third):  # which are scores, unless they have no order and the second counts
        steps = [b - a for v in table.per_user(user, third) for a, b in pairwise(v)]
        mixed = min(steps, default=0) < 0 < max(steps, default=0)
        if not (mixed and table.is_whole(third) and table.counts_up(user, item)):
            return False
    elif not all(map(_IS_ID, thirds)):
        return False
    if len(seconds) == len(rows):  # a session is one user's, while users share items
        return len(rows) >= _ENOUGH and 10 * len(thirds) <= 9 * by_user
    # Each user has sessions 1, 2, 3, or one for each day. Ids that never recur name the rows.
    return len(seconds) < len(thirds) < len(rows)


def _are_items(table: Sample, place: int, runs: Sequence[Sequence[str]]) -> bool:
    """Whether a column could hold ids, where it might be the scores or the times of repeats."""
    if table.is_time(place) or (table.numbers(place) and not table.is_whole(place)):
        return False
    return 2 * sum(len(set(run)) for run in runs) >= 3 * len(runs)
