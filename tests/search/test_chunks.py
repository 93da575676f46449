"""item_map and repeats="collapse": chunks are ranked, and documents are judged."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankgauge as rg
from rankgauge._match.models.baselines import Popular

DOCUMENT = {"a#0": "a", "a#1": "a", "a#2": "a", "b#0": "b", "c#0": "c"}
LISTS = {"q": ["a#1", "a#0", "b#0", "a#2", "c#0"]}
TRUTH = {"q": ["c"]}
TABLE = {"text": list("vwxyz"), "doc_id": [*DOCUMENT.values()], "chunk_id": [*DOCUMENT]}


def written(path, text):
    path.write_text(text)
    return path


MAPS = {
    "dict": lambda _: DOCUMENT,
    "function": lambda _: lambda chunk: chunk.partition("#")[0],
    "Series": lambda _: pd.Series(DOCUMENT),
    "pandas": lambda _: pd.DataFrame(TABLE),
    "polars": lambda _: pl.DataFrame(TABLE),
    "csv": lambda at: written(at / "m.csv", pd.DataFrame(TABLE).to_csv()),
    "other names": lambda at: written(
        at / "m.csv", "source,piece\n" + "".join(f"{d},{c}\n" for c, d in DOCUMENT.items())
    ),
    "no header": lambda at: str(
        written(at / "m.tsv", "".join(f"{c}\t{d}\n" for c, d in DOCUMENT.items()))
    ),
    "json": lambda at: written(at / "m.json", json.dumps(DOCUMENT)),
    "jsonl": lambda at: written(at / "m.jsonl", pl.DataFrame(TABLE).write_ndjson()),
}


@pytest.mark.parametrize("form", MAPS)
def test_the_cutoff_counts_documents(form, tmp_path):
    result = rg.evaluate(LISTS, truth=TRUTH, metrics="mrr@3", item_map=MAPS[form](tmp_path))
    assert result["mrr@3"] == 1 / 3
    assert result.inputs["rankings"].endswith("items mapped by item_map, repeats collapsed")
    assert form == "function" or "5 chunks of 3 documents" in result.inputs["item_map"]


def test_an_array_maps_by_position_and_empty_slots_hold_their_rank():
    options = {"truth": [[7]], "metrics": "mrr", "item_map": np.array([5, 5, 7])}
    assert rg.evaluate(np.array([[1, 0, -1, 2]]), **options)["mrr"] == 1 / 3
    assert rg.evaluate([[1, 9, 0, 2]], padding=9, **options)["mrr"] == 1 / 3


def test_repeats_keep_or_give_up_their_slots():
    with pytest.warns(rg.DataWarning, match="repeat"):
        kept = rg.evaluate(LISTS, truth=TRUTH, metrics="mrr", item_map=DOCUMENT, repeats="keep")
    assert kept["mrr"] == 1 / 5
    assert rg.evaluate([[1, 1, 2]], truth=[[2]], metrics="mrr", repeats="collapse")["mrr"] == 1 / 2


@pytest.mark.parametrize("order", [["score"], ["rank"], ["score", "rank"]])
def test_a_document_stands_where_its_best_chunk_does(order):
    rows = {"item": ["a#0", "c#0", "b#0", "a#1"], "score": [1, 3, 2, 4], "rank": [4, 2, 3, 1]}
    table = pd.DataFrame({"user": "q", **rows})[["user", "item", *order]]
    assert rg.evaluate(table, truth=TRUTH, metrics="mrr", item_map=DOCUMENT)["mrr"] == 1 / 2


@pytest.mark.parametrize(
    ("item_map", "message"),
    [
        (
            {"a#1": "a"},
            'rankings, user "q": item_map has no document for "a#0" .nor for at least 3',
        ),
        (DOCUMENT | {"b#0": None}, 'no document for "b#0"'),
        ({"a#1": "a"}.get, 'no document for "a#0"'),
        ({"a#1": "a"}.__getitem__, r'user "q": item_map\("a#0"\) raised KeyError'),
        (lambda chunk: [chunk], r'item_map\("a#1"\)'),
        (["a", "b"], "its chunks are 0 to 1"),
        ({"a": ["a#0", "a#1"]}, "where one document should be"),
        ({doc: chunk for chunk, doc in [("a#1", "a")]}, "one of its documents"),
        (pd.DataFrame({"chunk": [1, 1], "doc": [2, 3]}), "row 1: the chunk 1 has two documents"),
        (pd.DataFrame({"x": [1], "y": [2], "z": [3]}), "cannot tell which columns"),
        ({}, "is empty"),
    ],
)
def test_a_chunk_without_a_document_is_named(item_map, message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(LISTS, truth=TRUTH, item_map=item_map)


@pytest.mark.filterwarnings("ignore::rankgauge.DataWarning")
@pytest.mark.parametrize("ties", ["id", "average", "worst"])
@pytest.mark.parametrize("metrics", [["ndcg@5", "recall@3"], ["map", "auc"], ["coverage@4"]])
@pytest.mark.parametrize("kind", ["factors", "scores", "pools"])
def test_a_model_is_ranked_as_deep_as_its_documents_need(kind, metrics, ties):
    if ties == "average" and metrics == ["coverage@4"]:
        ties = "best"
    random = np.random.default_rng(0)
    # One document has most chunks, and small integers make exact scores with many ties.
    document = np.r_[np.arange(60), random.integers(0, 60, 140), np.zeros(400, int)] + 100
    queries, chunks = random.integers(-2, 3, (20, 4)), random.integers(-2, 3, (600, 4))
    chunks[200:] += 2
    scores = queries @ chunks.T
    best = np.array([[row[document == d].max() for d in range(100, 160)] for row in scores])
    options = {
        "truth": [100 + random.choice(60, 8, replace=False) for _ in queries],
        "train": [100 + random.choice(60, 3, replace=False) for _ in queries],
        "metrics": metrics,
        "ties": ties,
    }
    if kind == "pools":
        options["candidates"] = [100 + random.choice(60, 30, replace=False) for _ in queries]
    model = rg.Scores(scores) if kind == "scores" else rg.Factors(queries * 1.0, chunks * 1.0)
    ours = rg.evaluate(model, item_map=document, **options)
    assert dict(ours) == dict(rg.evaluate(rg.Scores(best, item_ids=range(100, 160)), **options))
    assert "each document by its best chunk" in ours.inputs["rankings"]


def test_a_model_needs_a_document_for_every_chunk_and_a_baseline_none():
    options = {
        "truth": TRUTH,
        "train": {"p": ["c"], "q": ["b"]},
        "item_map": DOCUMENT,
        "metrics": "mrr",
    }
    model = rg.Scores([[1, 2]], user_ids=["q"], item_ids=["c#0", "z#0"])
    with pytest.raises(
        rg.InputError, match='The model, item 1: item_map has no document for "z#0"'
    ):
        rg.evaluate(model, **options)
    assert rg.evaluate(Popular(), **options)["mrr"] == 1
