"""LETOR files, and files of scores, labels and groups."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import rankgauge

import rankgauge as rg

QID, LABELS, SCORES = [7, 7, 7, 3, 3], [0, 0, 2, 1, 0], [0.9, 0.25, 0.5, 0.125, -1.5]
MRR = (1 / 2 + 1) / 2
LETOR = "".join(f"{y} qid:{q} 1:0.5 2:1e-3 #docid = é\n" for q, y in zip(QID, LABELS, strict=True))
SVMLIGHT = "".join(f"{y} 1:0.5 7:1\n" for y in LABELS)
TABLE = pd.DataFrame({"qid": QID, "score": SCORES, "label": LABELS, "is_new": [0, 1, 0, 1, 1]})


def lines(values):
    return "".join(f"{value}\n" for value in values)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "scores": lines(SCORES),
        "labels": lines(LABELS),
        "qid": lines(QID),
        "sizes": "3\n2\n",
        "letor": LETOR,
        "svm": SVMLIGHT,
        "rank.test": SVMLIGHT,
        "rank.test.query": "3\n2\n",
        "rows.csv": TABLE.to_csv(index=False),
        "rows.jsonl": TABLE.to_json(orient="records", lines=True),
        "bare-scores": TABLE[["qid", "score"]].to_csv(index=False, header=False),
        "bare-labels": TABLE[["qid", "label"]].to_csv(index=False, header=False),
        "by-query": "0.9,0.25,0.5\n0.125,-1.5,9\n",
        "labels-by-query": "0 0 2\n1 0 -1\n",
        "ranklib": "7\t0\t0.9\n7\t1\t0.25\n7\t2\t0.5\n3\t0\t0.125\n3\t1\t-1.5\n",
    }
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    Path("letor.gz").write_bytes(gzip.compress(f"# made by hand\n\n{LETOR}".encode()))
    np.save("scores.npy", SCORES)
    np.save("qid.npy", QID)
    TABLE.to_parquet("rows.parquet")
    TABLE[["score"]].to_parquet("scores.parquet")


@pytest.mark.parametrize(
    "arguments",
    [
        "scores --truth letor",
        "scores.npy --truth letor.gz",
        "scores.parquet --truth letor --truth-format letor",
        "ranklib --truth letor",
        "scores --truth rank.test",
        "scores --truth svm --group-sizes sizes",
        "scores --truth svm --groups qid",
        "scores --truth labels --groups qid.npy",
        "scores --truth labels --group-sizes sizes",
        "rows.csv --truth rows.jsonl --groups rows.csv",
        "by-query --truth labels-by-query --groups rows --padding=-1",
        "rows.csv --truth rows.csv --column item=",
        "rows.jsonl --truth rows.parquet --column item=",
        "rows.parquet --truth letor --rankings-column item=",
        "scores --truth rows.jsonl --truth-column item=",
        "bare-scores --truth bare-labels --column item=",
    ],
)
def test_the_command(arguments):
    ran = rankgauge("evaluate", *arguments.split(), "-m", "mrr", "--format", "json", "--strict")
    assert ran.code == 0, ran.err
    assert json.loads(ran.out)["metrics"]["mrr"] == MRR


@pytest.mark.parametrize(
    "text",
    [
        "score\r\n" + lines(SCORES).replace("\n", "\r\n\r\n"),
        'Run 3\n""\nbm25\n' + lines(f'"{x}"' for x in SCORES),
        "```\n# a remark\n" + lines(SCORES).replace(".", ",") + "```\n",
        json.dumps(SCORES),
        pd.Series(SCORES).to_csv(),
        pd.DataFrame({"prediction": SCORES, "fold": 1}).to_csv(),
    ],
)
def test_scores_as_people_save_them(text):
    Path("scores").write_text(text)
    assert rg.evaluate("scores", truth="letor", metrics="mrr")["mrr"] == MRR


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "scores",
            lines([1, 2, "nan", 4, 5]),
            "scores, line 3: the score is NaN or null for user 7",
        ),
        ("scores", lines(["score", "#DIV/0!", 2, 3, 4, 5]), 'line 2: the score is "#DIV/0!"'),
        ("scores", lines(["about 1", 2, 3, 4, 5]), 'line 1: the score is "about 1"'),
        ("scores", lines([0, *SCORES]), 'without a label is at scores, line 6.*header "0"'),
        ("scores", LETOR, "can only be the truth"),
        ("scores", TABLE.to_csv(index=False), "add --column item="),
        ("scores", "7 Q0 d1 1 0.5 run\n", 'the item is "d1", but .* positions'),
        ("letor", LETOR + "1 1:0.5\n", "letor, line 6: there is no qid"),
        ("letor", LETOR + "1 qi", 'letor, line 6: found "1 qi"'),
        ("letor", LETOR + "x qid:1 1:0.5\n", 'letor, line 6: "x" is not a number'),
        ("letor", SVMLIGHT, "has no qid.*--group-sizes"),
    ],
)
def test_a_fault_is_named_with_its_line(name, text, message):
    Path(name).write_text(text, "utf-8")
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate("scores", truth="letor")


def test_the_group_file_is_shown_and_checked():
    line = rg.evaluate("scores", truth="rank.test").inputs["truth"]
    assert line == "rank.test: SVMlight, 5 rows; labels of 2 users, by the sizes in rank.test.query"
    Path("rank.test.query").write_text("3\n4\n")
    with pytest.raises(rg.InputError, match=r"add up to 7, .* run out at rank.test.query, line 2"):
        rg.evaluate("scores", truth="rank.test")
