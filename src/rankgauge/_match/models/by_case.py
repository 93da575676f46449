"""A model with a row for each user, against a truth with a row for each case."""

from copy import copy

import numpy as np

from rankgauge._core.cases import Owners
from rankgauge._core.ids import Ids
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.repeated import Repeated
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.truth import UserItems, no_user_in_common


class ByCase(Model):
    """Each of a user's cases gets that user's ranking."""

    def __init__(self, model: Model, users: Ids, truth: UserItems) -> None:
        rows = Owners(users).find(truth.users.ids)
        if not (rows >= 0).any():
            raise no_user_in_common("the model", users, truth.name, truth.owners.ids)
        # By the model's rows, since a back end is asked for them in rising order.
        at = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
        self._model, self._users, self._rows = model, users, rows[at]
        self.cases, self._item_ids = truth.users.ids[at], model._item_ids

    @property
    def _shape(self) -> tuple[int, int | None]:
        return len(self._rows), self._model._shape[1]

    def _reported(self, rows: Ints, scores: Floats) -> Floats:
        return self._model._reported(self._rows[rows], scores)

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        own = copy(task)
        own.model, own.users = self._model, self._users
        own.rows, own.busy = np.unique(self._rows[task.rows]), self._rows[task.busy]
        rankable, scorer = self._model._scorer(own)
        return rankable, Repeated(scorer, self._rows)
