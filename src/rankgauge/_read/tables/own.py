"""The tables that rankgauge returns, read as inputs."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from rankgauge._read.context import ReadContext
from rankgauge._read.tables.columns import named_columns
from rankgauge._read.tables.row_objects import RowTable


class Columns(Mapping[str, NDArray[Any]]):
    """Arrays of one length by name, which a dict of each user's items must not be taken for."""


class _OwnTable(RowTable):
    def __init__(self, columns: dict[str, NDArray[Any]]) -> None:
        self.columns, self._length = columns, len(next(iter(columns.values()), ()))


def as_rows(table: Columns, context: ReadContext) -> RowTable:
    """Outside the rankings, ranked lists are sets: a model's score is no grade unless it is named."""
    columns = dict(table)
    if "rank" in columns and not context.ordered:
        for name in {"rank", "score"} - set(named_columns(context).values()):
            columns.pop(name, None)
        context.account.is_ranked = True
    return _OwnTable(columns)
