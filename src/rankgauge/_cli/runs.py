"""rankgauge fuse and rankgauge pool"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from rankgauge._cli.flags import F, check_stdin, named_columns, output_flag, strict_flag
from rankgauge._cli.output import check_outputs, is_file, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._cli.table_output import RUN_FORMATS, TABLE_FORMATS, emit_table, table_format
from rankgauge._core.errors import ConfigError, counted, printable, quoted
from rankgauge._read.files.file import FORMATS, File, checked_encoding

if TYPE_CHECKING:
    from rankgauge._api.table import Table
    from rankgauge._score.several_runs import Runs


def _shared(formats: tuple[str, ...], default: str) -> Callable[[F], F]:
    flags = [
        click.argument("runs", nargs=-1, required=True),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="FIELD=NAME",
            help="Name the runs' column of user, item, score or rank.",
        ),
        click.option(
            "--rankings-format",
            type=click.Choice(FORMATS),
            metavar="NAME",
            help="The runs' format, if their content does not tell.",
        ),
        click.option("--encoding", metavar="NAME", help="Of the runs' text, such as cp1251."),
        click.option(
            "--format",
            "form",
            type=click.Choice(formats),
            help=f"[default: by the name of --output, or else {default}]",
        ),
        strict_flag,
        output_flag,
    ]

    def decorated(function: F) -> F:
        for flag in reversed(flags):
            function = flag(function)
        return function

    return decorated


@click.command()
@click.option(
    "--method",
    type=click.Choice(("rrf", "sum")),
    default="rrf",
    help="Add up 1 / (k + rank), or scores scaled from 0 to 1.  [default: rrf]",
)
@click.option("-k", "--k", "k", type=float, default=60, help="The constant of rrf.  [default: 60]")
@click.option("--weights", metavar="W,W,...", help="A number for each run, in their order.")
@_shared(RUN_FORMATS, "trec for TREC runs and csv for others")
def fuse(
    method: str,
    k: float,
    weights: str | None,
    form: str | None,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> None:
    """Merge RUNS into one run, with the columns user, item, rank and score.

    \b
    Example:
      rankgauge fuse bm25.run dense.run -o hybrid.run
    """
    from rankgauge._api.runs import fused

    files, form = _files(**flags), table_format(form, output, RUN_FORMATS)
    check_stdin(files)
    check_outputs([output], files)
    with without_panic_text():
        table, read = fused(files, method, k, None if weights is None else _numbers(weights))
        usual = "trec" if all(run.form == "TREC run" for run in read.runs) else "csv"
        _finish(table, read, form or usual, output, strict, method)


@click.command()
@click.option("--truth", metavar="FILE", help="The judgments so far.")
@click.option(
    "--truth-column", multiple=True, metavar="FIELD=NAME", help="As --column, for the truth."
)
@click.option("--depth", default=10, show_default=True, help="How far down each run is pooled.")
@_shared(TABLE_FORMATS, "csv")
def pool(
    truth: str | None,
    truth_column: tuple[str, ...],
    depth: int,
    form: str | None,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> None:
    """List what to judge next: the items at the top of RUNS that the truth has no grade for.

    The columns are user, item, runs and best_rank. The items in the most runs come first.

    \b
    Example:
      rankgauge pool bm25.run dense.run --truth qrels.txt --depth 10 -o to_judge.csv
    """
    from rankgauge._api.runs import pooled

    if truth is None and truth_column:
        raise ConfigError("--truth-column belongs to --truth. Add that, or leave it out.")
    files, form = _files(**flags), table_format(form, output, TABLE_FORMATS)
    judged = (
        None
        if truth is None
        else File(truth, columns=named_columns("--truth-column", truth_column))
    )
    inputs = files if judged is None else [*files, judged]
    check_stdin(inputs)
    check_outputs([output], inputs)
    with without_panic_text():
        _finish(*pooled(files, judged, depth), form or "csv", output, strict)


def _files(
    runs: Sequence[str], columns: Sequence[str], rankings_format: str | None, encoding: str | None
) -> list[File]:
    named = named_columns("--column", columns)
    files = [File(run, format=rankings_format, columns=named) for run in runs]
    return [file._beyond_unicode(encoding and checked_encoding(encoding)) for file in files]


def _numbers(text: str) -> list[float]:
    try:
        return [*map(float, text.split(","))]
    except ValueError:
        raise ConfigError(f"--weights is {quoted(text)}, and must look like 0.7,0.3.") from None


def _finish(
    table: "Table", read: "Runs", form: str, output: str | None, strict: bool, tag: str = ""
) -> None:
    for role, line in read.inputs:
        say_how_read({role: line})
    warn(read.notes, strict)
    emit_table(table, form, output, tag)
    if is_file(output):
        rows = counted(len(table["user"]), "row")
        click.echo(f"Wrote {rows} to {printable(str(output))}.", err=True)
