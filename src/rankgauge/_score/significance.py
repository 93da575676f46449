"""Intervals and paired tests. All but the permutation test work from a few sums."""

import math
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, quoted, suggestion, whole_number
from rankgauge._score.totals import NOISE, Moments

Verdict = Literal["better", "worse", "no clear difference"]
Pair = tuple[str, str, str]  # two systems and a metric's key: the second minus the first
TESTS, CORRECTIONS, PAIRS = ("t", "permutation"), ("holm", "none"), ("baseline", "all")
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

    With `case`, the means are over cases, and `users`, `wins` and `losses` still count users.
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

    def _repr_html_(self) -> str:
        from html import escape

        cells = {k: f"{x:.4g}" if isinstance(x, float) else str(x) for k, x in vars(self).items()}
        rows = (f"<tr><th>{name}</th><td>{escape(text)}</td></tr>" for name, text in cells.items())
        return f"<table>{''.join(rows)}</table>"


@dataclass(frozen=True)
class Method:
    """How differences are tested. Making one checks the arguments of `compare`."""

    test: str = "t"
    correction: str | None = "holm"
    confidence: float = 0.95
    resamples: int = 10_000
    seed: int = 0
    pairs: str = "baseline"

    def __post_init__(self) -> None:
        correction = "none" if self.correction is None else self.correction
        for name, word, words in (
            ("test", self.test, TESTS),
            ("correction", correction, CORRECTIONS),
            ("pairs", self.pairs, PAIRS),
        ):
            if not isinstance(word, str) or word.lower() not in words:
                raise ConfigError(f"{name} is {quoted(word)}. {suggestion(word, words)}")
            object.__setattr__(self, name, word.lower())
        for name, lowest in ("resamples", 1), ("seed", 0):
            object.__setattr__(self, name, whole_number(getattr(self, name), name, lowest))
        object.__setattr__(self, "confidence", _confidence(self.confidence))

    def couples(self, systems: Sequence[str]) -> list[tuple[str, str]]:
        """Return the systems to test against each other, given with the baseline first."""
        every = list(combinations(systems, 2))
        return every if self.pairs == "all" else every[: len(systems) - 1]


@dataclass(frozen=True)
class Sample:
    """A mean over `n` users, the variance of one user's value, and any seeds' means."""

    n: int
    mean: float
    variance: float
    seed_means: Sequence[Sequence[float]] = ()  # of each system that has seeds

    @classmethod
    def of(cls, moments: Moments) -> "Sample":
        """Take one system's mean, or a pair's difference."""
        *before, mean = moments.means
        mean, variance = mean - sum(before), moments.variance
        if before and abs(mean) <= NOISE * abs(moments.means[1]):
            mean, variance = 0.0, variance if moments.higher or moments.lower else 0.0
        return cls(moments.n_users, mean, variance, moments.seed_means)

    @property
    def error(self) -> float:
        return math.sqrt(sum(part for part, _ in self._sources)) if self.n > 1 else math.inf

    @property
    def freedom(self) -> float:
        """The degrees of freedom: with seeds, those of Welch and Satterthwaite."""
        if not self.seed_means or not (total := self.error**2):
            return self.n - 1
        return 1 / sum((part / total) ** 2 / freedom for part, freedom in self._sources)

    @property
    def _sources(self) -> list[tuple[float, int]]:
        """What users and each system's seeds add to the mean's variance, with degrees of freedom."""
        seeds = ((statistics.variance(x) / len(x), len(x) - 1) for x in self.seed_means)
        return [(self.variance / self.n, self.n - 1), *seeds]

    def interval(self, confidence: float) -> Interval:
        margin = self.margin((1 - _confidence(confidence)) / 2)
        return Interval(self.mean - margin, self.mean + margin)

    def margin(self, tail: float) -> float:
        """Return the distance from the mean that leaves out this much of Student's t."""
        from scipy.special import stdtrit

        return -float(stdtrit(self.freedom, tail)) * self.error if self.n > 1 else math.inf

    def p_value(self) -> float:
        """Test the mean against 0, on both sides."""
        from scipy.special import stdtr

        if self.n < 2 or self.mean == 0:
            return 1.0
        t = abs(self.mean) / self.error if self.error else math.inf
        return max(2 * float(stdtr(self.freedom, -t)), sys.float_info.min)


def judge(
    pairs: Mapping[Pair, Moments],
    higher_is_better: Mapping[str, bool],
    method: Method,
    p_values: Mapping[Pair, float] | None = None,
) -> dict[Pair, Difference]:
    """Test the pairs as one family. `p_values` are those of another test than t."""
    raw = [p_values[at] if p_values else Sample.of(pair).p_value() for at, pair in pairs.items()]
    corrected = holm(raw) if method.correction == "holm" else raw
    level = 1 - method.confidence
    strictest = level / max(len(raw), 1) if method.correction == "holm" else level
    judged = {}
    for ((baseline, system, key), pair), p in zip(pairs.items(), corrected, strict=True):
        change, up = Sample.of(pair), higher_is_better[key]
        verdict: Verdict = "no clear difference"
        if p < level and change.mean:
            verdict = "better" if (change.mean > 0) == up else "worse"
        judged[baseline, system, key] = Difference(
            system,
            key,
            pair.n_users,
            pair.means[0],
            pair.means[1],
            change.mean,
            *change.interval(method.confidence),
            p,
            *((pair.higher, pair.lower) if up else (pair.lower, pair.higher)),
            change.margin(strictest / 2) + change.margin(1 - POWER),
            verdict,
        )
    return judged


def difference_between(tested: Mapping[Pair, Difference], a: str, b: str, key: str) -> Difference:
    """Return b minus a, whichever way round the two were tested."""
    if (a, b, key) in tested:
        return tested[a, b, key]
    one = tested[b, a, key]
    opposite: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
    return replace(
        one,
        system=b,
        baseline_mean=one.mean,
        mean=one.baseline_mean,
        difference=0 - one.difference,  # and never -0.0
        low=0 - one.high,
        high=0 - one.low,
        wins=one.losses,
        losses=one.wins,
        verdict=opposite.get(one.verdict, one.verdict),
    )


def leaders_among(tested: Mapping[Pair, Difference], key: str, higher_is_better: bool) -> list[str]:
    """Return the best system, then those not clearly worse than it. All pairs must be tested."""
    means: dict[str, float] = {}
    for (a, b, metric), one in tested.items():
        if metric == key:
            means |= {a: one.baseline_mean, b: one.mean}
    best, *rest = sorted(means, key=means.__getitem__, reverse=higher_is_better)
    level = (
        name for name in rest if difference_between(tested, best, name, key).verdict != "worse"
    )
    return [best, *level]


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values so that the chance of any false verdict among them stays at the level."""
    order = np.argsort(p_values)
    steps = np.asarray(p_values, np.float64)[order] * np.arange(len(order), 0, -1, dtype=np.int64)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return list(map(float, corrected))


def _confidence(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ConfigError(f"confidence is {quoted(value)}, and must lie between 0 and 1, as 0.95.")
    return float(value)
