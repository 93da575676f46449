"""A model without id maps was trained on a split's matrix, and takes the split's ids."""

from collections.abc import Iterator
from copy import copy
from typing import TypeVar

from rankgauge._core.errors import InputError, counted
from rankgauge._core.ids import Ids, Lookup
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


def renumbered(model: Named, columns: Lookup, plan: Plan) -> Iterator[str]:
    """Doubt a model that has a column for each item of train, but not under that item's id."""
    if (popularity := plan.item_facts.popularity) is None or len(popularity.items) != len(columns):
        return
    if len(outside := popularity.items.ids[columns.find(popularity.items.ids) < 0]):
        yield (
            f"The model has as many items as train, but its columns were taken for the ids 0 to "
            f"{len(columns) - 1:,}, and train also has {outside.sample()}. If it was trained on a "
            f"split's matrix(), pass the whole split as the truth. Otherwise pass "
            + model._wording.advice(model._wording.items)
        )


def _fitting(ids: Ids, n: int | None, noun: str, words: Wording) -> Ids:
    if n not in (None, len(ids)):
        own = words.users if noun == "user" else words.items
        raise InputError(
            f"The model has {counted(n, noun)} and no {own}, so it would take the split's, but "
            f"the split's train has {len(ids):,}. Train it on this split's matrix(), or pass "
            + words.advice(own)
        )
    return ids
