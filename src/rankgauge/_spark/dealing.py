"""One DataFrame in which the rows that all inputs have for a user lie together."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from pyspark.sql import functions as F
from pyspark.sql import types

from rankgauge._errors import ConfigError, InputError, quoted
from rankgauge._spark.inputs import Frame, Input, is_text
from rankgauge._spark.shards import BRANCH, KEY, ROW_BITS, column_name
from rankgauge._workers import usable_cores

_LOOSE = " \t\n\v\f\r0."  # all that the ends of two ids that almost match can differ in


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
    frames = [_selected(branch, at) for at, branch in enumerate(branches)]
    if is_whole(branches):
        return frames[0]
    kinds = [branch[0].kinds.get("user", types.LongType()) for branch in branches]
    integers = all(isinstance(kind, types.IntegralType) for kind in kinds)
    for at, kind in enumerate(kinds):
        user = F.col(column_name(at, None, "user"))
        key = F.coalesce(user.cast("long"), F.lit(0)) if integers else _key(user, kind)
        frames[at] = frames[at].withColumns({KEY: key, BRANCH: F.lit(at)})
    stacked = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
    return _shuffled(stacked, KEY).sortWithinPartitions(KEY)


def check_once(inputs: Sequence[Input]) -> None:
    """Look for a user with two rows, which shards cannot see if the rows stay where they are."""
    one = inputs[0]
    if not (one.has_users and is_whole(branches_of(inputs))):
        return
    user = F.col(column_name(0, None, "user"))
    exact = user.cast("string") if is_text(one.kinds["user"]) else user  # without its collation
    users = _selected([one], 0).where(user.isNotNull()).select(exact.alias(KEY))
    for row in _shuffled(users, KEY).groupBy(KEY).count().where("count > 1").limit(1).collect():
        raise InputError(
            f"{one.name} has two rows for the user {quoted(row[0])}. Give each user's list once, "
            'or pass columns={"user": ""} to score every row on its own.'
        )


def _shuffled(frame: Frame, key: str) -> Frame:
    """On one machine, Spark's default of 200 files per task can cost more than the scoring."""
    conf = frame.sparkSession.conf
    local = re.fullmatch(r"local(?:\[(\d+|\*).*)?", conf.get("spark.master", ""))
    if local is None or conf.get("spark.sql.shuffle.partitions", None):
        return frame.repartition(key)
    return frame.repartition(usable_cores() if local[1] == "*" else int(local[1] or 1), key)


def _selected(branch: Sequence[Input], at: int) -> Frame:
    # Columns go by position, since Spark would read dots and backticks in a name, and not its case.
    names = branch[0].frame.columns
    columns = {column_name(at, None, "user"): _row_number(branch[0].starts)}
    for nth, one in enumerate(branch):
        for field, name in one.picked.fields.items():
            column = F.col(f"c{names.index(name)}")
            if isinstance(one.kinds[field], types.MapType):
                column = F.map_entries(column)  # which the core reads without Python objects
            columns[column_name(at, nth, field)] = column
    numbered = branch[0].frame.toDF(*(f"c{nth}" for nth in range(len(names))))
    return numbered.select(*(column.alias(name) for name, column in columns.items()))


def _row_number(starts: Sequence[int] | None) -> Any:
    """Number rows by partition and place, or from 0 once the partitions' sizes are known."""
    number = F.monotonically_increasing_id()
    if starts is None:
        return number
    shifts = [start - (partition << ROW_BITS) for partition, start in enumerate(starts)]
    shift = F.array(*(F.lit(value).cast("long") for value in shifts))
    return number + F.get(
        shift, F.shiftright(F.monotonically_increasing_id(), ROW_BITS).cast("int")
    )


def _key(user: Any, kind: Any) -> Any:
    """Hash an id so that those which match, or almost do, meet. The core tells them apart."""
    if isinstance(kind, types.FractionalType):
        user = user.try_cast("decimal(38, 0)" if isinstance(kind, types.DecimalType) else "long")
    return F.xxhash64(F.lower(F.btrim(user.cast("string"), F.lit(_LOOSE))))
