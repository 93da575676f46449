"""The users that a page shows, with their lists. It holds a bounded number, whatever the data."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from rankgauge._api.report.common import Values
from rankgauge._api.why.inspect import Inspected, looked_at
from rankgauge._api.why.sources import Sources
from rankgauge._core.errors import printable
from rankgauge._core.ids import Id
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._score.per_user import PerUser
from rankgauge._score.totals import changes
from rankgauge._show.report.material import Entries, Entry, Person
from rankgauge._show.report.parts import People
from rankgauge._show.report.words import cut

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison

_EVERYONE = 100  # up to so many users, all are shown
_AT_EACH_END = 50  # shared among the systems, but at least _FEWEST for each
_FEWEST, _SYSTEMS = 5, 11
_DEPTH = 10, 20  # of a list: the metric's cutoff, within these
_BYTES, _MARKUP = 2_500_000, 80  # for all users, and around one item


def movers(comparison: "Comparison", values: Values, others: Sequence[str]) -> People:
    """Return those who gained and lost most against the baseline, with any of the others."""
    key, systems = values.columns[0].key, [comparison.baseline, *others[:_SYSTEMS]]
    old, *new = (values.by_system[name].values[key] for name in systems)
    at = _chosen([changes(old, one) for one in new], values.by_system[others[0]], moved=True)
    return _table(values, systems, at, comparison._sources, comparison._legend)


def extremes(values: Values, sources: Sources) -> People:
    """Return those with one system's highest and lowest values."""
    ((name, per_user),) = values.by_system.items()
    at = _chosen([per_user.values[values.columns[0].key]], per_user, moved=False)
    return _table(values, [name], at, sources, per_user.legend)


def _table(
    values: Values, systems: Sequence[str], at: Ints, sources: Sources, legend: Legend
) -> People:
    column = values.columns[0]
    records = {name: values.runs[name][0].take(at) for name in systems}
    seen = looked_at(records, sources, min(max(column.k or 0, _DEPTH[0]), _DEPTH[1]))
    own = {name: values.by_system[name].values[column.key][at] for name in systems}
    served = {name: one.facts["served"] for name, one in records.items() if one.hits is not None}
    people = [*_fitting(_people(seen, legend, own, served))]

    def order(person: Person) -> float:
        first, *others = person.values.values()
        return (others[0] - first if others else first) * (1 if column.higher_is_better else -1)

    seeds = any(len(values.runs[name]) > 1 for name in systems)
    return People(sorted(people, key=order), systems, column.higher_is_better, column.key, seeds)


def _chosen(each: Sequence[Floats], per_user: PerUser, moved: bool) -> Ints:
    """Return the rows at both ends of each array, the most extreme first.

    Among equals, those with a list and with more relevant items have more to show.
    """
    rows = np.flatnonzero(~np.isnan(each[0]))
    n = len(rows) if len(rows) <= _EVERYONE else max(_AT_EACH_END // len(each), _FEWEST)
    interest, ends = (per_user.facts["n_relevant"] * per_user.facts["served"])[rows], []
    for signed in (sign * own[rows] for own in each for sign in (1, -1)):
        near = np.flatnonzero(signed <= np.partition(signed, n - 1)[n - 1])
        near = near[np.lexsort((-interest[near], signed[near]))[:n]]
        ends.append(rows[near[signed[near] < 0] if moved and n < len(rows) else near].tolist())
    in_turn = (row for rank in zip_longest(*ends) for row in rank if row is not None)
    return np.array([*dict.fromkeys(in_turn)], np.int64)


def _people(
    seen: Inspected, legend: Legend, values: Mapping[str, Floats], served: Mapping[str, Bools]
) -> Iterator[Person]:
    """`served` has the systems whose lists, or at least whose hits, are known."""
    users = [str(user) for user in seen.users.to_numpy()]
    if seen.cases is not None:
        users = [f"{x}, case {case}" for x, case in zip(users, seen.cases.to_numpy(), strict=True)]
    names = legend.names(seen.users).get("name", [""] * len(users))
    relevant = [set(seen.truth.cut(x, x + 1).items.values()) for x in range(len(users))]
    depth = _DEPTH[0]
    lists = {name: _entries(seen.lists[name], legend, _DEPTH[1], relevant) for name in served}
    truth = _entries(seen.truth, legend, depth, relevant)
    history = None if seen.history is None else _entries(seen.history, legend, depth, None)
    for at, user in enumerate(users):
        yield Person(
            cut(user),
            cut(str(names[at]), 200),
            {name: float(own[at]) for name, own in values.items()},
            {
                name: own[at]._replace(hits_only=bool(name in seen.unread and served[name][at]))
                for name, own in lists.items()
            },
            truth[at] if lists else None,
            None if history is None else history[at],
        )


def _entries(
    lists: Lists, legend: Legend, depth: int, relevant: Sequence[set[Id]] | None
) -> list[Entries]:
    """Return each user's first items. Without `relevant`, the values are no grades."""
    top = lists.where(np.arange(len(lists.items)) - lists.offsets[lists.rows] < depth)
    ids, items = top.items.values(), top.items.to_numpy()
    titles = legend.titles(top.items).get("title", [""] * len(ids))
    entries: list[list[Entry]] = [[] for _ in range(len(lists))]
    for at, row in enumerate(top.rows.tolist()):
        grade = math.nan if relevant is None or top.values is None else float(top.values[at])
        is_hit = relevant is not None and grade > 0 and ids[at] in relevant[row]
        rank = 0 if top.ranks is None else int(top.ranks[at])
        known = None if math.isnan(grade) else grade
        entries[row].append(Entry(cut(str(items[at])), cut(str(titles[at])), known, is_hit, rank))
    return [*map(Entries, entries, lists.lengths.tolist())]


def _fitting(people: Iterable[Person]) -> Iterator[Person]:
    """Stop before the page grows large, since long titles in many systems' lists add up."""
    size = 0
    for person in people:
        lists = [*person.lists.values(), *filter(None, (person.truth, person.history))]
        texts = [one.item + one.title for own in lists for one in own.entries]
        texts += [person.user, person.name, *person.values]
        size += len(escape(printable("".join(texts))).encode()) + _MARKUP * len(texts)
        if size > _BYTES:
            return
        yield person
