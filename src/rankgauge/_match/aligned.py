"""Scores for the very rows of the truth. Nothing is looked up, and only the top of a list is sorted."""

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats
from rankgauge._match.plan import Plan
from rankgauge._metrics.batch import Found


def are_aligned(lists: Lists, truth: Lists) -> bool:
    """Whether both have the same integer items in the same places."""
    ours, theirs = lists.items, truth.items
    if not (ours.spans is theirs.spans is None and np.array_equal(lists.offsets, truth.offsets)):
        return False
    return ours.keys.__array_interface__ == theirs.keys.__array_interface__ or np.array_equal(
        ours.keys, theirs.keys
    )


def depth_of(plan: Plan) -> int | None:
    """Return the lowest rank that matters, or None if all may."""
    depths = [None if one.reads_lists else one.depth for one in plan.metrics]
    return None if None in depths else max(k or 0 for k in depths)


def found_within(lists: Lists, scores: Floats, ties: TieOrder, depth: int) -> Found:
    """Place the items down to a depth, and the whole of a tie that crosses it."""
    offsets, at = kernels.leading(lists.offsets, scores, depth, True)
    scores, own = scores[at], np.arange(len(at), dtype=np.int64)
    level = np.append(False, scores[1:] == scores[:-1])
    level[offsets[:-1][offsets[:-1] < len(at)]] = False
    if level.any():
        user, entry, *places = kernels.place(offsets, lists.items[at], scores, ties, offsets, own)
        return Found(user, at[entry], *places)
    user = np.repeat(np.arange(len(lists), dtype=np.int64), np.diff(offsets))
    above = kernels.earlier(user)
    return Found(user, at, above + 1, above, np.ones_like(above))
