"""Ranking a model that gives blocks of scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.types import Ints, Reals
from rankgauge._match.lists import Matched, Users
from rankgauge._match.models.blocks import Best, found_in, prepared, rows_per_block, shown_of
from rankgauge._match.models.candidates import Job, RankableItems, RankingTask, split
from rankgauge._match.models.scorer import precision_of
from rankgauge._match.models.scores import Scores
from rankgauge._metrics.batch import Found, Shown


def jobs(model: Scores, task: RankingTask) -> Iterator[Job]:
    """Blocks are fetched here, on the caller's thread, since a user's function may need that."""
    rest, n_items = task.busy, model._shape[1]
    fetched = []
    if n_items is None:  # only the function knows
        block = model._block(rest[:1] if len(rest) else np.zeros(1, np.int64), None)
        fetched, rest, n_items = [(rest[:1], block)][: len(rest)], rest[1:], block.shape[1]
    rankable = RankableItems(*task.stock(n_items))
    yield from task.idle_jobs(rankable)
    later = ((rows, model._block(rows, n_items)) for rows in split(rest, rows_per_block(n_items)))
    for rows, block in chain(fetched, later):
        yield partial(_ranked, task, rankable, rows, block)


def match_block(
    task: RankingTask, rankable: RankableItems, users: Users, seen: Lists, block: Reals
) -> Matched:
    """Match users by their score at each place. The block is written in."""
    truth = rankable.places(users.truth)

    def found(order: Order) -> Found:
        return found_in(prepared(block, seen, order.float32), truth, rankable.priority(order.ties))

    def shown(order: Order) -> Shown:
        k = task.shown_depth(rankable, truth)
        best = Best.of(prepared(block, seen, order.float32), k, rankable.priority(order.ties))
        return shown_of(best.lists(users.ids, rankable.by_priority(order.ties)), rankable)

    return Matched(users, len(rankable) - seen.lengths, cache(found), cache(shown))


def _ranked(task: RankingTask, rankable: RankableItems, rows: Ints, block: NDArray[Any]) -> Matched:
    users, seen = task.look_up(rankable, rows)
    if task.pools is not None:
        pools = task.pool(rankable, users, seen)
        scores = block[pools.rows, pools.items.keys].astype(np.float64)
        for at in np.flatnonzero(np.isnan(scores)):
            raise _nan(users.ids, pools.rows[at], rankable, pools.items.keys[at])
        return task.match_places(rankable, replace(pools, values=scores), users)
    block = block if len(rankable) == block.shape[1] else block[:, rankable.columns]
    block = np.require(block, precision_of(block), ["C", "A", "W"])
    block[seen.rows, seen.items.keys] = 0  # what a model says of a seen item is never read
    if np.isnan(block.max()):
        row, place = np.argwhere(np.isnan(block))[0]
        raise _nan(users.ids, row, rankable, place)
    return match_block(task, rankable, users, seen, block)


def _nan(users: Ids, row: int, rankable: RankableItems, place: int) -> InputError:
    return InputError(
        f"The score is NaN for user {users[row : row + 1].sample()}, item "
        f"{rankable.ids[place : place + 1].sample()}. A NaN has no rank: fix the model, or give such "
        "items -inf to rank them last."
    )
