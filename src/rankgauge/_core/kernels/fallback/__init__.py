"""The kernels in NumPy: the fallback, and the statement of what each compiled loop must do."""

from rankgauge._core.kernels.fallback.group import (
    Index,
    bucket,
    deal,
    factorize,
    gather,
    narrowed,
    runs,
)
from rankgauge._core.kernels.fallback.ids import compact, parse, smallest, whole
from rankgauge._core.kernels.fallback.leading import count_marks, leading
from rankgauge._core.kernels.fallback.match import contradicts, find, place
from rankgauge._core.kernels.fallback.rows import count_in_place, distinct_columns, distinct_places
from rankgauge._core.kernels.fallback.scan import count, scan
from rankgauge._core.kernels.fallback.search import (
    INSTRUCTIONS,
    dots,
    outcome,
    settle,
    sift,
    squares,
)
from rankgauge._core.kernels.fallback.sums import earlier, steady_sum, totals
from rankgauge._core.kernels.fallback.text import decimals, split
from rankgauge._core.kernels.fallback.walk import walk

__all__ = [
    "INSTRUCTIONS",
    "Index",
    "bucket",
    "compact",
    "contradicts",
    "count",
    "count_in_place",
    "count_marks",
    "deal",
    "decimals",
    "distinct_columns",
    "distinct_places",
    "dots",
    "earlier",
    "factorize",
    "find",
    "gather",
    "leading",
    "narrowed",
    "outcome",
    "parse",
    "place",
    "runs",
    "scan",
    "settle",
    "sift",
    "smallest",
    "split",
    "squares",
    "steady_sum",
    "totals",
    "walk",
    "whole",
]
