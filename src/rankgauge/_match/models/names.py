"""The ids of a model's rows and columns, and whether the other inputs speak of the same."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from rankgauge._core.errors import ConfigError, InputError, counted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems, check_within
from rankgauge._read.context import RowUsers


class Wording(NamedTuple):
    """What a model calls its id maps, and where they are given."""

    users: str = "user_ids"
    items: str = "item_ids"
    to: str = (
        "rankgauge.Factors or Scores, as in Factors(model.user_factors, model.item_factors, "
        "user_ids=..., item_ids=...)"
    )

    def advice(self, name: str) -> str:
        return f"{name}= to {self.to}, or save an array of that name in the .npz file."


class Named(ABC):
    """Users are rows and items are columns, named by position unless there are ids."""

    _user_ids: Ids | None = None
    _item_ids: Ids | None = None
    _needs_train = True  # without it, seen items would be ranked by mistake
    _serves_all = False  # its users and items are taken from the other inputs
    _wording = Wording()
    _check_items = "Check item_ids."  # the advice where another input has none of its items

    @property
    @abstractmethod
    def _shape(self) -> tuple[int | None, int | None]:
        """The numbers of users and items, where the model knows them."""


def model_users(model: Named, plan: Plan, rows: RowUsers) -> Ids:
    """Name the model's rows, and check them against inputs that are given by position."""
    n, n_items = model._shape
    if model._user_ids is not None:
        return model._user_ids
    held, words = plan.held, model._wording
    name_users = f"Pass {words.advice(words.users)}"
    if n is None and plan.row_cases is not None:
        n = len(plan.row_cases) - rows.first
    if n is None and rows.given is not None:
        raise ConfigError(
            "users= names a model's rows, and this model does not say how many it has. To score "
            "some of its users pass only=, and to name the rows of a function pass user_ids=."
        )
    if n == 0:
        raise InputError("There are no users: the model has no rows.")
    n = _rows_implied(held, plan.only, name_users) - rows.first if n is None else n
    if rows.whole and rows.given is None:
        for one in held:
            if not one.positional:
                check_within(one.owners.ids, one.name, n, "the model", name_users)
            elif len(one.users) != n:
                transposed = one.n_columns == n or len(one.users) == n_items
                raise InputError(
                    f"The model has {counted(n, 'user')} and {one.name} has "
                    f"{counted(len(one.users), 'row')}. They pair by position, so they must be "
                    "equally many. "
                    + (
                        "Is one transposed, or are users and items swapped?"
                        if transposed
                        else f"If the model lacks some users, pass {words.users}=."
                    )
                )
    rows.expect(n)
    return rows.take(n)


def model_items(model: Named, n: int, plan: Plan) -> Lookup:
    """Name the model's columns, and check that the other inputs speak of the same items."""
    items = Lookup(Ids.of_range(0, n) if model._item_ids is None else model._item_ids)
    own = model._wording.items
    if not n:
        raise InputError("The model has no items.")
    for one in plan.held:
        if model._item_ids is None and one.n_columns not in (None, n):
            raise InputError(
                f"The model has {counted(n, 'item')} and {one.name} has {one.n_columns:,} columns. "
                "They pair by position, so they must be equally many. If the model lacks some "
                f"items, pass {own}=."
            )
        if model._item_ids is not None and one.n_columns == n:
            _check_columns_are_ids(items, one, own)
        if not plan.is_batch or model._item_ids is None:
            check_overlap(items, one.lists.items, one.name, model)
    return items


def _check_columns_are_ids(items: Lookup, matrix: UserItems, own: str) -> None:
    """Refuse what is most likely the matrix that a model with id maps was trained on."""
    if (items.find(Ids.of_range(0, len(items))) < 0).any():
        raise InputError(
            f"{matrix.name} is a matrix, so its items are 0 to {len(items) - 1:,}, but the model's "
            f"{own} are others: {items.ids.sample()}. Give {matrix.name} by id, as a table or a "
            f"dict, or leave out {own} and give everything by position."
        )


def check_overlap(items: Lookup, others: Ids, name: str, model: Named) -> None:
    if len(others) and not any((items.find(part) >= 0).any() for part in (others[:1000], others)):
        name_items = f"Pass {model._wording.advice(model._wording.items)}"
        raise InputError(
            f"There is no item in common: the model has {items.ids.sample()}, and {name} has "
            f"{others.sample()}. " + (name_items if model._item_ids is None else model._check_items)
        )


def _rows_implied(held: list[UserItems], only: Lookup | None, advice: str) -> int:
    """Count the users of a model that cannot say: the rows of a matrix, or else up to the last id."""
    for one in held:
        if one.positional:
            return len(one.users)
    ids = Ids.concat([one.owners.ids for one in held])
    if not len(held[0].users):  # lists are made without a truth
        ids = ids if only is None else Ids.concat([ids, only.ids])
        if not len(ids):
            raise ConfigError(
                "A function of scores does not say how many users it has. Pass user_ids= to "
                "rankgauge.Scores, or name the rows that are wanted with only=."
            )
    n = int(ids.keys.max(initial=0)) + 1
    if ids.spans is not None or ids.keys.min(initial=0) < 0 or n > 2**28:
        raise InputError(
            f"The model's users are row numbers, but the other inputs have {ids.sample()}. "
            + advice
        )
    return n
