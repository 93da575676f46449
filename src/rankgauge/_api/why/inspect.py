"""`Comparison.inspect`: some users' lists side by side, with their truth and history."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.why.divide import local_runs
from rankgauge._api.why.remarked import Remarked
from rankgauge._api.why.sources import Sources, as_lists
from rankgauge._core.errors import ConfigError, InputError, quoted, whole_number
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Ints
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import MAX_CUTOFF
from rankgauge._read.recognise import read_ids
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import is_over_draws
from rankgauge._show.document import Document
from rankgauge._show.why import ListColumns, lists_grid, values_line

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


@dataclass(frozen=True, eq=False)
class Inspected:
    """Each `Lists` has a row for each user or case asked for. Its values are grades."""

    users: Ids
    cases: Ids | None
    # By system, of its first seed: the top k with their ranks. NaN marks an item without a grade.
    lists: Mapping[str, Lists]
    # Why a system could not be read again. Its lists then hold only the items that have a grade.
    unread: Mapping[str, str]
    truth: Lists  # the relevant items, best first
    history: Lists | None


def looked_at(records: Mapping[str, PerUser], sources: Sources, k: int) -> Inspected:
    """Look at all the rows of records that have the same few users, with one pass over each system."""
    first = next(iter(records.values()))
    keys = first.keys
    lists, unread, truth = {}, {}, _nothing(keys)
    for name, record in records.items():
        if record.hits is None:
            lists[name], unread[name] = _nothing(keys), "it is a result saved in format 1"
            if is_over_draws(record.protocol):
                unread[name] = "it is a mean over all draws of negatives"
            continue
        batch = record.hits.placed.batch(record.rules, record.rules.min_grade)
        truth = _graded(as_lists(batch.ideal, keys), batch)
        try:
            shown, hits = sources.reread(name, keys, k) if len(keys) else (_nothing(keys),) * 2
            _check_same(shown, hits, record, batch, k)
        except InputError as error:
            shown, unread[name] = as_lists(batch.judged.top(k), keys), str(error)
        lists[name] = _graded(shown, batch)
    return Inspected(first.users, first.cases, lists, unread, truth, sources.history(keys))


def inspect(comparison: "Comparison", user: Any, k: int) -> Remarked:
    runs = local_runs(comparison, "inspect")
    k = whole_number(k, "k", 1)
    at = _rows_of(user, runs[comparison.baseline][0])
    if is_over_draws(runs[comparison.baseline][0].protocol):
        raise InputError(
            "A mean over all draws of negatives has no lists to inspect. Draw the negatives instead: "
            "leave out expected."
        )
    first = {name: own[0] for name, own in runs.items()}
    records = {name: one.take(at) for name, one in first.items()}
    seen = looked_at(records, comparison._sources, min(k, MAX_CUTOFF))
    for name, reason in seen.unread.items():
        raise InputError(
            f"inspect cannot read the system {quoted(name)} again: {reason}. Compare again with its "
            "lists, its file or its model, and the truth."
        )
    columns, layout = _side_by_side(seen, comparison._legend)
    lead = f"User {seen.users[:1].to_numpy()[0]}"
    for names in comparison._legend.names(seen.users[:1]).values():
        lead += f": {names[0]}" * bool(names[0])
    remarks = [
        values_line(key, {name: float(one.values[key][at[0]]) for name, one in first.items()})
        for key in first[comparison.baseline].values
        if len(at) == 1
    ]
    remarks += (
        f"{name} has no list." for name, x in first.items() if not x.facts["served"][at].any()
    )
    remarks += (f"{name}: the first of {len(x)} seeds." for name, x in runs.items() if len(x) > 1)
    if first[comparison.baseline].rules.ties == "average":
        remarks.append(
            "Tied items stand in one of their orders, and the values are means over all."
        )
    remarks.append("Grades are in brackets. The truth has the relevant items, best first.")
    return Remarked(columns, layout, Document([], [lead], remarks), k * len(at))


def _rows_of(user: Any, per_user: PerUser) -> Ints:
    """Find a user, with all their cases, or a pair of user and case."""
    known = [per_user.users] if per_user.cases is None else [per_user.users, per_user.cases]
    wanted = list(user) if isinstance(user, tuple) and len(user) == len(known) == 2 else [user]
    if any(isinstance(one, list | tuple | set | dict) or np.ndim(one) for one in wanted):
        raise ConfigError(f"inspect takes one user's id, not {quoted(user)}.")
    found = np.ones(len(per_user.users), bool)
    for one, ids, kind in zip(wanted, known, ("user", "case"), strict=False):
        own = found & (Lookup(read_ids([one], kind)).find(ids) >= 0)
        if not own.any():
            raise InputError(
                f"The {kind} {quoted(one)} is not among those compared, such as "
                f"{ids[found].distinct().sample()}. Only users whom every system counts are, and by "
                "default that takes a relevant item in the truth."
            )
        found = own
    return np.flatnonzero(found)


def _nothing(keys: Ids) -> Lists:
    return replace(Lists.empty(keys), values=np.zeros(0), ranks=np.zeros(0))


def _check_same(shown: Lists, hits: Lists, record: PerUser, batch: Batch, k: int) -> None:
    """Hold what was read now against the hits that were scored, as deep as those are known."""
    depth = min(k, max(column.k or k for column in record.columns))
    assert hits.ranks is not None
    now, then = hits.where(hits.ranks <= depth), as_lists(batch.hits.top(depth), hits.users)
    same_hits = (
        np.array_equal(now.offsets, then.offsets)
        and np.array_equal(np.asarray(now.ranks), np.asarray(then.ranks))
        and now.items.values() == then.items.values()
    )
    if not same_hits or (shown.lengths > 0)[~record.facts["served"]].any():
        raise InputError("it has changed since it was scored")


def _graded(shown: Lists, batch: Batch) -> Lists:
    truth = batch.truth
    grades = np.ones(len(truth.items)) if truth.values is None else truth.values
    at = truth.find(shown)[0]
    counts = (at >= 0) if shown.values is None else (at >= 0) & (shown.values > 0)
    return replace(shown, values=np.append(grades, np.nan)[np.where(counts, at, -1)])


def _side_by_side(seen: Inspected, legend: Legend) -> tuple[dict[str, NDArray[Any]], Any]:
    """Give each case as many rows as its longest list. Return the columns, and their layout."""
    taken = set(seen.lists)

    def free(name: str) -> str:
        """A system may be called "truth"."""
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    case, rank = free("case"), free("rank")
    lists = {**seen.lists, free("truth"): seen.truth}
    if seen.history is not None:
        lists[free("history")] = replace(seen.history, values=None, ranks=None)
    places = {name: _places(one) for name, one in lists.items()}
    heights = np.ones(len(seen.users), np.int64)
    for name, one in lists.items():
        np.maximum.at(heights, one.rows, places[name] + 1)
    starts, row = offsets_of(heights), np.repeat(np.arange(len(heights), dtype=np.int64), heights)
    columns = {} if seen.cases is None else {case: seen.cases.to_numpy()[row]}
    columns[rank] = np.arange(len(row), dtype=np.int64) - starts[row] + 1
    layout = []
    for name, one in lists.items():
        layout.append(names := ListColumns(name, free(f"{name} grade"), free(f"{name} title")))
        cells = (
            one.items.to_numpy().astype(object),
            one.values,
            legend.titles(one.items).get("title"),
        )
        for column, own in zip(names, cells, strict=True):
            if own is not None:
                columns[column] = np.full(len(row), None if own.dtype == object else np.nan)
                columns[column][starts[one.rows] + places[name]] = own
    return columns, partial(lists_grid, layout, case, rank)


def _places(lists: Lists) -> Ints:
    """Return each item's place in its list, from 0. An empty slot keeps its place."""
    if lists.ranks is not None:
        return lists.ranks.astype(np.int64) - 1
    return np.arange(len(lists.items), dtype=np.int64) - lists.offsets[lists.rows]
