"""rankgauge split"""

from contextlib import suppress

import click

from rankgauge._cli.flags import named_columns, strict_flag
from rankgauge._cli.output import emit, warn
from rankgauge._cli.process import cleaning_up_on_signals, without_panic_text
from rankgauge._core.errors import printable
from rankgauge._read.files.file import FORMATS, File, checked_encoding


@click.command()
@click.argument("log")
@click.option(
    "--by",
    required=True,
    type=click.Choice(("time", "last", "random"), case_sensitive=False),
    help="One cut for everyone, each user's last rows, or a random share of each user's items.",
)
@click.option(
    "--test",
    metavar="SIZE",
    help="By time, a share or a duration: 0.2, 20%, 14d. By last, a number of rows. At random, a "
    "share.  [default: 0.2; by last, 1]",
)
@click.option("--at", metavar="TIME", help="By time: the first instant of test, as 2024-03-31.")
@click.option("--core", type=int, metavar="N", help="First drop users and items with fewer rows.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of a random split.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    help="Name the column of user, item or time.",
)
@click.option("--encoding", metavar="NAME", help="Of text that is not Unicode, such as cp1251.")
@click.option(
    "--log-format",
    type=click.Choice(FORMATS),
    metavar="NAME",
    help=f"The file's format, if its content does not tell: {', '.join(FORMATS)}.",
)
@strict_flag
@click.option("-o", "--output", metavar="DIR", help="A new or empty folder to save the split in.")
def split(
    log: str,
    by: str,
    test: str | None,
    at: str | None,
    core: int | None,
    seed: int,
    columns: tuple[str, ...],
    encoding: str | None,
    log_format: str | None,
    strict: bool,
    output: str | None,
) -> int:
    """Split LOG, a file of users, items and times, into train and test.

    It shows the sizes, the dates, and the shares of cold users, cold items, repeats and leaks.
    The other commands take the folder as --truth, and find train in it too.

    \b
    Example:
      rankgauge split ratings.dat --by time --test 14d -o films
      rankgauge compare baseline:popular recs.csv --truth films
    """
    # Imported here, so that the other commands start without them.
    from rankgauge._api.split.split import split as split_log
    from rankgauge._read.logs.folder import check_free

    if output is not None:
        check_free(output)
    with without_panic_text():
        made = split_log(
            File(log, format=log_format)._beyond_unicode(encoding and checked_encoding(encoding)),
            by=by,
            test=_size(test),
            at=at,
            core=core,
            seed=seed,
            columns=named_columns("--column", columns),
        )
        text = made._text([note for note in made._remarks.values() if not note.warns])
    click.echo("\n".join(made._how_read()), err=True)
    warn(made._notes.values(), strict)
    if output is not None:
        with cleaning_up_on_signals():
            made.save(output)
    emit(text, None)
    click.echo(
        "\nNothing was saved: -o DIR does that."
        if output is None
        else f"\nSaved in {printable(output)}. The other commands take that as --truth.",
        err=True,
    )
    return 0


def _size(text: str | None) -> str | float | None:
    """Read a count or a share. Any other text is for `split` to judge."""
    if text is None:
        return None
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text)
    return text
