"""An input that is held in memory whole, as truth, train and candidates are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._read.account import Shape
from rankgauge._read.arrays import from_sparse, is_sparse
from rankgauge._read.context import ReadContext
from rankgauge._read.recognise import recognised
from rankgauge._read.scored.labels import numbered, read_labels
from rankgauge._read.scored.numbers import RowNumbers, index_of
from rankgauge._read.tables.by_user import whole_table
from rankgauge._read.tables.chunks import ChunkedTable


@dataclass(frozen=True, eq=False)
class Whole:
    """An input that is held in memory, with what its form says about it."""

    lists: Lists
    positional: bool
    n_columns: int | None = None  # of a sparse matrix
    table: ChunkedTable | None = None


def read_whole(source: Any, context: ReadContext) -> Whole:
    """Read truth, train or candidates."""
    if context.grouping or isinstance(source, RowNumbers):
        return Whole(*read_labels(source, context))
    if is_sparse(source):
        context.account.shape = Shape("sparse matrix")
        return Whole(from_sparse(source, context), True, source.shape[1])
    index, source = index_of(source), recognised(source, context)
    table = source if isinstance(source, ChunkedTable) else None
    parts = [job() for job in source.jobs] if table is None else whole_table(table, context)
    if any(part.values is not None for part in parts):
        parts = [
            replace(part, values=np.ones(len(part.items))) if part.values is None else part
            for part in parts
        ]
    lists = Lists.concat(parts or [Lists.empty(Ids.of_range(0, 0))])
    if context.account.shape.lacks_items:
        lists, context.account.index = numbered(lists, context), index
    return Whole(lists, context.rows.count is not None, table=table)
