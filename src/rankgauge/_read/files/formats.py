"""Find the format of each file from its content, hand it to its reader, and join the parts."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.archives import zip_members
from rankgauge._read.files.file import GROUP_FILES, STDIN, File, paths_of
from rankgauge._read.files.parts import live, partitions
from rankgauge._read.files.source import Source, from_path, from_stdin
from rankgauge._read.scored.numbers import RowNumbers
from rankgauge._read.tables.chunks import Chunk, ChunkedTable

Opened = ChunkedTable | RowNumbers | Mapping[Any, Any] | list[Any]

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
_LETOR = re.compile(r"(?:\s|#[^\r\n]*+)*+[-+0-9.e]++[ \t]++(?i:(qid):|[0-9]+:[-+.0-9])")
_JSON = re.compile(
    r"""(?:\s|(?://|#|```)[^\r\n]*+)*+"""
    r"""(?:\{\s*+(?:["'}/]|\Z)|\[\s*+(?:[\[\]{"']|(?:-?[0-9.]++|null)\s*+(?:[,\]]|\Z)|\Z))"""
)


def open_file(file: File, context: ReadContext) -> Opened:
    """Open a file, a folder or a glob."""
    own = file.columns or {}
    columns = {field: str(name) for field, name in {**context.columns, **own}.items()}
    context = replace(context, columns=columns, own=frozenset(own))
    paths = live(file.path, paths_of(file))
    folders = dict(
        zip(map(os.path.abspath, paths), partitions(file.path, paths, context), strict=True)
    )

    def opened_part(source: Source) -> Opened:
        source.account = context.account
        return _open(source, replace(context, partition=folders.get(source.path, {})), file.format)

    parts = read_parts(file._beyond_unicode(context.encoding), opened_part, paths)
    opened = parts[0] if len(parts) == 1 else _joined(parts, printable(file.path))
    if context.role == "candidates" and isinstance(opened, ChunkedTable):
        return _flat(opened) or opened
    return opened


def _open(source: Source, context: ReadContext, told: str | None) -> Opened:
    format = format_of(source, told)
    if format == "letor" or (format is None and _is_letor(source, context)):
        from rankgauge._read.files.letor import open_letor

        return open_letor(source, context)
    if context.grouping:
        from rankgauge._read.files.number_columns import open_numbers

        if (numbers := open_numbers(source, context, format)) is not None:
            return numbers  # type: ignore[no-any-return]
    if format in ("parquet", "arrow"):
        from rankgauge._read.files.parquet import open_columnar

        return open_columnar(source, context, format)
    if format in ("json", "jsonl"):
        from rankgauge._read.files.json import open_json

        return open_json(source, context, told)
    if format == "xlsx":
        from rankgauge._read.files.excel import open_excel

        return open_excel(source, context)
    from rankgauge._read.files.text.reader import open_delimited

    return open_delimited(source, context, format)


def _is_letor(source: Source, context: ReadContext) -> bool:
    """Without qid, "1 7:0.5" may be a user and items, unless something gives its groups."""
    if (found := _LETOR.match(stream.start(source))) is None:
        return False
    if found[1] or context.grouping:
        return True
    beside = source.path and any(os.path.isfile(source.path + end) for end in GROUP_FILES)
    features = re.compile(r"(?:\S+)(?:[ \t]+[0-9]+:[-+.0-9e]+){2,}[ \t]*(?:#.*)?").fullmatch
    lines = [line for line in stream.start(source).splitlines()[:-1] if line[:1] not in "#"][:100]
    labels = [line.split()[0] for line in lines if features(line)]
    return bool(beside) or len(set(labels)) < len(labels) == len(lines)


def _joined(parts: list[Opened], name: str) -> Opened:
    tables = [part for part in parts if isinstance(part, ChunkedTable)]
    if len(tables) < len(parts):
        return _joined_documents(parts, name)
    first = tables[0]
    for table in tables:
        if (table.fields, table.shape.by_score) != (first.fields, first.shape.by_score):
            raise InputError(
                f"{name}: its files are not parts of one table. {first.name} has "
                f"{', '.join(first.fields)}, but {table.name} has {', '.join(table.fields)}"
                f"{' in another layout' if table.fields == first.fields else ''}. Give one file, "
                "or a glob that matches the parts alone."
            )

    def chunks() -> Iterator[Callable[[], Chunk]]:
        return chain.from_iterable(table.chunks() for table in tables)

    return replace(
        first,
        name=name,
        shape=replace(first.shape, form=f"{first.shape.form}, {len(tables):,} files"),
        chunks=chunks,
        n_rows=sum(table.n_rows or 0 for table in tables),
        guesses=next((table.guesses for table in tables if table.guesses), ()),
    )


def _joined_documents(parts: list[Opened], name: str) -> Mapping[Any, Any]:
    joined: dict[Any, Any] = {}
    for part in parts:
        if not isinstance(part, Mapping):
            raise InputError(
                f"{name}: its files are not parts of one table. Give one file, or a glob that "
                "matches the parts alone."
            )
        for user in joined.keys() & part.keys():
            raise InputError(f"{name}: two files have the user {quoted(user)}. Give one file.")
        joined.update(part)
    return joined


def _flat(table: ChunkedTable) -> list[Any]:
    """The ids of a table that lists items for everyone, rather than for each user."""
    if "user" in table.fields or "items" in table.fields:
        return []
    items: list[Any] = []
    for job in table.chunks():
        cells = job().columns["item"]
        cells = cells.values() if isinstance(cells, Ids) else cells
        items += cells if isinstance(cells, list) else cells.to_list()
    return items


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
