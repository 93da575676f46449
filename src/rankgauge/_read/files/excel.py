"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rankgauge._core.errors import InputError, missing_extra, printable, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.files import limits
from rankgauge._read.files.archives import archive_faults
from rankgauge._read.files.layout.dialect import PADDING
from rankgauge._read.files.layout.header import SAMPLE_ROWS, Row, find_top
from rankgauge._read.files.source import Source
from rankgauge._read.files.stream import empty
from rankgauge._read.files.text.values import CellError
from rankgauge._read.files.text.with_python import RowReader, row_reader
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.column_names import plain
from rankgauge._read.tables.columns import named_columns
from rankgauge._read.tables.polars_guard import require_polars

_SHEETS = {
    "rankings": ("rankings", "run", "recs", "recommendations", "predictions"),
    "truth": ("truth", "groundtruth", "qrels", "test", "labels"),
}


def open_excel(source: Source, context: ReadContext) -> ChunkedTable:
    """Open the sheet that is named after the role, or else the first that holds a table."""
    found = list(sheets(source))
    wanted = _SHEETS.get(context.role, (context.role,))
    found = [sheet for sheet in found if plain(sheet[0]) in wanted] or found
    tables, errors = [], []
    for title, rows in found:
        name = source.name if len(found) == 1 else f"{source.name}, sheet {quoted(title)}"
        try:
            top = find_top(rows[:SAMPLE_ROWS], named_columns(context).values(), name)
            reader = row_reader(top, context, name, "\t", None, "Excel sheet")
            tables.append((name, reader, [row for row in rows if row[0] >= top.first]))
        except InputError as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else empty(source.name)
    tables = [table for table in tables if table[1].header] or tables
    table = _table(*tables[0])
    if len(tables) > 1:
        guess = f"{table.name} was read, as the first of {len(tables)} sheets with a table."
        return replace(table, guesses=(*table.guesses, guess))
    return table


def sheets(source: Source) -> Iterator[tuple[str, list[Row]]]:
    """The title and the rows of each visible sheet that is not empty."""
    try:
        import fastexcel
    except ImportError:
        raise missing_extra(f"Reading {source.name}, an Excel workbook,", "excel") from None
    require_polars(source.name)
    _check_size(source)
    try:
        with source.stored() as stream:
            book = fastexcel.read_excel(stream.read())
        for index, title in enumerate(book.sheet_names):
            texts = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="string")
            if texts.visible == "visible" and texts.width:
                # As text, numbers come rounded to nine places, which would make ties of scores.
                numbers = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="float")
                rows = _rows(texts.to_polars(), numbers.to_polars())
                if rows:
                    yield title, rows
    except MemoryError:
        raise
    except BaseException as error:
        # A panic in Rust arrives as a BaseException of a class that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        why = printable(str(error).partition("\n")[0][:120])
        raise InputError(
            f"{source.name} is a damaged workbook ({why}). Save it again, or as CSV."
        ) from None


def _rows(texts: Any, numbers: Any) -> list[Row]:
    rows = []
    for index, pair in enumerate(zip(texts.iter_rows(), numbers.iter_rows(), strict=True)):
        cells = [_cell(text, number) for text, number in zip(*pair, strict=True)]
        if any(cells) and not re.match("#+ ", cells[0]):
            rows.append((index, cells))
    return rows


def _cell(text: str | None, number: float | None) -> str:
    if text is None:
        return ""
    if number is None or text != f"{number:.9f}".rstrip("0").rstrip("."):
        return text.strip(PADDING)  # a cell of text, such as "007"
    if number.is_integer() and abs(number) < 1e15:
        return text
    # A sheet keeps 15 digits. Beyond them this is the form that marks an id as rounded.
    return f"{number:.16E}" if abs(number) >= 1e15 else repr(number)


def _table(name: str, reader: RowReader, rows: list[Row]) -> ChunkedTable:
    rows = reader.keep(rows)
    lines = [line for line, _ in rows]

    def where(row: int) -> str:
        return f"{name}, row {lines[row] + 1}"

    try:
        chunk = Chunk(reader.read(rows), where)
    except CellError as error:
        raise error.at(where(error.row)) from None
    return reader.layout.table(name, lambda: [lambda: chunk], len(rows))


def _check_size(source: Source) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out could exhaust memory."""
    with source.stored() as file, archive_faults(source.name), zipfile.ZipFile(file) as book:
        size = sum(member.file_size for member in book.infolist())
        limits.check_held(source.name, size, "a workbook", "Save it as CSV, which is streamed")
        limits.check_expansion(source.name, size, source.size, "save it as CSV")
        for member in book.namelist():
            width = height = 0
            with book.open(member) as stream:
                tail = b""
                while piece := stream.read(limits.MIB):
                    cells = re.findall(rb"""\sr=["']([A-Z]{1,7})([0-9]{1,10})["']""", tail + piece)
                    tail = piece[-32:]
                    width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                    height = max([height, *map(int, {digits for _, digits in cells})])
            if width * height > limits.SHEET_CELLS:
                raise InputError(
                    f"{source.name} has a sheet of {height:,} rows by {width:,} columns, and the "
                    f"limit is {limits.SHEET_CELLS:,} cells. Clear the stray cells, or save as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**i for i, code in enumerate(reversed(letters)))
