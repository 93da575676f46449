"""Everything about an evaluation that does not depend on the rankings."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankgauge._core.cases import Owners
from rankgauge._core.errors import ConfigError, InputError, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.items import CatalogData, ItemFacts, Popularity
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Reading, Rules, grade_text
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._match import signs
from rankgauge._match.negatives import Sampling, sampling_of
from rankgauge._match.scored_rows import beside_labels
from rankgauge._match.splits import SplitIds, leak_counter, unpacked
from rankgauge._match.train_times import TrainTimes
from rankgauge._match.truth import (
    UserItems,
    check_pairing,
    hold,
    no_user_in_common,
    shares_a_user,
)
from rankgauge._metrics.batch import relevant_entries
from rankgauge._metrics.reference import NEEDS
from rankgauge._metrics.resolve import MetricDefinition, ResolvedMetric, rules_of
from rankgauge._read.account import Account, Line, Read
from rankgauge._read.catalog import catalog_data
from rankgauge._read.context import ReadContext
from rankgauge._read.files.file import File, as_file
from rankgauge._read.item_map import ItemMap, read_item_map
from rankgauge._read.labels import read_user_names
from rankgauge._read.recognise import is_flat, opened, read_ids


class Settings(NamedTuple):
    """The options that reading and ranking go by."""

    columns: Mapping[str, str] = {}
    exclude_seen: bool = True
    threads: int | None = None
    progress: bool | None = None
    padding: Lookup | None = None
    encoding: str | None = None
    reading: Reading = Reading()
    case: str | bool | None = None
    repeats: str | None = None
    device: Any = None
    item_map: ItemMap | None = None
    fallback: Any = None


@dataclass(frozen=True, eq=False)
class Plan:
    metrics: tuple[ResolvedMetric, ...]
    rules: Rules  # what the notes go by; a preset may give single metrics others
    truth: UserItems
    train: UserItems | None = None
    only: Lookup | None = None
    candidates: Ids | UserItems | None = None
    item_facts: ItemFacts = ItemFacts()  # noqa: RUF009 (it is frozen)
    settings: Settings = Settings()  # noqa: RUF009
    exposure_cutoffs: frozenset[int | None] = frozenset()
    sought: tuple[Mapping[str, str], ...] = ()  # `ReadContext.sought` of each held input
    read: Read = field(default_factory=Counter)  # of the inputs that are not held
    remarks: Tallies = field(default_factory=Tallies)  # likewise
    row_cases: Ids | None = None  # the case of each row of the rankings, under case=True
    legend: Legend = field(default_factory=Legend)
    split: SplitIds | None = None  # which a model without id maps takes
    is_batch: bool = False  # the truth is one batch's, which may hold only items that a model lacks
    negatives: Sampling | None = None
    train_times: TrainTimes | None = None  # None where train can have no time column

    @cached_property
    def columns(self) -> tuple[MetricDefinition, ...]:
        return tuple(resolved.column for resolved in self.metrics)

    @cached_property
    def largest_cutoff(self) -> int:
        return max(resolved.k or 0 for resolved in self.metrics)

    @property
    def held(self) -> list[UserItems]:
        return [x for x in (self.truth, self.train, self.candidates) if isinstance(x, UserItems)]

    def graded(self, truth: Lists, rules: Rules) -> Lists:
        """Turn values into grades. A matrix's count by their sign alone, unless they are asked for."""
        if truth.values is None:
            return truth
        if self.truth.n_columns is not None and not rules.matrix_grades:
            return replace(truth, values=np.sign(truth.values))
        return replace(truth, values=np.trunc(truth.values) + 0.0) if rules.whole_grades else truth

    def read_users(self, users: Any) -> Ids:
        """Read the users that come with some rankings, in the encoding that was named for all."""
        return read_ids(encoded(users, {"encoding": self.settings.encoding}), "users")

    def with_exposure(self) -> "Plan":
        """Count how often each item is shown even though no metric asks, as a report does."""
        has_lists = self.negatives is None or not self.negatives.expected
        if self.exposure_cutoffs or self.item_facts.catalog is None or not has_lists:
            return self
        return replace(self, exposure_cutoffs=frozenset([self.largest_cutoff or 10]))


def make_plan(
    truth: Any,
    resolved_metrics: Sequence[ResolvedMetric],
    options: Mapping[str, Any],
    name: str = "truth",
    others: frozenset[str] = frozenset(),
) -> Plan:
    """Read the truth and whatever else the checked options name. `others` are the rankings' columns."""
    truth, options = unpacked(truth, options)
    negatives, options = sampling_of(options)
    with Workers(options.get("threads")) as workers:
        matrix_grades = any(resolved.rules.matrix_grades for resolved in resolved_metrics)
        contexts = {"truth": ReadContext.of("truth", name, options, workers=workers, others=others)}
        if "train" in options:
            contexts["train"] = ReadContext.of("train", "train", options, workers=workers)
            count_leaks = leak_counter(truth, options["train"], *contexts.values())
        if "candidates" in options:
            said = "negatives" if negatives else "candidates"
            contexts["candidates"] = ReadContext.of("candidates", said, options, workers=workers)
        held = hold(truth, contexts["truth"], matrix_grades)
        options = options if held.account.groups is None else beside_labels(options)
        train = candidates = None
        if "train" in options:
            contexts["train"].others = frozenset(held.account.used)
            train = hold(options["train"], contexts["train"], True)
            count_leaks(train.remarks)
            if train.account.encoding:
                train.remarks.add("foreign met train", signs.met(train.foreign.ids, held.foreign))
            train = _paired(held, train, options)
        if "candidates" in options:
            candidates = _candidates(options, held, contexts["candidates"], negatives is not None)
    popularity = (
        None if train is None else Popularity.of(train.lists, train.n_columns, train.repeats)
    )
    sought = tuple(context.sought for context in contexts.values())
    return plan_around(
        held, resolved_metrics, options, popularity, train, candidates, negatives, sought
    )


def plan_around(
    held: UserItems,
    resolved_metrics: Sequence[ResolvedMetric],
    options: Mapping[str, Any],
    popularity: Popularity | None,
    train: UserItems | None = None,
    candidates: Ids | UserItems | None = None,
    negatives: Sampling | None = None,
    sought: tuple[Mapping[str, str], ...] = (),
) -> Plan:
    """Complete a plan whose inputs with a row for each user have been read."""
    account, read, only, catalog = Account(), Read(), None, None
    if "only" in options:
        wanted = read_ids(encoded(options["only"], options), "only", account).distinct()
        only = Owners(wanted) if "case" in options else Lookup(wanted)
        read += ids_read("only", options["only"], len(only))
    if isinstance(candidates, Ids):
        read += ids_read("candidates", options["candidates"], len(candidates))
    if "catalog" in options:
        catalog = catalog_data(encoded(options["catalog"], options), account).without(
            options.get("padding")
        )
        has = [
            name
            for name in ("titles", "vectors", "categories")
            if getattr(catalog, name) is not None
        ]
        read += ids_read("catalog", options["catalog"], len(catalog.items), *has)
    elif popularity is not None and len(popularity.items):
        catalog = CatalogData(popularity.items)
    item_facts = ItemFacts(popularity, catalog)
    if "item_map" in options:
        item_map = read_item_map(encoded(options["item_map"], options))
        options = {"repeats": "collapse", **options, "item_map": item_map}
        read.update(item_map.read)
    for resolved in resolved_metrics:
        _check_needs(resolved, item_facts)
    names = None
    if "user_names" in options:
        users = held.owners.ids[: 0 if options.get("case") is True else None]  # rows are no users
        names = read_user_names(encoded(options["user_names"], options), users)
        if not callable(names):
            read += ids_read("user_names", options["user_names"], len(names.ids))
    rules = rules_of(options)
    _note_fractions(held, rules, account)
    _doubt_depth(held, resolved_metrics, account)
    return Plan(
        tuple(resolved_metrics),
        rules,
        held,
        train,
        only,
        candidates,
        item_facts,
        Settings(**{name: options[name] for name in Settings._fields if name in options}),
        frozenset(
            resolved.k for resolved in resolved_metrics if not resolved.metric.needs.per_user
        ),
        sought=sought,
        read=read,
        remarks=account.tallies,
        legend=item_facts.legend(names),
        split=SplitIds.of(options, train),
        negatives=negatives,
        train_times=TrainTimes(options) if train and train.account.shape.unused else None,
    )


def _note_fractions(truth: UserItems, rules: Rules, account: Account) -> None:
    grades = truth.lists.values if truth.n_columns is None or rules.matrix_grades else None
    if grades is None or truth.account.whole_grades or (np.trunc(grades) == grades).all():
        return
    if rules.whole_grades:
        account.assume(
            f"The grades of {truth.name} lost their fractions, as in trec_eval. Without like, they "
            "are kept."
        )
    else:
        account.tallies.remark("fractions", "kept")


def _doubt_depth(truth: UserItems, metrics: Sequence[ResolvedMetric], account: Account) -> None:
    """Against 100 exact neighbours, recall@10 is at most 0.1, and precision@10 is nearly 1."""
    if not truth.account.is_ranked or truth.lists.values is not None:
        return
    depth = int(truth.lists.lengths.max(initial=0))
    for one in metrics:
        if one.k is not None and one.k < depth and not one.metric.needs.scores_users_without_truth:
            account.doubt(
                "deep_truth",
                f"{truth.name} holds lists of {depth:,} ranked items, all of which count as relevant "
                f"to {quoted(one.key)}. To compare like with like, make it with k={one.k}. To keep "
                "them all, pass its to_pandas()[['user', 'item']].",
            )


def ids_read(role: str, source: Any, count: int, *beside: str) -> Read:
    """Account for a flat collection of ids."""
    path = source.path if isinstance(source, File) else source
    place = printable(str(path)) if isinstance(path, str | os.PathLike) else role
    after = f"; with {' and '.join(beside)}" if beside else ""
    return Counter({(role, Line(f"{place}: ", "id", after)): count})


def encoded(source: Any, options: Mapping[str, Any]) -> Any:
    """Give a side file the encoding that was named for all."""
    if options.get("encoding") is None or not isinstance(source, str | os.PathLike | File):
        return source
    return as_file(source)._beyond_unicode(options["encoding"])


def check_relevance(plan: Plan) -> None:
    """Refuse a truth under which every system would score 0."""
    truth, rules = plan.truth, plan.rules
    if not len(truth.users):
        raise InputError(f"There are no users: {truth.name} is empty.")
    lists = plan.graded(truth.lists, rules)
    for part in lists.cut(0, 100), lists:
        relevant = relevant_entries(part, rules.min_grade)
        if len(part.items) and (relevant is None or relevant.any()):
            return
    if not len(lists.items):
        why = "it has no items"
    else:
        top = 1 if lists.values is None else lists.values.max()
        why = f"its highest grade is {top:g}"
        why += f", and min_grade is {grade_text(rules.min_grade)}" if top > 0 else ""
    for name in truth.remarks.remarks.get("unused_column", ()):
        why += f". To use its column {quoted(name)}, pass grades={quoted(name)} (--grades)"
    if truth.n_columns is not None and len(lists.items) and not rules.matrix_grades:
        why += ". To use a matrix's values, pass grades=True"
    raise InputError(f"In {truth.name}, nothing is relevant: {why}.")


def _paired(truth: UserItems, side: UserItems, options: Mapping[str, Any]) -> UserItems:
    if options.get("case") is not True:  # whose rows are paired once their users are known
        check_pairing(truth, side)
    return side.by_owner() if "case" in options else side


def _candidates(
    options: Mapping[str, Any], truth: UserItems, context: ReadContext, by_user: bool
) -> Ids | UserItems:
    source = opened(options["candidates"], context)
    if hasattr(source, "__next__") and not hasattr(source, "read_next_batch"):
        source = list(source)
    if is_flat(source):
        if by_user:
            raise InputError(
                "Negatives takes a number to draw, or each user's own items, and not one list of "
                "ids. For the same candidates for everyone, pass that list as candidates."
            )
        return read_ids(source, "candidates").distinct()
    pools = _paired(truth, hold(source, context), options)
    paired = options.get("case") is not True and len(truth.users)  # top_k may have no truth
    if paired and not shares_a_user(pools, truth.users.ids):
        raise no_user_in_common(truth.name, truth.users.ids, pools.name, pools.users.ids)
    return pools


def _check_needs(resolved: ResolvedMetric, item_facts: ItemFacts) -> None:
    catalog = item_facts.catalog
    has = {
        "train": item_facts.popularity is not None and item_facts.popularity.n_users > 0,
        "catalog": catalog is not None,
        "categories": catalog is not None and catalog.categories is not None,
        "features": catalog is not None and not (catalog.vectors is catalog.categories is None),
    }
    for need in resolved.metric.needs.data:
        if not has[need]:
            raise ConfigError(f"{quoted(resolved.key)} needs {NEEDS[need]}.")
