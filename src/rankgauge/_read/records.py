"""Lists whose elements are records, such as {"item": 7, "rating": 0.9}. They keep their order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.kernels.objects import Split, Unreadable, plain_row
from rankgauge._read.context import ReadContext
from rankgauge._read.paths import flat_records, list_within, named, within_records
from rankgauge._read.tables.cells import library, word
from rankgauge._read.tables.column_names import Kind, fit, may_be_items, names_a_number
from rankgauge._read.tables.columns import STAND_IN, matching, prefer_ids, seek
from rankgauge._read.tables.grades import grade_of
from rankgauge._read.tables.picking.pick import pick_columns

_IDS: tuple[Kind, ...] = ("user", "item")
_NUMBER = (int, float, np.integer, np.floating)
BY_PATH = 'A field inside another is named by its path, as in "metadata.doc_id".'


def record_fields(
    names: Sequence[str], context: ReadContext, first: Mapping[str, Any] | None = None
) -> dict[str, str]:
    """Pick the field that holds the item and, in a truth, the one that holds the grade."""
    try:
        return pick_fields(names, context, f"A record in {context.name}", first or {})
    except InputError as error:
        if _unnamed_item(names) or any(map(names_item, names)):
            raise
        raise InputError(f"{error} {BY_PATH}") from None


def pick_fields(
    names: Sequence[str], context: ReadContext, place: str, first: Mapping[str, Any]
) -> dict[str, str]:
    """As `record_fields`, for the readers of files. `place` names the record in errors."""
    given, whole = within_records(context), named(context).get("item", "")
    if whole != given.get("item", ""):  # it starts with the list's own column
        context.sought[whole] = ""
    seek(replace(context, columns={"item": given.get("item", "")}), place, names)
    # A name that the records lack may be that of the column that holds them, or of another table's.
    columns = {**context.columns, **given}
    columns = {f: name for f, name in columns.items() if not name or matching(names, name)}
    item = columns.get("item") or _unnamed_item(names)
    chosen = {"user": STAND_IN} | ({"item": item} if item else {})
    if context.role != "truth":
        inner = ReadContext("train", chosen)  # for the item alone: a list keeps its order
    else:
        grade = {"grade": columns["grade"]} if "grade" in columns else {}
        grades = given["grade"] if isinstance(context.grades, str) else context.grades
        inner = ReadContext("truth", chosen | grade, grades, context.own & {"grade"})
    inner = replace(inner, words=context.words if inner.role == "truth" else None)
    fields = pick_columns([STAND_IN, *names], inner, place, sample=lambda n: [first.get(n)]).fields
    context.account.with_fields(fields, names)
    if isinstance(context.grades, str):
        context.sought[context.grades] = ""
    return fields


def is_score(name: str) -> bool:
    return "score" in name.lower() or bool(fit(name, "score"))


def check_ranks(fields: Mapping[str, Iterable[Any]], context: ReadContext) -> None:
    """Warn if one list's own ranks belie its order, as after a group-by that did not sort.

    Falling scores bear the order out: a reranker may leave the ranks of the stage before it.
    """

    def numbers_in(name: str) -> list[Any]:
        return [cell for cell in fields[name] if isinstance(cell, _NUMBER)]

    if (numbers := numbers_in("rank")) == sorted(numbers):
        return
    scores = (numbers_in(name) for name in fields if is_score(name))
    if not any(len(set(x)) > 1 and x == sorted(x, reverse=True) for x in scores):
        context.account.doubt(
            "doubtful_order",
            f'The lists of {context.place} were read in the order given, but "rank" runs '
            f"{quoted(numbers[:6])} in one. Sort each list by it, or drop it if the order is right.",
        )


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
    has_path = "item" in named(context)

    def split(row: Any, ordered: bool) -> tuple[list[Any], list[Any] | None]:
        row = row.row if isinstance(row, Worded) else row
        row = list_within(row, context) if has_path else row
        if library(row) == "pandas" and _is_by_item(row):
            raise Unreadable(
                "this Series has a value for each item of its index. Pass its .to_dict(), or its "
                ".index for the items alone."
            )
        if context.role == "truth" and _is_one_id(row):
            return [row], None
        is_list = isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim)
        flat = flat_records(row, context) if is_list and len(row) else None
        row = flat or row
        if not (is_list and len(row) and isinstance(row[0], dict)):
            first = next(iter(row.values()), 0) if isinstance(row, Mapping) else 0
            worded = context.reads_words or (context.role == "truth" and isinstance(first, str))
            return plain_row(_in_numbers(row, context) if worded else row, ordered)
        if not all(isinstance(record, dict) for record in row):
            raise Unreadable("a list holds ids, or else only records.")
        if (
            not flat
            and all(len(one) == 1 for one in row)
            and is_an_item(next(iter(row[0])), context)
        ):
            return split([next(iter(one.items())) for one in row], ordered)
        names = keys_of(row, context)
        if names not in known:
            known[names] = record_fields([*map(str, names)], context, row[0])
        try:
            items, grades = from_records(row, names, known[names], context)
        except KeyError as error:
            raise Unreadable(f"a record lacks the field {quoted(error.args[0])}.") from None
        if grades is None or not any(isinstance(x, str) or context.words for x in grades):
            return items, grades
        return items, [grade_of(grade, context, grades) for grade in grades]

    return split


def keys_of(records: Sequence[Mapping[Any, Any]], context: ReadContext) -> tuple[Any, ...]:
    """Return the fields of a user's records. In a truth, a later record's may hold the grade."""
    among = records if context.role == "truth" else records[:1]
    return tuple(dict.fromkeys(key for record in among for key in record))


def from_records(
    records: Sequence[Mapping[Any, Any]],
    names: Sequence[Any],
    fields: Mapping[str, str],
    context: ReadContext,
) -> tuple[list[Any], list[Any] | None]:
    """Return a user's items and grades, and look at the other fields of a truth."""
    item, grade = fields["item"], fields.get("grade")
    for name in names if context.role == "truth" else ():
        if name not in (item, grade) and not (seen := context.account.see(str(name))).many:
            seen.add_user([word(one.get(name)) for one in records])
    if context.ordered and isinstance(top := records[0].get("rank"), _NUMBER) and top > 1:
        telling = [name for name in map(str, names) if is_score(name)] + ["rank"]
        check_ranks({name: [one.get(name) for one in records[:20]] for name in telling}, context)
    items = [one[item] for one in records]
    if grade is None:
        return items, None
    return items, [one.get(grade) if context.blanks else one[grade] for one in records]


@dataclass
class Worded:
    """A row that the compiled walk must hand to `splitter`, even if its grades are numbers."""

    row: Any


def _in_numbers(row: Any, context: ReadContext) -> Any:
    """Put grades in place of the words of {item: word}, or of (item, word) pairs."""
    if isinstance(row, Mapping):
        return {item: grade_of(cell, context, row.values()) for item, cell in row.items()}
    if isinstance(row, list | tuple) and all(
        isinstance(x, list | tuple) and len(x) == 2 for x in row
    ):
        return [(item, grade_of(cell, context)) for item, cell in row]
    return row


def _is_one_id(row: Any) -> bool:
    if isinstance(row, Iterable) or hasattr(row, "as_py"):
        return isinstance(row, str | bytes)
    return bool(word(row))


def names_item(name: Any) -> bool:
    """Whether a key is a field's name, as in {"id": 7}, and not an item, as in {"d7": 0.9}."""
    return name in ("id", "_id") or (name is not None and fit(str(name), "item") > 0)


def is_an_item(key: Any, context: ReadContext) -> bool:
    """Whether a record's only key is an item, as in {"d7": 0.9}."""
    return not names_item(key) and key != within_records(context).get("item")


def _is_by_item(row: Any) -> bool:
    """Tell a Series such as `value_counts()` gives from a Series of ids."""
    if row.ndim != 1 or not hasattr(row, "index") or row.dtype.kind not in "iuf":
        return False
    by_name = names_item(row.index.name) or names_a_number(str(row.name))
    return by_name or (row.index.dtype.kind == "O" and not names_item(row.name))
