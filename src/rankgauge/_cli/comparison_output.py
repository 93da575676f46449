"""What rankgauge compare writes, in each format."""

from typing import Any

from rankgauge._api.compare.comparison import Comparison
from rankgauge._api.compare.records import FIELDS
from rankgauge._show.comparison import comparison_document, leader_lines, metric_grids, whole_grids
from rankgauge._show.document import Document
from rankgauge._show.export import csv_text, finite, json_text
from rankgauge._show.writers import as_latex, as_markdown, as_text


def shown(comparison: Comparison, form: str, by: Any, share: float | None, ids: bool) -> str:
    if form == "html":
        return comparison._page(by, share, ids)
    if form == "json":
        return json_text(_data(comparison, by, share))
    if form == "csv":
        return _csv(comparison, by)
    findings = comparison._findings(by, share)
    if form == "table":  # the warnings go to stderr
        return as_text(comparison_document(findings, warnings=False))
    return (as_markdown if form == "markdown" else as_latex)(comparison_document(findings))


def verdict(comparison: Comparison) -> str:
    """The means and verdicts alone, for the terminal when the rest goes to a file."""
    findings = comparison._findings(None, None)
    grids = metric_grids(findings, findings.distinct_scopes) + whole_grids(findings)
    return as_text(Document(grids, leader_lines(findings)))


def _data(comparison: Comparison, by: Any, share: float | None) -> dict[str, Any]:
    data = comparison.to_dict()
    if by is not None:
        data["segments"] = {
            str(label): part._numbers() for label, part in comparison.by(by).items()
        }
    if share is not None:
        gate = comparison._gate(share)
        checks = [
            finite(
                {
                    "system": x.system,
                    "metric": x.metric,
                    "failed": x in gate.failed,
                    "could_miss": size,
                }
            )
            for x, size in gate.could_miss
        ]
        data["gate"] = {"passed": not gate.failed, "tolerance": share, "checks": checks}
    return data


def _csv(comparison: Comparison, by: Any) -> str:
    parts = [("all", "", comparison)]
    if comparison._shared is not None and comparison._shared is not comparison:
        parts.append(("shared", "", comparison._shared))
    if by is not None:
        parts += (("segment", str(label), part) for label, part in comparison.by(by).items())
    rows = []
    for scope, segment, part in parts:
        leaders = part._leaders if comparison._method.pairs == "all" else {}
        for row in part._rows():
            best = leaders.get(row["metric"], ())
            leads = {"leads": row["system"] in best, "baseline_leads": row["baseline"] in best}
            rows.append(row | {"scope": scope, "segment": segment} | (leads if best else {}))
    header = [*FIELDS, "scope", "segment"]
    if comparison._method.pairs == "all":
        header += ["baseline", "leads", "baseline_leads"]
    return csv_text(header, ([row.get(name, "") for name in header] for row in rows))
