"""What all batches of an accumulator share, and what each brings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge._api.options import checked
from rankgauge._core import cases
from rankgauge._core.errors import ConfigError, InputError, counted, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.threads import Workers
from rankgauge._core.types import Ints
from rankgauge._match.backends.devices import device_for
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.models.names import Named
from rankgauge._match.negatives import Negatives
from rankgauge._match.plan import Plan, make_plan
from rankgauge._metrics.resolve import Metrics, ResolvedMetric, resolve_all

# These are read once. The others say how to read a batch.
_SHARED = ("train", "catalog", "only", "candidates", "user_names", "item_map", "fallback")
_GROUPS = ("groups", "group_sizes")
_OF_ALL_TRAIN = ("train", "catalog")  # the needs that the batches' histories can meet together
# Options of other tools, and what takes their place.
_ELSEWHERE = {
    "ignore_index": "A target of -1 is left out: pass {truth}.clamp(min=-1) to update. For an id "
    "such as 0, pass padding=0.",
    "top_k": 'A cutoff is part of a metric: metrics=["ndcg@10"].',
    "prefix": "It belongs to result().flat(prefix=...), or to a MetricCollection.",
}


class Given(NamedTuple):
    """The arguments of one update, with truth and train on the host."""

    rankings: Any
    truth: Any
    train: Any
    users: Ids | None
    first: int  # the number of its first row, if its rows go by number
    own: Mapping[str, Any]  # options for this batch alone


class Words(NamedTuple):
    """What the caller knows the arguments by."""

    verb: str = "accumulator"
    rankings: str = "rankings"
    truth: str = "truth"
    train: str = "train"


class Columns(NamedTuple):
    """What may be ranked of scores of one width."""

    task: RankingTask
    rankable: RankableItems
    places: Ints  # of each column, or -1


class Request:
    def __init__(self, metrics: Metrics, options: Mapping[str, Any], words: Words) -> None:
        for name in ("truth", "users", *_GROUPS):
            if options.get(name) is not None and not _is_rule(name, options[name]):
                argument = words.truth if name == "truth" else name
                raise ConfigError(f"{argument} comes with each batch. Pass it to update.")
        for name in sorted(_ELSEWHERE.keys() & options.keys()):
            hint = _ELSEWHERE[name].format(truth=words.truth)
            raise ConfigError(f"Unknown option {quoted(name)}. {hint}")
        given, self.words = checked(options), words
        drawn = given.get("candidates")
        if (
            isinstance(drawn, Negatives)
            and drawn._sampling.by == "popularity"
            and "train" not in given
        ):
            raise ConfigError(
                f"Negatives by popularity go by all of train. Pass that to {words.verb} as train=, and "
                f"users= to update in place of each batch's {words.train}."
            )
        resolved = tuple(resolve_all(metrics, given))
        self.reading = {name: value for name, value in given.items() if name not in _SHARED}
        # A batch's own plan only reads its inputs, so its metrics must ask for no more data.
        self.without_needs = [_less_needs(one, one.metric.needs.data) for one in resolved]
        shared = {name: value for name, value in given.items() if name not in _GROUPS}
        # The plan before any batch, whose histories may yet serve as train.
        waiting = [_less_needs(one, _OF_ALL_TRAIN) for one in resolved]
        self.plan = replace(make_plan({}, waiting, shared), metrics=resolved)
        if getattr(given.get("fallback"), "_serves_all", False) and self.plan.train is None:
            raise ConfigError(f"The fallback goes by all of train. Pass that to {words.verb} too.")
        if "device" in given:  # so that a wrong one shows before an epoch of training
            device_for(given["device"], {})
        self.has_cases = given.get("case") is True
        self._columns: dict[int, Columns] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": {}}

    def columns(self, width: int) -> Columns:
        """These are kept from batch to batch, since the order of ties costs a sort of all ids."""
        if (columns := self._columns.get(width)) is None:
            task = task_for(self.plan, Ids.of_range(0, 0), width)
            rankable = task.rankable(width)
            places = rankable.places_of_columns(np.arange(width, dtype=np.int64))
            columns = Columns(task, rankable, places)
            self._columns = {width: columns}
        return columns

    def by_column(self, rankings: Any) -> bool:
        """Whether an item of the truth is the number of a model's column."""
        is_bare = isinstance(rankings, Model) and rankings._item_ids is None
        return is_bare and self.plan.settings.item_map is None

    def ids(self, users: Ids | None, first: int, n: int) -> Ids:
        """Name `n` rows."""
        if users is None:
            return Ids.of_range(first, first + n)
        return cases.of_rows(users, first) if self.has_cases else users

    def n_numbered(self, users: Ids | None, n: int) -> int:
        """Count those of `n` rows whose user, or whose case, is their number."""
        return n if users is None or self.has_cases else 0

    def check_rows(self, n: int, name: str, **others: int | None) -> None:
        for other, count in others.items():
            if count not in (None, n):
                raise InputError(
                    f"{name} has {counted(n, 'row')} and {getattr(self.words, other, other)} has "
                    f"{count:,}, so row {min(n, count or 0):,} (from 0) is in only one of them. They "
                    "pair by position, so they must be equally long."
                )

    def check_needs(self) -> None:
        """Refuse a metric that lacks its data, where the batches' histories cannot serve."""
        facts, (verb, _, _, train) = self.plan.item_facts, self.words
        for one in self.plan.metrics:
            needs = one.metric.needs.data
            if "train" in needs and facts.popularity is None:
                raise ConfigError(
                    f"{quoted(one.key)} goes by all of train. Pass that to {verb} as train=, in "
                    f"place of each batch's {train}."
                )
            if "catalog" in needs and facts.catalog is None:
                raise ConfigError(
                    f"{quoted(one.key)} needs the catalogue. Pass it to {verb}, as in "
                    "catalog=range(n_items)."
                )

    def outside(self, name: str, row: int, item: object, width: int) -> InputError:
        fix, given = "If it marks an empty slot, pass it as padding=.", self.plan.settings.padding
        padding = None if given is None else given.ids.values()[0]
        if padding is not None:  # there is only one, and to change it would have its column ranked
            fix = "If it marks an empty slot, make it -1."
        if isinstance(item, int) and item < 0:
            fix = f"If it marks an empty slot, make it -1, as {name}.clamp(min=-1) does"
            fix += f", or pass padding={item}." if padding is None else "."
        elif item == width and padding == 0:
            fix = "Keep the scores' column 0, so that ids are columns: padding=0 hides it. " + fix
        elif item == width:
            fix = "If ids count from 1, give the scores a column 0 and pass padding=0. " + fix
        return InputError(
            f"{name}, row {row:,}: the item {quoted(item)} is not a column of the scores, which are 0 "
            f"to {width - 1:,}. {fix}"
        )


class _Bare(Named):
    def __init__(self, width: int) -> None:
        self._width = width

    @property
    def _shape(self) -> tuple[None, int]:
        return None, self._width


def task_for(plan: Plan, users: Ids, width: int) -> RankingTask:
    """Return the task of scores whose items are their columns."""
    return RankingTask(_Bare(width), users, plan, Workers(1))


def _is_rule(name: str, value: Any) -> bool:
    """Whether an option holds for any batch."""
    if name == "groups":
        return isinstance(value, str) and value == "rows"
    return name == "group_sizes" and isinstance(value, int)


def _less_needs(resolved: ResolvedMetric, gone: tuple[str, ...]) -> ResolvedMetric:
    needs = resolved.metric.needs
    needs = replace(needs, data=tuple(need for need in needs.data if need not in gone))
    return replace(resolved, metric=replace(resolved.metric, needs=needs))
