"""Lists of records mean the same in a JSON file as in memory."""

import json

import pytest

import rankgauge as rg


@pytest.fixture(params=["memory", "file"])
def given(request, read):
    def make(*records):
        lists = {"q": list(records)}
        return lists if request.param == "memory" else read.write(json.dumps(lists))

    return make


@pytest.mark.parametrize(
    ("item", "grade", "other", "columns", "mrr"),
    [
        ("doc_id", "relevant", {}, {}, 1 / 2),
        ("doc_id", "relevance", {"url": "x"}, {}, 1 / 2),
        ("id", "verdict", {}, {"grade": "verdict"}, 1 / 2),
        ("id", "relevance", {}, {"grade": ""}, 1),
    ],
)
def test_truth(given, item, grade, other, columns, mrr):
    truth = given({item: "a", grade: 0, **other}, {item: "b", grade: 1, **other})
    assert rg.evaluate({"q": ["a", "b"]}, truth=truth, metrics="mrr", columns=columns)["mrr"] == mrr


@pytest.mark.parametrize(
    ("item", "other", "columns"),
    [
        ("_id", {"_score": 1, "content": "x"}, {}),
        ("_id", {}, {}),
        ("item_id", {"_id": "x"}, {}),
        ("url", {"score": 1}, {}),
        ("page_id", {"text": "x"}, {}),
        ("Key", {"id": "x"}, {"item": "key"}),
    ],
)
def test_rankings(given, item, other, columns):
    rankings = given({item: "a", **other}, {item: "b", **other})
    assert rg.evaluate(rankings, truth={"q": ["b"]}, metrics="mrr", columns=columns)["mrr"] == 1 / 2


def test_a_mistyped_name_is_not_passed_over(given):
    with pytest.raises(rg.InputError, match='No table has the column "kye"'):
        rg.evaluate(given({"id": "a", "key": "b"}), truth={"q": ["b"]}, columns={"item": "kye"})
