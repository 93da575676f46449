"""What the ranking of a model needs from it."""

from abc import abstractmethod
from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.threads import Limited
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.blocks import precision_of
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.names import Named
from rankgauge._match.plan import Plan
from rankgauge._read.arrays import as_array
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.cells import library


class Model(Named):
    """Whatever scores every item for a user."""

    # Whether a preset's float32 may be applied to the back end's scores. If they are far from the
    # model's own, it would make ties that the tool does not see.
    _may_round = True

    def _fitted(self, plan: Plan) -> "Model":
        """Return the model as it stands in this evaluation, from which a baseline learns."""
        return self

    @abstractmethod
    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        """Return the items that may be ranked, and the back end that scores them."""

    def _reported(self, rows: Ints, scores: Floats) -> Floats:
        """Turn the back end's scores, one in each of these rows, into those that people are shown."""
        return scores

    def _threading(self) -> AbstractContextManager[Limited]:
        """Hold while the model is ranked. It gives a wrapper for each job."""
        return nullcontext(lambda job: job)


def id_map(ids: Any, name: str, n: int | None, rows: str, repeats: str = "") -> Ids | None:
    """Read the id of each of `n` rows: a list, or a mapping from id to row."""
    if ids is None:
        return None
    if hasattr(ids, "keys") and not hasattr(ids, "dtype"):
        ids = _by_row(ids, name)
    elif isinstance(ids, set | frozenset):
        raise InputError(f"{name} is a set, which has no order. Pass the id of each row in turn.")
    read = read_ids(ids, name)
    if n is not None and len(read) != n:
        raise InputError(f"{name} has {counted(len(read), 'id')} for the {n:,} {rows}.")
    if (twice := read.first_repeat()) is not None:
        raise InputError(
            f"{name} repeats the id {quoted(twice)}. Each row needs an id of its own.{repeats}"
        )
    return read


def labels(source: Any, axis: str) -> Any:
    """Return a pandas table's index or columns, which are its ids unless they are just positions."""
    if library(source) != "pandas" or not hasattr(source, axis):
        return None
    ids = getattr(source, axis)
    return None if np.array_equal(ids, np.arange(len(ids), dtype=np.int64)) else ids


def real_array(source: Any, name: str, ndim: int) -> NDArray[Any]:
    array = as_array(unmasked(source), name)
    if array.ndim != ndim or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has the shape {array.shape} and the type {array.dtype}, and must be a "
            f"{'matrix' if ndim == 2 else 'vector'} of numbers."
        )
    return array


def unmasked(source: Any) -> Any:
    """Fill a masked array with -inf: a masked score ranks last, and a masked factor is refused."""
    return (
        source.astype(precision_of(source)).filled(-np.inf) if hasattr(source, "filled") else source
    )


def _by_row(mapping: Any, name: str) -> list[Any]:
    rows = list(range(len(mapping)))
    ids_to_rows = all(isinstance(x, Hashable) for x in mapping.values()) and set(
        mapping.values()
    ) == set(rows)
    rows_to_ids = set(mapping) == set(rows)
    if ids_to_rows and not (rows_to_ids and any(mapping[mapping[row]] != row for row in rows)):
        return sorted(mapping, key=mapping.__getitem__)
    if rows_to_ids and not ids_to_rows:
        return [mapping[row] for row in rows]
    raise InputError(f"{name} is a dict that can be misread. Pass a list with the id of each row.")
