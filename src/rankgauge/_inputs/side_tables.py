"""The small files beside rankings and truth: a list of ids, segments, and a catalogue."""

import os
from typing import Any

from rankgauge._core.errors import InputError, printable
from rankgauge._inputs.column_names import is_index, plain
from rankgauge._inputs.files import File
from rankgauge._inputs.side_columns import read_keyed

Source = str | os.PathLike[str] | File
_LABELS = ("segment", "label", "group", "cohort")


def read_id_list(source: Source) -> list[str]:
    """Read a file of users: one to a line, or a table's column of them."""
    _, rows, user = read_keyed(source if isinstance(source, File) else File(source), "user")
    return [row[user] for row in rows]


def read_segments(source: Source) -> tuple[list[str], list[str]]:
    """Read users and their labels."""
    file = source if isinstance(source, File) else File(source)
    header, rows, user = read_keyed(file, "user")
    others = [at for at in range(len(rows[0])) if at != user]
    if header is not None and len(others) > 1:
        others = [at for at in others if not is_index(header[at])]
        others = [at for at in others if plain(header[at]) in _LABELS] or others
    if len(others) != 1:
        raise InputError(
            f"{printable(file.path)}, given as segments, has {len(rows[0])} column"
            f"{'s' * (len(rows[0]) > 1)}. It needs two, user and label; among more, name one "
            '"segment".'
        )
    return [row[user] for row in rows], [row[others[0]] for row in rows]


def read_catalog(source: Source) -> tuple[Any, Any, Any]:
    """Read a catalogue's items, with their vectors and categories where it has them."""
    from rankgauge._inputs.catalog_file import read

    return read(source if isinstance(source, File) else File(source))
