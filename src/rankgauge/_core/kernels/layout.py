"""How ids and searches lie in memory, and the constants that both backends share.

A column of ids is three arrays. An id that is an integer within int64 is its own key, and has the
span -1. Any other id is text: its span is `start << SPAN_BITS | length` in the UTF-8 bytes `data`.
Without any text, `spans` is None.

The key of text is made from its *loose* form, without outer spaces, a closing ".0", leading zeros
or ASCII case: that form's value if it is an integer, and otherwise a hash. Two ids are the same
when their keys and their text are equal. Equal keys with different text almost match, so looking
for that mistake costs nothing.
"""

from enum import IntEnum
from typing import NamedTuple, Protocol

from rankgauge._core.types import Bytes, Floats, Ints, Reals

EMPTY = -1  # the key of an empty slot; the id -1 is kept as text
ABSENT, ALMOST = -1, -2  # what a look-up gives in place of a position
SPAN_BITS = 24
MAX_ID_BYTES = 2**SPAN_BITS - 1
PANEL, WIDEST = 128, 16384  # items that are screened together, and their most factors, as in C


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


class Vectors(NamedTuple):
    """A factor model's two sides, of one type. An item's place is its row, by falling norm."""

    users: Reals
    items: Reals
    user_norms: Floats  # upper bounds, as are the next
    item_norms: Floats
    original: Ints  # for each place, one at or before it that has the same vector
    # Any two ways to compute a score differ by at most rounding x the two norms + underflow.
    rounding: float
    underflow: float


class Search(NamedTuple):
    """Some users' best items so far. An item matters to a user only if it reaches their bar.

    The bar is the user's k-th score so far. With targets, it is the lowest of their target scores
    that is no lower than that, or infinity once there is none. Only the kernels read `best`,
    `best_priority` and `sizes`, which start as -inf, anything, and 0.
    """

    vectors: Vectors
    priority: Ints  # by place
    best: Floats
    best_priority: Ints
    sizes: Ints
    bars: Floats
    target_offsets: Ints | None
    target_scores: Floats | None


class ByPanel(NamedTuple):
    """Cells of a search, grouped by `place // PANEL`."""

    offsets: Ints
    users: Ints
    places: Ints
