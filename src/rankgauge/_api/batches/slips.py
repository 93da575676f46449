"""The slips of a training loop that would give a believable number."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from rankgauge._api.batches.parts import Part
from rankgauge._api.batches.ranked import Ranked
from rankgauge._api.batches.request import Request
from rankgauge._core.errors import DataWarning, counted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Floats, Ints
from rankgauge._match.plan import Plan
from rankgauge._metrics.view import earlier
from rankgauge._score.hits import placing
from rankgauge._score.per_user import PerUser

_ENOUGH = 8  # rows; fewer may look so by chance, or be a sampler's repeats
_TOP = 10


def changed_users(blocks: Sequence[tuple[Ranked | Part, Ids]], earliest: Ints) -> str | None:
    """Say so if users came again with other ranks. `earliest` is where each row's user came first."""
    if len({type(block) for block, _ in blocks}) > 1:
        return None
    outcomes = np.concatenate([_outcomes(*block) for block in blocks])
    # In low precision, a row that a sampler repeats in another batch may move a little.
    n = len(np.unique(earliest[~np.isclose(outcomes, outcomes[earliest], rtol=0.05)]))
    if n < min(_ENOUGH, len(np.unique(earliest))):
        return None
    return (
        f"{counted(n, 'user')} came again with other scores, and only their first scores count. "
        "Call reset() after each epoch."
    )


def warn_of_new_epoch(first: Ranked | Part | None, batch: Ranked | Part | None) -> None:
    """Judge the batch that follows a result, where no user's id shows that it has come before."""
    if first is None or batch is None or type(first) is not type(batch):
        return
    targets = _targets(first)
    # With in-batch negatives, every batch has the targets 0, 1, 2, ...
    is_telling = len(np.unique(targets)) >= _ENOUGH and (targets[1:] < targets[:-1]).any()
    if not is_telling or not np.array_equal(targets, _targets(batch)):
        return
    if not np.array_equal(_outcomes(first), _outcomes(batch)):
        warnings.warn(
            "This batch has the targets of the first one, with other scores, and both count. If a "
            "new epoch has begun, call reset() before it.",
            DataWarning,
            stacklevel=3,
        )


def of_histories(request: Request, plan: Plan, tallies: Tallies) -> Iterator[tuple[str, str]]:
    """Judge the histories that came with the batches. Yield a note's code and its sentences."""
    assert plan.train is not None
    (_, _, truth, train), seen, repeats = request.words, plan.train.lists, plan.train.repeats
    n_rows, keys = len(seen), seen.items.keys
    if n_rows < _ENOUGH or seen.items.spans is not None or not len(keys):
        return
    if plan.settings.exclude_seen and tallies["truth_in_train"] >= 2 * n_rows:
        yield (
            "doubtful_ids",
            f"Each row of {truth} was read as several relevant items, and {train} hides many of them. "
            f"If it has a label for each position, pass the last: {truth}[:, -1].",
        )
    if repeats is None or not len(repeats.items):
        return
    if (last := int(keys.max())) == 1:
        yield (
            "doubtful_ids",
            f"{train} holds no item but 0 and 1. If it is an attention mask, pass the items' ids.",
        )
        return
    others = "" if plan.settings.padding is None else ", and make other empty slots -1"
    for pad in 0, last:
        n = int(np.count_nonzero(repeats.count(repeats.items.keys == pad)))
        if 2 * n >= n_rows and n > 2 * _most_rows(repeats, but=(0, last)):
            yield (
                "looks_padded",
                f"{pad} repeats within {counted(n, 'row')} of {train}, and was read as an item. If "
                f"it marks an empty slot, pass padding={pad} to {request.words.verb}{others}.",
            )


def of_sequences(request: Request, parts: Sequence[Part], per_user: PerUser) -> Iterator[str]:
    """Say so if rows of several targets may be whole sequences, where no history shows it.

    The scores are then for the last position, so the last item reaches the top far more often than
    the others, or far less often if the model favours what it has just been shown.
    """
    if per_user.hits is None or not all(part.from_model and part.truth_is_array for part in parts):
        return
    if all(part.truth.lengths.max(initial=0) < 3 for part in parts):
        return
    placed = per_user.hits.placed
    truth, (entry, rank, *_) = placed.truth, placed.places[placing(request.plan.rules)]
    is_top = np.zeros(len(truth.items), bool)
    is_top[entry[rank <= min(request.plan.largest_cutoff or _TOP, _TOP)]] = True
    rises = truth.count((np.diff(truth.items.keys, prepend=0) > 0) & (earlier(truth.rows) > 0))
    rows = np.flatnonzero((rises > 0) & (rises < truth.lengths - 1))  # not sorted by id
    starts, ends = truth.offsets[rows], truth.offsets[rows + 1]
    first, last_but_one, last = (int(is_top[at].sum()) for at in (starts, ends - 2, ends - 1))
    is_ragged = len(np.unique(ends - starts)) > 1
    # Targets that are newest first, or the end of an argsort, rise toward the last too, but by steps.
    stands_out = _far_more(last, max(first, last_but_one))
    # Future items fade from the first on, and do not drop at the last alone.
    drops = is_ragged and _far_more(last_but_one, last) and 4 * last_but_one >= 3 * first
    if stands_out or drops:
        name = request.words.truth
        yield (
            f"Each row of {name} was read as several relevant items, and its last is ranked unlike "
            f"the others. If it has a label for each position, pass the last: {name}[:, -1]. If all "
            "are relevant, pass a list of lists."
        )


def _most_rows(repeats: Lists, but: tuple[int, int]) -> int:
    """Count the rows of the item that repeats in most. Where all do, as groceries do, none is a pad."""
    keys = repeats.items.keys[repeats.is_first(None)]
    return int(np.unique(keys[~np.isin(keys, but)], return_counts=True)[1].max(initial=0))


def _far_more(one: int, other: int) -> bool:
    """Whether a count is three times another, and five standard errors above it."""
    return one >= 3 * other and one - other > 5 * math.sqrt(one + other)


def _targets(batch: Ranked | Part) -> Ints:
    """Return each row's one target, or none where rows have several or no model ranks them."""
    if isinstance(batch, Ranked):
        offsets, keys = batch.truth
    else:
        offsets, keys = batch.truth.offsets, batch.truth.items.keys
    from_model = isinstance(batch, Ranked) or batch.from_model
    return keys if from_model and (np.diff(offsets) <= 1).all() else keys[:0]


def _outcomes(batch: Ranked | Part, ids: Ids | None = None) -> Floats:
    """Return a number for each row that moves with its targets' ranks."""
    if isinstance(batch, Ranked):
        ranks = next(iter(batch.counts.values()))[0]
        return np.bincount(batch.targets.rows, ranks, len(batch)).astype(np.float64)
    record = batch.per_user
    sums = np.nansum([np.zeros(len(record.keys)), *record.values.values()], axis=0)
    if ids is None:
        return np.asarray(sums)
    return np.append(sums, 0.0)[np.maximum(Lookup(record.keys).find(ids), -1)]
