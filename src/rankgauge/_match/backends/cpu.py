"""A factor model on the CPU: each user's best items, without scoring most of the rest."""

from collections.abc import Callable
from threading import Event

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.backends.blocks import Best, Blocks, precision_of, rows_per_block
from rankgauge._match.backends.scorer import Cells, Ties

# A tile of scores stays in cache between being made and being scanned. Its shape decides how the
# product rounds, so it must not depend on the number of threads.
TILE_USERS, TILE_ITEMS = 256, 512
_DEEPEST = 1024  # for larger cutoffs, counting better scores is faster than keeping the best
_ROWS_AT_ONCE = 1 << 12


class NotFinite(Exception):
    """A vector has NaN or infinity. The arguments: "user" or "item", and which of those asked for."""


class Tiles(Blocks):
    """The items stand by falling norm, and the bias is their last factor."""

    def __init__(
        self,
        factors: tuple[Reals, Reals, Reals | None],
        rows: Ints,
        columns: Ints,
        rounds: bool,
        stopped: Event,
    ) -> None:
        """Prepare for these rows and columns. `rounds` says that some `Ties` will have float32."""
        self._users, self._items, self._bias = factors
        self._stopped, self._dtype = stopped, precision_of(*(x for x in factors if x is not None))
        self.deepest_top = 0 if rounds and self._dtype != np.float32 else _DEEPEST
        # Larger batches hold the GIL less, but there must be enough to go round the threads.
        self.most_rows = TILE_USERS * (8 if len(rows) >= 64 * TILE_USERS else 4)
        self._user_norms = np.zeros(len(self._users))
        self._user_norms[rows] = _norms(self._of_users, rows, "user")
        norms, limits = _norms(self._of_items, columns, "item"), np.finfo(self._dtype)
        with np.errstate(over="ignore"):
            if not self._user_norms.max(initial=0) * norms.max(initial=0) < float(limits.max) / 2:
                raise OverflowError(self._dtype)
        self._order = np.argsort(-norms)  # the column at each place
        self._places = np.empty(len(columns), np.int64)
        self._places[self._order] = np.arange(len(columns))
        self._sorted = self._of_items(columns[self._order])
        width = self._sorted.shape[1]
        # A computed score may pass |u| |v| by its rounding, which is at most this much.
        self._reach = norms[self._order[::TILE_ITEMS]] * (1 + 4 * (width + 2) * float(limits.eps))
        self._underflow = float(limits.tiny) * (width + 1)

    def block(self, rows: Ints, hidden: Cells) -> Reals:
        """Its columns are places, so whatever is asked of it is renumbered first."""
        block = self._of_users(rows) @ self._sorted.T
        block[hidden.rows, self._places[hidden.columns]] = np.nan
        return block

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        if k > self.deepest_top + 1 and len(rows) <= rows_per_block(len(self._order)):
            return super().top(rows, k, hidden, self._by_place(ties))
        users = self._of_users(rows)
        best, is_blank = Best(len(rows), k, self._dtype), ~users.any(axis=1)
        self._scan(rows, np.flatnonzero(~is_blank), users, hidden, self._by_place(ties), best)
        for at in in_parts(np.flatnonzero(is_blank), rows_per_block(len(self._order))):
            own = hidden.take(at)[0]  # among equal scores, only the first few can be the best
            n = min(k + np.diff(own.offsets).max(), len(self._order))
            zeros = np.zeros((len(at), n + 1), self._dtype)
            zeros[own.rows, np.minimum(ties.priority[own.columns], n)] = zeros[:, n] = np.nan
            first = Best.of(zeros, k, np.arange(n + 1, dtype=np.int64))
            best.scores[at], best.priorities[at] = first.scores, first.priorities
        return best.in_order(ties)

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        counts, n = np.empty((3, len(targets.columns)), np.int64), len(self._order)
        is_blank = ~self._of_users(rows).any(axis=1)
        for at in in_parts(np.flatnonzero(~is_blank), rows_per_block(n)):
            if self._stopped.is_set():
                return np.ones_like(counts)  # nobody waits for it
            own, where = targets.take(at)
            own = own._replace(columns=self._places[own.columns])
            counts[:, where] = super().ranks(
                rows[at], own, hidden.take(at)[0], self._by_place(ties)
            )
        # Every score of a user whom training never saw is 0, so the priorities alone decide.
        (own, where), unseen = targets.take(at := np.flatnonzero(is_blank)), hidden.take(at)[0]
        user, priority = own.rows, ties.priority[own.columns]
        gone = np.sort(unseen.rows * n + ties.priority[unseen.columns])
        before = np.searchsorted(gone, user * n + priority) - unseen.offsets[user]
        counts[:, where] = priority + 1 - before, 0 * user, n - np.diff(unseen.offsets)[user]
        return counts

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        users, user, scores = self._of_users(rows), cells.rows, np.empty(len(cells.columns))
        for at in in_parts(np.arange(len(scores)), _ROWS_AT_ONCE):
            items = self._sorted[self._places[cells.columns[at]]]
            scores[at] = np.einsum("ij,ij->i", users[user[at]], items)
        return scores

    def _scan(
        self, rows: Ints, active: Ints, users: Reals, hidden: Cells, ties: Ties, best: Best
    ) -> None:
        tiles, columns = np.divmod(self._places[hidden.columns], TILE_ITEMS)
        bounds, (seen_user, seen_column) = kernels.bucket(
            tiles, len(self._reach), [[hidden.rows, columns]]
        )
        users, norms = users[active], self._user_norms[rows[active]]
        slot = np.full(len(rows), -1, np.int64)
        slot[active] = np.arange(len(active))
        space = np.empty(TILE_USERS * TILE_ITEMS, users.dtype)
        for number, reach in enumerate(self._reach):
            # A user is done once no later item can reach their k-th score.
            going = norms * reach + self._underflow >= best.scores[active, 0]
            if not going.all():
                slot[active] = np.where(going, np.cumsum(going) - 1, -1)
                active, users, norms = active[going], users[going], norms[going]
            if self._stopped.is_set() or not len(active):
                break
            places = slice(number * TILE_ITEMS, (number + 1) * TILE_ITEMS)
            items, priorities = self._sorted[places].T, ties.priority[places]
            in_tile = slice(bounds[number], bounds[number + 1])
            gone = slot[seen_user[in_tile]], seen_column[in_tile]
            for first in range(0, len(active), TILE_USERS):
                part = slice(first, first + TILE_USERS)
                who = active[part]
                tile = space[: len(who) * len(priorities)].reshape(len(who), -1)
                np.matmul(users[part], items, out=tile)
                kernels.scan(tile, who, priorities, *gone, first, best.scores, best.priorities)

    def _by_place(self, ties: Ties) -> Ties:
        return ties._replace(priority=ties.priority[self._order])

    def _of_users(self, rows: Ints) -> Reals:
        return self._gathered(self._users, rows, 1)

    def _of_items(self, columns: Ints) -> Reals:
        return self._gathered(
            self._items, columns, 0 if self._bias is None else self._bias[columns]
        )

    def _gathered(self, factors: Reals, at: Ints, last: Reals | int) -> Reals:
        if self._bias is None:
            return np.ascontiguousarray(factors[at], self._dtype)
        vectors = np.empty((len(at), factors.shape[1] + 1), self._dtype)
        vectors[:, :-1], vectors[:, -1] = factors[at], last
        return vectors


def _norms(gather: Callable[[Ints], Reals], at: Ints, side: str) -> Floats:
    """Return upper bounds of the vectors' lengths."""
    parts = map(gather, in_parts(at, _ROWS_AT_ONCE))
    squares = np.concatenate([[], *(np.einsum("ij,ij->i", x, x, dtype=np.float64) for x in parts)])
    for bad in np.flatnonzero(~np.isfinite(squares)):
        raise NotFinite(side, bad)
    norms: Floats = np.sqrt(squares + 1e-300)  # which covers squares too small for a float64
    return norms
