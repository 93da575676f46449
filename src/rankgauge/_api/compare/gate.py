"""The gate: what fails it, what could have slipped past, and what it did not look at."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

from rankgauge._core.errors import ConfigError, printable, quoted
from rankgauge._metrics.grammar import parse, parse_all
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.segments import label_prefix
from rankgauge._score.significance import POWER, Difference, Sample
from rankgauge._score.totals import NOISE
from rankgauge._show.gate import Bound, Check, Gate

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


@dataclass(frozen=True)
class Limits:
    """What a gate asks. Metrics are named as the user wrote them."""

    share: float | None = 0.0  # the drop allowed where no other is named; None checks no drops
    own: Mapping[str, float] = field(default_factory=dict)
    bounds: Sequence[Bound] = ()

    @classmethod
    def of(cls, tolerance: Any) -> "Limits":
        """Read one tolerance, or a mapping from metric to tolerance."""
        if isinstance(tolerance, Mapping):
            return cls(own={str(metric): share_of(one) for metric, one in tolerance.items()})
        return cls(share_of(tolerance))

    def shares(self, keys: Sequence[str]) -> dict[str, float]:
        """Return the tolerances of their own that these metrics have."""
        shares: dict[str, float] = {}
        for metric, share in self.own.items():
            if not (found := keys_named(metric, keys)):
                raise ConfigError(
                    f"There is a tolerance for {quoted(metric)}, which is not compared. Add it to the "
                    f"metrics (-m), or name one of: {printable(', '.join(keys))}."
                )
            shares |= dict.fromkeys(found, share)
        return shares


def keys_named(metric: str, keys: Sequence[str]) -> list[str]:
    """Find a metric among the keys: as it is written, or else in any other spelling."""
    if metric in keys:
        return [metric]
    wanted, found = [asked[1:] for asked in parse_all(metric)], []
    for key in keys:
        with suppress(ConfigError):  # a custom metric has one spelling
            found += [key] * (parse(key)[1:] in wanted)
    return found if len(found) >= len(wanted) else []


def share_of(tolerance: Any) -> float:
    """Read a tolerance: 0.02, "0.02" or "2%"."""
    share = math.nan
    if isinstance(tolerance, str):
        text = tolerance.strip()
        with suppress(ValueError):
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    elif isinstance(tolerance, Real) and not isinstance(tolerance, bool):
        share = float(tolerance)
    if not 0 <= share < math.inf:
        raise ConfigError(
            f"tolerance is {quoted(tolerance)}, and must be a share of the baseline's mean from 0 "
            'up, such as "2%" or 0.02.'
        )
    if share >= 1 and "%" not in str(tolerance):
        raise ConfigError(
            f"A tolerance of {tolerance} would allow a drop of {share:.0%}. For {tolerance} percent, "
            f"write {tolerance}%."
        )
    return share


def gate_of(comparison: "Comparison", limits: Limits, by: Any = None) -> Gate:
    """Hold every system but the baseline to the limits, over all users."""
    columns = comparison._panel.columns
    keys = [column.key for column in columns]
    checks = list(_drops(comparison, limits, limits.shares(keys)))
    if not checks and not limits.bounds:
        raise ConfigError(
            "A gate needs a metric that has a value for each user, such as ndcg@10, and users who "
            "have one in every system. Any other needs a tolerance of its own, such as "
            '{"coverage@10": "5%"} (--tolerance coverage@10=5%).'
        )
    means = comparison.means
    values = [
        (system, bound._replace(metric=key), means[system].get(key, math.nan))
        for bound in limits.bounds
        for key in keys_named(bound.metric, keys)
        for system in comparison._panel.systems[1:]
    ]
    held = {check.change.metric for check in checks} | {bound.metric for _, bound, _ in values}
    unchecked = [column for column in columns if column.key not in held]
    segments = {} if by is None or limits.share is None else _worse_in(comparison, checks, by)
    return Gate(limits.share, checks, values, unchecked, segments, comparison._summary.lost)


def _drops(comparison: "Comparison", limits: Limits, own: Mapping[str, float]) -> Iterator[Check]:
    if limits.share is None:
        return
    for at, one in comparison.items():
        if one.metric in comparison._only_bounded and one.metric not in own:
            continue
        share = own.get(one.metric, limits.share)
        change = Sample.of(comparison._summary.pairs[comparison.baseline, *at])
        yield Check(one, share, _fails(one, share), _could_miss(one, change, share))
    untested = {column.key: column for column in comparison._panel.columns if not column.per_user}
    for row in comparison._rows():
        if row.pop("baseline") == comparison.baseline and row["metric"] in own.keys() & untested:
            one, share = Difference(**row), own[row["metric"]]
            yield Check(one, share, _falls(one, untested[one.metric], share), None)


def _fails(one: Difference, share: float) -> bool:
    """Whether it is worse, with the whole interval past the tolerance."""
    nearest = -one.high if one.difference < 0 else one.low
    return one.verdict == "worse" and nearest > share * abs(one.baseline_mean)


def _falls(one: Difference, column: MetricDefinition, share: float) -> bool:
    """Whether a value without a test is past the tolerance, or was lost altogether."""
    drop = -one.difference if column.higher_is_better else one.difference
    if math.isnan(drop):
        return not math.isnan(one.baseline_mean)
    return drop > (share + NOISE) * abs(one.baseline_mean)


def _could_miss(one: Difference, change: Sample, share: float) -> float:
    """Return the smallest true drop that would fail the gate four times in five."""
    margin = (one.high - one.low) / 2 + change.margin(1 - POWER)
    return max(one.detectable, share * abs(one.baseline_mean) + margin)


def _worse_in(
    comparison: "Comparison", checks: Sequence[Check], by: Any
) -> dict[tuple[str, str], list[str]]:
    """Return the segments that would fail a check which all users together pass."""
    passed = {(x.change.system, x.change.metric): x.share for x in checks if not x.failed}
    worse: dict[tuple[str, str], list[str]] = {}
    for label, part in comparison.by(by).items():
        for at, one in part.items():
            if at in passed and _fails(one, passed[at]):
                worse.setdefault(at, []).append(f"{label_prefix(by)}{label}")
    return worse
