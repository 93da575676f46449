"""The rules that decide a number besides its formula: order, relevance, and who is counted."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rankgauge._core.kernels.layout import TieOrder
from rankgauge._core.types import Bools

Policy = Literal["zero", "skip", "error"]
NoRelevant = Literal[Policy, "one"]
Ties = Literal["id", "input", "average", "best", "worst"]

POSITIVE = sys.float_info.min  # as a min_grade: every grade above 0
ANY = -math.inf  # as a min_grade: every row

_ORDERS = {
    "input": TieOrder.INPUT,
    "ascending": TieOrder.VALUE_ASCENDING,
    "descending": TieOrder.VALUE_DESCENDING,
}


class Order(NamedTuple):
    """The rules that decide where an item stands in its list."""

    ties: TieOrder
    float32: bool
    by_score: bool


class Reading(NamedTuple):
    """Where another tool reads its inputs in a way of its own."""

    plain_quotes: bool = False  # in a TREC file, a quote is a character like any other
    seen_zeros: bool = False  # a stored zero in a train matrix is an interaction


@dataclass(frozen=True)
class Rules:
    """The defaults are ours. A preset may also set what has no public option."""

    # "ascending" and "descending" compare ids by value, and "id_reversed" as text, ascending.
    ties: Ties | Literal["ascending", "descending", "id_reversed"] = "id"
    float32: bool = False  # round scores before comparing them
    by_score: bool = False  # a table goes by its scores, even beside ranks
    min_grade: float = POSITIVE
    binary: bool = False  # every relevant item has grade 1
    matrix_grades: bool = False  # a matrix's values are grades
    whole_grades: bool = False  # a grade's fraction is cut off
    no_ranking: Policy = "zero"
    no_relevant: NoRelevant = "skip"
    no_truth: NoRelevant = "skip"
    drops_own_id: bool = False  # an item with the id of its user leaves the list
    positive_scores: bool = False  # an item whose score is 0 or less is never a hit

    @property
    def order(self) -> Order:
        return Order(_ORDERS.get(self.ties, TieOrder.TEXT_DESCENDING), self.float32, self.by_score)

    @property
    def by_blocks(self) -> bool:
        """Whether the rule for ties is applied to whole blocks of them, after `order`."""
        return self.ties in ("average", "best", "worst", "id_reversed")

    @property
    def recorded(self) -> "Rules":
        """The rules that a result keeps. That grades were cut shows in its truth's fingerprint."""
        return replace(self, whole_grades=False) if self.whole_grades else self

    def classify(self, listed: Bools, has_truth: Bools, relevant: Bools) -> dict[str, Bools]:
        """Say which users fall under each policy.

        A user with neither a list nor anything relevant falls only under a policy that skips them,
        if there is one, so that what a note says of its users is true of all of them. For that
        reason too, nobody scores 1 without a list.
        """
        no_ranking, no_relevant = has_truth & ~listed, has_truth & ~relevant
        if self.no_relevant == "skip":
            no_ranking &= relevant
        elif self.no_ranking == "skip" or self.no_relevant == "one":
            no_relevant &= listed
        return {"no_ranking": no_ranking, "no_relevant": no_relevant, "no_truth": ~has_truth}

    def scores_one(self, classes: dict[str, Bools]) -> Bools:
        """Say which of the classified users score 1."""
        ones: Bools = classes["no_relevant"] & (self.no_relevant == "one")
        return ones | (classes["no_truth"] & (self.no_truth == "one"))

    def counts(self, classes: dict[str, Bools]) -> Bools:
        """Say which of the classified users are in the mean."""
        counted = np.ones(len(classes["no_truth"]), bool)
        for policy, users in classes.items():
            if getattr(self, policy) == "skip":
                counted &= ~users
        return counted


def grade_text(min_grade: float) -> str:
    """Write a min_grade as the metric grammar reads it."""
    return {POSITIVE: "positive", ANY: "any"}.get(min_grade) or repr(min_grade).removesuffix(".0")
