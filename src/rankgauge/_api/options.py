"""The options that every verb takes, declared once."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, get_args

from rankgauge._core.errors import ConfigError, quoted, suggestion
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.rules import NoRelevant, Policy, Ties
from rankgauge._metrics.presets import PRESETS
from rankgauge._read.context import checked_columns
from rankgauge._read.files.file import checked_encoding
from rankgauge._read.tables.cells import word

Blanks = Literal["error", "unjudged"]
Repeats = Literal["keep", "collapse"]


class Options(TypedDict, total=False):
    """See `evaluate` for what each means. None is the same as leaving one out."""

    columns: Mapping[str, str] | None
    users: Any
    case: str | bool | None
    groups: Any
    group_sizes: Any
    item_map: Any
    repeats: Repeats | None
    only: Any
    grades: str | bool | Mapping[Any, float] | None
    blank_grades: Blanks | None
    padding: int | str | None
    encoding: str | None
    min_grade: float | None
    ties: Ties | None
    no_ranking: Policy | None
    no_relevant: NoRelevant | None
    no_truth: Policy | None
    like: str | None
    train: Any
    exclude_seen: bool | None
    candidates: Any
    fallback: Any
    catalog: Any
    user_names: Any
    device: Any
    threads: int | None
    progress: bool | None


CHOICES = {
    "ties": get_args(Ties),
    "no_ranking": get_args(Policy),
    "no_relevant": get_args(NoRelevant),
    "no_truth": get_args(Policy),
    "blank_grades": get_args(Blanks),
    "repeats": get_args(Repeats),
    "like": tuple(PRESETS),
}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, or say which is wrong. Data is checked as it is read."""
    for name in options:
        if name not in Options.__annotations__:
            hint = suggestion(name, [*Options.__annotations__, "metrics"])
            if name in ("k", "K", "cutoff"):
                hint = 'A cutoff is part of a metric: metrics=["ndcg@10"].'
            if name == "metrics":  # the verbs that take it never pass it on
                hint = "explain takes one metric=, and top_k takes k=."
            if name == "negatives":
                hint = "Pass candidates=rankgauge.Negatives(100)."
            raise ConfigError(f"Unknown option {quoted(name)}. {hint}")
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in CHOICES:
            if not isinstance(value, str) or value.lower() not in CHOICES[name]:
                raise ConfigError(f"{name} is {quoted(value)}. {suggestion(value, CHOICES[name])}")
            given[name] = value.lower()
        elif expected := _expected(name, value):
            raise ConfigError(f"{name} is {quoted(value)}, and must be {expected}.")
    if given.get("case") is False:
        del given["case"]
    if "like" in given:
        given["reading"] = PRESETS[given["like"]].reading
    if "columns" in given:
        given["columns"] = checked_columns(given["columns"])
    if isinstance(given.get("grades"), Mapping):
        given["grades"] = {word(key): float(grade) for key, grade in given["grades"].items()}
    if "padding" in given:
        given["padding"] = Lookup(Ids.of_objects([given["padding"]]))
    if "encoding" in given:
        given["encoding"] = checked_encoding(given["encoding"])
    return given


def _expected(name: str, value: Any) -> str | None:
    """Say what an option should have been, if it is not that."""
    is_flag = isinstance(value, bool)
    if name in ("exclude_seen", "progress") and not is_flag:
        return "True or False"
    if name == "threads" and (is_flag or not isinstance(value, Integral) or int(value) < 1):
        return "a whole number from 1 up"
    if name == "min_grade" and (
        is_flag or not isinstance(value, Real) or not 0 <= float(value) < math.inf
    ):
        return "a number from 0 up"
    if name == "grades" and isinstance(value, Mapping):
        numbers = all(isinstance(x, Real) and math.isfinite(x) for x in value.values())
        return (
            None
            if value and numbers
            else 'words with their grades, as {"Exact": 2, "Irrelevant": 0}'
        )
    if name == "grades" and not (is_flag or isinstance(value, str)):
        return "a column's name, True, False, or a dict from words to grades"
    if name == "case" and not (is_flag or (isinstance(value, str) and value)):
        return "a column's name, or True for rows given by position"
    if name == "padding" and (is_flag or not isinstance(value, Integral | str)):
        return "one id: an integer or text"
    return None
