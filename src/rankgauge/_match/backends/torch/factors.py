"""A factor model on a device. As on the CPU, a screen proposes items and `dots` decides."""

from functools import partial
from threading import Event
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rankgauge._core.threads import in_parts
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._match.backends.blank import blank_ranks, blank_top
from rankgauge._match.backends.blocks import rows_per_block
from rankgauge._match.backends.scorer import Cells, Scorer, Ties
from rankgauge._match.backends.torch.device import Device, Leaders, count, on_host, slices
from rankgauge._match.backends.torch.vectors import Product, Users, Vectors

_DEEPEST = 1024  # for larger cutoffs, better scores are counted
_FIRST_TILE = 256  # items at least. Later tiles are larger, as by then the bars are high


class TorchFactors(Scorer):
    """It takes what `Tiles` does, as arrays or tensors, and gives the same answers."""

    most_rows, complete = 1 << 13, True

    def __init__(
        self,
        factors: tuple[Any, Any, Any],
        rows: Ints,
        columns: Ints,
        rounds: bool,
        stopped: Event,
        device: str,
    ) -> None:
        self._device, self._stopped = Device(device), stopped
        self._vectors = self._device.run(partial(Vectors, factors, rows, columns, self._device))
        self._screen = self._device.run(partial(_screen_for, self._vectors))
        self.deepest_top = 0 if rounds and self._vectors.dtype != torch.float32 else _DEEPEST
        self._priorities: tuple[Ints, Tensor] | None = None

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        return self.top_for(rows, k, None, hidden, ties)

    def top_for(
        self, rows: Ints, k: int, targets: Cells | None, hidden: Cells, ties: Ties
    ) -> tuple[Cells, Floats]:
        columns, scores = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float64)
        is_blank = self._device.run(partial(self._are_blank, rows))

        def work() -> None:
            for at in in_parts(np.flatnonzero(~is_blank), self._most_users(k)):
                search = _Search(self._batch(rows, at, hidden, ties), self._screen, k)
                if targets is not None:
                    search.aim_at(targets.take(at)[0])
                while search.advance() and not self._stopped.is_set():
                    pass
                columns[at], scores[at] = search.best.on_host(ties, search.bars)

        self._device.run(work)
        for at in in_parts(np.flatnonzero(is_blank), rows_per_block(len(self._vectors))):
            columns[at], scores[at] = blank_top(k, hidden.take(at)[0], ties)
        return Cells.of_matrix(columns), scores.ravel()

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        counts = np.empty((3, len(targets.columns)), np.int64)
        is_blank = self._device.run(partial(self._are_blank, rows))

        def work() -> None:
            for at in in_parts(np.flatnonzero(~is_blank), self._most_users(1)):
                own, where = targets.take(at)
                counts[:, where] = _ranks(self._batch(rows, at, hidden, ties), own, self._stopped)

        self._device.run(work)
        own, where = targets.take(at := np.flatnonzero(is_blank))
        counts[:, where] = blank_ranks(own, hidden.take(at)[0], ties)
        return counts

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        vectors, owners = self._vectors, cells.rows
        scores = np.empty(len(owners), np.float64)

        def work() -> None:
            for part in slices(len(owners), self._most_users(1)):
                users, places = vectors.users(rows[owners[part]]), self._places(cells.columns[part])
                scores[part] = on_host(vectors.dots(users, self._device.range(len(places)), places))

        self._device.run(work)
        return scores

    def _are_blank(self, rows: Ints) -> Bools:
        parts = in_parts(rows, self._most_users(1))
        return np.concatenate(
            [on_host((self._vectors.users(x).vectors == 0).all(1)) for x in parts]
        )

    def _most_users(self, k: int) -> int:
        return max(self._device.cells // (16 * max(k, self._vectors.width, 4)), 1)

    def _places(self, columns: Ints) -> Tensor:
        return self._vectors.places[self._device.put(columns)]

    def _batch(self, rows: Ints, at: Ints, hidden: Cells, ties: Ties) -> "_Batch":
        if self._priorities is None or self._priorities[0] is not ties.priority:
            self._priorities = ties.priority, self._device.put(ties.priority)[self._vectors.order]
        return _Batch(
            self._vectors, rows[at], hidden.take(at)[0], self._priorities[1], ties.float32
        )


class _Batch:
    """Some users on the device, with what they may not be shown and the rule for ties."""

    def __init__(
        self, vectors: Vectors, rows: Ints, hidden: Cells, priority: Tensor, float32: bool
    ) -> None:
        self.vectors, self.device, self.users = vectors, vectors.device, vectors.users(rows)
        self.hidden, self.priority = self.placed(hidden), priority
        self._rounds = float32 and vectors.dtype != torch.float32

    def placed(self, cells: Cells) -> tuple[Tensor, Tensor]:
        return self.device.put(cells.rows), self.vectors.places[self.device.put(cells.columns)]

    def scores(self, user: Tensor, places: Tensor) -> Tensor:
        return self.rounded(self.vectors.dots(self.users, user, places))

    def rounded(self, scores: Tensor) -> Tensor:
        return scores.float().double() if self._rounds else scores

    def edge(self, scores: Tensor, towards: float) -> Tensor:
        """Return the score beyond which, on one side, nothing is rounded to these."""
        if not self._rounds:
            return scores
        return scores.float().nextafter(torch.full_like(scores.float(), towards)).double()

    def hidden_in(self, tile: slice) -> tuple[Tensor, Tensor]:
        user, places = self.hidden
        near = (places >= tile.start) & (places < tile.stop)
        return user[near], places[near] - tile.start


class _Search:
    """Takes users through the items. Their bars are those of the CPU's `Search`."""

    def __init__(self, batch: _Batch, screen: Product, k: int) -> None:
        self._batch, self._screen, self._k, self._place = batch, screen, k, 0
        self._active = batch.device.range(len(batch.users.norms))
        self.best = Leaders(len(self._active), k, batch.vectors.dtype, batch.device)
        # No k-th score is under its floor.
        self._floors = self.bars = self.best.scores[:, -1].clone()
        self._targets: tuple[Tensor, Tensor] | None = None
        keys = batch.hidden[0] * len(batch.vectors) + batch.hidden[1]
        self._hidden = torch.cat((keys.sort().values, keys.new_full((1,), 2**62)))

    def aim_at(self, targets: Cells) -> None:
        user, places = self._batch.placed(targets)
        self._targets = user, self._batch.scores(user, places)
        self._raise_bars(self._floors)

    def advance(self) -> bool:
        """Sift one tile of items. Say whether anything is left to do."""
        batch, screen, start = self._batch, self._screen, self._place
        reach = batch.users.norms * batch.vectors.norms[start]
        reach += batch.vectors.slack(batch.users, start, 0.0)
        active = self._active[(reach >= batch.edge(self.bars, -np.inf))[self._active]]
        if not len(active):
            return False
        size = max(3 * start, _FIRST_TILE, 4 * self._k * screen.block)
        size = min(size, screen.most_items(len(active)), len(batch.vectors) - start)
        self._active, self._place = active, start + size
        users, tile = batch.users.at(active), slice(start, start + size)
        contenders, lowest = self._contenders(users, tile)
        for user, block in batch.device.marked(contenders, screen.block):
            user, places = screen.within(users, user, block, tile, lowest)
            self._offer(active[user], places)
        self._raise_bars(self.best.scores[:, -1])
        return self._place < len(batch.vectors)

    def _contenders(self, users: Users, tile: slice) -> tuple[Tensor, Tensor]:
        """Mark the blocks that may matter, and give the screened score that an item must reach."""
        batch, active, k = self._batch, self._active, self._k
        maxima, slack = self._screen.maxima(users, tile)
        lowest = batch.edge(self.bars[active], -np.inf) - slack
        contenders = maxima >= lowest[:, None]
        if maxima.shape[1] < k or count(contenders).sum() <= 2 * k * len(active):
            return contenders, lowest
        # The best k blocks without a hidden item hold k items, which puts a floor under the k-th.
        user, places = batch.hidden_in(tile)
        row = torch.searchsorted(active, user).clamp_max(len(active) - 1)
        is_active = active[row] == user
        cells = row[is_active], places[is_active] // self._screen.block
        kept = maxima[cells]
        maxima[cells] = -np.inf
        floors = torch.full_like(self._floors, -np.inf)
        floors[active] = batch.rounded(maxima.topk(k, sorted=False).values.amin(1) - slack)
        maxima[cells] = kept
        self._raise_bars(floors)
        lowest = batch.edge(self.bars[active], -np.inf) - slack
        return maxima >= lowest[:, None], lowest

    def _offer(self, user: Tensor, places: Tensor) -> None:
        keys, scores = user * len(self._batch.vectors) + places, self._batch.scores(user, places)
        is_hidden = self._hidden[torch.searchsorted(self._hidden, keys)] == keys
        at = ((scores >= self.bars[user]) & ~is_hidden).nonzero()[:, 0]
        self.best.offer(user[at], scores[at], self._batch.priority[places[at]])

    def _raise_bars(self, floors: Tensor) -> None:
        self._floors = self.bars = torch.maximum(self._floors, floors)
        if self._targets is not None:
            user, scores = self._targets
            in_reach = scores.where(scores >= self._floors[user], np.inf)
            self.bars = torch.full_like(floors, np.inf).scatter_reduce(0, user, in_reach, "amin")


def _ranks(batch: _Batch, targets: Cells, stopped: Event) -> Ints:
    """Count by the product where it leaves no doubt, and by `dots` where it does."""
    user, places = batch.placed(targets)
    product, n_users = Product(batch.vectors), len(batch.users.norms)
    own = batch.scores(user, places)
    low, high = batch.edge(own, -np.inf), batch.edge(own, np.inf)
    above, tied, ahead = user.new_zeros(3, len(user))
    for tile in slices(len(batch.vectors), product.most_items(n_users)):
        if stopped.is_set():
            break
        scores, slack = product.maxima(batch.users, tile)
        scores[batch.hidden_in(tile)] = np.nan
        for part in slices(len(user), batch.device.cells // (2 * scores.shape[1])):
            block, margin = scores[user[part]], slack[user[part]]
            better = block > (high[part] + margin)[:, None]
            above[part] += count(better)
            close = (block >= (low[part] - margin)[:, None]) ^ better
            del block, better
            for row, column in batch.device.marked(close):
                at, others = row + part.start, column + tile.start
                exact = batch.scores(user[at], others)
                equal = exact == own[at]
                above.index_add_(0, at, (exact > own[at]).long())
                tied.index_add_(0, at, equal.long())
                first = batch.priority[others] < batch.priority[places[at]]
                ahead.index_add_(0, at, (equal & first).long())
        del scores  # so that the next tile can have its memory
    counts: Ints = on_host(torch.stack((above + ahead + 1, above, tied)))
    return counts


def _screen_for(vectors: Vectors) -> Product:
    fused = vectors.device.fused("fused") if vectors.width else None
    return Product(vectors) if fused is None else fused.Fused(vectors)
