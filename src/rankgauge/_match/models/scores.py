"""Any model at all, as a matrix of scores or a function that gives a block of it."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.blocks import rows_per_block
from rankgauge._match.backends.devices import is_tensor, matrix_scorer
from rankgauge._match.backends.scorer import Cells, Scorer, Ties
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model, id_map, labels, real_array, unmasked
from rankgauge._read.arrays import as_array, is_sparse


class Scores(Model):
    """A score for every user and item, higher being better.

    `scores` is a users x items matrix or tensor, or a function that takes an array of row numbers
    and returns those users' rows. The function is called on the caller's thread, a few users at a
    time, and only for users who need scoring. `user_ids` and `item_ids` give the id of each row and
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
            if is_tensor(scores):
                scores = real_tensor(scores, "scores", 2).detach()
            else:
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
            return self._scores.shape[0], self._scores.shape[1]
        users, items = self._user_ids, self._item_ids
        return None if users is None else len(users), None if items is None else len(items)

    @property
    def _is_dense(self) -> bool:
        return not (callable(self._scores) or is_sparse(self._scores))

    @property
    def _is_bare(self) -> bool:
        """Whether it is a dense matrix without ids."""
        return self._is_dense and self._user_ids is None and self._item_ids is None

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        width, early, device = self._shape[1], [], task.plan.settings.device
        if width is None:  # only the function knows, and it is asked for no user twice
            early = [self._block(task.busy[:1] if len(task.busy) else np.zeros(1, np.int64), None)]
            width = early[0].shape[1]
        rankable = task.rankable(width)
        if self._is_dense:
            return rankable, matrix_scorer(self._scores, rankable.columns, device)

        def fetch(rows: Ints) -> Scorer:
            blocks = [early.pop()] if early else []
            if len(rows) > len(blocks):
                blocks.append(self._block(rows[len(blocks) :], width))
            return matrix_scorer(_joined(blocks), rankable.columns, device, rows)

        return rankable, _OnDemand(fetch, rows_per_block(width))

    def _block(self, rows: Ints, n_items: int | None) -> Any:
        """Return some users' scores in an array or a tensor that the function cannot change."""
        block = self._scores(rows.copy()) if callable(self._scores) else self._scores[rows]
        if is_sparse(block):
            block = block.toarray()
        if not is_tensor(block):
            block = as_array(unmasked(block), "The block of scores")
        fits = block.ndim == 2 and len(block) == len(rows) and n_items in (None, block.shape[1])
        if not fits or (block.is_complex() if is_tensor(block) else block.dtype.kind not in "biuf"):
            raise InputError(
                f"Asked for {len(rows):,} users, the scores function returned a block of the shape "
                f"{tuple(block.shape)} and the type {block.dtype}. It must return numbers of the "
                f"shape ({len(rows)}, {n_items or 'items'}): a row per user and a column per item."
            )
        if is_tensor(block):
            return block.detach().clone()
        return block.copy() if callable(self._scores) else block


class _OnDemand(Scorer):
    """Scores that exist only a batch at a time."""

    deepest_top, complete = 0, True

    def __init__(self, fetch: Callable[[Ints], Scorer], most_rows: int) -> None:
        self._fetch, self.most_rows = fetch, most_rows

    def fetched(self, rows: Ints) -> Scorer:
        return self._fetch(rows)

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        return self._fetch(rows).top(rows, k, hidden, ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return self._fetch(rows).ranks(rows, targets, hidden, ties)

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return self._fetch(rows).pairs(rows, cells)


def real_tensor(tensor: Any, name: str, ndim: int) -> Any:
    """Check a tensor as `real_array` does, and leave it where it is."""
    if tensor.ndim != ndim or tensor.is_complex() or tensor.is_quantized:
        fix = ""
        if tensor.ndim == 3 and name in ("logits", "scores"):
            fix = f" If it is batch x positions x items, pass the last position: {name}[:, -1]."
        raise InputError(
            f"{name} has the shape {tuple(tensor.shape)} and the type {tensor.dtype}, and must be a "
            f"{'matrix' if ndim == 2 else 'vector'} of numbers.{fix}"
        )
    return tensor


def _joined(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    return (sys.modules["torch"].cat if is_tensor(blocks[0]) else np.concatenate)(blocks)
