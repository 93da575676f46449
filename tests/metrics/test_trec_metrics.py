"""The rarer metrics against their plain loops, in lists and in models, under every rule for ties."""

import math
from statistics import fmean

import numpy as np
import pytest
import reference
from generated import SPECIAL, data_sets, expected, in_order, requests
from hypothesis import given, settings
from scipy.sparse import csr_matrix

import rankgauge as rg
from rankgauge._metrics.builtin import BUILTIN

WANTED = requests(SPECIAL, (2, None), variants=True) | {
    "map@2:over=hits": ("map", 2, {"over": "hits"})
}


@settings(max_examples=15)
@given(data_sets())
def test_lists_agree_with_the_reference(data):
    scored, truth = data
    lists = in_order(scored)
    assert dict(rg.evaluate(lists, truth=truth, metrics=WANTED)) == expected(WANTED, lists, truth)


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("name", SPECIAL)
def test_a_model_agrees_with_the_reference(name, k):
    """One at a time, since a model ranks no further than the metrics of the call need."""
    random = np.random.default_rng(0)
    scores = random.integers(0, 9, (12, 14)).astype(float)
    truth = {
        u: {int(i): int(random.integers(-1, 3)) for i in random.permutation(14)[:7]}
        for u in range(12)
    }
    lists = {u: reference.ordered(list(enumerate(row))) for u, row in enumerate(scores)}
    for key, request in requests([name], [k], variants=True).items():
        result = rg.evaluate(rg.Scores(scores), truth=truth, metrics=key, exclude_seen=False)
        assert dict(result) == expected({key: request}, lists, truth)


@pytest.mark.parametrize(
    ("ties", "trait", "choose"),
    [
        ("average", "averages_ties", fmean),
        ("best", "rewards_hits", max),
        ("worst", "rewards_hits", min),
    ],
)
@settings(max_examples=12)
@given(data=data_sets(repeats=False, longest=5))
def test_what_a_metric_declares_about_ties_holds(ties, trait, choose, data):
    scored, truth = data
    wanted = requests([name for name in SPECIAL if getattr(BUILTIN[name], trait)], (2, None))
    rankings = {user: dict(pairs) for user, pairs in scored.items()}
    table = rg.evaluate(rankings, truth=truth, metrics=wanted, ties=ties).per_user()
    for key, (name, k, _) in wanted.items():
        for user, ours in zip(table["user"].tolist(), table[key], strict=True):
            orders = reference.all_orders(scored.get(user, []))
            theirs = choose([reference.value(name, order, truth[user], k) for order in orders])
            assert ours == pytest.approx(theirs, abs=1e-12), key


LISTS = {"u": ["x", "y", "a"], "v": ["a"], "w": ["x"], "none": ["x"]}
TRUTH = {"u": {"a": 1}, "v": {"a": 1}, "w": {"a": 1}, "none": {"x": 0}}


def test_first_hit_is_over_the_users_who_have_one():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics=["first_hit", "first_hit@2"])
    assert dict(result) == {"first_hit": 2, "first_hit@2": 1}
    assert "first_hit leaves out 1 user; first_hit@2 leaves out 2 users" in repr(result)


def test_first_hit_without_any_hit_has_no_value():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics="first_hit", only=["w"])
    assert math.isnan(result["first_hit"])
    assert result.to_dict()["metrics"] == {"first_hit": None}
    assert "first_hit" in result.to_markdown()


def test_nothing_relevant_can_score_one(tmp_path):
    metrics = ["ndcg@3", "mrr", "hits"]
    result = rg.evaluate(LISTS, truth=TRUTH, metrics=metrics, no_relevant="one")
    assert list(result.values()) == pytest.approx([2.5 / 4, (1 / 3 + 2) / 4, 2 / 4])
    assert "they score 1, except in hits" in result.notes["no_relevant"].message
    assert "1 with nothing relevant scored 1" in repr(result)
    result.save(tmp_path / "saved")
    assert repr(rg.Result.load(tmp_path / "saved")) == repr(result)


def test_a_models_user_with_nothing_relevant_can_score_one():
    truth = csr_matrix(([1, 0], ([0, 1], [0, 0])), shape=(2, 2))
    given = {"truth": truth, "metrics": "mrr", "exclude_seen": False, "no_relevant": "one"}
    assert rg.evaluate(rg.Scores([[1, 2], [1, 2]]), **given)["mrr"] == (1 / 2 + 1) / 2


@pytest.mark.parametrize("option", ["no_ranking", "no_truth"])
def test_no_other_option_takes_one(option):
    with pytest.raises(rg.ConfigError, match=option):
        rg.evaluate(LISTS, truth=TRUTH, **{option: "one"})


def test_a_geometric_mean_has_the_interval_and_the_test_of_its_logarithms():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics=["gm_map", "gm_map:log=true"])
    assert result["gm_map"] == pytest.approx((1 / 3 * 1e-5) ** (1 / 3))
    assert result.interval("gm_map") == pytest.approx(np.exp(result.interval("gm_map:log=true")))
    with pytest.raises(rg.ConfigError, match="gm_map:log=true"):
        rg.compare({"a": result, "b": result})
    systems = {"a": LISTS, "b": LISTS | {"u": ["a"]}}
    change = rg.compare(systems, truth=TRUTH, metrics="gm_map:log=true")
    assert change.between("a", "b", "gm_map:log=true").difference == pytest.approx(math.log(3) / 3)
