"""Cutting very regular text into cells, and reading the plainest of numbers."""

import re

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.types import Bytes, Floats, Places

_PLAIN = re.compile(rb'[^\x00- "#`+\x7f-\xff]*')
_DECIMAL = re.compile(rb"-?[0-9]+(\.[0-9]+)?")


def split(data: Bytes, separator: int, width: int) -> NDArray[np.int32] | None:
    """Return -1 and then where each cell ends. The text must be shorter than 2^31.

    Return None unless it is whole lines of `width` cells of printable ASCII, none of them empty, and
    has no byte that may start a quote, a comment, or an id such as 1.2E+11.
    """
    ends = (data == separator) | (data == ord("\n"))
    edges = np.append(-1, np.flatnonzero(ends)).astype(np.int32)
    closes_line = np.arange(1, len(edges), dtype=np.int64) % width == 0
    regular = (
        _PLAIN.fullmatch(data[~ends].tobytes())
        and (len(edges) - 1) % width == 0
        and edges[-1] == len(data) - 1
        and (np.diff(edges) > 1).all()
        and ((data[edges[1:]] == ord("\n")) == closes_line).all()
    )
    return edges if regular else None


def decimals(starts: Places, ends: Places, data: Bytes) -> Floats:
    """Read cells such as -12.5, correctly rounded. NaN marks one that is left to the caller.

    The compiled loop also leaves those with more than 19 digits, or 22 after the point.
    """
    cells = (data[start:end].tobytes() for start, end in zip(starts, ends, strict=True))
    return np.array([float(cell) if _DECIMAL.fullmatch(cell) else np.nan for cell in cells])
