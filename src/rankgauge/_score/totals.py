"""What stands in for per-user values on the driver: sums that merge in any grouping."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from rankgauge._core.types import Bools, Floats
from rankgauge._score.notes import Note, write_notes
from rankgauge._score.per_user import PerUser, steady_sum
from rankgauge._score.significance import Paired, Sample, changes

K = TypeVar("K")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Moments:
    """The sums of a few terms over `n` users, and of their products.

    Products are taken around the means, so no variance is a small difference of large numbers. They
    can stand for raw ones, since a linearised value has the mean 0.
    """

    n: int
    sums: Floats
    products: Floats

    @classmethod
    def of(cls, *terms: Floats) -> "Moments":
        n, sums = len(terms[0]), np.array([steady_sum(term) for term in terms])
        centred = np.stack(terms) - sums[:, None] / max(n, 1)
        return cls(n, sums, np.einsum("iu,ju->ij", centred, centred))  # without BLAS's threads

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        n = sum(part.n for part in parts)
        sums = np.array([math.fsum(terms) for terms in zip(*(p.sums for p in parts), strict=True)])
        products = np.zeros_like(parts[0].products)
        for part in parts:
            if part.n:
                shift = part.sums / part.n - sums / n
                products += part.products + part.n * np.outer(shift, shift)
        return cls(n, sums, products)


@dataclass(frozen=True, eq=False)
class Sums:
    """One system's record, added up."""

    per_user: PerUser  # with its tallies and exposures, but no users
    n_users: int
    moments: Mapping[str, Moments]  # by key

    @classmethod
    def of(cls, per_user: PerUser) -> "Sums":
        moments = {
            key: Moments.of(*_terms(per_user, key, ~np.isnan(values)))
            for key, values in per_user.values.items()
        }
        return cls(per_user.take(np.arange(0)), len(per_user.users), moments)

    @classmethod
    def merge(cls, parts: Sequence["Sums"]) -> "Sums":
        return cls(
            PerUser.concat([part.per_user for part in parts]),
            sum(part.n_users for part in parts),
            merge_each([part.moments for part in parts], Moments.merge),
        )

    def sample(self, key: str) -> Sample:
        moments = self.moments[key]
        return Sample.of_sums(moments.n, moments.sums.tolist(), moments.products)

    def means(self) -> dict[str, float]:
        return self.per_user.means | {key: self.sample(key).mean for key in self.moments}

    def notes(self) -> dict[str, Note]:
        per_user = self.per_user
        weights = {key: float(moments.sums[1]) for key, moments in self.moments.items()}
        weights = weights if per_user.tallies["ties"] else {}
        return write_notes(
            per_user.tallies, per_user.rules, per_user.columns, self.means(), weights
        )

    def valued(self) -> "Sums":
        """Keep the metrics that some user has a value of, as a segment does."""
        moments = {key: one for key, one in self.moments.items() if one.n}
        columns = tuple(column for column in self.per_user.columns if column.key in moments)
        return Sums(replace(self.per_user, columns=columns), self.n_users, moments)


@dataclass(frozen=True, eq=False)
class PairSums:
    """Two systems' values of one metric, added up."""

    moments: Moments
    higher: int
    lower: int
    pooled: bool

    @classmethod
    def of(cls, old: PerUser, new: PerUser, key: str, at: Bools) -> "PairSums":
        before, after = old.values[key][at], new.values[key][at]
        moments = Moments.of(*_terms(old, key, at), *_terms(new, key, at), after - before)
        change = changes(before, after)
        return cls(moments, int((change > 0).sum()), int((change < 0).sum()), key in old.weights)

    @classmethod
    def merge(cls, parts: Sequence["PairSums"]) -> "PairSums":
        moments = Moments.merge([part.moments for part in parts])
        higher, lower = sum(part.higher for part in parts), sum(part.lower for part in parts)
        return cls(moments, higher, lower, parts[0].pooled)

    def paired(self) -> Paired:
        n, sums, products = self.moments.n, self.moments.sums.tolist(), self.moments.products
        pair = Paired.of_sums(n, sums[:4], products[:4, :4], self.higher, self.lower)
        if self.pooled:
            return pair
        # The differences' own squares stay exact for systems that are nearly the same.
        return replace(pair, variance=float(products[4, 4]) / max(n - 1, 1))


def merge_each(parts: Iterable[Mapping[K, T]], merge: Callable[[Sequence[T]], T]) -> dict[K, T]:
    """Merge mappings key by key. A key need not be in all of them."""
    grouped: dict[K, list[T]] = {}
    for part in parts:
        for key, value in part.items():
            grouped.setdefault(key, []).append(value)
    return {key: merge(values) for key, values in grouped.items()}


def _terms(per_user: PerUser, key: str, at: Bools) -> tuple[Floats, Floats]:
    """Return what some users add above and below the line of a mean."""
    values = per_user.values[key][at]
    weights = per_user.weights[key][at] if key in per_user.weights else np.ones(len(values))
    return values * weights, weights
