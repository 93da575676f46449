"""A batch of dense scores, reduced to its targets' ranks. The metrics wait for the result.

Applying them has a fixed cost that would dwarf a small batch, and this way it is paid once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankgauge._api.batches.off_by_one import Peaks
from rankgauge._api.batches.request import Columns, Given, Request
from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import joined
from rankgauge._core.rules import Order
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.devices import matrix_scorer
from rankgauge._match.backends.scorer import Cells, NoScore
from rankgauge._match.models.scores import Scores
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems, indicator_error, indicator_width
from rankgauge._read.batch import ItemRows, item_rows

# The options that leave a batch of dense scores as it is.
_PLAIN = {"case", "device", "exclude_seen", "like", "min_grade", "padding", "reading", "ties"}
_PLAIN |= {"no_ranking", "no_relevant", "no_truth", "progress", "threads"}


class Form(NamedTuple):
    """Batches join where this is the same."""

    width: int
    truth: str
    train: str | None
    is_named: bool


@dataclass(frozen=True, eq=False)
class Ranked:
    """Every `Cells` has a row for each user. It shares no memory with the caller."""

    form: Form
    users: Ids | None
    truth: Cells  # as it was given
    grades: Floats | None
    history: Cells | None  # distinct columns, unless the request has all of train
    repeats: Cells | None
    n_listed: Ints
    targets: Cells  # the places of the truth's items that are ranked
    counts: dict[Order, Ints]  # as `Scorer.ranks` gives them
    scores: Floats | None  # of the targets, if a rule reads them
    top: dict[Order, Cells]  # places, if a metric reads the lists
    peaks: Peaks | None = None  # only while it is one batch

    def __len__(self) -> int:
        return len(self.n_listed)

    @classmethod
    def concat(cls, parts: Sequence["Ranked"]) -> "Ranked":
        def cells(name: str) -> Any:
            every = [getattr(part, name) for part in parts]
            return None if every[0] is None else _stacked(every)

        first, named = parts[0], [part.users for part in parts if part.users is not None]
        return cls(
            first.form,
            Ids.concat(named) if named else None,
            cells("truth"),
            joined([part.grades for part in parts]),
            cells("history"),
            cells("repeats"),
            np.concatenate([part.n_listed for part in parts]),
            cells("targets"),
            {key: np.concatenate([x.counts[key] for x in parts], axis=1) for key in first.counts},
            joined([part.scores for part in parts]),
            {key: _stacked([part.top[key] for part in parts]) for key in first.top},
        )

    def take(self, rows: Ints) -> "Ranked":
        (truth, entries), (targets, at) = self.truth.take(rows), self.targets.take(rows)
        return Ranked(
            self.form,
            None if self.users is None else self.users[rows],
            truth,
            None if self.grades is None else self.grades[entries],
            None if self.history is None else self.history.take(rows)[0],
            None if self.repeats is None else self.repeats.take(rows)[0],
            self.n_listed[rows],
            targets,
            {order: counts[:, at] for order, counts in self.counts.items()},
            None if self.scores is None else self.scores[at],
            {order: top.take(rows)[0] for order, top in self.top.items()},
        )


class Ranker:
    """Ranks the batches that it can, which are those that could not fail later."""

    def __init__(self, request: Request) -> None:
        self._request, plan = request, request.plan
        rules = {plan.rules, *(one.rules for one in plan.metrics)}
        self._orders = list(dict.fromkeys(one.order for one in (plan.rules, *rules)))
        self._reads_scores = any(one.positive_scores for one in rules)
        self._wants_grades = request.reading.get("grades") is True
        padding = plan.settings.padding
        self._padding = EMPTY if padding is None else padding.ids.values()[0]
        self._applies = (
            _is_plain(plan)
            and isinstance(self._padding, int)
            and request.reading.keys() - _PLAIN == ({"grades"} if self._wants_grades else set())
            and all("error" not in (x.no_ranking, x.no_relevant, x.no_truth) for x in rules)
        )

    def ranked(self, given: Given) -> Ranked | None:
        request, model, words = self._request, given.rankings, self._request.words
        if not (self._applies and type(model) is Scores and model._is_bare) or given.own:
            return None
        truth = item_rows(given.truth, words.truth, is_truth=True)
        train = None if given.train is None else item_rows(given.train, words.train, is_truth=False)
        if truth is None or (train is None) != (given.train is None):
            return None
        if self._wants_grades and truth.values is None:
            return None
        n, width = model._scores.shape
        request.check_rows(
            n,
            words.rankings,
            truth=len(truth.offsets) - 1,
            train=None if train is None else len(train.offsets) - 1,
            users=None if given.users is None else len(given.users),
        )
        if train is None:
            request.check_needs()
        columns = request.columns(width)
        task, rankable = columns.task, columns.rankable
        wanted = self._columns(truth, words.truth, width)[0]
        if truth.n_columns is None and len(truth.items) > n and self._padding != 0:
            _check_not_marks(truth, words.truth)
        history, repeats = (
            (None, None) if train is None else self._columns(train, words.train, width)
        )
        hidden = self._hidden(given, history, n, columns)
        targets = Cells(*kernels.distinct_places(wanted, columns.places, hidden))
        scorer = matrix_scorer(model._scores, rankable.columns, request.plan.settings.device)
        rows, top = np.arange(n, dtype=np.int64), {}
        try:
            counts = {
                x: scorer.ranks(rows, targets, hidden, rankable.ties(x)) for x in self._orders
            }
        except NoScore as error:
            raise self._no_score(given, error.args[0], rankable.columns[error.args[1]]) from None
        if task.reads_lists:
            k = task.shown_depth(rankable, wanted.as_lists())
            top = {x: scorer.top(rows, k, hidden, rankable.ties(x))[0] for x in self._orders}
        return Ranked(
            Form(width, truth.form, train and train.form, given.users is not None),
            given.users,
            Cells(truth.offsets, truth.items.copy()),
            truth.values,
            history,
            repeats,
            len(rankable) - (hidden.offsets[1:] - hidden.offsets[:-1]),
            targets,
            counts,
            scorer.pairs(rows, targets) if self._reads_scores else None,
            top,
        )

    def _columns(self, rows: ItemRows, name: str, width: int) -> tuple[Cells, Cells]:
        """Return each row's distinct columns, and those that it repeats."""
        if rows.n_columns not in (None, width):
            raise InputError(
                f"The scores have {width:,} columns and {name} has {rows.n_columns:,}. They pair by "
                "position, so they must be equally many."
            )
        assert isinstance(self._padding, int)
        first, again, bad = kernels.distinct_columns(
            (rows.offsets, rows.items), width, self._padding
        )
        if bad >= 0:
            row = int(np.searchsorted(rows.offsets, bad, side="right")) - 1
            raise self._request.outside(name, row, int(rows.items[bad]), width)
        return Cells(*first), Cells(*again)

    def _hidden(self, given: Given, history: Cells | None, n: int, columns: Columns) -> Cells:
        plan, none = self._request.plan, Cells(np.zeros(n + 1, np.int64), np.empty(0, np.int64))
        if (
            history is not None
            and plan.settings.exclude_seen
            and len(columns.rankable) == len(columns.places)
        ):
            return history
        if plan.train is not None:
            lists = plan.train.of(self._request.ids(given.users, given.first, n))[1]
            history = Cells(lists.offsets, lists.items.keys)
        if history is None or not plan.settings.exclude_seen:
            return none
        return Cells(*kernels.distinct_places(history, columns.places, none))

    def _no_score(self, given: Given, row: int, column: int) -> InputError:
        user = "" if given.users is None else f" (user {quoted(given.users.values()[row])})"
        return InputError(
            f"{self._request.words.rankings}, row {row:,}{user}: the score of item {column} is NaN. A "
            "NaN has no rank: fix the model, or give such items -inf to rank them last."
        )


def _is_plain(plan: Plan) -> bool:
    """Whether every row is ranked over the same columns, and nothing else takes part."""
    settings = plan.settings
    return (
        all(x is None for x in (plan.only, plan.negatives, settings.fallback, settings.item_map))
        and not isinstance(plan.candidates, UserItems)
        and not isinstance(settings.case, str)
        and not settings.reading.seen_zeros
        and (plan.train is None or plan.train.lists.items.spans is None)
    )


def _check_not_marks(truth: ItemRows, name: str) -> None:
    if np.count_nonzero(truth.items == 0) < 2 * (len(truth.offsets) - 1):
        return
    if width := indicator_width(Cells(truth.offsets, truth.items).as_lists()):
        raise indicator_error(name, width)


def _stacked(parts: Sequence[Cells]) -> Cells:
    ends = np.concatenate([[0], *(part.offsets[1:] for part in parts)], dtype=np.int64)
    sizes = np.array([len(part.columns) for part in parts], np.int64)
    ends[1:] += np.repeat(sizes.cumsum() - sizes, [len(part.offsets) - 1 for part in parts])
    return Cells(ends, np.concatenate([part.columns for part in parts]))
