"""Fixtures that write a file and give back what its reader makes of it."""

import pytest

from rankgauge._core.ids import Ids
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.file import File
from rankgauge._read.files.opening import open_file
from rankgauge._read.files.text import reader, with_kernels
from rankgauge._read.tables.chunks import ChunkedTable


def _plain(cells):
    if isinstance(cells, Ids):
        return cells.to_numpy().tolist()
    if hasattr(cells, "to_list"):
        return cells.to_list()
    return cells if isinstance(cells, list) else cells.tolist()


class Reader:
    """Reads a file, or content that it first writes to one."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, content, name="data"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def open(self, content, role="rankings", *, format=None, own=None, columns=None, grades=None):
        path = self.write(content) if isinstance(content, str | bytes) else content
        file = path if isinstance(path, File) else File(path, format=format, columns=own)
        return open_file(file, ReadContext(role, columns or {}, grades))

    def rows(self, content, role="rankings", **options):
        """Tuples of the user, item, score, rank and grade, as far as they are read."""
        table = self.open(content, role, **options)
        if not isinstance(table, ChunkedTable):
            return table
        rows = []
        for job in table.chunks():
            columns = job().columns
            fields = [f for f in ("user", "item", "score", "rank", "grade") if f in columns]
            rows += zip(*(_plain(columns[field]) for field in fields), strict=True)
        return rows


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def route(monkeypatch):
    """Send blocks of any size to the kernels, Polars or plain Python, and set the size of a block."""

    def choose(name, block=stream.BLOCK_BYTES):
        for limit in ("POLARS_BYTES", "POLARS_LOADED_BYTES"):
            monkeypatch.setattr(stream, limit, 0 if name == "polars" else 1 << 60)
        first = with_kernels.read_with_kernels if name == "kernels" else lambda *_: None
        monkeypatch.setattr(reader, "read_with_kernels", first)
        monkeypatch.setattr(stream, "BLOCK_BYTES", block)

    return choose


@pytest.fixture(params=["python", "kernels", "polars", "polars in small blocks"])
def every_route(request, route):
    name, *small = request.param.split()
    route(name, 16 if small else stream.BLOCK_BYTES)
