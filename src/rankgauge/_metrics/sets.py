"""Metrics that count hits, wherever within the cutoff they stand."""

import numpy as np

from rankgauge._core.types import Floats
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Needs, Share, builtin
from rankgauge._metrics.parts import Over, count, first_hit, size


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


@builtin("hits", averages_ties=True)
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


@builtin("judged", averages_ties=True, needs=Needs(reads_judged=True))
def judged(batch: Batch, k: int | None, *, over: Over = "listed") -> Share:
    """The share of the top k that has a judgment, relevant or not.

    Judged items up to k, divided by the items listed up to k. A low value says that the other
    metrics may underrate the system.

    Source: ir_measures' Judged.
    """
    return Share(count(batch.judged, k), size(batch, k, over))
