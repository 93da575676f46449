"""One system's means, its segments, and plain columns, as tables."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rankgauge._core.errors import counted
from rankgauge._score.notes import Note
from rankgauge._score.significance import Interval
from rankgauge._show.document import Document, Grid
from rankgauge._show.text import input_lines, number

_ROWS_SHOWN, _ROWS_WHOLE = 10, 40


@dataclass(frozen=True)
class Means:
    """The values of one system or segment. Metrics without per-user values have no interval."""

    name: str
    n_users: int
    values: Mapping[str, float]
    intervals: Mapping[str, Interval]  # at 95%
    n_cases: int | None = None

    def interval_text(self, key: str) -> str:
        return f"[{', '.join(map(number, self.intervals[key]))}]" if key in self.intervals else ""


def result_document(
    means: Means,
    users: str,
    notes: Iterable[Note],
    segments: Sequence[Means],
    inputs: Mapping[str, str],
) -> Document:
    rows = [[key, number(value), means.interval_text(key)] for key, value in means.values.items()]
    grids = [Grid(["metric", "mean", "95% interval"], rows, "lrr")]
    if segments:
        grids += segments_document(segments).grids
    return Document(grids, remarks=[users], notes=list(notes), inputs=input_lines(inputs))


def segments_document(segments: Sequence[Means]) -> Document:
    fullest_first = sorted(segments, key=lambda one: -len(one.values))
    keys = list(dict.fromkeys(key for one in fullest_first for key in one.values))
    counts = ["users", "cases"][: 1 + any(one.n_cases is not None for one in segments)]
    rows = [
        [one.name, *(f"{n:,}" for n in (one.n_users, one.n_cases) if n is not None)]
        + [_cell(one.values.get(key, math.nan)) for key in keys]
        for one in segments
    ]
    return Document([Grid(["segment", *counts, *keys], rows, "l" + "r" * len([*counts, *keys]))])


def table_document(columns: Mapping[str, Any]) -> Document:
    """Show a short table whole, and the top of a long one."""
    n = len(next(iter(columns.values()), ()))
    shown = n if n <= _ROWS_WHOLE else _ROWS_SHOWN
    heads = [column[:shown].tolist() for column in columns.values()]
    rows = [[*map(_cell, row)] for row in zip(*heads, strict=True)]
    align = "".join("r" if column.dtype.kind in "iuf" else "l" for column in columns.values())
    remarks = [f"... {counted(n, 'row')} in all"] * (n > shown)
    return Document([Grid(list(columns), rows, align)], remarks=remarks)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else number(value)
    return str(value)
