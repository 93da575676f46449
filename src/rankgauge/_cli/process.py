"""What the command does to its own process, and a library must not: signals and descriptors."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any

_ENDING = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]

# Outlives the command only if that dies. Polars aborts when it cannot allocate, past all catching.
_WITNESS = """
import sys
if said := sys.stdin.buffer.read().decode("ascii", "ignore").strip():
    sys.exit(
        f"Error: a compiled library ended the process ({said.splitlines()[0][:120]!a}). There is "
        "not enough memory for this input, or a Parquet or Arrow file is damaged."
    )
"""


class _Ended(BaseException):
    pass


@contextmanager
def cleaning_up_on_signals() -> Iterator[None]:
    """Let a signal unwind the block, so that a draft is removed, and then end the process."""
    received: list[int] = []

    def unwind(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the cleaning short
            raise _Ended

    is_main = threading.current_thread() is threading.main_thread()
    fatal = [one for one in _ENDING if is_main and signal.getsignal(one) == signal.SIG_DFL]
    try:
        for one in fatal:
            signal.signal(one, unwind)
        yield
    finally:
        for one in fatal:
            signal.signal(one, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def without_panic_text() -> Iterator[None]:
    """Drop what Rust prints on descriptor 2 before it raises. Python's own stderr goes on."""
    stderr = sys.__stderr__
    if stderr is None or stderr is not sys.stderr:
        yield
        return
    witness = [sys.executable, "-I", "-S", "-c", _WITNESS]
    with (
        open(os.dup(2), "w", 1, stderr.encoding, stderr.errors) as kept,
        subprocess.Popen(witness, stdin=subprocess.PIPE, start_new_session=True) as reader,
    ):
        assert reader.stdin is not None
        os.dup2(reader.stdin.fileno(), 2)
        try:
            with redirect_stderr(kept):
                yield
        finally:
            os.dup2(kept.fileno(), 2)
            reader.kill()


def flush_or_drop() -> bool:
    """Say whether all output was written. What is left would fail again at exit, with code 120."""
    written = True
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            written = False
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return written
