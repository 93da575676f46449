"""A difference between two systems, divided among labels, with a paired interval for each part.

A part is a mean over all users, in which a user without that label counts 0. Its interval is the one
that `significance.Sample` would give. All are worked out at once and from the entries that are not
0, because there may be a label for every item.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.metric import ratio
from rankgauge._score.totals import NOISE


class Run(NamedTuple):
    """One system, or one of its seeds, as pieces of its users' values."""

    row: Ints  # of each piece: its user, or with cases its case
    label: Ints
    value: Floats
    weights: Floats  # of each row in the mean; they add up to 1


class Parts(NamedTuple):
    baseline: Floats
    system: Floats
    difference: Floats
    low: Floats
    high: Floats


def divided(
    old: Sequence[Run], new: Sequence[Run], n_labels: int, user: Ints, confidence: float
) -> Parts:
    """Return each label's part of both means. `user` numbers the user of each row, from 0."""
    from scipy.special import stdtrit

    by_seed = [np.array([_sums(run, n_labels) for run in runs]) for runs in (old, new)]
    before, after = (means.mean(axis=0) for means in by_seed)
    change, n = after - before, int(user.max()) + 1
    change[np.abs(change) <= NOISE * 1e-3 * before] = 0  # the same pieces in another order
    if n < 2:
        return Parts(before, after, change, change - np.inf, change + np.inf)
    sources = [(_squares(old, new, before, after, user) * n / (n - 1), n - 1)]
    sources += [(x.var(axis=0, ddof=1) / len(x), len(x) - 1) for x in by_seed if len(x) > 1]
    variance = np.sum([part for part, _ in sources], axis=0)
    freedom: Floats | int = n - 1
    if len(sources) > 1:  # Welch and Satterthwaite
        inverse = np.sum([ratio(part, variance) ** 2 / own for part, own in sources], axis=0)
        freedom = 1 / np.where(inverse > 0, inverse, 1)
    margin = -stdtrit(freedom, (1 - confidence) / 2) * np.sqrt(variance)
    margin[margin <= NOISE * 1e-3 * before] = 0  # what averaging over seeds has rounded
    return Parts(before, after, change, change - margin, change + margin)


def _sums(run: Run, n_labels: int) -> Floats:
    """Add up by label. Rounded to a coarse grid, millions of pieces add without an error."""
    values = run.value * run.weights[run.row]
    grid = 2.0 ** (int(np.frexp(np.abs(values).sum())[1]) + 2)
    coarse = values + grid - grid
    return _added(run.label, coarse, n_labels) + _added(run.label, values - coarse, n_labels)


def _squares(
    old: Sequence[Run], new: Sequence[Run], before: Floats, after: Floats, user: Ints
) -> Floats:
    """Add up, for each label, the square of what each user adds to its difference beyond the mean."""
    n_labels, runs = len(before), [*old, *new]
    keys = np.concatenate([user[run.row] * n_labels + run.label for run in runs])
    cells, cell = np.unique(keys, return_inverse=True)
    own = np.split(cell, np.cumsum([len(run.row) for run in runs[:-1]]))
    sums = [
        _added(at, run.value * run.weights[run.row], len(cells))
        for at, run in zip(own, runs, strict=True)
    ]
    found = np.mean(sums[len(old) :], axis=0) - np.mean(sums[: len(old)], axis=0)
    # A user is expected to add after x p - before x q, by their weights in the two means.
    q, p = (_added(user, np.mean([run.weights for run in x], axis=0), 0) for x in (old, new))
    change, gap = after - before, p - q
    who, label = np.divmod(cells, max(n_labels, 1))
    expected = change[label] * p[who] + before[label] * gap[who]
    everyone = change**2 * (p @ p) + 2 * change * before * (p @ gap) + before**2 * (gap @ gap)
    absent = np.maximum(everyone - _added(label, expected**2, n_labels), 0)
    absent[np.bincount(label, minlength=n_labels) == len(p)] = 0
    squares: Floats = _added(label, (found - expected) ** 2, n_labels) + absent
    return squares


def _added(at: Ints, values: Floats, length: int) -> Floats:
    return np.bincount(at, values, length).astype(np.float64, copy=False)
