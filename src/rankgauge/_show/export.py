"""Results for other programs: CSV and JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rankgauge._core.errors import printable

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
