"""What Python objects mean as ids, numbers and lists. Both backends' walks ask here."""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._core.kernels.layout import MAX_ID_BYTES
from rankgauge._core.types import Bools, Bytes, Floats, Ints

INDICATOR = (
    "A matrix of labels or grades is not a list of ids: pass it as scipy.sparse.csr_matrix(matrix)."
)
Split = Callable[[Any, bool], tuple[list[Any], list[Any] | None]]


class Unreadable(Exception):
    """A bad object, at element `at` of row `row`. The reader that catches it knows the place."""

    row = 0
    at = 0


class BadId(Unreadable):
    """An id that cannot be one. A reader that knows whose id it is may say so, before `fault`."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the id {fault}")
        self.fault = fault


class Boolean(Unreadable):
    """A boolean stands where an id should. What to do about it depends on the input."""

    def __init__(self, value: object, advice: str = INDICATOR) -> None:
        super().__init__(f"{value} is a boolean, not an id. {advice}")
        self.value = value


class Fraction(Unreadable):
    """A number with a fraction stands where an id should."""

    def __init__(self, value: float) -> None:
        super().__init__(f"{value} is not a whole number, so it cannot be an id.")


class Walked(NamedTuple):
    """Rows of Python objects, flattened. `values` is set only in the rows marked `valued`."""

    offsets: Ints
    keys: Ints
    spans: Ints | None
    data: Bytes
    values: Floats
    valued: Bools
    textual: bool


def written(value: Any, slots: bool) -> int | str | None:
    """Return an id as an integer or as text, or None for an empty slot where `slots` allows one."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        raise Boolean(value)
    if isinstance(value, float | np.floating) and not math.isnan(value):
        value = _whole(value)
    if _is_null(value):
        if slots:
            return None
        raise BadId("is null. Drop such rows, or fill them in.")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if _is(value, "uuid", "UUID"):
        return str(value)
    if _is(value, "decimal", "Decimal") and value.is_finite():
        if value != int(value):
            raise Fraction(value)
        value = int(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise Unreadable(
            f"{quoted(value)} is a {type(value).__name__}, and an id is an integer or text."
        ) from None
    return None if slots and number == -1 else number


def encoded(value: int | str) -> bytes:
    """Return the bytes of an id's written form."""
    text = str(value).encode(errors="surrogatepass")
    if len(text) > MAX_ID_BYTES:
        raise BadId(f"{quoted(value)} is longer than {MAX_ID_BYTES:,} bytes.")
    return text


def exact_below(dtype: Any) -> float:
    """Return the size from which a float type can no longer tell neighbouring integers apart."""
    return float(2 ** min(np.finfo(dtype).nmant + 1, 53))


def number(value: Any) -> float:
    """Return a score or a grade. A null becomes NaN, which the readers report."""
    if _is_null(value):
        return math.nan
    if not isinstance(value, str | bytes | np.complexfloating):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise Unreadable(
        f"{quoted(value)} stands where a score or a grade should, and is not a number."
    )


def plain_row(row: Any, ordered: bool) -> tuple[list[Any], list[Any] | None]:
    """Split one user's row into ids and, where they mean something, their values."""
    if isinstance(row, Mapping):
        return list(row), list(row.values())
    if _is_null(row):
        return [], None
    if ordered and isinstance(row, Set) and not isinstance(row, type({}.keys())):
        raise Unreadable("a set has no order. Pass a list, best item first.")
    if _is(row, "pandas", "DataFrame") or _is(row, "polars", "DataFrame"):
        raise Unreadable("a table stands where one user's list should. Pass one table for all.")
    if hasattr(row, "tocsr"):
        fix = "It has no order: stack the rows, and pass rankgauge.Scores(matrix)."
        fix = fix if ordered else "Give every user a sparse row, or none."
        raise Unreadable(f"a sparse row stands where a list should. {fix}")
    items = _elements(row)
    if isinstance(row, tuple) and len(row) == 2 and all(getattr(x, "ndim", 0) == 1 for x in row):
        items, values = map(_elements, row[::-1] if scores_come_first(*row) else row)
        if len(items) != len(values):
            raise Unreadable(f"there are {len(items)} ids beside {len(values)} scores.")
    elif items and isinstance(items[0], tuple | list | np.ndarray):
        try:
            items, values = map(list, zip(*items, strict=True))
        except (TypeError, ValueError):
            raise Unreadable("a list holds ids, or else only (item, score) pairs.") from None
        number(values[0])
    else:
        return items, None
    return items, None if ordered else values


def scores_come_first(one: Any, other: Any) -> bool:
    """Whether two arrays are (scores, ids), as FAISS and PyTorch give them, by their types."""
    if "float" not in str(one.dtype) or "int" not in str(other.dtype):
        return False
    numbers = np.asarray(one[:100].tolist() if hasattr(one, "tolist") else one[:100], np.float64)
    return is_sorted(numbers) or bool((numbers[np.isfinite(numbers)] % 1).any())


def is_sorted(rows: Any) -> bool:
    """Whether all rows rise, or all fall, as the scores beside ranked ids do."""
    return bool((rows[..., 1:] >= rows[..., :-1]).all() or (rows[..., 1:] <= rows[..., :-1]).all())


def _elements(row: Any) -> list[Any]:
    if isinstance(row, np.ndarray) and row.ndim:
        if row.dtype.kind in "fmM" and row.dtype != np.float64:
            return list(row)  # `written` must see the type, which tolist would widen
        return row.tolist()  # type: ignore[no-any-return]
    for convert in ("as_py", "to_list", "tolist"):
        if hasattr(row, convert):
            row = getattr(row, convert)()
            break
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise Unreadable(
            f"{quoted(row)} is not a list. One list per user is needed, such as [[1, 2], [3]]."
        )
    return list(row)


def _whole(value: Any) -> int:
    if abs(float(value)) >= exact_below(value.dtype if isinstance(value, np.floating) else float):
        raise BadId(
            f"{value} is a float, and a float this large is not exact. "
            "Keep ids as integers or text from the start."
        )
    if value != int(value):
        raise Fraction(value)
    return int(value)


def _is_null(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _is(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
