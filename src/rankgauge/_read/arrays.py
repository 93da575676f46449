"""Arrays of ids and sparse matrices, in memory or in NumPy's files. Nothing is unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids, NarrowIds
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import Lists
from rankgauge._read.context import BATCH_ITEMS, WHOLE, Jobs, ReadContext
from rankgauge._read.files.limits import check_expansion
from rankgauge._read.tables.cells import check_numbers

_MODELS = {"user_factors", "item_factors"}, {"queries", "documents"}, {"scores"}
_OPTIONAL = {"item_bias", "user_ids", "item_ids", "query_ids", "doc_ids", "similarity"}


def is_array(source: Any) -> bool:
    return hasattr(source, "__array__") or hasattr(source, "__dlpack__")


def is_sparse(source: Any) -> bool:
    return hasattr(source, "tocsr")


def as_array(source: Any, name: str) -> NDArray[Any]:
    """View a CPU tensor of any library as a NumPy array, without copying where it allows."""
    if hasattr(source, "detach"):  # PyTorch exports no gradients
        source = source.detach()
    kind = getattr(source, "dtype", None)
    if getattr(kind, "kind", "V") == "V" and "bfloat" in str(kind):  # which NumPy itself lacks
        source = source.float() if hasattr(source, "float") else source.astype(np.float32)
    if isinstance(source, np.ndarray):
        return np.asarray(source)
    try:
        if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
            return np.from_dlpack(source)
        return np.asarray(source)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InputError(
            f"{name} cannot be read as an array on the CPU ({error}). If it is a tensor, call .cpu()."
        ) from None


def from_array(ids: NDArray[Any], context: ReadContext, grades: NDArray[Any] | None = None) -> Jobs:
    """Read a row of item ids per user."""
    context.rows.expect(len(ids))
    # Threads wait less for the GIL with larger batches, as long as each thread still gets several.
    least = WHOLE * BATCH_ITEMS
    size = min(max(ids.size // (8 * context.workers.threads), least), 3 * least)
    step = max(size // (ids.shape[1] + 1), 1)
    for start in range(0, len(ids), step):
        users = context.rows.take(min(step, len(ids) - start))
        yield partial(_rows, ids, grades, start, users, context)


def _rows(
    ids: NDArray[Any], grades: NDArray[Any] | None, start: int, users: Ids, context: ReadContext
) -> Lists:
    rows, width = slice(start, start + len(users)), ids.shape[1]
    flat = ids[rows].ravel()
    is_narrow = flat.dtype == np.int32 and flat.flags.aligned
    try:
        items = NarrowIds(flat) if is_narrow else Ids.of_array(flat, slots=True)
    except Unreadable as error:
        place = f"{context.place}, row {start + error.at // width}"
        raise context.refusal(error, place, in_list=True) from None
    lists = Lists(users, np.arange(len(users) + 1, dtype=np.int64) * width, items)
    if grades is None:
        return lists
    values = np.where(items.keys == -1, 0, grades[rows].ravel().astype(np.float64))
    return _graded(replace(lists, values=values), context, start)


def from_sparse(matrix: Any, context: ReadContext) -> Lists:
    """Read a users x items matrix. The caller's matrix is neither changed nor referred to."""
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{context.name} must be a users x items matrix of real numbers.")
    rows = matrix.tocsr()
    users = context.rows.take(rows.shape[0])
    lists = _stored(rows, users, context)  # first, since SciPy's loops trust the offsets too
    if not rows.has_canonical_format:
        rows = rows.copy()  # sum_duplicates works in place, and the matrix is the caller's
        rows.sum_duplicates()
        lists = _stored(rows, users, context)
    values = rows.data[: len(lists.items)]
    if context.grades is not True and values.min(initial=1) > 0:
        return lists
    return _graded(replace(lists, values=values.astype(np.float64)), context, 0)


def _stored(rows: Any, users: Ids, context: ReadContext) -> Lists:
    """Copy a CSR matrix's items. Fresh memory is slow to touch, so the threads share that."""
    indices, step = rows.indices[: rows.indptr[-1]], WHOLE * BATCH_ITEMS
    keys = np.empty(len(indices), np.int64)
    parts = (slice(start, start + step) for start in range(0, len(keys), step))
    list(context.workers.run(partial(np.copyto, keys[at], indices[at]) for at in parts))
    return Lists(users, rows.indptr.astype(np.int64), Ids.of_keys(keys))


def _graded(lists: Lists, context: ReadContext, start: int) -> Lists:
    def cell(at: int) -> tuple[str, Ids, Ids]:
        row = lists.rows[at]
        return (
            f"{context.place}, row {start + row}",
            lists.users[row : row + 1],
            lists.items[at : at + 1],
        )

    assert lists.values is not None
    check_numbers(lists.values, "grade", cell, context.blanks)
    context.account.valued = True
    return lists


@dataclass(frozen=True)
class SavedModel:
    """Arrays named as the arguments of `Factors` or `Scores`, or a matrix of "neighbours"."""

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
        check_expansion(name, expanded, path.stat().st_size, "save it uncompressed")
        yield archive


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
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
        if members == {"K", "shape", "data", "indices", "indptr"}:  # implicit's nearest neighbours
            return SavedModel(name, {"neighbours": _similarity(archive)})
        for needed in filter(members.issuperset, _MODELS):
            return SavedModel(name, {key: archive[key] for key in members & (needed | _OPTIONAL)})
    raise InputError(
        f"{name} holds {', '.join(map(quoted, sorted(members)[:12]))}. A model needs user_factors "
        "and item_factors, queries and documents, or scores, and a matrix must be saved by "
        "scipy.sparse.save_npz."
    )


def _similarity(archive: Any) -> Any:
    """Read the similarity of items to items, and check all that implicit's own loops trust."""
    from scipy.sparse import csr_matrix

    cells = archive["data"].astype(np.float64), archive["indices"], archive["indptr"]
    matrix = csr_matrix(cells, tuple(archive["shape"]))
    matrix.check_format()
    if matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix.data).all():
        raise ValueError("its similarities are not a square of finite numbers")
    return matrix
