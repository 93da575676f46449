"""Real rankings, against pytrec_eval's recorded values and published figures."""

import csv

import pytest
from support import real

import rankgauge as rg

PUBLISHED = {
    "bm25": 0.5058,
    "bm25_rm3": 0.5216,
    "ada2": 0.7035,
    "tasb": 0.7210,
    "splade_pp_ed": 0.7308,
    "bm25_rankvicuna": 0.6682,
    "splade_rankvicuna": 0.7459,
    "repllama": 0.7384,
}


def recorded(folder, name="expected_pytrec_eval.csv"):
    with real(folder, name).open() as stream:
        return list(csv.DictReader(stream))


def movies(model, **options):
    truth = real("movietweetings", "test.csv")
    return rg.evaluate(real("movietweetings", f"recs_{model}.csv"), truth=truth, **options)


def passages(run, **options):
    truth = real("trec-dl-2019", "qrels.dl19-passage.txt")
    return rg.evaluate(real("trec-dl-2019", f"dl19.{run}.run"), truth=truth, **options)


@pytest.mark.parametrize("model", ["popular", "itemknn", "als", "als_seed1"])
@pytest.mark.parametrize(
    ("labels", "order", "users", "options"),
    [
        ("binary", "score_then_item_desc", "all_test_users_missing_zero", {}),
        ("binary", "file_order", "in_run", {"ties": "input", "no_ranking": "skip"}),
        ("graded", "score_then_item_desc", "in_run", {"like": "pytrec_eval", "grades": "rating"}),
    ],
)
def test_movietweetings(model, labels, order, users, options):
    (row,) = (
        row
        for row in recorded("movietweetings")
        if [*row.values()][:4] == [model, labels, order, users]
    )
    values = {name: float(value) for name, value in [*row.items()][5:]}
    result = movies(model, metrics=values, **options)
    assert dict(result) == pytest.approx(values, abs=1e-9)
    assert len(result.users) == int(row["n"])


def test_movietweetings_per_user():
    table = movies("als", metrics="ndcg@10", ties="input", no_ranking="skip").per_user()
    rows = recorded("movietweetings", "expected_per_user_ndcg10.csv")
    values = {row["user"]: float(row["als"]) for row in rows if row["als"]}
    assert dict(zip(table["user"], table["ndcg@10"], strict=True)) == pytest.approx(
        values, abs=1e-9
    )


def test_movietweetings_notes():
    notes = movies("itemknn", train=real("movietweetings", "train.csv")).notes
    counts = [notes[code].count for code in ("no_ranking", "seen_recommended", "new_items")]
    assert counts == [2376, 51, 3055]


@pytest.mark.parametrize(("model", "items"), [("popular", 32), ("als", 257), ("itemknn", 3977)])
def test_movietweetings_coverage(model, items):
    train = real("movietweetings", "train.csv")
    result = movies(model, train=train, metrics="coverage@10", ties="input")
    assert result["coverage@10"] == items / 9417


@pytest.mark.parametrize("run", PUBLISHED)
def test_trec_dl_2019(run):
    (row,) = (row for row in recorded("trec-dl-2019") if row["run"] == f"dl19.{run}.run")
    values = {"ndcg@10": float(row["ndcg_cut_10"])}
    values |= {
        f"{name[:-3]}:min_grade={name[-1]}": float(value)
        for name, value in row.items()
        if name.endswith(("_l1", "_l2"))
    }
    values["judged@10"] = float(row["judged10"])
    result = passages(run, metrics=values)
    assert dict(result) == pytest.approx(values, abs=1e-9)
    assert round(result["ndcg@10"], 4) == PUBLISHED[run]


def test_the_range_over_ties_of_a_run_with_rounded_scores():
    note = passages("repllama", metrics="ndcg@10").notes["ties"]
    assert "ndcg@10 from 0.7340 to 0.7505" in note.message
    assert note.warns


def test_explain_names_the_users_that_a_tool_drops():
    explained = rg.explain(
        real("movietweetings", "recs_als.csv"),
        truth=real("movietweetings", "test.csv"),
        metric="ndcg@10",
    )
    line = "pytrec_eval, beir, sentence_transformers 0.0510: "
    line += "leaves out the 2,376 users without a list (+0.0194)"
    assert line in repr(explained).splitlines()
