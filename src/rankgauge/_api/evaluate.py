"""Evaluating rankings: once, many times against one truth, or a batch at a time."""

import threading
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from rankgauge._api.options import Options, checked
from rankgauge._api.result import Result
from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import backend
from rankgauge._match.plan import Plan, check_relevance, encoded, ids_read, make_plan
from rankgauge._match.row_cases import with_row_cases
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics, resolve_all
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.frames import column_names
from rankgauge._score.accumulate import Accumulation
from rankgauge._score.fallback import with_fallback
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import warn_of
from rankgauge._score.run import RANKINGS, Argument, run

_LARGE_JOB = 1_000_000  # listed items
_said_slow = threading.Event()


def evaluate(
    rankings: Any, /, *, truth: Any, metrics: Metrics = DEFAULT_METRICS, **options: Unpack[Options]
) -> Result:
    """Score rankings against what users really chose.

    `rankings` are lists, dicts, an array of ids, a table, a file, or a model (`Factors`, `Scores`,
    `Embeddings`, a baseline, a fitted implicit model). `truth` comes in the same shapes, as sets, as
    a sparse matrix, or as a `Split` or its folder, which brings `train` too.
    A metric is written `name[@k][:key=value,...]`; `metrics()` lists them.

    Options:
        columns: which column holds the "user", "item", "score", "rank", "grade" or "time", as a
            dict. By default they are found by name. An empty name says that there is none.
        users: the user of each row, for rankings given by position. By default, 0 to n - 1.
        case: a column, such as a session's id, that gives a user several lists. True if each row
            given by position is a case, so that `users` may repeat.
        groups: the query of each row, where rankings and truth are a score and a label per row.
            "rows" if each row of two matrices is a query.
        group_sizes: the same, as the number of rows of each query in turn.
        item_map: the document of each listed chunk: a mapping, a function, an array or a file.
        repeats: "keep" (the default), or "collapse" (the default with `item_map`), in which a
            repeated item gives up its slot.
        only: evaluate these users alone.
        grades: a column's name, True for a matrix's values, False for grade 1 throughout, or a dict
            such as `{"Exact": 2, "Irrelevant": 0}`, beside which any other word is an error.
        blank_grades: "error" (the default), or "unjudged" to leave out rows without a grade.
        padding: an id that marks an empty slot in every input. A model never ranks it.
        encoding: that of text files that are not Unicode. By default, Windows-1252.
        min_grade: the lowest relevant grade; lower ones gain nothing. By default, any above 0.
        ties: "id" (the default: as text, descending), "input", "average", "best" or "worst".
        no_ranking: "zero" (the default), "skip" or "error", for a user with truth and no list.
        no_relevant: "skip" (the default), "zero", "one" or "error", for a user with truth and
            nothing relevant.
        no_truth: "skip" (the default), "zero" or "error", for a user with no truth or an empty one.
        like: another tool's name, to use its rules. An option given beside it wins.
        train: past interactions, in any form that `truth` takes. It never alters a given list.
        exclude_seen: whether a model leaves out each user's `train` items. By default it does.
        candidates: what a model may rank: item ids, a set per user, or `Negatives`.
        fallback: a model, such as `Popular()`, that ranks for the users without a list.
        catalog: item ids or a `Catalog`. By default, the items of `train`.
        user_names: a name to show beside each user's id, such as a query's text.
        device: where a model is scored: "cpu", "cuda", "cuda:1". By default, where its tensors are.
        threads: by default, the usable cores. It changes no number. Polars has its own setting,
            `POLARS_MAX_THREADS`.
        progress: whether to show a bar. By default, after a second in a terminal or notebook.

    Raises `InputError` for bad data and `ConfigError` for a bad request. Notes that warn raise one
    `DataWarning`.

    >>> result = evaluate({"ann": ["a", "b"]}, truth={"ann": ["b", "c"]}, metrics="recall@2")
    >>> result["recall@2"]
    0.5
    """
    plan, users = prepared(truth, metrics, checked(options), column_names(rankings))
    return announced(evaluate_plan(plan, rankings, users))


class Evaluator:
    """Truth and options, prepared once for many rankings. It takes what `evaluate` takes.

    It can be pickled, and used from several threads at once.
    """

    def __init__(
        self, *, truth: Any, metrics: Metrics = DEFAULT_METRICS, **options: Unpack[Options]
    ) -> None:
        self._plan, self._users = prepared(truth, metrics, checked(options))

    def evaluate(self, rankings: Any, /, *, users: Any = None) -> Result:
        """Score rankings. `users` names the rows of rankings given by position."""
        return announced(
            evaluate_plan(self._plan, rankings, self._users if users is None else users)
        )

    def accumulator(self) -> "Accumulator":
        """Start an evaluation whose rankings come a batch at a time, as in a training loop."""
        return Accumulator(self._plan, self._users)


class Accumulator:
    """Gathers batches of rankings. Any split gives the numbers and notes of a single call."""

    def __init__(self, plan: Plan, users: Ids | None) -> None:
        plan = _cased(plan, None) if plan.settings.case is True else plan
        self._accumulation = Accumulation(plan, users)
        self._lock = threading.Lock()

    def __getstate__(self) -> Accumulation:
        with self._lock:
            return self._accumulation.copy()

    def __setstate__(self, accumulation: Accumulation) -> None:
        self._accumulation, self._lock = accumulation, threading.Lock()

    def update(self, rankings: Any, /, *, users: Any = None) -> None:
        """Add some users' rankings. Without `users`, rows go on from where the last ones ended.

        A user may come only once. A failed update leaves the accumulator as it was.
        """
        with self._lock:
            if self._accumulation.plan.settings.case is True:
                _cased(self._accumulation.plan, users)
            run(self._accumulation, rankings, users, RANKINGS, whole=False)

    def result(self) -> Result:
        """Return the result so far, in which users who have not come have no list."""
        with self._lock:
            result = _result_of(self._accumulation, RANKINGS.name)
        return announced(result)


def prepared(
    truth: Any, metrics: Metrics, given: Mapping[str, Any], others: frozenset[str] = frozenset()
) -> tuple[Plan, Ids | None]:
    """Read all but the rankings. Return the plan, and the users of rankings given by position."""
    plan = make_plan(truth, resolve_all(metrics, given), given, others=others)
    check_relevance(plan)
    if "users" not in given:
        return plan, None
    users = read_ids(encoded(given["users"], given), "users")
    plan = replace(plan, read=plan.read + ids_read("users", given["users"], len(users)))
    return (plan, users) if given.get("case") is not True else (with_row_cases(plan, users), None)


def evaluate_plan(
    plan: Plan, rankings: Any, users: Any = None, argument: Argument = RANKINGS
) -> Result:
    """Evaluate without warning, for callers that word their own warnings."""
    if plan.settings.case is True:
        plan, users = _cased(plan, users), None
    return _result_of(run(Accumulation(plan), rankings, users, argument, whole=True), argument.name)


def _cased(plan: Plan, users: Any) -> Plan:
    if (plan.row_cases is None) == (users is None):
        raise ConfigError(
            "case=True needs the user of each row, given once for rankings and truth alike: pass "
            "users= (--users FILE) beside case=."
        )
    return plan if users is None else with_row_cases(plan, plan.read_users(users))


def announced(result: Result) -> Result:
    """Raise a result's warnings at the line that called our caller."""
    warn_of(result.notes.values(), stacklevel=3)
    large = result._per_user.tallies["listed"] >= _LARGE_JOB
    if large and backend() == "numpy" and not _said_slow.is_set():
        _said_slow.set()
        warnings.warn(
            "rankgauge is running on its NumPy fallback, which gives the same numbers more slowly. "
            "For the compiled kernels, install it with a C compiler present and leave "
            "RANKGAUGE_BACKEND unset.",
            stacklevel=3,
        )
    return result


def _result_of(accumulation: Accumulation, name: str) -> Result:
    accumulation = with_fallback(accumulation)
    plan, checks = accumulation.plan, accumulation.checks()
    checks.check_users(plan, name)
    result = Result(accumulation.per_user(), Fingerprint(accumulation.truth))
    checks.finish(plan, result._totals, is_shard=plan.only is not None)
    return result
