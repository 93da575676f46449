"""The small files beside rankings and truth: a list of ids, and a catalogue."""

import os
from typing import Any

from rankgauge._errors import InputError, printable
from rankgauge._inputs.files import File, read_cells

Source = str | os.PathLike[str] | File


def read_id_list(source: Source, name: str) -> list[str]:
    """Read the first column of a file."""
    file = source if isinstance(source, File) else File(source)
    ids = [row[0] for row in read_cells(file)[1]]
    if not ids:
        raise InputError(f"{printable(str(file.path))}, given as {name}, holds no ids.")
    return ids


def read_segments(source: Source) -> tuple[list[str], list[str]]:
    """Read users and their labels."""
    file = source if isinstance(source, File) else File(source)
    rows = read_cells(file)[1]
    return [row[0] for row in rows], [row[1] for row in rows]


def read_catalog(source: Source) -> tuple[list[str], Any, Any]:
    """Read a catalogue's items, with their vectors and categories where it has them."""
    return read_id_list(source, "catalog"), None, None
