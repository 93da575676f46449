"""How many users are shown each item: all that metrics of a whole system need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.types import Bools, Ints


@dataclass(frozen=True, eq=False)
class Exposure:
    """The distinct items in some users' top k. Exposures of different users merge."""

    items: Ids
    counts: Ints
    in_catalog: Bools
    n_users: int  # who have a list
    catalog_size: int  # 0 without a catalogue

    @classmethod
    def of(cls, shown: Ids, n_users: int, catalog: Lookup | None) -> "Exposure":
        numbers, firsts = kernels.factorize(shown)
        items = shown[firsts].copy()
        known = np.zeros(len(items), bool) if catalog is None else catalog.find(items) >= 0
        counts = np.bincount(numbers, minlength=len(items))
        return cls(items, counts, known, n_users, 0 if catalog is None else len(catalog))

    @classmethod
    def merge(cls, parts: Sequence["Exposure"]) -> "Exposure":
        items = Ids.concat([part.items for part in parts])
        numbers, firsts = kernels.factorize(items)
        counts = np.bincount(numbers, np.concatenate([part.counts for part in parts]), len(firsts))
        known = np.concatenate([part.in_catalog for part in parts])[firsts]
        n_users = sum(part.n_users for part in parts)
        size = parts[0].catalog_size
        if any(part.catalog_size != size for part in parts):  # then the whole has no catalogue
            known, size = np.zeros_like(known), 0
        return cls(items[firsts], counts.astype(np.int64), known, n_users, size)
