"""Tell the columns of a table from its header, and from its first rows where names leave a doubt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._inputs.column_names import fit, is_index, names_a_list, plain
from rankgauge._inputs.columns import SWAPPED, flag, pick_columns, seek
from rankgauge._inputs.files.list_columns import (
    find_delimiter,
    has_brackets,
    holds_numbers,
    list_kind,
)
from rankgauge._inputs.files.number_text import YES_NO, is_number
from rankgauge._inputs.files.plan import Plan, column, two_systems
from rankgauge._inputs.tabular import Request

_BEIR_QRELS = ["query-id", "corpus-id", "score"]
_SYSTEMS = re.compile("(?:model|system|run|algo|algorithm|method|recommender)(?:name|id|tag)?")


def plan_by_name(
    header: Sequence[str], sample: Sequence[Sequence[Any]], request: Request, name: str
) -> Plan:
    """Plan a table that has a header. The sample's cells are text, or values of any type."""
    names = [
        title or str(i + 1) if header.count("") > 1 else title for i, title in enumerate(header)
    ]
    values = {title: column(sample[:200], i) for i, title in enumerate(names)}
    lists = {title: kind for title in names if (kind := list_kind(values[title])) is not None}
    if request.role == "candidates" and not lists and _names_only_items(names, request):
        seek(request, name, names)
        request = replace(request, columns={**request.columns, "user": ""})
        wanted = [title for title in names if not is_index(title)] or names
        if len(wanted) > 1:
            wanted = [pick_columns(names, request, name, names, in_file=True).fields["item"]]
        return Plan({"item": names.index(wanted[0])})
    text = [t for t in names if t not in lists and not any(map(_is_numeric, values[t]))]

    def first_cells(title: str) -> list[Any]:
        return column(sample, names.index(title))

    pick = partial(pick_columns, names, request, name, sample=first_cells, in_file=True)
    picked = pick(list(lists), text)
    item = picked.fields["item"]
    guesses: tuple[str, ...] = ()
    if request.role == "rankings" and names == _BEIR_QRELS and "score" not in request.columns:
        _check_not_qrels(values["score"], name)
    if item not in lists:
        _check_not_scores(item, values[item], name)
        users = first_cells(picked.fields["user"])
        cells = first_cells(item)
        if len(picked.fields) == 2 or names_a_list(item):
            delimiter, guesses = find_delimiter(users, cells, item, name)
            if delimiter and (len(picked.fields) == 2 or any(delimiter in c for c in cells)):
                lists[item] = delimiter
                for title in names:
                    if title != item and holds_numbers(values[title], delimiter):
                        lists[title] = delimiter
                picked = pick(list(lists), text)
    if request.role == "rankings" and "user" in picked.fields:
        for place, title in enumerate(names):
            if _SYSTEMS.fullmatch(plain(title)) and title not in picked.fields.values():
                guesses += two_systems(sample, names.index(picked.fields["user"]), place, name)
    # A list is in the order given, so scores or ranks beside it need not be parsed.
    skipped = ("score", "rank") if picked.fields["item"] in lists else ()
    fields = {field: title for field, title in picked.fields.items() if field not in skipped}
    return Plan(
        {field: names.index(title) for field, title in fields.items()},
        {field: lists[title] for field, title in fields.items() if title in lists},
        unused=picked.unused,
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


def _is_numeric(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_number(cell) or cell.lower() in YES_NO
    return hasattr(cell, "__float__")


def _names_only_items(names: list[str], request: Request) -> bool:
    if len([title for title in names if not is_index(title)]) <= 1:
        return True
    users = any(fit(title, "user") or fit(title, "query") for title in names)
    return not users and "user" not in request.columns and any(fit(t, "item") for t in names)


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
