"""One pass over some rankings: read them, match them and score them, batch by batch."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from rankgauge._core.cases import are_cases
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers, progress
from rankgauge._match import matrix_numbers, signs
from rankgauge._match.documents import as_documents
from rankgauge._match.models.documents import maps_chunks
from rankgauge._match.models.model import Model
from rankgauge._match.models.rank import Job, model_jobs, task_of
from rankgauge._match.models.recognise import as_model
from rankgauge._match.plan import Plan
from rankgauge._match.scored_rows import feed_against, grouping_of
from rankgauge._match.truth import BY_ID, check_within, second_key
from rankgauge._read.account import Line, Read
from rankgauge._read.context import Jobs, NotGrouped, ReadContext, RowUsers
from rankgauge._read.recognise import opened
from rankgauge._read.tables.columns import unfound
from rankgauge._score.accumulate import Accumulation, GivenTwice, Scored
from rankgauge._score.fallback import served


class Argument(NamedTuple):
    """How a verb was given its rankings, which messages go by."""

    name: str = "rankings"
    takes_users: bool = True  # the verb has the option users=
    is_only_system: bool = True  # if not, a name in columns= may be meant for another


RANKINGS = Argument()


def run(
    accumulation: Accumulation, rankings: Any, users: Any, argument: Argument, *, whole: bool
) -> Accumulation:
    """Add these rankings, or on a failure nothing. `whole` says that no others will follow."""
    with accumulation.attempt():
        _add(accumulation, rankings, users, argument, whole)
    return accumulation


def _add(
    accumulation: Accumulation, rankings: Any, users: Any, argument: Argument, whole: bool
) -> None:
    plan, truth, name = accumulation.plan, accumulation.plan.truth, argument.name
    if users is None:
        rows = RowUsers(
            name, accumulation.row_users, accumulation.n_rows, whole, can_name=argument.takes_users
        )
    else:
        rows = RowUsers(name, plan.read_users(users))
    with Workers(plan.settings.threads) as workers:
        context = ReadContext.of(
            "rankings",
            name,
            plan.settings._asdict(),
            rows=rows,
            workers=workers,
            others=frozenset(truth.account.used),
            grouping=grouping_of(truth),
        )
        source = opened(rankings, context)
        model = as_model(source)
        if model is not None:
            _run_model(accumulation, model, context)
        else:
            if truth.positional:
                rows.limit = len(truth.users), truth.name
            _run_lists(accumulation, source, context)
    if fault := unfound(context.columns, [context.sought, *plan.sought]):
        if argument.is_only_system:
            raise InputError(fault)
        accumulation.remark(Tallies(remarks={"assumed": (f"For {name}: {fault}",)}))
    if rows.count is None:
        is_baseline = model is not None and model._serves_all  # users= is for the other systems
        if users is not None and len(accumulation.met.ours) and not is_baseline:
            raise ConfigError(
                f"users= names the rows of rankings given by position, but {name} names its own "
                "users. To evaluate some of them, use only=."
            )
        return
    rows.expect(rows.count)
    if users is None:
        accumulation.n_rows += rows.count
        if plan.split is not None and model is None and rows.count and rows.given is None:
            matrix_numbers.check_rows(plan.split, name, rows.count if whole else None)
        if whole and rows.count and not truth.positional and rows.given is None:
            fix = "Pass users= to name the user of each row." if argument.takes_users else BY_ID
            fix = fix if plan.split is None else matrix_numbers.NAME_ROWS
            check_within(truth.owners.ids, truth.name, rows.count, name, fix)


def _run_lists(accumulation: Accumulation, source: Any, context: ReadContext) -> None:
    plan = accumulation.plan
    if plan.negatives is not None:
        raise ConfigError(
            "Negatives need a score for any item, and lists have only their own. Pass a model: "
            "rankgauge.Factors, Scores or an .npz file. Or leave out the negatives."
        )
    if plan.candidates is not None:
        raise ConfigError(
            "candidates= says what a model may rank, and lists are never altered. Filter the lists, "
            "or pass a model: rankgauge.Factors or rankgauge.Scores."
        )
    feed = feed_against(plan.truth, source, context)
    workers = Workers(1) if feed.needs_gil else context.workers

    def attempt(jobs: Jobs) -> None:
        sizes = [0]
        scoring = (partial(_score_lists, job, accumulation, context, sizes) for job in jobs)
        with accumulation.attempt():
            _gather(accumulation, scoring, workers)
        accumulation.remark(context.evidence(), context.read(sum(sizes), plan.rules.by_score))

    try:
        return attempt(feed.jobs)
    except (GivenTwice, NotGrouped) as error:
        if (regrouped := feed.regrouped()) is None:
            raise InputError(f"{error}{second_key(context.account.shape)}") from None
    attempt(regrouped)


def _score_lists(
    job: Callable[[], Lists], accumulation: Accumulation, context: ReadContext, sizes: list[int]
) -> Scored:
    lists, truth = job(), accumulation.plan.truth
    sizes.append(context.size(lists))
    _meet(accumulation, lists.users, context.name)
    lists = as_documents(lists, accumulation.plan, context)
    scored = Scored.of_lists(served(lists, accumulation.plan), accumulation.plan)
    if context.account.encoding or truth.account.encoding:
        signs.of_encodings(scored.per_user.tallies, truth.foreign, lists.users, lists.items)
    return scored


def _run_model(accumulation: Accumulation, model: Model, context: ReadContext) -> None:
    plan = accumulation.plan
    ranked, task = task_of(model, plan, context)
    _meet(accumulation, task.users, "the model")
    with model._threading() as limited:
        jobs = (limited(partial(_score_matched, job, plan)) for job in model_jobs(ranked, task))
        _gather(accumulation, jobs, context.workers)
    seen = f", seen items {'left out' if task.exclude_seen else 'ranked too'}"
    seen *= plan.train is not None or model._needs_train
    seen += "; each document by its best chunk" * maps_chunks(model, plan)
    unit = "case" if are_cases(task.users) else "user"
    line = Line(f"{context.place}: {model!r}, ", unit, f"; order=score, falling{seen}")
    task.tallies.add("model", 1)
    if plan.truth.account.encoding:
        signs.of_encodings(
            task.tallies, plan.truth.foreign, task.users, ranked._item_ids or task.users
        )
    # The task's tallies are about the candidates, which every update shares.
    read = Read({("rankings", line): len(task.users)})
    accumulation.remark(Tallies() if accumulation.from_model else task.tallies, read)
    accumulation.from_model = True


def _score_matched(job: Job, plan: Plan) -> Scored:
    return Scored.of(job(), plan)


def _meet(accumulation: Accumulation, users: Ids, name: str) -> None:
    """Check users of the rankings against the truth, before `only` hides some of them."""
    truth = accumulation.plan.truth
    if truth.positional:
        check_within(users, name, len(truth.users), truth.name, f"{BY_ID} See also users=.")
    accumulation.meet(users)


def _gather(
    accumulation: Accumulation, jobs: Iterable[Callable[[], Scored]], workers: Workers
) -> None:
    with progress(accumulation.n_due, accumulation.plan.settings.progress) as advance:
        for scored in workers.run(jobs):
            accumulation.add(scored)
            advance(len(scored.rows))
