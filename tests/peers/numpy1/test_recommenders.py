"""The pandas metrics of Recommenders."""

from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

COLUMNS = {
    "col_user": "user_id",
    "col_item": "item_id",
    "col_prediction": "score",
    "col_rating": "relevance",
}


@every_seed
def test_every_metric(seed):
    module = tool("recommenders.evaluation.python_evaluation")
    functions = {
        "precision@{}": module.precision_at_k,
        "recall@{}": module.recall_at_k,
        "map@{}": module.map_at_k,
        "map@{}:over=relevant": module.map,
        "ndcg@{}": module.ndcg_at_k,
    }
    rankings, truth = sample(seed).tables()
    theirs = {
        ours.format(k): function(truth, rankings, k=k, **COLUMNS)
        for ours, function in functions.items()
        for k in CUTOFFS
    }
    assert_agrees(theirs, rankings, truth, like="recommenders")
