"""Tables of users and items, written for other programs: no id is altered for a spreadsheet's sake."""

import io
import sys
from pathlib import Path

from rankgauge._api.table import Table
from rankgauge._cli.output import emit, is_file
from rankgauge._core.errors import ConfigError, InputError, printable, quoted

TABLE_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet")
RUN_FORMATS = (*TABLE_FORMATS, "trec")


def table_format(form: str | None, output: str | None, offered: tuple[str, ...]) -> str | None:
    """Return the format that was named, or else the one that the output's name asks for, if any."""
    suffix = Path(output or "").suffix.lower()
    implied = "trec" if suffix == ".run" else suffix[1:]
    if form is None and suffix not in ("", ".txt"):
        if implied not in offered:
            raise ConfigError(
                f"This command does not write {printable(suffix)} files. Choose another name, or a "
                f"--format: {', '.join(offered)}."
            )
        form = implied
    if form == "parquet" and _on_terminal(output):
        raise ConfigError("Parquet is a binary format, so name a file with -o.")
    return form


def emit_table(table: Table, form: str, output: str | None, tag: str = "") -> None:
    """Write a table. `tag` is the last column of a TREC run."""
    content = _trec(table, tag) if form == "trec" else _content(table, form)
    if _on_terminal(output):  # which would obey control codes
        lines = content.decode().split("\n")
        content = "\n".join("\t".join(map(printable, x.split("\t"))) for x in lines).encode()
    emit(content, output)


def _on_terminal(output: str | None) -> bool:
    return not is_file(output) and sys.stdout is not None and sys.stdout.isatty()


def _content(table: Table, form: str) -> bytes:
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
            if str(one).split() != [str(one)]:
                raise InputError(
                    f"The {column} {quoted(one)} holds a space, which a TREC run cannot. Choose "
                    "another --format."
                )
            if column == "user" and str(one).startswith("#"):
                raise InputError(
                    f"The lines of the user {quoted(one)} would be comments in a TREC run. Choose "
                    "another --format."
                )
    tag = "_".join(printable(name).split())
    rows = zip(*(table[name].tolist() for name in ("user", "item", "rank", "score")), strict=True)
    lines = (f"{user} Q0 {item} {rank} {score!r} {tag}\n" for user, item, rank, score in rows)
    return "".join(lines).encode(errors="backslashreplace")
