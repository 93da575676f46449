"""Running a function on every shard, and bringing back its result or its error."""

import os
import pickle
import re
import shutil
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyspark import cloudpickle

from rankgauge._core.errors import ConfigError, Error, InputError
from rankgauge._version import __version__
from rankgauge.spark._inputs import Frame, Input
from rankgauge.spark._shards import Shard, shards
from rankgauge.spark._shuffle import branches_of, dealt, setting

T = TypeVar("T")
Merge = Callable[[Sequence[T]], T]
Task = Callable[[Iterable[Any]], Iterator[Any]]

_LOOSE_PARTS = 16  # beyond these they are merged, since each may hold counts of items
_WORKER_PYTHON = "spark.sql.execution.pyspark.python"
_INSTALL = (
    f'Install "rankgauge[spark]=={__version__}" for the Python that the executors run, or ship an '
    "environment with spark.archives. PYSPARK_PYTHON, set before the session starts, names that Python."
)


class ExecutorTraceback(Exception):
    """Where an error was raised on an executor. It is that error's `__cause__` on the driver."""


class _Failure(NamedTuple):
    """An error comes back as a result: Spark would retry a task that raised, and bury the message."""

    kind: type[Error]
    message: str
    trace: str


def merged(
    inputs: Sequence[Input], work: Callable[[Shard], T], merge: Merge[T], per_item: bool = False
) -> T:
    """Merge what `work` gives for each shard. Spark keeps the output of one attempt of each task.

    `per_item` says that the parts hold counts of items. An executor then merges them for the driver.
    """
    branches = branches_of(inputs)
    frame = dealt(branches)
    try:
        with _our_python(frame.sparkSession):
            parts = _mapped(frame, partial(_work, branches, work, merge), "part binary")
            if per_item:
                parts = _mapped(parts.repartition(1), partial(_merge, merge), "part binary")
            rows = parts.collect()
    except Exception as error:
        if (fault := _setup_fault(str(error))) is None:
            raise
        raise ConfigError(fault) from error
    total = _fold((pickle.loads(row[0]) for row in rows), merge)
    if isinstance(total, _Failure):
        raise total.kind(total.message) from ExecutorTraceback(f"\n{total.trace}")
    return work(Shard({})) if total is None else total


def rows_of(inputs: Sequence[Input], work: Callable[[Shard], Any], schema: str) -> Frame:
    """Return the lazy DataFrame of the Arrow batches that `work` gives for each shard."""
    branches = branches_of(inputs)
    frame = dealt(branches)
    with _our_python(frame.sparkSession) as must_run:
        rows = _mapped(frame, lambda rows: map(work, shards(rows, branches)), schema)
        return rows.localCheckpoint() if must_run else rows


def _work(
    branches: Sequence[Sequence[Input]],
    work: Callable[[Shard], T],
    merge: Merge[T],
    batches: Iterable[Any],
) -> Iterator[Any]:
    try:
        return _packed(_fold(map(work, shards(batches, branches)), merge))
    except Error as error:
        kind = ConfigError if isinstance(error, ConfigError) else InputError
        return _packed(_Failure(kind, str(error), traceback.format_exc()))


def _merge(merge: Merge[T], batches: Iterable[Any]) -> Iterator[Any]:
    parts = (pickle.loads(cell.as_py()) for batch in batches for cell in batch["part"])
    return _packed(_fold(parts, merge))


def _fold(parts: Iterable[T | _Failure], merge: Merge[T]) -> T | _Failure | None:
    loose: list[T] = []
    for part in parts:
        if isinstance(part, _Failure):
            return part
        loose = [merge([*loose, part])] if len(loose) >= _LOOSE_PARTS else [*loose, part]
    return merge(loose) if loose else None


def _packed(part: Any) -> Iterator[Any]:
    if part is not None:
        yield pa.record_batch({"part": [pickle.dumps(part)]})


def _mapped(frame: Frame, task: Task, schema: str) -> Frame:
    try:
        version, payload = __version__, cloudpickle.dumps(task)  # type: ignore[no-untyped-call, unused-ignore]
    except (TypeError, pickle.PicklingError, RuntimeError) as error:
        raise ConfigError(
            f"A custom metric or a function of segments cannot be sent to the executors: {error}. "
            "Let it refer only to values that can be pickled."
        ) from error

    # This function travels by value and names nothing of ours, so any executor can start it.
    def start(batches: Iterable[Any]) -> Iterator[Any]:
        import pickle

        from rankgauge._version import __version__ as theirs

        if theirs != version:
            raise ImportError(f"The executors have rankgauge {theirs}")

        yield from pickle.loads(payload)(batches)
        for _ in batches:  # after a failure; Spark logs an error of its own if input is left
            pass

    with warnings.catch_warnings():
        # PySpark checks the version of pandas on every call, although this one uses Arrow alone.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        return frame.mapInArrow(start, schema)


@contextmanager
def _our_python(session: Any) -> Iterator[bool]:
    """Let executors on this machine run our Python, where Spark would take any python3 on the PATH.

    The session is left as it was. Says whether a plan that is made meanwhile must run meanwhile too.
    """
    classic = not type(session).__module__.startswith("pyspark.sql.connect")
    if (
        "PYSPARK_PYTHON" in os.environ
        or not (classic or "SPARK_LOCAL_REMOTE" in os.environ)
        or Path(shutil.which("python3") or "").parent == Path(sys.executable).parent
        or not setting(session, "spark.master").startswith("local")
        or setting(session, _WORKER_PYTHON)
        or setting(session, "spark.pyspark.python")
    ):
        yield False
        return
    with ExitStack() as stack:
        if classic:  # a plan keeps the Python that it was made with
            context = session.sparkContext
            stack.callback(setattr, context, "pythonExec", context.pythonExec)
            context.pythonExec = sys.executable
        else:
            stack.callback(session.conf.unset, _WORKER_PYTHON)
            session.conf.set(_WORKER_PYTHON, sys.executable)
        yield not classic


def _setup_fault(text: str) -> str | None:
    """Word a failure that comes from what is installed on the executors."""
    if found := re.search(r"The executors have rankgauge [\w.+!-]+", text):
        return f"{found[0]}, and the driver has {__version__}. {_INSTALL}"
    if found := re.search(r"No module named '(\w+)", text):
        fix = _INSTALL
        if found[1] not in ("rankgauge", "numpy", "pandas", "pyarrow", "scipy"):
            fix = "Install it there, or send it with spark.addArtifacts(path, pyfile=True)."
        return f'The executors cannot import "{found[1]}". {fix}'
    if re.search(r"PYTHON_VERSION_MISMATCH|Cannot run program", text):
        python = "{}.{}".format(*sys.version_info)
        return f"The executors cannot start Python {python}, which the driver runs. {_INSTALL}"
    return None
