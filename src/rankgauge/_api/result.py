"""The outcome of an evaluation. What goes beyond its means is imported on use, for a quick start."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from rankgauge._api.summed import Summed, segment_means, segmented
from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._read.files.file import File
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import Note, of_joined_shards
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import of_shards
from rankgauge._score.saving import as_bytes, from_bytes, load, save
from rankgauge._score.segments import label_prefix, split, subset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankgauge._show.report.sections import Report
    from rankgauge._show.result import Means


class Result(Summed):
    """The mean of each metric, under the key that it was asked for by.

    `dict(result)` goes to any logger. Results come from `evaluate`; they are not made by hand.
    """

    def __init__(
        self, per_user: PerUser, truth: Fingerprint, notes: Mapping[str, Note] | None = None
    ) -> None:
        super().__init__(per_user.totals)
        self._per_user, self._truth = per_user, truth
        if notes is not None:  # in the words that they were saved with
            vars(self)["notes"] = notes

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._saved(),)

    @property
    def users(self) -> NDArray[Any]:
        """The ids of the users in the mean, in the truth's order: integers, or strings.

        With `case`, a user stands there once for each of their cases.
        """
        return self._per_user.users.to_numpy()

    def per_user(self) -> Table:
        """Return the column "user", "case" if there are cases, and one per metric.

        NaN marks a user whom a metric leaves out. With `user_names`, the column "name" has those.
        """
        values = {key: column.copy() for key, column in self._per_user.values.items()}
        cases = {} if self._per_user.cases is None else {"case": self._per_user.cases.to_numpy()}
        names = self._per_user.legend.names(self._per_user.users)
        return Table({"user": self.users} | cases | names | values)

    def per_item(self) -> Table:
        """Return a row for each relevant item: "item", "relevant", "hits", and "title" if known.

        These count the users for whom it is relevant, and those of them who have it within the
        largest cutoff. The item that most users wanted comes first.
        """
        from rankgauge._api.why.per_item import per_item

        return per_item(self._per_user)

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
        return segmented(label_prefix(segments), parts)

    def to_markdown(self, *, by: Any = None) -> str:
        """Return the means with their intervals, and the notes. `by` adds a table of segments."""
        from rankgauge._show.writers import as_markdown

        return as_markdown(self._document(self._segments(by)))

    def to_latex(self, *, by: Any = None) -> str:
        """Return tables for a paper, which need the package booktabs."""
        from rankgauge._show.writers import as_latex

        return as_latex(self._document(self._segments(by)))

    def to_html(self, *, by: Any = None, ids: bool = True) -> str:
        """Return a report as one page that works offline. It needs the "report" extra.

        Its segments are `by`, or else the length of history if that is known. The page holds some
        users' and items' ids and names, unless `ids` is false.
        """
        from rankgauge._show.report.page import page

        return page(self._report(by, ids))

    def plot(self, *, by: Any = None) -> list["Figure"]:
        """Return the report's charts as Matplotlib figures. It needs the "report" extra."""
        from rankgauge._show.report.figures import figures

        return figures(self._report(by, False))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with each user's values, truth and hits, and the definitions."""
        save(path, self._saved())

    @classmethod
    def load(cls, path: str | os.PathLike[str] | File) -> "Result":
        """Read what `save` wrote. Nothing in the file is unpickled or run."""
        return cls(*load(path))

    @classmethod
    def concat(cls, results: Iterable["Result"]) -> "Result":
        """Join the results of shards, each with its own users' truth or with `only=`."""
        shards = list(results) if isinstance(results, Iterable) else []
        if not shards or not all(isinstance(shard, Result) for shard in shards):
            raise ConfigError("Result.concat takes a list of one or more results.")
        parts = [shard._per_user for shard in shards]
        for at, per_user in enumerate(parts):
            if set(per_user.columns) != set(parts[0].columns):
                raise ConfigError(f"Shards 0 and {at} have different definitions.")
            if (per_user.cases is None) != (parts[0].cases is None):
                raise ConfigError(f"Of the shards 0 and {at}, only one has cases.")
        joined = PerUser.concat(parts)
        for column in filter(is_of_catalog, joined.columns):
            if not joined.exposures[column.k].catalog_size:
                raise InputError(
                    f"The shards measured {quoted(column.key)} on catalogues of different sizes. "
                    "Evaluate every shard with the same catalog, which is train's items by default."
                )
        if (twice := joined.keys.first_repeat()) is not None:
            raise InputError(
                f"The user {quoted(twice)} is in two shards. Give each shard its own users' truth, "
                "or name its users with only=."
            )
        protocol = of_shards([part.protocol for part in parts])
        joined = replace(joined, tallies=of_joined_shards(joined.tallies), protocol=protocol)
        return cls(joined, Fingerprint(*(shard._truth for shard in shards)))

    def _saved(self) -> bytes:
        return as_bytes(self._per_user, int(self._truth), self.notes)

    def _segments(self, by: Any) -> list["Means"]:
        return [] if by is None else segment_means(label_prefix(by), self.by(by))

    def _report(self, by: Any, ids: bool) -> "Report":
        from rankgauge._api.report.result import result_report

        return result_report(self, by, "", ids)


def is_of_catalog(column: MetricDefinition) -> bool:
    """Whether this is a metric of the whole system that depends on the catalogue's size."""
    return not column.per_user and "catalog" in BUILTIN[column.name].needs.data


def _unpickled(content: bytes) -> Result:
    """Pickles name this function, so it keeps its name and its place for good."""
    return Result(*from_bytes(content, "The pickle"))
