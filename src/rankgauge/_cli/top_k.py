"""rankgauge top-k"""

from typing import Any

import click

from rankgauge._api.options import checked
from rankgauge._api.top_k import IDLE, made_lists
from rankgauge._cli.flags import Inputs, shared_flags
from rankgauge._cli.naming import system_name
from rankgauge._cli.output import check_outputs, is_file, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._cli.table_output import RUN_FORMATS, emit_table, table_format
from rankgauge._core.errors import counted, printable


@click.command("top-k")
@click.argument("model")
@click.option("-k", "--k", "k", default=10, show_default=True, help="The length of each list.")
@click.option("--truth", metavar="FILE", help="List for its users alone, as evaluate does.")
@click.option(
    "--format",
    "form",
    type=click.Choice(RUN_FORMATS),
    help="[default: by the name of --output, or else csv]",
)
@shared_flags
def top_k(
    model: str,
    k: int,
    truth: str | None,
    form: str | None,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> None:
    """Write the lists of MODEL: factors as .npz, baseline:popular[:7d] or baseline:random.

    The columns are user, item, rank and score. They are exactly the lists that evaluate scores.

    \b
    Example:
      rankgauge top-k model.npz --train train.csv -k 20 -o recs.csv
    """
    inputs = Inputs([model], truth, flags)
    check_outputs([output], inputs.files)
    form = table_format(form, output, RUN_FORMATS) or "csv"
    with without_panic_text():
        table, notes, read = made_lists(
            inputs.rankings[0], k, inputs.truth, checked(inputs.options)
        )
        say_how_read(read)
        warn(notes, strict)
        emit_table(table, form, output, system_name(model))
    if is_file(output):
        lists = counted(int((table["rank"] == 1).sum()), "list")
        rows = counted(len(table["rank"]), "row")
        click.echo(f"Wrote {lists} ({rows}) to {printable(str(output))}.", err=True)


for flag in top_k.params:
    if isinstance(flag, click.Option) and flag.name in IDLE:
        flag.hidden = True  # and still parsed, so that the error can say why it is refused
