"""Who and what a model must rank in one evaluation, whichever way it scores."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import ALMOST, EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools, Ints
from rankgauge._matching import Matched, Users, look_up, match, tally_items
from rankgauge._metrics.batch import relevant_entries
from rankgauge._models.model import Model
from rankgauge._models.shelf import Shelf, check_overlap, model_items, model_users
from rankgauge._plan import Plan
from rankgauge._read.context import BATCH_ITEMS, Reading
from rankgauge._truth import Held

Job = Callable[[], Matched]


class Lineup:
    def __init__(self, model: Model, plan: Plan, reading: Reading) -> None:
        self.model, self.plan, self.stopped = model, plan, reading.workers.stopped
        self.exclude_seen = plan.setting("exclude_seen", True)
        if plan.train is None and self.exclude_seen:
            raise ConfigError(
                "A model must not rank what a user has already seen: pass train (--train FILE), or "
                "exclude_seen=False (--no-exclude-seen) to rank those items too."
            )
        self.tallies = Tallies()
        self.users = model_users(model, plan, reading.rows)
        self.rows = np.arange(len(self.users))
        if plan.only is not None:
            self.rows = np.flatnonzero(plan.only.find(self.users) >= 0)
        self.pools = plan.candidates if isinstance(plan.candidates, Held) else None
        cutoffs = [None if m.judged_only else m.k for m in plan.measures] + [*plan.exposure_cutoffs]
        # The lowest rank that matters, or None if all do.
        self.depth = None if None in cutoffs else max(k or 0 for k in cutoffs)
        self.reads_lists = bool(plan.exposure_cutoffs) or any(
            measure.metric.kind != "relevance" for measure in plan.measures
        )
        has_work = self._has_work(self.users[self.rows])
        self.busy, self._idle = self.rows[has_work], self.rows[~has_work]

    def stock(self, n_items: int) -> tuple[Lookup, Ints]:
        """Return the model's items, and the columns of those that may be ranked."""
        items, candidates = model_items(self.model, n_items, self.plan), self.plan.candidates
        if not isinstance(candidates, Ids):
            return items, np.arange(n_items)
        if not len(candidates):
            raise InputError("candidates is empty, so the model has nothing to rank.")
        check_overlap(items, candidates, "candidates", self.model)
        found = items.find(candidates)
        self.tallies.per_user("unknown_candidates", candidates, found < 0)
        return items, np.sort(found[found >= 0])

    def idle_jobs(self, shelf: Shelf) -> Iterator[Job]:
        """Account for the users with nothing to find, without scoring them."""

        def idle(rows: Ints) -> Matched:
            users, seen = self.look_up(shelf, rows)
            n = self.pool(shelf, users, seen).lengths if self.pools else len(shelf) - seen.lengths
            return replace(match(Lists.empty(users.ids), users, checks=False), n_listed=n)

        return (partial(idle, rows) for rows in split(self._idle, BATCH_ITEMS // 16 + 1))

    def look_up(self, shelf: Shelf, rows: Ints) -> tuple[Users, Lists]:
        """Return the users' truth and train, and the places of the items that they must not get."""
        users = look_up(self.users[rows], self.plan)
        known = shelf.items.find(users.truth.items)
        tally_items(users.tallies, "unknown_items", users.truth, known < 0)
        tally_items(users.tallies, "ids_almost_match", users.truth, known == ALMOST)
        if users.history is None or not self.exclude_seen:
            return users, Lists.empty(users.ids)
        seen = shelf.places(users.history)
        on_shelf = seen.items.keys != EMPTY
        if not on_shelf.all():
            almost = shelf.items.find(users.history.items) == ALMOST
            tally_items(users.tallies, "ids_almost_match", users.history, almost)
        return users, seen.where(on_shelf)

    def pool(self, shelf: Shelf, users: Users, seen: Lists) -> Lists:
        """Return the places of each user's own candidates, less the seen ones."""
        assert self.pools is not None
        wanted = self.pools.of(users.ids)[1]
        pools = shelf.places(wanted)
        tally_items(users.tallies, "unknown_candidates", wanted, pools.items.keys == EMPTY)
        return pools.where((pools.items.keys != EMPTY) & (seen.find(pools)[0] < 0))

    def match_places(self, shelf: Shelf, scored: Lists, users: Users) -> Matched:
        """Match scored places like any other lists. Their input order is the model's columns'."""
        assert scored.values is not None
        at: Ints | slice = slice(None)
        if any(measure.rules.order.ties == TieOrder.INPUT for measure in self.plan.measures):
            at = np.lexsort((shelf.columns[scored.items.keys], scored.rows))
        lists = Lists(
            users.ids, scored.offsets, shelf.ids[scored.items.keys[at]], scored.values[at]
        )
        return match(lists, users, checks=False)

    def shown_depth(self, shelf: Shelf, truth: Lists) -> int:
        """Say how many of the best items to keep: one past the cutoff shows a tie across it."""
        if self.depth is None:
            return len(shelf)
        # Moving judged items down within a tie brings as many others up.
        moves = self.reads_lists and any(m.rules.ties == "worst" for m in self.plan.measures)
        return min(self.depth + 1 + moves * int(truth.lengths.max()), len(shelf))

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
            (m.rules, 0 if m.metric.name == "judged" else m.min_grade) for m in plan.measures
        }:
            truth = plan.graded(plan.truth.lists, rules)
            listed, has_truth = np.ones_like(busy), has(truth, -np.inf)
            counted = rules.counts(rules.classify(listed, has_truth, has(truth, rules.min_grade)))
            busy |= counted if self.reads_lists else counted & has(truth, min_grade)
        return busy


def split(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
