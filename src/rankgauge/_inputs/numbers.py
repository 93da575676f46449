"""The numbers that no input may hold."""

from collections.abc import Callable

import numpy as np

from rankgauge._core.errors import InputError, counted
from rankgauge._core.ids import Ids
from rankgauge._core.types import Floats


def check_numbers(values: Floats, field: str, cell: Callable[[int], tuple[str, Ids, Ids]]) -> None:
    """Refuse NaN, and an infinite grade. `cell` gives a position's place, user and item."""
    if field != "grade" and not np.isnan(values.min(initial=0)):
        return
    bad = ~np.isfinite(values) if field == "grade" else np.isnan(values)
    if not bad.any():
        return
    at, more = int(bad.argmax()), int(bad.sum()) - 1
    place, user, item = cell(at)
    if field == "grade":
        fix = "A grade is a finite number: drop those rows, or give them 0 for not relevant."
    else:
        fix = "A NaN has no rank: drop those rows or fix the model that wrote them."
    raise InputError(
        f"{place}: {field} is {'NaN or null' if np.isnan(values[at]) else values[at]} for user "
        f"{user.sample()}, item {item.sample()}"
        + (f" (and in at least {counted(more, 'more row')})" if more else "")
        + f". {fix}"
    )
