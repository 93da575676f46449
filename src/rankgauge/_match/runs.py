"""Rankings held whole and put in order, for the verbs that work on lists as such."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import TieOrder
from rankgauge._core.lists import Lists
from rankgauge._match.truth import second_key
from rankgauge._read.context import ReadContext
from rankgauge._read.whole import read_whole


def held_run(source: Any, context: ReadContext) -> Lists:
    """Read rankings that were opened. Their items stay as they came."""
    lists = read_whole(source, context).lists
    if not len(lists):
        raise InputError(f"There are no users: {context.place} is empty.")
    if (twice := lists.users.first_repeat()) is not None:
        raise InputError(
            f"{context.place} has two lists for the user {quoted(twice)}. Join them."
            + second_key(context.account.shape)
        )
    return lists


def in_order(lists: Lists) -> Lists:
    """Sort each list as `evaluate` does by default. `ranks` then counts its slots from 1."""
    by_rank = lists.ranks is not None and not (lists.by_score and lists.values is not None)
    scores = -lists.ranks if by_rank and lists.ranks is not None else lists.values
    every = np.arange(len(lists.items), dtype=np.int64)
    _, at, rank, _, _ = kernels.place(
        lists.offsets, lists.items, scores, TieOrder.TEXT_DESCENDING, lists.offsets, every
    )
    values = None if lists.values is None else lists.values[at]
    return Lists(lists.users, lists.offsets, lists.items[at], values, rank.astype(np.float64))


def top_of(lists: Lists, depth: int) -> Lists:
    """Cut lists that are `in_order`, and keep nothing but that order."""
    assert lists.ranks is not None
    return replace(lists.where(lists.ranks <= depth), values=None, ranks=None)
