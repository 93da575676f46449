"""Python objects to flat arrays."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np

from rankgauge._core.kernels.fallback.ids import parse
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import (
    Split,
    Unreadable,
    Walked,
    encoded,
    number,
    plain_row,
    written,
)
from rankgauge._core.types import Floats


def walk(
    rows: Iterator[Any], budget: int, ordered: bool, slots: bool, split: Split = plain_row
) -> Walked:
    """Take rows from the iterator until they hold `budget` items, a row counting as one more.

    `ordered` rows are rankings. With `slots`, -1, None and NaN in a list are empty slots.
    `split` reads each row that is not a plain list of ids.
    """
    items: list[Any] = []
    offsets = [0]
    strict: set[int] = set()
    numbers: dict[int, list[float]] = {}
    for at, row in enumerate(rows):
        if type(row) is not list or (row and isinstance(row[0], tuple | list | dict | np.ndarray)):
            try:
                if isinstance(row, Mapping):
                    strict.add(at)
                row, values = split(row, ordered)
                if values is not None:
                    numbers[at] = [x if type(x) is float else number(x) for x in values]
            except Unreadable as error:
                error.row = at
                raise
        items += row
        offsets.append(len(items))
        if len(items) + at + 1 >= budget:
            break
    bounds = np.array(offsets, np.int64)
    valued = np.zeros(len(offsets) - 1, bool)
    valued[list(numbers)] = True
    flat: Floats = np.empty(len(items))
    for at, values in numbers.items():
        flat[offsets[at] : offsets[at + 1]] = values
    if set(map(type, items)) <= {int}:
        with suppress(OverflowError):
            keys = np.fromiter(items, np.int64, len(items))
            if (slots and not strict) or EMPTY not in keys:
                return Walked(bounds, keys, None, np.empty(0, np.uint8), flat, valued, False)

    ids: list[int | str | None] = []
    texts: list[bytes] = []
    for at in range(len(offsets) - 1):
        try:
            for item in items[offsets[at] : offsets[at + 1]]:
                id_ = item if type(item) is str else written(item, slots and at not in strict)
                texts.append(b"0" if id_ is None else encoded(id_))
                ids.append(id_)
        except Unreadable as error:
            error.row, error.at = at, len(ids) - offsets[at]
            raise
    data = np.frombuffer(b"".join(texts), np.uint8)
    edges = np.array([0, *accumulate(map(len, texts))], np.int64)
    keys, spans = parse(edges[:-1], edges[1:], data)
    keys[[at for at, id_ in enumerate(ids) if id_ is None]] = EMPTY
    return Walked(bounds, keys, spans, data, flat, valued, any(isinstance(x, str) for x in ids))
