"""The plain data behind a result. A batch gives one, and those of different users join."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.rules import Rules
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Floats
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import MetricDefinition

NOISE = 1e-12  # of a value: two orders of the same sum differ by less
HIT_BITS = 50  # ranks whose hits are remembered; a float64 holds their sum exactly


@dataclass(frozen=True, eq=False)
class PerUser:
    """Some users' values. Every array has one entry per user."""

    columns: tuple[MetricDefinition, ...]
    rules: Rules
    users: Ids
    values: Mapping[str, Floats]  # by key; NaN where that metric leaves the user out
    weights: Mapping[str, Floats]  # by key, for pooled metrics alone
    # "served": has a list. "n_relevant". "hit_bits": bit r - 1 is set by a hit at rank r, up to
    # HIT_BITS and the largest cutoff. With train, "history": the user's rows there.
    facts: Mapping[str, NDArray[Any]]
    exposures: Mapping[int | None, Exposure]  # by cutoff
    tallies: Tallies

    @classmethod
    def concat(cls, parts: Sequence["PerUser"]) -> "PerUser":
        first = parts[0]

        def joined(field: str) -> dict[Any, Any]:
            columns = [getattr(part, field) for part in parts]
            names = [name for name in columns[0] if all(name in column for column in columns)]
            join = Exposure.merge if field == "exposures" else np.concatenate
            return {name: join([column[name] for column in columns]) for name in names}

        return cls(
            first.columns,
            first.rules,
            Ids.concat([part.users for part in parts]),
            joined("values"),
            joined("weights"),
            joined("facts"),
            joined("exposures"),
            Tallies.merge(part.tallies for part in parts),
        )

    def take(self, at: NDArray[Any]) -> "PerUser":
        """Return some users' values. Exposures and tallies are left as they are."""
        return replace(
            self,
            users=self.users[at],
            values={key: column[at] for key, column in self.values.items()},
            weights={key: column[at] for key, column in self.weights.items()},
            facts={name: column[at] for name, column in self.facts.items()},
        )

    @cached_property
    def means(self) -> dict[str, float]:
        """The value of each key that this record can give."""
        means = {}
        for column in self.columns:
            if column.per_user:
                total, weight = self.totals(column.key)
                nothing = 0.0 if len(self.users) else math.nan  # a shard may have nobody to count
                means[column.key] = total / weight if weight else nothing
            elif column.k in self.exposures:
                means[column.key] = BUILTIN[column.name].formula(self.exposures[column.k])
        return means

    def totals(self, key: str) -> tuple[float, float]:
        """Return the weighted sum of a key's values, and the sum of the weights."""
        values, weights = self.values[key], self.weights.get(key)
        counted = ~np.isnan(values)
        if weights is not None:
            return steady_sum((values * weights)[counted]), steady_sum(weights[counted])
        n = np.count_nonzero(counted)
        return steady_sum(values if n == len(values) else values[counted]), float(n)


def steady_sum(values: Floats) -> float:
    """Add up so that the order of the users cannot change even the last bit.

    The values are rounded to a grid so coarse that their sum is exact, and then so is what was lost.
    """
    largest = max(values.max(initial=0), -values.min(initial=0))
    if not 1e-200 < largest < 1e200:
        return float(values.sum())
    spare = len(values).bit_length() + 1
    grid = 2.0 ** (int(np.frexp(largest)[1]) + spare)
    part = values + grid
    part -= grid
    total = part.sum()
    grid *= 2.0 ** (spare - 52)
    np.subtract(values, part, out=part)
    part += grid
    part -= grid
    return float(total + part.sum())
