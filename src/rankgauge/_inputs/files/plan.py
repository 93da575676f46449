"""What to read from a table's columns, decided from its header and its first rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rankgauge._errors import InputError, quoted
from rankgauge._inputs.column_names import fit, is_index, is_usual, names_a_list, plain
from rankgauge._inputs.columns import SWAPPED, flag, pick_columns
from rankgauge._inputs.files.list_cells import BRACKETS, is_literal
from rankgauge._inputs.files.numbers import YES_NO, decimal_mark, is_number
from rankgauge._inputs.tabular import Chunk, Request, Tabular

NUMBERS = ("score", "rank", "grade")
NATIVE = ""  # in place of a delimiter: the cells are lists already

_BEIR_QRELS = ["query-id", "corpus-id", "score"]


@dataclass(frozen=True)
class Plan:
    """The position of each field that is read, and how its cells are written."""

    fields: Mapping[str, int]
    lists: Mapping[str, str] = field(default_factory=dict)  # field -> delimiter in its cells
    spread: bool = False  # a user's items fill the rest of the row, one to a cell
    mark: str | None = None  # the decimal mark
    trec: bool = False
    unused: str | None = None
    guesses: tuple[str, ...] = ()

    def table(
        self, name: str, chunks: Callable[[], Iterable[Callable[[], Chunk]]], n_rows: int
    ) -> Tabular:
        """The table whose chunks follow this plan."""
        listing = self.spread or "item" in self.lists
        fields = ("items" if field == "item" and listing else field for field in self.fields)
        return Tabular(
            name,
            chunks,
            n_rows=n_rows,
            by_score=self.trec and "score" in self.fields,
            unused=self.unused,
            guesses=self.guesses,
            fields=tuple(sorted(fields)),
        )

    def with_mark(self, sample: Sequence[Sequence[Any]], separator: str) -> "Plan":
        """The same plan, with the decimal mark that the sample shows."""
        places = [i for f, i in self.fields.items() if f in NUMBERS and f not in self.lists]
        cells = [cell for i in places for cell in column(sample, i) if isinstance(cell, str)]
        return replace(self, mark=decimal_mark(cells, separator))


def column(sample: Sequence[Sequence[Any]], position: int) -> list[Any]:
    """The cells of one column that are not empty."""
    cells = (row[position] for row in sample if position < len(row))
    return [cell for cell in cells if cell is not None and cell != ""]


def plan_by_name(
    header: Sequence[str], sample: Sequence[Sequence[Any]], request: Request, name: str
) -> Plan:
    """Plan a table that has a header. The sample's cells are text, or values of any type."""
    names = [
        title or str(i + 1) if header.count("") > 1 else title for i, title in enumerate(header)
    ]
    values = {title: column(sample[:200], i) for i, title in enumerate(names)}
    lists = {title: kind for title in names if (kind := _list_kind(values[title])) is not None}
    if request.role == "candidates" and not lists and _names_only_items(names, request):
        request = replace(request, columns={**request.columns, "user": ""})
        wanted = [title for title in names if not is_index(title)] or names
        if len(wanted) > 1:
            wanted = [pick_columns(names, request, name, names).fields["item"]]
        return Plan({"item": names.index(wanted[0])})
    text = [t for t in names if t not in lists and not any(map(_is_numeric, values[t]))]
    picked = pick_columns(names, request, name, list(lists), text)
    item = picked.fields["item"]
    guesses: tuple[str, ...] = ()
    if request.role == "rankings" and names == _BEIR_QRELS and "score" not in request.columns:
        _check_not_qrels(values["score"], name)
    if item not in lists:
        _check_not_scores(item, values[item], name)
        users = column(sample, names.index(picked.fields["user"]))
        cells = column(sample, names.index(item))
        if len(picked.fields) == 2 or names_a_list(item):
            delimiter, guesses = find_delimiter(users, cells, names_a_list(item), name)
            if delimiter and (len(picked.fields) == 2 or any(delimiter in c for c in cells)):
                lists[item] = delimiter
                for title in names:
                    if title != item and _holds_numbers(values[title], delimiter):
                        lists[title] = delimiter
                picked = pick_columns(names, request, name, list(lists), text)
    # A list is in the order given, so scores or ranks beside it need not be parsed.
    skipped = ("score", "rank") if picked.fields["item"] in lists else ()
    fields = {field: title for field, title in picked.fields.items() if field not in skipped}
    return Plan(
        {field: names.index(title) for field, title in fields.items()},
        {field: lists[title] for field, title in fields.items() if title in lists},
        unused=picked.unused or _may_be_grades(values, fields, request),
        guesses=picked.guesses + guesses,
    )


def plan_spread(header: Sequence[str], sample: Sequence[list[str]]) -> Plan | None:
    """Plan a table with a user and then an item to a cell, if its header says that it is one."""
    start = 1 if len(header) > 2 and is_index(header[0]) else 0
    user, items = header[start], header[start + 1 :]
    if not items or not (fit(user, "user") or fit(user, "query")):
        return None
    if len(items) == 1:
        wider = any(any(row[len(header) :]) for row in sample)
        fits = wider and names_a_list(items[0]) and not has_brackets(sample)
    else:
        stem = re.sub("[01]$", "", plain(items[0]))
        first = int(plain(items[0]).endswith("1"))
        numbered = [f"{stem}{first + i}" for i in range(len(items))]
        fits = list(map(plain, items)) == numbered and not fit(stem, "score")
        fits = fits and not any("." in cell and is_number(cell) for r in sample for cell in r)
    return Plan({"user": start, "item": start + 1}, spread=True) if fits else None


def has_brackets(sample: Sequence[list[str]]) -> bool:
    """Whether a list without quotes has been split over several cells."""
    return any(cell.startswith(("[", "{", "(")) for row in sample for cell in row[1:2])


def find_delimiter(
    users: list[Any], cells: list[Any], listing: bool, name: str
) -> tuple[str | None, tuple[str, ...]]:
    """What separates the items in each cell, if they are several, and a guess if one was made.

    `listing` says that the column's name suggests lists. Otherwise "The Matrix" is one item, and
    only a row to a user, with digits in every part, tells "0706016001 0372860001" from it.
    """
    if not all(isinstance(cell, str) for cell in cells):
        return None, ()
    one_row_each = len(set(map(str, users))) == len(users)
    counts = {delimiter: sum(delimiter in cell for cell in cells) for delimiter in ",;| "}
    found = next((d for d, count in counts.items() if 2 * count >= max(1, *counts.values())), None)
    if found is None:
        return " " if listing and one_row_each else None, ()
    parts = {part for cell in cells[:200] for part in cell.split(found) if part.strip()}
    like_ids = all(re.search(r"\d", part) or part == "None" for part in parts)
    if (listing and one_row_each) or (like_ids and listing):
        return found, ()
    if not one_row_each:
        return None, ()
    if like_ids:
        return found, ()
    example = next(cell for cell in cells if found in cell)
    return None, (
        f'{name}: {quoted(example)} was read as one item. For a list, name its column "items".',
    )


def _list_kind(cells: list[Any]) -> str | None:
    if any(isinstance(cell, list | dict) for cell in cells):
        return NATIVE
    literals = sum(isinstance(cell, str) and is_literal(cell) for cell in cells)
    return BRACKETS if 2 * literals >= len(cells) > 0 else None


def _is_numeric(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_number(cell) or cell.lower() in YES_NO
    return hasattr(cell, "__float__")


def _holds_numbers(cells: list[Any], delimiter: str) -> bool:
    rows = [cell.split(delimiter) for cell in cells if isinstance(cell, str)]
    several = any(len(parts) > 1 for parts in rows)
    return several and all(is_number(p.strip()) for parts in rows for p in parts if p.strip())


def _names_only_items(names: list[str], request: Request) -> bool:
    if len([title for title in names if not is_index(title)]) <= 1:
        return True
    users = any(fit(title, "user") or fit(title, "query") for title in names)
    return not users and "user" not in request.columns and any(fit(t, "item") for t in names)


def _may_be_grades(
    values: Mapping[str, list[Any]], fields: Mapping[str, str], request: Request
) -> str | None:
    """A column of truth with an unknown name, whose zeros would otherwise count as relevant."""
    if request.role != "truth" or "grade" in fields or "grade" in request.columns:
        return None
    for title, cells in values.items():
        found = {str(cell).removesuffix(".0") for cell in cells}
        unknown = title not in fields.values() and not is_index(title) and not is_usual(title)
        if unknown and "0" in found and len(found) > 1 and found <= set("01234"):
            return title
    return None


def _check_not_qrels(scores: list[Any], name: str) -> None:
    if {str(score) for score in scores} <= set("01234") and len(set(scores)) < len(scores):
        raise InputError(
            f"{name} was given as rankings, but has the header and the grades of BEIR's qrels. "
            f"{SWAPPED} If not, add {flag('score', 'score')}."
        )


def _check_not_scores(title: str, cells: list[Any], name: str) -> None:
    """A table that lacks its item column must not have its predicted scores taken for items."""
    fractions = [c for c in cells if re.fullmatch(r"-?\d*\.\d*[1-9]\d*", str(c))]
    if fit(title, "score") and fractions:
        raise InputError(
            f"{name}: cannot tell which column holds the item: {quoted(title)} holds numbers "
            f"such as {quoted(fractions[0])}. Add {flag('item')}."
        )
