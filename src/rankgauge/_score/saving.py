"""The file that a result is saved in. docs/saving.md describes it, and it is promised for good."""

import hashlib
import io
import os
import struct
import sys
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from rankgauge._core.atomic import write_whole
from rankgauge._core.errors import ConfigError, InputError, printable, quoted
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._read.files.file import STDIN, File
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.saved_body import BodyReader, BodyWriter, Saved, require

MAGIC, VERSION = b"\x89rankgauge\x00", 2
_FRAME = struct.Struct(f"<{len(MAGIC)}sHQ")  # the magic, the version, and the body's expanded size
_DIGEST = hashlib.sha256().digest_size
_MAX_EXPANSION, _ALWAYS_FINE = 100, 1 << 26


def is_saved(source: Any, pipes: bool = False) -> bool:
    """Whether this names a saved result, even one whose first bytes have a fault.

    A look into a pipe other than standard input would use up those bytes, so `pipes` is the answer.
    """
    if not isinstance(source, str | os.PathLike | File):
        return False
    path = _path(source)
    try:
        if path == STDIN:
            peek = getattr(_stdin(), "peek", None)
            return peek is not None and _starts_as_saved(peek(len(MAGIC)))
        if not os.path.isfile(path):
            return pipes and Path(path).is_fifo()
        with open(path, "rb") as stream:
            return _starts_as_saved(stream.read(len(MAGIC)))
    except OSError:
        return False


def as_bytes(per_user: PerUser, truth: int, notes: Mapping[str, Note]) -> bytes:
    body = BodyWriter().body(per_user, truth, notes)
    packed = zlib.compress(body, 1)
    if len(body) > _largest(len(packed)):  # whatever is saved must load
        packed = zlib.compress(body, 0)
    content = _FRAME.pack(MAGIC, VERSION, len(body)) + packed
    return content + hashlib.sha256(content).digest()


def save(path: Any, content: bytes) -> None:
    if not isinstance(path, str | os.PathLike):
        raise ConfigError(f"save takes a path, not {quoted(path)}.")
    write_whole(_path(path), content)


def load(source: Any) -> Saved:
    if not isinstance(source, str | os.PathLike | File):
        raise ConfigError(f"Result.load takes a path, not {quoted(source)}.")
    path = _path(source)
    name = "standard input" if path == STDIN else printable(path)
    try:
        with nullcontext(_stdin()) if path == STDIN else open(path, "rb") as stream:
            content = stream.read(len(MAGIC))
            if not _starts_as_saved(content):
                raise InputError(
                    f"{name} is not a saved result. One is made by Result.save, or by rankgauge "
                    "evaluate --save."
                )
            content += stream.read()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    return from_bytes(content, name)


def from_bytes(content: bytes, name: str) -> Saved:
    try:
        return BodyReader(_body(content, name)).result()
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        Unreadable,
        zlib.error,
    ):
        raise InputError(
            f"{name} is a saved result, but it is damaged or cut short. Copy it again as a binary "
            "file, or evaluate and save it again."
        ) from None


def _path(source: str | os.PathLike[str] | File) -> str:
    return os.path.expanduser(source.path if isinstance(source, File) else os.fsdecode(source))


def _stdin() -> IO[bytes]:
    stream = getattr(sys.stdin, "buffer", None)
    return io.BytesIO() if stream is None or stream.closed else stream


def _starts_as_saved(head: bytes) -> bool:
    wrong = sum(a != b for a, b in zip(head, MAGIC, strict=False))
    return wrong <= 1 if len(head) >= len(MAGIC) else bool(head) and not wrong


def _largest(packed_size: int) -> int:
    return max(_ALWAYS_FINE, _MAX_EXPANSION * packed_size)


def _body(content: bytes, name: str) -> bytes:
    require(len(content) >= _FRAME.size + _DIGEST)
    magic, version, size = _FRAME.unpack_from(content)
    packed = memoryview(content)[_FRAME.size : -_DIGEST]
    intact = hashlib.sha256(memoryview(content)[:-_DIGEST]).digest() == content[-_DIGEST:]
    if version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this rankgauge reads up to {VERSION}. "
            + ("Upgrade rankgauge." if intact else "It is damaged, or needs a newer rankgauge.")
        )
    require(intact and magic == MAGIC and version >= 1 and size > 0)
    if size > _largest(len(packed)):
        raise InputError(
            f"{name} would expand to {size:,} bytes, over {_MAX_EXPANSION} times its size. "
            "rankgauge writes no such file: evaluate and save it again."
        )
    stream = zlib.decompressobj()
    body = stream.decompress(packed, size + 1)
    require(len(body) == size and stream.eof and not stream.unused_data)
    return body
