"""A file of scores, labels or sizes in any format. Of a table, one column is taken."""

import re
from collections.abc import Sequence
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.file import File
from rankgauge._read.files.json import as_records, read_document
from rankgauge._read.files.number_lines import numbers_in, one_to_a_line, query_lines
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.numbers import decimal_mark
from rankgauge._read.scored.numbers import RowNumbers, noun
from rankgauge._read.side_tables import cells_in, top_of_text
from rankgauge._read.tables.column_names import Kind, fit, is_index, plain
from rankgauge._read.tables.columns import flag, matching, named_columns


def open_numbers(source: Source, context: ReadContext, format: str | None) -> Any:
    """Return the file's numbers, or None if it is a table of users that the usual reader takes."""
    if format in ("parquet", "arrow"):
        return _columnar(source, context, format)
    if format in ("json", "jsonl"):
        if _names_users(re.findall(r'"([^"]*)"\s*:', stream.start(source)[:4096]), context):
            return None
        if as_records(document := read_document(source), context) is None:
            context.account.shape = Shape("JSON")
            return document
    elif format != "xlsx":
        if context.grouping.by_rows:
            return query_lines(source, context)
        if (numbers := one_to_a_line(source, context)) is not None:
            return numbers
        top = top_of_text(source, format, File(source.name))[1]
        if _names_users(top.header or ["user"] * top.width, context):
            return None
    header, rows = cells_in(source, File(source.name, format=format))
    names = header or [str(at + 1) for at in range(max(map(len, rows)))]
    if _names_users(names, context):
        return None
    at, shape = _chosen(names, source, context)
    cells = [row[at] if at < len(row) else "" for row in rows]

    def where(row: int) -> str:
        return f"{source.name}, row {row + 1}"

    return RowNumbers(
        numbers_in(cells, where, context, decimal_mark(cells[:1000], ";")), shape, where
    )


def _columnar(source: Source, context: ReadContext, format: str) -> Any:
    from rankgauge._read.files.parquet import Columnar

    file = Columnar(source, format)
    if _names_users(list(file.schema), context):
        return None
    at, context.account.shape = _chosen(list(file.schema), source, context)
    return file.read([at], 0, file.n_rows).to_series()


def _names_users(names: Sequence[str], context: ReadContext) -> bool:
    named = context.columns.get("user")
    has_users = any(fit(name, "user") or fit(name, "query") or name == named for name in names)
    return context.grouping.optional and len(names) > 1 and has_users


def _chosen(names: list[str], source: Source, context: ReadContext) -> tuple[int, Shape]:
    field: Kind = "score" if context.ordered else "grade"
    found = [name for name in names if not is_index(name)]
    if told := named_columns(context).get(field):
        found, context.sought[told] = matching(names, told), ""
    elif len(found) > 1 and context.grouping.of_sizes:
        found = [name for name in found if re.search("size|count", plain(name))]
    elif len(found) > 1:
        best = max(fit(name, field) for name in found)
        found = [name for name in found if fit(name, field) == best > 0]
    if len(found) == 1:
        unused = tuple(name for name in names if name != found[0])
        return names.index(found[0]), Shape("table", {field: found[0]}, unused)
    way = "" if context.grouping.of_sizes else f", or add {flag(field)}"
    raise InputError(
        f"{source.name}: cannot tell which column holds the {noun(context)}s. Its columns are "
        f"{', '.join(map(quoted, names[:30]))}. Write one to a line{way}."
    )
