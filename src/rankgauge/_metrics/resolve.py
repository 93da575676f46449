"""From the metrics and options that were asked for to exactly what is computed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._core.rules import Rules
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.grammar import Asked, as_list, parse_all, value_text
from rankgauge._metrics.metric import Metric
from rankgauge._metrics.presets import PRESETS

Metrics = str | Metric | Iterable[str | Metric]
DEFAULT_METRICS = ("precision@10", "recall@10", "map@10", "ndcg@10", "mrr@10", "hit_rate@10")
"""Precision, recall, map, ndcg, mrr and hit_rate, each at 10."""
_OURS = Rules()
_RULES = {field.name for field in fields(Rules)}


@dataclass(frozen=True)
class MetricDefinition:
    """What one key of a result means. Results compare only where these are equal."""

    key: str
    name: str
    k: int | None
    definition: str
    rules: Rules
    higher_is_better: bool
    per_user: bool
    custom: bool

    @property
    def builtin(self) -> Metric | None:
        """Our metric behind the key, unless it is a custom one."""
        return None if self.custom else BUILTIN.get(self.name)

    @property
    def is_geometric(self) -> bool:
        """Whether its users' values are logarithms, and it is exp of their mean."""
        return not self.custom and ":log=false," in self.definition

    @property
    def is_partial(self) -> bool:
        return self.builtin is not None and self.builtin.is_partial


@dataclass(frozen=True, eq=False)
class ResolvedMetric:
    """One metric with everything resolved."""

    key: str
    metric: Metric
    k: int | None
    parameters: Mapping[str, Any]  # the formula's own
    rules: Rules
    min_grade: float  # for the formula; `rules.min_grade` decides who is counted
    judged_only: bool = False
    pooled: bool = False

    @property
    def depth(self) -> int | None:
        """The lowest rank that can matter, or None if all can."""
        return None if self.judged_only or self.k is None else self.k + self.rules.drops_own_id

    @property
    def reads_lists(self) -> bool:
        return self.metric.needs.reads_lists or self.rules.drops_own_id

    @property
    def reads_judged(self) -> bool:
        return self.metric.needs.reads_judged or self.judged_only

    @property
    def has_tie_range(self) -> bool:
        """Whether "relevant items first" and "last" are its best and worst orders of ties."""
        metric = self.metric
        by_hits = self.parameters.get("over") == "hits" and self.k is not None
        return metric.rewards_hits and not (
            by_hits or metric.needs.reads_lists or "train" in metric.needs.data
        )

    @property
    def definition(self) -> str:
        """The metric with every parameter written out, in a form that parses back."""
        values = dict(self.parameters)
        if self.metric.poolable:
            values["mean"] = "pooled" if self.pooled else "users"
        values |= {"min_grade": self.min_grade, "judged_only": self.judged_only}
        if self.metric.custom:  # it may share a name with one of ours, now or later
            values["custom"] = True
        written = ",".join(f"{name}={value_text(name, value)}" for name, value in values.items())
        return f"{replace(self.metric, k=self.k)}:{written}"

    @cached_property
    def column(self) -> MetricDefinition:
        metric = self.metric
        return MetricDefinition(
            self.key,
            metric.name,
            self.k,
            self.definition,
            self.rules.recorded,
            metric.higher_is_better,
            per_user=metric.needs.per_user,
            custom=metric.custom,
        )


def rules_of(options: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Rules:
    """Return our rules or the preset's, under one metric's overrides, under the options given."""
    rules = PRESETS[options["like"]].rules if "like" in options else _OURS
    changes = {name: value for name, value in (overrides or {}).items() if name != "min_grade"}
    if "relevant_from" in changes:
        changes["min_grade"] = changes["relevant_from"]
    changes |= options
    if "min_grade" in changes:
        changes["min_grade"] = float(changes["min_grade"])
    if "grades" in options:
        changes["matrix_grades"] = options["grades"] is True
        changes["binary"] = rules.binary or options["grades"] is False
    changes = {name: value for name, value in changes.items() if name in _RULES}
    return replace(rules, **changes) if changes else rules


def resolve_all(metrics: Metrics, options: Mapping[str, Any]) -> tuple[ResolvedMetric, ...]:
    listed, is_default = tuple(as_list(metrics)), metrics is DEFAULT_METRICS
    bearing = {name: options[name] for name in options.keys() & {*_RULES, "like", "grades"}}
    if not isinstance(bearing.get("grades", True), bool):
        bearing["grades"] = "named"
    # A small call would spend a tenth of its time on this.
    work = _remembered if all(isinstance(one, str) for one in listed) else _resolve_all
    return work(listed, is_default, **bearing)


def _resolve_all(metrics: Metrics, is_default: bool, **options: Any) -> tuple[ResolvedMetric, ...]:
    wanted = parse_all(metrics, as_trec=options.get("like") == "trec_eval")
    if is_default and "like" in options:
        wanted = [one for one in wanted if one.metric.name in PRESETS[options["like"]].metrics]
    return tuple(resolve(one, options) for one in wanted)


_remembered = lru_cache(64)(_resolve_all)


def resolve(asked: Asked, options: Mapping[str, Any]) -> ResolvedMetric:
    metric, overrides = asked.metric, _overrides(asked, options.get("like"))
    rules = rules_of(options, overrides)
    if "gain" in asked.given:
        rules = replace(rules, binary=options.get("grades") is False)
    if not (metric.custom or _is_accuracy_share(metric)):  # 1 would mean nothing for it
        ones = {name: "zero" for name, policy in vars(rules).items() if policy == "one"}
        rules = replace(rules, **ones)  # type: ignore[arg-type]
    values = {**overrides, **asked.given}
    if rules.ties == "average" and not _averages_ties(metric, values, asked.k):
        able = ", ".join(name for name, one in BUILTIN.items() if one.averages_ties)
        raise ConfigError(
            f'{quoted(asked.key)} has no closed form for ties="average". These have: {able}. '
            'For the others, ties="worst" and ties="best" give the range.'
        )
    if metric.needs.depth == "every score" and asked.k is not None:
        raise ConfigError(
            f"{quoted(asked.key)}: {metric.name} compares each relevant item with every other "
            f'item, so it has no meaning for a cut-off list. Ask for "{metric.name}".'
        )
    parameters = {name: values.get(name, p.default) for name, p in metric.parameters.items()}
    if rules.binary and parameters.get("gain") == "linear":
        parameters["gain"] = "binary"  # the same number, and the definition then says so
    return ResolvedMetric(
        asked.key,
        metric,
        asked.k or overrides.get("k"),
        parameters,
        rules,
        float(values.get("min_grade", rules.min_grade)),
        values.get("judged_only", False),
        values.get("mean") == "pooled",
    )


def _is_accuracy_share(metric: Metric) -> bool:
    return metric.is_share and not (metric.needs.reads_lists or metric.needs.data)


def _averages_ties(metric: Metric, values: Mapping[str, Any], k: int | None) -> bool:
    """Under a cutoff, these two parameters make a divisor or a condition depend on the order."""
    by_order = values.get("over") == "hits" or values.get("tail") == "with_unjudged"
    return metric.averages_ties and not (by_order and k)


def check_lists_suffice(resolved_metrics: Iterable[ResolvedMetric], fix: str) -> None:
    """Refuse a metric that needs a score for every item, where there are only lists."""
    for resolved in resolved_metrics:
        if resolved.metric.needs.depth == "every score":
            raise ConfigError(
                f"{quoted(resolved.key)} compares each relevant item with every other item, and a "
                f"cut-off list does not say where the unlisted ones stand. {fix}"
            )


def _overrides(asked: Asked, like: str | None) -> Mapping[str, Any]:
    if like is None or asked.metric.custom:
        return {}
    offered = PRESETS[like].metrics
    if asked.metric.name not in offered:
        raise ConfigError(
            f"{like} has no {asked.metric.name} that its preset can reproduce. "
            f"Leave out {quoted(asked.key)}, or choose from: {', '.join(offered)}."
        )
    return offered[asked.metric.name]
