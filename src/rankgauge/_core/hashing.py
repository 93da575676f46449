"""Hashes that are the same in every process and release. Fingerprints and draws rely on them."""

import hashlib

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
        digests = b"".join(
            hashlib.blake2b(str(value).encode(errors="surrogatepass"), digest_size=8).digest()
            for value in text[firsts].values()
        )
        numbers[ids.spans >= 0] = np.frombuffer(digests, "<u8")[codes]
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
    salt = hashlib.blake2b(f"{purpose} {seed}".encode(), digest_size=8).digest()
    return mixed(mixed(stable(ids)) ^ np.uint64(int.from_bytes(salt, "little")))
