"""Hashes that are the same in every process and release. Fingerprints and draws rely on them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels

Hashes = NDArray[np.uint64]


def stable(ids: Ids) -> Hashes:
    """Return a number per id that, unlike its key, is the same in every process and release."""
    numbers = ids.keys.view(np.uint64).copy()
    if ids.spans is not None:
        text = ids[ids.spans >= 0]
        codes, firsts = kernels.factorize(text)
        numbers[ids.spans >= 0] = _digests(text[firsts].values())[codes]
    return numbers


def mixed(x: Hashes) -> Hashes:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(31)
    return x


def seeded(ids: Ids, seed: int, purpose: str) -> Hashes:
    """Return a random number for each id. Those of two purposes are unrelated, even for one seed."""
    return mixed(mixed(stable(ids)) ^ _digests([f"{purpose} {seed}"]))


def _digests(values: Iterable[object]) -> Hashes:
    from hashlib import blake2b  # which loads OpenSSL

    texts = (str(value).encode(errors="surrogatepass") for value in values)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in texts), "<u8")
