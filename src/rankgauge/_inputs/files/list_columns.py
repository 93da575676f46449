"""Tell from its first cells whether a column holds lists, and how they are written."""

import re
from collections.abc import Sequence
from typing import Any

from rankgauge._core.errors import quoted
from rankgauge._inputs.column_names import names_a_list, plain
from rankgauge._inputs.files.list_cells import BRACKETS, is_literal
from rankgauge._inputs.files.number_text import is_number

NATIVE = ""  # in place of a delimiter: the cells are lists already

_EXTENSION = re.compile(r"\.[a-z]{2,4}$", re.IGNORECASE).search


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
        return " " if listing and one_row_each else None, ()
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
