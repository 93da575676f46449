"""What the torch back ends share: a device, its memory, and each user's best items on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from rankgauge._core.errors import ConfigError, printable, quoted
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.blocks import NO_ITEM, needs_double
from rankgauge._match.backends.scorer import Ties

T = TypeVar("T")

CELLS = 1 << 25  # scores at once. No step holds more than 32 bytes for each, which makes 1 GiB
_FEWEST_CELLS = 1 << 13


def checked_device(name: str) -> str:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ConfigError(
            f'device is {quoted(name)}, and must be such as "cpu", "cuda" or "cuda:1".'
        ) from None
    try:
        probe = torch.zeros(1, device=device)
        probe.item()  # which also waits for the work that the caller's stream has yet to do
    except Exception as error:  # each kind of device has its own
        reason = printable(str(error).partition("\n")[0].partition(". ")[0].rstrip("."))
        raise ConfigError(
            f'PyTorch cannot use the device {quoted(name)}: {reason}. Pass device="cpu" to score on '
            "the CPU."
        ) from None
    return str(probe.device)


class Device:
    """One scorer's use of a device. Its calls run one at a time, so threads add no memory there."""

    def __init__(self, name: str) -> None:
        self.place, self.cells, self._lock = torch.device(name), CELLS, Lock()

    def run(self, work: Callable[[], T]) -> T:
        """Do some work that goes by `cells`, again and with fewer for as long as memory runs out."""
        with self._lock, torch.inference_mode(), ExitStack() as stack:
            if torch.amp.autocast_mode.is_autocast_available(self.place.type):
                stack.enter_context(torch.autocast(self.place.type, enabled=False))
            if self.place.type == "cuda":  # Triton launches on the current one
                stack.enter_context(torch.cuda.device(self.place))
            while True:
                try:
                    return work()
                except torch.OutOfMemoryError:  # its traceback holds the tensors until this ends
                    if self.cells <= _FEWEST_CELLS:
                        break
                self.cells //= 4
        raise ConfigError(
            f"The device {quoted(str(self.place))} is out of memory, even for the smallest batch. "
            'Free some there, or pass device="cpu".'
        )

    def fused(self, module: str) -> Any:
        """Return a module of Triton kernels if they are asked for and can run here, or else None."""
        runs = self.place.type == "cuda" or os.environ.get("TRITON_INTERPRET") == "1"
        if os.environ.get("RANKGAUGE_TRITON") != "1" or not runs:
            return None
        if find_spec("triton") is None:
            raise ConfigError(
                "RANKGAUGE_TRITON is 1, but Triton is not installed. Install it, or unset the "
                "variable: plain PyTorch gives the same numbers."
            )
        return import_module(f"{__package__}.{module}")

    def put(self, array: Any) -> Tensor:
        """Return an array or a tensor on this device."""
        if not isinstance(array, Tensor):  # torch takes no other byte order, and no negative stride
            array = np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
            # To NumPy, a reversed axis of length 1 is contiguous.
            array = torch.from_numpy(array.copy() if min(array.strides, default=0) < 0 else array)
        placed: Tensor = array.detach().to(self.place)
        return placed

    def take(self, array: Any, rows: slice | Ints) -> Tensor:
        """Return some rows of an array or a tensor, which may be elsewhere."""
        if isinstance(array, Tensor) and not isinstance(rows, slice):
            return self.put(array[torch.tensor(rows, device=array.device)])
        return self.put(array[rows])

    def range(self, n: int) -> Tensor:
        return torch.arange(n, device=self.place)

    def marked(self, mask: Tensor, cost: int = 1) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the rows and columns of the marked cells, as many at a time as memory allows."""
        most, flat = max(self.cells // (32 * cost), 1), mask.reshape(-1)
        step = len(flat) if int(count(mask).sum()) <= self.cells // 8 else self.cells // 8
        for first in range(0, len(flat), step):
            for at in torch.split(flat[first : first + step].nonzero()[:, 0] + first, most):
                if len(at):
                    yield at // mask.shape[1], at % mask.shape[1]


class Leaders:
    """The best `k` scores of each of some users so far, best first, with their items' priorities."""

    def __init__(self, n_users: int, k: int, dtype: torch.dtype, device: Device) -> None:
        self.scores = torch.full((n_users, k), -np.inf, dtype=dtype, device=device.place)
        self._priorities = torch.full((n_users, k), NO_ITEM, device=device.place)
        self._ranks = device.range(k)

    def offer(self, user: Tensor, scores: Tensor, priorities: Tensor) -> None:
        """Take in some items, whose users come in rising order."""
        k, (who, sizes) = len(self._ranks), torch.unique_consecutive(user, return_counts=True)
        user = torch.cat((who.repeat_interleave(k), user))
        scores = torch.cat((self.scores[who].ravel(), scores + 0.0))  # a sort may tell -0 from 0
        priorities = torch.cat((self._priorities[who].ravel(), priorities))
        order = priorities.argsort()
        order = order[scores[order].argsort(descending=True, stable=True)]
        order = order[user[order].argsort(stable=True)]
        kept = order[((sizes + k).cumsum(0) - sizes - k)[:, None] + self._ranks]
        self.scores[who], self._priorities[who] = scores[kept], priorities[kept]

    def on_host(self, ties: Ties, bars: Tensor | None = None) -> tuple[Ints, Floats]:
        """Return the columns and scores that reach each user's bar. EMPTY and -inf fill a row."""
        priorities, scores = on_host(self._priorities), on_host(self.scores).astype(np.float64)
        gone = priorities == NO_ITEM
        if bars is not None:
            gone |= scores < on_host(bars)[:, None]
        columns = ties.by_priority.take(priorities, mode="clip")
        return np.where(gone, EMPTY, columns), np.where(gone, -np.inf, scores)


def count(mask: Tensor) -> Tensor:
    """Count each row's marks."""
    return mask.sum(1, dtype=torch.int32).long()


def on_host(tensor: Tensor) -> Any:
    return tensor.cpu().numpy()


def precision(*arrays: Any) -> torch.dtype:
    """Return the type that `precision_of` would, for tensors too."""
    return torch.float64 if any(map(needs_double, arrays)) else torch.float32


def slices(n: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(first, min(first + size, n)) for first in range(0, n, size))
