"""What a comparison was made from, kept so that some users' lists can be read again."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.cases import Owners, owners
from rankgauge._core.errors import Error, InputError, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.items import ItemFacts, Popularity
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Floats
from rankgauge._match.plan import Plan, encoded
from rankgauge._match.truth import hold
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Metric, of_lists
from rankgauge._metrics.resolve import ResolvedMetric
from rankgauge._metrics.view import View
from rankgauge._read.account import Account
from rankgauge._read.catalog import catalog_data
from rankgauge._read.context import ReadContext
from rankgauge._read.files.file import File, as_file, is_read_once, paths_of
from rankgauge._read.labels import read_user_names
from rankgauge._score.accumulate import Accumulation
from rankgauge._score.fallback import with_fallback
from rankgauge._score.per_user import PerUser
from rankgauge._score.run import Argument, run


class Reread(NamedTuple):
    """Some users' lists and their hits, with ranks. A repeated item has the value 0, others 1."""

    shown: Lists
    hits: Lists


@dataclass(frozen=True, eq=False)
class Sources:
    """It refers to the caller's objects, and copies none."""

    rankings: Mapping[str, Any] = field(default_factory=dict)  # by system; of seeds, the first
    plan: Plan | None = None  # if a truth was given
    users: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)
    pickled: Legend | None = None
    stamps: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.stamps.update({name: _stamp(one) for name, one in self.rankings.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the inputs behind, which may be large, or impossible to pickle."""
        known = Legend() if self.plan is None else self.plan.legend
        return Sources, ({}, None, None, {}, self.pickled or known)

    @cached_property
    def legend(self) -> Legend:
        """What the options of `compare` say of items and users. Saved results may not know it."""
        if self.pickled is not None:
            return self.pickled
        if self.plan is not None:
            return self.plan.legend
        options, popularity, catalog, names = self.options, None, None, None
        if "train" in options:
            train = hold(options["train"], ReadContext.of("train", "train", options), True)
            popularity = Popularity.of(train.lists, train.n_columns, train.repeats)
        if "catalog" in options:
            catalog = catalog_data(encoded(options["catalog"], options), Account())
        if "user_names" in options:
            names = read_user_names(encoded(options["user_names"], options), Ids.of_range(0, 0))
        return ItemFacts(popularity, catalog).legend(names)

    def legend_of(self, runs: Mapping[str, Sequence[PerUser]]) -> Legend:
        return Legend.merge([self.legend, *(one.legend for own in runs.values() for one in own)])

    def history(self, keys: Ids) -> Lists | None:
        return None if self.plan is None or self.plan.train is None else self.plan.train.of(keys)[1]

    def reread(self, system: str, keys: Ids, k: int) -> Reread:
        """Read the top `k` of these users or cases, or raise an `InputError` with the reason."""
        if self.pickled is not None:
            raise InputError("a pickled comparison keeps no inputs")
        if self.plan is None or system not in self.rankings:
            raise InputError("it was given as a result, which keeps its hits and not its lists")
        if is_read_once(self.rankings[system]):
            raise InputError("it came from an iterator or a pipe, which can be read only once")
        if _stamp(self.rankings[system]) != self.stamps[system]:
            raise InputError("its file has changed, or is gone, since it was scored")
        seen: list[Reread] = []

        def keep(batch: Batch, k: int) -> Floats:
            shown, users = batch.shown.top(k), batch.truth.users
            firsts = shown.column("first").astype(np.float64)
            seen.append(Reread(as_lists(shown, users, firsts), as_lists(batch.hits.top(k), users)))
            return np.zeros(len(users))

        # As a metric, it meets the lists just as the others did, under every option.
        metric, rules = Metric("lists", keep, averages_ties=True, needs=of_lists()), self.plan.rules
        lookup = Owners if self.plan.truth.kinds else Lookup
        plan = replace(
            self.plan,
            metrics=(ResolvedMetric("lists", metric, k, {}, rules, rules.min_grade),),
            only=lookup(owners(keys).distinct()),
            exposure_cutoffs=frozenset(),
        )
        argument = Argument(f"system {quoted(system)}", is_only_system=False)
        try:
            read = run(Accumulation(plan), self.rankings[system], self.users, argument, whole=True)
            read.checks().check_users(plan, argument.name)
            with_fallback(read).per_user()  # where the users without a list meet the metric
        except Error as error:
            raise InputError(f"reading it again failed ({str(error).removesuffix('.')})") from None
        return Reread(*(_latest(parts, keys) for parts in zip(*seen, strict=True)))


def as_lists(view: View, users: Ids, values: Floats | None = None) -> Lists:
    offsets = offsets_of(np.bincount(view.user, minlength=len(users)))
    return Lists(users, offsets, view.item.copy(), values, view.rank.astype(np.float64))


def _latest(parts: tuple[Lists, ...], keys: Ids) -> Lists:
    """Pick these users. One who came twice was read in pieces first, and then again whole."""
    every = Lists.concat(parts[::-1])
    every = every.take(np.unique(Lookup(every.users.distinct()).find(every.users), True)[1])
    return every.take(Lookup(every.users).find(keys), keys)


def _stamp(rankings: Any) -> list[tuple[int, int]] | None:
    """Return the size and the time of each of its files. Any fault is left for the reader to name."""
    with suppress(OSError, Error):
        if isinstance(rankings, str | os.PathLike | File):
            return [(x.st_size, x.st_mtime_ns) for x in map(os.stat, paths_of(as_file(rankings)))]
    return None
