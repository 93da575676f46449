"""A factor model's vectors on a device: the score that decides, and the product that proposes."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rankgauge._core.types import Ints
from rankgauge._match.backends.cpu import NotFinite, sum_rounding
from rankgauge._match.backends.torch.device import Device, precision, slices

_SUMS = 16
_BFLOAT16 = 2.0**-6 + 2.0**-10  # how far a product is off whose factors were cut to 8 bits


class Users(NamedTuple):
    vectors: Tensor
    norms: Tensor

    def at(self, index: Tensor) -> "Users":
        return Users(self.vectors[index], self.norms[index])


class Vectors:
    """An item's place is its rank by falling norm, and the bias is its last factor.

    Items that are on the device already are not copied. Users come over a batch at a time.
    """

    def __init__(
        self, factors: tuple[Any, Any, Any], rows: Ints, columns: Ints, device: Device
    ) -> None:
        self.device, self._users = device, factors[0]
        self._items, self._bias = (None if x is None else device.put(x) for x in factors[1:])
        self.dtype = precision(*(x for x in factors if x is not None))
        self.width = factors[1].shape[1] + (self._bias is not None)
        self._limits, longest = torch.finfo(self.dtype), 0.0
        size = device.cells // (4 * self.width + 4)
        for part in slices(len(rows), size):
            norms = _finite(self.users(rows[part]).norms, "user", part.start)
            longest = max(longest, float(norms.max()))
        at = device.put(columns)
        parts = [self._lengths(self._gathered(at[part])) for part in slices(len(at), size)]
        self.norms, self.order = _finite(torch.cat(parts), "item", 0).sort(descending=True)
        if not longest * float(self.norms[0]) < self._limits.max / 2:
            raise OverflowError(str(self.dtype).removeprefix("torch."))
        self._rows = at[self.order]
        self.places = torch.empty_like(at).scatter_(0, self.order, device.range(len(at)))

    def __len__(self) -> int:
        return len(self.norms)

    def users(self, rows: Ints) -> Users:
        vectors = self.device.take(self._users, rows).to(self.dtype)
        if self._bias is not None:
            vectors = torch.cat((vectors, vectors.new_ones(len(vectors), 1)), 1)
        return Users(vectors, self._lengths(vectors))

    def items(self, places: Tensor | slice) -> Tensor:
        return self._gathered(self._rows[places])

    def dots(self, users: Users, user: Tensor, places: Tensor) -> Tensor:
        """Score some pairs as the `dots` kernel does, to the last bit.

        Each product and each sum is an operation of its own, which no setting makes less exact.
        """
        scores, whole = users.norms.new_empty(len(user)), self.width - self.width % _SUMS
        for part in slices(len(user), self.device.cells // (8 * (self.width + _SUMS))):
            products = users.vectors[user[part]] * self.items(places[part])
            sums = products.new_zeros(len(products), _SUMS)
            for first in range(0, whole, _SUMS):
                sums += products[:, first : first + _SUMS]
            while (half := sums.shape[1] // 2) > 0:
                sums = sums[:, :half] + sums[:, half:]
            scores[part] = sum(products[:, whole:].unbind(1), sums[:, 0])
        return scores

    def slack(self, users: Users, place: int, rounding: float) -> Tensor:
        """Say how far from `dots` a product may be, for the item at this place or a later one.

        `rounding` is what it loses besides its sum's, as a share of the two norms. A device may
        take factors and products under the smallest normal number for 0.
        """
        rounding += sum_rounding(self.width, self._limits.eps)
        flushed, norm = self._limits.tiny * (self.width + 1), self.norms[place]
        slack: Tensor = users.norms * (norm * rounding + flushed) + (norm + 4) * flushed
        return slack

    def _gathered(self, rows: Tensor) -> Tensor:
        assert self._items is not None
        vectors = self._items[rows].to(self.dtype)
        if self._bias is None:
            return vectors
        return torch.cat((vectors, self._bias[rows, None].to(self.dtype)), 1)

    def _lengths(self, vectors: Tensor) -> Tensor:
        """Return upper bounds that are above 0, and NaN for a vector that is not finite."""
        if not self.width:
            return vectors.new_full((len(vectors),), self._limits.tiny)
        largest = vectors.abs().amax(1).clamp_min(self._limits.tiny)  # so that no square overflows
        lengths = (vectors / largest[:, None]).square().sum(1).sqrt()
        lengths *= 1 + (self.width + 8) * self._limits.eps
        return lengths.mul_(largest).add_(self._limits.tiny)


class Product:
    """The plain screen: a tile of the matrix product, in which every item is a block of its own."""

    block = 1  # items that share a maximum

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def most_items(self, n_users: int) -> int:
        vectors = self._vectors
        return max(vectors.device.cells // max(n_users, 4 * vectors.width), 1)

    def maxima(self, users: Users, tile: slice) -> tuple[Tensor, Tensor]:
        """Return each user's best score in each block of a tile, and how far each may be off."""
        vectors = self._vectors
        rounding = 0.0
        if vectors.dtype == torch.float32 and not _multiplies_in_full():
            rounding = _BFLOAT16 + math.expm1(vectors.width * 2.0**-22)
        return users.vectors @ vectors.items(tile).T, vectors.slack(users, tile.start, rounding)

    def within(
        self, users: Users, user: Tensor, block: Tensor, tile: slice, lowest: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the users and places, in some blocks of a tile, that reach each user's `lowest`."""
        return user, block + tile.start


def _multiplies_in_full() -> bool:
    """Whether no setting lets a float32 product go by TF32 or bfloat16."""
    try:
        return torch.get_float32_matmul_precision() == "highest"
    except RuntimeError:  # it has no answer once a single back end has been given its own precision
        return False


def _finite(norms: Tensor, side: str, first: int) -> Tensor:
    for at in norms.isnan().nonzero()[:1]:
        raise NotFinite(side, np.int64(first + int(at)))
    return norms
