"""Applying the metrics to the ranks that were counted batch by batch."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rankgauge._api.batches.parts import Part, named
from rankgauge._api.batches.ranked import Ranked
from rankgauge._api.batches.request import Request, task_for
from rankgauge._core import cases
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.rules import Order
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Floats
from rankgauge._match.lists import Matched, Users
from rankgauge._match.models.candidates import RankableItems
from rankgauge._match.plan import Plan, make_plan
from rankgauge._metrics.batch import Found, Shown
from rankgauge._read.account import Line, Read
from rankgauge._score.accumulate import Accumulation, Scored

_AT_ONCE = 1 << 14


def settled(request: Request, whole: Plan, ranked: Ranked, ids: Ids) -> Part:
    """`whole` has the train of every batch, and `ids` name these rows."""
    (width, _, train, _), words = ranked.form, request.words
    own = make_plan(_truth(ranked), request.without_needs, request.reading, words.truth)
    truth = named(own.truth, ids)
    if ranked.users is not None and request.has_cases:
        truth = replace(truth, kinds=cases.Kinds(ranked.users.textual, False))
    plan = replace(whole, truth=truth, remarks=Tallies.merge([whole.remarks, own.remarks]))
    task, rankable = task_for(plan, ids, width), request.columns(width).rankable
    seen = "left out" if task.exclude_seen else "ranked too"
    task.exclude_seen = False  # they are gone from the ranks, and need not be looked up
    accumulation = Accumulation(plan)
    accumulation.meet(ids)
    for start in range(0, len(ids), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        users = task.look_up(rankable, task.rows[rows])[0]
        accumulation.add(Scored.of(_matched(ranked, rows, users, rankable), plan))
    model = f"{words.rankings}: Scores({(len(ids), width)}), "
    read = Read(
        {("rankings", Line(model, "user", f"; order=score, falling, seen items {seen}")): len(ids)}
    )
    if train is not None:
        read["train", Line(f"{words.train}: {train}, ", "list")] = len(ids)
    accumulation.remark(request.columns(width).task.tallies, read)
    accumulation.remark(Tallies({"model": 1}))
    accumulation.from_model = True
    return replace(Part.of(accumulation, whole), truth_is_array=ranked.form.truth == "array")


def _truth(ranked: Ranked) -> Any:
    """Return the truth as one input of the form that it came in, for the checks of its reader."""
    (offsets, items), n = ranked.truth, len(ranked)
    if ranked.grades is not None:
        from scipy.sparse import csr_matrix

        return csr_matrix((ranked.grades, items, offsets), (n, ranked.form.width))
    if ranked.form.truth == "array" and (np.diff(offsets) == offsets[1]).all():
        return items.reshape(n, offsets[1])
    return np.split(items, offsets[1:-1])


def _matched(ranked: Ranked, rows: slice, users: Users, rankable: RankableItems) -> Matched:
    targets, at = ranked.targets.cut(rows)
    truth = rankable.places(users.truth)
    position = targets.as_lists(users.ids).find(truth)[0]
    entries = np.flatnonzero((position >= 0) & (truth.items.keys != EMPTY))
    position = position[entries] + at.start

    def found(order: Order) -> Found:
        every = Found(truth.rows[entries], entries, *ranked.counts[order].take(position, axis=1))
        return every.at(np.lexsort((every.rank, every.user)))

    def shown(order: Order) -> Shown:
        best = ranked.top[order].cut(rows)[0]
        slots = np.flatnonzero(best.columns != EMPTY)
        user, items = best.rows[slots], rankable.ids[best.columns[slots]]
        return Shown(user, slots - best.offsets[user] + 1, items, np.ones(len(slots), bool))

    def scores() -> Floats:
        known = np.zeros(len(truth.items))
        known[entries] = 0 if ranked.scores is None else ranked.scores[position]
        return known

    return Matched(users, ranked.n_listed[rows], cache(found), cache(shown), scores=scores)
