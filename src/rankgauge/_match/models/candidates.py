"""Whom a model must rank in one evaluation, and over which items, whichever way it scores."""

import threading

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ALMOST, EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Order
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._core.types import Bools, Ints
from rankgauge._match.backends.scorer import Ties
from rankgauge._match.lists import Users, look_up, tally_items
from rankgauge._match.models.names import Named, check_overlap, model_items
from rankgauge._match.models.split_ids import renumbered
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._metrics.batch import relevant_entries
from rankgauge._metrics.expected import check_expectable


class RankableItems:
    """The items that may be ranked. An item's place is where its score stands in a row."""

    def __init__(self, items: Lookup, columns: Ints, may_round: bool = True) -> None:
        self._may_round = may_round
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

    def places_of_columns(self, columns: Ints) -> Ints:
        return self._places[columns]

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
            return Ties(*self._orders[order.ties], order.float32 and self._may_round)


def by_value(ids: Ids) -> Ints:
    """Return the order of distinct ids: integers first, and then text."""
    if ids.spans is None:
        return np.argsort(ids.keys)
    whole, at = np.array([0, len(ids)], np.int64), np.arange(len(ids), dtype=np.int64)
    return kernels.place(whole, ids, np.zeros(len(ids)), TieOrder.VALUE_ASCENDING, whole, at)[1]


class RankingTask:
    def __init__(
        self, model: Named, users: Ids, plan: Plan, workers: Workers, may_round: bool = True
    ) -> None:
        self.model, self.users, self.plan = model, users, plan
        self.workers, self.stopped = workers, workers.stopped
        self.may_round = may_round  # see `Model._may_round`
        self.exclude_seen = plan.settings.exclude_seen
        self.tallies = Tallies()
        self.rows = np.arange(len(self.users), dtype=np.int64)
        if plan.only is not None:
            self.rows = np.flatnonzero(plan.only.find(self.users) >= 0)
        self.pools = plan.candidates if isinstance(plan.candidates, UserItems) else None
        self.has_pools = self.pools is not None or plan.negatives is not None
        cutoffs = [m.depth for m in plan.metrics] + [*plan.exposure_cutoffs]
        # The lowest rank that matters, or None if all do.
        self.depth = None if None in cutoffs else max(k or 0 for k in cutoffs)
        self.is_expected = plan.negatives is not None and plan.negatives.expected
        self.reads_lists = bool(plan.exposure_cutoffs) or any(m.reads_lists for m in plan.metrics)
        if self.is_expected:
            check_expectable(plan.metrics)
            self.depth, self.reads_lists = None, False
        has_work = self._has_work(self.users[self.rows])
        self.busy, self.idle = self.rows[has_work], self.rows[~has_work]

    def list_for(self, wanted: Lookup) -> None:
        """Make whole lists for these users, whatever the truth holds."""
        self.rows = self.busy = self.rows[wanted.find(self.users[self.rows]) >= 0]
        self.idle, self.reads_lists = self.rows[:0], True

    def rankable(self, n_items: int) -> RankableItems:
        items, candidates = model_items(self.model, n_items, self.plan), self.plan.candidates
        columns = np.arange(n_items, dtype=np.int64)
        if self.model._item_ids is None:
            self.tallies.remark("doubt doubtful_ids", *renumbered(self.model, items, self.plan))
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
        return RankableItems(items, columns, self.may_round)

    def look_up(self, rankable: RankableItems, rows: Ints) -> tuple[Users, Lists]:
        """Return the users' truth and train, and the places of the items that they must not get."""
        users = look_up(self.users[rows], self.plan)
        known = rankable.items.find(users.truth.items)
        if not self.model._serves_all:  # whose unknown items are the new ones, noted already
            tally_items(users.tallies, "unknown_items", users.truth, known < 0)
        tally_items(users.tallies, "ids_almost_match", users.truth, known == ALMOST)
        if self.plan.candidates is not None and self.plan.negatives is None:
            self._tally_outside(rankable, users, known >= 0)
        if users.history is None or not self.exclude_seen:
            return users, Lists.empty(users.ids)
        seen = rankable.places(users.history)
        is_rankable = seen.items.keys != EMPTY
        if not is_rankable.all():
            almost = rankable.items.find(users.history.items) == ALMOST
            tally_items(users.tallies, "ids_almost_match", users.history, almost)
        return users, seen.where(is_rankable)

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
        if not len(plan.truth.users):
            return np.zeros(len(users), bool)
        rows = plan.truth.users.find(users)
        known, rows = rows >= 0, np.maximum(rows, 0)

        def has(truth: Lists, min_grade: float) -> Bools:
            entries = relevant_entries(truth, min_grade)
            return known & ((truth.lengths if entries is None else truth.count(entries))[rows] > 0)

        busy = np.zeros(len(users), bool)
        for rules, min_grade in {
            (m.rules, 0 if m.reads_judged else m.min_grade) for m in plan.metrics
        }:
            truth = plan.graded(plan.truth.lists, rules)
            listed, has_truth = np.ones_like(busy), has(truth, -np.inf)
            counted = rules.counts(rules.classify(listed, has_truth, has(truth, rules.min_grade)))
            busy |= counted if self.reads_lists else counted & has(truth, min_grade)
        return busy
