"""Precision at depths that each user's number of relevant items sets."""

from typing import Annotated, Literal

import numpy as np

from rankgauge._core.types import Floats, Ints
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import ENDS_TOO, Share, builtin
from rankgauge._metrics.parts import count
from rankgauge._metrics.view import earlier

Rounding = Literal["nearest", "up"]


@builtin("iprec")
def interpolated_precision(
    batch: Batch,
    k: int | None,
    *,
    recall: Annotated[float, 0, 1, ENDS_TOO] = 0.5,
    rounding: Rounding = "nearest",
) -> Floats:
    """Interpolated precision: one point of the recall-precision curve.

    The highest precision at any rank up to k by which the list has recall x R hits, or 0 if it never
    has. That number is rounded to the nearest. With rounding=up it is recall x R + 0.9, cut to a
    whole number, as in trec_eval 9.

    Source: trec_eval's iprec_at_recall.
    """
    hits = batch.hits.top(k)
    so_far = earlier(hits.user) + 1
    reached = so_far >= multiple_of(batch.n_relevant, recall, rounding)[hits.user]
    highest = np.zeros(hits.n_users)
    np.maximum.at(highest, hits.user[reached], (so_far / hits.rank)[reached])
    return highest


@builtin("11pt_avg")
def eleven_point_average(batch: Batch, k: int | None, *, rounding: Rounding = "nearest") -> Floats:
    """The recall-precision curve in one number.

    The mean of iprec at the recall levels 0, 0.1, ..., 1.

    Source: trec_eval's 11pt_avg.
    """
    total = np.zeros(len(batch.n_listed))
    for tenths in range(10, -1, -1):
        total += interpolated_precision.formula(batch, k, recall=tenths / 10, rounding=rounding)
    return total / 11


@builtin("rprec_mult", averages_ties=True)
def r_precision_multiple(
    batch: Batch, k: int | None, *, times: Annotated[float, 0, 10**6] = 2
) -> Share:
    """Precision at a multiple of the rank where a perfect list would end.

    Hits up to a rank, divided by that rank, which is times x R + 0.9, cut to a whole number. A
    cutoff cuts the list first and leaves the divisor alone.

    Source: trec_eval's Rprec_mult.
    """
    rank = multiple_of(batch.n_relevant, times, "up")
    return Share(count(batch.hits, rank if k is None else np.minimum(rank, k)), rank)


def multiple_of(n_relevant: Ints, factor: float, rounding: Rounding) -> Ints:
    whole: Ints = (factor * n_relevant + (0.9 if rounding == "up" else 0.5)).astype(np.int64)
    return whole
