"""scikit-learn's ranking scores, which take a score for every item."""

from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

import rankgauge as rg


def means(scores, truth):
    metrics = tool("sklearn.metrics")
    return {
        f"{name}@{k}" if k else name: score(truth.toarray(), scores, k=k)
        for name, score in (("ndcg", metrics.ndcg_score), ("dcg", metrics.dcg_score))
        for k in (*CUTOFFS, None)
    }


@every_seed
def test_a_matrix_of_scores(seed):
    data = sample(seed)
    scores, truth = data.score_matrix(unlisted=0.0), data.truth_matrix()
    assert_agrees(
        means(scores, truth), rg.Scores(scores), truth, like="sklearn", exclude_seen=False
    )


@every_seed
def test_the_same_scores_as_dicts(seed):
    data = sample(seed)
    scores = data.score_matrix(unlisted=0.0)
    run = {user: dict(enumerate(row)) for user, row in enumerate(scores.tolist())}
    assert_agrees(means(scores, data.truth_matrix()), run, data.qrels, like="sklearn")


@every_seed
def test_auc(seed):
    data = sample(seed)
    scores, truth = data.score_matrix(unlisted=0.0), data.truth_matrix()
    relevant = truth.toarray() > 0
    usable = relevant.any(axis=1)  # any other row makes its mean NaN
    auc = tool("sklearn.metrics").roc_auc_score(relevant[usable], scores[usable], average="samples")
    assert_agrees({"auc": auc}, rg.Scores(scores), truth, like="sklearn", exclude_seen=False)
