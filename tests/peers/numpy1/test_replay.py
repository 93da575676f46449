"""RePlay's metrics on pandas tables."""

import pytest
from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

NAMES = {
    "precision": "Precision",
    "recall": "Recall",
    "hit_rate": "HitRate",
    "map": "MAP",
    "mrr": "MRR",
    "ndcg": "NDCG",
}


@every_seed
@pytest.mark.parametrize("ids", [int, "item-{}".format])  # numbers and text break ties differently
def test_every_metric(seed, ids):
    module = tool("replay.metrics")
    rankings, truth = (
        table.assign(item_id=table["item_id"].map(ids)) for table in sample(seed).tables()
    )
    theirs = {}
    for ours, name in NAMES.items():
        metric = getattr(module, name)(list(CUTOFFS), query_column="user_id", rating_column="score")
        found = metric(rankings, truth)
        theirs |= {f"{ours}@{k}": found[f"{name}@{k}"] for k in CUTOFFS}
    assert_agrees(theirs, rankings, truth, like="replay")
