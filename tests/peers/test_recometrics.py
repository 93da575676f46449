"""recometrics, which scores factors. It gives NaN for users it leaves out, and pandas skips it."""

from peers.sample import assert_agrees, every_seed, factors_and_train, sample, tool

import rankgauge as rg

CUTOFFS = (1, 3, 10, 25)  # it leaves out a user who has no more than k items to rank
COLUMNS = {
    "precision@{}": "P@{}",
    "precision@{}:over=capped": "TP@{}",
    "recall@{}": "R@{}",
    "map@{}": "AP@{}",
    "map@{}:over=capped": "TAP@{}",
    "ndcg@{}": "NDCG@{}",
    "hit_rate@{}": "Hit@{}",
    "mrr@{}": "RR@{}",
    "auc": "ROC_AUC",
    "map": "PR_AUC",
}


@every_seed
def test_every_metric(seed):
    truth = sample(seed).truth_matrix()
    users, items, train = factors_and_train(seed, truth)
    theirs = {}
    for k in CUTOFFS:
        per_user = tool("recometrics").calc_reco_metrics(
            train, truth.copy(), users, items, k=k, all_metrics=True, nthreads=1
        )
        theirs |= {
            ours.format(k): per_user[name.format(k)].mean() for ours, name in COLUMNS.items()
        }
    model = rg.Factors(users, items)
    assert_agrees(theirs, model, truth, like="recometrics", train=train)
