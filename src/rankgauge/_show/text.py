"""Results for a terminal. Users' text is shown with its control codes written out."""

from collections.abc import Iterable, Mapping, Sequence
from unicodedata import combining, east_asian_width

from rankgauge._core.errors import counted, printable
from rankgauge._score.notes import Note

POLICY_USERS = {
    "no_ranking": "without a list",
    "no_relevant": "with nothing relevant",
    "no_truth": "without truth",
}


def number(value: float) -> str:
    """Write a value to four places, or to two digits where that would show a false zero."""
    return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value:.4f}"


def percent(share: float) -> str:
    return f"{share * 100:.10g}%"


def width(text: str) -> int:
    """Return how many cells of a terminal the text fills."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def padded(cell: str, size: int, flush_left: bool) -> str:
    gap = " " * (size - width(cell))
    return cell + gap if flush_left else gap + cell


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lay out cells in columns: the first `left` of them flush left, and the others flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    flush_left = [at < left for at in range(len(widths))]
    return ["  ".join(map(padded, row, widths, flush_left)).rstrip() for row in cells]


def users_line(n_users: int, notes: Mapping[str, Note], policies: Mapping[str, str]) -> str:
    """Account for every user: those in the mean, and those whom a policy settled."""
    parts = [
        f"{notes[code].count:,} {what} {'left out' if policies[code] == 'skip' else 'scored 0'}"
        for code, what in POLICY_USERS.items()
        if code in notes
    ]
    return counted(n_users, "user") + (f" ({'; '.join(parts)})" if parts else "")


def warnings_first(notes: Iterable[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: not note.warns)


def note_lines(notes: Iterable[Note]) -> list[str]:
    ordered = warnings_first(notes)
    return [f"{'!' if note.warns else '-'} {printable(note.message)}" for note in ordered]


def result_text(means: Mapping[str, float], users: str, notes: Iterable[Note]) -> str:
    table = aligned([(key, number(value)) for key, value in means.items()])
    lines = note_lines(notes)
    return "\n".join([*table, users, *([""] if lines else []), *lines])
