"""Metrics that hold a list's gain so far against the ideal list's, at several ranks."""

import numpy as np

from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch, paired
from rankgauge._metrics.metric import Share, builtin, ratio
from rankgauge._metrics.parts import DISCOUNTS, Gain, at_rank, gain_of, running, size
from rankgauge._metrics.view import View, earlier, starts_of


@builtin("ndcg_rel", rewards_hits=False)
def ndcg_at_hits(batch: Batch, k: int | None) -> Share:
    """nDCG at the rank of each relevant item, as average precision takes precision there.

    The sum of nDCG at the rank of each hit up to k, divided by R. A relevant item that was missed
    adds the list's dcg over that of the whole ideal list.

    Source: trec_eval's ndcg_rel.
    """
    hits, ideal = batch.hits.top(k), batch.ideal
    at_hits = hits.sum(_ndcg_at(hits, ideal, hits.user, hits.rank))
    at_end = ratio(hits.sum(_discounted(hits)), ideal.sum(_discounted(ideal)))
    return Share(at_hits + (batch.n_relevant - hits.sum()) * at_end, batch.n_relevant)


@builtin("rndcg")
def ndcg_at_levels(batch: Batch, k: int | None) -> Floats:
    """nDCG at the ranks where the ideal list steps down to a lower grade.

    The mean of nDCG at the last rank of each grade of the ideal list, and at the end of the list if
    that lies two ranks or more past R. A cutoff cuts the list first.

    Source: trec_eval's Rndcg.
    """
    hits, ideal = batch.hits.top(k), batch.ideal
    is_last = np.zeros(len(ideal.user), bool)
    is_last[starts_of(ideal.user, ideal.grade.view(np.int64)) - 1] = True
    steps = ideal.where(is_last)
    has_end = size(batch, k, "listed") > batch.n_relevant + 1
    at_steps = steps.sum(_ndcg_at(hits, ideal, steps.user, steps.rank))
    at_end = ratio(hits.sum(_discounted(hits)), ideal.sum(_discounted(ideal)))
    return ratio(at_steps + has_end * at_end, steps.sum() + has_end)


@builtin("normalized_gain")
def normalized_gain(batch: Batch, k: int | None, *, gain: Gain = "linear") -> Share:
    """The share of all gain that was found, each hit discounted by the gain missed above it.

    A hit up to k earns its gain / log2(2 + the ideal list's gain up to that rank - the list's own),
    where each rank of the ideal list, even past its end, counts as at least 1. The sum is divided
    by the gain of all relevant items.

    Source: trec_eval's G.
    """
    whole = batch.ideal.sum(gain_of(batch.ideal.grade, gain))
    return Share(batch.hits.top(k).sum(normalized_gain_terms(batch, k, gain)), whole)


def normalized_gain_terms(batch: Batch, k: int | None, gain: Gain) -> Floats:
    hits, ideal = batch.hits.top(k), batch.ideal
    gains, best = gain_of(hits.grade, gain), gain_of(ideal.grade, gain)
    due = hits.rank + _up_to(ideal, np.maximum(best - 1, 0), hits.user, hits.rank)
    missed = due - running(np.add, gains, earlier(hits.user))
    terms: Floats = gains / np.log2(2 + np.maximum(missed, 0))
    return terms


@builtin("binary_gain")
def binary_gain(batch: Batch, k: int | None) -> Share:
    """The share of the relevant items that was found, each discounted by the others above it.

    The sum over the hits up to k of 1 / log2(2 + the items above that are not hits), divided by R.

    Source: trec_eval's binG.
    """
    hits = batch.hits.top(k)
    return Share(hits.sum(binary_gain_terms(hits)), batch.n_relevant)


def binary_gain_terms(hits: View) -> Floats:
    terms: Floats = 1 / np.log2(1 + hits.rank - earlier(hits.user))
    return terms


def _discounted(view: View) -> Floats:
    return view.grade * at_rank(DISCOUNTS["standard"], view.rank)


def _ndcg_at(hits: View, ideal: View, user: Ints, rank: Ints) -> Floats:
    own, best = (_up_to(view, _discounted(view), user, rank) for view in (hits, ideal))
    return ratio(own, best)


def _up_to(view: View, values: Floats, user: Ints, rank: Ints) -> Floats:
    """For each of some users and ranks, add up the values of that user's items down to that rank."""
    sums = np.append(running(np.add, values, earlier(view.user)), 0.0)
    last = np.searchsorted(paired(view.user, view.rank), paired(user, rank), side="right") - 1
    return np.where(np.append(view.user, -1)[last] == user, sums[last], 0.0)
