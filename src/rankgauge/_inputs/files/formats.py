"""The sources behind a `File`, and the format of each, found from its content."""

import os
import re
from collections.abc import Callable
from typing import TypeVar

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._inputs.files import text
from rankgauge._inputs.files.file import STDIN, File, paths_of
from rankgauge._inputs.files.source import Source, from_path, from_stdin

T = TypeVar("T")

_MAGIC = {"parquet": (b"PAR1",), "arrow": (b"ARROW1", b"\xff\xff\xff\xff")}
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as xlsx or CSV",
    rb"\x80[\x02-\x05]": "a pickle, which could run code when read. Save it as Parquet or CSV",
    rb"\x93NUMPY": "a NumPy array. Load it with numpy.load, and pass the array",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV",
    rb"(?s:.{257})ustar": "a tar archive. Unpack it, and give the file or the folder",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|PK\x03\x04": "an archive inside an archive. Unpack it once",
    rb"version https://git-lfs": 'a Git LFS pointer, not the data. Run "git lfs pull"',
    rb"(?i:\s*<(?:!doctype|html|\?xml))": "a web page or XML, not a table. Check the download",
}
_JSON = re.compile(
    r"""(?:\s|(?://|#|```)[^\r\n]*+)*+"""
    r"""(?:\{\s*+(?:["'}/]|\Z)|\[\s*+(?:[\[\]{"']|(?:-?[0-9.]++|null)\s*+(?:[,\]]|\Z)|\Z))"""
)


def read_parts(file: File, read: Callable[[Source], T]) -> list[T]:
    """Apply `read` to a file, to the files of a folder or a glob, or to standard input."""
    sources = [from_stdin()] if file.path == STDIN else list(map(from_path, paths_of(file)))
    if not sources:
        raise _not_found(file.path)
    parts: list[T] = []
    for source in sources:
        try:
            parts.append(read(source))
        except text.Empty:
            # Spark writes a part for every partition, whether it has rows or not.
            if source is sources[-1] and not parts:
                raise
    return parts


def format_of(source: Source, told: str | None) -> str | None:
    """The format that was told or that the content shows. None is text with cells."""
    if source.archive == "zip":
        from rankgauge._inputs.files.archives import zip_members

        if told == "xlsx" or "xl/workbook.xml" in zip_members(source.path, source.name):
            return "xlsx"
    elif told == "xlsx":
        raise InputError(
            f"{source.name} is not an xlsx workbook. Leave the format out, and it is found from "
            "the content."
        )
    start = source.head(512)
    if not start:
        raise text.empty(source.name)
    found = next((name for name, magic in _MAGIC.items() if start.startswith(magic)), None)
    if told:
        return told
    for magic, what in _FOREIGN.items():
        if re.match(magic, start) and not found:
            raise InputError(f"{source.name} is {what}.")
    return found or ("json" if _JSON.match(text.start(source)) else None)


def _not_found(path: str) -> InputError:
    name = printable(path)
    if re.match(r"[a-z0-9]+://", path):
        return InputError(f"{name} is a URL. Download the file, and give its path.")
    if os.path.isdir(os.path.expanduser(path)):
        return InputError(f"{name} is an empty folder. Check the step that wrote it.")
    if re.search(r"[*?]", path):
        return InputError(f"No such file: nothing matches {name}. Check the pattern.")
    from difflib import get_close_matches

    folder, base = os.path.split(path)
    try:
        close = get_close_matches(base, os.listdir(folder or ".")[:5000], n=1, cutoff=0.8)
    except (OSError, ValueError):
        close = []
    close = [other for other in close if other != base]
    fix = f"Did you mean {quoted(close[0])}?" if close else "Check the path."
    return InputError(f"{name or quoted('')}: no such file. {fix}")
