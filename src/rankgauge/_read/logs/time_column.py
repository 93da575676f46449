"""Which column of a table holds the time of each row."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.logs.dates import is_date
from rankgauge._read.tables.cells import word
from rankgauge._read.tables.column_names import plain
from rankgauge._read.tables.columns import flag, matching
from rankgauge._read.tables.unused import is_time

FirstCells = Callable[[str], Iterable[Any]]

_EVENT = "(?:event|interaction|action|click|order|purchase|transaction|invoice|review|rating|visit)"
_UNIT = "(?:s|ms|us|ns|secs?|seconds|millis|utc)?"
# Each is taken before the next, and on its name alone.
_NAMES = (
    f"(?:unix|epoch){_EVENT}?(?:time|timestamp|ts)?{_UNIT}|{_EVENT}?(?:timestamp|tstamp|ts){_UNIT}",
    f"{_EVENT}?datetime{_UNIT}|(?:event|interaction)time{_UNIT}",
    f"(?:time|date){_UNIT}|{_EVENT}date|tdat|dt",
)
# These are taken only if they hold dates, as "watch_time" does not.
_LOOSE = "time|date|stamp|(?:ed(?:at|on|utc)?|ts)$|^(?:t|day|when)$"
_OF_OTHERS = (
    "releas|birth|dob|born|sign|join|regist|publi|launch|premier|expir|member|since|account|first|"
    "last|^(?:user|item|movie|product|customer)|ids?$|counts$|points$"
)
_ORDERING = "time|date|stamp|day|week|month|order|step|^seq|^pos|^t$|^ts$|edat$|^when$"
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*").fullmatch


def time_column(
    names: Sequence[str], sample: FirstCells, named: str | None, table: str
) -> str | None:
    """Choose among the columns that hold neither user nor item. `named` is "" if there is none."""
    if named is not None:
        return _named(names, named, table) if named else None
    tiers = [[name for name in names if re.fullmatch(tier, plain(name))] for tier in _NAMES]
    fits = next(filter(None, tiers), None) or [n for n in names if _holds_times(n, sample)]
    if len(fits) > 1:
        raise InputError(
            f"{table}: cannot tell which column holds the time "
            f"({' and '.join(map(quoted, fits[:5]))} fit alike). Add {flag('time')}. If one has "
            "the date and one the time of day, join them first."
        )
    return fits[0] if fits else None


def ids_beside_time(
    sample: Sequence[Sequence[str]], named: Mapping[str, int], time: str | None
) -> Mapping[str, int]:
    """Place the user and the item of a log without a header, if its time stands before them.

    They are then the first columns that hold neither dates nor fractions, as coordinates do.
    """
    columns = list(zip(*sample[:50], strict=False))
    taken = {at for at, cells in enumerate(columns) if all(map(is_date, cells))}
    taken |= {int(time) - 1} if time and time.isdigit() else set()
    if not taken & {0, 1}:
        return named
    taken |= {at for at, cells in enumerate(columns) if any(map(_FRACTION, cells))}
    free = (at for at in range(len(columns)) if at not in taken and at not in named.values())
    unnamed = [field for field in ("user", "item") if field not in named]
    return {**named, **dict(zip(unnamed, free, strict=False))}


def hints_at_order(name: str) -> bool:
    """Whether a column that was not taken for the time has a name that such a one might."""
    return bool(re.search(_ORDERING, plain(name))) and not re.search(_OF_OTHERS, plain(name))


def _named(names: Sequence[str], named: str, table: str) -> str:
    found = matching(names, named)
    if len(found) != 1:
        others = ", ".join(map(quoted, names[:30])) or "none"
        raise InputError(
            f"{table} has no column {quoted(named)} that could hold the time. Its columns beside "
            f"the user and the item are: {others}. Name one with {flag('time')}."
        )
    return found[0]


def _holds_times(name: str, sample: FirstCells) -> bool:
    if re.search(_OF_OTHERS, plain(name)):
        return False
    loose = name.isdigit() or bool(re.search(_LOOSE, plain(name)))
    cells = [cell for cell in map(word, islice(sample(name), 50)) if cell]
    fitting = sum(is_date(cell) or (loose and bool(is_time(cell))) for cell in cells)
    return 2 * fitting > len(cells)
