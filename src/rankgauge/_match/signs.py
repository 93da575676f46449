"""Signs of a misreading that show once whole users meet their truth, whatever form they came in.

They are only counted here. `_score/doubts.py` judges the totals.
"""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._core.ids import Id, Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, MAX_ID_BYTES, SPAN_BITS
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._read.tables.unused import BLANK, HASHED, as_keys, changes_within, marks_of_ids

TOP_LABEL = 10
_NULLS = ("na", "n/a", "nan", "none", "null", "<na>", "pad", "<pad>", "[pad]", "-", "")
_JOINTS = " ,;|\t\n\x02\uff0c\uff1b"  # with Hive's, and the full-width comma and semicolon
# "None" is not among them, since it is an answer in some competitions.
_NO_ITEM = ("", "NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "null", "NULL", r"\N")
_TELLING = 20  # scores, of which fewer show no trend
_TRIED = 200  # cells of a batch that are taken apart in Python


def of_lists(
    tallies: Tallies, lists: Lists, truth: Lists, used: list[str], position: Ints, surplus: Ints
) -> None:
    """Look at a batch of rankings. `position` is where each of its truth's items stands in it.

    `used` are the columns that the truth has read.
    """
    if lists.values is not None:
        if truth.values is not None:
            _own_scores(tallies, lists.values, truth, position)
        if lists.ranks is None:
            _counting_up(tallies, lists)
            _lowest_first(tallies, lists, truth, position)
    if truth.values is None and len(position) >= len(lists.items):
        tallies.add("listed in truth", int(np.count_nonzero(position >= 0)))
    if surplus.any():  # padding, if every repeat in every list is of one id
        repeats = lists.take(np.flatnonzero(surplus)[:_TRIED])
        repeated = repeats.items[~repeats.is_first(None) & (repeats.items.keys != EMPTY)]
        tallies.remark("repeated ids", *map(quoted, repeated.distinct()[:2].values()))
        tallies.add("repeating users", int(np.count_nonzero(surplus)))
    for role, one, other in ("rankings", lists, truth), ("truth", truth, lists):
        _joined_ids(tallies, role, one, other)
        if one.extras and one.lengths.max(initial=0) <= 1:
            _more_items(tallies, role, one, other, int(np.count_nonzero(position >= 0)))
    for name, marks in lists.extras.items():
        if name not in used and (changes := changes_within(lists.offsets, marks)).any():
            _groups(tallies, name, lists, marks, changes)
            if lists.values is None and lists.ranks is None:
                _other_order(tallies, name, lists, marks)


def of_labels(tallies: Tallies, given: Lists, n_distinct: Ints, n_listed: Ints) -> None:
    """Count the users whose truth, as given, may be a label for each listed item, and not ids."""
    varied = given.count(changes_within(given.offsets, given.items.keys.astype(np.float64))) > 0
    for sign, marked in {
        "small": given.lengths > 0,
        "small varied": varied,
        "small zero": given.count(given.items.keys == 0) > 0,
        "small repeated": given.lengths > n_distinct,
        "small aligned": (given.lengths > 1) & (given.lengths == n_listed),
    }.items():
        tallies.add(sign, int(marked.sum()))


def pad_of(lists: Lists, single: bool = False) -> Id | None:
    """Return the id that fills up equally long lists at one end. `single`: even by one slot each."""
    width = int(lists.lengths[0]) if len(lists) else 0
    if width < 2 or (lists.lengths != width).any():
        return None
    for step in 1, -1:
        keys = lists.items.keys.reshape(-1, width)[:, ::step]
        ends, doubled = keys[:, -1], keys[:, -1] == keys[:, -2]
        if lists.items.spans is None and not doubled.any():
            lowest = ends.min()
            if lowest > 0 or (lowest == 0 and np.count_nonzero(ends == 0) < 4):
                continue
            if lowest == 0 and step < 0 and width > 2 and (keys[:, :-1] > keys[:, 1:]).all():
                continue  # in a sorted list, the item 0 stands first by right
        # A pad is among the commonest ends, or else so rare that its spelling must give it away.
        rows = np.flatnonzero((doubled | single) & (ends != EMPTY))[:_TRIED]
        last = lists.items[rows * width + (width - 1) * (step > 0)]
        common = Counter(zip(last.keys.tolist(), last.values(), strict=True)).most_common()
        for nth, ((key, pad), _) in enumerate(common):
            usual = str(pad).lower() in _NULLS or (isinstance(pad, int) and pad < 0)
            if not usual and nth > 1:
                continue
            n_ends, n_doubled = (
                np.count_nonzero(ends == key),
                np.count_nonzero(ends[doubled] == key),
            )
            zeros = pad == 0 and (n_doubled or n_ends >= max(4, len(keys) / 5))
            if usual or zeros or n_doubled > 1 or (n_doubled and n_ends >= max(3, len(keys) / 5)):
                is_pad = keys == key
                if not (is_pad[:, :-1] > is_pad[:, 1:]).any() and not is_pad.all():
                    return pad
    return None


def null_of(lists: Lists) -> Id | None:
    """Return an item that is a word for a missing value, as an outer join or a split leaves it."""
    if lists.items.spans is None or (found := _no_items().find(lists.items)).max(initial=-1) < 0:
        return None
    word = _NO_ITEM[found.max()]
    # Among other words it may be one more, as NA is among countries.
    others = lists.items[found < 0][:_TRIED].values()
    coded = all(re.search(r"\d", str(other)) for other in others)
    return word if coded or not word.isalpha() else None


@cache
def _no_items() -> Lookup:
    return Lookup(Ids.of_objects(list(_NO_ITEM)))


def foreign(*columns: Ids) -> Ids:
    """Return the distinct ids that are not ASCII."""
    parts = [ids[_holds(ids, np.arange(256, dtype=np.int64) > 127)] for ids in columns]
    return Ids.concat(parts).distinct()


def met(ids: Ids, others: Lookup) -> int:
    return int(np.count_nonzero(others.find(ids) >= 0))


def of_encodings(tallies: Tallies, in_truth: Lookup, *columns: Ids) -> None:
    """Count the rankings' ids that an encoding has spelled, and those that the truth spells alike."""
    ids = foreign(*columns)
    tallies.add("foreign rankings", len(ids))
    for role in "rankings", "truth":
        tallies.add(f"foreign met {role}", met(ids, in_truth))


def _own_scores(tallies: Tallies, scores: Floats, truth: Lists, position: Ints) -> None:
    assert truth.values is not None
    for among in position[:256], position:  # the first few settle it for nearly all inputs
        at = np.flatnonzero(among >= 0)
        grades = truth.values[at]
        if (np.abs(scores[position[at]] - grades) > 1e-4 * np.abs(grades)).any():
            return tallies.add("other grades", 1)
    tallies.add("own scores", len(at))
    tallies.add(
        "own scores vary", int(np.count_nonzero(np.diff(grades)[np.diff(truth.rows[at]) == 0]))
    )


def _counting_up(tallies: Tallies, lists: Lists) -> None:
    assert lists.values is not None
    head = lists.values[: min(lists.offsets[min(len(lists), 1)], 2)].tolist()
    if head != [0, 1][: len(head)] and head != [1, 2][: len(head)]:  # as with nearly all inputs
        return tallies.add("other scores", 1)
    start = lists.values - kernels.earlier(lists.rows)
    if len(start) and (start[0] not in (0, 1) or (start != start[0]).any()):
        return tallies.add("other scores", 1)
    tallies.add("counting scores", len(lists.items) - int(np.count_nonzero(lists.lengths)))


def _lowest_first(tallies: Tallies, lists: Lists, truth: Lists, position: Ints) -> None:
    """Where scores are ranks or rise as distances do, count the hits at either end of them."""
    assert lists.values is not None
    values = lists.values
    if len(values) < _TELLING:
        return
    first = int(lists.offsets[1])
    head = values[: min(first, 8)].tolist()
    falls = len(head) > 4 and head == sorted(head, reverse=True)
    if falls or (head != sorted(head) and not all(x % 1 == 0 <= x <= first for x in head)):
        return  # as with nearly all inputs
    rows, changes = lists.rows, changes_within(lists.offsets, values)
    if changes.any() and not (changes[1:] & (values[1:] < values[:-1])).any():
        places = kernels.earlier(rows)
    elif values.min() in (0, 1) and values.max() <= len(values):
        places = (values - values.min()).astype(np.int64)
        if (2 * np.bincount(rows, places, len(lists)) != lists.lengths * (lists.lengths - 1)).any():
            return
    else:
        return
    hits = position if truth.values is None else position[truth.values > 0]
    hits = hits[hits >= 0]
    sides = np.sign(2 * places[hits] - (lists.lengths[rows[hits]] - 1))
    tallies.add("low hits", int(np.count_nonzero(sides < 0)))
    tallies.add("high hits", int(np.count_nonzero(sides > 0)))


def own_ids(tallies: Tallies, role: str, one: Lists, other: Lists) -> None:
    """Count the lists that open with their user's own id, as rows of (user, item) do."""
    items, users = one.items, one.users.keys
    if one.values is not None or len(items) < 2:
        return
    if items[:1].keys[0] != users[0] and one.offsets[1]:
        return
    rows = np.flatnonzero(one.lengths > 1)
    rows = rows[items[one.offsets[rows]].keys == users[rows]]
    own = Lists(one.users[rows], np.arange(len(rows) + 1, dtype=np.int64), one.users[rows])
    tallies.add(f"own first {role}", len(rows))
    tallies.add(f"own met {role}", int(np.count_nonzero(other.take(rows).find(own)[0] >= 0)))


def _joined_ids(tallies: Tallies, role: str, one: Lists, other: Lists) -> None:
    """Look for a list of one item, such as "a; b", whose parts the other input has for that user."""
    if one.items.spans is None or not len(rows := np.flatnonzero(one.lengths == 1)):
        return
    ids = one.items[one.offsets[rows]]
    joined = np.flatnonzero(
        _holds(ids, np.isin(np.arange(256, dtype=np.int64), list(_JOINTS.encode())))
    )[:_TRIED]
    for row, cell in zip(rows[joined].tolist(), map(str, ids[joined].values()), strict=True):
        theirs = set(map(str, other.cut(row, row + 1).items.values()))
        parts = re.findall(rf"""[^{_JOINTS}\[\](){{}}'"]+""", cell)
        # A word of a title may be another title, so one such match is no sign.
        needed = 2 if any(len(part) > 1 and part.isalpha() for part in parts) else 1
        if cell not in theirs and len(parts) > 1 and len(theirs.intersection(parts)) >= needed:
            return tallies.add(f"joined {role}", 1, (*one.users[row : row + 1].values(), cell))


def _more_items(tallies: Tallies, role: str, one: Lists, other: Lists, hits: int) -> None:
    """With a row to a user, count the hits that each unused column would add if it held items."""
    theirs = Lists(other.users, other.offsets, as_keys(marks_of_ids(other.items)))
    own = marks_of_ids(one.items)
    tallies.add(f"single hits {role}", hits)
    for name, marks in one.extras.items():
        found = theirs.find(Lists(one.users, one.offsets, as_keys(marks)))[0] >= 0
        found &= (marks != own) & (marks != BLANK)
        tallies.add(f"items {role} {name}", int(found.sum()))
        tallies.add(f"large items {role} {name}", int((found & (marks > TOP_LABEL)).sum()))


def _groups(tallies: Tallies, name: str, lists: Lists, marks: Floats, changes: Bools) -> None:
    """Count the ways in which an unused column cuts users' rows into what may be lists of their own."""
    n, values = len(marks), Lists(lists.users, lists.offsets, as_keys(marks))
    group = values.find(values)[0]  # the first row of the user with this value
    first = group == np.arange(n, dtype=np.int64)
    n_groups, size = lists.count(first), np.bincount(group, minlength=n)[group]
    several = n_groups > 1
    grouped = several & (lists.lengths >= 2 * n_groups)
    together = lists.count(changes) == n_groups - 1
    even = grouped & (lists.count(size * n_groups[lists.rows] != lists.lengths[lists.rows]) == 0)

    def repeats(keys: Ints) -> Ints:
        own = Lists(lists.users, lists.offsets, Ids.of_keys(keys))
        return own.find(own)[2]

    def once_in_each(keys: Ints) -> Bools:
        """Mark the users in whom a key repeats, but never within a group."""
        mixed = (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).view(np.int64) + group
        return np.asarray((repeats(keys) > 0) & (repeats(mixed) == 0))

    splits = grouped & once_in_each(lists.items.keys)
    restarts = np.zeros(len(lists), bool)
    if lists.ranks is not None:
        tops = lists.count(lists.ranks == lists.ranks.min())
        splits |= several & (tops == n_groups) & once_in_each(as_keys(lists.ranks).keys)
        even_rows = 0  # ranks that differ make one list of them
    else:
        even_rows = int(lists.lengths[even].sum())
        if lists.values is not None:
            rises = changes_within(lists.offsets, lists.values)
            rises[1:] &= lists.values[1:] > lists.values[:-1]
            restarts = (
                grouped & together & (lists.count(rises) > 0) & (lists.count(rises & ~changes) == 0)
            )
    items, firsts = kernels.factorize(lists.items)
    counts: dict[str, Any] = {
        "several": several.sum(),
        "grouped": grouped.sum(),
        "orderly": (grouped & (together | even)).sum(),
        "even": even.sum(),
        "even rows": even_rows,
        "splits": splits.sum(),
        "restarts": restarts.sum(),
        "large": np.abs(marks[marks != BLANK]).max(initial=0) > TOP_LABEL,
        "free": (marks != marks[firsts][items]).any(),  # an item has two values
        "agree": n - len(firsts),
        "reused": len(kernels.factorize(as_keys(marks[first]))[1]) < first.sum(),  # by two users
    }
    for sign, count in counts.items():
        tallies.add(f"{sign}: {name}", int(count))


def _other_order(tallies: Tallies, name: str, lists: Lists, marks: Floats) -> None:
    """Where rows give the order, count the users whom a column of numbers would order otherwise."""
    known = marks[marks != BLANK]
    if np.abs(known).max(initial=0) >= HASHED or known.min(initial=np.inf) > 8e8:  # text, or times
        return
    changes = changes_within(lists.offsets, marks)
    rises = changes.copy()
    rises[1:] &= marks[1:] > marks[:-1]
    tallies.add(f"rises: {name}", int(np.count_nonzero(lists.count(rises))))
    tallies.add(f"falls: {name}", int(np.count_nonzero(lists.count(changes & ~rises))))
    tallies.add(f"fractions: {name}", int((known % 1 != 0).any()))


def _holds(ids: Ids, wanted: Bools) -> Bools:
    """Mark the ids whose text has one of the wanted bytes."""
    ids = ids.packed()
    if ids.spans is None or not len(at := np.flatnonzero(wanted[ids.data])):
        return np.zeros(len(ids), bool)
    starts = ids.spans >> SPAN_BITS
    ends = starts + (ids.spans & MAX_ID_BYTES)
    return np.asarray((ids.spans >= 0) & (np.searchsorted(at, ends) > np.searchsorted(at, starts)))
