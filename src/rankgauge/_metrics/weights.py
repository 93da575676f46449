"""The variants that formulas choose from: divisors, gains and discounts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rankgauge._batch import Batch
from rankgauge._core.errors import InputError
from rankgauge._core.types import Floats, Ints

Over = Literal["k", "relevant", "capped", "listed", "listed_capped"]
Gain = Literal["binary", "linear", "exp"]
Discount = Literal["standard", "jarvelin"]
ByRank = Callable[[Floats], Floats]


def size(batch: Batch, k: int | None, over: Over) -> Ints:
    """Return k, R, min(k, R), n or min(n, R), with R relevant items and n listed up to k."""
    relevant = batch.n_relevant
    if over == "relevant" or (over == "capped" and k is None):
        return relevant
    if k is not None and over in ("k", "capped"):
        return np.full(len(relevant), k) if over == "k" else np.minimum(relevant, k)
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
    return np.append(0.0, weight(np.arange(1.0, length)))


@lru_cache(maxsize=8)
def _sums(weight: ByRank, length: int, dtype: type) -> NDArray[Any]:
    return np.cumsum(_table(weight, length), dtype=dtype)
