"""The figures that others have published for popularity, on their own splits."""

import pytest
from support import real

import rankgauge as rg

pytestmark = pytest.mark.slow


def test_bars_on_gowalla():
    published = {"recall@20": 0.041631, "ndcg@20": 0.031690, "hit_rate@20": 0.203831}
    truth, train = (real("gowalla", f"{name}.txt.gz") for name in ("test", "train"))
    result = rg.evaluate(rg.Popular(), truth=truth, train=train, metrics=published)
    assert dict(result) == pytest.approx(published, abs=5e-7)


def test_dacrema_on_citeulike():
    """They publish 0.2774 for one order of the ties, and do not say which."""
    truth, train, given = (real("citeulike", f"{x}.txt.gz") for x in ("test", "train", "negatives"))
    options = {"truth": truth, "train": train, "candidates": rg.Negatives(given)}
    results = [
        rg.evaluate(rg.Popular(), metrics="hit_rate@10", ties=ties, **options)
        for ties in ("worst", "average", "best")
    ]
    worst, average, best = (result["hit_rate@10"] for result in results)
    assert worst < 0.2774 < best and average == pytest.approx(0.2774, abs=0.002)
    assert [worst, average, best] == pytest.approx([0.2691, 0.2784, 0.2886], abs=5e-5)
    assert results[0].notes["seen_negatives"].count == 1115


@pytest.fixture(scope="module")
def beauty():
    lines = real("sequences", "Beauty.txt").read_text().splitlines()
    sequences = {user: items for user, *items in (list(map(int, x.split())) for x in lines)}
    truth = {user: items[-1:] for user, items in sequences.items()}
    train = {user: items[:-1] for user, items in sequences.items()}
    return {"truth": truth, "train": train, "metrics": "hit_rate@10"}


def test_s3_rec_on_beauty(beauty):
    """Its figures are reached only if the test rows count toward popularity."""
    # Each test row goes into train under a user of its own, so that it counts and hides nothing.
    leaked = {-user - 1: items for user, items in beauty["truth"].items()}
    options = beauty | {"train": beauty["train"] | leaked}
    assert rg.evaluate(rg.Popular(), **options)["hit_rate@10"] == pytest.approx(0.0152, abs=5e-5)
    # Theirs is one draw, with a standard deviation of about 0.0013.
    for negatives in rg.Negatives(99, expected=True), rg.Negatives(99):
        sampled = rg.evaluate(rg.Popular(), candidates=negatives, **options)["hit_rate@10"]
        assert sampled == pytest.approx(0.3386, abs=0.004)


def test_beauty_from_train_alone(beauty):
    ends = [rg.evaluate(rg.Popular(), ties=ties, **beauty) for ties in ("worst", "best")]
    assert [end["hit_rate@10"] for end in ends] == pytest.approx([0.0130, 0.0141], abs=5e-5)


def test_last_weeks_films_win_against_all_items_and_lose_against_negatives():
    truth, train = (real("movietweetings", f"{name}.csv") for name in ("test", "train"))
    evaluator = rg.Evaluator(truth=truth, train=train, metrics="ndcg@10")
    assert evaluator.evaluate(rg.Popular())["ndcg@10"] == pytest.approx(0.048211, abs=5e-7)
    assert 0.1051 <= evaluator.evaluate(rg.Popular(window="7d"))["ndcg@10"] <= 0.1061
    sampled = rg.compare(
        {"ever": rg.Popular(), "week": rg.Popular(window="7d")},
        truth=truth,
        train=train,
        metrics="ndcg@10",
        candidates=rg.Negatives(100, expected=True),
    )["week", "ndcg@10"]
    assert sampled.verdict == "worse"  # the reversal that the manual tells of
