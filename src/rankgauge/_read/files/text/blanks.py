"""Blocks that are mostly blank lines, for each of which a parser would take room and time."""

import re

import numpy as np

_STRIDE = 61  # between the bytes that are looked at; a prime, so as to be out of step with lines


def is_mostly_line_ends(block: bytes) -> bool:
    """Whether its lines are shorter than any row of two cells."""
    return _share(block, b"\n") > 1 / 3


def without_blank_lines(block: bytes, separator: str) -> bytes:
    """The block with the same rows. Between quotes, a blank line may be part of a cell."""
    blank = b" \t" + separator.encode() * (separator in ",;|")
    if _share(block, blank + b"\n#") < 3 / 4 or b'"' in block:
        return block
    lines = rb"\n(?:[%b\n]*\n|[ \t]*+#++(?:[ \t][^\n]*+)?\n)++" % blank
    return re.sub(lines, b"\n", b"\n" + block)[1:]


def _share(block: bytes, among: bytes) -> float:
    sample = np.frombuffer(block, np.uint8)[::_STRIDE].tobytes()
    return 1 - len(sample.translate(None, among)) / len(sample) if len(sample) > 100 else 0
