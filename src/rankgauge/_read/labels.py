"""Texts and classes for items and users, from a mapping, a function, a table or a file."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Labels, Source
from rankgauge._read.files.file import File, as_file
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.frames import header_of, is_frame

Kind = Literal["user", "item"]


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
    ids, cells = _read(source, users, "user_names", "user")
    numbers, firsts = kernels.factorize(ids)
    names = as_names(Lookup(ids[firsts]), [cells[at] for at in firsts.tolist()], "user_names")
    for at in np.flatnonzero(firsts[numbers] != np.arange(len(ids), dtype=np.int64)).tolist():
        if _text(cells[at], "user_names") != names.names[numbers[at]]:
            raise InputError(f"user_names has two names for {ids[at : at + 1].sample()}. Keep one.")
    return names


def read_item_labels(source: Any, items: Ids) -> Labels:
    """Read classes of items. An item may have several, as a list or in several rows."""
    ids, cells = _read(source, items, "items", "item")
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
            if not is_missing(label):
                own[number][label.item() if isinstance(label, np.generic) else label] = None
    return Labels.of_cells(Lookup(ids[firsts]), own)


def _names_by(function: Callable[[Any], Any], users: Ids) -> Labels:
    return as_names(Lookup(users), [*map(function, users.to_numpy().tolist())], "user_names")


def is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or cell != cell or cell == ""


def _text(cell: Any, option: str) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        raise InputError(f"{option} holds {quoted(cell)}, and must have one text for each id.")
    return "" if is_missing(cell) else str(cell)


def _read(source: Any, wanted: Ids, option: str, kind: Kind) -> tuple[Ids, Sequence[Any]]:
    keys, cells = _pairs(source, wanted, option, kind)
    ids = read_ids(keys, option)
    if len(wanted) and not (Lookup(ids.distinct()).find(wanted) >= 0).any():
        raise InputError(
            f"{option} has none of the truth's {kind}s: it has {ids.sample() or 'no id'}, and the "
            f"truth has {wanted.sample()}. Write the ids as the truth has them."
        )
    return ids, cells


def _pairs(source: Any, wanted: Ids, option: str, kind: Kind) -> tuple[Any, Sequence[Any]]:
    if isinstance(source, str | os.PathLike | File):
        from rankgauge._read.label_files import classes_in, names_in

        file = as_file(source)
        return names_in(file) if kind == "user" else classes_in(file)
    if isinstance(source, Mapping):
        return source.keys(), list(source.values())
    if is_frame(source):
        from rankgauge._read.label_files import key_and_text

        names = header_of(source)
        key, value = key_and_text(File(option), list(map(str, names)), len(names), kind)
        return source[names[key]], listed(source[names[value]])
    if library(source) == "pandas" and hasattr(source, "index"):
        return source.index, listed(source)
    if callable(source):
        return wanted, list(map(source, wanted.to_numpy().tolist()))
    if isinstance(source, Sequence | np.ndarray) and not isinstance(source, bytes):
        rows = list(range(len(source)))
        if kind == "user" and len(wanted) and wanted.values() == rows:
            return rows, listed(source)
        raise InputError(
            f"{option} is a list, which does not say whose each entry is. Pass "
            "dict(zip(ids, entries))."
        )
    raise InputError(
        f"{option} is of the type {type(source).__name__}. Pass a mapping or a function from the "
        f"{kind}'s id, a pandas Series by id, or a table or file of ids and texts."
    )
