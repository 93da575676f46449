"""Tie rules against brute force over all orders."""

import math
from statistics import fmean

import numpy as np
import pytest
import reference
from generated import AVERAGED, LIST_METRICS, data_sets, requests
from hypothesis import given, settings

import rankgauge as rg

small = data_sets(repeats=False, longest=5)


def by_brute_force(wanted, scored, truth, choose):
    users = [user for user, grades in truth.items() if any(grade > 0 for grade in grades.values())]
    orders = {user: list(reference.all_orders(scored.get(user, []))) for user in users}
    return {
        key: fmean(
            choose([reference.value(name, order, truth[user], k, **more) for order in orders[user]])
            for user in users
        )
        for key, (name, k, more) in wanted.items()
    }


@pytest.mark.parametrize(
    ("ties", "names", "choose"),
    [("average", AVERAGED, fmean), ("best", LIST_METRICS, max), ("worst", LIST_METRICS, min)],
)
@settings(max_examples=25)
@given(data=small)
def test_rule_agrees_with_brute_force(ties, names, choose, data):
    scored, truth = data
    wanted = requests(names, (2, None), variants=True)
    rankings = {user: dict(pairs) for user, pairs in scored.items()}
    result = rg.evaluate(rankings, truth=truth, metrics=wanted, ties=ties)
    assert dict(result) == pytest.approx(by_brute_force(wanted, scored, truth, choose), abs=1e-12)


@given(small)
def test_the_note_gives_the_range(data):
    scored, truth = data
    wanted = requests(["ndcg"], [2])
    low, high = (by_brute_force(wanted, scored, truth, pick)["ndcg@2"] for pick in (min, max))
    rankings = {user: dict(pairs) for user, pairs in scored.items()}
    result = rg.evaluate(rankings, truth=truth, metrics=wanted)
    assert ("ties" in result.notes) == (high - low > 1e-9)
    if "ties" in result.notes:
        assert f"from {low:.4f} to {high:.4f}" in result.notes["ties"].message
        assert result.notes["ties"].warns == (high - low > 0.01 * result["ndcg@2"])


@pytest.mark.parametrize(("ties", "choose"), [("best", max), ("worst", min)])
@given(data=small)
def test_shown_items_follow_the_rule_too(ties, choose, data):
    @rg.metric("dcg_of_shown")
    def shown(batch, k):
        top = batch.shown.top(k)
        assert (top.sum(top.rank) == top.sum() * (top.sum() + 1) / 2).all()
        return top.sum(top.grade / np.log2(top.rank + 1))

    scored, truth = data
    rankings = {user: dict(pairs) for user, pairs in scored.items()}
    result = rg.evaluate(rankings, truth=truth, metrics=shown.at(3), ties=ties)
    value = by_brute_force(requests(["dcg"], [3]), scored, truth, choose)["dcg@3"]
    assert result["dcg_of_shown@3"] == pytest.approx(value)


@pytest.mark.parametrize("kind", ["scores", "factors", "blank"])
def test_a_constant_scorer_gets_the_chance_value(kind):
    n, r = 200_000, 3
    model = {
        "scores": rg.Scores(np.ones((1, n))),
        "factors": rg.Factors(np.ones((1, 2)), np.ones((n, 2))),
        "blank": rg.Factors(np.zeros((1, 2)), np.ones((n, 2))),
    }[kind]
    harmonic = math.fsum(1 / rank for rank in range(1, n + 1))
    cut = {"precision@10": r / n, "hit_rate@10": 1 - math.comb(n - r, 10) / math.comb(n, 10)}
    uncut = {
        "auc": 0.5,
        "map": ((r - 1) * n + (n - r) * harmonic) / (n * (n - 1)),
        "mrr": math.fsum(math.comb(n - j, r - 1) / j for j in range(1, n)) / math.comb(n, r),
    }
    for chance in (cut, uncut):
        result = rg.evaluate(
            model, truth=[[5, 77, 9000]], metrics=chance, ties="average", exclude_seen=False
        )
        assert dict(result) == pytest.approx(chance, rel=1e-9)
