"""A drop-in for the widely copied NumPy port of Spark's RankingMetrics."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from rankgauge._api.evaluate import evaluate_plan
from rankgauge._core.errors import DataWarning
from rankgauge._match.plan import make_plan
from rankgauge._metrics.metric import cutoff
from rankgauge._metrics.resolve import resolve_all
from rankgauge._read.context import RowUsers
from rankgauge._read.tables.cells import library
from rankgauge._score.run import Argument

_HABITS = {"grades": False, "no_relevant": "zero", "no_truth": "zero", "progress": False}
_DOUBTS = ("repeated_item", "doubtful_ids", "doubtful_order", "looks_padded", "unused_column")


def precision_at(predictions: Any, labels: Any, k: int = 10, assume_unique: bool = True) -> float:
    """Return the mean share of each user's first `k` predictions that is among their labels.

    Users pair by position, and `predictions` may be a generator. A list shorter than `k` is still
    divided by `k`. A user without labels scores 0, with a warning. `assume_unique` changes nothing.

    >>> precision_at([[1, 6, 2, 7], [4, 1, 5, 6]], [[1, 2], [1]], k=2)
    0.5
    """
    return _classic(f"precision@{cutoff(k)}", predictions, labels)


def mean_average_precision(predictions: Any, labels: Any, assume_unique: bool = True) -> float:
    """Return the mean, over users, of the precision at each hit, divided by the number of labels.

    The arguments are those of `precision_at`. Whole lists are scored.

    >>> mean_average_precision([[1, 6], [4, 1]], [[1], [1]])
    0.75
    """
    return _classic("map", predictions, labels)


def ndcg_at(predictions: Any, labels: Any, k: int = 10, assume_unique: bool = True) -> float:
    """Return the mean normalised discounted cumulative gain at `k`, with binary relevance.

    The arguments are those of `precision_at`. The ideal list has min(k, number of labels) items,
    however short the predictions are.

    >>> round(ndcg_at([[5, 6]], [[6]], k=2), 3)
    0.631
    """
    return _classic(f"ndcg@{cutoff(k)}", predictions, labels)


def _classic(metric: str, predictions: Any, labels: Any) -> float:
    if _is_series(predictions) and _is_series(labels):
        RowUsers("predictions", limit=(len(labels), "labels")).expect(len(predictions))
    if _is_series(predictions) and not _is_keyed(labels):
        predictions = predictions.to_numpy()
    if _is_series(labels) and not _is_keyed(predictions) and not _is_row_numbers(labels.index):
        labels = labels.to_numpy()
    plan = make_plan(labels, resolve_all(metric, _HABITS), _HABITS, "labels")
    result = evaluate_plan(plan, predictions, argument=Argument("predictions", takes_users=False))
    notes = result.notes
    if "no_truth" in notes or "no_relevant" in notes:
        warnings.warn("Empty ground truth set! Check input data", stacklevel=3)
    if doubts := [note.message for code, note in notes.items() if note.warns and code in _DOUBTS]:
        warnings.warn("\n".join(doubts), DataWarning, stacklevel=3)
    return result[metric]


def _is_series(source: Any) -> bool:
    return library(source) == "pandas" and source.ndim == 1 and hasattr(source, "index")


def _is_keyed(source: Any) -> bool:
    """Beside an input that names no users, a Series' index has nothing to pair with."""
    return isinstance(source, Mapping) or library(source) == "pandas" or hasattr(source, "columns")


def _is_row_numbers(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(
        np.sort(index), np.arange(len(index), dtype=np.int64)
    )
