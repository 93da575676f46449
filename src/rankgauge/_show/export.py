"""Results for other programs: CSV, JSON and trec_eval's lines."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rankgauge._core.errors import printable
from rankgauge._metrics.resolve import MetricDefinition

# Our name: trec_eval's when cut at k, and when uncut.
_TREC_NAMES = {
    "precision": ("P", "set_P"),
    "recall": ("recall", "set_recall"),
    "f1": ("F", "set_F"),
    "hits": ("num_rel_ret", "num_rel_ret"),
    "hit_rate": ("success", "success"),
    "r_precision": ("Rprec", "Rprec"),
    "map": ("map_cut", "map"),
    "mrr": ("recip_rank", "recip_rank"),
    "ndcg": ("ndcg_cut", "ndcg"),
}
_AFTER_MARK = re.compile(r'[,;](?=[\s"]*+(?:[=+@]|-(?!\d+(?:[,;]|$))))')


def json_text(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def finite(row: Mapping[str, Any]) -> dict[str, Any]:
    """Put None for infinity, which JSON lacks."""
    return {name: None if x in (math.inf, -math.inf) else x for name, x in row.items()}


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Turn columns into a dict per row, with None for NaN."""
    cells = ([None if x != x else x for x in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def csv_text(header: Sequence[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """Write a table that is safe to print and to open in a spreadsheet. NaN is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    writer.writerow(_cell(name, delimiter) for name in header)
    writer.writerows((_cell(value, delimiter) for value in row) for row in rows)
    return out.getvalue()


def trec_text(
    columns: Sequence[MetricDefinition],
    means: Mapping[str, float],
    per_user: Mapping[str, Any],
    each: bool,
) -> str:
    """Write trec_eval's three columns, with each user's lines first if asked, as its -q does."""
    names = _trec_names(columns)
    lines = []

    def add(name: str, user: str, value: float) -> None:
        is_count = name in ("num_q", "num_rel_ret")
        lines.append(f"{_word(name):22}\t{user}\t{value:{'.0f' if is_count else '6.4f'}}\n")

    for row in sorted(records(per_user), key=lambda row: str(row["user"])) if each else ():
        for key, name in names.items():
            if row.get(key) is not None:
                add(name, _word(str(row["user"])), row[key])
    add("num_q", "all", len(per_user["user"]))
    for key, name in names.items():
        is_sum = name == "num_rel_ret"
        add(name, "all", sum(x for x in per_user[key] if x == x) if is_sum else means[key])
    return "".join(lines)


def _trec_names(columns: Sequence[MetricDefinition]) -> dict[str, str]:
    """Name each key as trec_eval does. Keys that would then share a name keep their own."""
    names = {}
    for column in columns:
        cut, uncut = _TREC_NAMES.get(column.name, (column.name, column.name))
        if column.name == "precision" and "over=capped" in column.definition:
            cut = "relative_P"
        names[column.key] = uncut if column.k is None else f"{cut}_{column.k}"
    taken = list(names.values())
    return {key: name if taken.count(name) == 1 else key for key, name in names.items()}


def _word(text: str) -> str:
    return printable(text).replace(" ", "\\x20")


def _cell(value: Any, delimiter: str) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else value
    if not isinstance(value, str):
        return value
    text = printable(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-\d+", text)
    # A spreadsheet may split at another mark than ours, and then ignores the quotes around a cell.
    text = _AFTER_MARK.sub(lambda mark: mark[0] + "'" * (mark[0] != delimiter), text)
    return f"'{text}" if is_formula else text
