"""Text in any usual encoding and line ending, as blocks of whole lines."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from json import detect_encoding
from typing import IO

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.files import limits
from rankgauge._read.files.source import Source

BLOCK_BYTES = 4 * limits.MIB  # some 100,000 to 250,000 rows
HEAD_BYTES = 1 << 16
POLARS_BYTES = limits.MIB  # plain Python reads less than this before Polars is imported
POLARS_LOADED_BYTES = 1 << 15

_NARROW = ("utf-8", "windows-1252", "latin-1")  # the last has a letter for every byte
_BEYOND_ASCII = re.compile(rb"(?m)^[\x00-\x09\x0b-\x7f]*+[\x80-\xff].*")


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
    """Yield the file in blocks of UTF-8 lines that end in "\\n". Only its last line may lack one."""
    top = source.head(HEAD_BYTES)
    wide = source.encoding or _wide_encoding(top)
    limit = limits.HELD_BYTES if long_lines else limits.LINE_BYTES
    places = Places(source.name, partial(blocks, source, size, long_lines=long_lines))
    with source.open() as stream:
        if wide or (b"\r" in top and b"\n" not in top):
            pieces = _recoded(stream, wide, size, limit, source.name)
        else:
            pieces = (_pieces if source.packed else _pieces_on_disk)(stream, size, limit)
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
            if not block.isascii():
                block = _as_utf_8(block.replace(codecs.BOM_UTF8, b""), source)
            yield block


def blocks_from(source: Source, skip: int) -> Iterator[bytes]:
    """As `blocks`, without so many lines at the top."""
    for block in blocks(source, BLOCK_BYTES):
        if skip:
            lines = block.split(b"\n", skip)
            skip -= len(lines) - 1
            block = b"" if skip else lines[-1]
        yield block


def is_worth_polars(block: bytes) -> bool:
    """Whether the block is large enough for the fast path to pay."""
    return len(block) >= (POLARS_LOADED_BYTES if "polars" in sys.modules else POLARS_BYTES)


def head(source: Source) -> tuple[str, bool]:
    """Enough lines to tell the file's layout from, and whether they are the whole file."""
    taken: list[bytes] = []
    lines = size = 0
    for block in blocks(source, HEAD_BYTES):
        if (lines >= 20 or size > limits.MIB) and lines:
            return b"".join(taken).decode(), False
        taken.append(block)
        size += len(block)
        lines += len(list(islice(re.finditer(rb"(?m)^[ \t]*+[^#\n]", block), 20)))
        if size > limits.LINE_BYTES and not lines:
            raise InputError(
                f"{source.name} is empty but for blank lines and comments, as far as its first "
                f"{limits.size(limits.LINE_BYTES)}. Check the step that wrote it."
            )
    return b"".join(taken).decode(), True


def start(source: Source) -> str:
    """The first characters of the file, however long its lines are."""
    data = source.head(HEAD_BYTES)
    encoding = source.encoding or _wide_encoding(data) or "utf-8"
    return data.decode(encoding, "replace").lstrip("\ufeff")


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
    data = np.frombuffer(block, np.uint8)
    if block.endswith(b"\r") or ((data[:-1] == ord("\r")) & (data[1:] != ord("\n"))).any():
        # Python's csv module, misused on Windows, ends its lines with two returns.
        return block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block.replace(b"\r", b"")  # several times faster than replacing the pair


def _as_utf_8(block: bytes, source: Source) -> bytes:
    """Files of two encodings get joined, so a block that is not all UTF-8 is read line by line."""
    from bs4.dammit import UnicodeDammit

    def recoded(line: re.Match[bytes]) -> bytes:
        read = UnicodeDammit(line[0], encodings)
        if source.legacy and read.original_encoding == _NARROW[-1] != encodings[1]:
            raise InputError(
                f"{source.name}: {quoted(read.unicode_markup)} is neither UTF-8 nor {source.legacy}. "
                "Name its encoding, or write it again as UTF-8."
            )
        if read.original_encoding != "utf-8" and not source.legacy:
            source.account.encoding = _NARROW[1]
        return str(read.unicode_markup).encode()

    encodings = (
        ("utf-8", codecs.lookup(source.legacy).name, _NARROW[-1]) if source.legacy else _NARROW
    )
    if UnicodeDammit(block, _NARROW).original_encoding == "utf-8":
        return block
    return _BEYOND_ASCII.sub(recoded, block)


def _wide_encoding(start: bytes) -> str | None:
    encoding = detect_encoding(start)
    return None if encoding.startswith("utf-8") else encoding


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
            f"{name} was read as {str(wide).upper()} text, but is cut off or damaged "
            f"({getattr(error, 'reason', error)}). Write it again, best as UTF-8."
        ) from None
    finally:
        text.close()
