"""trec_eval's measures, in the order that it prints them, each as lines of our metrics."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Literal, NamedTuple

from rankgauge._core.errors import ConfigError, quoted, suggestion
from rankgauge._core.types import Floats
from rankgauge._metrics.metric import ratio

# How the queries' values make the line for all. The last three have no metric behind them.
Kind = Literal["mean", "sum", "geometric", "relstring", "runid", "num_q"]


def _mean(first: Floats, *rest: Floats) -> Floats:
    return sum(rest, first) / (1 + len(rest))


class Line(NamedTuple):
    name: str
    metrics: tuple[str, ...] = ()
    kind: Kind = "mean"
    join: Callable[..., Floats] = _mean  # the metrics' values into the line's
    gains: Mapping[int, float] = {}  # by grade, where that is not the grade itself
    depth: int = 0  # of a relstring


class _Asked(NamedTuple):
    name: str
    parameters: str | None
    n_documents: int

    @property
    def label(self) -> str:
        return self.name if self.parameters is None else f"{self.name}_{self.parameters}"

    def refusal(self, takes: str) -> ConfigError:
        whole = f"{self.name}.{self.parameters}"
        return ConfigError(f"Cannot read the measure {quoted(whole)}: {self.name} takes {takes}.")

    def numbers(self, default: str, takes: str, fits: Callable[[float], bool]) -> list[float]:
        try:
            numbers = [*map(float, (self.parameters or default).split(","))]
        except ValueError:
            raise self.refusal(takes) from None
        if not all(math.isfinite(number) and fits(number) for number in numbers):
            raise self.refusal(takes)
        return numbers

    def series(self, default: str, takes: str, fits: Callable[[float], bool]) -> list[float]:
        numbers = self.numbers(default, takes, fits)
        if len(set(numbers)) < len(numbers):
            raise self.refusal("each number once")
        return sorted(numbers)


_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
_TENTHS = "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1"


def _plain(metric: str, kind: Kind, asked: _Asked) -> list[Line]:
    if asked.parameters is not None:
        instead = f", but {asked.name}_cut does" * (asked.name == "map")
        instead += ", but -M cuts the lists" * (asked.name == "recip_rank")
        raise asked.refusal(f"no parameters{instead}")
    return [Line(asked.name, (metric,) if metric else (), kind)]


def _one(metric: str = "", kind: Kind = "mean") -> Callable[[_Asked], list[Line]]:
    return partial(_plain, metric, kind)


def _is_cutoff(number: float) -> bool:
    return 1 <= number < 2**53 and number % 1 == 0


def _cut(metric: str, asked: _Asked, default: str = _CUTOFFS) -> list[Line]:
    cutoffs = asked.series(default, f"cutoffs from 1 up, as in {asked.name}.5,10", _is_cutoff)
    return [Line(f"{asked.name}_{k}", (metric.format(k),)) for k in map(int, cutoffs)]


def _recall_levels(asked: _Asked) -> list[float]:
    takes = f"recall levels from 0 to 1, as in {asked.name}.0.25,0.5"
    return asked.series(_TENTHS, takes, lambda level: 0 <= level <= 1)


def _iprec(asked: _Asked) -> list[Line]:
    return [Line(f"{asked.name}_{x:.2f}", (f"iprec:recall={x}",)) for x in _recall_levels(asked)]


def _iprec_average(asked: _Asked) -> list[Line]:
    return [Line(asked.label, tuple(f"iprec:recall={x}" for x in _recall_levels(asked)[::-1]))]


def _multiples(asked: _Asked) -> list[Line]:
    takes = "multiples of R above 0, as in Rprec_mult.0.5,2"
    times = asked.series("0.2,0.4,0.6,0.8,1,1.2,1.4,1.6,1.8,2", takes, lambda x: 0 < x < 10**6)
    return [Line(f"{asked.name}_{x:.2f}", (f"rprec_mult:times={x}",)) for x in times]


def _relstring(asked: _Asked) -> list[Line]:
    takes = "one length, as in relstring.20"
    depth, *more = asked.numbers("10", takes, _is_cutoff)
    if more:
        raise asked.refusal(takes)
    return [Line(asked.label, kind="relstring", depth=int(depth))]


def _utility(asked: _Asked) -> list[Line]:
    takes = "four numbers, as in utility.1,-1,0,0"
    *worths, rest = asked.numbers("1,-1,0,0", takes, lambda worth: abs(worth) < 10**8)
    if len(worths) != 3:
        raise asked.refusal(takes)
    # Every document earns the fourth, and those of the other three kinds earn the difference too.
    metric = "utility:hit={},other={},missed={}".format(*(worth - rest for worth in worths))
    return [Line(asked.label, (metric,), join=lambda values: values + rest * asked.n_documents)]


def _f_measure(asked: _Asked) -> list[Line]:
    takes = "the weight of recall, as in set_F.0.5"
    weight, *more = asked.numbers("1", takes, lambda weight: 0 <= weight < 10**9)
    if more:
        raise asked.refusal(takes)

    def harmonic(precision: Floats, recall: Floats) -> Floats:
        """f_measure goes by counts, and so may round an exact 0.34375 the other way."""
        return ratio((1 + weight) * precision * recall, weight * precision + recall)

    return [Line(asked.label, ("precision", "set_recall"), join=harmonic)]


def _graded(metric: str, asked: _Asked) -> list[Line]:
    pairs = [] if asked.parameters is None else asked.parameters.split(",")
    found = [re.fullmatch(r"(\d{1,9})=(\d{1,9}(?:\.\d*)?|\.\d+)", pair, re.ASCII) for pair in pairs]
    gains = {int(pair[1]): float(pair[2]) for pair in found if pair}
    if len(gains) < len(pairs):
        takes = f"a gain for each grade, both from 0 up, as in {asked.name}.1=1,2=3"
        raise asked.refusal(takes + ". For a cutoff, ask for ndcg_cut.10" * (metric == "ndcg"))
    return [Line(asked.label, (metric,), gains=gains)]


def _persistent(metric: str, asked: _Asked) -> list[Line]:
    given = re.fullmatch(r"p=(0?\.\d*[1-9]\d*)", asked.parameters or "p=0.9", re.ASCII)
    if given is None or float(given[1]) == 1:
        raise asked.refusal(f"only p, between 0 and 1, as in {asked.name}.p=0.8")
    return [Line(asked.label, (f"{metric}:p={given[1]}",))]


MEASURES: dict[str, Callable[[_Asked], list[Line]]] = {
    "runid": _one(kind="runid"),
    "num_q": _one(kind="num_q"),
    "num_ret": _one("num_ret", "sum"),
    "num_rel": _one("num_rel", "sum"),
    "num_rel_ret": _one("hits", "sum"),
    "map": _one("map"),
    "gm_map": _one("gm_map", "geometric"),
    "Rprec": _one("r_precision"),
    "bpref": _one("bpref"),
    "recip_rank": _one("mrr"),
    "iprec_at_recall": _iprec,
    "P": partial(_cut, "precision@{}"),
    "relstring": _relstring,
    "recall": partial(_cut, "recall@{}"),
    "infAP": _one("infap"),
    "gm_bpref": _one("gm_bpref", "geometric"),
    "Rprec_mult": _multiples,
    "utility": _utility,
    "11pt_avg": _iprec_average,
    "binG": _one("binG"),
    "G": partial(_graded, "normalized_gain"),
    "ndcg": partial(_graded, "ndcg"),
    "ndcg_rel": partial(_graded, "ndcg_rel"),
    "Rndcg": partial(_graded, "rndcg"),
    "ndcg_cut": partial(_cut, "ndcg@{}"),
    "map_cut": partial(_cut, "map@{}"),
    "relative_P": partial(_cut, "precision@{}:over=capped"),
    "success": partial(_cut, "hit_rate@{}", default="1,5,10"),
    "set_P": _one("precision"),
    "set_relative_P": _one("set_relative_P"),
    "set_recall": _one("set_recall"),
    "set_map": _one("set_map"),
    "set_F": _f_measure,
    "num_nonrel_judged_ret": _one("num_nonrel_judged_ret", "sum"),
    "rbp": partial(_persistent, "rbp"),
    "rbp_resid": partial(_persistent, "rbp_residual"),
    "unj": partial(_cut, "unjudged@{}", default="5,10,20"),
}
_COUNTS = "runid num_q num_ret num_rel num_rel_ret"
GROUPS = {
    "official": f"{_COUNTS} map gm_map Rprec bpref recip_rank iprec_at_recall P",
    "set": f"{_COUNTS} utility set_P set_recall set_relative_P set_map set_F",
    "all_trec": " ".join(MEASURES),
}
_LACKING = re.compile(r"(?:all_)?prefs\w*|\w+_avgjg|qrels_jg|yaap|(?:ideal_)?dcg|ndcg_p")


def lines_for(measures: Iterable[str], n_documents: int) -> tuple[list[Line], list[str]]:
    """Return the lines that these -m flags ask for, and a warning for each that changes nothing."""
    chosen: dict[str, str | None] = {}
    ignored = []
    for text in measures:
        name, dot, parameters = text.partition(".")
        if name not in MEASURES and text not in GROUPS:
            raise _unknown(text, name)
        if dot and not parameters:
            raise ConfigError(f"The measure {quoted(text)} ends in a period. Leave it out.")
        for member in GROUPS.get(text, name).split():
            first = chosen.get(member)
            if first and parameters and first != parameters:
                ignored.append(
                    f"{quoted(text)} is ignored: trec_eval takes a measure's first parameters alone. "
                    "Cutoffs go into one list, as in P.5,10."
                )
            chosen[member] = first or parameters or None
    asked = (_Asked(name, chosen[name], n_documents) for name in MEASURES if name in chosen)
    return [line for one in asked for line in MEASURES[one.name](one)], ignored


def _unknown(text: str, name: str) -> ConfigError:
    if _LACKING.fullmatch(name):
        return ConfigError(f"rankgauge lacks the measure {quoted(name)}.")
    hint = suggestion("all_trec" if name == "all" else name, [*MEASURES, *GROUPS])
    if cut := re.fullmatch(r"(P|recall|success|ndcg|map)(?:_cut)?[_@]([1-9]\d*)", text):
        hint = f"Did you mean {cut[1]}{'_cut' * (cut[1] in ('ndcg', 'map'))}.{cut[2]}?"
    return ConfigError(f"Unknown measure {quoted(text)}. {hint}")
