"""Drawing items without replacement, from each user's own stream of random numbers.

People keep results that were sampled with a seed, so what a key draws must never change.
"""

import numpy as np

from rankgauge._core.hashing import Hashes, mixed
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._match.backends.scorer import Cells

_STEP = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's


class Urn:
    """Each draw takes one of the places that are left, with a chance in proportion to its weight."""

    def __init__(self, order: Ints, weights: Ints | None) -> None:
        """`order` has every place, in an order that all systems share. `weights` is by place."""
        self.holds = np.ones(len(order), bool) if weights is None else weights > 0
        self._places = order[self.holds[order]]
        self._weights = None if weights is None else weights[self._places]
        self._ends = None if self._weights is None else np.cumsum(self._weights).astype(np.uint64)

    def __len__(self) -> int:
        return len(self._places)

    def n_left(self, barred: Lists) -> Ints:
        return len(self) - barred.count(self.holds[barred.items.keys])

    def draw(self, keys: Hashes, n: int, barred: Lists) -> Lists:
        """Return `n` places for each key, none of them barred. There must be that many left."""
        drawn = self._first_new(keys, n, barred, n + n // 4 + 8)
        # A longer stretch of the same stream begins with the same items.
        if len(short := np.flatnonzero(drawn[:, -1] == EMPTY)):
            drawn[short] = self._first_new(keys[short], n, barred.take(short), 8 * n + 64)
        for row in np.flatnonzero(drawn[:, -1] == EMPTY).tolist():
            self._fill(drawn[row], keys[row : row + 1], barred.cut(row, row + 1).items.keys)
        return Cells.of_matrix(drawn).as_lists(barred.users)

    def _first_new(self, keys: Hashes, n: int, barred: Lists, length: int) -> Ints:
        """Draw with replacement, and pass over repeats and barred places. A row may come up short."""
        numbers = _stream(keys, length)
        if self._ends is None:
            at = (numbers % np.uint64(len(self))).view(np.int64)
        else:
            at = np.searchsorted(self._ends, numbers % self._ends[-1], "right")
        places = self._places[at]
        tried = Cells.of_matrix(places).as_lists(barred.users)
        new = (tried.is_first(None) & (barred.find(tried)[0] < 0)).reshape(places.shape)
        count = new.cumsum(axis=1)
        new &= count <= n
        drawn = np.full((len(keys), n), EMPTY, np.int64)
        drawn[np.arange(n, dtype=np.int64) < count[:, -1:]] = places[new]
        return drawn

    def _fill(self, drawn: Ints, key: Hashes, barred: Ints) -> None:
        """Where little is left, let every item wait an exponential time, and take the earliest."""
        share = ((_stream(~key, len(self))[0] >> np.uint64(11)) + 0.5) / 2**53
        waits = -np.log(share) / (1 if self._weights is None else self._weights)
        waits[np.isin(self._places, np.concatenate([barred, drawn]))] = np.inf
        lacking = np.flatnonzero(drawn == EMPTY)
        drawn[lacking] = self._places[np.argsort(waits, kind="stable")[: len(lacking)]]


def _stream(keys: Hashes, length: int) -> Hashes:
    return mixed(keys[:, None] + np.arange(length, dtype=np.uint64) * _STEP)
