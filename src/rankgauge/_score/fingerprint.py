"""A short mark of a truth, so that results against different truths are never compared."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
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
    rows = _mixed(np.repeat(_mixed(_stable(truth.users)), truth.lengths) ^ _stable(truth.items))
    return int(_mixed(rows ^ grades.view(np.uint64)).sum())


def _stable(ids: Ids) -> NDArray[np.uint64]:
    """Return a number per id that, unlike its key, is the same in every process and release."""
    numbers = ids.keys.view(np.uint64).copy()
    if ids.spans is not None:
        text = ids[ids.spans >= 0]
        codes, firsts = kernels.factorize(text)
        digests = b"".join(
            hashlib.blake2b(str(value).encode(errors="surrogatepass"), digest_size=8).digest()
            for value in text[firsts].values()
        )
        numbers[ids.spans >= 0] = np.frombuffer(digests, "<u8")[codes]
    return numbers


def _mixed(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's
        x = (x ^ x >> np.uint64(shift)) * np.uint64(factor)
    return x ^ x >> np.uint64(31)
