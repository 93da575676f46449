"""The kernels behind the tops of long lists, against plain sorting."""

from itertools import pairwise

import numpy as np
import pytest

from rankgauge._core.kernels import fallback, kernels

BACKENDS = pytest.mark.parametrize("backend", [kernels, fallback], ids=["in use", "fallback"])
OFFSETS = np.cumsum([0, 0, 1, 15, 16, 21, 33, 64, 65, 120, 0, 700], dtype=np.int64)


@BACKENDS
@pytest.mark.parametrize("depth", [1, 10, 12, 13, 50, 102, 200, 2**62])
@pytest.mark.parametrize("levels", [1, 3, 40, 10**6])
def test_leading(backend, depth, levels):
    values = np.random.default_rng(levels).integers(0, levels, OFFSETS[-1]).astype(float)
    values[::37], values[5::91] = -np.inf, np.inf
    for whole_ties, least in (True, -np.inf), (False, -np.inf), (False, 1.0), (True, 2.0):
        offsets, at = backend.leading(OFFSETS, values, depth, whole_ties, least)
        for (start, end), (first, last) in zip(pairwise(OFFSETS), pairwise(offsets), strict=True):
            order = sorted(
                (i for i in range(start, end) if values[i] >= least), key=lambda i: -values[i]
            )
            top = order[:depth]
            if whole_ties:
                top = [i for i in order if values[i] >= values[top[-1]]]
            assert at[first:last].tolist() == top


@BACKENDS
def test_count_marks(backend):
    offsets = np.append(OFFSETS, OFFSETS[-1] + 70_000)
    marks = (np.random.default_rng(0).random(2 * offsets[-1]) < 0.99)[::2]
    wanted = [marks[start:end].sum() for start, end in pairwise(offsets)]
    assert backend.count_marks(offsets, marks).tolist() == wanted
