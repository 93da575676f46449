"""What is known of items apart from the truth: their popularity in train, and their features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class CatalogData:
    """A catalogue, read. Matrices have a row for each item, and a last row of zeros for the rest."""

    items: Lookup
    vectors: Floats | None = None  # of unit length, or zero
    categories: Any = None  # a CSR matrix of ones

    def without(self, padding: Lookup | None) -> "CatalogData":
        """Leave out the padding, which has a row in most tables of embeddings."""
        if padding is None or (kept := padding.find(self.items.ids) < 0).all():
            return self
        rows = np.flatnonzero(np.append(kept, True))
        vectors, categories = (
            None if x is None else x[rows] for x in (self.vectors, self.categories)
        )
        return CatalogData(Lookup(self.items.ids[kept]), vectors, categories)

    def rows(self, ids: Ids) -> Ints:
        at = self.items.find(ids)
        return np.where(at < 0, len(self.items), at)

    @cached_property
    def described(self) -> Floats:
        """1 for each row with a vector, and 0 for the others."""
        assert self.vectors is not None
        return np.asarray(self.vectors.any(axis=1), np.float64)


@dataclass(frozen=True, eq=False)
class Popularity:
    """How many of train's users have each of its items."""

    items: Lookup
    counts: Ints
    n_users: int

    @classmethod
    def of(cls, train: Lists, n_columns: int | None) -> "Popularity":
        if n_columns is not None and n_columns <= len(train.items):  # counting beats hashing
            counts = np.bincount(train.items.keys)
            items, counts = Ids.of_keys(np.flatnonzero(counts)), counts[counts > 0]
        else:
            numbers, firsts = kernels.factorize(train.items)
            items, counts = (
                train.items[firsts],
                kernels.totals(numbers, None, len(firsts)).astype(np.int64),
            )
        return cls(Lookup(items), counts, int(np.count_nonzero(train.lengths)))

    def count(self, ids: Ids) -> Ints:
        at = self.items.find(ids)
        return np.where(at < 0, 0, self.counts.take(at, mode="clip"))

    @cached_property
    def levels(self) -> Ints:
        """The distinct counts, ascending."""
        return np.unique(self.counts)


@dataclass(frozen=True, eq=False)
class ItemFacts:
    """A metric declares which of these it needs, and is not run without them."""

    popularity: Popularity | None = None
    catalog: CatalogData | None = None
