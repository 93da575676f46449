"""What rankgauge compare writes, in each format."""

from typing import Any

from rankgauge._api.compare.comparison import Comparison
from rankgauge._api.compare.findings import numbers_of
from rankgauge._api.compare.gate import Limits, gate_of
from rankgauge._api.compare.local import LocalPanel
from rankgauge._api.compare.records import FIELDS
from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError
from rankgauge._show.comparison import comparison_document, leader_lines, metric_grids, whole_grids
from rankgauge._show.document import Document
from rankgauge._show.export import csv_text, json_text
from rankgauge._show.gate import gate_data
from rankgauge._show.writers import as_latex, as_markdown, as_text


def shown(comparison: Comparison, form: str, by: Any, limits: Limits | None, ids: bool) -> str:
    if form == "html":
        return comparison._page(by, limits, ids)
    if form == "json":
        return json_text(_data(comparison, by, limits))
    if form == "csv":
        return _csv(comparison, by)
    findings = comparison._findings(by, limits)
    if form == "table":  # the warnings go to stderr
        return as_text(comparison_document(findings, warnings=False))
    return (as_markdown if form == "markdown" else as_latex)(comparison_document(findings))


def verdict(comparison: Comparison) -> str:
    """The means and verdicts alone, for the terminal when the rest goes to a file."""
    findings = comparison._findings()
    grids = metric_grids(findings, findings.distinct_scopes) + whole_grids(findings)
    return as_text(Document(grids, leader_lines(findings)))


def per_user_table(comparison: Comparison) -> Table:
    if not comparison:
        raise ConfigError(
            "--per-user needs a metric that has a value for each user, as ndcg@10 has."
        )
    assert isinstance(comparison._panel, LocalPanel)
    return comparison._panel.per_user()


def _data(comparison: Comparison, by: Any, limits: Limits | None) -> dict[str, Any]:
    data = comparison.to_dict()
    if by is not None:
        data["segments"] = {
            str(label): numbers_of(part) for label, part in comparison.by(by).items()
        }
    if limits is not None:
        data["gate"] = gate_data(gate_of(comparison, limits))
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
            pair = part._summary.pairs.get((row["baseline"], row["system"], row["metric"]))
            row["cases"] = part._summary.n_lists[row["system"]] if pair is None else pair.n
            rows.append(row | {"scope": scope, "segment": segment} | (leads if best else {}))
    header = [*FIELDS, "scope", "segment", *["cases"] * (comparison._summary.n_cases is not None)]
    if comparison._method.pairs == "all":
        header += ["baseline", "leads", "baseline_leads"]
    return csv_text(header, ([row.get(name, "") for name in header] for row in rows))
