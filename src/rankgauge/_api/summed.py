"""What a result offers wherever its users' values are: here, or on a cluster.

What goes beyond the means is imported on use, for a quick start.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from rankgauge._api.flat import flat
from rankgauge._core.errors import ConfigError, InputError, quoted, suggestion
from rankgauge._score.notes import NO_USERS, Note, unit_of, worth_saying
from rankgauge._score.totals import Totals
from rankgauge._show.text import head_count, result_text, users_line

if TYPE_CHECKING:
    from rankgauge._score.significance import Interval
    from rankgauge._show.document import Document
    from rankgauge._show.result import Means

T = TypeVar("T")
S = TypeVar("S", bound="Summed")


class Summed(Mapping[str, float]):
    """The base of `Result` and `SparkResult`."""

    def __init__(self, totals: Totals) -> None:
        self._totals = totals

    def __getitem__(self, key: str) -> float:
        if key not in self._totals.means:
            raise KeyError(f"{key}: this result has {', '.join(self)}")
        return self._totals.means[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._totals.means)

    def __len__(self) -> int:
        return len(self._totals.means)

    def __repr__(self) -> str:
        return self._text(worth_saying(self.notes))

    def _repr_html_(self) -> str:
        from rankgauge._show.writers import as_html

        return as_html(self._document())

    @cached_property
    def notes(self) -> Mapping[str, Note]:
        """What was counted in the data, by code."""
        return self._totals.notes()

    @property
    def inputs(self) -> Mapping[str, str]:
        """How each input was read, in one line, by role: "rankings", "truth", "train" and so on."""
        return dict(self._totals.inputs)

    @property
    def definitions(self) -> Mapping[str, str]:
        """Each key's metric with every parameter resolved, as a string that parses back."""
        return {column.key: column.definition for column in self._totals.columns}

    def interval(self, metric: str, *, confidence: float = 0.95) -> "Interval":
        """Return Student's t interval for a mean: how far it could move with other such users.

        With `case` it is clustered by user, since one user's cases tend to be alike.
        """
        from rankgauge._score.significance import Interval, Sample

        if metric not in self:
            raise ConfigError(f"This result has no {quoted(metric)}. {suggestion(metric, self)}")
        if metric not in self._totals.moments:
            raise ConfigError(f"{quoted(metric)} has no value per user, and so no interval.")
        if not self._totals.n_users:
            raise InputError(NO_USERS.message)
        low, high = Sample.of(self._totals.moments[metric]).interval(confidence)
        if any(column.key == metric and column.is_geometric for column in self._totals.columns):
            low, high = math.exp(low), math.exp(high) if high < 700 else math.inf
        return Interval(low, high)

    def flat(self, prefix: str = "") -> dict[str, float]:
        """Return the means under names that every logger takes: "ndcg@10" becomes "ndcg_at_10"."""
        return flat(self, prefix)

    def to_dict(self) -> dict[str, Any]:
        """Return what `rankgauge evaluate --format json` prints."""
        return {
            "schema": 1,
            "metrics": {key: None if math.isnan(mean) else mean for key, mean in self.items()},
            "users": self._totals.n_users,
            **({} if self._totals.n_cases is None else {"cases": self._totals.n_cases}),
            "notes": {code: dict(vars(note)) for code, note in self.notes.items()},
            "definitions": dict(self.definitions),
            "inputs": dict(self.inputs),
        }

    @property
    def _users_line(self) -> str:
        totals = self._totals
        count = head_count(totals.n_users, totals.n_cases)
        return users_line(count, unit_of(totals.tallies), self.notes, vars(totals.rules))

    def _text(self, notes: Iterable[Note]) -> str:
        return result_text(self, self._users_line, notes)

    def _means(self, name: str = "") -> "Means":
        from rankgauge._show.result import Means

        keys = self._totals.moments if self._totals.n_users else ()
        intervals = {key: self.interval(key) for key in keys}
        return Means(name, self._totals.n_users, dict(self), intervals, self._totals.n_cases)

    def _document(self, segments: Iterable["Means"] = ()) -> "Document":
        from rankgauge._show.result import result_document

        return result_document(
            self._means(), self._users_line, worth_saying(self.notes), [*segments], self.inputs
        )


class Segments(Mapping[Any, T]):
    """A result or a comparison for each label. It prints as one table."""

    def __init__(
        self, parts: Mapping[Any, T], document: Callable[["Segments[T]"], "Document"]
    ) -> None:
        self._parts, self._document = parts, document

    def __getitem__(self, label: Any) -> T:
        return self._parts[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        from rankgauge._show.writers import as_text

        return as_text(self._document(self))

    def _repr_html_(self) -> str:
        from rankgauge._show.writers import as_html

        return as_html(self._document(self))


def segmented(prefix: str, parts: Mapping[Any, S]) -> Segments[S]:
    return Segments(parts, partial(_segments_document, prefix))


def segment_means(prefix: str, parts: Mapping[Any, Summed]) -> list["Means"]:
    return [part._means(f"{prefix}{label}") for label, part in parts.items()]


def _segments_document(prefix: str, parts: Mapping[Any, Summed]) -> "Document":
    from rankgauge._show.result import segments_document

    return segments_document(segment_means(prefix, parts))
