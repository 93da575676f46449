"""Running batches on threads, in order, and showing how far they are."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np

from rankgauge._core.types import Ints

T = TypeVar("T")
Limited = Callable[[Callable[[], Any]], Callable[[], Any]]
_BLAS_HOLDER = threading.Lock()


@cache
def usable_cores() -> int:
    """Count the cores that this process may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores or 1, -(-quota // period))
    return cores or 1


@cache
def keep_freed_memory() -> None:
    """Spare each batch the page faults of fresh buffers, which can double its time.

    glibc gives freed memory back to the system unless it has seen a larger block freed before, up to
    32 MiB. This one is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)


class lazy(Generic[T]):
    """A cached property. That of Python 3.11 locks all instances at once, so batches would queue."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._make.__name__] = self._make(instance)
        return value


class Workers:
    """The threads of one call. None outlives the call, so a process can fork between calls."""

    def __init__(self, threads: int | None) -> None:
        self.threads = threads or usable_cores()
        self._pool: Any = None

    @cached_property
    def stopped(self) -> threading.Event:
        """Long jobs look at this, so that Ctrl-C acts at once."""
        return threading.Event()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.threads,)

    def __enter__(self) -> Self:
        keep_freed_memory()
        return self

    def __exit__(self, *_: object) -> None:
        if "stopped" in vars(self):
            self.stopped.set()
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def run(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Yield the jobs' results in order, drawing only a few jobs ahead, on the caller's thread."""
        jobs, parallel = has_several(jobs) if self.threads > 1 else (jobs, False)
        if not parallel:
            yield from (job() for job in jobs)
            return
        running: deque[Any] = deque()
        for job in jobs:
            running.append(self._submit(job))
            if len(running) > self.threads + 1:  # this thread may be slow to get a core again
                yield _awaited(running.popleft())
        while running:
            yield _awaited(running.popleft())

    def warm(self, remembering: Callable[[], object]) -> None:
        """Call early, if a thread is to spare, a function that keeps its result for later calls."""
        if self.threads > 1:
            self._submit(remembering)

    def _submit(self, job: Callable[[], object]) -> Any:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads, "rankgauge")
        return self._pool.submit(job)


def in_parts(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


@contextmanager
def one_blas_thread() -> Iterator[Limited]:
    """Hold BLAS to one thread: ours divide the work, and its own would change the rounding.

    It gives a wrapper for each job, to be called on this thread. OpenBLAS has one limit for the
    process, which only the thread that set it can lift. So of several overlapping calls one holds
    it, and when that ends, another takes over with its next job. MKL and OpenMP have one per thread.
    """
    libraries = _blas_libraries()
    per_thread = libraries.select(internal_api=["mkl", "openmp"])

    def limited(job: Callable[[], Any]) -> Callable[[], Any]:
        if _BLAS_HOLDER.acquire(blocking=False):
            stack.callback(_BLAS_HOLDER.release)
            stack.enter_context(libraries.limit(limits=1, user_api="blas"))

        def run() -> Any:
            with per_thread.limit(limits=1):
                return job()

        return run if len(per_thread) else job

    with ExitStack() as stack:
        yield limited


@cache  # finding them takes milliseconds
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def has_several(things: Iterable[T]) -> tuple[Iterator[T], bool]:
    """Look ahead for a second thing. Return all of them, none held longer than it is in use."""
    rest = iter(things)
    head = deque(islice(rest, 2))
    return chain((head.popleft() for _ in range(len(head))), rest), len(head) > 1


def _awaited(future: Any) -> Any:
    """Wait in short spells: Ctrl-C may land on another thread, and does not end a wait here."""
    while True:
        with suppress(TimeoutError):
            future.exception(timeout=0.05)
            break
    return future.result()


_BAR: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def progress(total: int, show: bool | None) -> Iterator[Callable[[int], object]]:
    """Give what advances a bar on stderr. Unasked, it shows only when someone is waiting.

    Within another bar it advances that one: a notebook cannot nest them, and many short steps make
    a long wait too.
    """
    if (outer := _BAR.get()) is not None:
        end = outer.n + total
        yield outer.update
        outer.update(end - outer.n)  # the users who had no list
        return
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if show is None else show):  # and tqdm is not imported
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        total=total, unit=" users", delay=0 if show else 1, leave=bool(show), miniters=1
    ) as bar:
        token = _BAR.set(bar)
        try:
            yield bar.update
        finally:
            _BAR.reset(token)
