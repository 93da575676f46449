"""The fast path: Polars reads a block of text, if it is sure to read it as `RowReader` would.

Nothing here reports a fault. On any doubt the answer is None, and the block is read in Python.
"""

import re
from typing import Any

import numpy as np

from rankgauge._errors import ConfigError
from rankgauge._inputs.files.cells import ROUNDED_ID
from rankgauge._inputs.files.dialect import NOTHING, PADDING, SPACES
from rankgauge._inputs.files.list_cells import PADDING_ID
from rankgauge._inputs.files.plan import NUMBERS
from rankgauge._inputs.files.rows import RowReader
from rankgauge._inputs.files.text import decode
from rankgauge._inputs.polars_guard import require_polars

_UNIT = b"\x1f"  # stands in for "::", as Polars takes one byte
_QUOTE, _NEWLINE = ord('"'), ord("\n")


def read_clean(block: bytes, reader: RowReader, name: str) -> dict[str, Any] | None:
    """The columns of a block, as Polars Series."""
    plan = reader.plan
    if plan.spread or reader.separator == NOTHING or plan.lists not in ({}, {"item": " "}):
        return None
    try:
        pl = require_polars(name)
    except ConfigError:
        return None  # a forked child is better served slowly than not at all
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


def _tidied(block: bytes, quoted: bool, reader: RowReader) -> bytes:
    """The block in UTF-8, without what `records` would skip, so that its rows stay the same."""
    if not block.isascii():
        block = decode(block).encode()
    if quoted:
        return block.rstrip(b"\n")  # any other line may be part of a cell
    if reader.separator == SPACES:
        while b"  " in block:
            block = block.replace(b"  ", b" ")
        block = block.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    comment = rb"#[^\n]*+" if reader.plan.trec else rb"#++(?:[ \t][^\n]*+)?"
    return re.sub(rb"\n[ \t]*+(?:%b)?(?=\n)" % comment, b"", b"\n" + block + b"\n")[1:]


def _read(
    pl: Any, block: bytes, separator: bytes, quoted: bool, reader: RowReader
) -> dict[str, Any] | None:
    plan, width = reader.plan, reader.width
    n_separators = _count_separators(block, separator[0], quoted)
    if n_separators is None:
        return None
    pads = b"" if reader.separator == SPACES and not quoted else b" \t\xa0"
    padded = any(pad in block for pad in pads if pad != separator[0] or quoted)
    direct = plan.mark != "," and not padded
    numbers = {place for field, place in plan.fields.items() if field in NUMBERS and direct}
    schema = {f"c{i}": pl.Float64 if i in numbers else pl.String for i in range(width)}
    # Polars notices a row that is too long only where it reads every column, and with the count
    # of separators that proves every row's width. A run's tag is free text, and is not worth it.
    places = sorted({0, *plan.fields.values()}) if plan.trec else None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=separator.decode(),
            quote_char='"' if quoted else None,
            schema=schema,
            columns=places,
        )
        if n_separators != frame.height * (width - 1) or _has_other_lines(frame, block, reader):
            return None
        columns = {}
        for field, place in plan.fields.items():
            cells = frame[f"c{place}"]
            if cells.dtype == pl.String:
                cells = _from_text(pl, cells, field, block, padded, reader)
            if cells is None or cells.null_count():
                return None
            columns[field] = cells
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    if plan.trec and "rank" in columns and not columns["rank"].is_finite().all():
        return None
    return columns


def _from_text(
    pl: Any, cells: Any, field: str, block: bytes, padded: bool, reader: RowReader
) -> Any:
    if padded:
        cells = cells.str.strip_chars(PADDING)
    if field in NUMBERS:
        if reader.plan.mark == ",":
            if cells.str.contains(".", literal=True).any():
                return None
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64)
    if b"+" in block and cells.str.contains(f"^{ROUNDED_ID}$").any():
        return None
    if field in reader.plan.lists:
        if not block.isascii() or cells.str.contains(r"[\x00-\x1f]").any():
            return None  # Python knows more kinds of space
        lists = cells.fill_null("").str.extract_all("[^ ]+")
        padding = PADDING_ID.encode() in block and lists.list.contains(PADDING_ID).any()
        return None if padding else lists
    return None if (padded or b'"' in block) and (cells == "").any() else cells


def _has_other_lines(frame: Any, block: bytes, reader: RowReader) -> bool:
    """Whether a comment or a second header has passed for a row."""
    first = frame["c0"]
    if reader.header and not reader.plan.fields.keys() & set(NUMBERS):
        place = reader.plan.fields["item"]
        if (frame[f"c{place}"].str.strip_chars(PADDING) == reader.header[place]).any():
            return True
    if (b"#" in block or b"`" in block) and not first.dtype.is_numeric():
        comment = "#" if reader.plan.trec else r"#+(?:[ \t]|$)|```"
        return bool(first.str.contains(f"^[ \t\xa0]*(?:{comment})").any())
    return False


def _count_separators(block: bytes, separator: int, quoted: bool) -> int | None:
    """Count those outside quotes, unless a quote stands anywhere but around a whole cell."""
    data = np.frombuffer(block, np.uint8)
    if not quoted:
        step = 1 << 18  # the comparison's result stays in the cache
        pieces = (data[i : i + step] for i in range(0, len(data), step))
        return sum(int(np.count_nonzero(piece == separator)) for piece in pieces)
    is_quote = data == _QUOTE
    quotes = np.flatnonzero(is_quote)
    if len(quotes) % 2:
        return None
    edges = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1])
    beside = data[edges[(edges >= 0) & (edges < len(data))]]
    if not ((beside == separator) | (beside == _NEWLINE) | (beside == _QUOTE)).all():
        return None
    inside = np.logical_xor.accumulate(is_quote)
    return int(np.count_nonzero((data == separator) & ~inside))
