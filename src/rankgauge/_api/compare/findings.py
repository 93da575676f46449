"""A comparison as the plain data that its outputs are made from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rankgauge._api.compare.conditions import DEPTH, uneven_keys
from rankgauge._api.compare.gate import Limits, gate_of
from rankgauge._score.segments import label_prefix
from rankgauge._show.comparison import comparison_document
from rankgauge._show.document import Document, Findings, Scope
from rankgauge._show.export import finite

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


def findings_of(
    comparison: "Comparison", by: Any, limits: Limits | None, ranked: bool, ids: bool
) -> Findings:
    """`ranked` asks for all pairs and the leaders, and `ids` lets the gate name a user."""
    panel, summary, shared = comparison._panel, comparison._summary, comparison._shared
    scopes = [scope_of(comparison)]
    if shared is not None and shared is not comparison:
        scopes.append(scope_of(shared))
    gate = None if limits is None else gate_of(comparison, limits, by)
    if gate is not None and not ids:
        gate = replace(gate, lost={name: x._replace(example=None) for name, x in gate.lost.items()})
    ranked = ranked or comparison._method.pairs == "all"
    return Findings(
        panel.systems,
        panel.columns,
        comparison._method,
        scopes,
        segments=[] if by is None else _segment_scopes(label_prefix(by), comparison.by(by)),
        notes=comparison.notes,
        gate=gate,
        inputs=comparison.inputs,
        pairs=comparison._all_pairs._pairs if ranked else {},
        leaders=comparison._leaders if ranked else {},
        seeds=summary.seeds,
        conditions=summary.conditions,
        uneven=uneven_keys(panel.columns) if DEPTH in summary.conditions else (),
    )


def scope_of(comparison: "Comparison", name: str = "") -> Scope:
    summary = comparison._summary
    return Scope(
        comparison._label,
        name,
        summary.n_users,
        comparison._differences,
        summary.wholes,
        len(comparison._pairs),
        summary.n_cases,
        {key: pair.n for (_, _, key), pair in summary.pairs.items()},
    )


def numbers_of(comparison: "Comparison") -> dict[str, Any]:
    """Return the part of the JSON that each group of users has."""
    summary, fields = comparison._summary, comparison._fields
    tested = (row for row in comparison._rows() if row["verdict"] != "not tested")
    numbers: dict[str, Any] = {"users": summary.n_users}
    if summary.n_cases is not None:
        numbers["cases"] = summary.n_cases
    numbers["means"] = comparison.means
    if summary.seeds:
        numbers["seeds"] = summary.seeds
    numbers["differences"] = [finite({name: row[name] for name in fields}) for row in tested]
    return numbers | ({"leaders": comparison._leaders} if comparison._method.pairs == "all" else {})


def segments_document(prefix: str, parts: Mapping[Any, "Comparison"]) -> Document:
    first = next(iter(parts.values()))
    panel, summary = first._panel, first._summary
    scopes, notes = _segment_scopes(prefix, parts), [*summary.conditions.values()]
    return comparison_document(
        Findings(
            panel.systems, panel.columns, first._method, (), scopes, notes, seeds=summary.seeds
        )
    )


def _segment_scopes(prefix: str, parts: Mapping[Any, "Comparison"]) -> list[Scope]:
    return [scope_of(part, f"{prefix}{label}") for label, part in parts.items()]
