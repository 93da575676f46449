"""Intervals and paired tests. All but the permutation test work from a few sums."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, quoted, suggestion
from rankgauge._core.types import Floats
from rankgauge._score.per_user import NOISE, steady_sum

Verdict = Literal["better", "worse", "no clear difference"]
TESTS, CORRECTIONS = ("t", "permutation"), ("holm", "none")
POWER = 0.8


class Interval(NamedTuple):
    """A confidence interval. It is infinite when there is only one user to go by."""

    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One system against the baseline in one metric, over the users whom every system counts.

    `difference` is `mean - baseline_mean`, and `low` and `high` are its t interval, which is not
    corrected for the number of tests. `p_value` is corrected, and `verdict` follows it. `wins` and
    `losses` count the users for whom the system is better and worse, in the metric's own direction.
    `detectable` is the smallest true difference that would get a verdict four times in five.
    """

    system: str
    metric: str
    users: int
    baseline_mean: float
    mean: float
    difference: float
    low: float
    high: float
    p_value: float
    wins: int
    losses: int
    detectable: float
    verdict: Verdict


@dataclass(frozen=True)
class Method:
    """How differences are tested. Making one checks the arguments of `compare`."""

    test: str = "t"
    correction: str | None = "holm"
    confidence: float = 0.95
    resamples: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        correction = "none" if self.correction is None else self.correction
        for name, word, words in (
            ("test", self.test, TESTS),
            ("correction", correction, CORRECTIONS),
        ):
            if not isinstance(word, str) or word.lower() not in words:
                raise ConfigError(f"{name} is {quoted(word)}. {suggestion(word, words)}")
            object.__setattr__(self, name, word.lower())
        for name, lowest in ("resamples", 1), ("seed", 0):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
                raise ConfigError(
                    f"{name} is {quoted(value)}, and must be a whole number from {lowest} up."
                )
            object.__setattr__(self, name, int(value))
        object.__setattr__(self, "confidence", _confidence(self.confidence))


@dataclass(frozen=True)
class Sample:
    """A mean over `n` users, and the variance of one user's value (with n - 1 below the line).

    A pooled mean is a ratio, sum(value x weight) / sum(weight). Its variance is that of the
    linearised values, (value - mean) x weight / mean(weight).
    """

    n: int
    mean: float
    variance: float

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Sample":
        mean, residuals = linearised(values, weights)
        return cls(len(values), mean, _variance(residuals))

    @classmethod
    def of_sums(cls, n: int, sums: Sequence[float], products: Any) -> "Sample":
        """Start from the sums of (value x weight, weight), and the 2 x 2 sums of their products."""
        mean, slope = _slope(n, *sums)
        return cls(n, mean, _spread(n, slope, products))

    @property
    def error(self) -> float:
        return math.sqrt(self.variance / self.n) if self.n > 1 else math.inf

    def interval(self, confidence: float) -> Interval:
        margin = self.margin((1 - _confidence(confidence)) / 2)
        return Interval(self.mean - margin, self.mean + margin)

    def margin(self, tail: float) -> float:
        """Return the distance from the mean that leaves out this much of Student's t."""
        from scipy.special import stdtrit

        return -float(stdtrit(self.n - 1, tail)) * self.error if self.n > 1 else math.inf

    def p_value(self) -> float:
        """Test the mean against 0, on both sides."""
        from scipy.special import stdtr

        if self.n < 2 or self.mean == 0:
            return 1.0
        t = abs(self.mean) / self.error if self.error else math.inf
        return max(2 * float(stdtr(self.n - 1, -t)), sys.float_info.min)


@dataclass(frozen=True)
class Paired:
    """Two systems' values of one metric, for the same `n` users."""

    n: int
    baseline_mean: float
    mean: float
    variance: float  # of a user's difference, linearised as in Sample
    higher: int  # users whose value is above their value in the baseline
    lower: int
    p_value: float | None = None  # where a test other than the t-test has given one

    @classmethod
    def of(
        cls, old: Floats, new: Floats, old_weights: Floats | None, new_weights: Floats | None
    ) -> "Paired":
        (before, was), (after, now) = linearised(old, old_weights), linearised(new, new_weights)
        change = changes(old, new)
        higher, lower = int(np.count_nonzero(change > 0)), int(np.count_nonzero(change < 0))
        return cls(len(old), before, after, _variance(now - was), higher, lower)

    @classmethod
    def of_sums(
        cls, n: int, sums: Sequence[float], products: Any, higher: int, lower: int
    ) -> "Paired":
        """As `Sample.of_sums`, with the baseline's two columns and then the system's: 4 x 4."""
        (before, was), (after, now) = _slope(n, *sums[:2]), _slope(n, *sums[2:])
        return cls(n, before, after, _spread(n, np.append(-was, now), products), higher, lower)

    @property
    def difference(self) -> Sample:
        difference = self.mean - self.baseline_mean
        if abs(difference) <= NOISE * abs(self.mean):
            unchanged = not (self.higher or self.lower)
            return Sample(self.n, 0.0, 0.0 if unchanged else self.variance)
        return Sample(self.n, difference, self.variance)


def judge(
    pairs: Mapping[tuple[str, str], Paired], higher_is_better: Mapping[str, bool], method: Method
) -> dict[tuple[str, str], Difference]:
    """Test each (system, metric), as one family."""
    raw = [p.difference.p_value() if p.p_value is None else p.p_value for p in pairs.values()]
    corrected = holm(raw) if method.correction == "holm" else raw
    level = 1 - method.confidence
    strictest = level / max(len(raw), 1) if method.correction == "holm" else level
    judged = {}
    for ((system, key), pair), p in zip(pairs.items(), corrected, strict=True):
        change, up = pair.difference, higher_is_better[key]
        verdict: Verdict = "no clear difference"
        if p < level and change.mean:
            verdict = "better" if (change.mean > 0) == up else "worse"
        judged[system, key] = Difference(
            system,
            key,
            pair.n,
            pair.baseline_mean,
            pair.mean,
            change.mean,
            *change.interval(method.confidence),
            p,
            *((pair.higher, pair.lower) if up else (pair.lower, pair.higher)),
            change.margin(strictest / 2) + change.margin(1 - POWER),
            verdict,
        )
    return judged


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values so that the chance of any false verdict among them stays at the level."""
    order = np.argsort(p_values)
    steps = np.asarray(p_values, np.float64)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return list(map(float, corrected))


def changes(old: Floats, new: Floats) -> Floats:
    """Return new - old, with 0 where the two differ only by rounding."""
    change = new - old
    change[np.abs(change) <= NOISE * np.abs(old)] = 0
    return change


def linearised(values: Floats, weights: Floats | None) -> tuple[float, Floats]:
    """Return the mean, and what each user adds to its error."""
    whole = len(values) if weights is None else steady_sum(weights)
    if not whole:
        return 0.0, np.zeros(len(values))
    if weights is None:
        mean = steady_sum(values) / whole
        return mean, values - mean
    mean = steady_sum(values * weights) / whole
    return mean, (values - mean) * weights * (len(values) / whole)


def _variance(residuals: Floats) -> float:
    return steady_sum(residuals**2) / max(len(residuals) - 1, 1)


def _slope(n: int, part: float, whole: float) -> tuple[float, Floats]:
    """Return a ratio of sums, and the factors of a user's two terms that linearise it."""
    if not whole:
        return 0.0, np.zeros(2)
    return part / whole, np.array([1, -part / whole]) * n / whole


def _spread(n: int, slope: Floats, products: Any) -> float:
    terms = np.outer(slope, slope) * np.asarray(products, np.float64)
    squares = math.fsum(terms.flat)
    return squares / max(n - 1, 1) if squares > 1e-14 * np.abs(terms).sum() else 0.0


def _confidence(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ConfigError(f"confidence is {quoted(value)}, and must lie between 0 and 1, as 0.95.")
    return float(value)
