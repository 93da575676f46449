"""The forms and options that say what an input is, and the line that says how it was read."""

import json
from collections import namedtuple
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from command import rankgauge
from scipy.sparse import csr_array
from support import require

import rankgauge as rg

# By hand: the first user's item is second, and the other's is first.
RECS = [(1, 7, 0.9), (1, 8, 0.4), (2, 7, 0.1), (2, 9, 0.8)]
ROWS = [dict(zip(["user", "item", "score"], row, strict=True)) for row in RECS]
TRUTH = {1: [8], 2: [9]}
LISTS = np.array([[7, 8], [9, 7]])
Row = namedtuple("Row", "user item score")


def mrr(rankings, truth, **options):
    result = rg.evaluate(rankings, truth=truth, metrics="mrr", **options)
    assert [note.message for note in result.notes.values() if note.warns] == []
    return result["mrr"]


@pytest.mark.parametrize(
    "rows", [ROWS, iter(ROWS), [Row(*row) for row in RECS], list(pd.DataFrame(ROWS).itertuples())]
)
def test_rows_are_a_table(rows):
    assert mrr(rows, TRUTH) == 0.75


@pytest.mark.slow
def test_a_dataset_is_the_rows_that_it_shows():
    try:
        import datasets
    except ImportError:
        require(False, "needs Hugging Face datasets: make test-all")
    hidden = [{"user": 1, "item": 5, "score": 1.0}]
    dataset = datasets.Dataset.from_list(hidden + ROWS).select(range(1, 5))
    assert mrr(dataset, TRUTH) == mrr(dataset.to_iterable_dataset(), TRUTH) == 0.75
    cases = {"question": ["a", "b"], "retrieved_ids": LISTS.tolist(), "relevant_ids": [[8], [9]]}
    assert mrr(*[datasets.Dataset.from_dict(cases)] * 2) == 0.75
    with pytest.raises(rg.InputError, match="test"):
        mrr(datasets.DatasetDict(test=dataset), TRUTH)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([8, 9]),
        [8, 9],
        pd.Series([8, 9]),
        {0: 8, 1: "9"},
        *(pd.array([8, 9], dtype) for dtype in ["Int64", "int32[pyarrow]", "category"]),
        pd.array(["8", "9"], "string"),
        [csr_array(np.eye(10)[[item]]) for item in (8, 9)],
    ],
)
def test_one_label_for_each_user(labels):
    assert mrr(LISTS, labels) == 0.75


@pytest.mark.parametrize("dtype", ["string", "string[pyarrow]", "category", object])
def test_every_pandas_array_names_users_and_items(dtype):
    users, items = (pd.Series(list(ids), dtype=dtype).unique() for ids in ("uv", "ab"))
    model = rg.Factors([[1.0], [-1.0]], [[2.0], [1.0]], user_ids=users, item_ids=items)
    truth = {"u": ["b"], "v": ["b"]}
    assert mrr(model, truth, exclude_seen=False, only=users, catalog=items) == 0.75
    assert mrr([["a", "b"], ["b"]], truth, users=users) == 0.75


def test_scores_and_ids_in_either_order():
    scores = np.array([[0.9, 0.4], [0.8, 0.1]], "float32")
    assert mrr((scores, LISTS), [[8], [9]]) == mrr((LISTS, scores), [[8], [9]]) == 0.75


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_named_pair_of_bm25s(n):
    results = namedtuple("Results", "documents scores")(np.tile([7, 8], (n, 1)), np.ones((n, 2)))
    assert mrr(results, [[8]] * n) == 0.5


@pytest.mark.parametrize(
    ("truth", "pad"),
    [
        ([[1, 2, 3], [1, 99, 99], [2, 3, 99], [1, 2, 99]], 99),
        ([[0, 0, 1], [0, 2, 3], [1, 2, 3]], 0),
    ],
)
def test_padding_is_named_though_it_seldom_repeats(truth, pad):
    notes = rg.evaluate([[1, 2, 3]] * len(truth), truth=truth).notes.values()
    assert any(note.warns and f"padding={pad}" in note.message for note in notes)


@pytest.mark.slow
def test_bfloat16_as_jax_holds_it():
    require(find_spec("ml_dtypes"), "needs ml_dtypes: make test-all")
    scores = np.array([[0.1, 0.9, 0.5]], import_module("ml_dtypes").bfloat16)
    assert mrr(rg.Scores(scores), [[2]], exclude_seen=False) == 0.5
    assert mrr(rg.Factors(scores[:, :1], scores.T), [[2]], exclude_seen=False) == 0.5


def test_padding_holds_its_rank_and_is_never_relevant_or_ranked():
    assert mrr([[0, 8], [9, 0]], [[8, 0], [0, 9]], padding=0) == 0.75
    model = rg.Factors([[1.0]], [[3.0], [2.0], [1.0]])
    assert mrr(model, [[2, 0]], exclude_seen=False, padding=0) == 0.5


def test_a_word_without_a_grade_is_an_error():
    truth = pd.DataFrame({"user": 1, "item": [7, 8, 9], "label": ["No", "Yes", "Maybe"]})
    with pytest.raises(rg.InputError, match="Maybe"):
        mrr({1: [7, 8]}, truth, grades={"No": 0, "Yes": 1})
    assert mrr({1: [7, 8]}, truth, grades={"No": 0, "Yes": 1, "Maybe": 0.5}) == 0.5


def test_a_blank_grade_is_an_error_or_unjudged():
    truth = pd.DataFrame({"user": 1, "item": [7, 8, 9], "grade": [None, 1, 0]})
    with pytest.raises(rg.InputError, match='blank_grades="unjudged"'):
        mrr({1: [7, 8]}, truth)
    result = rg.evaluate({1: [7, 8]}, truth=truth, metrics="mrr@2", blank_grades="unjudged")
    assert (result["mrr@2"], result.notes["unjudged"].count) == (0.5, 1)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recs = "who,sku,score,shelf\n1,-,0.9,top\n1,чай,0.4,top\n2,мёд,0.8,top\n"
    (tmp_path / "recs.csv").write_bytes(recs.encode("cp1251"))
    truth = "sku,who,verdict\n1,чай,Exact\n1,-,Exact\n2,мёд,Exact\n2,x,\n"
    (tmp_path / "truth.csv").write_text(truth, "utf-8")
    flags = """--rankings-column user=who --rankings-column item=sku --truth-column user=sku
        --truth-column item=who --truth-column grade=verdict --grades Exact=2,Irrelevant=0
        --blank-grades unjudged --padding=- --encoding cp1251 -m mrr --strict"""
    return ["recs.csv", "--truth", "truth.csv", *flags.split()]


def test_the_flags_and_the_lines_that_say_what_was_read(files):
    ran = rankgauge("evaluate", *files, "--format", "json", "--save", "saved")
    output = json.loads(ran.out)
    assert (ran.code, output["metrics"]["mrr"]) == (0, 0.75)
    assert output["inputs"] == rg.Result.load("saved").inputs
    rankings, truth = output["inputs"].values()
    for part in "recs.csv: CSV", "3 rows", "user=who, item=sku", "falling", "not used: shelf":
        assert part in rankings
    assert "user=sku, item=who, grade=verdict" in truth
    assert rankings in ran.err and truth in ran.err


def test_a_comparison_has_a_line_for_each_system():
    systems = {"table": pd.DataFrame(ROWS), "dict": {1: [8], 2: [9]}}
    inputs = rg.compare(systems, truth=TRUTH, metrics="mrr").inputs
    assert "4 rows" in inputs["table"]
    assert "2 lists" in inputs["dict"]
