"""Whom a model must rank in one evaluation, and over which items, whichever way it scores."""

import threading

import numpy as np

from rankgauge._core.cases import are_cases
from rankgauge._core.errors import ConfigError, InputError, counted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ALMOST, EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools, Ints
from rankgauge._match.backends.scorer import Ties
from rankgauge._match.lists import Users, look_up, tally_items
from rankgauge._match.models.by_case import ByCase
from rankgauge._match.models.model import Model
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems, check_within
from rankgauge._metrics.batch import relevant_entries
from rankgauge._read.context import ReadContext, RowUsers

_WHERE = (
    "to rankgauge.Factors or Scores, as in Factors(model.user_factors, model.item_factors, "
    "user_ids=..., item_ids=...), or save arrays of those names in the .npz file."
)
_NAME_USERS = f"Pass user_ids= {_WHERE}"


class RankableItems:
    """The items that may be ranked. An item's place is where its score stands in a row."""

    def __init__(self, items: Lookup, columns: Ints) -> None:
        self.items = items  # all of the model's, by column
        self.columns = columns  # by place
        self.ids = items.ids[columns]
        self._places = np.full(len(items) + 2, EMPTY, np.int64)  # the last two: ALMOST and ABSENT
        self._places[columns] = np.arange(len(columns), dtype=np.int64)
        self._orders: dict[TieOrder, tuple[Ints, Ints]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.columns)

    def places(self, lists: Lists) -> Lists:
        """Replace each item by its place, which is -1, an empty slot, for one that may not be ranked."""
        places = self._places[self.items.find(lists.items)]
        return Lists(lists.users, lists.offsets, Ids.of_keys(places))

    def ties(self, order: Order) -> Ties:
        with self._lock:
            if order.ties not in self._orders:
                # By falling column, since ids are mostly near their order then, and sort quickly.
                whole, at = np.array([0, len(self)], np.int64), np.arange(len(self), dtype=np.int64)
                places = at if order.ties == TieOrder.INPUT else at[::-1]
                ranked = whole, self.ids[places], np.zeros(len(self)), order.ties
                by_priority, priority = places[kernels.place(*ranked, whole, at)[1]], at.copy()
                priority[by_priority] = at
                self._orders[order.ties] = priority, by_priority
            return Ties(*self._orders[order.ties], order.float32)


def model_users(model: Model, plan: Plan, rows: RowUsers) -> Ids:
    """Name the model's rows, and check them against inputs that are given by position."""
    n, n_items = model._shape
    if model._user_ids is not None:
        return model._user_ids
    held = plan.held
    if n is None and plan.row_cases is not None:
        n = len(plan.row_cases) - rows.first
    if n is None and rows.given is not None:
        raise ConfigError(
            "users= names a model's rows, and this model does not say how many it has. To score "
            "some of its users pass only=, and to name the rows of a function pass user_ids=."
        )
    if n == 0:
        raise InputError("There are no users: the model has no rows.")
    n = _rows_implied(held) - rows.first if n is None else n
    if rows.whole and rows.given is None:
        for one in held:
            if not one.positional:
                check_within(one.owners.ids, one.name, n, "the model", _NAME_USERS)
            elif len(one.users) != n:
                transposed = one.n_columns == n or len(one.users) == n_items
                raise InputError(
                    f"The model has {counted(n, 'user')} and {one.name} has "
                    f"{counted(len(one.users), 'row')}. They pair by position, so they must be "
                    "equally many. "
                    + (
                        "Is one transposed, or are users and items swapped?"
                        if transposed
                        else "If the model lacks some users, pass user_ids=."
                    )
                )
    rows.expect(n)
    return rows.take(n)


def model_items(model: Model, n: int, plan: Plan) -> Lookup:
    """Name the model's columns, and check that the other inputs speak of the same items."""
    items = Lookup(Ids.of_range(0, n) if model._item_ids is None else model._item_ids)
    if not n:
        raise InputError("The model has no items.")
    for one in plan.held:
        if model._item_ids is None and one.n_columns not in (None, n):
            raise InputError(
                f"The model has {counted(n, 'item')} and {one.name} has {one.n_columns:,} columns. "
                "They pair by position, so they must be equally many. If the model lacks some "
                "items, pass item_ids=."
            )
        if model._item_ids is not None and one.n_columns == n:
            _check_columns_are_ids(items, one)
        check_overlap(items, one.lists.items, one.name, model)
    return items


def _check_columns_are_ids(items: Lookup, matrix: UserItems) -> None:
    """Refuse what is most likely the matrix that a model with id maps was trained on."""
    if (items.find(Ids.of_range(0, len(items))) < 0).any():
        raise InputError(
            f"{matrix.name} is a matrix, so its items are 0 to {len(items) - 1:,}, but the model's "
            f"item_ids are others: {items.ids.sample()}. Give {matrix.name} by id, as a table or a "
            "dict, or leave out item_ids and give everything by position."
        )


def check_overlap(items: Lookup, others: Ids, name: str, model: Model) -> None:
    if len(others) and not any((items.find(part) >= 0).any() for part in (others[:1000], others)):
        raise InputError(
            f"There is no item in common: the model has {items.ids.sample()}, and {name} has "
            f"{others.sample()}. "
            + (f"Pass item_ids= {_WHERE}" if model._item_ids is None else "Check item_ids.")
        )


def _rows_implied(held: list[UserItems]) -> int:
    """Count the users of a model that cannot say: the rows of a matrix, or else up to the last id."""
    for one in held:
        if one.positional:
            return len(one.users)
    ids = Ids.concat([one.owners.ids for one in held])
    n = int(ids.keys.max(initial=0)) + 1
    if ids.spans is not None or ids.keys.min(initial=0) < 0 or n > 2**28:
        raise InputError(
            f"The model's users are row numbers, but {held[0].name} has {held[0].users.ids.sample()}. "
            + _NAME_USERS
        )
    return n


class RankingTask:
    def __init__(self, model: Model, plan: Plan, context: ReadContext) -> None:
        self.model, self.plan, self.stopped = model, plan, context.workers.stopped
        self.exclude_seen = plan.settings.exclude_seen
        if plan.train is None and self.exclude_seen:
            raise ConfigError(
                "A model must not rank what a user has already seen: pass train (--train FILE), or "
                "exclude_seen=False (--no-exclude-seen) to rank those items too."
            )
        self.tallies = Tallies()
        self.users = model_users(model, plan, context.rows)
        if plan.truth.kinds and not are_cases(self.users):
            self.model = by_case = ByCase(model, self.users, plan.truth)
            self.users = by_case.cases
        self.rows = np.arange(len(self.users), dtype=np.int64)
        if plan.only is not None:
            self.rows = np.flatnonzero(plan.only.find(self.users) >= 0)
        self.pools = plan.candidates if isinstance(plan.candidates, UserItems) else None
        cutoffs = [None if m.judged_only else m.k for m in plan.metrics] + [*plan.exposure_cutoffs]
        # The lowest rank that matters, or None if all do.
        self.depth = None if None in cutoffs else max(k or 0 for k in cutoffs)
        self.reads_lists = bool(plan.exposure_cutoffs) or any(
            resolved.metric.needs.reads_lists for resolved in plan.metrics
        )
        has_work = self._has_work(self.users[self.rows])
        self.busy, self.idle = self.rows[has_work], self.rows[~has_work]

    def rankable(self, n_items: int) -> RankableItems:
        items, candidates = model_items(self.model, n_items, self.plan), self.plan.candidates
        columns = np.arange(n_items, dtype=np.int64)
        if isinstance(candidates, Ids):
            if not len(candidates):
                raise InputError("candidates is empty, so the model has nothing to rank.")
            check_overlap(items, candidates, "candidates", self.model)
            found = items.find(candidates)
            self.tallies.per_user("unknown_candidates", candidates, found < 0)
            columns = np.sort(found[found >= 0])
        if (padding := self.plan.settings.padding) is not None:
            columns = columns[padding.find(items.ids[columns]) < 0]
        if not len(columns):
            raise InputError("The model has nothing to rank but the padding.")
        return RankableItems(items, columns)

    def look_up(self, rankable: RankableItems, rows: Ints) -> tuple[Users, Lists]:
        """Return the users' truth and train, and the places of the items that they must not get."""
        users = look_up(self.users[rows], self.plan)
        known = rankable.items.find(users.truth.items)
        tally_items(users.tallies, "unknown_items", users.truth, known < 0)
        tally_items(users.tallies, "ids_almost_match", users.truth, known == ALMOST)
        if self.plan.candidates is not None:
            self._tally_outside(rankable, users, known >= 0)
        if users.history is None or not self.exclude_seen:
            return users, Lists.empty(users.ids)
        seen = rankable.places(users.history)
        is_rankable = seen.items.keys != EMPTY
        if not is_rankable.all():
            almost = rankable.items.find(users.history.items) == ALMOST
            tally_items(users.tallies, "ids_almost_match", users.history, almost)
        return users, seen.where(is_rankable)

    def pool(self, rankable: RankableItems, users: Users, seen: Lists) -> Lists:
        """Return the places of each user's own candidates, less the seen ones."""
        assert self.pools is not None
        wanted = self.pools.of(users.ids)[1]
        pools = rankable.places(wanted)
        tally_items(users.tallies, "unknown_candidates", wanted, pools.items.keys == EMPTY)
        return pools.where((pools.items.keys != EMPTY) & (seen.find(pools)[0] < 0))

    def shown_depth(self, rankable: RankableItems, truth: Lists) -> int:
        """Say how many of the best items to keep: one past the cutoff shows a tie across it."""
        if self.depth is None:
            return len(rankable)
        # Moving judged items down within a tie brings as many others up.
        moves = self.reads_lists and any(m.rules.ties == "worst" for m in self.plan.metrics)
        return min(self.depth + 1 + moves * int(truth.lengths.max()), len(rankable))

    def _tally_outside(self, rankable: RankableItems, users: Users, known: Bools) -> None:
        """Count the relevant items that the model has, but was not allowed to rank."""
        truth = self.plan.graded(users.truth, self.plan.rules)
        relevant = relevant_entries(truth, self.plan.rules.min_grade)
        wanted = known if relevant is None else known & relevant
        allowed = rankable.places(truth).items.keys != EMPTY
        if self.pools is not None:
            allowed &= self.pools.of(users.ids)[1].find(truth)[0] >= 0
        tally_items(users.tallies, "outside_candidates", truth, wanted & ~allowed)
        users.tallies.add("inside candidates", int((wanted & allowed).sum()))

    def _has_work(self, users: Ids) -> Bools:
        """Mark the users whose values depend on their ranking."""
        plan = self.plan
        rows = plan.truth.users.find(users)
        known, rows = rows >= 0, np.maximum(rows, 0)

        def has(truth: Lists, min_grade: float) -> Bools:
            entries = relevant_entries(truth, min_grade)
            return known & ((truth.lengths if entries is None else truth.count(entries))[rows] > 0)

        busy = np.zeros(len(users), bool)
        for rules, min_grade in {
            (m.rules, 0 if m.metric.needs.reads_judged else m.min_grade) for m in plan.metrics
        }:
            truth = plan.graded(plan.truth.lists, rules)
            listed, has_truth = np.ones_like(busy), has(truth, -np.inf)
            counted = rules.counts(rules.classify(listed, has_truth, has(truth, rules.min_grade)))
            busy |= counted if self.reads_lists else counted & has(truth, min_grade)
        return busy
