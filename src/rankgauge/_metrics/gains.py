"""Metrics that weigh each hit by its grade and discount it by its rank."""

from typing import Annotated

import numpy as np

from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Share, builtin, ratio
from rankgauge._metrics.parts import (
    DISCOUNTS,
    ByRank,
    Discount,
    Gain,
    Geometric,
    Over,
    cut,
    gain_of,
    running,
    size,
    up_to,
    weight_of,
)
from rankgauge._metrics.view import View, earlier

_LONGEST_IDEAL = 2**25


@builtin("dcg", averages_ties=True, is_share=False)
def dcg(
    batch: Batch, k: int | None, *, gain: Gain = "linear", discount: Discount = "standard"
) -> Floats:
    """Discounted cumulative gain: the grades in the top k, each worth less further down.

    The sum of gain(grade) / log2(rank + 1) up to k. gain=exp is 2^grade - 1, and discount=jarvelin
    divides by log2(max(rank, 2)).

    Source: scikit-learn's dcg_score, after Järvelin and Kekäläinen, Cumulated Gain-Based Evaluation
    of IR Techniques (2002).
    """
    return _discounted(batch.hits, k, gain, DISCOUNTS[discount])


@builtin("ndcg", averages_ties=True)
def ndcg(
    batch: Batch,
    k: int | None,
    *,
    gain: Gain = "linear",
    discount: Discount = "standard",
    ideal: Over = "capped",
) -> Share:
    """Discounted gain of the list, as a share of the best possible.

    The list's dcg over the dcg of the relevant items, best first. That ideal list is cut at k, not
    at the length of the list, so returning fewer items never helps. ideal=k fills it up to k with
    the user's lowest relevant grade.

    Source: trec_eval's ndcg_cut, after Järvelin and Kekäläinen, Cumulated Gain-Based Evaluation of
    IR Techniques (2002).
    """
    weight = DISCOUNTS[discount]
    best = _best(batch, size(batch, k, ideal), gain, weight)
    return Share(_discounted(batch.hits, k, gain, weight), best)


@builtin("rbp", averages_ties=True)
def rbp(
    batch: Batch,
    k: int | None,
    *,
    p: Annotated[float, 0, 1] = 0.8,
    gain: Gain = "binary",
    scaled: bool = True,
) -> Floats:
    """Rank-biased precision: the rate of gain for a reader who goes on with probability p.

    (1 - p) x the sum of p^(rank - 1) over the hits up to k. With another gain than binary, each hit
    is weighed by its gain over the user's highest, or with scaled=false by its gain alone.

    Source: trec_eval's rbp, after Moffat and Zobel, Rank-Biased Precision for Measurement of
    Retrieval Effectiveness (2008).
    """
    value = _discounted(batch.hits, k, gain, Geometric(p))
    if gain == "binary" or not scaled:
        return value
    best = batch.ideal.top(1)
    return ratio(value, best.sum(gain_of(best.grade, gain)))


@builtin("err")
def err(batch: Batch, k: int | None, *, max_grade: Annotated[float, 0, 900] = 4) -> Floats:
    """Expected reciprocal rank: how soon a reader, who stops when satisfied, will stop.

    An item satisfies with probability (2^grade - 1) / 2^max_grade. Each rank up to k earns 1 / rank
    times the chance that its item is the first to satisfy.

    Source: Elasticsearch's expected_reciprocal_rank, after Chapelle et al., Expected Reciprocal
    Rank for Graded Relevance (2009).
    """
    if batch.gains is not None and batch.gains.max(initial=0) > max_grade:
        raise InputError(
            f"The truth has a grade of {batch.gains.max():g}, above err's max_grade of "
            f"{max_grade:g}. Name the top of your scale, as in err@10:max_grade=10."
        )
    hits = batch.hits.top(k)
    return hits.sum(err_terms(hits, max_grade))


def err_terms(hits: View, max_grade: float) -> Floats:
    stops = gain_of(hits.grade, "exp") / 2**max_grade
    return stops * product_before(1 - stops, earlier(hits.user)) / hits.rank


def _discounted(view: View, k: int | None, gain: Gain, weight: ByRank) -> Floats:
    top = cut(view, k)
    return top.sum(gain_of(top.grade, gain) * weight_of(top, k, weight))


def _best(batch: Batch, length: Ints, gain: Gain, weight: ByRank) -> Floats:
    """Return the dcg of ideal lists of these lengths."""
    if length.max(initial=0) > _LONGEST_IDEAL:
        raise ConfigError(
            f"An ideal list holds at most {_LONGEST_IDEAL:,} items: lower the cutoff."
        )
    relevant = batch.n_relevant
    if batch.gains is None or gain == "binary":
        return up_to(weight, length * (relevant > 0))
    ideal = batch.ideal_top(int(length.max(initial=0)))
    best = _discounted(ideal.where(ideal.rank <= length[ideal.user]), None, gain, weight)
    if (length > relevant).any():
        last = ideal.where(ideal.rank == relevant[ideal.user])
        filled = up_to(weight, length) - up_to(weight, np.minimum(relevant, length))
        best += last.sum(gain_of(last.grade, gain)) * filled
    return best


def product_before(factors: Floats, place: Ints) -> Floats:
    """Multiply the factors of each user's earlier entries."""
    return running(np.multiply, np.where(place > 0, np.roll(factors, 1), 1.0), place)
