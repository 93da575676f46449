"""The flag of the HTML report."""

import click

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
