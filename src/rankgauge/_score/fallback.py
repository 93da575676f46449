"""fallback=: once the rankings have ended, a model ranks for the users who had no list."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge._core.errors import ConfigError, Error, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._match.models.candidates import RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.models.rank import Job, model_jobs, task_of
from rankgauge._match.models.recognise import as_model
from rankgauge._match.plan import Plan
from rankgauge._read.account import Line, Read
from rankgauge._read.context import ReadContext, RowUsers
from rankgauge._read.recognise import opened
from rankgauge._score.accumulate import Accumulation, Scored


def served(lists: Lists, plan: Plan) -> Lists:
    """Take out the empty lists that a fallback will fill, as if their users had not come."""
    if plan.settings.fallback is None:
        return lists
    filled = lists.count(lists.emptied(plan.settings.padding).items.keys != EMPTY) > 0
    return lists.take(np.flatnonzero(filled | (plan.truth.users.find(lists.users) < 0)))


def with_fallback(accumulation: Accumulation) -> Accumulation:
    """Return a copy in which the fallback has served whom it can. The original can take more."""
    if accumulation.plan.settings.fallback is None:
        return accumulation
    whole, plan, n_served = accumulation.copy(), accumulation.plan, 0
    with (
        Workers(plan.settings.threads) as workers,
        falling_back(plan, whole.missing, workers) as (model, ranked, task),
        model._threading() as limited,
    ):
        jobs = (limited(partial(_scored, job, task.plan)) for job in model_jobs(ranked, task))
        for scored in workers.run(jobs):
            n_served += int(scored.per_user.facts["served"].sum())
            whole.add(scored)
    unit = "case" if plan.truth.kinds else "user"
    read = Read({("fallback", Line(f"{model!r}, ", unit)): n_served})
    said = doubts_of(task)
    said.remark("fallback", repr(model))
    if not accumulation.remarks["all_cold"]:
        said.add("all_cold", task.tallies["all_cold"], task.tallies.examples.get("all_cold"))
    whole.remark(said, read)
    return whole


def doubts_of(task: RankingTask) -> Tallies:
    """Return what a fallback doubts. Its other remarks would pass for the system's."""
    remarks = task.tallies.remarks
    return Tallies(remarks={key: x for key, x in remarks.items() if key.startswith("doubt ")})


@contextmanager
def falling_back(
    plan: Plan, users: Ids, workers: Workers
) -> Iterator[tuple[Model, Model, RankingTask]]:
    """Give the fallback, and what `task_of` does for these users. Errors within will name it."""
    source, rows = plan.settings.fallback, RowUsers("fallback", plan.row_cases)
    context = ReadContext("rankings", rows=rows, workers=workers)
    is_word = isinstance(source, str) and not os.path.exists(os.path.expanduser(source))
    if is_word or (model := as_model(opened(source, context))) is None:
        raise ConfigError(
            f"fallback is {context.file or quoted(source)}, and must be a model, such as "
            "rankgauge.Popular() (--fallback baseline:popular), Factors or Scores."
        )
    own = replace(plan, only=Lookup(users), settings=plan.settings._replace(fallback=None))
    try:
        yield model, *task_of(model, own, context)
    except Error as error:
        raise type(error)(f"In the fallback: {error}") from None


def _scored(job: Job, plan: Plan) -> Scored:
    scored = Scored.of(job(), plan)
    counted = scored.per_user
    counted.tallies.per_user("fallback", counted.users, counted.facts["served"])
    return scored
