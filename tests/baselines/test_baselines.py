"""Popular and Random."""

import datetime as dt
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import reference
from scipy.sparse import csr_matrix
from scipy.stats import chisquare

import rankgauge as rg

DAY = 86_400


@pytest.fixture
def log():
    rows = [("ann", "old", 0), ("bob", "old", 1), ("cy", "old", 2), ("ann", "new", 9)]
    rows += [("bob", "new", 10), ("dee", "mid", 3), *[("eve", "loop", 10)] * 5]
    table = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    return table.assign(timestamp=1_700_000_000 + DAY * table["timestamp"])


@pytest.mark.parametrize("ties", ["id", "input", "average", "best", "worst"])
def test_popular_is_the_model_whose_scores_are_the_counts(make_world, ties):
    world = make_world(1, n_users=40, n_items=12)
    counts = Counter(item for items in world.train.values() for item in items)
    items = sorted(counts)
    same = rg.Scores([[counts[x] for x in items]] * 40, user_ids=world.users, item_ids=items)
    metrics = ["ndcg@3", "map", "auc", "hit_rate@1"] + ["coverage@2"] * (ties != "average")
    ours, theirs = (
        rg.evaluate(model, **world.inputs, metrics=metrics, ties=ties)
        for model in (rg.Popular(), same)
    )
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-12)


def test_popular_against_a_plain_loop(world, lists_of):
    counts = Counter(item for items in world.train.values() for item in items)
    order = reference.ordered(list(counts.items()))
    expected = {user: [x for x in order if x not in world.train[user]][:5] for user in world.users}
    assert lists_of(rg.top_k(rg.Popular(), k=5, **world.inputs)) == expected


def test_popular_takes_no_time_for_each_item_of_each_user():
    n = 100_000  # ranking once for each user would take 10 billion scores
    at = np.arange(n)
    train = csr_matrix((np.ones(2 * n), (np.tile(at, 2), np.append(at, at % 3))))
    result = rg.evaluate(rg.Popular(), truth=(at[:, None] + 1) % 3, train=train, metrics="hits@2")
    assert result["hits@2"] == 1


def counts_of(model, train, **options):
    table = rg.top_k(model, train=train, only=["stranger"], **options)
    return dict(zip(table["item"], table["score"], strict=True))


def test_popular_counts_distinct_users_within_the_window(log, tmp_path):
    assert counts_of(rg.Popular(), log) == {"old": 3, "new": 2, "mid": 1, "loop": 1}
    log.to_csv(path := tmp_path / "train.csv", index=False)
    dated = log.assign(timestamp=pd.to_datetime(log["timestamp"], unit="s"))
    for train in log, path, dated, log.assign(timestamp=log["timestamp"] * 1000):
        for window in "7d", "168h", dt.timedelta(days=7):  # which leaves out a row 7 days before
            recent = counts_of(rg.Popular(window=window), train)
            assert recent == {"new": 2, "loop": 1, "old": 0, "mid": 0}
    renamed = log.rename(columns={"timestamp": "x"})
    assert counts_of(rg.Popular(window="8d"), renamed, columns={"time": "x"})["mid"] == 1


def test_rows_before_the_window_are_still_seen(log, lists_of):
    assert "old" not in lists_of(rg.top_k(rg.Popular(window="1d"), train=log))["cy"]


def test_an_evaluator_keeps_the_times_when_it_is_pickled(log):
    evaluator = rg.Evaluator(truth={"dee": ["new"]}, train=log, metrics="mrr")
    evaluator = pickle.loads(pickle.dumps(evaluator))
    assert evaluator.evaluate(rg.Popular(window="2d"))["mrr"] == 1
    assert evaluator.evaluate(rg.Popular())["mrr"] == 1 / 2


def test_a_window_needs_times(log):
    recent, truth = rg.Popular(window="7d"), {"ann": ["mid"]}
    for train in (
        log[["user", "item"]],
        {"ann": ["old", "mid"]},
        log.rename(columns={"timestamp": "x"}),
    ):
        with pytest.raises(rg.InputError, match="train has no time column"):
            rg.evaluate(recent, truth=truth, train=train)
    with pytest.raises(rg.InputError, match="train, row 0"):
        rg.evaluate(recent, truth=truth, train=log.assign(timestamp="soon"))
    with pytest.raises(rg.InputError, match="an iterator has only one"):
        rg.evaluate(recent, truth=truth, train=iter([log]))
    evaluator = rg.Evaluator(truth=truth, train=log)
    log.loc[len(log)] = log.loc[0]
    with pytest.raises(rg.InputError, match="train has changed"):
        evaluator.evaluate(recent)


@pytest.mark.parametrize("window", [7, "7", "1 month", "0d", ""])
def test_a_window_is_a_duration(window):
    with pytest.raises(rg.ConfigError, match="must be a duration"):
        rg.Popular(window=window)


@pytest.mark.parametrize("model", [rg.Popular(), rg.Random()])
def test_a_baseline_needs_train_and_serves_everyone(model, world):
    with pytest.raises(rg.ConfigError, match="pass train"):
        rg.evaluate(model, truth=world.truth)
    result = rg.evaluate(model, truth=world.truth | {"new": ["i0"]}, train=world.train)
    assert not {"no_ranking", "unknown_users", "unknown_items"} & set(result.notes)


def test_a_baseline_is_compared_with_rows_that_users_names():
    systems = {"popular": rg.Popular(), "rows": [["b", "a"]]}
    options = {"truth": {"ann": ["a"]}, "train": {"ann": [], "bob": ["a"]}, "users": ["ann"]}
    assert rg.compare(systems, metrics="mrr", **options)["rows", "mrr"].difference == -1 / 2


def test_users_who_are_all_new_are_served_with_a_warning():
    options = {"truth": {"new": ["b"], "too": ["a"]}, "train": {"ann": ["a", "b"], "bob": ["a"]}}
    for system, fallback in (rg.Popular(), None), ({"too": ["a"]}, rg.Popular()):
        with pytest.warns(rg.DataWarning, match="2 users in the truth, which is everyone"):
            assert rg.evaluate(system, fallback=fallback, **options)["mrr@10"] == 3 / 4
    with pytest.raises(rg.InputError, match="no user in common"):
        rg.evaluate({"too": ["a"]}, **options)
    with pytest.raises(rg.InputError, match="Popular is a class"):
        rg.evaluate(rg.Popular, **options)


def test_random_goes_by_the_seed_and_the_user(world, lists_of):
    def lists(seed=0, train=world.train, **options):
        return lists_of(rg.top_k(rg.Random(seed=seed), k=99, train=train, **options))

    items = {item for own in world.train.values() for item in own}
    first = lists()
    assert all(sorted(first[user]) == sorted(items - set(world.train[user])) for user in first)
    assert lists(train=dict(reversed(world.train.items()))) == first
    assert lists(only=["u3"]) == {"u3": first["u3"]}
    assert all(own != first[user] for user, own in lists(seed=1).items())
    result = rg.evaluate(rg.Random(), **world.inputs, metrics="map")
    assert result["map"] == pytest.approx(reference.mean("map", first, world.truth))


def test_every_random_order_is_as_likely(lists_of):
    table = rg.top_k(rg.Random(), catalog=list("abcd"), only=range(4800))
    orders = Counter(map(tuple, lists_of(table).values()))
    assert len(orders) == 24 and chisquare(list(orders.values()))[1] > 0.01


def test_cases_share_their_users_ranking_and_count_once():
    truth = pd.DataFrame({"user": ["ann"] * 2, "visit": [1, 2], "item": ["b", "c"]})
    train = {"ann": ["a"], "bob": ["a", "b", "c"], "cy": ["b"]}
    result = rg.evaluate(rg.Popular(), truth=truth, train=train, case="visit", metrics="mrr")
    assert result.per_user()["mrr"].tolist() == [1, 1 / 2]
    rows = {"train": [["a"], ["a"], ["a"], ["b"], ["b"]], "users": ["x", "x", "x", "y", "z"]}
    table = rg.top_k(rg.Popular(), **rows, case=True, exclude_seen=False, k=1)
    assert table["item"].tolist() == ["b"] * 5 and table["case"].tolist() == [0, 1, 2, 3, 4]


def test_a_window_over_plain_numbers_warns():
    train = pd.DataFrame({"user": [1, 2, 3], "item": [*"abc"], "time": [0, DAY, 9 * DAY]})
    recent, given = rg.Popular(window="7d"), {"truth": {1: ["c"], 2: ["c"]}, "train": train}
    for system, more in (
        (recent, {}),
        (rg.Scores([[1]], user_ids=[1], item_ids=["c"]), {"fallback": recent}),
    ):
        assert rg.evaluate(system, **given, **more).notes["plain_times"].warns
        with pytest.warns(rg.DataWarning, match="took them for seconds"):
            rg.top_k(system, **given, **more)
    given["train"] = train.assign(time=train.time + 1_700_000_000)
    assert "plain_times" not in rg.evaluate(recent, **given).notes
