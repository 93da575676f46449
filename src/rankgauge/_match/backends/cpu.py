"""A factor model on the CPU: each user's best items, without scoring most of the rest."""

import math
from collections.abc import Callable
from threading import Event

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import PANEL, ByPanel, Search, Vectors
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Floats, Ints, Reals
from rankgauge._match.backends.blank import blank_ranks, blank_top
from rankgauge._match.backends.blocks import Blocks, precision_of, ranks_in, rows_per_block
from rankgauge._match.backends.scorer import Cells, Ties
from rankgauge._match.backends.screen import Screen

# A tile of scores stays in cache between being made and being sifted. It has whole panels.
TILE_USERS, TILE_ITEMS = 256, 512
_DEEPEST = 1024  # for larger cutoffs, counting better scores is faster than keeping the best
_ROWS_AT_ONCE = 1 << 11
_KEPT_AT_ONCE = 1 << 16  # best items, of all users who search together, that fit the cache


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
        # Larger batches hold the GIL less, but there must be enough to go round the threads, and
        # their vectors must stay in the cache.
        tiles = min(8 if len(rows) >= 64 * TILE_USERS else 4, 1024 // (self._items.shape[1] + 1))
        self.most_rows = TILE_USERS * max(tiles, 1)
        self._user_norms = np.zeros(len(self._users))
        self._user_norms[rows] = _norms(self._of_users, rows, "user")
        norms, limits = _norms(self._of_items, columns, "item"), np.finfo(self._dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            if not self._user_norms.max(initial=0) * norms.max(initial=0) < float(limits.max) / 2:
                raise OverflowError(self._dtype)
        self._order = np.argsort(-norms)  # the column at each place
        self._places = np.empty(len(columns), np.int64)
        self._places[self._order] = np.arange(len(columns), dtype=np.int64)
        self._sorted, self._norms = self._of_items(columns[self._order]), norms[self._order]
        self._original = _originals(self._sorted, self._norms)
        width = self._sorted.shape[1]
        self._rounding = sum_rounding(width, float(limits.eps))
        self._underflow = float(limits.tiny) * (width + 1)
        self._priorities = self._places, self._places
        self._screen = Screen.if_useful(len(rows), *self._sorted.shape)

    def block(self, rows: Ints, hidden: Cells) -> Reals:
        """Its columns are places, so whatever is asked of it is renumbered first."""
        block = self._of_users(rows) @ self._sorted.T
        block[hidden.rows, self._places[hidden.columns]] = np.nan
        return block

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        return self._top(rows, k, np.full(len(rows), -np.inf, np.float64), hidden, ties)

    def top_for(
        self, rows: Ints, k: int, targets: Cells, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        return self._top(rows, k, targets, hidden, ties)

    def top_from(
        self, rows: Ints, k: int, bars: Floats, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        return self._top(rows, k, bars.copy(), hidden, ties)

    def _top(
        self, rows: Ints, k: int, goal: Cells | Floats, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        """`goal` is each row's targets, or the bar from which its search starts."""
        if k > self.deepest_top + 1 and len(rows) <= rows_per_block(len(self._order)):
            return super().top(rows, k, hidden, self._by_place(ties))
        search = self._start(rows, k, goal, ties)
        is_blank = ~search.vectors.users.any(axis=1)
        by_panel = self._by_panel(hidden)
        packed = None if self._screen is None else self._screen.packed_users(search)
        for active in in_parts(np.flatnonzero(~is_blank), max(_KEPT_AT_ONCE // k, 96)):
            self._search(search, packed, by_panel, active)
        columns, scores = kernels.outcome(search, ties.by_priority)
        for at in in_parts(np.flatnonzero(is_blank), rows_per_block(len(self._order))):
            columns[at], scores[at] = blank_top(k, hidden.take(at)[0], ties)
        return Cells.of_matrix(columns), scores.ravel()

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        return self._ranks(rows, targets, hidden, ties, None)

    def tied_ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        scores = np.zeros(len(rows))
        scores[targets.rows] = self.pairs(rows, targets)
        return self._ranks(rows, targets, hidden, ties, scores)

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        return kernels.dots(self._vectors(rows), cells.rows, self._places[cells.columns])

    def _ranks(
        self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties, tied_at: Floats | None
    ) -> Ints:
        counts, n = np.empty((3, len(targets.columns)), np.int64), len(self._order)
        is_blank = ~self._of_users(rows).any(axis=1)
        for at in in_parts(np.flatnonzero(~is_blank), rows_per_block(n)):
            if self._stopped.is_set():
                return np.ones_like(counts)  # nobody waits for it
            block, (own, where) = self.block(rows[at], hidden.take(at)[0]), targets.take(at)
            if tied_at is not None:
                kernels.settle(self._vectors(rows[at]), block, tied_at[at])
            own = own._replace(columns=self._places[own.columns])
            counts[:, where] = ranks_in(block, own, self._by_place(ties))
            del block  # so that the next one can have its memory
        own, where = targets.take(at := np.flatnonzero(is_blank))
        counts[:, where] = blank_ranks(own, hidden.take(at)[0], ties)
        return counts

    def _start(self, rows: Ints, k: int, goal: Cells | Floats, ties: Ties) -> Search:
        vectors, n = self._vectors(rows), len(rows)
        best = (
            np.full((n, k), -np.inf, np.float64),
            np.zeros((n, k), np.int64),
            np.zeros(n, np.int64),
        )
        priority = self._by_place(ties).priority
        if not isinstance(goal, Cells):
            return Search(vectors, priority, *best, goal, None, None)
        scores = kernels.dots(vectors, user := goal.rows, self._places.take(goal.columns))
        np.minimum.at(bars := np.full(n, np.inf, np.float64), user, scores)
        return Search(vectors, priority, *best, bars, goal.offsets, scores)

    def _search(self, search: Search, packed: object, hidden: ByPanel, active: Ints) -> None:
        """Take users through the items until each is done, by the screen wherever it pays."""
        place, screen = 0, self._screen
        while place < len(self._order) and len(active) and not self._stopped.is_set():
            if screen is not None and place >= screen.pays_from:
                active, place = screen.advance(search, packed, hidden, active, place)
            else:
                active, place = self._advance(search, hidden, active, place)

    def _advance(
        self, search: Search, hidden: ByPanel, active: Ints, place: int
    ) -> tuple[Ints, int]:
        """Sift one tile of items. Return the users who are still active, and the next place."""
        reach = search.vectors.user_norms[active] * self._norms[place] * (1 + self._rounding)
        active = active[reach + self._underflow >= search.bars[active]]
        items = self._sorted[place : place + TILE_ITEMS].T
        stop, slot = place + items.shape[1], np.full(len(search.bars), -1, np.int64)
        slot[active] = np.arange(len(active), dtype=np.int64)
        near = slice(hidden.offsets[place // PANEL], hidden.offsets[(stop - 1) // PANEL + 1])
        rows, columns = slot[hidden.users[near]], hidden.places[near] - place
        space = np.empty((TILE_USERS, items.shape[1]), self._dtype)
        for first in range(0, len(active), TILE_USERS):
            who, users = active[first : first + TILE_USERS], search.vectors.users
            users = (
                users[who[0] : who[-1] + 1] if who[-1] - who[0] < len(who) else users.take(who, 0)
            )
            tile = np.matmul(users, items, out=space[: len(who)])
            kernels.sift(search, tile, who, place, rows - first, columns)
        return active, stop

    def _by_panel(self, hidden: Cells) -> ByPanel:
        places, n_panels = self._places.take(hidden.columns), len(self._order) // PANEL + 1
        offsets, cells = kernels.bucket(places // PANEL, n_panels, [[hidden.rows, places]])
        return ByPanel(offsets, *cells)

    def _vectors(self, rows: Ints) -> Vectors:
        sides = self._of_users(rows), self._sorted, self._user_norms[rows], self._norms
        return Vectors(*sides, self._original, self._rounding, self._underflow)

    def _by_place(self, ties: Ties) -> Ties:
        known = self._priorities  # every batch asks for the same, in a time that grows with items
        if known[0] is not ties.priority:
            known = self._priorities = ties.priority, ties.priority.take(self._order)
        return ties._replace(priority=known[1])

    def _of_users(self, rows: Ints) -> Reals:
        return self._gathered(self._users, rows, 1)

    def _of_items(self, columns: Ints) -> Reals:
        return self._gathered(
            self._items, columns, 0 if self._bias is None else self._bias[columns]
        )

    def _gathered(self, factors: Reals, at: Ints, last: Reals | int) -> Reals:
        if len(at) > 1 and at[-1] - at[0] == len(at) - 1 and (at[1:] > at[:-1]).all():
            own = factors[at[0] : at[-1] + 1]
        elif factors.flags.c_contiguous and factors.flags.aligned:
            own = factors.take(at, axis=0)  # faster, but would first copy any other matrix whole
        else:
            own = factors[at]
        if self._bias is None:
            return np.require(own, self._dtype, ["C", "A", "E"])
        vectors = np.empty((len(at), factors.shape[1] + 1), self._dtype)
        vectors[:, :-1], vectors[:, -1] = own, last
        return vectors


def sum_rounding(width: int, eps: float) -> float:
    """Say how far a matrix product and `dots` may differ, as a share of the two norms."""
    # In any order, a sum of n products is within (1 + eps / 2) ** n - 1 of |u| |v| from its true
    # value. BLAS may add in one chain, and `dots` adds in 16; the rest covers norms and bars.
    additions = width + (width // 16 + 4 + width % 16) + 8
    return math.expm1(additions * eps / 2) + 1e-15 * width


def _norms(gather: Callable[[Ints], Reals], at: Ints, side: str) -> Floats:
    """Return upper bounds of the vectors' lengths."""
    parts = map(gather, in_parts(at, _ROWS_AT_ONCE))
    squares = np.concatenate([[], *map(kernels.squares, parts)])
    norms: Floats = np.sqrt(squares + 1e-300)  # which covers squares too small for a float64
    for part in in_parts(np.flatnonzero(~np.isfinite(squares)), _ROWS_AT_ONCE):
        vectors = gather(at[part])
        for bad in part[~np.isfinite(vectors).all(axis=1)]:
            raise NotFinite(side, bad)
        with np.errstate(over="ignore"):  # only the squares were too large
            norms[part] = np.linalg.norm(vectors * 2.0**-600, axis=1) * 2.0**600
    return norms


def _originals(items: Reals, norms: Floats) -> Ints:
    """Give each place the first of its run of equal vectors."""
    original = np.arange(len(items), dtype=np.int64)
    for at in in_parts(np.flatnonzero(norms[1:] == norms[:-1]), _ROWS_AT_ONCE):
        original[at[(items[at] == items[at + 1]).all(axis=1)] + 1] = 0
    return np.maximum.accumulate(original)
