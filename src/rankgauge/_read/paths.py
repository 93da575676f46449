"""Dotted paths, such as "metadata.doc_id", into dicts, structs and the attributes of objects.

Whatever stands on the way of a path is opened up, and its parts take its place under dotted names.
From there on they are columns or fields like any other, so those that are unused are judged too.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Number
from typing import Any, TypeVar
from uuid import UUID

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.cells import library

T = TypeVar("T")
_PLAIN = (str, bytes, Number, np.generic, UUID, Mapping, Sequence, np.ndarray, type(None))
_LOOKED_AT = 1000


class NoPath(Unreadable):
    def __init__(self, fault: str, advice: str) -> None:
        super().__init__(f"{fault}. {advice}")
        self.fault, self.advice = fault, advice


def named(context: ReadContext) -> dict[str, str]:
    """Return the name or path that was given for each field."""
    grade = {"grade": context.grades} if isinstance(context.grades, str) else {}
    return {**context.columns, **grade, **context.account.told}


def paths_of(context: ReadContext) -> list[str]:
    return [name for name in named(context).values() if "." in name]


def within_records(context: ReadContext) -> dict[str, str]:
    """Return the names of an item and its grade inside a list, less that of the list's column."""
    column = context.account.shape.fields.get("item")
    fields = ("item", "grade") if context.role == "truth" else ("item",)
    given = {field: name for field, name in named(context).items() if field in fields and name}
    return {f: name.removeprefix(f"{column}.") if column else name for f, name in given.items()}


def stem_of(path: str, names: Iterable[Any]) -> str | None:
    """Return the longest of the names that the path goes on from."""
    stems = [name for name in names if isinstance(name, str) and path.startswith(f"{name}.")]
    return max(stems, key=len, default=None)


def opened_up(
    whole: Mapping[Any, T],
    paths: Iterable[str],
    parts_of: Callable[[T, str], Mapping[Any, T] | None],
) -> dict[Any, T]:
    """Open up what the paths lead through. `parts_of` is told the next step, and may refuse."""
    flat = dict(whole)
    for path in paths:
        while path not in flat and (stem := stem_of(path, flat)) is not None:
            parts = parts_of(flat[stem], path[len(stem) + 1 :].partition(".")[0])
            if parts is None:
                break
            del flat[stem]
            flat = flat | {f"{stem}.{name}": part for name, part in parts.items()} | flat
    return flat


def is_object(value: Any) -> bool:
    """Whether this is something like a retriever's hit, and neither an id nor a container."""
    if type(value) in (int, str) or isinstance(value, _PLAIN) or hasattr(value, "__index__"):
        return False
    if library(value) or hasattr(value, "__array__"):
        return False
    return hasattr(value, "__dict__") or hasattr(value, "__slots__")


def parts_of(value: Any, step: str = "") -> Mapping[Any, Any] | None:
    """Return a dict's entries or an object's attributes, with `step` even if it is a property."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        parts = value._asdict()
    elif is_object(value):
        names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
        parts = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    else:
        return None
    if step and step not in parts and hasattr(value, step):
        parts[step] = getattr(value, step)
    return parts  # type: ignore[no-any-return]


def parts_asked(record: Any, asked: Sequence[str]) -> dict[Any, Any]:
    """As `parts_of`, with all the properties that are asked for."""
    return {k: v for step in asked or [""] for k, v in (parts_of(record, step) or {}).items()}


def steps(context: ReadContext) -> list[str]:
    """Return the first step of each name that was given."""
    return [name.partition(".")[0] for name in named(context).values() if name]


def list_within(row: Any, context: ReadContext) -> Any:
    """Return the list that the item's path leads through, if a user has a whole response."""
    path = named(context).get("item", "")
    if not (is_object(row) or (isinstance(row, Mapping) and stem_of(path, islice(row, 50)))):
        return row
    flat = opened_up(parts_asked(row, steps(context)), [path], parts_of)
    stem = path if path in flat else stem_of(path, flat)
    if stem is not None and isinstance(flat[stem], list | tuple):
        context.account.with_list(stem)
        return flat[stem]
    if "." in path and (isinstance(row, Mapping) or not isinstance(row, Iterable)):
        raise NoPath(f"there is no list on the way of {quoted(path)}", f"It has {_paths_in(row)}.")
    return row


def parts_of_column(column: Any, step: str) -> Mapping[str, Any] | None:
    """Return the fields of a column of structs, dicts or objects."""
    kind = str(column.type if library(column) == "pyarrow" else getattr(column, "dtype", "object"))
    kind = kind.lower()
    if kind.startswith("struct") and library(column) == "polars":
        return column.struct.unnest().to_dict()  # type: ignore[no-any-return]
    if kind.startswith("struct") and library(column) == "pyarrow":
        return dict(zip((field.name for field in column.type), column.flatten(), strict=True))
    if not kind.startswith(("object", "struct", "map")):
        return None
    cells = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    if kind.startswith("map"):
        cells = [dict(pairs or ()) for pairs in cells]
    if not any(parts_of(cell) is not None for cell in cells[:_LOOKED_AT]):
        return None
    rows = [parts_of(cell, step) or {} for cell in cells]
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    return {name: np.fromiter((row.get(name) for row in rows), object, len(rows)) for name in names}


def flat_rows(rows: list[Any], context: ReadContext) -> list[Any]:
    """Open up the rows of a table that is read as dicts."""
    paths = paths_of(context)
    if not paths:
        return rows
    return [opened_up(row, paths, parts_of) if isinstance(row, dict) else row for row in rows]


def holds_objects(row: Any) -> bool:
    """Whether this is one user's list of objects, or of (object, score) pairs."""
    is_array = isinstance(row, np.ndarray) and row.dtype == object and row.ndim == 1
    if not (isinstance(row, list | tuple) or is_array) or not len(row):
        return False
    first = row[0]
    if type(first) in (tuple, list) and len(first) == 2:
        return isinstance(first[0], dict) or is_object(first[0])
    return is_object(first)


def flat_records(row: Sequence[Any], context: ReadContext) -> list[dict[Any, Any]] | None:
    """Return one user's records or objects as dicts that have the named paths as keys.

    The answer is None where they can be read as they are.
    """
    given = within_records(context)
    item, first = given.get("item", ""), row[0]
    if isinstance(first, dict):
        stems = [stem_of(path, first) for path in given.values() if path not in first]
        # A truth may do without a path that is meant for the rankings.
        if not any(stems) and not (context.ordered and "." in item):
            return None
    elif names := getattr(first, "_fields", None):
        if item.partition(".")[0] not in names or (len(names), names[0]) == (2, item):
            return None  # it is a pair (item, number)
    elif not holds_objects(row):
        return None
    return [_flat_record(one, at, given, context) for at, one in enumerate(row)]


def _flat_record(
    one: Any, at: int, given: Mapping[str, str], context: ReadContext
) -> dict[Any, Any]:
    beside = {}
    if type(one) in (tuple, list) and len(one) == 2:
        one, beside = one[0], {"score": one[1]}
    whole = parts_asked(one, [path.partition(".")[0] for path in given.values()])
    flat = opened_up(whole, given.values(), parts_of) | beside
    item = given.get("item")
    if item is None and is_object(one):
        raise Unreadable(
            f"a {type(one).__name__} stands where an id should. Name the path to its id with "
            f'columns={{"item": "PATH"}}. It has {_paths_in(one)}.'
        )
    for field, path in given.items():
        is_blank = field == "grade" and context.blanks
        is_due = context.ordered or is_object(one) or path.partition(".")[0] in whole
        if flat.get(path) is None and is_due and not is_blank and (field == "item" or "." in path):
            fault = (
                f"the record at position {at} has no {quoted(path)}, which was named as the {field}"
            )
            raise NoPath(fault, f"It has {_paths_in(one)}.")
    return flat


def _paths_in(record: Any) -> str:
    def leaves(value: Any, path: str, depth: int) -> Iterator[str]:
        parts = parts_of(value) if depth else None
        for name, part in (parts or {}).items():
            yield from leaves(part, f"{path}.{name}", depth - 1)
        if isinstance(value, str | int | float | list):
            yield path[1:]

    paths = [path for path in leaves(record, "", 3) if path]
    return ", ".join(map(quoted, paths[:20])) + ", ..." * (len(paths) > 20) or "no fields"
