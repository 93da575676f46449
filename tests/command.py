"""Running the command in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from rankgauge._cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def rankgauge(*arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]), pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return Ran(end.value.code, *(stream.buffer.getvalue().decode() for stream in streams))
