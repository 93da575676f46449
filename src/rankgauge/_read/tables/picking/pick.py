"""Pick all the columns that a table's role needs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rankgauge._read.context import ReadContext
from rankgauge._read.tables.columns import seek
from rankgauge._read.tables.picking.ids import pick_ids
from rankgauge._read.tables.picking.numbers import pick_grade, pick_order
from rankgauge._read.tables.picking.table import Table


@dataclass(frozen=True)
class Picked:
    """The column for each field that is read, a rating-like one that is not, and any guesses."""

    fields: dict[str, str]
    unused: str | None = None
    guesses: tuple[str, ...] = ()


def pick_columns(
    names: Sequence[str],
    context: ReadContext,
    table: str,
    lists: Sequence[str] = (),
    text: Sequence[str] = (),
    *,
    sample: Callable[[str], Iterable[Any]] = lambda _: (),
    in_file: bool = False,
) -> Picked:
    """Choose columns by name.

    `table` names the input in errors. `lists` are its list columns, and `text` the columns that
    are known not to hold numbers. `sample` gives a column's first cells, for where a name
    is not enough. An empty name in `context.columns` says that there is no such column.
    """
    picker = Table(names, context, table, lists, text, sample, in_file)
    pick_ids(picker)
    places = [str(picker.names.index(name) + 1) for name in picker.fields.values()]
    seek(context, table, names, places)
    if context.role == "rankings":
        pick_order(picker)
    elif context.role == "truth":
        pick_grade(picker)
    return Picked(picker.fields, picker.unused, tuple(picker.guesses))
