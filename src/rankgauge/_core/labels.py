"""What users and items are called, and which classes they fall into. No number depends on these."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Ints

Kind = Literal["popularity", "category", "title", "user_name"]


@dataclass(frozen=True, eq=False)
class Labels:
    """Any number of labels for each of some distinct ids."""

    ids: Lookup
    offsets: Ints
    codes: Ints  # places in `names`
    names: Sequence[Any]

    @classmethod
    def one_each(cls, ids: Lookup, codes: Ints, names: Sequence[Any]) -> "Labels":
        return cls(ids, np.arange(len(ids) + 1, dtype=np.int64), codes, names)

    @classmethod
    def of_cells(cls, ids: Lookup, cells: Sequence[Collection[Any]]) -> "Labels":
        """Take each id's labels, and number them in the order met."""
        places: dict[Any, int] = {}
        codes = [places.setdefault(label, len(places)) for cell in cells for label in cell]
        offsets = offsets_of(np.array([*map(len, cells)], np.int64))
        return cls(ids, offsets, np.array(codes, np.int64), list(places))

    @classmethod
    def merge(cls, parts: Sequence["Labels"]) -> "Labels":
        """Join sets of labels. The first that has an id decides."""
        if len(parts) == 1:
            return parts[0]
        names = list(dict.fromkeys(name for part in parts for name in part.names))
        places = {name: at for at, name in enumerate(names)}
        codes = [np.array([places[x] for x in part.names], np.int64)[part.codes] for part in parts]
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        ids = Ids.concat([part.ids.ids for part in parts])
        every = Lists(ids, offsets_of(lengths), Ids.of_keys(np.concatenate(codes)))
        own = every.take(kernels.factorize(ids)[1])
        return cls(Lookup(own.users), own.offsets, own.items.keys, names)

    def of(self, ids: Ids) -> Lists:
        """Return the codes of these ids' labels, as the items of a list for each."""
        every = Lists(self.ids.ids, self.offsets, Ids.of_keys(self.codes))
        return every.take(self.ids.find(ids), ids)

    def texts(self, ids: Ids) -> NDArray[Any]:
        """Return the first label of each id, or "" for one that has none."""
        own, texts = self.of(ids), np.full(len(ids), "", object)
        has = own.lengths > 0
        texts[has] = [self.names[code] for code in own.items.keys[own.offsets[:-1][has]].tolist()]
        return texts

    def only(self, ids: Ids) -> "Labels":
        """Keep the labels of some distinct ids."""
        own = self.of(ids[self.ids.find(ids) >= 0])
        used, codes = np.unique(own.items.keys, return_inverse=True)
        names = [self.names[code] for code in used.tolist()]
        return Labels(Lookup(own.users), own.offsets, codes.astype(np.int64), names)


Source = Labels | Callable[[Ids], Labels]  # a function labels some distinct ids when asked


@dataclass(frozen=True, eq=False)
class Legend:
    """The labels of each kind that are known."""

    sources: Mapping[Kind, tuple[Source, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, known: Mapping[Kind, Source | None]) -> "Legend":
        return cls({kind: (one,) for kind, one in known.items() if one is not None})

    @classmethod
    def merge(cls, parts: Iterable["Legend"]) -> "Legend":
        """Join legends. Where they disagree, the first decides."""
        distinct = list(dict.fromkeys(parts))
        if len(distinct) == 1:
            return distinct[0]
        sources: dict[Kind, dict[Source, None]] = {}
        for part in distinct:
            for kind, own in part.sources.items():
                sources.setdefault(kind, {}).update(dict.fromkeys(own))
        return cls({kind: tuple(own) for kind, own in sources.items()})

    def __contains__(self, kind: Kind) -> bool:
        return kind in self.sources

    def labels(self, kind: Kind, ids: Ids) -> Labels:
        """Return labels that cover these distinct ids, as far as any are known."""
        return Labels.merge([one(ids) if callable(one) else one for one in self.sources[kind]])

    def titles(self, items: Ids) -> dict[str, NDArray[Any]]:
        """Return the column "title" of a table of items, or nothing if no titles were given."""
        return self._column("title", "title", items)

    def names(self, users: Ids) -> dict[str, NDArray[Any]]:
        """Return the column "name" of a table of users, or nothing if no names were given."""
        return self._column("name", "user_name", users)

    def _column(self, name: str, kind: Kind, ids: Ids) -> dict[str, NDArray[Any]]:
        return {name: self.labels(kind, ids.distinct()).texts(ids)} if kind in self else {}
