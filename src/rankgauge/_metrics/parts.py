"""What formulas are made of: divisors, gains, discounts, and exact means over the orders of ties.

In the closed forms, a block of `n` tied items, `r` of them relevant, lies below `c` items, and `t`
of its ranks are within the cutoff.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import ratio
from rankgauge._metrics.view import View, earlier, starts_of

Over = Literal["k", "relevant", "capped", "listed", "listed_capped"]
Gain = Literal["binary", "linear", "exp"]
Discount = Literal["standard", "jarvelin"]
ByRank = Callable[[Floats], Floats]

_CELLS = 1 << 20


def size(batch: Batch, k: int | None, over: Over) -> Ints:
    """Return k, R, min(k, R), n or min(n, R), with R relevant items and n listed up to k."""
    relevant = batch.n_relevant
    if over == "relevant" or (over == "capped" and k is None):
        return relevant
    if k is not None and over in ("k", "capped"):
        return np.full(len(relevant), k, np.int64) if over == "k" else np.minimum(relevant, k)
    listed = batch.n_listed if k is None else np.minimum(batch.n_listed, k)
    return np.minimum(listed, relevant) if over == "listed_capped" else listed


def gain_of(grade: Floats, gain: Gain) -> Floats:
    if gain != "exp":
        return grade if gain == "linear" else np.ones(len(grade))
    if grade.max(initial=0) > 900:
        raise InputError(f"A grade of {grade.max():g} is too large for gain=exp: use gain=linear.")
    return np.exp2(grade) - 1


def reciprocal(rank: Floats) -> Floats:
    return 1 / rank


def _standard(rank: Floats) -> Floats:
    return 1 / np.log2(rank + 1)


def _jarvelin(rank: Floats) -> Floats:
    return 1 / np.log2(np.maximum(rank, 2))


DISCOUNTS: dict[Discount, ByRank] = {"standard": _standard, "jarvelin": _jarvelin}


@dataclass(frozen=True)
class Geometric:
    p: float

    def __call__(self, rank: Floats) -> Floats:
        return (1 - self.p) * self.p ** (rank - 1)


def at_rank(weight: ByRank, rank: Ints) -> Floats:
    return _table(weight, _room(rank))[rank]


def up_to(weight: ByRank, rank: Ints, dtype: type = np.float64) -> NDArray[Any]:
    """Return the sum of the weights of ranks 1 to `rank`."""
    return _sums(weight, _room(rank), dtype)[rank]


def _room(rank: Ints) -> int:
    return 1 << max(int(rank.max(initial=0)).bit_length(), 10)


@lru_cache(maxsize=8)
def _table(weight: ByRank, length: int) -> Floats:
    return np.append(0.0, weight(np.arange(1.0, length, dtype=np.float64)))


@lru_cache(maxsize=8)
def _sums(weight: ByRank, length: int, dtype: type) -> NDArray[Any]:
    return np.cumsum(_table(weight, length), dtype=dtype)


def count(view: View, k: int | Ints | None) -> Floats:
    """Count each user's items within a cutoff, which may be one per user."""
    limit = k[view.user] if isinstance(k, np.ndarray) else k
    if view.averaged:
        c, n = view.column("above"), view.column("tied")
        return view.sum(_within(c, n, limit) / n)
    return view.sum(view.rank <= limit) if isinstance(limit, np.ndarray) else view.top(limit).sum()


def cut(view: View, k: int | None) -> View:
    """Keep the items that are, or in some order may be, within the cutoff."""
    return view.where(view.column("above") < k) if view.averaged and k else view.top(k)


def weight_of(view: View, k: int | None, weight: ByRank) -> Floats:
    """Return the weight of the rank of each item of a view that was `cut`."""
    if not view.averaged:
        return at_rank(weight, view.rank)
    c, n = view.column("above"), view.column("tied")
    spread = (_between(weight, c, _within(c, n, k)) / n).astype(np.float64)
    return np.where(n == 1, at_rank(weight, c + 1), spread)


def running(join: np.ufunc, values: Floats, place: Ints) -> Floats:
    """Join each value with those of its user's earlier entries, doubling the reach at each step."""
    for step in 2 ** np.arange(int(place.max(initial=0)).bit_length(), dtype=np.int64):
        values = np.where(place >= step, join(values, np.roll(values, step)), values)
    return values


def precision_sum(hits: View, k: int | None) -> Floats:
    """Add up the precision at each hit within the cutoff."""
    hits = cut(hits, k)
    if not hits.averaged:
        return hits.sum((earlier(hits.user) + 1) / hits.rank)
    user, before, c, n, r, t = _blocks(hits, k)
    harmonic = _between(reciprocal, c, t)
    others = ratio(r - 1, n - 1) * np.where(t > 1, t - (c + 1) * harmonic, 0)
    terms = np.where(n == 1, (before + 1) / (c + 1), r / n * ((before + 1) * harmonic + others))
    return np.bincount(user, terms.astype(np.float64), hits.n_users).astype(np.float64)


def first_hit(hits: View, k: int | None, weight: ByRank) -> Floats:
    """Return the weight of each user's first hit within the cutoff, or 0."""
    hits = cut(hits, k)
    values = np.zeros(hits.n_users)
    if not hits.averaged:
        first = starts_of(hits.user)
        values[hits.user[first]] = at_rank(weight, hits.rank[first])
        return values
    blocks = _blocks(hits, k)
    user, _, c, n, r, t = (column[blocks.before == 0] for column in blocks)
    t = np.minimum(t, n - r + 1)
    width = np.frexp(t)[1]  # blocks of about one length share a matrix, so the time stays linear
    for bits in np.unique(width).tolist():
        alike = np.flatnonzero(width == bits)
        for at in np.array_split(alike, -(-len(alike) // max(_CELLS >> bits, 1))):
            j = np.minimum(np.arange(t[at].max(), dtype=np.int64), t[at, None] - 1)
            here = r[at, None] / (n[at, None] - j)  # of a hit at j, given none before it
            none_before = np.ones(here.shape)
            np.cumprod(1 - here[:, :-1], axis=1, out=none_before[:, 1:])
            terms = here * none_before * at_rank(weight, c[at, None] + j + 1)
            rows = np.arange(len(at), dtype=np.int64)
            values[user[at]] = np.cumsum(terms, axis=1)[rows, t[at] - 1]
    return np.minimum(values, 1)


class _Blocks(NamedTuple):
    user: Ints
    before: Ints  # hits in better blocks
    c: Ints
    n: Ints
    r: Ints
    t: Ints


def _blocks(hits: View, k: int | None) -> _Blocks:
    starts = starts_of(hits.user, hits.column("above"))
    c, n = hits.column("above")[starts], hits.column("tied")[starts]
    r = np.diff(starts, append=len(hits.user))
    return _Blocks(hits.user[starts], earlier(hits.user)[starts], c, n, r, _within(c, n, k))


def _within(c: Ints, n: Ints, k: int | Ints | None) -> Ints:
    return n if k is None else np.clip(k - c, 0, n)


def _between(weight: ByRank, c: Ints, t: Ints) -> NDArray[Any]:
    """Sum the weights of ranks c + 1 to c + t, in extra precision because two sums cancel."""
    sums: NDArray[Any] = up_to(weight, c + t, np.longdouble) - up_to(weight, c, np.longdouble)
    return sums
