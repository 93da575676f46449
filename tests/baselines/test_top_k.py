"""top_k gives the lists that evaluate scores."""

import numpy as np
import pandas as pd
import pytest
import reference

import rankgauge as rg


@pytest.mark.parametrize("ties", ["id", "input"])
@pytest.mark.parametrize("k", [1, 4, 10**30])
def test_against_a_plain_sort(world, lists_of, ties, k):
    table = rg.top_k(world.model, k=k, train=world.train, ties=ties)
    expected = {
        user: reference.ordered(world.scored(user, world.unseen(user)), ties)[:k]
        for user in world.users
    }
    assert lists_of(table) == expected
    assert list(table) == ["user", "item", "rank", "score"]
    rows = [(user, item) for user, items in expected.items() for item in items]
    assert table["rank"].tolist() == [expected[user].index(item) + 1 for user, item in rows]
    assert table["score"].tolist() == [world.scored(user, [item])[0][1] for user, item in rows]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exclude_seen": False},
        {"candidates": [f"i{at}" for at in range(0, 30, 2)]},
        {"candidates": {f"u{at}": ["i1", "i2", "i3", "i10", "i20", "i21"] for at in range(9)}},
        {"candidates": rg.Negatives(4)},
        {"padding": "i9"},
        {"only": ["u5", "u2"]},
        {"like": "implicit"},
        {"like": "trec_eval"},
    ],
)
def test_its_lists_score_what_the_model_does(world, options):
    random = np.random.default_rng(0)
    vectors = random.integers(-1, 2, (12, 3)), random.integers(-1, 2, (30, 3))
    factors = rg.Factors(*vectors, user_ids=world.users, item_ids=world.items)
    shared = world.inputs | {"metrics": ["ndcg@4", "precision@2", "map@4"]}
    for_lists = {name: value for name, value in options.items() if name != "candidates"}
    for model in world.model, factors, rg.Popular(), rg.Random():
        table = rg.top_k(model, k=4, **world.inputs, **options)
        listed = rg.evaluate(table, **shared, **for_lists)
        assert listed.per_user() == rg.evaluate(model, **shared, **options).per_user()


def test_as_truth_every_listed_item_is_relevant_whatever_its_score():
    exact = rg.top_k(rg.Scores([[-1, -2, -3], [0, -np.inf, 1]]), k=2, exclude_seen=False)
    result = rg.evaluate(np.array([[1, 2], [0, 2]]), truth=exact, metrics="recall@2")
    assert result["recall@2"] == 3 / 4 and not any(note.warns for note in result.notes.values())
    graded = rg.evaluate([[0], [2]], truth=exact, metrics="dcg", grades="score", no_relevant="zero")
    assert graded["dcg"] == 1 / 2


def test_a_truth_deeper_than_the_cutoff_warns():
    model = rg.Scores([[4, 3, 2, 1]])
    deep, even = (rg.top_k(model, k=k, exclude_seen=False) for k in (4, 2))
    with pytest.warns(rg.DataWarning, match='4 ranked items.*"recall@2".*k=2'):
        assert rg.evaluate([[0, 1]], truth=deep, metrics="recall@2")["recall@2"] == 2 / 4
    for truth, recall in (even, 1), (deep.to_pandas()[["user", "item"]], 2 / 4):
        result = rg.evaluate([[0, 1]], truth=truth, metrics="recall@2")
        assert (result["recall@2"], "deep_truth" in result.notes) == (recall, False)


def test_it_follows_the_options_that_change_a_models_lists():
    model, options = rg.Scores([[4, 3, 2, 1]] * 2), {"k": 2, "exclude_seen": False}
    assert rg.top_k(model, like="beir", **options)["item"].tolist() == [1, 2, 0, 2]
    documents = rg.top_k(model, item_map={0: "a", 1: "a", 2: "b", 3: "c"}, only=[0], **options)
    assert documents["item"].tolist() == ["a", "b"] and documents["score"].tolist() == [4, 2]


def test_a_documents_score_is_that_of_its_best_chunk_as_people_know_it():
    model = rg.Embeddings([[1.0, 0.0]], [[1.0, 1.0], [1.0, 3.0], [5.0, 0.0]], similarity="l2")
    of_chunks = rg.top_k(model)["score"].tolist()
    assert rg.top_k(model, item_map=["a", "a", "b"])["score"].tolist() == of_chunks[::2]


def test_it_gives_candidates_for_a_second_stage(world, lists_of):
    first = rg.top_k(rg.Popular(), k=3, **world.inputs)
    second = lists_of(rg.top_k(world.model, train=world.train, candidates=first))
    assert {u: set(x) for u, x in second.items()} == {u: set(x) for u, x in lists_of(first).items()}


def test_whose_lists_it_gives(world, lists_of):
    def users(model=world.model, **options):
        return list(lists_of(rg.top_k(model, exclude_seen=False, **options)))

    assert users() == world.users
    assert users(only=["u3", "u1"]) == ["u3", "u1"]
    assert users(truth={"u2": ["i0"], "u0": []}) == ["u2", "u0"]
    assert users(rg.Scores(np.eye(2)), users=["b", "a"]) == ["b", "a"]
    assert users(rg.Scores(lambda rows: np.eye(9)[rows]), only=[7]) == [7]
    with pytest.warns(rg.DataWarning, match="1 user has no list"):
        assert users(only=["u3", "nobody"]) == ["u3"]
    assert users(only=["nobody"], train=world.train, fallback=rg.Popular()) == ["nobody"]


def test_train_that_is_written_otherwise_warns():
    model = rg.Scores([[2, 1]], user_ids=["ann"], item_ids=["007", "008"])
    with pytest.warns(rg.DataWarning, match="leading zeros"):
        rg.top_k(model, train={"ann": [7, "008"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"k": k}, "whole number from 1") for k in (0, 1.5, "10", None)),
        ({"train": None}, "pass train"),
        ({"train": {"x": ["i1"]}}, "no user in common"),
        ({"only": ["x"]}, "no user in common"),
        ({"truth": {"x": ["i1"]}, "train": None, "exclude_seen": False}, "no user in common"),
        ({"ties": "average"}, "no one list"),
        ({"candidates": rg.Negatives(3)}, "pass truth="),
        ({"candidates": rg.Negatives(3, expected=True)}, "leave out expected"),
        ({"case": "session"}, "pass truth="),
        ({"users": ["a"]}, "names its own users"),
        ({"metrics": "mrr"}, "Unknown option"),
    ],
)
def test_bad_requests(world, options, message):
    with pytest.raises(rg.Error, match=message):
        rg.top_k(world.model, **{"train": world.train} | options)


def test_bad_models():
    with pytest.raises(rg.InputError, match="takes a model"):
        rg.top_k([[1, 2]])
    with pytest.raises(rg.InputError, match="NaN for user 0, item 1"):
        rg.top_k(rg.Scores([[1, np.nan]]), exclude_seen=False)
    with pytest.raises(rg.ConfigError, match="how many users"):
        rg.top_k(rg.Scores(lambda rows: np.eye(2)[rows]), exclude_seen=False)


def test_cases_without_a_list_are_not_counted_as_users():
    truth = pd.DataFrame({"user": ["ann", "new", "new"], "visit": [1, 1, 2], "item": "a"})
    model = rg.Scores([[1.0]], user_ids=["ann"], item_ids=["a"])
    given = {"truth": truth, "case": "visit", "exclude_seen": False}
    with pytest.warns(rg.DataWarning, match="2 cases have no list"):
        rg.top_k(model, **given)
    result = rg.evaluate(model, fallback=rg.Popular(), train={"ann": ["a"]}, **given)
    assert result.inputs["fallback"] == "Popular(), 2 cases"
