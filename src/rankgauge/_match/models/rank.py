"""Any `Scorer` against the truth. A tie that crosses the cutoff is measured whole here, for all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rankgauge._core.cases import are_cases
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._match.backends.blocks import rows_per_block
from rankgauge._match.backends.scorer import Cells, NoScore, Scorer
from rankgauge._match.lists import Matched, Users, match
from rankgauge._match.models.by_case import ByCase
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.documents import of_documents
from rankgauge._match.models.model import Model
from rankgauge._match.models.names import model_users
from rankgauge._match.models.pools import Drawn, Pools, pools_of
from rankgauge._match.models.split_ids import with_split_ids
from rankgauge._match.plan import Plan
from rankgauge._match.undrawn import Undrawn
from rankgauge._metrics.batch import Found, Shown
from rankgauge._read.context import BATCH_ITEMS, ReadContext

Job = Callable[[], Matched]


def task_of(model: Model, plan: Plan, context: ReadContext) -> tuple[Model, RankingTask]:
    """Return the model with a row for each list that it must rank, and its task."""
    model = with_split_ids(model._fitted(plan), plan, context.rows)
    if plan.train is None and plan.settings.exclude_seen and model._needs_train:
        raise ConfigError(
            "A model must not rank what a user has already seen: pass train (--train FILE), or "
            "exclude_seen=False (--no-exclude-seen) to rank those items too."
        )
    users = model_users(model, plan, context.rows)
    may_round, model = model._may_round, of_documents(model, plan)
    if plan.truth.kinds and not are_cases(users):
        model = ByCase(model, users, plan.truth)
        users = model.cases
    return model, RankingTask(model, users, plan, context.workers, may_round)


def model_jobs(model: Model, task: RankingTask) -> Iterator[Job]:
    rankable, scorer = model._scorer(task)
    if task.is_expected and not scorer.complete:
        raise ConfigError(
            "The mean over all draws needs every item's rank, and this model scores only some. "
            "Draw the negatives instead: leave out expected."
        )
    pools = pools_of(task, rankable)
    for rows in in_parts(task.idle, BATCH_ITEMS // 16 + 1):
        yield partial(_idle, task, rankable, pools, rows)
    for rows in in_parts(task.busy, batch_size(task, rankable, scorer, pools)):
        yield partial(_matched, task, rankable, scorer.fetched(rows), pools, rows)


def batch_size(
    task: RankingTask, rankable: RankableItems, scorer: Scorer, pools: Pools | None
) -> int:
    size = scorer.most_rows
    if pools is not None and not task.is_expected:
        size = BATCH_ITEMS // (pools.usual_size + 1)
    elif not scorer.holds_rows:
        listed = min(task.depth or len(rankable), len(rankable)) if task.reads_lists else 1
        size = BATCH_ITEMS // listed
    elif not _by_top(task, scorer):
        size = rows_per_block(len(rankable))
    if pools is not None and task.is_expected:  # each relevant item has a row of chances
        hits = int(task.plan.truth.lists.lengths.mean() + 1)
        size = min(size, 4 * BATCH_ITEMS // (hits * pools.usual_size))
    return max(min(size, scorer.most_rows), 1)


def _by_top(task: RankingTask, scorer: Scorer) -> bool:
    return task.depth is not None and task.depth <= scorer.deepest_top


def _idle(task: RankingTask, rankable: RankableItems, pools: Pools | None, rows: Ints) -> Matched:
    """Account for users with nothing to find, without scoring them."""
    users, seen = task.look_up(rankable, rows)
    n = len(rankable) - seen.lengths if pools is None else pools.sizes(users, seen)
    return replace(match(Lists.empty(users.ids), users, checks=False), n_listed=n)


def _matched(
    task: RankingTask, rankable: RankableItems, scorer: Scorer, pools: Pools | None, rows: Ints
) -> Matched:
    users, seen = task.look_up(rankable, rows)
    if task.is_expected:
        assert isinstance(pools, Drawn)
        return _undrawn(task, rankable, scorer, pools, rows, users, seen)
    if pools is None and scorer.complete:
        return _among_all(task, rankable, scorer, rows, users, seen)
    lists = scored_lists(task, rankable, scorer, pools, rows, users, seen)
    if task.plan.settings.fallback is not None and not (scorer.complete or lists.lengths.all()):
        served = np.flatnonzero(lists.lengths)  # the others are left to the fallback
        lists, users = lists.take(served), task.look_up(rankable, rows[served])[0]
    return match(lists, users, checks=False)


def _undrawn(
    task: RankingTask,
    rankable: RankableItems,
    scorer: Scorer,
    pools: Drawn,
    rows: Ints,
    users: Users,
    seen: Lists,
) -> Undrawn:
    hidden, m = pools.never_in(users, seen)
    full = _among_all(task, rankable, scorer, rows, users, hidden)

    def own_ids(order: Order) -> Shown:
        """No metric here reads the lists, but one rule looks there for the user's own id."""
        own = rankable.places(Lists(users.ids, np.arange(len(rows) + 1, dtype=np.int64), users.ids))
        own = own.where((own.items.keys != EMPTY) & (hidden.find(own)[0] < 0))
        rank = scorer.ranks(rows, cells_of(own), cells_of(hidden), rankable.ties(order))[0]
        return Shown(own.rows, rank, users.ids[own.rows], np.ones(len(rank), bool))

    sizes = full.n_listed - m + pools.n
    return Undrawn(
        users, sizes, full.found, cache(own_ids), scores=full.scores, n_drawn=pools.n, n_negatives=m
    )


def _among_all(
    task: RankingTask,
    rankable: RankableItems,
    scorer: Scorer,
    rows: Ints,
    users: Users,
    seen: Lists,
) -> Matched:
    truth = rankable.places(users.truth)
    k = task.shown_depth(rankable, truth)

    @cache
    def top(order: Order, whole: bool) -> Lists:
        """Return the best items: all `k`, or else enough to place the truth among them."""
        hidden, ties = cells_of(seen), rankable.ties(order)
        with naming(users.ids, rankable):
            if whole:
                cells, scores = scorer.top(rows, k, hidden, ties)
            else:
                targets = cells_of(truth.where(truth.items.keys != EMPTY))
                cells, scores = scorer.top_for(rows, k, targets, hidden, ties)
        return Lists(users.ids, cells.offsets, Ids.of_keys(cells.columns), scores)

    def ranked_entries() -> Bools:
        is_ranked: Bools = (truth.items.keys != EMPTY) & (seen.find(truth)[0] < 0)
        return is_ranked

    def counted(ranks: Callable[..., Ints], order: Order, who: Ints, entries: Bools) -> Found:
        """Rank some entries of these users' truth among all scores."""
        cells, hidden = cells_of(truth.where(entries).take(who)), cells_of(seen.take(who))
        with naming(users.ids[who], rankable):
            counts = ranks(rows[who], cells, hidden, rankable.ties(order))
        return Found(truth.rows[entries], np.flatnonzero(entries), *counts)

    def found(order: Order) -> Found:
        if not _by_top(task, scorer):
            everyone = np.arange(len(rows), dtype=np.int64)
            return _in_order(counted(scorer.ranks, order, everyone, ranked_entries()))
        if task.plan.is_batch:  # an untrained model has its hits too, but below the cutoff
            users.tallies.add("hits", int(ranked_entries().any()))
        best, depth = top(order, task.reads_lists), task.depth
        assert depth is not None and best.values is not None
        ranked = best.offsets, best.items, best.values, TieOrder.INPUT
        first = Found(*kernels.place(*ranked, truth.offsets, best.find(truth)[0]))
        if k <= depth:
            return first
        last, next_ = best.values[depth - 1 :: k], best.values[depth::k]
        crosses = (last == next_) & (best.items.keys[depth::k] != EMPTY)
        if not crosses.any():
            return first
        # Only entries in the tie are counted. Those below it are left out, as without a tie, since
        # a user who retires early is never seen to have one.
        in_tie = crosses[truth.rows] & ranked_entries()
        scores = scorer.pairs(rows, cells_of(truth.where(in_tie)))
        in_tie[in_tie] = rankable.ties(order).rounded(scores) == last[truth.rows[in_tie]]
        if not in_tie.any():
            return first
        tied = counted(scorer.tied_ranks, order, np.flatnonzero(truth.count(in_tie)), in_tie)
        return _in_order(first.at(~in_tie[first.entry]), tied)

    def shown(order: Order) -> Shown:
        best = top(order, True)
        at = np.flatnonzero(best.items.keys != EMPTY)
        user, items = best.rows[at], rankable.ids[best.items.keys[at]]
        return Shown(user, at - best.offsets[user] + 1, items, np.ones(len(at), bool))

    def scores() -> Floats:
        known, entries = np.zeros(len(truth.items)), ranked_entries()
        products = scorer.pairs(rows, cells_of(truth.where(entries)))
        known[entries] = reported(task, rows[truth.rows[entries]], products)
        return known

    return Matched(users, len(rankable) - seen.lengths, cache(found), cache(shown), scores=scores)


def scored_lists(
    task: RankingTask,
    rankable: RankableItems,
    scorer: Scorer,
    pools: Pools | None,
    rows: Ints,
    users: Users,
    seen: Lists,
) -> Lists:
    """Score a few items per user. Where it matters, they stand in the order of the model's columns."""
    if pools is None:
        ties = rankable.ties(task.plan.rules.order)
        cells, scores = scorer.top(rows, task.depth or len(rankable), cells_of(seen), ties)
    else:
        cells = cells_of(pools.of(users, seen))
        scores = scorer.pairs(rows, cells)
    with naming(users.ids, rankable):
        for bad in np.flatnonzero(np.isnan(scores) & scorer.complete):
            raise NoScore(cells.rows[bad], cells.columns[bad])
    scores = reported(task, rows[cells.rows], scores)
    at: Ints | slice = slice(None)
    if any(resolved.rules.order.ties == TieOrder.INPUT for resolved in task.plan.metrics):
        at = np.lexsort((cells.columns, cells.rows))
    lists = Lists(users.ids, cells.offsets, rankable.ids[cells.columns[at]], scores[at])
    return lists.where(~np.isnan(scores[at]))


def reported(task: RankingTask, rows: Ints, scores: Floats) -> Floats:
    """Return the model's own scores. A back end's only have their order, and maybe another sign."""
    assert isinstance(task.model, Model)
    return task.model._reported(rows, scores)


def cells_of(places: Lists) -> Cells:
    return Cells(places.offsets, places.items.keys)


def _in_order(*parts: Found) -> Found:
    found = Found(*map(np.concatenate, zip(*parts, strict=True)))
    return found.at(np.lexsort((found.rank, found.user)))


@contextmanager
def naming(users: Ids, rankable: RankableItems) -> Iterator[None]:
    try:
        yield
    except NoScore as error:
        row, place = error.args
        raise InputError(
            f"The score is NaN for user {users[row : row + 1].sample()}, item "
            f"{rankable.ids[place : place + 1].sample()}. A NaN has no rank: fix the model, or give "
            "such items -inf to rank them last."
        ) from None
