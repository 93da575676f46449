"""Texts and classes for items and users, from a mapping, a function, a table or a file."""

import html
import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Labels, Source
from rankgauge._read.account import Account
from rankgauge._read.files.file import File
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.column_names import is_index, plain
from rankgauge._read.tables.frames import is_frame

# The columns that may hold each, in order of preference.
_NAMES = ("name", "username", "title", "text", "query", "querytext", "question", "topic")
_CLASSES = ("label", "segment", "group", "class", "genres", "genre", "categories", "category")
_TOPIC = re.compile(
    r"<num>\s*(?:Number:\s*)?([^\s<]+)(?:(?!<num>).)*?<title>\s*(?:Topic:)?([^<]*)"
    r"|<topic\s+number=\"([^\"]+)\"(?:(?!<topic\s).)*?<query>([^<]*)",
    re.DOTALL | re.IGNORECASE,
)


def listed(cells: Any) -> list[Any]:
    """Return the cells of any library's column, or of any iterable."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(cells, method):
            return list(getattr(cells, method)())
    return list(cells)


def as_names(ids: Lookup, cells: Sequence[Any], option: str) -> Labels:
    """Give each id its cell as text, or "" for a missing one."""
    names = [cell if type(cell) is str else _text(cell, option) for cell in cells]
    return Labels.one_each(ids, np.arange(len(names), dtype=np.int64), names)


def read_user_names(source: Any, users: Ids) -> Source:
    """Read the option `user_names`, which must name some of these users, if there are any."""
    if callable(source) and not isinstance(source, Mapping):
        return partial(_names_by, source)
    if _is_file(source):
        keys, cells = _names_in(source if isinstance(source, File) else File(source))
    else:
        keys, cells = _pairs(source, users, "user_names", "user")
    ids = read_ids(keys, "user_names")
    _check_meets(ids, users, "user_names", "user")
    numbers, firsts = kernels.factorize(ids)
    names = as_names(Lookup(ids[firsts]), [cells[at] for at in firsts.tolist()], "user_names")
    for at in np.flatnonzero(firsts[numbers] != np.arange(len(ids), dtype=np.int64)).tolist():
        if _text(cells[at], "user_names") != names.names[numbers[at]]:
            raise InputError(f"user_names has two names for {ids[at : at + 1].sample()}. Keep one.")
    return names


def read_item_labels(source: Any, items: Ids) -> Labels:
    """Read classes of items. An item may have several, as a list or in several rows."""
    if _is_file(source):
        keys, cells = _classes_in(source if isinstance(source, File) else File(source))
    else:
        keys, cells = _pairs(source, items, "items", "item")
    ids = read_ids(keys, "items")
    _check_meets(ids, items, "items", "item")
    numbers, firsts = kernels.factorize(ids)
    own: list[dict[Any, None]] = [{} for _ in firsts]
    for number, cell in zip(numbers.tolist(), cells, strict=True):
        several = isinstance(cell, Iterable) and not isinstance(cell, str | bytes | Mapping)
        for label in listed(cell) if several else [cell]:
            if not isinstance(label, Hashable):
                raise InputError(
                    f"items holds the label {quoted(label)}. Map each item to a label, such as a "
                    "string, or to a list of them."
                )
            if not _is_missing(label):
                own[number][label.item() if isinstance(label, np.generic) else label] = None
    return Labels.of_cells(Lookup(ids[firsts]), own)


def _names_by(function: Callable[[Any], Any], users: Ids) -> Labels:
    return as_names(Lookup(users), [*map(function, users.to_numpy().tolist())], "user_names")


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | File)


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or cell == ""


def _text(cell: Any, option: str) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        raise InputError(f"{option} holds {quoted(cell)}, and must have one text for each id.")
    return "" if _is_missing(cell) else str(cell)


def _check_meets(ids: Ids, wanted: Ids, option: str, kind: str) -> None:
    if len(wanted) and not (Lookup(ids.distinct()).find(wanted) >= 0).any():
        raise InputError(
            f"{option} has none of the truth's {kind}s: it has {ids.sample() or 'no id'}, and the "
            f"truth has {wanted.sample()}. Map each {kind}'s id to a text."
        )


def _pairs(source: Any, wanted: Ids, option: str, kind: Any) -> tuple[Any, list[Any]]:
    if isinstance(source, Mapping):
        return source.keys(), list(source.values())
    if is_frame(source):
        names = list(getattr(source, "column_names", None) or getattr(source, "columns", ()))
        key, value = _columns(File(option), list(map(str, names)), len(names), kind)
        return source[names[key]], listed(source[names[value]])
    if library(source) == "pandas" and hasattr(source, "index"):
        return source.index, listed(source)
    if callable(source):
        return wanted, list(map(source, wanted.to_numpy().tolist()))
    raise InputError(
        f"{option} is a {type(source).__name__}. Pass a mapping or a function from the {kind}'s id, "
        "a pandas Series by id, or a table or file with a column of ids beside one of texts."
    )


def _columns(file: File, header: list[str] | None, width: int, kind: Any) -> tuple[int, int]:
    """Return where a table has its ids, and where its texts."""
    from rankgauge._read.side_tables import id_column

    key, usual = (
        id_column(file, header, max(width, 1), kind),
        _NAMES if kind == "user" else _CLASSES,
    )
    others = [at for at in range(width) if at != key and not (header and is_index(header[at]))]
    if header is not None and len(others) > 1:
        named = [at for name in usual for at in others if plain(header[at]) == name]
        others = named[:1] or others
    if len(others) != 1:
        raise InputError(
            f"{printable(file.path)} has {width} column{'s' * (width != 1)}. It needs two, the {kind} "
            f"and a text; among more, name one {quoted(usual[0])}."
        )
    return key, others[0]


def _classes_in(file: File) -> tuple[list[str], Sequence[Any]]:
    from rankgauge._read.catalog_file import read_catalog, split_labels
    from rankgauge._read.side_tables import read_keyed

    header, rows, _ = read_keyed(file, "item")
    if header is None and len(rows[0]) > 2:  # such as MovieLens' id, title and genres
        items, _, categories, _ = read_catalog(file, Account())
        if categories is not None:
            return items, [*map(sorted, categories)]
    key, value = _columns(file, header, len(rows[0]), "item")
    labels = split_labels([row[value] for row in rows], header[value] if header else "")
    return [row[key] for row in rows], [*map(sorted, labels)]


def _names_in(file: File) -> tuple[list[str], list[Any]]:
    from rankgauge._read.files.formats import read_parts
    from rankgauge._read.side_tables import keyed, read_cells

    parts = read_parts(file, _topics) if file.format is None else [None]
    if None in parts:
        header, rows = read_cells(file)
    else:
        header, rows = None, [row for part in parts for row in part or ()]
    header, rows, _ = keyed(file, header, rows, "user")
    key, value = _columns(file, header, len(rows[0]), "user")
    return [row[key] for row in rows], [row[value] for row in rows]


def _topics(source: Any) -> list[list[str]] | None:
    """Read TREC's topics: tagged, or an id and a tab before each text, whose quotes are its own."""
    from rankgauge._read.files import stream
    from rankgauge._read.files.formats import format_of
    from rankgauge._read.side_tables import check_size

    if (format := format_of(source, None)) in ("parquet", "arrow", "xlsx", "json", "jsonl"):
        return None
    check_size(source, format)
    text = b"".join(stream.blocks(source, 1 << 20)).decode()
    if text.lstrip().startswith("<") and (found := _TOPIC.findall(text)):
        return [[a or c, html.unescape(" ".join((b or d).split()))] for a, b, c, d in found]
    rows = [
        [cell.strip() for cell in line.split("\t")] for line in text.split("\n") if line.strip()
    ]
    return rows if rows and all(len(row) == 2 and row[0][:1] != '"' for row in rows) else None
