"""The truth or the history of one batch, as a training loop has them: in tensors, on any device."""

import sys
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Floats, Ints
from rankgauge._read.arrays import as_array, from_sparse, is_sparse
from rankgauge._read.context import ReadContext, RowUsers


class ItemRows(NamedTuple):
    """Integer items for each row, padding and repeats included. It may refer to the caller's array."""

    form: str  # as `Result.inputs` names it
    offsets: Ints
    items: Ints
    values: Floats | None = None  # of a matrix
    n_columns: int | None = None


def of_torch(source: Any) -> bool:
    """Whether this is a tensor of PyTorch's, dense or not."""
    return isinstance(source, getattr(sys.modules.get("torch"), "Tensor", ()))


def on_host(source: Any, name: str) -> Any:
    """Return a tensor as an array or a sparse matrix, and likewise those in a list."""
    if isinstance(source, list | tuple) and len(source) and of_torch(source[0]):
        rows = [on_host(row, name) for row in source]
        if all(getattr(row, "ndim", None) == 0 for row in rows):
            return np.array(rows)
        return tuple(rows) if isinstance(source, tuple) else rows
    if not of_torch(source):
        return source
    if source.is_meta:
        raise InputError(f'{name} is on the device "meta", where a tensor has no values.')
    if source.is_nested:
        return on_host(list(source.unbind()), name)
    if "sparse" not in str(source.layout):
        return as_array(source.cpu(), name)
    cells = source.detach().to_sparse().coalesce()
    if cells.ndim != 2 or cells.dense_dim():
        raise InputError(f"{name} has the shape {tuple(cells.shape)}, and must be users x items.")
    return _sparse(cells.values(), cells.indices(), cells.shape, name)


def beside_scores(
    source: Any, name: str, shape: tuple[Any, ...], graded: bool, padded: bool
) -> Any:
    """Like `on_host`, but a dense matrix of the scores' own shape marks items, and holds no ids."""
    is_dense = isinstance(source, np.ndarray) or (
        of_torch(source) and "sparse" not in str(source.layout) and not source.is_nested
    )
    if not is_dense or getattr(source, "is_meta", False):
        return on_host(source, name)
    if tuple(source.shape) != shape:
        return _checked_ids(on_host(source, name), name, shape)
    kind = str(source.dtype)
    if not any(word in kind for word in ("int", "float", "bool")) or not all(shape):
        return on_host(source, name)
    if "int" in kind and not graded and not 0 <= source.min() <= source.max() <= 1:
        if padded or source.min() < 0 or (source == 0).sum(1).max() < 2:
            return on_host(source, name)
        raise InputError(
            f"{name} has the shape of the scores, and integers above 1. If they are a count or a "
            "grade for each item, pass them as floats. If they are ids filled up with 0, pass "
            "padding=0."
        )
    cells = source.nonzero(as_tuple=True) if of_torch(source) else source.nonzero()
    return _sparse(source[cells], cells, shape, name)


def item_rows(source: Any, name: str, is_truth: bool) -> ItemRows | None:
    """Read the usual forms at little cost, or return None for the general readers."""
    if type(source) is np.ndarray:
        if not _are_ids(source) or source.ndim not in (1, 2) or (source.ndim == 1 and not is_truth):
            return None
        width = source.shape[1] if source.ndim == 2 else 1
        offsets = np.arange(len(source) + 1, dtype=np.int64) * width
        return ItemRows("array", offsets, np.require(source, np.int64, ["C", "A"]).ravel())
    if is_sparse(source):
        lists = from_sparse(source, ReadContext("truth", grades=True, rows=RowUsers(name)))
        lists = lists if is_truth or lists.values is None else lists.where(lists.values != 0)
        return ItemRows(
            "sparse matrix", lists.offsets, lists.items.keys, lists.values, source.shape[1]
        )
    if not isinstance(source, list) or not all(map(_is_row, source)):
        return None
    rows = [np.asarray(row, np.int64) for row in source]
    lengths = np.array([*map(len, rows)], np.int64)
    return ItemRows("lists", offsets_of(lengths), np.concatenate([lengths[:0], *rows]))


def _checked_ids(array: Any, name: str, shape: tuple[Any, ...]) -> Any:
    """Refuse what is no rows of ids, such as marks that miss the scores' width by a special token."""
    if array.ndim == 1:
        return array
    width = shape[1] or 0
    is_near = array.ndim == 2 and array.size and array.shape[1] > max(width - 4, 4)
    are_marks = is_near and array.dtype.kind in "iuf" and array.min() >= 0 and array.max() == 1
    if array.ndim != 2 or array.dtype == bool or are_marks:
        raise InputError(
            f"{name} has the shape {array.shape}, and the scores have {shape}. It must have a row of "
            "ids for each of their rows, or else mark items in a matrix of their very shape."
        )
    return array


def _are_ids(array: Any) -> bool:
    return bool(array.dtype.kind == "i" or (array.dtype.kind == "u" and array.dtype.itemsize < 8))


def _is_row(row: Any) -> bool:
    if type(row) is np.ndarray:
        return row.ndim == 1 and (_are_ids(row) or not len(row))
    return type(row) is list and all(type(x) is int and abs(x) < 2**63 for x in row)


def _sparse(values: Any, cells: Any, shape: Any, name: str) -> Any:
    from scipy.sparse import csr_matrix

    rows, columns = (on_host(x, name) for x in cells)
    return csr_matrix((on_host(values, name).astype(np.float64), (rows, columns)), tuple(shape))
