"""Hand each file to the reader of its format, and join the parts."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.file import GROUP_FILES, File, paths_of
from rankgauge._read.files.formats import format_of, read_parts
from rankgauge._read.files.parts import live, partitions
from rankgauge._read.files.source import Source
from rankgauge._read.scored.numbers import RowNumbers
from rankgauge._read.tables.chunks import Chunk, ChunkedTable

Opened = ChunkedTable | RowNumbers | Mapping[Any, Any] | list[Any]

_LETOR = re.compile(r"(?:\s|#[^\r\n]*+)*+[-+0-9.e]++[ \t]++(?i:(qid):|[0-9]+:[-+.0-9])")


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
