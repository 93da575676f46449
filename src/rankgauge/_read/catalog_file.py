"""A catalogue's file: its items, with whatever is plainly a vector, a category or a title.

A year or a price is a number too, so columns make a vector only where their names say so.
"""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, counted, printable, quoted
from rankgauge._core.types import Floats
from rankgauge._read.account import Account
from rankgauge._read.arrays import is_npz, magic_of, npz_archive
from rankgauge._read.files import stream
from rankgauge._read.files.file import File
from rankgauge._read.files.formats import format_of
from rankgauge._read.files.source import Source, from_path
from rankgauge._read.side_tables import (
    as_rows_of_ids,
    check_size,
    id_column,
    keyed,
    read_keyed,
    top_of_text,
    whole_frame,
)
from rankgauge._read.tables.column_names import plain
from rankgauge._read.tables.polars_guard import require_polars

Contents = tuple[Any, Any, Any, Any]  # items, and their vectors, categories and titles or None

# In order of preference, each plural before its singular.
_CATEGORIES = ("genres", "genre", "categories", "category", "tags", "tag")
_TITLES = (
    "title",
    ".*(?<!sub)title",
    "(item|product|prod|movie|track|song|book|article|game)?name",
    "text|contents|passage",
)
_VECTOR = re.compile(".*(?:vector|embedding)s?|(?:item)?(?:vec|emb|factors|features)")
_NUMBERED = re.compile(
    r"(|[a-z]|.*(?:vector|vec|embedding|embed|emb|factor|feature|feat|dimension|dim|latent|"
    r"component|pca?|svd|umap)s?)(\d+)"
)
_QUOTED = r"""(?:"([^"]*)"|'([^']*)')"""
# A list, as JSON, Python, NumPy, R or PostgreSQL print it.
_LISTED = re.compile(r"""(?s)\[(.*)\]|\{(.*)\}|c\((.*)\)|\((['"].*)\)""").fullmatch
# As MovieLens, IMDb, R, Excel and SQL write that there is none.
_NO_LABEL = {"", "(no genres listed)", r"\N", "character(0)", "set()", "#N/A", "NULL", "NaN"}
_MAYBE_NO_LABEL = ("NA", "N/A", "n/a", "None", "null")
_MISSING = ("", "na", "n/a", "nan", "null", "none", r"\n")
_FEWEST_UNNAMED = 8  # columns of fractions that are a vector even without a header


def read_catalog(file: File, account: Account) -> Contents:
    """Read its items, with their vectors, categories and titles where it has them."""
    contents = _contents(file, account)
    categories = contents[2] if isinstance(contents[2], list) else []
    for word in _MAYBE_NO_LABEL:
        # It may be North America too, as it surely is beside another label of the same item.
        holders = [labels for labels in categories if word in labels]
        if holders and all(len(labels) == 1 for labels in holders):
            account.doubt(
                "doubtful_ids",
                f"{printable(file.path)} has {quoted(word)} as the category of "
                f"{counted(len(holders), 'item')}, which makes them alike. If it means that there is "
                "none, leave those cells empty. If it is a category, give it another name.",
            )
    return contents


def _contents(file: File, account: Account) -> Contents:
    name, path = printable(file.path), Path(file.path).expanduser()
    magic = magic_of(path)
    if file.format is None and is_npz(magic):
        return _npz(path, name)
    if magic and (found := _typed(file, path, name)) is not None:
        return found
    header, rows, at = read_keyed(file, "item")
    columns = list(zip(*as_rows_of_ids(file, header, rows, account), strict=True))
    items = list(columns.pop(at))
    if header is None:
        vectors, categories = _unnamed(columns, items, name)
        rest = columns[: None if categories is None else -1]
        titles = rest[0] if rest and _are_words(rest[0]) else None
        return _merged((items, vectors, categories, titles), name)
    named = dict(zip(map(plain, header[:at] + header[at + 1 :]), columns, strict=True))
    for title in header:
        if title.endswith(":token_seq") and plain(title) in _CATEGORIES and plain(title) in named:
            named[plain(title)] = tuple("|".join(x.split()) for x in named[plain(title)])  # RecBole
    vectors = None
    if group := _vector_columns(named, lambda column: _opens_with_number(named[column]), name):
        cells = list(zip(*(named[column] for column in group), strict=True))
        vectors = _numbers(cells if group[1:] else [_parts(row[0]) for row in cells], items, name)
    cells_of = named.__getitem__
    return _merged((items, vectors, _categories(named, cells_of), _titles(named, cells_of)), name)


def _typed(file: File, path: Path, name: str) -> Contents | None:
    """Read whole vectors without making text of each number. All else is left to the general way."""
    source = from_path(path)
    source.encoding, source.legacy = file.encoding, file._legacy
    format = format_of(source, file.format)
    if format in ("parquet", "arrow"):
        return _of_frame(file, whole_frame(source, format)[1], name)
    if format in ("json", "jsonl", "xlsx") or source.size < stream.POLARS_BYTES // 4:
        return None
    return _of_text(file, source, format)


def _of_text(file: File, source: Source, format: str | None) -> Contents | None:
    """Choose the columns from the first rows as the general way would, and let Polars read them."""
    name = source.name
    check_size(source, format)
    separator, top = top_of_text(source, format, file)
    first, width = top.first, top.width
    if len(top.sample) < 2 or {len(row) for row in top.sample} != {width}:
        return None
    header, rows, at = keyed(file, top.header, top.sample, "item")
    columns = list(zip(*rows, strict=True))
    if top.header is None and not first:
        first = int(header is not None)
    elif top.header is None or header is None:
        return None  # lines above `first` may be rows
    if header is None:
        header, file = ["item", *(f"v{n}" for n in range(1, width))], File(file.path)
        if at or not _is_embedding(columns[1:]):
            return None
    places = {plain(title): place for place, title in enumerate(header) if place != at}
    group = _vector_columns(
        places, lambda column: _opens_with_number(columns[places[column]]), name
    )
    if not group or len(set(header)) < width or ":token_seq" in "".join(header):
        return None
    from rankgauge._read.files.text.vectors import read_vectors

    frame = read_vectors(source, separator, first, header, [places[column] for column in group])
    return None if frame is None else _of_frame(file, frame, name, group)


def _of_frame(file: File, frame: Any, name: str, group: list[str] | None = None) -> Contents | None:
    pl = require_polars(name)
    try:
        ids = frame.to_series(id_column(file, frame.columns, frame.width, "item"))
        named = {plain(column.name): column for column in frame.drop(ids.name)}

        def is_numeric(column: str) -> bool:
            kind = named[column].dtype
            return bool(getattr(kind, "inner", kind).is_numeric())

        def written(column: str) -> list[str]:
            cells = named[column]
            cells = cells.cast(pl.List(str)).list.join("|") if cells.dtype.is_nested() else cells
            return list(cells.cast(str).fill_null(""))

        group = group or _vector_columns(named, is_numeric, name)
        if not group or not len(frame) or ids.dtype.is_float():
            return None
        parts = [named[column] for column in group]
        parts = [
            x.list.to_array(len(x[0])) if x.dtype == pl.List else x
            for x in parts
            if not x.has_nulls()
        ]
        if len(parts) < len(group):
            return None
        vectors = np.column_stack([part.to_numpy() for part in parts])
        items, categories = list(ids.cast(str).fill_null("")), _categories(named, written)
        titles = _titles(named, written)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    return _merged((items, vectors, categories, titles), name)


def _categories(columns: Collection[str], cells: Callable[[str], Any]) -> list[set[str]] | None:
    kind = next((kind for kind in _CATEGORIES if kind in columns), None)
    return None if kind is None else split_labels(cells(kind), kind)


def _titles(columns: Collection[str], cells: Callable[[str], Any]) -> Any:
    found = (one for pattern in _TITLES for one in columns if re.fullmatch(pattern, one))
    return None if (column := next(found, None)) is None else cells(column)


def _are_words(cells: Any) -> bool:
    worded = [re.search(r"[^\W\d_]{2}", cell) is not None for cell in cells[:100]]
    return 2 * sum(worded) > len(worded)


def _vector_columns(
    columns: Collection[str], is_numeric: Callable[[str], bool], name: str
) -> list[str]:
    """Return the one column of lists, or the columns of numbers in order, or none."""
    families: dict[str, dict[int, str]] = {}
    for column in columns:
        if found := _NUMBERED.fullmatch(column):
            families.setdefault(found[1], {})[int(found[2])] = column
    groups = [[column] for column in columns if _VECTOR.fullmatch(column)]
    for family in families.values():
        numbers = sorted(family)
        if numbers[1:] and numbers[0] < 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            groups.append([family[n] for n in numbers])
    if "x" in columns and "y" in columns:
        groups.append([axis for axis in "xyz" if axis in columns])
    # Columns such as "features" or "c1, c2" may as well hold words.
    groups = [group for group in groups if is_numeric(group[0])]
    if len(groups) > 1:
        raise InputError(
            f"{name} has two sets of vectors, in the columns {quoted(groups[0][0])} and "
            f"{quoted(groups[1][0])}. Keep one, or pass rankgauge.Catalog(items, vectors=...)."
        )
    return groups[0] if groups else []


def _is_embedding(columns: list[Any]) -> bool:
    return len(columns) >= _FEWEST_UNNAMED and all(
        _opens_with_number(column) and any("." in cell for cell in column) for column in columns
    )


def _unnamed(columns: list[Any], items: list[str], name: str) -> tuple[Any, Any]:
    """Without a header: MovieLens' id, title and genres, or the rows of an embedding."""
    if _is_embedding(columns):
        return _numbers(list(zip(*columns, strict=True)), items, name), None
    if len(columns) in (1, 2) and (
        any("|" in cell for cell in columns[-1])
        or (len(columns) == 2 and ".dat" in name and not _opens_with_number(columns[-1]))
    ):
        return None, split_labels(columns[-1], "category")
    return None, None


def split_labels(cells: Collection[str], column: str) -> list[set[str]]:
    """Read categories from text. Under a plural, commas part them where no cell has a "|"."""
    plural = plain(column) in _CATEGORIES[::2]
    marks = "[,;]" if plural and not any("|" in cell for cell in cells) else r"\|"
    labels = []
    for cell in cells:
        if listed := _LISTED(cell):
            names = re.findall(rf"""['"]name['"]: *{_QUOTED}""", cell)  # of records
            parts = [a or b for a, b in names or re.findall(_QUOTED, cell)]
            bare = "".join(listed.groups("")).split(",")
            parts = parts or [part for part in bare if part.strip() not in ("None", "null")]
        else:
            parts = re.split(marks, cell)
        labels.append({part.strip() for part in parts} - _NO_LABEL)
    return labels


def _parts(cell: str) -> list[str]:
    """Cut a vector into numbers. Commas that stand inside them, beside other gaps, are decimal."""
    cell = re.sub(r"^(?:array|tensor|c)\(|,\s*\w+=.*$", "", cell)
    if "." not in cell and re.search(r"\d,\d", cell) and re.search(r"\d\s*[\s;|]\s*[-+\d]", cell):
        cell = re.sub(r"(?<=\d),(?=\d)", ".", cell)
    return re.findall(r"[^\s,;|\[\]()]+", cell)


def _opens_with_number(cells: Any) -> bool:
    """Go by the first cell that is not missing."""
    known = (parts[0] for parts in map(_parts, cells) if parts and parts[0].lower() not in _MISSING)
    return re.fullmatch(r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|inf)", next(known, "").lower()) is not None


def _numbers(rows: list[Any], items: list[str], name: str) -> Floats:
    """An item whose cells are all missing has no vector, which a row of zeros stands for."""
    rows = [
        () if all(x.lower() in _MISSING for x in row) else [x.replace(",", ".") for x in row]
        for row in rows
    ]
    size = next(len(row) for row in rows if row)
    matrix = np.zeros((len(rows), size))
    for at, row in enumerate(rows):
        try:
            if any(row):
                matrix[at] = np.array(row, np.float64).reshape(size)
        except ValueError:
            raise InputError(
                f"{name}: the vector of item {quoted(items[at])} is {quoted(' '.join(row))}, and "
                f"must be {size:,} numbers like the first. Leave it all empty if it has none."
            ) from None
    return matrix


def _merged(contents: Contents, name: str) -> Contents:
    """Join the rows of an item that has one for each of its categories."""
    items, vectors, categories, titles = contents
    if "" in items:
        raise InputError(
            f"{name}: row {items.index('') + 1:,} has no item id. Drop it or fill it in."
        )
    firsts: dict[str, int] = {}
    for at, item in enumerate(items):
        if (first := firsts.setdefault(item, at)) == at:
            continue
        if vectors is not None and not np.array_equal(vectors[first], vectors[at]):
            raise InputError(f"{name} has two different vectors for item {quoted(item)}. Keep one.")
        if categories is not None:
            categories[first] |= categories[at]
    if len(firsts) == len(items):
        return contents
    kept = list(firsts.values())
    return (
        list(firsts),
        None if vectors is None else vectors[kept],
        None if categories is None else [categories[at] for at in kept],
        None if titles is None else [titles[at] for at in kept],
    )


def _npz(path: Path, name: str) -> Contents:
    with npz_archive(path, name) as archive:
        if "item_ids" not in archive:
            raise InputError(
                f"{name} holds {', '.join(map(quoted, archive.files[:12]))}. A catalogue needs "
                "item_ids, and may have vectors and categories: np.savez(path, item_ids=...)."
            )
        vectors = archive.get("vectors" if "vectors" in archive else "item_factors")
        return archive["item_ids"], vectors, archive.get("categories"), archive.get("titles")
