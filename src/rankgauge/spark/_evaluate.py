"""One system against one truth: prepared on the driver, and scored shard by shard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rankgauge._api.options import checked
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Lookup
from rankgauge._core.items import Popularity
from rankgauge._match.documents import as_documents
from rankgauge._match.plan import Plan, ids_read, plan_around
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import Metrics, ResolvedMetric, check_lists_suffice, resolve_all
from rankgauge._read.account import lines_of
from rankgauge._read.tables.columns import unfound
from rankgauge._score.accumulate import Accumulation, Scored
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.per_user import PerUser
from rankgauge._score.totals import Totals
from rankgauge.spark import _inputs
from rankgauge.spark._inputs import Frame, Input
from rankgauge.spark._outcome import Outcome, best_row
from rankgauge.spark._shards import Shard, read_column
from rankgauge.spark._tasks import merged

_NOT_ON_SPARK = {
    "encoding": "Spark has decoded the text already. Give it to spark.read",
    "users": "rows have no positions there. Give the DataFrame a user column, or see only=",
    "candidates": "it says what a model may rank, as Negatives do, and Spark scores lists. "
    "Filter the lists, or pass a model to rankgauge.evaluate",
    "exclude_seen": "it is for models, and Spark scores lists. Drop seen items with an anti join",
    "case": "its tests are clustered on one machine. Join the user and the case into one user "
    "column for the means, or collect the tables",
    "groups": "rows have no positions there. Give the DataFrame a user and an item column",
    "group_sizes": "rows have no positions there. Give the DataFrame a user and an item column",
    "fallback": "it ranks with a model. Add the fallback's lists with a union",
    "user_names": "users stay on the cluster. Join the names to per_user()",
    "device": "it says where a model is scored. Leave it out",
    "threads": "the session decides how many tasks run at once. Leave it out",
    "progress": "Spark shows the progress of its own jobs. Leave it out",
}


@dataclass(frozen=True, eq=False)
class TruthInputs:
    """What systems are scored against."""

    plan: Plan  # without users: each shard brings its own truth and train
    truth: Input
    train: Input | None
    only: Input | None

    @property
    def inputs(self) -> list[Input]:
        return [one for one in (self.truth, self.train, self.only) if one]

    def plan_for(self, shard: Shard) -> Plan:
        only = self.plan.only if self.only is None else Lookup(shard.users(self.only).distinct())
        train = None if self.train is None else shard.held(self.train)
        return replace(self.plan, truth=shard.held(self.truth), train=train, only=only)

    def fingerprint(self, shard: Shard) -> Fingerprint:
        return Fingerprint(int(Fingerprint(Accumulation(self.plan_for(shard)).truth)))


@dataclass(frozen=True, eq=False)
class Evaluation:
    rankings: Input
    truth_inputs: TruthInputs

    @property
    def inputs(self) -> list[Input]:
        return [self.rankings, *self.truth_inputs.inputs]

    @property
    def by_place(self) -> bool:
        """Whether users are rows that are still numbered by partition and place."""
        return not self.rankings.has_users and self.rankings.starts is None

    @property
    def user_type(self) -> str:
        """The Spark type that holds the id of every user who can be counted."""
        strangers = any(
            column.rules.no_truth != "skip" for column in self.truth_inputs.plan.columns
        )
        types = {one.user_type for one in [self.truth_inputs.truth, *[self.rankings] * strangers]}
        return min(types, key=_inputs.USER_TYPES.index)

    def numbered(self, starts: tuple[int, ...]) -> "Evaluation":
        rankings, truth = (
            replace(one, starts=starts) for one in (self.rankings, self.truth_inputs.truth)
        )
        return Evaluation(rankings, replace(self.truth_inputs, truth=truth))

    def score(self, shard: Shard) -> tuple[PerUser, Outcome]:
        """A shard has all the rows of its users, so those without a list are settled here."""
        plan, (lists, context) = self.truth_inputs.plan_for(shard), shard.lists(self.rankings)
        accumulation = Accumulation(plan)
        accumulation.meet(lists.users)
        accumulation.add(Scored.of_lists(as_documents(lists, plan, context), plan))
        accumulation.remarks = context.evidence()
        accumulation.read = context.read(context.size(lists), plan.rules.by_score)
        per_user, checks = accumulation.per_user(), accumulation.checks()
        read = accumulation.all_read
        if self.truth_inputs.only is not None:  # no other shard has these ids
            read += ids_read("only", None, len(plan.only or ()))
            checks.finish(plan, per_user.totals, is_shard=True)
            checks = replace(checks, unmet=None)
        outcome = Outcome(per_user.totals, checks, read, best_row(plan.truth.lists))
        if self.by_place:
            outcome = outcome.with_places(
                shard.lists(self.truth_inputs.truth)[0].emptied(plan.settings.padding)
            )
        users = replace(per_user.users, textual=self.user_type == "string")
        return replace(per_user, users=users), outcome

    def outcome(self, shard: Shard) -> Outcome:
        return self.score(shard)[1]

    def checked(self, outcome: Outcome) -> Totals:
        plan = self.truth_inputs.plan
        outcome.check(plan, self.rankings.name)
        return replace(outcome.totals, inputs=lines_of(outcome.read + plan.read))


def prepare(
    systems: Mapping[str, Frame], truth: Frame, metrics: Metrics, options: Mapping[str, Any]
) -> tuple[TruthInputs, list[Evaluation]]:
    """Check a request, and read what every shard needs whole. `systems` are named as in errors."""
    given = checked(options)
    for name in sorted(given.keys() & _NOT_ON_SPARK):
        raise ConfigError(f"{name}= does not apply on Spark: {_NOT_ON_SPARK[name]}.")
    if _inputs.is_frame(given.get("item_map")):
        raise ConfigError(
            "item_map goes whole to every executor, so it cannot be a Spark DataFrame. Collect it "
            'with .toArrow(), or join it to the rankings and pass repeats="collapse".'
        )
    resolved_metrics, columns = resolve_all(metrics, given), given.get("columns", {})
    names = frozenset(
        name for frame in systems.values() if _inputs.is_frame(frame) for name in frame.columns
    )
    judged = _inputs.table(truth, "truth", "truth", given, names)
    names = frozenset(judged.shape.fields.values())
    rankings = [
        _inputs.table(frame, name, "rankings", given, names) for name, frame in systems.items()
    ]
    train = _inputs.table(given["train"], "train", "train", given) if "train" in given else None
    tables = [*rankings, judged, *filter(None, [train])]
    if fault := unfound(columns, [one.context.sought for one in tables]):
        raise InputError(fault)
    only = None
    if _inputs.is_frame(given.get("only")):
        only = _inputs.ids(given.pop("only"), "only", "user", columns)
    for one in rankings:
        _check_metrics(resolved_metrics, one)
    _check_users([*tables, *filter(None, [only])], "only" in given)
    if _inputs.is_frame(given.get("catalog")):
        catalog = _inputs.ids(given["catalog"], "catalog", "item", columns)
        given["catalog"] = read_column(_inputs.collected(catalog, "item"), "catalog", "item")
    popularity = None if train is None else _popularity(train)
    plan = plan_around(Shard({}).held(judged), resolved_metrics, given, popularity)
    truth_inputs = TruthInputs(plan, judged, train, only)
    return truth_inputs, [Evaluation(one, truth_inputs) for one in rankings]


def _check_metrics(resolved_metrics: Sequence[ResolvedMetric], rankings: Input) -> None:
    check_lists_suffice(
        resolved_metrics, "It needs a model or whole lists: use rankgauge.evaluate."
    )
    for resolved in resolved_metrics:
        if resolved.rules.ties == "input" and not rankings.has_lists:
            raise ConfigError(
                f'ties="input", which some presets imply, goes by the order of the rows of '
                f'{rankings.name}, and a Spark DataFrame has none. Pass ties="id", or give each '
                "user a list."
            )


def _check_users(tables: Sequence[Input], only: bool) -> None:
    nameless = [one for one in tables if not one.has_users]
    paired = len(nameless) == len(tables) and all(one.frame is tables[0].frame for one in tables)
    if nameless and (only or not paired):
        raise InputError(
            f"{nameless[0].name} has no user column, and Spark's rows have no positions to pair or "
            'choose them by. Name one with columns={"user": "NAME"}. Only a DataFrame that is both '
            "rankings and truth can do without, and then without train= and only=."
        )


def _popularity(train: Input) -> Popularity:
    """Count each item's users over all of train, in a pass of its own."""
    seen = merged([train], partial(_seen, train), Exposure.merge, per_item=True)
    return Popularity(Lookup(seen.items), seen.counts, seen.n_users)


def _seen(train: Input, shard: Shard) -> Exposure:
    lists = shard.held(train).lists
    return Exposure.of(lists.items, int(np.count_nonzero(lists.lengths)), None)
