"""One pass over some rankings: read them, match them and score them, batch by batch."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Progress, Workers
from rankgauge._match.models.candidates import Job, Lineup
from rankgauge._match.models.ranking import model_jobs
from rankgauge._match.models.recognise import as_model
from rankgauge._match.models.scorer import Model
from rankgauge._match.plan import Plan
from rankgauge._match.truth import BY_ID, check_within, shares_a_user
from rankgauge._metrics.resolve import check_lists_suffice
from rankgauge._read.context import Jobs, NotGrouped, Reading, Request, RowUsers
from rankgauge._read.recognise import opened, read_feed, read_ids
from rankgauge._read.tables.columns import unfound
from rankgauge._score.accumulate import GivenTwice, Ledger, Scored


class Argument(NamedTuple):
    """How a verb was given its rankings, which messages go by."""

    name: str = "rankings"
    takes_users: bool = True  # the verb has the option users=
    is_only_system: bool = True  # if not, a name in columns= may be meant for another


RANKINGS = Argument()


def run(ledger: Ledger, rankings: Any, users: Any, argument: Argument, *, whole: bool) -> Ledger:
    """Return a ledger with these rankings added. `whole` says that no others will follow."""
    plan, truth, name = ledger.plan, ledger.plan.truth, argument.name
    if users is None:
        rows = RowUsers(name, ledger.row_users, ledger.n_rows, whole, can_name=argument.takes_users)
    else:
        rows = RowUsers(name, read_ids(users, "users"))
    with Workers(plan.setting("threads")) as workers:
        reading = Reading(Request("rankings", plan.setting("columns", {})), workers, rows)
        source = opened(rankings, reading)
        model = as_model(source)
        if model is not None:
            ledger = _run_model(ledger, model, reading)
        else:
            if truth.positional:
                rows.limit = len(truth.users), truth.name
            ledger = _run_lists(ledger, source, reading)
    if fault := unfound(reading.request.columns, [reading.request.sought, *plan.sought]):
        if argument.is_only_system:
            raise InputError(fault)
        ledger.remarks.remark("assumed", f"For {name}: {fault}")
    if rows.count is None:
        if users is not None and ledger.any_user is not None:
            raise ConfigError(
                f"users= names the rows of rankings given by position, but {name} names its own "
                "users. To evaluate some of them, use only=."
            )
        return ledger
    rows.expect(rows.count)
    if users is None:
        ledger.n_rows += rows.count
        if whole and rows.count and not truth.positional:
            fix = "Pass users= to name the user of each row." if argument.takes_users else BY_ID
            check_within(truth.users.ids, truth.name, rows.count, name, fix)
    return ledger


def _run_lists(before: Ledger, source: Any, reading: Reading) -> Ledger:
    plan = before.plan
    check_lists_suffice(plan.measures, "Pass a model: rankgauge.Factors or rankgauge.Scores.")
    if plan.candidates is not None:
        raise ConfigError(
            "candidates= says what a model may rank, and lists are never altered. Filter the lists, "
            "or pass a model: rankgauge.Factors or rankgauge.Scores."
        )
    feed = read_feed(source, reading)
    workers = Workers(1) if feed.needs_gil else reading.workers

    def attempt(jobs: Jobs) -> Ledger:
        ledger = before.copy()
        ledger.remarks.remark("assumed", *feed.guesses)
        _record(ledger, (partial(_score_lists, job, ledger, reading.name) for job in jobs), workers)
        return ledger

    try:
        return attempt(feed.jobs)
    except (GivenTwice, NotGrouped):
        if (regrouped := feed.regrouped()) is None:
            raise
    return attempt(regrouped)


def _score_lists(job: Callable[[], Lists], ledger: Ledger, name: str) -> Scored:
    lists = job()
    _meet(ledger, lists.users, name)
    return Scored.of_lists(lists, ledger.plan)


def _run_model(before: Ledger, model: Model, reading: Reading) -> Ledger:
    ledger, plan = before.copy(), before.plan
    lineup = Lineup(model, plan, reading)
    _meet(ledger, lineup.users, "the model")
    with model._threading():
        jobs = (partial(_score_matched, job, plan) for job in model_jobs(lineup))
        _record(ledger, jobs, reading.workers)
    ledger.from_model = True
    if not before.from_model:  # these are about the candidates, which every update shares
        ledger.remarks = Tallies.merge([ledger.remarks, lineup.tallies])
    return ledger


def _score_matched(job: Job, plan: Plan) -> Scored:
    return Scored.of(job(), plan)


def _meet(ledger: Ledger, users: Ids, name: str) -> None:
    """Check users of the rankings against the truth, before `only` hides some of them."""
    truth, train = ledger.plan.truth, ledger.plan.train
    if truth.positional:
        check_within(users, name, len(truth.users), truth.name, f"{BY_ID} See also users=.")
    if ledger.any_user is None and len(users):
        ledger.any_user = users[:4].copy()
    if not ledger.any_in_common and (truth.users.find(users) >= 0).any():
        ledger.any_in_common = True
    if train is not None and not ledger.any_in_train and shares_a_user(train, users):
        ledger.any_in_train = True


def _record(ledger: Ledger, jobs: Iterable[Callable[[], Scored]], workers: Workers) -> None:
    with Progress(ledger.n_due, ledger.plan.setting("progress")) as progress:
        for scored in workers.run(jobs):
            ledger.add(scored)
            progress.advance(len(scored.rows))
