"""A time column of any table library, as one NumPy array that nothing has yet been read into."""

import datetime as dt
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import MAX_ID_BYTES, SPAN_BITS
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Bools, Bytes, Ints
from rankgauge._read.logs.dates import FORMS, fault
from rankgauge._read.tables.cells import Nested, Text, library, plain, word

_LONGEST = 64  # bytes, which is more than any date has


class Stamps(NamedTuple):
    """Numbers, datetime64, timedelta64 or bytes. With a zone, datetimes are in UTC."""

    cells: NDArray[Any]
    zone: dt.tzinfo | str | None = None


def stamps_of(column: Any) -> Stamps:
    """Raises `Unreadable` with the position of a blank."""
    if (typed := _typed(column)) is not None:
        return typed
    cells = plain(column)
    if isinstance(cells, Nested):
        raise Unreadable("a list stands where one time should.")
    if isinstance(cells, Ids):
        return Stamps(_of_ids(cells))
    if isinstance(cells, list):
        return Stamps(_of_objects(cells))
    refuse_blanks(cells.null)
    if isinstance(cells, Text):
        return Stamps(texts_at(cells.data, cells.offsets[:-1], np.diff(cells.offsets)))
    if cells.values.dtype.kind == "b":
        raise Unreadable(f"true and false are not times. {FORMS}")
    return Stamps(cells.values)


def joined(parts: Sequence[Stamps]) -> Stamps:
    """Join the chunks of a column. A text file's may be numbers in one, and text in the next."""
    if len(parts) == 1:
        return parts[0]
    arrays = [part.cells for part in parts]
    kinds = {(part.cells.dtype.kind in "mM", part.zone is None) for part in parts}
    if len(kinds) > 1:
        raise Unreadable("the parts of the table hold times of different types. Write them alike.")
    if any(array.dtype.kind == "S" for array in arrays):
        arrays = [array.astype(np.bytes_, copy=False) for array in arrays]
    return Stamps(np.concatenate(arrays), parts[0].zone)


def refuse_blanks(blank: Bools | None) -> None:
    if blank is not None and blank.any():
        more = int(blank.sum()) - 1
        others = f" (and in at least {more:,} more)" * (more > 0)
        raise fault(
            int(blank.argmax()), f"there is no time{others}. Fill it in, or drop such rows."
        )


def texts_at(data: Bytes, starts: Ints, lengths: Ints) -> NDArray[np.bytes_]:
    """Return pieces of a buffer as an array of equally wide strings."""
    width = int(np.clip(lengths.max(initial=1), 1, _LONGEST))
    even = bool((lengths == width).all())
    padded = data if even and len(data) else np.append(data, np.zeros(width, np.uint8))
    matrix = sliding_window_view(padded, width)[starts]
    if not even:
        matrix *= np.arange(width, dtype=np.int64) < lengths[:, None]
    return matrix.view(f"S{width}").ravel()


def _typed(column: Any) -> Stamps | None:
    """Read datetimes, dates and durations without making an object of each."""
    kind = library(column)
    if kind == "pandas":
        if "pyarrow" in str(getattr(column.dtype, "storage", "")):
            return _typed(column.array.__arrow_array__())
        if str(column.dtype).startswith("period"):
            return Stamps(column.array.to_timestamp().to_numpy())
        if zone := getattr(column.dtype, "tz", None):
            return Stamps(column.array.tz_convert(None).to_numpy(), zone)
    elif kind == "polars" and str(column.dtype).startswith(("Date", "Duration")):
        return Stamps(column.to_numpy(), getattr(column.dtype, "time_zone", None))
    elif kind == "pyarrow" and str(column.type).startswith(("timestamp", "date", "duration")):
        return Stamps(column.to_numpy(zero_copy_only=False), getattr(column.type, "tz", None))
    return None


def _of_ids(ids: Ids) -> NDArray[Any]:
    """The kernels read every cell of a text file as an id, so whole numbers are ready."""
    if ids.spans is None:
        return ids.keys
    spans, whole = np.maximum(ids.spans, 0), ids.spans < 0
    texts = texts_at(ids.data, spans >> SPAN_BITS, spans & MAX_ID_BYTES)
    return np.where(whole, ids.keys.astype(np.bytes_), texts) if whole.any() else texts


def _of_objects(cells: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, cells))
    numeric = bool not in kinds and all(issubclass(kind, Real) for kind in kinds)
    if numeric and (numbers := np.array(cells)).dtype.kind in "iuf":
        return numbers
    texts = cells if kinds == {str} else [*map(word, cells)]  # a datetime is written in ISO's form
    if max(map(len, texts)) <= _LONGEST and all(map(str.isascii, texts)):
        return np.array(texts, np.bytes_)
    return np.array([text.encode(errors="replace")[:_LONGEST] for text in texts], np.bytes_)
