"""Read rankings, truth and train from files. Importing this package loads no reader."""

from collections.abc import Mapping
from typing import Any

from rankgauge._inputs.files.file import FORMATS, File, paths_of
from rankgauge._inputs.tabular import Request, Tabular

__all__ = ["FORMATS", "File", "open_file", "paths_of"]


def open_file(file: File, request: Request) -> Tabular | Mapping[Any, Any] | list[Any]:
    """Open a file as a table, or as the plain objects of a JSON document."""
    from rankgauge._inputs.files.opening import open_any

    return open_any(file, request)
