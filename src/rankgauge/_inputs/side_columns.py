"""Finding the column of ids in a small table."""

from collections.abc import Sequence
from typing import Literal

from rankgauge._errors import InputError, printable, quoted, suggestion
from rankgauge._inputs.column_names import fit, is_index, plain
from rankgauge._inputs.files import File


def id_column(
    file: File, header: Sequence[str] | None, width: int, kind: Literal["user", "item"]
) -> int:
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
