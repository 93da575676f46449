"""ranx, with `make_comparable`."""

import numpy as np
import pytest
from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("ignore:unsafe cast")

ENDINGS = ["", *(f"@{k}" for k in CUTOFFS)]
SAME_NAME = ("precision", "recall", "f1", "hits", "hit_rate", "map", "mrr", "dcg", "ndcg")
NAMES = (
    {name + k: name + k for name in SAME_NAME for k in ENDINGS}
    | {f"{name}{k}:gain=exp": f"{name}_burges{k}" for name in ("dcg", "ndcg") for k in ENDINGS}
    | {"r_precision": "r-precision", "rbp:p=0.8": "rbp.8", "rbp:p=0.95": "rbp.95"}
)


def means(run, qrels, names, level=1):
    ranx = tool("ranx")
    asked = {ours: f"{name}-l{level}" for ours, name in names.items()}
    # Plain dicts would be paired by position.
    found = ranx.evaluate(
        ranx.Qrels(qrels), ranx.Run(run), list(asked.values()), make_comparable=True
    )
    return {ours: found[name] if len(asked) > 1 else found for ours, name in asked.items()}


@every_seed
@pytest.mark.parametrize("level", [1, 2])
def test_every_metric(seed, level):
    # From 16 items on, its sort puts ties in an order of its own.
    run, qrels = sample(seed, longest=15).as_text()
    options = {} if level == 1 else {"min_grade": level}
    assert_agrees(means(run, qrels, NAMES, level), run, qrels, like="ranx", **options)


@every_seed
def test_long_lists_without_ties(seed):
    run, qrels = sample(seed).as_text()
    run = {
        user: {item: s + int(item) / 100 for item, s in row.items()} for user, row in run.items()
    }
    assert_agrees(means(run, qrels, NAMES), run, qrels, like="ranx")


@every_seed
def test_bpref(seed):
    # It divides by zero unless each user has both a relevant and a non-relevant judgment.
    run, qrels = sample(seed, longest=15).as_text()
    qrels = {user: row for user, row in qrels.items() if 0 in row.values() and any(row.values())}
    assert_agrees(means(run, qrels, {"bpref": "bpref"}), run, qrels, like="ranx")


@pytest.mark.parametrize("method", ["rrf", "sum"])
def test_fuse(method):
    ranx, random = tool("ranx"), np.random.default_rng(0)
    runs = [
        {f"q{q}": {f"d{d}": random.random() for d in random.permutation(20)[:9]} for q in range(20)}
        for _ in range(3)
    ]
    theirs = ranx.fuse([*map(ranx.Run, runs)], norm="min-max", method=method).to_dict()
    ours = rg.fuse(runs, method=method)
    scores = dict(zip(zip(ours["user"], ours["item"], strict=True), ours["score"], strict=True))
    assert scores == pytest.approx({(q, d): x for q, row in theirs.items() for d, x in row.items()})
