"""Several runs at once: one list made of them, and the items in them that nobody has judged."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, InputError, quoted, suggestion, whole_number
from rankgauge._core.lists import Lists
from rankgauge._core.types import Floats, Ints
from rankgauge._match.runs import in_order
from rankgauge._read.files.file import File
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.frames import is_frame
from rankgauge._score.notes import warn_of
from rankgauge._score.several_runs import Run, Runs, read_runs

Method = Literal["rrf", "sum"]
METHODS = get_args(Method)


def fuse(runs: Any, /, *, method: Method = "rrf", k: float = 60, weights: Any = None) -> Table:
    """Merge runs into one, with the columns user, item, rank and score. `evaluate` takes it.

    `runs` is a list of rankings, or a dict of them by name, in any form that `evaluate` takes but a
    model. An item's score is the sum, over the runs that list it, of the run's weight times:

    - "rrf": 1 / (k + its rank there), which is reciprocal rank fusion;
    - "sum": its score, scaled so that the user's lowest in that run is 0 and the highest is 1.

    `weights` is a number for each run, as a list or by name. Ties go by id, as in `evaluate`.

    >>> fuse([{"q": ["a", "b"]}, {"q": ["c", "b"]}])["item"].tolist()
    ['b', 'c', 'a']
    """
    table, read = fused(runs, method, k, weights)
    warn_of(read.notes, stacklevel=2)
    return table


def pool(runs: Any, /, *, truth: Any = None, depth: int = 10) -> Table:
    """List what to judge next: the items in the top `depth` of any run that `truth` has no grade for.

    The columns are user, item, runs (how many have it that high) and best_rank. The items in the most
    runs come first, and among those the best ranked. `runs` is as for `fuse`.

    >>> table = pool([{"q": ["a", "b"]}, {"q": ["c", "b"]}], truth={"q": {"a": 0}})
    >>> table["item"].tolist(), table["runs"].tolist()
    (['b', 'c'], [2, 1])
    """
    table, read = pooled(runs, truth, depth)
    warn_of(read.notes, stacklevel=2)
    return table


def fused(runs: Any, method: str, k: float, weights: Any) -> tuple[Table, Runs]:
    if method not in METHODS:
        raise ConfigError(f"method is {quoted(method)}. {suggestion(method, METHODS)}")
    if not _is_amount(k):
        raise ConfigError(f"k is {quoted(k)}, and must be a number from 0 up.")
    named = _named(runs)
    factors = _weights(weights, runs, len(named))
    read = read_runs(named, by_scores=method == "sum")
    votes = [
        factor / (k + _ranks(run)) if method == "rrf" else factor * _scaled(run)
        for run, factor in zip(read.runs, factors, strict=True)
    ]
    union = _Union.of(read.runs, votes)
    # Added from the lowest up, so that the same votes tie exactly, whichever runs gave them.
    order = np.argsort(union.values) if len(votes) > 2 else slice(None)
    scores = np.bincount(union.entry[order], union.values[order], len(union.lists.items))
    lists = union.lists
    best = in_order(Lists(lists.users, lists.offsets, lists.items, scores.astype(np.float64)))
    assert best.ranks is not None and best.values is not None
    ids = {"user": best.users.to_numpy()[best.rows], "item": best.items.to_numpy()}
    return Table(ids | {"rank": best.ranks.astype(np.int64), "score": best.values}), read


def pooled(runs: Any, truth: Any, depth: int) -> tuple[Table, Runs]:
    depth = whole_number(depth, "depth", 1)
    read = read_runs(_named(runs), depth=min(depth, 2**53), truth=truth)
    union = _Union.of(read.runs, [_ranks(run) for run in read.runs])
    lists = union.lists
    n_runs = np.bincount(union.entry, minlength=len(lists.items))
    best = np.full(len(lists.items), np.inf)
    np.minimum.at(best, union.entry, union.values)
    at = np.lexsort((best, -n_runs))
    if read.judged is not None:
        judged = read.judged.of(lists.users)[1].find(lists)[0] >= 0
        at = at[~judged[at]]
    ids = {"user": lists.users.to_numpy()[lists.rows[at]], "item": lists.items[at].to_numpy()}
    counts = {"runs": n_runs[at].astype(np.int64), "best_rank": best[at].astype(np.int64)}
    return Table(ids | counts), read


class _Union(NamedTuple):
    """Each user's items in any run, as they first come, and each run's values for them."""

    lists: Lists
    entry: Ints  # the item in `lists` that each value belongs to
    values: Floats

    @classmethod
    def of(cls, runs: Sequence[Run], values: Sequence[Floats]) -> "_Union":
        parts = [
            Lists(run.lists.users, run.lists.offsets, run.lists.items, own)
            for run, own in zip(runs, values, strict=True)
        ]
        every = Lists.concat(parts).merged()
        first = every.find(every)[0]
        is_first = first == np.arange(len(first), dtype=np.int64)
        assert every.values is not None
        return cls(every.where(is_first), (np.cumsum(is_first) - 1)[first], every.values)


def _ranks(run: Run) -> Floats:
    assert run.lists.ranks is not None
    return run.lists.ranks


def _scaled(run: Run) -> Floats:
    """Scale each list's scores from 0 to 1. Where they are all equal, all are its best."""
    lists = run.lists
    if not len(lists.items):
        return np.zeros(0)
    if lists.values is None:
        raise InputError(
            f'{run.name} has no scores to add up. method="rrf" needs only their order.'
        )
    for at in np.flatnonzero(np.isinf(lists.values))[:1]:
        raise InputError(
            f"{run.name}: the score is infinite for user {lists.users[lists.rows[[at]]].sample()}, "
            f"item {lists.items[at : at + 1].sample()}, so it cannot be scaled. Drop such rows, or "
            'use method="rrf".'
        )
    filled = lists.lengths > 0
    starts, lengths, halves = lists.offsets[:-1][filled], lists.lengths[filled], lists.values / 2
    low, high = (
        np.repeat(end.reduceat(halves, starts), lengths) for end in (np.minimum, np.maximum)
    )
    scaled: Floats = np.divide(halves - low, high - low, out=np.ones(len(low)), where=high > low)
    return scaled


def _named(runs: Any) -> dict[str, Any]:
    """Give each run the name that messages call it by."""
    is_one = isinstance(runs, str | os.PathLike | File | Table | np.ndarray) or is_frame(runs)
    if is_one or not isinstance(runs, Iterable):
        raise ConfigError(
            f"runs is a {type(runs).__name__}, and must be a list of runs or a dict of them by name, "
            'as in ["bm25.run", "dense.run"].'
        )
    pairs = runs.items() if isinstance(runs, Mapping) else enumerate(runs)
    named = {f"runs[{quoted(key)}]": run for key, run in pairs}
    if not named:
        raise ConfigError("runs is empty. Pass a list of runs, or a dict of them by name.")
    return named


def _weights(weights: Any, runs: Any, n: int) -> list[float]:
    if weights is None:
        return [1.0] * n
    if isinstance(weights, set | frozenset) or isinstance(runs, set | frozenset):
        raise ConfigError("A set has no order to pair weights and runs by. Give both as lists.")
    if library(weights) == "pandas" and any(
        isinstance(x, str) for x in getattr(weights, "index", ())
    ):
        weights = dict(weights)
    if isinstance(weights, Mapping):
        if not isinstance(runs, Mapping) or weights.keys() != runs.keys():
            names = ", ".join(map(quoted, runs)) if isinstance(runs, Mapping) else "none"
            raise ConfigError(
                f"weights names {', '.join(map(quoted, weights))}, and the runs' names are: {names}. "
                "Give a weight for each, by name or as a list."
            )
        weights = [weights[name] for name in runs]
    given = list(weights) if isinstance(weights, Iterable) else [weights]
    if len(given) != n or not all(map(_is_amount, given)) or not any(given):
        raise ConfigError(
            f"weights is {quoted(weights)}, and must be a number from 0 up for each of the {n:,} runs, "
            "not all of them 0."
        )
    return [*map(float, given)]


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 1e100
