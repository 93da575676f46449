"""Lists of chunks as lists of documents, in which a repeat gives up its slot."""

from dataclasses import replace

import numpy as np

from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints
from rankgauge._match.plan import Plan
from rankgauge._read.context import ReadContext


def as_documents(lists: Lists, plan: Plan, context: ReadContext) -> Lists:
    """Apply `item_map` and `repeats`."""
    item_map, collapses = plan.settings.item_map, plan.settings.repeats == "collapse"
    if item_map is None and not collapses:
        return lists
    done = ["items mapped by item_map"] * (item_map is not None) + ["repeats collapsed"] * collapses
    context.account.altered = ", ".join(done)
    lists = chunks = lists.emptied(plan.settings.padding)

    def where(at: int) -> str:
        row = int(chunks.rows[at])
        return f"{context.place}, user {chunks.users[row : row + 1].sample()}"

    if item_map is not None:
        lists = replace(lists, items=item_map.of(lists.items, where))
    return collapsed(lists) if collapses else lists


def collapsed(lists: Lists) -> Lists:
    """Keep each of a user's items once, with its best score and its best rank."""

    def best(numbers: Floats | None) -> Ints:
        return np.where(lists.items.keys == EMPTY, own, lists.find(lists, numbers)[0])

    own = np.arange(len(lists.items), dtype=np.int64)
    if lists.ranks is None or lists.values is None:
        return lists.where(best(lists.values if lists.ranks is None else -lists.ranks) == own)
    # Which of the two gives the order depends on the metric's rules, so each must be the best.
    by_score, by_rank = best(lists.values), best(-lists.ranks)
    both = replace(lists, values=lists.values[by_score], ranks=lists.ranks[by_rank])
    return both.where((by_score if lists.by_score else by_rank) == own)
