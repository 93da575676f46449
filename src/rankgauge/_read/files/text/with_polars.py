"""The fast path: Polars reads a block of text, if it is sure to read it as plain Python would.

Nothing here reports a fault. On any doubt the answer is None, and the block is read in Python.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._read.files.layout.dialect import NOTHING, PADDING, SPACES
from rankgauge._read.files.layout.layout import NUMBERS
from rankgauge._read.files.text.lists import ANY, BRACKETS, PADDING_ID
from rankgauge._read.files.text.values import ROUNDED_ID
from rankgauge._read.files.text.with_python import RowReader
from rankgauge._read.tables.polars_guard import require_polars
from rankgauge._read.tables.unused import EXTRA

_UNIT = b"\x1f"  # stands in for "::", as Polars takes one byte
_STEP = 1 << 18  # bytes compared at a time, so that the result stays in the cache
_QUOTE, _NEWLINE = ord('"'), ord("\n")
_LISTS: tuple[dict[str, str], ...] = ({}, {"item": " "}, {"item": ANY}, {"item": BRACKETS})
_INTEGER = "(?:0|-?[1-9][0-9]{0,17})"
_NUMPY_INTEGER = rf"np\.int(?:32|64)\({_INTEGER}\)"
_WORD = r"""[^'"\\\x00-\x1f]+"""


def read_with_polars(block: bytes, reader: RowReader, name: str) -> dict[str, Any] | None:
    """The columns of a block, as Polars Series."""
    layout = reader.layout
    if layout.spread or reader.separator == NOTHING or layout.lists not in _LISTS:
        return None
    pl = polars_if_safe(name)
    if pl is None:
        return None
    separator = reader.separator.encode()
    quoted = b'"' in block and separator != b"::"
    if separator == b"::":
        if _UNIT in block:
            return None
        block, separator = block.replace(b"::", _UNIT), _UNIT
    if reader.separator == SPACES and b"\t" in block:
        if quoted:
            return None
        block = block.replace(b"\t", b" ")
    columns = _read(pl, block, separator, quoted, reader)
    if columns is None and (tidy := _tidied(block, quoted, reader)) != block:
        columns = _read(pl, tidy, separator, quoted, reader)
    return columns


def read_json_with_polars(
    block: bytes, keys: Mapping[str, str], sample: Sequence[Any], name: str
) -> dict[str, Any] | None:
    """The columns of a block of JSON Lines, if each field keeps the type it has in the sample."""
    pl = polars_if_safe(name)
    # Only Polars 2 is known to refuse a fraction in a column of integers.
    if pl is None or pl.__version__.startswith("1."):
        return None
    schema = {key: _json_type(pl, field, key, sample) for field, key in keys.items()}
    if any(dtype is None for dtype in schema.values()):
        return None
    try:
        frame = pl.read_ndjson(block, schema=schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    used = {key for field, key in keys.items() if not field.startswith(EXTRA)}
    # Polars writes out any other value that it meets in a column of text.
    doubtful = f"^(?:{ROUNDED_ID}|true|false|-1|-?[0-9]+\\.[0-9]+)?$|^[\\[{{]"
    for cells in map(frame.get_column, used):
        flat = cells.filter(cells.list.len() > 0).explode() if cells.dtype == pl.List else cells
        if cells.null_count() or (flat.dtype == pl.String and flat.str.contains(doubtful).any()):
            return None
    return {field: frame[key] for field, key in keys.items()}


def _json_type(pl: Any, field: str, key: str, sample: Sequence[Any]) -> Any:
    cells: list[Any] = [record.get(key) for record in sample if isinstance(record, dict)]
    listed = all(isinstance(cell, list) for cell in cells)
    kinds = {type(part) for cell in cells for part in (cell if listed else [cell])}
    if field.startswith(EXTRA):
        return None if kinds & {list, dict} or listed else pl.String  # which takes any value
    if field in NUMBERS:
        dtype = pl.Float64 if kinds <= {int, float} else None
    else:
        dtype = pl.Int64 if kinds == {int} else pl.String if kinds == {str} else None
    return pl.List(dtype) if listed and dtype is not None else dtype


def polars_if_safe(name: str) -> Any:
    """The module, or None where it would hang."""
    try:
        return require_polars(name)
    except ConfigError:
        return None  # a forked child is better served slowly than not at all


def _tidied(block: bytes, quoted: bool, reader: RowReader) -> bytes:
    """The block without what `records` would skip, so that its rows stay the same."""
    if quoted:
        return block.rstrip(b"\n")  # any other line may be part of a cell
    if reader.separator == SPACES:
        while b"  " in block:
            block = block.replace(b"  ", b" ")
        block = block.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    comment = rb"#[^\n]*+" if reader.layout.trec else rb"#++(?:[ \t][^\n]*+)?"
    return re.sub(rb"(?:\n[ \t]*+(?:%b)?(?=\n))++" % comment, b"", b"\n" + block + b"\n")[1:]


def _read(
    pl: Any, block: bytes, separator: bytes, quoted: bool, reader: RowReader
) -> dict[str, Any] | None:
    layout, width = reader.layout, reader.width
    spaces = reader.separator == SPACES
    if quoted and has_stray_quote(block, separator[0]):
        return None
    if spaces and layout.trec and _has_two_spaces(block):
        return None
    pads = b"" if spaces and not quoted else b" \t\xa0"
    padded = any(pad in block for pad in pads if pad != separator[0] or quoted)
    direct = layout.mark != "," and not padded
    numbers = {place for field, place in layout.fields.items() if field in NUMBERS and direct}
    schema = {f"c{i}": pl.Float64 if i in numbers else pl.String for i in range(width)}
    # Polars notices a row that is too long only where it reads every column. In a TREC file,
    # where further words are allowed anyway, the count of separators is check enough.
    places = sorted({0, *layout.fields.values(), *layout.raw.values()}) if layout.trec else None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=separator.decode(),
            quote_char='"' if quoted else None,
            schema=schema,
            columns=places,
        )
        full = not layout.trec and not frame[f"c{width - 1}"].null_count()
        if not full and _count_separators(block, separator[0], quoted) != len(frame) * (width - 1):
            return None
        if _has_other_lines(frame, block, reader):
            return None
        if spaces and any(cells.null_count() for cells in frame):
            return None  # between spaces there are no empty cells
        columns = {key: frame[f"c{place}"] for key, place in layout.raw.items()}
        if padded:
            columns = {key: cells.str.strip_chars(PADDING) for key, cells in columns.items()}
        for field, place in layout.fields.items():
            cells = frame[f"c{place}"]
            if cells.dtype == pl.String:
                cells = _from_text(pl, cells, field, block, padded, reader)
            if cells is None or cells.null_count():
                return None
            columns[field] = cells
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    if layout.trec and "rank" in columns and not columns["rank"].is_finite().all():
        return None
    return columns


def _from_text(
    pl: Any, cells: Any, field: str, block: bytes, padded: bool, reader: RowReader
) -> Any:
    if padded:
        cells = cells.str.strip_chars(PADDING)
    if field in NUMBERS:
        if reader.layout.mark == ",":
            if cells.str.contains(".", literal=True).any():
                return None
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64)
    if reader.layout.lists.get(field) == BRACKETS:
        return _from_brackets(pl, cells.fill_null(""))
    if b"+" in block and cells.str.contains(f"^{ROUNDED_ID}$").any():
        return None
    if field in reader.layout.lists:
        if not block.isascii() or cells.str.contains(r"[\x00-\x1f,;|\])}]").any():
            return None  # Python knows more kinds of space, and of list
        lists = cells.fill_null("").str.extract_all("[^ ]+")
        padding = PADDING_ID.encode() in block and lists.list.contains(PADDING_ID).any()
        return None if padding else lists
    return None if (padded or b'"' in block) and (cells == "").any() else cells


def _from_brackets(pl: Any, cells: Any) -> Any:
    """Lists of integers alone, or of quoted ids alone, as Python, NumPy and JSON write them."""

    def all_hold(item: str) -> bool:
        items = rf"{item}(?:(?:, ?{item})*|(?:[ \n]+{item})*)"
        return bool(cells.str.contains(rf"^(?:\[ *(?:{items})?\])?$").all())

    if all_hold(_INTEGER):
        return cells.str.extract_all(_INTEGER).cast(pl.List(pl.Int64))
    for quote in "'\"":
        if all_hold(item := quote + _WORD + quote):
            return cells.str.extract_all(item).list.eval(pl.element().str.strip_chars(quote))
    if all_hold(_NUMPY_INTEGER):
        return _from_brackets(pl, cells.str.replace_all(r"np\.int..\(|\)", ""))
    return None


def _has_other_lines(frame: Any, block: bytes, reader: RowReader) -> bool:
    """Whether a comment or a second header has passed for a row."""
    first = frame["c0"]
    if reader.header and not reader.layout.fields.keys() & set(NUMBERS):
        place = reader.layout.fields.get("item", 0)
        if (frame[f"c{place}"].str.strip_chars(PADDING) == reader.header[place]).any():
            return True
    if (b"#" in block or b"`" in block) and not first.dtype.is_numeric():
        comment = "#" if reader.layout.trec else r"#+(?:[ \t]|$)|```"
        return bool(first.str.contains(f"^[ \t\xa0]*(?:{comment})").any())
    return False


def _has_two_spaces(block: bytes) -> bool:
    """As `b"  " in block`, which is ten times slower where every few bytes are a space."""
    data = np.frombuffer(block, np.uint8)
    pieces = (data[i : i + _STEP + 1] == ord(" ") for i in range(0, len(data), _STEP))
    return any((spaces[1:] & spaces[:-1]).any() for spaces in pieces)


def _count_separators(block: bytes, separator: int, quoted: bool) -> int:
    """Count those outside quotes."""
    data = np.frombuffer(block, np.uint8)
    if quoted:
        inside = np.logical_xor.accumulate(data == _QUOTE)
        return int(np.count_nonzero((data == separator) & ~inside))
    pieces = (data[i : i + _STEP] for i in range(0, len(data), _STEP))
    return sum(int(np.count_nonzero(piece == separator)) for piece in pieces)


def has_stray_quote(block: bytes, separator: int) -> bool:
    """Whether a quote stands anywhere but around a whole cell, or doubled inside one."""
    data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(data[1:] == _QUOTE)
    if len(quotes) % 2:
        return True
    edges = (data[quotes[0::2]], data[2:][quotes[1::2]])
    return not all(((c == separator) | (c == _NEWLINE) | (c == _QUOTE)).all() for c in edges)
