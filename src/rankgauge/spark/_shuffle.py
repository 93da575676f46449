"""One DataFrame in which the rows that all inputs have for a user lie together."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from pyspark.sql import types

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.threads import usable_cores
from rankgauge.spark._inputs import Frame, Input, is_text
from rankgauge.spark._shards import BRANCH, KEY, ROW_BITS, column_name

_LOOSE = b" \t\n\v\f\r0."  # all that the ends of two ids that almost match can differ in


def branches_of(inputs: Sequence[Input]) -> list[list[Input]]:
    """Group the inputs that are read from the same rows, so that those are scanned once."""
    groups: dict[Any, list[Input]] = {}
    for one in dict.fromkeys(inputs):
        if one.frame is None:
            raise ConfigError(
                "This result was pickled, which keeps its numbers and not its DataFrames. "
                "Evaluate again."
            )
        groups.setdefault((id(one.frame), one.picked.fields.get("user")), []).append(one)
    return list(groups.values())


def is_whole(branches: Sequence[Sequence[Input]]) -> bool:
    """Whether each row holds all that there is of its user, so that no row has to move."""
    return len(branches) == 1 and all(one.has_lists for one in branches[0])


def dealt(branches: Sequence[Sequence[Input]]) -> Frame:
    """Stack the branches, and sort them by a key that is equal for equal users."""
    if is_whole(branches):
        return _selected(branches[0], 0)
    kinds = [branch[0].kinds.get("user", types.LongType()) for branch in branches]
    integers = all(isinstance(kind, types.IntegralType) for kind in kinds)
    frames = []
    for at, (branch, kind) in enumerate(zip(branches, kinds, strict=True)):
        user = _user(branch[0])
        key = f"coalesce(bigint({user}), 0)" if integers else _key(user, kind)
        frames.append(_selected(branch, at, f"{key} as {KEY}", f"{at} as {BRANCH}"))
    stacked = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
    return _shuffled(stacked, KEY).sortWithinPartitions(KEY)


def check_once(inputs: Sequence[Input]) -> None:
    """Look for a user with two rows, which shards cannot see if the rows stay where they are."""
    one = inputs[0]
    if not (one.has_users and is_whole(branches_of(inputs))):
        return
    user = _user(one)
    exact = f"string({user})" if is_text(one.kinds["user"]) else user  # without its collation
    users = _by_position(one.frame).selectExpr(f"{exact} as {KEY}").where(f"{KEY} is not null")
    for row in _shuffled(users, KEY).groupBy(KEY).count().where("count > 1").limit(1).collect():
        raise InputError(
            f"{one.name} has two rows for the user {quoted(row[0])}. Give each user's list once, "
            'or pass columns={"user": ""} to score every row on its own.'
        )


def setting(session: Any, name: str) -> str:
    """Return a setting, or "" if it is unset or, as on some hosted sessions, may not be read."""
    try:
        return str(session.conf.get(name, None) or "")
    except Exception:
        return ""


def _shuffled(frame: Frame, key: str) -> Frame:
    """On one machine, Spark's default of 200 files per task can cost more than the scoring."""
    session = frame.sparkSession
    local = re.fullmatch(r"local(?:\[(\d+|\*).*)?", setting(session, "spark.master"))
    if local is None or setting(session, "spark.sql.shuffle.partitions"):
        return frame.repartition(key)
    return frame.repartition(usable_cores() if local[1] == "*" else int(local[1] or 1), key)


def _selected(branch: Sequence[Input], at: int, *more: str) -> Frame:
    """Select in SQL: it takes one call to the JVM, where Column objects take several each."""
    columns = {column_name(at, None, "user"): _user(branch[0])}
    for nth, one in enumerate(branch):
        columns |= {column_name(at, nth, field): _column(one, field) for field in one.picked.fields}
    named = (f"{column} as {name}" for name, column in columns.items())
    return _by_position(branch[0].frame).selectExpr(*named, *more)


def _by_position(frame: Frame) -> Frame:
    """Keep users' names out of SQL, which would read their dots and backticks, and not their case."""
    return frame.toDF(*(f"c{nth}" for nth in range(len(frame.columns))))


def _column(one: Input, field: str) -> str:
    column = f"c{one.frame.columns.index(one.picked.fields[field])}"
    # The core reads a map's entries without Python objects.
    return f"map_entries({column})" if isinstance(one.kinds[field], types.MapType) else column


def _user(one: Input) -> str:
    """Without a user column, number rows by partition and place, or from 0 once that can be done."""
    if one.has_users:
        return _column(one, "user")
    number = "monotonically_increasing_id()"
    if one.starts is None:
        return number
    shifts = ", ".join(f"{start - (at << ROW_BITS)}L" for at, start in enumerate(one.starts))
    return f"{number} + array({shifts})[int(shiftright({number}, {ROW_BITS}))]"


def _key(user: str, kind: Any) -> str:
    """Hash an id so that those which match, or almost do, meet. The core tells them apart."""
    if isinstance(kind, types.FractionalType):
        whole = "decimal(38, 0)" if isinstance(kind, types.DecimalType) else "bigint"
        user = f"try_cast({user} as {whole})"
    return f"xxhash64(lower(btrim(string({user}), string(X'{_LOOSE.hex()}'))))"
