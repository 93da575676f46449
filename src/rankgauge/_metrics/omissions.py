"""What some tools leave out of a list before they score it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.rules import Rules
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch, Found, Shown, paired

_FLOAT32_ZERO = 2.0**-150  # anything up to this rounds to 0


def omitting(batch: Batch, rules: Rules, scores: Callable[[], Floats | None]) -> Batch:
    """Apply the rules. `scores` gives the score of each truth entry that is in a list, if any."""
    if rules.positive_scores and (known := scores()) is not None:
        batch = replace(batch, found=batch.found.at(known[batch.found.entry] > _FLOAT32_ZERO))
    return _without_own_ids(batch, batch.truth.users) if rules.drops_own_id else batch


def _without_own_ids(batch: Batch, users: Ids) -> Batch:
    """Take out each item that has the id of its user, and close the gap."""
    slots, found = batch.slots(), batch.found
    alike = np.flatnonzero(slots.item.keys == users.keys[slots.user])
    own = alike[Lookup(users).find(slots.item[alike]) == slots.user[alike]]
    if not len(own):
        return batch
    gone = paired(slots.user[own], slots.rank[own])

    def left(user: Ints, rank: Ints) -> Ints:
        """Count the slots that stay, down to these ranks."""
        first = np.searchsorted(gone, paired(user, np.zeros_like(user)))
        return rank - (np.searchsorted(gone, paired(user, rank), side="right") - first)

    user, entry, rank, above, tied = found.at(~np.isin(paired(found.user, found.rank), gone))
    better = left(user, above)
    kept = np.delete(np.arange(len(slots.user), dtype=np.int64), own)
    ranks = left(slots.user[kept], slots.rank[kept])
    return replace(
        batch,
        found=Found(user, entry, left(user, rank), better, left(user, above + tied) - better),
        n_listed=batch.n_listed - np.bincount(slots.user[own], minlength=len(users)),
        slots=lambda: Shown(slots.user[kept], ranks, slots.item[kept], slots.first[kept]),
    )
