"""The bytes of one file: unpacked, and readable as often as needed."""

import io
import os
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rankgauge._core.errors import Error, InputError, printable, quoted
from rankgauge._read.account import Account
from rankgauge._read.files import limits

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_SKIPPABLE = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # how pzstd starts, which xopen does not know


class Source:
    """A regular file on disk, and the name that messages give it."""

    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        self.encoding: str | None = None  # as it was named for this file
        self.legacy: str | None = None  # as it was named for all text that is not Unicode
        self.account = Account()
        with self._readable(), open(path, "rb") as stream:
            start = stream.peek(512)
            self.is_zip = self.packed = start.startswith(_ZIP)
            if not (self.is_zip or start.isascii()):  # plain text is spared the import
                with archive_faults(name):
                    self.packed = _unpacking(stream) is not stream

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start. An archive's faults are an InputError whenever they are met."""
        with self._readable(), open(self.path, "rb") as file:
            if not self.packed:
                yield file
                return
            with (
                archive_faults(self.name),
                _only_member(file, self.name) if self.is_zip else _unpacking(file) as content,
            ):
                yield io.BufferedReader(_Bounded(content, file, self.name))

    def head(self, n_bytes: int) -> bytes:
        """The first bytes of the content."""
        with self.open() as stream:
            return stream.read(n_bytes)

    def on_disk(self) -> "Source":
        """The same content in a file of its own, for formats that are not read front to back."""
        if not self.packed:
            return self
        with self.open() as stream:
            return _spooled(self.name, stream)

    def check_fits_memory(self, what: str, instead: str) -> None:
        """Refuse content that is too large to be held whole, without holding it to find out."""
        size = os.path.getsize(self.path)
        if self.packed:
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


def zip_members(path: str, name: str) -> list[str]:
    """The files in a zip archive, without those that macOS adds."""
    import zipfile

    with archive_faults(name), zipfile.ZipFile(path) as archive:
        return _members(archive.namelist())


def _members(names: list[str]) -> list[str]:
    return [n for n in names if not n.endswith(("/", ".DS_Store")) and "__MACOSX/" not in n]


def _unpacking(file: io.BufferedReader) -> IO[bytes]:
    from xopen import xopen

    file.raw.name = ""  # type: ignore[attr-defined]  # so that the content decides, not the extension
    return xopen(file, "rb", threads=0, format="zst" if _SKIPPABLE.match(file.peek(4)) else None)


def _only_member(packed: IO[bytes], name: str) -> IO[bytes]:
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
