"""What a split says about its log and its cut."""

from fractions import Fraction

import numpy as np

from rankgauge._api.split.rule import Rule
from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._core.types import Bools
from rankgauge._read.logs.clock import PLAIN
from rankgauge._read.logs.log import Log
from rankgauge._read.logs.time_column import hints_at_order
from rankgauge._read.tables.columns import flag
from rankgauge._read.tables.unused import is_time
from rankgauge._read.times import Duration
from rankgauge._score.notes import Note

_IN_RECORDS = "A time inside the records of a list is not read: give each record a row of its own."


def no_time(log: Log) -> InputError:
    context = log.context
    shape = context.account.shape
    if shape.fields.get("item") == "2" and _are_times(log):
        fix = f"If column 2 holds the time, and not the item, add {flag('time', '2')}."
    elif any(map(hints_at_order, log.dropped)):
        fix = _IN_RECORDS
    elif shape.unused:
        others = ", ".join(map(quoted, shape.unused[:30]))
        fix = f"Beside the user and the item it has {others}. Name one with {flag('time')}."
    else:
        fix = "It has only users and items."
    return InputError(
        f'{context.place} has no time column, which by="time" needs. {fix} Without times, '
        'by="last" (--by last) goes by the order of the rows, and by="random" needs no order.'
    )


def of_reading(log: Log, rule: Rule) -> dict[str, Note]:
    account, place, notes = log.context.account, log.context.place, {}
    remarks = account.tallies.remarks
    for key in remarks:
        if key.startswith("doubt "):
            notes[key.removeprefix("doubt ")] = Note(1, " ".join(remarks[key]), True)
    said = "time" in log.context.columns or "time" in account.told
    if log.times is None and not said:
        if account.shape.fields.get("item") == "2" and account.shape.unused and _are_times(log):
            notes["doubtful_ids"] = Note(
                1,
                f"{place} was read with its items in column 2, which look like times. If they are, "
                f"add {flag('time', '2')}. If not, {flag('time', '')} says so.",
                True,
            )
        elif rule.by == "last":
            likely = [name for name in account.shape.unused if hints_at_order(name)]
            name = likely[0] if len(likely) == 1 else "NAME"
            fix = (
                f" If {' or '.join(map(quoted, likely[:5]))} holds the whole time, add "
                f"{flag('time', name)}; to keep the order, {flag('time', '')}."
            )
            fix = f" {_IN_RECORDS}" if set(likely) & set(log.dropped) else fix
            notes["no_times"] = Note(
                1,
                f"{place} has no time column, so a user's last rows are the last in the order "
                f"given.{fix * bool(likely)}",
                bool(likely),
            )
    if log.times and log.times.form == PLAIN and isinstance(rule.test, Duration):
        notes["plain_times"] = Note(
            1,
            f"The times of {place} are too small to be dates, and were taken for seconds. If they "
            "are not, give the cut as a number, with at= (--at).",
            True,
        )
    if guesses := remarks.get("assumed"):
        notes["assumed"] = Note(len(guesses), " ".join(guesses), False)
    if account.encoding:
        notes["encoding"] = Note(
            1,
            f"{place} is not UTF-8, and was read as {account.encoding}. For another encoding, such "
            'as Cyrillic, pass File(path, encoding="cp1251") (--encoding cp1251).',
            False,
        )
    return notes


def of_core(whole: Log, core: Log, least: int) -> dict[str, Note]:
    if not (n := len(whole.users) - len(core.users)):
        return {}
    users = len(whole.users.distinct()) - len(core.users.distinct())
    items = len(whole.items.distinct()) - len(core.items.distinct())
    message = (
        f"core={least} dropped {n:,} of {counted(len(whole.users), 'row')}, and with them "
        f"{counted(users, 'user')} and {counted(items, 'item')}."
    )
    return {"core": Note(n, message, False)}


def of_cut(marked: Bools, rule: Rule) -> dict[str, Note]:
    """Say so if equal times have taken test far from the share that was asked for."""
    if rule.by != "time" or not isinstance(rule.test, Fraction):
        return {}
    n, asked = int(np.count_nonzero(marked)), float(rule.test) * len(marked)
    if abs(n - asked) <= max(asked / 10, 1):
        return {}
    message = (
        f"Test has {n / len(marked):.1%} of the rows, since equal times stay on one side. "
        "at= (--at) chooses another cut."
    )
    return {"equal_times": Note(n, message, False)}


def of_ties(n: int, rule: Rule) -> dict[str, Note]:
    if rule.by != "last" or not n:
        return {}
    message = (
        f"For {counted(n, 'user')}, the last time in train is also the first in test, so the order "
        "of the rows decided."
    )
    return {"equal_times": Note(n, message, False)}


def _are_times(log: Log) -> bool:
    return all(is_time(str(item)) for item in log.items[:200].values())
