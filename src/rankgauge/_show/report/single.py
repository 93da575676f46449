"""The first screen of one result's report, and the sections that only it has."""

from collections.abc import Iterator, Sequence

from rankgauge._core.errors import printable
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._show.comparison import metric_title
from rankgauge._show.report.material import Missed, Reach
from rankgauge._show.report.parts import Answer, Axis, Cell, Fold, Listing, Row, Rows, Section
from rankgauge._show.report.words import Words, bold, share
from rankgauge._show.result import Means
from rankgauge._show.text import number


def answer(
    means: Means,
    columns: Sequence[MetricDefinition],
    lead: MetricDefinition,
    reach: tuple[Reach, int | None] | None,
    if_served: float | None,
    segments: Sequence[Means],
    words: Words,
) -> Answer:
    """`if_served` is the leading metric among the users who have a list, unless that is all."""
    value, first = number(means.values[lead.key]), ""
    headline = f"{metric_title(lead)} is {value}"
    if means.name:
        headline = f"{bold(means.name)} scores {value} in {metric_title(lead)}"
    if lead.key in means.intervals and means.n_users > 1:
        low, high = map(number, means.intervals[lead.key])
        first = f"Its 95% interval, for other such {words.users}, runs from {low} to {high}."
    sentences = [
        first,
        " ".join(_of_reach(*reach, lead, if_served, words)) if reach else "",
        _extremes(segments, lead),
    ]
    rows: list[Row] = [
        [metric_title(c), number(means.values[c.key]), Cell(means.interval_text(c.key), "quiet")]
        for c in columns
        if c.key in means.values
    ]
    beside = Listing(["", "mean", "95% interval"], "lrr", [Rows("", rows)], kind="means")
    return Answer(headline, [*filter(None, sentences)], beside)


def segments(
    groups: Sequence[Means], columns: Sequence[MetricDefinition], text: str, words: Words
) -> Section:
    folds: list[Fold] = []
    for column in columns:
        key = column.key
        if not (own := [one for one in groups if key in one.intervals]):
            continue
        axis = Axis.over(x for one in own for x in (0, one.values[key], *one.intervals[key]))
        rows: list[Row] = []
        for one in own:
            strokes = [
                axis.stroke("thick", *one.intervals[key]),
                axis.stroke("dot", one.values[key]),
            ]
            picture = Cell(kind="best", strokes=[axis.stroke("zero", 0), *strokes])
            rows.append(
                [
                    one.name,
                    f"{one.n_users:,}",
                    picture,
                    number(one.values[key]),
                    one.interval_text(key),
                ]
            )
        table = Listing(["", words.users, "", "mean", "95% interval"], "lrprr", [Rows("", rows)])
        folds.append(Fold(metric_title(column), [table], not folds))
    return Section("Segments", f"Does it hold for every kind of {words.user}?", text, folds)


def missed(items: Sequence[Missed], k: int | None, words: Words) -> Section:
    axis = Axis(0, max((one.relevant for one in items), default=1))
    rows: list[Row] = [
        [
            Cell(one.title or one.item, tip=one.item * bool(one.title)),
            Cell(
                strokes=[
                    axis.stroke("bar hit", 0, one.hits),
                    axis.stroke("bar no_hit", one.hits, one.relevant),
                ]
            ),
            f"{one.relevant:,.0f}",
            Cell(f"{one.hits:,.0f}", "key hit"),
            Cell(f"{one.relevant - one.hits:,.0f}", "key no_hit"),
        ]
        for one in items
    ]
    table = Listing(["", "", "relevant for", "found for", "missed for"], "lprrr", [Rows("", rows)])
    where = "" if k is None else f" from the top {k:,}"
    text = f"The relevant items that are missing{where} for the most {words.units}."
    return Section("Items", "Which items does it miss?", text, [table] * bool(rows))


def _of_reach(
    reach: Reach, k: int | None, lead: MetricDefinition, if_served: float | None, words: Words
) -> Iterator[str]:
    def some(n: float) -> str:
        return f"{words.count_units(n)} ({share(n, sum(reach))})"

    where = "" if k is None else f" in the top {k:,}"
    yield f"It has a hit{where} for {some(reach.hit)}."
    if reach.no_hit:
        yield f"For {some(reach.no_hit)} it has a list, but no hit."
    if reach.no_list:
        rest = "" if if_served is None else f"; without them, {lead.key} is {number(if_served)}"
        yield f"For {some(reach.no_list)} it has no list{rest}."


def _extremes(groups: Sequence[Means], lead: MetricDefinition) -> str:
    """Name the best and the worst segment, where their intervals keep apart."""
    own = [one for one in groups if lead.key in one.intervals and one.n_users > 1]
    own.sort(key=lambda one: one.values[lead.key])
    if len(own) < 2 or own[0].intervals[lead.key].high >= own[-1].intervals[lead.key].low:
        return ""
    ends = (own[-1], own[0]) if lead.higher_is_better else (own[0], own[-1])
    best, worst = (f"{printable(one.name)} ({number(one.values[lead.key])})" for one in ends)
    return f"By segment, it does best in {best} and worst in {worst}."
