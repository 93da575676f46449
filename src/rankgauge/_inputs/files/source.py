"""The bytes of one file: unpacked, and readable as often as needed."""

import io
import os
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rankgauge._core.errors import InputError, printable
from rankgauge._inputs.files import limits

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
            from rankgauge._inputs.files.archives import unpacked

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
