"""The two sides of a split as inputs, which know their own columns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._read.context import ReadContext
from rankgauge._read.files.file import File
from rankgauge._read.tables.cells import ids_of
from rankgauge._read.tables.chunks import ChunkedTable
from rankgauge._read.tables.columns import flag, matching
from rankgauge._read.tables.frames import as_table, column_names, columns_of

if TYPE_CHECKING:
    from rankgauge._read.logs.clock import Times

MANIFEST = "split.json"


@dataclass(frozen=True, eq=False)
class Side:
    table: Any
    columns: Mapping[str, str]  # "user", "item" and "time", which is "" if there is none
    place: str
    times: "Times | None" = None  # if they were text, which this side alone may not settle
    told: Mapping[str, str] = field(default_factory=dict)  # the columns of a `File`
    form: str = ""  # of its file

    def opened(self, context: ReadContext) -> ChunkedTable:
        own = {**self.columns, **self._named_later(context), **self.told}
        context.file, context.account.told = self.place, own
        columns = {**context.columns, **own}
        context = replace(context, columns=columns, own=frozenset(own), is_log=True)
        table = as_table(self.table, context)
        assert table is not None
        return replace(table, shape=replace(table.shape, form=self.form or table.shape.form))

    def _named_later(self, context: ReadContext) -> dict[str, str]:
        """Take a time from `columns` if the split has none. Warn of other names that it passes over."""
        taken = {}
        for key, own in self.columns.items():
            name = context.columns.get(key)
            if not name or key in self.told:
                continue
            if matching(sorted(column_names(self.table)), name) in ([], [own]):
                continue
            if not own:
                taken[key] = name
            elif context.role == "truth":
                context.account.doubt(
                    "split_columns",
                    f"The split keeps {quoted(own)} as its {key}, and its column {quoted(name)} was "
                    f"not read. To use that, split the log again with {flag(key, name)}. If only the "
                    "rankings were meant, rename their column or use --rankings-column.",
                )
        return taken

    def column(self, name: str) -> Any:
        return columns_of(self.table)[1][name]

    def ids(self, field: str) -> Ids:
        return ids_of(self.column(self.columns[field]))


class Parted:
    """What the steps know of the public `Split`."""

    _train: Side
    _test: Side


def saved_folder(source: Any) -> str | None:
    """Return the path of a saved split, and None for anything else."""
    path = source.path if isinstance(source, File) else source
    if not isinstance(path, str | os.PathLike) or not (path := os.fsdecode(path)):
        return None
    return path if os.path.isfile(os.path.join(os.path.expanduser(path), MANIFEST)) else None


def refuse_split(source: Any, context: ReadContext) -> None:
    """A split has two tables, so it is nothing but a truth."""
    if isinstance(source, Parted):
        what, sides = "a Split", "its .train or .test"
    elif folder := saved_folder(source):
        what = f"a saved split, {printable(folder)}"
        sides = f"{printable(os.path.join(folder, 'train.csv'))} or test.csv"
    else:
        return
    raise InputError(
        f"{context.name} is {what}, and must be one table here. Pass {sides}. A whole split is the "
        "truth of evaluate, compare, explain or top_k."
    )
