"""Other people's files, against a bare split of their lines and against published figures."""

import pytest
from support import real

import rankgauge as rg
from rankgauge._read.files.file import File
from rankgauge._read.side_tables import read_cells

RUN, QRELS = (None, 0, "rankings", (0, 2, 4, 3)), (None, 0, "truth", (0, 2, 3))
DL19 = "ada2 bm25 bm25_rankvicuna bm25_rm3 repllama splade_pp_ed splade_rankvicuna tasb"
RECS = "als als_seed1 itemknn popular"

# Each file's separator, header lines, role, and the positions of the columns that are read.
FILES = {
    **{f"trec-dl-2019/dl19.{name}.run": RUN for name in DL19.split()},
    **{f"trec_eval/results.{name}": RUN for name in ("test", "trunc", "comment.test")},
    **{f"trec_eval/qrels.{name}": QRELS for name in ("test", "rel_level", "comment.test")},
    **{f"movietweetings/recs_{name}.csv": (",", 1, "rankings", (0, 1, 2)) for name in RECS.split()},
    "trec_eval/qrels.test.with-comments": QRELS,
    "trec-dl-2019/qrels.dl19-passage.txt": QRELS,
    "msmarco/qrels.tsv": QRELS,
    "msmarco/run.bm25.tsv": ("\t", 0, "rankings", (0, 1, 2)),
    "scifact/qrels.test.tsv": ("\t", 1, "truth", (0, 1, 2)),
    "movietweetings/test.csv": (",", 1, "truth", (0, 1)),
    "movietweetings/train.csv": (",", 1, "train", (0, 1)),
    "movietweetings/ratings.dat": ("::", 0, "truth", (0, 1)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_row_is_read_without_a_guess(read, name):
    separator, skip, role, (user, item, *numbers) = FILES[name]
    path = real(*name.split("/"))
    lines = path.read_text().splitlines()[skip:]
    table = [line.split(separator) for line in lines if not line.startswith("#")]
    expected = [(c[user], c[item], *(float(c[i]) for i in numbers)) for c in table]
    assert read.rows(path, role) == expected
    assert read.open(path, role).guesses == ()


@pytest.mark.parametrize(
    ("name", "separator"),
    [("movietweetings/movies.dat", "::"), ("trec-dl-2019/topics.dl19-passage.txt", "\t")],
)
def test_side_tables(name, separator):
    path = real(*name.split("/"))
    lines = path.read_text(encoding="utf-8").splitlines()
    expected = [[cell.strip() for cell in line.split(separator)] for line in lines]
    assert read_cells(File(path)) == (None, expected)


def test_ms_marco_s_published_figure():
    run, qrels = real("msmarco", "run.bm25.tsv"), real("msmarco", "qrels.tsv")
    result = rg.evaluate(run, truth=qrels, metrics="mrr@10")
    assert result["mrr@10"] == pytest.approx(0.159066515495, abs=1e-12)
