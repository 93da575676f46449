"""A column of grades: numbers, yes and no, or the words that `grades=` gives a number."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rankgauge._core.errors import quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Floats
from rankgauge._read.context import ReadContext
from rankgauge._read.files.text.numbers import YES_NO, number
from rankgauge._read.tables.cells import (
    BLANKS,
    Nested,
    Numbers,
    Text,
    ids_of,
    numbers_of,
    plain,
    word,
)

_NULLS = ("", "na", "n/a", "nan", "null", "none")
_NO = re.compile(
    "0|no?|f|false|neg|negative|(?:ir|non|not)relevant|unrelated|offtopic|nomatch|incorrect|wrong|"
    "bad|poor|awful|terrible|useless|(?:un|not)(?:helpful|useful)|disliked?|"
    "impression|skip(?:ped)?|ignored|no(?:t)?click(?:ed)?"
).fullmatch
_YES = frozenset("1 y yes t true pos positive relevant".split())  # noqa: SIM905


def grades_of(column: Any, context: ReadContext) -> Floats:
    """Read grades. A blank becomes NaN."""
    cells = plain(column)
    if isinstance(cells, Nested) or (isinstance(cells, Numbers) and not context.words):
        return numbers_of(cells)
    if isinstance(cells, Numbers):
        mask = False if cells.null is None else cells.null
        cells = np.ma.masked_array(cells.values, mask).tolist()
    if isinstance(cells, Ids | Text):
        ids = ids_of(cells, slots=True)
        numbers, firsts = kernels.factorize(ids)
        distinct: list[Any] = ids[firsts].values()
        if isinstance(cells, Text) and cells.null is not None:
            distinct = [
                None if cells.null[at] else x for at, x in zip(firsts, distinct, strict=True)
            ]
    elif not context.words and set(map(type, cells)) <= {float, int}:
        return numbers_of(cells)
    else:
        distinct = cells
        numbers = firsts = np.arange(len(cells), dtype=np.int64)
    grades = np.empty(len(distinct))
    for at, cell in enumerate(distinct):
        try:
            grades[at] = grade_of(cell, context, distinct)
        except Unreadable as error:
            error.at = int(firsts[at])
            raise
    return grades[numbers]


def grade_of(cell: Any, context: ReadContext, others: Iterable[Any] = ()) -> float:
    """Read one grade. `others` are those beside it, for the advice."""
    text = word(cell)
    if context.words and text in context.words:
        return context.words[text]
    if not text or (context.blanks and text.lower() in _NULLS):
        return math.nan
    if context.words:
        raise Unreadable(
            f"{quoted(text)} is not among the words of grades=, which are "
            f"{', '.join(map(quoted, context.words))}. Give it a grade too."
        )
    try:
        return YES_NO[text.lower()] if text.lower() in YES_NO else number(text, None)
    except ValueError:
        raise Unreadable(f"{quoted(text)} is not a number. {advice_for(text, others)}") from None


def advice_for(text: str, others: Iterable[Any]) -> str:
    """Say what to do about a word that stands where a grade should."""
    return BLANKS if text.lower() in _NULLS else words_advice([text, *others])


def says_no(text: str) -> bool:
    return bool(_NO("".join(filter(str.isalnum, text.lower()))))


def says_yes(text: str) -> bool:
    return text.lower() in _YES


def words_advice(cells: Iterable[Any], column: str = "") -> str:
    """Say how to give words their grades. Numbers are proposed only where the words leave no doubt."""
    words = sorted(set(map(word, cells)) - {""})[:12]
    sure = all(says_no(one) or says_yes(one) for one in words)
    grades = {one: str(int(says_yes(one))) if sure else "N" for one in words}
    python = ", ".join(f"{quoted(one)}: {grade}" for one, grade in grades.items())
    flag = quoted(",".join(f"{one}={grade}" for one, grade in grades.items()), 400)
    return (
        f"{'Pass' if sure else 'Give each word its grade N:'} {column}grades={{{python}}} "
        f"(--grades {flag})."
    )
