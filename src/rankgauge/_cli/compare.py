"""rankgauge compare"""

from typing import Any

import click

from rankgauge._cli.flags import Inputs, by_flag, format_flag, metric_flag, shared_flags
from rankgauge._cli.naming import named_paths
from rankgauge._cli.output import check_outputs, chosen_format, emit, is_file, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._cli.report import check_no_ids, no_ids_flag
from rankgauge._core.errors import ConfigError, printable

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
    metavar="SHARE",
    help="The drop that --gate allows, as a share of the baseline's mean: 2% or 0.02.  [default: 0]",
)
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
@shared_flags
def compare(
    systems: tuple[str, ...],
    truth: str | None,
    metrics: tuple[str, ...],
    gate: bool,
    tolerance: str | None,
    form: str | None,
    no_ids: bool,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> int:
    """Say whether each OTHER is really better than BASELINE.

    Each is a file of rankings, a model's factors as .npz, or a result from evaluate --save, and is
    named after its file unless NAME= is given.

    \b
    Example:
      rankgauge compare old.csv new.csv --truth test.csv -m ndcg@10
      rankgauge compare main.result new.csv --truth test.csv --gate --tolerance 2%
    """
    # Imported here, so that the other commands start without them.
    from rankgauge._api.compare.compare import compare as compare_systems
    from rankgauge._cli.comparison_output import shown, verdict
    from rankgauge._show.comparison import gate_lines

    if len(systems) < 2:
        raise click.UsageError("Give a baseline and at least one other system.")
    method = {
        name: flags.pop(name)
        for name in ("pairs", "test", "correction", "confidence", "resamples", "seed")
    }
    share = _tolerance(tolerance, gate)
    paths = named_paths(systems)
    inputs = Inputs(list(paths.values()), truth, flags)
    check_outputs([output], inputs.files)
    form = chosen_format(form, output, _FORMATS)
    check_no_ids(no_ids, form)
    with without_panic_text():
        comparison = compare_systems(
            dict(zip(paths, inputs.rankings, strict=True)),
            truth=inputs.truth,
            metrics=metrics or None,
            **method,
            **inputs.options,
        )
    say_how_read(comparison.inputs)
    if strict:
        warn(comparison.notes, strict)
    with without_panic_text():
        text = shown(comparison, form, inputs.by, share, not no_ids)
    emit(text, output)
    if is_file(output):
        click.echo(verdict(comparison), err=True)
    warn(comparison.notes, strict)
    if share is None:
        return 0
    outcome = comparison._gate(share)
    if form != "table" or is_file(output):  # so that a log always shows why
        for line in gate_lines(comparison.baseline, outcome):
            click.echo(printable(line), err=True)
    return int(bool(outcome.failed))


def _tolerance(text: str | None, gate: bool) -> float | None:
    from rankgauge._api.compare.gate import share_of

    if not gate:
        if text is not None:
            raise ConfigError("--tolerance belongs to --gate. Add --gate, or leave it out.")
        return None
    return share_of(text or 0)
