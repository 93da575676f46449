"""Lists whose elements are records, such as {"item": 7, "rating": 0.9}. They keep their order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.kernels.objects import Split, Unreadable, plain_row
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.column_names import Kind, fit, is_usual, may_be_items, names_a_number
from rankgauge._read.tables.columns import STAND_IN, matching, pick_columns, prefer_ids, seek

_IDS: tuple[Kind, ...] = ("user", "item")
FLATTEN = 'A field inside another, such as "metadata", cannot be named: flatten the records first.'


def record_fields(names: Sequence[str], context: ReadContext) -> dict[str, str]:
    """Pick the field that holds the item and, in a truth, the one that holds the grade."""
    try:
        return pick_fields(names, context, f"A record in {context.name}")
    except InputError as error:
        if _unnamed_item(names) or any(map(names_item, names)):
            raise
        raise InputError(f"{error} {FLATTEN}") from None


def pick_fields(names: Sequence[str], context: ReadContext, place: str) -> dict[str, str]:
    """As `record_fields`, for the readers of files. `place` names the record in errors."""
    seek(replace(context, columns={"item": context.columns.get("item", "")}), place, names)
    # A name that the records lack may be that of the column that holds them, or of another table's.
    columns = {f: name for f, name in context.columns.items() if not name or matching(names, name)}
    chosen = {"user": STAND_IN, "item": columns.get("item") or _unnamed_item(names)}
    if context.role != "truth":
        inner = ReadContext("train", chosen)  # for the item alone: a list keeps its order
    else:
        grade = {"grade": columns["grade"]} if "grade" in columns else {}
        inner = ReadContext("truth", chosen | grade, context.grades, context.own & {"grade"})
    fields = pick_columns([STAND_IN, *names], inner, place).fields
    if isinstance(inner.grades, str):
        context.sought[inner.grades] = ""
    return fields


def _unnamed_item(names: Sequence[str]) -> str:
    """The item's field where records differ from tables, or else "", for the usual names."""
    if "id" in names:
        return "id"
    best = max((fit(name, "item") for name in names), default=0)
    if "_id" in names and best < 2:  # a search engine's hit, whose "content" is not its id
        return "_id"
    if best or any(map(may_be_items, names)):
        return ""
    others = prefer_ids([n for n in names if not (names_a_number(n) or fit(n, "user"))])
    return others[0] if len(others) == 1 else ""


def splitter(context: ReadContext) -> Split:
    """Return a reader of one row that takes dicts as records too."""
    known: dict[tuple[Any, ...], dict[str, str]] = {}

    def split(row: Any, ordered: bool) -> tuple[list[Any], list[Any] | None]:
        if library(row) == "pandas" and _is_by_item(row):
            raise Unreadable(
                "this Series has a value for each item of its index. Pass its .to_dict(), or its "
                ".index for the items alone."
            )
        is_list = isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim)
        if not (is_list and len(row) and isinstance(row[0], dict)):
            return plain_row(row, ordered)
        if not all(isinstance(record, dict) for record in row):
            raise Unreadable("a list holds ids, or else only records.")
        names = tuple(row[0])
        if all(len(one) == 1 for one in row) and not names_item(names[0]):  # {item: score}
            return plain_row([next(iter(one.items())) for one in row], ordered)
        if names not in known:
            known[names] = record_fields([*map(str, names)], context)
        item, grade = known[names]["item"], known[names].get("grade")
        try:
            grades = None if grade is None else [one[grade] for one in row]
            return [one[item] for one in row], grades
        except KeyError as error:
            raise Unreadable(f"a record lacks the field {quoted(error.args[0])}.") from None

    return split


def names_item(name: Any) -> bool:
    """Whether a key is a field's name, as in {"id": 7}, and not an item, as in {"d7": 0.9}."""
    return name in ("id", "_id") or (name is not None and fit(str(name), "item") > 0)


def is_table_row(row: Any) -> bool:
    """Tell a row such as {"user": 1, "item": 7} from one user's {item: score}."""
    if not isinstance(row, dict):
        return False
    names = [key for key in islice(row, 20) if isinstance(key, str)]
    if any(isinstance(row[name], str | list | dict) for name in names):
        return any(map(is_usual, names))
    return len(row) <= 8 and all(any(fit(n, kind) == 2 for n in names) for kind in _IDS)


def _is_by_item(row: Any) -> bool:
    """Tell a Series such as `value_counts()` gives from a Series of ids."""
    if row.ndim != 1 or not hasattr(row, "index") or row.dtype.kind not in "iuf":
        return False
    by_name = names_item(row.index.name) or names_a_number(str(row.name))
    return by_name or (row.index.dtype.kind == "O" and not names_item(row.name))
