"""The outcome of comparing systems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from rankgauge._api.compare.cautions import cautions
from rankgauge._api.compare.findings import findings_of, numbers_of, segments_document
from rankgauge._api.compare.gate import Limits, gate_of
from rankgauge._api.compare.panel import Panel, Summary
from rankgauge._api.compare.records import FIELDS, rows_of, table_of
from rankgauge._api.summed import Segments
from rankgauge._api.table import Table
from rankgauge._api.why.sources import Sources
from rankgauge._core.errors import ConfigError, InputError, quoted, suggestion, whole_number
from rankgauge._core.labels import Legend
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._read.account import one_line
from rankgauge._score.notes import Note
from rankgauge._score.segments import label_prefix
from rankgauge._score.significance import (
    Difference,
    Method,
    Pair,
    difference_between,
    judge,
    leaders_among,
)
from rankgauge._score.totals import merge_each
from rankgauge._show.comparison import comparison_document
from rankgauge._show.document import Findings
from rankgauge._show.writers import as_html, as_latex, as_markdown, as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankgauge._show.report.sections import Report


class Comparison(Mapping[tuple[str, str], Difference]):
    """Each system against a baseline: `comparison["als", "ndcg@10"]` is a `Difference`.

    Comparisons come from `compare`; they are not made by hand.
    """

    _only_bounded: Sequence[str] = ()  # metrics that are here for a floor or a ceiling alone

    def __init__(
        self,
        panel: Panel,
        method: Method,
        label: str = "all {users}",
        sources: Sources | None = None,
    ) -> None:
        self._panel, self._method, self._label = panel, method, label
        self._sources = sources or Sources()

    def __getitem__(self, at: tuple[str, str]) -> Difference:
        if at not in self._differences:
            if not isinstance(at, tuple) or len(at) != 2:
                raise KeyError('Name a system and a metric, as in comparison["als", "ndcg@10"].')
            try:
                self._tested(*at)
            except ConfigError as error:
                raise KeyError(str(error)) from None
            raise KeyError(f"None of these users has a value of {at[1]} in every system.")
        return self._differences[at]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    def __repr__(self) -> str:
        return as_text(comparison_document(self._findings()))

    def _repr_html_(self) -> str:
        return as_html(comparison_document(self._findings()))

    @property
    def baseline(self) -> str:
        """The name of the system that the others are measured against."""
        return self._panel.systems[0]

    @property
    def means(self) -> Mapping[str, Mapping[str, float]]:
        """Each system's values by metric, including those such as coverage that have no test."""
        means = {name: dict(self._summary.wholes.get(name, {})) for name in self._panel.systems}
        for (system, key), one in self.items():
            means[self.baseline][key], means[system][key] = one.baseline_mean, one.mean
        keys = [column.key for column in self._panel.columns]
        return {name: {key: own[key] for key in keys if key in own} for name, own in means.items()}

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """What a reader should know. A note on some systems alone starts with their names."""
        return cautions(self._summary, self._panel.columns, self._pairs, self._method)

    @property
    def inputs(self) -> Mapping[str, str]:
        """How each input was read, in one line: by system, and then "truth", "train" and so on."""
        each = self._summary.inputs
        systems = {name: own["rankings"] for name, own in each.items() if "rankings" in own}
        shared = merge_each(each.values(), one_line)
        return systems | {
            f"the {role}" if role in self._panel.systems else role: line
            for role, line in shared.items()
            if role != "rankings"
        }

    def between(self, a: str, b: str, metric: str) -> Difference:
        """Return `b` minus `a`, for any two systems.

        A pair that `pairs="baseline"` did not test is corrected over all pairs.
        """
        for system in a, b:
            self._check_system(system)
        if a == b:
            raise ConfigError(f"Name two different systems, not {quoted(a)} twice.")
        family = self if self.baseline in (a, b) else self._all_pairs
        return difference_between(family._pairs, a, b, self._valued(metric).key)

    def leaders(self, metric: str) -> list[str]:
        """Return the best system, then those not clearly worse than it, in the order of their means.

        Any system could have come first, so the correction is over all pairs, whatever `pairs` was.
        """
        return leaders_among(self._all_pairs._pairs, metric, self._valued(metric).higher_is_better)

    def on_shared_users(self) -> "Comparison":
        """Compare again, on only the users whom every system has a list for."""
        if self._shared is None:
            raise InputError("No user has a list from every system, so they have none to share.")
        return self._shared

    def by(self, segments: Any) -> Mapping[Any, "Comparison"]:
        """Compare within each segment, as in `Result.by`. Each corrects for its own tests alone."""
        panels = self._panel.by(segments).items()
        parts = {
            label: Comparison(x, self._method, "{users}", self._sources) for label, x in panels
        }
        return Segments(parts, partial(segments_document, label_prefix(segments)))

    def regressions(
        self, tolerance: float | str | Mapping[str, float | str] = 0.0
    ) -> list[Difference]:
        """Return what fails the gate: each "worse" whose whole interval lies past the tolerance.

        `tolerance` is a share of the baseline's mean, as 0.02 or "2%", or maps metrics to theirs and
        leaves the others 0. A metric without a test, such as coverage, is checked only if it has its
        own. It then goes by its value, and its verdict stays "not tested".
        """
        return [one.change for one in gate_of(self, Limits.of(tolerance)).checks if one.failed]

    def worst(self, system: str, metric: str, n: int = 10) -> Table:
        """Return up to `n` users who lost most: "user", "baseline", "value" and "difference".

        With `case`, the rows are cases, and the column "case" names them.
        """
        n = whole_number(n, "n", 1)
        return self._panel.worst(system, self._tested(system, metric), n)

    def why(self, system: str, metric: str, *, items: Any = None, users: Any = None) -> Table:
        """Divide a system's difference from the baseline among items, users or both.

        `items` is "each", "popularity", "category", or a mapping, function or file that gives each
        item a label or several. `users` is "served", or anything that `by` takes. Each "label" has
        its part of the two means in "baseline" and "system", and of their "difference", with the
        paired interval "low" to "high". The rows add up to the whole.

        Raises `ConfigError` for a metric that is not a sum over hits.
        """
        from rankgauge._api.why.divide import asked_why

        return asked_why(self, system, metric, items, users)

    def inspect(self, user: Any, *, k: int = 10) -> Table:
        """Return a user's top `k` of each system side by side, with grades, truth and history.

        Each system is read again. One that cannot be, such as a saved result, is an `InputError`.
        With `case`, `user` may be a pair of user and case.
        """
        from rankgauge._api.why.inspect import inspect

        return inspect(self, user, k)

    def table(self) -> Table:
        """Return a row for each other system and metric, with the fields of `Difference`.

        With `pairs="all"` there is a row for each pair, and the column "baseline" names its first
        system. A metric without a test, such as coverage, has NaN and the verdict "not tested".
        """
        return table_of(self._rows(), self._fields)

    def to_dict(self) -> dict[str, Any]:
        """Return what `rankgauge compare --format json` prints. An infinite bound is None."""
        shared = self._shared
        return {
            "schema": 1,
            "baseline": self.baseline,
            "systems": list(self._panel.systems),
            **{name: x for name, x in vars(self._method).items() if x != "baseline"},
            **numbers_of(self),
            "shared_users": None if shared is None or shared is self else numbers_of(shared),
            "notes": [dict(vars(note)) for note in self.notes],
            "definitions": {column.key: column.definition for column in self._panel.columns},
            "inputs": dict(self.inputs),
        }

    def to_markdown(self, *, by: Any = None) -> str:
        """Return tables for a pull request. `by` adds rows for segments."""
        return as_markdown(comparison_document(self._findings(by)))

    def to_latex(self, *, by: Any = None) -> str:
        """Return tables for a paper, which need the package booktabs."""
        return as_latex(comparison_document(self._findings(by)))

    def to_html(self, *, by: Any = None, ids: bool = True) -> str:
        """Return a report as one page that works offline. It needs the "report" extra.

        Its segments are `by`, or else the length of history if that is known. The page holds some
        users' and items' ids and names, unless `ids` is false.
        """
        return self._page(by, None, ids)

    def plot(self, *, by: Any = None) -> list["Figure"]:
        """Return the report's charts as Matplotlib figures. It needs the "report" extra."""
        from rankgauge._show.report.figures import figures

        return figures(self._report(by, None))

    @cached_property
    def _summary(self) -> Summary:
        return self._panel.summary(self._method)

    @property
    def _legend(self) -> Legend:
        return self._sources.legend_of(self._panel.runs())

    @cached_property
    def _pairs(self) -> dict[Pair, Difference]:
        directions = {column.key: column.higher_is_better for column in self._panel.columns}
        return judge(self._summary.pairs, directions, self._method, self._summary.p_values)

    @cached_property
    def _differences(self) -> dict[tuple[str, str], Difference]:
        return {(b, key): one for (a, b, key), one in self._pairs.items() if a == self.baseline}

    @cached_property
    def _all_pairs(self) -> "Comparison":
        if self._method.pairs == "all" or len(self._panel.systems) == 2:
            return self
        return Comparison(
            self._panel, replace(self._method, pairs="all"), self._label, self._sources
        )

    @property
    def _leaders(self) -> dict[str, list[str]]:
        return {key: self.leaders(key) for key in dict.fromkeys(key for _, key in self)}

    @cached_property
    def _shared(self) -> "Comparison | None":
        if self._summary.n_shared in (0, self._summary.n_paired):
            return self if self._summary.n_shared else None
        label = "{n} served by " + ("both" if len(self._panel.systems) == 2 else "all")
        return Comparison(self._panel.shared(), self._method, label, self._sources)

    def _tested(self, system: str, metric: str) -> MetricDefinition:
        if system == self.baseline:
            raise ConfigError(f"{quoted(system)} is the baseline. Name one of the other systems.")
        self._check_system(system)
        return self._column(metric)

    def _check_system(self, system: str) -> None:
        if system not in self._panel.systems:
            hint = suggestion(system, self._panel.systems)
            raise ConfigError(f"There is no system {quoted(system)}. {hint}")

    def _valued(self, metric: str) -> MetricDefinition:
        column = self._column(metric)
        if (self._panel.systems[1], metric) not in self:
            raise InputError(
                f"None of these users has a value of {quoted(metric)} in every system."
            )
        return column

    def _column(self, metric: str) -> MetricDefinition:
        columns = {column.key: column for column in self._panel.columns}
        if metric not in columns:
            raise ConfigError(f"{quoted(metric)} was not compared. {suggestion(metric, columns)}")
        if not columns[metric].per_user:
            raise ConfigError(
                f"{quoted(metric)} has no value per user, and so no test. Read it from .means."
            )
        return columns[metric]

    def _rows(self) -> list[dict[str, Any]]:
        couples = self._method.couples(self._panel.systems)
        return list(rows_of(couples, self.means, self._pairs, self._summary.n_counted))

    @property
    def _fields(self) -> list[str]:
        return [*FIELDS, *["baseline"] * (self._method.pairs == "all")]

    def _findings(
        self, by: Any = None, limits: Limits | None = None, ranked: bool = False, ids: bool = True
    ) -> Findings:
        return findings_of(self, by, limits, ranked, ids)

    def _report(self, by: Any, limits: Limits | None, ids: bool = False) -> "Report":
        from rankgauge._api.report.comparison import comparison_report

        by = "history" if by is None and self._panel.has_history else by
        return comparison_report(self, self._findings(None, limits, True, ids), by, ids)

    def _page(self, by: Any, limits: Limits | None, ids: bool) -> str:
        from rankgauge._show.report.page import page

        return page(self._report(by, limits, ids))
