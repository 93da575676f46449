"""What a report holds, and in which order. `page` writes it as HTML, and `figures` draws it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rankgauge._core.errors import counted
from rankgauge._core.rules import Rules, grade_text
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.reference import entry
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.significance import Difference
from rankgauge._show import comparison
from rankgauge._show.document import Findings, Grid, Scope
from rankgauge._show.report import charts
from rankgauge._show.result import Means, segments_document
from rankgauge._show.text import number


@dataclass(frozen=True)
class Card:
    chart: charts.Chart | None = None
    grid: Grid | None = None
    folded: bool = False  # the table shows on request


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    cards: Sequence[Card]


@dataclass(frozen=True)
class Tile:
    metric: str
    value: str
    detail: str
    verdict: str = ""


@dataclass(frozen=True)
class Headline:
    text: str
    tiles: Sequence[Tile]
    after: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    systems: Sequence[str]
    headlines: Sequence[Headline]
    sections: Sequence[Section]
    notes: Sequence[Note]
    definitions: Sequence[Grid]
    inputs: Grid
    gate: Sequence[str] = ()
    gate_failed: bool = False
    overview: Sequence[Grid] = ()


def comparison_report(findings: Findings, by_system: Mapping[str, PerUser]) -> Report:
    """`records` may be empty, and the charts that need per-user values are then left out."""
    baseline, *others = findings.systems
    method = " ".join(comparison.method_lines(findings))
    sections = [
        Section(
            "Differences",
            f"Each system minus {baseline}, user by user. {method}",
            [
                *_difference_cards(findings, findings.distinct_scopes, folded=False),
                *(Card(grid=grid) for grid in comparison.whole_grids(findings)),
            ],
        ),
        Section(
            "Evidence",
            "Wins and losses count users. Detectable is the smallest true difference that would be "
            "called clear four times in five; a smaller one could well be missed.",
            [Card(grid=grid) for grid in comparison.evidence_grids(findings)],
        ),
        _over_k(by_system),
        _segments(
            list(_difference_cards(findings, findings.segments, folded=True)),
            findings.segments,
            "Each segment is tested on its own, so among many, a few stand out by chance.",
        ),
        *_spread_and_exposure(by_system),
    ]
    gate = findings.gate
    return Report(
        f"{_listed(others) if len(others) < 4 else counted(len(others), 'system')} against {baseline}",
        f"{counted(findings.scopes[0].n_users, 'user')}, {counted(len(findings.columns), 'metric')}",
        findings.systems,
        [_headline(findings, system) for system in others],
        [section for section in sections if section.cards],
        findings.notes,
        _definitions(findings.columns),
        _inputs(findings.inputs),
        () if gate is None else comparison.gate_lines(baseline, gate),
        gate is not None and bool(gate.failed),
        comparison.overview_grids(findings) if len(others) > 1 else (),
    )


def result_report(
    means: Means, users: str, notes: Sequence[Note], segments: Sequence[Means], per_user: PerUser
) -> Report:
    by_system = {means.name: per_user}
    tiles = [
        Tile(key, number(value), means.interval_text(key)) for key, value in means.values.items()
    ]
    cards = [
        Card(charts.means_chart(segments, column))
        for column in per_user.columns
        if any(column.key in one.intervals for one in segments)
    ]
    table = [Card(grid=segments_document(segments).grids[0])] if segments else []
    sections = [
        _over_k(by_system),
        _segments(table + cards, segments, ""),
        *_spread_and_exposure(by_system),
    ]
    return Report(
        f"Evaluation of {means.name}" if means.name else "Evaluation",
        users,
        [means.name],
        [Headline("Means, with their 95% intervals", tiles)],
        [section for section in sections if section.cards],
        notes,
        _definitions(per_user.columns),
        _inputs(per_user.inputs),
    )


def _headline(findings: Findings, system: str) -> Headline:
    everyone, *shared = findings.scopes
    ones, before = _of(everyone, system), everyone.wholes.get(findings.systems[0], {})
    tiles = [_tile(one.metric, one.baseline_mean, one.mean, one.verdict) for one in ones]
    tiles += (
        _tile(key, x, everyone.wholes[system][key], "not tested") for key, x in before.items()
    )
    after = []
    for scope in shared:
        again = _of(scope, system)
        same = [x.verdict for x in again] == [x.verdict for x in ones]
        outcome = "the verdicts are the same" if same else f"it {_verdicts(again)}"
        after.append(f"Among the {scope.label_for(scope.n_users)}, {outcome}.")
    known = {one.metric for one in ones if one.verdict == "worse"}
    losers = [
        scope.name
        for scope in findings.segments
        if any(x.verdict == "worse" and x.metric not in known for x in _of(scope, system))
    ]
    if losers:
        which = f": {_listed(losers)}" if len(losers) < 4 else ""
        after.append(f"The means hide a loss in {counted(len(losers), 'segment')}{which}.")
    return Headline(f"{system} {_verdicts(ones)}.", tiles, " ".join(after))


def _tile(metric: str, before: float, after: float, verdict: str) -> Tile:
    change = comparison.signed(after - before)
    if before:
        change = f"{(after - before) / abs(before):+,.{int(abs(after) < 10 * abs(before))}%}"
    return Tile(metric, change, f"{number(before)} → {number(after)}", verdict)


def _verdicts(ones: Sequence[Difference]) -> str:
    """Finish a sentence that starts with a system."""
    parts = []
    for verdict in ("better", "worse"):
        if keys := [one.metric for one in ones if one.verdict == verdict]:
            where = _listed(keys) if len(keys) < 4 else f"{len(keys)} of {len(ones)} metrics"
            parts.append(f"{verdict} in {where}")
    if not parts:
        return "shows no clear difference" if ones else "has no metric that can be tested"
    return "is " + ", but ".join(parts)


def _of(scope: Scope, system: str) -> list[Difference]:
    return [one for one in scope.differences.values() if one.system == system]


def _difference_cards(findings: Findings, scopes: Sequence[Scope], folded: bool) -> Iterator[Card]:
    for column in findings.columns:
        grid = comparison.metric_grid(findings, scopes, column)
        if grid.rows:
            grid = replace(grid, header=["", *grid.header[1:]])  # the chart names the metric
            yield Card(charts.differences_chart(findings, scopes, column), grid, folded)


def _over_k(by_system: Mapping[str, PerUser]) -> Section:
    return Section(
        "Metrics over k",
        "How the mean moves with the cutoff. Dots mark the cutoffs that were asked for.",
        [Card(chart) for chart in charts.cutoff_charts(by_system)] if by_system else [],
    )


def _segments(cards: Sequence[Card], groups: Sequence[Scope | Means], caution: str) -> Section:
    text = f"The same metrics in {counted(len(groups), 'group')} of users"
    if all(group.name.startswith("history ") for group in groups):
        text += ", by their number of rows in train"
    text += f". {caution}"
    if len(groups) > charts.MAX_ROWS:
        text += f" The charts show the {charts.MAX_ROWS} largest."
    return Section("Segments", text, cards)


def _spread_and_exposure(by_system: Mapping[str, PerUser]) -> Iterator[Section]:
    if not by_system:
        return
    first = next(iter(by_system.values()))
    columns = [column for column in first.columns if column.per_user]
    varied = [column for column in columns if column.name != "hit_rate"]  # that is only 0 or 1
    yield Section(
        "Spread over users",
        "A mean can hide that most users get nothing: a line that starts at 20% leaves 80% of the "
        "users at the lowest value.",
        [Card(charts.spread_chart(by_system, column)) for column in varied or columns],
    )
    cards = []
    for k in sorted(first.exposures, key=lambda k: (k is None, k)):
        if all(k in per_user.exposures for per_user in by_system.values()):
            exposures = {name: per_user.exposures[k] for name, per_user in by_system.items()}
            rows = [
                [name, f"{len(one.counts):,}"]
                + (
                    [
                        f"{BUILTIN['coverage'].formula(one):.1%} of {one.catalog_size:,}",
                        number(BUILTIN["gini"].formula(one)),
                    ]
                    if one.catalog_size
                    else ["-", "-"]
                )
                for name, one in exposures.items()
            ]
            grid = Grid(["", "items shown", "coverage", "gini"], rows, "lrrr")
            cards.append(Card(charts.exposure_chart(exposures, k), grid))
    text = "The sooner a line reaches the top, the fewer items everyone is shown."
    yield Section("Catalogue exposure", text, cards)


def _inputs(lines: Mapping[str, str]) -> Grid:
    return Grid(["input", "how it was read"], [*lines.items()], "ll")


def _definitions(columns: Sequence[MetricDefinition]) -> list[Grid]:
    metrics = []
    keys: dict[Rules, list[str]] = {}
    for column in columns:
        about = entry(column.builtin).summary if column.builtin else ""
        metrics.append(
            [comparison.metric_title(column), about, column.definition.replace(",", ", ")]
        )
        keys.setdefault(column.rules, []).append(column.key)
    rules = []
    for own, among in keys.items():
        named = vars(own) | {"min_grade": grade_text(own.min_grade)}
        text = ", ".join(f"{name}={value}" for name, value in named.items() if value is not False)
        rules.append(["every metric" if len(keys) == 1 else ", ".join(among), text])
    return [
        Grid(["metric", "meaning", "definition"], metrics, "lll"),
        Grid(["for", "rules"], rules, "ll"),
    ]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
