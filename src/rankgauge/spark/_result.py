"""The outcome of an evaluation on Spark."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from rankgauge._api.result import Segments, check_has_interval, result_dict
from rankgauge._score.notes import Note
from rankgauge._score.segments import label_prefix
from rankgauge._score.significance import Interval
from rankgauge._score.totals import Sums
from rankgauge._show.document import Document
from rankgauge._show.result import Means, result_document, segments_document
from rankgauge._show.text import result_text, users_line
from rankgauge._show.writers import as_html, as_markdown
from rankgauge.spark._population import Population

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class SparkResult(Mapping[str, float]):
    """The mean of each metric, as in a `Result`. The values of single users stay on the cluster.

    `per_user` and `by` read the inputs again, so cache those that are costly or not repeatable.
    Results come from `rankgauge.spark.evaluate`; they are not made by hand.
    """

    def __init__(self, population: Population, sums: Sums) -> None:
        self._population, self._sums, self._values = population, sums, sums.means()

    def __getitem__(self, key: str) -> float:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return result_text(self, self._users_line, self.notes.values())

    def _repr_html_(self) -> str:
        return as_html(self._document())

    @property
    def n_users(self) -> int:
        """The number of users in the mean. Their ids are in `per_user()`."""
        return self._sums.n_users

    @cached_property
    def notes(self) -> Mapping[str, Note]:
        """What was counted in the data, by code."""
        return self._sums.notes()

    @property
    def definitions(self) -> Mapping[str, str]:
        """Each key's metric with every parameter resolved, as a string that parses back."""
        return {column.key: column.definition for column in self._sums.per_user.columns}

    def per_user(self) -> "DataFrame":
        """Return a lazy DataFrame with the column "user" and one per metric.

        Null marks a user whom a metric leaves out, so that Spark's `avg` passes over them.
        """
        frame: DataFrame = self._population.as_frame(list(self._sums.moments))
        return frame

    def interval(self, metric: str, *, confidence: float = 0.95) -> Interval:
        """Return Student's t interval for a mean: how far it could move with other such users."""
        check_has_interval(metric, self, self._sums.moments)
        return self._sums.sample(metric).interval(confidence)

    def by(self, segments: Any) -> Mapping[Any, "SparkResult"]:
        """Return a result for each segment that has users, from one more pass over the inputs.

        `segments` is "history", a Spark DataFrame with the two columns user and label, or anything
        else that `Result.by` takes.
        """
        parts = {label: SparkResult(*part) for label, part in self._population.by(segments).items()}
        return Segments(parts, partial(_segments_document, label_prefix(segments)))

    def to_dict(self) -> dict[str, Any]:
        """Return the means, the notes and the definitions, as `Result.to_dict` does."""
        return result_dict(self, self.n_users, self.notes, self.definitions)

    def to_markdown(self) -> str:
        """Return the means with their intervals, and the notes."""
        return as_markdown(self._document())

    @property
    def _users_line(self) -> str:
        return users_line(self.n_users, self.notes, vars(self._sums.per_user.rules))

    def _means(self, name: str = "") -> Means:
        intervals = {key: self.interval(key) for key in self._sums.moments}
        return Means(name, self.n_users, dict(self), intervals)

    def _document(self) -> Document:
        return result_document(self._means(), self._users_line, self.notes.values())


def _segments_document(prefix: str, parts: Mapping[Any, SparkResult]) -> Document:
    return segments_document([part._means(f"{prefix}{label}") for label, part in parts.items()])
