"""What to read from a table's columns. `by_name` and `by_content` decide it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.files.text.lists import ANY
from rankgauge._read.files.text.numbers import decimal_mark, groups_thousands
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.columns import flag
from rankgauge._read.tables.unused import EXTRA, watched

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
    list_columns: tuple[str, ...] = ()  # the names of all that hold lists, read or not
    # Set by `accounted`. The keys are a chunk's.
    raw: Mapping[str, int] = field(default_factory=dict)  # columns that are handed on as written
    constants: Mapping[str, str | None] = field(default_factory=dict)  # those of the partition
    shape: Shape = Shape("")  # noqa: RUF009 (it is frozen)

    def accounted(
        self, form: str, names: Sequence[str], sample: Sequence[Sequence[Any]], context: ReadContext
    ) -> "FileLayout":
        """The same layout with its shape, and with the unused columns whose values are judged.

        `names` are the file's own columns. Places beyond them stand for those of its partition.
        """
        folders = {key: cell for key, cell in context.partition.items() if key not in names}
        every, width = [*names, *folders], len(names)
        fields = {f: every[at] for f, at in self.fields.items() if at < len(every)}
        taken = {*self.fields.values(), *(range(self.fields["item"], width) if self.spread else ())}
        unused = [name for at, name in enumerate(every) if at not in taken]
        lists = [
            *self.list_columns,
            *([fields["item"]] if self.spread or "item" in self.lists else []),
        ]

        def cells(name: str) -> list[Any]:
            at = every.index(name)
            return [] if at >= width else [row[at] if at < len(row) else None for row in sample]

        raw = {}
        if "user" in fields or fields["item"] in lists:
            if self.lists.get("item") == ANY and "user" in fields:  # it may as well be a long table
                lists = [name for name in lists if name != fields["item"]]
            judged = watched(unused, fields, context.role, lists, cells)
            raw = {EXTRA + name: every.index(name) for name in judged}
        if context.keeper:
            kept = context.keeper.choose(every, unused, cells, context)
            raw |= {key: every.index(name) for key, name in kept.items()}
        own = {f: at for f, at in self.fields.items() if f != "item" or not context.lacks_items}
        if context.reads_words and "grade" in own and "grade" not in self.lists:
            raw["grade"] = own.pop("grade")
        if self.spread:
            fields["item"] += " and on"
        return replace(
            self,
            fields={f: at for f, at in own.items() if at < width or not folders},
            raw={key: at for key, at in raw.items() if at < width},
            constants={
                key: folders[every[at]]
                for key, at in (own | raw).items()
                if folders and at >= width
            },
            shape=Shape(form, fields, tuple(unused), self.trec and "score" in fields),
        )

    def table(self, name: str, chunks: Chunks, n_rows: int) -> ChunkedTable:
        """The table whose chunks follow this layout."""
        if self.doubtful_grade:
            read = [job() for job in chunks()]  # truth is held whole in any case
            layout, key = self._settled(name, read)
            jobs = [partial(_renamed, chunk, key) for chunk in read]
            return layout.table(name, lambda: jobs, n_rows)

        def completed() -> Iterable[Callable[[], Chunk]]:
            return (partial(_with_constants, job, self.constants) for job in chunks())

        listing = self.spread or "item" in self.lists
        fields = ("items" if field == "item" and listing else field for field in self.shape.fields)
        return ChunkedTable(
            name,
            completed if self.constants else chunks,
            n_rows=n_rows,
            shape=self.shape,
            unused=self.unused,
            guesses=self.guesses,
            fields=tuple(sorted(fields)),
        )

    def _settled(self, name: str, chunks: list[Chunk]) -> tuple["FileLayout", str]:
        """Take the doubtful column for grades if it holds 0 and nothing above 4. Return its key."""
        columns = [np.asarray(chunk.columns["grade"]) for chunk in chunks]
        low = min(np.fmin.reduce(values, initial=np.inf) for values in columns)
        high = max(np.fmax.reduce(values, initial=-np.inf) for values in columns)
        layout, shown = replace(self, doubtful_grade=False), self.shape.fields["grade"]
        if low <= 0 and high <= 4:
            guess = (
                f"{name} has grades in column {shown}, by the look of it, so rows with 0 are not "
                f"relevant. To take every row as relevant, add {flag('grade', '')}."
            )
            return replace(layout, guesses=(*self.guesses, guess)), "grade"
        fields = {field: name for field, name in self.shape.fields.items() if field != "grade"}
        shape = replace(self.shape, fields=fields, unused=(shown, *self.shape.unused))
        unused = None if low == high == 1 else shown
        return replace(layout, shape=shape, unused=unused), EXTRA + shown

    def with_mark(self, sample: Sequence[Sequence[Any]], separator: str) -> "FileLayout":
        """The same layout, with the decimal mark that the sample shows."""
        places = [i for f, i in self.fields.items() if f in NUMBERS and f not in self.lists]
        cells = [cell for i in places for cell in column(sample, i) if isinstance(cell, str)]
        mark = decimal_mark(cells, separator)
        if mark is None and separator == ";" and any("." in cell for cell in cells):
            # Each point is as in 1.200, so the rest of the table must say what it marks.
            others = (list(map(str, column(sample, i))) for i in range(max(map(len, sample))))
            # "3,7" is a list of ids where "1,2,9" stands in the same column.
            rest = [x for one in others if all(x.count(",") < 2 for x in one) for x in one]
            rest = [cell for cell in rest if "," in cell]
            grouped = any(groups_thousands(column(sample, i)) for i in places)
            mark = "," if grouped or decimal_mark(rest, "") == "," else None
        return replace(self, mark=mark)


def _renamed(chunk: Chunk, key: str) -> Chunk:
    return replace(chunk, columns={key if f == "grade" else f: x for f, x in chunk.columns.items()})


def _with_constants(job: Callable[[], Chunk], constants: Mapping[str, str | None]) -> Chunk:
    chunk = job()
    n = len(next(iter(chunk.columns.values())))
    same = {
        key: [None] * n if cell is None else Ids.of_objects([cell])[np.zeros(n, np.int64)]
        for key, cell in constants.items()
    }
    return replace(chunk, columns={**chunk.columns, **same})


def column(sample: Sequence[Sequence[Any]], position: int) -> list[Any]:
    """The cells of one column that are not empty."""
    cells = (row[position] for row in sample if position < len(row))
    return [cell for cell in cells if cell is not None and cell != ""]
