"""Results for a terminal. Users' text is shown with its control codes written out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rankgauge._errors import counted, printable
from rankgauge._notes import Note

_ROWS_SHOWN = 10
_ACCOUNTS = {
    "no_ranking": "without a list",
    "no_relevant": "with nothing relevant",
    "no_truth": "without truth",
}


def number(value: float) -> str:
    """Write a value to four places, or to two digits where that would show a false zero."""
    return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value:.4f}"


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lay out cells in columns: the first `left` of them flush left, and the others flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]


def users_line(n_users: int, notes: Mapping[str, Note], policies: Mapping[str, str]) -> str:
    """Account for every user: those in the mean, and those whom a policy settled."""
    parts = [
        f"{notes[code].count:,} {what} {'left out' if policies[code] == 'skip' else 'scored 0'}"
        for code, what in _ACCOUNTS.items()
        if code in notes
    ]
    return counted(n_users, "user") + (f" ({'; '.join(parts)})" if parts else "")


def note_lines(notes: Iterable[Note]) -> list[str]:
    ordered = sorted(notes, key=lambda note: not note.warns)
    return [f"{'!' if note.warns else '-'} {printable(note.message)}" for note in ordered]


def result_text(means: Mapping[str, float], users: str, notes: Iterable[Note]) -> str:
    table = aligned([(key, number(value)) for key, value in means.items()])
    lines = note_lines(notes)
    return "\n".join([*table, users, *([""] if lines else []), *lines])


def columns_text(columns: Mapping[str, Any]) -> str:
    def cell(value: Any) -> str:
        return number(value) if isinstance(value, float) else str(value)

    n = len(next(iter(columns.values()), ()))
    heads = [column[:_ROWS_SHOWN].tolist() for column in columns.values()]
    rows = [list(columns), *([*map(cell, row)] for row in zip(*heads, strict=True))]
    return "\n".join(aligned(rows) + [f"... {counted(n, 'row')} in all"] * (n > _ROWS_SHOWN))
