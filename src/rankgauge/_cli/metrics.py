"""rankgauge metrics"""

import textwrap

import click

from rankgauge._metrics import reference
from rankgauge._metrics.grammar import parse
from rankgauge._show.text import aligned


@click.command()
@click.argument("name", required=False)
def metrics(name: str | None) -> None:
    """List the metrics, or show NAME's formula, parameters and source.

    \b
    Example:
      rankgauge metrics ndcg
    """
    described = reference.metrics()
    if name is None:
        lines = aligned([(one, text.split("\n")[0]) for one, text in described.items()], "ll")
        lines += ["", "Write name[@k][:key=value,...]. For one metric: rankgauge metrics NAME."]
    else:
        name = parse(name).metric.name
        lines = [textwrap.fill(line, 100) for line in f"{name}: {described[name]}".split("\n")]
        lines += ["", "Every metric also takes min_grade=NUMBER and judged_only=true."]
    click.echo("\n".join(lines))
