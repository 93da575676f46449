"""A catalogue's text through Polars, if it is sure to read it as plain Python would.

Nothing here reports a fault. On any doubt the answer is None, and the file is read in Python.
"""

from typing import Any

from rankgauge._read.files import stream
from rankgauge._read.files.layout.dialect import NOTHING, PADDING, SPACES, whole_records
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.blanks import is_mostly_line_ends, without_blank_lines
from rankgauge._read.files.text.with_polars import has_stray_quote, polars_if_safe

_GAPS = ["\t", "\n", *",;|[]()"]


def read_vectors(
    source: Source, separator: str, first: int, header: list[str], vector: list[int]
) -> Any:
    """A table of text, but for the vector: one column of lists, or several of numbers."""
    pl = polars_if_safe(source.name)
    if pl is None or separator in ("::", NOTHING):
        return None
    numbers = {header[place] for place in vector} if vector[1:] else set()
    schema = {name: pl.Float64 if name in numbers else pl.String for name in header}
    frames = []
    try:
        for block in whole_records(stream.blocks_from(source, first), separator):
            if not (block := without_blank_lines(block, separator)):
                continue
            if is_mostly_line_ends(block):
                return None
            if b'"' in block and has_stray_quote(block, ord(separator)):
                return None
            if separator == SPACES and b"\t" in block:
                return None
            frame = pl.read_csv(
                block.strip(b"\n"), has_header=False, separator=separator, schema=schema
            )
            if separator == SPACES and any(cells.has_nulls() for cells in frame):
                return None  # between spaces there are no empty cells
            frame = frame.with_columns(pl.col(pl.String).str.strip_chars(PADDING))
            frames.append(frame if numbers else _with_lists(pl, frame, header[vector[0]]))
        frame = pl.concat(frames)
        if frame.to_series().cast(pl.String).str.contains("^[#`]").any():
            return None  # a comment may have passed for a row
        texts = [cells for cells in frame if cells.dtype == pl.String]
        if all((cells.fill_null("") == cells.name).any() for cells in texts):
            return None  # or a second header
        if numbers:  # an item whose cells are all empty has no vector
            none = pl.all_horizontal(pl.nth(vector).is_null())
            some = ~pl.all_horizontal(pl.all().is_null())
            frame = frame.filter(some) if frame.to_series().has_nulls() else frame
            if frame.to_series(vector[0]).has_nulls():
                frame = frame.with_columns(
                    pl.when(none).then(0.0).otherwise(pl.nth(at)).alias(header[at]) for at in vector
                )
        cells = (frame.to_series(at) for at in vector)
        flat = (x if numbers else x.filter(x.list.len() > 0).explode() for x in cells)
        return None if any(x.is_nan().any() for x in flat) else frame
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        return None


def _with_lists(pl: Any, frame: Any, name: str) -> Any:
    cells = frame[name]
    undotted = cells.filter(~cells.str.contains(".", literal=True))
    if undotted.str.contains(r"\d,\d").any():
        raise ValueError("its commas may be decimal")
    parts = cells.str.replace_many(_GAPS, [" "] * len(_GAPS)).str.split(" ")
    parts = parts.list.eval(pl.element().filter(pl.element() != ""))
    return frame.with_columns(parts.cast(pl.List(pl.Float64)))
