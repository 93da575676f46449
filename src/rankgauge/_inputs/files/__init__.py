"""Read rankings, truth and train from files. Importing this package loads no reader."""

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
    from rankgauge._inputs.files.side_tables import read_all

    return read_all(file)
