"""Finding the header and the column of ids in a small table."""

from collections.abc import Sequence
from typing import Literal

from rankgauge._errors import InputError, printable, quoted, suggestion
from rankgauge._inputs.column_names import fit, is_index, plain
from rankgauge._inputs.files import File, read_cells

Kind = Literal["user", "item"]


def read_keyed(file: File, kind: Kind) -> tuple[list[str] | None, list[list[str]], int]:
    """Return a table's header, if it has one, its rows, and where its ids are."""
    header, rows = read_cells(file)
    # Beside names such as 0, 1, 2, the name of the ids is all that shows a header.
    opening = next((cell for cell in rows[0] if not is_index(cell)), "")
    if header is None and len(rows) > 1 and (fit(opening, kind) or plain(opening) == "id"):
        header, *rows = rows
    return header, rows, _id_column(file, header, len(rows[0]), kind)


def _id_column(file: File, header: Sequence[str] | None, width: int, kind: Kind) -> int:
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
