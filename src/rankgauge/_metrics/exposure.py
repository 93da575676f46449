"""How many users are shown each item: all that metrics of a whole system need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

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


@dataclass(frozen=True, eq=False)
class Exposures(Mapping[int | None, Exposure]):
    """The exposure at each of many cutoffs, in the space of one: counts by item and band of ranks."""

    cutoffs: tuple[int | None, ...]  # ascending. A band ends at each
    deepest: Exposure
    # By band: places in the deepest one's items, and how often they are shown within that band.
    bands: tuple[tuple[Ints, Ints], ...]

    @classmethod
    def of(
        cls,
        cutoffs: Sequence[int | None],
        shown: Ids,
        ranks: Ints,
        n_users: int,
        catalog: Lookup | None,
    ) -> Mapping[int | None, Exposure]:
        deepest = Exposure.of(shown, n_users, catalog)
        if len(cutoffs) == 1:
            return {cutoffs[0]: deepest}
        band = np.searchsorted([k or 0 for k in cutoffs[:-1]], ranks)
        ends = np.cumsum(np.bincount(band, minlength=len(cutoffs)))[:-1]
        places = np.split(kernels.factorize(shown)[0][np.argsort(band, kind="stable")], ends)
        return cls(tuple(cutoffs), deepest, tuple(_summed(one, None) for one in places))

    def __getitem__(self, k: int | None) -> Exposure:
        if k not in self.cutoffs:
            raise KeyError(k)
        whole, bands = self.deepest, self.bands[: self.cutoffs.index(k) + 1]
        counts = np.zeros(len(whole.items), np.int64)
        for places, more in bands:
            counts[places] += more
        at = np.flatnonzero(counts)
        return replace(
            whole, items=whole.items[at], counts=counts[at], in_catalog=whole.in_catalog[at]
        )

    def __contains__(self, k: object) -> bool:
        return k in self.cutoffs

    def __iter__(self) -> Iterator[int | None]:
        return iter(self.cutoffs)

    def __len__(self) -> int:
        return len(self.cutoffs)


def merged(parts: Sequence[Mapping[int | None, Exposure]]) -> Mapping[int | None, Exposure]:
    """Join the exposures of different users, at the cutoffs that all of them have."""
    banded = [part for part in parts if isinstance(part, Exposures)]
    if len(banded) < len(parts) or len({part.cutoffs for part in banded}) != 1:
        shared = [k for k in parts[0] if all(k in part for part in parts)]
        return {k: Exposure.merge([part[k] for part in parts]) for k in shared}
    wholes = [part.deepest for part in banded]
    numbers = kernels.factorize(Ids.concat([whole.items for whole in wholes]))[0]
    moved = np.split(numbers, np.cumsum([len(whole.items) for whole in wholes])[:-1])
    bands = (
        _summed(
            np.concatenate([new[places] for new, (places, _) in zip(moved, band, strict=True)]),
            np.concatenate([counts for _, counts in band]),
        )
        for band in zip(*(part.bands for part in banded), strict=True)
    )
    return Exposures(banded[0].cutoffs, Exposure.merge(wholes), tuple(bands))


def _summed(places: Ints, counts: Ints | None) -> tuple[Ints, Ints]:
    numbers, firsts = kernels.factorize(Ids.of_keys(places))
    return places[firsts], np.bincount(numbers, counts, len(firsts)).astype(np.int64)
