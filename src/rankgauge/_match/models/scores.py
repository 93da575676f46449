"""Any model at all, as a matrix of scores or a function that gives a block of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError
from rankgauge._core.types import Ints
from rankgauge._match.backends.blocks import Given
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model, id_map, labels, real_array, unmasked
from rankgauge._read.arrays import as_array, is_sparse


class Scores(Model):
    """A score for every user and item, higher being better.

    `scores` is a users x items matrix, or a function that takes an array of row numbers and
    returns those users' rows. The function is called on the caller's thread, a few users at a time,
    and only for users who need scoring. `user_ids` and `item_ids` give the id of each row and
    column; without them, ids are positions, or a pandas table's labels.

    >>> import rankgauge as rg
    >>> rg.evaluate(Scores([[0.9, 0.5, 0.1]]), truth=[[1]], train=[[0]], metrics="mrr")["mrr"]
    1.0
    """

    def __init__(self, scores: Any, /, *, user_ids: Any = None, item_ids: Any = None) -> None:
        n_users = n_items = None
        if not callable(scores):
            user_ids = labels(scores, "index") if user_ids is None else user_ids
            item_ids = labels(scores, "columns") if item_ids is None else item_ids
            scores = scores.tocsr() if is_sparse(scores) else real_array(scores, "scores", 2)
            n_users, n_items = scores.shape
        self._scores = scores
        self._user_ids = id_map(user_ids, "user_ids", n_users, "rows of scores")
        self._item_ids = id_map(item_ids, "item_ids", n_items, "columns of scores")

    def __repr__(self) -> str:
        return f"Scores({'a function' if callable(self._scores) else self._shape})"

    @property
    def _shape(self) -> tuple[int | None, int | None]:
        if not callable(self._scores):
            return self._scores.shape  # type: ignore[no-any-return]
        users, items = self._user_ids, self._item_ids
        return None if users is None else len(users), None if items is None else len(items)

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        width, early = self._shape[1], []
        if width is None:  # only the function knows, and it is asked for no user twice
            early = [self._block(task.busy[:1] if len(task.busy) else np.zeros(1, np.int64), None)]
            width = early[0].shape[1]

        def fetch(rows: Ints) -> NDArray[Any]:
            if not early:
                return self._block(rows, width)
            rest = [self._block(rows[1:], width)] if len(rows) > 1 else []
            return np.concatenate([early.pop(), *rest])

        rankable = task.rankable(width)
        return rankable, Given(fetch, rankable.columns, width)

    def _block(self, rows: Ints, n_items: int | None) -> NDArray[Any]:
        """Return some users' scores in an array that is ours to write in."""
        block = self._scores(rows.copy()) if callable(self._scores) else self._scores[rows]
        if is_sparse(block):
            block = block.toarray()
        block = as_array(unmasked(block), "The block of scores")
        fits = block.ndim == 2 and len(block) == len(rows) and n_items in (None, block.shape[1])
        if not fits or block.dtype.kind not in "biuf":
            raise InputError(
                f"Asked for {len(rows):,} users, the scores function returned a block of the shape "
                f"{block.shape} and the type {block.dtype}. It must return numbers of the shape "
                f"({len(rows)}, {n_items or 'items'}): a row per user and a column per item."
            )
        return block.copy() if callable(self._scores) else block
