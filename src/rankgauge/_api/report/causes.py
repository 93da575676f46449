"""Each system's difference from the baseline, divided in every way that the data allows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankgauge._api.report.common import Values
from rankgauge._api.table import Table
from rankgauge._api.why.divide import why
from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._score.segments import is_history, label_prefix
from rankgauge._score.shares import Replay, is_sum_over_hits
from rankgauge._score.significance import Interval
from rankgauge._score.totals import changes
from rankgauge._show.report.charts import largest
from rankgauge._show.report.material import Cause, Division, Part
from rankgauge._show.report.words import Words, cut

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison

_SYSTEMS, _ROWS = 8, 6
_BY_RANK = ("map", "dcg", "ndcg", "rbp", "err")  # every hit counts, and by its rank


def causes_of(
    comparison: "Comparison", values: Values, systems: Sequence[str], by: Any, words: Words
) -> list[Cause]:
    return [_cause(comparison, values, name, by, words) for name in systems[:_SYSTEMS]]


def _cause(comparison: "Comparison", values: Values, system: str, by: Any, words: Words) -> Cause:
    column, pair = values.columns[0], (comparison.baseline, system)
    valued = values.valued(column)
    old, new = (values.terms(name, column) for name in pair)
    served = {name: values.by_system[name].facts["served"] for name in pair}
    unserved = {
        name: (int(at.sum()), float((new - old)[at].sum()))
        for name, other in (pair, pair[::-1])
        if (at := valued & ~served[name] & served[other]).any()
    }
    change = changes(*(values.by_system[name].values[column.key] for name in pair))
    gain = change if column.higher_is_better else -change
    outcomes = [
        Part(
            f"{word} for {words.count_units(at.sum())}", float(old[at].sum()), float(new[at].sum())
        )
        for word, at in (("better", gain > 0), ("the same", gain == 0), ("worse", gain < 0))
        if at.any()
    ]
    divisions = []
    for kind, items, users in _ways(comparison, values, bool(unserved), by, words):
        try:
            table = why(comparison, *pair, column, items, users)
        except InputError:  # there are no hits, as in format 1 or under sampled negatives
            continue
        if len(table["label"]) > 1:
            divisions.append(Division(kind, _parts(table, label_prefix(users), kind)))
    divisions += (Division("outcome", outcomes), *_by_finder(values, pair))
    return Cause(system, divisions, unserved, int(valued.sum()))


def _by_finder(values: Values, pair: tuple[str, str]) -> Iterator[Division]:
    """Tell ordering from finding: the hits that both systems have, and those of each alone."""
    column = values.columns[0]
    if not is_sum_over_hits(column) or column.name not in _BY_RANK:
        return
    sides = []
    for name in pair:
        replays = [Replay.of(run, column) for run in values.runs[name]]
        if len(replays) > 1 or replays[0] is None or len((hits := replays[0].shares()).hitless):
            return
        sides.append((hits, hits.share * values.weights(values.runs[name][0], column)[hits.user]))
    items = Lookup(Ids.concat([hits.item for hits, _ in sides]).distinct())
    keys = [hits.user * len(items) + items.find(hits.item) for hits, _ in sides]
    (_, old), (_, new) = sides
    kept, had = np.isin(keys[0], keys[1]), np.isin(keys[1], keys[0])
    parts = [
        Part("both", float(old[kept].sum()), float(new[had].sum())),
        Part(f"{pair[0]} only", float(old[~kept].sum()), 0.0),
        Part(f"{pair[1]} only", 0.0, float(new[~had].sum())),
    ]
    yield Division("found", parts)


def _ways(
    comparison: "Comparison", values: Values, unserved: bool, by: Any, words: Words
) -> Iterator[tuple[str, Any, Any]]:
    """Yield each kind of division, with the `items` and `users` of `why`."""
    if unserved:
        yield "served", None, "served"
    if by is not None:
        yield "history" if is_history(by) else "segment", None, by
    if is_sum_over_hits(values.columns[0]):
        yield from ((x, x, None) for x in ("popularity", "category") if x in comparison._legend)
        if words.ids and not words.positions:
            yield "each", "each", None


def _parts(table: Table, prefix: str, kind: str) -> list[Part]:
    """Keep the rows that move the difference most, and add up the rest."""
    n, sizes = len(table["label"]), np.abs(table["difference"])
    kept = largest(range(n), sizes.tolist(), n if n <= _ROWS + 1 else _ROWS)
    parts = []
    for at in kept:
        title = table["title"][at] if "title" in table else ""
        old, new, low, high = (float(table[x][at]) for x in ("baseline", "system", "low", "high"))
        parts.append(
            Part(cut(title or f"{prefix}{table['label'][at]}"), old, new, Interval(low, high))
        )
    if len(kept) < n:
        old, new = (float(np.delete(table[name], kept).sum()) for name in ("baseline", "system"))
        label = "all other items" if kind == "each" else f"the other {n - len(kept):,}"
        parts.append(Part(label, old, new, is_rest=True))
    return parts
