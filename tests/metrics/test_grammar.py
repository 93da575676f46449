"""Metric names, other tools' spellings of them, and custom metrics."""

import pickle

import numpy as np
import pytest
from generated import requests

import rankgauge as rg

LISTS = {"u": ["x", "b", "new", "a"], "v": ["a"]}
TRUTH = {"u": {"a": 3, "b": 1, "c": 2, "x": 0}, "v": {"a": 1}, "w": {"a": 1}}


def evaluate(metrics, **options):
    return rg.evaluate(LISTS, truth=TRUTH, metrics=metrics, **options)


@pytest.mark.parametrize(
    ("spelling", "ours"),
    [
        ("NDCG@10", "ndcg@10"),
        ("P@5", "precision@5"),
        ("P_5", "precision@5"),
        ("R@100", "recall@100"),
        ("AP", "map"),
        ("map_cut_10", "map@10"),
        ("RR@10", "mrr@10"),
        ("recip_rank", "mrr"),
        ("ndcg_cut.10", "ndcg@10"),
        ("ndcg_at_10", "ndcg@10"),
        ("Rprec", "r_precision"),
        ("r-precision", "r_precision"),
        ("success_1", "hit_rate@1"),
        ("HitRate@3", "hit_rate@3"),
        ("f1", "f1"),
        ("F1@2", "f1@2"),
        ("set_P", "precision"),
        ("P(rel=2)@10", "precision@10:min_grade=2"),
        ("ndcg_burges@5", "ndcg@5:gain=exp"),
        ("rbp.95", "rbp:p=0.95"),
        (" map@3: Over = Capped ", "map@3:over=capped"),
    ],
)
def test_spellings_keep_their_key_and_resolve_to_ours(spelling, ours):
    result = evaluate([spelling, ours])
    assert result.definitions[spelling] == result.definitions[ours]


def test_trec_evals_lists_of_cutoffs():
    assert list(evaluate("P.1,5")) == ["P.1", "P.5"]


@pytest.mark.parametrize("like", [None, "spark", "implicit", "lenskit", "trec_eval"])
def test_definitions_parse_back_to_themselves(like):
    result = evaluate(requests(variants=True) if like is None else rg.DEFAULT_METRICS, like=like)
    again = evaluate(list(result.definitions.values()), like=like)
    for key, definition in result.definitions.items():
        assert (again.definitions[definition], again[definition]) == (definition, result[key])


def test_a_definition_shows_every_parameter():
    assert evaluate("ndcg@5", min_grade=2).definitions["ndcg@5"] == (
        "ndcg@5:gain=linear,discount=standard,ideal=capped,mean=users,min_grade=2,judged_only=false"
    )


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("ndcg_cut", "needs a cutoff"),
        ("P", "needs a cutoff"),
        ("ndcg@0", "should be positive"),
        ("ndcg@-1", "should be positive"),
        ("ndcg@2.5", "not a whole number"),
        ("ndcg@", "not a whole number"),
        ("ndcg@10,map", "one by one"),
        ("ndcg:gian=exp", "Did you mean gain"),
        ("ndcg:gain=square", r"binary\|linear\|exp"),
        ("ndcg:gain=exp,gain=exp", "twice"),
        ("mrr:mean=pooled", 'no parameter "mean"'),
        ("rbp:p=1", "between 0 and 1"),
        ("map:min_grade=nan", "from 0 up"),
        ("", "Cannot read"),
        ([], "empty"),
        ([len], "not a metric"),
    ],
)
def test_bad_metrics(metric, words):
    with pytest.raises(rg.ConfigError, match=words):
        evaluate(metric)


@rg.metric("mean_rank", higher_is_better=False)
def mean_rank(batch, k):
    top = batch.shown.top(k)
    return top.where(top.grade == 0).sum(1) + batch.hits.top(k).sum() / batch.n_listed


def test_a_custom_metric_has_cutoffs_and_per_user_values_and_pickles():
    evaluator = rg.Evaluator(truth=TRUTH, metrics=[mean_rank.at(2), mean_rank, "mrr"])
    table = pickle.loads(pickle.dumps(evaluator)).evaluate(LISTS).per_user()
    assert table["mean_rank@2"].tolist() == [1.25, 1, 0]
    assert table["mean_rank"].tolist() == [2.5, 1, 0]
    assert "mean_rank" not in rg.metrics()


def test_the_views_that_custom_metrics_may_rely_on():
    seen = {}

    @rg.metric("spy")
    def spy(batch, k):
        for name in ("hits", "ideal", "judged", "shown"):
            view = getattr(batch, name)
            seen[name] = list(zip(view.rank.tolist(), view.grade.tolist(), strict=True))
        seen["sizes"] = batch.n_relevant.tolist(), batch.n_listed.tolist()
        with pytest.raises(ValueError, match="read-only"):
            batch.hits.rank[0] = 0
        return batch.hits.sum()

    evaluate(spy, only=["u"])
    assert seen == {
        "hits": [(2, 1), (4, 3)],
        "ideal": [(1, 3), (2, 2), (3, 1)],
        "judged": [(1, 0), (2, 1), (4, 3)],
        "shown": [(1, 0), (2, 1), (3, 0), (4, 3)],
        "sizes": ([3], [4]),
    }


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda batch, k: 0.5, "one number for each"),
        (lambda batch, k: batch.hits.sum() * np.nan, 'NaN or infinite for user "u"'),
        (lambda batch, k: batch.hits.sum(batch.shown.rank), "one value per item"),
    ],
)
def test_a_faulty_custom_metric_is_named(formula, words):
    with pytest.raises(rg.ConfigError, match=words):
        evaluate(rg.metric("mine")(formula))
