"""CSV and its dialects, TREC files among them, block by block."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.layout import trec
from rankgauge._read.files.layout.dialect import records, whole_records
from rankgauge._read.files.layout.header import Row, check_quotes, choose_separator, text_top
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.blanks import is_mostly_line_ends, without_blank_lines
from rankgauge._read.files.text.values import CellError
from rankgauge._read.files.text.with_kernels import read_with_kernels
from rankgauge._read.files.text.with_python import row_reader
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.columns import named_columns


def open_delimited(source: Source, context: ReadContext, format: str | None) -> ChunkedTable:
    """Open a text table."""
    table = _Text(source, context, format)
    return table.reader.layout.table(source.name, table.chunks, table.n_rows)


def _ends_in(source: Source, is_short: bool, tag: str) -> bool:
    """Whether the last line holds this word. Runs that are joined give themselves away there."""
    if source.packed and not is_short:
        return False  # its end is out of reach
    with source.open() as file:
        if not source.packed:
            file.seek(max(source.size - 1024, 0))
        return tag.encode() in file.read().rstrip().rpartition(b"\n")[2].split()


class _Text:
    def __init__(self, source: Source, context: ReadContext, format: str | None) -> None:
        self.source = source
        head, whole = stream.head(source)
        self.keeps_quotes = context.reading.plain_quotes and trec.looks_like_trec(head)
        text = trec.with_quotes_kept(head.encode()).decode() if self.keeps_quotes else head
        named = named_columns(context).values()
        if format == "tsv":
            self.separator = "\t"
        elif not named and (plain := trec.plain_top(text)):
            text, self.separator = plain
        else:
            self.separator = choose_separator(text, named)
        top = text_top(text, self.separator, named, source.name)
        self.first = top.first
        self.reader = row_reader(
            top,
            context,
            source.name,
            self.separator,
            format,
            one_tag=partial(_ends_in, source, whole),
        )
        # Ids and numbers pack to about a third of their size.
        size = source.size * (3 if source.packed else 1)
        lines = head.count("\n") + 1
        self.n_rows = lines if whole else max(lines, lines * size // len(head))

    def chunks(self) -> Iterator[Callable[[], Chunk]]:
        for index, block in enumerate(self._blocks()):
            yield partial(self._chunk, index, block)

    @property
    def _places(self) -> stream.Places:
        # Not kept: a cycle would put off the closing of a pipe's temporary copy.
        return stream.Places(self.source.name, self._blocks, self.first)

    def _blocks(self) -> Iterator[bytes]:
        blocks = stream.blocks_from(self.source, self.first)
        kept = map(trec.with_quotes_kept, blocks) if self.keeps_quotes else blocks
        return whole_records(kept, self.separator)

    def _chunk(self, index: int, block: bytes) -> Chunk:
        dense = without_blank_lines(block, self.separator)
        columns = read_with_kernels(dense, self.reader)
        if columns is None and stream.is_worth_polars(dense) and not is_mostly_line_ends(dense):
            from rankgauge._read.files.text.with_polars import read_with_polars

            columns = read_with_polars(dense, self.reader, self.source.name)
        if columns is None and dense is not block:
            with suppress(CellError):  # which is met again below, with its true line
                columns = self.reader.read(self._rows(dense))
        if columns is None:
            columns = self._read(index, block)
        else:
            self._check_end(index, block)
        n_rows = len(next(iter(columns.values()), ()))
        if b'"' in block and n_rows <= block.count(b"\n", 0, -1):  # some line is not a row
            place = partial(self._places.line, index)
            check_quotes(block, self.separator, self.reader.width, place)
        return Chunk(columns, partial(self._places.row, index, self._line_of))

    def _rows(self, block: bytes) -> list[Row]:
        return self.reader.keep(records(block.decode(), self.separator))

    def _line_of(self, block: bytes, row: int) -> int:
        return self._rows(block)[row][0]

    def _read(self, index: int, block: bytes) -> dict[str, Any]:
        rows = self._rows(block)
        try:
            columns = self.reader.read(rows)
        except CellError as error:
            line, cells = rows[error.row]
            open_end = not block.endswith(b"\n") and error.row == len(rows) - 1
            if open_end and (error.unfinished or len(cells) < self.reader.width):
                raise stream.cut_off(self._places.line(index, line), error.fault) from None
            raise error.at(self._places.line(index, line)) from None
        self._check_end(index, block)
        return columns

    def _check_end(self, index: int, block: bytes) -> None:
        """Refuse a short last row even where its missing cells, as a run's tag, are not needed."""
        if self.reader.even and not block.endswith(b"\n"):
            start = block.rfind(b"\n") + 1
            for _, cells in self._rows(block[start:]):
                found = " ".join(cells).split() if self.reader.layout.trec else cells
                if len(found) < self.reader.width:
                    place = self._places.line(index, block.count(b"\n"))
                    raise stream.cut_off(place, f"found only {self.reader.shown(cells)}")
