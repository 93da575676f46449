"""Looking ids up, and bringing equal ones together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.kernels.fallback.ids import codes, values
from rankgauge._core.kernels.layout import ABSENT, ALMOST, Column
from rankgauge._core.types import Ints

Columns = Sequence[NDArray[Any]]  # up to eight, equally long, of 32 or 64 bits


class Index:
    """The positions of distinct ids."""

    def __init__(self, ids: Column) -> None:
        self._ids = ids
        self._order = np.argsort(ids.keys)
        self._sorted = ids.keys[self._order]
        self._exact: dict[int | bytes, int] | None = None

    def find(self, ids: Column) -> Ints:
        """Return each id's position, or else ALMOST or ABSENT."""
        at = search(self._sorted, ids.keys)
        close = np.flatnonzero(at >= 0)
        if self._ids.spans is None and ids.spans is None:
            at[close] = self._order[at[close]]
            return at
        if self._exact is None:
            self._exact = {value: i for i, value in enumerate(values(self._ids))}
        at[close] = [self._exact.get(value, ALMOST) for value in values(ids, close)]
        return at


def search(haystack: Ints, needles: Ints) -> Ints:
    """Return where each needle first stands in a sorted array, or ABSENT."""
    if not len(haystack):
        return np.full(len(needles), ABSENT, np.int64)
    at = np.minimum(np.searchsorted(haystack, needles), len(haystack) - 1)
    return np.where(haystack[at] == needles, at, ABSENT)


def factorize(ids: Column) -> tuple[Ints, Ints]:
    """Number the distinct ids as they first appear. Return each id's number, and those places."""
    _, firsts, inverse = np.unique(codes(ids)[0], return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[inverse], firsts[order]


def runs(ids: Column) -> Ints:
    """Return the offsets of the stretches of one id."""
    (code,) = codes(ids)
    if not len(code):
        return np.zeros(1, np.int64)
    return np.concatenate(([0], np.flatnonzero(code[1:] != code[:-1]) + 1, [len(code)]))


def bucket(numbers: Ints, n: int, pieces: Sequence[Columns]) -> tuple[Ints, Ints]:
    """Sort a table stably by its rows' numbers, from 0..n-1. Its rows are those of all `pieces`.

    Return where each number's rows start, and the sorted columns as the rows of one block, which
    takes far fewer page faults than several. All have 64 bits then, and those of floats are viewed
    as integers.
    """
    offsets, order = _sorted(numbers, n)
    wide = (np.concatenate(x, dtype=f"{x[0].dtype.kind}8") for x in zip(*pieces, strict=True))
    return offsets, np.stack([column.view(np.int64)[order] for column in wide])


def deal(keys: Ints, bits: int, columns: Columns) -> tuple[Ints, Columns]:
    """Sort into 2^bits buckets, at least two, by a hash that no table of ids uses. Types are kept."""
    mixed = keys.view(np.uint64) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(64 - bits)
    offsets, order = _sorted(mixed.view(np.int64), 1 << bits)
    return offsets, [column[order] for column in columns]


def narrowed(column: NDArray[Any]) -> NDArray[Any]:
    """Return int64 or float64 in 32 bits if that loses nothing, and otherwise as they are."""
    with np.errstate(over="ignore"):
        narrow = column.astype(f"{column.dtype.kind}4")
    return narrow if (narrow == column).all() else column


def _sorted(numbers: Ints, n: int) -> tuple[Ints, Ints]:
    small = numbers.astype(np.min_scalar_type(n))  # NumPy sorts 8 and 16 bits by radix
    offsets = np.concatenate(([0], np.cumsum(np.bincount(numbers, minlength=n))))
    return offsets, np.argsort(small, kind="stable")


def gather(offsets: Ints, rows: Ints) -> tuple[Ints, Ints | slice]:
    """Return the offsets of some rows once they are taken out, and where their entries stand.

    A negative row is an empty one. Entries that lie together in this order come as a slice.
    """
    known = rows[rows >= 0]
    starts, ends = offsets[known], offsets[known + 1]
    taken = np.zeros(len(rows) + 1, np.int64)
    taken[1:][rows >= 0] = ends - starts
    np.cumsum(taken, out=taken)
    if (starts[1:] == ends[:-1]).all():
        return taken, slice(int(starts[0]), int(ends[-1])) if len(known) else slice(0, 0)
    at = np.repeat(starts - taken[:-1][rows >= 0], ends - starts)
    return taken, at + np.arange(len(at), dtype=np.int64)
