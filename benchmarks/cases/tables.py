"""Rankings held as a pandas table."""

from functools import partial

import pandas as pd
from rectools.metrics import MAP, NDCG, Precision, calc_metrics

from benchmarks.data import evaluation, shuffled, workload
from benchmarks.race import Faster, Race, Side

THEIR_METRICS = {
    "precision@10": Precision(10),
    "map@100": MAP(100),
    "ndcg@10": NDCG(10, divide_by_achievable=True),
}


def pandas(scale):
    work = workload(scale)
    for order, arrange, target in (
        ("in order", dict, Faster(25, 60)),
        ("shuffled", shuffled, Faster(11, 25)),
    ):
        rankings = pd.DataFrame(arrange(work.ranked_columns()))
        truth = pd.DataFrame(arrange(work.truth_columns()))
        ours = Side(evaluation(rankings, truth))
        theirs = Side(partial(calc_metrics, THEIR_METRICS, rankings, truth))
        yield Race(f"pandas table with ranks, {order}", ours, "RecTools", theirs, target)
