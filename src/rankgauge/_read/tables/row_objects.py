"""A list of rows, each a dict, a named tuple or an object, as a table."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.paths import is_object, parts_asked, stem_of, steps
from rankgauge._read.tables.column_names import fit, is_usual

_ROWS_AT_ONCE = 1 << 16
_LOOKED_AT = 1000


class RowTable:
    """Some rows, as columns of objects. A row that lacks a key has None there."""

    def __init__(self, rows: list[Mapping[Any, Any]], names: Iterable[Any]) -> None:
        self._length = len(rows)
        self.columns: dict[str, NDArray[Any]] = {
            str(name): np.fromiter((row.get(name) for row in rows), object, len(rows))
            for name in names
        }

    def __len__(self) -> int:
        return self._length


def is_table_row(row: Any, context: ReadContext) -> bool:
    """Tell a row such as {"user": 1, "item": 7} from one user's {item: score}, or list of ids."""
    if (cells := _as_mapping(row, steps(context))) is None:
        return False
    names = [key for key in islice(cells, 50) if isinstance(key, str)]
    given = [context.columns.get(field, "") for field in ("user", "item")]
    named = [bool(name) and (name in names or bool(stem_of(name, names))) for name in given]
    named[1] |= context.lacks_items
    if is_object(row):
        return any(named[: 2 - context.lacks_items])
    if any(isinstance(cells[name], str | list | tuple | dict | np.ndarray) for name in names):
        return named[0] or (named[1] and not context.lacks_items) or any(map(is_usual, names))
    fits = [max((fit(name, kind) for name in names), default=0) for kind in ("user", "item")]
    least = 1 if len(cells) <= 4 else 2  # a long {item: score} may well hold "user" and "book"
    return len(cells) <= 12 and all(x or y >= least for x, y in zip(named, fits, strict=True))


def row_tables(rows: Iterable[Any], context: ReadContext) -> Iterable[RowTable]:
    """Return one table for a list, so that every row's keys count, and several for a stream."""
    if isinstance(rows, list | tuple):
        return list(_tables(iter(rows), len(rows), context))
    return _tables(iter(rows), _ROWS_AT_ONCE, context)


def check_not_rows(rows: Any, context: ReadContext) -> None:
    """Warn of plain tuples such as (user, item, score), which are read as lists of three items."""
    first, width = rows[0], len(rows[0])
    if not 2 <= width <= 6 or any(
        isinstance(x, Iterable) and not isinstance(x, str) for x in first
    ):
        return
    head = rows[:_LOOKED_AT]
    if any(type(row) is not type(first) or len(row) != width for row in head):
        return
    columns = list(zip(*head, strict=True))
    kinds = [{isinstance(cell, str) for cell in column} for column in columns]
    scored = all(isinstance(x, float) for x in columns[-1]) and not isinstance(first[0], float)
    mixed = len(head) > 1 and all(len(kind) == 1 for kind in kinds) and kinds != kinds[:1] * width
    # Tuples of one type are rows where the first place holds runs of users, and nothing else does.
    starts = [*map(str, columns[0])]
    runs = 1 + sum(map(str.__ne__, starts, starts[1:]))
    grouped = isinstance(first, tuple) and 1 < runs == len(set(starts)) <= len(head) / 2
    if not (scored or mixed or (grouped and width <= 4)):
        return
    number = ["score" if context.ordered else "grade", *"xyz"]
    names = ", ".join(map(quoted, ["user", "item", *number][:width]))
    sentence = (
        f"{context.name} starts with {quoted(first)}, which looks like a row of a table and not like "
        f"one user's items. If so, name its columns in their order: pandas.DataFrame(rows, "
        f"columns=[{names}])."
    )
    if scored and any(x % 1 for x in columns[-1] if x == x):
        raise InputError(sentence)
    context.account.doubt("doubtful_ids", sentence)


def _tables(rows: Iterator[Any], size: int, context: ReadContext) -> Iterator[RowTable]:
    names: dict[Any, None] = {}
    start, asked = 0, steps(context)
    while batch := list(islice(rows, size)):
        mappings = [cells for row in batch if (cells := _as_mapping(row, asked)) is not None]
        if len(mappings) < len(batch):
            at = next(at for at, row in enumerate(batch) if _as_mapping(row, asked) is None)
            raise InputError(
                f"{context.name}, row {start + at}: {quoted(batch[at])} has no keys, as the rows "
                "before it do. Give every row the same shape."
            )
        names |= dict.fromkeys(
            name for keys in dict.fromkeys(map(tuple, mappings)) for name in keys
        )
        yield RowTable(mappings, names)
        start += len(batch)


def _as_mapping(row: Any, asked: list[str]) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if asked and is_object(row):
        return parts_asked(row, asked)
    # Spark's Row has the second.
    named = getattr(row, "_asdict", None) or getattr(row, "asDict", None)
    return named() if isinstance(row, tuple) and named else None
