"""Metrics for a truth that is incomplete: what was judged, and what the rest could change."""

from typing import Annotated, Literal

import numpy as np

from rankgauge._core.types import Floats
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import Needs, Share, builtin
from rankgauge._metrics.parts import Geometric, count, cut, size, weight_of
from rankgauge._metrics.view import earlier

_SMOOTHING = 1e-5
_OF_JUDGMENTS = {
    "averages_ties": True,
    "higher_is_better": False,
    "is_share": False,
    "rewards_hits": False,
    "needs": Needs(reads_judged=True),
}


@builtin("infap", rewards_hits=False)  # unjudged items in the pool move it too
def inferred_average_precision(batch: Batch, k: int | None) -> Share:
    """Inferred average precision: an estimate of map where only a sample of the pool was judged.

    A negative grade marks an item of the pool that was not judged. The precision at a hit is (1 +
    the pool's items above it x the relevant share of the judged ones among them) / its rank. That
    share is smoothed, so it is a half where none was judged. The sum up to k is divided by R.

    Source: trec_eval's infAP, after Yilmaz and Aslam, Estimating Average Precision with Incomplete
    and Imperfect Judgments (2006).
    """
    return Share(batch.hits.top(k).sum(infap_terms(batch, k)), batch.n_relevant)


def infap_terms(batch: Batch, k: int | None) -> Floats:
    pooled, judged, hits = batch.pooled.top(k), batch.judged.top(k), batch.hits.top(k)
    pooled_above = earlier(pooled.user)[pooled.column("is_hit")]
    judged_above = earlier(judged.user)[judged.column("is_hit")]
    share = (earlier(hits.user) + _SMOOTHING) / (judged_above + 2 * _SMOOTHING)
    terms: Floats = (1 + pooled_above * share) / hits.rank
    return terms


@builtin("rbp_residual", **_OF_JUDGMENTS)
def rbp_residual(
    batch: Batch,
    k: int | None,
    *,
    p: Annotated[float, 0, 1] = 0.8,
    tail: Literal["always", "with_unjudged"] = "always",
) -> Floats:
    """How much higher rbp could be, if all that was not judged were relevant.

    (1 - p) x the sum of p^(rank - 1) over the ranks without a judged item, those past k or past the
    end of the list included. With tail=with_unjudged, a list that is judged throughout has 0, as in
    trec_eval. So has a user without a list.

    Source: trec_eval's rbp_resid, after Moffat and Zobel, Rank-Biased Precision for Measurement of
    Retrieval Effectiveness (2008).
    """
    judged = cut(batch.judged, k)
    known = judged.sum(weight_of(judged, k, Geometric(p)))
    is_open = batch.n_listed > 0 if tail == "always" else _n_unjudged(batch, k) > 0
    return np.maximum(1 - known, 0) * is_open


@builtin("unjudged", **_OF_JUDGMENTS)
def unjudged(batch: Batch, k: int | None) -> Share:
    """The share of the top k that has no judgment.

    Listed items up to k without a judgment, divided by k even when the list is shorter. Uncut, by
    the list's length.

    Source: trec_eval's unj.
    """
    return Share(_n_unjudged(batch, k), size(batch, k, "k"))


@builtin("num_nonrel_judged_ret", **_OF_JUDGMENTS)
def judged_not_relevant(batch: Batch, k: int | None) -> Floats:
    """The number of items in the top k that were judged and are not relevant.

    Judged items up to k, less the hits.

    Source: trec_eval's num_nonrel_judged_ret, as a mean over users.
    """
    judged = batch.judged
    return count(judged.where(~judged.column("is_hit")), k)


def _n_unjudged(batch: Batch, k: int | None) -> Floats:
    return np.maximum(size(batch, k, "listed") - count(batch.judged, k), 0)
