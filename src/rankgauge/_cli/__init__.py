"""The rankgauge command."""

import errno
import gc
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import click

from rankgauge._cli.commands import Commands
from rankgauge._cli.process import flush_or_drop
from rankgauge._core.errors import DataWarning, Error, printable
from rankgauge._core.kernels import backend, instructions
from rankgauge._version import __version__

_NO_MEMORY = (
    "There is not enough memory for this input. Truth, train, side files and one user's list are "
    "held whole: make them smaller, use fewer --threads, or allow more memory."
)


@click.group(
    commands=Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(
    __version__,
    message=f"rankgauge %(version)s ({backend()} backend), {instructions()} instructions",
)
def command() -> None:
    """Score ranked lists against what people really chose.

    Results go to stdout, and warnings to stderr. The exit code is 0 when all is well, 1 when a gate
    fails, 2 for bad usage or input, and 3 for a bug in rankgauge.

    \b
    Example:
      rankgauge evaluate recs.csv --truth test.csv -m ndcg@10
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command, and exit with the code that the outcome has."""
    if arguments is None:  # the process is ours, and no collection need look at its modules again
        gc.freeze()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the commands print notes themselves
        warnings.showwarning = _show_warning
        code = _outcome(arguments)
    sys.exit(code if flush_or_drop() else max(code, 2))


def _outcome(arguments: Sequence[str] | None) -> int:
    """Python exits with 1 on whatever is not caught, which would read as a failed gate."""
    try:
        run = command.main(arguments, "rankgauge", standalone_mode=False, windows_expand_args=False)
        return run or 0
    except BaseException as error:
        # click makes an Abort of Ctrl-C, but also of any EOFError.
        fault = (error.__cause__ or error) if isinstance(error, click.Abort) else error
        code, message = _ending(fault)
        with suppress(OSError, MemoryError):
            if isinstance(fault, click.ClickException):
                fault.show()
            elif message:
                click.echo(message, err=True)
        return code


def _ending(error: BaseException) -> tuple[int, str]:
    if isinstance(error, click.ClickException):
        return 2, ""
    if isinstance(error, Error):
        return 2, "Error: " + "\n".join(map(printable, str(error).split("\n")))
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return 130, ""
    if isinstance(error, SystemExit):  # click's answer to a closed pipe, and to shell completion
        return 141 if error.code else 0, ""
    if _is_lack_of_memory(error):
        return 2, f"Error: {_NO_MEMORY}"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return 2, printable(f"Error: {place}{error.strerror or error}.")
    import traceback

    lines = "".join(traceback.format_exception(error))
    return 3, f"{lines}This is a bug in rankgauge. Please report it with the lines above."


def _is_lack_of_memory(error: BaseException) -> bool:
    """Under a cap, it may also be a thread's stack or a library that finds no room."""
    if isinstance(error, RuntimeError | ImportError):
        return "can't start new thread" in str(error) or "failed to map segment" in str(error)
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"! {printable(str(message))}", err=True)
