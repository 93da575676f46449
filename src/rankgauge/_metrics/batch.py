"""What a metric sees: some users' lists, matched against their truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.items import ItemFacts
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.threads import lazy
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._metrics.view import View, earlier, read_only, stretches


class Found(NamedTuple):
    """The truth's items that are in the lists, by user and then rank, as `place` returns them."""

    user: Ints
    entry: Ints  # the position in the batch's truth
    rank: Ints
    above: Ints  # items with a better score
    tied: Ints  # items with the same score, this one included

    def at(self, index: Ints | Bools) -> "Found":
        return Found(*(column[index] for column in self))


class Shown(NamedTuple):
    """Every slot of the lists, by user and then rank."""

    user: Ints
    rank: Ints
    item: Ids
    first: Bools  # false for an item that the user has at a better rank too


@dataclass(frozen=True, eq=False)
class Batch:
    """Some users' lists, matched against their truth. A metric returns one float for each user.

    Custom metrics may rely on `hits`, `ideal`, `judged`, `shown`, `n_relevant` and `n_listed`.
    """

    found: Found
    truth: Lists  # values are grades; None stands for all 1
    n_listed: Ints
    """The number of items in each user's list."""
    slots: Callable[[], Shown]
    min_grade: float
    binary: bool
    item_facts: ItemFacts
    history: Lists | None
    averaged: bool = False

    @lazy
    def hits(self) -> View:
        """The relevant items in the lists."""
        return self._view(self.relevant)

    @lazy
    def judged(self) -> View:
        """The items in the lists that have a grade, 0 included."""
        return self.hits if self.is_judged is self.relevant else self._view(self.is_judged)

    @lazy
    def pooled(self) -> View:
        """The items in the lists that the truth names, even with a negative grade."""
        return self._view(None)

    @lazy
    def ideal(self) -> View:
        """The best possible lists: every relevant item, highest grade first."""
        truth = self.truth if self.gains is None else replace(self.truth, values=self.gains)
        truth = truth if self.relevant is None else truth.where(self.relevant)
        grades = np.ones(len(truth.items)) if self.gains is None else truth.values
        assert grades is not None
        user, entry, rank, _, _ = kernels.place(
            truth.offsets,
            truth.items,
            None if self.gains is None else grades,
            TieOrder.INPUT,
            truth.offsets,
            np.arange(len(grades), dtype=np.int64),
        )
        columns: dict[str, Callable[[], Any]] = {
            "user": lambda: user,
            "rank": lambda: rank,
            "item": lambda: truth.items[entry],
            "grade": lambda: grades[entry],
        }
        return View.of(len(truth), columns)

    def ideal_top(self, depth: int) -> View:
        """The same down to a rank, with grades alone. A long truth is not sorted further."""
        truth = self.truth
        if self.binary or truth.values is None or self.min_grade <= 0 or depth < 1:
            return self.ideal.top(depth)
        offsets, at = kernels.leading(truth.offsets, truth.values, depth, False, self.min_grade)
        grades = truth.values[at]
        user = np.arange(len(truth), dtype=np.int64).repeat(offsets[1:] - offsets[:-1])
        columns = {"user": lambda: user, "rank": lambda: earlier(user) + 1, "grade": lambda: grades}
        return View.of(len(truth), columns)

    @lazy
    def shown(self) -> View:
        """Every item in the lists. A repeated item has its grade at its best rank only."""
        slots, hits = self.slots(), self.hits

        def grade() -> Floats:
            grades = np.zeros(len(slots.user))
            at, present = _locate(slots.user, slots.rank, hits.user, hits.rank)
            grades[at[present]] = hits.grade[present]
            return grades

        columns: dict[str, Callable[[], Any]] = {
            "user": lambda: slots.user,
            "rank": lambda: slots.rank,
            "item": lambda: slots.item,
            "first": lambda: slots.first,
            "grade": grade,
        }
        return View.of(len(self.truth), columns).where(slots.item.keys != EMPTY)

    @lazy
    def n_relevant(self) -> Ints:
        """The number of each user's relevant items, listed or not."""
        return self._count(self.relevant)

    @lazy
    def n_judged(self) -> Ints:
        return self._count(self.is_judged)

    @lazy
    def relevant(self) -> Bools | None:
        """Which truth entries are relevant; None for all of them."""
        return relevant_entries(self.truth, self.min_grade)

    @lazy
    def is_judged(self) -> Bools | None:
        return relevant_entries(self.truth, min(self.min_grade, 0))

    @lazy
    def gains(self) -> Floats | None:
        """The grade of each relevant truth entry; None for all 1."""
        if self.truth.values is None or self.binary:
            return None
        grades = self.truth.values
        return grades if grades.min(initial=0) >= 0 else np.maximum(grades, 0)

    def with_ties(self, ties: str) -> "Batch":
        """Average over the orders of tied items, or put them in the best, worst or reverse one."""
        if ties == "average":
            return replace(self, averaged=True)
        if ties not in ("best", "worst", "id_reversed") or not (self.found.tied > 1).any():
            return self
        before, slots = self.found, self.slots
        after = before
        place, size = stretches(before.user, before.above)
        block = np.arange(len(place), dtype=np.int64) - place
        if ties == "id_reversed":
            after = before.at(block + size - 1 - place)
            above = 2 * after.above + after.tied - after.rank
        else:
            if self.truth.values is not None:
                grades = self.truth.values[before.entry]
                after = before.at(np.lexsort((-grades if ties == "best" else grades, block)))
            above = after.above + place + (0 if ties == "best" else after.tied - size)
        after = Found(after.user, after.entry, above + 1, above, np.ones_like(above))
        items, judged = self.truth.items, (self._judged(before), self._judged(after))
        return replace(self, found=after, slots=lambda: _moved(slots(), *judged, items))

    def judged_only(self) -> "Batch":
        """Take the unjudged items out of the lists, and close the gaps."""
        found, items = self._judged(self.found), self.truth.items
        place, size = stretches(found.user, found.above)
        rank = earlier(found.user) + 1
        return replace(
            self,
            found=Found(found.user, found.entry, rank, rank - 1 - place, size),
            n_listed=np.bincount(found.user, minlength=len(self.truth)),
            slots=lambda: Shown(found.user, rank, items[found.entry], np.ones(len(rank), bool)),
        )

    def _judged(self, found: Found) -> Found:
        return found if self.is_judged is None else found.at(self.is_judged[found.entry])

    def _count(self, entries: Bools | None) -> Ints:
        counts: Ints = read_only(
            self.truth.lengths if entries is None else self.truth.count(entries)
        )
        return counts

    def _view(self, entries: Bools | None) -> View:
        found, gains, relevant, items = self.found, self.gains, self.relevant, self.truth.items

        def is_hit() -> Bools:
            return np.ones(len(found.entry), bool) if relevant is None else relevant[found.entry]

        def grade() -> Floats:
            grades = np.ones(len(found.entry)) if gains is None else gains[found.entry]
            return grades if entries is relevant else grades * is_hit()

        columns: dict[str, Callable[[], Any]] = {
            "user": lambda: found.user,
            "rank": lambda: found.rank,
            "item": lambda: items[found.entry],
            "is_hit": is_hit,
            "grade": grade,
        }
        if self.averaged:
            columns |= {"above": lambda: found.above, "tied": lambda: found.tied}
        view = View.of(len(self.truth), columns)
        return view if entries is None else view.where(entries[found.entry])


def relevant_entries(truth: Lists, min_grade: float) -> Bools | None:
    """Mark the truth's items with at least this grade, or return None for all of them."""
    if truth.values is None:
        return None if min_grade <= 1 else np.zeros(len(truth.items), bool)
    return truth.values >= min_grade


def paired(user: Ints, rank: Ints) -> Ints:
    """Make one number of each user and rank, which sorts as a view does."""
    return user << 33 | rank


def _locate(user: Ints, rank: Ints, wanted_user: Ints, wanted_rank: Ints) -> tuple[Ints, Bools]:
    have, want = np.append(paired(user, rank), -1), paired(wanted_user, wanted_rank)
    at = np.searchsorted(have[:-1], want)
    return at, have[at] == want


def _moved(slots: Shown, before: Found, after: Found, items: Ids) -> Shown:
    """Put the judged items at their new ranks. The others keep their order and fill the rest."""
    rest = np.flatnonzero(~_locate(before.user, before.rank, slots.user, slots.rank)[1])
    user = slots.user[rest]
    place = earlier(user)
    others_above = paired(after.user, after.rank - 1 - earlier(after.user))
    judged_above = np.searchsorted(others_above, paired(user, place), side="right")
    rank = place + 1 + judged_above - np.searchsorted(after.user, user)
    user, rank = np.append(user, after.user), np.append(rank, after.rank)
    order = np.argsort(paired(user, rank))
    item = Ids.concat([slots.item[rest], items[after.entry]])
    first = np.append(slots.first[rest], np.ones(len(after.user), bool))
    return Shown(user[order], rank[order], item[order], first[order])
