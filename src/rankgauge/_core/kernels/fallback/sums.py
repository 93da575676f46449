"""Sums and counts."""

import numpy as np

from rankgauge._core.types import Floats, Ints


def totals(numbers: Ints, values: Floats | None, n: int) -> Floats:
    """Add up the values of each of the numbers 0..n-1, in their order, or else count them."""
    return np.bincount(numbers, values, n).astype(np.float64, copy=False)


def earlier(numbers: Ints) -> Ints:
    """Count, for each of some ascending numbers, the equal ones before it."""
    sizes = np.bincount(numbers)
    return np.arange(len(numbers), dtype=np.int64) - (np.cumsum(sizes) - sizes)[numbers]


def steady_sum(values: Floats) -> float:
    """Add up so that the order of the values cannot change even the last bit.

    They are rounded to a grid so coarse that their sum is exact, and then so is what was lost.
    """
    largest = max(values.max(initial=0), -values.min(initial=0))
    if not 1e-200 < largest < 1e200:
        return float(values.sum())
    spare = len(values).bit_length() + 1
    coarse = 2.0 ** (int(np.frexp(largest)[1]) + spare)
    fine = coarse * 2.0 ** (spare - 52)
    parts = values + coarse - coarse
    return float(parts.sum() + (values - parts + fine - fine).sum())
