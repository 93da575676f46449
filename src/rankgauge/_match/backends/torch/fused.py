"""The fused screen: a product in float16 of which only each block's maximum is ever written.

A user is divided by their norm and an item by its block's largest, and both are multiplied by 2^10.
Let x and y be two vectors so divided, no longer than 1, with d factors.

- In float16, a factor is off by at most 2^-11 of itself, or by 2^-24 where it is too small for a
  normal number, even if a device then takes it for 0. So x moves by at most e = 2^-11 + 2^-24 sqrt(d),
  y likewise, and by Cauchy-Schwarz their product by at most 2e + e^2.
- The product of two float16 numbers is exact in float32. Tensor cores may cut off each addend, which
  loses under 2^-22 of the sum of the products' sizes each time, and that sum is at most (1 + e)^2.

`_rounding` adds these up, with room for the divisions and for scaling back.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from rankgauge._match.backends.torch.device import slices
from rankgauge._match.backends.torch.vectors import Product, Users, Vectors

BLOCK, USERS = 128, 128  # what one program multiplies
_SCALE = 2.0**10


@triton.jit  # type: ignore[untyped-decorator]
def block_maxima(
    users: Any,
    items: Any,
    out: Any,
    n_users: Any,
    n_items: Any,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
    USERS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Write each user's best product in each block. Neighbouring programs share their items."""
    program, n_squads = tl.program_id(0).to(tl.int64), tl.cdiv(n_users, USERS)
    block, rows = program // n_squads, program % n_squads * USERS + tl.arange(0, USERS)
    places = block * BLOCK + tl.arange(0, BLOCK)
    sums = tl.zeros((USERS, BLOCK), tl.float32)
    for first in range(0, WIDTH, STEP):
        factors = first + tl.arange(0, STEP)
        u = tl.load(users + rows[:, None] * WIDTH + factors[None, :], rows[:, None] < n_users, 0.0)
        v = tl.load(items + places[None, :] * WIDTH + factors[:, None])
        sums = tl.dot(u, v, sums)
    best = tl.max(tl.where(places[None, :] < n_items, sums, float("-inf")), 1)
    tl.store(out + rows * tl.cdiv(n_items, BLOCK) + block, best, rows < n_users)


@triton.jit  # type: ignore[untyped-decorator]
def block_products(
    users: Any,
    items: Any,
    user: Any,
    block: Any,
    out: Any,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Write the products of one user with the items of one block."""
    pair, within = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    row, places = tl.load(user + pair), tl.load(block + pair) * BLOCK + within
    sums = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, WIDTH, STEP):
        factors = first + tl.arange(0, STEP)
        u = tl.load(users + row * WIDTH + factors).to(tl.float32)
        v = tl.load(items + places[:, None] * WIDTH + factors[None, :]).to(tl.float32)
        sums += tl.sum(v * u[None, :], 1)
    tl.store(out + pair * BLOCK + within, sums)


class Fused(Product):
    """It holds the items in float16, filled up with zeros to whole blocks and to 16 factors."""

    block = BLOCK

    def __init__(self, vectors: Vectors) -> None:
        super().__init__(vectors)
        width, n = -(-vectors.width // 16) * 16, len(vectors)
        self._sizes = {"WIDTH": width, "STEP": math.gcd(width, 64), "BLOCK": BLOCK}
        self._norms = vectors.norms[::BLOCK]
        self._items = self._norms.new_zeros(len(self._norms) * BLOCK, width, dtype=torch.float16)
        for part in slices(n, vectors.device.cells // (4 * width)):
            blocks = (vectors.device.range(part.stop - part.start) + part.start) // BLOCK
            self._items[part] = self._packed(vectors.items(part), self._norms[blocks])

    def most_items(self, n_users: int) -> int:
        return max(self._vectors.device.cells // (2 * n_users), 1) * BLOCK

    def maxima(self, users: Users, tile: slice) -> tuple[Tensor, Tensor]:
        n_users, n_items = len(users.norms), tile.stop - tile.start
        norms = self._norms[tile.start // BLOCK : triton.cdiv(tile.stop, BLOCK)]
        out = norms.new_empty(n_users, len(norms), dtype=torch.float32)
        block_maxima[(triton.cdiv(n_users, USERS) * len(norms),)](
            self._packed(*users),
            self._items[tile.start :],
            out,
            n_users,
            n_items,
            USERS=USERS,
            num_warps=8,
            **self._sizes,
        )
        slack = self._vectors.slack(users, tile.start, _rounding(self._vectors.width))
        return _scaled_back(out, users.norms[:, None] * norms), slack

    def within(
        self, users: Users, user: Tensor, block: Tensor, tile: slice, lowest: Tensor
    ) -> tuple[Tensor, Tensor]:
        block = block + tile.start // BLOCK
        out = lowest.new_empty(len(user), BLOCK, dtype=torch.float32)
        packed = self._packed(*users)
        block_products[(len(user),)](packed, self._items, user, block, out, **self._sizes)
        scores = _scaled_back(out, (users.norms[user] * self._norms[block])[:, None])
        pair, within = (scores >= lowest[user, None]).nonzero(as_tuple=True)
        places = block[pair] * BLOCK + within
        is_item = places < tile.stop
        return user[pair[is_item]], places[is_item]

    def _packed(self, vectors: Tensor, norms: Tensor) -> Tensor:
        packed = norms.new_zeros(len(norms), self._sizes["WIDTH"], dtype=torch.float16)
        packed[:, : vectors.shape[1]] = vectors / norms[:, None] * _SCALE
        return packed


def _scaled_back(products: Tensor, norms: Tensor) -> Tensor:
    return products.div_(_SCALE**2).to(norms.dtype).mul_(norms)


def _rounding(width: int) -> float:
    moved = 2.0**-11 + 2.0**-24 * math.sqrt(width) + 2.0**-21
    return (1 + moved) ** 2 * math.exp(width * 2.0**-22) - 1
