"""How ids lie in memory, and the constants that both backends share.

A column of ids is three arrays. An id that is an integer within int64 is its own key, and has the
span -1. Any other id is text: its span is `start << SPAN_BITS | length` in the UTF-8 bytes `data`.
Without any text, `spans` is None.

The key of text is made from its *loose* form, without outer spaces, a closing ".0", leading zeros
or ASCII case: that form's value if it is an integer, and otherwise a hash. Two ids are the same
when their keys and their text are equal. Equal keys with different text almost match, so looking
for that mistake costs nothing.
"""

from enum import IntEnum
from typing import Protocol

from rankgauge._core.types import Bytes, Ints

EMPTY = -1  # the key of an empty slot; the id -1 is kept as text
ABSENT, ALMOST = -1, -2  # what a look-up gives in place of a position
SPAN_BITS = 24
MAX_ID_BYTES = 2**SPAN_BITS - 1


class Column(Protocol):
    @property
    def keys(self) -> Ints: ...
    @property
    def spans(self) -> Ints | None: ...
    @property
    def data(self) -> Bytes: ...


class TieOrder(IntEnum):
    """The order of items with equal scores. By value, integers come before text."""

    INPUT = 0
    TEXT_DESCENDING = 1
    VALUE_ASCENDING = 2
    VALUE_DESCENDING = 3
