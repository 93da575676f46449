"""Finding the header and the column of ids in a small table."""

from collections.abc import Sequence
from typing import Literal

from rankgauge._core.errors import InputError, printable, quoted, suggestion
from rankgauge._inputs.column_names import fit, is_index, plain
from rankgauge._inputs.files import File, read_cells

Kind = Literal["user", "item"]


def read_keyed(file: File, kind: Kind) -> tuple[list[str] | None, list[list[str]], int]:
    """Return a table's header, if it has one, its rows, and where its ids are."""
    header, rows = read_cells(file)
    # The general reader goes by any usual name, but a label or a title may be one ("customer"), and
    # beside columns named 0, 1, 2 there is only one. So the name of the ids decides. Among users'
    # labels, a header that is taken for a row does no harm: it labels a user who is not there.
    if header is None:
        if len(rows) > 1 and _names_ids(rows[0], kind):
            header, *rows = rows
    elif not (file.columns or _names_ids(header, kind)) and (
        header[0].isdigit() or (kind == "user" and len(header) == 2)
    ):
        rows = [header, *rows]
        header = None
    return header, rows, id_column(file, header, len(rows[0]), kind)


def _names_ids(cells: Sequence[str], kind: Kind) -> bool:
    opening = next((cell for cell in cells if not is_index(cell)), "")
    sure = (
        plain(cell) in (kind, "id") or (plain(cell).endswith("id") and fit(cell, kind))
        for cell in cells
    )
    return bool(fit(opening, kind)) or any(sure)


def id_column(file: File, header: Sequence[str] | None, width: int, kind: Kind) -> int:
    """Return the one that the file names, or else the one whose name fits best, or else the first."""
    names = [str(at + 1) for at in range(width)] if header is None else list(header)
    if (told := (file.columns or {}).get(kind)) is not None:
        if told not in names:
            raise InputError(
                f"{printable(file.path)} has no column {quoted(told)}. {suggestion(told, names)}"
            )
        return names.index(told)
    if header is None:
        return 0

    def fitness(at: int) -> tuple[float, bool]:
        # "id" comes after "movie_id", and before "movie", which may be the title.
        return 1.5 if plain(names[at]) == "id" else fit(names[at], kind), not is_index(names[at])

    return max(range(width), key=fitness)
