"""The HTML report: its flag, and the page of one result."""

from typing import Any

import click

from rankgauge._api.evaluate import Evaluator
from rankgauge._api.result import Result
from rankgauge._core.errors import ConfigError

no_ids_flag = click.option(
    "--no-ids", is_flag=True, help="Leave users' and items' ids and names out of an HTML report."
)


def check_no_ids(no_ids: bool, form: str) -> None:
    if no_ids and form != "html":
        raise ConfigError(
            "--no-ids belongs to the HTML report, and other formats name an id in some notes. "
            "Add -o report.html or --format html, or leave it out."
        )


def result_page(
    result: Result, evaluator: Evaluator, name: str, rankings: Any, by: Any, ids: bool
) -> str:
    """The command still has the inputs, so its page can show whole lists and histories."""
    from rankgauge._api.report.result import result_report
    from rankgauge._api.why.sources import Sources
    from rankgauge._show.report.page import page

    sources = Sources({name: rankings}, evaluator._plan, evaluator._users)
    return page(result_report(result, by, name, ids, sources))
