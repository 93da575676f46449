"""What no shard can judge alone: whether the inputs, as wholes, belong together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import ALMOST
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools
from rankgauge._match.plan import Plan, check_relevance
from rankgauge._match.truth import indicator_error, indicator_width, no_user_in_common
from rankgauge._score.accumulate import NOBODY_COUNTED

_SHOWN = 4  # a message shows three ids, and that there are more


class Overlap(NamedTuple):
    """Whether an input has a user in common with the truth, and a few users of each."""

    shared: bool
    ours: Ids
    truths: Ids

    @classmethod
    def of(cls, users: Ids, truth: Lookup) -> "Overlap":
        rows = truth.find(users)
        shared, others = bool((rows >= 0).any()), truth.ids
        if not shared and (rows == ALMOST).any():  # these explain it
            users = users[rows == ALMOST][:_SHOWN]
            others = others[np.isin(others.keys, users.keys)]
        return cls(shared, users[:_SHOWN].copy(), others[:_SHOWN].copy())

    @classmethod
    def merge(cls, parts: Sequence["Overlap"]) -> "Overlap":
        parts = sorted(parts, key=lambda part: not np.isin(part.ours.keys, part.truths.keys).any())
        ours = Ids.concat([part.ours for part in parts]).distinct()
        truths = Ids.concat([part.truths for part in parts])
        return cls(any(part.shared for part in parts), ours[:_SHOWN], truths[:_SHOWN])

    def check(self, name: str) -> None:
        if not self.shared:
            raise no_user_in_common(name, self.ours, "truth", self.truths)


@dataclass(frozen=True, eq=False)
class InputChecks:
    overlaps: dict[str, Overlap]  # of "rankings", "train" and "only"
    best: Lists  # a truth row with the highest grade: if that is not relevant, nothing is
    # Where users are numbered by their place: the rows in each partition, and each shard's
    # `indicator_width`.
    partitions: Counter[int] = field(default_factory=Counter)
    widths: frozenset[int] = frozenset()
    unmet: Bools | None = None  # which ids of an `only` that all shards share are in none of them

    @classmethod
    def of(cls, users: Ids, plan: Plan) -> "InputChecks":
        others = {"rankings": users}
        if plan.train is not None:
            others["train"] = plan.train.users.ids
        if plan.only is not None:
            others["only"] = plan.only.ids
        overlaps = {name: Overlap.of(ids, plan.truth.users) for name, ids in others.items()}
        if plan.train is not None and (plan.train.users.find(users) >= 0).any():
            overlaps["train"] = overlaps["train"]._replace(shared=True)
        return cls(overlaps, _best(plan.truth.lists))

    def with_places(self, truth: Lists, row_bits: int) -> "InputChecks":
        numbers, sizes = np.unique(truth.users.keys >> row_bits, return_counts=True)
        partitions = Counter(dict(zip(numbers.tolist(), sizes.tolist(), strict=True)))
        return replace(self, partitions=partitions, widths=frozenset([indicator_width(truth)]))

    @classmethod
    def merge(cls, parts: Sequence["InputChecks"]) -> "InputChecks":
        names, unmet = parts[0].overlaps, [x.unmet for x in parts if x.unmet is not None]
        return cls(
            {name: Overlap.merge([part.overlaps[name] for part in parts]) for name in names},
            _best(Lists.concat([part.best for part in parts])),
            sum((part.partitions for part in parts), Counter[int]()),
            frozenset().union(*(part.widths for part in parts)),
            np.logical_and.reduce(unmet) if unmet else None,
        )

    def check(self, plan: Plan, name: str, n_users: int, tallies: Tallies) -> None:
        """Raise what one machine would, and in the same order. Then finish the tallies."""
        if len(self.widths) == 1 and (width := max(self.widths)):
            raise indicator_error("truth", width)
        train = self.overlaps.get("train")
        if train is not None and len(train.ours) and len(self.best):
            train.check("train")
        truth = replace(plan.truth, lists=self.best, users=Lookup(self.best.users), remarks=tallies)
        check_relevance(replace(plan, truth=truth))
        if not len(self.overlaps["rankings"].ours):
            raise InputError(f"There are no users: {name} is empty.")
        self.overlaps["rankings"].check(name)
        if not n_users:
            if "only" in self.overlaps:
                self.overlaps["only"].check("only")
            raise InputError(NOBODY_COUNTED)
        if plan.only is not None and self.unmet is not None:
            tallies.per_user("unknown_only", plan.only.ids, self.unmet)

    @property
    def starts(self) -> tuple[int, ...]:
        """The number of each partition's first row."""
        return (0, *accumulate(self.partitions[at] for at in range(max(self.partitions))))


def _best(truth: Lists) -> Lists:
    if not len(truth.items):
        return Lists.empty(truth.users[:1].copy())
    at = 0 if truth.values is None else int(truth.values.argmax())
    row = int(np.searchsorted(truth.offsets, at, side="right")) - 1
    grade = None if truth.values is None else truth.values[at : at + 1].copy()
    return Lists(truth.users[row : row + 1].copy(), np.arange(2), Ids.of_range(0, 1), grade)
