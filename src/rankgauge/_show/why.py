"""A divided difference, and one user's lists, as tables and sentences."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rankgauge._score.significance import Difference
from rankgauge._show.document import Document, Grid
from rankgauge._show.text import difference_title, number, signed, with_bounds

Columns = Mapping[str, Any]
_LONGEST_TITLE = 36


class ListColumns(NamedTuple):
    """The names of the columns that hold one list. A table may lack the last two."""

    item: str
    grade: str
    title: str


def division_words(baseline: str, total: Difference) -> Document:
    lead = (
        f"{total.metric}: {baseline} has {number(total.baseline_mean)} and {total.system} "
        f"{number(total.mean)}. The difference, {signed(total.difference)}, in parts:"
    )
    return Document([], [lead], ["The intervals are not corrected for the number of parts."])


def division_grid(systems: Sequence[str], confidence: float, prefix: str, table: Columns) -> Grid:
    texts = [[f"{prefix}{label}" for label in table["label"].tolist()]]
    texts += [[*map(_cut, table["title"])]] if "title" in table else []
    means = [[*map(number, table[name])] for name in ("baseline", "system")]
    changes = map(with_bounds, table["difference"], table["low"], table["high"])
    header = [*["label", "title"][: len(texts)], *systems, difference_title(confidence)]
    return Grid(header, list(zip(*texts, *means, changes, strict=True)), "l" * len(texts) + "rrr")


def lists_grid(lists: Sequence[ListColumns], case: str, rank: str, table: Columns) -> Grid:
    """Give each list one column, in which an item has its title and its grade beside it."""
    front = [name for name in (case, rank) if name in table]
    cells = [[*map(str, table[name].tolist())] for name in front]
    for one in lists:
        items = table[one.item].tolist()
        titles = table.get(one.title, [""] * len(items))
        grades = table.get(one.grade, [math.nan] * len(items))
        cells.append([_item(*cell) for cell in zip(items, titles, grades, strict=True)])
    header = [*front, *(one.item for one in lists)]
    return Grid(header, list(zip(*cells, strict=True)), "r" * len(front) + "l" * len(lists))


def values_line(key: str, values: Mapping[str, float]) -> str:
    each = (f"{name} {'-' if math.isnan(x) else number(x)}" for name, x in values.items())
    return f"{key}: {', '.join(each)}"


def _item(item: Any, title: str | None, grade: float) -> str:
    if item is None:
        return ""
    return " ".join(
        filter(None, [str(item), _cut(title or ""), "" if math.isnan(grade) else f"[{grade:g}]"])
    )


def _cut(title: str) -> str:
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 3].rstrip() + "..."
