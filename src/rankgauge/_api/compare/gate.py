"""The gate: which differences are regressions, and what could have slipped past."""

import math
from contextlib import suppress
from numbers import Real
from typing import Any

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._score.significance import POWER, Difference, Sample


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


def fails(one: Difference, share: float) -> bool:
    """Whether it is worse, with the whole interval past the tolerance."""
    nearest = -one.high if one.difference < 0 else one.low
    return one.verdict == "worse" and nearest > share * abs(one.baseline_mean)


def could_miss(one: Difference, change: Sample, share: float) -> float:
    """Return the smallest true drop that would fail the gate four times in five."""
    margin = (one.high - one.low) / 2 + change.margin(1 - POWER)
    return max(one.detectable, share * abs(one.baseline_mean) + margin)
