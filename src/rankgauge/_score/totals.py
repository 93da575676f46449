"""Users' values added up: all that means, intervals, the t-test and notes need.

Totals merge in any grouping, so one machine is the case of one shard.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import TypeVar

import numpy as np

from rankgauge._core.kernels import kernels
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
_ENOUGH_USERS = 100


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
    n_effective: float | None = None  # users with equally many cases who would weigh the same

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"products": self._products}  # and no user's values

    @classmethod
    def of(cls, *systems: Side, clusters: Ints | None = None) -> "Moments":
        """Add up one system or two. `clusters` numbers the user of each case."""
        seeds = tuple(_seed_means(*side) for side in systems if side[0].ndim == 2)
        sides = [over_seeds(*side) for side in systems]
        terms = [term for x, w in sides for term in ([x] if w is None else [x * w, w])]
        pooled, sums = len(terms) > len(sides), np.array([*map(kernels.steady_sum, terms)])
        higher = lower = 0
        if len(sides) == 2:
            change = changes(*(by_user(side, clusters)[0] for side in sides))
            higher, lower = int((change > 0).sum()), int((change < 0).sum())
        n, products = len(terms[0]), partial(_products, terms, sums, pooled, clusters)
        if clusters is None:
            return cls(n, pooled, sums, products, higher, lower, None, seeds)
        sizes = np.bincount(clusters)
        n_users, effective = int(np.count_nonzero(sizes)), n**2 / max(int(sizes @ sizes), 1)  # Kish
        return cls(n, pooled, sums, products, higher, lower, n_users, seeds, effective)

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
        sums = self.sums.tolist()
        pairs = zip(sums[::2], sums[1::2], strict=True) if self.pooled else product(sums, [self.n])
        return [total / weight if weight else 0.0 for total, weight in pairs]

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
    def _products(self) -> Floats:
        return self.products() if callable(self.products) else self.products


@dataclass(frozen=True, eq=False)
class Totals:
    """One system's result without its users."""

    columns: tuple[MetricDefinition, ...]
    rules: Rules
    n_users: int
    moments: Mapping[str, Moments]  # by key
    exposures: Mapping[int | None, Exposure]  # by cutoff
    tallies: Tallies
    inputs: Mapping[str, str]
    n_cases: int | None = None

    @classmethod
    def merge(cls, parts: Sequence["Totals"]) -> "Totals":
        return replace(
            parts[0],
            n_users=sum(part.n_users for part in parts),
            moments=merge_each([part.moments for part in parts], Moments.merge),
            exposures=merged([part.exposures for part in parts if part.exposures] or [{}]),
            tallies=Tallies.merge(part.tallies for part in parts),
        )

    @cached_property
    def means(self) -> dict[str, float]:
        """The value of each key that these totals can give. A shard may have nobody to count."""
        means = {}
        for column in self.columns:
            if column.per_user:
                moments = self.moments[column.key]
                has_mean = moments.n if column.is_partial else self.n_users
                means[column.key] = moments.means[0] if has_mean else math.nan
                if column.is_geometric:
                    means[column.key] = math.exp(means[column.key])
            elif column.k in self.exposures:
                means[column.key] = BUILTIN[column.name].formula(self.exposures[column.k])
        return means

    def notes(self) -> dict[str, Note]:
        tied = self.moments if self.tallies["ties"] else {}
        weights = {key: float(moments.weights[0]) for key, moments in tied.items()}
        notes = write_notes(self.tallies, self.rules, self.columns, self.means, weights)
        return notes | self._heavy_users() if self.n_users else notes | {"no_users": NO_USERS}

    def _heavy_users(self) -> dict[str, Note]:
        """A clustered interval is too narrow where a few users decide the mean."""
        fullest = max(self.moments.values(), key=lambda one: one.n, default=None)
        if fullest is None or fullest.n_effective is None:
            return {}
        if fullest.n_effective >= min(fullest.n_users / 2, _ENOUGH_USERS):
            return {}
        n = round(fullest.n_effective)
        message = (
            f"A few users have most of the cases, so that all {fullest.n_users:,} weigh like {n:,}. "
            "Intervals may then be too narrow, and p too small. Limiting the cases of each user, "
            "to a random few, mends that."
        )
        return {"heavy_users": Note(n, message, False)}

    def valued(self) -> "Totals":
        """Keep the metrics that some user has a value of, as a segment does."""
        moments = {key: one for key, one in self.moments.items() if one.n}
        columns = tuple(column for column in self.columns if column.key in moments)
        return replace(self, columns=columns, moments=moments)


def merge_each(parts: Iterable[Mapping[K, T]], merge: Callable[[Sequence[T]], T]) -> dict[K, T]:
    """Merge mappings key by key. A key need not be in all of them."""
    grouped: dict[K, list[T]] = {}
    for part in parts:
        for key, value in part.items():
            grouped.setdefault(key, []).append(value)
    return {key: merge(values) for key, values in grouped.items()}


def over_seeds(values: Floats, weights: Floats | None) -> Side:
    """Give each user one value, so that the mean over users is the mean of the seeds' means."""
    if values.ndim == 1:
        return values, weights
    if weights is None:
        return values.mean(axis=0), None
    sums = np.array([*map(kernels.steady_sum, weights)])
    if not sums.any():
        return values.mean(axis=0), weights[0]
    # A seed with no weight at all has the mean 0, which an even share of zeros gives too.
    shares = np.array([w / s if s else w + 1 / len(w) for w, s in zip(weights, sums, strict=True)])
    shared = shares.sum(axis=0)
    return ratio((values * shares).sum(axis=0), shared), shared * (sums.mean() / len(sums))


def by_user(side: Side, clusters: Ints | None) -> Side:
    """Join each user's cases: into their sum, or if the mean is pooled into their pooled mean."""
    values, weights = side
    if clusters is None:
        return side
    if weights is None:
        return _added(values, clusters), None
    whole = _added(weights, clusters)
    return ratio(_added(values * weights, clusters), whole), whole


def changes(old: Floats, new: Floats) -> Floats:
    """Return new - old, with 0 where the two differ only by rounding."""
    change = new - old
    change[np.abs(change) <= NOISE * np.abs(old)] = 0
    return change


def _seed_means(values: Floats, weights: Floats | None) -> list[float]:
    rows = [None] * len(values) if weights is None else list(weights)
    return [Moments.of(side).means[0] for side in zip(values, rows, strict=True)]


def _added(values: Floats, clusters: Ints) -> Floats:
    return np.bincount(clusters, values).astype(np.float64, copy=False)


def _products(terms: Sequence[Floats], sums: Floats, pooled: bool, clusters: Ints | None) -> Floats:
    axes = _axes(np.stack(terms) - sums[:, None] / max(len(terms[0]), 1), pooled)
    if clusters is not None:
        axes = np.stack([_added(axis, clusters) for axis in axes])
    return np.array([[kernels.steady_sum(one * other) for other in axes] for one in axes])


def _axes(terms: Floats, pooled: bool) -> Floats:
    """A plain pair's own differences stay exact for systems that are nearly the same."""
    return terms if pooled or len(terms) == 1 else terms[1:] - terms[:1]
