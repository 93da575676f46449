"""Metrics of what a user is shown, beyond whether it is right."""

from typing import Any, Literal

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._core.items import CatalogData, Popularity
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Needs, builtin, of_lists, ratio
from rankgauge._metrics.parts import size
from rankgauge._metrics.view import View


@builtin("novelty", needs=of_lists("train"))
def novelty(batch: Batch, k: int | None) -> Floats:
    """How rare the listed items are, in bits.

    The mean over the top k of -log2(the share of train's users who have the item). An item that
    train lacks counts as having one user.

    Source: RecTools' MeanInvUserFreq.
    """
    top, train = distinct(batch, k), _popularity(batch)
    return _mean(top, np.log2(train.n_users / np.maximum(train.count(top.item), 1)))


@builtin("popularity", needs=of_lists("train"), higher_is_better=False)
def popularity(batch: Batch, k: int | None) -> Floats:
    """How much the list leans on popular items.

    The mean over the top k of the number of train's users who have the item.

    Source: RecBole's AveragePopularity.
    """
    top = distinct(batch, k)
    return _mean(top, _popularity(batch).count(top.item))


@builtin("serendipity", needs=Needs(("train", "catalog")))
def serendipity(batch: Batch, k: int | None) -> Floats:
    """Hits that a ranking by popularity would have placed lower.

    In a catalogue of N items, rank r stands for the chance (N + 1 - r) / N. Each hit earns what its
    chance in the list exceeds its chance by popularity in train, where equally popular items share
    a rank and an item that train lacks has the chance 0. The sum is divided by the items listed up
    to k.

    Source: RecTools' Serendipity.
    """
    hits, train, n = batch.hits.top(k), _popularity(batch), len(_catalog(batch).items)
    users = train.count(hits.item)
    popular_rank = len(train.levels) - np.searchsorted(train.levels, users)
    expected = np.where(users > 0, n + 1 - popular_rank, 0)
    surprise = np.maximum(n + 1 - hits.rank - expected, 0) / n
    return ratio(hits.sum(surprise), size(batch, k, "listed"))


@builtin("diversity", needs=of_lists("features"))
def diversity(
    batch: Batch, k: int | None, *, using: Literal["auto", "vectors", "categories"] = "auto"
) -> Floats:
    """How unlike each other a list's items are.

    The mean of 1 - cosine over the pairs in the top k: of the catalogue's vectors if it has them,
    else of its categories as 0/1 vectors. Items with no vector or category are in no pair, and a
    list without a pair scores 0.

    Source: RecTools' IntraListDiversity, with 1 - cosine as the distance.
    """
    catalog, top = _catalog(batch), distinct(batch, k)
    by_vector = catalog.vectors is not None if using == "auto" else using == "vectors"
    features: Any = catalog.vectors if by_vector else catalog.categories
    if features is None:
        raise ConfigError(f"diversity:using={using} needs a Catalog that has {using}.")
    rows = catalog.rows(top.item)
    squares = catalog.described[rows] if by_vector else np.diff(features.indptr)[rows]
    # For unit vectors, |their sum|^2 is their number plus the cosines of all ordered pairs.
    total = _sum_rows(top.user, top.n_users, rows, np.sqrt(squares), features)
    square = np.asarray((total * total).sum(axis=1)).ravel()
    n = top.sum(squares > 0)
    return np.where(n > 1, np.maximum(1 - ratio(square - n, n * (n - 1)), 0), 0)


@builtin("calibration", needs=of_lists("train", "categories"), higher_is_better=False)
def calibration(batch: Batch, k: int | None) -> Floats:
    """How far the list's mix of categories is from that of the user's history, in bits.

    The sum over categories of p log2(p / (0.99 q + 0.01 p)), with p the mix of the user's train
    items and q that of the top k. An item's weight is split evenly over its categories. A user
    with no categorised history has no value.

    Source: the divergence in net.librec's MiscalibrationEvaluator, after Steck, Calibrated
    Recommendations (2018).
    """
    catalog, top, history = _catalog(batch), distinct(batch, k), batch.history
    assert history is not None
    past = _mix(catalog, history.rows, top.n_users, catalog.rows(history.items))
    shown = _mix(catalog, top.user, top.n_users, catalog.rows(top.item))
    past = past.sorted_indices().tocoo()
    if not past.nnz:
        return np.full(top.n_users, np.nan, np.float64)
    p, q = past.data, np.asarray(shown[past.row, past.col]).ravel()
    divergence = np.bincount(past.row, p * np.log2(p / (0.99 * q + 0.01 * p)), top.n_users)
    return np.where(np.bincount(past.row, minlength=top.n_users), np.maximum(divergence, 0), np.nan)


def distinct(batch: Batch, k: int | None) -> View:
    """Return the items in the top k, a repeated one only once."""
    top = batch.shown.top(k)
    return top.where(top.column("first"))


def _mean(view: View, values: Floats | Ints) -> Floats:
    return ratio(view.sum(values), view.sum())


def _mix(catalog: CatalogData, user: Ints, n_users: int, rows: Ints) -> Any:
    """Return each user's share of each category, as a sparse matrix."""
    n_categories = np.diff(catalog.categories.indptr)[rows]
    n_items = np.bincount(user, n_categories > 0, n_users)[user]
    return _sum_rows(user, n_users, rows, n_categories * n_items, catalog.categories)


def _sum_rows(user: Ints, n_users: int, rows: Ints, divisors: Any, features: Any) -> Any:
    from scipy.sparse import csr_array

    weights = ratio(np.ones(len(rows)), divisors)
    return csr_array((weights, (user, rows)), shape=(n_users, features.shape[0])) @ features


def _popularity(batch: Batch) -> Popularity:
    assert batch.item_facts.popularity is not None
    return batch.item_facts.popularity


def _catalog(batch: Batch) -> CatalogData:
    assert batch.item_facts.catalog is not None
    return batch.item_facts.catalog
