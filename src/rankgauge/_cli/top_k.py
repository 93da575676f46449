"""rankgauge top-k"""

import io
import sys
from pathlib import Path
from typing import Any

import click

from rankgauge._api.options import checked
from rankgauge._api.table import Table
from rankgauge._cli.flags import Inputs, shared_flags
from rankgauge._cli.naming import system_name
from rankgauge._cli.output import check_outputs, emit, is_file, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._core.errors import ConfigError, InputError, counted, printable, quoted

_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "trec")
_BY_SUFFIX = {f".{form}": form for form in _FORMATS} | {".run": "trec", ".txt": "csv", "": "csv"}


@click.command("top-k")
@click.argument("model")
@click.option("-k", "--k", "k", default=10, show_default=True, help="The length of each list.")
@click.option("--truth", metavar="FILE", help="List for its users alone, as evaluate does.")
@click.option(
    "--format",
    "form",
    type=click.Choice(_FORMATS),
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
    from rankgauge._api.top_k import made_lists

    inputs = Inputs([model], truth, flags)
    check_outputs([output], inputs.files)
    suffix = Path(output or "").suffix.lower()
    if (form := form or _BY_SUFFIX.get(suffix)) is None:
        raise ConfigError(
            f"top-k does not write {printable(suffix)} files. Choose another name, or a --format: "
            f"{', '.join(_FORMATS)}."
        )
    on_terminal = not is_file(output) and sys.stdout is not None and sys.stdout.isatty()
    if on_terminal and form == "parquet":
        raise ConfigError("Parquet is a binary format, so name a file with -o.")
    with without_panic_text():
        table, notes, read = made_lists(
            inputs.rankings[0], k, inputs.truth, checked(inputs.options)
        )
        say_how_read(read)
        warn(notes, strict)
        content = _trec(table, system_name(model)) if form == "trec" else _content(table, form)
    if on_terminal:  # ids are written exactly, except where a terminal would obey them
        lines = content.decode().split("\n")
        content = "\n".join("\t".join(map(printable, x.split("\t"))) for x in lines).encode()
    emit(content, output)
    if is_file(output):
        lists = counted(int((table["rank"] == 1).sum()), "list")
        rows = counted(len(table["rank"]), "row")
        click.echo(f"Wrote {lists} ({rows}) to {printable(str(output))}.", err=True)


def _content(table: Table, form: str) -> bytes:
    """Other programs read this file, so no id is altered for a spreadsheet's sake."""
    frame, out = table.to_polars(), io.BytesIO()
    if form in ("csv", "tsv"):
        frame.write_csv(out, separator="," if form == "csv" else "\t")
    else:
        writers = {"json": frame.write_json, "jsonl": frame.write_ndjson}
        writers.get(form, frame.write_parquet)(out)
    return out.getvalue()


def _trec(table: Table, name: str) -> bytes:
    if "case" in table:
        raise ConfigError("A TREC run has no place for cases. Choose another --format.")
    for column in "user", "item":
        for one in set(table[column].tolist()) if table[column].dtype == object else ():
            if len(str(one).split()) != 1 or str(one) != str(one).strip():
                raise InputError(
                    f"The {column} {quoted(one)} holds a space, which a TREC run cannot. Choose "
                    "another --format."
                )
    tag = "_".join(printable(name).split())
    rows = zip(*(table[name].tolist() for name in ("user", "item", "rank", "score")), strict=True)
    lines = (f"{user} Q0 {item} {rank} {score!r} {tag}\n" for user, item, rank, score in rows)
    return "".join(lines).encode(errors="backslashreplace")
