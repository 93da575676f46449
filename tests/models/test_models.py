"""Models against a full sort. Factors are small integers, so ties are exact and common."""

import os
import signal
import threading
import time
import tracemalloc
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import reference
from generated import AVERAGED, LIST_METRICS, expected, requests
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import rankgauge as rg
from rankgauge._core import kernels
from rankgauge._match.backends import blocks, cpu, screen

ALL = {"exclude_seen": False}


@contextmanager
def small_tiles():
    with (
        patch.multiple(cpu, TILE_USERS=2, TILE_ITEMS=4),
        patch.object(cpu.Tiles, "most_rows", property(lambda _: 4, lambda *_: None), create=True),
        patch.multiple(blocks, _CELLS=50, _MOST_CELLS=50, MANY_TARGETS=4),
    ):
        yield


def world(seed):
    """Return factors with a wide spread of norms, zero vectors among them, and their data."""
    rng = np.random.default_rng(seed)
    n_users, n_items = rng.integers(1, 9), rng.integers(2, 40)
    users = rng.integers(-1, 3, (n_users, 2)) * (rng.random((n_users, 1)) < 0.8)
    items = rng.integers(-2, 3, (n_items, 2)) * rng.choice([0, 1, 1, 2, 9], (n_items, 1))
    bias = rng.integers(-2, 3, n_items) if rng.random() < 0.4 else None

    def some(most):
        return rng.permutation(n_items)[: rng.integers(0, most)].tolist()

    truth = {u: {i: int(rng.integers(0, 4)) for i in some(7)} for u in range(n_users)}
    truth[0][1] = 2
    train = {u: some(rng.choice([3, 50])) for u in range(n_users)}
    pools = {u: some(20) for u in range(n_users)}
    return users, items, bias, truth, train, pools, [0, *some(30)]


def model_of(kind, users, items, bias, dtype=np.float32, **ids):
    scores = (users @ items.T + (0 if bias is None else bias)).astype(dtype)
    if kind == "factors":
        bias = None if bias is None else bias.astype(dtype)
        return rg.Factors(users.astype(dtype), items.astype(dtype), item_bias=bias, **ids), scores
    return rg.Scores(scores if kind == "matrix" else lambda rows: scores[rows], **ids), scores


def allowed_scores(scores, train, candidates):
    def allowed(user, item):
        pool = candidates[user] if isinstance(candidates, dict) else candidates
        return item not in train[user] and (pool is None or item in pool)

    return {
        user: [(item, float(score)) for item, score in enumerate(row) if allowed(user, item)]
        for user, row in enumerate(scores)
    }


KINDS = ["factors", "matrix", "function"]
choices = {
    "seed": st.integers(0, 10**6),
    "cutoffs": st.sampled_from([(1,), (2, 5), (100,), (3, None)]),
    "limit": st.sampled_from([None, None, "stock", "pools"]),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=80)
@given(
    ties=st.sampled_from(["id", "input"]),
    dtype=st.sampled_from([np.float16, np.float32, np.float64]),
    **choices,
)
def test_a_model_gives_the_numbers_of_a_full_sort(kind, seed, cutoffs, limit, ties, dtype):
    users, items, bias, truth, train, pools, stock = world(seed)
    model, scores = model_of(kind, users, items, bias, dtype)
    candidates = {None: None, "stock": stock, "pools": pools}[limit]
    wanted = requests(cutoffs=cutoffs) | requests(["auc"] * (None in cutoffs), [None])
    with small_tiles():
        result = rg.evaluate(
            model, truth=truth, train=train, metrics=wanted, candidates=candidates, ties=ties
        )
    scored = allowed_scores(scores, train, candidates)
    lists = {user: reference.ordered(pairs, ties) for user, pairs in scored.items()}
    assert dict(result) == expected(wanted, lists, truth)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=60)
@given(ties=st.sampled_from(["id", "average", "best", "worst"]), **choices)
def test_tie_rules_and_shown_items_are_those_of_the_scored_lists(kind, seed, cutoffs, limit, ties):
    users, items, bias, truth, train, pools, stock = world(seed)
    model, scores = model_of(kind, users, items, bias)
    candidates = {None: None, "stock": stock, "pools": pools}[limit]
    train[0] = list({0, *train[0]})
    names = AVERAGED if ties == "average" else LIST_METRICS + ["novelty", "entropy"] * (seed % 2)
    options = {"truth": truth, "train": train, "metrics": requests(names, cutoffs), "ties": ties}
    lists = {user: dict(pairs) for user, pairs in allowed_scores(scores, train, candidates).items()}
    with small_tiles():
        result = rg.evaluate(model, candidates=candidates, **options)
    of_lists = rg.evaluate(lists, **options)
    assert dict(result) == pytest.approx(dict(of_lists), abs=1e-12)
    for code in ("ties", "no_ranking", "no_truth", "no_relevant", "short_lists", "truth_in_train"):
        assert result.notes.get(code) == of_lists.notes.get(code)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_id_maps_let_tables_with_text_ids_serve(kind, seed):
    users, items, bias, truth, train, _, _ = world(seed)
    names = [f"0{item}" for item in range(len(items))]
    model, scores = model_of(
        kind, users, items, bias, item_ids=names, user_ids=[f"u{u}" for u in truth]
    )
    lists = {
        f"u{user}": reference.ordered([(names[item], score) for item, score in pairs])
        for user, pairs in allowed_scores(scores, train, None).items()
    }
    judged = {f"u{u}": {names[i]: grade for i, grade in row.items()} for u, row in truth.items()}
    judged |= {"stranger": {"01": 1}, "u0": judged["u0"] | {"new": 1}}
    seen = [(f"u{user}", names[item]) for user, row in train.items() for item in row]
    wanted = requests(cutoffs=[4])
    result = rg.evaluate(
        model, truth=judged, train=pd.DataFrame(seen, columns=["user", "item"]), metrics=wanted
    )
    assert dict(result) == expected(wanted, lists, judged)
    assert result.notes["unknown_users"].count == result.notes["unknown_items"].count == 1


def realistic(n_users=1500, n_items=6000):
    rng = np.random.default_rng(1)
    users = rng.normal(size=(n_users, 8)).astype(np.float32)
    items = (rng.normal(size=(n_items, 8)) * rng.pareto(2, (n_items, 1))).astype(np.float32)
    popular = np.argsort(-np.linalg.norm(items, axis=1))[:60]
    return users, items, rng.choice(popular, (n_users, 5)), rng.choice(popular, (n_users, 5))


def test_pruning_skips_most_of_the_product_and_changes_nothing():
    users, items, truth, train = realistic()
    evaluator = rg.Evaluator(truth=truth, train=train, metrics="ndcg@10")
    with (
        patch.object(np, "matmul", wraps=np.matmul) as matmul,
        patch.object(kernels, "_INSTRUCTIONS", "float"),
    ):
        pruned = evaluator.evaluate(rg.Factors(users, items))
    cells = sum(len(call.args[0]) * call.args[1].shape[1] for call in matmul.call_args_list)
    assert 0 < cells < len(users) * len(items) / 4
    assert dict(pruned) == pytest.approx(dict(evaluator.evaluate(rg.Scores(users @ items.T))))


@pytest.mark.parametrize("metric", ["ndcg@10", "auc"])
def test_threads_change_nothing(metric):
    users, items, truth, train = realistic()
    one, three = (
        rg.evaluate(rg.Factors(users, items), truth=truth, train=train, metrics=metric, threads=n)
        for n in (1, 3)
    )
    np.testing.assert_array_equal(one.per_user()[metric], three.per_user()[metric])


@pytest.mark.parametrize("metric", ["ndcg@10", "mrr"])
def test_memory_never_holds_users_by_items(metric):
    users, items, truth, _ = realistic(2000, 20_000)
    tracemalloc.start()
    with patch.multiple(blocks, _CELLS=1 << 19):
        rg.evaluate(rg.Factors(users, items), truth=truth, metrics=metric, threads=1, **ALL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(users) * len(items) * 4 / 8


def test_only_users_with_something_to_find_are_scored_once_on_the_callers_thread():
    asked = []

    def scores(rows):
        asked.extend((row, threading.get_ident()) for row in rows)
        return np.tile([3.0, 2.0, 1.0], (len(rows), 1))

    truth = [[], {1: 0}, [1], [2], [0], [0]]
    with small_tiles():
        result = rg.evaluate(rg.Scores(scores), truth=truth, metrics="mrr", only=range(5), **ALL)
    assert asked == [(row, threading.get_ident()) for row in (2, 3, 4)]
    assert result["mrr"] == pytest.approx((1 / 2 + 1 / 3 + 1) / 3)


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OnlyArray:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def test_any_kind_of_array_serves_and_is_not_written_in(tmp_path):
    def mapped(array):
        np.save(path := tmp_path / f"{array.shape}.npy", array)
        return np.load(path, mmap_mode="r")

    users, items = np.array([[1.0, 2.0]]), np.array([[3.0, 3.0], [0.0, 2.0], [3.0, 0.0]])
    scores = users @ items.T
    for wrap in (np.asfortranarray, mapped, OnlyDLPack, OnlyArray, pd.DataFrame):
        for model in (
            rg.Factors(wrap(users), wrap(items)),
            rg.Scores(wrap(scores)),
            rg.Scores(lambda rows, wrap=wrap: wrap(scores)),
        ):
            assert rg.evaluate(model, truth=[[2]], train=[[0]], metrics="mrr@5")["mrr@5"] == 0.5
    assert scores.tolist() == [[9, 4, 3]]


def test_scores_are_computed_in_the_factors_precision():
    items = np.array([[1 + 1e-10], [1.0]])
    values = [
        rg.evaluate(rg.Factors(np.ones((1, 1), t), items.astype(t)), truth=[[0]], **ALL)["mrr@10"]
        for t in (np.float64, np.float32)
    ]
    assert values == [1, 0.5]


ONES = np.ones((2, 3))


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda: rg.Factors(ONES, np.ones((3, 4))), {}, r"\(2, 3\).*\(3, 4\).*transposed"),
        (lambda: rg.Factors(np.ones(3), ONES), {}, "user_factors has the shape"),
        (lambda: rg.Factors(ONES, ONES, item_bias=[1]), {}, "item_bias has 1 value for the 2"),
        (lambda: rg.Factors(ONES, ONES, item_ids=[7, "7"]), {}, "item_ids repeats the id 7"),
        (lambda: rg.Factors(ONES, ONES, user_ids=[1]), {}, "user_ids has 1 id for the 2"),
        (lambda: rg.Factors(ONES, ONES * [[1], [np.inf]]), {}, "item_factors.*infinite.*row 1"),
        (lambda: rg.Factors(ONES, ONES, item_bias=[0, np.nan]), {}, "item_bias has a NaN"),
        (lambda: rg.Factors(*[ONES.astype("f4") * 1e30] * 2), {}, "overflow float32"),
        (lambda: rg.Factors(ONES * 1e200, ONES * 1e200), {}, "overflow float64"),
        (lambda: rg.Factors(ONES, ONES, item_ids=["a", "b"]), {}, "no item in common"),
        (
            lambda: rg.Factors(ONES, ONES, item_ids=[1, 2]),
            {"train": csr_matrix(np.eye(2))},
            "its items are 0 to 1, but the model's item_ids are others",
        ),
        (lambda: rg.Factors(ONES, ONES), {"truth": {"ann": [1]}}, "Pass user_ids="),
        (lambda: rg.Factors(ONES, ONES), {"truth": {0: ["a"]}}, "Pass item_ids="),
        (lambda: rg.Scores(ONES), {"truth": csr_matrix(ONES.T)}, "2 users.*3 rows.*transposed"),
        (lambda: rg.Scores(ONES), {"truth": csr_matrix(np.ones((2, 4)))}, "3 items.*4 columns"),
        (lambda: rg.Scores(ONES * [1, np.nan, 1]), {}, "NaN for user 0, item 1"),
        (lambda: rg.Scores(lambda rows: np.ones(3)), {}, r"block of the shape \(3,\)"),
        (lambda: rg.Scores(lambda rows: np.ones((1, 3 + rows[0]))), {}, r"\(1, 4\).*\(1, 3\)"),
        (lambda: rg.Scores(ONES), {"candidates": []}, "candidates is empty"),
        (lambda: rg.Scores(ONES), {"candidates": np.array([True, False])}, "np.flatnonzero"),
    ],
)
def test_bad_models(make, options, words):
    with pytest.raises(rg.InputError, match=words):
        rg.evaluate(make(), **{"truth": [[0], [1]]} | ALL | options)


@pytest.mark.skipif(os.name != "posix", reason="sends itself SIGINT")
@pytest.mark.parametrize("name", sorted({"float", kernels.instructions()}))
def test_ctrl_c_stops_the_batches_that_are_running(name, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    rng = np.random.default_rng(0)
    items = rng.normal(size=(100_000, 8))
    model = rg.Factors(rng.normal(size=(3000, 8)), items / np.linalg.norm(items, axis=1)[:, None])
    step = (np, "matmul") if name == "float" else (screen.Screen, "advance")
    steps, real = count(1), getattr(*step)

    def counted(*arguments, **options):
        if next(steps) == 20:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.001)
        return real(*arguments, **options)

    threads = threading.active_count()
    with (
        patch.object(*step, counted),
        patch.object(kernels, "_INSTRUCTIONS", name),
        patch.object(screen, "_WORK_AT_ONCE", 0),
        pytest.raises(KeyboardInterrupt),
    ):
        lists = {"metrics": "coverage@10", "catalog": range(len(items))}
        rg.evaluate(model, truth=[[1]] * 3000, threads=2, **lists, **ALL)
    assert next(steps) < 700  # one batch alone has 782 panels, or 784 tiles
    assert threading.active_count() == threads


def test_progress_shows_the_time_remaining(capsys):
    rg.evaluate(rg.Scores(ONES), truth=[[0], [1]], **ALL)
    assert capsys.readouterr().err == ""
    rg.evaluate(rg.Scores(ONES), truth=[[0], [1]], progress=True, **ALL)
    assert "2/2 [00:00<" in capsys.readouterr().err
