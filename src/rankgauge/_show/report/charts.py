"""What the charts show, as numbers. Each series belongs to a system, the baseline first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.curves import NAMES, over_k
from rankgauge._score.per_user import HIT_BITS, PerUser
from rankgauge._show.comparison import metric_title
from rankgauge._show.document import Findings, Scope
from rankgauge._show.result import Means
from rankgauge._show.text import percent

MAX_ROWS = 12  # of segments in a chart; its table has them all
_POINTS = 120  # on a line, however many users or items are behind it
_UNCUT_DEPTH = 20


@dataclass(frozen=True)
class Intervals:
    """A row for each group of users, with (value, low, high) for each system."""

    title: str
    x_label: str
    rows: Sequence[str]
    series: Mapping[str, Sequence[tuple[float, float, float]]]
    differences: bool  # then 0 is marked, and the baseline has no series


@dataclass(frozen=True)
class Lines:
    title: str
    x_label: str
    series: Mapping[str, tuple[Any, Any]]
    marks: Sequence[int] = ()  # the cutoffs that were asked for
    shares: bool = False  # y runs from 0 to 100%
    steps: bool = False
    log_x: bool = False
    y_label: str = ""


Chart = Intervals | Lines


def differences_chart(
    findings: Findings, scopes: Sequence[Scope], column: MetricDefinition
) -> Intervals:
    others = findings.systems[1:]
    scopes = _largest([one for one in scopes if (others[0], column.key) in one.differences])
    cells = {name: [one.differences[name, column.key] for one in scopes] for name in others}
    labels = [
        scope.name or scope.label_for(one.users)
        for scope, one in zip(scopes, cells[others[0]], strict=True)
    ]
    series = {name: [(x.difference, x.low, x.high) for x in row] for name, row in cells.items()}
    x_label = f"difference from the baseline, with {percent(findings.method.confidence)} interval"
    return Intervals(metric_title(column), x_label, labels, series, differences=True)


def means_chart(segments: Sequence[Means], column: MetricDefinition) -> Intervals:
    shown = _largest([one for one in segments if column.key in one.intervals])
    cells = [(one.values[column.key], *one.intervals[column.key]) for one in shown]
    rows = [one.name for one in shown]
    return Intervals(metric_title(column), "mean, with 95% interval", rows, {"": cells}, False)


def cutoff_charts(by_system: Mapping[str, PerUser]) -> Iterator[Lines]:
    """Draw each family of metrics over k: in full where the ranks of hits allow, else as asked."""
    columns = next(iter(by_system.values())).columns
    depth = min(HIT_BITS, max((column.k or 0 for column in columns), default=0) or _UNCUT_DEPTH)
    families: dict[tuple[str, str], dict[int | None, MetricDefinition]] = {}
    for column in columns:
        parameters = column.definition.partition(":")[2]
        families.setdefault((column.name, parameters), {})[column.k] = column
    drawn = set()
    for (name, _), family in families.items():
        ks = sorted(k for k in family if k is not None)
        asked = {
            system: [r.totals.means[family[k].key] for k in ks] for system, r in by_system.items()
        }
        first, covered = next(iter(family.values())), False
        if name in NAMES and name not in drawn and depth > 1:
            drawn.add(name)
            curves = {system: _curve(r, first, depth) for system, r in by_system.items()}
            near = [k for k in ks if k <= depth]
            # The curve may pass for the metric that was asked for only where they are seen to agree.
            same = bool(near) and all(
                math.isclose(curves[system][k - 1], value, abs_tol=1e-12)
                for system, values in asked.items()
                for k, value in zip(near, values, strict=False)
            )
            caveat = "default formula, grades ignored" if name == "ndcg" else "default formula"
            series = {
                system: (np.arange(1, depth + 1, dtype=np.int64), y) for system, y in curves.items()
            }
            yield Lines(f"{name}@k" + f" ({caveat})" * (not same), "k", series, near * same)
            covered = same and near == ks
        if len(ks) > 1 and not covered:
            _, colon, written = first.key.partition(":")
            series = {system: (np.array(ks), np.array(y)) for system, y in asked.items()}
            title = f"{name}@k{colon}{written}, as asked"
            yield Lines(title, "k", series, ks, log_x=ks[-1] > 20 * ks[0])


def spread_chart(by_system: Mapping[str, PerUser], column: MetricDefinition) -> Lines:
    values = {name: r.values[column.key] for name, r in by_system.items()}
    values = {name: np.sort(own[~np.isnan(own)]) for name, own in values.items()}
    everyone = np.concatenate(list(values.values()))
    low, high = everyone.min(initial=np.inf), everyone.max(initial=-np.inf)
    low, high = (low, high) if low < high else (low, low + 1) if len(everyone) else (0, 1)
    x = np.linspace(low, high, _POINTS, endpoint=False)
    series = {
        name: (x, 1 - np.searchsorted(own, x, side="right") / len(own))
        for name, own in values.items()
        if len(own)
    }
    y_label = "share of users above it"
    return Lines(metric_title(column), "a user's value", series, (), True, True, y_label=y_label)


def exposure_chart(exposures: Mapping[str, Exposure], k: int | None) -> Lines:
    most = max(2, *(max(len(one.counts), one.catalog_size) for one in exposures.values()))
    x = np.unique(np.geomspace(1, most, _POINTS).round().astype(np.int64))
    series = {}
    for name, one in exposures.items():
        filled = np.append(0, np.cumsum(np.sort(one.counts)[::-1]))
        series[name] = (x, filled.take(x, mode="clip") / max(filled[-1], 1))
    title = "Share of all slots" if k is None else f"Share of top-{k} slots"
    return Lines(title, "filled by this many of the most shown items", series, (), True, log_x=True)


def _curve(per_user: PerUser, column: MetricDefinition, depth: int) -> Any:
    at = ~np.isnan(per_user.values[column.key])
    hit_bits, n_relevant = (per_user.facts[name][at] for name in ("hit_bits", "n_relevant"))
    return over_k(column.name, hit_bits, n_relevant, depth)


def _largest(groups: Sequence[Any]) -> list[Any]:
    order = sorted(range(len(groups)), key=lambda at: -groups[at].n_users)
    return [groups[at] for at in sorted(order[:MAX_ROWS])]
