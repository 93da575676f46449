"""rankgauge compare"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from rankgauge._cli.flags import Inputs, by_flag, format_flag, metric_flag, shared_flags
from rankgauge._cli.limits import limit_flags, read_limits
from rankgauge._cli.naming import as_systems, named_paths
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
from rankgauge._cli.process import without_panic_text
from rankgauge._cli.report import check_no_ids, no_ids_flag
from rankgauge._core.errors import ConfigError, printable

if TYPE_CHECKING:
    from rankgauge._api.compare.gate import Limits

_FORMATS = ("table", "json", "csv", "markdown", "latex", "html")


@click.command()
@click.argument("systems", nargs=-1, required=True, metavar="[NAME=]BASELINE [NAME=]OTHER...")
@click.option(
    "--truth", metavar="FILE", help="What the users really chose. Saved results need none."
)
@metric_flag(
    "name[@k][:key=value,...]; may be repeated.  [default: a saved result's, or as in evaluate]"
)
@click.option(
    "--gate", is_flag=True, help="Exit with 1 if a system is clearly worse over all users."
)
@click.option(
    "--tolerance",
    multiple=True,
    metavar="[METRIC=]SHARE",
    help="The drop that --gate allows, as a share of the baseline's mean: 2% or 0.02. With METRIC=, "
    "for that metric alone; may be repeated.  [default: 0]",
)
@limit_flags
@click.option(
    "--pairs",
    type=click.Choice(["baseline", "all"]),
    default="baseline",
    show_default=True,
    help="Test each system against the baseline, or all against all and name the leaders.",
)
@click.option(
    "--test",
    type=click.Choice(["t", "permutation"]),
    default="t",
    show_default=True,
    help="The paired test.",
)
@click.option(
    "--correction",
    type=click.Choice(["holm", "none"]),
    default="holm",
    show_default=True,
    help="For making many tests.",
)
@click.option(
    "--confidence", default=0.95, show_default=True, help="Of the intervals and verdicts."
)
@click.option("--resamples", default=10_000, show_default=True, help="For the permutation test.")
@click.option("--seed", default=0, show_default=True, help="For the permutation test.")
@by_flag
@format_flag(*_FORMATS)
@no_ids_flag
@click.option(
    "--per-user",
    metavar="FILE",
    help="Write each user's values and differences: .csv, .tsv, .json, .jsonl or .parquet.",
)
@shared_flags
def compare(
    systems: tuple[str, ...],
    truth: str | None,
    metrics: tuple[str, ...],
    gate: bool,
    tolerance: tuple[str, ...],
    floors: tuple[str, ...],
    ceilings: tuple[str, ...],
    form: str | None,
    no_ids: bool,
    per_user: str | None,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> int:
    """Say whether each OTHER is really better than BASELINE.

    Each is a file of rankings, a model's factors as .npz, or a result from evaluate --save, and is
    named after its file unless NAME= is given. Repeat a NAME= for one system's runs with several seeds.

    \b
    Example:
      rankgauge compare old.csv new.csv --truth test.csv -m ndcg@10
      rankgauge compare main.result new.csv --truth test.csv --gate --tolerance 2%
      rankgauge compare old=a1.csv old=a2.csv new=b1.csv new=b2.csv --truth test.csv
    """
    # Imported here, so that the other commands start without them.
    from rankgauge._api.compare.compare import compared
    from rankgauge._api.compare.gate import gate_of
    from rankgauge._cli.comparison_output import per_user_table, shown, verdict
    from rankgauge._score.significance import Method
    from rankgauge._show.gate import gate_lines

    paths = named_paths(systems)
    if len(paths) < 2:
        seeds = " A repeated NAME= gives the seeds of one system." * (len(systems) > 1)
        raise click.UsageError(f"Give a baseline and at least one other system.{seeds}")
    names = "pairs", "test", "correction", "confidence", "resamples", "seed"
    method = Method(**{name: flags.pop(name) for name in names})
    limits = _limits(gate, tolerance, floors, ceilings)
    inputs = Inputs([path for own in paths.values() for path in own], truth, flags)
    check_outputs([output, per_user], inputs.files)
    form = chosen_format(form, output, _FORMATS)
    check_no_ids(no_ids, form)
    suffix = None if per_user is None else table_suffix(per_user, form)
    with without_panic_text():
        given = as_systems(paths, inputs.rankings)
        comparison = compared(given, inputs.truth, metrics or None, method, inputs.options, limits)
    say_how_read(comparison.inputs)
    if strict:
        warn(comparison.notes, strict)

    # This may fail, so nothing is written before it.
    with without_panic_text():
        text = shown(comparison, form, inputs.by, limits, not no_ids)
        outcome = None if limits is None else gate_of(comparison, limits)
    if suffix is not None:
        emit(table_file(per_user_table(comparison), suffix), per_user)
    if printed := per_user != "-" or output is not None:
        emit(text, output)
    if is_file(output):
        click.echo(verdict(comparison), err=True)
    warn(comparison.notes, strict)
    if outcome is None:
        return 0
    if form != "table" or is_file(output) or not printed:  # so that a log always shows why
        for line in gate_lines(comparison.baseline, outcome):
            click.echo(printable(line), err=True)
    return int(outcome.failed)


def _limits(
    gate: bool, tolerances: Sequence[str], floors: Sequence[str], ceilings: Sequence[str]
) -> "Limits | None":
    from rankgauge._api.compare.gate import Limits, share_of
    from rankgauge._show.gate import Bound

    bounds = [Bound(*one) for one in read_limits(floors, ceilings)]
    if not gate:
        if tolerances:
            raise ConfigError("--tolerance belongs to --gate. Add --gate, or leave it out.")
        return Limits(None, bounds=bounds) if bounds else None
    parts = (text.rpartition("=") for text in tolerances if text)
    own = {metric.strip(): share_of(share) for metric, _, share in parts}
    return Limits(own.pop("", 0.0), own, bounds)
