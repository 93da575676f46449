"""Slips that give a believable number, and the advice that leads to the right one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command import rankgauge

import rankgauge as rg

_RANDOM = np.random.default_rng(0)
SIZES = [5, 9, 3, 12, 7]
ROWS = pd.DataFrame(
    {
        "qid": np.repeat([10, 20, 30, 40, 50], SIZES),
        "score": _RANDOM.random(36),
        "label": np.arange(36) % 3 // 2,
    }
)
SORTED = ROWS.sort_values(["qid", "score"], ascending=False)
MRR = np.mean([1 / (rows.label.argmax() + 1) for _, rows in SORTED.groupby("qid")])
NO_ITEM = {"item": ""}

pytestmark = pytest.mark.filterwarnings("error::rankgauge.DataWarning")


def mrr(rankings, truth, **options):
    return rg.evaluate(rankings, truth=truth, metrics="mrr", **options)["mrr"]


@pytest.mark.parametrize("form", ["pandas", "polars", "csv"])
def test_a_table_that_was_sorted_on_one_side_is_refused(form, tmp_path):
    def given(rows, name):
        rows.to_csv(tmp_path / name, index=False)
        return {"pandas": rows, "polars": pl.DataFrame(rows.to_dict("list"))}.get(
            form, tmp_path / name
        )

    ranked, truth = given(SORTED, "sorted.csv"), given(ROWS, "rows.csv")
    with pytest.raises(rg.InputError, match=r'another order.*"label"'):
        mrr(ranked, truth, columns=NO_ITEM)
    assert mrr(ranked, ranked, columns=NO_ITEM) == pytest.approx(MRR)


def test_the_index_shows_it_where_no_label_does():
    with pytest.warns(rg.DataWarning, match="By its index"):
        mrr(SORTED[["qid", "score"]], ROWS, columns=NO_ITEM)


@pytest.mark.parametrize(
    ("ranked", "truth"),
    [
        (ROWS.sort_values("qid", ascending=False, kind="stable"), ROWS),
        (SORTED, SORTED.reset_index(drop=True)),
        (SORTED.reset_index(drop=True), SORTED),
        (ROWS.assign(label=ROWS.label * 3), ROWS),
    ],
)
def test_tables_that_pair_rightly_are_quiet(ranked, truth):
    assert mrr(ranked, truth, columns=NO_ITEM) == pytest.approx(MRR)


@pytest.mark.parametrize("first", [0, 1])
def test_ranks_for_scores(first):
    rows = ROWS.sample(frac=1, random_state=0)
    ranks = rows.groupby("qid").score.rank(ascending=False) - 1 + first
    with pytest.warns(rg.DataWarning, match=f"count from {first} .* negate them"):
        mrr(ranks, rows.label, groups=rows.qid)
    assert mrr(-ranks, rows.label, groups=rows.qid) == pytest.approx(MRR)
    rising = rows.groupby("qid").score.rank() - 1 + first
    assert mrr(rising / 2, rows.label, groups=rows.qid) == pytest.approx(MRR)


def test_sizes_from_value_counts():
    with pytest.warns(rg.DataWarning, match="sorted by size"):
        mrr(ROWS.score, ROWS.label, group_sizes=ROWS.qid.value_counts())
    for sizes in ROWS.qid.value_counts(sort=False), ROWS.groupby("qid").size():
        assert mrr(ROWS.score, ROWS.label, group_sizes=sizes) == pytest.approx(MRR)


def test_ids_of_rows_for_groups():
    with pytest.warns(rg.DataWarning, match="36 groups has one row"):
        mrr(ROWS.score, ROWS.label, groups=np.arange(36))


QUERIES, CHUNKS = np.array([[1.0, 0]]), np.array([[0.9, 0.1], [0.8, 0.2], [0.5, 0.5]])
DOCUMENTS = ["faq", "faq", "api"]


def test_each_chunking_needs_its_own_map():
    systems = {"a": rg.Embeddings(QUERIES, CHUNKS), "b": rg.Embeddings(QUERIES, CHUNKS[[2, 0]])}
    maps = {"a": DOCUMENTS, "b": ["api", "faq"]}
    by_name = {name: dict(enumerate(documents)) for name, documents in maps.items()}
    for item_map in DOCUMENTS, by_name:
        with pytest.raises(rg.InputError, match="evaluate each with its own"):
            rg.compare(systems, truth=["api"], item_map=item_map, metrics="mrr")
    for name, model in systems.items():
        assert mrr(model, ["api"], item_map=maps[name]) == 0.5


def test_documents_ids_for_chunks():
    with pytest.raises(rg.InputError, match=r"leave out doc_ids.*item_map"):
        rg.Embeddings(QUERIES, CHUNKS, doc_ids=DOCUMENTS)


@pytest.mark.parametrize(
    ("documents", "last"),
    [
        (dict(zip("abc", CHUNKS, strict=True)), "c"),
        (pd.Series(list(CHUNKS), index=list("abc")), "c"),
        (pd.Series(CHUNKS.tolist()), 2),
        (pl.Series(CHUNKS.tolist()), 2),
        (pl.Series(CHUNKS), 2),
    ],
)
def test_a_column_or_dict_of_vectors(documents, last):
    assert mrr(rg.Embeddings(QUERIES, documents), [[last]]) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("documents", "said"),
    [
        (pd.Series([[1, 0], None]), "row 1: None is not a vector"),
        ({"a": [1, 0], "b": [1, 0, 0]}, "row 1: the vector has the width 3"),
        ("documents.npy", "np.load"),
        (np.ones(2), r"as \[vector\]"),
    ],
)
def test_what_is_no_matrix(documents, said):
    with pytest.raises(rg.InputError, match=said):
        rg.Embeddings(QUERIES, documents)


def test_a_dict_of_lists_for_ids():
    with pytest.raises(rg.InputError, match="Pass a list"):
        rg.Embeddings(QUERIES, CHUNKS, query_ids={"q": ["api"]})


def test_vectors_and_models_out_of_place():
    with pytest.raises(rg.InputError, match=r"Embeddings\(queries, documents\)"):
        mrr((QUERIES, CHUNKS), [[2]])
    with pytest.raises(rg.InputError, match=r"top_k\(model"):
        mrr([[0, 1]], rg.Embeddings(QUERIES, CHUNKS))


def test_packed_bits_without_hamming():
    vectors = _RANDOM.normal(size=(200, 128)) + _RANDOM.normal(0, 0.5, 128)
    packed, truth = np.packbits(vectors > 0, axis=1), np.arange(200)
    for bits in packed, (packed - 128).view(np.int8):
        with pytest.warns(rg.DataWarning, match='similarity="hamming"'):
            mrr(rg.Embeddings(bits, bits), truth)
        assert mrr(rg.Embeddings(bits, bits, similarity="hamming"), truth) == 1
    quantised = np.round(vectors / np.abs(vectors).max() * 127).astype(np.int8)
    for numbers in quantised, _RANDOM.integers(0, 256, (200, 16), np.uint8):
        assert mrr(rg.Embeddings(numbers, numbers), truth) == 1


def test_why_points_to_single_users():
    systems = {"a": ROWS.score, "b": -ROWS.score}
    comparison = rg.compare(systems, truth=ROWS.label, groups=ROWS.qid, metrics="mrr")
    with pytest.raises(rg.ConfigError, match="worst"):
        comparison.why("b", "mrr", users="each")


def test_trec_eval_with_the_run_first(tmp_path):
    run, qrels = tmp_path / "a.run", tmp_path / "qrels"
    run.write_text("q1 Q0 d1 1 9.1 bm25\nq1 Q0 d2 2 7.4 bm25\n")
    qrels.write_text("q1 0 d2 1\n")
    ran = rankgauge("trec-eval", run, qrels)
    assert (ran.code, "The qrels come first" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("like", "message", "advice"),
    [
        ("sentence_transformers", "a label of 0 would be too", {"min_grade": 1}),
        ("beir", "an id is only a position", {"like": "pytrec_eval"}),
    ],
)
def test_a_preset_whose_rule_cannot_hold_for_labels(like, message, advice):
    options = {"truth": ROWS.label, "group_sizes": SIZES, "metrics": "mrr", "like": like}
    with pytest.raises(rg.ConfigError, match=message):
        rg.evaluate(ROWS.score, **options)
    assert rg.evaluate(ROWS.score, **options | advice)["mrr"] == pytest.approx(MRR)
