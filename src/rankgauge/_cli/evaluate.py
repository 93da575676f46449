"""rankgauge evaluate"""

from typing import Any

import click

from rankgauge._api.evaluate import Evaluator, announced, evaluate_plan
from rankgauge._api.options import checked
from rankgauge._api.result import Result
from rankgauge._cli.flags import (
    Inputs,
    by_flag,
    format_flag,
    lone_system,
    metric_flag,
    shared_flags,
)
from rankgauge._cli.limits import any_broken, limit_flags, read_limits
from rankgauge._cli.naming import system_name
from rankgauge._cli.output import (
    check_outputs,
    chosen_format,
    emit,
    is_file,
    say_how_read,
    table_file,
    table_suffix,
    warn,
)
from rankgauge._cli.process import cleaning_up_on_signals, without_panic_text
from rankgauge._cli.report import check_no_ids, no_ids_flag, result_page
from rankgauge._core.errors import ConfigError, printable
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics, resolve_all
from rankgauge._score.notes import worth_saying
from rankgauge._score.saving import is_saved
from rankgauge._show.export import csv_text, json_text
from rankgauge._show.trec import departs, trec_names, trec_text

_FORMATS = ("table", "json", "csv", "markdown", "latex", "html", "trec")


@click.command()
@lone_system
@metric_flag(f"name[@k][:key=value,...]; may be repeated.  [default: {', '.join(DEFAULT_METRICS)}]")
@format_flag(*_FORMATS)
@no_ids_flag
@click.option(
    "--per-user",
    metavar="FILE",
    help="Write each user's values: .csv, .tsv, .json, .jsonl or .parquet.",
)
@click.option(
    "--per-item", metavar="FILE", help="Write how often each item was relevant and found, likewise."
)
@click.option("--save", metavar="FILE", help="Save the result, as a baseline for compare.")
@by_flag
@limit_flags
@shared_flags
def evaluate(
    rankings: str,
    truth: str,
    metrics: tuple[str, ...],
    form: str | None,
    no_ids: bool,
    per_user: str | None,
    per_item: str | None,
    save: str | None,
    floors: tuple[str, ...],
    ceilings: tuple[str, ...],
    strict: bool,
    output: str | None,
    **flags: Any,
) -> int:
    """Score RANKINGS: a file of lists, a model's factors as .npz, or - for standard input.

    \b
    Example:
      rankgauge evaluate recs.csv --truth test.csv -m ndcg@10 -m recall@20
      rankgauge evaluate recs.csv --truth test.csv --train train.csv -o report.html
    """
    inputs = Inputs([rankings], truth, flags)
    check_outputs([output, per_user, per_item, save], inputs.files)
    form = chosen_format(form, output, _FORMATS)
    check_no_ids(no_ids, form)
    suffix = None if per_user is None else table_suffix(per_user, form)
    item_suffix = None if per_item is None else table_suffix(per_item, form, "--per-item")
    if per_item == "-" == per_user:
        raise ConfigError("Only one of --per-user and --per-item can go to stdout.")
    if form == "trec" and inputs.by is not None:
        raise ConfigError("trec_eval's lines have no place for segments. Choose another --format.")
    if save == "-":
        raise ConfigError("--save writes a binary file, so give it a name.")
    if is_saved(rankings):
        raise ConfigError(
            f"{printable(rankings)} is a saved result, not rankings. Give it to rankgauge compare."
        )
    limits = read_limits(floors, ceilings)
    wanted: Metrics = metrics or DEFAULT_METRICS
    if limits:
        asked = resolve_all(wanted, checked(inputs.options))
        wanted = [*(one.key for one in asked), *(key for key, *_ in limits)]
    with without_panic_text():
        evaluator = Evaluator(truth=inputs.truth, metrics=wanted, **inputs.options)
        plan = evaluator._plan
        if form == "html" or save is not None:
            plan = plan.with_exposure()
        result = announced(evaluate_plan(plan, inputs.rankings[0], evaluator._users))
    say_how_read(result.inputs)
    if strict:
        warn(result.notes.values(), strict)

    # This may fail, so nothing is written before it.
    with without_panic_text():
        if form == "html":
            name = system_name(rankings)
            shown = result_page(result, evaluator, name, inputs.rankings[0], inputs.by, not no_ids)
        else:
            shown = _shown(result, form, inputs.by)
        by_item = None if item_suffix is None else table_file(result.per_item(), item_suffix)
    if by_item is not None:
        emit(by_item, per_item)
    if suffix is not None:
        emit(
            _trec(result, True) if suffix == ".trec" else table_file(result.per_user(), suffix),
            per_user,
        )
    if "-" not in (per_user, per_item) or output is not None:
        emit(shown, output)
    if save is not None:
        with cleaning_up_on_signals():
            result.save(save)
    if is_file(output):
        click.echo(result._text(()), err=True)
    warn(result.notes.values(), strict)
    return int(bool(limits) and any_broken(limits, result))


def _shown(result: Result, form: str, by: Any) -> str:
    if form in ("markdown", "latex"):
        return result.to_markdown(by=by) if form == "markdown" else result.to_latex(by=by)
    if form == "trec":
        return _trec(result, False)
    parts = {} if by is None else result.by(by)
    if form == "json":
        segments = {str(label): part.to_dict() for label, part in parts.items()}
        return json_text(result.to_dict() | ({"segments": segments} if parts else {}))
    if form == "csv" and parts:
        counts = ["users", "cases"][: 1 + (result._per_user.cases is not None)]
        rows = [
            [key, value, str(label), *map(part.to_dict().get, counts)]
            for label, part in [("", result), *parts.items()]
            for key, value in part.items()
        ]
        return csv_text(["metric", "value", "segment", *counts], rows)
    if form == "csv":
        return csv_text(["metric", "value"], result.items())
    text = result._text(note for note in worth_saying(result.notes) if not note.warns)
    return f"{text}\n\n{parts!r}" if parts else text


def _trec(result: Result, each: bool) -> str:
    columns, tallies = result._per_user.columns, result._per_user.tallies
    if others := [column.key for column in columns if departs(column, tallies)]:
        click.echo(
            f"Not under trec_eval's name, since it would give another number: "
            f"{printable(', '.join(others))}. For its own, add --like trec_eval and no parameters.",
            err=True,
        )
    return trec_text(trec_names(columns, tallies), result, result.per_user(), each)
