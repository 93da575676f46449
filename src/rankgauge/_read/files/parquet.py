"""Parquet and Arrow files, slice by slice."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from rankgauge._core.errors import Error, InputError, printable
from rankgauge._read.context import ReadContext
from rankgauge._read.files.layout.by_name import NATIVE, layout_by_name
from rankgauge._read.files.layout.layout import NUMBERS
from rankgauge._read.files.source import Source
from rankgauge._read.files.stream import empty
from rankgauge._read.files.text.values import CellError, convert
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.frames import stored_index
from rankgauge._read.tables.polars_guard import require_polars

CHUNK_ITEMS = 1 << 18
_SAMPLE_ROWS = 100
_STREAM_END = b"\xff\xff\xff\xff\0\0\0\0"


class Columnar:
    """A Parquet or Arrow file, not yet read."""

    def __init__(self, source: Source, format: str) -> None:
        self.pl = require_polars(source.name)
        self.name, self.kind = source.name, format.capitalize()
        self.source = source.on_disk()  # kept, as a temporary copy lives only as long as this does
        with self.faults():
            self.frame = self._scan(format)
            self.schema = self.frame.collect_schema()
            self.n_rows: int = self.frame.select(self.pl.len()).collect().item()

    def add_stored_index(self) -> None:
        with self.faults():
            metadata = self.pl.read_parquet_metadata(self.source.path).get("pandas")
        for name, index in stored_index(metadata).items():
            if name not in self.schema and len(index) == self.n_rows:
                counted = self.pl.col(name).cast(self.pl.Int64) * index.step + index.start
                rows = self.frame.with_row_index(name).with_columns(counted)
                self.frame = rows.select(
                    self.pl.nth(range(1, len(self.schema) + 1)), self.pl.nth(0)
                )
                self.schema[name] = self.pl.Int64

    def read(self, places: list[int], start: int, count: int) -> Any:
        """Some rows of some columns."""
        with self.faults():
            rows = self.frame.select(self.pl.nth(places)).slice(start, count).collect()
            if rows.height != min(count, self.n_rows - start):
                raise ValueError("it holds fewer rows than it says")
            return rows

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Polars meets a damaged file with errors of many kinds, and at times with a panic."""
        try:
            yield
        except (Error, MemoryError):
            raise
        except (Exception, self.pl.exceptions.PanicException) as error:
            why = printable(str(error).partition("\n")[0][:120])
            raise InputError(
                f"{self.name} is a damaged {self.kind} file ({why}). Copy or write it again."
            ) from None

    def _scan(self, format: str) -> Any:
        path = self.source.path
        with open(path, "rb") as stream:
            start = stream.read(6)
            stream.seek(max(0, os.path.getsize(path) - 8))
            end = stream.read()
        magic = b"PAR1" if format == "parquet" else b"ARROW1"
        streamed = format == "arrow" and start.startswith(b"\xff\xff\xff\xff")
        if not (streamed or start.startswith(magic)):
            raise InputError(
                f"{self.name} is not in the {self.kind} format. Leave the format out, and it is "
                "found from the content."
            )
        if not end.endswith(_STREAM_END if streamed else magic):
            raise InputError(
                f"{self.name} is a truncated {self.kind} file: its end is missing. It may still "
                "be being written. Copy or write it again."
            )
        if streamed:
            self.source.check_fits_memory("an Arrow stream", "Parquet or an Arrow file")
            with open(path, "rb") as stream:
                return self.pl.read_ipc_stream(stream).lazy()
        scan = self.pl.scan_parquet if format == "parquet" else self.pl.scan_ipc
        return scan(path, glob=False, hive_partitioning=False)


def open_columnar(source: Source, context: ReadContext, format: str) -> ChunkedTable:
    """Open a Parquet or Arrow file. Its columns keep their types, unless text needs parsing."""
    file = Columnar(source, format)
    if not file.n_rows or not file.schema:
        raise empty(source.name, ": it has no rows")
    if format == "parquet":
        file.add_stored_index()
    names = list(file.schema)
    top = file.read(list(range(len(names))), 0, _SAMPLE_ROWS)
    with file.faults():
        sample = list(zip(*(_sample(file.pl, cells) for cells in top), strict=True))
    layout = layout_by_name(names, sample, context, source.name).with_mark(sample, ",")
    layout = layout.accounted(file.kind, names, sample, context)
    places = {**layout.fields, **layout.raw}
    item = layout.fields.get("item", 0)
    lengths = [len(c) if isinstance(c := row[item], list) else 1 for row in sample]
    if layout.lists.get("item"):
        lengths = [len(row[item] or "") // 8 for row in sample]
    step = max(1, CHUNK_ITEMS * len(lengths) // max(1, sum(lengths), len(lengths)))

    def chunk(start: int) -> Chunk:
        def where(row: int) -> str:
            return f"{source.name}, row {start + row + 1}"

        frame = file.read(list(places.values()), start, step)
        columns = dict(zip(places, frame.get_columns(), strict=True))
        with file.faults():
            cells = {
                field: values.to_list()
                for field, values in columns.items()
                if field in layout.fields
                and _needs_parsing(file.pl, values.dtype, field, layout.lists.get(field))
            }
        try:
            lists = {field: kind for field, kind in layout.lists.items() if field in cells}
            return Chunk(columns | convert(cells, replace(layout, lists=lists), context), where)
        except CellError as error:
            raise error.at(where(error.row)) from None

    def chunks() -> Iterator[Callable[[], Chunk]]:
        return (partial(chunk, start) for start in range(0, file.n_rows, step))

    return layout.table(source.name, chunks, file.n_rows)


def _sample(pl: Any, cells: Any) -> list[Any]:
    """Enough of a column for a layout. Dates and the like need not be made Python objects."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        lengths = (cells.list if isinstance(cells.dtype, pl.List) else cells.arr).len()
        return [[None] * min(length or 0, 10_000) for length in lengths]
    if cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum):
        return list(cells.to_list())
    if isinstance(cells.dtype, getattr(pl, "Map", ())):
        return [{}] * len(cells)
    return [None] * len(cells)


def _needs_parsing(pl: Any, dtype: Any, field: str, delimiter: str | None) -> bool:
    if isinstance(dtype, getattr(pl, "Map", ())):
        return True
    return bool(dtype == pl.String) and (field in NUMBERS or delimiter not in (None, NATIVE))
