"""Find the files behind a path, and the format of each from its content."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._read.files import stream
from rankgauge._read.files.archives import zip_members
from rankgauge._read.files.file import STDIN, File, paths_of
from rankgauge._read.files.parts import live
from rankgauge._read.files.source import Source, from_path, from_stdin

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


def read_parts(file: File, read: Callable[[Source], T], paths: list[Path] | None = None) -> list[T]:
    """Apply `read` to a file, to the files of a folder or a glob, or to standard input."""
    paths = live(file.path, paths_of(file)) if paths is None else paths
    sources = [from_stdin()] if file.path == STDIN else list(map(from_path, paths))
    if not sources:
        raise _not_found(file.path)
    parts: list[T] = []
    for source in sources:
        source.encoding, source.legacy = file.encoding, file._legacy
        try:
            parts.append(read(source))
        except stream.Empty:
            # Spark writes a part for every partition, whether it has rows or not.
            if source is sources[-1] and not parts:
                raise
    return parts


def format_of(source: Source, told: str | None) -> str | None:
    """The format that was told or that the content shows. None is text with cells."""
    if source.is_zip:
        with source.stored() as packed:
            members = zip_members(packed, source.name)
        if told == "xlsx" or "xl/workbook.xml" in members:
            return "xlsx"
    elif told == "xlsx":
        raise InputError(
            f"{source.name} is not an xlsx workbook. Leave the format out, and it is found from "
            "the content."
        )
    start = source.head(512)
    if not start:
        raise stream.empty(source.name)
    found = next((name for name, magic in _MAGIC.items() if start.startswith(magic)), None)
    if told:
        return told
    for magic, what in _FOREIGN.items():
        if re.match(magic, start) and not found:
            raise InputError(f"{source.name} is {what}.")
    return found or ("json" if _JSON.match(stream.start(source)) else None)


def _not_found(path: str) -> InputError:
    name = printable(path)
    if re.match(r"[a-z0-9]+://", path):
        return InputError(f"{name} is a URL. Download the file, and give its path.")
    if os.path.isdir(os.path.expanduser(path)):
        return InputError(f"{name} is an empty folder. Check the step that wrote it.")
    if found := re.fullmatch(r"(?:baseline:)?(popular|random)(:\w+)?", path, re.IGNORECASE):
        kind, detail = found[1].lower(), found[2] or ""
        window = f'window="{detail[1:]}"' if detail and kind == "popular" else ""
        return InputError(
            f"{name}: no such file. For the baseline, pass rankgauge.{kind.title()}({window}), or in "
            f"the command baseline:{kind}{detail}."
        )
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
