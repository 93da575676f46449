"""Which rows belong to which query, where an item is known by nothing but its position."""

from dataclasses import dataclass

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.lists import Lists
from rankgauge._core.types import Bools, Ints


@dataclass(frozen=True, eq=False)
class Groups:
    """How a truth's labels were dealt into queries. Scores are dealt alike."""

    lists: Lists  # each query's candidates, by their positions in it
    offsets: Ints  # of each query's rows, padding included
    order: Ints | None = None  # the rows by query, unless they are adjacent
    kept: Bools | None = None  # in that order, the rows that are no padding
    form: str = "flat"  # or "rows" for a query to a row, or "named" if the truth names its queries

    @classmethod
    def of(
        cls, users: Ids, offsets: Ints, order: Ints | None = None, form: str = "flat"
    ) -> "Groups":
        return cls(Lists(users, offsets, positions(offsets)), offsets, order, form=form)

    @classmethod
    def of_ids(cls, ids: Ids, form: str = "flat") -> "Groups":
        """Group rows by the id of their query. Queries stay in the order of their first rows."""
        offsets = kernels.runs(ids)
        if 2 * len(offsets) <= len(ids) and (users := ids[offsets[:-1]]).first_repeat() is None:
            return cls.of(users.copy(), offsets, form=form)
        numbers, firsts = kernels.factorize(ids)
        rows = np.arange(len(ids), dtype=np.int64)
        offsets, (order,) = kernels.bucket(numbers, len(firsts), [[rows]])
        return cls.of(ids[firsts].copy(), offsets, None if (order == rows).all() else order, form)

    @property
    def n_rows(self) -> int:
        return int(self.offsets[-1])


def positions(offsets: Ints) -> Ids:
    """Number each query's rows from 0."""
    lengths = np.diff(offsets)
    if len(lengths) and (lengths == lengths[0]).all():
        return Ids.of_keys(np.tile(np.arange(lengths[0], dtype=np.int64), len(lengths)))
    keys = np.repeat(-offsets[:-1], lengths)
    step = 1 << 15  # a counter as long as the keys would cost as much again in fresh memory
    for start in range(0, len(keys), step):
        part = keys[start : start + step]
        part += np.arange(start, start + len(part), dtype=np.int64)
    return Ids.of_keys(keys)
