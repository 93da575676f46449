"""Compressed files, unpacked as they are read."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from rankgauge._core.errors import Error, InputError, printable, quoted
from rankgauge._inputs.files import limits


@contextmanager
def unpacked(path: str, archive: str, name: str) -> Iterator[IO[bytes]]:
    """The content of an archive, whose faults surface as InputError whenever they are met."""
    with archive_faults(archive, name), ExitStack() as stack:
        packed = stack.enter_context(open(path, "rb"))
        content = stack.enter_context(_open(packed, archive, name))
        yield io.BufferedReader(_Bounded(content, packed, name))


@contextmanager
def archive_faults(archive: str, name: str) -> Iterator[None]:
    """Name what a decompressor raised. Each has its own errors, and zipfile a dozen kinds."""
    try:
        yield
    except (Error, MemoryError, UnicodeError):
        raise
    except Exception as error:
        if isinstance(error, EOFError) or "not a zip file" in str(error):
            fault = f"a truncated {archive} archive: it ends before its data does"
        else:
            fault = f"a damaged or truncated {archive} archive ({printable(str(error)[:100])})"
        raise InputError(f"{name} is {fault}. Download or write it again.") from None


def zip_members(path: str, name: str) -> list[str]:
    """The files in a zip archive, without those that macOS adds."""
    import zipfile

    with archive_faults("zip", name), zipfile.ZipFile(path) as archive:
        return _members(archive.namelist())


def _members(names: list[str]) -> list[str]:
    return [n for n in names if not n.endswith(("/", ".DS_Store")) and "__MACOSX/" not in n]


def _open(packed: IO[bytes], archive: str, name: str) -> IO[bytes]:
    if archive == "gzip":
        import gzip

        return cast(IO[bytes], gzip.GzipFile(fileobj=packed))
    if archive == "zstd":
        return io.BufferedReader(_Zstd(packed))
    if archive == "bzip2":
        import bz2

        return bz2.BZ2File(packed)
    if archive == "xz":
        import lzma

        return lzma.LZMAFile(packed)
    import zipfile

    folder = zipfile.ZipFile(packed)
    members = _members(folder.namelist())
    if len(members) != 1:
        shown = ", ".join(map(quoted, members[:5])) or "nothing"
        raise InputError(
            f"{name} is a zip archive of {len(members):,} files ({shown}). Unpack it, and give "
            "the file to read."
        )
    return folder.open(members[0])


class _Bounded(io.RawIOBase):
    """Stops an archive that expands beyond reason: truth is held in memory, however it came."""

    def __init__(self, content: IO[bytes], packed: IO[bytes], name: str) -> None:
        self._content, self._packed, self._name = content, packed, name
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._content.read(min(len(buffer), limits.MIB))
        self._size += len(piece)
        if self._size > max(limits.EXPANSION_FROM_BYTES, limits.EXPANSION * self._packed.tell()):
            raise InputError(
                f"{self._name} expands to more than {limits.EXPANSION} times its size, the limit "
                "for an archive. If that is right, unpack it and give the plain file."
            )
        buffer[: len(piece)] = piece
        return len(piece)


class _Zstd(io.RawIOBase):
    """zstandard's own reader takes a truncated frame for the end of the file; this one does not."""

    _STEP = 1024  # of packed bytes, which zstd can expand some 30,000 times

    def __init__(self, packed: IO[bytes]) -> None:
        import zstandard

        self._packed = packed
        self._decompressor = zstandard.ZstdDecompressor()
        self._frame = self._decompressor.decompressobj()
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            ended = self._frame.eof
            piece = (self._frame.unused_data if ended else b"") or self._packed.read(self._STEP)
            if not piece:
                if ended:
                    return 0
                raise EOFError
            if ended:
                self._frame = self._decompressor.decompressobj()
            self._ready = memoryview(self._frame.decompress(piece))
        count = min(len(buffer), len(self._ready))
        buffer[:count] = self._ready[:count]
        self._ready = self._ready[count:]
        return count
