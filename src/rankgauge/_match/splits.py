"""A split as the truth: its test is the truth, and its train is train."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import lazy
from rankgauge._match.truth import UserItems
from rankgauge._read.context import ReadContext
from rankgauge._read.files.file import File
from rankgauge._read.logs.sides import Parted, Side, saved_folder

_INTEGER = re.compile("0|-?[1-9][0-9]{0,39}").fullmatch


def in_order(ids: Ids) -> Ids:
    """Return the distinct ids in the order of a split's matrix, whatever the order of the rows.

    That is by value if all are integers, and otherwise as text. Saved models rely on it.
    """
    ids = ids.distinct()
    if ids.spans is None or (ids.spans < 0).all():
        return ids[np.argsort(ids.keys)].copy()
    values: list[Any] = [*map(str, ids.values())]
    if all(map(_INTEGER, values)):
        values = [*map(int, values)]
    return ids[np.array(sorted(range(len(ids)), key=values.__getitem__), np.int64)].copy()


class SplitIds:
    """The users and the items of a split's train. Only a model needs them in order."""

    def __init__(self, users: Ids, items: Ids) -> None:
        self._users, self._items = users, items

    @lazy
    def users(self) -> Ids:
        return in_order(self._users)

    @lazy
    def items(self) -> Ids:
        return in_order(self._items)

    @classmethod
    def of(cls, options: Mapping[str, Any], train: UserItems | None) -> "SplitIds | None":
        side = options.get("train")
        if train is None or not isinstance(side, Side):
            return None
        if "padding" in options:  # which has left train, and is a column of the matrix all the same
            return cls(train.lists.users, side.ids("item").distinct().copy())
        return cls(train.lists.users, train.lists.items)


def leak_counter(
    truth: Any, train: Any, of_truth: ReadContext, of_train: ReadContext
) -> Callable[[Tallies], None]:
    """Have the two readers keep their times. Return what counts the leaks once both have read."""
    from rankgauge._read.logs.leaks import Watch, tally_leaks

    of_truth.keeper = test = Watch(truth)
    of_train.keeper = earlier = Watch(train, after=test)
    return partial(tally_leaks, earlier, test)


def unpacked(truth: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """Return the truth and the options, with a split's two sides in their places."""
    folder = saved_folder(truth)
    if folder is None and not isinstance(truth, Parted):
        return truth, options
    if "train" in options:
        raise ConfigError(
            "The truth is a split, which brings its own train. Leave out train= (--train), or pass "
            f"the split's {'test.csv' if folder else '.test'} alone as the truth."
        )
    if folder is None:
        return truth._test, {**options, "train": truth._train}
    from rankgauge._read.logs.folder import read

    train, test = read(folder, (truth.columns or {}) if isinstance(truth, File) else {})
    return test, {**options, "train": train}
