"""Cutting very regular text into cells, and reading the plainest of numbers."""

import re

import numpy as np
from numpy.typing import NDArray

from rankgauge._kernels.layout import Bytes, Floats, Ints, Mark

_DECIMAL = re.compile(rb"-?[0-9]+(\.[0-9]+)?")


def split(data: Bytes, kinds: Bytes, width: int) -> NDArray[np.int32] | None:
    """Return -1 and then where each cell ends. `kinds` holds the `Mark` of each of the 256 bytes.

    Return None unless the text is whole lines of `width` cells, none of them empty, and has no
    forbidden byte. It must be shorter than 2^31.
    """
    kind = kinds[data]
    edges = np.append(-1, np.flatnonzero(kind & Mark.SEPARATOR)).astype(np.int32)
    closes_line = np.arange(1, len(edges)) % width == 0
    regular = (
        not (kind == Mark.FORBIDDEN).any()
        and (len(edges) - 1) % width == 0
        and edges[-1] == len(data) - 1
        and (np.diff(edges) > 1).all()
        and ((kind[edges[1:]] == Mark.LINE_END) == closes_line).all()
    )
    return edges if regular else None


def decimals(starts: Ints, ends: Ints, data: Bytes) -> Floats:
    """Read cells such as -12.5, correctly rounded. NaN marks one that is left to the caller.

    The compiled loop also leaves those with more than 19 digits, or 22 after the point.
    """
    cells = (data[start:end].tobytes() for start, end in zip(starts, ends, strict=True))
    return np.array([float(cell) if _DECIMAL.fullmatch(cell) else np.nan for cell in cells])
