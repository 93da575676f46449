"""A model whose score is the dot product of a user's and an item's vectors."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, counted
from rankgauge._core.threads import Limited, one_blas_thread
from rankgauge._core.types import Ints, Reals
from rankgauge._match.backends.blocks import precision_of
from rankgauge._match.backends.cpu import NotFinite, Tiles
from rankgauge._match.backends.devices import device_for, is_tensor
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model, id_map, labels, real_array
from rankgauge._match.models.scores import real_tensor

_DIMENSIONS = {"user_factors": 2, "item_factors": 2, "item_bias": 1}
_MANY_ITEMS = 10_000  # whose order of ties takes longer to find than a thread to start


class Factors(Model):
    """A factor model: a user's score for an item is `user_factors[u] @ item_factors[i] + item_bias[i]`.

    The matrices may be float16, 32 or 64 in any memory order, memory maps, or tensors on any device,
    and are not copied here. Scores are computed in their precision, and in float32 at least.
    `user_ids` and `item_ids` give the id of each row; without them, ids are row numbers, or a pandas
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
        users = self._users = kept(user_factors, "user_factors", 2)
        items = self._items = kept(item_factors, "item_factors", 2)
        if users.shape[1] != items.shape[1]:
            transposed = len(items) in users.shape or len(users) == items.shape[1]
            raise InputError(
                f"user_factors has the shape {tuple(users.shape)} and item_factors "
                f"{tuple(items.shape)}. They need a row per user and per item, with equally many "
                "columns." + (" Is one transposed?" if transposed else "")
            )
        self._bias = None
        if item_bias is not None:
            is_column = tuple(getattr(item_bias, "shape", ()))[1:] == (1,)
            self._bias = kept(item_bias, "item_bias", 1 + is_column).reshape(-1)
            if len(self._bias) != len(items):
                raise InputError(
                    f"item_bias has {counted(len(self._bias), 'value')} for the {len(items):,} rows "
                    "of item_factors."
                )
        user_ids = labels(user_factors, "index") if user_ids is None else user_ids
        item_ids = labels(item_factors, "index") if item_ids is None else item_ids
        self._user_ids = id_map(user_ids, "user_ids", len(users), "rows of user_factors")
        self._item_ids = id_map(item_ids, "item_ids", len(items), "rows of item_factors")

    def __repr__(self) -> str:
        users, items = self._shape
        empty = _on_cpu(_no_rows(x) for x in (self._users, self._items, self._bias))
        dtype = precision_of(*(one for one in empty if one is not None))
        return f"Factors({counted(users, 'user')}, {counted(items, 'item')}, {dtype})"

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._users), len(self._items)

    def _threading(self) -> AbstractContextManager[Limited]:
        return one_blas_thread()

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable = task.rankable(self._shape[1])
        if len(rankable) >= _MANY_ITEMS and not task.has_pools:
            task.workers.warm(partial(rankable.ties, task.plan.metrics[0].rules.order))
        try:
            return rankable, back_end(
                (self._users, self._items, self._bias), task, task.rows, rankable.columns
            )
        except NotFinite as error:
            side, at = error.args
            name, rows, ids = {
                "user": ("user_factors", task.rows, task.users[task.rows]),
                "item": ("item_factors or item_bias", rankable.columns, rankable.ids),
            }[side]
            fault = (
                f"{name} has a NaN or infinite factor in row {rows[at]}, for the id "
                f"{ids[at : at + 1].sample()}"
            )
        except OverflowError as error:
            fault = f"The factors are so large that their products overflow {error}"
        raise InputError(f"{fault}. Has the training diverged?")


def back_end(factors: tuple[Any, Any, Any], task: RankingTask, rows: Ints, columns: Ints) -> Scorer:
    """Pick the back end for users, items and a bias or None, by their device or the one asked for.

    It raises `NotFinite` or `OverflowError` for factors that give no score.
    """
    rounds = any(resolved.rules.float32 for resolved in task.plan.metrics)
    named = {name: x for name, x in zip(_DIMENSIONS, factors, strict=True) if x is not None}
    if (device := device_for(task.plan.settings.device, named)) is None:
        return Tiles(_on_cpu(factors), rows, columns, rounds, task.stopped)
    from rankgauge._match.backends.torch.factors import TorchFactors

    users, items, bias = (
        x if x is None or is_tensor(x) else real_array(x, *about)
        for x, about in zip(factors, _DIMENSIONS.items(), strict=True)
    )
    return TorchFactors((users, items, bias), rows, columns, rounds, task.stopped, device)


def _on_cpu(factors: Iterable[Any]) -> tuple[Reals, Reals, Reals | None]:
    users, items, bias = (x.cpu() if is_tensor(x) else x for x in factors)
    return (
        real_array(users, "user_factors", 2),
        real_array(items, "item_factors", 2),
        None if bias is None else real_array(bias, "item_bias", 1),
    )


def _no_rows(matrix: Any) -> Any:
    if is_tensor(matrix):
        return matrix.new_empty((0, *matrix.shape[1:]), device="cpu")
    return None if matrix is None else matrix[:0]


def kept(source: Any, name: str, ndim: int) -> Any:
    """Keep a tensor as it is, since only the back end knows where it wants the numbers."""
    if is_tensor(source):
        return real_tensor(source, name, ndim)
    is_foreign = all(hasattr(source, one) for one in ("__dlpack__", "reshape", "__getitem__"))
    if is_foreign and not isinstance(source, np.ndarray) and len(source.shape) == ndim:
        return source
    return real_array(source, name, ndim)
