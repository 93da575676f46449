"""Turn the cells of a table, which are text or JSON values, into ids, numbers and lists."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.types import Floats
from rankgauge._read.context import ReadContext
from rankgauge._read.files.layout.layout import NUMBERS, FileLayout
from rankgauge._read.files.text.lists import (
    ANY,
    BRACKETS,
    NATIVE,
    Unfinished,
    Unordered,
    is_literal,
    split,
)
from rankgauge._read.files.text.numbers import YES_NO, decimal_mark, number
from rankgauge._read.paths import NoPath, flat_records
from rankgauge._read.records import BY_PATH, from_records, is_an_item, keys_of, pick_fields
from rankgauge._read.tables.cells import BLANKS
from rankgauge._read.tables.columns import flag
from rankgauge._read.tables.grades import advice_for

ROUNDED_ID = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2,3}"

_PLAIN_NUMBER = "Write a plain number such as 1234.5, or remove the row."
_FULL_LIST = "Write the list out in full, or write one row for each user and item."


class CellError(Exception):
    """A faulty cell. Its reader knows the place of the row, and raises the InputError."""

    def __init__(self, row: int, fault: str, advice: str, unfinished: bool = False) -> None:
        super().__init__(fault)
        self.unfinished = unfinished  # as a good cell would be that had lost its end
        self.row, self.fault, self.advice = row, fault, advice

    def at(self, place: str) -> InputError:
        """The error to show."""
        return InputError(f"{place}: {self.fault}. {self.advice}")


def convert(
    cells: Mapping[str, Sequence[Any]], layout: FileLayout, context: ReadContext
) -> dict[str, Any]:
    """The columns of a chunk, from the cells of each field."""
    columns: dict[str, Any] = {}
    for field, values in cells.items():
        if layout.spread and field == "item":
            columns[field] = _checked_lists(list(values))
        elif field in layout.lists and field != "user":
            columns[field] = _lists(values, field, layout, context)
        elif field == "rank" and layout.trec and "score" in cells:
            columns[field] = _ranks_beside_scores(values)
        elif field in NUMBERS:
            columns[field] = _numbers(values, field, layout.mark)
        else:
            columns[field] = _ids(values, field)
    if "item" in layout.lists:
        unpacked = record_reader(context)
        columns["item"] = [unpacked(cell, row) for row, cell in enumerate(columns["item"])]
    return columns


def record_reader(context: ReadContext) -> Callable[[Any, int], Any]:
    """Return what reduces a row's records, such as {"id": "d1"}, to items or (item, grade) pairs."""
    known: dict[tuple[str, ...], dict[str, str]] = {}

    def unpacked(cell: Any, row: int) -> Any:
        if not (isinstance(cell, list) and cell and isinstance(cell[0], dict)):
            return cell
        try:
            cell = flat_records(cell, context) or cell
        except NoPath as error:
            raise CellError(row, error.fault, error.advice) from None
        if len(cell[0]) == 1 and is_an_item(str(*cell[0]), context):
            return cell  # [{item: score}, ...]
        try:
            if (keys := keys_of(cell, context)) not in known:
                known[keys] = pick_fields([*map(str, keys)], context, "a record", cell[0])
            items, grades = from_records(cell, keys, known[keys], context)
            if grades is None:
                return items
            if not context.reads_words:
                grades = [_number(grade, "grade", ".", row) for grade in grades]
        except KeyError as error:
            fault = f"a record in {quoted(cell)} lacks the field {quoted(error.args[0])}"
            raise CellError(row, fault, "Give every object the same keys.") from None
        except (InputError, TypeError, AttributeError):
            fault = f"cannot tell the item and its number in each of {quoted(cell)}"
            advice = f'Give every object an "id", or name its item with {flag("item")}. {BY_PATH}'
            raise CellError(row, fault, advice) from None
        return list(zip(items, grades, strict=True))

    return unpacked


def with_numbers(cell: Any, context: ReadContext) -> Any:
    """Read {item: "2"}, as comes from copying a text file's cells into JSON, as {item: 2.0}."""
    first = next(iter(cell.values()), None) if isinstance(cell, dict) else None
    if context.reads_words or not isinstance(first, str):
        return cell
    field = "score" if context.role == "rankings" else "grade"
    return dict(zip(cell, _numbers(list(cell.values()), field, ".").tolist(), strict=True))


def _ids(cells: Sequence[Any], field: str) -> list[Any]:
    values = list(cells)
    if "" in values:
        advice = "Fill it in, or remove the row."
        raise CellError(values.index(""), f"the {field} is empty", advice, unfinished=True)
    try:
        suspect = "+" in "".join(values)
    except TypeError:
        suspect = True
    if suspect:
        for row, value in enumerate(values):
            _check_id(value, field, row)
    return values


def _check_id(value: Any, field: str, row: int) -> None:
    if isinstance(value, list | dict):
        fault = f"the {field} is {quoted(value)}, where one id is expected"
        raise CellError(row, fault, "Give every row the same shape.")
    if isinstance(value, str) and "+" in value and re.fullmatch(ROUNDED_ID, value):
        mantissa, exponent = value.lower().split("e+")
        fault = f"the {field} is {quoted(value)}"
        if int(exponent) <= min(len(mantissa) - 2, 15):
            advice = 'Write ids as integers: for np.savetxt, pass fmt="%d" for their columns.'
            raise CellError(row, f"{fault}, an id that was written as a float", advice)
        advice = "Its digits are lost. Export the data again, with the column formatted as text."
        if len(mantissa) == 1 and "e" in value:
            advice += " R writes round numbers so, unless options(scipen = 99) is set."
        raise CellError(row, f"{fault}: a spreadsheet or the like has rounded this id", advice)


def _numbers(cells: Sequence[Any], field: str, mark: str | None) -> Floats:
    if mark != ",":
        try:
            if set(map(type, cells)) <= {int, float} or "_" not in "".join(cells):
                return np.fromiter(map(float, cells), np.float64, len(cells))
        except (ValueError, TypeError, OverflowError):
            pass
    written = [cell for cell in cells if isinstance(cell, str)] if mark is None else []
    if any("." in cell for cell in written) and decimal_mark(written, "") == ",":
        mark = ","  # which the first rows did not show, and which puts 1.200 in doubt
    return np.array(
        [_number(cell, field, mark, row, cells) for row, cell in enumerate(cells)], np.float64
    )


def _number(cell: Any, field: str, mark: str | None, row: int, others: Sequence[Any] = ()) -> float:
    advice = _PLAIN_NUMBER
    if cell is None or cell == "":
        advice += f" {BLANKS}" * (field == "grade")
        raise CellError(row, f"the {field} is empty", advice, unfinished=True)
    try:
        if not isinstance(cell, str):
            return float(cell)
        if field == "grade" and cell.lower() in YES_NO:
            return YES_NO[cell.lower()]
        return number(cell.strip(), mark)
    except (ValueError, TypeError, OverflowError) as error:
        why = error if isinstance(cell, str) else "which is not a number"
        fault, unfinished = f"the {field} is {quoted(cell)}, {why}", str(cell)[-1] in "-+.eE"
        if field == "grade" and isinstance(cell, str) and not re.search("[0-9]", cell):
            advice = advice_for(cell, others)
        raise CellError(row, fault, advice, unfinished) from None


def _ranks_beside_scores(cells: Sequence[str]) -> Floats:
    """A TREC run goes by score, so a rank that is no number is not worth refusing the file for."""
    try:
        ranks = _numbers(cells, "rank", ".")
    except CellError:
        ranks = _numbers(
            [cell if cell.isascii() and cell.isdigit() else "0" for cell in cells], "rank", "."
        )
    return np.where(np.isfinite(ranks), ranks, 0.0)


def _lists(cells: Sequence[Any], field: str, layout: FileLayout, context: ReadContext) -> list[Any]:
    lists, delimiter = [], layout.lists[field]
    is_cut = field == "item" and delimiter not in (BRACKETS, ANY, NATIVE)
    for row, cell in enumerate(cells):
        try:
            value = _list(cell, delimiter)
        except ValueError as error:
            fault = f"found {quoted(cell)}, {error}"
            raise CellError(row, fault, _FULL_LIST, isinstance(error, Unfinished)) from None
        if is_cut and isinstance(cell, str):
            _check_cut(cell, value, context)
        if isinstance(value, Unordered):
            if context.role == "rankings":
                fault = f"found {quoted(cell)}, a set, which has no order"
                raise CellError(row, fault, "Write the items as a list, best first.")
            value = list(value)
        if field in NUMBERS and not (field == "grade" and context.reads_words):
            value = [_number(part, field, ".", row) for part in value]
        lists.append(value)
    return _checked_lists(lists) if field == "item" and delimiter != BRACKETS else lists


def _check_cut(cell: str, items: list[Any], context: ReadContext) -> None:
    """Warn of a cell that is written in another way than the first ones, which chose the delimiter."""
    opened, closed = (str(items[at]) for at in (0, -1)) if items else ("", "")
    if (
        len(items) > 1
        and re.search(r"[\[({][^\])}]*$", opened)
        and re.fullmatch(r"[^\[({]*[\])}]", closed)
    ):
        context.account.doubt(
            "doubtful_ids",
            f"{context.place}: {quoted(cell)} was cut into items such as {quoted(opened)}. Write every "
            'list alike, best in brackets, as ["a", "b"].',
        )


def _list(cell: Any, delimiter: str) -> Any:
    if isinstance(cell, list | dict):
        return cell
    if cell is None or cell != cell:
        return []
    if isinstance(cell, str) and delimiter in (ANY, NATIVE) and is_literal(cell):
        return split(cell, BRACKETS)
    if isinstance(cell, str) and (delimiter or not cell):
        return split(cell, delimiter)
    return [cell]  # test sets often give a lone relevant id without brackets


def _checked_lists(lists: list[Any]) -> list[Any]:
    # A spreadsheet takes a cell for a number only where it holds a single id.
    for row, items in enumerate(lists):
        if len(items) == 1 and isinstance(items, list) and isinstance(items[0], str):
            _check_id(items[0], "item", row)
    return lists
