"""Comparing systems: evaluating those that need it, and checking that all measure the same thing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

from rankgauge._api.compare.agreement import (
    agreed,
    check_one_catalog,
    check_one_truth,
    check_options_apply,
    renamed,
    wanted_columns,
)
from rankgauge._api.compare.comparison import Comparison
from rankgauge._api.compare.conditions import check_negatives, depth_notes, protocol_notes
from rankgauge._api.compare.gate import Limits, keys_named
from rankgauge._api.compare.local import LocalPanel
from rankgauge._api.compare.seeds import Seeds, joined_notes, runs_of
from rankgauge._api.evaluate import Evaluator, evaluate_plan
from rankgauge._api.options import Options, checked
from rankgauge._api.result import Result
from rankgauge._api.why.sources import Sources
from rankgauge._core.errors import ConfigError, Error, InputError, printable, quoted, suggestion
from rankgauge._core.threads import progress
from rankgauge._match.plan import Plan
from rankgauge._metrics.grammar import as_list
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics
from rankgauge._read.files.file import STDIN, File, as_file, paths_of
from rankgauge._score.accumulate import Accumulation
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import warn_of
from rankgauge._score.per_user import PerUser
from rankgauge._score.run import Argument
from rankgauge._score.saving import is_saved
from rankgauge._score.significance import Method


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
    takes, or to `Seeds` of those. The first is the baseline unless one is named. `truth` is needed
    unless all are results. Without `metrics`, those of the first result are compared, or else the
    default ones. `options` are those of `evaluate`.

    `pairs` is "baseline", to test each system against that alone, or "all". `test` is "t" or
    "permutation", which draws `resamples` times from `seed`. `correction` is "holm", over all the
    pairs and metrics tested, or "none". A difference is clear when its corrected p-value is under
    1 - `confidence`.

    Raises `InputError` for results of different truths, and `ConfigError` for different definitions
    or different `Negatives`. Any other difference in how results were made is a warning.

    >>> truth = [["a"]] * 20
    >>> systems = {"old": [["b", "a"]] * 20, "new": [["a", "b"]] * 16 + [["b", "c"]] * 4}
    >>> change = compare(systems, truth=truth, metrics="mrr")["new", "mrr"]
    >>> round(change.difference, 2), change.wins, change.losses, change.verdict
    (0.3, 16, 4, 'better')
    """
    method = Method(test, correction, confidence, resamples, seed, pairs)
    ordered = {name: systems[name] for name in in_order(systems, baseline)}
    comparison = compared(ordered, truth, metrics, method, options)
    warn_of(comparison.notes, stacklevel=2)
    return comparison


def compared(
    systems: Mapping[str, Any],
    truth: Any,
    metrics: Metrics | None,
    method: Method,
    options: Mapping[str, Any],
    limits: Limits | None = None,
) -> Comparison:
    """Compare without warning, with the baseline first. `limits` may ask for more metrics."""
    given, labels = checked(options), _labels(systems)
    if method.test != "t" and any(isinstance(one, Seeds) for one in systems.values()):
        raise ConfigError(
            f'test="{method.test}" swaps users alone, so it cannot count the luck of seeds. Use '
            'test="t" (--test t), which is the default.'
        )
    if isinstance(metrics, Iterator):
        metrics = list(metrics)  # they are read twice
    # From here on, each seed is a system under its label.
    inputs = {
        # Without truth nothing can be scored, so a pipe can only be meant to hold a result.
        label: Result.load(run) if is_saved(run, pipes=truth is None) else run
        for name, one in systems.items()
        for label, run in zip(labels[name], runs_of(one), strict=True)
    }
    ready = {name: one for name, one in inputs.items() if isinstance(one, Result)}
    unscored = [name for name in inputs if name not in ready]
    _check_request({name: inputs[name] for name in unscored}, given, has_truth=truth is not None)

    # The cheap checks come first, so that a wrong baseline fails before any model is ranked.
    own = {name: result._per_user.columns for name, result in ready.items()}
    source, columns = wanted_columns(own, metrics, given, scoring=bool(unscored))
    asked = [column.key for column in columns]
    if limits is not None:
        if more := [one.metric for one in limits.bounds if not keys_named(one.metric, asked)]:
            metrics = [*(asked if metrics is None else as_list(metrics)), *more]
            source, columns = wanted_columns(own, metrics, given, scoring=bool(unscored))
        limits.shares([column.key for column in columns])  # refuses a metric that is not there
    matched = {name: agreed(name, own[name], source, columns) for name in ready}
    truths = {quoted(name): int(result._truth) for name, result in ready.items()}
    sources = Sources(options=given)
    if truth is not None:
        wanted = metrics if metrics is not None else [column.key for column in columns]
        evaluator = Evaluator(
            truth=truth, metrics=wanted if unscored else DEFAULT_METRICS, **options
        )
        plan = evaluator._plan.with_exposure()
        firsts = {name: inputs[x[0]] for name, x in labels.items() if x[0] in unscored}
        sources = Sources(firsts, plan, evaluator._users)
        if ready:
            truths["the truth given now"] = int(Fingerprint(Accumulation(plan).truth))
    check_one_truth(truths)
    if unscored:
        with progress(len(unscored) * Accumulation(plan).n_due, plan.settings.progress):
            for name in unscored:
                ready[name] = _scored(name, plan, inputs[name], evaluator._users)
                matched[name] = list(columns)

    runs = {name: renamed(ready[name]._per_user, matched[name], columns) for name in inputs}
    check_negatives({quoted(name): run.protocol for name, run in runs.items()})
    check_one_catalog(runs, columns)
    notes = {name: joined_notes([ready[x].notes for x in labels[name]]) for name in systems}
    panel = replace(_panel(runs, labels, one_plan=not own), notes=notes)
    comparison = Comparison(panel, method, sources=sources)
    comparison._only_bounded = [column.key for column in columns if column.key not in asked]
    return comparison


def _check_request(unscored: Mapping[str, Any], given: Mapping[str, Any], has_truth: bool) -> None:
    if unscored and not has_truth:
        name, source = next(iter(unscored.items()))
        file = as_file(source) if isinstance(source, str | os.PathLike | File) else File(STDIN)
        if file.path != STDIN and not paths_of(file):
            raise ConfigError(f"{printable(file.path)}: no such file. Check the path.")
        raise ConfigError(
            f"{quoted(name)} is not a result, so it has to be scored: pass truth= (--truth)."
        )
    if "only" in given and not has_truth:
        raise ConfigError(
            "only cannot cut results that are already made. Use .by({user: label}) (--by FILE)."
        )
    if not unscored:
        check_options_apply(given, has_truth)


def _labels(systems: Mapping[str, Any]) -> dict[str, list[str]]:
    """Give each seed a name for messages, which no system has."""
    labels = {name: [name] for name in systems}
    for name, one in systems.items():
        if isinstance(one, Seeds):
            labels[name] = [f"{name} (seed {at + 1})" for at in range(len(runs_of(one)))]
            if taken := systems.keys() & labels[name]:
                raise ConfigError(f"{quoted(min(taken))} names a system and a seed. Rename it.")
    return labels


def _panel(
    runs: Mapping[str, PerUser], labels: Mapping[str, Sequence[str]], one_plan: bool
) -> LocalPanel:
    panel = LocalPanel.of({name: [runs[label] for label in own] for name, own in labels.items()})
    paired = dict(zip(runs, (run for own in panel.paired.values() for run in own), strict=True))
    depths = depth_notes({name: run.tallies for name, run in runs.items()}, panel.columns)
    return replace(panel, conditions=protocol_notes(paired, one_plan) | depths)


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
