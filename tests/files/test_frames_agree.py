"""A table in memory gets the notes of its file, and advice that works in Python."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rankgauge as rg

IDS = {"user": [1, 1, 1], "item": ["a", "b", "c"]}


@pytest.fixture(params=["pandas", "polars", "arrow", "csv", "parquet"])
def table(request, tmp_path):
    def make(**columns):
        frames = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
        if request.param in frames:
            return frames[request.param](IDS | columns)
        getattr(pl.DataFrame(IDS | columns), f"write_{request.param}")(tmp_path / "table")
        return tmp_path / "table"

    return make


@pytest.mark.parametrize(
    ("name", "cells", "noted"),
    [
        ("purchased", [0, 1, 1], True),
        ("y", [0.0, 1.0, None], True),
        ("assessment", [0, 3, 2], True),
        ("paid", [False, True, True], True),
        ("purchased", [1, 1, 1], False),
        ("price", [0, 1, 25], False),
        ("timestamp", [0, 1, 2], False),
        ("event_time", [0, 1, 2], False),
        ("store_id", [0, 1, 2], False),
    ],
)
def test_a_column_that_may_be_grades(table, name, cells, noted):
    result = rg.evaluate({1: ["a", "b"]}, truth=table(**{name: cells}), metrics="mrr")
    assert (result["mrr"], list(result.notes)) == (1, ["unused_column"] * noted)
    assert all(f'grades="{name}"' in note.message for note in result.notes.values())


@pytest.mark.parametrize(
    ("more", "columns", "mrr", "noted"),
    [
        ({}, {}, 1, True),
        ({}, {"score": "score"}, 1, False),
        ({}, {"score": "rerank_score"}, 1 / 3, False),
        ({"rank": [1, 2, 3]}, {}, 1, False),
        ({"rank": [1, 2, 3]}, {"rank": ""}, 1, True),
    ],
)
def test_a_second_score(table, more, columns, mrr, noted):
    rankings = table(score=[0.9, 0.5, 0.1], rerank_score=[0.1, 0.5, 0.9], **more)
    result = rg.evaluate(rankings, truth={1: ["a"]}, metrics="mrr", columns=columns)
    assert (result["mrr"], list(result.notes)) == (mrr, ["assumed"] * noted)
    assert all('"score", not by "rerank_score"' in n.message for n in result.notes.values())


@pytest.mark.parametrize(
    ("role", "column", "advice"),
    [("rankings", "rating", '{"score": "rating"}'), ("truth", "rank", '{"grade": ""}')],
)
def test_an_error_about_a_frame_speaks_python(role, column, advice):
    given = {"rankings": {1: ["a"]}, "truth": {1: ["a"]}}
    given[role] = pd.DataFrame(IDS | {column: [1, 2, 3]})
    with pytest.raises(rg.InputError, match=f"^The table given as {role} has") as caught:
        rg.evaluate(given["rankings"], truth=given["truth"])
    assert f"columns={advice}" in str(caught.value)
    assert "--column" not in str(caught.value)
