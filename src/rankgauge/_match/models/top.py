"""The best items of each user under a factor model, without scoring most of the rest."""

from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.models.blocks import Best
from rankgauge._match.models.factors import Factors

# A tile of scores stays in cache between being made and being scanned. Its shape decides how the
# product rounds, so it must not depend on the number of threads.
TILE_USERS, TILE_ITEMS = 256, 512
_ROWS_AT_ONCE = 1 << 12


class Vectors:
    """A factor model's vectors, with the items by falling norm and the bias as a last factor."""

    def __init__(self, model: Factors, rows: Ints, users: Ids, columns: Ints, items: Ids) -> None:
        self._model = model
        self._user_norms = np.zeros(len(model._users))
        self._user_norms[rows] = _norms(self.of_users, rows, "user_factors", users)
        norms = _norms(self._of_items, columns, "item_factors or item_bias", items)
        limits = np.finfo(model._dtype)
        with np.errstate(over="ignore"):
            largest = self._user_norms.max(initial=0) * norms.max(initial=0)
        if not largest < float(limits.max) / 2:
            raise InputError(
                f"The factors are so large that their products overflow {model._dtype}. Has the "
                "training diverged?"
            )
        order = np.argsort(-norms)
        self.columns = columns[order]
        self.items = self._of_items(self.columns)
        # A computed score may pass |u| |v| by its rounding, which is at most this much.
        self._reach = norms[order][::TILE_ITEMS] * (
            1 + 4 * (self.items.shape[1] + 2) * float(limits.eps)
        )
        self._underflow = float(limits.tiny) * (self.items.shape[1] + 1)

    def of_users(self, rows: Ints) -> Reals:
        return self._gathered(self._model._users, rows, 1)

    def _of_items(self, columns: Ints) -> Reals:
        bias = self._model._bias
        return self._gathered(self._model._items, columns, 0 if bias is None else bias[columns])

    def _gathered(self, factors: NDArray[Any], at: Ints, last: Any) -> Reals:
        if self._model._bias is None:
            return np.ascontiguousarray(factors[at], self._model._dtype)
        vectors = np.empty((len(at), factors.shape[1] + 1), self._model._dtype)
        vectors[:, :-1], vectors[:, -1] = factors[at], last
        return vectors

    def is_blank(self, rows: Ints) -> NDArray[np.bool_]:
        """Mark the users whose every score is 0, as it is for one whom training never saw."""
        return np.asarray(~self.of_users(rows).any(axis=1))

    def block(self, rows: Ints) -> Reals:
        """Score every place."""
        return self.of_users(rows) @ self.items.T

    def top(self, rows: Ints, seen: Lists, k: int, priority: Ints, stopped: Event) -> Best:
        """Find each user's best `k` places, apart from those in `seen`."""
        users, norms, n = self.of_users(rows), self._user_norms[rows], len(rows)
        best = Best(n, k, users.dtype)
        tiles, columns = seen.items.keys // TILE_ITEMS, seen.items.keys % TILE_ITEMS
        bounds, (seen_user, seen_column) = kernels.bucket(
            tiles, len(self._reach), [[seen.rows, columns]]
        )
        active, slot = np.arange(n), np.arange(n)
        space = np.empty(TILE_USERS * TILE_ITEMS, users.dtype)
        for number, reach in enumerate(self._reach):
            # A user is done once no later item can reach their k-th score.
            going = norms * reach + self._underflow >= best.scores[active, 0]
            if not going.all():
                slot[active] = np.where(going, np.cumsum(going) - 1, -1)
                active, users, norms = active[going], users[going], norms[going]
            if stopped.is_set() or not len(active):
                break
            places = slice(number * TILE_ITEMS, (number + 1) * TILE_ITEMS)
            items, priorities = self.items[places].T, priority[places]
            in_tile = slice(bounds[number], bounds[number + 1])
            hidden = slot[seen_user[in_tile]], seen_column[in_tile]
            for first in range(0, len(active), TILE_USERS):
                part = slice(first, first + TILE_USERS)
                who = active[part]
                tile = space[: len(who) * len(priorities)].reshape(len(who), -1)
                np.matmul(users[part], items, out=tile)
                kernels.scan(tile, who, priorities, *hidden, first, best.scores, best.priorities)
        return best

    def pairs(self, rows: Ints, pools: Lists) -> Floats:
        """Score each user's own few places."""
        users, scores = self.of_users(rows), np.empty(len(pools.items))
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            left, right = users[pools.rows[part]], self.items[pools.items.keys[part]]
            scores[part] = np.einsum("ij,ij->i", left, right)
        return scores


def _norms(gather: Callable[[Ints], Reals], at: Ints, name: str, ids: Ids) -> Floats:
    """Return upper bounds of the vectors' lengths, and refuse a vector that is not finite."""
    squares = np.empty(len(at))
    for start in range(0, len(at), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        vectors = gather(at[part])
        squares[part] = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    for bad in np.flatnonzero(~np.isfinite(squares)):
        raise InputError(
            f"{name} has a NaN or infinite factor in row {at[bad]}, for the id "
            f"{ids[bad : bad + 1].sample()}. Has the training diverged?"
        )
    return np.sqrt(squares + 1e-300)  # which covers squares too small for a float64
