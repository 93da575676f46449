"""Metrics that count hits, wherever within the cutoff they stand."""

from typing import Annotated

import numpy as np

from rankgauge._core.types import Floats
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import ENDS_TOO, Needs, Share, builtin
from rankgauge._metrics.parts import Over, count, first_hit, size

Worth = Annotated[float, -(10**9), 10**9]
_COUNT = {"averages_ties": True, "is_share": False, "rewards_hits": False}


@builtin("precision", averages_ties=True)
def precision(batch: Batch, k: int | None, *, over: Over = "k") -> Share:
    """The share of the top k that is relevant.

    Hits up to k, divided by k even when the list is shorter. Uncut, by the list's length.

    Source: trec_eval's P.
    """
    return Share(count(batch.hits, k), size(batch, k, over))


@builtin("recall", averages_ties=True)
def recall(batch: Batch, k: int | None, *, over: Over = "relevant") -> Share:
    """The share of the relevant items that is in the top k.

    Hits up to k, divided by R, the number of the user's relevant items.

    Source: trec_eval's recall.
    """
    return Share(count(batch.hits, k), size(batch, k, over))


@builtin("f1", averages_ties=True)
def f1(batch: Batch, k: int | None) -> Share:
    """The harmonic mean of a user's precision and recall.

    2 x hits up to k, divided by k + R. Uncut, the list's length stands for k.

    Source: trec_eval's set_F, after van Rijsbergen, Information Retrieval (1979).
    """
    return Share(2 * count(batch.hits, k), size(batch, k, "k") + batch.n_relevant)


@builtin("hits", averages_ties=True, is_share=False)
def hits(batch: Batch, k: int | None) -> Floats:
    """The number of relevant items in the top k.

    An item counts once, however often it is listed.

    Source: trec_eval's num_rel_ret, as a mean over users.
    """
    return count(batch.hits, k)


@builtin("hit_rate", averages_ties=True)
def hit_rate(batch: Batch, k: int | None) -> Floats:
    """Whether any of the top k is relevant.

    1 for a user with a hit up to k, else 0.

    Source: trec_eval's success.
    """
    return first_hit(batch.hits, k, np.ones_like)


@builtin("r_precision", averages_ties=True)
def r_precision(batch: Batch, k: int | None) -> Share:
    """Precision at the rank where a perfect list would end.

    Hits up to rank R, divided by R. A cutoff cuts the list first and leaves the divisor alone.

    Source: trec_eval's Rprec, after Buckley and Voorhees, Retrieval System Evaluation (2005).
    """
    return Share(count(batch.hits, size(batch, k, "capped")), batch.n_relevant)


@builtin("judged", averages_ties=True, is_share=False, needs=Needs(reads_judged=True))
def judged(batch: Batch, k: int | None, *, over: Over = "listed") -> Share:
    """The share of the top k that has a judgment, relevant or not.

    Judged items up to k, divided by the items listed up to k. A low value says that the other
    metrics may underrate the system.

    Source: ir_measures' Judged.
    """
    return Share(count(batch.judged, k), size(batch, k, over))


@builtin("f_measure", averages_ties=True)
def f_measure(
    batch: Batch, k: int | None, *, weight: Annotated[float, 0, 10**9, ENDS_TOO] = 1
) -> Share:
    """A harmonic mean of a user's precision and recall, in which recall has a weight.

    (1 + weight) x hits up to k, divided by k + weight x R. Uncut, the list's length stands for k.
    The weight is the square of F-beta's beta.

    Source: trec_eval's set_F with a parameter.
    """
    whole = size(batch, k, "k") + weight * batch.n_relevant
    return Share((1 + weight) * count(batch.hits, k), whole)


@builtin("set_map")
def set_map(batch: Batch, k: int | None) -> Share:
    """Precision times recall, of the listed items as a set.

    The square of the hits up to k, divided by R x the items listed up to k.

    Source: trec_eval's set_map.
    """
    return Share(count(batch.hits, k) ** 2, size(batch, k, "listed") * batch.n_relevant)


@builtin("utility", **_COUNT)
def utility(
    batch: Batch, k: int | None, *, hit: Worth = 1, other: Worth = -1, missed: Worth = 0
) -> Floats:
    """What the listed items are worth, as a set, when each kind has a price.

    hit for each hit up to k, other for each other item listed up to k, and missed for each relevant
    item that is not among them. It can be negative.

    Source: trec_eval's utility.
    """
    found = count(batch.hits, k)
    others, lacking = size(batch, k, "listed") - found, batch.n_relevant - found
    return hit * found + other * others + missed * lacking


@builtin("num_ret", **_COUNT)
def num_ret(batch: Batch, k: int | None) -> Floats:
    """The number of listed items.

    The length of the list, or k if that is less.

    Source: trec_eval's num_ret, as a mean over users.
    """
    return size(batch, k, "listed").astype(np.float64)


@builtin("num_rel", **_COUNT)
def num_rel(batch: Batch, k: int | None) -> Floats:
    """The number of relevant items, listed or not.

    R, or k if that is less: the most hits that a list could have. A user without a list has it too.

    Source: trec_eval's num_rel, as a mean over users.
    """
    return size(batch, k, "capped").astype(np.float64)
