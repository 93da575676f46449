"""The times of train's rows. Few evaluations need them, so they are read when first asked for."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rankgauge._core.errors import Error, InputError
from rankgauge._read.files.file import is_read_once

if TYPE_CHECKING:
    from rankgauge._read.times import TimedRows

_READING = ("train", "columns", "encoding", "padding", "reading", "threads")


class TrainTimes:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = {name: options[name] for name in _READING if name in options}

    def __getstate__(self) -> dict[str, Any]:
        """A table is not carried along for the sake of one column, and a file may be elsewhere."""
        return {"_outcome": self._outcome}

    def rows(self) -> "TimedRows | None":
        """Return None if train has no time column."""
        if isinstance(self._outcome, str):
            raise InputError(self._outcome)
        return self._outcome

    @cached_property
    def _outcome(self) -> "TimedRows | str | None":
        """The rows, or else why they cannot be read."""
        from rankgauge._read.times import timed_rows

        if is_read_once(self._options["train"]):
            return (
                "The times of train are read in a second pass, and a pipe or an iterator has only "
                "one. Give train as a file or a table."
            )
        try:
            return timed_rows(self._options["train"], self._options)
        except Error as error:
            return str(error)
