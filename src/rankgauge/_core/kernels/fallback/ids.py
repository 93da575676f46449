"""Text to keys and back. See `layout` for the arrays."""

import re
from collections.abc import Sequence

import numpy as np

from rankgauge._core.kernels.layout import EMPTY, MAX_ID_BYTES, SPAN_BITS, Column
from rankgauge._core.types import Bytes, Ints, Places, Reals

_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,18}")
_LOWEST = -(2**63)


def parse(starts: Places, ends: Places, data: Bytes) -> tuple[Ints, Ints | None]:
    """Return the keys and spans of some texts in `data`. Equal texts may share a span."""
    first = int(starts.min(initial=len(data)))
    raw = data[first : ends.max(initial=0)].tobytes()
    bounds = zip((starts - first).tolist(), (ends - first).tolist(), strict=True)
    pieces = [raw[start:end] for start, end in bounds]
    known = {text: _key(text) for text in set(pieces)}
    pairs = np.array([known[text] for text in pieces], np.int64).reshape(-1, 2)
    keys, is_text = pairs[:, 0].copy(), pairs[:, 1] > 0
    if not is_text.any():
        return keys, None
    return keys, np.where(is_text, starts.astype(np.int64) << SPAN_BITS | ends - starts, -1)


def _key(text: bytes) -> tuple[int, bool]:
    loose = text.strip()
    if len(loose) > 2:
        loose = loose.removesuffix(b".0")
    loose = loose.lstrip(b"0") or loose[:1]
    if _INTEGER.fullmatch(loose) and _LOWEST <= int(loose) < -_LOWEST:
        return (_LOWEST, True) if int(loose) == EMPTY else (int(loose), loose != text)
    return hash(b"." + loose.lower()), True  # Python's hash is never -1, but is 0 for no bytes


def compact(columns: Sequence[Column]) -> tuple[Ints, Bytes]:
    """Copy some columns' text into one buffer, in order. Return their joined spans, and that."""
    spans = np.concatenate(
        [np.full(len(x.keys), -1, np.int64) if x.spans is None else x.spans for x in columns]
    )
    lengths = np.where(spans < 0, 0, spans & MAX_ID_BYTES)
    starts = np.cumsum(lengths) - lengths
    data = np.concatenate([_text(column) for column in columns])
    return np.where(spans < 0, -1, starts << SPAN_BITS | lengths), data


def _text(ids: Column) -> Bytes:
    spans = np.empty(0, np.int64) if ids.spans is None else ids.spans[ids.spans >= 0]
    lengths = spans & MAX_ID_BYTES
    shifts = (spans >> SPAN_BITS) - (np.cumsum(lengths) - lengths)
    text: Bytes = ids.data[np.repeat(shifts, lengths) + np.arange(lengths.sum(), dtype=np.int64)]
    return text


def whole(floats: Reals, limit: float) -> Ints | None:
    """Return float32 or float64 as integers, if all are whole and lie between -limit and limit."""
    exact = (np.abs(floats) < limit).all() and (np.floor(floats) == floats).all()
    return floats.astype(np.int64) if exact else None


def smallest(ids: Column) -> int:
    """Return the position of the lowest integer or, if there is none, of the lowest text."""
    if ids.spans is None:
        return int(ids.keys.argmin())
    found = values(ids)
    return found.index(min(found, key=lambda value: (isinstance(value, bytes), value)))


def values(ids: Column, at: Ints | slice = slice(None)) -> list[int | bytes]:
    """Return ids as Python objects that are equal just when the ids are the same."""
    keys: list[int | bytes] = ids.keys[at].tolist()
    if ids.spans is None:
        return keys
    view = ids.data.data
    return [
        key if span < 0 else bytes(view[span >> SPAN_BITS :][: span & MAX_ID_BYTES])
        for key, span in zip(keys, ids.spans[at].tolist(), strict=True)
    ]


def codes(*columns: Column) -> list[Ints]:
    """Return integers that are equal, across all the columns, just when the ids are the same."""
    if all(column.spans is None for column in columns):
        return [column.keys for column in columns]
    seen: dict[int | bytes, int] = {}
    return [
        np.array([seen.setdefault(value, len(seen)) for value in values(column)], np.int64)
        for column in columns
    ]
