"""Which column of a table holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rankgauge._errors import InputError, quoted
from rankgauge._inputs.tabular import Request

_NAMES = {
    "user": "user userid uid customer customerid query queryid qid topic",
    "item": "item itemid items iid movieid articleid productid doc docid docno corpusid prediction",
    "score": "score scores prediction similarity",
    "rank": "rank position",
    "grade": "relevance rel grade label score",
    "rating": "rating ratings count weight",
}


@dataclass(frozen=True)
class Picked:
    """The column for each field that is read, and a rating-like column that is not."""

    fields: dict[str, str]
    unused: str | None = None


def pick_columns(names: Sequence[str], request: Request, table: str, lists: Sequence[str] = ()) -> Picked:
    """Choose columns by name. `table` names the input in errors; `lists` are its list columns."""
    wanted = {"rankings": ("score", "rank"), "truth": ("grade", "rating")}.get(request.role, ())
    given = dict(request.columns)
    if isinstance(request.grades, str):
        given["grade"] = request.grades
    fields: dict[str, str] = {}
    for field in ("user", "item", *wanted):
        if given.get(field) in names:
            fields[field] = given[field]
            continue
        fits = [n for n in names if _plain(n) in _NAMES[field].split() and n not in fields.values()]
        if len(fits) == 1:
            fields[field] = fits[0]
        elif fits or field == "item" or (field == "user" and not lists):
            raise InputError(
                f"{table}: cannot tell which column holds the {field}. Its columns are "
                f"{', '.join(map(quoted, names))}. Add --column {field}=NAME."
            )
    return Picked(fields, fields.pop("rating", None) if "grade" not in fields else None)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
