"""JSON text as values. A fault is an error that names its line."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.files import limits
from rankgauge._read.files.stream import cut_off

# Comment lines and the fences of a pasted code block. No line of JSON can start like this.
SKIPPED = r"[ \t]*(?://|#|```)"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))
_SPACE = re.compile(rf"(?m)(?:^{SKIPPED}[^\n]*+|\n++|[ \t,]++(?!//|#)|[ \t])*+")


class _Repeated(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):  # the last one would win, in silence
        raise _Repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return value


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def check_depth(data: bytes, place: Callable[[int], str]) -> None:
    """Refuse deep nesting before a recursive parser meets it. `place` names a line by its index."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    marks = re.sub(rb'"[^"\n]*+"?', b"", marks)
    depth = 0
    for start in range(0, len(marks), limits.MIB):
        codes = np.frombuffer(marks[start : start + limits.MIB], np.uint8) | 32  # "[" becomes "{"
        depths = depth + np.cumsum((codes == ord("{")).astype(np.int32) - (codes == ord("}")))
        if depths.max() > limits.JSON_DEPTH:
            line = marks.count(b"\n", 0, start + int(np.argmax(depths > limits.JSON_DEPTH)))
            raise InputError(
                f"{place(line)}: JSON is nested more than {limits.JSON_DEPTH} levels deep, which "
                'is the limit. Write {"user": {"item": score}}, or one object to a line.'
            )
        depth = int(depths[-1])


def parsed(text: str, place: Callable[[int], str], *, last: bool = True) -> list[tuple[int, Any]]:
    """Each JSON value in the text, with its offset. `last` says that the file ends here."""
    found = []
    position = _skip(text, 0)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise _explained(error, text, position, place, last) from None
        found.append((position, value))
        position = end + 1 if text[end : end + 2] == "\n{" else _skip(text, end)
    if re.search(r"\\u[dD][89a-fA-F]", text):
        _check_surrogates(text, found, place)
    return found


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _check_surrogates(text: str, found: list[tuple[int, Any]], place: Callable[[int], str]) -> None:
    for position, value in found:
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"{place(text.count(chr(10), 0, position))}: found half of a character, "
                f"{quoted(error.object[error.start])}. Write the file again with whole characters."
            ) from None


def _explained(
    error: Exception, text: str, start: int, place: Callable[[int], str], last: bool
) -> InputError:
    if isinstance(error, _Repeated):
        key = json.dumps(error.args[0], ensure_ascii=False)
        return InputError(
            f"{place(text.count(chr(10), 0, start))}: the JSON that starts here has the key "
            f"{quoted(key[1:-1])} twice in one object. Keep one of them."
        )
    at = error.pos if isinstance(error, json.JSONDecodeError) else start
    why = error.msg if isinstance(error, json.JSONDecodeError) else "a number or nesting too large"
    end = len(text.rstrip())
    # A value that is cut short fails at the end, or at the start of its last word or string.
    if last and (
        at >= end or why.startswith("Unterminated") or re.fullmatch(r"[\w.+-]+", text[at:end])
    ):
        stop = quoted(text[max(start, end - 40) : end])
        return cut_off(place(text.count("\n", 0, end)), f"the JSON stops at {stop}")
    line_start = text.rfind("\n", 0, at) + 1
    if line_start == at > start and text[at : at + 1] == "{":
        at -= 1  # the line before did not close its object
        line_start = text.rfind("\n", 0, at) + 1
    near = text[max(line_start, at - 25) : at + 25].split("\n")[0]
    return InputError(
        f"{place(text.count(chr(10), 0, at))}: not valid JSON at {quoted(near)} ({why}). "
        "JSON has double quotes, and no comma before a closing bracket."
    )
