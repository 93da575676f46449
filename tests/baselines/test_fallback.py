"""fallback=, against lists that were filled by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import rankgauge as rg

METRICS = ["ndcg@5", "mrr@5", "coverage@5"]


@pytest.fixture
def popular(world, lists_of):
    return lists_of(rg.top_k(rg.Popular(), k=5, **world.inputs))


def test_it_serves_absent_users_and_empty_lists_alone(world, popular):
    own = {"u0": ["i1"], "u1": world.relevant("u1")}
    lists = own | {"u2": [], "u3": [None], "u4": ["pad"]}
    options = world.inputs | {"metrics": METRICS, "padding": "pad"}
    result = rg.evaluate(lists, fallback=rg.Popular(), **options)
    by_hand = rg.evaluate(popular | own, **options)
    assert result.per_user() == by_hand.per_user() and dict(result) == dict(by_hand)
    assert "no_ranking" not in result.notes
    assert result.notes["fallback"].count == 10
    assert result.notes["fallback"].message.startswith("10 of 12 users had no list")
    assert "fallback" not in rg.evaluate(popular, fallback=rg.Popular(), **options).notes


def test_it_serves_users_whom_a_model_lacks(world, popular, lists_of):
    model = rg.Scores(world.scores[:4], user_ids=world.users[:4], item_ids=world.items)
    filled = popular | lists_of(rg.top_k(model, k=5, **world.inputs))
    options = world.inputs | {"fallback": rg.Popular()}
    result = rg.evaluate(model, metrics=METRICS, no_ranking="error", **options)
    assert dict(result) == dict(rg.evaluate(filled, metrics=METRICS, **world.inputs))
    assert list(lists_of(rg.top_k(model, k=5, **options)).items()) == list(filled.items())


def test_it_serves_users_without_neighbours():
    from implicit.nearest_neighbours import CosineRecommender

    train = csr_matrix([[1.0, 1, 0], [0, 1, 1], [0, 1, 0], [0, 0, 0]])
    model = CosineRecommender()
    with pytest.warns(Warning, match="CSR"):
        model.fit(train, show_progress=False)
    options = {"truth": [[2], [0], [0], [1]], "train": train, "fallback": rg.Popular()}
    result = rg.evaluate(model, **options, metrics="hits@1")
    assert result.notes["fallback"].count == 1 and result.per_user()["hits@1"][3] == 1


def test_users_whom_the_fallback_lacks_too_have_no_list(world):
    second = rg.Scores(world.scores[:4], user_ids=world.users[:4], item_ids=world.items)
    notes = rg.evaluate({"u0": ["i1"]}, fallback=second, **world.inputs).notes
    assert (notes["fallback"].count, notes["no_ranking"].count) == (3, 8)


def test_an_accumulator_can_go_on_after_a_result(world, popular):
    meter = rg.Evaluator(**world.inputs, fallback=rg.Popular(), only=world.users[:6]).accumulator()
    meter.update({"u0": ["i1"]})
    assert meter.result().notes["fallback"].count == 5
    meter.update({"u1": world.relevant("u1")})
    result = meter.result()
    assert result.notes["fallback"].count == 4 and result.per_user()["mrr@10"][1] == 1


def test_with_cases_it_serves_each_case_without_a_list():
    truth = pd.DataFrame(
        {"user": ["ann", "ann", "bob"], "visit": [1, 2, 1], "item": ["z", "b", "a"]}
    )
    options = {"truth": truth, "train": {"ann": ["a"], "cy": ["a", "b"]}, "case": "visit"}
    scores = rg.Scores([[2, 1], [2, 1]], user_ids=["ann", "bob"], item_ids=["a", "b"])
    for fallback in rg.Popular(), scores:
        result = rg.evaluate(truth[:1], fallback=fallback, metrics="mrr", **options)
        assert result["mrr"] == 1 and "2 of 3 cases" in result.notes["fallback"].message


def test_compare_and_explain_take_it(world, popular):
    options = world.inputs | {"fallback": rg.Popular()}
    systems = {"all": rg.Popular(), "one": {"u0": popular["u0"]}}
    assert rg.compare(systems, metrics="ndcg@5", **options)["one", "ndcg@5"].difference == 0
    values = rg.explain(systems["one"], metric="recall@5", **options)
    assert (
        values["rankgauge"] == rg.evaluate(popular, **world.inputs, metrics="recall@5")["recall@5"]
    )


def test_errors_name_the_fallback(world):
    lists = {user: ["i0"] for user in world.users}  # even when nobody needs it
    with pytest.raises(rg.ConfigError, match=r"In the fallback: .* pass train"):
        rg.evaluate(lists, truth=world.truth, fallback=rg.Popular())
    for other in ["i0", "i1"], "popular":
        with pytest.raises(rg.ConfigError, match="must be a model"):
            rg.evaluate(lists, truth=world.truth, fallback=other)
    broken = rg.Scores(world.scores * np.nan, user_ids=world.users, item_ids=world.items)
    with pytest.raises(rg.InputError, match="In the fallback: The score is NaN"):
        rg.evaluate({"u0": ["i0"]}, **world.inputs, fallback=broken)
