"""What the report of one result needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rankgauge._api.report.common import MOST_SEGMENTS, Values, as_shown, lead_first
from rankgauge._api.report.people import extremes
from rankgauge._api.why.sources import Sources
from rankgauge._core.errors import InputError
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import NO_USERS, worth_saying
from rankgauge._score.segments import is_history, label_prefix
from rankgauge._score.totals import Moments
from rankgauge._show.report import sections, single
from rankgauge._show.report.charts import Chart, largest, means_chart
from rankgauge._show.report.material import Missed
from rankgauge._show.report.parts import Body
from rankgauge._show.report.sections import Report
from rankgauge._show.report.words import Words, cut
from rankgauge._show.result import Means

if TYPE_CHECKING:
    from rankgauge._api.result import Result

_ITEMS = 15


def result_report(
    result: "Result", by: Any, name: str, ids: bool, sources: Sources | None = None
) -> Report:
    """A result keeps no inputs. With `sources`, its users' whole lists and histories are shown."""
    per_user = result._per_user
    if not len(per_user.users):
        raise InputError(NO_USERS.message)
    by = "history" if by is None and "history" in per_user.facts else by
    gathered = _Gathered(result, by, name, ids, sources or Sources())
    return Report([name], gathered.charts, gathered.body)


@dataclass(frozen=True, eq=False)
class _Gathered:
    result: "Result"
    by: Any
    name: str
    ids: bool
    sources: Sources

    def charts(self) -> dict[str, Sequence[Chart]]:
        keys = {key for one in self.segments for key in one.intervals}
        columns = [column for column in self.result._per_user.columns if column.key in keys]
        return {
            "Metrics over k": self.values.curves,
            "Segments": [means_chart(self.segments, column) for column in columns],
            "Spread over users": self.values.spreads(self.words),
            "Catalogue exposure": sections.exposure_charts(self.values.exposures),
        }

    def body(self) -> Body:
        result, name, words, values = self.result, self.name, self.words, self.values
        per_user, notes = result._per_user, worth_saying(result.notes)
        lead, (reach, k) = (values.columns or per_user.columns)[0], values.reach
        up_close = []
        if self.ids and values.columns:
            deepest = max((column.k for column in per_user.columns if column.k), default=None)
            up_close = [
                sections.people(
                    extremes(values, self.sources), int(values.valued(lead).sum()), words
                ),
                single.missed(self._missed(), deepest, words),
            ]
        text = sections.segments_text(
            len(self.segments), len(self.parts), is_history(self.by), words
        )
        return Body(
            f"Evaluation of {name}" if name else "Evaluation",
            sections.facts(words.say(result._users_line), result.inputs),
            words,
            single.answer(
                result._means(name),
                per_user.columns,
                lead,
                (reach[name], k) if reach else None,
                self._if_served(lead) if values.columns else None,
                self.segments,
                words,
            ),
            sections.warnings(notes, [result.notes], words),
            [
                sections.reach(reach, k, words),
                single.segments(self.segments, values.columns, text, words),
                *up_close,
                sections.over_k(values.curves),
                sections.spread(values.spreads(words), words),
                sections.exposure(values.exposures),
                *sections.appendix(notes, result.inputs, per_user.columns, words),
            ],
        )

    @cached_property
    def words(self) -> Words:
        has_cases = self.result._per_user.cases is not None
        return Words.of(self.result.inputs, self.ids, has_cases, [self.name, *self.result])

    @cached_property
    def values(self) -> Values:
        per_user = self.result._per_user
        valued = {key for key, own in per_user.values.items() if not np.isnan(own).all()}
        columns = [column for column in lead_first(per_user.columns) if column.key in valued]
        shown = {column.key: as_shown(column, per_user.values[column.key]) for column in columns}
        return Values(
            {self.name: replace(per_user, values=shown)}, {self.name: [per_user]}, columns
        )

    @cached_property
    def parts(self) -> Mapping[Any, "Result"]:
        return {} if self.by is None else self.result.by(self.by)

    @cached_property
    def segments(self) -> list[Means]:
        sizes = [len(part._per_user.users) for part in self.parts.values()]
        shown = largest([*self.parts.items()], sizes, MOST_SEGMENTS)
        return [part._means(f"{label_prefix(self.by)}{label}") for label, part in shown]

    def _if_served(self, column: MetricDefinition) -> float | None:
        per_user, valued = self.result._per_user, self.values.valued(column)
        at = valued & per_user.facts["served"]
        if not 0 < at.sum() < valued.sum():
            return None
        return float(as_shown(column, Moments.of(per_user.of_metric(column.key, at)).means[0]))

    def _missed(self) -> list[Missed]:
        if self.result._per_user.hits is None or self.words.positions:
            return []
        table = self.result.per_item()
        missed = table["relevant"] - table["hits"]
        return [
            Missed(
                cut(str(table["item"][at])),
                cut(str(table["title"][at])) if "title" in table else "",
                float(table["relevant"][at]),
                float(table["hits"][at]),
            )
            for at in np.argsort(-missed, kind="stable")[:_ITEMS]
            if missed[at] > 1  # an item that one user alone misses says nothing about items
        ]
