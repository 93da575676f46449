"""What is known of items apart from the truth: their popularity in train, and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Labels, Legend, Source
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints

THIRDS = ("tail", "middle", "head")


@dataclass(frozen=True, eq=False)
class CatalogData:
    """A catalogue, read. Matrices have a row for each item, and a last row of zeros for the rest."""

    items: Lookup
    vectors: Floats | None = None  # of unit length, or zero
    categories: Any = None  # a CSR matrix of ones
    category_names: Sequence[str] = ()
    titles: Labels | None = None

    def without(self, padding: Lookup | None) -> "CatalogData":
        """Leave out the padding, which has a row in most tables of embeddings."""
        if padding is None or (kept := padding.find(self.items.ids) < 0).all():
            return self
        rows = np.flatnonzero(np.append(kept, True))
        vectors, categories = (
            None if x is None else x[rows] for x in (self.vectors, self.categories)
        )
        return replace(
            self, items=Lookup(self.items.ids[kept]), vectors=vectors, categories=categories
        )

    def rows(self, ids: Ids) -> Ints:
        at = self.items.find(ids)
        return np.where(at < 0, len(self.items), at)

    @property
    def category_labels(self) -> Labels | None:
        if (matrix := self.categories) is None:
            return None
        offsets, codes = (x.astype(np.int64) for x in (matrix.indptr[:-1], matrix.indices))
        return Labels(self.items, offsets, codes, self.category_names)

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
    repeats: Ids | None = None  # the item of each row that repeats a pair of user and item

    @classmethod
    def of(cls, train: Lists, n_columns: int | None, repeats: Lists | None = None) -> "Popularity":
        if n_columns is not None and n_columns <= len(train.items):  # counting beats hashing
            counts = np.bincount(train.items.keys)
            items, counts = Ids.of_keys(np.flatnonzero(counts)), counts[counts > 0]
        else:
            numbers, firsts = kernels.factorize(train.items)
            items, counts = (
                train.items[firsts],
                kernels.totals(numbers, None, len(firsts)).astype(np.int64),
            )
        n_users = int(np.count_nonzero(train.lengths))
        return cls(Lookup(items), counts, n_users, None if repeats is None else repeats.items)

    def count(self, ids: Ids) -> Ints:
        at = self.items.find(ids)
        return np.where(at < 0, 0, self.counts.take(at, mode="clip"))

    @cached_property
    def levels(self) -> Ints:
        """The distinct counts, ascending."""
        return np.unique(self.counts)

    def thirds(self, wanted: Ids) -> Labels:
        """Class items so that each class has a third of train's rows, as nearly as can be.

        Items with equally many rows stay together, in the third that their middle row falls in.
        """
        rows = self.counts
        if self.repeats is not None:
            rows = rows + np.bincount(self.items.find(self.repeats), minlength=len(rows))
        levels, level, n_items = np.unique(rows, return_inverse=True, return_counts=True)
        sizes = levels * n_items
        third = 3 * (2 * np.cumsum(sizes) - sizes) // max(2 * int(sizes.sum()), 1)
        at = self.items.find(wanted)
        codes = third[level[at[at >= 0]]].astype(np.int64)
        return Labels.one_each(Lookup(wanted[at >= 0]), codes, THIRDS)


@dataclass(frozen=True, eq=False)
class ItemFacts:
    """A metric declares which of these it needs, and is not run without them."""

    popularity: Popularity | None = None
    catalog: CatalogData | None = None

    def legend(self, user_names: Source | None) -> Legend:
        """Return what a result keeps of these, which leaves out the vectors."""
        train, catalog = self.popularity, self.catalog
        return Legend.of(
            {
                "popularity": train.thirds if train and len(train.items) else None,
                "category": catalog.category_labels if catalog else None,
                "title": catalog.titles if catalog else None,
                "user_name": user_names,
            }
        )
