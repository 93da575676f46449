"""An evaluation whose truth comes with each batch."""

import math
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rankgauge._api.batches.off_by_one import peaks_of
from rankgauge._api.batches.parts import Part, scored
from rankgauge._api.batches.ranked import Ranker
from rankgauge._api.batches.request import Given, Request, Words
from rankgauge._api.batches.slips import warn_of_new_epoch
from rankgauge._api.batches.whole import Update, result_of
from rankgauge._api.evaluate import announced
from rankgauge._api.options import Options
from rankgauge._api.result import Result
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Id, id_order
from rankgauge._match.models.model import Model
from rankgauge._match.models.recognise import as_model
from rankgauge._match.models.scores import Scores
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics
from rankgauge._read.arrays import is_sparse
from rankgauge._read.batch import beside_scores, of_torch, on_host
from rankgauge._score.accumulate import GivenTwice


def accumulator(metrics: Metrics = DEFAULT_METRICS, **options: Unpack[Options]) -> "Meter":
    """Start an evaluation in which each batch brings its own truth, as in a training loop.

    It takes the options of `evaluate`. Any split into batches gives the numbers of a single call.

    >>> import rankgauge as rg
    >>> meter = accumulator("mrr")
    >>> meter.update(rg.Scores([[0.9, 0.5, 0.1]]), truth=[[1]], train=[[0]])
    >>> meter.update(rg.Scores([[0.9, 0.5, 0.1]]), truth=[[2]], train=[[1]])
    >>> meter.result().flat(prefix="val/")
    {'val/mrr': 0.75}
    """
    return Meter(Intake(Request(metrics, options, Words())))


class Intake:
    """Turns the arguments of an update into a batch that holds nothing of the caller's."""

    def __init__(self, request: Request) -> None:
        self.request, self._ranker = request, Ranker(request)
        self._graded = request.reading.get("grades") is True or request.plan.rules.matrix_grades

    def batch(
        self,
        rankings: Any,
        truth: Any,
        train: Any,
        users: Any,
        first: int,
        own: Mapping[str, Any],
        n_earlier: int,
    ) -> Update | None:
        """Return None for a batch without rows. `n_earlier` counts the batches before it."""
        request, words, plan = self.request, self.request.words, self.request.plan
        if isinstance(rankings, Model) and rankings._serves_all:
            raise ConfigError(
                f"{rankings!r} goes by all of train and serves every user at once, so it has no "
                "batches. Pass it to evaluate."
            )
        if train is not None and plan.train is not None:
            raise ConfigError(
                f"{words.verb} was given all of train, so a batch takes no {words.train}. Pass one "
                "of the two."
            )
        if "candidates" in own and (plan.candidates is not None or plan.negatives is not None):
            raise ConfigError(f"candidates were given to {words.verb} and to update. Pass one.")
        if users is not None:
            users = plan.read_users(on_host(users, "users"))
        elif request.has_cases:
            raise ConfigError("case=True needs the user of each row: pass users= to update.")
        if _has_no_rows(rankings) and _has_no_rows(truth):
            return None
        if type(rankings) is Scores and plan.settings.device is None:
            _check_devices(rankings._scores, words, truth=truth, train=train)
        if request.by_column(rankings):
            shape, padded = rankings._shape, plan.settings.padding is not None
            truth = beside_scores(truth, words.truth, shape, self._graded, padded)
            if not self._graded and is_sparse(truth):
                _check_not_scores(truth, words)
            train = beside_scores(train, words.train, shape, False, padded)
            if isinstance(train, np.ndarray) and train.ndim == 1 and train.dtype.kind in "biuf":
                raise InputError(
                    f"{words.train} has the shape {train.shape}, and must have a row of items for each "
                    f"user. For one item each, pass {words.train}[:, None]."
                )
        else:
            rankings = on_host(rankings, words.rankings)
            truth, train = on_host(truth, words.truth), on_host(train, words.train)
        own = {name: on_host(value, name) for name, value in own.items()}
        given = Given(rankings, truth, train, users, first, own)
        ranked = self._ranker.ranked(given)
        batch = scored(request, given) if ranked is None else ranked
        peaks = peaks_of(request, given, n_earlier)
        return batch if peaks is None else replace(batch, peaks=peaks)

    def n_numbered(self, batch: Update) -> int:
        """Count the rows whose user, or whose case, is their number."""
        if isinstance(batch, Part):
            return batch.n_numbered
        return self.request.n_numbered(batch.users, len(batch))


class Meter:
    """What `accumulator` returns. It can be pickled, and used from several threads at once."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._lock = intake, threading.Lock()
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            copies = {"_batches": self._batches[:], "_named": self._named.copy(), "_lock": None}
            return vars(self) | copies

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def update(
        self,
        rankings: Any,
        /,
        *,
        truth: Any,
        train: Any = None,
        users: Any = None,
        groups: Any = None,
        group_sizes: Any = None,
        candidates: Any = None,
    ) -> None:
        """Add some users: their lists or scores, their truth, and what they have seen.

        What is given by position pairs row by row, and `users` names those rows. Without it, they
        are numbered on from the last batch's. `groups`, `group_sizes` and each user's `candidates`
        are as in `evaluate`. A user may come only once, unless `case` is set. A failed update leaves
        the accumulator as it was.
        """
        own = {"groups": groups, "group_sizes": group_sizes, "candidates": candidates}
        own = {name: value for name, value in own.items() if value is not None}
        intake, plan = self._intake, self._intake.request.plan
        if train is None and plan.train is None and plan.settings.exclude_seen:
            _check_may_rank_all(rankings)
        with self._lock:
            batch = intake.batch(
                rankings, truth, train, users, self._n_numbered, own, len(self._batches)
            )
            if batch is None:
                return
            n = intake.n_numbered(batch)
            new = self._new_users(batch, n)
            if n and self._n_read == len(self._batches):
                warn_of_new_epoch(self._batches[0], batch)
            self._named |= new
            self._batches.append(batch)
            self._n_numbered += n

    def result(self) -> Result:
        """Return the result of the batches so far. More can still be added."""
        with self._lock:
            batches = self._batches[:]
            self._n_read = len(batches) or None
        return announced(result_of(self._intake.request, batches))

    def reset(self) -> None:
        """Forget every batch, and keep the options."""
        with self._lock:
            self._batches: list[Update] = []
            self._named: set[Id] = set()
            self._n_numbered = 0
            self._n_read = None  # the batches that the last result had

    def _new_users(self, batch: Update, n_numbered: int) -> set[Id]:
        """Return the users that a batch has named, of whom none may have come before."""
        if self._intake.request.has_cases:
            return set()
        first, ids = self._n_numbered, batch.users
        named = [] if ids is None else ids.values()
        new = set(named)
        if ids is not None and len(new) < len(named):
            raise _twice(ids.first_repeat())
        numbers = range(first, first + n_numbered)
        again = self._named & new or (self._named and self._named.intersection(numbers))
        if first and not again:
            again = {user for user in new if isinstance(user, int) and 0 <= user < first}
        if again:
            raise _twice(min(again, key=id_order))
        return new.difference(numbers)


def _twice(user: Any) -> InputError:
    return InputError(
        f"{GivenTwice(user)} If a user has several rows, pass case=True. Before a new epoch, call "
        "reset()."
    )


def _has_no_rows(source: Any) -> bool:
    if isinstance(source, list | dict):
        return not source
    shape = source._shape if isinstance(source, Model) else getattr(source, "shape", ())
    return tuple(shape[:1]) == (0,)


def _check_may_rank_all(rankings: Any) -> None:
    if (model := as_model(rankings)) is not None and model._needs_train:
        raise ConfigError(
            "A model must not rank what a user has already seen: pass train= to update, or "
            "exclude_seen=False to accumulator to rank those items too."
        )


def _check_not_scores(truth: Any, words: Words) -> None:
    """Refuse smoothed labels or logits for a truth, in which half or all of the items would be hits."""
    if truth.nnz < math.prod(truth.shape):
        return
    values = truth.toarray()
    if values.all() and (values > np.floor(values)).any():
        raise InputError(
            f"{words.truth} has fractions and no 0, as scores or smoothed labels do, and each item "
            "above 0 would be relevant. Pass each row's items, or if these are grades, "
            f"grades=True to {words.verb}."
        )


def _check_devices(scores: Any, words: Words, **others: Any) -> None:
    for name, other in others.items() if of_torch(scores) else ():
        if of_torch(other) and other.device != scores.device:
            raise InputError(
                f"{words.rankings} is on the device {quoted(str(scores.device))}, and "
                f"{getattr(words, name)} on {quoted(str(other.device))}. Move them to one."
            )
