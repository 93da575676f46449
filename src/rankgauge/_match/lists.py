"""Lists against truth: the order of each list, where its hits are, and what is odd about it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ABSENT, ALMOST, EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.spellings import known_otherwise
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._match import signs
from rankgauge._match.aligned import are_aligned, depth_of, found_within
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._match.whole_lists import check_whole
from rankgauge._metrics.batch import Found, Shown


@dataclass(frozen=True, eq=False)
class Users:
    """A batch's users, with what is held about them."""

    ids: Ids
    held: UserItems  # everyone's truth
    rows: Ints  # in the truth; negative for a user who is not there
    truth: Lists
    history: Lists | None
    n_history: Ints | None  # train rows, repeats included
    tallies: Tallies
    plan: Plan


@dataclass(frozen=True, eq=False)
class Matched:
    """Where the truth's items stand in some users' rankings, under any rules of order."""

    users: Users
    n_listed: Ints
    found: Callable[[Order], Found]
    shown: Callable[[Order], Shown]
    n_distinct: Ints | None = None  # of lists that were given, and not made by ranking a model
    scores: Callable[[], Floats | None] = lambda: None  # of the truth's entries that were found


def look_up(ids: Ids, plan: Plan) -> Users:
    """Fetch users' truth and train. Each user passes here once, so this counts what is odd there."""
    tallies, held = Tallies(), plan.truth
    rows, truth = held.of(ids)
    almost = rows == ALMOST
    if ids.spans is not None and len(strangers := np.flatnonzero(rows == ABSENT)):
        almost[strangers] = known_otherwise(ids[strangers], held.users)
    tallies.per_user("ids_almost_match", ids, almost)
    if held.repeats is not None:
        repeats = held.repeats.take(rows, ids)
        tally_items(tallies, "repeated_truth", repeats, np.ones(len(repeats.items), bool))
    if plan.train is None:
        return Users(ids, held, rows, truth, None, None, tallies, plan)
    train_rows, history = plan.train.of(ids)
    n_history = history.lengths
    if plan.train.repeats is not None:
        n_history = n_history + plan.train.repeats.take(train_rows, ids).lengths
    tallies.per_user("ids_almost_match", ids, (train_rows == ALMOST) & (rows != ALMOST))
    tally_items(tallies, "truth_in_train", truth, history.find(truth)[0] >= 0)
    assert plan.item_facts.popularity is not None
    in_train = plan.item_facts.popularity.items.find(truth.items)
    tally_items(tallies, "new_items", truth, in_train < 0)
    tally_items(tallies, "ids_almost_match", truth, in_train == ALMOST)
    return Users(ids, held, rows, truth, history, n_history, tallies, plan)


def match(lists: Lists, users: Users, checks: bool = True) -> Matched:
    """Match lists against their users' truth. `checks` are for lists that we did not make."""
    truth = users.truth
    by_rank = lists.ranks is not None and not (lists.by_score and lists.values is not None)
    usual = lists.values  # highest first; None for the order given
    if by_rank:
        assert lists.ranks is not None
        usual = None if _counts_up(lists.ranks, lists) else -lists.ranks
    # Items that are positions do not repeat, and hold no empty slot.
    aligned = users.held.account.groups is not None and are_aligned(lists, truth)
    depth = depth_of(users.plan) if aligned else None
    if aligned:
        empty = surplus = np.zeros(len(lists), np.int64)
        position = np.arange(len(lists.items), dtype=np.int64)
    else:
        position, empty, surplus = lists.find(truth, usual)
    n_listed = lists.lengths - empty
    if checks:
        _check(lists, users, position, surplus)
        users.tallies.add("hits", aligned)  # wherever they stand, none is lost to a wrong id
        check_whole(lists, usual, truth, position, users.plan, users.tallies)

    def scores_for(order: Order) -> Floats | None:
        if lists.values is None or (by_rank and not order.by_score):
            return usual
        if not order.float32:
            return lists.values
        with np.errstate(over="ignore"):
            return lists.values.astype(np.float32).astype(np.float64)

    @cache
    def found(order: Order) -> Found:
        scores = scores_for(order)
        if depth is not None and scores is not None:
            return found_within(lists, scores, order.ties, depth)
        # Which place of a repeated item counts depends on the order.
        at = lists.find(truth, scores)[0] if scores is not usual and surplus.any() else position
        return Found(
            *kernels.place(lists.offsets, lists.items, scores, order.ties, truth.offsets, at)
        )

    @cache
    def shown(order: Order) -> Shown:
        scores, every = scores_for(order), np.arange(len(lists.items), dtype=np.int64)
        ranked = lists.offsets, lists.items, scores, order.ties
        user, at, rank, _, _ = kernels.place(*ranked, lists.offsets, every)
        first = lists.is_first(scores)[at] if surplus.any() else np.ones(len(at), bool)
        return Shown(user, rank, lists.items[at], first)

    def scores() -> Floats | None:
        if lists.values is None or not len(lists.values):
            return None
        return lists.values[np.maximum(lists.find(truth, lists.values)[0], 0)]

    return Matched(users, n_listed, found, shown, n_listed - surplus if checks else None, scores)


def _counts_up(ranks: Floats, lists: Lists) -> bool:
    """Whether every list is in the order of its ranks already, without ties."""
    head = ranks[: min(lists.offsets[min(len(lists), 1)], 16)]
    if not (head[:-1] < head[1:]).all():
        return False
    in_order = np.ones(len(ranks) + 1, bool)
    np.less(ranks[:-1], ranks[1:], out=in_order[1:-1])
    in_order[lists.offsets] = True
    return bool(in_order.all())


def tally_items(tallies: Tallies, code: str, lists: Lists, marked: Bools) -> None:
    """Count the marked items of some lists."""

    def items(row: int) -> Ids:
        own = slice(*lists.offsets[row : row + 2])
        return lists.items[own][marked[own]]

    if marked.any():
        tallies.per_user(code, lists.users, lists.count(marked), items)


def _check(lists: Lists, users: Users, position: Ints, surplus: Ints) -> None:
    tallies, truth = users.tallies, users.truth

    def repeated(row: int) -> Ids:
        own = lists.cut(row, row + 1)
        return own.items[~own.is_first(None) & (own.items.keys != EMPTY)]

    signs.of_lists(tallies, lists, truth, users.held.account.used, position, surplus)
    if not users.plan.rules.drops_own_id:
        signs.own_ids(tallies, "rankings", lists, truth)
    if users.held.positional:
        signs.own_ids(tallies, "truth", truth, lists)
    tallies.per_user("repeated_item", users.ids, surplus, repeated)
    if lists.items.spans is not None or truth.items.spans is not None:
        almost = position == ALMOST
        for spelling in users.held.spellings:
            almost |= (position < 0) & (
                lists.find(spelling.take(users.rows, users.ids))[0] != ABSENT
            )
        tally_items(tallies, "ids_almost_match", truth, almost)
    if lists.ranks is not None and lists.values is not None:
        contradicts = kernels.contradicts(lists.offsets, lists.ranks, lists.values)
        tallies.per_user("rank_contradicts_score", users.ids, contradicts)
    if users.history is not None:
        seen = lists.find(users.history)[0]
        tally_items(tallies, "seen_recommended", users.history, seen >= 0)
        tally_items(tallies, "ids_almost_match", users.history, seen == ALMOST)
