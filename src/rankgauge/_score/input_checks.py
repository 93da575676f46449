"""What no batch or shard can judge alone: whether the inputs, as wholes, belong together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import ALMOST
from rankgauge._core.types import Bools
from rankgauge._match import matrix_numbers
from rankgauge._match.plan import Plan
from rankgauge._match.truth import no_user_in_common
from rankgauge._score.totals import Totals, merge_each

_SHOWN = 4  # a message shows three ids, and that there are more


class Overlap(NamedTuple):
    """Whether an input has a user in common with the truth, and a few users of each."""

    shared: bool
    ours: Ids
    truths: Ids

    @classmethod
    def of(cls, users: Ids, truth: Lookup) -> "Overlap":
        head, others = users[:_SHOWN].copy(), truth.ids
        if max(truth.find(head).tolist(), default=-1) >= 0:
            return cls(True, head, others[:_SHOWN])
        rows = truth.find(users)
        shared = bool((rows >= 0).any())
        if not shared and (rows == ALMOST).any():  # these explain it
            users = users[rows == ALMOST][:_SHOWN]
            others = others[np.isin(others.keys, users.keys)]
        return cls(shared, users[:_SHOWN].copy(), others[:_SHOWN])

    @classmethod
    def of_nobody(cls, truth: Lookup) -> "Overlap":
        return cls(False, Ids.of_range(0, 0), truth.ids[:_SHOWN])

    @classmethod
    def merge(cls, parts: Sequence["Overlap"]) -> "Overlap":
        parts = sorted(parts, key=lambda part: not np.isin(part.ours.keys, part.truths.keys).any())
        ours = Ids.concat([part.ours for part in parts]).distinct()
        truths = Ids.concat([part.truths for part in parts]).distinct()
        return cls(any(part.shared for part in parts), ours[:_SHOWN], truths[:_SHOWN])


@dataclass(frozen=True, eq=False)
class InputChecks:
    """The evidence of one shard, or of all of them once merged."""

    overlaps: dict[str, Overlap]  # of "rankings", "train" and "only"
    unmet: Bools | None = None  # which ids of the plan's `only` name nobody

    @classmethod
    def merge(cls, parts: Sequence["InputChecks"]) -> "InputChecks":
        unmet = [part.unmet for part in parts if part.unmet is not None]
        overlaps = merge_each([part.overlaps for part in parts], Overlap.merge)
        return cls(overlaps, np.logical_and.reduce(unmet) if unmet else None)

    def check_users(self, plan: Plan, name: str) -> None:
        """Refuse an input that is empty, or that has nobody in common with the truth."""
        for role, (shared, ours, truths) in self.overlaps.items():
            own = name if role == "rankings" else role
            if not len(ours) and role != "train":
                raise InputError(f"There are no users: {own} is empty.")
            # A split's sides belong together even if no user is in both, as with sessions.
            if len(ours) and not shared and not (role == "train" and plan.split):
                one, other = [(own, ours), (plan.truth.name, truths)][
                    :: -1 if role == "train" else 1
                ]
                error = no_user_in_common(*one, *other)
                if role == "rankings" and plan.split and not ours.textual and truths.textual:
                    raise InputError(f"{error} {matrix_numbers.OF_ROWS}")
                raise error

    def finish(self, plan: Plan, totals: Totals, is_shard: bool = False) -> None:
        """Complete the tallies. Only a shard may have nobody to count."""
        if not totals.n_users and not is_shard:
            raise InputError(
                "There are no users to count: each one lacks a list or anything relevant, and is "
                'skipped. With no_ranking="zero" or no_relevant="zero" they would score 0.'
            )
        if plan.split is not None:
            matrix_numbers.judge(totals.tallies, plan.split)
        if totals.tallies["not_in_catalog"] and not totals.tallies["met catalog"] and not is_shard:
            catalog, (_, *listed) = (
                plan.item_facts.catalog,
                totals.tallies.examples["not_in_catalog"],
            )
            assert catalog is not None
            raise InputError(
                f"There is no item in common: the catalogue has {catalog.items.ids.sample()}, and the "
                f"rankings have {', '.join(map(quoted, listed))} and others. Pass a catalog with "
                "their items, written alike."
            )
        if plan.only is not None and self.unmet is not None:
            totals.tallies.per_user("unknown_only", plan.only.ids, self.unmet)
