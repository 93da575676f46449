"""The one flat type that formulas work on: items of many users, by user and then by rank."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.types import Bools, Floats, Ints


class _Columns(dict[str, Any]):
    """Arrays by name, each made when it is first read."""

    def __init__(self, make: Callable[[str], Any]) -> None:
        self._make = make

    def __missing__(self, name: str) -> Any:
        column = self._make(name)
        column = self[name] = read_only(column) if isinstance(column, np.ndarray) else column
        return column


class View:
    """Some items of a batch's users, as flat arrays with one entry per item.

    Custom metrics may rely on `rank`, `grade`, `items`, `top`, `where` and `sum`. Each column is
    made when it is first read, so a formula pays only for what it uses.
    """

    def __init__(self, n_users: int, columns: dict[str, Any], averaged: bool) -> None:
        self.n_users, self._columns = n_users, columns
        self.averaged = averaged  # over ties, which the columns "above" and "tied" give
        self._tops: dict[int, View] = {}

    @classmethod
    def of(cls, n_users: int, makers: Mapping[str, Callable[[], Any]]) -> "View":
        return cls(n_users, _Columns(lambda name: makers[name]()), "tied" in makers)

    @property
    def rank(self) -> Ints:
        """Each item's rank in its user's list, from 1."""
        return self._columns["rank"]  # type: ignore[no-any-return]

    @property
    def grade(self) -> Floats:
        """Each item's grade, which is 0 unless the item is relevant."""
        return self._columns["grade"]  # type: ignore[no-any-return]

    @property
    def user(self) -> Ints:
        """Each item's user, as a position in the batch."""
        return self._columns["user"]  # type: ignore[no-any-return]

    @property
    def items(self) -> NDArray[Any]:
        """Each item's id as it was given: integers, or else strings in an object array."""
        return self.item.to_numpy()

    @property
    def item(self) -> Ids:
        return self._columns["item"]  # type: ignore[no-any-return]

    def top(self, k: int | None) -> "View":
        """Keep the items at rank `k` or better, or all of them for None."""
        if k is None:
            return self
        if k not in self._tops:
            self._tops[k] = self._where(self.rank <= k)
        return self._tops[k]

    def where(self, mask: ArrayLike) -> "View":
        """Keep the items where `mask`, a boolean for each item, is true."""
        keep = np.asarray(mask)
        if keep.dtype != bool or keep.shape != self.user.shape:
            raise ConfigError("where() takes one boolean per item, such as view.grade >= 2.")
        return self._where(keep)

    def sum(self, values: ArrayLike | None = None) -> Floats:
        """Add up a value per item for each user, or count each user's items."""
        if values is None:
            return kernels.totals(self.user, None, self.n_users)
        weights = np.asarray(values, np.float64)
        if weights.shape != self.user.shape:
            if weights.ndim:
                raise ConfigError("sum() takes one value per item of the view it is called on.")
            weights = np.full(len(self.user), weights, np.float64)
        return kernels.totals(self.user, weights, self.n_users)

    def column(self, name: str) -> Any:
        return self._columns[name]

    def _where(self, keep: Bools) -> "View":
        # The copy reads these columns, but does not refer to this view, which may hold it in turn.
        columns = self._columns
        if np.count_nonzero(keep) == len(keep):
            return View(self.n_users, columns, self.averaged)
        (at,) = keep.nonzero()
        return View(self.n_users, _Columns(lambda name: columns[name][at]), self.averaged)


def read_only(array: Any) -> Any:
    """Guard an array that several metrics share against a custom one's `+=`."""
    view = array.view()
    view.setflags(write=False)
    return view


def starts_of(*keys: Ints) -> Ints:
    """Return where each stretch of equal keys starts."""
    opens = np.ones(len(keys[0]), bool)
    opens[1:] = keys[0][1:] != keys[0][:-1]
    for key in keys[1:]:
        opens[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(opens)


def stretches(*keys: Ints) -> tuple[Ints, Ints]:
    """Return each entry's place, from 0, in its stretch of equal keys, and the stretch's size."""
    starts = starts_of(*keys)
    sizes = np.diff(starts, append=len(keys[0]))
    places = np.arange(len(keys[0]), dtype=np.int64) - np.repeat(starts, sizes)
    return places, np.repeat(sizes, sizes)


def earlier(user: Ints) -> Ints:
    """Count the entries of the same user before each entry."""
    return kernels.earlier(user)
