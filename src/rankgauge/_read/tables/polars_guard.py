"""Import Polars only where it is safe: once started, its threads do not survive a fork."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rankgauge._core.errors import ConfigError

_FORKED_WITHOUT_EXEC = 0x40  # among a Linux process's flags


def require_polars(name: str) -> Any:
    """Return the module, or refuse to read the input `name` where Polars would hang."""
    if _inherited:
        raise ConfigError(
            f"{name} needs Polars, which hangs in a process that was forked after Polars was "
            'used. Start workers with multiprocessing.get_context("spawn"), or pass lists, '
            "dicts, arrays or pandas tables."
        )
    import polars

    return polars


def _has_started(process: int) -> bool:
    """Say whether Polars' threads run in a process. Where that cannot be seen, they may."""
    names = []
    for thread in Path(f"/proc/{process}/task").glob("*/comm"):
        with suppress(OSError):
            names.append(thread.read_bytes())
    return not names or any(re.match(rb"polars-\d|tokio|async-exec", name) for name in names)


def _was_forked_before_this_import() -> bool:
    if "polars" not in sys.modules or not os.path.exists("/proc/self/stat"):
        return False
    flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    forked = bool(flags & _FORKED_WITHOUT_EXEC)
    return forked and not _has_started(os.getpid()) and _has_started(os.getppid())


def _before_fork() -> None:
    global _started
    _started = "polars" in sys.modules and _has_started(os.getpid())


def _in_child() -> None:
    global _inherited
    _inherited = _inherited or _started


_started = False
_inherited = _was_forked_before_this_import()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
