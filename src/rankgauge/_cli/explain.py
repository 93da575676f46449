"""rankgauge explain"""

from typing import Any

import click

from rankgauge._cli.flags import Inputs, format_flag, lone_system, metric_flag, shared_flags
from rankgauge._cli.output import check_outputs, chosen_format, emit, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._core.errors import ConfigError
from rankgauge._show.export import csv_text, json_text

_FORMATS = ("table", "json", "csv", "markdown", "latex")


@click.command()
@lone_system
@metric_flag("The metric to explain, such as ndcg@10.", required=True)
@format_flag(*_FORMATS)
@shared_flags
def explain(
    rankings: str,
    truth: str,
    metrics: tuple[str, ...],
    form: str | None,
    strict: bool,
    output: str | None,
    **flags: Any,
) -> None:
    """Show what other tools would print for RANKINGS, and why.

    \b
    Example:
      rankgauge explain recs.csv --truth test.csv -m ndcg@10
    """
    from rankgauge._api.explain import explain as explained
    from rankgauge._show.writers import as_latex, as_markdown

    if len(metrics) > 1:
        raise ConfigError("explain takes one metric at a time.")
    form = chosen_format(form, output, _FORMATS)
    inputs = Inputs([rankings], truth, flags)
    check_outputs([output], inputs.files)
    with without_panic_text():
        values = explained(
            inputs.rankings[0], truth=inputs.truth, metric=metrics[0], **inputs.options
        )
    say_how_read(values._ours.inputs)
    warn(values._ours.notes.values(), strict)
    if form == "json":
        emit(json_text(values.to_dict()), output)
    elif form in ("markdown", "latex"):
        emit((as_markdown if form == "markdown" else as_latex)(values._document()), output)
    else:
        emit(csv_text(["tool", "value"], values.items()) if form == "csv" else repr(values), output)
