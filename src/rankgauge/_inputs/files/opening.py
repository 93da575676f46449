"""Hand each file to the reader of its format, and join the parts of a folder."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._inputs.files.file import File
from rankgauge._inputs.files.formats import format_of, read_parts
from rankgauge._inputs.files.source import Source
from rankgauge._inputs.tabular import Chunk, Request, Tabular

Opened = Tabular | Mapping[Any, Any] | list[Any]


def open_any(file: File, request: Request) -> Opened:
    """Open a file, a folder or a glob."""
    own = file.columns or {}
    columns = {field: str(name) for field, name in {**request.columns, **own}.items()}
    request = replace(request, columns=columns, own=frozenset(own))
    parts = read_parts(file, lambda source: _open(source, request, file.format))
    opened = parts[0] if len(parts) == 1 else _joined(parts, printable(file.path))
    if request.role == "candidates" and isinstance(opened, Tabular):
        return _flat(opened) or opened
    return opened


def _open(source: Source, request: Request, told: str | None) -> Opened:
    format = format_of(source, told)
    if format in ("parquet", "arrow"):
        from rankgauge._inputs.files.columnar import open_columnar

        return open_columnar(source, request, format)
    if format in ("json", "jsonl"):
        from rankgauge._inputs.files.json_files import open_json

        return open_json(source, request, told)
    if format == "xlsx":
        from rankgauge._inputs.files.excel import open_excel

        return open_excel(source, request)
    from rankgauge._inputs.files.delimited import open_delimited

    return open_delimited(source, request, format)


def _joined(parts: list[Opened], name: str) -> Opened:
    tables = [part for part in parts if isinstance(part, Tabular)]
    if len(tables) < len(parts):
        return _joined_documents(parts, name)
    first = tables[0]
    for table in tables:
        if (table.fields, table.by_score) != (first.fields, first.by_score):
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


def _flat(table: Tabular) -> list[Any]:
    """The ids of a table that lists items for everyone, rather than for each user."""
    if "user" in table.fields or "items" in table.fields:
        return []
    items: list[Any] = []
    for job in table.chunks():
        cells = job().columns["item"]
        cells = cells.values() if isinstance(cells, Ids) else cells
        items += cells if isinstance(cells, list) else cells.to_list()
    return items
