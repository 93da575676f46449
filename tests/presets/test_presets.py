"""`like=` against known answers, and against plain loops for the tools that are not run.

The other tools are run beside ours in tests/peers.
"""

import math
import random
import warnings
from statistics import fmean

import numpy as np
import pandas as pd
import pytest

import rankgauge as rg

LISTS = {"u1": ["a", "b", "c"], "u2": ["d", "a"], "u3": ["a", "b", "c"]}
TRUTH = {"u1": {"a": 1, "c": 3, "d": 2, "e": 1, "f": 1}, "u2": {"a": 1}, "u4": {"b": 1}}

# What each tool printed for LISTS and TRUTH.
KNOWN_METRICS = ("map@3", "ndcg@3", "precision@3", "recall@3")
KNOWN = {
    "spark": (0.2639, 0.3337, 0.2500, 0.3500),
    "trec_eval": (0.2778, 0.3853, 0.3333, 0.4667),
    "pytrec_eval": (0.4167, 0.5780, 0.5000, 0.7000),
    "ranx": (0.2778, 0.3853, 0.3333, 0.4667),
    "implicit": (0.3519, 0.4449, 0.6000, None),
    "rectools": (0.2778, 0.3333, 0.3333, 0.4667),
    "recommenders": (0.5278, 0.4449, 0.5000, 0.7000),
    "lenskit": (None, 0.5400, 0.3889, 0.5556),
    "replay": (0.3519, 0.4449, 0.3333, 0.4667),
    "irspack": (0.2778, 0.4449, 0.3889, 0.4667),
}

ACCURACY = "precision recall f1 hits hit_rate map mrr r_precision dcg ndcg rbp bpref err auc"
OFFERED = {
    "spark": "precision recall map ndcg",
    "trec_eval": "precision recall f1 hits hit_rate map mrr r_precision ndcg rbp bpref",
    "pytrec_eval": "precision recall f1 hits hit_rate map mrr r_precision ndcg bpref",
    "ranx": "precision recall f1 hits hit_rate map mrr r_precision dcg ndcg rbp bpref",
    "implicit": "precision map ndcg",
    "sklearn": "dcg ndcg auc",
    "rectools": "precision recall f1 hit_rate map mrr ndcg",
    "recommenders": "precision recall map ndcg",
    "lenskit": "precision recall hit_rate map mrr dcg ndcg rbp",
    "replay": "precision recall hit_rate map mrr ndcg",
    "recbole": "precision recall hit_rate map mrr ndcg",
    "recometrics": "precision recall hit_rate map mrr ndcg auc",
    "irspack": "precision recall hit_rate map ndcg",
    "kaggle": "map",
    "lightgbm": "map ndcg",
    "xgboost": "precision map ndcg",
    "beir": "precision recall hit_rate map mrr ndcg",
    "sentence_transformers": "precision recall hit_rate map mrr ndcg",
    "torchmetrics": "precision recall hit_rate map mrr r_precision ndcg",
}


@pytest.mark.parametrize("like", KNOWN)
def test_one_small_input_gives_each_tools_answer(like):
    known = {name: value for name, value in zip(KNOWN_METRICS, KNOWN[like], strict=True) if value}
    result = rg.evaluate(LISTS, truth=TRUTH, metrics=list(known), like=like)
    assert dict(result) == pytest.approx(known, abs=5e-5)


@pytest.mark.parametrize("like", OFFERED)
def test_a_metric_that_the_tool_lacks_is_refused(like):
    for name in set(ACCURACY.split()) - set(OFFERED[like].split()):
        with pytest.raises(rg.ConfigError, match=like):
            rg.evaluate(LISTS, truth=TRUTH, metrics=name, like=like)


def test_an_option_beside_the_preset_wins():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics="precision@3", like="spark", no_truth="skip")
    assert result["precision@3"] == pytest.approx((2 / 3 + 1 / 3 + 0) / 3)


def test_a_parameter_beside_the_preset_wins():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics="map@3:over=relevant", like="kaggle")
    assert result["map@3:over=relevant"] == pytest.approx(((1 + 2 / 3) / 5 + 1 / 2 + 0 + 0) / 4)


def test_a_user_whom_one_metric_leaves_out_has_nan_there():
    result = rg.evaluate(LISTS, truth=TRUTH, metrics=["recall@3", "ndcg@3"], like="recommenders")
    table = result.per_user()
    row = list(table["user"]).index("u4")
    assert math.isnan(table["recall@3"][row])
    assert table["ndcg@3"][row] == 0


def sample(seed):
    """Lists of any length; some users lack a list, some truth, and some anything above grade 0."""
    chance = random.Random(seed)
    lists, truth = {}, {}
    for user in range(100):
        if user % 10 != 1:
            lists[user] = chance.sample(range(30), chance.randint(1, 20))
        if user % 10 != 2:
            items = chance.sample(range(30), chance.randint(1, 12))
            truth[user] = {item: chance.randint(0, 3) * (user % 10 != 3) for item in items}
    return lists, truth


def share(part, whole):
    return part / whole if whole else 0


def hit_ranks(items, relevant):
    return [rank for rank, item in enumerate(items, 1) if item in relevant]


def summed_precisions(ranks):
    return sum(count / rank for count, rank in enumerate(ranks, 1))


def lenskit(items, rows, k):
    def dcg(ranks):
        return sum(1 / math.log2(max(rank, 2)) for rank in ranks)

    items = items[:k]
    ranks, possible = hit_ranks(items, rows), len(list(rows)[:k])
    return {
        "precision": len(ranks) / len(items),
        "recall": share(len(ranks), possible),
        "hit_rate": bool(ranks),
        "map": share(summed_precisions(ranks), min(len(items), len(rows))),
        "mrr": 1 / ranks[0] if ranks else 0,
        "dcg": dcg(ranks),
        "ndcg": share(dcg(ranks), dcg(range(1, possible + 1))),
        "rbp": 0.15 * sum(0.85 ** (rank - 1) for rank in ranks),
    }


def recbole(items, rows, k):
    def dcg(ranks):
        return sum(1 / math.log2(rank + 1) for rank in ranks)

    ranks, possible = hit_ranks(items[:k], rows), min(k, len(rows))
    return {
        "precision": len(ranks) / k,
        "recall": len(ranks) / len(rows),
        "hit_rate": bool(ranks),
        "map": summed_precisions(ranks) / possible,
        "mrr": 1 / ranks[0] if ranks else 0,
        "ndcg": dcg(ranks) / dcg(range(1, possible + 1)),
    }


def kaggle(items, rows, k):
    return {"map": share(summed_precisions(hit_ranks(items[:k], rows)), min(k, len(rows)))}


def trec_eval(items, rows, k, level=1):
    def dcg(grades):
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))

    relevant = {item for item, grade in rows.items() if grade >= level}
    rejected = rows.keys() - relevant
    ranks, total = hit_ranks(items[:k], relevant), len(relevant)
    grades = [rows.get(item, 0) for item in items]
    values = {
        "precision": share(len(ranks), k or len(items)),
        "recall": share(len(ranks), total),
        "map": share(summed_precisions(ranks), total),
        "ndcg": share(dcg(grades[:k]), dcg(sorted(rows.values(), reverse=True)[:k])),
    }
    if k:
        return values | {"hit_rate": bool(ranks)}
    above = [min(len(rejected.intersection(items[:rank])), total) for rank in ranks]
    utility = sum(grade * 0.9**place for place, grade in enumerate(grades))
    return values | {
        "f1": share(2 * len(ranks), len(items) + total),
        "hits": len(ranks),
        "mrr": 1 / ranks[0] if ranks else 0,
        "r_precision": share(sum(rank <= total for rank in ranks), total),
        "bpref": share(sum(1 - share(n, min(len(rejected), total)) for n in above), total),
        "rbp": 0.1 * share(utility, max(rows.values())),
    }


# For each tool: its formulas, who is in its mean, and the cutoffs that it takes.
LOOPS = {
    "lenskit": (lenskit, lambda lists, truth: lists, (1, 5, 25, None)),
    "recbole": (recbole, lambda lists, truth: truth, (1, 5, 25)),
    "kaggle": (kaggle, lambda lists, truth: lists | truth, (1, 5, 25)),
    "trec_eval": (trec_eval, lambda lists, truth: truth, (1, 5, 25, None)),
}


def assert_follows_its_loops(like, seed, options, **settings):
    formulas, counted, cutoffs = LOOPS[like]
    lists, truth = sample(seed)
    expected = {}
    for k in cutoffs:
        users = [
            formulas(lists.get(user, []), truth.get(user, {}), k, **settings)
            for user in counted(lists, truth)
        ]
        for name in users[0]:
            expected[f"{name}@{k}" if k else name] = fmean(user[name] for user in users)
    if like == "trec_eval":  # where a bare "recall" is a series of cutoffs
        expected["set_recall"] = expected.pop("recall")
    result = rg.evaluate(lists, truth=truth, metrics=list(expected), like=like, **options)
    assert dict(result) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("like", LOOPS)
def test_a_tool_that_is_not_run_agrees_with_its_formulas(like, seed):
    assert_follows_its_loops(like, seed, {})


def test_trec_evals_relevance_level_leaves_gains_alone():
    assert_follows_its_loops("trec_eval", 0, {"min_grade": 2}, level=2)


def test_tools_that_know_no_ranks_go_by_score():
    run = pd.DataFrame(
        {"user": 1, "item": list("abca"), "rank": [1, 2, 3, 4], "score": [1, 4, 2, 3]}
    )
    given = {"truth": {1: ["a"]}}
    with warnings.catch_warnings(action="ignore", category=rg.DataWarning):
        explained = rg.explain(run, metric="mrr", **given)
        for tool in ("trec_eval", "pytrec_eval", "ranx", "replay", "rectools", "lenskit"):
            expected = 1 if tool in ("rectools", "lenskit") else 1 / 2
            assert rg.evaluate(run, metrics="mrr", like=tool, **given)["mrr"] == expected
            assert explained[tool] == expected
    assert "orders by score, not by the rank column (-0.5000)" in repr(explained)


@pytest.mark.parametrize("k", [1, 2, 9])
@pytest.mark.parametrize("like", ["beir", "sentence_transformers", "torchmetrics", "lightgbm"])
def test_rules_that_move_items_hold_for_a_model_as_for_its_lists(like, k):
    random = np.random.default_rng(k)
    scores = random.integers(-2, 2, (14, 14)) + 3.0 * np.eye(14)
    labels = random.integers(0, 2, (14, 14))
    truth = {user: np.flatnonzero(row).tolist() for user, row in enumerate(labels)}
    run = {user: dict(enumerate(row)) for user, row in enumerate(scores.tolist())}
    given = {"truth": truth, "metrics": [f"map@{k}", f"ndcg@{k}"], "like": like}
    of_lists = pytest.approx(dict(rg.evaluate(run, **given)), abs=1e-12)
    for model in rg.Scores(scores), rg.Factors(scores, np.eye(14)):
        assert dict(rg.evaluate(model, exclude_seen=False, **given)) == of_lists
    meter = rg.accumulator(metrics=given["metrics"], like=like, exclude_seen=False)
    meter.update(rg.Scores(scores), truth=list(truth.values()))
    assert dict(meter.result()) == of_lists
    if like != "sentence_transformers":  # for which a label of 0 is relevant too
        assert dict(rg.evaluate(scores, groups="rows", **given | {"truth": labels})) == of_lists


@pytest.mark.parametrize(
    ("like", "run", "value", "reason"),
    [
        ("beir", {"q": 3, "a": 2}, 1, "drops an item that has the id of its user (+0.5000)"),
        ("torchmetrics", {"a": 0, "x": -1}, 0, "with a score of 0 or less for a hit (-1.0000)"),
        ("sentence_transformers", {"x": 1, "a": 1}, 1, "by ascending id, as text (+0.5000)"),
    ],
)
def test_explain_names_a_tools_own_rule(like, run, value, reason, tmp_path):
    explained = rg.explain({"q": run}, truth={"q": ["a"]}, metric="mrr")
    result = rg.evaluate({"q": run}, truth={"q": ["a"]}, metrics="mrr", like=like)
    assert explained[like] == result["mrr"] == value
    assert reason in repr(explained)
    result.save(tmp_path / "saved")
    change = rg.compare(
        {"saved": tmp_path / "saved", "again": {"q": run}}, truth={"q": ["a"]}, like=like
    )
    assert change.between("saved", "again", "mrr").difference == 0


def test_explain_names_the_boosters_rule():
    explained = rg.explain([0.9, 0.1, 0.5], truth=[0, 1, 0], group_sizes=[2, 1], metric="map")
    assert (explained["rankgauge"], explained["lightgbm"], explained["xgboost"]) == (
        0.5,
        0.75,
        0.75,
    )
    assert "counts the 1 user with nothing relevant as 1 (+0.2500)" in repr(explained)


def test_xgboost_cuts_at_32_without_a_cutoff():
    scores, options = -np.arange(40.0), {"truth": np.arange(40) == 32, "group_sizes": 40}
    result = rg.evaluate(scores, metrics=["map", "map@33"], like="xgboost", **options)
    assert dict(result) == pytest.approx({"map": 0, "map@33": 1 / 33})
    assert "cuts the lists at 32" in repr(rg.explain(scores, metric="map", **options))
