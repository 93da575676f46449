"""A report as one HTML page, with no script and nothing to fetch."""

from importlib.resources import files
from itertools import count
from typing import Any

from rankgauge._core.errors import missing_extra, printable
from rankgauge._show.report.charts import Chart
from rankgauge._show.report.figures import figure, svg
from rankgauge._show.report.sections import Report
from rankgauge._show.text import warnings_first
from rankgauge._show.writers import html_table
from rankgauge._version import __version__

try:
    from jinja2 import Environment, StrictUndefined
except ImportError:
    raise missing_extra("A report", "report") from None


def page(report: Report) -> str:
    numbers = count(1)

    def picture(chart: Chart) -> str:
        return svg(figure(chart, report.systems), f"chart{next(numbers)}")

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    folder = files("rankgauge._show.report")
    return environment.from_string((folder / "page.html").read_text("utf-8")).render(
        report=report,
        notes=warnings_first(report.notes),
        css=(folder / "page.css").read_text("utf-8"),
        picture=picture,
        table=html_table,
        version=__version__,
    )


def _shown(value: Any) -> Any:
    """Write out the control codes in text. What is marked as HTML is of a subclass, and passes."""
    return printable(value) if type(value) is str else value
