"""Where the commands' output goes: results to stdout or a file, and warnings to stderr."""

import io
import json
import os
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from rankgauge._api.table import Table
from rankgauge._cli.process import cleaning_up_on_signals
from rankgauge._core.atomic import write_whole
from rankgauge._core.errors import ConfigError, InputError, counted, printable
from rankgauge._read.files.file import File, paths_of
from rankgauge._score.notes import Note
from rankgauge._show.export import csv_text, json_text, records
from rankgauge._show.text import input_lines, note_lines

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}
_TABLE_SUFFIXES = (".csv", ".json", ".tsv", ".jsonl", ".parquet")
_NEVER = (
    ".xlsx",
    ".xls",
    ".arrow",
    ".feather",
    ".pdf",
    ".png",
    ".gz",
    ".zst",
    ".bz2",
    ".xz",
    ".zip",
)


def chosen_format(form: str | None, output: str | None, offered: Collection[str]) -> str:
    """Return the format that was named, or else the one that the output's name asks for."""
    suffix = Path(output or "").suffix.lower()
    implied = _BY_SUFFIX.get(suffix, "table")
    if form is None and (implied not in offered or suffix in (*_TABLE_SUFFIXES[2:], *_NEVER)):
        raise ConfigError(
            f"This command does not write {printable(suffix)} files. Choose another name, or a "
            f"--format: {', '.join(offered)}."
        )
    if (form or implied) == "html":
        import_module("rankgauge._show.report.page")  # to find a missing extra before the work
    return form or implied


def table_suffix(path: str, form: str, flag: str = "--per-user") -> str:
    """Return the kind of file that a table is written as: by its name, or else by the format."""
    suffix = Path(path).suffix.lower()
    if suffix in _TABLE_SUFFIXES:
        return suffix
    if suffix in (*_BY_SUFFIX, *_NEVER):
        raise ConfigError(
            f"{flag} does not write {suffix} files. Choose from: {', '.join(_TABLE_SUFFIXES)}."
        )
    return f".{form}" if form in ("json", "trec") else ".csv"


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[File]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    targets = [Path(path) for path in outputs if path is not None and path != "-"]
    if not targets:
        return
    sources = [path for file in inputs for path in paths_of(file)]
    if sys.stdin is not None and os.path.isfile("/dev/stdin"):
        sources.append(Path("/dev/stdin"))
    for at, target in enumerate(targets):
        name = printable(str(target))
        try:
            _check_output(target, name, sources, targets[:at])
        except OSError as error:
            raise ConfigError(f"Cannot write {name}: {error.strerror}.") from None


def _check_output(target: Path, name: str, sources: list[Path], others: list[Path]) -> None:
    with suppress(FileNotFoundError):
        target.stat()  # for the system's reason, which the tests below would hide
    if target.is_dir() or not target.resolve().parent.is_dir():
        why = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise ConfigError(f"Cannot write {name}: {why}.")
    if target.is_file() and any(os.path.exists(x) and target.samefile(x) for x in sources):
        raise ConfigError(f"{name} is an input, so it is not written over. Choose another name.")
    if any(target.resolve() == other.resolve() for other in others):
        raise ConfigError(f"{name} is named for two outputs.")


def is_file(output: str | None) -> bool:
    """Whether the results go elsewhere than to stdout."""
    return output not in (None, "-")


def say_how_read(inputs: Mapping[str, str]) -> None:
    for line in input_lines(inputs):
        click.echo(line, err=True)


def warn(notes: Iterable[Note], strict: bool) -> None:
    warning = [note for note in notes if note.warns]
    for line in note_lines(warning):
        click.echo(line, err=True)
    if strict and warning:
        raise InputError(
            f"--strict allows no warning, and this input gave {counted(len(warning), 'warning')}."
        )


def emit(content: str | bytes, output: str | None) -> None:
    if isinstance(content, str):
        content = content.removesuffix("\n") + "\n"
        content = content.encode(errors="backslashreplace")
    if output is not None and output != "-":
        with cleaning_up_on_signals():
            write_whole(output, content)
        return
    if sys.stdout is None:
        raise ConfigError("Cannot write to stdout: it is closed.")
    try:
        click.echo(content, nl=False)
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise ConfigError(f"Cannot write to stdout: {error.strerror}.") from None


def table_file(table: Table, suffix: str) -> str | bytes:
    if suffix == ".parquet":
        out = io.BytesIO()
        table.to_polars().write_parquet(out)
        return out.getvalue()
    if suffix == ".json":
        return json_text(records(table))
    if suffix == ".jsonl":
        return "\n".join(map(json.dumps, records(table)))
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return csv_text(list(table), rows, "\t" if suffix == ".tsv" else ",")
