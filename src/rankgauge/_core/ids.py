"""A column of user or item ids. An id is its written form: 7, 7.0 and "7" are one id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import quoted
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ABSENT, EMPTY, MAX_ID_BYTES, SPAN_BITS
from rankgauge._core.kernels.objects import BadId, Unreadable, exact_below, written
from rankgauge._core.threads import lazy
from rankgauge._core.types import Bytes, Ints

Id = int | str
_NO_BYTES: Bytes = np.empty(0, np.uint8)


@dataclass(frozen=True, eq=False)
class Ids:
    """Ids as the kernels hold them; see `_core.kernels.layout`.

    The constructors raise `Unreadable` with the position of a bad id. With `slots`, they read -1,
    None and NaN as empty slots.
    """

    keys: Ints
    spans: Ints | None
    data: Bytes
    textual: bool = False  # given as text, and so handed back as text
    narrow: ClassVar[NDArray[np.int32] | None] = None  # see `NarrowIds`

    @classmethod
    def of_keys(cls, keys: Ints) -> "Ids":
        return cls(keys, None, _NO_BYTES)

    @classmethod
    def of_range(cls, start: int, stop: int) -> "Ids":
        return cls.of_keys(np.arange(start, stop, dtype=np.int64))

    @classmethod
    def of_objects(cls, values: list[Any], slots: bool = False) -> "Ids":
        if values and isinstance(values[0], tuple | list | dict | np.ndarray):
            written(values[0], slots)  # raises, where the walk would see pairs
        walked = kernels.walk(iter([values]), len(values) + 1, True, slots)
        return cls(walked.keys, walked.spans, walked.data, walked.textual)

    @classmethod
    def of_text(cls, offsets: Ints, data: Bytes) -> "Ids":
        lengths = (offsets[1:] - offsets[:-1]).view(np.uint64)  # so that a negative one is huge
        longest = lengths.max(initial=0)
        if offsets[0] < 0 or offsets[-1] > len(data) or longest > len(data):
            raise Unreadable("the column's text offsets are damaged.")
        if longest > MAX_ID_BYTES:
            error = BadId(f"is longer than {MAX_ID_BYTES:,} bytes.")
            error.at = int(lengths.argmax())
            raise error
        return cls(*kernels.parse(offsets[:-1], offsets[1:], data), data, textual=True)

    @classmethod
    def of_array(cls, array: NDArray[Any], slots: bool = False) -> "Ids":
        """Read a one-dimensional array. Contiguous int64 is not copied."""
        if array.dtype.kind == "f":
            array = _whole(array, slots)
        if array.dtype.kind not in "iu":
            return cls.of_objects(
                list(array) if array.dtype.kind in "mM" else array.tolist(), slots
            )
        keys = np.require(array, np.int64, ["C", "A"])
        if array.dtype.kind == "u":
            odd = keys < 0 if array.dtype.itemsize == 8 else None
        else:
            odd = None if slots or keys.min(initial=0) >= 0 else keys == EMPTY
        if odd is None or not odd.any():
            return cls.of_keys(keys)
        text = cls.of_text(*_digits(array[odd]))
        assert text.spans is not None
        keys, spans = keys.copy(), np.full(len(keys), -1, np.int64)
        keys[odd], spans[odd] = text.keys, text.spans
        return cls(keys, spans, text.data)

    @classmethod
    def concat(cls, parts: Sequence["Ids"]) -> "Ids":
        """Join columns into one that shares no memory with them."""
        if len(parts) == 1:
            return parts[0].copy()
        keys = np.concatenate([part.stored for part in parts], dtype=np.int64)
        textual = any(part.textual for part in parts)
        if all(part.spans is None for part in parts):
            return cls(keys, None, _NO_BYTES, textual)
        return cls(keys, *kernels.compact(parts), textual)

    @property
    def stored(self) -> NDArray[Any]:
        """The keys in the width that they have."""
        return self.keys if self.narrow is None else self.narrow

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: slice | NDArray[Any]) -> "Ids":
        spans = None if self.spans is None else self.spans[at]
        return Ids(self.keys[at], spans, self.data, self.textual)

    def __reduce__(self) -> tuple[Any, ...]:
        own = self.copy()
        return _rehashed, (own.keys, own.spans, own.data, own.textual)

    def packed(self) -> "Ids":
        """Lay the text out in the order of the ids, so that it is read front to back."""
        return (
            self if self.spans is None else Ids(self.keys, *kernels.compact([self]), self.textual)
        )

    def copy(self) -> "Ids":
        """Let go of the buffers that these ids were cut from."""
        spans, data = (None, _NO_BYTES) if self.spans is None else kernels.compact([self])
        return Ids(self.keys.copy(), spans, data, self.textual)

    def values(self) -> list[Id]:
        """Return an integer for each id that is one within int64, and text for the others."""
        ids: list[Id] = self.keys.tolist()
        if self.spans is not None:
            spans, data = kernels.compact([self])
            raw, texts = data.tobytes(), np.flatnonzero(spans >= 0)
            for at, span in zip(texts.tolist(), spans[texts].tolist(), strict=True):
                start = span >> SPAN_BITS
                ids[at] = _decoded(raw[start : start + (span & MAX_ID_BYTES)])
        return ids

    def to_numpy(self) -> NDArray[Any]:
        """Return the ids as they were given: integers, or else strings in an object array."""
        if self.textual:
            return np.array([str(value) for value in self.values()], object)
        if self.spans is None:
            return self.keys.copy()
        numbers = [int(value) for value in self.values()]
        for dtype in (np.int64, np.uint64):
            limits = np.iinfo(dtype)
            if limits.min <= min(numbers, default=0) and max(numbers, default=0) <= limits.max:
                return np.array(numbers, dtype)
        return np.array(numbers, object)

    def smallest(self) -> int:
        """Return the position of the id that examples show, whatever the order of the rows."""
        return kernels.smallest(self)

    def sample(self, n: int = 3) -> str:
        """Show the first few ids in a message."""
        return ", ".join(map(quoted, self[:n].values())) + (", ..." if len(self) > n else "")

    def distinct(self) -> "Ids":
        return self[kernels.factorize(self)[1]]

    def first_repeat(self) -> Id | None:
        """Return the first id that comes for a second time."""
        if (self.keys[1:] > self.keys[:-1]).all():
            return None
        numbers, firsts = kernels.factorize(self)
        if len(firsts) == len(self):
            return None
        at = int(np.argmax(numbers != np.arange(len(self), dtype=np.int64)))
        return self[at : at + 1].values()[0]


class NarrowIds(Ids):
    """Contiguous int32, which `find` reads as it is. Mostly nothing else asks for all their keys."""

    narrow: ClassVar[NDArray[np.int32]]

    def __init__(self, narrow: NDArray[np.int32], textual: bool = False) -> None:
        vars(self).update(narrow=narrow, spans=None, data=_NO_BYTES, textual=textual)

    @lazy
    def keys(self) -> Ints:
        return self.narrow.astype(np.int64)

    def __len__(self) -> int:
        return len(self.narrow)

    def __getitem__(self, at: slice | NDArray[Any]) -> Ids:
        return Ids(self.narrow[at].astype(np.int64), None, _NO_BYTES, self.textual)


class Lookup:
    """Finds ids among distinct ids: their position, or else ABSENT or ALMOST."""

    def __init__(self, ids: Ids) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookup, (self.ids,)

    def find(self, ids: Ids) -> Ints:
        if ids.spans is None and self._counts_from_zero:
            return np.where(ids.keys.view(np.uint64) < len(self), ids.keys, ABSENT)
        return self._index.find(ids)

    @cached_property
    def _counts_from_zero(self) -> bool:
        keys = self.ids.keys
        if self.ids.spans is not None or (len(keys) and keys[-1] != len(keys) - 1):
            return False
        return bool((keys == np.arange(len(keys), dtype=np.int64)).all())

    @cached_property
    def _index(self) -> "kernels.Index":
        return kernels.Index(self.ids)


def id_order(value: Id) -> tuple[bool, Id]:
    """A sort key for `Ids.values`: integers first."""
    return isinstance(value, str), value


def _whole(floats: NDArray[Any], slots: bool) -> Ints:
    if floats.dtype in (np.float32, np.float64):
        keys = kernels.whole(np.require(floats, None, ["C", "A"]), exact_below(floats.dtype))
        if keys is not None:
            return keys
    known = np.where(np.isnan(floats), EMPTY, floats) if slots else floats
    # Fractions are reported first: beside them, an infinity is a masked score and not a large id.
    for bad in (known > np.floor(known), ~(np.abs(known) < exact_below(floats.dtype))):
        if bad.any():
            try:
                written(known[bad.argmax()], slots)
            except Unreadable as error:
                error.at = int(bad.argmax())
                raise
    return known.astype(np.int64)


def _digits(numbers: NDArray[Any]) -> tuple[Ints, Bytes]:
    """Write out integers that cannot be keys: all of them -1, or all 2^63 and up."""
    if numbers.dtype.kind == "i":
        offsets = np.arange(len(numbers) + 1, dtype=np.int64) * 2
        return offsets, np.frombuffer(b"-1" * len(numbers), np.uint8)
    groups = np.empty((len(numbers), 5), np.uint32)
    quads = np.arange(10_000, dtype=np.int64)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")
    written_quads = quads.astype(np.uint8).view(np.uint32).ravel()
    rest = numbers
    for place in range(4, -1, -1):
        higher = rest // np.uint64(10_000)
        groups[:, place] = written_quads[(rest - higher * np.uint64(10_000)).astype(np.int64)]
        rest = higher
    digits = groups.view(np.uint8)
    keep = np.ones(digits.shape, bool)
    keep[:, 0] = digits[:, 0] != ord("0")
    return np.append(0, np.cumsum(19 + keep[:, 0])), digits[keep]


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return raw.decode(errors="backslashreplace")


def _rehashed(keys: Ints, spans: Ints | None, data: Bytes, textual: bool) -> Ids:
    """Unpickle. Hashes differ between backends and processes, so they are made again."""
    ids = Ids(keys, spans, data, textual)
    if spans is None:
        return ids
    text = spans >= 0
    keys = keys.copy()
    starts = spans[text] >> SPAN_BITS
    keys[text] = kernels.parse(starts, starts + (spans[text] & MAX_ID_BYTES), data)[0]
    return replace(ids, keys=keys)
