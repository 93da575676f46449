"""Unpack an archive to its very end, or say what is wrong with it."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from rankgauge._core.errors import Error, InputError, printable, quoted

ZIP = (b"PK\x03\x04", b"PK\x05\x06")

_SKIPPABLE = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # how pzstd starts, which xopen does not know
_ZIP_END_BYTES = 22
_STEP = 1 << 16


@contextmanager
def archive_faults(name: str) -> Iterator[None]:
    """Name what a decompressor raised. Each has its own errors, and zipfile a dozen kinds."""
    try:
        yield
    except (Error, MemoryError, UnicodeError):
        raise
    except Exception as error:
        fault = f"a damaged or truncated archive ({printable(str(error)[:100])})"
        if isinstance(error, EOFError):
            fault = "a truncated archive: it ends before its data does"
        raise InputError(f"{name} is {fault}. Download or write it again.") from None


def unpacking(file: io.BufferedReader) -> IO[bytes]:
    """The content of a gzip, zstd, bzip2 or xz file. Any other file is returned as it is."""
    import bz2
    import lzma

    from xopen import xopen

    start = file.peek(6)
    if start.startswith(b"BZh"):
        return io.BufferedReader(_Streams(file, bz2.BZ2Decompressor))
    if start.startswith(b"\xfd7zXZ\0"):
        return io.BufferedReader(_Streams(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)))
    file.raw.name = ""  # type: ignore[attr-defined]  # so that the content decides, not the extension
    return xopen(file, "rb", threads=0, format="zst" if _SKIPPABLE.match(start) else None)


def zip_members(packed: IO[bytes], name: str) -> list[str]:
    """The files in a zip archive, without those that macOS adds."""
    import zipfile

    with archive_faults(name), zipfile.ZipFile(packed) as archive:
        # zipfile reads the last whole archive in a file, and passes over all that is around it.
        packed.seek(-_ZIP_END_BYTES - len(archive.comment), os.SEEK_END)
        ends_here = packed.read(4) == ZIP[1]
        if not ends_here or min((one.header_offset for one in archive.infolist()), default=0):
            raise InputError(
                f"{name} holds more than one zip archive, or other bytes beside one. Zip archives "
                "cannot be joined: give each as a file of its own, in a folder or a glob."
            )
        names = archive.namelist()
    return [n for n in names if not n.endswith(("/", ".DS_Store")) and "__MACOSX/" not in n]


def only_member(packed: IO[bytes], name: str) -> IO[bytes]:
    """The content of a zip archive of one file."""
    import zipfile

    members = zip_members(packed, name)
    if len(members) != 1:
        shown = ", ".join(map(quoted, members[:5])) or "nothing"
        raise InputError(
            f"{name} is a zip archive of {len(members):,} files ({shown}). Unpack it, and give "
            "the file to read."
        )
    return zipfile.ZipFile(packed).open(members[0])


class _Streams(io.RawIOBase):
    """Compressed streams that follow each other, with any zero bytes between them.

    `bz2.open` and `lzma.open` stop in silence at a later stream that is damaged or padded.
    """

    def __init__(self, packed: IO[bytes], decompressor: Callable[[], Any]) -> None:
        self._packed, self._new, self._stream = packed, decompressor, decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._packed.read(_STEP)):
                        return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (data := self._packed.read(_STEP)):
                raise EOFError
            if piece := self._stream.decompress(data, len(buffer)):
                buffer[: len(piece)] = piece
                return len(piece)
