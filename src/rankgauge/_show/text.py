"""Results for a terminal. Users' text is shown with its control codes written out."""

from collections.abc import Iterable, Mapping, Sequence

from rankgauge._core.errors import counted, printable
from rankgauge._score.notes import Note

POLICY_USERS = {
    "no_ranking": "without a list",
    "no_relevant": "with nothing relevant",
    "no_truth": "without truth",
}
_FATES = {"skip": "left out", "zero": "scored 0", "one": "scored 1"}


def number(value: float) -> str:
    """Write a value to four places, or to two digits where that would show a false zero."""
    return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value:.4f}"


def signed(value: float) -> str:
    return ("+" if value >= 0 else "") + number(value + 0.0)  # which turns -0.0 into 0.0


def with_bounds(difference: float, low: float, high: float) -> str:
    return f"{signed(difference)} [{signed(low)}, {signed(high)}]"


def difference_title(confidence: float) -> str:
    return f"difference [{percent(confidence)} interval]"


def percent(share: float) -> str:
    return f"{share * 100:.10g}%"


def aligned(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lay out cells in columns, flush right where `align` has an "r"."""
    from tabulate import tabulate

    cells = [[*map(printable, row)] for row in rows]
    sides = ["right" if side == "r" else "left" for side in align]
    text = tabulate(
        cells, tablefmt="plain", colalign=sides, disable_numparse=True, preserve_whitespace=True
    )
    return list(text.split("\n"))


def head_count(n_users: int, n_cases: int | None = None) -> str:
    """Write "12 users", or "30 cases of 12 users"."""
    return ("" if n_cases is None else f"{counted(n_cases, 'case')} of ") + counted(n_users, "user")


def users_line(
    count: str, unit: str, notes: Mapping[str, Note], policies: Mapping[str, str]
) -> str:
    """Account for every user: those in the mean, and those whom a policy settled."""
    parts = [
        f"{notes[code].count:,} {_cases(notes[code].count, unit)}{what} {_FATES[policies[code]]}"
        for code, what in POLICY_USERS.items()
        if code in notes
    ]
    return count + (f" ({'; '.join(parts)})" if parts else "")


def _cases(n: int, unit: str) -> str:
    return "" if unit == "user" else f"{unit}{'s' * (n != 1)} "


def input_lines(inputs: Mapping[str, str]) -> list[str]:
    """Name each line's role, unless the line starts with it for want of a file's name."""
    return [
        printable(f"Read {line}" if line.startswith(f"{role}: ") else f"Read {role} from {line}")
        for role, line in inputs.items()
    ]


def warnings_first(notes: Iterable[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: not note.warns)


def note_lines(notes: Iterable[Note]) -> list[str]:
    ordered = warnings_first(notes)
    return [f"{'!' if note.warns else '-'} {printable(note.message)}" for note in ordered]


def result_text(means: Mapping[str, float], users: str, notes: Iterable[Note]) -> str:
    rows = {printable(key): number(value) for key, value in means.items()}
    if all(map(str.isascii, rows)):  # importing tabulate would add a fifth to the whole command
        left, right = (max(map(len, cells), default=0) for cells in (rows, rows.values()))
        table = [f"{key:{left}}  {value:>{right}}" for key, value in rows.items()]
    else:
        table = aligned([*rows.items()], "lr")
    lines = note_lines(notes)
    return "\n".join([*table, users, *([""] if lines else []), *lines])
