"""Baselines, negatives, a fallback and top-k in the command."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from command import rankgauge

import rankgauge as rg

INPUTS = "--truth", "test.csv", "--train", "train.csv"
ITEMS = ["=1+1", "-abc", 'a,"b"', "007", "é", "x", "y", "z"]  # which a spreadsheet would change


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, users = np.random.default_rng(0), [f"u{at}" for at in range(20)]
    orders = {user: random.permutation(ITEMS).tolist() for user in users}
    for name, part in ("train", slice(2)), ("test", slice(2, 3)), ("negatives", slice(3, 6)):
        with open(f"{name}.csv", "w", newline="", encoding="utf-8") as stream:
            rows = [(user, item) for user in users for item in orders[user][part]]
            rows = [(*row, 1_700_000_000 + 86_400 * at) for at, row in enumerate(rows)]
            csv.writer(stream).writerows([("user", "item", "timestamp"), *rows])
    factors = {"user_factors": random.random((15, 2)), "item_factors": random.normal(size=(8, 2))}
    np.savez("model.npz", **factors, user_ids=users[:15], item_ids=ITEMS)


def means(*arguments):
    ran = rankgauge("evaluate", *arguments, *INPUTS, "--format", "json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["metrics"]


@pytest.mark.parametrize(
    ("arguments", "model", "options"),
    [
        ("baseline:popular", rg.Popular(), {}),
        ("baseline:popular:7d", rg.Popular(window="7d"), {}),
        ("baseline:random", rg.Random(), {}),
        ("baseline:random:3", rg.Random(seed=3), {}),
        ("model.npz --fallback baseline:random", "model.npz", {"fallback": rg.Random()}),
        ("model.npz --fallback popular:7d", "model.npz", {"fallback": rg.Popular(window="7d")}),
        *(
            (f"model.npz --negatives {text}", "model.npz", {"candidates": negatives})
            for text, negatives in {
                "2": rg.Negatives(2),
                "2:by=popularity,seed=4": rg.Negatives(2, by="popularity", seed=4),
                "2:expected": rg.Negatives(2, expected=True),
                "negatives.csv": rg.Negatives("negatives.csv"),
            }.items()
        ),
    ],
)
def test_the_flags_are_the_options(arguments, model, options):
    expected = rg.evaluate(model, truth="test.csv", train="train.csv", **options)
    assert means(*arguments.split()) == dict(expected)


def test_compare_names_the_baselines_and_shows_the_note():
    ran = rankgauge(
        "compare", "baseline:popular", "week=baseline:popular:7d", *INPUTS, "--negatives", 2
    )
    assert ran.code == 0
    assert all(
        x in ran.out for x in ("baseline:popular", "week", "can reverse an order of systems")
    )


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.parquet", "a.trec"])
def test_top_k_writes_the_lists_that_are_scored(name):
    ran = rankgauge("top-k", "model.npz", "--train", "train.csv", "-k", 10, "-o", name)
    assert (ran.code, ran.out) == (0, "") and "Wrote 15 lists (90 rows)" in ran.err
    assert means(name) == means("model.npz")


def test_top_k_prints_csv():
    ran = rankgauge("top-k", "baseline:popular", "--train", "train.csv", "-k", 1)
    rows = list(csv.reader(ran.out.splitlines()))
    assert rows[0] == ["user", "item", "rank", "score"] and len(rows) == 21


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate baseline:best", "The baselines are"),
        ("evaluate baseline:random:x", "The baselines are"),
        ("evaluate baseline:popular:7", "must be a duration"),
        ("evaluate model.npz --negatives 0", "whole number from 1"),
        ("evaluate model.npz --negatives 100", "fewer items than negatives"),
        ("evaluate model.npz --negatives 2:often", "100:expected"),
        ("evaluate model.npz --negatives none.csv", "none.csv"),
        ("evaluate model.npz --negatives 2 --candidates train.csv", "Give one"),
        ("evaluate train.csv --negatives 2", "lists have only their own"),
        ("evaluate model.npz --fallback train.csv", "must be a model"),
        ("top-k train.csv", "takes a model"),
        ("top-k model.npz -k 0", "whole number from 1"),
        ("top-k model.npz --strict", "5 users have no list"),
    ],
)
def test_bad_usage_writes_nothing(arguments, message):
    ran = rankgauge(*arguments.split(), *INPUTS, "-o", "out.csv")
    assert ran.code == 2 and message in ran.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["negatives.csv", "model.npz", "lists.xlsx"])
def test_top_k_refuses_an_output_that_it_should_not_write(name):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = rankgauge("top-k", "model.npz", *INPUTS, "--negatives", "negatives.csv", "-o", name)
    assert ran.code == 2 and before == {path: path.read_bytes() for path in Path().iterdir()}
