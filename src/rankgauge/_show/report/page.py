"""A report as one HTML page, with nothing to fetch. Its one script is ours, and holds no data."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import count
from typing import Any

from rankgauge._core.errors import missing_extra, printable
from rankgauge._show.report.charts import Chart
from rankgauge._show.report.figures import figure, svg
from rankgauge._show.report.labels import colour, dash
from rankgauge._show.report.parts import Cell
from rankgauge._show.report.sections import Report
from rankgauge._show.report.words import MARK
from rankgauge._show.text import number, signed
from rankgauge._version import __version__

try:
    from jinja2 import Environment, FunctionLoader, StrictUndefined, Template
except ImportError:
    raise missing_extra("A report", "report") from None


def page(report: Report) -> str:
    numbers, body, script = count(1), report.body(), _source("page.js")

    def picture(chart: Chart) -> str:
        return svg(figure(chart, report.systems, bare=True), f"chart{next(numbers)}", themed=True)

    return _template().render(
        body=body,
        words=body.words,
        sections=[section for section in body.sections if section.blocks],
        places={name: at for at, name in enumerate(report.systems)},
        styles=[(colour(at), dash(at)) for at in range(len(report.systems))],
        css=_source("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        picture=picture,
        version=__version__,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "signed": signed, "cell": _cell, "kind": _kind}
    environment.globals["MARK"] = MARK
    return environment.get_template("page.html")


def _source(name: str) -> str:
    return (files("rankgauge._show.report") / name).read_text("utf-8")


def _cell(cell: Cell | str) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell


def _kind(block: object) -> str:
    return type(block).__name__


def _shown(value: Any) -> Any:
    """Write out the control codes in text. What is marked as HTML is of a subclass, and passes."""
    return printable(value) if type(value) is str else value
