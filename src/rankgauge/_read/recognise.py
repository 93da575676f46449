"""Tell what kind of input an object is, and hand it to that kind's reader."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.objects import Boolean, Unreadable, is_sorted, scores_come_first
from rankgauge._core.lists import Lists
from rankgauge._read.account import Account, Shape
from rankgauge._read.arrays import as_array, from_array, is_array, is_sparse, open_numpy
from rankgauge._read.context import BY_GROUPS, Feed, ReadContext, ready
from rankgauge._read.files.file import File
from rankgauge._read.logs.sides import Side, refuse_split
from rankgauge._read.objects import from_mapping, from_rows
from rankgauge._read.tables.by_user import feed_of
from rankgauge._read.tables.cells import ids_of, library
from rankgauge._read.tables.chunks import ChunkedTable
from rankgauge._read.tables.column_names import fit
from rankgauge._read.tables.frames import as_table, is_frame, of_frames
from rankgauge._read.tables.own import Columns, as_rows
from rankgauge._read.tables.row_objects import check_not_rows, is_table_row, row_tables

_USER_KEYS = ("user", "query", "question", "user_input")


def opened(source: Any, context: ReadContext) -> Any:
    """Open a path or a `File`. Return anything else as it is."""
    if type(source).__module__.startswith("pyspark."):
        raise InputError(
            f"{context.name} is a Spark DataFrame. Use rankgauge.spark.evaluate, or collect it with "
            ".toArrow() if it is small."
        )
    if isinstance(source, Columns):
        return of_frames([as_rows(source, context)], context)
    if isinstance(source, str | os.PathLike):
        source = File(source)
    if isinstance(source, Side):
        return source.opened(context)
    refuse_split(source, context)
    if (
        isinstance(source, list | tuple)
        and source
        and not context.ordered
        and all(map(is_sparse, source))
    ):
        return _stacked(source, context)
    if not isinstance(source, File):
        return source
    context.account.told = source.columns or {}
    path = Path(os.path.expanduser(source.path))
    context.file = "standard input" if source.path == "-" else printable(source.path)
    if source.format is None and (found := open_numpy(path)) is not None:
        context.account.shape = Shape("NumPy file")
        return found
    from rankgauge._read.files.opening import open_file

    return open_file(source, context)


def read_feed(source: Any, context: ReadContext) -> Feed:
    """Read rankings in batches."""
    if is_sparse(source):
        raise InputError(
            f"{context.name} is a sparse matrix, which has no order. Are rankings and truth "
            "swapped? If it holds scores, pass rankgauge.Scores(matrix)."
        )
    source = recognised(source, context)
    return feed_of(source, context) if isinstance(source, ChunkedTable) else source


def read_ids(source: Any, name: str, account: Account | None = None) -> Ids:
    """Read a flat collection of ids, such as `users` or `only`."""
    if isinstance(source, Ids):
        return source
    if isinstance(source, os.PathLike | File):
        from rankgauge._read.side_tables import read_id_list

        source = read_id_list(source, account or Account())
    if isinstance(source, str | bytes) or not (isinstance(source, Iterable) or is_array(source)):
        raise InputError(f"{name} is {quoted(source)}, and must be a list of ids.")
    if account is not None and _is_mask(source):
        account.doubt(
            "doubtful_ids",
            f"{name} was read as ids, but holds only true and false, or 0 and 1, as a mask does. "
            "Pass the ids that it marks, as np.flatnonzero(mask) gives them for an array.",
        )
    if isinstance(source, range):
        source = np.arange(source.start, source.stop, source.step, dtype=np.int64)
    if is_frame(source) or (is_array(source) and not library(source)):
        source = as_array(source, name)
        if source.ndim != 1:
            raise InputError(
                f"{name} has the shape {source.shape}, and must be a flat list of ids."
            )
    elif not library(source):
        source = list(source)
    try:
        return ids_of(source).copy()
    except Unreadable as error:
        mask = "For a mask, pass np.flatnonzero(mask)."
        reason = Boolean(error.value, mask) if isinstance(error, Boolean) else error
        raise InputError(f"{name}, position {error.at}: {reason}") from None


def _is_mask(source: Any) -> bool:
    if isinstance(source, Mapping):
        return set(map(type, source.values())) <= {bool, np.bool_} and not all(source.values())
    numbers = isinstance(source, np.ndarray) and source.dtype.kind in "iu" and source.size > 10
    return numbers and (source.min(), source.max()) == (0, 1)


def is_flat(source: Any) -> bool:
    """Whether this is one collection of ids, and not a list for each user."""
    if isinstance(source, Mapping | ChunkedTable) or is_sparse(source) or is_frame(source):
        return False
    if is_array(source) and not library(source):
        source = as_array(source, "candidates")
    if not hasattr(source, "__len__"):
        return False
    first = next(iter(source), 0)
    first = first.as_py() if hasattr(first, "as_py") else first
    return isinstance(first, str | bytes) or not (first is None or isinstance(first, Iterable))


def recognised(source: Any, context: ReadContext) -> ChunkedTable | Feed:
    """Hand an input to its reader, and note its shape. A file has noted its format already."""
    account = context.account
    table = source if isinstance(source, ChunkedTable) else as_table(source, context)
    form, found = ("", table) if table is not None else _of_objects(source, context)
    account.shape = replace(account.shape, form=account.shape.form or form)
    if isinstance(found, ChunkedTable):
        account.shape = found.shape
        account.assume(*found.guesses)
    return found


def _of_objects(source: Any, context: ReadContext) -> tuple[str, ChunkedTable | Feed]:
    if isinstance(source, io.IOBase):
        raise InputError(f"{context.name} is an open file. Pass its path, or a table read from it.")
    if isinstance(source, Mapping):
        _check_not_columns(source, context)
        return "dict", _walked(from_mapping(source, context))
    if isinstance(source, np.ma.MaskedArray):
        kind = source.dtype if source.dtype.kind in "if" else np.dtype(object)
        source = np.ma.filled(source.astype(kind), -1)
    if (pair := _as_pair(source)) is not None:
        return _of_pair(as_array(pair[0], context.name), as_array(pair[1], context.name), context)
    if is_array(source):
        source = as_array(source, context.name)
        if source.ndim == 1 and source.dtype.kind in "iufSU" and context.role == "truth":
            source = source[:, None]  # one label to a user
        if source.ndim == 2:
            return "array", Feed(from_array(source, context))
    if type(source).__name__ == "Seeds":
        raise InputError(f"{context.name} is a Seeds, which is for compare. Pass one of its runs.")
    if hasattr(source, "_scorer") and context.role == "truth":
        raise InputError(
            f"{context.name} is a model. Are rankings and truth swapped? To take its best items for "
            "the truth, pass rankgauge.top_k(model, k=K), with the metric's cutoff as K."
        )
    if isinstance(source, Set | bytes) or not isinstance(source, Iterable) or _is_scalar(source):
        raise InputError(
            f"{context.name} is a {type(source).__name__}. One list per user is needed: as a list, "
            "dict, array, table or file" + (", or a model." if context.ordered else ".")
        )
    if isinstance(source, Iterator):
        head = list(islice(source, 1))
        source = chain(head, source)
    else:
        head = list(source[:1]) if isinstance(source, list | tuple) else []
    first = source[0] if isinstance(source, np.ndarray) and len(source) else next(iter(head), None)
    if context.ordered and isinstance(first, float | np.floating) and first == first:
        raise InputError(
            f"{context.name}, row 0: {first} is not a list. One list per user is needed, such as "
            f"[[1, 2], [3]]. {BY_GROUPS}"
        )
    if head and is_frame(head[0]):
        return "", of_frames(source, context)
    if head and is_table_row(head[0], context):
        return "", of_frames(row_tables(source, context), context)
    if head and isinstance(head[0], list | tuple) and isinstance(source, list | tuple):
        check_not_rows(source, context)
    return "lists", _walked(from_rows(source, context))


def _check_not_columns(source: Mapping[Any, Any], context: ReadContext) -> None:
    """Refuse {"user": [...], "item": [...]}, whose names would be read as users."""
    names = [key for key in source if isinstance(key, str)] if 1 < len(source) <= 12 else []
    # Queries may be words such as "customer" and "product", so only the surest names count.
    users = [x for x in names if x in _USER_KEYS or (x.endswith(("id", "Id")) and fit(x, "user"))]
    if not users or len({len(x) if isinstance(x, Sized) else -1 for x in source.values()}) > 1:
        return
    words = [x for x in names if " " not in x]  # "best movies" is a query
    if any(fit(x, kind) == 2 for x in words for kind in ("item", "ranked", "wanted")):
        raise InputError(
            f"{context.name} has the keys {', '.join(map(quoted, names))}, which name columns and "
            "not users. Make it a table, as pandas.DataFrame(columns) does."
        )


def _of_pair(ids: Any, values: Any, context: ReadContext) -> tuple[str, Feed]:
    """Read (ids, scores), or (scores, ids) where the types settle it."""
    form = "arrays (ids, numbers)"
    if scores_come_first(ids, values):
        ids, values, form = values, ids, "arrays (numbers, ids)"
    if ids.shape != values.shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{context.name} is a pair of arrays, and must be ids and numbers of one shape, "
            f"not {ids.shape} and {values.shape}."
            + " For vectors, pass rankgauge.Embeddings(queries, documents)."
            * (ids.dtype.kind == values.dtype.kind == "f" and ids.shape[1:] == values.shape[1:])
        )
    integers = ids.dtype.kind in "iu" and values.dtype.kind in "iu" and ids.shape[1] > 1
    narrower = ids.dtype.itemsize < values.dtype.itemsize  # as FAISS's binary indexes have it
    if integers and is_sorted(ids) and (narrower or (context.ordered and not is_sorted(values))):
        context.account.doubt(
            "doubtful_ids",
            f"{context.name} was read as (ids, scores), but the rows of its first array are sorted, as "
            "distances are. If it is (distances, ids), pass the second array alone.",
        )
    if context.role == "truth" and context.grades is None and ids.shape[1] > 1 and values.size:
        sloped = is_sorted(values) and (values[:, 0] != values[:, -1]).any()
        fractions = values.dtype.kind == "f" and (values[np.isfinite(values)] % 1).any()
        if sloped and (fractions or (values[:, 0] <= values[:, -1]).all()):
            context.account.doubt(
                "looks_swapped",
                f"The numbers beside the ids of {context.name} are sorted, as a search's distances or "
                "scores are, and were read as grades, of which 0 is not relevant. For exact "
                "neighbours, pass the ids alone. If they are grades, grades=True says so.",
            )
    return form, Feed(from_array(ids, context, values if context.role == "truth" else None))


def _stacked(rows: Any, context: ReadContext) -> Any:
    from scipy.sparse import vstack

    for at, row in enumerate(rows):
        if tuple(row.shape) not in (rows[0].shape[-1:], (1, rows[0].shape[-1])):
            raise InputError(
                f"{context.name}, row {at}: its shape is {row.shape}, and each user needs one sparse "
                f"row of {rows[0].shape[-1]:,} columns."
            )
    return vstack([row.reshape((1, -1)) for row in rows], "csr")


def _walked(batches: Iterator[Lists]) -> Feed:
    return Feed(ready(batches), needs_gil=True)


def _as_pair(source: Any) -> list[Any] | None:
    # A tuple's own length, since bm25s's results count their queries.
    pair = (
        list(tuple.__iter__(source))
        if isinstance(source, tuple) and tuple.__len__(source) == 2
        else source
    )
    if not isinstance(pair, list) or len(pair) != 2:
        return None
    if not all(getattr(array, "ndim", 0) == 2 and not is_frame(array) for array in pair):
        return None
    # In a list, two arrays of one type are two users' (item, score) pairs.
    return pair if isinstance(source, tuple) or pair[0].dtype != pair[1].dtype else None


def _is_scalar(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.ndim == 0
