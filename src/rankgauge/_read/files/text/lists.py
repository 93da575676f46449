"""Lists that were written into one cell of text, by Python, NumPy, Spark or for Kaggle."""

import json
import re
from functools import partial
from typing import Any

BRACKETS = "["  # in place of a delimiter: the cell is a literal, such as "[1, 2]"
ANY = "?"  # in its place too: the first cells were single items, so any usual one may come
NATIVE = ""  # and: the cells are lists already
PADDING_ID = "-1"

_LITERAL = re.compile(
    r"(?:c|list|vector|seq|arraybuffer|arrayseq|wrappedarray)\(.*\)|"  # as R and Scala write them
    r"(?:[\w.]*(?:array|tensor|set|list)\()?\[.*\](?:, *\w+=.*)?\)?|\{.*\}|\([^,]*+,.*\)|\(\)|set\(\)",
    re.DOTALL | re.IGNORECASE,
).fullmatch
_STRING = r"""[bu]?'(?:[^'\\]++|\\.)*+'|[bu]?"(?:[^"\\]++|\\.)*+\""""
_IS_STRING = re.compile(_STRING).fullmatch
# Split by this and joined again, np.int64(7) is 7, and whatever is inside a string stays.
_SCALAR = re.compile(rf"({_STRING})|\b(?:np|numpy)\.\w+\(({_STRING}|[^()]*)\)")
_WRAPPER = re.compile(r"[\w.]+\((\[.*\])(?:, *\w+=.*)?\)", re.DOTALL).fullmatch
_FLOAT = re.compile(
    r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|[0-9]+e[-+][0-9]+|inf)|nan|NaN"
).fullmatch
_INTEGER = re.compile("0|-?[1-9][0-9]{0,30}").fullmatch
_CLOSER = {"[": "]", "(": ")", "{": "}"}
_COLON = object()

# Values that JSON, given its own quotes, reads as `_value` does, and the usual ways to hold them.
_PLAIN = (
    r"""(?:'[^'"\\\x00-\x1f]*+'|"[^'"\\\x00-\x1f]*+"|"""
    r"(?:0|-?[1-9][0-9]{0,30}+|-0(?=\.))(?:\.[0-9]++)?+(?:e[-+][0-9]++)?+)"
)
_PAIR = rf"(?:\({_PLAIN}, ?{_PLAIN}\)|\[{_PLAIN}, ?{_PLAIN}\])"
# These are slow to compile, and most files have no lists.
_IS_FLAT = partial(re.fullmatch, rf"\[ *+{_PLAIN}(?:(?:, {_PLAIN})++|(?:[ \n]++{_PLAIN})*+) *+\]")
_IS_PAIRS = partial(re.fullmatch, rf"\[{_PAIR}(?:, ?{_PAIR})*+\]")
_IS_DICT = partial(re.fullmatch, rf"\{{{_PLAIN}: ?{_PLAIN}(?:, ?{_PLAIN}: ?{_PLAIN})*+\}}")
_PLAIN_VALUES = re.compile(r"""[-0-9][-+.e0-9]*+|'[^']*+'|"[^"]*+\"""").findall


class Unfinished(ValueError):
    """A list whose end is missing."""


class Unordered(list[Any]):
    """The members of a set."""


def is_literal(cell: str) -> bool:
    """Whether the cell is written as a list, a tuple, a set or a dict."""
    if not cell.endswith(("]", ")", "}")):
        return False
    # Windows writes a GUID in braces, and that is one id.
    return bool(_LITERAL(cell)) and not re.fullmatch(r"\{[0-9A-Fa-f-]{36}\}", cell)


def split(cell: str, delimiter: str) -> list[Any] | dict[Any, Any]:
    """Read one cell, or raise a ValueError that says why it is not a list."""
    if not cell:
        return []
    if delimiter == BRACKETS:
        return _literal(cell)
    if delimiter == ANY:
        delimiter = next((one for one in ",;|" if one in cell), " ")
    parts = cell.split() if delimiter == " " else [p.strip() for p in cell.split(delimiter)]
    return [None if part in ("", PADDING_ID) else part for part in parts]


def _literal(cell: str) -> list[Any] | dict[Any, Any]:
    if cell.startswith("[") and cell.count("[") == 1 and "{" not in cell:
        # Most cells are JSON but for their quotes, and its parser is by far the fastest at hand.
        simple = cell if '"' in cell or "\\" in cell else cell.replace("'", '"')
        if '"' in simple or "e" not in simple.lower():  # a bare 12e45 is an id
            try:
                return list(json.loads(simple))
            except ValueError:
                pass
    if cell in ("set()", "character(0)", "integer(0)"):
        return []
    if wrapped := _WRAPPER(cell):
        cell = wrapped[1]
    elif called := re.fullmatch(r"(?s)\w+\((.*)\)", cell):
        cell = f"[{called[1]}]"
    if "np." in cell or "numpy." in cell:
        cell = "".join(filter(None, _SCALAR.split(cell)))
    return _usual(cell) or _parse(cell)


def _usual(cell: str) -> list[Any] | dict[Any, Any] | None:
    """A shortcut past `_parse` for plain values: in a list, in pairs or in a dict."""
    flat = _IS_FLAT(cell)
    if not (flat or _IS_PAIRS(cell) or _IS_DICT(cell)):
        return None
    values: list[Any] = json.loads("[" + ",".join(_PLAIN_VALUES(cell)).replace("'", '"') + "]")
    if flat:
        return values
    pairs = list(zip(values[::2], values[1::2], strict=True))
    if cell.startswith("["):
        return pairs
    by_key = dict(pairs)
    return by_key if len(by_key) == len(pairs) else None


def _parse(cell: str) -> list[Any] | dict[Any, Any]:
    outside = re.sub(_STRING, "", cell)
    word = r"[^\s,:\[\](){}]" if "{" in outside else r"[^\s,\[\](){}]"
    # Where commas separate, a bare item may hold spaces: Spark writes [The Matrix, Up].
    bare = f"{word}++(?: ++{word}++)*+" if "," in outside else f"{word}++"
    stack: list[tuple[str, list[Any]]] = [("", [])]
    for token in re.findall(rf"{_STRING}|{bare}|[^\s,]", cell):
        if token in _CLOSER:
            if len(stack) > 3:
                raise ValueError("whose lists are nested too deeply")
            stack.append((_CLOSER[token], []))
        elif token in ("]", ")", "}"):
            closer, members = stack.pop()
            if token != closer:
                raise ValueError("whose brackets do not match")
            stack[-1][1].append(_closed(members, closer, inner=len(stack) > 1))
        else:
            stack[-1][1].append(_COLON if token == ":" else _value(token))
    values = stack[0][1]
    if len(stack) > 1:
        raise Unfinished("whose bracket never closes")
    if len(values) != 1 or not isinstance(values[0], list | dict):
        raise ValueError("which is not a list like the other cells of its column")
    return values[0]


def _closed(members: list[Any], closer: str, *, inner: bool) -> Any:
    if _COLON in members:
        keys, colons, values = members[::3], members[1::3], members[2::3]
        simple = all(isinstance(key, str | int | float) for key in keys) and _COLON not in values
        if not simple or len(members) % 3 or any(colon is not _COLON for colon in colons):
            raise ValueError("which is not a dict of items and numbers")
        if len(set(keys)) < len(keys):
            raise ValueError("which holds a key twice")
        return dict(zip(keys, values, strict=True))
    if inner:
        return tuple(members)
    return Unordered(members) if closer == "}" and members else members


def _value(token: str) -> Any:
    if _IS_STRING(token):
        text = token.lstrip("bu")[1:-1]
        if "\\" not in text:
            return text
        try:
            return re.sub(r"\\(?:x..|u.{4}|U.{8}|[nrt\\'\"])", _unescaped, text)
        except UnicodeError:
            raise ValueError("which holds a broken escape") from None
    if token in ("...", "\u2026") or token.endswith("..."):
        raise ValueError('which was shortened with "..." when it was written, as NumPy does')
    if token in ("None", "null", "<NA>"):
        return None
    if _INTEGER(token):
        return int(token)
    return float(token) if _FLOAT(token) else token


def _unescaped(match: re.Match[str]) -> str:
    return match[0].encode("ascii").decode("unicode_escape")
