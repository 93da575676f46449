"""What the charts show, as numbers. Each series belongs to a system, the baseline first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankgauge._core.types import Floats
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._show.comparison import metric_title
from rankgauge._show.document import Findings
from rankgauge._show.report.material import Tested
from rankgauge._show.report.words import Words
from rankgauge._show.result import Means
from rankgauge._show.text import percent

_ROWS = 12  # of segments in a figure
_POINTS = 120  # on a line, however many users or items are behind it


@dataclass(frozen=True)
class Intervals:
    """A row for each group of users, with (value, low, high) for each system."""

    title: str
    x_label: str
    rows: Sequence[str]
    series: Mapping[str, Sequence[tuple[float, float, float]]]
    differences: bool  # then 0 is marked, and the baseline has no series
    widened: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)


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
    findings: Findings, groups: Sequence[Tested], column: MetricDefinition, words: Words
) -> Intervals:
    others, key = findings.systems[1:], column.key
    groups = [one for one in groups if (others[0], key) in one.scope.differences]
    groups = largest(groups, [one.scope.n_users for one in groups], _ROWS)
    cells = {name: [one.scope.differences[name, key] for one in groups] for name in others}
    labels = [
        group.scope.name or words.say(group.scope.label_for(one.users, key))
        for group, one in zip(groups, cells[others[0]], strict=True)
    ]
    series = {name: [(x.difference, x.low, x.high) for x in row] for name, row in cells.items()}
    widened = {name: [one.widened[name, key] for one in groups] for name in others}
    x_label = f"difference from the baseline, with {percent(findings.method.confidence)} interval"
    if any(w.high > x.high for n in others for w, x in zip(widened[n], cells[n], strict=True)):
        x_label += "\nthin: widened for the number of tests"
    return Intervals(metric_title(column), x_label, labels, series, True, widened)


def means_chart(segments: Sequence[Means], column: MetricDefinition) -> Intervals:
    shown = [one for one in segments if column.key in one.intervals]
    shown = largest(shown, [one.n_users for one in shown], _ROWS)
    cells = [(one.values[column.key], *one.intervals[column.key]) for one in shown]
    rows = [one.name for one in shown]
    return Intervals(metric_title(column), "mean, with 95% interval", rows, {"": cells}, False)


def spread_chart(by_system: Mapping[str, Floats], column: MetricDefinition, words: Words) -> Lines:
    values = {name: np.sort(own[~np.isnan(own)]) for name, own in by_system.items()}
    everyone = np.concatenate(list(values.values()))
    low, high = everyone.min(initial=np.inf), everyone.max(initial=-np.inf)
    low, high = (low, high) if low < high else (low, low + 1) if len(everyone) else (0, 1)
    x = np.linspace(low, high, _POINTS, endpoint=False)
    series = {
        name: (x, 1 - np.searchsorted(own, x, side="right") / len(own))
        for name, own in values.items()
        if len(own)
    }
    x_label, y_label = f"a {words.unit}'s value", f"share of {words.units} above it"
    return Lines(metric_title(column), x_label, series, (), True, True, y_label=y_label)


def exposure_chart(exposures: Mapping[str, Exposure], k: int | None) -> Lines:
    most = max(2, *(max(len(one.counts), one.catalog_size) for one in exposures.values()))
    x = np.unique(np.geomspace(1, most, _POINTS).round().astype(np.int64))
    series = {}
    for name, one in exposures.items():
        filled = np.append(0, np.cumsum(np.sort(one.counts)[::-1]))
        series[name] = (x, filled.take(x, mode="clip") / max(filled[-1], 1))
    title = "Share of all slots" if k is None else f"Share of top-{k} slots"
    return Lines(title, "filled by this many of the most shown items", series, (), True, log_x=True)


def largest(groups: Sequence[Any], sizes: Sequence[float], n: int) -> list[Any]:
    """Keep the `n` largest groups, in their order."""
    order = sorted(range(len(groups)), key=lambda at: -sizes[at])
    return [groups[at] for at in sorted(order[:n])]
