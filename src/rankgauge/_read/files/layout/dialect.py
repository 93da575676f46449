"""Split text into records of cells.

The csv module knows neither "::" nor runs of spaces, rejects padding after a quote, and limits a
cell's length through a setting that the whole process shares. So quotes are read here.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from rankgauge._read.files import limits

SPACES = " "  # any run of spaces and tabs
NOTHING = "\0"  # one cell to a line: text never holds this character
PADDING = " \t\xa0"

COMMENT = r"#+(?:[ \t]|$)"  # "#tag" may be an id, so that is left to whoever knows the columns
_IS_COMMENT = re.compile(f"[ \t]*{COMMENT}|[ \t]*```[a-z]*$").match
_QUOTED = r'"((?:[^"]++|"")*+)"'
_ESCAPED = r'"((?:[^"\\\n]++|\\.)*+)"'  # as Spark writes a quote by default


class Unclosed(list[str]):
    """The cells of a line on which a quote opens and never closes."""


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the index of each record's first line, and its cells without their padding.

    Comments, blank lines and lines of bare separators are left out.
    """
    quotes = '"' in text and separator != "::"
    remarks = "#" in text or "`" in text
    padded = separator != SPACES and any(c in text for c in PADDING if c != separator)
    position = resume = 0
    for index, line in enumerate(text.split("\n")):
        start, position = position, position + len(line) + 1
        if index < resume or (remarks and _IS_COMMENT(line)):
            continue
        if quotes and '"' in line:
            cells, end = _with_quotes(text, start, separator)
            resume = index + 1 + text.count("\n", start, end)
        elif separator == SPACES:
            cells = line.replace("\t", " ").split(" ")
            if "" in cells:
                cells = list(filter(None, cells))
        elif padded:
            cells = [cell.strip(PADDING) for cell in line.split(separator)]
        else:
            cells = line.split(separator)
        if any(cells):
            yield index, cells


def whole_records(blocks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """Move the ends of blocks, where needed, so that none falls inside a quoted cell."""
    carried = b""
    for block in blocks:
        block, carried = carried + block, b""
        if separator != "::" and b'"' in block and block.count(b'"') % 2:
            closed = _closed_records(separator).match(block)
            end = closed.end() if closed else 0
            block, carried = block[:end], block[end:]
        if block:
            yield block
        if len(carried) > limits.LINE_BYTES:  # so it is a stray quote, not a cell
            yield from _in_pieces(carried)
            carried = b""
    yield from _in_pieces(carried)


def _in_pieces(lines: bytes) -> Iterator[bytes]:
    """Cut what follows a quote that never closes, so that little is parsed before it is refused."""
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + limits.MIB // 4) + 1 or len(lines)
        yield lines[start:end]
        start = end


def filled(cells: list[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def _with_quotes(text: str, position: int, separator: str) -> tuple[list[str], int]:
    cells: list[str] = []
    unclosed = False
    for match in _cell(separator).finditer(text, position):
        inner, escaped, bare, after = match.groups()
        if escaped is not None:
            cells.append(re.sub(r'\\(["\\])', r"\1", escaped).strip(PADDING))
        elif inner is not None:
            cells.append(inner.replace('""', '"').strip(PADDING))
        elif bare or separator != SPACES:
            cells.append(bare if separator == SPACES else bare.strip(PADDING))
            if cells[-1].startswith('"') and cells[-1].count('"') == 1:
                # Tab-separated files are mostly written without quoting, so there it is a letter.
                unclosed = unclosed or separator != "\t" or not after
        position = match.start(4)
        if after in ("\n", ""):
            break
    return Unclosed(cells) if unclosed else cells, position


@cache
def _cell(separator: str) -> re.Pattern[str]:
    ends, pad = _ends_and_pad(separator)
    trail = "" if separator == SPACES else pad
    return re.compile(f"{pad}(?:{_QUOTED}{trail}|{_ESCAPED}{trail}|([^{ends}]*+))([{ends}]|\\Z)")


@cache
def _closed_records(separator: str) -> re.Pattern[bytes]:
    ends, pad = _ends_and_pad(separator)
    cell = f'{pad}(?:"(?:[^"]++|"")*+"|(?!"))[^{ends}]*+'
    record = f"[ \t]*+#++[ \t][^\n]*+|{cell}(?:(?!\n)[{ends}]{cell})*+"
    return re.compile(f"(?:(?:{record})(?:\n|\\Z))*+".encode())


def _ends_and_pad(separator: str) -> tuple[str, str]:
    ends = " \t\n" if separator == SPACES else re.escape(separator) + "\n"
    return ends, " *+" if separator == "\t" else "[ \t]*+"
