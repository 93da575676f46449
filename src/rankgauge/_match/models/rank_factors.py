"""Ranking a factor model, by the cheapest way that is exact."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.types import Ints
from rankgauge._match.lists import Matched
from rankgauge._match.models import blocks
from rankgauge._match.models.candidates import Job, RankableItems, RankingTask, split
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.rank_scores import match_block
from rankgauge._match.models.top import TILE_USERS, Vectors
from rankgauge._metrics.batch import Found, Shown
from rankgauge._read.context import BATCH_ITEMS

_DEEPEST = 1024  # for larger cutoffs, counting better scores is faster than keeping the best


def jobs(model: Factors, task: RankingTask) -> Iterator[Job]:
    items, columns = task.stock(model._shape[1])
    vectors = Vectors(model, task.rows, task.users[task.rows], columns, items.ids[columns])
    rankable = RankableItems(items, vectors.columns)
    rounds = model._dtype != np.float32 and any(m.rules.float32 for m in task.plan.metrics)
    if task.pools is not None:
        way, size = _pooled, max(BATCH_ITEMS // int(task.pools.lists.lengths.mean() + 1), 1)
    elif task.depth is None or task.depth > _DEEPEST or rounds:
        way, size = _counted, blocks.rows_per_block(len(rankable))
    else:  # larger batches hold the GIL less, but there must be enough to go round the threads
        way, size = _topped, TILE_USERS * (8 if len(task.busy) >= 64 * TILE_USERS else 4)
    yield from task.idle_jobs(rankable)
    yield from (partial(way, task, rankable, vectors, rows) for rows in split(task.busy, size))


def _pooled(task: RankingTask, rankable: RankableItems, vectors: Vectors, rows: Ints) -> Matched:
    users, seen = task.look_up(rankable, rows)
    pools = task.pool(rankable, users, seen)
    return task.match_places(rankable, replace(pools, values=vectors.pairs(rows, pools)), users)


def _counted(task: RankingTask, rankable: RankableItems, vectors: Vectors, rows: Ints) -> Matched:
    return match_block(task, rankable, *task.look_up(rankable, rows), vectors.block(rows))


def _topped(task: RankingTask, rankable: RankableItems, vectors: Vectors, rows: Ints) -> Matched:
    """Keep each user's best items. Where a tie crosses the cutoff, count to measure it whole."""
    users, seen = task.look_up(rankable, rows)
    truth, depth = rankable.places(users.truth), task.depth
    k, is_blank = task.shown_depth(rankable, truth), vectors.is_blank(rows)
    scanned = np.flatnonzero(~is_blank | task.reads_lists)
    assert depth is not None

    @cache
    def best(ties: TieOrder) -> Lists:
        kept = vectors.top(
            rows[scanned], seen.take(scanned), k, rankable.priority(ties), task.stopped
        )
        return kept.lists(users.ids[scanned], rankable.by_priority(ties))

    def among(at: Ints, part: Found) -> Found:
        """Renumber what was found for some of the users."""
        start = truth.offsets[at] - (np.cumsum(truth.lengths[at]) - truth.lengths[at])
        return part._replace(user=at[part.user], entry=part.entry + start[part.user])

    def found(order: Order) -> Found:
        top, wanted, priority = best(order.ties), truth.take(scanned), rankable.priority(order.ties)
        assert top.values is not None
        ranked = top.offsets, top.items, top.values, TieOrder.INPUT
        first = among(scanned, Found(*kernels.place(*ranked, wanted.offsets, top.find(wanted)[0])))
        again = is_blank.copy()
        if k > depth:
            last, next_ = top.values[depth - 1 :: k], top.values[depth::k]
            again[scanned] |= (last == next_) & (next_ > -np.inf)
        if not again.any():
            return first
        at = np.flatnonzero(is_blank)
        equals = blocks.found_among_equals(truth.take(at), seen.take(at), priority)
        parts = [first.at(~again[first.user]), among(at, equals)]
        for at in split(np.flatnonzero(again & ~is_blank), blocks.rows_per_block(len(rankable))):
            if not task.stopped.is_set():
                block = blocks.prepared(vectors.block(rows[at]), seen.take(at), False)
                parts.append(among(at, blocks.found_in(block, truth.take(at), priority)))
        return blocks.in_order(Found(*map(np.concatenate, zip(*parts, strict=True))))

    def shown(order: Order) -> Shown:
        return blocks.shown_of(best(order.ties), rankable)

    return Matched(users, len(rankable) - seen.lengths, cache(found), cache(shown))
