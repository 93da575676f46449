"""rankgauge why, rankgauge inspect and --per-item."""

import csv
import json

import pytest
from command import rankgauge

BOTH = ("old.csv", "new.csv", "--truth", "truth.csv")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "truth.csv": "user,item\nann,a\nbob,b\n",
        "old.csv": "user,item\nann,x\nann,a\nbob,b\n",
        "new.csv": "user,item\nann,a\n",
        "movies.csv": "item,title,genres\na,=Alien,horror|space\nb,<b>|Brazil,comedy\n",
        "names.tsv": "ann\tgo \x1b[31m fish\n",
    }.items():
        (tmp_path / name).write_text(text)


def test_why_from_saved_results_as_json():
    for name in "old", "new":
        flags = "-m", "mrr", "--catalog", "movies.csv", "--save", f"{name}.result"
        assert rankgauge("evaluate", f"{name}.csv", *BOTH[2:], *flags).code == 0
    ran = rankgauge("why", "old.result", "new.result", "--items", "category", "--format", "json")
    (division,) = json.loads(ran.out)["divisions"]
    assert (division["system"], division["metric"], division["difference"]) == ("new", "mrr", -0.25)
    parts = [(row["label"], row["difference"]) for row in division["parts"]]
    assert parts == [("comedy", -0.5), ("horror", 0.125), ("space", 0.125)]
    assert "no list" in ran.err


def test_why_in_each_format_keeps_text_as_text():
    flags = (
        "why",
        *BOTH,
        "-m",
        "mrr",
        "--items",
        "each",
        "--by",
        "served",
        "--catalog",
        "movies.csv",
    )
    rows = list(csv.DictReader(rankgauge(*flags, "--format", "csv").out.splitlines()))
    assert [(row["label"], row["title"], row["difference"]) for row in rows] == [
        ("served by old only / b", "<b>|Brazil", "-0.5"),
        ("served by both / a", "'=Alien", "0.25"),
    ]
    assert r"&lt;b&gt;\|Brazil" in rankgauge(*flags, "--format", "markdown").out
    assert r"\textless{}b" in rankgauge(*flags, "--format", "latex").out
    top = rankgauge(*flags, "--top", 1).out
    assert "Brazil" in top and "Alien" not in top and "2 rows in all" in top


def test_a_file_of_labels_has_the_encoding_that_was_named(tmp_path):
    (tmp_path / "labels.csv").write_text("item,label\na,ужасы\n", "cp1251")
    assert "ужасы" in rankgauge("why", *BOTH, "--items", "labels.csv", "--encoding", "cp1251").out


def test_inspect():
    flags = "inspect", *BOTH, "--user", "ann", "--user-names", "names.tsv"
    assert rankgauge(*flags).out.startswith(r"User ann: go \x1b[31m fish")
    rows = json.loads(rankgauge(*flags, "-k", 1, "--format", "json").out)["rows"]
    assert [(row["old"], row["old grade"], row["new"], row["new grade"]) for row in rows] == [
        ("x", None, "a", 1)
    ]
    assert rankgauge(*flags, "--format", "csv").out.splitlines()[2] == "2,a,1.0,,,,"


def test_per_item():
    ran = rankgauge("evaluate", "new.csv", *BOTH[2:], "--per-item", "-")
    assert ran.out == "item,relevant,hits\na,1,1\nb,1,0\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("why", *BOTH, "-m", "judged@3"), "not a sum over hits"),
        (("why", *BOTH, "--users", "served"), "Write --by served"),
        (("why", *BOTH, "--items", "movies.csv", "-o", "movies.csv"), "is an input"),
        (("why", *BOTH[1:]), "at least one other system"),
        (("why", *BOTH, "--strict"), "--strict allows no warning"),
        (("inspect", *BOTH, "--user", "eve"), '"eve" is not among'),
        (("evaluate", *BOTH[1:], "--per-item", "x.html"), "--per-item does not write"),
    ],
)
def test_errors(flags, message):
    ran = rankgauge(*flags)
    assert (ran.code, ran.out) == (2, "") and message in ran.err
