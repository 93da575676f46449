"""The users scored so far. Nobody is scored twice, and those never seen are settled at the end."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge._core import cases
from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Id, Ids, Lookup
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Ints
from rankgauge._match import matrix_numbers, signs
from rankgauge._match.lists import Matched, look_up, match
from rankgauge._match.plan import Plan
from rankgauge._match.truth import no_cases
from rankgauge._read.account import Read, lines_of
from rankgauge._score.apply import score
from rankgauge._score.input_checks import InputChecks, Overlap
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import Protocol

_MEETING = threading.Lock()
_SOME_ITEMS = 10  # a train with fewer may share none with the rest by chance
_SETTLED_AT_ONCE = 1 << 16
_LOOSE_RECORDS = 64  # beyond these they are joined, if they are small or each counts items
_FEW_USERS = 1000


class GivenTwice(InputError):
    def __init__(self, user: Id) -> None:
        super().__init__(
            f"The user {quoted(user)} is given twice. Give each user's list once, whole."
        )


class Scored(NamedTuple):
    """A batch's record, and everyone in the batch, whether counted or not."""

    per_user: PerUser
    rows: Ints  # of those in the truth
    strangers: Ids  # the others

    @classmethod
    def of(cls, matched: Matched, plan: Plan) -> "Scored":
        users = matched.users
        if (twice := users.ids.first_repeat()) is not None:
            raise GivenTwice(twice)
        per_user, known = score(matched, plan), users.rows >= 0
        return cls(per_user, users.rows[known], users.ids[~known].copy())

    @classmethod
    def of_lists(cls, lists: Lists, plan: Plan) -> "Scored":
        if plan.only is not None:
            lists = lists.take(np.flatnonzero(plan.only.find(lists.users) >= 0))
        lists, users = lists.emptied(plan.settings.padding), look_up(lists.users, plan)
        if (train := plan.item_facts.popularity) is not None and len(train.items) >= _SOME_ITEMS:
            met = any(
                signs.met(ids, train.items)
                for ids in (users.truth.items[:64], users.truth.items, lists.items)
            )
            users.tallies.add("met train" if met else "unmet train", bool(len(lists.items)))
        if plan.split is not None and len(lists.items):
            matrix_numbers.see(lists, users, plan.split)
        return cls.of(match(lists, users), plan)


class Accumulation:
    def __init__(self, plan: Plan, row_users: Ids | None = None) -> None:
        self.plan = plan
        # Of the rows that come by position, in place of 0, 1, ...
        self.row_users = row_users if plan.row_cases is None else plan.row_cases
        self.remarks = Tallies()
        self.read = Read()  # of the rankings
        self.n_rows = 0  # given by position so far
        self.from_model = False
        # The rankings' users against the truth's and train's, `only` notwithstanding.
        self.met = Overlap.of_nobody(plan.truth.users)
        self._met_train = False
        self._joined: list[PerUser] = []
        self._loose: list[PerUser] = []
        self._strangers: list[Lookup] = []  # each under half the size of the one before
        users = plan.truth.users.ids
        self._wanted = None if plan.only is None else plan.only.find(users) >= 0
        self._due = np.ones(len(users), bool) if self._wanted is None else self._wanted.copy()
        self.n_due = int(np.count_nonzero(self._due))
        # The rows that the present attempt has taken off `_due`.
        self._taken: list[Ints] | None = None

    def copy(self) -> "Accumulation":
        other = copy(self)
        other._due, other._loose = self._due.copy(), self._loose[:]
        return other

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undo on a failure what was added within, at a cost that does not grow with the users.

        Only `_due` and `_loose` are changed in place. Everything else is replaced.
        """
        before, n_loose = vars(self).copy(), len(self._loose)
        taken: list[Ints] = []
        self._taken = taken
        try:
            yield
        except BaseException:
            vars(self).update(before)
            del self._loose[n_loose:]
            for rows in taken:
                self._due[rows] = True
            raise
        # An attempt around this one may still fail.
        self._taken = before["_taken"]
        if self._taken is not None:
            self._taken += taken

    @property
    def truth(self) -> Lists:
        """The truth of the users who are being evaluated."""
        lists = self.plan.truth.lists
        lists = lists if self._wanted is None else lists.take(np.flatnonzero(self._wanted))
        return self.plan.graded(lists, self.plan.rules)

    @property
    def missing(self) -> Ids:
        """The truth's users who have not come."""
        return self.plan.truth.users.ids[self._due]

    @property
    def all_read(self) -> Read:
        """Of the inputs that have users."""
        return sum((one.read for one in self.plan.held), self.read)

    def add(self, scored: Scored) -> None:
        per_user, rows, strangers = scored
        if np.count_nonzero(self._due[rows]) < len(rows):
            raise GivenTwice(self.plan.truth.users.ids[rows[~self._due[rows]]].values()[0])
        if self._taken is not None:
            self._taken.append(rows)
        self._due[rows] = False
        self.n_due -= len(rows)
        if len(strangers):
            self._add_strangers(strangers)
        self._loose.append(per_user)
        if len(self._loose) >= _LOOSE_RECORDS and (per_user.exposures or len(rows) < _FEW_USERS):
            self._joined, self._loose = [*self._joined, PerUser.concat(self._loose)], []

    def remark(self, tallies: Tallies, read: Read | None = None) -> None:
        """Add what was seen of the rankings as a whole."""
        self.remarks = Tallies.merge([self.remarks, tallies])
        self.read = self.read.copy()
        self.read.update(read)

    def meet(self, users: Ids) -> None:
        """Look at some users of the rankings, before `only` hides any. Any thread may call this."""
        truth, train = self.plan.truth, self.plan.train
        if truth.kinds and len(users) and not cases.are_cases(users):
            raise no_cases("rankings", self.plan.settings.case)
        if not self.met.shared:
            met = Overlap.of(users, truth.users)
            with _MEETING:
                self.met = met if met.shared else Overlap.merge([self.met, met])
        if train is not None and not self._met_train and Overlap.of(users, train.users).shared:
            self._met_train = True

    def checks(self) -> InputChecks:
        truth, train, only = self.plan.truth.owners, self.plan.train, self.plan.only
        overlaps, unmet = {"rankings": self.met}, None
        if train is not None:
            own = Overlap.of(train.owners.ids[: None if len(train.lists.items) else 0], truth)
            met = own.shared or self._met_train or bool(self.remarks["all_cold"])
            overlaps["train"] = own._replace(shared=met)
        if only is not None:
            known = [truth, *self._strangers]
            if self.plan.truth.kinds:
                known[1:] = [Lookup(cases.owners(one.ids).distinct()) for one in known[1:]]
            unmet = np.logical_and.reduce([users.find(only.ids) < 0 for users in known])
            overlaps["only"] = Overlap.of(only.ids, truth)._replace(shared=not unmet.all())
        return InputChecks(overlaps, unmet)

    def per_user(self) -> PerUser:
        """Return everyone's values, in the truth's order. More users can still be added."""
        truth = self.plan.truth
        per_user = PerUser.concat([*self._joined, *self._loose, *self._settled()])
        rows = per_user.facts["row"]
        if len(rows) and (rows[0] < 0 or np.count_nonzero(rows[1:] < rows[:-1])):
            # Users without a row go last, as they came.
            at = np.full(len(truth.users) + 1, -1, np.int64)
            at[np.maximum(rows, -1)] = np.arange(len(rows), dtype=np.int64)
            at = at[:-1]
            per_user = per_user.take(np.concatenate([at[at >= 0], *np.nonzero(rows < 0)]))
        held = [one.remarks for one in self.plan.held]
        tallies = Tallies.merge([per_user.tallies, self.remarks, self.plan.remarks, *held])
        if self.plan.train is not None:
            tallies.remark("train", "given")
        facts = {name: column for name, column in per_user.facts.items() if name != "row"}
        # Users are handed back as the truth gave them, where integers can hold them all.
        textual = truth.users.ids.textual or (
            per_user.users.spans is not None and per_user.users.textual
        )
        ids = per_user.users
        users, own = Ids(ids.keys, ids.spans, ids.data, textual), None
        if truth.kinds:
            users, own = cases.parted(users, truth.kinds)
            tallies.remark("case", "given")
        return replace(
            per_user,
            users=users,
            cases=own,
            protocol=Protocol.of(self.plan, self.from_model, self.remarks),
            facts=facts,
            tallies=tallies,
            inputs=lines_of(self.all_read + self.plan.read),
        )

    def _settled(self) -> Iterator[PerUser]:
        """Score the users who never came as having empty lists."""
        (missing,) = self._due.nonzero()
        for start in range(0, len(missing), _SETTLED_AT_ONCE):
            ids = self.plan.truth.users.ids[missing[start : start + _SETTLED_AT_ONCE]]
            users = look_up(ids, self.plan)
            if self.from_model:
                users.tallies.per_user("unknown_users", ids, users.truth.lengths > 0)
            yield score(match(Lists.empty(ids), users, checks=False), self.plan)

    def _add_strangers(self, ids: Ids) -> None:
        for known in self._strangers:
            if (again := known.find(ids) >= 0).any():
                raise GivenTwice(ids[again].values()[0])
        kept = self._strangers[:]
        while kept and len(kept[-1]) < 2 * len(ids):
            ids = Ids.concat([kept.pop().ids, ids])
        self._strangers = [*kept, Lookup(ids)]
