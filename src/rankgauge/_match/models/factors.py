"""A model whose score is the dot product of a user's and an item's vectors."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rankgauge._core.errors import InputError, counted
from rankgauge._match.models.scorer import Model, id_map, labels, precision_of, real_array


class Factors(Model):
    """A factor model: a user's score for an item is `user_factors[u] @ item_factors[i] + item_bias[i]`.

    The matrices may be float16, 32 or 64 in any memory order, memory maps, or CPU tensors, and are
    not copied here. Scores are computed in their precision, and in float32 at least. `user_ids` and
    `item_ids` give the id of each row; without them, ids are row numbers, or a pandas
    table's index.

    >>> import rankgauge as rg
    >>> model = Factors([[1.0]], [[3.0], [2.0], [1.0]], user_ids=["ann"], item_ids=["a", "b", "c"])
    >>> rg.evaluate(model, truth={"ann": ["c"]}, train={"ann": ["a"]}, metrics="mrr")["mrr"]
    0.5
    """

    def __init__(
        self,
        user_factors: Any,
        item_factors: Any,
        *,
        item_bias: Any = None,
        user_ids: Any = None,
        item_ids: Any = None,
    ) -> None:
        users = self._users = real_array(user_factors, "user_factors", 2)
        items = self._items = real_array(item_factors, "item_factors", 2)
        if users.shape[1] != items.shape[1]:
            transposed = len(items) in users.shape or len(users) == items.shape[1]
            raise InputError(
                f"user_factors has the shape {users.shape} and item_factors {items.shape}. They need "
                "a row per user and per item, with equally many columns."
                + (" Is one transposed?" if transposed else "")
            )
        self._bias = None
        if item_bias is not None:
            is_column = tuple(getattr(item_bias, "shape", ()))[1:] == (1,)
            self._bias = real_array(item_bias, "item_bias", 1 + is_column).reshape(-1)
            if len(self._bias) != len(items):
                raise InputError(
                    f"item_bias has {counted(len(self._bias), 'value')} for the {len(items):,} rows "
                    "of item_factors."
                )
        self._dtype = precision_of(users, items, *([] if self._bias is None else [self._bias]))
        user_ids = labels(user_factors, "index") if user_ids is None else user_ids
        item_ids = labels(item_factors, "index") if item_ids is None else item_ids
        self._user_ids = id_map(user_ids, "user_ids", len(users), "rows of user_factors")
        self._item_ids = id_map(item_ids, "item_ids", len(items), "rows of item_factors")

    def __repr__(self) -> str:
        users, items = self._shape
        return f"Factors({counted(users, 'user')}, {counted(items, 'item')}, {self._dtype})"

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._users), len(self._items)

    @contextmanager
    def _threading(self) -> Iterator[None]:
        """Hold BLAS to one thread: ours divide the work, and its own would change the rounding.

        The limit belongs to the process, so the last of several overlapping calls lifts it.
        """
        from threadpoolctl import ThreadpoolController

        with _Blas.lock:
            if not _Blas.holders:
                _Blas.controller = _Blas.controller or ThreadpoolController()
                _Blas.limit = _Blas.controller.limit(limits=1, user_api="blas")
            _Blas.holders += 1
        try:
            yield
        finally:
            with _Blas.lock:
                _Blas.holders -= 1
                if not _Blas.holders:
                    _Blas.limit.restore_original_limits()


class _Blas:
    lock = threading.Lock()
    holders = 0
    controller: Any = None  # kept, because finding the libraries takes milliseconds
    limit: Any = None
