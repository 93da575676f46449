"""Files of texts and classes: users' names, TREC's topics, and labels of items."""

import html
import os
import re
from collections.abc import Sequence
from typing import Any

from rankgauge._core.errors import InputError, counted, printable, quoted
from rankgauge._read.account import Account
from rankgauge._read.catalog_file import read_catalog, split_labels
from rankgauge._read.files import stream
from rankgauge._read.files.file import File
from rankgauge._read.files.formats import format_of, read_parts
from rankgauge._read.files.source import Source
from rankgauge._read.side_tables import Kind, check_size, id_column, keyed, read_cells, read_keyed
from rankgauge._read.tables.column_names import is_index, plain

# The columns that may hold each, in order of preference.
_NAMES = ("name", "username", "title", "text", "query", "querytext", "question", "topic")
_CLASSES = ("label", "segment", "group", "class", "genres", "genre", "categories", "category")
_TOPIC = re.compile(
    r"<num>\s*(?:Number:\s*)?([^\s<]+)(?:(?!<num>).)*?<title>\s*(?:Topic:)?([^<]*)"
    r"|<topic\s+number=\"([^\"]+)\"(?:(?!<topic\s).)*?<query>([^<]*)",
    re.DOTALL | re.IGNORECASE,
)
_LINES = (
    re.compile(r'([^\t"]+?) *\t *([^\t]+)'),
    re.compile(r"(\d+)(?::(?!:) *| +)([^\t,;|][^\t]*)"),
)


def key_and_text(file: File, header: list[str] | None, width: int, kind: Kind) -> tuple[int, int]:
    """Return where a table has its ids, and where its texts."""
    key = id_column(file, header, max(width, 1), kind)
    usual = _NAMES if kind == "user" else _CLASSES
    others = [at for at in range(width) if at != key and not (header and is_index(header[at]))]
    if header is not None and len(others) > 1:
        named = [at for name in usual for at in others if plain(header[at]) == name]
        others = named[:1] or others
    if len(others) != 1:
        more = (
            f" Among more, a header must call it {quoted(usual[0])}; and a text that holds the "
            "separator needs quotes."
        )
        raise InputError(
            f"{printable(file.path)} has {counted(width, 'column')}. It needs two: the {kind}'s id, "
            f"and a {usual[0]}.{more * (width > 2)}"
        )
    return key, others[0]


def classes_in(file: File) -> tuple[list[str], Sequence[Any]]:
    header, rows, _ = read_keyed(file, "item")
    if header is None and len(rows[0]) > 2:  # such as MovieLens' id, title and genres
        items, _, categories, _ = read_catalog(file, Account())
        if categories is not None:
            return items, [*map(sorted, categories)]
    key, value = key_and_text(file, header, len(rows[0]), "item")
    labels = split_labels([row[value] for row in rows], header[value] if header else "")
    return [row[key] for row in rows], [*map(sorted, labels)]


def names_in(file: File) -> tuple[list[str], list[Any]]:
    may_look = file.format is None and os.path.isfile(os.path.expanduser(file.path))  # not a pipe
    parts = read_parts(file, _topics) if may_look else [None]
    if None in parts:
        header, rows = read_cells(file)
    else:
        header, rows = None, [row for part in parts for row in part or ()]
    header, rows, _ = keyed(file, header, rows, "user")
    key, value = key_and_text(file, header, len(rows[0]), "user")
    return [row[key] for row in rows], [row[value] for row in rows]


def _topics(source: Source) -> list[list[str]] | None:
    """Read TREC's topics: tagged, or an id before each text, whose quotes are its own."""
    if (format := format_of(source, None)) in ("parquet", "arrow", "xlsx", "json", "jsonl"):
        return None
    check_size(source, format)
    text = b"".join(stream.blocks(source, 1 << 20)).decode()
    if text.lstrip().startswith("<") and (found := _TOPIC.findall(text)):
        # TREC's early topics are numbered 051, and their qrels 51.
        return [
            [number, html.unescape(" ".join((b or d).split()))]
            for a, b, c, d in found
            for number in dict.fromkeys([a or c, re.sub(r"^0+(?=\d+$)", "", a or c)])
        ]
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    for form in _LINES:
        if lines and None not in (matches := [*map(form.fullmatch, lines)]):
            return [list(match.groups()) for match in matches if match]
    return None
