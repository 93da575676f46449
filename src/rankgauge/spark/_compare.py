"""Comparing systems on Spark: one pass scores them all, and pairs their users shard by shard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._api.compare.agreement import (
    agreed,
    check_one_catalog,
    check_one_truth,
    check_options_apply,
    renamed,
    wanted_columns,
)
from rankgauge._api.compare.compare import blamed_on
from rankgauge._api.compare.conditions import depth_notes
from rankgauge._api.compare.local import LocalPanel
from rankgauge._api.compare.panel import Summary
from rankgauge._api.compare.seeds import Seeds
from rankgauge._api.options import checked
from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Ids, id_order
from rankgauge._metrics.resolve import DEFAULT_METRICS, MetricDefinition, Metrics
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.significance import Method, Pair
from rankgauge._score.totals import Moments, Totals, merge_each
from rankgauge.spark._evaluate import TruthInputs, prepare
from rankgauge.spark._inputs import Frame, Input
from rankgauge.spark._outcome import Outcome
from rankgauge.spark._population import Population, Segment, Splitter
from rankgauge.spark._result import SparkResult
from rankgauge.spark._shards import Shard
from rankgauge.spark._shuffle import check_once
from rankgauge.spark._tasks import merged

BySystem = Mapping[str, PerUser]  # by system, with the baseline first


@dataclass(frozen=True, eq=False)
class Pairs:
    """The sums of every pair, over everyone and over the users whom all systems serve."""

    n_users: int
    n_shared: int
    everyone: Mapping[Pair, Moments]
    shared: Mapping[Pair, Moments]

    @classmethod
    def of(cls, aligned: BySystem) -> "Pairs":
        panel = LocalPanel.of_aligned(aligned)
        served, every = panel.served, Method(pairs="all").couples(panel.systems)
        return cls(len(served), int(served.sum()), panel.pairs(every), panel.shared().pairs(every))

    @classmethod
    def merge(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(
            sum(part.n_users for part in parts),
            sum(part.n_shared for part in parts),
            merge_each([part.everyone for part in parts], Moments.merge),
            merge_each([part.shared for part in parts], Moments.merge),
        )


@dataclass(frozen=True, eq=False)
class ComparedSystems:
    """The systems that are compared, and on which users."""

    populations: Mapping[str, Population]
    own: Mapping[str, Sequence[MetricDefinition]]  # what each system calls the columns
    columns: tuple[MetricDefinition, ...]
    segments: tuple[Segment, ...] = ()
    served_only: bool = False

    @property
    def inputs(self) -> list[Input]:
        labels = [one for segment in self.segments for one in segment.splitter.inputs]
        return [*(one for each in self.populations.values() for one in each.inputs), *labels]

    def align(self, by_system: BySystem) -> BySystem:
        by_system = {
            name: renamed(r, self.own[name], self.columns) for name, r in by_system.items()
        }
        try:
            return LocalPanel.of({name: [one] for name, one in by_system.items()}).aligned
        except InputError:  # nobody to pair in this shard; the driver sees if that holds of all
            return _take(by_system, np.arange(0, dtype=np.int64))

    def aligned(self, shard: Shard) -> BySystem:
        by_system = self.align(
            {name: one.per_user(shard) for name, one in self.populations.items()}
        )
        for segment in self.segments:
            by_system = _take(by_system, segment.rows(shard, _labelled(by_system)))
        if self.served_only:
            return _take(by_system, LocalPanel.of_aligned(by_system).served)
        return by_system

    def split(self, splitter: Splitter, shard: Shard) -> dict[Any, Pairs]:
        by_system = self.aligned(shard)
        groups = splitter.split(shard, _labelled(by_system))
        return {label: Pairs.of(_take(by_system, at)) for label, at in groups.items()}

    def worst(self, system: str, column: MetricDefinition, n: int, shard: Shard) -> dict[str, Any]:
        return dict(LocalPanel.of_aligned(self.aligned(shard)).worst(system, column, n))


@dataclass(frozen=True, eq=False)
class SparkPanel:
    compared: ComparedSystems
    pairs: Pairs
    conditions: Mapping[str, Note]
    wholes: Mapping[str, Totals] = field(default_factory=dict)  # each system's own, unless cut

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(self.compared.populations)

    @property
    def columns(self) -> tuple[MetricDefinition, ...]:
        return self.compared.columns

    @property
    def has_history(self) -> bool:
        return any(one.evaluation.truth_inputs.train for one in self.compared.populations.values())

    def summary(self, method: Method) -> Summary:
        couples = method.couples(self.systems)
        pairs = {at: x for at, x in self.pairs.everyone.items() if x.n and at[:2] in couples}
        untested = {
            name: {
                column.key: totals.means[own.key]
                for column, own in zip(self.columns, self.compared.own[name], strict=True)
                if not column.per_user
            }
            for name, totals in self.wholes.items()
            if totals.exposures
        }
        notes = {name: totals.notes() for name, totals in self.wholes.items()}
        counted = {name: totals.n_users for name, totals in self.wholes.items()}
        inputs = {name: totals.inputs for name, totals in self.wholes.items()}
        n_users, n_shared = self.pairs.n_users, self.pairs.n_shared
        return Summary(
            n_users,
            n_shared,
            pairs,
            untested,
            notes,
            counted,
            inputs=inputs,
            n_lists=counted,
            conditions=self.conditions,
        )

    def shared(self) -> "SparkPanel":
        pairs = replace(self.pairs, n_users=self.pairs.n_shared, everyone=self.pairs.shared)
        return SparkPanel(replace(self.compared, served_only=True), pairs, self.conditions)

    def by(self, segments: Any) -> Mapping[Any, "SparkPanel"]:
        compared = self.compared
        all_truth_inputs = [one.evaluation.truth_inputs for one in compared.populations.values()]
        splitter = Splitter.of(
            segments, min(all_truth_inputs, key=lambda truth_inputs: truth_inputs.train is None)
        )
        parts = merged(
            [*compared.inputs, *splitter.inputs],
            partial(compared.split, splitter),
            partial(merge_each, merge=Pairs.merge),
        )
        return {
            label: SparkPanel(
                replace(compared, segments=(*compared.segments, Segment(splitter, label))),
                pairs,
                self.conditions,
            )
            for label, pairs in splitter.in_order(parts).items()
        }

    def worst(self, system: str, column: MetricDefinition, n: int) -> Table:
        work = partial(self.compared.worst, system, column, n)
        return Table(merged(self.compared.inputs, work, partial(_worst, n)))

    def by_system(self) -> BySystem:
        return {}

    def runs(self) -> Mapping[str, Sequence[PerUser]]:
        return {}


def _take(by_system: BySystem, at: Any) -> BySystem:
    return {name: per_user.take(at) for name, per_user in by_system.items()}


def _labelled(by_system: BySystem) -> PerUser:
    """Return the record that segments go by: the first that knows the users' history, if any does."""
    return min(by_system.values(), key=lambda per_user: "history" not in per_user.facts)


def _worst(n: int, parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    users = map(id_order, Ids.of_array(table["user"]).values())
    keys = list(zip((-np.abs(table["difference"])).tolist(), users, strict=True))
    at = sorted(range(len(keys)), key=keys.__getitem__)[:n]
    return {name: column[at] for name, column in table.items()}


@dataclass(frozen=True, eq=False)
class _Pass:
    pairs: Pairs
    outcomes: Mapping[str, Outcome]  # of the systems that had not been scored
    truths: Mapping[str, Fingerprint]

    @classmethod
    def of(
        cls,
        compared: ComparedSystems,
        unscored: Sequence[str],
        all_truth_inputs: Mapping[str, TruthInputs],
        shard: Shard,
    ) -> "_Pass":
        by_system, outcomes = {}, {}
        for name, population in compared.populations.items():
            population.evaluation.truth_inputs.plan_for(shard)  # a bad truth is no system's fault
            with blamed_on(name):
                if name in unscored:
                    by_system[name], outcomes[name] = population.evaluation.score(shard)
                else:
                    by_system[name] = population.per_user(shard)
        truths = {
            name: truth_inputs.fingerprint(shard) for name, truth_inputs in all_truth_inputs.items()
        }
        return cls(Pairs.of(compared.align(by_system)), outcomes, truths)

    @classmethod
    def merge(cls, parts: Sequence["_Pass"]) -> "_Pass":
        return cls(
            Pairs.merge([part.pairs for part in parts]),
            merge_each([part.outcomes for part in parts], Outcome.merge),
            merge_each([part.truths for part in parts], lambda marks: Fingerprint(*marks)),
        )


def panel_of(
    systems: Mapping[str, Any], truth: Frame, metrics: Metrics | None, options: Mapping[str, Any]
) -> SparkPanel:
    """Score and pair systems, given with the baseline first, as DataFrames or as results."""
    if any(isinstance(one, Seeds) for one in systems.values()):
        raise ConfigError(
            "Spark does not take Seeds. Compare one run of each system here, or the runs of a sample "
            "of users with rankgauge.compare."
        )
    ready = {name: one for name, one in systems.items() if isinstance(one, SparkResult)}
    unscored, given = [name for name in systems if name not in ready], checked(options)
    if truth is None and unscored:
        raise ConfigError(
            f"{quoted(unscored[0])} is not a SparkResult, so pass truth= to score it."
        )
    if truth is None and "only" in given:
        raise ConfigError("only cannot cut results that are already made. Use .by(labels).")
    if not unscored:
        check_options_apply(given, has_truth=truth is not None)
    metrics = list(metrics) if isinstance(metrics, Iterator) else metrics  # they are read twice
    had = {name: result._totals.columns for name, result in ready.items()}
    source, columns = wanted_columns(had, metrics, given, bool(unscored))
    own = {name: agreed(name, had.get(name, columns), source, columns) for name in systems}

    populations = {name: result._population for name, result in ready.items()}
    all_truth_inputs = {
        quoted(name): one.evaluation.truth_inputs for name, one in populations.items()
    }
    if truth is not None:
        keys = [column.key for column in columns] if metrics is None else metrics
        frames = {f"system {quoted(name)}": systems[name] for name in unscored}
        truth_inputs, evaluations = prepare(
            frames, truth, keys if unscored else DEFAULT_METRICS, given
        )
        if not truth_inputs.truth.has_users:
            raise InputError(
                "truth has no user column to pair the systems by. Evaluate each system, and compare "
                "the results without truth=."
            )
        populations |= dict(zip(unscored, map(Population, evaluations), strict=True))
        all_truth_inputs |= {"the truth given now": truth_inputs} if ready else {}

    compared = ComparedSystems({name: populations[name] for name in systems}, own, tuple(columns))
    inputs = [
        *compared.inputs,
        *(one for truth_inputs in all_truth_inputs.values() for one in truth_inputs.inputs),
    ]
    check_once(inputs)
    per_item = bool(unscored) and not all(column.per_user for column in columns)
    done = merged(
        inputs, partial(_Pass.of, compared, unscored, all_truth_inputs), _Pass.merge, per_item
    )
    new = {name: populations[name].evaluation.checked(one) for name, one in done.outcomes.items()}
    check_one_truth({name: int(mark) for name, mark in done.truths.items()})
    totals = {n: ready[n]._totals if n in ready else new[n] for n in systems}
    check_one_catalog(totals, columns)
    if not done.pairs.n_users:
        raise InputError(
            "No user is counted for every system, so there is nothing to pair. With "
            'no_ranking="zero", users without a list are counted too.'
        )
    depths = depth_notes({name: one.tallies for name, one in totals.items()}, columns)
    return SparkPanel(compared, done.pairs, depths, totals)
