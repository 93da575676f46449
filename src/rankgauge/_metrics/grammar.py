"""Reading `name[@k][:key=value,...]`, and other tools' spellings of it."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args, get_origin

from rankgauge._core.errors import ConfigError, quoted, suggestion
from rankgauge._core.rules import ANY, POSITIVE, grade_text
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.metric import ENDS_TOO, Metric, cutoff

# Names are compared without case, "_" or "-".
_SPELLINGS = {
    "precision": "p prec setp",
    "precision:over=capped": "relativep",
    "precision:over=listed_capped": "setrelativep setrelp",
    "recall": "r setrecall setr",
    "f1": "setf f1beta",
    "hits": "numrelret",
    "hit_rate": "success hr hit hitratio",
    "r_precision": "rprec",
    "map": "ap mapcut averageprecision meanaverageprecision",
    "mrr": "rr reciprank reciprocalrank meanreciprocalrank",
    "ndcg": "ndcgcut",
    "ndcg:gain=exp": "ndcgburges",
    "dcg:gain=exp": "dcgburges",
    "auc": "rocauc",
    "set_map": "setap",
    "iprec": "iprecatrecall",
    "rbp_residual": "rbpresid",
    "unjudged": "unj",
    "normalized_gain": "g",
    "binary_gain": "bing",
}
_MEANINGS = {name.replace("_", ""): name for name in BUILTIN} | {
    spelling: meaning for meaning, others in _SPELLINGS.items() for spelling in others.split()
}
# Bare, trec_eval means a series by these. Each has an example of one, and what to ask for in its
# place if the name has another meaning outside trec_eval.
_SERIES = {
    **dict.fromkeys(("p", "mapcut", "ndcgcut", "unj"), ("5,10", None)),
    "iprecatrecall": ("0.1,0.5", None),
    "recall": ("5,10", "set_recall"),
    "success": ("5,10", "hit_rate"),
    "relativep": ("5,10", "set_relative_P"),
    "rprecmult": ("0.5,2", "rprec_mult:times=2"),
}
_LEVELS = {"iprec": "recall", "rprec_mult": "times"}  # where trec_eval's number is not a cutoff
_FORM = re.compile(
    r"(?P<name>(?:11)?[a-z][\w -]*?)(?:\((?P<inner>[^)]*)\))?"
    r"(?:\s*(?P<sign>@|_?at_?(?=\d)|[._](?=\d))(?P<k>[^:]*))?(?::(?P<rest>.*))?",
    re.ASCII,
)


class Asked(NamedTuple):
    """One metric as the user wrote it, with the parameters that they gave."""

    key: str
    metric: Metric
    k: int | None
    given: dict[str, Any]


def as_list(metrics: str | Metric | Iterable[str | Metric]) -> list[str | Metric]:
    """Return one metric or several as a list, which is never empty."""
    if isinstance(metrics, str) or not isinstance(metrics, Iterable):
        return [metrics]
    if not (listed := list(metrics)):
        raise ConfigError('metrics is empty. Name at least one, such as "ndcg@10".')
    return listed


def parse_all(metrics: str | Metric | Iterable[str | Metric], as_trec: bool = False) -> list[Asked]:
    found: dict[str, Asked] = {}
    for one in as_list(metrics):
        # trec_eval names several cutoffs at once, as in P.5,10
        several = isinstance(one, str) and re.fullmatch(r"(\w+\.)(\d[\d.]*(?:,\d[\d.]*)+)", one)
        for each in [several[1] + k for k in several[2].split(",")] if several else [one]:
            asked = parse(each, as_trec)
            if found.setdefault(asked.key, asked) != asked:
                raise ConfigError(f"Two different metrics are named {quoted(asked.key)}.")
    if "user" in found:
        raise ConfigError('A metric cannot be named "user": that is the column of user ids.')
    return list(found.values())


def parse(text: str | Metric, as_trec: bool = False) -> Asked:
    """Read one metric. `as_trec`: a name that trec_eval has too means what it means there."""
    if isinstance(text, Metric):
        return Asked(str(text), text, text.k, {})
    if not isinstance(text, str):
        raise ConfigError(
            f'{quoted(text)} is not a metric. Pass a string such as "ndcg@10", '
            "or a function decorated with @rg.metric(name)."
        )
    form = _FORM.fullmatch(text.strip().lower())
    if not form:
        raise ConfigError(
            f"Cannot read the metric {quoted(text)}. Write name[@k][:key=value,...], "
            'as in "ndcg@10:gain=exp", and give several metrics one by one.'
        )
    spelling = re.sub(r"[ _-]", "", form["name"])
    if spelling in _SERIES and form["k"] is None:
        _check_series(text, form["name"], *_SERIES[spelling], as_trec)
    meaning = _MEANINGS.get(spelling)
    if meaning is None:
        raise ConfigError(f"Unknown metric {quoted(text)}. {suggestion(form['name'], BUILTIN)}")
    name, _, implied = meaning.partition(":")
    k = form["k"]
    if (name, form["sign"]) == ("rbp", "."):  # ranx writes p there
        digits, _, k = k.partition("@")
        implied, k = f"p=0.{digits}", k or None
    elif name in _LEVELS and k and (form["sign"] in (".", "_") or "." in k):
        level, _, k = k.partition("@")
        implied, k = f"{_LEVELS[name]}={level}", k or None
    metric = BUILTIN[name]
    given = _parameters(text, metric, form["inner"], form["rest"], implied)
    return Asked(text, metric, None if k is None else _cutoff(text, k), given)


def schema(metric: Metric) -> dict[str, Any]:
    """Return the type of each parameter that a metric takes: its own, then the general ones."""
    types = {name: parameter.annotation for name, parameter in metric.parameters.items()}
    if metric.poolable:
        types["mean"] = Literal["users", "pooled"]
    return types | {"min_grade": float, "judged_only": bool}


def choices(kind: Any) -> str:
    """Describe the values of a parameter's type."""
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    if kind in (bool, float):
        return "true|false" if kind is bool else "a number from 0 up"
    _, low, high, *ends = get_args(kind)
    return (
        f"a number from {low:,} to {high:,}" if ends else f"a number between {low:,} and {high:,}"
    )


def value_text(name: str, value: Any) -> str:
    if name == "min_grade":
        return grade_text(value)
    return str(value).lower().removesuffix(".0")


def _check_series(text: str, name: str, example: str, single: str | None, as_trec: bool) -> None:
    if single is None:
        raise ConfigError(f"{quoted(text)} needs a cutoff, as in {name}.{example}.")
    if as_trec and text.strip().lower() == name:
        raise ConfigError(
            f"In trec_eval, {quoted(text)} stands for a series of cutoffs. Name them, as in "
            f"{text.strip()}.{example}, or for one number ask for {single}."
        )


def _cutoff(text: str, k: str) -> int:
    if not re.fullmatch(r"\s*-?\d{1,30}\s*", k):
        raise ConfigError(
            f"In {quoted(text)}, k is not a whole number. Write one metric as in ndcg@10, "
            "and give several metrics one by one."
        )
    try:
        return cutoff(int(k))
    except ConfigError as error:
        raise ConfigError(f"In {quoted(text)}, {error}.") from None


def _parameters(text: str, metric: Metric, *parts: str | None) -> dict[str, Any]:
    types, given = schema(metric), {}
    for pair in (pair for part in parts if part for pair in part.split(",")):
        name, _, value = (word.strip() for word in pair.partition("="))
        name = "min_grade" if name == "rel" else name
        if name not in types:
            raise ConfigError(
                f"In {quoted(text)}, {metric.name} has no parameter {quoted(name)}. "
                + suggestion(name, types)
            )
        if name in given:
            raise ConfigError(f"In {quoted(text)}, {name} is given twice.")
        given[name] = _value(types[name], value)
        if given[name] is None:
            raise ConfigError(
                f"In {quoted(text)}, {name} is {quoted(value)}, and must be {choices(types[name])}."
            )
    return given


def _value(kind: Any, text: str) -> Any:
    if get_origin(kind) is Literal:
        return text if text in get_args(kind) else None
    if kind is bool:
        return {"true": True, "false": False}.get(text)
    if kind is float and text in ("positive", "any"):
        return POSITIVE if text == "positive" else ANY
    try:
        number = float(text)
    except ValueError:
        return None
    if kind is float:
        return number if 0 <= number < math.inf else None
    _, low, high, *ends = get_args(kind)
    return number if low < number < high or (ENDS_TOO in ends and number in (low, high)) else None
