"""A comparison's differences as rows, for tables, JSON and CSV."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from rankgauge._api.table import Table
from rankgauge._score.significance import Difference, Pair

FIELDS = tuple(field.name for field in fields(Difference))
_TEXTS = ("system", "metric", "verdict", "baseline")


def rows_of(
    couples: Sequence[tuple[str, str]],
    means: Mapping[str, Mapping[str, float]],
    tested: Mapping[Pair, Difference],
    n_counted: Mapping[str, int],
) -> Iterator[dict[str, Any]]:
    """Yield the fields of `Difference`, and "baseline", for each metric and couple of systems."""
    for key in means[couples[0][0]]:
        for a, b in couples:
            untested = dict.fromkeys(FIELDS, math.nan) | {
                "system": b,
                "metric": key,
                "users": n_counted.get(b, 0),
                "baseline_mean": means[a][key],
                "mean": means[b][key],
                "difference": means[b][key] - means[a][key],
                "verdict": "not tested",
            }
            yield {
                **(vars(tested[a, b, key]) if (a, b, key) in tested else untested),
                "baseline": a,
            }


def table_of(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Table:
    return Table(
        {
            name: np.array([row[name] for row in rows], object if name in _TEXTS else None)
            for name in names
        }
    )
