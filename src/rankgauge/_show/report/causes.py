"""Where a difference comes from: as a sentence, and as tables whose rows add up to it."""

from collections.abc import Sequence

from rankgauge._core.errors import printable
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.significance import Difference
from rankgauge._show.comparison import metric_title
from rankgauge._show.document import Findings
from rankgauge._show.report.material import Cause, Division, Part
from rankgauge._show.report.parts import Axis, Cell, Fold, Listing, Remark, Row, Rows, Section
from rankgauge._show.report.words import Words, bold, share
from rankgauge._show.text import difference_title, number, signed, with_bounds

_TITLES = {
    "served": "By {units}: who has a list",
    "history": "By {units}: rows in train",
    "segment": "By {units}: segment",
    "outcome": "By {units}: gains and losses",
    "found": "By hits: which system has them",
    "popularity": "By items: popularity in train",
    "category": "By items: category",
    "each": "By items: those that moved it most",
}
_THIRDS = {
    "head": "the most popular items (the head, a third of train's rows)",
    "middle": "items of middling popularity",
    "tail": "the least popular items (the tail, a third of train's rows)",
    "not in train": "items that train lacks",
}
_STANDS_OUT = 0.1  # a part's share of the difference must pass its share of the means by this


def why(
    findings: Findings, causes: Sequence[Cause], column: MetricDefinition, words: Words
) -> Section:
    baseline, change = findings.systems[0], difference_title(findings.method.confidence)
    folds: list[Fold] = []
    for cause in causes:
        one = findings.scopes[0].differences[cause.system, column.key]
        parts = [part for division in cause.divisions for part in division.parts]
        ends = [x for part in parts for x in (part.difference, *(part.interval or ()))]
        axis = Axis.over([0, *ends])
        groups = [
            Rows(
                _TITLES[division.kind].format(units=words.units),
                [_row(part, one, axis, column.higher_is_better) for part in division.parts],
            )
            for division in sorted(cause.divisions, key=lambda one: [*_TITLES].index(one.kind))
        ]
        header = ["", baseline, cause.system, "", change, "share"]
        blocks: list[Remark | Listing] = [
            Remark(main_cause(cause, one, baseline, words)),
            Listing(header, "lrrpws", groups),
        ]
        aside = f"{signed(one.difference)}, {one.verdict}"
        folds.append(Fold(f"{cause.system} against {baseline}", blocks, not folds, aside))
    text = (
        f"The difference in {metric_title(column)}, divided. Under each heading the rows add up to "
        "the two means and to the whole difference, so a share passes 100% where others pull the "
        "other way. These intervals are not corrected for their number."
    )
    if len(causes) < len(findings.systems) - 1:
        text += f" These are the best {len(causes)} systems; why() divides any other."
    return Section("Causes", "Where does the difference come from?", text, folds)


def main_cause(cause: Cause | None, one: Difference, baseline: str, words: Words) -> str:
    """Name what carries at least half of a clear difference, or say that nothing does."""
    new, old = bold(one.system), bold(baseline)
    if not one.wins and not one.losses:
        return f"{new} and {old} score the same for every {words.user}."
    counts = f"for {words.count(one.wins)}, and worse for {one.losses:,}."
    if cause is None or one.verdict == "no clear difference":
        return f"{new} is better than {old} {counts}"
    change = f"the gain of {new} over {old}"
    if one.verdict == "worse":
        change = f"the loss of {new} to {old}"
    for name, (n, part) in cause.unserved.items():
        if part / one.difference >= 0.5:
            who = f"the {words.count_units(n)} ({share(n, cause.n_lists)})"
            return f"{_most(part, one, change)} {who} that {bold(name)} has no list for."
    found = [
        (_excess(part, one), _named(division, part, words), part.difference, _weight(part, one))
        for division in cause.divisions
        if division.kind not in ("served", "outcome", "found")
        for part in division.parts
        if not part.is_rest and part.difference / one.difference >= 0.5
    ]
    excess, source, part, weight = max(found, default=(0.0, "", 0.0, 0.0))
    if excess >= _STANDS_OUT:
        source += f", where {share(weight, 1)} of the two systems' scores lie"
        return f"{_most(part, one, change)} {source}. It is better {counts}"
    for division in (division for division in cause.divisions if division.kind == "found"):
        part, source = division.parts[0].difference, "where it ranks the hits that both have"
        if part / one.difference < 0.5:
            part = one.difference - part
            source = "which relevant items it finds, not from the order of the hits that both have"
        return f"{_most(part, one, change)} {source}. It is better {counts}"
    if all(division.kind in ("served", "outcome") for division in cause.divisions):
        return f"{new} is better than {old} {counts}"
    return f"No one group stands out in {change}. It is better {counts}"


def _most(part: float, one: Difference, change: str) -> str:
    if part / one.difference > 1 - 1e-9:
        return f"All of {change}{', and more,' * (part / one.difference > 1.005)} comes from"
    return f"Most of {change}, {share(part, one.difference)}, comes from"


def _weight(part: Part, one: Difference) -> float:
    both = one.baseline_mean + one.mean
    return (part.baseline + part.system) / both if both else 0.0


def _excess(part: Part, one: Difference) -> float:
    """A group that holds most of both means will hold most of any difference, which says nothing."""
    due = _weight(part, one)
    if (
        part.interval is not None
        and part.interval.low <= due * one.difference <= part.interval.high
    ):
        return 0.0
    return part.difference / one.difference - due


def _named(division: Division, part: Part, words: Words) -> str:
    label = printable(part.label)
    return {
        "history": f"{words.units} with {label.removeprefix('history ')} rows in train",
        "segment": f"the segment {label}",
        "popularity": _THIRDS.get(label, label),
        "category": f"the category {label}",
        "each": f"one item, {label}",
    }[division.kind]


def _row(part: Part, one: Difference, axis: Axis, higher_is_better: bool) -> Row:
    kind = "better" if (part.difference > 0) == higher_is_better else "worse"
    strokes = [axis.stroke("bar", 0, part.difference), axis.stroke("zero", 0)]
    change = signed(part.difference)
    if part.interval is not None:
        strokes.append(axis.stroke("thin", *part.interval))
        change = with_bounds(part.difference, *part.interval)
    # Shares of a difference that may well be 0 are as large as they are meaningless.
    portion = "" if one.verdict == "no clear difference" else share(part.difference, one.difference)
    return [
        Cell(part.label, "quiet" * part.is_rest),
        number(part.baseline),
        number(part.system),
        Cell(kind=kind, strokes=strokes),
        change,
        portion,
    ]
