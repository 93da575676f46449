"""The kernels that rank a caller's matrix in place, and their twins, against plain loops."""

import numpy as np
import pytest

from rankgauge._core.kernels import fallback, kernels

each = pytest.mark.parametrize("module", [kernels, fallback], ids=["in use", "twin"])


def pair(rows):
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    return offsets, np.array([x for row in rows for x in row], np.int64)


def rows_of(cells):
    return [row.tolist() for row in np.split(cells[1], cells[0][1:-1])]


@each
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_count_in_place(module, dtype):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        width = int(rng.choice([1, 5, 33, 100]))
        values = [-np.inf, -0.0, 0, 1, np.inf] if seed % 2 else np.arange(3000.0)
        scores = rng.choice(values, (4, width + 1)).astype(dtype)[:, :width]
        scores[rng.random(scores.shape) < (seed % 3 == 0) / width / 2] = np.nan
        rows, priority = rng.permutation(4)[:3], rng.permutation(width)
        skipped, free = np.split(rng.permutation(width), [width // 5])
        drawn = [np.split(rng.permutation(free), np.sort(rng.integers(0, 6, 2))) for _ in rows]
        expected, bad = [], -1
        for at, (row, (targets, hidden, _)) in enumerate(zip(scores[rows], drawn, strict=True)):
            ranked = [x for x in free if x not in hidden]
            bad = at if bad < 0 and np.isnan(row[ranked]).any() else bad
            order = sorted(ranked, key=lambda x, row=row: (-row[x], priority[x]))
            for x in targets:
                counts = order.index(x) + 1, sum(row[ranked] > row[x]), sum(row[ranked] == row[x])
                expected.append(list(counts) if bad < 0 else [0, 0, 0])
        targets, hidden = (pair([one[side] for one in drawn]) for side in (0, 1))
        counts, first = module.count_in_place(scores, rows, targets, hidden, skipped, priority)
        assert (counts.T.tolist(), first) == (expected, bad), seed


@each
def test_distinct_columns(module):
    ids = pair([[3, 0, 3, -1, 1, 3], [], [4, 3, -7, 1, 1]])
    first, again, bad = module.distinct_columns(ids, 4, 0)
    assert (rows_of(first), rows_of(again), bad) == ([[3, 1], [], [3, 1]], [[3, 3], [], [1]], 6)
    first, _, bad = module.distinct_columns(ids, 5, -7)
    assert (rows_of(first), bad) == ([[3, 0, 1], [], [4, 3, 1]], -1)


@each
def test_distinct_places(module):
    ids, places = pair([[3, 0, 3, -1, 1], [], [9, 3, 2]]), np.array([-1, 0, 1, 2], np.int64)
    found = module.distinct_places(ids, places, pair([[], [0], [2]]))
    assert rows_of(found) == [[2, 0], [], [1]]
