"""What both kinds of report take from users' values: curves, spreads, reach and exposure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge._core.types import Bools, Floats
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import DEFAULT_METRICS, MetricDefinition
from rankgauge._score.curves import curve
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import is_over_draws
from rankgauge._show.report.charts import Lines, spread_chart
from rankgauge._show.report.material import Reach
from rankgauge._show.report.words import Words

MOST_SEGMENTS = 30
_EVERY_K = 25  # up to here a curve has every cutoff, and past it about as many again
# These are above 0 just when there is a hit within the cutoff.
_SHOW_A_HIT = ("precision", "recall", "f1", "hits", "hit_rate", "mrr", "map", "dcg", "ndcg")


def lead_first(columns: Sequence[MetricDefinition]) -> list[MetricDefinition]:
    """Put first the metric that a report goes by: the first, or nDCG where none was chosen."""
    is_default = tuple(column.key for column in columns) == DEFAULT_METRICS
    return sorted(columns, key=lambda c: (not c.per_user, is_default and c.name != "ndcg"))


def as_shown(column: MetricDefinition, values: Any) -> Any:
    """Undo the logarithms that a geometric mean keeps for its users, or a mean of those."""
    return np.exp(values) if column.is_geometric else values


@dataclass(frozen=True)
class Values:
    """The systems' records, with the same users in the same order. On a cluster there are none."""

    by_system: Mapping[str, PerUser]  # with the values that are shown for single users
    runs: Mapping[str, Sequence[PerUser]]  # one for each seed
    columns: Sequence[MetricDefinition]  # those with values, the leading one first

    def valued(self, column: MetricDefinition) -> Bools:
        return ~np.isnan(next(iter(self.by_system.values())).values[column.key])

    def terms(self, name: str, column: MetricDefinition) -> Floats:
        """Return what each user adds to a system's mean."""
        runs = self.runs[name]
        terms = [np.nan_to_num(run.values[column.key]) * self.weights(run, column) for run in runs]
        return np.asarray(np.mean(terms, axis=0))

    def weights(self, run: PerUser, column: MetricDefinition) -> Floats:
        """Return each user's share of a mean."""
        weights = np.where(self.valued(column), run.weights.get(column.key, 1.0), 0)
        return np.asarray(weights / (weights.sum() or 1))

    @cached_property
    def curves(self) -> list[Lines]:
        families: dict[str, list[MetricDefinition]] = {}
        for column in self.columns if self.by_system else ():
            parameters = column.definition.partition(":")[2]
            families.setdefault(f"{column.name}:{parameters}", []).append(column)
        return [chart for family in families.values() for chart in self._over_k(family)]

    def spreads(self, words: Words) -> list[Lines]:
        varied = [c for c in self.columns if c.name != "hit_rate"]  # that is only 0 or 1
        return [
            spread_chart({name: r.values[c.key] for name, r in self.by_system.items()}, c, words)
            for c in (varied or self.columns if self.by_system else ())
        ]

    @cached_property
    def exposures(self) -> dict[int | None, dict[str, Exposure]]:
        """By cutoff, those of the systems that have one. Seeds show different items, so have none."""
        own = [(name, r.exposures) for name, r in self.by_system.items() if r.exposures]
        ks = [k for k in own[0][1] if all(k in one for _, one in own)] if own else []
        ks.sort(key=lambda k: (k is None, k))
        return {k: {name: one[k] for name, one in own} for k in ks}

    @cached_property
    def reach(self) -> tuple[dict[str, Reach], int | None]:
        """Each system's reach, and the cutoff that it was counted at."""
        column = next((c for c in self.columns if c.builtin and c.name in _SHOW_A_HIT), None)
        lists = [not is_over_draws(runs[0].protocol) for runs in self.runs.values()]
        if column is None or not any(lists):
            return {}, None
        at = self.valued(column)
        return {
            name: Reach(*np.mean([_reach(run, column, at) for run in runs], axis=0).tolist())
            for name, runs in self.runs.items()
        }, column.k

    def _over_k(self, family: Sequence[MetricDefinition]) -> Iterator[Lines]:
        """Draw metrics that differ in k alone: in full where the hits allow, and else as asked."""
        first = min(family, key=lambda column: column.k is None)
        asked = {column.k: column for column in family if column.k is not None}
        marks, lower = sorted(asked), " (lower is better)" * (not first.higher_is_better)
        title = f"{first.name}@k{''.join(first.key.partition(':')[1:])}{lower}"
        ks = np.union1d(self._cutoffs(len(asked) < len(family)), np.array(marks, np.int64))
        series = {}
        for name, runs in self.runs.items():
            each = [curve(run, first, ks.tolist(), self.valued(first)) for run in runs]
            if len(drawn := [y for y in each if y is not None]) < len(runs):
                break
            means = as_shown(first, np.mean(drawn, axis=0))
            series[name] = ks[~np.isnan(means)], means[~np.isnan(means)]
        if len(series) == len(self.runs) and len(ks) > 1:
            yield Lines(title, "k", series, marks, log_x=ks[-1] > 50)
            if all(x[-1] >= max(marks, default=0) for x, _ in series.values()):
                return
        if len(marks) > 1:
            points = {}
            for name in self.runs:
                means = np.array([self.terms(name, asked[k]).sum() for k in marks])
                points[name] = np.array(marks), as_shown(first, means)
            yield Lines(f"{title}, as asked", "k", points, marks, log_x=marks[-1] > 20 * marks[0])

    def _cutoffs(self, uncut: bool) -> list[int]:
        runs = [run for runs in self.runs.values() for run in runs]
        depth = max(column.k or 1 for column in runs[0].columns)
        if uncut:
            kept = (run.hits.placed for run in runs if run.hits is not None)
            depth = max(depth, *(int(one.n_listed.max(initial=0)) for one in kept), 1)
        if depth <= _EVERY_K:
            return [*range(1, depth + 1)]
        return sorted({*range(1, 11), *map(round, np.geomspace(10, depth, _EVERY_K)[:-1]), depth})


def _reach(per_user: PerUser, column: MetricDefinition, among: Bools) -> list[int]:
    hopeless, served = per_user.facts["n_relevant"] == 0, per_user.facts["served"]
    hit = per_user.values[column.key] > 0
    classes = served & hit & ~hopeless, served & ~hit & ~hopeless, ~served, served & hopeless
    return [int(np.count_nonzero(one & among)) for one in classes]
