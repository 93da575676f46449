"""Dates that are written as text.

Cells that differ only in their digits have one shape. A pattern finds the fields in the first cell of
each shape, and arithmetic on the bytes reads the others.
"""

import datetime as dt
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import quoted
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Bools, Bytes, Ints

MICRO = 10**6  # ticks in a second
FORMS = "Write times as epoch seconds or milliseconds, or as 2024-03-31T14:30:00."

_MONTHS = "january february march april may june july august september october november december"
_NAME = (
    rf"(?P<name>{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in _MONTHS.split())}|sept)\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_CLOCK = (
    r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,6})\d*)?)?(?: ?(?P<half>[ap])m)?"
)
_ZONE = r" ?(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zH>\d\d)(?::?(?P<zM>\d\d))?)?)"
_TIME = rf"(?:(?:t|,? +|[:_]){_CLOCK}{_ZONE})?"
_PATTERNS = (
    rf"(?P<y>\d{{4}})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?){_TIME}",
    rf"(?P<a>\d\d?)([-/. ])(?P<b>\d\d?)(?:\2|, )(?P<c>\d{{4}}|\d\d){_TIME}",
    rf"{_WEEKDAY}(?P<d>\d\d?)[-/. ]+{_NAME}[-/, ]+(?P<y>\d{{4}}){_TIME}",
    rf"{_WEEKDAY}{_NAME} +(?P<d>\d\d?),? (?P<y>\d{{4}}){_TIME}",
    rf"{_WEEKDAY}{_NAME} +(?P<d>\d\d?) {_CLOCK}{_ZONE} (?P<y>\d{{4}})",
    rf"(?P<y>\d{{4}})(?P<m>\d\d)(?P<d>\d\d)[t ](?P<H>\d\d):?(?P<M>\d\d):?(?P<S>\d\d)?{_ZONE}",
)
# Which of the three numbers of "03/04/05" are the year, the month and the day.
_ORDERS = {"day first": "cba", "month first": "cab", "year first": "abc"}
_BLOCK = 1 << 15  # rows whose bytes stay in the cache
_FIRST_YEAR, _LAST_YEAR = 1, 9999


class Dates(NamedTuple):
    values: Ints  # microseconds since 1970, in UTC if they have zones
    zone: dt.tzinfo | None  # the offset that all have, or UTC if they differ
    order: str  # a key of `_ORDERS`, where the column had to settle it


def fault(at: int, sentence: str) -> Unreadable:
    error = Unreadable(sentence)
    error.at = at
    return error


def is_date(text: str) -> bool:
    return _match(text) is not None


def dates_of(cells: NDArray[np.bytes_]) -> Dates:
    """Read a column of dates, each with or without a time of day."""
    values, zoned = np.empty(len(cells), np.int64), np.empty(len(cells), bool)
    unsettled: list[tuple[Ints, dict[str, Ints], bool]] = []
    shifts: set[int] = set()
    for rows, digits, found in _shapes(cells):
        parts = _numbers(digits, found)
        shift = _shift(parts, found)
        shifts |= {int(np.min(shift)), int(np.max(shift))}
        values[rows], valid = _time_of_day(parts, found, shift)
        zoned[rows] = bool(found["zone"])
        if "a" in parts:
            unsettled.append((rows, parts, len(found["c"]) == 2))
        else:
            days, real = days_of(parts["y"], parts["m"], parts["d"])
            values[rows] += days * (86_400 * MICRO)
            valid = valid & real
        if not np.all(valid):
            raise _unreal(cells, int(rows[np.argmin(valid)]))
    if zoned.any() and not zoned.all():
        at = int(np.argmax(zoned != zoned[0]))
        raise fault(
            at,
            f"{_shown(cells, at)} and {_shown(cells, 0)} cannot be put in order, since only one "
            "has a time zone. Give every time a zone, or none.",
        )
    zone = dt.timezone(dt.timedelta(minutes=min(shifts))) if len(shifts) == 1 else dt.UTC
    order = _settled(cells, unsettled, values) if unsettled else ""
    return Dates(values, zone if zoned.any() else None, order)


def days_of(year: Any, month: Any, day: Any) -> tuple[Ints, Bools]:
    """Return the days since 1970, and which of the dates exist."""
    known = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12)
    months = np.where(known, (year - 1970) * 12 + month - 1, 0)
    first = int(months.min())
    span = np.arange(first, int(months.max()) + 2, dtype=np.int64)
    starts = span.view("datetime64[M]").astype("datetime64[D]").view(np.int64)
    days = starts[months - first] + (day - 1)
    return days, known & (day >= 1) & (days < starts[months - first + 1])


def _match(text: str) -> re.Match[str] | None:
    matches = (re.fullmatch(f" *{pattern} *", text, re.I | re.A) for pattern in _PATTERNS)
    return next(filter(None, matches), None)


def _shapes(cells: NDArray[np.bytes_]) -> Iterator[tuple[Ints, Bytes, re.Match[str]]]:
    """Yield rows of one shape, their bytes less that of "0", and the match of the first."""
    matrix = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), cells.itemsize)
    for start in range(0, len(cells), _BLOCK):
        digits = matrix[start : start + _BLOCK] - np.uint8(ord("0"))
        shapes = digits * (digits > 9)
        rows = np.arange(start, start + len(digits), dtype=np.int64)
        groups: list[Any] = [slice(None)]
        if (shapes != shapes[0]).any():
            _, kinds = np.unique(shapes.view(cells.dtype).ravel(), return_inverse=True)
            order = np.argsort(kinds, kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
            groups.sort(key=lambda group: group[0])
        for group in groups:
            at = int(rows[group][0])
            if (found := _match(cells[at].decode(errors="replace"))) is None:
                raise fault(at, f"{_shown(cells, at)} is not a time. {FORMS}")
            yield rows[group], digits[group], found


def _numbers(digits: Bytes, found: re.Match[str]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for name, text in found.groupdict().items():
        if text and text.isdigit():
            start, end = found.span(name)
            parts[name] = digits[:, start].astype(np.int32)
            for at in range(start + 1, end):
                parts[name] *= 10
                parts[name] += digits[:, at]
    if written := found.groupdict().get("name"):
        month = [month[:3] for month in _MONTHS.split()].index(written[:3].lower()) + 1
        parts["m"] = np.full(len(digits), month, np.int32)
    return parts


def _shift(parts: dict[str, Any], found: re.Match[str]) -> Any:
    """Return the minutes ahead of UTC."""
    return (parts.get("zH", 0) * 60 + parts.get("zM", 0)) * (-1 if found["sign"] == "-" else 1)


def _time_of_day(parts: dict[str, Any], found: re.Match[str], shift: Any) -> tuple[Any, Any]:
    """Return the microseconds from midnight in UTC, and which of the times exist."""
    hour, minute, second, zone_hour, zone_minute, fraction = (
        parts.get(name, 0) for name in ("H", "M", "S", "zH", "zM", "f")
    )
    valid = (hour < 24) & (minute < 60) & (second <= 60) & (zone_hour < 24) & (zone_minute < 60)
    if half := found.groupdict().get("half"):
        valid &= hour <= 12
        hour = hour % 12 + 12 * (half.lower() == "p")
    seconds = np.asarray((hour * 60 + minute - shift) * 60 + second, np.int64)
    return seconds * MICRO + fraction * 10 ** (6 - len(found.groupdict().get("f") or "")), valid


def _settled(
    cells: NDArray[np.bytes_], groups: list[tuple[Ints, dict[str, Ints], bool]], values: Ints
) -> str:
    """Add the days of dates such as 03/04/2013, in the only order that fits them all."""
    rows = np.concatenate([rows for rows, _, _ in groups])
    parts = {key: np.concatenate([parts[key] for _, parts, _ in groups]) for key in "abc"}
    readings, misfits = {}, []
    for order, keys in _ORDERS.items():
        year, month, day = (parts[key] for key in keys)
        if order == "year first" and not all(short for _, _, short in groups):
            continue
        year = year + np.where(year < 69, 2000, np.where(year < 100, 1900, 0))
        days, real = days_of(year, month, day)
        if real.all():
            readings[order] = days
        else:
            misfits.append(int(rows[~real].min()))
    if not readings:
        day_first, month_first = misfits[:2]
        if day_first == month_first:
            raise _unreal(cells, day_first)
        raise fault(
            max(day_first, month_first),
            f"{_shown(cells, day_first)} cannot have its day first, and "
            f"{_shown(cells, month_first)} cannot have its month first. {FORMS}",
        )
    (order, days), *others = readings.items()
    for other, rival in others:
        if (rival != days).any():
            at = int(rows[rival != days].min())
            raise fault(
                at,
                f"{_shown(cells, at)} may have its {order} or its {other}, and no date in the column "
                "settles it. Write the dates as 2024-03-31, or pass a column of datetimes.",
            )
    values[rows] += days * (86_400 * MICRO)
    return order


def _unreal(cells: NDArray[np.bytes_], at: int) -> Unreadable:
    return fault(at, f"{_shown(cells, at)} is no real date or time. Correct it, or drop the row.")


def _shown(cells: NDArray[np.bytes_], at: int) -> str:
    return quoted(cells[at].decode(errors="replace"))
