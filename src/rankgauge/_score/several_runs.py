"""Several runs, read whole and in order, with the checks that an evaluation would make on each."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, counted, printable
from rankgauge._core.ids import Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ALMOST, EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Rules
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._match import signs
from rankgauge._match.lists import tally_items
from rankgauge._match.models.recognise import as_model
from rankgauge._match.runs import held_run, in_order
from rankgauge._match.truth import UserItems, hold, no_user_in_common
from rankgauge._read.account import lines_of
from rankgauge._read.context import ReadContext
from rankgauge._read.recognise import opened
from rankgauge._score.notes import Note, write_notes

_MANY = 20  # items; inputs with fewer may share none by chance


class Run(NamedTuple):
    name: str
    lists: Lists  # in order, with ranks from 1, and each item once
    n_rows: int | None  # if its users are positions
    form: str
    line: str  # how it was read


class Runs(NamedTuple):
    runs: list[Run]
    judged: UserItems | None
    notes: list[Note]
    inputs: list[tuple[str, str]]  # each input's role, and how it was read


def read_runs(
    named: Mapping[str, Any], depth: int | None = None, truth: Any = None, by_scores: bool = False
) -> Runs:
    """Read runs down to a rank. `by_scores`: their scores will be used, and not just their order."""
    runs: list[Run] = []
    notes: list[Note] = []
    with Workers(None) as workers:
        for name, source in named.items():
            run, tallies = _read(source, ReadContext.of("rankings", name, {}, workers=workers))
            if by_scores and tallies["rank_contradicts_score"] and run.form != "TREC run":
                raise InputError(
                    f"In {run.name}, the scores do not fall as the ranks rise. If they are distances, "
                    'negate them, or use method="rrf".'
                )
            runs.append(run)
            notes += _worded(tallies, run.name)
        judged = None if truth is None else _judged(truth, workers)
    inputs = [("rankings", run.line) for run in runs]
    for run in runs[1:]:
        _check_pair(runs[0], run)
        notes += _of_pair(runs[0].name, runs[0].lists, run.name, run.lists)
    if judged is not None:
        place = judged.name
        _check_pair(
            runs[0],
            Run(place, judged.lists, len(judged.users) if judged.positional else None, "", ""),
        )
        notes += _worded(judged.remarks, place)
        for run in runs:
            notes += _of_pair(place, judged.lists, run.name, run.lists)
        inputs += lines_of(judged.read).items()
    if depth is not None:
        runs = [run._replace(lists=_within(run.lists, depth)) for run in runs]
    return Runs(runs, judged, notes, inputs)


def _within(lists: Lists, depth: int) -> Lists:
    assert lists.ranks is not None
    return lists.where(lists.ranks <= depth)


def _read(source: Any, context: ReadContext) -> tuple[Run, Tallies]:
    source = opened(source, context)
    if as_model(source) is not None:
        raise ConfigError(
            f"{context.place} is a model, and a run is lists. Make them with rankgauge.top_k "
            "(rankgauge top-k)."
        )
    given, tallies = held_run(source, context), Tallies()
    nothing = Lists.empty(given.users)
    position, _, surplus = given.find(nothing)
    signs.of_lists(tallies, given, nothing, [], position, surplus)
    if given.ranks is not None and given.values is not None:
        contradicts = kernels.contradicts(given.offsets, given.ranks, given.values)
        tallies.per_user("rank_contradicts_score", given.users, contradicts)
    lists = in_order(given)
    keep = lists.items.keys != EMPTY
    if surplus.any():
        first = lists.is_first(None)
        tally_items(tallies, "repeated_item", lists, keep & ~first)
        keep &= first
    line = lines_of(context.read(context.size(given)))["rankings"]
    run = Run(
        context.place, lists.where(keep), context.rows.count, context.account.shape.form, line
    )
    return run, Tallies.merge([tallies, context.evidence()])


def _judged(truth: Any, workers: Workers) -> UserItems:
    """Hold the truth without its negative grades, which mark items that were not judged."""
    options = {"blank_grades": "unjudged"}  # as in a pool that is partly filled in
    held = hold(truth, ReadContext.of("truth", "truth", options, workers=workers))
    grades = held.lists.values
    return held if grades is None else replace(held, lists=held.lists.where(grades >= 0))


def _worded(tallies: Tallies, name: str) -> Iterator[Note]:
    for note in write_notes(tallies, Rules(), (), {}, {}).values():
        if note.warns:
            yield replace(note, message=f"{printable(name)}: {note.message}")


def _check_pair(one: Run, other: Run) -> None:
    if one.n_rows is not None and other.n_rows not in (None, one.n_rows):
        raise InputError(
            f"{one.name} has {counted(one.n_rows, 'row')} and {other.name} has {other.n_rows:,}. They "
            "pair by position, so they must be equally long."
        )
    users, others = one.lists.users, other.lists.users
    if len(others) and (Lookup(users).find(others) < 0).all():
        raise no_user_in_common(one.name, users, other.name, others)


def _of_pair(name: str, lists: Lists, other_name: str, other: Lists) -> Iterator[Note]:
    """Warn where two inputs seem to write their ids in different ways."""
    rows, tallies = Lookup(lists.users).find(other.users), Tallies()
    found = lists.take(rows, other.users).find(other)[0]
    tallies.per_user("ids_almost_match", other.users, rows == ALMOST)
    tally_items(tallies, "ids_almost_match", other, found == ALMOST)
    yield from _worded(tallies, f"{other_name} against {name}")
    if (
        min(len(lists.items), len(other.items)) >= _MANY
        and (found < 0).all()
        and not np.isin(other.items.keys, lists.items.keys).any()
    ):
        message = (
            f"{name} and {other_name} have no item in common: one has {lists.items.sample()}, and the "
            f"other {other.items.sample()}. Check that they use the same ids."
        )
        yield Note(1, message, True)
