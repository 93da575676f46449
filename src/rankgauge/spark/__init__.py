"""Evaluate and compare rankings that live in Spark. It needs the "spark" extra.

The executors run the same kernels as `rankgauge.evaluate`, and give the same numbers and notes.
Only sums, counts and counts per item come to the driver. Spark Connect works too.

Spark never compares ids, so its casts decide nothing. It deals the rows of all inputs into shards
of whole users; each shard is read, matched and scored as on one machine; and the totals merge.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from rankgauge._api.compare.compare import in_order
from rankgauge._api.compare.comparison import Comparison
from rankgauge._api.options import Options
from rankgauge._core.errors import ConfigError, missing_extra
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics
from rankgauge._score.notes import warn_of
from rankgauge._score.significance import Method

try:
    import pyarrow  # noqa: F401
    from pyspark.sql import DataFrame
except ImportError as error:

    class _MissingExtraError(ConfigError, ImportError):
        """Programs try an optional import with `except ImportError`."""

    raise _MissingExtraError(str(missing_extra("rankgauge.spark", "spark"))) from error

from rankgauge.spark._compare import panel_of
from rankgauge.spark._evaluate import prepare
from rankgauge.spark._population import evaluated
from rankgauge.spark._result import SparkResult

__all__ = ["SparkResult", "compare", "evaluate"]


def evaluate(
    rankings: DataFrame,
    /,
    *,
    truth: DataFrame,
    metrics: Metrics = DEFAULT_METRICS,
    **options: Unpack[Options],
) -> SparkResult:
    """Score rankings against what users really chose, with all metrics in one pass.

    `rankings`, `truth` and `train` are Spark DataFrames: long, with a list or a map for each user,
    or as `ALS.recommendForAllUsers` returns them. Long rankings need a rank or a score. A DataFrame
    with a list of predictions and one of labels in each row may be passed as both `rankings` and
    `truth`; its lists are then not shuffled, and it needs no user column.

    The options are those of `rankgauge.evaluate`, and any that does not apply on Spark is refused by
    name. `only` and `catalog` may be DataFrames too.

    Raises `InputError` for bad data and `ConfigError` for a bad request, or for executors that lack
    this package. Notes that warn raise one `DataWarning`.
    """
    _, (evaluation,) = prepare({"rankings": rankings}, truth, metrics, options)
    result = SparkResult(*evaluated(evaluation))
    warn_of(result.notes.values(), stacklevel=2)
    return result


def compare(
    systems: Mapping[str, Any],
    /,
    *,
    truth: DataFrame | None = None,
    metrics: Metrics | None = None,
    baseline: str | None = None,
    pairs: str = "baseline",
    test: str = "t",
    correction: str | None = "holm",
    confidence: float = 0.95,
    **options: Unpack[Options],
) -> Comparison:
    """Say whether each system is really better than a baseline, without collecting users.

    It is `rankgauge.compare` with the t-test alone. `systems` maps names to DataFrames that
    `evaluate` takes, or to its results. All are scored and paired in one pass; the comparison's
    `by` and `worst` each make one more.
    """
    method = Method(test, correction, confidence, pairs=pairs)
    if method.test != "t":
        raise ConfigError(
            f'test="{method.test}" needs every user\'s values in one place, so Spark has test="t" '
            "alone. With many users the two agree."
        )
    ordered = {name: systems[name] for name in in_order(systems, baseline)}
    comparison = Comparison(panel_of(ordered, truth, metrics, options), method)
    warn_of(comparison.notes, stacklevel=2)
    return comparison
