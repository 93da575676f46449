"""Every metric against the plain loops, and what must hold for all of them."""

import math
import random

import numpy as np
import pandas as pd
import pytest
import reference
from generated import (
    AVERAGED,
    LIST_METRICS,
    batches_of,
    data_sets,
    expected,
    in_order,
    long_rows,
    requests,
)
from hypothesis import given
from hypothesis import strategies as st

import rankgauge as rg


def frame(rows, column="score"):
    return pd.DataFrame(rows, columns=["user", "item", column], dtype=object)


def test_every_metric_of_hits_has_a_reference():
    beyond = {"novelty", "popularity", "serendipity", "diversity", "calibration"}
    beyond |= {"coverage", "gini", "entropy", "personalization"}
    assert set(rg.metrics()) == set(reference.FORMULAS) | beyond


@given(data_sets(), st.sampled_from(["id", "input"]))
def test_metrics_and_variants_agree_with_the_reference(data, ties):
    scored, truth = data
    wanted = requests(variants=True)
    result = rg.evaluate(frame(long_rows(scored)), truth=truth, metrics=wanted, ties=ties)
    assert dict(result) == expected(wanted, in_order(scored, ties), truth)


@given(data_sets(), st.randoms())
def test_empty_slots_hold_their_rank(data, rng):
    scored, truth = data
    lists = {
        user: [None if rng.random() < 0.3 else item for item in items]
        for user, items in in_order(scored).items()
    }
    wanted = requests()
    assert dict(rg.evaluate(lists, truth=truth, metrics=wanted)) == expected(wanted, lists, truth)


@pytest.mark.parametrize("seed", range(3))
def test_long_lists_with_many_hits_and_ties(seed):
    rng = random.Random(seed)
    scored = {u: [(rng.randrange(400), rng.randrange(30)) for _ in range(300)] for u in range(4)}
    truth = {u: {rng.randrange(400): rng.randrange(4) for _ in range(70 * u + 9)} for u in range(4)}
    wanted = requests(cutoffs=(50, None))
    result = rg.evaluate(frame(long_rows(scored)), truth=truth, metrics=wanted)
    assert dict(result) == expected(wanted, in_order(scored), truth)


@given(data_sets(), st.sampled_from(["id", "average", "best", "worst"]))
def test_values_stay_in_range(data, ties):
    scored, truth = data
    names = AVERAGED if ties == "average" else LIST_METRICS
    result = rg.evaluate(frame(long_rows(scored)), truth=truth, metrics=requests(names), ties=ties)
    for key, values in result.per_user().items():
        if key != "user":
            top = math.inf if key.startswith(("hits", "dcg")) else 1 + 1e-15
            assert ((values >= 0) & (values <= top)).all(), key


@given(data_sets(), st.randoms(), st.sampled_from([2, 5, 16]), st.sampled_from(["id", "average"]))
def test_row_order_batch_size_and_threads_change_nothing(data, rng, size, ties):
    rows, grades = long_rows(data[0]), long_rows(data[1])
    options = {"metrics": requests(AVERAGED), "ties": ties}
    plain = rg.evaluate(frame(rows), truth=frame(grades, "grade"), threads=1, **options)
    with batches_of(size):
        split = rg.evaluate(frame(rows), truth=frame(grades, "grade"), threads=3, **options)
        rng.shuffle(rows)
        rng.shuffle(grades)
        mixed = rg.evaluate(frame(rows), truth=frame(grades, "grade"), threads=2, **options)
    assert dict(plain) == dict(split) == dict(mixed)
    assert plain.notes == split.notes == mixed.notes
    assert list(plain.users) == list(split.users)


@given(data_sets(), st.integers(1, 6))
def test_shortening_a_list_never_raises_ndcg(data, length):
    lists, truth = in_order(data[0]), data[1]
    evaluator = rg.Evaluator(truth=truth, metrics=["ndcg@3", "ndcg"])
    whole = evaluator.evaluate(lists).per_user()
    short = evaluator.evaluate({user: items[:length] for user, items in lists.items()}).per_user()
    assert all((short[key] <= whole[key]).all() for key in ("ndcg@3", "ndcg"))


@given(data_sets())
def test_a_perfect_list_scores_exactly_one(data):
    truth = data[1]
    lists = {user: sorted(grades, key=grades.get, reverse=True) for user, grades in truth.items()}
    metrics = ["ndcg@2", "ndcg", "ndcg:gain=binary", "map", "mrr", "r_precision", "bpref", "recall"]
    assert set(rg.evaluate(lists, truth=truth, metrics=metrics).values()) == {1.0}


def test_a_pooled_mean_counts_users_without_a_list():
    truth = {"u": ["a", "b", "c"], "v": ["a"], "w": ["a", "b"]}
    result = rg.evaluate({"u": ["a", "b"], "v": ["x"]}, truth=truth, metrics="recall:mean=pooled")
    assert result["recall:mean=pooled"] == pytest.approx(2 / 6)
    assert result.per_user()["recall:mean=pooled"] == pytest.approx([2 / 3, 0, 0])


def test_the_mean_is_the_exact_sum_in_any_order():
    rng = np.random.default_rng(0)
    grades = rng.random(5000) * 10.0 ** rng.integers(-3, 3, 5000)
    for order in (np.arange(5000), rng.permutation(5000)):
        result = rg.evaluate([[1]] * 5000, truth=[{1: g} for g in grades[order]], metrics="dcg")
        assert result["dcg"] == math.fsum(grades) / 5000


@pytest.mark.parametrize("kind", [int, str, lambda n: f"d{n}"])
def test_a_custom_metric_sees_the_ids_as_they_were_given(kind):
    seen = {}

    @rg.metric("looks")
    def looks(batch, k):
        for name in "hits", "ideal", "judged", "shown":
            seen[name] = getattr(batch, name).top(k).items.tolist()
        return batch.hits.sum()

    truth = [{kind(7): 1, kind(8): 0, kind(9): 2}]
    rg.evaluate([[*map(kind, (8, 3, 7, 9))]], truth=truth, metrics=looks.at(3))
    expected = {"hits": [7], "ideal": [9, 7], "judged": [8, 7], "shown": [8, 3, 7]}
    assert seen == {name: [*map(kind, ids)] for name, ids in expected.items()}
