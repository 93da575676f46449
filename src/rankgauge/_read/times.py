"""Durations, and the rows of an input with their times."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.threads import Workers
from rankgauge._core.types import Bools
from rankgauge._read.arrays import is_sparse
from rankgauge._read.context import ReadContext
from rankgauge._read.logs.clock import PLAIN, Times
from rankgauge._read.logs.dates import FORMS
from rankgauge._read.logs.rows import Wanted, table_parts, times_in
from rankgauge._read.logs.sides import Side
from rankgauge._read.recognise import opened, recognised
from rankgauge._read.tables.chunks import ChunkedTable

_SECONDS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3_600,
    "d|days?": 86_400,
    "w|weeks?": 604_800,
}
_PART = r"\s*(\d{1,12}(?:\.\d{1,12})?)\s*([a-z]+)"


class Duration(NamedTuple):
    seconds: Fraction
    text: str  # as it was given


class TimedRows(NamedTuple):
    """An input's rows, in the order given and with their repeats."""

    users: Ids
    items: Ids
    times: Times  # `times.values` are int64
    column: str


def duration(value: object, name: str) -> Duration:
    """Read "7d", "36h", "1d12h" or a timedelta. `name` is the argument's.

    >>> int(duration("1d 12h", "window").seconds)
    129600
    """
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    seconds = Fraction(0)
    if isinstance(value, dt.timedelta):
        seconds = Fraction(value // dt.timedelta(microseconds=1), 10**6)
    elif isinstance(value, str) and re.fullmatch(rf"(?:{_PART})+\s*", value.lower()):
        for count, unit in re.findall(_PART, value.lower()):
            size = next((n for names, n in _SECONDS.items() if re.fullmatch(names, unit)), None)
            if size is None:
                seconds = Fraction(0)
                break
            seconds += Fraction(count) * size
    if seconds <= 0:
        raise ConfigError(
            f'{name} is {quoted(value)}, and must be a duration above zero, such as "7d". The units '
            "are s, min, h, d and w. Write months and years in days."
        )
    return Duration(seconds, str(value))


def within_last(times: Times, span: Duration, name: str) -> Bools:
    """Mark the times that are less than `span` before the last. `name` is their input's.

    Seven days of a column of dates are thus seven dates.
    """
    low, high = int(times.values.min()), int(times.values.max())
    first = high - math.ceil(span.seconds * times.per_second) + 1
    if first <= low and times.form == PLAIN:
        raise InputError(
            f"The times of {name} run from {times.text(low)} to {times.text(high)}. They are no "
            f"dates, so {quoted(span.text)} cannot be measured on them. {FORMS}"
        )
    return times.values >= max(first, low)


def timed_rows(source: Any, options: Mapping[str, Any]) -> TimedRows | None:
    """Read train under checked options. Return None if it has no time column, or no rows.

    Raises `InputError` for times that cannot be read.
    """
    with Workers(options.get("threads")) as workers:
        wanted = Wanted()
        context = ReadContext.of("train", "train", options, workers=workers, keeper=wanted)
        known = source.times if isinstance(source, Side) else None
        source = opened(source, context)
        table = None if is_sparse(source) else recognised(source, context)
        if wanted.time is None or not isinstance(table, ChunkedTable):
            return None
        parts = table_parts(table, context)
    if not parts:
        return None
    users, items = Ids.concat([x.users for x in parts]), Ids.concat([x.items for x in parts])
    fits = known is not None and len(known.values) == len(users)
    times = known if known and fits else times_in(parts, wanted.time)
    return TimedRows(users, items, times, wanted.time)
