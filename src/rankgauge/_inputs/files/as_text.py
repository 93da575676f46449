"""A small table of any format, read whole as text. What its columns mean is for the caller."""

from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._inputs.files import text
from rankgauge._inputs.files.dialect import NOTHING, SPACES, Unclosed, records
from rankgauge._inputs.files.file import File
from rankgauge._inputs.files.formats import format_of, read_parts
from rankgauge._inputs.files.layout import (
    SAMPLE_ROWS,
    Layout,
    Row,
    choose_separator,
    find_layout,
    text_layout,
)
from rankgauge._inputs.files.source import Source
from rankgauge._inputs.tabular import Request

Cells = tuple[list[str] | None, list[list[str]]]

_NAMES = ("id", "segment", "group", "cohort", "title", "name", "genre", "genres", "category")


def read_all(file: File) -> Cells:
    """The header, if any, and the rows, all equally wide."""
    named = [*_NAMES, *(file.columns or {}).values()]
    parts = read_parts(file, lambda source: _read(source, file.format, named))
    header, rows = parts[0][0], [row for _, rows in parts for row in rows]
    if any(other != header for other, _ in parts):
        raise InputError(f"{quoted(file.path)}: its files have different columns. Give one file.")
    width = max(len(header or ()), *map(len, rows))
    return header, [row + [""] * (width - len(row)) for row in rows]


def _read(source: Source, told: str | None, named: list[str]) -> Cells:
    format = format_of(source, told)
    source.check_fits_memory("a side table", "a file of rankings or truth")
    if format in ("parquet", "arrow"):
        header, rows = _columnar(source, format)
    elif format in ("json", "jsonl"):
        header, rows = _json(source)
    elif format == "xlsx":
        from rankgauge._inputs.files.excel import sheets

        lines = next(sheets(source), ("", []))[1]
        header, rows = _below(find_layout(lines[:SAMPLE_ROWS], named, source.name), lines, source)
    else:
        header, rows = _text(source, format, named)
    if not rows:
        raise text.empty(source.name, " but for its header" if header else "")
    return header, rows


def _text(source: Source, format: str | None, named: list[str]) -> Cells:
    head, _ = text.head(source)
    separator = "\t" if format == "tsv" else choose_separator(head, named)
    layout = text_layout(head, separator, named, source.name)
    if separator == SPACES and layout.header is None and len(set(map(len, layout.sample))) > 1:
        separator = NOTHING  # one id to a line, and some hold spaces
        layout = text_layout(head, separator, named, source.name)
    content = text.decode(b"".join(text.blocks(source, text.BLOCK_BYTES)))
    return _below(layout, list(records(content, separator)), source)


def _below(layout: Layout, lines: list[Row], source: Source) -> Cells:
    rows, header = [], layout.header
    # Without a header there is nowhere to say that a line was taken for a title, so none is.
    first = layout.first if header else 0
    for line, cells in lines:
        if line < first or cells == header or (cells[0][:1] == "#" and len(cells) != layout.width):
            continue
        if isinstance(cells, Unclosed) or (header and any(cells[len(header) :])):
            raise InputError(
                f"{source.name}, line {line + 1}: {quoted(' '.join(cells))} has an unclosed quote "
                "or too many cells. Put quotes around any cell that holds the separator."
            )
        rows.append(cells[: len(header)] if header else cells)
    return header, rows


def _columnar(source: Source, format: str) -> Cells:
    from rankgauge._inputs.files.columnar import Columnar

    file = Columnar(source, format)
    frame = file.read(list(range(len(file.schema))), 0, file.n_rows)
    with file.faults():
        return list(file.schema), [list(map(_written, row)) for row in frame.iter_rows()]


def _json(source: Source) -> Cells:
    from rankgauge._inputs.files.json_files import as_records, read_document

    document = read_document(source)
    found = as_records(document, Request("train"))
    if found is not None and all(isinstance(record, dict) for record in found):
        keys = list(dict.fromkeys(key for record in found for key in record))
        return keys, [[_written(record.get(key)) for key in keys] for record in found]
    if isinstance(document, dict):
        return None, [[key, _written(value)] for key, value in document.items()]
    return None, [list(map(_written, v if isinstance(v, list) else [v])) for v in document]


def _written(value: Any) -> str:
    """A typed cell as text. A list is joined as MovieLens joins its genres."""
    if isinstance(value, list):
        return "|".join(map(_written, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
