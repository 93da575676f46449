"""Public files, as their makers saved them, raise no doubt about how they were read."""

import pytest
from support import real

import rankgauge as rg

# Warnings about the data itself, which are true of these files.
TRUE = {"no_ranking", "ties", "rank_contradicts_score", "truth_in_train"}
RUNS = [
    "bm25",
    "bm25_rm3",
    "ada2",
    "tasb",
    "splade_pp_ed",
    "bm25_rankvicuna",
    "splade_rankvicuna",
    "repllama",
]
RECS = ["popular", "itemknn", "als", "als_seed1"]
PAIRS = [
    *(("trec-dl-2019", f"dl19.{run}.run", "qrels.dl19-passage.txt") for run in RUNS),
    *(("movietweetings", f"recs_{name}.csv", "test.csv") for name in RECS),
    ("movietweetings", "recs_als.csv", "train.csv"),
    ("movietweetings", "recs_als.csv", "ratings.dat"),
    ("msmarco", "run.bm25.tsv", "qrels.tsv"),
    ("trec_eval", "results.test", "qrels.rel_level"),
    ("trec_eval", "results.trunc", "qrels.test.with-comments"),
    ("trec_eval", "results.comment.test", "qrels.comment.test"),
    ("gowalla", "test.txt.gz", "test.txt.gz"),
    ("gowalla", "train.txt.gz", "train.txt.gz"),
    ("citeulike", "test.txt.gz", "test.txt.gz"),
    ("citeulike", "train.txt.gz", "train.txt.gz"),
    ("citeulike", "negatives.txt.gz", "negatives.txt.gz"),
    ("sequences", "Beauty.txt", "Beauty.txt"),
]


def warnings(rankings, truth):
    notes = rg.evaluate(rankings, truth=truth, metrics="ndcg@10").notes
    return {code: note.message for code, note in notes.items() if note.warns and code not in TRUE}


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "rankings", "truth"), PAIRS)
def test_no_false_warning(folder, rankings, truth):
    said = warnings(real(folder, rankings), real(folder, truth))
    assert said.keys() <= ({"no_hits"} if truth == "train.csv" else set()), said


def test_beir_qrels():
    assert warnings({"1": ["31715818"]}, real("scifact", "qrels.test.tsv")) == {}
