"""NumPy's .npy and .npz files: sparse matrices, factors and arrays of ids. Nothing is unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._inputs.files.limits import EXPANSION

_MODEL_ARRAYS = ("user_factors", "item_factors", "item_bias", "user_ids", "item_ids", "scores")
_ALWAYS_FINE = 1 << 28  # bytes


@dataclass(frozen=True)
class SavedModel:
    """Arrays named as the arguments of `Factors` or `Scores`."""

    name: str
    arrays: dict[str, Any]


def open_numpy(path: Path) -> Any:
    """Return the file's matrix, array or model, or None if it is of another kind."""
    name, magic = printable(str(path)), magic_of(path)
    if magic.startswith(b"\x93NUMPY"):
        with _faults(name):
            return np.load(path, mmap_mode="r", allow_pickle=False)
    return _contents(path, name) if is_npz(magic) else None


def magic_of(path: Path) -> bytes:
    """Return a regular file's first bytes. The general reader explains what is wrong with a path."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(64)
    return b""


def is_npz(magic: bytes) -> bool:
    return magic.startswith(b"PK\x03\x04") and b".npy" in magic[30:]


@contextmanager
def npz_archive(path: Path, name: str) -> Iterator[Any]:
    """Open an archive that is no bomb, and explain whatever goes wrong in reading from it."""
    with _faults(name), path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        expanded = sum(member.file_size for member in archive.zip.infolist())
        if expanded > max(_ALWAYS_FINE, EXPANSION * path.stat().st_size):
            raise InputError(
                f"{name} expands to {expanded:,} bytes, over {EXPANSION} times its size. "
                "If that is right, save it uncompressed."
            )
        yield archive


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile, zlib and SciPy each have their own for damage
        if "pickle" in str(error).lower() or "Python objects" in str(error):
            raise InputError(
                f"{name} holds pickled objects, which are never loaded. Save text ids as "
                "np.array(ids, dtype=str)."
            ) from None
        raise InputError(f"{name} is truncated or damaged: {printable(str(error))}.") from None


def _contents(path: Path, name: str) -> Any:
    with npz_archive(path, name) as archive:
        members = set(archive.files)
        if {"format", "shape", "data"} <= members:
            from scipy.sparse import load_npz

            matrix = load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format()  # SciPy's own loops trust the offsets
            return matrix
        if {"user_factors", "item_factors"} <= members or "scores" in members:
            return SavedModel(name, {key: archive[key] for key in _MODEL_ARRAYS if key in members})
    raise InputError(
        f"{name} holds {', '.join(map(quoted, sorted(members)[:12]))}. A model needs user_factors "
        "and item_factors, or scores, and a matrix must be saved by scipy.sparse.save_npz. Load a "
        "nearest-neighbour model in Python and pass it to rankgauge.evaluate."
    )
