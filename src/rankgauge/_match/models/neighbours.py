"""implicit's nearest-neighbour models, which have no factors and are asked to `recommend`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._match.lists import Matched
from rankgauge._match.models.blocks import rows_per_block
from rankgauge._match.models.candidates import Job, RankableItems, RankingTask, split
from rankgauge._match.models.scorer import Model
from rankgauge._metrics.resolve import check_lists_suffice

_MASKED = -3e38  # implicit pads with the lowest float32


class Neighbours(Model):
    """Only items near a user's own have a score, so a list may be short or empty."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def _shape(self) -> tuple[None, int]:
        return None, self.model.similarity.shape[0]


def jobs(model: Neighbours, task: RankingTask) -> Iterator[Job]:
    if task.plan.train is None:
        raise ConfigError(
            "A nearest-neighbour model scores a user by their train items: pass train."
        )
    check_lists_suffice(
        task.plan.metrics,
        "A nearest-neighbour model gives such a list. To count the rest as 0, pass "
        "rankgauge.Scores(lambda rows: train[rows] @ model.similarity).",
    )
    rankable = RankableItems(*task.stock(model._shape[1]))
    yield from task.idle_jobs(rankable)
    size = min(rows_per_block(len(rankable.items)), 256)
    yield from (
        partial(_recommended, model, task, rankable, rows) for rows in split(task.busy, size)
    )


def _recommended(
    model: Neighbours, task: RankingTask, rankable: RankableItems, rows: Ints
) -> Matched:
    users, seen = task.look_up(rankable, rows)
    pools = None if task.pools is None else task.pool(rankable, users, seen)
    assert users.history is not None
    liked, n_items = _matrix(users.history, rankable), len(rankable.items)
    depth = n_items if task.depth is None else task.depth
    n, pending = min(depth + 1, n_items), np.arange(len(rows))
    parts, done = [], []
    # Ask for more until no item that was left out could reach the cutoff, even by a tie. Asking for
    # no more than the catalogue holds avoids implicit's padding with item 0.
    while len(pending):
        columns, scores = model.model.recommend(
            rows[pending], liked[pending], N=n, filter_already_liked_items=task.exclude_seen
        )
        real = (columns >= 0) & (scores > _MASKED)
        ids = Ids.of_keys(np.where(real, columns, EMPTY).astype(np.int64).ravel())
        lists = rankable.places(Lists(users.ids[pending], np.arange(len(pending) + 1) * n, ids))
        allowed = (lists.items.keys != EMPTY) & (seen.take(pending).find(lists)[0] < 0)
        if pools is not None:
            allowed &= pools.take(pending).find(lists)[0] >= 0
        sure = (allowed.reshape(-1, n) & (scores > scores.min(axis=1, keepdims=True))).sum(axis=1)
        enough = (sure >= depth) | ~real.all(axis=1) | (n == n_items)
        lists = replace(lists, values=scores.astype(np.float64).ravel()).where(allowed)
        parts.append(lists.take(np.flatnonzero(enough)))
        done.append(pending[enough])
        n, pending = min(4 * n, n_items), pending[~enough]
    scored = Lists.concat(parts).take(np.argsort(np.concatenate(done)))
    return task.match_places(rankable, scored, users)


def _matrix(history: Lists, rankable: RankableItems) -> Any:
    """Return the users' train rows, with a matrix's own values, which the model weighs by."""
    from scipy.sparse import csr_matrix

    columns = rankable.items.find(history.items)
    known = history.where(columns >= 0)
    values = np.ones(len(known.items)) if known.values is None else known.values
    shape = len(history), len(rankable.items)
    return csr_matrix((values, columns[columns >= 0], known.offsets), shape)
