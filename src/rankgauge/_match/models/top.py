"""A model's best items as lists, by the same steps that rank it for an evaluation."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rankgauge._core.ids import Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.rules import Order
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Ints
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.models.pools import Pools, pools_of
from rankgauge._match.models.rank import (
    batch_size,
    cells_of,
    naming,
    reported,
    scored_lists,
)


def top_jobs(model: Model, task: RankingTask) -> Iterator[Callable[[], tuple[Lists, Tallies]]]:
    """Yield jobs that each give some users' best items in order, with their scores."""
    rankable, scorer = model._scorer(task)
    pools = pools_of(task, rankable)
    for rows in in_parts(task.busy, batch_size(task, rankable, scorer, pools)):
        yield partial(_best, task, rankable, scorer.fetched(rows), pools, rows)


def _best(
    task: RankingTask, rankable: RankableItems, scorer: Scorer, pools: Pools | None, rows: Ints
) -> tuple[Lists, Tallies]:
    assert task.depth is not None
    users, seen = task.look_up(rankable, rows)
    k, order = min(task.depth, len(rankable)), task.plan.rules.order
    if pools is not None or not scorer.complete:
        lists = scored_lists(task, rankable, scorer, pools, rows, users, seen)
        lists = _cut(lists, k, order)
    else:
        with naming(users.ids, rankable):
            cells, scores = scorer.top(rows, k, cells_of(seen), rankable.ties(order))
        scores = reported(task, rows[cells.rows], scores)
        lists = Lists(users.ids, cells.offsets, rankable.ids[cells.columns], scores)
        lists = lists.where(cells.columns != EMPTY)
    if task.plan.rules.drops_own_id:  # for which the depth has one place to spare
        lists = lists.where(Lookup(lists.users).find(lists.items) != lists.rows)
        lists = lists.where(kernels.earlier(lists.rows) < task.plan.largest_cutoff)
    return lists, users.tallies


def _cut(lists: Lists, k: int, order: Order) -> Lists:
    assert lists.values is not None
    with np.errstate(over="ignore"):
        scores = lists.values.astype(np.float32).astype(float) if order.float32 else lists.values
    ranked, every = (lists.offsets, lists.items, scores), np.arange(len(scores), dtype=np.int64)
    _, at, rank, _, _ = kernels.place(*ranked, order.ties, lists.offsets, every)
    at = at[rank <= k]
    return Lists(lists.users, offsets_of(np.minimum(lists.lengths, k)), lists.items[at], scores[at])
