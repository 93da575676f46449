"""LightGBM and XGBoost, against the figures that their own training reports."""

import numpy as np
import pytest
from peers.sample import CUTOFFS, assert_agrees, every_seed, tool


def rows(seed, top):
    """Queries of 1 to 48 rows, some with nothing relevant. Few features, so that scores tie."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 49, 80)
    features = random.integers(0, 3, (sizes.sum(), 3)).astype(float)
    labels = np.clip(features[:, 0] + random.integers(-3, 2, sizes.sum()), 0, top)
    return features, labels * np.repeat(random.random(len(sizes)) > 0.1, sizes), sizes


def check(theirs, scores, labels, sizes, like):
    run, truth = (
        [dict(enumerate(part.tolist())) for part in np.split(column, np.cumsum(sizes)[:-1])]
        for column in (scores, labels)
    )
    assert_agrees(theirs, run, truth, like=like, tolerance=1e-7)
    assert_agrees(theirs, scores, labels, like=like, tolerance=1e-7, group_sizes=sizes)


@every_seed
@pytest.mark.parametrize("top", [1, 4])
def test_lightgbm(seed, top):
    lightgbm, (features, labels, sizes), log = tool("lightgbm"), rows(seed, top), {}
    data = lightgbm.Dataset(features, labels, group=sizes)
    settings = {"objective": "lambdarank", "metric": ["ndcg", "map"], "eval_at": CUTOFFS}
    model = lightgbm.train(
        settings | {"verbose": -1, "num_threads": 1},
        data,
        num_boost_round=3,
        valid_sets=[data],
        callbacks=[lightgbm.record_evaluation(log)],
    )
    theirs = {name: values[-1] for name, values in log["training"].items()}
    assert len(theirs) == 2 * len(CUTOFFS)
    check(theirs, model.predict(features), labels, sizes, "lightgbm")


@every_seed
@pytest.mark.parametrize(("top", "names"), [(1, ("ndcg", "map", "pre")), (4, ("ndcg",))])
def test_xgboost(seed, top, names):
    xgboost, (features, labels, sizes), log = tool("xgboost"), rows(seed, top), {}
    data = xgboost.DMatrix(features, labels, group=sizes, nthread=1)
    cut = [f"{name}@{k}" for name in names for k in CUTOFFS]
    zeros = [f"{name}@3-" for name in names[:2]]
    model = xgboost.train(
        {"objective": "rank:ndcg", "eval_metric": [*cut, *names[:2], *zeros], "nthread": 1},
        data,
        num_boost_round=3,
        evals=[(data, "train")],
        evals_result=log,
        verbose_eval=False,
    )
    theirs = {name.replace("pre", "precision"): x[-1] for name, x in log["train"].items()}
    without = {name[:-1]: theirs.pop(name) for name in zeros}
    check(theirs, model.predict(data), labels, sizes, "xgboost")
    options = {"group_sizes": sizes, "no_relevant": "zero", "tolerance": 1e-7}
    assert_agrees(without, model.predict(data), labels, like="xgboost", **options)
