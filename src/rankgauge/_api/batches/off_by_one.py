"""Whether ids are off by one against a model's columns, judged by an epoch's first rows.

A poor value proves nothing, since an untrained model has one too. The sign is a peak in the column
beside the target, which is above the columns on both its sides. By chance a third of the rows have
one, and none where the scores merely fall with the ids, as they may with popularity. If the targets
score low, as cold items do, half of the rows have one, but as often on one side as on the other.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rankgauge._api.batches.request import Given, Request, Words
from rankgauge._core.types import Bools, Ints
from rankgauge._match.backends.devices import is_tensor
from rankgauge._match.backends.scorer import Cells
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.scores import Scores
from rankgauge._read.batch import item_rows, on_host

_ROWS, _BATCHES = 256, 8  # once either number has come, no further update pays for a look
_AROUND = np.arange(-2, 3, dtype=np.int64)


class Peaks(NamedTuple):
    """For some rows with one target each, whether the columns beside it are peaks."""

    targets: Ints
    before: Bools
    after: Bools


def peaks_of(request: Request, given: Given, n_earlier: int) -> Peaks | None:
    """Look at a batch that has passed every check, if few came before it."""
    model, truth = given.rankings, given.truth
    if n_earlier >= _BATCHES or not isinstance(truth, np.ndarray) or truth.dtype.kind not in "iu":
        return None
    if n_earlier * len(truth) >= _ROWS or truth.size != len(truth):
        return None
    if not (request.by_column(model) and _is_plain(model)):
        return None
    targets = truth.ravel()[:_ROWS].astype(np.int64)
    # A model may well favour the user's last item, so rows are left out where that could be the
    # neighbour: the history has it, or ids are dealt as items appear and the target is a new one.
    is_telling = (targets < np.maximum.accumulate(targets)) & ~_has_neighbour(
        request, given, targets
    )
    rows = np.flatnonzero(is_telling & (targets >= 2) & (targets < model._shape[1] - 2))
    scores = _scores(model, rows[:, None], targets[rows, None] + _AROUND)
    far_before, before, own, after, far_after = on_host(scores, "scores").T
    return Peaks(
        targets[rows], (before > own) & (before > far_before), (after > own) & (after > far_after)
    )


def doubts(words: Words, looks: Sequence[Peaks]) -> Iterator[str]:
    if not looks:
        return
    targets, before, after = map(np.concatenate, zip(*looks, strict=True))
    once = np.unique(targets, return_index=True)[1]  # a popular target is one piece of evidence
    n = len(once)
    bar = max(n / 3 + 5 * math.sqrt(2 * n / 9), n / 2)  # five standard errors above chance
    n_before, n_after = int(before[once].sum()), int(after[once].sum())
    n_lopsided = int(np.count_nonzero(before[once] != after[once]))
    if max(n_before, n_after) > bar and abs(n_before - n_after) > 4 * math.sqrt(n_lopsided):
        side, sign, cause = (
            ("before", "-", "ids count from 1 and the columns from 0")
            if n_before > n_after
            else ("after", "+", "the scores have a column 0 for padding and the ids count from 0")
        )
        yield (
            f"In most of the first rows, the column {side} the one that {words.truth} names scores "
            f"higher than it. If {cause}, pass {words.truth} {sign} 1, and move the ids in "
            f"{words.train} likewise."
        )


def _is_plain(model: Any) -> bool:
    """Whether single scores can be had by position, where the model lies."""
    if type(model) is Scores:
        return model._is_bare
    if type(model) is not Factors or not (model._user_ids is model._item_ids is None):
        return False
    arrays = [x for x in (model._users, model._items, model._bias) if x is not None]
    if all(map(is_tensor, arrays)):
        return len({x.device for x in arrays}) == 1
    return all(isinstance(x, np.ndarray) for x in arrays)


def _has_neighbour(request: Request, given: Given, targets: Ints) -> Bools:
    n, train = len(targets), request.plan.train
    if train is not None:
        lists = train.of(request.ids(given.users, given.first, n)[:n])[1]
        seen = Cells(lists.offsets, lists.items.keys)
    elif (history := item_rows(given.train, "train", is_truth=False)) is not None:
        seen = Cells(history.offsets, history.items).cut(slice(0, n))[0]
    else:  # a history in a rarer form may hold any of them
        return np.full(n, given.train is not None)
    rows = seen.rows
    return np.bincount(rows[np.abs(seen.columns - targets[rows]) == 1], minlength=n) > 0


def _scores(model: Scores | Factors, rows: Ints, columns: Ints) -> Any:
    if isinstance(model, Scores):
        return _floats(model._scores[rows, columns])
    with np.errstate(all="ignore"):
        products = (_floats(model._users[rows]) * _floats(model._items[columns])).sum(-1)
        return products if model._bias is None else products + _floats(model._bias[columns])


def _floats(values: Any) -> Any:
    return values.detach().float() if is_tensor(values) else values.astype(np.float64)
