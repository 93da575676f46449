"""The outcome of an evaluation. What goes beyond its means is imported on use, for a quick start."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, InputError, quoted, suggestion
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._read.files.file import File
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import NO_USERS, Note, of_joined_shards, write_notes
from rankgauge._score.per_user import PerUser
from rankgauge._score.saving import load, save
from rankgauge._score.segments import (
    label_prefix,
    split,
    subset,
)
from rankgauge._show.document import Document
from rankgauge._show.text import result_text, users_line
from rankgauge._show.writers import as_html, as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankgauge._score.significance import Interval
    from rankgauge._show.document import Document
    from rankgauge._show.report.sections import Report
    from rankgauge._show.result import Means


T = TypeVar("T")


class Segments(Mapping[Any, T]):
    """A result or a comparison for each label. It prints as one table."""

    def __init__(
        self, parts: Mapping[Any, T], document: Callable[["Segments[T]"], Document]
    ) -> None:
        self._parts, self._document = parts, document

    def __getitem__(self, label: Any) -> T:
        return self._parts[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        return as_text(self._document(self))

    def _repr_html_(self) -> str:
        return as_html(self._document(self))


class Result(Mapping[str, float]):
    """The mean of each metric, under the key that it was asked for by.

    `dict(result)` goes to any logger. Results come from `evaluate`; they are not made by hand.
    """

    def __init__(self, per_user: PerUser, truth: Fingerprint) -> None:
        self._per_user, self._truth = per_user, truth

    def __getitem__(self, key: str) -> float:
        if key not in self._per_user.means:
            raise KeyError(f"{key}: this result has {', '.join(self)}")
        return self._per_user.means[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._per_user.means)

    def __len__(self) -> int:
        return len(self._per_user.means)

    def __repr__(self) -> str:
        return self._text(self.notes.values())

    def _text(self, notes: Iterable[Note]) -> str:
        return result_text(self, self._users_line, notes)

    def _repr_html_(self) -> str:
        from rankgauge._show.writers import as_html

        return as_html(self._document())

    @property
    def users(self) -> NDArray[Any]:
        """The ids of the users in the mean, in the truth's order: integers, or strings."""
        return self._per_user.users.to_numpy()

    @cached_property
    def notes(self) -> Mapping[str, Note]:
        """What was counted in the data, by code."""
        per_user = self._per_user
        keys = per_user.values if per_user.tallies["ties"] else ()
        weights = {key: per_user.totals(key)[1] for key in keys}
        notes = write_notes(
            per_user.tallies, per_user.rules, per_user.columns, per_user.means, weights
        )
        return notes if len(per_user.users) else notes | {"no_users": NO_USERS}

    @property
    def definitions(self) -> Mapping[str, str]:
        """Each key's metric with every parameter resolved, as a string that parses back."""
        return {column.key: column.definition for column in self._per_user.columns}

    def per_user(self) -> Table:
        """Return the column "user" and one per metric. NaN marks a user whom a metric leaves out."""
        values = {key: column.copy() for key, column in self._per_user.values.items()}
        return Table({"user": self.users} | values)

    def interval(self, metric: str, *, confidence: float = 0.95) -> "Interval":
        """Return Student's t interval for a mean: how far it could move with other such users."""
        from rankgauge._score.significance import Sample

        check_has_interval(metric, self, self._per_user.values)
        if not len(self._per_user.users):
            raise InputError(NO_USERS.message)
        values, weights = self._per_user.values[metric], self._per_user.weights.get(metric)
        at = ~np.isnan(values)
        return Sample.of(values[at], None if weights is None else weights[at]).interval(confidence)

    def by(self, segments: Any) -> Mapping[Any, "Result"]:
        """Return a result for each segment that has users.

        `segments` is "history" (0, 1-2, 3-9, 10-29 or 30+ rows in train), or gives each user a
        label: a mapping, a function, a pandas Series, or a table or file of user and label. Users
        without one come under "(no label)". A segment has no metrics of the whole system, such as
        coverage, nor any metric for which none of its users has a value.
        """

        per_user = self._per_user
        groups = split(per_user.users, per_user.facts.get("history"), segments).items()
        parts = {label: Result(subset(per_user, at), self._truth) for label, at in groups}
        return Segments(parts, partial(_segments_document, label_prefix(segments)))

    def to_dict(self) -> dict[str, Any]:
        """Return what `rankgauge evaluate --format json` prints."""
        return result_dict(self, len(self._per_user.users), self.notes, self.definitions)

    def to_markdown(self, *, by: Any = None) -> str:
        """Return the means with their intervals, and the notes. `by` adds a table of segments."""
        from rankgauge._show.writers import as_markdown

        return as_markdown(self._document(by))

    def to_latex(self, *, by: Any = None) -> str:
        """Return tables for a paper, which need the package booktabs."""
        from rankgauge._show.writers import as_latex

        return as_latex(self._document(by))

    def to_html(self, *, by: Any = None) -> str:
        """Return a report as one page that works offline. It needs the "report" extra.

        Its segments are `by`, or else the length of history if that is known.
        """
        return self._page(by, "")

    def plot(self, *, by: Any = None) -> list["Figure"]:
        """Return the report's charts as Matplotlib figures. It needs the "report" extra."""
        from rankgauge._show.report.figures import figures

        return figures(self._report(by, ""))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with each user's values, the definitions and a fingerprint of the truth."""
        save(path, self._per_user, int(self._truth), self.notes)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | File) -> "Result":
        """Read what `save` wrote. Nothing in the file is unpickled or run."""
        per_user, truth, notes = load(path)
        result = cls(per_user, Fingerprint(truth))
        vars(result)["notes"] = notes  # in the words that they were saved with
        return result

    @classmethod
    def concat(cls, results: Iterable["Result"]) -> "Result":
        """Join the results of shards, each with its own users' truth or with `only=`."""
        shards = list(results) if isinstance(results, Iterable) else []
        if not shards or not all(isinstance(shard, Result) for shard in shards):
            raise ConfigError("Result.concat takes a list of one or more results.")
        by_system = [shard._per_user for shard in shards]
        for at, per_user in enumerate(by_system):
            if set(per_user.columns) != set(by_system[0].columns):
                raise ConfigError(f"Shards 0 and {at} have different definitions.")
        joined = PerUser.concat(by_system)
        for column in filter(is_of_catalog, joined.columns):
            if not joined.exposures[column.k].catalog_size:
                raise InputError(
                    f"The shards measured {quoted(column.key)} on catalogues of different sizes. "
                    "Evaluate every shard with the same catalog, which is train's items by default."
                )
        if (twice := joined.users.first_repeat()) is not None:
            raise InputError(
                f"The user {quoted(twice)} is in two shards. Give each shard its own users' truth, "
                "or name its users with only=."
            )
        joined = replace(joined, tallies=of_joined_shards(joined.tallies))
        return cls(joined, Fingerprint(*(shard._truth for shard in shards)))

    @property
    def _users_line(self) -> str:
        return users_line(len(self._per_user.users), self.notes, vars(self._per_user.rules))

    def _means(self, name: str = "") -> "Means":
        from rankgauge._show.result import Means

        keys = self._per_user.values if len(self._per_user.users) else ()
        intervals = {key: self.interval(key) for key in keys}
        return Means(name, len(self._per_user.users), dict(self), intervals)

    def _segments(self, by: Any) -> list["Means"]:

        return [] if by is None else _segment_means(label_prefix(by), self.by(by))

    def _document(self, by: Any = None) -> "Document":
        from rankgauge._show.result import result_document

        return result_document(
            self._means(), self._users_line, self.notes.values(), self._segments(by)
        )

    def _report(self, by: Any, name: str) -> "Report":
        from rankgauge._show.report.sections import result_report

        if not len(self._per_user.users):
            raise InputError(NO_USERS.message)
        by = "history" if by is None and "history" in self._per_user.facts else by
        notes = list(self.notes.values())
        return result_report(
            self._means(name), self._users_line, notes, self._segments(by), self._per_user
        )

    def _page(self, by: Any, name: str) -> str:
        from rankgauge._show.report.page import page

        return page(self._report(by, name))


def check_has_interval(metric: str, keys: Collection[str], per_user: Collection[str]) -> None:
    if metric not in keys:
        raise ConfigError(f"This result has no {quoted(metric)}. {suggestion(metric, keys)}")
    if metric not in per_user:
        raise ConfigError(f"{quoted(metric)} has no value per user, and so no interval.")


def result_dict(
    means: Mapping[str, float],
    users: int,
    notes: Mapping[str, Note],
    definitions: Mapping[str, str],
) -> dict[str, Any]:
    return {
        "schema": 1,
        "metrics": {key: None if math.isnan(mean) else mean for key, mean in means.items()},
        "users": users,
        "notes": {code: dict(vars(note)) for code, note in notes.items()},
        "definitions": dict(definitions),
    }


def is_of_catalog(column: MetricDefinition) -> bool:
    """Whether this is a metric of the whole system that depends on the catalogue's size."""
    return not column.per_user and "catalog" in BUILTIN[column.name].needs


def _segment_means(prefix: str, parts: Mapping[Any, Result]) -> list["Means"]:
    return [part._means(f"{prefix}{label}") for label, part in parts.items()]


def _segments_document(prefix: str, parts: Mapping[Any, Result]) -> "Document":
    from rankgauge._show.result import segments_document

    return segments_document(_segment_means(prefix, parts))
