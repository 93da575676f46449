"""Lists whose elements are records, such as {"item": 7, "rating": 0.9}. They keep their order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge._errors import quoted
from rankgauge._inputs.cells import library
from rankgauge._inputs.column_names import fit, names_a_number
from rankgauge._inputs.columns import pick_columns
from rankgauge._inputs.reading import Reading
from rankgauge._inputs.tabular import Request
from rankgauge._kernels.objects import Split, Unreadable, plain_row


def record_fields(names: Sequence[str], reading: Reading) -> dict[str, str]:
    """Pick the field that holds the item and, in a truth, the one that holds the grade."""
    request = reading.request
    columns = {"item": request.columns["item"]} if "item" in request.columns else {}
    if "id" in names:
        columns.setdefault("item", "id")
    if request.role != "truth":
        request = Request("train", sought=request.sought)
    request = replace(request, columns=columns | {"user": "(user)"}, own=frozenset())
    return pick_columns(["(user)", *names], request, f"A record in {reading.name}").fields


def splitter(reading: Reading) -> Split:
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
        if all(len(one) == 1 for one in row) and not _names_item(names[0]):  # {item: score}
            return plain_row([next(iter(one.items())) for one in row], ordered)
        if names not in known:
            known[names] = record_fields([*map(str, names)], reading)
        item, grade = known[names]["item"], known[names].get("grade")
        try:
            return [one[item] for one in row], None if grade is None else [
                one[grade] for one in row
            ]
        except KeyError as error:
            raise Unreadable(f"a record lacks the field {quoted(error.args[0])}.") from None

    return split


def _names_item(name: Any) -> bool:
    return name == "id" or (name is not None and fit(str(name), "item") > 0)


def _is_by_item(row: Any) -> bool:
    """Tell a Series such as `value_counts()` gives from a Series of ids."""
    if row.ndim != 1 or not hasattr(row, "index") or row.dtype.kind not in "iuf":
        return False
    by_name = _names_item(row.index.name) or names_a_number(str(row.name))
    return by_name or (row.index.dtype.kind == "O" and not _names_item(row.name))
