"""Which rows are test. Arrays in and a mask out; nothing here words an error."""

import math
from fractions import Fraction

import numpy as np

from rankgauge._core.hashing import mixed, seeded, stable
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.types import Bools, Ints

_BLOCK = 1 << 16  # rows whose temporaries stay in the cache
_SAMPLE = 1 << 16
_LOWEST = np.iinfo(np.int64).min


def numbered(ids: Ids) -> tuple[Ints, int]:
    """Return a number below n for each id, and n. Small integers are their own numbers."""
    if ids.spans is None and (top := int(ids.keys.view(np.uint64).max())) < len(ids):
        return ids.keys, top + 1
    numbers, firsts = kernels.factorize(ids)
    return numbers, len(firsts)


def core_rows(users: Ids, items: Ids, least: int) -> Ints:
    """Return the rows that remain once every user and item has at least so many."""
    rows = np.arange(len(users), dtype=np.int64)
    user, item = numbered(users)[0], numbered(items)[0]
    while len(rows):
        stays = (np.bincount(user) >= least)[user] & (np.bincount(item) >= least)[item]
        if stays.all():
            break
        rows, user, item = rows[stays], user[stays], item[stays]
    return rows


def cut_for(times: Ints, share: Fraction) -> int:
    """Return the first time that is not below the quantile at 1 - share."""
    place = math.ceil((1 - share) * (len(times) - 1))
    if len(times) > 16 * _SAMPLE:
        # A sample brackets the answer, so one pass leaves few values to select from.
        sample = np.sort(times[np.random.default_rng(0).integers(len(times), size=_SAMPLE)])
        near = place * _SAMPLE // len(times) + np.array([-1, 1]) * 3 * math.isqrt(_SAMPLE)
        low, high = sample.take(near, mode="clip")
        below, between = 0, []
        for start in range(0, len(times), _BLOCK):
            block = times[start : start + _BLOCK]
            reached = block >= low
            below += len(block) - int(np.count_nonzero(reached))
            between.append(block.compress(reached & (block <= high)))
        if 0 <= place - below < sum(map(len, between)):
            times, place = np.concatenate(between), place - below
    return int(np.partition(times, place)[place])


def last_rows(users: Ids, times: Ints | None, n: int) -> Bools:
    """Mark each user's last n rows, but never all. Among equal times, a later row is later."""
    user, n_users = numbered(users)
    times = np.arange(len(user), dtype=np.int64) if times is None else times
    counts = np.bincount(user, minlength=n_users)
    rows = _late_rows(user, n_users, times, n)
    if n == 1:  # each user's rows here have one time
        last = np.zeros(n_users, np.int64)
        np.maximum.at(last, user[rows], rows)
        rows = last[counts > 1]
    else:
        rows = rows[np.argsort(times[rows], kind="stable")]
        offsets, (rows,) = kernels.bucket(user[rows], n_users, [[rows]])
        firsts = offsets[1:] - np.minimum(counts - 1, n)
        rows = rows[np.arange(len(rows), dtype=np.int64) >= np.repeat(firsts, np.diff(offsets))]
    marked = np.zeros(len(user), bool)
    marked[rows] = True
    return marked


def _late_rows(user: Ints, n_users: int, times: Ints, n: int) -> Ints:
    """Return a few rows among which are each user's last n, so that the others need no sorting.

    Rows are dealt to n hands. The last times of a user's hands are those of n different rows, so no
    row before the earliest of them can be among the last n.
    """
    if n * n_users > len(user):
        return np.arange(len(user), dtype=np.int64)
    latest = np.full((n, n_users), _LOWEST, np.int64)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(user), _BLOCK)]
    for block in blocks:
        for hand in range(min(n, _BLOCK)):
            np.maximum.at(latest[hand], user[block][hand::n], times[block][hand::n])
    bar = latest.min(axis=0)
    return np.concatenate(
        [np.flatnonzero(times[at] >= bar.take(user[at])) + at.start for at in blocks]
    )


def random_rows(users: Ids, items: Ids, share: Fraction, seed: int) -> Bools:
    """Mark the rows of a share of each user's items: the nearest number, but one and never all.

    An item's draw is a hash of the seed, the user and itself, so its repeats stay together.
    """
    draws = mixed(seeded(users, seed, "split") ^ stable(items)).view(np.int64)
    user, n_users = numbered(users)
    order = np.argsort(draws)
    offsets, (order, draws) = kernels.bucket(user[order], n_users, [[order, draws[order]]])
    lengths = np.diff(offsets)
    is_new = np.append(True, draws[1:] != draws[:-1])
    is_new[offsets[:-1][lengths > 0]] = True
    before = np.append(0, np.cumsum(is_new))  # distinct pairs before each row
    sizes, kinds = np.unique(np.diff(before[offsets]), return_inverse=True)
    taken = [min(max(int(share * n + Fraction(1, 2)), 1), n - 1) for n in sizes.tolist()]
    marked = np.empty(len(user), bool)
    marked[order] = before[1:] <= np.repeat(before[offsets[:-1]] + np.array(taken)[kinds], lengths)
    return marked
