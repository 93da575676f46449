"""The bytes of one file: unpacked, and readable as often as needed."""

import io
import os
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from rankgauge._core.errors import Error, InputError, printable, quoted
from rankgauge._read.files import limits

_ARCHIVES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}


class Source:
    """A regular file on disk, and the name that messages give it."""

    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        with self._readable(), open(path, "rb") as stream:
            magic = stream.read(10)
        self.archive = next((kind for kind, m in _ARCHIVES.items() if re.match(m, magic)), None)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start."""
        if self.archive is None:
            with self._readable(), open(self.path, "rb") as stream:
                yield stream
        else:
            with unpacked(self.path, self.archive, self.name) as content:
                yield content

    def head(self, n_bytes: int) -> bytes:
        """The first bytes of the content."""
        with self.open() as stream:
            return stream.read(n_bytes)

    def on_disk(self) -> "Source":
        """The same content in a file of its own, for formats that are not read front to back."""
        if self.archive is None:
            return self
        with self.open() as stream:
            return _spooled(self.name, stream)

    def check_fits_memory(self, what: str, instead: str) -> None:
        """Refuse content that is too large to be held whole, without holding it to find out."""
        size = os.path.getsize(self.path)
        if self.archive is not None:
            size = 0
            with self.open() as stream:
                while size <= limits.HELD_BYTES and (piece := stream.read(limits.MIB)):
                    size += len(piece)
        if size > limits.HELD_BYTES:
            raise InputError(
                f"{self.name} holds more than {limits.size(limits.HELD_BYTES)}, the limit for "
                f"{what}, which is read whole. Save it as {instead}, which is streamed."
            )

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise _unreadable(self.name, error) from None


def from_path(path: Path) -> Source:
    """Open a file. A pipe gives its bytes only once, so they are kept in a temporary file."""
    name = printable(str(path))
    if path.is_file():
        return Source(name, os.path.abspath(path))
    try:
        if path.is_char_device() and path != Path(os.devnull):
            raise InputError(f"{name} is a device, not a file. For standard input, use -.")
        with open(path, "rb") as stream:
            return _spooled(name, stream)
    except OSError as error:
        raise _unreadable(name, error) from None


def from_stdin() -> Source:
    """Keep standard input in a temporary file."""
    name = "standard input"
    if sys.stdin is None or sys.stdin.closed:
        raise InputError(f"{name} is closed. Pipe the data in, or give the path of a file.")
    stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
    return _spooled(name, stream)


def _spooled(name: str, stream: IO[bytes]) -> Source:
    import tempfile

    handle, path = tempfile.mkstemp(prefix="rankgauge-")
    try:
        with open(handle, "wb") as copy:
            while piece := stream.read(limits.MIB):
                if copy.tell() + len(piece) > limits.SPOOL_BYTES:
                    raise InputError(
                        f"{name} holds more than {limits.size(limits.SPOOL_BYTES)}, the limit for "
                        "a temporary copy. Save it as a plain file, and give that file's path."
                    )
                _write(copy, piece, name)
        source = Source(name, path)
    except BaseException:
        _remove(path, os.getpid())
        raise
    weakref.finalize(source, _remove, path, os.getpid())
    return source


def _write(copy: IO[bytes], piece: bytes, name: str) -> None:
    try:
        copy.write(piece)
        copy.flush()
    except OSError as error:
        raise InputError(
            f"{name} cannot be copied to a temporary file: {error.strerror}. Point TMPDIR to a "
            "folder with more room."
        ) from None


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's copy alone
        with suppress(OSError):
            os.remove(path)


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name} cannot be read: {error.strerror or error}. Check the path.")


@contextmanager
def unpacked(path: str, archive: str, name: str) -> Iterator[IO[bytes]]:
    """The content of an archive, whose faults surface as InputError whenever they are met."""
    with archive_faults(archive, name), ExitStack() as stack:
        packed = stack.enter_context(open(path, "rb"))
        content = stack.enter_context(_unpacking(packed, archive, name))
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


def _unpacking(packed: IO[bytes], archive: str, name: str) -> IO[bytes]:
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
