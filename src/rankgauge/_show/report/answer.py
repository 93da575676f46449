"""The first screen of a comparison: which system to take, which are level with it, and why."""

import math
from collections.abc import Iterator, Sequence

from rankgauge._core.errors import counted, printable
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.shares import is_sum_over_hits
from rankgauge._show.comparison import metric_title
from rankgauge._show.document import Findings
from rankgauge._show.gate import gate_lines
from rankgauge._show.report.causes import main_cause
from rankgauge._show.report.labels import short_labels
from rankgauge._show.report.material import Cause, Tested
from rankgauge._show.report.parts import Answer, Axis, Cell, Listing, Row, Rows
from rankgauge._show.report.words import Words, bold, listed, share
from rankgauge._show.text import number

_RANKED, _LABEL = 10, 22  # beside the sentences: systems, and the letters of each one's name


def answer(
    findings: Findings,
    columns: Sequence[MetricDefinition],
    causes: Sequence[Cause],
    segments: Sequence[Tested],
    words: Words,
) -> Answer:
    """`columns` are the tested metrics, the leading one first."""
    gate = findings.gate
    lines = [] if gate is None else [*map(words.say, gate_lines(findings.systems[0], gate))]
    failed = gate is not None and bool(gate.failed)
    if not columns:
        sentence = (
            f"There is no metric that can be tested, as none has a value for each {words.user}."
        )
        return Answer("No verdict", [sentence], None, lines, failed)
    lead, baseline = columns[0], findings.systems[0]
    system = challengers(findings, lead)[0]
    one = findings.scopes[0].differences[system, lead.key]
    cause = main_cause(causes[0] if causes else None, one, baseline, words)
    headline = "No fair verdict: the lists differ in depth"
    unfair = f"But {lead.key} has no cutoff, so a longer list alone can win. Compare at one cutoff."
    paragraphs = [[_best(findings, lead), unfair]]
    if fair := [column for column in columns if column.key not in findings.uneven]:
        headline = _headline(findings, fair)
        paragraphs = [
            [_best(findings, lead), *_level(findings, lead, words)],
            [cause, *_among_shared(findings, system, lead, words)],
            [*_other_metrics(findings, fair), *_hidden(findings, segments, system)],
        ]
    sentences = [" ".join(one) for one in paragraphs if one]
    return Answer(headline, sentences, _ranked(findings, lead), lines, failed)


def challengers(findings: Findings, column: MetricDefinition) -> list[str]:
    """Return the systems other than the baseline, the best first."""
    return [name for name in findings.ranking(column) if name != findings.systems[0]]


def _headline(findings: Findings, columns: Sequence[MetricDefinition]) -> str:
    (baseline, *others), lead = findings.systems, columns[0]
    best, *level = findings.leaders[lead.key]
    choice = baseline if baseline in level else best
    disputed = any(choice not in findings.leaders[column.key] for column in columns)
    # With the uncut metrics set aside, one such as judged@10 must not pass for the whole answer.
    partial = bool(findings.uneven) and not is_sum_over_hits(lead)
    disputed |= partial
    if level and choice == baseline and len(others) == 1:
        settled = partial or any(len(findings.leaders[column.key]) == 1 for column in columns)
        where = f" in {lead.key}" * settled
        return f"No clear difference{where} between {bold(others[0])} and {bold(baseline)}"
    if level and choice == baseline:
        return f"Nothing clearly beats {bold(baseline)}" + f" in {lead.key}" * disputed
    text = f"{'Keep' if best == baseline else 'Take'} {bold(best)}"
    if any(code.startswith("protocol") for code in findings.conditions):
        text = f"{bold(best)} leads, but the systems were not measured alike"
    elif disputed:
        text += f", if {lead.key} is what counts"
    elif level:
        text += f"; {bold(level[0])} is" if len(level) == 1 else f"; {len(level)} others are"
        text += " level with it"
    return text


def _best(findings: Findings, lead: MetricDefinition) -> str:
    means, best = findings.ranking(lead), findings.leaders[lead.key][0]
    rival = next(name for name in (findings.systems[0], *means) if name != best)
    metric, gap = f"{metric_title(lead)}: {number(means[best])}", abs(means[best] - means[rival])
    if not findings.between(rival, best, lead.key).difference:
        return f"{bold(best)} and {bold(rival)} have the same {metric}."
    size = f"{share(gap, means[rival])} " if means[rival] > 0 else ""  # a logarithm has no share
    side = "above" if lead.higher_is_better else "below"
    return (
        f"{bold(best)} has the best {metric}, which is {size}{side} the {number(means[rival])} of "
        f"{bold(rival)}."
    )


def _level(findings: Findings, lead: MetricDefinition, words: Words) -> Iterator[str]:
    (best, *level), baseline = findings.leaders[lead.key], findings.systems[0]
    several = len(findings.systems) > 2
    if not level:
        yield "The lead is clear, over every other system." if several else "The lead is clear."
        return
    if several:
        verb = "is" if len(level) == 1 else "are"
        most = 6 if max(map(len, level)) <= _LABEL else 3
        yield f"{listed(map(bold, level), most)} {verb} level with the best."
    order = [*findings.ranking(lead)]
    for name in level:
        if name in findings.seeds and set(order[1 : order.index(name)]) - set(level):
            yield (
                f"{bold(name)} trails a system that is clearly worse, but its own seeds differ too "
                "much to tell; more of them would settle it."
            )
    second = findings.between(level[0], best, lead.key)
    if math.isinf(second.detectable):
        yield f"One {words.user} cannot show a difference."
    elif second.detectable:
        data = words.count(second.users) + " and these seeds" * bool(findings.seeds)
        gap = f"gap between {bold(best)} and {bold(level[0])}" if several else "gap"
        yield f"With {data}, a true {gap} of under {number(second.detectable)} could be missed."
    if baseline in level and findings.scopes[0].differences[best, lead.key].verdict == "better":
        yield (
            f"Tested against {bold(baseline)} alone, {bold(best)} is better; that does not hold once "
            "every pair of systems is allowed for."
        )


def _among_shared(
    findings: Findings, system: str, lead: MetricDefinition, words: Words
) -> Iterator[str]:
    for scope in findings.distinct_scopes[1:]:
        if one := scope.differences.get((system, lead.key)):
            who = "both" if len(findings.systems) == 2 else "all systems"
            outcome = f"{bold(system)} is {one.verdict}"
            if one.verdict == "no clear difference":
                outcome = "the two show no clear difference"
            yield f"Among the {words.count_units(scope.n_valued[lead.key])} that {who} serve, {outcome}."


def _other_metrics(findings: Findings, columns: Sequence[MetricDefinition]) -> Iterator[str]:
    best = findings.leaders[columns[0].key][0]
    first: list[str] = []
    level: list[str] = []
    behind: dict[str, list[str]] = {}
    for column in columns[1:]:
        top, *rest = findings.leaders[column.key]
        if best not in (top, *rest):
            behind.setdefault(top, []).append(metric_title(column))
        else:
            (level if rest else first).append(metric_title(column))
    if first:
        yield f"{bold(best)} is clearly best in {listed(first)}."
    if level and len(findings.systems) == 2:
        yield f"There is no clear difference in {listed(level)}."
    elif level:
        yield f"In {listed(level)}, {'it' if first else bold(best)} shares the lead."
    for at, (name, keys) in enumerate(behind.items()):
        yield f"{'And' if at else 'But'} {bold(name)} clearly beats {bold(best)} in {listed(keys)}."
    if findings.uneven:
        yield f"In {listed(findings.uneven)}, a longer list alone can win, so that is set aside."


def _hidden(findings: Findings, segments: Sequence[Tested], system: str) -> Iterator[str]:
    """Name the segments in which a system loses, where its mean does not show that."""
    overall = findings.scopes[0].differences
    losers = [
        printable(group.scope.name)
        for group in segments
        if any(
            at[0] == system and one.verdict == "worse" and overall[at].verdict != "worse"
            for at, one in group.scope.differences.items()
        )
    ]
    if losers:
        where = counted(len(losers), "segment")
        yield f"The means of {bold(system)} hide a loss in {where}: {listed(losers, 4)}."


def _ranked(findings: Findings, lead: MetricDefinition) -> Listing:
    means, baseline = findings.ranking(lead), findings.systems[0]
    leaders, axis = findings.leaders[lead.key], Axis.over([0, *means.values()])
    shown = [name for at, name in enumerate(means) if at < _RANKED or name == baseline]
    rows: list[Row] = []
    for name, label in zip(shown, short_labels(shown, _LABEL), strict=True):
        standing = "best" if name == leaders[0] else "level" if name in leaders else "behind"
        if name == leaders[0] and means[name] == means[[*means][1]]:
            standing = "level"
        if lead.key in findings.uneven:
            standing = ""
        bar = Cell(kind=standing or "behind", strokes=[axis.stroke("bar", 0, means[name])])
        who = Cell(label, tip=name * (label != name), system=name)
        rows.append([who, bar, number(means[name]), Cell(standing, standing)])
    legend = f"The baseline is {baseline}."
    if len(shown) < len(means):
        legend += f" The overview has all {len(means):,} systems."
    return Listing([], "lprv", [Rows(metric_title(lead), rows)], legend, "ranked")
