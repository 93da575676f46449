"""The items that could be recommended, and what they are like."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.items import CatalogData
from rankgauge._core.labels import Labels
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Floats
from rankgauge._read.account import Account
from rankgauge._read.arrays import as_array, is_array, is_sparse
from rankgauge._read.files.file import File, as_file
from rankgauge._read.labels import as_names, listed
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.frames import header_of, is_frame

_LOOKED_AT = 1000
_NUMBER = (Real, np.bool_)
_SWITCHES = ({"0", "1"}, {"0.0", "1.0"}, {"False", "True"})


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Catalog:
    """Every item that could be recommended, for coverage, gini, diversity and calibration.

    `vectors` is a matrix with a row for each item. `categories` has an entry for each item: a
    collection of labels, or text such as "Crime|Drama", which is split as in a catalogue's file.
    `titles` has a text for each item, which tables and reports show beside its id. Each of these
    may instead be a mapping from item ids. A pandas object pairs by position too, so one that is
    indexed by the items in another order is an error.

    >>> Catalog(["a", "b"], categories=[["drama", "war"], "comedy"])
    Catalog(2 items, 3 categories)
    """

    _features: CatalogData
    _by_chance: str = ""  # what pairs by position with a set of items

    def __init__(
        self, items: Any, /, *, titles: Any = None, vectors: Any = None, categories: Any = None
    ) -> None:
        ids = _item_ids(items, "The catalogue")
        if not len(ids):
            raise InputError("The catalogue is empty.")
        if (twice := ids.first_repeat()) is not None:
            raise InputError(f"The catalogue has the item {quoted(twice)} twice.")
        for name, entries in ("titles", titles), ("vectors", vectors), ("categories", categories):
            _check_order(entries, name, items, ids)
            if not (entries is None or isinstance(entries, Mapping)) and _is_unordered(items, ids):
                object.__setattr__(self, "_by_chance", name)
        index = Lookup(ids)
        matrix, names = (None, []) if categories is None else _indicators(categories, index)
        features = CatalogData(
            index,
            None if vectors is None else _unit_vectors(vectors, index),
            matrix,
            names,
            None if titles is None else _titles(titles, index),
        )
        object.__setattr__(self, "_features", features)

    def __repr__(self) -> str:
        features = self._features
        parts = [counted(len(features.items), "item")]
        if features.titles is not None:
            parts.append("titles")
        if features.vectors is not None:
            parts.append(f"vectors of {features.vectors.shape[1]}")
        if features.categories is not None:
            parts.append(f"{features.categories.shape[1]:,} categories")
        return f"Catalog({', '.join(parts)})"


def catalog_data(catalog: Any, account: Account) -> CatalogData:
    """Read the `catalog` option: a Catalog, a file, or item ids, which may repeat."""
    if isinstance(catalog, str | os.PathLike | File):
        from rankgauge._read.catalog_file import read_catalog

        file = as_file(catalog)
        items, vectors, categories, titles = read_catalog(file, account)
        catalog = Catalog(items, titles=titles, vectors=vectors, categories=categories)
    if not isinstance(catalog, Catalog):
        catalog = Catalog(_item_ids(catalog, "catalog").distinct())
    if name := catalog._by_chance:
        account.doubt(
            "doubtful_order",
            f"The catalogue's items are a set, which has no order, and its {name} were paired with "
            f"them by position. Pass the items as a list, or {name} as a dict from their ids.",
        )
    return catalog._features  # type: ignore[no-any-return]


def _item_ids(items: Any, name: str) -> Ids:
    if is_frame(items):
        raise InputError(
            f"{name} is a table, and must be a flat list of ids. Pass its columns, as in "
            'rankgauge.Catalog(table["item"], categories=table["genres"]).'
        )
    return read_ids(items, name)


def _is_unordered(items: Any, ids: Ids) -> bool:
    """Whether the items are a set, other than of integers that happen to come in rising order."""
    if not isinstance(items, set | frozenset):
        return False
    return ids.textual or ids.spans is not None or bool((ids.keys[1:] < ids.keys[:-1]).any())


def _check_order(entries: Any, name: str, items: Any, ids: Ids) -> None:
    """Refuse a pandas object whose index and whose order each pair it with the items, differently."""
    index = getattr(entries, "index", None) if library(entries) == "pandas" else None
    if index is None or np.array_equal(index, np.arange(len(index), dtype=np.int64)):
        return
    if library(items) == "pandas" and index.equals(getattr(items, "index", None)):
        return  # columns of one table
    theirs, ours = list(map(str, index)), list(map(str, ids.values()))
    if theirs != ours and set(theirs) == set(ours):
        raise InputError(
            f"{name} is indexed by the catalogue's items, but in another order. To pair them by "
            f"id pass {name}.loc[items], and by position {name}.to_numpy()."
        )


def _unit_vectors(vectors: Any, items: Lookup) -> Floats:
    if isinstance(vectors, Mapping):
        blank = np.zeros(np.shape(next(iter(vectors.values()), [])))
        vectors = [blank if row is None else row for row in _by_item(vectors, items, "vectors")]
    matrix = as_array(vectors.toarray() if is_sparse(vectors) else vectors, "vectors")
    if matrix.ndim != 2 or len(matrix) != len(items) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"vectors has the shape {matrix.shape}, and must be a row of numbers for each of the "
            f"catalogue's {counted(len(items), 'item')}."
        )
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)):
        raise InputError(
            f"The vector of item {items.ids[row : row + 1].sample()} has NaN or infinity."
        )
    unit = np.zeros((len(matrix) + 1, matrix.shape[1]))
    unit[:-1] = matrix
    norms = np.linalg.norm(unit, axis=1, keepdims=True)
    np.divide(unit, norms, out=unit, where=norms > 0)
    return unit


def _titles(titles: Any, items: Lookup) -> Labels:
    if isinstance(titles, Mapping):
        titles = _by_item(titles, items, "titles")
    elif (
        isinstance(titles, str | bytes | Set)
        or is_frame(titles)
        or not isinstance(titles, Iterable)
    ):
        raise InputError(
            f"titles is a {type(titles).__name__}, and must have a text for each item, in their "
            'order or by id: ["Up", "Heat"] or {"i1": "Up"}.'
        )
    if len(cells := listed(titles)) != len(items):
        raise InputError(
            f"titles has {len(cells):,} entries for the catalogue's {counted(len(items), 'item')}."
        )
    return as_names(items, cells, "titles")


def _indicators(categories: Any, items: Lookup) -> tuple[Any, list[str]]:
    """Return the matrix of items by categories, and the name of each category."""
    from scipy.sparse import csr_array

    column = str(getattr(categories, "name", ""))
    header = header_of(categories) if is_frame(categories) else None
    if header or (is_array(categories) and not library(categories) and not is_sparse(categories)):
        categories = as_array(categories, "categories")
    is_matrix = isinstance(categories, np.ndarray) and categories.ndim == 2
    if is_matrix and np.isin(categories, (0, 1)).all():
        categories = csr_array(categories.astype(bool))
    else:
        header = None
    if is_sparse(categories):
        categories = (csr_array(categories) != 0).tolil().rows
    elif isinstance(categories, Mapping):
        categories = _by_item(categories, items, "categories")
    elif library(categories):
        categories = listed(categories)
    elif isinstance(categories, str | bytes) or not isinstance(categories, Iterable):
        raise InputError(
            f"categories is {quoted(categories)}, and must have an entry for each item, as in "
            '[["drama", "war"], "comedy"].'
        )
    categories = list(categories)
    cells = _labels(categories, column)
    if _are_weights(categories[:_LOOKED_AT], cells[:_LOOKED_AT]):
        raise InputError(
            "The catalogue's categories look like a number for each category, and not like labels: "
            f"they start with {quoted(categories[0])}. Give each item the labels that it has, or a "
            "NumPy matrix of 0 and 1, as np.array(rows) > 0. Weights can be vectors."
        )
    if len(cells) != len(items):
        raise InputError(
            f"categories has {len(cells):,} entries for the catalogue's {counted(len(items), 'item')}."
        )
    labels = {label: at for at, label in enumerate(sorted(set().union(*cells)))}
    indices = np.array([labels[label] for cell in cells for label in sorted(cell)], np.int64)
    offsets = offsets_of(np.array([*map(len, cells), 0]))
    shape = len(cells) + 1, max(len(labels), 1)
    names = [str(header[int(label)]) for label in labels] if header else list(labels)
    return csr_array((np.ones(len(indices)), indices, offsets), shape), names


def _are_weights(cells: list[Any], labels: list[set[str]]) -> bool:
    """Whether each cell has a number for each category. As labels, they would make items alike."""
    if len({len(cell) for cell in cells if isinstance(cell, list | tuple | np.ndarray)}) > 1:
        return False
    if (
        2 * sum(one in _SWITCHES for one in labels) > len(labels)
        and set().union(*labels) in _SWITCHES
    ):
        return True
    rows = [cell for cell in cells if cell is not None]
    if all(isinstance(row, Mapping) for row in rows):  # whose keys are the labels, even of a 0
        return any(isinstance(x, _NUMBER) and not x for row in rows for x in row.values())
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    values = [x for row in rows for x in row]
    if not all(isinstance(x, _NUMBER) for x in values):
        return False
    # Lists of numbered labels may be filled up with 0, but only at their ends.
    gaps = any(a == 0 != b for row in rows for a, b in pairwise(row))
    repeats = 2 * sum(len(set(row)) < len(row) for row in rows) > len(rows)
    return (gaps and repeats) or (len(values) > len(rows) and any(0 < x < 1 for x in values))


def _labels(cells: list[Any], column: str) -> list[set[str]]:
    from rankgauge._read.catalog_file import split_labels

    texts = {cell for cell in cells if isinstance(cell, str)}
    split = dict(zip(texts, split_labels(texts, column), strict=True))
    parts = (
        split[cell] if isinstance(cell, str) else cell if isinstance(cell, Iterable) else [cell]
        for cell in cells
    )
    return [{str(x) for x in labels if x is not None} - {"", "nan", "<NA>"} for labels in parts]


def _by_item(entries: Mapping[Any, Any], items: Lookup, name: str) -> list[Any]:
    rows = items.find(read_ids(entries.keys(), name))
    if not (rows >= 0).any():
        raise InputError(f"{name} has none of the catalogue's items, such as {items.ids.sample()}.")
    ordered: list[Any] = [None] * len(items)
    for row, entry in zip(rows.tolist(), entries.values(), strict=True):
        if row >= 0:
            ordered[row] = entry
    return ordered
