"""Charts as Matplotlib figures. pyplot is not used, so no window opens and no state is left behind."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

from wcwidth import wcswidth

from rankgauge._core.errors import missing_extra
from rankgauge._show.report.charts import Chart, Intervals, Lines
from rankgauge._show.report.labels import colour, dash, marker, short_labels
from rankgauge._show.report.sections import Report

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
except ImportError:
    raise missing_extra("A report or a plot", "report") from None

_INK, _FAINT = "#1f2937", "#e5e7eb"
_WIDTH, _LETTER, _LINE = 4.4, 0.072, 0.2  # in inches: a chart, and small text
# Users' text is never a formula, whatever dollar signs it holds or the user's own settings say.
_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "color": _INK, "fontsize": 9}


class Figures(list[Figure]):
    """A list that a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        return "".join(svg(figure, f"chart{id(figure)}") for figure in self)


def figures(report: Report) -> Figures:
    """Draw every chart. A figure's label is its section and its title."""
    drawn = Figures()
    for section, charts in report.charts().items():
        for chart in charts:
            drawn.append(figure(chart, report.systems))
            drawn[-1].set_label(f"{section}: {chart.title}")
    return drawn


def figure(chart: Chart, systems: Sequence[str], bare: bool = False) -> Figure:
    """Draw a chart. A bare one leaves its title and legend to the page, where they can wrap.

    Margins are worked out from the text, since Matplotlib's own layout triples the time.
    """
    labels = dict(zip(systems, short_labels(systems, 40), strict=True))
    names = [labels[name] for name in chart.series] if len(systems) > 1 and not bare else []
    per_line = max(1, int((_WIDTH - 0.2) / (0.5 + _LETTER * max(map(wcswidth, names), default=0))))
    top = 0.1 if bare else 0.4 + _LINE * math.ceil(len(names) / per_line)
    bottom = 0.5 + _LINE * chart.x_label.count("\n")
    if isinstance(chart, Intervals):
        left = 0.2 + _LETTER * max(map(wcswidth, short_labels(chart.rows, 24)))
        height = len(chart.rows) * (0.18 + 0.13 * len(chart.series))
    else:
        left, height = 0.6 + _LINE * bool(chart.y_label), 2.0
    whole = top + height + bottom
    paper = "none" if bare else "white"
    drawing = Figure((_WIDTH, whole), facecolor=paper)
    axes = drawing.add_axes(
        (left / _WIDTH, bottom / whole, 1 - (left + 0.25) / _WIDTH, height / whole)
    )
    axes.set(facecolor=paper, axisbelow=True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(colour(0))
    axes.tick_params(length=0, labelsize=9, labelcolor=_INK, pad=4)

    places = [systems.index(name) if len(systems) > 1 else 1 for name in chart.series]
    styles = [
        {"color": colour(at), "marker": marker(at), "markersize": 4.5, "linestyle": dash(at)}
        for at in places
    ]
    if isinstance(chart, Intervals):
        _intervals(axes, chart, styles)
    else:
        _lines(axes, chart, styles)
    title: dict[str, Any] = _TEXT | {"fontsize": 10, "fontweight": "bold"}
    if not bare:
        drawing.text(0.1 / _WIDTH, 1 - 0.22 / whole, short_labels([chart.title], 50)[0], **title)
    axes.set_xlabel(
        chart.x_label, loc="right" if isinstance(chart, Intervals) else "center", **_TEXT
    )
    if names:
        _legend(drawing, names, styles, per_line, 1 - 0.28 / whole)
    return drawing


def svg(drawing: Figure, prefix: str, themed: bool = False) -> str:
    """Write a figure to go inside a page, with text as text and `prefix` before each of its ids.

    A themed one takes the colours of its text and its grid from the page.
    """
    out = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "rankgauge", "savefig.bbox": None}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        drawing.savefig(
            out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    text = out.getvalue()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], flags=re.DOTALL)

    def own(tag: re.Match[str]) -> str:
        bare = re.sub(r' xmlns(:xlink)?="[^"]*"', "", tag[0])
        if themed:
            bare = bare.replace(_INK, "var(--quiet)").replace(_FAINT, "var(--line)")
            bare = re.sub(r"(\.\d\d)\d+(?=[ \n])", r"\1", bare) if "<path" in bare else bare
        return re.sub(r' id="|href="#|url\(#', rf"\g<0>{prefix}-", bare)

    return re.sub(r"<[^>]*>", own, text)


def _intervals(axes: Axes, chart: Intervals, styles: list[dict[str, Any]]) -> None:
    for at, ((name, cells), style) in enumerate(zip(chart.series.items(), styles, strict=True)):
        shift = (at - (len(styles) - 1) / 2) * 0.13 / (0.18 + 0.13 * len(styles))
        ys = [row + shift for row in range(len(cells))]
        for spans, width in ([cell[1:] for cell in cells], 2.2), (chart.widened.get(name, ()), 0.7):
            bounded = [(y, *x) for y, x in zip(ys, spans, strict=False) if math.isfinite(x[0])]
            if bounded:
                axes.hlines(*zip(*bounded, strict=True), color=style["color"], linewidth=width)
        dots: dict[str, Any] = style | {"linestyle": "none"}
        axes.plot([cell[0] for cell in cells], ys, clip_on=False, **dots)
    if chart.differences:
        axes.axvline(0, color=_INK, linewidth=0.9, zorder=1)
        axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set_yticks(range(len(chart.rows)), short_labels(chart.rows, 24), **_TEXT)
    axes.set_ylim(len(chart.rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.grid(axis="x", color=_FAINT)


def _lines(axes: Axes, chart: Lines, styles: list[dict[str, Any]]) -> None:
    for (x, y), style in zip(chart.series.values(), styles, strict=True):
        marked = [at for at, k in enumerate(x) if k in chart.marks]
        way = "steps-post" if chart.steps else "default"
        axes.plot(x, y, markevery=marked, drawstyle=way, linewidth=1.6, clip_on=False, **style)
    if chart.log_x:
        axes.set_xscale("log")
        if max(x[-1] / x[0] for x, _ in chart.series.values()) >= 10:
            axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not chart.steps))
    axes.set_ylim(bottom=min([0, *(y.min() for _, y in chart.series.values())]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_major_formatter(FuncFormatter(_share if chart.shares else _tick))
    axes.set_ylabel(chart.y_label, **_TEXT)
    axes.grid(axis="y", color=_FAINT)


def _legend(
    drawing: Figure, names: list[str], styles: list[dict[str, Any]], per_line: int, y: float
) -> None:
    legend = drawing.legend(
        [Line2D([], [], **style) for style in styles],
        ["?"] * len(names),  # a label that starts with "_" would be dropped here
        loc="upper left",
        bbox_to_anchor=(0.1 / _WIDTH, y),
        ncols=per_line,
        frameon=False,
        fontsize=9,
        borderpad=0,
        borderaxespad=0.2,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.5,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **_TEXT)


def _tick(value: float, _: Any) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{round(value, 12) + 0.0:g}"


def _share(value: float, _: Any) -> str:
    return f"{round(value * 100, 9):g}%"
