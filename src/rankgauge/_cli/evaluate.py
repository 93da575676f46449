"""rankgauge evaluate"""

import math
from pathlib import Path
from typing import Any

import click

from rankgauge import _evaluate
from rankgauge._cli.flags import Inputs, format_flag, pair, shared_flags
from rankgauge._cli.output import check_outputs, chosen_format, emit, table_file, warn
from rankgauge._errors import ConfigError, printable, quoted
from rankgauge._measures import DEFAULT_METRICS, Metrics, measures_of
from rankgauge._options import checked
from rankgauge._render.data import csv_text, json_text, trec_text
from rankgauge._result import Result

_FORMATS = ("table", "json", "csv", "trec")


@click.command()
@click.argument("rankings")
@click.option("--truth", required=True, metavar="FILE", help="What the users really chose.")
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    help=f"name[@k][:key=value,...]; may be repeated.  [default: {', '.join(DEFAULT_METRICS)}]",
)
@format_flag(*_FORMATS)
@click.option(
    "--per-user",
    metavar="FILE",
    help="Write each user's values: .csv, .tsv, .json, .jsonl or .parquet.",
)
@click.option(
    "--min",
    "floors",
    multiple=True,
    metavar="METRIC=VALUE",
    help="Exit with 1 if the metric is below the value.",
)
@shared_flags
def evaluate(
    rankings: str,
    truth: str,
    metrics: tuple[str, ...],
    form: str | None,
    per_user: str | None,
    floors: tuple[str, ...],
    strict: bool,
    output: str | None,
    **flags: Any,
) -> int:
    """Score RANKINGS: a file of lists, a model's factors as .npz, or - for standard input.

    \b
    Example:
      rankgauge evaluate recs.csv --truth test.csv -m ndcg@10 -m recall@20
    """
    inputs = Inputs([rankings], truth, flags)
    check_outputs([output, per_user], inputs.files)
    form = chosen_format(form, output, _FORMATS)
    lowest = dict(map(_floor, floors))
    wanted: Metrics = metrics or DEFAULT_METRICS
    if lowest:
        wanted = [*(one.key for one in measures_of(wanted, checked(inputs.options))), *lowest]
    result = _evaluate.evaluate(
        inputs.rankings[0], truth=inputs.truth, metrics=wanted, **inputs.options
    )
    if strict:
        warn(result.notes.values(), strict)

    as_trec = (
        form == "trec" and per_user is not None and Path(per_user).suffix in ("", ".txt", ".trec")
    )
    if per_user is not None:
        emit(_trec(result, True) if as_trec else table_file(result.per_user(), per_user), per_user)
    if per_user != "-" or output is not None:
        emit(_shown(result, form), output)
    warn(result.notes.values(), strict)
    failed = [key for key, floor in lowest.items() if result[key] < floor]
    for key in failed:
        click.echo(
            f"{printable(key)} is {result[key]:.6g}, below the floor {lowest[key]:g}.", err=True
        )
    return int(bool(failed))


def _shown(result: Result, form: str) -> str:
    if form == "json":
        return json_text(result.to_dict())
    if form == "csv":
        return csv_text(["metric", "value"], result.items())
    if form == "trec":
        return _trec(result, False)
    return result._text(note for note in result.notes.values() if not note.warns)


def _trec(result: Result, each: bool) -> str:
    return trec_text(result._record.columns, result, result.per_user(), each)


def _floor(text: str) -> tuple[str, float]:
    metric, value = pair("--min", text, "ndcg@10=0.3", last=True)
    try:
        floor = float(value)
    except ValueError:
        floor = math.nan
    if not math.isfinite(floor):
        raise ConfigError(f"--min is {quoted(text)}, and must end in a number, as in ndcg@10=0.3.")
    return metric, floor
