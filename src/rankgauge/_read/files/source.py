"""The bytes of one file: unpacked, and readable as often as needed."""

import io
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rankgauge._core.errors import InputError, printable
from rankgauge._read.account import Account
from rankgauge._read.files import limits
from rankgauge._read.files.archives import ZIP, archive_faults, only_member, unpacking

_WINDOW_BYTES = 8 * limits.MIB  # far more than a decompressor reads ahead


class Source:
    """A regular file on disk, or a temporary copy, and the name that messages give it.

    A copy has no path, so nothing is left of it however the process ends.
    """

    def __init__(self, name: str, path: str = "", copy: IO[bytes] | None = None) -> None:
        self.name, self.path, self.copy = name, path, copy
        self.encoding: str | None = None  # as it was named for this file
        self.legacy: str | None = None  # as it was named for all text that is not Unicode
        self.account = Account()
        self._lock = threading.Lock()
        self._looked_ahead = False
        with self.stored() as stream:
            self.size = stream.seek(0, os.SEEK_END)  # as it is stored
            stream.seek(0)
            start = stream.peek(512)
            self.is_zip = self.packed = start.startswith(ZIP)
            if not (self.is_zip or start.isascii()):  # plain text is spared the import
                with archive_faults(name):
                    self.packed = unpacking(stream) is not stream

    @contextmanager
    def stored(self) -> Iterator[io.BufferedReader]:
        """The bytes as they are on disk."""
        try:
            raw: Any = io.FileIO(self.path) if self.copy is None else _Cursor(self.copy, self._lock)
            with io.BufferedReader(raw) as file:
                yield file
        except OSError as error:
            raise _unreadable(self.name, error) from None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start. An archive's faults are an InputError whenever they are met."""
        with self.stored() as file:
            if not self.packed:
                yield file
                return
            with (
                archive_faults(self.name),
                only_member(file, self.name) if self.is_zip else unpacking(file) as content,
            ):
                yield io.BufferedReader(_Bounded(content, file, self.name, self._look_ahead))

    def pieces(self) -> Iterator[bytes]:
        """The content, a little at a time."""
        with self.open() as stream:
            while piece := stream.read(limits.MIB):
                yield piece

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

    def check_fits_memory(self, what: str, advice: str) -> int:
        """Return the content's size, or refuse it as too large to be held, without holding it."""
        size = 0 if self.packed else self.size
        for piece in self.pieces() if self.packed else ():
            if (size := size + len(piece)) > limits.HELD_BYTES:
                break
        limits.check_held(self.name, size, what, advice)
        return size

    def _look_ahead(self) -> None:
        """Unpacking alone meets the limit on expansion many times sooner than parsing does."""
        if not self._looked_ahead:
            self._looked_ahead = True
            for _ in self.pieces():
                pass


def from_path(path: Path) -> Source:
    """Open a file. A pipe gives its bytes only once, so they are kept in a temporary file."""
    name = printable(str(path))
    try:
        if path.is_file():
            return Source(name, os.path.abspath(path))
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
    try:
        return _spooled(name, stream)
    except OSError as error:
        raise _unreadable(name, error) from None


def _spooled(name: str, stream: IO[bytes]) -> Source:
    import tempfile

    with ExitStack() as on_failure:
        with _copy_faults(name):
            copy = tempfile.TemporaryFile(prefix="rankgauge-")  # noqa: SIM115 (the Source's)
        on_failure.callback(_discard, copy)
        while piece := stream.read(limits.MIB):
            if copy.tell() + len(piece) > limits.SPOOL_BYTES:
                raise InputError(
                    f"{name} holds more than {limits.size(limits.SPOOL_BYTES)}, the limit for "
                    "a temporary copy. Save it as a plain file, and give that file's path."
                )
            with _copy_faults(name):
                copy.write(piece)
                copy.flush()
        source = Source(name, copy=copy)
        on_failure.pop_all()
    weakref.finalize(source, _discard, copy)
    return source


@contextmanager
def _copy_faults(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{name} cannot be copied to a temporary file: {error.strerror}. Point TMPDIR to a "
            "folder that can be written and has room."
        ) from None


def _discard(copy: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries once more to write what a full disk refused
        copy.close()


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name} cannot be read: {error.strerror or error}. Check the path.")


class _Cursor(io.RawIOBase):
    """A place of its own in a file that several readers share."""

    def __init__(self, file: IO[bytes], lock: threading.Lock) -> None:
        self._file, self._lock, self._at = file, lock, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._lock:
            self._file.seek(self._at)
            self._at = self._file.seek(offset, whence)
        return self._at

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._file.seek(self._at)
            count: int = self._file.readinto(buffer)  # type: ignore[attr-defined]
        self._at += count
        return count


class _Bounded(io.RawIOBase):
    """Stops an archive that expands beyond reason: truth is held in memory, however it came."""

    def __init__(
        self, content: IO[bytes], packed: IO[bytes], name: str, on_doubt: Callable[[], None]
    ) -> None:
        self._content, self._packed, self._name, self._on_doubt = content, packed, name, on_doubt
        self._size = 0
        self._window = (0, 0)  # where it began, in the content and in the archive

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._content.read(min(len(buffer), limits.MIB))
        self._size += len(piece)
        used = self._packed.tell()
        limits.check_expansion(self._name, self._size, used)
        if (grown := self._size - self._window[0]) >= _WINDOW_BYTES:
            if grown > limits.EXPANSION * (used - self._window[1]):
                self._on_doubt()
            self._window = (self._size, used)
        buffer[: len(piece)] = piece
        return len(piece)
