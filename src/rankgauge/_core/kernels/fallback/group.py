"""Looking ids up, and bringing equal ones together."""

from collections.abc import Sequence

import numpy as np

from rankgauge._core.kernels.fallback.ids import codes, values
from rankgauge._core.kernels.layout import ABSENT, ALMOST, Column
from rankgauge._core.types import Floats, Ints

Columns = Sequence[Ints | Floats]  # up to eight, equally long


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
    takes far fewer page faults than several. Floats come back with their bits as integers.
    """
    small = numbers.astype(np.min_scalar_type(n))  # NumPy sorts 8 and 16 bits by radix
    order = np.argsort(small, kind="stable")
    columns = [np.concatenate(column).view(np.int64)[order] for column in zip(*pieces, strict=True)]
    return np.concatenate(([0], np.cumsum(np.bincount(numbers, minlength=n)))), np.stack(columns)


def deal(keys: Ints, bits: int, columns: Columns) -> tuple[Ints, Ints]:
    """As `bucket`, into 2^bits buckets, at least two, by a hash that no table of ids uses."""
    mixed = keys.view(np.uint64) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(64 - bits)
    return bucket(mixed.view(np.int64), 1 << bits, [columns])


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
