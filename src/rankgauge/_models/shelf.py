"""A model's users and items, lined up with the truth, train and candidates."""

import threading

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, counted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._models.model import Model
from rankgauge._plan import Plan
from rankgauge._read.context import RowUsers
from rankgauge._truth import Held, check_within

_WHERE = (
    "to rankgauge.Factors or Scores, as in Factors(model.user_factors, model.item_factors, "
    "user_ids=..., item_ids=...), or save arrays of those names in the .npz file."
)
_NAME_USERS = f"Pass user_ids= {_WHERE}"


class Shelf:
    """The items that may be ranked. An item's place is where its score stands in a row."""

    def __init__(self, items: Lookup, columns: Ints) -> None:
        self.items = items  # all of the model's, by column
        self.columns = columns  # by place
        self.ids = items.ids[columns]
        self._places = np.full(len(items) + 2, EMPTY)  # the last two are for ALMOST and ABSENT
        self._places[columns] = np.arange(len(columns))
        self._orders: dict[TieOrder, tuple[Ints, Ints]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.columns)

    def places(self, lists: Lists) -> Lists:
        """Replace each item by its place, which is -1, an empty slot, for one not on the shelf."""
        places = self._places[self.items.find(lists.items)]
        return Lists(lists.users, lists.offsets, Ids.of_keys(places))

    def priority(self, ties: TieOrder) -> Ints:
        """Return the rank, from 0, that each place has when all scores are equal."""
        return self._tie_order(ties)[0]

    def by_priority(self, ties: TieOrder) -> Ints:
        """Return the places in that order."""
        return self._tie_order(ties)[1]

    def _tie_order(self, ties: TieOrder) -> tuple[Ints, Ints]:
        with self._lock:
            if ties not in self._orders:
                # By falling column, since ids are mostly near their order then, and sort quickly.
                whole, at = np.array([0, len(self)]), np.arange(len(self))
                places = self._places[self._places != EMPTY]
                places = places if ties == TieOrder.INPUT else places[::-1]
                ids, scores = self.ids[places], np.zeros(len(self))
                order = places[kernels.place(whole, ids, scores, ties, whole, at)[1]]
                priority = np.empty(len(self), np.int64)
                priority[order] = at
                self._orders[ties] = priority, order
            return self._orders[ties]


def model_users(model: Model, plan: Plan, rows: RowUsers) -> Ids:
    """Name the model's rows, and check them against inputs that are given by position."""
    n, n_items = model._shape
    if model._user_ids is not None:
        return model._user_ids
    held = _held(plan)
    if n is None and rows.given is not None:
        raise ConfigError(
            "users= names a model's rows, and this model does not say how many it has. To score "
            "some of its users pass only=, and to name the rows of a function pass user_ids=."
        )
    if n == 0:
        raise InputError("There are no users: the model has no rows.")
    n = _rows_implied(held) - rows.first if n is None else n
    if rows.whole and rows.given is None:
        for one in held:
            if not one.positional:
                check_within(one.users.ids, one.name, n, "the model", _NAME_USERS)
            elif len(one.users) != n:
                transposed = one.n_columns == n or len(one.users) == n_items
                raise InputError(
                    f"The model has {counted(n, 'user')} and {one.name} has "
                    f"{counted(len(one.users), 'row')}. They pair by position, so they must be "
                    "equally many. "
                    + (
                        "Is one transposed, or are users and items swapped?"
                        if transposed
                        else "If the model lacks some users, pass user_ids=."
                    )
                )
    rows.expect(n)
    return rows.take(n)


def model_items(model: Model, n: int, plan: Plan) -> Lookup:
    """Name the model's columns, and check that the other inputs speak of the same items."""
    items = Lookup(Ids.of_range(0, n) if model._item_ids is None else model._item_ids)
    if not n:
        raise InputError("The model has no items.")
    for one in _held(plan):
        if model._item_ids is None and one.n_columns not in (None, n):
            raise InputError(
                f"The model has {counted(n, 'item')} and {one.name} has {one.n_columns:,} columns. "
                "They pair by position, so they must be equally many. If the model lacks some "
                "items, pass item_ids=."
            )
        if model._item_ids is not None and one.n_columns == n:
            _check_columns_are_ids(items, one)
        check_overlap(items, one.lists.items, one.name, model)
    return items


def _check_columns_are_ids(items: Lookup, matrix: Held) -> None:
    """Refuse what is most likely the matrix that a model with id maps was trained on."""
    if (items.find(Ids.of_range(0, len(items))) < 0).any():
        raise InputError(
            f"{matrix.name} is a matrix, so its items are 0 to {len(items) - 1:,}, but the model's "
            f"item_ids are others: {items.ids.sample()}. Give {matrix.name} by id, as a table or a "
            "dict, or leave out item_ids and give everything by position."
        )


def check_overlap(items: Lookup, others: Ids, name: str, model: Model) -> None:
    if len(others) and not any((items.find(part) >= 0).any() for part in (others[:1000], others)):
        raise InputError(
            f"There is no item in common: the model has {items.ids.sample()}, and {name} has "
            f"{others.sample()}. "
            + (f"Pass item_ids= {_WHERE}" if model._item_ids is None else "Check item_ids.")
        )


def _held(plan: Plan) -> list[Held]:
    return [one for one in (plan.truth, plan.train, plan.candidates) if isinstance(one, Held)]


def _rows_implied(held: list[Held]) -> int:
    """Count the users of a model that cannot say: the rows of a matrix, or else up to the last id."""
    for one in held:
        if one.positional:
            return len(one.users)
    ids = Ids.concat([one.users.ids for one in held])
    n = int(ids.keys.max(initial=0)) + 1
    if ids.spans is not None or ids.keys.min(initial=0) < 0 or n > 2**28:
        raise InputError(
            f"The model's users are row numbers, but {held[0].name} has {held[0].users.ids.sample()}. "
            + _NAME_USERS
        )
    return n
