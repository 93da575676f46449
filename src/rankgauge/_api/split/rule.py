"""What was asked of a split: checked before the log is read, and then applied to it."""

import datetime as dt
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankgauge._api.split import rows
from rankgauge._core.errors import (
    ConfigError,
    InputError,
    counted,
    quoted,
    suggestion,
    whole_number,
)
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Bools
from rankgauge._read.logs.clock import Times, times_of
from rankgauge._read.logs.log import Log
from rankgauge._read.logs.stamps import stamps_of
from rankgauge._read.tables.columns import flag
from rankgauge._read.times import Duration, duration, within_last

WAYS = ("time", "last", "random")
_TESTS = {
    "time": 'a share of the rows between 0 and 1, such as 0.2, or a duration, such as "14d"',
    "last": "a whole number of rows for each user, from 1 up",
    "random": "a share of each user's items between 0 and 1, such as 0.2",
}


@dataclass(frozen=True)
class Rule:
    by: str
    test: Fraction | int | Duration | None  # None beside `at`
    at: Times | None
    core: int | None
    seed: int

    @classmethod
    def of(cls, by: Any, test: Any, at: Any, core: Any, seed: Any) -> "Rule":
        if not isinstance(by, str) or by.lower() not in WAYS:
            raise ConfigError(f"by is {quoted(by)}. {suggestion(by, WAYS)}")
        by = by.lower()
        if at is not None and by != "time":
            raise ConfigError(f'at is one cut for everyone, so it needs by="time", not "{by}".')
        if at is not None and test is not None:
            raise ConfigError("test and at both say where to cut. Give one of them.")
        return cls(
            by,
            _test(by, test) if at is None else None,
            None if at is None else _instant(at),
            None if core is None else whole_number(core, "core", 1),
            whole_number(seed, "seed", 0),
        )

    def __str__(self) -> str:
        if self.at is not None:
            what = f"the rows from {self.at.text(int(self.at.values[0]))} on"
        elif isinstance(self.test, Duration):
            what = f"the last {self.test.text}"
        elif isinstance(self.test, int):
            what = "each user's last " + ("row" if self.test == 1 else f"{self.test:,} rows")
        else:
            share = f"{float(self.test or 0) * 100:.10g}%"
            what = f"the last {share} of the rows"
            if self.by == "random":
                what = f"{share} of each user's items, with seed {self.seed}"
        how = "at random" if self.by == "random" else f"by {self.by}"
        return f"Split {how}{f', on the {self.core}-core' * bool(self.core)}: test is {what}"

    def marked(self, log: Log) -> Bools:
        """Mark the rows of test. Both sides have some."""
        if self.by == "time":
            assert log.times is not None
            return self._by_time(log.times, log.context.place)
        if isinstance(self.test, int):
            marked = rows.last_rows(log.users, log.times.values if log.times else None, self.test)
        else:
            assert isinstance(self.test, Fraction)
            marked = rows.random_rows(log.users, log.items, self.test, self.seed)
        if not marked.any():
            raise InputError(
                f"Test would be empty: every user of {log.context.place} has just one "
                f"{'row' if self.by == 'last' else 'item'}, which stays in train. The users are "
                f"{log.users.sample()}. If those are not users, name their column: {flag('user')}."
            )
        return marked

    def _by_time(self, times: Times, place: str) -> Bools:
        values = times.values
        if isinstance(self.test, Duration):
            marked = within_last(times, self.test, place)
        elif isinstance(self.test, Fraction):
            marked = values >= (cut := rows.cut_for(values, self.test))
            if marked.all():  # the first time has that many rows
                marked = values > cut
        else:
            assert self.at is not None
            limits = np.iinfo(np.int64)
            marked = values >= min(max(_ticks(self.at, times, place), limits.min), limits.max)
        if marked.any() and not marked.all():
            return marked
        low, high = int(values.min()), int(values.max())
        if low == high:
            raise InputError(
                f"Every row of {place} has the time {times.text(low)}, so one side would be empty. "
                f'Name another column with {flag("time")}, or split by "last" or "random".'
            )
        if isinstance(self.test, Duration):
            why, fix = f"less than {quoted(self.test.text)}", "Choose a shorter test."
        else:
            assert self.at is not None
            why = f"and at is {self.at.text(int(self.at.values[0]))}"
            fix = "Choose a time after the first, and not after the last."
        raise InputError(
            f"{'Train' if marked.any() else 'Test'} would be empty: {place} runs from "
            f"{times.text(low)} to {times.text(high)}, {why}. {fix}"
        )


def emptied_by_core(log: Log, least: int) -> InputError:
    """Say what the largest core is that has rows."""
    low, high = 1, least
    while high - low > 1:
        middle = (low + high) // 2
        has_rows = len(rows.core_rows(log.users, log.items, middle)) > 0
        low, high = (middle, high) if has_rows else (low, middle)
    fix = f"The largest that leaves any is core={low}." if low > 1 else "Leave core out."
    return InputError(
        f"core={least} removes all {counted(len(log.users), 'row')} of {log.context.place}: no "
        f"users and items are left that each have {least:,} rows. {fix}"
    )


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _test(by: str, test: Any) -> Fraction | int | Duration:
    if test is None:
        return 1 if by == "last" else Fraction(1, 5)
    if by == "last" and _is_count(test):
        return min(int(test), 2**62)
    percent = isinstance(test, str) and re.fullmatch(r"(\d\d?(?:\.\d*)?|\.\d+) *%", test)
    if by != "last" and percent:
        test = float(f"{percent[1]}e-2")
    is_span = isinstance(test, dt.timedelta | np.timedelta64)
    if by == "time" and (is_span or (isinstance(test, str) and test.strip()[-1:].isalpha())):
        return duration(test, "test")
    if by != "last" and isinstance(test, Real) and not is_span and 0 < float(test) < 1:
        return Fraction(str(test))  # as it was typed: 0.2 is a fifth
    is_date = by == "time" and (isinstance(test, dt.date) or str(test).count("-") >= 2)
    raise ConfigError(
        f'test is {quoted(test)}, and by="{by}" takes {_TESTS[by]}.'
        + " The first instant of test is given as at= (--at)." * is_date
    )


def _instant(at: Any) -> Times:
    try:
        if isinstance(at, np.datetime64) or hasattr(at, "to_datetime64"):  # with nanoseconds
            cells = np.array([at if isinstance(at, np.datetime64) else at.to_datetime64()])
            return times_of(stamps_of(cells)._replace(zone=getattr(at, "tzinfo", None)))
        return times_of(stamps_of([at]))
    except Unreadable:
        raise ConfigError(
            f"at is {quoted(at)}, and must be a time: a datetime, text such as 2024-03-31 or "
            "2024-03-31T14:30:00, or a number as the log has them."
        ) from None


def _ticks(at: Times, times: Times, place: str) -> int:
    """Return the first value that is not before `at`. Without a zone, `at` is in the log's."""
    value, shown = int(at.values[0]), at.text(int(at.values[0]))
    if at.per_number and times.per_number and not (at.dated and times.dated):
        return math.ceil(Fraction(value, at.per_number) * times.per_number)
    if at.dated != times.dated:
        first = times.text(int(times.values.min()))
        raise ConfigError(
            f"at is {shown}, but the times of {place} are {'dates' if times.dated else 'no dates'}"
            f": the first is {first}. Write at as they are written."
        )
    seconds = at.seconds(value)
    if at.zone and not times.zone and not at.per_number:
        raise ConfigError(
            f"at has a time zone, and the times of {place} have none. Give both a zone, or neither."
        )
    if times.zone and not at.zone:
        wall = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=math.floor(seconds))
        zone: Any = times.tzinfo()  # pytz's, in pandas 2, must be asked to localize
        moment = zone.localize(wall) if hasattr(zone, "localize") else wall.replace(tzinfo=zone)
        seconds -= int((moment.utcoffset() or dt.timedelta()).total_seconds())
    return math.ceil(seconds * times.per_second)
