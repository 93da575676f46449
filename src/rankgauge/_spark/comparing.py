"""Comparing systems on Spark: one pass scores them all, and pairs their users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from rankgauge._api.compare.compare import (
    agreed,
    blamed_on,
    check_one_catalog,
    check_one_truth,
    wanted_columns,
)
from rankgauge._api.options import checked
from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.totals import Sums, merge_each
from rankgauge._spark.dealing import check_once
from rankgauge._spark.evaluation import Ground, prepare
from rankgauge._spark.inputs import Frame
from rankgauge._spark.launching import merged
from rankgauge._spark.panel import Lineup, Pairs, SparkPanel
from rankgauge._spark.population import Outcome, Population
from rankgauge._spark.result import SparkResult
from rankgauge._spark.shards import Shard


@dataclass(frozen=True, eq=False)
class _Pass:
    pairs: Pairs
    outcomes: Mapping[str, Outcome]  # of the systems that had not been scored
    truths: Mapping[str, Fingerprint]

    @classmethod
    def of(
        cls, lineup: Lineup, unscored: Sequence[str], grounds: Mapping[str, Ground], shard: Shard
    ) -> "_Pass":
        records, outcomes = {}, {}
        for name, population in lineup.populations.items():
            population.evaluation.ground.plan_for(shard)  # a bad truth is no system's fault
            with blamed_on(name):
                if name in unscored:
                    records[name], census = population.evaluation.score(shard)
                    outcomes[name] = Outcome(Sums.of(records[name]), census)
                else:
                    records[name] = population.record(shard)
        truths = {name: ground.fingerprint(shard) for name, ground in grounds.items()}
        return cls(Pairs.of(lineup.align(records)), outcomes, truths)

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
    ready = {name: one for name, one in systems.items() if isinstance(one, SparkResult)}
    unscored, given = [name for name in systems if name not in ready], checked(options)
    if truth is None and unscored:
        raise ConfigError(
            f"{quoted(unscored[0])} is not a SparkResult, so pass truth= to score it."
        )
    if truth is None and "only" in given:
        raise ConfigError("only cannot cut results that are already made. Use .by(labels).")
    metrics = list(metrics) if isinstance(metrics, Iterator) else metrics  # they are read twice
    had = {name: result._sums.record.columns for name, result in ready.items()}
    source, columns = wanted_columns(had, metrics, given, bool(unscored))
    own = {name: agreed(name, had.get(name, columns), source, columns) for name in systems}

    populations = {name: result._population for name, result in ready.items()}
    grounds = {quoted(name): one.evaluation.ground for name, one in populations.items()}
    if truth is not None:
        keys = [column.key for column in columns] if metrics is None else metrics
        frames = {f"system {quoted(name)}": systems[name] for name in unscored}
        ground, evaluations = prepare(frames, truth, keys if unscored else DEFAULT_METRICS, given)
        if not ground.truth.has_users:
            raise InputError(
                "truth has no user column to pair the systems by. Evaluate each system, and compare "
                "the results without truth=."
            )
        populations |= dict(zip(unscored, map(Population, evaluations), strict=True))
        grounds |= {"the truth given now": ground} if ready else {}

    lineup = Lineup({name: populations[name] for name in systems}, own, tuple(columns))
    inputs = [*lineup.inputs, *(one for ground in grounds.values() for one in ground.inputs)]
    check_once(inputs)
    per_item = bool(unscored) and not all(column.per_user for column in columns)
    done = merged(inputs, partial(_Pass.of, lineup, unscored, grounds), _Pass.merge, per_item)
    for name, outcome in done.outcomes.items():
        outcome.check(populations[name].evaluation)
    check_one_truth({name: int(mark) for name, mark in done.truths.items()})
    sums = {n: ready[n]._sums if n in ready else done.outcomes[n].sums for n in systems}
    check_one_catalog({name: one.record for name, one in sums.items()}, columns)
    if not done.pairs.n_users:
        raise InputError(
            "No user is counted for every system, so there is nothing to pair. With "
            'no_ranking="zero", users without a list are counted too.'
        )
    return SparkPanel(lineup, done.pairs, sums)
