"""What the shell offers after Tab. click completes commands, flags and choices by itself."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from rankgauge._metrics.builtin import BUILTIN


class _Completed(click.types.StringParamType):
    """Text that is taken as it is typed."""

    def __init__(self, offer: Callable[[str], list[CompletionItem]]) -> None:
        self._offer = offer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self._offer(incomplete)


def with_completions(command: click.Command) -> click.Command:
    """Offer paths wherever the help says FILE or DIR and for arguments, and metrics for -m."""
    for parameter in command.params:
        if parameter.type is not click.STRING:
            continue
        is_argument, hint = isinstance(parameter, click.Argument), parameter.metavar or ""
        if parameter.name == "metrics" or (is_argument and command.name == "metrics"):
            parameter.type = _Completed(_metric_names)
        elif is_argument or "FILE" in hint or "DIR" in hint:
            parameter.type = _Completed(lambda typed: [CompletionItem(typed, type="file")])
    return command


def _metric_names(typed: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name in BUILTIN if name.startswith(typed)]
