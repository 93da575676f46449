"""Parquet and Arrow files, slice by slice."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rankgauge._core.errors import Error, InputError, printable
from rankgauge._read.context import ReadContext
from rankgauge._read.files import footers, limits
from rankgauge._read.files.layout.by_name import layout_by_name
from rankgauge._read.files.layout.layout import NUMBERS
from rankgauge._read.files.source import Source
from rankgauge._read.files.stream import empty
from rankgauge._read.files.text.lists import NATIVE
from rankgauge._read.files.text.values import CellError, convert
from rankgauge._read.paths import opened_up, paths_of
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.frames import stored_index
from rankgauge._read.tables.polars_guard import require_polars

CHUNK_ITEMS = 1 << 18
_SAMPLE_ROWS = 100


class Columnar:
    """A Parquet or Arrow file, not yet read. Up to `free` values, it may pack as well as it likes."""

    def __init__(self, source: Source, format: str, free: int | None = None) -> None:
        self.pl = require_polars(source.name)
        self.name, self.kind, self.size = source.name, format.capitalize(), source.size
        self.source = source.on_disk()  # kept, as a temporary copy lives only as long as this does
        self._free = limits.VALUES_FROM if free is None else free
        with self.faults():
            self.frame = self._scan(format)
            self.schema = self.frame.collect_schema()
            self.n_rows: int = self.frame.select(self.pl.len()).collect().item()

    def add_stored_index(self) -> None:
        with self.faults():
            metadata = self.pl.read_parquet_metadata(self._file()).get("pandas")
        for name, index in stored_index(metadata).items():
            if name not in self.schema and len(index) == self.n_rows:
                counted = self.pl.col(name).cast(self.pl.Int64) * index.step + index.start
                rows = self.frame.with_row_index(name).with_columns(counted)
                self.frame = rows.select(
                    self.pl.nth(range(1, len(self.schema) + 1)), self.pl.nth(0)
                )
                self.schema[name] = self.pl.Int64

    def open_up(self, paths: list[str]) -> None:
        """Put the fields of the structs that these paths lead through in their place."""

        def fields(column: tuple[Any, Any], _: str) -> dict[str, tuple[Any, Any]] | None:
            cells, kind = column
            if not isinstance(kind, self.pl.Struct):
                return None
            return {one.name: (cells.struct[at], one.dtype) for at, one in enumerate(kind.fields)}

        whole = {
            name: (self.pl.nth(at), kind) for at, (name, kind) in enumerate(self.schema.items())
        }
        if (flat := opened_up(whole, paths, fields)).keys() != whole.keys():
            self.frame = self.frame.select(cells.alias(name) for name, (cells, _) in flat.items())
            self.schema = {name: kind for name, (_, kind) in flat.items()}

    def read(self, places: list[int], start: int, count: int, *, sample: bool = False) -> Any:
        """Some rows of some columns. A sample's columns may never be read further."""
        with self.faults():
            rows = self.frame.select(self.pl.nth(places)).slice(start, count).collect()
            if rows.height != min(count, self.n_rows - start):
                raise ValueError("it holds fewer rows than it says")
            self._check_text(rows, rows.height if sample else self.n_rows)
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

    def _file(self) -> Any:
        if self.source.copy is None:
            return self.source.path
        self.source.copy.seek(0)
        return self.source.copy

    def _scan(self, format: str) -> Any:
        start = self.source.head(6)
        magic = b"PAR1" if format == "parquet" else b"ARROW1"
        streamed = format == "arrow" and start.startswith(footers.CONTINUATION)
        if not (streamed or start.startswith(magic)):
            raise InputError(
                f"{self.name} is not in the {self.kind} format. Leave the format out, and it is "
                "found from the content."
            )
        extent = self._extent(None if streamed else magic)
        self._check(extent, streamed)
        if streamed:
            with self.source.stored() as stream:
                frame = self.pl.read_ipc_stream(stream.read()).lazy()
        else:
            scan = self.pl.scan_parquet if format == "parquet" else self.pl.scan_ipc
            frame = scan(self._file(), glob=False, hive_partitioning=False)
        schema = list(frame.collect_schema().items())
        return frame.with_columns(
            _uuids_written(self.pl, self.pl.nth(at), schema[at][1]).alias(schema[at][0])
            for at in extent.uuids
        )

    def _extent(self, magic: bytes | None) -> footers.Extent:
        with self.source.stored() as file:
            handle = (self.source.copy or file).fileno()
            with mmap.mmap(handle, 0, access=mmap.ACCESS_READ) as data, suppress(EOFError):
                if magic is None:
                    return footers.of_arrow_stream(data)
                if data[-len(magic) :] == magic:
                    return (footers.of_parquet if magic == b"PAR1" else footers.of_arrow_file)(data)
        raise InputError(
            f"{self.name} is a truncated {self.kind} file: its end is missing. It may still "
            "be being written. Copy or write it again."
        )

    def _check(self, extent: footers.Extent, streamed: bool) -> None:
        if extent.joined:
            raise InputError(
                f"{self.name} holds more than one {self.kind} file, or other bytes beside one. "
                "Such files cannot be joined: give them as a folder or a glob."
            )
        if extent.values > max(self._free, limits.VALUES_PER_BYTE * self.size):
            raise InputError(
                f"{self.name} has a column of {extent.values:,} values in {self.size:,} bytes, and "
                f"the limit is {limits.VALUES_PER_BYTE} to a byte. Look for rows that repeat. If it "
                "is right, save it as an uncompressed Arrow file."
            )
        if streamed:
            advice = "Save it as Parquet or an Arrow file, which is streamed"
            limits.check_held(self.name, extent.at_once, "an Arrow stream", advice)
        advice = "save it uncompressed"
        limits.check_expansion(self.name, extent.at_once, self.size, advice, free=limits.PART_BYTES)

    def _check_text(self, rows: Any, n_rows: int) -> None:
        """A text that repeats is stored once, and no footer says how often it does."""
        n_bytes = sum(_text_bytes(self.pl, cells) for cells in rows)
        expected = n_bytes * n_rows // max(1, rows.height)
        if expected > max(limits.PART_BYTES, limits.TEXT_EXPANSION * self.size):
            raise InputError(
                f"{self.name} holds text that expands to more than {limits.TEXT_EXPANSION:,} times "
                f"the file's size, the limit for {self.kind}. If that is right, use shorter ids."
            )


def _uuids_written(pl: Any, cells: Any, dtype: Any) -> Any:
    """An expression that writes a column's bytes as UUIDs, at any depth."""
    if isinstance(dtype, pl.List | pl.Array):
        lists = cells if isinstance(dtype, pl.List) else cells.arr.to_list()
        return lists.list.eval(_uuids_written(pl, pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        fields = (_uuids_written(pl, pl.field(one.name), one.dtype) for one in dtype.fields)
        return cells.struct.with_fields(*fields)
    if dtype != pl.Binary:
        return cells
    return cells.bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")


def _text_bytes(pl: Any, cells: Any) -> int:
    if isinstance(cells.dtype, pl.List | pl.Array):
        inner = cells.dtype.inner
        flat = cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells
        return (
            0 if inner.is_numeric() else _text_bytes(pl, flat.filter(flat.list.len() > 0).explode())
        )
    if isinstance(cells.dtype, pl.Struct):
        return sum(_text_bytes(pl, field) for field in cells.struct.unnest())
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype not in (pl.String, pl.Binary):
        return 0
    return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum())


def open_columnar(source: Source, context: ReadContext, format: str) -> ChunkedTable:
    """Open a Parquet or Arrow file. Its columns keep their types, unless text needs parsing."""
    file = Columnar(source, format)
    if not file.n_rows or not file.schema:
        raise empty(source.name, ": it has no rows")
    if format == "parquet":
        file.add_stored_index()
    file.open_up(paths_of(context))
    names = list(file.schema)
    top = file.read(list(range(len(names))), 0, _SAMPLE_ROWS, sample=True)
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
    if isinstance(cells.dtype, pl.Datetime | pl.Date):  # any date shows what the column holds
        return [None if null else "1970-01-01" for null in cells.is_null()]
    return [None] * len(cells)


def _needs_parsing(pl: Any, dtype: Any, field: str, delimiter: str | None) -> bool:
    if isinstance(dtype, getattr(pl, "Map", ())):
        return True
    return bool(dtype == pl.String) and (field in NUMBERS or delimiter not in (None, NATIVE))
