"""Which metrics are compared, and whether every system measured the same thing by them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from rankgauge._api.result import is_of_catalog
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.rules import Rules, grade_text
from rankgauge._match.negatives import Negatives
from rankgauge._metrics.grammar import as_list
from rankgauge._metrics.resolve import DEFAULT_METRICS, MetricDefinition, Metrics, resolve_all
from rankgauge._score.per_user import PerUser
from rankgauge._score.totals import Totals

_RULE_OPTIONS = {"like", "grades", *(field.name for field in fields(Rules))}
_OF_RANKINGS = ("fallback", "item_map", "repeats", "device")
_OF_TRUTH = ("case", "groups", "group_sizes", "blank_grades")


def check_options_apply(given: Mapping[str, Any], has_truth: bool) -> None:
    """Where every system is a result, refuse an option that has nothing left to act on."""
    idle = [name for name in _OF_RANKINGS + (() if has_truth else _OF_TRUTH) if name in given]
    if isinstance(given.get("candidates"), Negatives):
        idle.append("candidates")
    for name in idle:
        flag = "negatives" if name == "candidates" else name.replace("_", "-")
        raise ConfigError(
            f"{name}= (--{flag}) cannot change results that are already made. Give it where each "
            "system is evaluated, and leave it out here."
        )


def agreed(
    name: str, own: Sequence[MetricDefinition], source: str, wanted: Sequence[MetricDefinition]
) -> list[MetricDefinition]:
    """Find each wanted column among a system's own, under any key. `source` is who wants them."""
    found = []
    for column in wanted:
        same = [one for one in own if replace(one, key=column.key) == column]
        near = [one for one in own if (one.name, one.k) == (column.name, column.k)]
        if not same and near:
            theirs = min(near, key=lambda one: one.key != column.key)
            there, here = _contrast(theirs, column)
            raise ConfigError(
                f"The definitions of {quoted(column.key)} differ: {quoted(name)} has {there}, and "
                f"{source} has {here}. Evaluate every system with the same metrics and options."
            )
        if not same:
            raise _lacks(name, column.key, own)
        found.append(same[0])
    return found


def wanted_columns(
    ready: Mapping[str, Sequence[MetricDefinition]],
    metrics: Metrics | None,
    given: Mapping[str, Any],
    scoring: bool,
) -> tuple[str, list[MetricDefinition]]:
    """Return the columns to compare, and where they come from."""
    source, columns = _wanted(ready, metrics, given, scoring)
    for column in filter(lambda column: column.is_geometric, columns):
        raise ConfigError(
            f"{quoted(column.key)} is a geometric mean, so its test is that of the users' logarithms. "
            f'In metrics= (-m), ask for "{column.name}:log=true", or leave it out.'
        )
    return source, columns


def _wanted(
    ready: Mapping[str, Sequence[MetricDefinition]],
    metrics: Metrics | None,
    given: Mapping[str, Any],
    scoring: bool,
) -> tuple[str, list[MetricDefinition]]:
    if not ready:
        metrics = DEFAULT_METRICS if metrics is None else metrics
        return "this call", [resolved.column for resolved in resolve_all(metrics, given)]
    name, first = next(iter(ready.items()))
    own = {column.key: column for column in first}
    if scoring or _RULE_OPTIONS & given.keys():
        try:
            resolved_metrics = resolve_all(list(own) if metrics is None else metrics, given)
        except ConfigError as error:
            if metrics is not None:
                raise
            raise ConfigError(
                f"The metrics of {quoted(name)} cannot be worked out again from their names. Pass "
                f"them, or some of them, as metrics= (-m). {error}"
            ) from None
        return "this call", [resolved.column for resolved in resolved_metrics]
    if metrics is None:
        return quoted(name), list(own.values())
    # Results may have been made under any options, so a key is looked up before it is defined anew.
    columns: list[MetricDefinition] = []
    for one in as_list(metrics):
        if str(one) in own:
            columns.append(own[str(one)])
        else:
            columns += (resolved.column for resolved in resolve_all([one], given))
    source = quoted(name) if set(columns) <= set(own.values()) else "this call"
    return source, list(dict.fromkeys(columns))


def _lacks(name: str, key: str, own: Sequence[MetricDefinition]) -> ConfigError:
    return ConfigError(
        f"{quoted(name)} has no {quoted(key)}. It has {', '.join(quoted(c.key) for c in own)}. "
        "Name metrics that every system has with metrics= (-m), or evaluate it again."
    )


def _contrast(one: MetricDefinition, other: MetricDefinition) -> tuple[str, str]:
    """Write out what two columns disagree on."""

    def traits(column: MetricDefinition) -> dict[str, str]:
        rules = vars(column.rules) | {"min_grade": grade_text(column.rules.min_grade)}
        parameters = (
            part.partition("=") for part in column.definition.partition(":")[2].split(",")
        )
        return (
            {f"the option {name}": str(value) for name, value in rules.items()}
            | {name: value for name, _, value in parameters}
            | {"higher_is_better": str(column.higher_is_better)}
        )

    first, second = traits(one), traits(other)
    names = [name for name in first | second if first.get(name) != second.get(name)]
    there, here = (", ".join(f"{n}={t.get(n, 'none')}" for n in names) for t in (first, second))
    return there, here


def check_one_truth(truths: Mapping[str, int]) -> None:
    first = next(iter(truths), "")
    for name, fingerprint in truths.items():
        if fingerprint != truths[first]:
            raise InputError(
                f"{first} was scored against a different truth than {name}: other users, items or "
                "grades, or another only= or case=. Evaluate every system against the same truth. "
                "An accumulator needs users= with each batch to know them."
            )


def check_one_catalog(
    by_system: Mapping[str, PerUser | Totals], columns: Sequence[MetricDefinition]
) -> None:
    for column in filter(is_of_catalog, columns):
        sizes = {
            name: per_user.exposures[column.k].catalog_size for name, per_user in by_system.items()
        }
        if len(set(sizes.values())) > 1:
            listed = ", ".join(f"{quoted(name)} {n:,}" for name, n in sizes.items())
            raise InputError(
                f"{quoted(column.key)} was measured on catalogues of different sizes ({listed}). "
                "Evaluate every system with the same catalog."
            )


def renamed(
    per_user: PerUser, own: Sequence[MetricDefinition], columns: Sequence[MetricDefinition]
) -> PerUser:
    """Keep the compared columns alone, under the keys of the comparison."""
    keys = {column.key: one.key for column, one in zip(columns, own, strict=True)}
    return replace(
        per_user,
        columns=tuple(columns),
        values={key: per_user.values[old] for key, old in keys.items() if old in per_user.values},
        weights={
            key: per_user.weights[old] for key, old in keys.items() if old in per_user.weights
        },
    )
