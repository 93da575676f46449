import pytest
from generated import data_sets
from hypothesis import given, settings
from hypothesis import strategies as st

import rankgauge as rg

LISTS = {"u": ["a", "x"], "v": ["x", "b"]}


@settings(max_examples=25)
@given(data_sets(repeats=False), st.sampled_from(["ndcg@2", "precision@3", "map@2", "mrr", "rbp"]))
def test_each_value_is_that_of_like_and_the_effects_add_up(data, metric):
    rankings, truth = {user: dict(pairs) for user, pairs in data[0].items()}, data[1]
    explained = rg.explain(rankings, truth=truth, metric=metric)
    for group in explained.to_dict()["groups"]:
        effects = sum(reason["effect"] for reason in group["reasons"])
        assert explained["rankgauge"] + effects == pytest.approx(group["value"], abs=1e-9)
        for tool in group["tools"]:
            like = None if tool == "rankgauge" else tool
            value = rg.evaluate(rankings, truth=truth, metrics=metric, like=like)[metric]
            assert explained[tool] == pytest.approx(value, abs=1e-9)


def test_only_rules_that_matter_here_are_named():
    text = repr(rg.explain(LISTS, truth={"u": ["a"], "v": ["b"], "w": ["a"]}, metric="recall@1"))
    line = next(line for line in text.splitlines() if line.startswith("pytrec_eval"))
    assert line.endswith("0.5000: leaves out the 1 user without a list (+0.1667)")
    assert "grade" not in text
    assert "tied" not in text
    assert "rankgauge, spark, trec_eval" in text


def test_the_input_is_read_once():
    explained = rg.explain(
        iter(LISTS.values()), truth=iter([["a"], ["b", "c", "d"]]), metric="map@2"
    )
    assert explained["rankgauge"] == pytest.approx((1 + 1 / 6) / 2)
    assert explained["kaggle"] == pytest.approx((1 + 1 / 4) / 2)
    assert "sklearn" not in explained


def test_a_model_is_explained_too():
    explained = rg.explain(rg.Scores([[1, 1]]), truth=[[0]], metric="ndcg@1", exclude_seen=False)
    assert (explained["rankgauge"], explained["irspack"], explained["sklearn"]) == (0, 1, 0.5)


def test_a_metric_that_leaves_a_user_out_has_nan_there():
    truth = {"u": ["a"], "w": ["a"]}
    result = rg.evaluate(LISTS, truth=truth, metrics=["recall@1", "ndcg@1"], like="recommenders")
    assert dict(result) == {"recall@1": 1, "ndcg@1": 0.5}
    assert result.users.tolist() == ["u", "w"]
    assert str(result.per_user()["recall@1"].tolist()) == "[1.0, nan]"
    assert "left out, except in ndcg@1" in result.notes["no_ranking"].message


def test_an_option_beside_a_preset_wins():
    truth = {"u": {"a": 1, "x": 3}, "w": ["a"]}
    result = rg.evaluate(
        LISTS, truth=truth, metrics=["ndcg@1", "ndcg@1:gain=linear"], like="spark", no_truth="skip"
    )
    assert list(result.values()) == pytest.approx([1 / 2, 1 / 6])


def test_without_a_user_there_is_nothing_to_explain():
    with pytest.raises(rg.InputError, match="None of the users"):
        rg.explain(LISTS, truth={"u": {"a": 1}, "v": {"b": 0}}, metric="err", only=["v"])
