"""The tops of long lists, and counts by list."""

import numpy as np

from rankgauge._core.types import Bools, Floats, Ints


def leading(
    offsets: Ints, values: Floats, depth: int, whole_ties: bool, least: float = -np.inf
) -> tuple[Ints, Ints]:
    """Return offsets, and the positions of each row's `depth` highest values from `least` up.

    They are in order, and equal values keep theirs. With `whole_ties`, all that equal a row's last
    one come too. `depth` is at least 1, and no value is NaN.
    """
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int64), np.diff(offsets))
    order = np.lexsort((-values, rows))
    ranked = values[order]
    kept = np.arange(len(order), dtype=np.int64) - offsets[rows] < depth
    if whole_ties:
        last = np.minimum(offsets[:-1] + min(depth, len(order)), offsets[1:]) - 1
        kept = ranked >= ranked[last[rows]]
    at = np.flatnonzero(kept & (ranked >= least))
    return np.searchsorted(at, offsets), order[at]


def count_marks(offsets: Ints, marks: Bools) -> Ints:
    """Count the marks of each row."""
    return np.diff(np.searchsorted(np.flatnonzero(marks), offsets))
