"""A report, and the sections that a result's and a comparison's have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from pathlib import PurePath

from rankgauge._core.errors import counted
from rankgauge._core.rules import Rules, grade_text
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.reference import entry
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._show.comparison import metric_title
from rankgauge._show.report.charts import Chart, Lines, exposure_chart
from rankgauge._show.report.material import Reach
from rankgauge._show.report.parts import (
    Block,
    Body,
    Cell,
    Gallery,
    Listing,
    People,
    Remark,
    Row,
    Rows,
    Section,
    Stroke,
)
from rankgauge._show.report.words import Words, share
from rankgauge._show.text import number, warnings_first

Exposures = Mapping[int | None, Mapping[str, Exposure]]  # by cutoff, and then by system


@dataclass(frozen=True)
class Report:
    """`figures` draws the charts and `page` writes the body. Each pays only for its own."""

    systems: Sequence[str]
    charts: Callable[[], Mapping[str, Sequence[Chart]]]  # by the title of their section
    body: Callable[[], Body]


def facts(size: str, inputs: Mapping[str, str]) -> list[str]:
    """Return what stands under the title: how many users, which truth, and today's date."""
    name = (inputs.get("the truth") or inputs.get("truth", "truth")).partition(": ")[0]
    name = PurePath(name).name
    return [size, *[f"truth: {name}"] * (name != "truth"), date.today().isoformat()]


def warnings(notes: Sequence[Note], coded: Sequence[Mapping[str, Note]], words: Words) -> list[str]:
    """Return the gist of what could overturn the answer. `coded` has each system's own notes.

    Sampling and a fallback do not warn whoever chose them, but the page's reader did not.
    """
    fallbacks = tuple(own["fallback"].message for own in coded if "fallback" in own)
    lines = [words.gist(note.message) for note in notes if note.warns]
    if any("sampled" in own for own in coded):
        lines.insert(
            0, "The metrics are sampled, so they run high and can reverse an order of systems."
        )
    return lines + [words.gist(x.message, 2) for x in notes if x.message.endswith(fallbacks)]


def reach(by_system: Mapping[str, Reach], k: int | None, words: Words) -> Section:
    where = "" if k is None else f" in the top {k:,}"
    names = [f"a hit{where}", "a list, but no hit", "no list", "nothing relevant"]
    n = 4 if any(one.nothing_relevant for one in by_system.values()) else 3
    rows: list[Row] = []
    for name, one in by_system.items():
        ends = [100 * x / sum(one) for x in accumulate(one, initial=0.0)]
        strokes = [Stroke(f"bar {x}", *ends[at : at + 2]) for at, x in enumerate(Reach._fields)]
        counts = [
            Cell(f"{x:,.0f} ({share(x, sum(one))})", f"key {kind}")
            for x, kind in zip(one[:n], Reach._fields, strict=False)
        ]
        rows.append([_name(name, by_system), Cell(strokes=strokes), *counts])
    table = Listing(["", "", *names[:n]], "lp" + "r" * n, [Rows("", rows)])
    text = f"The {words.units} in the means, by how far a system gets with them."
    return Section("Reach", f"How many {words.units} get nothing?", text, [table] * bool(rows))


def people(table: People, n: int, words: Words) -> Section:
    question, ends = f"Which {words.units} fare best, and which worst?", "scored highest and lowest"
    if len(table.systems) > 1:
        question, ends = f"Which {words.units} gained and lost most?", "gained and lost most"
    shown = len(table.people)
    text = f"All {words.count_units(n)}, in {table.metric}."
    if shown < n:
        text = f"Of {words.count_units(n)}, the {shown:,} that {ends} in {table.metric}."
    if table.people and table.people[0].lists:
        text += " Open a row to see what was listed, and what was relevant."
    return Section(words.units.capitalize(), question, text, [table] * bool(shown))


def segments_text(n_shown: int, n: int, by_history: bool, words: Words) -> str:
    text = f"The same metrics in {counted(n, 'group')} of {words.users}"
    if by_history:
        text += ", by their number of rows in train"
    return text + "." + f" These are the {n_shown} largest." * (n_shown < n)


def over_k(charts: Sequence[Lines]) -> Section:
    text = "Each metric as it is defined here, by cutoff. Dots mark those that were asked for."
    return Section("Metrics over k", "Does the cutoff matter?", text, _gallery(charts))


def spread(charts: Sequence[Lines], words: Words) -> Section:
    text = (
        f"A mean can hide that most {words.units} get nothing: a line that starts at 20% leaves 80% "
        "of them at the lowest value."
    )
    question = "What lies behind the means?"
    return Section(f"Spread over {words.units}", question, text, _gallery(charts))


def exposure(exposures: Exposures) -> Section:
    groups = []
    for k, by_system in exposures.items():
        rows: list[Row] = []
        for name, one in by_system.items():
            cells = ["-", "-"]
            if one.catalog_size:
                coverage, gini = (BUILTIN[x].formula(one) for x in ("coverage", "gini"))
                cells = [f"{coverage:.1%} of {one.catalog_size:,}", number(gini)]
            rows.append([_name(name, by_system), f"{len(one.counts):,}", *cells])
        groups.append(Rows("Whole lists" if k is None else f"Top {k:,}", rows))
    table = Listing(["", "items shown", "coverage", "gini (lower is more even)"], "lrrr", groups)
    blocks = [*_gallery(exposure_charts(exposures)), *[table] * bool(groups)]
    text = "The sooner a line reaches the top, the fewer items everyone is shown."
    return Section("Catalogue exposure", "How much of the catalogue is shown?", text, blocks)


def exposure_charts(exposures: Exposures) -> list[Lines]:
    return [exposure_chart(by_system, k) for k, by_system in exposures.items()]


def appendix(
    notes: Sequence[Note],
    inputs: Mapping[str, str],
    columns: Sequence[MetricDefinition],
    words: Words,
) -> list[Section]:
    remarks = [Remark(words.note(note.message), note.warns) for note in warnings_first(notes)]
    read = Listing(["input", "how it was read"], "lt", [Rows("", [*inputs.items()])])
    return [
        Section("Notes", "What should I know about the data?", "", remarks),
        Section("Inputs", "What was read, and how?", "", [read] * bool(inputs)),
        Section("Definitions", "What exactly was measured?", "", _definitions(columns, words)),
    ]


def _name(name: str, among: Mapping[str, object]) -> Cell:
    return Cell(name, system=name if len(among) > 1 else None)


def _gallery(charts: Sequence[Lines]) -> list[Block]:
    return [Gallery(charts)] if charts else []


def _definitions(columns: Sequence[MetricDefinition], words: Words) -> list[Listing]:
    metrics = []
    keys: dict[Rules, list[str]] = {}
    for column in columns:
        about = words.say(entry(column.builtin).summary) if column.builtin else ""
        metrics.append([metric_title(column), about, column.definition.replace(",", ", ")])
        keys.setdefault(column.rules, []).append(column.key)
    rules = []
    for own, among in keys.items():
        named = vars(own) | {"min_grade": grade_text(own.min_grade)}
        text = ", ".join(f"{name}={value}" for name, value in named.items() if value is not False)
        rules.append(["every metric" if len(keys) == 1 else ", ".join(among), text])
    return [
        Listing(["metric", "meaning", "definition"], "ltt", [Rows("", metrics)]),
        Listing(["for", "rules"], "lt", [Rows("", rules)]),
    ]
