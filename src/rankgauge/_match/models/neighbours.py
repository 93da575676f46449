"""implicit's nearest-neighbour models and approximate indexes, which are asked to `recommend`."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.blocks import rows_per_block
from rankgauge._match.backends.scorer import Cells, Scorer, Ties
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model
from rankgauge._metrics.resolve import check_lists_suffice

_MASKED = -3e38  # implicit pads with the lowest float32


class Neighbours(Model):
    """Only items near a user's own have a score, so a list may be short or empty."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __repr__(self) -> str:
        return type(self.model).__name__

    @property
    def _shape(self) -> tuple[int | None, int]:
        return None, self.model.similarity.shape[0]

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        if task.plan.train is None:
            raise ConfigError(
                "A nearest-neighbour model scores a user by their train items: pass train."
            )
        check_lists_suffice(
            task.plan.metrics,
            "A nearest-neighbour model gives such a list. To count the rest as 0, pass "
            "rankgauge.Scores(lambda rows: train[rows] @ model.similarity).",
        )
        rankable = task.rankable(self._shape[1])
        return rankable, _Recommended(self.model, task, rankable)


class Approximate(Neighbours):
    """A factor model behind Faiss, Annoy or NMSLIB, whose search may miss its best items."""

    @property
    def _shape(self) -> tuple[int, int]:
        return self.model.model.user_factors.shape[0], self.model.model.item_factors.shape[0]

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        check_lists_suffice(
            task.plan.metrics,
            "An approximate index gives such a list. For the exact model, pass model.model.",
        )
        rankable = task.rankable(self._shape[1])
        return rankable, _Recommended(self.model, task, rankable, approximate=True)


class _Recommended(Scorer):
    deepest_top, complete = 0, False

    def __init__(
        self, model: Any, task: RankingTask, rankable: RankableItems, approximate: bool = False
    ) -> None:
        self._approximate = approximate
        self._model, self._task, self._rankable = model, task, rankable
        self.most_rows = min(rows_per_block(len(rankable.items)), 256)

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties | None) -> tuple[Cells, Floats]:
        liked, n_items, seen = self._liked(rows), len(self._rankable.items), hidden.as_lists()
        if self._approximate:  # its list depends on how many it is asked for
            k = k if self._task.has_pools else min(k, self._task.depth or k)
        n = min(k if self._approximate else k + 1, n_items)
        pending, parts = np.arange(len(rows), dtype=np.int64), []
        # Ask for more until no item that was left out could reach the cutoff, even by a tie. Asking
        # for no more than the catalogue holds avoids implicit's padding with item 0.
        while len(pending):
            columns, scores = self._model.recommend(
                rows[pending],
                liked[pending],
                N=n,
                filter_already_liked_items=self._task.exclude_seen,
            )
            real = (columns >= 0) & (scores > _MASKED)
            places = self._rankable.places_of_columns(np.where(real, columns, EMPTY))
            lists = Cells.of_matrix(places).as_lists(Ids.of_keys(pending))
            allowed = (lists.items.keys != EMPTY) & (seen.take(pending).find(lists)[0] < 0)
            untied = self._approximate or scores > scores.min(axis=1, keepdims=True)
            sure = allowed.reshape(-1, n) & untied
            enough = (sure.sum(axis=1) >= k) | ~real.all(axis=1) | (n == n_items)
            lists = replace(lists, values=scores.astype(np.float64).ravel()).where(allowed)
            parts.append(lists.take(np.flatnonzero(enough)))
            n, pending = min(4 * n, n_items), pending[~enough]
        scored = Lists.concat(parts)
        scored = scored.take(np.argsort(scored.users.keys))
        return Cells(scored.offsets, scored.items.keys), np.asarray(scored.values)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        raise AssertionError("Only a complete scorer is asked for ranks.")

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        none = Cells(np.zeros_like(cells.offsets), cells.columns[:0])
        scored, scores = self.top(rows, len(self._rankable.items), none, None)
        at = scored.as_lists().find(cells.as_lists())[0]
        return np.append(scores, np.nan)[np.maximum(at, -1)]

    def _liked(self, rows: Ints) -> Any:
        """Return the users' train rows, with a matrix's own values, which the model weighs by."""
        from scipy.sparse import csr_matrix

        if self._task.plan.train is None:
            return csr_matrix((len(rows), len(self._rankable.items)), dtype=np.float64)
        history, items = self._task.plan.train.of(self._task.users[rows])[1], self._rankable.items
        columns = items.find(history.items)
        known = history.where(columns >= 0)
        values = np.ones(len(known.items)) if known.values is None else known.values
        return csr_matrix((values, columns[columns >= 0], known.offsets), (len(rows), len(items)))
