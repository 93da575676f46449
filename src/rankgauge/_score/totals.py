"""Users' values added up: all that means, intervals, the t-test and notes need.

Totals merge in any grouping, so one machine is the case of one shard.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from rankgauge._core.rules import Rules
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.exposure import Exposure, merged
from rankgauge._metrics.metric import ratio
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import NO_USERS, Note, write_notes

K = TypeVar("K")
T = TypeVar("T")
# A system's values, and its weights if its mean is pooled. With seeds, each has a row for each seed.
Side = tuple[Floats, Floats | None]

NOISE = 1e-12  # of a value: two orders of the same sum differ by less


@dataclass(frozen=True, eq=False)
class Moments:
    """One metric over `n` users: of one system, or of a pair with the baseline first.

    Each system has one term, its values, or if its mean is pooled two: value x weight, and weight.
    Products are taken around the means, so no variance is a small difference of large numbers.
    With cases, `n` counts those, and each user's are added up before the products are taken.
    """

    n: int
    pooled: bool
    sums: Floats  # of each term
    products: Floats | Callable[[], Floats]  # of `_axes`; put off, since a mean needs none
    higher: int = 0  # users whose value is above their value in the baseline
    lower: int = 0
    n_clusters: int | None = None  # the users, if `n` counts cases
    seed_means: tuple[list[float], ...] = ()  # of each system that has seeds

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"products": self._products}  # and no user's values

    @classmethod
    def of(cls, *systems: Side, clusters: Ints | None = None) -> "Moments":
        """Add up one system or two. `clusters` numbers the user of each case."""
        seeds = tuple(_seed_means(*side) for side in systems if side[0].ndim == 2)
        sides = [over_seeds(*side) for side in systems]
        terms = [term for x, w in sides for term in ([x] if w is None else [x * w, w])]
        pooled, sums = len(terms) > len(sides), np.array([*map(steady_sum, terms)])
        higher = lower = 0
        if len(sides) == 2:
            change = changes(*(by_user(side, clusters)[0] for side in sides))
            higher, lower = int((change > 0).sum()), int((change < 0).sum())
        n_clusters = None if clusters is None else int(np.count_nonzero(np.bincount(clusters)))
        products = partial(_products, terms, sums, pooled, clusters)
        return cls(len(terms[0]), pooled, sums, products, higher, lower, n_clusters, seeds)

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        assert not any(part.n_clusters or part.seed_means for part in parts)
        n, pooled = sum(part.n for part in parts), parts[0].pooled
        sums = np.array([math.fsum(terms) for terms in zip(*(p.sums for p in parts), strict=True)])
        products = np.sum([part._products for part in parts], axis=0)
        for part in filter(lambda part: part.n, parts):
            shift = _axes(part.sums / part.n - sums / n, pooled)
            products += part.n * np.outer(shift, shift)
        higher, lower = sum(part.higher for part in parts), sum(part.lower for part in parts)
        return cls(n, pooled, sums, products, higher, lower)

    @property
    def n_users(self) -> int:
        return self.n if self.n_clusters is None else self.n_clusters

    @property
    def weights(self) -> Floats:
        """What each system's sum is divided by."""
        return self.sums[1::2] if self.pooled else np.full(len(self.sums), self.n, np.float64)

    @property
    def means(self) -> list[float]:
        return list(map(float, ratio(self.sums[:: 1 + self.pooled], self.weights)))

    @cached_property
    def variance(self) -> float:
        """That of one user's value, or of a pair's difference, with n - 1 below the line.

        A pooled mean is a ratio, whose variance is that of (value - mean) x weight / mean(weight).
        With cases it is that of a user's sum, over the mean number of cases.
        """
        terms = self._products
        if self.pooled:
            scales = ratio(np.array([-self.n, self.n][-len(self.means) :]), self.weights)
            slope = np.outer(scales, [1, -1]).ravel()
            slope[1::2] *= self.means
            terms = terms * np.outer(slope, slope)
        squares = math.fsum(terms.flat)
        if squares <= 1e-14 * np.abs(terms).sum():
            return 0.0
        return squares * (self.n_users / self.n) ** 2 / max(self.n_users - 1, 1)

    @property
    def _seed_means(values: Floats, weights: Floats | None) -> list[float]:
    rows = [None] * len(values) if weights is None else list(weights)
    return [Moments.of(side).means[0] for side in zip(values, rows, strict=True)]


def _added(values: Floats, clusters: Ints) -> Floats:
    return np.bincount(clusters, values).astype(np.float64, copy=False)


def _products(terms: Sequence[Floats], sums: Floats, pooled: bool, clusters: Ints | None) -> Floats:
    axes = _axes(np.stack(terms) - sums[:, None] / max(len(terms[0]), 1), pooled)
    if clusters is not None:
        axes = np.stack([_added(axis, clusters) for axis in axes])
    return np.array([[steady_sum(one * other) for other in axes] for one in axes])


def _axes(terms: Floats, pooled: bool) -> Floats:
    """A plain pair's own differences stay exact for systems that are nearly the same."""
    return terms if pooled or len(terms) == 1 else terms[1:] - terms[:1]
