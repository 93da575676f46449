"""Ranks from blocks of scores, a whole row for each user, without sorting the rows."""

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints, Reals
from rankgauge._match.models.candidates import RankableItems
from rankgauge._metrics.batch import Found, Shown

_CELLS, _MOST_CELLS = 1 << 22, 1 << 25
_MANY = 64  # from this many truth items on, sorting a row beats counting for each
_NO_ITEM = np.iinfo(np.int64).max


def rows_per_block(n_items: int) -> int:
    """Keep a block near the cache's size, but tall enough for a matrix product to be fast."""
    return max(min(_CELLS // n_items, 1024), min(_MOST_CELLS // n_items, 32), 1)


def prepared(block: Reals, seen: Lists, float32: bool) -> Reals:
    """Hide the seen places in the block itself, and round a copy of it if asked."""
    block[seen.rows, seen.items.keys] = np.nan
    with np.errstate(over="ignore"):
        return block.astype(np.float32, copy=False) if float32 else block


def found_in(block: Reals, truth: Lists, priority: Ints) -> Found:
    """Rank the truth's places, of which empty and hidden ones are not found."""
    places = truth.items.keys
    ranked = (places != EMPTY) & ~np.isnan(block[truth.rows, places])
    counts = np.empty((3, len(places)), np.int64)
    is_many = (truth.lengths >= _MANY)[truth.rows]
    if (few := ranked & ~is_many).any():
        counts[:, few] = kernels.count(block, truth.where(few).offsets, places[few], priority)
    if (many := ranked & is_many).any():
        from rankgauge._core.kernels.fallback import count

        counts[:, many] = count(block, truth.where(many).offsets, places[many], priority)
    entry = np.flatnonzero(ranked)
    return in_order(Found(truth.rows[entry], entry, *counts[:, entry]))


def found_among_equals(truth: Lists, seen: Lists, priority: Ints) -> Found:
    """Rank the truth's places for users to whom every item scores the same."""
    entry = np.flatnonzero((truth.items.keys != EMPTY) & (seen.find(truth)[0] < 0))
    user, own, n = truth.rows[entry], priority[truth.items.keys[entry]], len(priority)
    hidden = np.sort(seen.rows * n + priority[seen.items.keys])
    rank = own + 1 - (np.searchsorted(hidden, user * n + own) - seen.offsets[user])
    return Found(user, entry, rank, np.zeros_like(rank), n - seen.lengths[user])


def in_order(found: Found) -> Found:
    return found.at(np.lexsort((found.rank, found.user)))


class Best:
    """The best `k` scores of each of some users so far; see the `scan` kernel."""

    def __init__(self, n_users: int, k: int, dtype: np.dtype[np.floating]) -> None:
        self.scores = np.full((n_users, k), -np.inf, dtype)
        self.priorities = np.full((n_users, k), _NO_ITEM)

    @classmethod
    def of(cls, block: Reals, k: int, priority: Ints) -> "Best":
        best, none = cls(len(block), k, block.dtype), np.empty(0, np.int64)
        users = np.arange(len(block))
        kernels.scan(block, users, priority, none, none, 0, best.scores, best.priorities)
        return best

    def lists(self, users: Ids, by_priority: Ints) -> Lists:
        """Return each user's places, best first. Empty slots fill up a list that is short."""
        offsets = np.arange(len(users) + 1) * self.scores.shape[1]
        priorities, scores = self.priorities.ravel(), self.scores.ravel().astype(np.float64)
        ranked = offsets, Ids.of_keys(priorities), scores, TieOrder.VALUE_ASCENDING
        order = kernels.place(*ranked, offsets, np.arange(len(scores)))[1]
        places = by_priority.take(priorities[order], mode="clip")
        places[priorities[order] == _NO_ITEM] = EMPTY
        return Lists(users, offsets, Ids.of_keys(places), scores[order])


def shown_of(best: Lists, rankable: RankableItems) -> Shown:
    at = np.flatnonzero(best.items.keys != EMPTY)
    user = best.rows[at]
    rank = at - best.offsets[user] + 1
    return Shown(user, rank, rankable.ids[best.items.keys[at]], np.ones(len(at), bool))
