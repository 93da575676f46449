"""The outcome of a gate, as plain data and in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rankgauge._core.errors import counted, quoted
from rankgauge._core.ids import Id
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.significance import Difference
from rankgauge._score.totals import NOISE
from rankgauge._show.text import number, percent


class Bound(NamedTuple):
    """The lowest value that a metric may have, or the highest."""

    metric: str
    limit: float
    is_floor: bool

    def holds(self, value: float) -> bool:
        slack = NOISE * abs(self.limit)  # a mean of exactly 0.3 may come out a bit under it
        return value >= self.limit - slack if self.is_floor else value <= self.limit + slack

    def said_of(self, value: float) -> str:
        side, name = ("below", "floor") if self.is_floor else ("above", "ceiling")
        if math.isnan(value):
            return f"has no value to hold to the {name} {self.limit:g}"
        return f"is {value:.6g}, {'not ' * self.holds(value)}{side} the {name} {self.limit:g}"


class Check(NamedTuple):
    """One system's change in one metric, held to a tolerance."""

    change: Difference
    share: float
    failed: bool
    could_miss: float | None  # None for a metric without a test, which goes by its value


class Lost(NamedTuple):
    """The users, or cases, that the baseline has a list for and another system has not."""

    n: int
    of: int  # that the baseline has a list for
    unit: str
    left_out: int  # of the comparison; the others score 0
    example: Id | None


@dataclass(frozen=True)
class Gate:
    share: float | None  # None if only the bounds were checked
    checks: Sequence[Check]
    bounds: Sequence[tuple[str, Bound, float]]  # with a system and its value
    unchecked: Sequence[MetricDefinition]
    # By a system and metric that passed: the segments that would fail.
    worse_in: Mapping[tuple[str, str], Sequence[str]]
    lost: Mapping[str, Lost]

    @property
    def failed(self) -> bool:
        return any(check.failed for check in self.checks) or bool(self.broken)

    @property
    def broken(self) -> int:
        return sum(not bound.holds(value) for _, bound, value in self.bounds)


def gate_lines(baseline: str, gate: Gate) -> list[str]:
    """Say what failed, what passed and what it could have missed, and what was not looked at."""
    lines = [(check.failed, _check_line(check)) for check in gate.checks]
    for system, bound, value in gate.bounds:
        outcome = "passed" if bound.holds(value) else "failed"
        said = f"{system}, {bound.metric}: {outcome}, it {bound.said_of(value)}."
        lines.append((outcome == "failed", said))
    ordered = [line for _, line in sorted(lines, key=lambda one: not one[0])]
    return [_headline(baseline, gate), *ordered, *_lost_lines(baseline, gate), *_omissions(gate)]


def gate_data(gate: Gate) -> dict[str, Any]:
    """Return the gate's part of the JSON."""

    def plain(value: float | None) -> float | None:
        return value if value is not None and math.isfinite(value) else None

    checks = [
        {
            "system": check.change.system,
            "metric": check.change.metric,
            "failed": check.failed,
            "could_miss": plain(check.could_miss),
            "tolerance": check.share,
            "tested": check.could_miss is not None,
        }
        for check in gate.checks
    ]
    bounds = [
        {
            "system": system,
            "metric": bound.metric,
            "failed": not bound.holds(value),
            "value": plain(value),
            "min" if bound.is_floor else "max": bound.limit,
        }
        for system, bound, value in gate.bounds
    ]
    return {
        "passed": not gate.failed,
        "tolerance": gate.share,
        "checks": checks,
        "bounds": bounds,
        "not_checked": [column.key for column in gate.unchecked],
        "lost": {system: lost.n for system, lost in gate.lost.items()},
    }


def _headline(baseline: str, gate: Gate) -> str:
    shares = {check.share for check in gate.checks}
    past = " past the tolerance"
    if len(shares) == 1:
        past = f" by more than {percent(max(shares))}" if any(shares) else ""
    n = sum(check.failed for check in gate.checks)
    if not gate.failed:
        parts = [f"no clear drop{past} from {baseline}"] * bool(gate.checks)
        return f"Gate passed: {', and '.join(parts + ['no limit broken'] * bool(gate.bounds))}."
    parts = [f"{counted(n, 'clear drop')}{past} from {baseline}"] * bool(n)
    parts += [f"{counted(gate.broken, 'limit')} broken"] * bool(gate.broken)
    return f"Gate failed: {', and '.join(parts)}."


def _check_line(check: Check) -> str:
    one, size = check.change, check.could_miss
    start = f"{one.system}, {one.metric}: {'failed' if check.failed else 'passed'},"
    if size is None:
        moved = f"from {number(one.baseline_mean)} to {number(one.mean)}"
        if one.baseline_mean and not math.isnan(one.difference):
            moved += f" ({one.difference / abs(one.baseline_mean):+.1%})"
        return f"{start} {moved}. It has no test, so its value is held to {percent(check.share)}."
    found = f"{one.verdict} by {number(abs(one.difference))}{_share(one, one.difference)}"
    if one.verdict == "no clear difference":
        found = one.verdict
    if check.failed:
        return f"{start} {found}."
    if one.verdict == "worse":
        found += ", but not clearly past the tolerance"
    missed = f"A drop under {number(size)}{_share(one, size)} could have been missed"
    if math.isinf(size):
        missed = "With one user, a drop of any size could have been missed"
    elif not size:
        missed = "Every user moved alike, so no drop among these users could have been missed"
    return f"{start} {found}. {missed}."


def _lost_lines(baseline: str, gate: Gate) -> Iterator[str]:
    for system, (n, of, unit, left_out, example) in gate.lost.items():
        such = "" if example is None else f" (such as user {quoted(example)})"
        fate = "They score 0."
        if left_out == n:
            fate = (
                'They are left out, so the gate did not check them. no_ranking="zero" counts them.'
            )
        elif left_out:  # those without truth, who count only with a list
            fate = f"{n - left_out:,} of them scored 0. The gate did not check the rest."
        yield (
            f"{system} lost {n:,} of the {counted(of, unit)} that {baseline} has a list for{such}. "
            f"{fate}"
        )


def _omissions(gate: Gate) -> Iterator[str]:
    if gate.share is None:
        yield "Not checked: drops from the baseline. Add --gate for that."
        return
    for column in gate.unchecked:
        why = f"it has no test. --tolerance {column.key}=5% would hold its value"
        if column.per_user:
            why = "no user has a value of it in every system"
        yield f"Not checked: {column.key}, since {why}."
    for (system, key), labels in gate.worse_in.items():
        named = ", ".join(labels[:5]) + f" and {len(labels) - 5:,} more" * (len(labels) > 5)
        yield f"Not checked: segments. {system}, {key} would fail in: {named}."


def _share(one: Difference, size: float) -> str:
    return f" ({abs(size / one.baseline_mean):.1%})" if one.baseline_mean else ""
