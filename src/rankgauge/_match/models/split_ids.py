"""A model without id maps was trained on a split's matrix, and takes the split's ids."""

from copy import copy
from typing import TypeVar

from rankgauge._core.errors import InputError, counted
from rankgauge._core.ids import Ids
from rankgauge._match.models.names import Named, Wording
from rankgauge._match.plan import Plan
from rankgauge._read.context import RowUsers

M = TypeVar("M", bound=Named)


def with_split_ids(model: M, plan: Plan, rows: RowUsers) -> M:
    if plan.split is None or not (model._user_ids is None or model._item_ids is None):
        return model
    (n_users, n_items), model = model._shape, copy(model)
    if model._item_ids is None:
        model._item_ids = _fitting(plan.split.items, n_items, "item", model._wording)
    if model._user_ids is None and rows.given is None and plan.row_cases is None:
        users = plan.split.users
        if rows.whole or n_users is None:
            model._user_ids = _fitting(users, n_users, "user", model._wording)
        else:  # the next rows, of an accumulator
            rows.given = users
    return model


def _fitting(ids: Ids, n: int | None, noun: str, words: Wording) -> Ids:
    if n not in (None, len(ids)):
        own = words.users if noun == "user" else words.items
        raise InputError(
            f"The model has {counted(n, noun)} and no {own}, so it would take the split's, but "
            f"the split's train has {len(ids):,}. Train it on this split's matrix(), or pass "
            + words.advice(own)
        )
    return ids
