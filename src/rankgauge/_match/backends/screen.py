"""When to screen items in int8, which rules most of them out faster than a float product can."""

from importlib import import_module
from threading import Lock

from rankgauge._core.kernels import instructions
from rankgauge._core.kernels.layout import PANEL, WIDEST, ByPanel, Search
from rankgauge._core.types import Ints

_FEWEST_USERS = 96  # packing an item costs about as much as screening it saves for this many
_MOST_WASTE = 1 / 32  # scoring one cell costs about as much as screening saves on 32
_WORK_AT_ONCE = 1 << 30  # products in one call of the kernel, after which Ctrl-C is heard


class Screen:
    """The items as bytes, packed only as far as some batch gets. All batches share one."""

    def __init__(self, n_items: int, width: int) -> None:
        native = import_module("rankgauge._core.kernels.native")
        self._panels = native.Panels(instructions(), n_items, width)
        self._n_panels, self._width = -(-n_items // PANEL), width
        self._n_packed, self._lock = 0, Lock()
        # The place from which screening is worth a try. Threads may race for it, since it decides
        # how an item is ruled out, and never whether.
        self.pays_from = 0

    @classmethod
    def if_useful(cls, n_users: int, n_items: int, width: int) -> "Screen | None":
        is_useful = instructions() != "float" and n_users >= _FEWEST_USERS and 0 < width <= WIDEST
        return cls(n_items, width) if is_useful else None

    def packed_users(self, search: Search) -> object:
        return self._panels.packed_users(search.vectors)

    def advance(
        self, search: Search, users: object, hidden: ByPanel, active: Ints, place: int
    ) -> tuple[Ints, int]:
        """Screen a stretch of items. Return the users who are still active, and the next place."""
        start = place // PANEL
        length = min(max(start, 8), _WORK_AT_ONCE // (len(active) * PANEL * (self._width + 16)) + 1)
        stop = min(start + length, self._n_panels)
        if stop > self._n_packed:
            with self._lock:
                self._panels.pack(search.vectors, self._n_packed, stop)
                self._n_packed = max(self._n_packed, stop)
        stop, n, waste = self._panels.screen(
            search, users, hidden, active, start, stop, _MOST_WASTE
        )
        if waste > _MOST_WASTE:  # as bars rise, it falls at best in inverse proportion to the place
            self.pays_from = int(stop * PANEL * 2 * waste / _MOST_WASTE)
        return active[:n], stop * PANEL
