"""The fastest path: the kernels read a block of the plainest kind in place, without the GIL.

That is ASCII without quotes, padding, comments or empty cells. On anything else the answer is None.
"""

import re
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import backend, kernels
from rankgauge._core.kernels.layout import MAX_ID_BYTES
from rankgauge._core.types import Bytes, Floats, Places
from rankgauge._read.files.layout.layout import NUMBERS
from rankgauge._read.files.text.with_python import RowReader

_SCIENTIFIC = re.compile(rb"-?[0-9]+(\.[0-9]+)?([eE]-?[0-9]{1,2})?")
_MOSTLY = 16  # a column with more than one odd number in so many is faster through Polars


def read_with_kernels(block: bytes, reader: RowReader) -> dict[str, Any] | None:
    """The columns of a block, as `Ids` and floats."""
    layout, width = reader.layout, reader.width
    if backend() != "compiled" or layout.spread or layout.lists or layout.mark == ",":
        return None
    if reader.separator not in (",", ";", "\t", "|", " ") or len(block) > MAX_ID_BYTES:
        return None
    if width < 2:  # one id to a line, where no separator shows a blank or stray line
        return None
    has_numbers = layout.fields.keys() & set(NUMBERS)  # in which a second header would be noticed
    item = layout.fields.get("item", 0)
    if reader.header and not has_numbers and reader.header[item].encode() in block:
        return None
    data = np.frombuffer(block, np.uint8)
    edges = kernels.split(data, ord(reader.separator), width)
    if edges is None or len(edges) == 1:
        return None
    columns: dict[str, Any] = {}
    for field, place in {**layout.fields, **layout.raw}.items():
        starts, ends = edges[place:-1:width] + 1, edges[place + 1 :: width]
        if field not in NUMBERS or field in layout.raw:
            columns[field] = Ids(*kernels.parse(starts, ends, data), data, textual=True)
        elif (numbers := _numbers(starts, ends, data)) is not None:
            columns[field] = numbers
        else:
            return None
    return columns


def _numbers(starts: Places, ends: Places, data: Bytes) -> Floats | None:
    values = kernels.decimals(starts, ends, data)
    odd = np.flatnonzero(np.isnan(values))
    if len(odd) * _MOSTLY > len(values):
        return None
    for at in odd:
        cell = data[starts[at] : ends[at]].tobytes()
        if len(cell) > 100 or not _SCIENTIFIC.fullmatch(cell):
            return None
        values[at] = float(cell)
    return values
