"""A model's lists as a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.options import Options, checked
from rankgauge._api.table import Table
from rankgauge._core import cases
from rankgauge._core.errors import ConfigError, InputError, whole_number
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers, progress
from rankgauge._match.models.baselines import Random
from rankgauge._match.models.candidates import RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.models.rank import task_of
from rankgauge._match.models.recognise import as_model
from rankgauge._match.models.top import top_jobs
from rankgauge._match.negatives import Negatives, sampling_of
from rankgauge._match.plan import Plan, encoded, make_plan
from rankgauge._match.row_cases import with_row_cases
from rankgauge._match.truth import no_user_in_common, shares_a_user
from rankgauge._metrics.resolve import resolve_all, rules_of
from rankgauge._read.account import Read, lines_of
from rankgauge._read.context import ReadContext, RowUsers
from rankgauge._read.recognise import opened, read_ids
from rankgauge._read.tables.columns import unfound
from rankgauge._score.fallback import doubts_of, falling_back
from rankgauge._score.notes import Note, warn_of, write_notes

_LONGEST = 2**40  # more than any catalogue
# Options of `evaluate` that change no model's list.
IDLE = ("groups", "group_sizes", "repeats", "no_ranking", "no_relevant", "no_truth", "user_names")
_OF_SCORING = ("truth_in_train", "outside_candidates", "new_items", "unknown_items")


class TopK(NamedTuple):
    table: Table
    notes: list[Note]  # those that warn
    inputs: Mapping[str, str]


def top_k(model: Any, /, *, k: int = 10, truth: Any = None, **options: Unpack[Options]) -> Table:
    """Return each user's best `k` items: exactly the lists that `evaluate` scores.

    The columns are user, item, rank (from 1) and score, and "case" if there are cases. `model` and
    the options are those of `evaluate`, and one that cannot change a list is an error. With `truth`,
    the users are its own; without, they are all of the model's, or `only`. The table serves as
    rankings, and as a truth in which every listed item is relevant, such as the exact neighbours that
    an approximate index should find.

    >>> import rankgauge as rg
    >>> lists = top_k(rg.Scores([[0.2, 0.9, 0.5, 0.7]]), k=2, train=[[1]])
    >>> lists["item"].tolist(), lists["rank"].tolist()
    ([3, 2], [1, 2])
    >>> rg.evaluate([[3, 0]], truth=lists, metrics="recall@2")["recall@2"]
    0.5
    """
    made = made_lists(model, k, truth, checked(options))
    warn_of(made.notes, stacklevel=2)
    return made.table


def made_lists(source: Any, k: int, truth: Any, given: dict[str, Any]) -> TopK:
    _refuse_idle(source, truth, given)
    plan, users = _plan(min(whole_number(k, "k", 1), _LONGEST), truth, given)
    with Workers(plan.settings.threads) as workers:
        context = ReadContext("rankings", rows=RowUsers("the model", users), workers=workers)
        if (model := as_model(opened(source, context))) is None:
            raise InputError(
                f"top_k takes a model, such as rankgauge.Factors, Scores or Popular, or a model's "
                f".npz file. {context.file or 'A ' + type(source).__name__} is not one."
            )
        ranked, task = task_of(model, plan, context)
        if "users" in given and context.rows.count is None and not model._serves_all:
            raise ConfigError(
                "users= names a model's rows, but this model names its own users. For the lists of "
                "some of them, use only=."
            )
        wanted = _wanted(plan, task, has_truth=truth is not None)
        lists, tallies = _listed(model, ranked, task, wanted, workers)
        lacking = Lookup(lists.users[lists.lengths > 0]).find(wanted.ids) < 0
        if plan.settings.fallback is not None:
            with falling_back(plan, wanted.ids[lacking], workers) as fallback:
                more, _ = _listed(*fallback, wanted, workers)
            tallies = Tallies.merge([tallies, doubts_of(fallback[-1])])
            lists = Lists.concat([lists.take(np.flatnonzero(lists.lengths)), more])
            lacking = Lookup(lists.users[lists.lengths > 0]).find(wanted.ids) < 0
    tallies.per_user("no_list", wanted.ids, lacking)
    if plan.truth.kinds:
        tallies.remark("case", "given")
    held = [one for one in plan.held if truth is not None or one is not plan.truth]
    tallies = Tallies.merge([tallies, plan.remarks, *(one.remarks for one in held)])
    inputs = lines_of(sum((one.read for one in held), Read(plan.read)))
    return TopK(_table(lists, wanted, plan), _warnings(tallies, plan), inputs)


def _refuse_idle(source: Any, truth: Any, given: Mapping[str, Any]) -> None:
    idle = dict.fromkeys(IDLE, "")
    if truth is None:
        idle |= dict.fromkeys(("grades", "blank_grades"), " without truth=")
    if not isinstance(given.get("candidates"), Negatives):
        idle["min_grade"] = " without Negatives"
    if "train" in given or not any(isinstance(x, Random) for x in (source, given.get("fallback"))):
        idle["catalog"] = ", but for those of Random without train="
    for name in filter(idle.__contains__, given):
        raise ConfigError(
            f"{name}= (--{name.replace('_', '-')}) cannot change a model's lists{idle[name]}. Leave "
            "it out of top_k."
        )


def _plan(k: int, truth: Any, given: dict[str, Any]) -> tuple[Plan, Ids | None]:
    """Return a plan whose one metric stands for the cutoff and the order, and the rows' users."""
    rules, (sampling, _) = rules_of(given), sampling_of(given)
    if rules.ties in ("average", "best", "worst"):
        raise ConfigError(
            f'Under ties="{rules.ties}" a model has no one list for top_k to give. Pass ties="id" '
            'or ties="input".'
        )
    if sampling is not None and sampling.expected:
        raise ConfigError("A mean over all draws has no one list. For top_k, leave out expected.")
    if truth is None and (sampling is not None or isinstance(given.get("case"), str)):
        why = "The cases are those of" if sampling is None else "Negatives are ranked beside"
        raise ConfigError(f"{why} the truth: pass truth= (--truth FILE) to top_k too.")
    users = read_ids(encoded(given["users"], given), "users") if "users" in given else None
    if given.get("case") is True and users is None:
        raise ConfigError("case=True needs the user of each row: pass users= (--users FILE).")
    if truth is None:
        truth = {}
        if users is not None and "case" in given:  # rows become cases by way of their users' truth
            truth = dict.fromkeys(users.distinct().to_numpy(), ())
    (cutoff,) = resolve_all(f"hits@{k}", {})
    plan = make_plan(truth, [replace(cutoff, rules=rules)], given)
    if fault := unfound(plan.settings.columns, plan.sought):
        raise InputError(fault)
    if users is not None and given.get("case") is True:
        return (plan := with_row_cases(plan, users)), plan.row_cases
    return plan, users


def _wanted(plan: Plan, task: RankingTask, has_truth: bool) -> Lookup:
    """Return the users who are due a list, in the table's order."""
    train, users, name = plan.train, task.users, "the model"
    if has_truth:
        users, name = plan.truth.users.ids, plan.truth.name
        if not len(users):
            raise InputError(f"There are no users: {name} is empty.")
        if not (plan.truth.users.find(task.users) >= 0).any():
            raise no_user_in_common("the model", task.users, name, users)
    elif plan.only is not None and not plan.truth.kinds:
        users = plan.only.ids
    elif plan.settings.fallback is not None and train is not None and not plan.truth.kinds:
        users = Ids.concat([users, train.users.ids]).distinct()
    # A baseline's users come from the other inputs, so they prove nothing.
    if train is not None and not task.model._serves_all and not shares_a_user(train, task.users):
        raise no_user_in_common("the model", task.users, train.name, train.users.ids)
    if plan.only is None:
        return Lookup(users)
    if not len(plan.only):
        raise InputError("There are no users: only is empty.")
    known = users if has_truth or plan.settings.fallback is not None else task.users
    if not (plan.only.find(known) >= 0).any():
        raise no_user_in_common("only", plan.only.ids, name, known)
    return Lookup(users[plan.only.find(users) >= 0])


def _listed(
    model: Model, ranked: Model, task: RankingTask, wanted: Lookup, workers: Workers
) -> tuple[Lists, Tallies]:
    task.list_for(wanted)
    parts, tallies = [replace(Lists.empty(task.users[:0]), values=np.empty(0))], [task.tallies]
    with (
        model._threading() as limited,
        progress(len(task.busy), task.plan.settings.progress) as advance,
    ):
        for lists, own in workers.run(map(limited, top_jobs(ranked, task))):
            parts.append(lists)
            tallies.append(own)
            advance(len(lists))
    return Lists.concat(parts), Tallies.merge(tallies)


def _table(lists: Lists, wanted: Lookup, plan: Plan) -> Table:
    rows = wanted.find(lists.users)
    order = np.argsort(rows)
    lists = lists.take(order, wanted.ids[rows[order]])  # users as the truth or only= wrote them
    who = {"user": lists.users}
    if plan.truth.kinds:
        who["user"], who["case"] = cases.parted(lists.users, plan.truth.kinds)
    assert lists.values is not None
    return Table(
        {name: np.repeat(ids.to_numpy(), lists.lengths) for name, ids in who.items()}
        | {"item": _as_given(lists.items), "rank": kernels.earlier(lists.rows) + 1}
        | {"score": lists.values}
    )


def _as_given(ids: Ids) -> NDArray[Any]:
    if ids.spans is None and not ids.textual:
        return ids.keys
    numbers, firsts = kernels.factorize(ids)  # so that each text is made once
    return ids[firsts].to_numpy()[numbers]


def _warnings(tallies: Tallies, plan: Plan) -> list[Note]:
    notes = write_notes(tallies, plan.rules, plan.columns, {}, {})
    return [note for code, note in notes.items() if note.warns and code not in _OF_SCORING]
