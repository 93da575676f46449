"""Scores against a truth of labels, where an item is its position in its query."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rankgauge._core.errors import ConfigError
from rankgauge._core.rules import ANY
from rankgauge._match.truth import UserItems
from rankgauge._metrics.presets import PRESETS
from rankgauge._read.context import Feed, Grouping, ReadContext
from rankgauge._read.recognise import read_feed
from rankgauge._read.scored.mispaired import check_same_index
from rankgauge._read.scored.scores import as_positions, by_position, holds_scores, read_scores

_NEED_IDS = ("train", "catalog", "candidates", "item_map", "fallback")


def beside_labels(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are left to apply. The padding was a label, and no item's id."""
    for name in _NEED_IDS:
        if name in options:
            raise ConfigError(
                f"{name} goes by the ids of items, and here an item is only a position in its query. "
                "Leave it out, or give rankings and truth as tables with an item column."
            )
    if "like" in options:
        _check_preset(options["like"], options)
    return {name: value for name, value in options.items() if name != "padding"}


def _check_preset(like: str, options: Mapping[str, Any]) -> None:
    rules, groups = PRESETS[like].rules, options.get("groups")
    if rules.binary and rules.min_grade == ANY and "min_grade" not in options:
        raise ConfigError(
            f"To {like}, every row of the truth is relevant, and so a label of 0 would be too. Say "
            "which labels are, as in min_grade=1 (--min-grade 1)."
        )
    # A matrix may have a column for each document, whose position is then its id.
    if rules.drops_own_id and not (isinstance(groups, str) and groups == "rows"):
        raise ConfigError(
            f"{like} drops a document whose id is its query's, and here an id is only a position in "
            "the query. Give tables with an item column, or for its ndcg, map, recall and precision, "
            'pass like="pytrec_eval".'
        )


def grouping_of(truth: UserItems) -> Grouping:
    """Say how a file of rankings is to be read beside this truth."""
    if (groups := truth.account.groups) is None:
        return Grouping()
    rows = "rows" if groups.form == "rows" else None
    return Grouping(rows, of_scores=True, optional=groups.form == "named")


def feed_against(truth: UserItems, source: Any, context: ReadContext) -> Feed:
    """Read rankings that are no model."""
    groups = truth.account.groups
    if groups is not None and holds_scores(source, groups):
        return read_scores(source, context, truth.account, truth.users)
    feed = read_feed(source, context)
    if context.account.shape.lacks_items:
        check_same_index(source, truth.account, truth.users, context)
        return feed.then(partial(by_position, context, truth.account, truth.users))
    return (
        feed if groups is None else feed.then(partial(as_positions, context, groups, truth.users))
    )
