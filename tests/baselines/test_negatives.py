"""Negatives that are drawn or given."""

import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import reference
from scipy.sparse import csr_matrix
from scipy.stats import chisquare

import rankgauge as rg


@pytest.fixture
def pools(lists_of):
    def pools(model, negatives, **options):
        table = rg.top_k(model, k=10**6, candidates=negatives, **options)
        return {user: set(items) for user, items in lists_of(table).items()}

    return pools


@pytest.mark.parametrize(("n", "by"), [(5, "uniform"), (25, "uniform"), (4, "popularity")])
def test_a_pool_is_the_relevant_items_and_n_others(world, pools, n, by):
    drawn = pools(world.model, rg.Negatives(n, by=by), **world.inputs)
    in_train = {item for items in world.train.values() for item in items}
    for user in world.users:
        negatives = drawn[user] - set(world.relevant(user))
        assert len(negatives) == n == len(drawn[user]) - len(world.relevant(user))
        assert negatives <= set(world.negatives(user))
        assert by == "uniform" or negatives <= in_train
    lists = {user: reference.ordered(world.scored(user, drawn[user])) for user in world.users}
    result = rg.evaluate(world.model, **world.inputs, candidates=rg.Negatives(n, by=by))
    assert result["ndcg@10"] == pytest.approx(reference.mean("ndcg", lists, world.truth, 10))


def test_a_draw_depends_on_the_seed_and_the_user_alone(world, pools):
    five = rg.Negatives(5)
    drawn = pools(world.model, five, **world.inputs)
    other = rg.Scores(-world.scores, user_ids=world.users[::-1], item_ids=world.items[::-1])
    assert pools(other, five, **world.inputs) == drawn
    assert pools(other, five, **world.inputs, only=["u7"]) == {"u7": drawn["u7"]}
    again = pools(world.model, rg.Negatives(5, seed=1), **world.inputs)
    assert all(again[user] != drawn[user] for user in world.users)


def test_a_seed_draws_the_same_in_every_release(pools):
    model, options = rg.Scores(np.zeros((1, 1000))), {"truth": [[0]], "exclude_seen": False}
    assert pools(model, rg.Negatives(3), **options) == {0: {0, 195, 229, 911}}


@pytest.mark.parametrize(
    "counts",
    [None, [1, 2, 3, 6], [1, 1, 2, 400]],  # the last is too lopsided for draws with replacement
)
def test_each_set_is_as_likely_as_in_successive_draws(pools, counts):
    n, weights = 3000, np.array(counts or [1] * 4)
    train = {n + at: np.flatnonzero(weights > at).tolist() for at in range(weights.max())}
    model = rg.Scores(np.zeros((n, 6)), user_ids=range(n))
    truth = {user: [4] for user in range(n)}
    train |= {user: [5] for user in range(n)}
    negatives = rg.Negatives(2, by="popularity" if counts else "uniform")
    drawn = Counter(map(frozenset, pools(model, negatives, truth=truth, train=train).values()))
    p = weights / weights.sum()
    pairs = list(combinations(range(4), 2))
    chances = np.array([p[a] * p[b] * (1 / (1 - p[a]) + 1 / (1 - p[b])) for a, b in pairs])
    seen = np.array([drawn[frozenset([*pair, 4])] for pair in pairs])
    assert seen.sum() == n
    common = n * chances > 5
    assert (
        chisquare(seen[common], chances[common] / chances[common].sum() * seen[common].sum())[1]
        > 0.01
    )
    assert seen[~common].sum() <= 2


def test_given_negatives_in_every_form():
    model = rg.Scores([[5, 4, 3, 2, 1], [1, 2, 3, 4, 5]])
    rows = pd.DataFrame({"user": [0, 0, 0, 1, 1], "item": [0, 1, 4, 2, 0]})
    forms = [
        [[0, 1, 4], [2, 0]],
        {0: {0, 1, 4}, 1: {2, 0}},
        rows,
        rows.rename(columns={"item": "neg_item_id"}),
        pd.DataFrame({"user": [0, 1], "item": [3, 2], "negatives": [[0, 1, 4], [2, 0]]}),
        pd.DataFrame({"user": [0, 1], "negatives": [[0, 1, 4], [2, 0]]}),
        csr_matrix((np.ones(5), (rows["user"], rows["item"]))),
    ]
    for form in forms:
        options = {"train": [[0], [4]], "candidates": rg.Negatives(form), "metrics": "mrr"}
        result = rg.evaluate(model, truth=[[3], [2]], **options)
        # User 0 has seen item 0, and user 1's relevant item was given as a negative too.
        assert result.per_user()["mrr"].tolist() == [1 / 2, 1]
        assert result.notes["seen_negatives"].count == 1
        assert "outside_candidates" not in result.notes


def test_a_baseline_does_not_take_miswritten_negatives_for_unpopular_items():
    options = {"truth": {"ann": ["a"]}, "train": {"ann": [], "bob": [*"abcdefghij", "007"]}}
    with pytest.warns(rg.DataWarning, match="leading zeros"):
        rg.evaluate(rg.Popular(), candidates=rg.Negatives({"ann": ["b", 7]}), **options)
    with pytest.raises(rg.InputError, match="no item in common"):
        rg.evaluate(rg.Popular(), candidates=rg.Negatives({"ann": ["x", "y"]}), **options)


def test_a_user_without_negatives_does_not_get_a_perfect_score():
    given = rg.Negatives({0: [0], 1: [9]})
    with pytest.warns(rg.DataWarning, match="2 users have no negative"):
        result = rg.evaluate(
            rg.Scores(np.eye(3)),
            truth=[[1]] * 3,
            exclude_seen=False,
            candidates=given,
            metrics="mrr",
        )
    assert result.per_user()["mrr"].tolist() == [1 / 2, 0, 0]
    assert result.notes["unknown_negatives"].warns


@pytest.mark.parametrize(
    "negatives", [rg.Negatives(3), rg.Negatives(3, expected=True), rg.Negatives({"u0": ["i1"]})]
)
def test_every_result_has_the_note_and_keeps_it(world, negatives):
    evaluator = pickle.loads(pickle.dumps(rg.Evaluator(**world.inputs, candidates=negatives)))
    result = pickle.loads(pickle.dumps(evaluator.evaluate(world.model)))
    assert "can reverse an order of systems" in result.notes["sampled"].message
    assert not result.notes["sampled"].warns
    assert all("sampled" in part.notes for part in result.by("history").values())
    assert "sampled" not in rg.evaluate(world.model, **world.inputs).notes


def test_compare_never_mixes_protocols(world):
    def result(candidates, model=world.model):
        return rg.evaluate(model, **world.inputs, candidates=candidates)

    ours = result(rg.Negatives(3))
    others = [None, rg.Negatives(4), rg.Negatives(3, seed=1), rg.Negatives(3, expected=True)]
    for other in [*others, rg.Negatives(3, by="popularity"), rg.Negatives(world.train)]:
        with pytest.raises(rg.Error, match="3 uniform, seed 0"):
            rg.compare({"a": ours, "b": result(other)})
    assert rg.compare({"a": ours, "b": result(rg.Negatives(3))})["b", "mrr@10"].difference == 0
    with pytest.warns(rg.DataWarning, match="candidates"):  # it lacks the items that train does
        rg.compare({"a": ours, "b": result(rg.Negatives(3), rg.Popular())})


@pytest.mark.parametrize("given", [False, True])
def test_shards_join_to_the_whole(world, given):
    def result(users):
        truth = {user: world.truth[user] for user in users}
        negatives = rg.Negatives(
            {user: world.negatives(user)[:4] for user in users} if given else 4
        )
        return rg.evaluate(world.model, truth=truth, train=world.train, candidates=negatives)

    joined = rg.Result.concat([result(world.users[:5]), result(world.users[5:])])
    comparison = rg.compare({"whole": result(world.users), "joined": joined})
    assert comparison["joined", "ndcg@10"].difference == 0


def test_with_cases_a_pool_has_its_own_truth_and_its_users_draw(world):
    rows = [(user, s, world.negatives(user)[s]) for user in world.users for s in range(2)]
    truth = pd.DataFrame(rows, columns=["user", "session", "item"])
    options = {"truth": truth, "train": world.train, "case": "session"}
    table = rg.top_k(world.model, k=99, candidates=rg.Negatives(5), **options).to_pandas()
    pools = table.groupby(["user", "case"])["item"].agg(set)
    for user, session, item in rows:
        assert len(pools[user, session]) == 6 and item in pools[user, session]
        assert not pools[user, session] & set(world.train[user])
        assert len(pools[user, 0] & pools[user, 1]) >= 4
    expected = rg.Negatives(5, expected=True)
    together = rg.evaluate(world.model, candidates=expected, **options).per_user()
    second = truth[truth["session"] == 1][["user", "item"]]
    alone = rg.evaluate(
        world.model, candidates=expected, truth=second, train=world.train
    ).per_user()
    assert together["ndcg@10"][together["case"] == 1].tolist() == alone["ndcg@10"].tolist()


@pytest.mark.parametrize("negatives", [None, rg.Negatives(3), rg.Negatives(3, expected=True)])
def test_a_function_meets_cases_in_any_order_of_users(negatives):
    scores, asked = np.random.default_rng(0).random((4, 12)), []
    truth = pd.DataFrame({"user": [3, 0, 3, 1, 0], "s": [1, 1, 2, 1, 2], "item": [1, 2, 3, 4, 5]})
    options = {"truth": truth, "case": "s", "exclude_seen": False, "candidates": negatives}
    function = rg.Scores(lambda rows: asked.extend(rows) or scores[rows])
    by_matrix = rg.evaluate(rg.Scores(scores), **options).per_user()
    assert rg.evaluate(function, **options).per_user() == by_matrix
    assert asked == [0, 1, 3]


@pytest.mark.parametrize("expected", [False, True])
def test_fewer_items_than_negatives(expected):
    options = {"truth": [[0], [1]], "train": [[], [2, 3]]}
    with pytest.raises(rg.InputError, match=r"fewer items than negatives: 3 .* user 1 has 2 left"):
        rg.evaluate(
            rg.Scores(np.eye(2, 5)), candidates=rg.Negatives(3, expected=expected), **options
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"n": n}, "whole number from 1") for n in (0, -1, 2.5, True, None)),
        ({"n": 5, "by": "popular"}, "Did you mean popularity"),
        ({"n": 5, "seed": -1}, "seed is -1"),
        ({"n": 5, "expected": "yes"}, "True or False"),
        ({"n": 5, "by": "popularity", "expected": True}, "uniform draws alone"),
        ({"n": [[1]], "expected": True}, "negatives that are drawn"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(rg.ConfigError, match=message):
        rg.Negatives(arguments.pop("n"), **arguments)


def test_bad_uses(world):
    with pytest.raises(rg.ConfigError, match="lists have only their own"):
        rg.evaluate(world.train, truth=world.truth, candidates=rg.Negatives(3))
    with pytest.raises(rg.ConfigError, match="pass train"):
        rg.evaluate(world.model, truth=world.truth, candidates=rg.Negatives(3, by="popularity"))
    with pytest.raises(rg.InputError, match="negatives is empty"):
        rg.evaluate(world.model, **world.inputs, candidates=rg.Negatives({}))
    with pytest.raises(rg.InputError, match="not one list of ids"):
        rg.evaluate(world.model, **world.inputs, candidates=rg.Negatives(["i1", "i2"]))
