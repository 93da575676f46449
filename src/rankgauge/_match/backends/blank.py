"""Users whose vector is zero, as training leaves those whom it never saw.

Their every score is 0, so the priorities alone decide, and no item need be scored.
"""

import numpy as np

from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.blocks import Best
from rankgauge._match.backends.scorer import Cells, Ties


def blank_top(k: int, hidden: Cells, ties: Ties) -> tuple[Ints, Floats]:
    """Return the best columns and their scores, with a row of `k` for each user."""
    n = min(k + np.diff(hidden.offsets).max(), len(ties.priority))  # no later one can be the best
    zeros = np.zeros((len(hidden.offsets) - 1, n + 1), np.float32)
    zeros[hidden.rows, np.minimum(ties.priority[hidden.columns], n)] = zeros[:, n] = np.nan
    first, scores = Best.of(zeros, k, np.arange(n + 1, dtype=np.int64)).in_order(ties)
    return first.columns.reshape(-1, k), scores.reshape(-1, k)


def blank_ranks(targets: Cells, hidden: Cells, ties: Ties) -> Ints:
    """Return what `Scorer.ranks` does."""
    user, priority, n = targets.rows, ties.priority[targets.columns], len(ties.priority)
    gone = np.sort(hidden.rows * n + ties.priority[hidden.columns])
    before = np.searchsorted(gone, user * n + priority) - hidden.offsets[user]
    return np.stack([priority + 1 - before, 0 * user, n - np.diff(hidden.offsets)[user]])
