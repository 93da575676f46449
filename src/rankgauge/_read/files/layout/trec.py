"""Two short ways with the text of a TREC file, before it is read as any other table."""

import re

from rankgauge._read.files.layout.header import SAMPLE_ROWS, is_trec

_ID = r"[\w.:/=-]++"
_RUN = rf"{_ID}\1Q0\1{_ID}\1\d++\1-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?\1\2\n"
_QRELS = rf"{_ID}\1\2\1{_ID}\1-?\d\n"
# The first line gives the separator, and the run's tag or the unused column.
_STARTS = {_RUN: rf"(?:\S++\1){{4}}({_ID})\n", _QRELS: r"(Q0|0)\1"}
_PLAIN = [
    re.compile(rf"(?={_ID}([ \t]){start})(?:{line}){{1,{SAMPLE_ROWS}}}", re.ASCII)
    for line, start in _STARTS.items()
]
_ENOUGH = 20  # lines
_WITH_A_QUOTE = re.compile(rb'(?<![^ \t\n])(?!#)[^ \t\n"]*+"[^ \t\n]*+')


def plain_top(head: str) -> tuple[str, str] | None:
    """Return a few lines of a plain run or qrels, as the others show the same, and their separator."""
    for pattern in _PLAIN:
        found = pattern.match(head)
        if found and (found.end() == len(head) or found[0].count("\n") == SAMPLE_ROWS):
            return "".join(found[0].splitlines(keepends=True)[:_ENOUGH]), found[1]
    return None


def looks_like_trec(head: str) -> bool:
    lines = head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    return is_trec([line.split() for line in lines if line.strip() and not line.startswith("#")])


def with_quotes_kept(block: bytes) -> bytes:
    """Quote each word that holds a quote, so that it is read as trec_eval reads it: whole."""
    if b'"' not in block:
        return block
    return _WITH_A_QUOTE.sub(lambda word: b'"' + word[0].replace(b'"', b'""') + b'"', block)
