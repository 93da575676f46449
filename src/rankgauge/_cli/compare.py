"""rankgauge compare"""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import click

from rankgauge._cli.flags import Inputs, format_flag, shared_flags
from rankgauge._cli.output import check_outputs, chosen_format, emit, warn
from rankgauge._cli.showing import by_flag, check_format, segments_of, system_name
from rankgauge._errors import ConfigError, printable, quoted
from rankgauge._inputs.files import File, paths_of

_FORMATS = ("table", "json", "csv", "markdown", "latex", "html")


@click.command()
@click.argument("systems", nargs=-1, required=True, metavar="[NAME=]BASELINE [NAME=]OTHER...")
@click.option(
    "--truth", metavar="FILE", help="What the users really chose. Saved results need none."
)
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    help="name[@k][:key=value,...]; may be repeated.  [default: a saved result's, or as in evaluate]",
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
@shared_flags
def compare(
    systems: tuple[str, ...],
    truth: str | None,
    metrics: tuple[str, ...],
    gate: bool,
    tolerance: str | None,
    by: str | None,
    form: str | None,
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
    from rankgauge._cli.comparison_output import shown
    from rankgauge._comparing.compare import compare as compare_systems
    from rankgauge._render.differences import gate_lines

    if len(systems) < 2:
        raise click.UsageError("Give a baseline and at least one other system.")
    method = {
        name: flags.pop(name) for name in ("test", "correction", "confidence", "resamples", "seed")
    }
    share = _tolerance(tolerance, gate)
    paths = _named(systems)
    inputs = Inputs(list(paths.values()), truth, flags)
    segments = segments_of(by, inputs)
    check_outputs([output], inputs.files)
    form = check_format(chosen_format(form, output, _FORMATS))
    comparison = compare_systems(
        dict(zip(paths, inputs.rankings, strict=True)),
        truth=inputs.truth,
        metrics=metrics or None,
        **method,
        **inputs.options,
    )
    if strict:
        warn(comparison.notes, strict)
    emit(shown(comparison, form, segments, share), output)
    warn(comparison.notes, strict)
    if share is None:
        return 0
    outcome = comparison._gate(share)
    if form != "table" or output not in (None, "-"):  # so that a log always shows why
        for line in gate_lines(comparison.baseline, outcome):
            click.echo(printable(line), err=True)
    return int(bool(outcome.failed))


def _tolerance(text: str | None, gate: bool) -> float | None:
    from rankgauge._comparing.gate import share_of

    if not gate:
        if text is not None:
            raise ConfigError("--tolerance belongs to --gate. Add --gate, or leave it out.")
        return None
    return share_of(text or 0)


def _named(arguments: Sequence[str]) -> dict[str, str]:
    """Return each system's path by its name. No two ever get the same name."""
    pairs = list(map(_split, arguments))
    for name, n in Counter(name for name, _ in pairs if name).items():
        if n > 1:
            raise ConfigError(f"Two systems are named {quoted(name)}. Give each its own NAME=.")
    # Each has names from the shortest to the fullest, and moves on while another has the same.
    choices = [[name] if name else _names(path) for name, path in pairs]
    while True:
        taken = Counter(names[0] for names in choices)
        clashing = [names for names in choices if taken[names[0]] > 1 and len(names) > 1]
        if not clashing:
            break
        for names in clashing:
            del names[0]
    named: dict[str, str] = {}
    for names, (given, path) in zip(choices, pairs, strict=True):
        name, copy = names[0], 1
        while name in named or (not given and any(name == other for other, _ in pairs)):
            copy += 1
            name = f"{names[0]} ({copy})"
        named[name] = path
    return named


def _split(argument: str) -> tuple[str, str]:
    """Tell NAME=PATH from a path that holds "=", as in runs/lr=0.1/recs.csv."""
    name, sign, path = argument.partition("=")
    if not (sign and name and path) or _exists(argument):
        return "", argument
    # Where neither exists, the error should show what was more likely meant.
    return (name, path) if _exists(path) or os.sep not in name else ("", argument)


def _exists(path: str) -> bool:
    return path == "-" or os.path.exists(path) or bool(paths_of(File(path)))


def _names(path: str) -> list[str]:
    name, folders = system_name(path), PurePath(os.path.normpath(path)).parts[:-1]
    longer = [str(PurePath(*folders[-n:], name)) for n in range(1, len(folders) + 1)]
    return [name, *longer, PurePath(path).name or path, path]
