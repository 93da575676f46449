"""A short mark of a truth, so that results against different truths are never compared."""

import numpy as np

from rankgauge._core.hashing import mixed, stable
from rankgauge._core.lists import Lists

_MODULUS = 2**64


class Fingerprint:
    """The sum of a hash of each (user, item, grade), which saved results rely on: never change it.

    It ignores the order and the form of the input, and shards add up to the whole. It is worked
    out on first use, since most results are never saved or compared.
    """

    def __init__(self, *parts: "Lists | Fingerprint | int") -> None:
        self._parts = parts

    def __int__(self) -> int:
        total = sum(_of(part) if isinstance(part, Lists) else int(part) for part in self._parts)
        self._parts = (total % _MODULUS,)
        return total % _MODULUS

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Fingerprint, (int(self),)


def _of(truth: Lists) -> int:
    grades = np.ones(len(truth.items)) if truth.values is None else truth.values + 0.0  # no -0.0
    rows = mixed(np.repeat(mixed(stable(truth.users)), truth.lengths) ^ stable(truth.items))
    return int(mixed(rows ^ grades.view(np.uint64)).sum())
