"""The small files beside rankings and truth: a list of ids, segments, and a catalogue."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from rankgauge._core.errors import InputError, counted, printable, quoted, suggestion
from rankgauge._read.account import Account
from rankgauge._read.context import ReadContext
from rankgauge._read.files import limits, stream
from rankgauge._read.files.file import File, as_file
from rankgauge._read.files.formats import format_of, read_parts
from rankgauge._read.files.layout.dialect import NOTHING, SPACES, Unclosed, records, whole_records
from rankgauge._read.files.layout.header import (
    SAMPLE_ROWS,
    Row,
    TableTop,
    check_quotes,
    choose_separator,
    find_top,
    shape_of,
    text_top,
)
from rankgauge._read.files.source import Source
from rankgauge._read.tables.column_names import fit, is_index, plain

if TYPE_CHECKING:
    from rankgauge._read.files.parquet import Columnar

Named = str | os.PathLike[str] | File
_LABELS = ("segment", "label", "group", "cohort")

Kind = Literal["user", "item"]

Cells = tuple[list[str] | None, list[list[str]]]

_IN_MEMORY = "Leave out what is not needed, or load it in Python and pass the ids or arrays"
_SURELY_HEADER = ".*ids?|doc(?:ument|no)?s?|parent|source|(?:file|page|article)(?:name)?"
_NAMES = ("id", "segment", "group", "cohort", "title", "name", "genre", "genres", "category")


def read_id_list(source: Named, account: Account) -> list[str]:
    """Read a file of users: one to a line, all on one line, or a table's column of them."""
    file = as_file(source)
    header, rows, user = read_keyed(file, "user")
    if header is None and len(rows[0]) == 2 and not rows[0][0] and not file.columns:
        raise InputError(
            f"{printable(file.path)} has an index and a column, as pandas and R save a list. Write "
            '"user" above the one that holds the users.'
        )
    return [row[user] for row in as_rows_of_ids(file, header, rows, account)]


def as_rows_of_ids(
    file: File, header: list[str] | None, rows: list[list[str]], account: Account
) -> list[list[str]]:
    """Give a row to each id of a file whose only line lists them, and doubt several such lines."""
    cells = [cell for row in rows[:SAMPLE_ROWS] for cell in row if cell]
    if header is not None or file.columns or len(cells) <= len(rows[:SAMPLE_ROWS]):
        return rows
    alike = len(set(cells)) == len(cells) and len(set(map(shape_of, cells))) == 1
    if len(rows) == 1 and (alike or len(cells) > 3):
        return [[cell] for cell in cells]
    if alike:
        account.doubt(
            "unused_column",
            f"{printable(file.path)} starts with {quoted(' '.join(rows[0]))}, and only its first column "
            "was read as ids. If all its cells are ids, write one to a line. If not, add a header.",
        )
    return rows


def read_segments(source: Named) -> tuple[list[str], list[str]]:
    """Read users and their labels."""
    file = as_file(source)
    header, rows, user = read_keyed(file, "user")
    others = [at for at in range(len(rows[0])) if at != user]
    if header is not None and len(others) > 1:
        others = [at for at in others if not is_index(header[at])]
        others = [at for at in others if plain(header[at]) in _LABELS] or others
    if len(others) != 1:
        raise InputError(
            f"{printable(file.path)}, given as segments, has {counted(len(rows[0]), 'column')}. "
            'It needs two, user and label; among more, name one "segment".'
        )
    return [row[user] for row in rows], [row[others[0]] for row in rows]


def read_keyed(file: File, kind: Kind) -> tuple[list[str] | None, list[list[str]], int]:
    """Return a table's header, if it has one, its rows, and where its ids are."""
    return keyed(file, *read_cells(file), kind)


def keyed(
    file: File, header: list[str] | None, rows: list[list[str]], kind: Kind
) -> tuple[list[str] | None, list[list[str]], int]:
    """As `read_keyed`, for cells that have been read."""
    # The general reader goes by any usual name, but a label or a title may be one ("customer"), and
    # beside columns named 0, 1, 2 there is only one. So the name of the ids decides. Among users'
    # labels, a header that is taken for a row does no harm: it labels a user who is not there.
    if header is None:
        if len(rows) > 1 and _names_ids(rows[0], kind):
            header, *rows = rows
    elif not (file.columns or _names_ids(header, kind)) and (
        header[0].isdigit() or (kind == "user" and len(header) == 2)
    ):
        rows = [header, *rows]
        header = None
    return header, rows, id_column(file, header, len(rows[0]), kind)


def _names_ids(cells: Sequence[str], kind: Kind) -> bool:
    opening = next((cell for cell in cells if not is_index(cell)), "")
    sure = (
        plain(cell) in (kind, "id") or (plain(cell).endswith("id") and fit(cell, kind))
        for cell in cells
    )
    return bool(fit(opening, kind)) or any(sure)


def id_column(file: File, header: Sequence[str] | None, width: int, kind: Kind) -> int:
    """Return the one that the file names, or else the one whose name fits best, or else the first."""
    names = [str(at + 1) for at in range(width)] if header is None else list(header)
    if (told := (file.columns or {}).get(kind)) is not None:
        if told not in names:
            raise InputError(
                f"{printable(file.path)} has no column {quoted(told)}. {suggestion(told, names)}"
            )
        return names.index(told)
    if header is None:
        return 0

    def fitness(at: int) -> tuple[float, bool]:
        # "id" comes after "movie_id", and before "movie", which may be the title.
        return 1.5 if plain(names[at]) == "id" else fit(names[at], kind), not is_index(names[at])

    return max(range(width), key=fitness)


def read_cells(file: File, by_line: bool = False) -> Cells:
    """Read a small table whole, as text: its header, if any, and its equally wide rows.

    `by_line` says that a single column pairs by position, so that no line of it may be skipped.
    """
    parts = read_parts(file, lambda source: cells_in(source, file, by_line))
    header, rows = parts[0][0], [row for _, rows in parts for row in rows]
    if any(other != header for other, _ in parts):
        raise InputError(f"{quoted(file.path)}: its files have different columns. Give one file.")
    width = max(len(header or ()), *map(len, rows))
    return header, [row + [""] * (width - len(row)) for row in rows]


def check_size(source: Source, format: str | None) -> None:
    """Refuse a side file that is past a limit, before any of it is held."""
    if format == "xlsx":
        return  # a workbook is no archive of one file, and its reader has the limits
    size = source.check_fits_memory("a side file", _IN_MEMORY)
    limits.check_expansion(source.name, size, source.size, free=limits.SIDE_EXPANSION_FROM_BYTES)
    if size > limits.SIDE_ROWS and format not in ("parquet", "arrow"):
        _check_rows(source.name, sum(piece.count(b"\n") for piece in source.pieces()))


def _check_rows(name: str, count: int) -> None:
    if count > limits.SIDE_ROWS:
        raise InputError(
            f"{name} has {count:,} rows, and the limit for a side file, which is read whole, is "
            f"{limits.SIDE_ROWS:,}. {_IN_MEMORY}."
        )


def _named(file: File) -> list[str]:
    return [*_NAMES, *(file.columns or {}).values()]


def cells_in(source: Source, file: File, by_line: bool = False) -> Cells:
    format, named = format_of(source, file.format), _named(file)
    check_size(source, format)
    if format in ("parquet", "arrow"):
        header, rows = _columnar(source, format)
    elif format in ("json", "jsonl"):
        header, rows = _json(source)
    elif format == "xlsx":
        from rankgauge._read.files.excel import sheets

        lines = next(sheets(source), ("", []))[1]
        top = find_top(lines[:SAMPLE_ROWS], named, source.name)
        header, rows = _below(top, lines, source, by_line)
    else:
        separator, top = top_of_text(source, format, file)
        header, rows = _below(top, _lines(source, separator, top.width), source, by_line)
    if not rows:
        raise stream.empty(source.name, " but for its header" if header else "")
    return header, rows


def top_of_text(source: Source, format: str | None, file: File) -> tuple[str, TableTop]:
    """Return a text table's separator, and its top."""
    named = _named(file)
    head, _ = stream.head(source)
    separator = "\t" if format == "tsv" else choose_separator(head, named)
    top = text_top(head, separator, named, source.name)
    if separator == SPACES and top.header is None and len(set(map(len, top.sample))) > 1:
        separator = NOTHING  # one id to a line, and some hold spaces
        top = text_top(head, separator, named, source.name)
    return separator, top


def _lines(source: Source, separator: str, width: int) -> Iterator[Row]:
    above = 0

    def place(line: int) -> str:
        return f"{source.name}, line {above + line + 1}"

    for block in whole_records(stream.blocks(source, limits.MIB // 4), separator):
        if not block.isspace():
            check_quotes(block, separator, width, place)
            yield from ((above + n, cells) for n, cells in records(block.decode(), separator))
        above += block.count(b"\n")


def _below(top: TableTop, lines: Iterable[Row], source: Source, by_line: bool) -> Cells:
    rows: list[list[str]] = []
    header, after = top.header, 0
    # Without a header there is nowhere to say that a line was taken for a title, so none is.
    first = top.first if header else 0
    for line, cells in lines:
        if line < first:
            after = line + 1
            continue
        if cells == header or (cells[0][:1] == "#" and len(cells) != top.width):
            continue
        if isinstance(cells, Unclosed) or (header and any(cells[len(header) :])):
            raise InputError(
                f"{source.name}, line {line + 1}: {quoted(' '.join(cells))} has an unclosed quote "
                "or too many cells. Put quotes around any cell that holds the separator."
            )
        if by_line and top.width == 1 and line != after:
            raise InputError(
                f"{source.name}, line {after + 1} holds no id. Its lines pair by position, so "
                "each needs one. Fill it in, or remove it if it stands for nothing."
            )
        after = line + 1
        rows.append(cells[: len(header)] if header else cells)
    if by_line and top.width == 1:
        _check_first_line([*(header or ()), *(row[0] for row in rows[:SAMPLE_ROWS])], top, source)
    return header, rows


def _check_first_line(cells: list[str], top: TableTop, source: Source) -> None:
    """Refuse a header that looks like the ids below it, and a first id that looks like a header."""
    first, rest = next(iter(cells), ""), cells[1:]
    if len(rest) < 3 or first in rest or re.fullmatch(_SURELY_HEADER, plain(first)):
        return
    alike = shape_of(first) in map(shape_of, rest)
    if alike if top.header else not alike and (shape_of(first) == "a" or first == "0"):
        raise InputError(
            f"{source.name} starts with {quoted(first)}, which may be a header or the first id, and "
            'its lines pair by position. Put the header "doc_id" in place of that line, or above it.'
        )


def whole_frame(source: Source, format: str) -> tuple["Columnar", Any]:
    """Return a Parquet or Arrow file, and all its rows."""
    from rankgauge._read.files.parquet import Columnar

    file = Columnar(source, format, limits.SIDE_VALUES_FROM)
    _check_rows(source.name, file.n_rows)
    return file, file.read(list(range(len(file.schema))), 0, file.n_rows)


def _columnar(source: Source, format: str) -> Cells:
    file, frame = whole_frame(source, format)
    with file.faults():
        return list(file.schema), [list(map(_written, row)) for row in frame.iter_rows()]


def _json(source: Source) -> Cells:
    from rankgauge._read.files.json import as_records, read_document

    document = read_document(source)
    found = as_records(document, ReadContext("train"))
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
