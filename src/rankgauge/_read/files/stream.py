"""Text in any usual encoding and line ending, as blocks of whole lines."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

from rankgauge._core.errors import InputError
from rankgauge._read.files import limits
from rankgauge._read.files.source import Source

BLOCK_BYTES = 4 * limits.MIB  # some 100,000 to 250,000 rows
HEAD_BYTES = 1 << 16
POLARS_BYTES = limits.MIB  # plain Python reads less than this before Polars is imported
POLARS_LOADED_BYTES = 1 << 15

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Empty(InputError):
    """A file has no rows."""


class LongLine(InputError):
    """A line is over the limit."""


@dataclass(frozen=True)
class Places:
    """Names the lines of a file that is read in blocks.

    Lines are counted only for a message, by reading again, so a chunk need not keep its text.
    """

    name: str
    blocks: Callable[[], Iterator[bytes]]
    first: int = 0  # lines above the first block

    def line(self, index: int, line: int) -> str:
        """Name a line, given its block and its place in that block."""
        before = sum(block.count(b"\n") for block in islice(self.blocks(), index))
        return f"{self.name}, line {self.first + before + line + 1}"

    def row(self, index: int, line_of: Callable[[bytes, int], int], row: int) -> str:
        """Name the line of a block's row, which `line_of` finds within the block."""
        try:
            for block in islice(self.blocks(), index, index + 1):
                return self.line(index, line_of(block, row))
        except (InputError, IndexError):
            pass  # the file has changed since
        return self.name


def blocks(source: Source, size: int, *, long_lines: bool = False) -> Iterator[bytes]:
    """Yield the file in blocks whose lines end in "\\n". Only the file's last line may lack one.

    UTF-16 and UTF-32 come out as UTF-8. Other bytes pass as they are, for `decode` to read.
    """
    top = source.head(HEAD_BYTES)
    wide = _wide_encoding(top)
    limit = limits.HELD_BYTES if long_lines else limits.LINE_BYTES
    places = Places(source.name, partial(blocks, source, size, long_lines=long_lines))
    with source.open() as stream:
        if wide or (b"\r" in top and b"\n" not in top):
            pieces = _recoded(stream, wide, size, limit, source.name)
        else:
            pieces = (_pieces if source.archive else _pieces_on_disk)(stream, size, limit)
        for index, (block, too_long) in enumerate(pieces):
            if b"\0" in block:
                place = places.line(index, block.count(b"\n", 0, block.index(b"\0")))
                raise InputError(
                    f"{place}: found a zero byte, so this is not text, or it is damaged. "
                    "Write it again as CSV, TREC, JSON or Parquet."
                )
            if too_long:
                place = places.line(index, block.count(b"\n", 0, -1))
                raise LongLine(
                    f"{place} is longer than {limits.size(limit)}, the limit for a line. "
                    "Write one row to a line, or use Parquet."
                )
            if b"\r" in block:
                block = _without_returns(block)
            # Files that were joined with cat have a byte-order mark wherever one of them began.
            yield block.replace(codecs.BOM_UTF8, b"") if b"\xef" in block else block


def is_worth_polars(block: bytes) -> bool:
    """Whether the block is large enough for the fast path to pay."""
    return len(block) >= (POLARS_LOADED_BYTES if "polars" in sys.modules else POLARS_BYTES)


def decode(block: bytes) -> str:
    """Read UTF-8, and as Windows-1252 each line that is not."""
    try:
        return block.decode()
    except UnicodeDecodeError:
        return "\n".join(map(_decode_line, block.split(b"\n")))


def head(source: Source) -> tuple[str, bool]:
    """Enough lines to tell the file's layout from, and whether they are the whole file."""
    taken: list[bytes] = []
    lines = size = 0
    for block in blocks(source, HEAD_BYTES):
        if (lines >= 20 or size > limits.MIB) and lines:
            return decode(b"".join(taken)), False
        taken.append(block)
        size += len(block)
        lines += len(re.findall(rb"(?m)^[ \t]*+[^#\n]", block))
        if size > limits.LINE_BYTES and not lines:
            raise InputError(
                f"{source.name} is empty but for blank lines and comments, as far as its first "
                f"{limits.size(limits.LINE_BYTES)}. Check the step that wrote it."
            )
    return decode(b"".join(taken)), True


def start(source: Source) -> str:
    """The first characters of the file, however long its lines are."""
    data = source.head(HEAD_BYTES)
    return data.decode(_wide_encoding(data) or "utf-8-sig", "replace")


def empty(name: str, but: str = "") -> InputError:
    """The error for a file without rows."""
    return Empty(f"{name} is empty{but}. Check the step that wrote it.")


def cut_off(place: str, found: str) -> InputError:
    """The error for a file that ends in the middle of a row."""
    return InputError(
        f"{place}: the last line is cut off: {found}. The file is truncated, or still being "
        "written. Copy or write it again."
    )


def _without_returns(block: bytes) -> bytes:
    import numpy as np

    data = np.frombuffer(block, np.uint8)
    if block.endswith(b"\r") or ((data[:-1] == ord("\r")) & (data[1:] != ord("\n"))).any():
        # Python's csv module, misused on Windows, ends its lines with two returns.
        return block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block.replace(b"\r", b"")  # several times faster than replacing the pair


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "backslashreplace")  # "replace" would make distinct ids equal


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each Latin letter.
    even, odd = start[0:16:2], start[1:16:2]
    for letters, zeros, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        if len(zeros) > 1 and all(letters) and not any(zeros):
            return encoding
    return None


def _pieces(stream: IO[bytes], size: int, limit: int) -> Iterator[tuple[bytes, bool]]:
    while piece := stream.read(size):
        rest = stream.readline(limit)
        yield piece + rest, len(rest) == limit and not rest.endswith(b"\n")


def _pieces_on_disk(stream: IO[bytes], size: int, limit: int) -> Iterator[tuple[bytes, bool]]:
    """As `_pieces`, but looks ahead for the end of the line, which saves copying each block."""
    while True:
        start = stream.tell()
        stream.seek(start + size)
        rest = stream.readline(limit)
        stream.seek(start)
        if not (block := stream.read(size + len(rest))):
            return
        yield block, len(rest) == limit and not rest.endswith(b"\n")


def _recoded(
    stream: IO[bytes], wide: str | None, size: int, limit: int, name: str
) -> Iterator[tuple[bytes, bool]]:
    # Latin-1 carries any bytes through unchanged, so that only the line ends are translated.
    text = io.TextIOWrapper(stream, wide or "latin-1")
    try:
        while piece := text.read(size):
            rest = text.readline(limit)
            too_long = len(rest) == limit and not rest.endswith("\n")
            yield (piece + rest).encode("utf-8" if wide else "latin-1"), too_long
    except UnicodeError as error:
        raise InputError(
            f"{name} starts as {str(wide).upper()} text, but is cut off or damaged "
            f"({getattr(error, 'reason', error)}). Write it again, best as UTF-8."
        ) from None
    finally:
        text.close()
