"""Read rankings, truth and train from files. Importing this package loads no reader.

    file, source, archives      a path -> the bytes of each part
    formats, opening            a part -> the reader of its format
    delimited, json_files,      those readers, each giving a `Tabular`
      columnar, excel
    text, dialect, layout       bytes -> blocks of lines -> cells, and where the header is
    headed, headerless          the header and the first rows -> a `Plan` of what to read
    regular, clean, rows        a block -> columns: by the kernels, else Polars, else plain Python

Only the last of those three routes reports faults. The other two give way to it on any doubt.
"""

from collections.abc import Mapping
from typing import Any

from rankgauge._inputs.files.file import FORMATS, File, paths_of
from rankgauge._inputs.tabular import Request, Tabular

__all__ = ["FORMATS", "File", "open_file", "paths_of", "read_cells"]


def open_file(file: File, request: Request) -> Tabular | Mapping[Any, Any] | list[Any]:
    """Open a file as a table, or as the plain objects of a JSON document."""
    from rankgauge._inputs.files.opening import open_any

    return open_any(file, request)


def read_cells(file: File) -> tuple[list[str] | None, list[list[str]]]:
    """Read a small table whole, as text: its header, if it has one, and its equally wide rows."""
    from rankgauge._inputs.files.as_text import read_all

    return read_all(file)
