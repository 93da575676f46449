"""The kernels in NumPy: the fallback, and the statement of what each compiled loop must do."""

from rankgauge._kernels.twins.group import (
    Index,
    bucket,
    deal,
    earlier,
    factorize,
    runs,
    totals,
)
from rankgauge._kernels.twins.ids import compact, parse, smallest, whole
from rankgauge._kernels.twins.match import contradicts, find, place
from rankgauge._kernels.twins.scan import count, scan
from rankgauge._kernels.twins.text import decimals, split
from rankgauge._kernels.twins.walk import walk

__all__ = [
    "Index",
    "bucket",
    "compact",
    "contradicts",
    "count",
    "deal",
    "decimals",
    "earlier",
    "factorize",
    "find",
    "parse",
    "place",
    "runs",
    "scan",
    "smallest",
    "split",
    "totals",
    "walk",
    "whole",
]
