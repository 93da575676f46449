"""Pick the columns of the score, the rank and the grade."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from rankgauge._core.errors import quoted
from rankgauge._read.tables.cells import word
from rankgauge._read.tables.column_names import (
    Kind,
    fit,
    is_index,
    names_a_judgment,
    plain,
)
from rankgauge._read.tables.columns import KEEPS_ORDER, listed
from rankgauge._read.tables.picking.table import Table, best_of


def pick_order(table: Table) -> None:
    for field in ("score", "rank"):
        if field not in table.given:
            table.take(field, _numbers(table, field))
        elif table.given[field] and table.has_lists():
            name = quoted(table.given[field])
            table.guesses.append(f"{table.place} is not ranked by {name}. {KEEPS_ORDER}")
        elif table.given[field] and field not in table.fields:
            raise table.missing(field)
    score = table.fields.get("score")
    if score and not ("score" in table.given or "rank" in table.fields or table.has_lists()):
        _check_only_score(table, score)
    if score is not None and fit(score, "distance") and "rank" not in table.fields:
        table.guess(
            f"is ranked by {quoted(score)}, highest first. For the nearest first, "
            f"use {table.flag('rank', score)} instead"
        )
    said_none = "score" in table.given or "rank" in table.given
    if not (score is not None or "rank" in table.fields or said_none or table.has_lists()):
        _order_without_score(table)


def pick_grade(table: Table) -> None:
    named = table.given.get("grade")
    if "grade" in table.fields or named == "" or (named and "." in named and table.has_lists()):
        return
    grades = _numbers(table, "grade")
    scores = [name for name in _numbers(table, "score") if plain(name) in ("score", "scores")]
    if table.has_lists() and any(fit(name, "ranked") for name in table.free()):
        scores = []  # they belong to the retrieved list of the same row
    ranks, ratings = _numbers(table, "rank"), _numbers(table, "rating")
    if table.context.lacks_items and not table.context.words:
        # Every row is listed, so only a label can tell them apart. A score is the rankings'.
        judgments = [name for name in table.alike() if names_a_judgment(name)]
        table.take("grade", grades or judgments or ratings)
        if "grade" not in table.fields:
            raise table.cannot_tell("grade")
        return
    if ranks and not grades and table.context.grades is None:
        if table.context.is_log:  # where each item was shown, and the score that put it there
            ratings, scores = [*ratings, *scores], []
        else:
            _check_not_rankings(table, ranks[0], scores, ratings)
    table.take("grade", grades or ([] if table.context.words else scores))
    if "grade" in table.fields:
        return
    judgments = [name for name in table.alike() if names_a_judgment(name)]
    if table.context.grades is not True:
        table.unused = next(chain(ratings, judgments), None)
    elif words := table.context.words:
        holders = [name for name in table.alike() if _holds(table.sample(name), words)]
        table.take("grade", holders or judgments or ratings)
        if "grade" not in table.fields and not table.has_lists():
            raise table.cannot_tell("grade")
    elif len(ratings) == 1:
        table.take("grade", ratings)
    elif not table.has_lists():  # their cells may hold grades of their own
        raise table.cannot_tell("grade", ratings)


def _numbers(table: Table, kind: Kind) -> list[str]:
    """The best fits among the columns that have a number for every item."""
    best = best_of(table.alike(), lambda name: fit(name, kind))
    # Text under a sure name is a fault to report; under a doubtful one it is another column.
    return [name for name in best if name not in table.text or fit(name, kind) == 2]


def _check_only_score(table: Table, score: str) -> None:
    others = [name for name in table.alike() if fit(name, "score") and name not in table.text]
    if others:
        table.guess(
            f"is ranked by {quoted(score)}, not by {' or '.join(map(quoted, others[:5]))}. "
            f"To choose, add {table.flag('score', others[0])} or {table.flag('score', score)}"
        )


def _order_without_score(table: Table) -> None:
    distances = _numbers(table, "distance")
    if distances:
        table.take("rank", distances)
        table.guess(f"is ranked by {quoted(distances[0])}, lowest first")
        return
    for name in _numbers(table, "grade") + _numbers(table, "rating"):
        # Beside other numbers it is the label, and ranking by it would be perfect and wrong.
        rivals = [n for n in table.alike() if n != name and n not in table.text and not is_index(n)]
        by = f"{table.flag('score')} to rank by one of {listed([name, *rivals])}"
        by = by if rivals else f"{table.flag('score', name)} to rank by it"
        raise table.swapped(
            f"{quoted(name)} and neither a score nor a rank",
            f"{by}, or {table.flag('score', '')} to rank by row",
        )
    others = [
        name
        for name in table.free()
        if not (name in table.text or name in table.lists or is_index(name))
    ]
    if others:
        name = others[0] if len(others) == 1 else "NAME"
        table.guess(
            "has no score or rank column, so it is ranked by row. To rank by "
            f"{' or '.join(map(quoted, others[:5]))}, add {table.flag('score', name)} (highest "
            f"first) or {table.flag('rank', name)} (lowest first)"
        )


def _check_not_rankings(table: Table, rank: str, scores: list[str], ratings: list[str]) -> None:
    if scores or (fit(rank, "rank") == 2 and plain(rank) != "position" and not ratings):
        way = f"{table.flag('grade', scores[0])} to read grades, or " if scores else ""
        raise table.swapped(
            f"the column {quoted(rank)}, as rankings do",
            f"{way}{table.flag('grade', '')} to take every row as relevant",
        )


def _holds(cells: Iterable[Any], words: Mapping[str, float]) -> bool:
    """Whether most of a column's cells are among the words. Any other is reported when it is read."""
    flat = (part for cell in cells for part in (cell if isinstance(cell, list) else [cell]))
    known = [text in words for text in map(word, flat) if text]
    return 2 * sum(known) >= len(known) > 0
