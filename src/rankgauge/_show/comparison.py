"""A comparison as tables and sentences."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations, groupby

from rankgauge._core.errors import counted
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.significance import Difference
from rankgauge._show.document import MARKS, Document, Findings, Grid, Scope
from rankgauge._show.gate import gate_lines
from rankgauge._show.text import difference_title, input_lines, number, with_bounds


def comparison_document(findings: Findings, warnings: bool = True) -> Document:
    scopes = [*findings.distinct_scopes, *findings.segments]
    grids = metric_grids(findings, scopes) + whole_grids(findings)
    grids += seed_grids(findings) + pair_grids(findings) + evidence_grids(findings)
    lead, remarks = leader_lines(findings), method_lines(findings)
    if findings.gate is not None:
        lead, remarks = gate_lines(findings.systems[0], findings.gate), lead[1:] + remarks
    notes = [note for note in findings.notes if warnings or not note.warns]
    overview = overview_grids(findings) if len(findings.systems) > 2 else []
    paper = overview_grids(findings) + paper_grids(findings, scopes)
    return Document(grids, lead, remarks, notes, overview, paper, input_lines(findings.inputs))


def leader_lines(findings: Findings) -> list[str]:
    """Say for each metric which system is best, and which are level with it."""
    lines = []
    for key, (best, *level) in findings.leaders.items():
        line = f"{key}: {best} is clearly best."
        if level:
            line = f"{key}: {best} is best, but not clearly ahead of {', '.join(level)}."
        if len(findings.systems) > 2:
            line += f" {pairs_that_differ(findings, key)}."
        if key in findings.uneven:
            line += " But the lists differ in depth, and this metric has no cutoff."
        lines.append(line)
    return ["Leaders", *lines] if lines else []


def pairs_that_differ(findings: Findings, key: str) -> str:
    verdicts = [one.verdict for one in findings.pairs.values() if one.metric == key]
    n = len(verdicts) - verdicts.count("no clear difference")
    return f"{n:,} of {len(verdicts):,} pairs differ{'s' * (n == 1)}"


def pair_grids(findings: Findings) -> list[Grid]:
    """Make a table of all pairs for each metric, with the better system of each pair first."""
    if len(findings.systems) == 2:
        return []
    change = difference_title(findings.method.confidence)
    grids = []
    for column in findings.columns:
        if column.key in findings.leaders:
            order = findings.ranking(column)
            ones = ((a, findings.between(a, b, column.key)) for b, a in combinations(order, 2))
            rows = [[x.system, a, with_interval(x), p_text(x.p_value), x.verdict] for a, x in ones]
            grids.append(Grid([metric_title(column), "against", change, "p", ""], rows, "llrrv"))
    return grids


def overview_grids(findings: Findings) -> list[Grid]:
    """Make the table of systems by metrics, over all users."""
    if not findings.scopes:
        return []
    everyone, (baseline, *others) = findings.scopes[0], findings.systems
    header, rows = ["system"], [[name] for name in findings.systems]
    bold: set[tuple[int, int]] = set()
    untested = []
    for column in findings.columns:
        if (others[0], column.key) in everyone.differences:
            ones = [everyone.differences[name, column.key] for name in others]
            cells = [(ones[0].baseline_mean, ""), *((x.mean, x.verdict) for x in ones)]
        elif column.key in everyone.wholes.get(baseline, ()):
            cells = [(everyone.wholes[name][column.key], "") for name in findings.systems]
            untested.append(column.key)
        else:
            continue
        means = [mean for mean, _ in cells if not math.isnan(mean)]
        best = (max if column.higher_is_better else min)(means, default=math.inf)
        for at, (mean, verdict) in enumerate(cells):
            rows[at].append(number(mean) + MARKS.get(verdict, ""))
            if number(mean) == number(best):
                bold.add((at, len(header)))
        header.append(metric_title(column))
    legend = (
        f"Bold: best. Clearly better{MARKS['better']} or worse{MARKS['worse']} than the baseline "
        f"in the first row, at p < {1 - findings.method.confidence:.6g}."
    )
    if untested:
        legend += f" Not tested: {', '.join(untested)}."
    return [Grid(header, rows, "l" + "m" * (len(header) - 1), bold=bold, legend=legend)]


def paper_grids(findings: Findings, scopes: Sequence[Scope]) -> list[Grid]:
    """Make narrow tables: differences for each metric and group of users, then the evidence."""
    baseline = findings.systems[0]
    header = ["system", "mean", difference_title(findings.method.confidence)]
    grids = []
    for column in findings.columns:
        for scope in scopes:
            if ones := [x for x in scope.differences.values() if x.metric == column.key]:
                rows = [[baseline, number(ones[0].baseline_mean), "baseline"]]
                rows += (
                    [x.system, number(x.mean) + MARKS.get(x.verdict, ""), with_interval(x)]
                    for x in ones
                )
                title = f"{metric_title(column)}, {scope.label_for(ones[0].users, column.key)}"
                grids.append(Grid(header, rows, "lmr", title))
    for grid in pair_grids(findings):
        rows = [[b, a, change + MARKS.get(verdict, "")] for b, a, change, _, verdict in grid.rows]
        grids.append(
            Grid(["system", *grid.header[1:3]], rows, "llm", f"{grid.header[0]}, all pairs")
        )
    for grid in evidence_grids(findings):
        for key, group in groupby(grid.rows, lambda row: row[0]):
            title = f"{key}, {grid.header[0]}"
            grids.append(Grid(grid.header[1:], [row[1:] for row in group], grid.align[1:], title))
    return grids + seed_grids(findings)


def metric_grids(findings: Findings, scopes: Sequence[Scope]) -> list[Grid]:
    """Make a table for each metric that has per-user values."""
    grids = (metric_grid(findings, scopes, column) for column in findings.columns)
    return [grid for grid in grids if grid.rows]


def metric_grid(findings: Findings, scopes: Sequence[Scope], column: MetricDefinition) -> Grid:
    """Put two systems side by side, and more than two below one another."""
    baseline, *others = findings.systems
    change = difference_title(findings.method.confidence)
    rows = []
    for scope in scopes:
        if (others[0], column.key) not in scope.differences:
            continue
        ones = [scope.differences[system, column.key] for system in others]
        label, base = scope.label_for(ones[0].users, column.key), number(ones[0].baseline_mean)
        if len(ones) == 1:
            rows.append(
                [label, base, number(ones[0].mean), with_interval(ones[0]), ones[0].verdict]
            )
        else:
            rows.append([label, baseline, base, "", "baseline"])
            rows += (["", x.system, number(x.mean), with_interval(x), x.verdict] for x in ones)
    if len(others) == 1:
        return Grid([metric_title(column), baseline, others[0], change, ""], rows, "lrrrv")
    return Grid([metric_title(column), "system", "mean", change, ""], rows, "llrrv")


def whole_grids(findings: Findings) -> list[Grid]:
    """Show the metrics that have no per-user values."""
    wholes = findings.scopes[0].wholes if findings.scopes else {}
    rows = [
        [metric_title(column), *(number(wholes[name][column.key]) for name in findings.systems)]
        for column in findings.columns
        if all(column.key in wholes.get(name, ()) for name in findings.systems)
    ]
    header = ["whole system, no test", *findings.systems]
    return [Grid(header, rows, "l" + "r" * len(findings.systems))] if rows else []


def seed_grids(findings: Findings) -> list[Grid]:
    """Show how far the seeds' means lie apart."""
    rows = [
        [column.key, name, f"{len(means):,}", *map(number, spread)]
        for column in findings.columns
        for name, own in findings.seeds.items()
        if findings.scopes and (means := own.get(column.key)) and all(map(math.isfinite, means))
        for spread in [(min(means), max(means), statistics.stdev(means))]
    ]
    header = ["between seeds", "system", "seeds", "lowest", "highest", "std. dev."]
    return [Grid(header, rows, "llrrrr")] if rows else []


def evidence_grids(findings: Findings) -> list[Grid]:
    """Show what each verdict over all users rests on."""
    rows = [
        [
            x.metric,
            x.system,
            p_text(x.p_value),
            f"{x.wins:,}",
            f"{x.losses:,}",
            number(x.detectable),
        ]
        for scope in findings.scopes[:1]
        for x in scope.differences.values()
    ]
    header = [f"against {findings.systems[0]}", "system", "p", "wins", "losses", "detectable"]
    return [Grid(header, rows, "llrrrr")] if rows else []


def method_lines(findings: Findings) -> list[str]:
    method = findings.method
    n_tests = max((s.n_tests for s in (*findings.scopes, *findings.segments)), default=0)
    text = "Paired t-test"
    if method.test == "permutation":
        text = (
            f"Paired permutation test ({counted(method.resamples, 'resample')}, seed {method.seed})"
        )
    if any(scope.n_cases is not None for scope in (*findings.scopes, *findings.segments)):
        text += ", clustered by user"
    if findings.seeds:
        text += ", with the variance between seeds (Welch)"
    if n_tests > 1 and method.correction == "holm":
        text += f"; p is corrected for {n_tests} tests (Holm), and the intervals are not"
    elif n_tests > 1:
        text += f", with no correction for making {n_tests} tests"
    return [text + "."] * bool(n_tests)


def metric_title(column: MetricDefinition) -> str:
    return column.key + ("" if column.higher_is_better else " (lower is better)")


def with_interval(one: Difference) -> str:
    return with_bounds(one.difference, one.low, one.high)


def p_text(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"
