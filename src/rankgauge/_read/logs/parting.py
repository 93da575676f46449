"""Take the rows of a log's table into two tables of its kind."""

from typing import Any

import numpy as np

from rankgauge._core.types import Bools, Ints
from rankgauge._read.logs.log import Log
from rankgauge._read.logs.sides import Side
from rankgauge._read.tables.cells import library


def parted(log: Log, kept: Ints | None, marked: Bools) -> tuple[Side, Side]:
    """Return train and test. The log's ids and times, and `marked`, are those of the rows `kept`."""
    columns = {**log.columns, "time": log.columns["time"] if log.times else ""}
    parsed = log.times if log.times and log.times.form.startswith("text") else None

    def side(name: str, mask: Bools) -> Side:
        at = np.flatnonzero(mask)
        table = _taken(log.table, at if kept is None else kept[at])
        return Side(table, columns, f"split.{name}", parsed and parsed[at])

    return side("train", ~marked), side("test", marked)


def _taken(table: Any, at: Ints) -> Any:
    return table[at] if library(table) == "polars" else table.take(at)
