"""Models that learn from train alone, and serve every user."""

from copy import copy
from numbers import Integral
from typing import Self

import numpy as np

from rankgauge._core.cases import owners
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.hashing import seeded
from rankgauge._core.ids import Ids
from rankgauge._match.backends.orders import Shared, Shuffled
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask, by_value
from rankgauge._match.models.model import Model
from rankgauge._match.plan import Plan


class Baseline(Model):
    """Its users and items are those of the evaluation, so one object serves any number of them."""

    _needs_train = False  # it has a message of its own
    _check_items = "A baseline ranks the items of train: check that the inputs belong together."

    @property
    def _shape(self) -> tuple[int, int]:
        assert self._user_ids is not None and self._item_ids is not None
        return len(self._user_ids), len(self._item_ids)

    def _fitted(self, plan: Plan) -> Self:
        if plan.train is None and self._learns(plan):
            raise ConfigError(f"{self!r} ranks the items of train: pass train (--train FILE).")
        if plan.train is not None and not len(plan.train.lists.items):
            raise InputError(f"train is empty, so {self!r} has nothing to learn from.")
        fitted = copy(self)
        fitted._user_ids, fitted._item_ids = _users(plan), _items(plan)
        return fitted

    def _learns(self, plan: Plan) -> bool:
        return True


class Popular(Baseline):
    """The items that the most users have in `train`, in one order for everyone.

    With a `window`, such as "7d" or a timedelta, only the rows within that span of train's last
    are counted, so `train` needs a time column. A user's seen items are still all of their train.

    >>> import rankgauge as rg
    >>> train = {"ann": ["a"], "bob": ["a", "b"], "cy": ["a", "b", "c"]}
    >>> rg.evaluate(Popular(), truth={"ann": ["b"], "new": ["b"]}, train=train, metrics="mrr")["mrr"]
    0.75
    """

    def __repr__(self) -> str:
        return "Popular()"

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable, popularity = task.rankable(self._shape[1]), task.plan.item_facts.popularity
        assert popularity is not None
        return rankable, Shared(popularity.count(rankable.ids).astype(np.float64))


class Random(Baseline):
    """The items of `train` in a random order for each user: the floor that any model must beat.

    A user's order depends on the seed, their id and the set of items, and on nothing else.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self._seed = checked_seed(seed)

    def __repr__(self) -> str:
        return f"Random(seed={self._seed})"

    def _learns(self, plan: Plan) -> bool:
        return plan.candidates is None

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable = task.rankable(self._shape[1])
        return rankable, Shuffled(seeded(owners(task.users), self._seed, "order"), len(rankable))


def checked_seed(seed: object) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise ConfigError(f"seed is {quoted(seed)}, and must be a whole number from 0 up.")
    return int(seed)


def _users(plan: Plan) -> Ids:
    """The truth's. Where lists are made without one: those asked for, or else all who are known."""
    if len(plan.truth.users):
        return plan.truth.users.ids
    if plan.only is not None:
        return plan.only.ids
    return Ids.concat([one.users.ids for one in plan.held]).distinct()


def _items(plan: Plan) -> Ids:
    """Train's items, a matrix's columns and any candidates, in an order that ignores the inputs'."""
    parts = [Ids.of_range(0, max(one.n_columns or 0 for one in plan.held))]
    if (popularity := plan.item_facts.popularity) is not None:
        parts.append(popularity.items.ids)
    if (candidates := plan.candidates) is not None:
        parts.append(candidates if isinstance(candidates, Ids) else candidates.lists.items)
    items = Ids.concat(parts).distinct()
    return items[by_value(items)].packed()
