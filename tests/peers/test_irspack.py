"""irspack's Evaluator, on a matrix of scores in which -inf means not listed."""

from peers.sample import CUTOFFS, ITEMS, assert_agrees, every_seed, factors_and_train, sample, tool

import rankgauge as rg

NAMES = {name: name for name in ("precision", "recall", "map", "ndcg")} | {"hit_rate": "hit"}


def found(scores, truth, **settings):
    evaluator = tool("irspack.evaluation").Evaluator(truth, n_threads=1, **settings)
    return evaluator.get_scores_from_score_matrix(scores, list(CUTOFFS))


def means(scores, truth, **settings):
    theirs = found(scores, truth, **settings)
    return {f"{ours}@{k}": theirs[f"{name}@{k}"] for ours, name in NAMES.items() for k in CUTOFFS}


@every_seed
def test_lists_of_any_length(seed):
    data = sample(seed)
    theirs = means(data.score_matrix(), data.truth_matrix())
    assert_agrees(theirs, data.run, data.truth_matrix(), like="irspack")


@every_seed
def test_a_matrix_of_tied_scores_without_seen_items(seed):
    data = sample(seed)
    scores, truth = data.score_matrix(unlisted=0.0), data.truth_matrix()
    *_, train = factors_and_train(seed, truth)
    theirs = means(scores, truth, masked_interactions=train)
    assert_agrees(theirs, rg.Scores(scores), truth, like="irspack", train=train)


def test_recall_with_cutoff():
    data = sample(0)
    theirs = found(data.score_matrix(), data.truth_matrix(), recall_with_cutoff=True)
    capped = {f"recall@{k}:over=listed_capped": theirs[f"recall@{k}"] for k in CUTOFFS}
    assert_agrees(capped, data.run, data.truth_matrix(), like="irspack")


@every_seed
def test_exposure(seed):
    data = sample(seed)
    theirs = found(data.score_matrix(), data.truth_matrix())
    names = {"coverage": "catalog_coverage", "gini": "gini_index"}
    shown = {f"{ours}@{k}": theirs[f"{name}@{k}"] for ours, name in names.items() for k in CUTOFFS}
    assert_agrees(shown, data.run, data.truth_matrix(), like="irspack", catalog=range(ITEMS))
