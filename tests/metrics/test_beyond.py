"""Metrics beyond accuracy, by arithmetic."""

from math import log2, sqrt

import numpy as np
import pandas as pd
import pytest
from generated import batches_of

import rankgauge as rg

TRAIN = {"u": ["p", "q"], "v": ["a", "p"], "w": ["a", "b", "p"], "x": ["a"]}
LISTS = {"u": ["a", "b", "b", "c"], "v": ["b", "new"], "nobody": ["q"]}
TRUTH = {"u": ["b"], "v": ["new"], "w": ["q"]}
CATALOG = rg.Catalog(
    ["a", "b", "c", "p", "q"],
    vectors=[[2, 0], [1, 1], [0, -3], [0, 0], [1, 0]],
    categories=[["war"], ["war", "fun"], None, "war", ["fun", "sad"]],
)


def per_user(metric, **options):
    options = {"train": TRAIN, "catalog": CATALOG} | options
    return rg.evaluate(LISTS, truth=TRUTH, metrics=metric, **options).per_user()[metric]


def divergence(p, q):
    return sum(a * log2(a / (0.99 * b + 0.01 * a)) for a, b in zip(p, q, strict=True))


@pytest.mark.parametrize(
    ("metric", "values"),
    [
        ("novelty@3", [(log2(4 / 3) + 2) / 2, 2, np.nan]),
        ("popularity", [4 / 3, 1 / 2, np.nan]),
        ("diversity", [(1 - sqrt(0.5) + 1 + 1 + sqrt(0.5)) / 3, 0, np.nan]),
        ("diversity:using=categories", [1 - sqrt(0.5), 0, np.nan]),
        # b has the second popularity and the second rank; "new" is unknown, at rank 2 of 5
        ("serendipity@2", [0, 4 / 5 / 2, 0]),
        (
            "calibration@2",
            [divergence([0.5, 0.25, 0.25], [0.75, 0.25, 0]), divergence([1], [0.5]), np.nan],
        ),
    ],
)
def test_per_user(metric, values):
    assert per_user(metric) == pytest.approx(values, nan_ok=True)


def test_calibration_of_the_published_example():
    catalog = rg.Catalog(range(11), categories=["a"] * 7 + ["b"] * 3 + ["a"])
    result = rg.evaluate(
        [[10]], truth=[[10]], train=[range(10)], catalog=catalog, metrics="calibration"
    )
    assert result["calibration"] == pytest.approx(1.635990, abs=1e-6)


@pytest.mark.parametrize("size", [2, 1000])
def test_per_system(size):
    metrics = ["coverage@1", "coverage", "gini", "entropy", "personalization@2"]
    with batches_of(size):
        result = rg.evaluate(LISTS, truth=TRUTH, catalog=CATALOG, metrics=metrics)
    counts = [0, 0, 1, 1, 2]
    assert dict(result) == pytest.approx(
        {
            "coverage@1": 2 / 5,
            "coverage": 3 / 5,
            "gini": sum(abs(a - b) for a in counts for b in counts) / (2 * 5 * sum(counts)),
            "entropy": -3 / 5 * log2(1 / 5) - 2 / 5 * log2(2 / 5),
            "personalization@2": 1 / 2,
        }
    )
    assert list(result.per_user()) == ["user"]
    assert result.notes["not_in_catalog"].count == 1


def test_the_catalogue_is_trains_items_unless_given():
    values = [
        rg.evaluate(LISTS, truth=TRUTH, metrics="coverage", **options)["coverage"]
        for options in ({"train": TRAIN}, {"catalog": pd.Series(["a", "a", "z"])})
    ]
    assert values == [2 / 4, 1 / 2]


def test_features_may_be_given_by_item():
    categories = {"c": [], "b": {"war", "fun"}, "a": "war", "other": "sad"}
    catalog = rg.Catalog(["a", "b", "c"], categories=categories)
    assert per_user("diversity", catalog=catalog)[0] == pytest.approx(1 - sqrt(0.5))


ONE_HOT = [[1, 0, 0], [0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    "categories",
    [
        ONE_HOT,
        [*map(str, ONE_HOT)],
        [[1, 0], [0, 1], [1, 0]],
        pd.Series(list(np.array(ONE_HOT))),
        dict(enumerate(ONE_HOT)),
        np.array(ONE_HOT) * 3,
        np.array([[0.7, 0.3], [0.2, 0.8], [0.4, 0.6]]),
        [dict(zip("abc", row, strict=True)) for row in ONE_HOT],
    ],
)
def test_a_number_for_each_category_is_not_read_as_labels(categories):
    with pytest.raises(rg.InputError, match="a number for each category"):
        rg.Catalog(range(3), categories=categories)


@pytest.mark.parametrize(
    ("categories", "value"),
    [
        (np.array(ONE_HOT) > 0, 1),
        ([[0, 1, 2], [0, 2, 3], [1, 2, 3]], 1 / 3),
        ([[0], [1], [0]], 1),
        ([[0, 1], [0, 1], [1]], 0),
    ],
)
def test_indicators_and_numbered_labels_are_read(categories, value):
    catalog = rg.Catalog(range(3), categories=categories)
    result = rg.evaluate([[0, 1]], truth=[[1]], catalog=catalog, metrics="diversity")
    assert result["diversity"] == pytest.approx(value)


def test_a_set_of_items_pairs_surely_only_by_id():
    def warned(items):
        catalog = rg.Catalog(items, vectors=np.eye(2))
        result = rg.evaluate([[*items]], truth=[[*items]], catalog=catalog, metrics="diversity")
        assert result["diversity"] == 1
        return "".join(note.message for note in result.notes.values() if note.warns)

    assert "a set, which has no order" in warned({"a", "b"})
    assert warned({0, 1}) == ""
    catalog = rg.Catalog({"a", "b", "c"}, categories={"b": ["war", "fun"], "a": "war"})
    assert per_user("diversity", catalog=catalog)[0] == pytest.approx(1 - sqrt(0.5))


def test_categories_may_be_columns_of_a_table():
    table = pd.DataFrame({"item": [2, 1], "war": [1, 1], "fun": [False, True]}, index=[1, 2])
    catalog = rg.Catalog(table["item"], categories=table[["war", "fun"]])
    result = rg.evaluate([[1, 2]], truth=[[1]], catalog=catalog, metrics="diversity")
    assert result["diversity"] == pytest.approx(1 - sqrt(0.5))


@pytest.mark.parametrize(
    ("metric", "options", "words"),
    [
        ("novelty", {"train": None}, "needs train"),
        ("gini", {"train": None, "catalog": None}, "needs catalog"),
        ("diversity", {"catalog": None}, "needs a Catalog with vectors or categories"),
        ("calibration", {"catalog": ["a"]}, "needs a Catalog with categories"),
    ],
)
def test_what_is_needed_is_named(metric, options, words):
    with pytest.raises(rg.ConfigError, match=words):
        per_user(metric, **options)


@pytest.mark.parametrize(
    ("items", "features", "words"),
    [
        ([1, "1"], {}, "item 1 twice"),
        ([1, 2], {"vectors": [[1.0]]}, "for each of the catalogue's 2 items"),
        ([1], {"vectors": [[np.nan]]}, "item 1 has NaN"),
        ([1, 2], {"categories": ["a"]}, "1 entries for the catalogue's 2"),
        ([1, 2], {"categories": "ab"}, "an entry for each item"),
        ([1, 2], {"categories": pd.Series({2: "a", 1: "b"})}, "in another order"),
        ([1, 2], {"vectors": pd.DataFrame(np.eye(2), index=[2, 1])}, "in another order"),
    ],
)
def test_bad_catalogues(items, features, words):
    with pytest.raises(rg.InputError, match=words):
        rg.Catalog(items, **features)


@pytest.mark.parametrize("options", [{"catalog": ["07", "8"]}, {"train": {"x": ["07"], "u": [8]}}])
def test_ids_that_lost_their_zeros_against_the_catalogue_or_train_warn(options):
    result = rg.evaluate({"u": [7]}, truth={"u": [7]}, metrics="coverage", **options)
    assert result.notes["ids_almost_match"].warns


def test_shards_with_different_catalogues_have_no_coverage():
    def joined(metric):
        return rg.Result.concat(
            rg.evaluate({user: train}, truth={user: [1]}, train={user: train}, metrics=metric)
            for user, train in {"u": [1], "v": [2, 3, 4]}.items()
        )

    for metric in "coverage", "gini":
        with pytest.raises(rg.InputError, match="catalogues of different sizes"):
            joined(metric)
    assert joined("entropy")["entropy"] == 2  # four items, each shown once
