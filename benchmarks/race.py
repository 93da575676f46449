"""A race: two ways to do one job, measured side by side."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

ROUNDS = 15
PATIENCE = 8.0  # seconds after which a side is not run again


class Unavailable(Exception):
    """The case needs data or a program that this machine lacks."""


class Side:
    """A job that returns its means, with the best time seen so far."""

    def __init__(self, job):
        self.job = job
        self.seconds = math.inf
        self.spent = 0.0
        self.peak = None
        self.values = None

    def run_again(self):
        if self.spent >= PATIENCE:
            return
        gc.collect()
        start = time.perf_counter()
        self.values = dict(self.job())
        seconds = time.perf_counter() - start
        self.seconds = min(self.seconds, seconds)
        self.spent += seconds

    def local_job(self):
        return self.job


class Apart(Side):
    """A side in a process of its own: for its peak memory, or for settings read on import.

    `prepare(*arguments)` builds the input there, untimed, and returns the job.
    """

    def __init__(self, prepare, *arguments, environment=None):
        super().__init__(None)
        self.recipe = (prepare, *arguments)
        self.environment = environment or {}

    def run_again(self):
        if self.values is not None:
            return
        with (
            mock.patch.dict(os.environ, self.environment),
            ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool,
        ):
            self.seconds, self.peak, self.values = pool.submit(_measure, *self.recipe).result()

    def local_job(self):
        prepare, *arguments = self.recipe
        return prepare(*arguments)


def _measure(prepare, *arguments):
    side = Side(prepare(*arguments))
    side.run_again()
    peak = _peak_bytes()  # of one run: later ones add what the allocator kept
    for _ in range(ROUNDS - 1):
        side.run_again()
    return side.seconds, peak, side.values


def _peak_bytes():
    if sys.platform == "linux":  # there, getrusage starts from the parent's peak
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@dataclass(frozen=True)
class Faster:
    """The ratio is the other side over ours, and should reach the floor."""

    floor: float | None = None
    goal: float | None = None
    sign = ">="

    def ratio(self, ours, other):
        return other / ours

    def reaches(self, ratio, bound):
        return ratio >= bound


@dataclass(frozen=True)
class Costs(Faster):
    """The ratio is ours over the other side, and should stay within the floor."""

    sign = "<="

    def ratio(self, ours, other):
        return ours / other

    def reaches(self, ratio, bound):
        return ratio <= bound


@dataclass(frozen=True)
class Race:
    title: str
    ours: Side
    against: str
    other: Side
    target: Faster
    #: What our means must be, where the other side does a different job and cannot vouch for them.
    expected: Callable[[], Mapping[str, float]] | None = None
    tolerance: float = 1e-9
    by_memory: bool = False
    #: The rows that each side handles, for a ratio of costs per row.
    rows: tuple[int, int] | None = None

    def run(self):
        for _ in range(ROUNDS):  # by turns, so that a busy moment slows both
            self.ours.run_again()
            self.other.run_again()
        self._check_values()

    def ratio(self):
        if self.by_memory:
            return self.target.ratio(self.ours.peak, self.other.peak)
        our_rows, other_rows = self.rows or (1, 1)
        return self.target.ratio(self.ours.seconds / our_rows, self.other.seconds / other_rows)

    def _check_values(self):
        expected = self.expected() if self.expected else self.other.values
        if not expected:
            raise AssertionError(f"{self.title}: there are no values to check ours against")
        for name, value in expected.items():
            ours = self.ours.values[name]
            if not abs(ours - value) <= self.tolerance:
                raise AssertionError(f"{self.title}: our {name} is {ours}, but should be {value}")
