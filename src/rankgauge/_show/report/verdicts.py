"""The sections that hold a comparison's tests: overview, differences, all pairs and segments."""

import math
from collections.abc import Iterator, Sequence

from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.significance import Difference, Interval, Verdict
from rankgauge._show import comparison
from rankgauge._show.comparison import metric_title, p_text, with_interval
from rankgauge._show.document import MARKS, Findings
from rankgauge._show.report.labels import short_labels
from rankgauge._show.report.material import Tested
from rankgauge._show.report.parts import Axis, Block, Cell, Fold, Listing, Row, Rows, Section
from rankgauge._show.report.words import Words, listed
from rankgauge._show.text import difference_title, number, percent, signed

_COLUMNS, _LETTERS = 6, 84  # of numbers, in a table and in a row of a matrix; more go on in another
_MATRIX = 12  # systems
_UNCLEAR: Verdict = "no clear difference"


def overview(findings: Findings) -> Section:
    blocks = []
    for grid in comparison.overview_grids(findings) if len(findings.systems) > 2 else ():
        rows = [
            [Cell(row[0], system=row[0])]
            + [_marked(x, (n, at) in grid.bold) for at, x in enumerate(row) if at]
            for n, row in enumerate(grid.rows)
        ]
        legend = grid.legend
        if findings.uneven:
            legend += (
                f" The lists differ in depth, which alone can decide {listed(findings.uneven)}."
            )
        blocks += _in_pieces(grid.header, rows, legend)
    return Section("Overview", "How does each system score?", "", blocks)


def _in_pieces(
    header: Sequence[str], rows: Sequence[Row], legend: str = "", kind: str = ""
) -> list[Listing]:
    """Cut a table of a name and any number of numbers into tables that fit a sheet of paper."""
    n = len(header) - 1
    texts = (x if isinstance(x, str) else x.text for row in rows for x in row[1:])
    # A matrix lets the mark of a verdict wrap, and so only its numbers need room.
    most = max(_LETTERS // max(len(x.partition(" ")[0]) for x in texts), 1) if kind else _COLUMNS
    size = math.ceil(n / math.ceil(n / most)) if n else 1
    pieces = []
    for start in range(1, n + 1, size):
        at = [0, *range(start, min(start + size, n + 1))]
        own = [Rows("", [[row[x] for x in at] for row in rows])]
        last = legend if at[-1] == n else ""
        pieces.append(Listing([header[x] for x in at], "l".ljust(len(at), "r"), own, last, kind))
    return pieces


def differences(
    findings: Findings, groups: Sequence[Tested], columns: Sequence[MetricDefinition], words: Words
) -> Section:
    blocks = list(_by_metric(findings, groups, columns, words, len(findings.systems) > 2))
    for grid in comparison.whole_grids(findings) if len(findings.systems) == 2 else ():
        blocks += _in_pieces(grid.header, grid.rows)
    for grid in comparison.seed_grids(findings):
        table = Listing(grid.header, "llrrrr", [Rows("", grid.rows)])
        blocks.append(Fold("Seeds", [table], aside="how far their means lie apart"))
    for grid in comparison.evidence_grids(findings):
        legend = (
            f"Wins and losses count {words.users}. Detectable is the smallest true difference that "
            "would be called clear four times in five; a smaller one could well be missed."
        )
        align = "ll".ljust(len(grid.header), "r")
        table = Listing(grid.header, align, [Rows("", grid.rows)], legend)
        blocks.append(Fold("Evidence", [table], aside="p-values, wins and losses"))
    method = words.say(" ".join(comparison.method_lines(findings)))
    baseline = findings.systems[0]
    who = findings.systems[1] if len(findings.systems) == 2 else "Each system"
    text = f"{who} minus {baseline}, {words.unit} by {words.unit}. {method}"
    return Section("Differences", "How large is each difference, and how sure?", text, blocks)


def segments(
    findings: Findings,
    groups: Sequence[Tested],
    columns: Sequence[MetricDefinition],
    words: Words,
    text: str,
) -> Section:
    text += " Each is tested on its own, so among many, a few stand out by chance."
    blocks = list(_by_metric(findings, groups, columns, words, folded=True))
    return Section("Segments", f"Does it hold for every kind of {words.user}?", text, blocks)


def pairs(findings: Findings, columns: Sequence[MetricDefinition]) -> Section:
    folds: list[Fold] = []
    for column in columns if len(findings.systems) > 2 else ():
        order = [*findings.ranking(column)][:_MATRIX]
        labels = short_labels(order, 24)
        rows = [
            [Cell(label, tip=b, system=b), *(_pair(findings, a, b, column.key) for a in order)]
            for b, label in zip(order, labels, strict=True)
        ]
        legend = f"The row's system is clearly better{MARKS['better']} or worse{MARKS['worse']}."
        if len(order) < len(findings.systems):
            legend += f' These are the best {_MATRIX}; pairs="all" gives every pair as a table.'
        tables = _in_pieces(["", *labels], rows, legend, "matrix")
        aside = comparison.pairs_that_differ(findings, column.key)
        folds.append(Fold(_title(findings, column), tables, not folds, aside))
    text = "Each row's system minus each column's, the best first."
    if findings.method.correction == "holm":
        text += (
            f" Any system could have come first, so p is corrected for all {len(findings.pairs):,} "
            "tests of a pair in a metric."
        )
        if findings.method.pairs != "all":
            text += " That is stricter than the tests against the baseline alone."
    return Section("All pairs", "Is the best really better than the second?", text, folds)


def _tone(verdict: str) -> str:
    return verdict if verdict in MARKS else "level"


def _title(findings: Findings, column: MetricDefinition) -> str:
    return metric_title(column) + ", on lists of different depth" * (column.key in findings.uneven)


def _marked(text: str, is_best: bool) -> Cell:
    verdict = next((verdict for verdict, mark in MARKS.items() if text.endswith(mark)), "bare")
    return Cell(text, verdict + " best" * is_best)


def _pair(findings: Findings, a: str, b: str, key: str) -> Cell:
    if a == b:
        return Cell(kind="self")
    one = findings.between(a, b, key)
    text = signed(one.difference) + MARKS.get(one.verdict, "")
    return Cell(text, _tone(one.verdict), tip=f"{with_interval(one)}, p {p_text(one.p_value)}")


def _by_metric(
    findings: Findings,
    groups: Sequence[Tested],
    columns: Sequence[MetricDefinition],
    words: Words,
    folded: bool,
) -> Iterator[Block]:
    """Make a fold for each metric, or else one table with all of them."""
    found = {c: rows for c in columns if (rows := _rows(findings, groups, c.key, words))}
    if found and not folded:
        yield _table(findings, groups, [Rows(_title(findings, c), x) for c, x in found.items()])
    for at, (column, rows) in enumerate(found.items() if folded else ()):
        table = _table(findings, groups, [Rows("", rows)], explained=at == 0)
        yield Fold(_title(findings, column), [table], at == 0, _tally(groups, column.key))


def _tally(groups: Sequence[Tested], key: str) -> str:
    counted = groups if groups[0].scope.name else groups[:1]
    verdicts = [x.verdict for g in counted for x in g.scope.differences.values() if x.metric == key]
    kinds: dict[Verdict, str] = {"better": "better", "worse": "worse", _UNCLEAR: "not clear"}
    return listed(f"{verdicts.count(x):,} {word}" for x, word in kinds.items() if x in verdicts)


def _rows(findings: Findings, groups: Sequence[Tested], key: str, words: Words) -> list[Row]:
    others = findings.systems[1:]
    groups = [group for group in groups if (others[0], key) in group.scope.differences]
    ends = [x for group in groups for name in others for x in group.widened[name, key]]
    centres = [g.scope.differences[name, key].difference for g in groups for name in others]
    axis = Axis.over([0, *ends, *centres])
    rows: list[Row] = []
    for group in groups:
        for name in others:
            one, scope = group.scope.differences[name, key], group.scope
            size = words.say(scope.label_for(one.users, key).removeprefix(scope.name))
            label = Cell(scope.name + size) if name == others[0] else Cell()
            rows.append(
                [
                    label,
                    *[Cell(name, system=name)] * (len(others) > 1),
                    number(one.baseline_mean),
                    number(one.mean),
                    *_drawn(one, group.widened[name, key], axis),
                ]
            )
    return rows


def _drawn(one: Difference, wide: Interval, axis: Axis) -> list[Cell]:
    strokes = [
        axis.stroke("zero", 0),
        axis.stroke("thin", *wide),
        axis.stroke("thick", one.low, one.high),
        axis.stroke("dot", one.difference),
    ]
    kind = _tone(one.verdict)
    verdict = one.verdict + " †" * (not _agrees(one, wide))
    return [Cell(kind=kind, strokes=strokes), Cell(with_interval(one)), Cell(verdict, kind)]


def _agrees(one: Difference, wide: Interval) -> bool:
    return (wide.low <= 0 <= wide.high) == (one.verdict == _UNCLEAR)


def _table(
    findings: Findings, groups: Sequence[Tested], rows: Sequence[Rows], explained: bool = True
) -> Listing:
    baseline, *others = findings.systems
    level = percent(findings.method.confidence)
    tests = [(x, g.widened[at]) for g in groups for at, x in g.scope.differences.items()]
    legend = f"The bar is the {level} interval, and the upright line is 0."
    if any(wide.high > one.high for one, wide in tests):
        legend += (
            " The thin line widens the bar for the number of tests, as the verdict does: a "
            "difference is clear where that too misses 0."
        )
    legend *= explained
    ends = (row[-1] for group in rows for row in group.rows)
    if any(isinstance(cell, Cell) and cell.text.endswith("†") for cell in ends):
        legend += " † The verdict is the permutation test's, and the interval is Student's t."
    names = ["system", "baseline", "mean"] if len(others) > 1 else [baseline, others[0]]
    header = ["", *names, "", difference_title(findings.method.confidence), ""]
    return Listing(header, "l" * (len(names) - 1) + "rrpwv", rows, legend)
