"""Finding one user's items in that user's list, and their ranks."""

import numpy as np

from rankgauge._core.kernels.fallback.group import search
from rankgauge._core.kernels.fallback.ids import codes, values
from rankgauge._core.kernels.layout import ABSENT, ALMOST, EMPTY, Column, TieOrder
from rankgauge._core.types import Bools, Floats, Ints


def find(
    offsets: Ints, items: Column, scores: Floats | None, wanted_offsets: Ints, wanted: Column
) -> tuple[Ints, Ints, Ints]:
    """Look each row's wanted ids up in the same row of the lists.

    Return each wanted id's position in `items` (of a repeated item: the first with its best score),
    or else ALMOST or ABSENT; then, per row, the number of empty slots and of surplus repeats.
    The compiled kernel reads `items.narrow` where there is one, and leaves `items.keys` unmade.
    """
    n = len(offsets) - 1
    row, wanted_row = _rows(offsets), _rows(wanted_offsets)
    filled = items.keys != EMPTY
    have, want = _pairs(n, row, wanted_row, *codes(items, wanted))
    have[~filled] = -1
    bits = len(have).bit_length()
    if have.max(initial=0) < 2 ** (62 - bits):  # sorting values is far faster than argsort
        order = np.sort(have << bits | np.arange(len(have), dtype=np.int64)) & (2**bits - 1)
    else:
        order = np.argsort(have, kind="stable")
    ordered = have[order]
    surplus = order[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0)]
    if scores is not None and len(surplus):
        order = np.lexsort((-scores, have))
    position = np.append(order, ABSENT)[search(ordered, want)]
    if items.spans is not None or wanted.spans is not None:
        have, want = _pairs(n, row, wanted_row, items.keys, wanted.keys)
        position[(position < 0) & np.isin(want, have[filled])] = ALMOST
    return position, np.bincount(row[~filled], minlength=n), np.bincount(row[surplus], minlength=n)


def place(
    offsets: Ints,
    items: Column,
    scores: Floats | None,
    ties: int,
    wanted_offsets: Ints,
    position: Ints,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Rank the found positions within their lists: by score, or as they stand without scores.

    For each, by row and then rank, return its row, its index in `position`, its rank from 1, the
    number of better scores, and the number of equal ones, its own included.
    """
    entry = np.flatnonzero(position >= 0)
    at = position[entry]
    first, tied = at, np.ones(len(at), np.int64)
    if scores is not None and len(at):
        order, starts = _order(_rows(offsets), items, scores, ties)
        sorted_at = np.empty_like(order)
        sorted_at[order] = np.arange(len(order), dtype=np.int64)
        at = sorted_at[at]
        block = np.searchsorted(starts, at, side="right") - 1
        first, tied = starts[block], np.diff(starts, append=len(order))[block]
    by_rank = np.argsort(at)
    entry = entry[by_rank]
    row = _rows(wanted_offsets)[entry]
    return row, entry, at[by_rank] - offsets[row] + 1, first[by_rank] - offsets[row], tied[by_rank]


def contradicts(offsets: Ints, ranks: Floats, scores: Floats) -> Bools:
    """Say for each row whether an item has a lower score than one with a larger rank."""
    row = _rows(offsets)
    same_row = row[1:] == row[:-1]
    if (same_row & (ranks[1:] <= ranks[:-1])).any():
        scores = scores[np.lexsort((-scores, ranks, row))]
    rising = same_row & (scores[1:] > scores[:-1])
    return np.bincount(row[1:][rising], minlength=len(offsets) - 1) > 0


def _rows(offsets: Ints) -> Ints:
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int64), np.diff(offsets))


def _pairs(n: int, row: Ints, other_row: Ints, code: Ints, other: Ints) -> tuple[Ints, Ints]:
    """Make one number of each (row, code), on both sides alike."""
    both = np.concatenate((code, other))
    low, high = int(both.min(initial=0)), int(both.max(initial=0))
    if (high - low + 1) * max(n, 1) >= 2**62:
        both = np.unique(both, return_inverse=True)[1]
        low, high = 0, len(both)
    both -= low
    width = high - low + 1
    return row * width + both[: len(code)], other_row * width + both[len(code) :]


def _order(row: Ints, items: Column, scores: Floats, ties: int) -> tuple[Ints, Ints]:
    """Sort every list. Return the order, and where each block of equal scores starts in it."""
    order = np.arange(len(row), dtype=np.int64)
    new_row = row[1:] != row[:-1]
    if (~new_row & (scores[1:] > scores[:-1])).any():
        order = np.lexsort((-scores, row))
        scores = scores[order]
    opens = np.append(True, new_row | (scores[1:] != scores[:-1]))
    shared = np.flatnonzero(~(opens & np.append(opens[1:], True)))
    if ties != TieOrder.INPUT and len(shared):
        ids = values(items, order[shared])
        if ties == TieOrder.TEXT_DESCENDING:
            ascending = sorted(set(ids), key=lambda x: x if isinstance(x, bytes) else b"%d" % x)
        else:
            ascending = sorted(set(ids), key=lambda x: (isinstance(x, bytes), x))
        sign = 1 if ties == TieOrder.VALUE_ASCENDING else -1
        priority = {id_: sign * at for at, id_ in enumerate(ascending)}
        within = np.lexsort(
            (
                np.array([priority[x] for x in ids], np.int64),
                np.cumsum(opens, dtype=np.int64)[shared],
            )
        )
        order[shared] = order[shared][within]
    return order, np.flatnonzero(opens)
