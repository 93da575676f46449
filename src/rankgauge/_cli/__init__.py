"""The rankgauge command. It is thin: whatever it does, Python can do too."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from rankgauge._cli.compare import compare
from rankgauge._cli.evaluate import evaluate
from rankgauge._cli.explain import explain
from rankgauge._cli.metrics import metrics
from rankgauge._core.errors import DataWarning, Error, printable
from rankgauge._core.kernels import backend
from rankgauge._version import __version__


@click.group(
    commands=[evaluate, compare, explain, metrics],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message=f"rankgauge %(version)s ({backend()} backend)")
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
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the commands print notes themselves
        warnings.showwarning = _show_warning
        sys.exit(_outcome(arguments))


def _outcome(arguments: Sequence[str] | None) -> int:
    try:
        return command.main(arguments, "rankgauge", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return 2
    except Error as error:
        click.echo("Error: " + "\n".join(map(printable, str(error).split("\n"))), err=True)
        return 2
    except (click.Abort, KeyboardInterrupt):
        return 130
    except SystemExit:  # click's answer to a closed pipe, whose code 1 would read as a failed gate
        return 141
    except Exception:
        import traceback

        traceback.print_exc()
        click.echo("This is a bug in rankgauge. Please report it with the lines above.", err=True)
        return 3


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"! {printable(str(message))}", err=True)
