"""Lists of records mean the same in a JSON file as in memory."""

import json

import polars as pl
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


@pytest.mark.parametrize("field", ["score", "rank"])
@pytest.mark.parametrize("form", ["jsonl", "structs", "two lists"])
def test_a_table_of_lists_says_that_a_named_score_does_not_sort_it(read, form, field):
    records = [{"id": "a", "rerank_score": 0.1}, {"id": "b", "rerank_score": 0.9}]
    lists = {"user": ["q"], "items": [["a", "b"]], "rerank_score": [[0.1, 0.9]]}
    rankings = {
        "jsonl": read.write(json.dumps({"query": "q", "results": records})),
        "structs": pl.DataFrame({"query": ["q"], "results": [records]}),
        "two lists": pl.DataFrame(lists),
    }[form]
    result = rg.evaluate(
        rankings, truth={"q": ["b"]}, metrics="mrr", columns={field: "rerank_score"}
    )
    assert result["mrr"] == 1 / 2
    assert 'not ranked by "rerank_score". A list keeps' in result.notes["assumed"].message


def test_a_named_field_is_not_missed_among_the_columns(read):
    records = [{"id": "x", "doc_id": "a"}, {"id": "y", "doc_id": "b"}]
    path = read.write(json.dumps({"query": "q", "answer": "So.", "retrieved": records}))
    result = rg.evaluate(path, truth={"q": ["b"]}, metrics="mrr", columns={"item": "doc_id"})
    assert (result["mrr"], list(result.notes)) == (1 / 2, [])


@pytest.mark.parametrize("columns", [{}, {"item": "doc_id"}])
def test_an_id_inside_a_field_needs_its_path(given, columns):
    rankings = given({"page_content": "So.", "metadata": {"doc_id": "a"}})
    with pytest.raises(rg.InputError, match="named by its path"):
        rg.evaluate(rankings, truth={"q": ["a"]}, columns=columns)


@pytest.mark.parametrize("lines", [1, 2])
def test_a_query_that_is_an_object_needs_its_path(read, lines):
    row = {"query": {"qid": 1, "text": "Why?"}, "candidates": [{"docid": "a", "score": 1}]}
    with pytest.raises(rg.InputError, match=r'"query" holds an object.* Name the path'):
        rg.evaluate(read.write(f"{json.dumps(row)}\n" * lines), truth={1: ["a"]})


@pytest.mark.parametrize(
    "row",
    [
        {"question": "Why?", "retrieved_ids": ["d1", "d2"], "relevant_ids": ["d2"]},
        {"user": 1, "item": 7},
    ],
)
def test_a_list_of_rows_is_a_table(row):
    for given in list, iter:
        result = rg.evaluate(given([row]), truth=given([row]), metrics="mrr")
        assert result["mrr"] == (0.5 if "question" in row else 1)


def test_items_may_be_words_that_name_columns():
    assert (
        rg.evaluate([{"movie": 0.9, "query": 0.2}], truth=[["query"]], metrics="mrr")["mrr"] == 0.5
    )
