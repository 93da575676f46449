"""A small validation set, and its ranks by a plain loop."""

import math
from typing import NamedTuple

import numpy as np


class Validation(NamedTuple):
    logits: np.ndarray
    targets: np.ndarray  # one for each row
    seen: np.ndarray  # filled up with -1

    def cut(self, rows):
        return Validation(*(x[rows] for x in self))

    def ndcg(self, k):
        """Each row's, where no two logits are equal."""
        values = []
        for row, target, seen in zip(*(x.tolist() for x in self), strict=True):
            better = sum(x > row[target] for item, x in enumerate(row) if item not in seen)
            values.append(1 / math.log2(better + 2) if better < k and target not in seen else 0)
        return np.array(values)


def validation(n=23, width=40, seed=0, ties=False):
    rng = np.random.default_rng(seed)
    logits = np.array([rng.permutation(width) for _ in range(n)], np.float32)
    targets = np.argsort(-logits)[np.arange(n), rng.integers(0, 12, n)]
    seen = np.where(rng.random((n, 6)) < 0.8, rng.integers(0, width, (n, 6)), -1)
    return Validation(logits // 3 if ties else logits, targets, seen)


def parts(n, sizes=(1, 7, 2, 9)):
    edges = [0, *(x for x in np.cumsum(sizes).tolist() if x < n), n]
    return [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def whole_of(result):
    """All that a result says, but for how its inputs were read."""
    table = {name: repr(list(column)) for name, column in result.per_user().items()}
    record = result._per_user
    facts = {name: column.tolist() for name, column in record.facts.items()}
    marks = int(result._truth), dict(record.protocol)
    return repr(dict(result)), table, dict(result.notes), facts, marks
