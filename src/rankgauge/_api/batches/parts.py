"""Some users, scored against their own truth. Any batch that `evaluate` could take becomes one."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankgauge._api.batches.off_by_one import Peaks
from rankgauge._api.batches.request import Given, Request
from rankgauge._core import cases
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Ints
from rankgauge._match.models.model import Model
from rankgauge._match.models.scores import Scores
from rankgauge._match.negatives import Sampling
from rankgauge._match.plan import Plan, make_plan
from rankgauge._match.truth import UserItems, no_cases
from rankgauge._metrics.batch import relevant_entries
from rankgauge._read.account import Read
from rankgauge._read.tables.frames import column_names
from rankgauge._score.accumulate import Accumulation, Scored
from rankgauge._score.fallback import with_fallback
from rankgauge._score.input_checks import InputChecks
from rankgauge._score.per_user import PerUser
from rankgauge._score.run import Argument, run


@dataclass(frozen=True, eq=False)
class Part:
    per_user: PerUser
    truth: Lists  # with its grades
    # "train", its "repeats" and "pools", where they came with the batch. A result marks them.
    sides: dict[str, Lists]
    checks: InputChecks
    read: Read
    from_model: bool
    first: int = 0
    n_numbered: int = 0  # rows from `first` on, whose user or case is their number
    given_negatives: Sampling | None = None
    peaks: Peaks | None = None
    truth_is_array: bool = False

    @classmethod
    def of(cls, accumulation: Accumulation, shared: Plan) -> "Part":
        """Keep what is the batch's own, and leave out what the `shared` plan has."""
        plan, checks = accumulation.plan, accumulation.checks()
        accumulation = with_fallback(accumulation)
        if not len(truth := accumulation.truth):  # then there may be no record at all
            accumulation.add(Scored.of_lists(Lists.empty(truth.users), plan))
        per_user = replace(accumulation.per_user(), legend=Legend(), protocol={})
        read = sum((x.read for x in plan.held if x not in shared.held), accumulation.read)
        return cls(per_user, truth, {}, checks, read, accumulation.from_model)

    @property
    def users(self) -> Ids:
        """Everyone who came, but for those with no truth who are not counted."""
        return Ids.concat([self.truth.users, self.per_user.keys]).distinct()

    def numbered_from(self, first: int) -> "Part":
        """Number the rows anew, since each process counts its own from 0."""
        if not self.n_numbered or not (by := first - self.first):
            return self
        per_user = self.per_user

        def moved(ids: Ids) -> Ids:
            if not cases.are_cases(ids):
                return Ids.of_keys(ids.keys + by)
            users, numbers = cases.parted(ids)
            return cases.joined(users, moved(numbers))

        def lists(one: Lists) -> Lists:
            is_own = per_user.cases is None or cases.are_cases(one.users)
            return replace(one, users=moved(one.users)) if is_own else one

        if per_user.cases is None:
            per_user = replace(per_user, users=moved(per_user.users))
        else:
            per_user = replace(per_user, cases=moved(per_user.cases))
        sides = {name: lists(one) for name, one in self.sides.items()}
        return replace(self, per_user=per_user, truth=lists(self.truth), sides=sides, first=first)

    def without(self, users: Ids, plan: Plan) -> "Part":
        """Take out users who have come before."""
        if self.per_user.exposures:
            raise InputError(
                f"The user {users.sample(1).removesuffix(', ...')} came twice, and cannot be taken out "
                "of a metric of the whole system, such as coverage, under these options. Let each "
                "user come once, or leave that metric out."
            )
        gone = Lookup(users)

        def others(ids: Ids) -> Ints:
            return np.flatnonzero(gone.find(ids) < 0)

        per_user = self.per_user.take(others(self.per_user.keys))
        return replace(
            self,
            per_user=replace(per_user, tallies=self._tallies_without(users, plan)),
            truth=self.truth.take(others(self.truth.users)),
            sides={name: one.take(others(one.users)) for name, one in self.sides.items()},
        )

    def _tallies_without(self, users: Ids, plan: Plan) -> Tallies:
        """Take off what their truth and history added. What their rankings added is not kept."""

        def own(lists: Lists) -> Lists:
            return lists.take(Lookup(lists.users).find(users), users)

        truth, rules = own(self.truth), plan.rules
        relevant = relevant_entries(truth, rules.min_grade)
        n_relevant = truth.lengths if relevant is None else truth.count(relevant)
        rows = Lookup(self.per_user.keys).find(users)
        served = n_relevant == 0  # of those not counted, the others lacked a list
        served[rows >= 0] = self.per_user.facts["served"][rows[rows >= 0]]
        marks = rules.classify(served, truth.lengths > 0, n_relevant > 0)
        marks |= {"with_truth": truth.lengths > 0, "searched": served & (n_relevant > 0)}
        history = plan.train.of(users)[1] if plan.train else None
        if "train" in self.sides:
            history = own(self.sides["train"])
        if history is not None:
            marks["truth_in_train"] = history.find(truth)[0] >= 0
        less = Tallies({code: -int(marked.sum()) for code, marked in marks.items()})
        return Tallies.merge([self.per_user.tallies, less])


def scored(request: Request, given: Given) -> Part:
    """Evaluate one batch as a single call would."""
    shared, words, model = request.plan, request.words, given.rankings
    request.check_needs()
    options = request.reading | dict(given.own)
    if given.train is not None:
        options["train"] = given.train
    own = make_plan(given.truth, request.without_needs, options, words.truth, column_names(model))
    if "candidates" in given.own and not isinstance(own.candidates, UserItems):
        raise ConfigError(
            f"These candidates are the same for every batch, so pass them to {words.verb}. update "
            "takes each user's own, in any form that truth takes."
        )
    if request.by_column(model) and (width := model._shape[1]):
        for held, name in (own.truth, words.truth), (own.train, words.train):
            _check_columns(request, held, name, width)
    ids, n = _rows(request, given, own)
    truth, train = named(own.truth, ids), own.train and named(own.train, ids)
    pools = named(own.candidates, ids) if isinstance(own.candidates, UserItems) else None
    if request.has_cases:
        assert given.users is not None
        truth = replace(truth, kinds=cases.Kinds(given.users.textual, False))
    hides = shared.settings.exclude_seen and (train or shared.train) is not None
    facts = shared.item_facts
    if train is not None:
        facts = replace(facts, popularity=own.item_facts.popularity)
    plan = replace(
        shared,
        truth=truth,
        train=train or shared.train,
        item_facts=facts,
        candidates=pools or shared.candidates,
        negatives=own.negatives or shared.negatives,
        settings=shared.settings._replace(padding=own.settings.padding, exclude_seen=hides),
        sought=(*own.sought, *shared.sought),
        remarks=Tallies.merge([shared.remarks, own.remarks]),
        is_batch=True,
        row_cases=ids if request.has_cases else None,
        train_times=own.train_times or shared.train_times,
    )
    if type(model) is Scores and model._shape[0] is None and ids is not None:
        model = copy(model)  # a function, which is asked for the batch's rows
        model._user_ids = ids
    accumulation = Accumulation(plan, ids)
    accumulation.n_rows = given.first if ids is None else 0
    users = None if own.truth.positional else given.users
    run(accumulation, model, users, Argument(words.rankings), whole=ids is not None)
    if ids is None:
        n = accumulation.n_rows - given.first
    sides = {} if train is None else {"train": train.lists, "repeats": train.repeats}
    sides |= {} if pools is None else {"pools": pools.lists}
    return replace(
        Part.of(accumulation, shared),
        sides={name: one for name, one in sides.items() if one is not None},
        first=given.first,
        n_numbered=n,
        given_negatives=own.negatives,
        truth_is_array=isinstance(given.truth, np.ndarray),
    )


def _rows(request: Request, given: Given, own: Plan) -> tuple[Ids | None, int]:
    """Name the rows of what is given by position, and say how many of them go by number."""
    words, users, model = request.words, given.users, given.rankings
    if request.has_cases and not own.truth.positional:
        raise no_cases(words.truth, True)
    by_position = [held for held in own.held if held.positional]
    if not by_position and own.truth.account.groups is not None and users is None:
        return own.truth.users.ids, 0
    if not by_position:
        return users, 0
    if users is None and isinstance(model, Model):
        users = model._user_ids
    n, has_rows = len(by_position[0].users), own.truth.account.groups is None
    request.check_rows(
        n,
        words.truth if own.truth.positional else by_position[0].name,
        rankings=_n_rows(model) if has_rows else None,
        users=None if users is None else len(users),
        **{held.name: len(held.users) for held in by_position[1:]},
    )
    return request.ids(users, given.first, n), request.n_numbered(users, n)


def _n_rows(rankings: Any) -> int | None:
    if isinstance(rankings, Model):
        return rankings._shape[0] if rankings._user_ids is None else None
    if isinstance(rankings, np.ndarray):
        return len(rankings) if rankings.ndim == 2 else None
    is_lists = isinstance(rankings, list) and all(isinstance(x, list) for x in rankings[:1])
    return len(rankings) if is_lists else None


def named(held: UserItems, ids: Ids | None) -> UserItems:
    if not held.positional or ids is None:
        return held

    def renamed(lists: Any) -> Any:
        return None if lists is None else replace(lists, users=ids)

    account, groups = held.account, held.account.groups
    return replace(
        held,
        lists=renamed(held.lists),
        users=Lookup(ids),
        positional=False,
        repeats=renamed(held.repeats),
        small=renamed(held.small),
        account=replace(account, groups=groups and replace(groups, lists=renamed(groups.lists))),
    )


def _check_columns(request: Request, held: UserItems | None, name: str, width: int) -> None:
    if held is None or held.n_columns is not None or (items := held.lists.items).spans is not None:
        return
    for at in np.flatnonzero(items.keys.view(np.uint64) >= width)[:1]:
        raise request.outside(name, int(held.lists.rows[at]), int(items.keys[at]), width)
