"""Tell the columns of a table from its header, and from its first rows where names leave a doubt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.files.layout.dialect import filled
from rankgauge._read.files.layout.layout import FileLayout, column
from rankgauge._read.files.text.lists import ANY, BRACKETS, NATIVE, is_literal
from rankgauge._read.files.text.numbers import YES_NO, is_number
from rankgauge._read.tables.column_names import fit, is_index, names_a_list, plain
from rankgauge._read.tables.columns import SWAPPED, flag, seek
from rankgauge._read.tables.picking.pick import pick_columns

_BEIR_QRELS = ["query-id", "corpus-id", "score"]
_EXTENSION = re.compile(r"\.[a-z]{2,4}$", re.IGNORECASE).search


def titles_of(header: Sequence[str]) -> list[str]:
    """Name by position the columns that have no name, if there are several."""
    return [
        title or str(i + 1) if header.count("") > 1 else title for i, title in enumerate(header)
    ]


def layout_by_name(
    header: Sequence[str], sample: Sequence[Sequence[Any]], context: ReadContext, name: str
) -> FileLayout:
    """Lay out a table that has a header. The sample's cells are text, or values of any type."""
    names = titles_of(header)
    if folders := {key: cell for key, cell in context.partition.items() if key not in names}:
        sample = [
            [*row[: len(names)], *[None] * (len(names) - len(row)), *folders.values()]
            for row in sample
        ]
        names += folders
    values = {title: column(sample[:200], i) for i, title in enumerate(names)}
    lists = {title: kind for title in names if (kind := list_kind(values[title])) is not None}
    if context.role == "candidates" and not lists and _names_only_items(names, context):
        seek(context, name, names)
        context = replace(context, columns={**context.columns, "user": ""})
        wanted = [title for title in names if not is_index(title)] or names
        if len(wanted) > 1:
            wanted = [pick_columns(names, context, name, names, in_file=True).fields["item"]]
        return FileLayout({"item": names.index(wanted[0])})
    text = [t for t in names if t not in lists and not any(map(_is_numeric, values[t]))]

    def first_cells(title: str) -> list[Any]:
        return column(sample, names.index(title))

    pick = partial(pick_columns, names, context, name, sample=first_cells, in_file=True)
    picked = pick(list(lists), text)
    item = picked.fields["item"]
    guesses: tuple[str, ...] = ()
    if context.role == "rankings" and names == _BEIR_QRELS and "score" not in context.columns:
        _check_not_qrels(values["score"], name)
    if item not in lists and not context.lacks_items:
        users = first_cells(picked.fields["user"])
        cells = first_cells(item)
        if "case" in picked.fields:
            users = [*zip(users, first_cells(picked.fields["case"]), strict=False)]
        bare = len(picked.fields.keys() - {"case"}) == 2
        if bare or names_a_list(item):
            delimiter, guesses = find_delimiter(users, cells, item, name)
            if delimiter and (bare or any(delimiter in c for c in cells)):
                lists[item] = delimiter
                for title in names:
                    if title != item and holds_numbers(values[title], delimiter):
                        lists[title] = delimiter
                picked = pick(list(lists), text)
    # A list is in the order given, so scores or ranks beside it need not be parsed.
    skipped = ("score", "rank") if picked.fields["item"] in lists else ()
    fields = {field: title for field, title in picked.fields.items() if field not in skipped}
    return FileLayout(
        {field: names.index(title) for field, title in fields.items()},
        {field: lists[title] for field, title in fields.items() if title in lists},
        unused=picked.unused,
        guesses=picked.guesses + guesses,
        list_columns=tuple(lists),
    )


def layout_spread(header: Sequence[str], sample: Sequence[list[str]]) -> FileLayout | None:
    """Lay out a table with a user and then an item to a cell, if its header says that it is one."""
    if not any(any(row[filled(list(header)) :]) for row in sample):  # a separator ends each line
        header = header[: filled(list(header))] or header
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
    return FileLayout({"user": start, "item": start + 1}, spread=True) if fits else None


def _is_numeric(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_number(cell) or cell.lower() in YES_NO
    return hasattr(cell, "__float__")


def _names_only_items(names: list[str], context: ReadContext) -> bool:
    if len([title for title in names if not is_index(title)]) <= 1:
        return True
    users = any(fit(title, "user") or fit(title, "query") for title in names)
    return not users and "user" not in context.columns and any(fit(t, "item") for t in names)


def _check_not_qrels(scores: list[Any], name: str) -> None:
    if {str(score) for score in scores} <= set("01234") and len(set(scores)) < len(scores):
        raise InputError(
            f"{name} was given as rankings, but has the header and the grades of BEIR's qrels. "
            f"{SWAPPED} If not, add {flag('score', 'score')}."
        )


def list_kind(cells: list[Any]) -> str | None:
    """NATIVE or BRACKETS, if the cells are plainly lists."""
    if any(isinstance(cell, list | dict) for cell in cells):
        return NATIVE
    literals = sum(isinstance(cell, str) and is_literal(cell) for cell in cells)
    return BRACKETS if 2 * literals >= len(cells) > 0 else None


def has_brackets(sample: Sequence[list[str]]) -> bool:
    """Whether a list without quotes has been split over several cells."""
    return any(cell.startswith(("[", "{", "(")) for row in sample for cell in row[1:2])


def find_delimiter(
    users: list[Any], cells: list[Any], title: str, name: str
) -> tuple[str | None, tuple[str, ...]]:
    """What separates the items in each cell, if they are several, and a guess if one was made.

    Unless the column's `title` suggests lists, only a row to a user, with digits in every part,
    tells "0706016001 0372860001" from "The Matrix".
    """
    if not all(isinstance(cell, str) for cell in cells):
        return None, ()
    listing, one_row_each = names_a_list(title), len(set(map(str, users))) == len(users)
    counts = {delimiter: sum(delimiter in cell for cell in cells) for delimiter in ",;| "}
    found = next((d for d, count in counts.items() if 2 * count >= max(1, *counts.values())), None)
    if found is None:
        return ANY if listing and one_row_each else None, ()
    several = [cell for cell in cells if found in cell][:200]
    parts = [part.strip() for cell in several for part in cell.split(found) if part.strip()]
    words = [part for part in parts if _is_word(part)]
    # In "2023 Q1.pdf", the extension closes the whole cell and not each part.
    file_names = found == " " and any(
        _EXTENSION(cell) and not _EXTENSION(cell.partition(" ")[0]) for cell in several
    )
    like_ids = not file_names and all(re.search(r"\d", p) or p == "None" for p in parts)
    if like_ids and (listing or one_row_each):
        return found, ()
    if not one_row_each:
        return None, ()
    example = f"{name}: {quoted(several[0])} was read as"
    whole = (f'{example} one item. For a list, name its column "items".',)
    if not listing:
        return None, whole
    plural = plain(title).endswith(("s", "list"))
    if found in ";|" or (found == "," and plural):
        return found, ()
    if not file_names and 10 * len(words) <= len(parts):
        return found, ()
    # Kaggle's labels may be words, but elsewhere capitals and extensions are those of names.
    kaggle = plain(title).startswith(("predict", "label", "items"))
    if found == " " and not kaggle and (file_names or not all(map(str.islower, words))):
        return None, whole
    return found, (f'{example} a list. For one item to a cell, name its column "item".',)


def holds_numbers(cells: list[Any], delimiter: str) -> bool:
    """Whether the cells are lists of numbers, with this delimiter."""
    rows = [cell.split(delimiter) for cell in cells if isinstance(cell, str)]
    several = any(len(parts) > 1 for parts in rows)
    return several and all(is_number(p.strip()) for parts in rows for p in parts if p.strip())


def _is_word(part: str) -> bool:
    """Whether this is written as in a sentence or a title, rather than as an id."""
    letters = re.sub(r"[-\s,:'!?&()]", "", part.rstrip("."))
    mixed = re.search("[a-z][A-Z]", part)
    return len(letters) > 1 and letters.isalpha() and not mixed and part != "None"
