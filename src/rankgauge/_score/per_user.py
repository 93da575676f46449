"""The plain data behind a result. A batch gives one, and those of different users join."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.cases import joined as joined_ids
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Legend
from rankgauge._core.rules import Rules
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._metrics.exposure import Exposure, merged
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._read.account import one_line
from rankgauge._score.hits import Hits
from rankgauge._score.totals import Moments, Totals, merge_each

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
    inputs: Mapping[str, str] = field(default_factory=dict)  # how each was read, by role
    cases: Ids | None = None  # with these an entry is a case, and `users` repeats
    protocol: Mapping[str, str] = field(default_factory=dict)
    hits: Hits | None = None  # format 1 kept none
    legend: Legend = field(default_factory=Legend)

    @cached_property
    def keys(self) -> Ids:
        """A distinct id for each entry, to pair those of two results by."""
        return self.users if self.cases is None else joined_ids(self.users, self.cases)

    @cached_property
    def clusters(self) -> Ints | None:
        """The number of each case's user, from 0."""
        return None if self.cases is None else kernels.factorize(self.users)[0].astype(np.int64)

    @property
    def n_users(self) -> int:
        return len(self.users) if self.clusters is None else int(self.clusters.max(initial=-1)) + 1

    def clusters_at(self, at: Bools) -> Ints | None:
        return None if self.clusters is None else self.clusters[at]

    @classmethod
    def concat(cls, parts: Sequence["PerUser"]) -> "PerUser":
        first = parts[0]
        if len(parts) == 1:
            return first

        def joined(kind: str) -> dict[Any, Any]:
            columns = [getattr(part, kind) for part in parts]
            names = [name for name in columns[0] if all(name in column for column in columns)]
            return {name: np.concatenate([column[name] for column in columns]) for name in names}

        return cls(
            first.columns,
            first.rules,
            Ids.concat([part.users for part in parts]),
            joined("values"),
            joined("weights"),
            joined("facts"),
            merged([part.exposures for part in parts]),
            Tallies.merge(part.tallies for part in parts),
            merge_each([part.inputs for part in parts], one_line),
            None
            if first.cases is None
            else Ids.concat([part.cases for part in parts if part.cases is not None]),
            hits=Hits.concat(part.hits for part in parts),
            legend=Legend.merge(part.legend for part in parts),
        )

    def take(self, at: NDArray[Any]) -> "PerUser":
        """Return some users' values. Exposures and tallies are left as they are."""
        return replace(
            self,
            users=self.users[at],
            cases=None if self.cases is None else self.cases[at],
            values={key: column[at] for key, column in self.values.items()},
            weights={key: column[at] for key, column in self.weights.items()},
            facts={name: column[at] for name, column in self.facts.items()},
            hits=None if self.hits is None else self.hits.take(at),
        )

    def of_metric(self, key: str, at: Bools) -> tuple[Floats, Floats | None]:
        """Return some users' values, and their weights if the mean is pooled."""
        among = slice(None) if np.count_nonzero(at) == len(at) else at
        return self.values[key][among], self.weights[key][among] if key in self.weights else None

    @cached_property
    def totals(self) -> Totals:
        moments = {}
        for key, values in self.values.items():
            at = ~np.isnan(values)
            moments[key] = Moments.of(self.of_metric(key, at), clusters=self.clusters_at(at))
        n_cases = None if self.cases is None else len(self.cases)
        rest = self.exposures, self.tallies, self.inputs, n_cases
        return Totals(self.columns, self.rules, self.n_users, moments, *rest)
