"""Whether lists are whole enough for a metric that compares every pair of items, as auc does."""

import numpy as np

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Floats, Ints
from rankgauge._match.plan import Plan
from rankgauge._metrics.batch import relevant_entries


def check_whole(
    lists: Lists, scores: Floats | None, truth: Lists, position: Ints, plan: Plan, tallies: Tallies
) -> None:
    """Refuse a list that lacks a judged item. `position` is where each of the truth's stands."""
    for resolved in plan.metrics:
        if resolved.metric.needs.depth != "every score":
            continue
        graded, key = plan.graded(truth, resolved.rules), quoted(resolved.key)
        relevant = relevant_entries(graded, resolved.min_grade)
        n_relevant = truth.lengths if relevant is None else truth.count(relevant)
        n_listed = lists.count(lists.items.keys != EMPTY)
        lacking = position < 0
        if lacking.any():
            lacking &= ((n_relevant > 0) & (n_listed > 0))[truth.rows]
            lacking &= True if graded.values is None else graded.values >= 0
        for at in np.flatnonzero(lacking):
            user = truth.users[truth.rows[at : at + 1]].sample()
            raise ConfigError(
                f"{key} compares each relevant item with every other item, and a cut-off list does "
                f"not say where the unlisted ones stand: user {user} "
                f"lacks the judged item {truth.items[at : at + 1].sample()}. List every judged item, "
                "or pass a model: rankgauge.Factors or rankgauge.Scores."
            )
        if (n_listed < lists.lengths).any():
            _check_no_gap(lists, scores, n_listed, key)
        if ((n_relevant > 0) & (n_relevant == n_listed)).any():
            tallies.remark(
                "assumed",
                f"Some lists hold only relevant items. No pair is out of order there, so {key} is 1 "
                "for them. To leave such users out, name the others with only=.",
            )


def _check_no_gap(lists: Lists, scores: Floats | None, n_listed: Ints, key: str) -> None:
    slots = np.where(lists.items.keys == EMPTY, np.arange(len(lists.items), dtype=np.int64), -1)
    ranked = lists.offsets, lists.items, scores, TieOrder.INPUT
    user, _, rank, _, _ = kernels.place(*ranked, lists.offsets, slots)
    for row in user[rank <= n_listed[user]]:
        raise ConfigError(
            f"{key} compares items in pairs, and the list of user {lists.users[row : row + 1].sample()} "
            "has an empty slot above an item. Drop such slots, or move them to the end."
        )
