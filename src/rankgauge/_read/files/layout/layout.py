"""What to read from a table's columns. `by_name` and `by_content` decide it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._read.files.text.numbers import decimal_mark
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.columns import flag

NUMBERS = ("score", "rank", "grade")


Chunks = Callable[[], Iterable[Callable[[], Chunk]]]


@dataclass(frozen=True)
class FileLayout:
    """The position of each field that is read, and how its cells are written."""

    fields: Mapping[str, int]
    lists: Mapping[str, str] = field(default_factory=dict)  # field -> delimiter in its cells
    spread: bool = False  # a user's items fill the rest of the row, one to a cell
    mark: str | None = None  # the decimal mark
    trec: bool = False
    doubtful_grade: bool = False  # only the whole column can tell grades from ratings
    unused: str | None = None
    guesses: tuple[str, ...] = ()

    def table(self, name: str, chunks: Chunks, n_rows: int) -> ChunkedTable:
        """The table whose chunks follow this layout."""
        if self.doubtful_grade:
            read = [job() for job in chunks()]  # truth is held whole in any case
            layout = self._settled(name, read)
            jobs = [partial(_with_fields, chunk, layout.fields) for chunk in read]
            return layout.table(name, lambda: jobs, n_rows)
        listing = self.spread or "item" in self.lists
        fields = ("items" if field == "item" and listing else field for field in self.fields)
        return ChunkedTable(
            name,
            chunks,
            n_rows=n_rows,
            by_score=self.trec and "score" in self.fields,
            unused=self.unused,
            guesses=self.guesses,
            fields=tuple(sorted(fields)),
        )

    def _settled(self, name: str, chunks: list[Chunk]) -> "FileLayout":
        """Take the doubtful column for grades if it holds 0 and nothing above 4."""
        columns = [np.asarray(chunk.columns["grade"]) for chunk in chunks]
        low = min(np.fmin.reduce(values, initial=np.inf) for values in columns)
        high = max(np.fmax.reduce(values, initial=-np.inf) for values in columns)
        layout, shown = replace(self, doubtful_grade=False), str(self.fields["grade"] + 1)
        if low <= 0 and high <= 4:
            guess = (
                f"{name} has grades in column {shown}, by the look of it, so rows with 0 are not "
                f"relevant. To take every row as relevant, add {flag('grade', '')}."
            )
            return replace(layout, guesses=(*self.guesses, guess))
        fields = {field: place for field, place in self.fields.items() if field != "grade"}
        return replace(layout, fields=fields, unused=None if low == high == 1 else shown)

    def with_mark(self, sample: Sequence[Sequence[Any]], separator: str) -> "FileLayout":
        """The same layout, with the decimal mark that the sample shows."""
        places = [i for f, i in self.fields.items() if f in NUMBERS and f not in self.lists]
        cells = [cell for i in places for cell in column(sample, i) if isinstance(cell, str)]
        return replace(self, mark=decimal_mark(cells, separator))


def _with_fields(chunk: Chunk, fields: Iterable[str]) -> Chunk:
    return replace(chunk, columns={field: chunk.columns[field] for field in fields})


def column(sample: Sequence[Sequence[Any]], position: int) -> list[Any]:
    """The cells of one column that are not empty."""
    cells = (row[position] for row in sample if position < len(row))
    return [cell for cell in cells if cell is not None and cell != ""]


def two_systems(
    sample: Sequence[Sequence[Any]], user: int, place: int, name: str
) -> tuple[str, ...]:
    """A guess, if the column that names a system has two names for one user."""
    seen: dict[str, Any] = {}
    for row in sample:
        if max(user, place) < len(row):
            first = seen.setdefault(str(row[user]), row[place])
            if first and row[place] and str(first) != str(row[place]):
                return (
                    f"{name} has rows of {quoted(first)} and of {quoted(row[place])} for one user, "
                    "which were read as one ranking. If they are two systems, give each a file.",
                )
    return ()
