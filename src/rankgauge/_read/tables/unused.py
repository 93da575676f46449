"""The columns that no field takes: which are read all the same, so that their values can be judged.

A chunk holds such a column under `EXTRA` and its name. Its cells become *marks*: one float each, equal
where the cells are, which is a number's own value and otherwise a hash.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, MAX_ID_BYTES, SPAN_BITS
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Floats, Ints
from rankgauge._read.account import FEW, Seen
from rankgauge._read.context import Role
from rankgauge._read.tables.cells import Nested, Numbers, Text, ids_of, library, plain, word
from rankgauge._read.tables.column_names import describes, fit, names_a_judgment, names_a_system

EXTRA = "+"
HASHED = 2.0**52  # marks from here up are hashes
BLANK = -HASHED

_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(?:e[-+]?\d+)?|-?\d(?:\.\d+)?e-\d+").fullmatch
_NUMBER = re.compile(r"-?\d*\.?\d+(?:e[-+]?\d+)?").fullmatch
is_time = re.compile(r"[89]\d{8}|1\d{9}(?:\d{3}){0,3}(?:\.\d*)?|\d{4}-\d\d-\d\d.*").fullmatch


def watched(
    unused: Iterable[str],
    fields: Mapping[str, str],
    role: Role,
    lists: Sequence[str],
    sample: Callable[[str], Iterable[Any]],
) -> list[str]:
    """Return the unused columns that their first cells do not already show to be harmless."""
    if role not in ("rankings", "truth"):
        return []
    if fields["item"] in lists:  # any other cell is then an attribute of the row's user
        return [name for name in unused if role == "truth" and name in lists]
    if fields["item"] == fields.get("user"):  # rows without ids come with features of every look
        unused = [name for name in unused if _may_be_no_feature(name)]
    kept, users, ordered = [], None, "score" in fields or "rank" in fields
    for name in (name for name in unused if name not in lists):
        users = users or [*map(word, sample(fields["user"]))]
        cells = [*map(word, sample(name))]
        # Without items, a label shows whether the rankings' rows are in the truth's order.
        pairs = fields["item"] == fields["user"] and role == "rankings" and _is_label(name)
        if not cells or pairs or _may_matter(name, cells, users, role, ordered):
            kept.append(name)
    return kept


def _may_be_no_feature(name: str) -> bool:
    is_key = fit(name, "user") or fit(name, "query") or names_a_system(name)
    return bool(is_key or _is_label(name))


def _is_label(name: str) -> bool:
    return bool(names_a_judgment(name) or fit(name, "rating"))


def _may_matter(name: str, cells: list[str], users: list[str], role: Role, ordered: bool) -> bool:
    if role == "truth" and len(set(cells)) <= FEW:
        return True
    if role == "truth" and 2 * sum(map(cells.count, ("", "0", "0.0"))) > len(cells):
        return True  # it may say how long, or when, for the few rows that were clicked
    if role == "rankings" and not ordered and _NUMBER(cells[0]) and not is_time(cells[0]):
        return True  # it may be the score
    # A few fractions over many rows may be the settings of several systems.
    if any(map(_FRACTION, cells[:20])) and len(set(cells)) > min(FEW, len(cells) / 4):
        return False
    # A wide sheet, or rows in no order, show nothing yet.
    if 2 * len(set(users)) > len(users):
        return not describes(name) and not (role == "truth" and is_time(cells[0]))
    groups = len(set(zip(users, cells, strict=False)))
    is_key = bool(fit(name, "user")) or names_a_system(name)
    return role == "rankings" and (2 * groups <= len(cells) + 1 or is_key)


def marks_of(column: Any) -> Floats:
    cells = plain(_physical(column))
    if isinstance(cells, Numbers):
        if cells.values.dtype.kind == "f":
            marks = np.nan_to_num(cells.values.astype(np.float64), nan=BLANK) + 0.0
        else:
            marks = _of_keys(cells.values.astype(np.int64))
        return marks if cells.null is None else np.where(cells.null, BLANK, marks)
    if isinstance(cells, Nested):
        return np.full(len(cells.offsets) - 1, BLANK, np.float64)
    if isinstance(cells, list) and not set(map(type, cells)) <= {str}:
        cells = [*map(word, cells)]
    try:
        return marks_of_ids(ids_of(cells, slots=isinstance(cells, Text)), decimals=True)
    except Unreadable:  # text too long for an id, which is no label and no key
        return np.full(len(column), BLANK, np.float64)


def marks_of_ids(ids: Ids, decimals: bool = False) -> Floats:
    marks = _of_keys(ids.keys)
    if ids.spans is None:
        return np.where(ids.keys == EMPTY, BLANK, marks)
    at = np.flatnonzero((marks >= HASHED) & (ids.spans >= 0))
    if decimals and len(at) and _NUMBER(str(ids[at[:1]].values()[0])):
        starts = ids.spans[at] >> SPAN_BITS
        values = kernels.decimals(starts, starts + (ids.spans[at] & MAX_ID_BYTES), ids.data)
        marks[at] = np.where(np.abs(values) < HASHED, values, marks[at])
    blank = np.where(ids.spans < 0, ids.keys == EMPTY, (ids.spans & MAX_ID_BYTES) == 0)
    return np.where(blank, BLANK, marks)


def see_values(seen: Seen, column: Any, marks: Floats) -> None:
    """Remember how a column's first few distinct values are written."""
    for part in marks[:100], marks:
        if seen.many:
            return
        for at in kernels.factorize(as_keys(part))[1][: FEW + 1].tolist():
            if marks[at] not in seen.words:
                seen.words[marks[at]] = "" if marks[at] == BLANK else _word_at(column, at)


def see_rows(seen: Seen, offsets: Ints, marks: Floats, items: Ids | None = None) -> None:
    """Remember how a column's values lie among users, whose rows these are."""
    seen.rows += len(marks)
    seen.several |= bool((np.diff(offsets) > 1).any())
    seen.varies |= bool(changes_within(offsets, marks).any())
    if items is not None and not seen.free:
        numbers, firsts = kernels.factorize(items)
        seen.free = bool((marks != marks[firsts][numbers]).any())


def changes_within(offsets: Ints, marks: Floats) -> Any:
    """Mark the rows whose value is not that of the row before, where both are one user's."""
    changes = np.zeros(len(marks) + 1, bool)
    np.not_equal(marks[1:], marks[:-1], out=changes[1:-1])
    changes[offsets] = False
    return changes[:-1]


def as_keys(marks: Floats) -> Ids:
    return Ids.of_keys(np.ascontiguousarray(marks).view(np.int64))


def _of_keys(keys: Ints) -> Floats:
    marks = keys.astype(np.float64)
    if (large := np.abs(marks) >= HASHED).any():
        mixed = keys[large].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        marks[large] = (mixed >> np.uint64(12)) + HASHED
    return marks


def _physical(column: Any) -> Any:
    """Flags and times as numbers, so that no Python object is made for each."""
    if library(column) == "polars" and (
        column.dtype.is_temporal() or str(column.dtype) == "Boolean"
    ):
        return column.to_physical().cast(int)
    if library(column) == "pyarrow" and str(column.type).startswith(
        ("timestamp", "date64", "bool")
    ):
        return column.cast("int64")
    if library(column) == "pandas" and getattr(column.dtype, "tz", None):
        return column.to_numpy("datetime64[us]")
    return column


def _word_at(column: Any, at: int) -> str:
    if isinstance(column, Ids):
        return str(column[at : at + 1].values()[0])
    cell = getattr(column, "iloc", column)[at]
    return word(cell.as_py() if hasattr(cell, "as_py") else cell)
