"""JSON documents and JSON Lines, as tables or as lists."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.files import limits, stream
from rankgauge._read.files.json_text import SKIPPED, check_depth, parsed
from rankgauge._read.files.layout.by_name import layout_by_name
from rankgauge._read.files.layout.header import SAMPLE_ROWS, is_numbering
from rankgauge._read.files.layout.layout import FileLayout
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.values import CellError, convert, record_reader, with_numbers
from rankgauge._read.paths import flat_rows, paths_of
from rankgauge._read.tables.cells import BLANKS, word
from rankgauge._read.tables.chunks import Chunk, ChunkedTable
from rankgauge._read.tables.column_names import fit, is_usual, plain
from rankgauge._read.tables.frames import check_late

Record = Mapping[str, Any]


def open_json(
    source: Source, context: ReadContext, format: str | None
) -> ChunkedTable | Mapping[Any, Any] | list[Any]:
    """Open JSON. Objects with the same keys are a table; anything else is returned as it is."""
    if _has_a_record_to_a_line(source, context):
        return _Lines(source, context).table()
    document = read_document(source)
    found = as_records(document, context, lines=format == "jsonl")
    if found is not None:
        return _table_of(found, context, source.name)
    context.account.shape = Shape("JSON")
    return _without_objects(document, context, source.name)


def read_document(source: Source) -> Any:
    """The file's value. Several values are joined: objects by their keys, others as a list."""
    source.check_fits_memory(
        "a JSON document", "Save it as JSON Lines or Parquet, which is streamed"
    )
    data = b"".join(stream.blocks(source, stream.BLOCK_BYTES, long_lines=True))

    def place(line: int) -> str:
        return f"{source.name}, line {line + 1}"

    check_depth(data, place)
    content = data.decode()
    del data
    values = [value for _, value in parsed(content, place)]
    document = values[0] if len(values) == 1 else values
    if len(values) > 1 and all(isinstance(value, dict) for value in values):
        joined = {key: entry for value in values for key, entry in value.items()}
        if len(joined) == sum(map(len, values)):
            document = joined
    if not isinstance(document, dict | list):
        raise InputError(
            f"{source.name} holds only {quoted(document)}. Write "
            '{"user": {"item": score}}, or one object to a line.'
        )
    if not document:
        raise stream.empty(source.name, f": it holds {quoted(document)}" if values else "")
    return document


def as_records(document: Any, context: ReadContext, *, lines: bool = False) -> list[Any] | None:
    """The rows of a document that is a table, in any of the ways that pandas writes one."""
    if isinstance(document, list):
        rows = isinstance(document[0], dict) and _is_record(document[0], context, surely=False)
        return document if rows else None
    values = list(document.values())
    names, data = document.get("columns"), document.get("data")
    split = isinstance(names, list) and isinstance(data, list)
    if split and all(isinstance(row, list) and len(row) == len(names) for row in data):
        return _split_records(list(map(str, names)), data, document.get("index"), context)
    if document.keys() == {"name", "index", "data"} and _is_index_of(document["index"], data):
        name = "items" if document["name"] is None else str(document["name"])  # a Series
        return _split_records([name], [[cell] for cell in data], document["index"], context)
    query = document.get("query")
    if isinstance(query, dict) and "qid" in query:  # one row, as RankLLM writes it
        return [document]
    if lines or _is_record(document, context):
        if all(isinstance(value, dict) for value in values):
            return [{name: c.get(row) for name, c in document.items()} for row in values[0]]
        if all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        return [document]
    if isinstance(values[0], dict) and _is_record(values[0], context):
        return values
    # One level of wrapping, as in {"version": 2, "data": [...]}
    tables = [v for v in values[:20] if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) == 1 and _is_record(tables[0][0], context):
        return tables[0]
    return None


def _split_records(names: list[str], data: Any, index: Any, context: ReadContext) -> list[Any]:
    """The rows of orient="split", whose index has lost its name. It is the user if nothing else is."""
    rows = [dict(zip(names, row, strict=True)) for row in data]
    told = context.columns.get("user")
    has_user = any(fit(n, "user") or fit(n, "query") or plain(n) == "id" for n in names)
    if not _is_index_of(index, data) or told in names or (has_user and told != "index"):
        return rows
    if told != "index":
        # The numbers that rows keep after a filter are no users, so other columns must leave no doubt.
        textual = all(isinstance(label, str) for label in index)
        sure = textual or len(names) == 1 or all(map(is_usual, names))
        if index == list(range(len(index))) or not sure:
            return rows
    if is_numbering(names) and not context.columns.keys() - {"user"}:
        rows = [{"items": row} for row in data]
    key = "index" if told == "index" else "user"
    return [{key: label, **row} for label, row in zip(index, rows, strict=True)]


def _is_index_of(index: Any, data: Any) -> bool:
    return isinstance(index, list) and isinstance(data, list) and len(index) == len(data)


def _is_record(value: Record, context: ReadContext, *, surely: bool = True) -> bool:
    """Whether an object's keys are names of columns, rather than ids."""
    value = flat_rows([value], context)[0]
    keys = list(islice(value, 100))
    known = [key for key in keys if is_usual(key) or key in context.columns.values()]
    if not surely:
        numbers = all(isinstance(cell, int | float) for cell in value.values())
        return bool(known) or not numbers
    user = context.columns.get("user")
    users = [k for k in keys if fit(k, "user") or fit(k, "query") or k == user]
    listed = any(isinstance(value[key], list) for key in known)
    ids = [key for key in keys if plain(key) == "id" and listed]
    return bool(users or ids) and len({*known, *ids}) >= 2 and 4 * len(known) >= min(len(value), 8)


def _has_a_record_to_a_line(source: Source, context: ReadContext) -> bool:
    try:
        head, _ = stream.head(source)
    except stream.LongLine:
        return False  # a document on one line may be far longer than any row of a table
    lines = (m[0] for m in re.finditer(r"[^\n]+", head))
    data = (line for line in lines if line.strip() and not re.match(SKIPPED, line))
    try:
        top = [line.rstrip(" \t,") for line in islice(data, 2)]
        first = json.loads(top[0]) if len(top) == 2 else None
    except (ValueError, RecursionError):
        return False
    if not isinstance(first, dict):
        return False
    first = flat_rows([first], context)[0]
    keyed = all(isinstance(cell, list | dict) for cell in first.values())
    if keyed and not any(is_usual(key) or key in context.columns.values() for key in first):
        return False  # a line of {user: {item: score}}
    if _is_record(first, context, surely=False):
        return True
    return set(first) <= set(re.findall('"([^"]*)"', top[1]))  # the next line has the same keys


def _layout(
    sample: Sequence[Any], context: ReadContext, name: str, form: str
) -> tuple[list[str], FileLayout]:
    """The keys are those of every record, and their first cells choose among them."""
    rows = [record for record in sample if isinstance(record, dict)]
    if not rows:
        raise stream.empty(name, ": it has no rows")
    keys = list(islice(dict.fromkeys(key for record in rows for key in record), limits.COLUMNS))
    cells = [[record.get(key) for key in keys] for record in rows[:SAMPLE_ROWS]]
    layout = layout_by_name(keys, cells, context, name).with_mark(cells, ",")
    return keys, layout.accounted(form, keys, cells, context)


def _columns(
    rows: Sequence[Any], keys: list[str], layout: FileLayout, context: ReadContext
) -> dict[str, Any]:
    cells = {}
    for field, place in layout.fields.items():
        key = keys[place]
        try:
            # Spark leaves out a field that is null, as the list of a user without one is.
            optional = field in layout.lists and "user" in layout.fields
            cells[field] = [record.get(key) if optional else record[key] for record in rows]
        except (KeyError, TypeError, AttributeError):
            row = next(i for i, r in enumerate(rows) if not isinstance(r, dict) or key not in r)
            fault = f"there is no {quoted(key)} in {quoted(rows[row])}"
            advice = "Give every object the same keys." + f" {BLANKS}" * (field == "grade")
            raise CellError(row, fault, advice) from None
    raw = {key: [record.get(keys[place]) for record in rows] for key, place in layout.raw.items()}
    return convert(cells, layout, context) | raw


def _table_of(rows: list[Any], context: ReadContext, name: str) -> ChunkedTable:
    rows = flat_rows(rows, context)
    keys, layout = _layout(rows, context, name, "JSON")
    context.account.shape = layout.shape  # which the fields of records in its lists are added to

    def where(row: int) -> str:
        return f"{name}, record {row + 1}"

    try:
        chunk = Chunk(_columns(rows, keys, layout, context), where)
    except CellError as error:
        raise error.at(where(error.row)) from None
    return replace(layout, shape=context.account.shape).table(
        name, lambda: [lambda: chunk], len(rows)
    )


def _without_objects(document: Any, context: ReadContext, name: str) -> dict[str, Any] | list[Any]:
    """Read {user: [{"id": ..., "score": ...}]} as lists of items."""
    unpacked = record_reader(context)
    for key, value in document.items() if isinstance(document, dict) else enumerate(document):
        try:
            document[key] = with_numbers(unpacked(value, 0), context)
        except CellError as error:
            raise error.at(f"{name}, user {quoted(key)}") from None
    return document if isinstance(document, dict) else list(document)


class _Lines:
    def __init__(self, source: Source, context: ReadContext) -> None:
        self.source, self.context = source, context
        self.places = stream.Places(source.name, partial(stream.blocks, source, stream.BLOCK_BYTES))
        head, _ = stream.head(source)
        top = head.encode()
        check_depth(top, partial(self.places.line, 0))
        rows = self._rows(0, top)
        self.keys, self.layout = _layout(rows, context, source.name, "JSON Lines")
        self.sample = rows[:100]
        self.spellings = set(re.findall(rb'"[^"\n]*+"\s*+:', top))  # of the keys, at any depth
        size = source.size * (5 if source.packed else 1)
        self.n_rows = max(len(rows), len(rows) * size // len(head))

    def table(self) -> ChunkedTable:
        return self.layout.table(self.source.name, self._chunks, self.n_rows)

    def _chunks(self) -> Iterator[Callable[[], Chunk]]:
        for index, block in enumerate(self.places.blocks()):
            yield partial(self._chunk, index, block)

    def _values(self, index: int, block: bytes) -> list[tuple[int, Any]]:
        place = partial(self.places.line, index)
        return parsed(block.decode(), place, last=not block.endswith(b"\n"))

    def _rows(self, index: int, block: bytes) -> list[Any]:
        return flat_rows([value for _, value in self._values(index, block)], self.context)

    def _chunk(self, index: int, block: bytes) -> Chunk:
        where = partial(self.places.row, index, partial(self._line_of, index))
        check_depth(block, partial(self.places.line, index))
        layout = self.layout
        plain_cells = not any(layout.lists.values()) and "grade" not in layout.raw
        plain_cells &= not paths_of(self.context)
        if stream.is_worth_polars(block) and plain_cells and self._has_known_keys(block):
            from rankgauge._read.files.text.with_polars import read_json_with_polars

            keys = {key: self.keys[place] for key, place in {**layout.fields, **layout.raw}.items()}
            if columns := read_json_with_polars(block, keys, self.sample, self.source.name):
                return Chunk(columns, where)
        rows = self._rows(index, block)
        self._check_keys([row if isinstance(row, dict) else {} for row in rows], where)
        try:
            return Chunk(_columns(rows, self.keys, self.layout, self.context), where)
        except CellError as error:
            raise error.at(where(error.row)) from None

    def _has_known_keys(self, block: bytes) -> bool:
        """Polars passes over a key that it was not told of, so none may be left when these are."""
        return block.count(b'":') + block.count(b'" :') <= sum(map(block.count, self.spellings))

    def _check_keys(self, rows: list[dict[str, Any]], where: Callable[[int], str]) -> None:
        def pick(keys: list[str]) -> FileLayout:
            cells = [[row.get(key) for key in keys] for row in (*self.sample, *holders[:100])]
            return layout_by_name(
                keys, cells, replace(self.context, partition={}), self.source.name
            )

        for late in sorted(set().union(*rows) - set(self.keys))[: limits.COLUMNS]:
            holders = [row for row in rows if late in row]
            if not self.layout.constants:
                check_late(self.keys, pick, late, where(rows.index(holders[0])))
            if self.context.role == "truth" and "item" not in self.layout.lists:
                self.context.account.see(late).add_user(["", *(word(x[late]) for x in holders)])

    def _line_of(self, index: int, block: bytes, row: int) -> int:
        return block.decode().count("\n", 0, self._values(index, block)[row][0])
