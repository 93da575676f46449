"""Scores or labels as they were given: flat, or a query to a row."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.groups import Groups
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Bools, Ints
from rankgauge._read.account import Shape
from rankgauge._read.arrays import as_array, is_array, is_sparse
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.cells import Nested, Numbers, ids_of, library, numbers_of, plain
from rankgauge._read.tables.frames import header_of, is_frame
from rankgauge._read.tables.grades import grades_of

_BY_ROWS = 'If each row is a query, pass groups="rows".'


@dataclass(frozen=True, eq=False)
class RowNumbers:
    """One number for each row. The array may be the caller's, and is of any real type."""

    values: NDArray[Any]
    shape: Shape
    where: Callable[[int], str]  # a position -> "scores.txt, line 7"
    offsets: Ints | None = None  # if each query had a row of its own
    users: Ids | None = None  # and a name
    masked: Bools | None = None
    groups: Groups | None = None  # if the file says which rows belong together
    index: Any = None  # of a pandas column


def noun(context: ReadContext) -> str:
    return "size" if context.grouping.of_sizes else "score" if context.ordered else "label"


def flat_numbers(source: Any, context: ReadContext) -> RowNumbers:
    """Read a list, an array, a tensor or a table's column."""
    if isinstance(source, RowNumbers):
        return source

    def where(at: int) -> str:
        return f"{context.place}, row {at}"

    if is_frame(source) and source.shape[1] == 1:
        source = source.iloc[:, 0] if library(source) == "pandas" else source[header_of(source)[0]]
    form, cells, masked = _cells(source, context)
    if isinstance(cells, np.ndarray) and cells.shape[1:] == (1,):
        cells = cells[:, 0]
    if isinstance(cells, np.ndarray) and cells.ndim != 1:
        two_classes = context.ordered and cells.shape[1:] == (2,)
        fix = "Of two classes' probabilities, pass [:, 1]." if two_classes else _BY_ROWS
        raise InputError(
            f"{context.place} has the shape {cells.shape}, and must be one {noun(context)} for each "
            f"row. {fix}"
        )
    column = plain(cells)
    rows = column if isinstance(column, list) and column and _is_list(column[0]) else []
    if isinstance(column, Nested) or not all(_is_list(row) and len(row) == 1 for row in rows):
        raise InputError(
            f"{context.place} holds lists, and must be one {noun(context)} for each row. {_BY_ROWS}"
        )
    values = _converted([row[0] for row in rows] or column, context, where)
    return RowNumbers(values, Shape(form), where, masked=masked, index=index_of(source))


def numbers_by_query(source: Any, context: ReadContext) -> RowNumbers:
    """Read a matrix, or a list, dict or column of lists."""
    if isinstance(source, RowNumbers):
        return source
    users = None
    if isinstance(source, Mapping):
        try:
            users = ids_of(list(source))
        except Unreadable as error:
            raise context.refusal(error, f"{context.place}, row {error.at}") from None
        form, cells, masked = "dict", list(source.values()), None
    else:
        form, cells, masked = _cells(source.to_numpy() if is_frame(source) else source, context)
    if isinstance(cells, np.ndarray) and cells.ndim == 3 and cells.shape[2] == 1:
        cells = cells[:, :, 0]
    if isinstance(cells, np.ndarray) and cells.ndim == 2:
        offsets = np.arange(len(cells) + 1, dtype=np.int64) * cells.shape[1]
        column: Any = plain(cells.ravel())
    else:
        offsets, column = _joined(cells, context)

    def where(at: int) -> str:
        row = int(np.searchsorted(offsets, at, side="right")) - 1
        whose = f"row {row}" if users is None else f"user {users[row : row + 1].sample()}"
        return f"{context.place}, {whose}, position {at - offsets[row]}"

    values = _converted(column, context, where)
    return RowNumbers(values, Shape(form), where, offsets, users, masked, index=index_of(source))


def index_of(source: Any) -> Any:
    return getattr(source, "index", None) if library(source) == "pandas" else None


def _cells(source: Any, context: ReadContext) -> tuple[str, Any, Bools | None]:
    """Return what to call the input, its cells, and those that are masked."""
    if is_sparse(source) or is_frame(source) or isinstance(source, Mapping | Set | str | bytes):
        fix = "Pass its .toarray()." if is_sparse(source) else "Pass a list or an array."
        if is_frame(source):
            fix = 'Pass one of its columns. Or leave out the groups, and pass columns={"item": ""}.'
        raise InputError(
            f"{context.place} is a {type(source).__name__}, and must be one {noun(context)} for "
            f"each row. {fix}"
        )
    if library(source):
        return "column", source, None
    if isinstance(source, np.ma.MaskedArray):
        return "masked array", source.data, np.ma.getmaskarray(source).ravel()
    if is_array(source):
        return "array", _on_host(source, context), None
    if not isinstance(source, Iterable):
        raise InputError(
            f"{context.place} is {quoted(source)}, and must be one {noun(context)} for each row."
        )
    return "list", list(source), None


def _on_host(source: Any, context: ReadContext) -> NDArray[Any]:
    """A number to a row is little beside what made it, so a tensor may leave its device."""
    return as_array(source.cpu() if hasattr(source, "cpu") else source, context.place)


def _joined(cells: Any, context: ReadContext) -> tuple[Ints, Any]:
    is_cube = isinstance(cells, np.ndarray) and cells.ndim != 1
    rows = None if is_cube else plain(cells)
    if isinstance(rows, Nested) and "" in rows.fields:
        return rows.offsets, plain(rows.fields[""])
    if not isinstance(rows, list) or (rows and not _is_list(rows[0])):
        raise InputError(
            f'With groups="rows", {context.place} must hold a list of {noun(context)}s for each '
            "query. For flat ones, pass the query of each row as groups=, or group_sizes=."
        )
    for at, row in enumerate(rows):
        if not _is_list(row):
            raise InputError(
                f"{context.place}, row {at}: {quoted(row)} is not a list of {noun(context)}s."
            )
    rows = [row if isinstance(row, list | tuple) else _on_host(row, context) for row in rows]
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    if rows and all(getattr(row, "ndim", 0) == 1 and row.dtype.kind in "biuf" for row in rows):
        return offsets, Numbers(np.concatenate(rows))
    return offsets, list(chain.from_iterable(rows))


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or (is_array(cell) and bool(np.ndim(cell)))


def _converted(column: Any, context: ReadContext, where: Callable[[int], str]) -> NDArray[Any]:
    as_given = isinstance(column, Numbers) and column.null is None and not context.words
    if as_given and column.values.dtype.kind in "biuf":
        return column.values  # type: ignore[no-any-return]
    if isinstance(column, list) and column and is_array(column[0]) and not np.ndim(column[0]):
        column = [cell.item() if hasattr(cell, "item") else cell for cell in column]
    try:
        return numbers_of(column) if context.ordered else grades_of(column, context)
    except Unreadable as error:
        raise InputError(f"{where(error.at)}: {error}") from None
