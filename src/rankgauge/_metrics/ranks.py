"""Metrics of where the hits stand."""

from typing import Literal

import numpy as np

from rankgauge._core.types import Floats
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Needs, Share, builtin, ratio
from rankgauge._metrics.parts import Over, count, first_hit, precision_sum, reciprocal, size
from rankgauge._metrics.view import earlier, starts_of

_FLOOR = 1e-5  # under a logarithm
_OF_LOGS = {"is_share": False, "rewards_hits": False}


@builtin("map", averages_ties=True)
def average_precision(
    batch: Batch, k: int | None, *, over: Literal[Over, "hits"] = "relevant"
) -> Share:
    """Mean average precision: rewards finding many relevant items, early.

    The sum of the precision at each hit up to k, divided by R, the number of relevant items.
    over=hits divides by the hits up to k, so that what was missed costs nothing.

    Source: trec_eval's map, after Buckley and Voorhees, Retrieval System Evaluation (2005).
    """
    whole = count(batch.hits, k) if over == "hits" else size(batch, k, over)
    return Share(precision_sum(batch.hits, k), whole)


@builtin("mrr", averages_ties=True)
def reciprocal_rank(batch: Batch, k: int | None) -> Floats:
    """Mean reciprocal rank: how soon the first relevant item comes.

    1 / the rank of the first hit, or 0 without a hit up to k.

    Source: trec_eval's recip_rank.
    """
    return first_hit(batch.hits, k, reciprocal)


@builtin("first_hit", higher_is_better=False, is_share=False, rewards_hits=False, is_partial=True)
def first_hit_rank(batch: Batch, k: int | None) -> Floats:
    """The rank of the first relevant item, over the users who have one.

    A user without a hit up to k has no value, and is left out of this mean. Read it beside hit_rate:
    a system that finds less can have the better rank.

    Source: Cooper's search length for one relevant item, plus 1; Expected Search Length (1968).
    """
    hits = batch.hits.top(k)
    first, ranks = starts_of(hits.user), np.full(hits.n_users, np.nan)
    ranks[hits.user[first]] = hits.rank[first]
    return ranks


@builtin("bpref")
def bpref(batch: Batch, k: int | None) -> Share:
    """How seldom judged non-relevant items stand above relevant ones; unjudged ones are passed over.

    Each hit earns 1 - min(judged non-relevant items above it, R) / min(N, R), where N is the number
    judged non-relevant. The sum is divided by R.

    Source: trec_eval's bpref, after Buckley and Voorhees, Retrieval Evaluation with Incomplete
    Information (2004).
    """
    return Share(batch.hits.top(k).sum(bpref_terms(batch, k)), batch.n_relevant)


def bpref_terms(batch: Batch, k: int | None) -> Floats:
    judged = batch.judged.top(k)
    hits = judged.where(judged.column("is_hit"))
    above = earlier(judged.user)[judged.column("is_hit")] - earlier(hits.user)
    relevant = batch.n_relevant[hits.user]
    worst = np.minimum(batch.n_judged[hits.user] - relevant, relevant)
    return 1 - ratio(np.minimum(above, relevant), worst)


@builtin("gm_map", **_OF_LOGS)
def geometric_map(batch: Batch, k: int | None, *, log: bool = False) -> Floats:
    """The geometric mean of average precision, in which the hardest users weigh most.

    A user's value is ln(max(AP, 0.00001)), and the metric is exp of the mean of those. With log=true
    it is that mean itself, which compare can test.

    Source: trec_eval's gm_map, after Robertson, On GMAP: and Other Transformations (2006).
    """
    return np.log(np.maximum(ratio(*average_precision.formula(batch, k)), _FLOOR))


@builtin("gm_bpref", **_OF_LOGS)
def geometric_bpref(batch: Batch, k: int | None, *, log: bool = False) -> Floats:
    """The geometric mean of bpref.

    A user's value is ln(max(bpref, 0.00001)), and the metric is exp of the mean of those. With
    log=true it is that mean itself, which compare can test.

    Source: trec_eval's gm_bpref.
    """
    return np.log(np.maximum(ratio(*bpref.formula(batch, k)), _FLOOR))


@builtin("auc", averages_ties=True, needs=Needs(depth="every score"))
def auc(batch: Batch, k: None) -> Floats:
    """The chance that a relevant item outranks another item, over a whole ranking.

    The share of (relevant, non-relevant) pairs in the right order. Seen items and items outside the
    candidates are in no pair. Ties follow the tie rule, so ties="average" gives them half, as the
    area under the ROC curve does. A user with no relevant item to rank scores 0.

    Source: the AUC of one user in RecBole's GAUC.
    """
    hits = batch.hits
    rank = hits.column("above") + (hits.column("tied") + 1) / 2 if hits.averaged else hits.rank
    found = hits.sum()
    inverted = hits.sum(rank) - found * (found + 1) / 2
    return np.where(found > 0, 1 - ratio(inverted, found * (batch.n_listed - found)), 0)
