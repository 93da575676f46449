"""Why other tools print other numbers for the same rankings."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from rankgauge._api.evaluate import announced, evaluate_plan
from rankgauge._api.options import Options, checked
from rankgauge._api.result import Result
from rankgauge._core.errors import ConfigError, InputError, printable
from rankgauge._core.rules import Rules
from rankgauge._match.plan import check_relevance, make_plan
from rankgauge._metrics.grammar import parse
from rankgauge._metrics.presets import PRESETS
from rankgauge._metrics.resolve import ResolvedMetric, resolve
from rankgauge._read.tables.frames import column_names
from rankgauge._score.notes import NO_USERS, unit_of
from rankgauge._show.document import Document, Grid
from rankgauge._show.reasons import reason
from rankgauge._show.text import head_count
from rankgauge._show.writers import as_html

_SAME = 1e-12


class _Step(NamedTuple):
    """One more of a tool's rules, on top of the steps before it."""

    rule: str
    value: Any
    resolved: ResolvedMetric


class _Group(NamedTuple):
    tools: list[str]
    value: float
    reasons: tuple[tuple[str, float], ...]


class Explanation(Mapping[str, float]):
    """One metric's value under each tool's rules, ours under "rankgauge". Printing it says why."""

    def __init__(self, metric: str, groups: list[_Group], lacking: list[str], ours: Result) -> None:
        self._metric, self._groups, self._lacking, self._ours = metric, groups, lacking, ours
        self._values = {tool: group.value for group in groups for tool in group.tools}

    def __getitem__(self, tool: str) -> float:
        return self._values[tool]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        count = head_count(self._ours._totals.n_users, self._ours._totals.n_cases)
        lines = [f"{printable(self._metric)} over {count}", ""]
        for tools, value, reasons in self._groups:
            why = _why(reasons)
            lines.append(f"{', '.join(tools)} {value:.4f}" + (f": {why}" if why else ""))
        if self._lacking:
            lines += ["", f"Without this metric: {', '.join(self._lacking)}"]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return as_html(self._document())

    def _document(self) -> Document:
        rows = [(", ".join(tools), f"{value:.4f}", _why(why)) for tools, value, why in self._groups]
        lacking = [f"Without this metric: {', '.join(self._lacking)}"] * bool(self._lacking)
        return Document([Grid(("tools", self._metric, "why"), rows, "lrl")], remarks=lacking)

    def to_dict(self) -> dict[str, Any]:
        """Return what `rankgauge explain --format json` prints."""
        groups = [
            {
                "tools": list(tools),
                "value": value,
                "reasons": [{"rule": text, "effect": effect} for text, effect in reasons],
            }
            for tools, value, reasons in self._groups
        ]
        return {
            "schema": 1,
            "metric": self._metric,
            "values": dict(self),
            "groups": groups,
            "lacking": list(self._lacking),
            "notes": self._ours.to_dict()["notes"],
            "inputs": dict(self._ours.inputs),
        }


def explain(
    rankings: Any, /, *, truth: Any, metric: str, **options: Unpack[Options]
) -> Explanation:
    """Compute one metric under each tool's rules, and say which rules move it on this data.

    The input is read once. A tool's rules are applied to ours one after another, so their effects
    add up to the difference. Options are those of `evaluate`, and hold for every tool.

    >>> values = explain([["a"]], truth=[["a", "b", "c"]], metric="map@2")
    >>> round(values["rankgauge"], 2), values["spark"]
    (0.33, 0.5)
    """
    given, asked = checked(options), parse(metric)
    if "like" in given:
        raise ConfigError("explain shows every tool's rules, so it takes no like=.")
    if not asked.metric.needs.per_user:
        raise ConfigError(f"No other tool's rules are known for {asked.metric.name}.")
    ours = resolve(asked, given)
    paths = {
        tool: list(_steps(ours, resolve(asked, given | {"like": tool})))
        for tool, preset in PRESETS.items()
        if asked.metric.name in preset.metrics and not asked.metric.custom
    }
    others = {step.resolved.key: step.resolved for path in paths.values() for step in path}
    plan = make_plan(truth, [ours, *others.values()], given, others=column_names(rankings))
    check_relevance(plan)
    result = evaluate_plan(plan, rankings, given.get("users"))
    if not len(result._per_user.users):
        raise InputError(NO_USERS.message)

    groups = [_Group(["rankgauge"], result[ours.key], ())]
    for tool, path in paths.items():
        reasons, before = [], ours
        for rule, value, resolved in path:
            effect = result[resolved.key] - result[before.key]
            if abs(effect) > _SAME * max(abs(result[before.key]), 1):
                moved = abs(_n_counted(result, resolved) - _n_counted(result, before))
                unit = unit_of(result._totals.tallies)
                reasons.append((reason(rule, value, ours.metric.name, moved, unit), effect))
            before = resolved
        _join(groups, _Group([tool], result[before.key], tuple(reasons)))
    groups[1:] = sorted(groups[1:], key=lambda group: group.value)
    lacking = [tool for tool in PRESETS if tool not in paths]
    return Explanation(asked.key, groups, lacking, announced(_alone(result, ours.key)))


def _steps(ours: ResolvedMetric, theirs: ResolvedMetric) -> Iterator[_Step]:
    """Go from our measure to a tool's, one rule at a time: who counts, relevance, ties, formula."""
    current = ours

    def step(rule: str, value: Any, **changes: Any) -> _Step:
        nonlocal current
        current = replace(current, **changes)
        current = replace(current, key=f"{current.definition} {current.rules}")
        return _Step(rule, value, current)

    names = [field.name for field in fields(Rules)]
    for name in sorted(names, key=lambda name: (not name.startswith("no_"), name != "min_grade")):
        value = getattr(theirs.rules, name)
        if value != getattr(current.rules, name):
            own = {"min_grade": theirs.min_grade} if name == "min_grade" else {}
            yield step(name, value, rules=replace(current.rules, **{name: value}), **own)
    if theirs.min_grade != current.min_grade:
        yield step("own min_grade", theirs.min_grade, min_grade=theirs.min_grade)
    for name, value in theirs.parameters.items():
        if value != current.parameters[name]:
            yield step(name, value, parameters={**current.parameters, name: value})
    if theirs.k != current.k:
        yield step("k", theirs.k, k=theirs.k)
    if theirs.pooled != current.pooled:
        yield step("mean", "pooled", pooled=theirs.pooled)


def _alone(result: Result, key: str) -> Result:
    """Return the result of the first metric alone, for its users and notes."""
    per_user = result._per_user
    weights = {name: column for name, column in per_user.weights.items() if name == key}
    per_user = replace(
        per_user, columns=per_user.columns[:1], values={key: per_user.values[key]}, weights=weights
    )
    return Result(per_user.take(~np.isnan(per_user.values[key])), result._truth)


def _n_counted(result: Result, resolved: ResolvedMetric) -> int:
    return int(np.count_nonzero(~np.isnan(result._per_user.values[resolved.key])))


def _join(groups: list[_Group], new: _Group) -> None:
    """Add a tool to those with the same value for the same reasons, or else on its own."""
    for group in groups:
        same_reasons = [text for text, _ in group.reasons] == [text for text, _ in new.reasons]
        if same_reasons and abs(group.value - new.value) <= _SAME * max(abs(new.value), 1):
            group.tools.extend(new.tools)
            return
    groups.append(new)


def _why(reasons: tuple[tuple[str, float], ...]) -> str:
    return "; ".join(f"{text} ({_effect(effect)})" for text, effect in reasons)


def _effect(effect: float) -> str:
    return f"{effect:+.4f}" if abs(effect) >= 5e-5 else f"{effect:+.1e}"
