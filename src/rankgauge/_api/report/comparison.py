"""What the report of a comparison needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rankgauge._api.compare.findings import scope_of
from rankgauge._api.report.causes import causes_of
from rankgauge._api.report.common import MOST_SEGMENTS, Values, lead_first
from rankgauge._api.report.people import movers
from rankgauge._core.errors import counted
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.segments import is_history, label_prefix
from rankgauge._score.significance import Sample
from rankgauge._show.document import Findings, Scope
from rankgauge._show.report import causes, sections, verdicts
from rankgauge._show.report.answer import answer, challengers
from rankgauge._show.report.charts import Chart, differences_chart, largest
from rankgauge._show.report.material import Tested
from rankgauge._show.report.parts import Body
from rankgauge._show.report.sections import Report
from rankgauge._show.report.words import Words, listed
from rankgauge._show.text import head_count

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


def comparison_report(comparison: "Comparison", findings: Findings, by: Any, ids: bool) -> Report:
    gathered = _Gathered(comparison, findings, by, ids)
    return Report(findings.systems, gathered.charts, gathered.body)


@dataclass(frozen=True, eq=False)
class _Gathered:
    comparison: "Comparison"
    findings: Findings
    by: Any
    ids: bool

    def charts(self) -> dict[str, Sequence[Chart]]:
        def intervals(groups: Sequence[Tested]) -> list[Chart]:
            keys = {key for group in groups for _, key in group.scope.differences}
            own = (column for column in self.findings.columns if column.key in keys)
            return [differences_chart(self.findings, groups, c, self.words) for c in own]

        return {
            "Differences": intervals(self.scopes),
            "Metrics over k": self.values.curves,
            "Segments": intervals(self.segments),
            "Spread over users": self.values.spreads(self.words),
            "Catalogue exposure": sections.exposure_charts(self.values.exposures),
        }

    def body(self) -> Body:
        findings, columns, words, values = self.findings, self.columns, self.words, self.values
        (baseline, *others), everyone = findings.systems, findings.scopes[0]
        found, about_lead = [], []
        if columns and values.by_system:
            lead, order = columns[0], challengers(findings, columns[0])
            found = causes_of(self.comparison, values, order, self.by, words)
            about_lead = [causes.why(findings, found, lead, words)]
            if self.ids:
                table = movers(self.comparison, values, order)
                about_lead.append(sections.people(table, int(values.valued(lead).sum()), words))
        text = sections.segments_text(
            len(self.segments), len(self.parts), is_history(self.by), words
        )
        rivals = listed(others) if len(others) < 4 else counted(len(others), "system")
        size = words.say(head_count(everyone.n_users, everyone.n_cases))
        return Body(
            f"{rivals} against {baseline}",
            sections.facts(size, findings.inputs),
            words,
            answer(findings, columns, found, self.segments, words),
            sections.warnings(findings.notes, [*self.comparison._summary.notes.values()], words),
            [
                verdicts.overview(findings),
                verdicts.pairs(findings, columns),
                verdicts.differences(findings, self.scopes, columns, words),
                *about_lead,
                sections.reach(*values.reach, words),
                verdicts.segments(findings, self.segments, columns, words, text),
                sections.over_k(values.curves),
                sections.spread(values.spreads(words), words),
                sections.exposure(values.exposures),
                *sections.appendix(findings.notes, findings.inputs, findings.columns, words),
            ],
        )

    @cached_property
    def words(self) -> Words:
        findings = self.findings
        names = [*findings.systems, *(column.key for column in findings.columns)]
        return Words.of(findings.inputs, self.ids, findings.scopes[0].n_cases is not None, names)

    @cached_property
    def columns(self) -> list[MetricDefinition]:
        """The tested metrics. One that the depth of the lists could decide never leads another."""
        tested = (c for c in lead_first(self.findings.columns) if c.key in self.findings.leaders)
        return sorted(tested, key=lambda column: column.key in self.findings.uneven)

    @cached_property
    def values(self) -> Values:
        panel = self.comparison._panel
        return Values(panel.by_system(), panel.runs(), self.columns)

    @cached_property
    def scopes(self) -> list[Tested]:
        parts = self.comparison, self.comparison._shared or self.comparison
        return [*map(_tested, parts, self.findings.distinct_scopes)]

    @cached_property
    def parts(self) -> Mapping[Any, "Comparison"]:
        return {} if self.by is None else self.comparison.by(self.by)

    @cached_property
    def segments(self) -> list[Tested]:
        sizes = [part._summary.n_users for part in self.parts.values()]
        shown = largest([*self.parts.items()], sizes, MOST_SEGMENTS)
        return [_tested(part, scope_of(part, f"{label_prefix(self.by)}{x}")) for x, part in shown]


def _tested(comparison: "Comparison", scope: Scope) -> Tested:
    """Widen each interval to the level at which Holm's steps stopped.

    Every clear difference has a p-value under that level, and every other one has not.
    """
    method, pairs = comparison._method, comparison._summary.pairs
    unclear = sum(one.verdict == "no clear difference" for one in comparison._pairs.values())
    level = (1 - method.confidence) / (max(unclear, 1) if method.correction == "holm" else 1)
    confidence = method.confidence if level == 1 - method.confidence else 1 - level
    widened = {
        at: Sample.of(pairs[comparison.baseline, *at]).interval(confidence)
        for at in scope.differences
    }
    return Tested(scope, widened)
