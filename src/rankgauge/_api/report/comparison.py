"""What the report of a comparison needs."""

from typing import TYPE_CHECKING, Any

from rankgauge._show.document import Findings
from rankgauge._show.report import sections
from rankgauge._show.report.sections import Report

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


def comparison_report(comparison: "Comparison", findings: Findings, by: Any, ids: bool) -> Report:
    return sections.comparison_report(findings, comparison._panel.by_system())
