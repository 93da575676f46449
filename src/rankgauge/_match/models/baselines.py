"""Models that learn from train alone, and serve every user."""

from copy import copy
from dataclasses import replace
from datetime import timedelta
from typing import Self

import numpy as np

from rankgauge._core.cases import are_cases, owners
from rankgauge._core.errors import ConfigError, InputError, whole_number
from rankgauge._core.hashing import seeded
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.items import Popularity
from rankgauge._core.kernels.layout import ALMOST, EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._match.backends.orders import Shared, Shuffled
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.lists import tally_items
from rankgauge._match.models.candidates import RankableItems, RankingTask, by_value
from rankgauge._match.models.model import Model
from rankgauge._match.models.names import check_overlap
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._read.tables.columns import flag

_SOME_ITEMS = 10  # a train with fewer may share none with the candidates by chance


class Baseline(Model):
    """Its users and items are those of the evaluation, so one object serves any number of them."""

    _needs_train = False  # it has a message of its own
    _serves_all = True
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
        if not len(fitted._user_ids):
            raise ConfigError(f"{self!r} has no users of its own: name them with only= (--only).")
        return fitted

    def _learns(self, plan: Plan) -> bool:
        return True

    def _rankable(self, task: RankingTask) -> RankableItems:
        """Users who are all new are an error for other systems, and here a warning."""
        train, users = task.plan.train, task.plan.truth.owners.ids
        if train is not None and not (train.owners.find(users) >= 0).any():
            task.tallies.per_user("all_cold", users, np.ones(len(users), bool))
        if task.plan.item_facts.popularity is not None:
            self._check_candidates(task, task.plan.item_facts.popularity.items)
        return task.rankable(self._shape[1])

    def _check_candidates(self, task: RankingTask, in_train: Lookup) -> None:
        """Any candidate is one of its items, so one that is miswritten would just rank last."""
        candidates = task.plan.candidates
        if isinstance(candidates, UserItems):
            if len(in_train) >= _SOME_ITEMS:
                check_overlap(in_train, candidates.lists.items, candidates.name, self)
            almost = in_train.find(candidates.lists.items) == ALMOST
            tally_items(task.tallies, "ids_almost_match", candidates.lists, almost)
        elif candidates is not None:
            task.tallies.add("ids_almost_match", int((in_train.find(candidates) == ALMOST).sum()))


class Popular(Baseline):
    """The items that the most users have in `train`, in one order for everyone.

    With a `window`, such as "7d" or a timedelta, only the rows within that span of train's last
    are counted, so `train` needs a time column. A user's seen items are still all of their train.

    >>> import rankgauge as rg
    >>> train = {"ann": ["a"], "bob": ["a", "b"], "cy": ["a", "b", "c"]}
    >>> rg.evaluate(Popular(), truth={"ann": ["b"], "new": ["b"]}, train=train, metrics="mrr")["mrr"]
    0.75
    """

    def __init__(self, *, window: str | timedelta | None = None) -> None:
        self._window = None
        if window is not None:
            from rankgauge._read.times import duration

            self._window = duration(window, "window")

    def __repr__(self) -> str:
        return "Popular()" if self._window is None else f"Popular(window={self._window.text!r})"

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable = self._rankable(task)
        return rankable, Shared(self._counted(task).count(rankable.ids).astype(np.float64))

    def _counted(self, task: RankingTask) -> Popularity:
        plan = task.plan
        assert plan.train is not None and plan.item_facts.popularity is not None
        if self._window is not None:
            return self._recent(plan, plan.train, task.tallies)
        train = plan.train.lists
        if are_cases(train.users):  # a user with several rows counts once
            return _by_distinct_users(replace(train, users=owners(train.users)))
        return plan.item_facts.popularity

    def _recent(self, plan: Plan, train: UserItems, tallies: Tallies) -> Popularity:
        from rankgauge._read.logs.clock import PLAIN
        from rankgauge._read.times import within_last

        assert self._window is not None
        rows = None if plan.train_times is None else plan.train_times.rows()
        if rows is None:
            raise InputError(
                f"{self!r} counts the rows that are near train's last, and train has no time column. "
                f"Give it as a table or a file with one, name it with {flag('time')}, or leave out "
                "the window."
            )
        n_held = len(train.lists.items) + (0 if train.repeats is None else len(train.repeats.items))
        every = Lists(rows.users, np.arange(len(rows.users) + 1, dtype=np.int64), rows.items)
        if n_held != np.count_nonzero(every.emptied(plan.settings.padding).items.keys != EMPTY):
            raise InputError("train has changed since it was first read. Make a new Evaluator.")
        recent = np.flatnonzero(within_last(rows.times, self._window, "train"))
        if rows.times.form == PLAIN:
            tallies.remark(
                "doubt plain_times",
                f"The times of train are too small to be dates, and {self!r} took them for seconds. "
                "If they are not, write them as dates or as seconds.",
            )
        return _by_distinct_users(every.take(recent))


class Random(Baseline):
    """The items of `train` in a random order for each user: the floor that any model must beat.

    A user's order depends on the seed, their id and the set of items, and on nothing else.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self._seed = whole_number(seed, "seed", 0)

    def __repr__(self) -> str:
        return f"Random(seed={self._seed})"

    def _learns(self, plan: Plan) -> bool:
        return plan.candidates is None and plan.item_facts.catalog is None

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable = self._rankable(task)
        return rankable, Shuffled(seeded(owners(task.users), self._seed, "order"), len(rankable))


def _by_distinct_users(rows: Lists) -> Popularity:
    lists = rows.merged()
    return Popularity.of(lists.where(lists.is_first(None)), None)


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
    elif plan.item_facts.catalog is not None:
        parts.append(plan.item_facts.catalog.items.ids)
    if plan.negatives is not None and plan.candidates is not None:
        parts.append(plan.truth.lists.items)  # which join the negatives that were given
    if (candidates := plan.candidates) is not None:
        parts.append(candidates if isinstance(candidates, Ids) else candidates.lists.items)
    items = Ids.concat(parts).distinct()
    return items[by_value(items)].packed()
