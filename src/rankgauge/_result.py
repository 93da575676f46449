"""The outcome of an evaluation."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from rankgauge._errors import ConfigError, InputError, quoted
from rankgauge._fingerprint import Fingerprint
from rankgauge._notes import Note, write_notes
from rankgauge._record import Record
from rankgauge._render.text import result_text, users_line
from rankgauge._table import Table


class Result(Mapping[str, float]):
    """The mean of each metric, under the key that it was asked for by.

    `dict(result)` goes to any logger. Results come from `evaluate`; they are not made by hand.
    """

    def __init__(self, record: Record, truth: Fingerprint) -> None:
        self._record, self._truth = record, truth

    def __getitem__(self, key: str) -> float:
        return self._record.means[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._record.means)

    def __len__(self) -> int:
        return len(self._record.means)

    def __repr__(self) -> str:
        return self._text(self.notes.values())

    def _text(self, notes: Iterable[Note]) -> str:
        users = users_line(len(self._record.users), self.notes, vars(self._record.rules))
        return result_text(self, users, notes)

    @property
    def users(self) -> NDArray[Any]:
        """The ids of the users in the mean, in the truth's order: integers, or strings."""
        return self._record.users.to_numpy()

    @cached_property
    def notes(self) -> Mapping[str, Note]:
        """What was counted in the data, by code."""
        record = self._record
        keys = record.values if record.tallies["ties"] else ()
        weights = {key: record.totals(key)[1] for key in keys}
        return write_notes(record.tallies, record.rules, record.columns, record.means, weights)

    @property
    def definitions(self) -> Mapping[str, str]:
        """Each key's metric with every parameter resolved, as a string that parses back."""
        return {column.key: column.definition for column in self._record.columns}

    def per_user(self) -> Table:
        """Return the column "user" and one per metric. NaN marks a user whom a metric leaves out."""
        values = {key: column.copy() for key, column in self._record.values.items()}
        return Table({"user": self.users} | values)

    def to_dict(self) -> dict[str, Any]:
        """Return what `rankgauge evaluate --format json` prints."""
        return {
            "schema": 1,
            "metrics": dict(self),
            "users": len(self._record.users),
            "notes": {code: dict(vars(note)) for code, note in self.notes.items()},
            "definitions": dict(self.definitions),
        }

    @classmethod
    def concat(cls, results: Iterable["Result"]) -> "Result":
        """Join the results of shards, each with its own users' truth or with `only=`."""
        shards = list(results)
        if not shards or not all(isinstance(shard, Result) for shard in shards):
            raise ConfigError("Result.concat takes a list of one or more results.")
        records = [shard._record for shard in shards]
        for at, record in enumerate(records):
            if set(record.columns) != set(records[0].columns):
                raise ConfigError(f"Shards 0 and {at} have different definitions.")
        joined = Record.concat(records)
        if (twice := joined.users.first_repeat()) is not None:
            raise InputError(
                f"The user {quoted(twice)} is in two shards. Give each shard its own users' truth, "
                "or name its users with only=."
            )
        return cls(joined, Fingerprint(*(shard._truth for shard in shards)))
