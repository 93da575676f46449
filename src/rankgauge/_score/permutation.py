"""The paired permutation test: swap each user's two values at random, many times over."""

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.types import Floats, Ints
from rankgauge._score.totals import Moments, Side, by_user, changes

# Row b holds the eight signs that the byte b stands for.
_SIGNS = 1.0 - 2 * (np.arange(256, dtype=np.int64)[:, None] >> np.arange(8, dtype=np.int64) & 1)
_RESAMPLES_AT_ONCE, _TABLES_AT_ONCE = 1 << 14, 64


def swap_effects(before: Side, after: Side, clusters: Ints | None = None) -> Floats:
    """Return each user's share of the difference. Swapping a user's values flips its sign.

    All of a user's cases are swapped together.
    """
    (old, old_weights), (new, new_weights) = by_user(before, clusters), by_user(after, clusters)
    if old_weights is None or new_weights is None:
        return changes(old, new)
    # No swap moves the mean of both systems together, so pooled values are measured from it.
    centre = Moments.of((np.append(old, new), np.append(old_weights, new_weights))).means[0]
    return changes((old - centre) * old_weights, (new - centre) * new_weights)


def permutation_p(effects: Floats, resamples: int, seed: int) -> float:
    """Return the share of sign flips whose sum is as far from 0 as the real one. It is never 0.

    Where there are no more ways to flip than resamples, every way is tried, and the answer is exact.
    """
    sizes = np.sort(np.abs(effects[effects != 0]))  # so that the order of users is forgotten
    bar = abs(kernels.steady_sum(effects)) - 1e-12 * sizes.sum()  # a sum that ties must count
    if bar <= 0:
        return 1.0
    if len(sizes) < min(resamples.bit_length(), 21):
        sums = np.zeros(1)
        for size in sizes:
            sums = np.append(sums + size, sums - size)
        return float(np.mean(np.abs(sums) >= bar))
    eights = np.append(sizes, np.zeros(-len(sizes) % 8)).reshape(-1, 8)
    bits = np.random.PCG64(seed)  # its raw stream is the same in every release of NumPy
    extreme = 0
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        sums = _flipped_sums(eights, min(_RESAMPLES_AT_ONCE, resamples - done), bits)
        extreme += int(np.count_nonzero(np.abs(sums) >= bar))
    return (extreme + 1) / (resamples + 1)


def _flipped_sums(eights: Floats, count: int, bits: "np.random.PCG64") -> Floats:
    """Eight users have 256 possible sums, so one random byte and one look-up flip them all."""
    sums, drawn = np.zeros(count), np.empty(count)
    for start in range(0, len(eights), _TABLES_AT_ONCE):
        tables = np.einsum("gu,bu->gb", eights[start : start + _TABLES_AT_ONCE], _SIGNS)
        words = bits.random_raw((len(tables), -(-count // 8))).astype("<u8", copy=False)
        for table, draws in zip(tables, words.view(np.uint8), strict=True):
            sums += table.take(draws[:count], out=drawn, mode="clip")
    return sums
