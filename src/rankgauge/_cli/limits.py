"""The flags that hold a metric to a floor or a ceiling."""

import math
from collections.abc import Mapping, Sequence
from itertools import starmap

import click

from rankgauge._cli.flags import F, pair
from rankgauge._core.errors import ConfigError, printable, quoted
from rankgauge._metrics.grammar import parse_all


def limit_flags(function: F) -> F:
    for flag, name, side in ("--max", "ceilings", "above"), ("--min", "floors", "below"):
        text = f"Exit with 1 if the metric is {side} the value; may be repeated."
        function = click.option(flag, name, multiple=True, metavar="METRIC=VALUE", help=text)(
            function
        )
    return function


def read_limits(floors: Sequence[str], ceilings: Sequence[str]) -> list[tuple[str, float, bool]]:
    """Return each limit's metric and value, and whether it is a floor."""
    limits: list[tuple[str, float, bool]] = []
    for flag, texts in ("--min", floors), ("--max", ceilings):
        for text in texts:
            metric, value = pair(flag, text, "ndcg@10=0.3", last=True)
            try:
                limit = float(value)
            except ValueError:
                limit = math.nan
            if not math.isfinite(limit):
                raise ConfigError(
                    f"{flag} is {quoted(text)}, and must end in a number, as in ndcg@10=0.3."
                )
            limits += ((one.key, limit, flag == "--min") for one in parse_all(metric.strip()))
    return limits


def any_broken(limits: Sequence[tuple[str, float, bool]], means: Mapping[str, float]) -> bool:
    """Say on stderr which limits are broken, and return whether any is."""
    from rankgauge._show.gate import Bound

    broken = [one for one in starmap(Bound, limits) if not one.holds(means[one.metric])]
    for one in broken:
        click.echo(printable(f"{one.metric} {one.said_of(means[one.metric])}."), err=True)
    return bool(broken)
