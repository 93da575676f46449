"""Import Polars only where it is safe: once started, its threads do not survive a fork."""

import os
import sys
import threading
from typing import Any

from rankgauge._core.errors import ConfigError

_PATIENCE = 5.0  # seconds, for what takes a millisecond


def require_polars(name: str) -> Any:
    """Return the module, or refuse to read the input `name` where Polars would hang."""
    global _works
    import polars

    if _works is None:
        frame = polars.DataFrame({"a": [2, 1]})
        trial = threading.Thread(
            target=lambda: frame.sort("a").lazy().unique().collect(), daemon=True
        )
        trial.start()
        trial.join(_PATIENCE)
        _works = not trial.is_alive()
    if not _works:
        raise ConfigError(
            f"{name} needs Polars, which hangs in a process that was forked after Polars was "
            'used. Start workers with multiprocessing.get_context("spawn"), or pass lists, '
            "dicts, arrays or pandas tables."
        )
    return polars


def _after_fork() -> None:
    """Whether the parent had started Polars, or only imported it, shows on trial alone."""
    global _works
    _works = None if "polars" in sys.modules else True


_works: bool | None = True
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
    if "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process():
        _after_fork()  # this worker may have been forked before it imported us
