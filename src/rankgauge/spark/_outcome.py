"""What the first pass over an evaluation gives: its totals, and the evidence for the checks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.lists import Lists
from rankgauge._match.plan import Plan, check_relevance
from rankgauge._match.truth import indicator_error, indicator_width
from rankgauge._read.account import Read
from rankgauge._score.input_checks import InputChecks
from rankgauge._score.totals import Totals
from rankgauge.spark._shards import ROW_BITS


@dataclass(frozen=True, eq=False)
class Outcome:
    totals: Totals
    checks: InputChecks
    read: Read
    best: Lists  # a truth row with the highest grade: if that is not relevant, nothing is
    # Where users are numbered by their place: the rows in each partition, and each shard's
    # `indicator_width`.
    partitions: Counter[int] = field(default_factory=Counter)
    widths: frozenset[int] = frozenset()

    def with_places(self, truth: Lists) -> "Outcome":
        numbers, sizes = np.unique(truth.users.keys >> ROW_BITS, return_counts=True)
        partitions = Counter(dict(zip(numbers.tolist(), sizes.tolist(), strict=True)))
        return replace(self, partitions=partitions, widths=frozenset([indicator_width(truth)]))

    @classmethod
    def merge(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(
            Totals.merge([part.totals for part in parts]),
            InputChecks.merge([part.checks for part in parts]),
            sum((part.read for part in parts), Read()),
            best_row(Lists.concat([part.best for part in parts])),
            sum((part.partitions for part in parts), Counter[int]()),
            frozenset().union(*(part.widths for part in parts)),
        )

    def check(self, plan: Plan, name: str) -> None:
        """Make one machine's checks, in its order."""
        if len(self.widths) == 1 and (width := max(self.widths)):
            raise indicator_error("truth", width)
        users, remarks = Lookup(self.best.users), self.totals.tallies
        truth = replace(plan.truth, lists=self.best, users=users, remarks=remarks)
        check_relevance(replace(plan, truth=truth))
        self.checks.check_users(plan, name)
        self.checks.finish(plan, self.totals)

    @property
    def starts(self) -> tuple[int, ...]:
        """The number of each partition's first row."""
        return (0, *accumulate(self.partitions[at] for at in range(max(self.partitions))))


def best_row(truth: Lists) -> Lists:
    if not len(truth.items):
        return Lists.empty(truth.users[:1].copy())
    at = 0 if truth.values is None else int(truth.values.argmax())
    row = int(np.searchsorted(truth.offsets, at, side="right")) - 1
    grade = None if truth.values is None else truth.values[at : at + 1].copy()
    return Lists(
        truth.users[row : row + 1].copy(), np.arange(2, dtype=np.int64), Ids.of_range(0, 1), grade
    )
