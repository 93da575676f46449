"""`Comparison.why`: a difference, divided among users, items or both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.compare.panel import Runs
from rankgauge._api.why.labelling import ItemLabels, UserLabels, is_word, item_labels, user_labels
from rankgauge._api.why.remarked import Remarked
from rankgauge._core.errors import ConfigError, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Legend
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.division import Parts, Run, divided
from rankgauge._score.notes import warn_of
from rankgauge._score.per_user import PerUser
from rankgauge._score.segments import label_prefix
from rankgauge._score.shares import Shares, is_sum_over_hits, no_sum, shares_of
from rankgauge._show.why import division_grid, division_words

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison


def asked_why(
    comparison: "Comparison", system: str, metric: str, items: Any, users: Any
) -> Remarked:
    """Check what `Comparison.why` was given, and choose the labels if it was given none."""
    runs = local_runs(comparison, "why")
    for column in comparison._panel.columns:
        if column.key == metric and not is_sum_over_hits(column):
            raise no_sum(column)
    column = comparison._tested(system, metric)
    comparison._valued(metric)
    if items is None and users is None:
        pair = *runs[comparison.baseline], *runs[system]
        if not all(run.facts["served"].all() for run in pair):
            users = "served"
        else:
            items = "popularity" if "popularity" in comparison._legend else "each"
    table = why(comparison, comparison.baseline, system, column, items, users)
    warn_of(table._around.notes, stacklevel=3)
    return table


def local_runs(comparison: "Comparison", verb: str) -> Runs:
    """Return each seed's record, which a comparison on Spark does not have."""
    if not (runs := comparison._panel.runs()):
        raise ConfigError(
            f"{verb} is not available on Spark, where users' hits and lists stay on the cluster. Use "
            "by() there, or collect a sample of users and pass it to rankgauge.compare."
        )
    return runs


def why(
    comparison: "Comparison", a: str, b: str, column: MetricDefinition, items: Any, users: Any
) -> Remarked:
    """Divide b minus a. Among users alone, any metric with a value for each will do."""
    everyone = local_runs(comparison, "why")
    pair, legend = {name: everyone[name] for name in (a, b)}, comparison._legend
    valued: Bools = ~np.isnan(pair[a][0].values[column.key])
    by_user = UserLabels([""], np.zeros(len(valued), np.int64))
    if users is not None:
        by_user = user_labels(users, pair)
    by_item, shares = None, {}
    if items is not None:
        shares = {run: shares_of(run, column, quoted(name)) for name in pair for run in pair[name]}
        by_item = item_labels(
            items, legend, Ids.concat([x.relevant for x in shares.values()]).distinct()
        )
    width = 1 if by_item is None else len(by_item.names)
    old, new = (
        [_run(run, column.key, valued, by_user, by_item, shares.get(run)) for run in runs]
        for runs in pair.values()
    )

    # Labels that nothing falls under are left out, but for the few that a reader will look for.
    wanted = [run.label for run in (*old, *new)]
    if by_item is None:
        wanted.append(by_user.codes[valued])
    elif users is None and not is_word(items, "each"):
        wanted.append(np.arange(4) if is_word(items, "popularity") else by_item.places)
    kept = np.unique(np.concatenate(wanted))
    old, new = ([x._replace(label=np.searchsorted(kept, x.label)) for x in y] for y in (old, new))
    user = kernels.factorize(pair[a][0].users[valued])[0].astype(np.int64)
    parts = divided(old, new, len(kept), user, comparison._method.confidence)

    if is_word(items, "each") or is_word(items, "category"):
        order = np.argsort(-np.abs(parts.difference).round(14), kind="stable")
        kept, parts = kept[order], Parts(*(x[order] for x in parts))
    labels = {}
    if users is not None:
        labels["user_label"] = _array(by_user.names, kept // width)
    if by_item is not None:
        labels["item_label"] = _array(by_item.names, kept % width)
    columns = {"label": _joined(labels)} | parts._asdict() | (labels if len(labels) > 1 else {})
    if by_item is not None and is_word(items, "each") and len(by_item.known.ids):
        columns |= _titles(legend, by_item, kept % width)
    grid = partial(division_grid, (a, b), comparison._method.confidence, label_prefix(users))
    around = division_words(a, comparison.between(a, b, column.key))
    return Remarked(columns, grid, replace(around, notes=by_item.notes if by_item else ()))


def _run(
    per_user: PerUser,
    key: str,
    valued: Bools,
    by_user: UserLabels,
    by_item: ItemLabels | None,
    shares: Shares | None,
) -> Run:
    """Cut one record's values into pieces, each with a label of users and of items in one number."""
    values, weights = per_user.of_metric(key, np.ones(len(valued), bool))
    if by_item is None or shares is None:
        row = np.flatnonzero(values)
        label, piece = by_user.codes[row], values[row]
    else:
        at, code, fraction = by_item.spread(shares.item)
        row = np.append(shares.user[at], shares.hitless)
        code = np.append(code, np.full(len(shares.hitless), len(by_item.names) - 1, np.int64))
        label = by_user.codes[row] * len(by_item.names) + code
        piece = np.append(shares.share[at] * fraction, values[shares.hitless])
    own: Floats = np.ones(int(valued.sum())) if weights is None else weights[valued]
    counts, position = valued[row], np.cumsum(valued) - 1
    return Run(position[row[counts]], label[counts], piece[counts], own / (own.sum() or 1))


def _array(names: Sequence[Any], at: Ints) -> NDArray[Any]:
    """Pick labels. Integers stay a column of integers, and any other label stays what it was."""
    picked = [names[one] for one in at.tolist()]
    if picked and all(type(one) is int and abs(one) < 2**63 for one in picked):
        return np.array(picked, np.int64)
    return np.fromiter(picked, object, len(picked))


def _joined(labels: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    if len(labels) == 1:
        return next(iter(labels.values()))
    both = zip(*(column.tolist() for column in labels.values()), strict=True)
    return np.array([f"{user} / {item}" for user, item in both], object)


def _titles(legend: Legend, by_item: ItemLabels, codes: Ints) -> dict[str, NDArray[Any]]:
    ids = by_item.known.ids.ids
    is_item = codes < len(ids)
    titles = legend.titles(ids[codes * is_item])
    return {name: np.where(is_item, texts, "") for name, texts in titles.items()}
