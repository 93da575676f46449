"""What to read from a table's columns, decided from its header and its first rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._errors import InputError, quoted
from rankgauge._inputs.column_names import fit, is_index, is_usual, names_a_list, plain
from rankgauge._inputs.columns import SWAPPED, flag, pick_columns, seek
from rankgauge._inputs.files.list_cells import BRACKETS, is_literal
from rankgauge._inputs.files.numbers import YES_NO, decimal_mark, is_number
from rankgauge._inputs.tabular import Chunk, Request, Tabular

NUMBERS = ("score", "rank", "grade")
NATIVE = ""  # in place of a delimiter: the cells are lists already

_BEIR_QRELS = ["query-id", "corpus-id", "score"]
_SYSTEMS = re.compile("(?:model|system|run|algo|algorithm|method|recommender)(?:name|id|tag)?")
_EXTENSION = re.compile(r"\.[a-z]{2,4}$", re.IGNORECASE).search

Chunks = Callable[[], Iterable[Callable[[], Chunk]]]


@dataclass(frozen=True)
class Plan:
    """The position of each field that is read, and how its cells are written."""

    fields: Mapping[str, int]
    lists: Mapping[str, str] = field(default_factory=dict)  # field -> delimiter in its cells
    spread: bool = False  # a user's items fill the rest of the row, one to a cell
    mark: str | None = None  # the decimal mark
    trec: bool = False
    doubtful_grade: bool = False  # only the whole column can tell grades from ratings
    unused: str | None = None
    guesses: tuple[str, ...] = ()

    def table(self, name: str, chunks: Chunks, n_rows: int) -> Tabular:
        """The table whose chunks follow this plan."""
        if self.doubtful_grade:
            read = [job() for job in chunks()]  # truth is held whole in any case
            plan = self._settled(name, read)
            jobs = [partial(_with_fields, chunk, plan.fields) for chunk in read]
            return plan.table(name, lambda: jobs, n_rows)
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

    def _settled(self, name: str, chunks: list[Chunk]) -> "Plan":
        """Take the doubtful column for grades if it holds 0 and nothing above 4."""
        columns = [np.asarray(chunk.columns["grade"]) for chunk in chunks]
        low = min(np.fmin.reduce(values, initial=np.inf) for values in columns)
        high = max(np.fmax.reduce(values, initial=-np.inf) for values in columns)
        plan, shown = replace(self, doubtful_grade=False), str(self.fields["grade"] + 1)
        if low <= 0 and high <= 4:
            guess = (
                f"{name} has grades in column {shown}, by the look of it, so rows with 0 are not "
                f"relevant. To take every row as relevant, add {flag('grade', '')}."
            )
            return replace(plan, guesses=(*self.guesses, guess))
        fields = {field: place for field, place in self.fields.items() if field != "grade"}
        return replace(plan, fields=fields, unused=None if low == high == 1 else shown)

    def with_mark(self, sample: Sequence[Sequence[Any]], separator: str) -> "Plan":
        """The same plan, with the decimal mark that the sample shows."""
        places = [i for f, i in self.fields.items() if f in NUMBERS and f not in self.lists]
        cells = [cell for i in places for cell in column(sample, i) if isinstance(cell, str)]
        return replace(self, mark=decimal_mark(cells, separator))


def _with_fields(chunk: Chunk, fields: Iterable[str]) -> Chunk:
    return replace(chunk, columns={field: chunk.columns[field] for field in fields})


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
        seek(request, name, names)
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
            delimiter, guesses = find_delimiter(users, cells, item, name)
            if delimiter and (len(picked.fields) == 2 or any(delimiter in c for c in cells)):
                lists[item] = delimiter
                for title in names:
                    if title != item and _holds_numbers(values[title], delimiter):
                        lists[title] = delimiter
                picked = pick_columns(names, request, name, list(lists), text)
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
        unused=picked.unused or _may_be_grades(names, sample, fields, request),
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


def two_systems(
    sample: Sequence[Sequence[Any]], user: int, place: int, name: str
) -> tuple[str, ...]:
    """A guess, if the column that names a system has two names for one user."""
    seen: dict[str, Any] = {}
    for row in sample:
        if max(user, place) < len(row):
            first = seen.setdefault(str(row[user]), row[place])
            if first and row[place] and str(first) != str(row[place]):
                return (
                    f"{name} has rows of {quoted(first)} and of {quoted(row[place])} for one user, "
                    "which were read as one ranking. If they are two systems, give each a file.",
                )
    return ()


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


def _is_word(part: str) -> bool:
    """Whether this is written as in a sentence or a title, rather than as an id."""
    letters = re.sub(r"[-\s,:'!?&()]", "", part.rstrip("."))
    mixed = re.search("[a-z][A-Z]", part)
    return len(letters) > 1 and letters.isalpha() and not mixed and part != "None"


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
    names: list[str], sample: Sequence[Sequence[Any]], fields: Mapping[str, str], request: Request
) -> str | None:
    """A column of truth with an unknown name, whose zeros would otherwise count as relevant."""
    if request.role != "truth" or "grade" in fields or "grade" in request.columns:
        return None
    for place, title in enumerate(names):
        if title not in fields.values() and not is_index(title) and not is_usual(title):
            found = {str(cell).removesuffix(".0") for cell in column(sample, place)}
            if len(found) > 1 and found <= set("01234"):  # its zeros may come later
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
