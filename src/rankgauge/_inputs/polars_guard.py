"""Import Polars only where it is safe: its thread pool does not survive a fork."""

import os
import sys
from typing import Any

from rankgauge._errors import ConfigError

_inherited = False


def _after_fork() -> None:
    global _inherited
    _inherited = _inherited or "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def require_polars(name: str) -> Any:
    """Return the module, or refuse to read the input `name` where Polars would hang."""
    if _inherited:
        raise ConfigError(
            f"{name} needs Polars, which hangs in a process that was forked after Polars was "
            'imported. Start workers with multiprocessing.get_context("spawn"), or pass lists, '
            "dicts, arrays or pandas tables."
        )
    import polars

    return polars
