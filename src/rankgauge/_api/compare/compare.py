"""Comparing systems: evaluating those that need it, and checking that all measure the same thing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, Unpack

from rankgauge._api.compare.comparison import Comparison
from rankgauge._api.compare.panel import LocalPanel
from rankgauge._api.evaluate import Evaluator, evaluate_plan
from rankgauge._api.options import Options, checked
from rankgauge._api.result import Result, is_of_catalog
from rankgauge._core.errors import ConfigError, Error, InputError, quoted, suggestion
from rankgauge._core.rules import Rules, grade_text
from rankgauge._match.plan import Plan
from rankgauge._metrics.grammar import as_list
from rankgauge._metrics.resolve import DEFAULT_METRICS, MetricDefinition, Metrics, resolve_all
from rankgauge._score.accumulate import Accumulation
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import warn_of
from rankgauge._score.per_user import PerUser
from rankgauge._score.run import Argument
from rankgauge._score.saving import is_saved
from rankgauge._score.significance import Method
from rankgauge._score.totals import Totals

_RULE_OPTIONS = {"like", "grades", *(field.name for field in fields(Rules))}


def compare(
    systems: Mapping[str, Any],
    /,
    *,
    truth: Any = None,
    metrics: Metrics | None = None,
    baseline: str | None = None,
    pairs: str = "baseline",
    test: str = "t",
    correction: str | None = "holm",
    confidence: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    **options: Unpack[Options],
) -> Comparison:
    """Say whether each system is really better than a baseline, user by user.

    `systems` maps names to results, to files of saved results, or to anything that `evaluate`
    takes. The first is the baseline unless one is named. `truth` is needed unless all are results.
    Without `metrics`, those of the first result are compared, or else the default ones. `options`
    are those of `evaluate`.

    `pairs` is "baseline", to test each system against that alone, or "all". `test` is "t" or
    "permutation", which draws `resamples` times from `seed`. `correction` is "holm", over all the
    pairs and metrics tested, or "none". A difference is clear when its corrected p-value is under
    1 - `confidence`.

    Raises `InputError` for results of different truths, and `ConfigError` for different definitions.

    >>> truth = [["a"]] * 20
    >>> systems = {"old": [["b", "a"]] * 20, "new": [["a", "b"]] * 16 + [["b", "c"]] * 4}
    >>> change = compare(systems, truth=truth, metrics="mrr")["new", "mrr"]
    >>> round(change.difference, 2), change.wins, change.losses, change.verdict
    (0.3, 16, 4, 'better')
    """
    method = Method(test, correction, confidence, resamples, seed, pairs)
    names, given = in_order(systems, baseline), checked(options)
    if isinstance(metrics, Iterator):
        metrics = list(metrics)  # they are read twice
    # Without truth nothing can be scored, so a pipe can only be meant to hold a result.
    saved = {name for name in names if is_saved(systems[name], pipes=truth is None)}
    inputs = {
        name: Result.load(systems[name]) if name in saved else systems[name] for name in names
    }
    ready = {name: one for name, one in inputs.items() if isinstance(one, Result)}
    unscored = [name for name in names if name not in ready]
    if unscored and truth is None:
        raise ConfigError(
            f"{quoted(unscored[0])} is not a result, so it has to be scored: pass truth= (--truth)."
        )
    if truth is None and "only" in given:
        raise ConfigError(
            "only cannot cut results that are already made. Use .by({user: label}) (--by FILE)."
        )

    # The cheap checks come first, so that a wrong baseline fails before any model is ranked.
    own = {name: result._per_user.columns for name, result in ready.items()}
    source, columns = wanted_columns(own, metrics, given, bool(unscored))
    matched = {name: agreed(name, own[name], source, columns) for name in ready}
    truths = {quoted(name): int(result._truth) for name, result in ready.items()}
    if truth is not None:
        keys = metrics if metrics is not None else [column.key for column in columns]
        evaluator = Evaluator(truth=truth, metrics=keys if unscored else DEFAULT_METRICS, **options)
        plan = evaluator._plan.with_exposure()
        if ready:
            truths["the truth given now"] = int(Fingerprint(Accumulation(plan).truth))
    check_one_truth(truths)
    for name in unscored:
        ready[name] = _scored(name, plan, inputs[name], evaluator._users)
        matched[name] = list(columns)

    by_system = {name: renamed(ready[name]._per_user, matched[name], columns) for name in names}
    check_one_catalog(by_system, columns)
    panel = LocalPanel.of(by_system, {name: ready[name].notes for name in names})
    comparison = Comparison(panel, method)
    warn_of(comparison.notes, stacklevel=2)
    return comparison


def in_order(systems: Any, baseline: str | None) -> list[str]:
    """Check the names of the systems, and return them with the baseline first."""
    if not isinstance(systems, Mapping) or isinstance(systems, Result) or len(systems) < 2:
        raise ConfigError(
            'compare takes two or more systems by name, as in {"old": old, "new": new}.'
        )
    for name in systems:
        if not isinstance(name, str) or not name:
            raise ConfigError(
                f'A system\'s name must be text, as in {{"old": old, "new": new}}, not {quoted(name)}.'
            )
    if baseline is not None and (not isinstance(baseline, str) or baseline not in systems):
        raise ConfigError(f"baseline is {quoted(baseline)}. {suggestion(baseline, systems)}")
    return sorted(systems, key=lambda name: name != baseline)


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


def _scored(name: str, plan: Plan, rankings: Any, users: Any) -> Result:
    with blamed_on(name):
        argument = Argument(f"system {quoted(name)}", is_only_system=False)
        return evaluate_plan(plan, rankings, users, argument)


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """See that an error names the system that it is about."""
    try:
        yield
    except Error as error:
        if quoted(name) in str(error):
            raise
        kind = ConfigError if isinstance(error, ConfigError) else InputError
        raise kind(f"In system {quoted(name)}: {error}") from None


def wanted_columns(
    ready: Mapping[str, Sequence[MetricDefinition]],
    metrics: Metrics | None,
    given: Mapping[str, Any],
    scoring: bool,
) -> tuple[str, list[MetricDefinition]]:
    """Return the columns to compare, and where they come from."""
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
                "grades, or another only=. Evaluate every system against the same truth."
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
