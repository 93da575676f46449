"""What the cells of a time column mean: their order, their unit, and their dates."""

import datetime as dt
import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import quoted
from rankgauge._core.types import Ints
from rankgauge._read.logs.dates import FORMS, MICRO, dates_of, days_of, fault
from rankgauge._read.logs.stamps import Stamps, refuse_blanks

PLAIN = "plain numbers"
# An epoch from 1973 to 5138 has a size that only one of these units can give it.
_UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_EPOCH_FROM = 10**8
_NUMBER = re.compile(rb" *[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)? *").fullmatch
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_1970 = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True, eq=False)
class Times:
    """Times as integers in the same order. Plain numbers have the ticks that seconds would."""

    values: Ints
    per_second: int
    form: str  # how they were written, for people to read
    dated: bool = True  # they count from 1970
    zone: dt.tzinfo | str | None = None  # None for the time on some wall's clock
    per_number: int | None = None  # ticks for each 1 of a column of numbers
    order: str = ""  # such as "day first", where only the whole column settled it

    def __getitem__(self, at: Any) -> "Times":
        return replace(self, values=self.values[at])

    def seconds(self, ticks: int) -> Fraction:
        return Fraction(int(ticks), self.per_second)

    def tzinfo(self) -> dt.tzinfo | None:
        if not isinstance(self.zone, str):
            return self.zone
        if self.zone == "UTC":
            return dt.UTC
        if self.zone[0] in "+-":
            return dt.datetime.strptime(self.zone, "%z").tzinfo
        from zoneinfo import ZoneInfo

        return ZoneInfo(self.zone)

    def text(self, ticks: int) -> str:
        """Write one of the values for people to read, to the second."""
        if not self.dated:
            return f"{ticks:,}" if (self.per_number or 1) == 1 else f"{ticks / self.per_second:,g}"
        try:
            moment = _1970 + dt.timedelta(seconds=int(ticks) // self.per_second)
            moment = moment.astimezone(self.tzinfo() or dt.UTC)
        except OverflowError:
            return f"{ticks:,}"
        zone = f" {moment.tzname()}" if self.zone else ""
        return moment.replace(tzinfo=None).isoformat(" ") + zone


def times_of(stamps: Stamps) -> Times:
    """Read a whole column. Raises `Unreadable` with the position of a fault."""
    cells = stamps.cells
    if cells.dtype.kind in "mM":
        return _of_datetimes(cells, stamps.zone)
    if cells.dtype.kind != "S":
        return _of_numbers(cells)
    refuse_blanks(cells == b"")
    if _NUMBER(cells[0]):
        return _of_numbers(_numbers_in(cells))
    values, zone, order = dates_of(cells)
    form = f"text, {order}" if order else "text"
    return Times(values, MICRO, form, zone=zone, order=order)


def _of_datetimes(cells: NDArray[Any], zone: dt.tzinfo | str | None) -> Times:
    kind = cells.dtype.kind
    if np.datetime_data(cells.dtype) not in [(unit, 1) for unit in _TICKS]:
        cells = cells.astype(f"{kind}8[s]")
    values = cells.view(np.int64)
    if values.min() == np.iinfo(np.int64).min:
        refuse_blanks(np.isnat(cells))
    ticks = _TICKS[np.datetime_data(cells.dtype)[0]]
    return Times(values, ticks, "datetimes" if kind == "M" else "durations", kind == "M", zone)


def _numbers_in(cells: NDArray[np.bytes_]) -> NDArray[Any]:
    if not (cells.view(np.uint8) == ord("_")).any():  # which Python allows in a number
        for dtype in (np.int64, np.float64):
            try:
                return cells.astype(dtype)
            except (ValueError, OverflowError):
                continue
    at = next(at for at, cell in enumerate(cells) if not _NUMBER(cell))
    shown = quoted(cells[at].decode(errors="replace"))
    raise fault(at, f"{shown} is not a number, as the first time is. {FORMS}")


def _of_numbers(cells: NDArray[Any]) -> Times:
    low, high = cells.min().item(), cells.max().item()
    if math.isnan(low):
        refuse_blanks(np.isnan(cells))
    if not -(2**63) < low <= high < 2**63:
        at = int(cells.argmax() if high >= 2**63 else cells.argmin())
        raise fault(at, f"{cells[at]} is too large for a time. {FORMS}")
    scale = 1
    if cells.dtype.kind == "f" and (cells != np.floor(cells)).any():
        scale = 10 ** min(int(math.log10(2**62 / max(-low, high, 1))), 18)
        cells = cells.astype(np.float64)
        # Apart, so that a whole number stays exact.
        values = np.floor(cells).astype(np.int64) * scale + (cells % 1 * scale).astype(np.int64)
    else:
        values = cells.astype(np.int64, copy=False)
        if (packed := _of_digits(values, int(high))) is not None:
            return packed
    if high < _EPOCH_FROM:
        return Times(values, scale, PLAIN, dated=False, per_number=scale)
    unit = min((len(str(int(high))) - len(str(_EPOCH_FROM))) // 3, len(_UNITS) - 1)
    if unit and low < _EPOCH_FROM * 1000**unit:
        _check_one_unit(cells, unit)
    return Times(values, scale * 1000**unit, f"epoch {_UNITS[unit]}", True, "UTC", scale)


def _of_digits(values: Ints, high: int) -> Times | None:
    """Read 20130731, with the hour, the minute and the second or without, if all are such dates."""
    clock = len(str(high)) - 8  # digits
    if clock not in (0, 2, 4, 6) or not 1970 <= high // 10 ** (clock + 4) < 2100:
        return None
    date, time = np.divmod(values * 10 ** (6 - clock), 10**6)
    days, real = days_of(date // 10_000, date // 100 % 100, date % 100)
    hour, minute, second = time // 10_000, time // 100 % 100, time % 100
    real &= (date >= 1970_00_00) & (hour < 24) & (minute < 60) & (second < 60)
    form = "digits as " + "YYYYMMDDhhmmss"[: 8 + clock]
    if not real.all():
        if clock and real.mean() > 0.5:  # one bad row would turn them all into epochs
            at = int(real.argmin())
            what = f"{values[at]} is no time from 1970 on in {form}, which most rows have"
            raise fault(at, f"{what}. Correct it, or drop the row.")
        return None
    return Times(((days * 24 + hour) * 60 + minute) * 60 + second, 1, form)


def _check_one_unit(cells: NDArray[Any], unit: int) -> None:
    """Refuse recent dates in two units, which have nothing between them."""
    below = cells[cells < _EPOCH_FROM * 1000**unit].max()
    for other in range(unit):
        if 5 * _EPOCH_FROM <= below / 1000**other < 40 * _EPOCH_FROM:
            raise fault(
                int(np.argmax(cells == below)),
                f"{below} looks like epoch {_UNITS[other]}, and {cells.max()} like {_UNITS[unit]}. "
                "Write every time in one unit.",
            )
