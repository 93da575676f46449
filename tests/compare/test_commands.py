"""rankgauge compare, and the flags of evaluate that lead up to it."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from command import rankgauge
from support import real

pytestmark = pytest.mark.usefixtures("files")


def run(line, *more):
    return rankgauge(*line.split(), *more)


def test_the_table_accounts_for_every_user(shop):
    code, out, err = run("compare old.csv cold.csv --truth truth.csv -m ndcg@10")
    head, everyone, shared = out.splitlines()[:3]
    assert (code, head.split()) == (
        0,
        ["ndcg@10", "old", "cold", "difference", "[95%", "interval]"],
    )
    assert everyone.startswith("all 300 users")
    assert shared.startswith(f"{len(shop['train'])} served by both")
    assert [line[:8] for line in err.splitlines()[:4]] == [
        "Read old",
        "Read col",
        "Read tru",
        "! cold: ",
    ]
    assert run("compare old.csv cold.csv --truth truth.csv --strict")[:2] == (2, "")


def test_a_saved_baseline_gates():
    assert run("evaluate new.csv --truth truth.csv -m mrr --save base.csv").code == 0
    code, out, _ = run("compare base.csv old.csv --truth truth.csv --gate")
    assert (code, out.splitlines()[0]) == (1, "Gate failed: 1 clear drop from base.")
    assert "ndcg" not in out
    for passing in "old.csv --tolerance 90%", "old.csv --tolerance 0.9", "new.csv":
        code, out, _ = run(f"compare base.csv {passing} --truth truth.csv --gate")
        assert code == 0
        assert "could have been missed" in out
    code, out, err = run("compare base.csv old.csv --truth truth.csv --gate --format json")
    assert (code, json.loads(out)["gate"]["passed"]) == (1, False)
    assert "old, mrr: failed, worse by " in err
    assert run("compare base.csv base.csv --gate").code == 0


def test_each_line_of_the_gate_says_failed_or_passed():
    Path("t.csv").write_text("user,item\n" + "".join(f"{user},a\n" for user in range(20)))
    for name, items in ("base", "xa"), ("up", "ax"), ("down", "xyza"), ("same", "ya"):
        rows = (f"{user},{item}\n" for user in range(20) for item in items)
        Path(f"{name}.csv").write_text("user,item\n" + "".join(rows))
    line = "compare base.csv up.csv down.csv same.csv --truth t.csv -m mrr --gate --tolerance"
    missed = "A drop under 0.0500 (10.0%) could have been missed."
    assert run(f"{line} 10%").out.splitlines()[1:4] == [
        "down, mrr: failed, worse by 0.2500 (50.0%).",
        f"up, mrr: passed, better by 0.5000 (100.0%). {missed}",
        f"same, mrr: passed, no clear difference. {missed}",
    ]
    tolerated = "down, mrr: passed, worse by 0.2500 (50.0%), but not clearly past the tolerance."
    assert tolerated in run(f"{line} 60%").out


@contextmanager
def piped(path):
    """A pipe that holds a small file."""
    out, into = os.pipe()
    with open(into, "wb") as stream:
        stream.write(Path(path).read_bytes())
    with open(out) as stream:
        yield stream


@pytest.mark.parametrize(
    "line",
    [
        "compare base=- second.csv --truth first.csv",
        "compare base=first.result second=- --truth first.csv",
        "compare base=/dev/fd/{} second.result",
    ],
)
def test_results_and_rankings_come_through_a_pipe(line, monkeypatch):
    Path("first.csv").write_text("user,item\nu,a\n")
    Path("second.csv").write_text("user,item\nu,b\nu,a\n")
    for name in "first", "second":
        run(f"evaluate {name}.csv --truth first.csv -m mrr --save {name}.result")
    with piped("second.csv" if "second=-" in line else "first.result") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        out = run(line.format(stream.fileno()), "--format=json").out
    assert json.loads(out)["means"] == {"base": {"mrr": 1}, "second": {"mrr": 1 / 2}}


def test_a_baseline_of_zeros_has_no_percentages():
    Path("none.csv").write_text("user,item\nu0,1000\n")
    code, out, _ = run("compare none.csv old.csv --truth truth.csv -m mrr --gate --tolerance 2%")
    assert code == 0
    assert "%" not in out.splitlines()[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare base old.csv --truth train.csv --gate", "different truth"),
        ("compare base old.csv --truth truth.csv --gate --ties input", "definitions"),
        ("compare base old.csv --truth truth.csv -m map@3", 'has no "map@3"'),
        ("compare base old.csv", "--truth"),
        ("compare base", "at least one other"),
        ("compare cut old.csv --truth truth.csv", "damaged"),
        ("compare flipped old.csv --truth truth.csv", "damaged"),
        ("compare a=base a=old.csv --truth truth.csv", "seeds of one system"),
        ("compare base missing.csv --truth truth.csv", "missing.csv"),
        ("compare base base --gate --tolerance 2", "write 2%"),
        ("compare base base --tolerance 2%", "belongs to --gate"),
        ("compare base base --by history", "--train"),
        ("compare base base -o base", "is an input"),
        ("compare base base --by old.csv -o old.csv", "is an input"),
        ("evaluate base --truth truth.csv", "saved result"),
        ("evaluate old.csv --truth truth.csv --save truth.csv", "is an input"),
        ("evaluate old.csv --truth truth.csv --by history --format trec", "segments"),
    ],
)
def test_what_exits_with_2(line, message):
    run("evaluate new.csv --truth truth.csv -m mrr --save base")
    Path("cut").write_bytes(Path("base").read_bytes()[:100])
    Path("flipped").write_bytes(b"x" + Path("base").read_bytes()[1:])
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("a/recs.csv b/recs.csv old.csv", ["a/recs", "b/recs", "old"]),
        ("a/x/recs.csv b/x/recs.csv", ["a/x/recs", "b/x/recs"]),
        ("old.csv old.txt", ["old.csv", "old.txt"]),
        ("old.csv old.csv", ["old.csv", "old.csv (2)"]),
        ("old.csv old=new.csv", ["old.csv", "old"]),
        ("lr=0.1/recs.csv fast=lr=0.1/recs.csv k=5.csv", ["recs", "fast", "k=5"]),
        ("lr0.01 lr0.02", ["lr0.01", "lr0.02"]),
    ],
)
def test_systems_are_named_after_their_files(arguments, names):
    for path in map(Path, arguments.replace("fast=", "").replace("old=", "").split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            shutil.copy("new.csv", path)
    out = run(f"compare {arguments} --truth truth.csv -m mrr --format json").out
    assert json.loads(out)["systems"] == names


def test_every_format_has_the_segments():
    Path("labels.csv").write_text("user,plan\nu0,paid\nu1,paid\nu2,free\n")
    for command in "evaluate cold.csv", "compare old.csv cold.csv":
        line = f"{command} --truth truth.csv -m mrr -m entropy@5 --by labels.csv --format"
        for form in "table", "markdown", "latex", "csv":
            code, out, _ = run(line, form)
            assert code == 0
            assert "paid" in out
            assert "(no label)" in out
        segments = json.loads(run(line, "json").out)["segments"]
        assert {label: x["users"] for label, x in segments.items()} == {
            "free": 1,
            "paid": 2,
            "(no label)": 297,
        }
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["scope"] for row in rows] == ["all", "all", "shared", *["segment"] * 3]
    assert (rows[0]["wins"].isdigit(), rows[1]["wins"]) == (True, "")


def test_the_outputs_name_chooses_the_format():
    assert run("evaluate old.csv --truth truth.csv --train train.csv -m mrr@3 -o r.html").code == 0
    assert "Catalogue exposure" in Path("r.html").read_text("utf-8")
    assert run("compare old.csv new.csv --truth truth.csv -o r.md").out == ""
    assert Path("r.md").read_text().startswith("| precision@10 | old | new |")


def test_another_seed_passes_the_gate_and_a_broken_model_fails():
    folder = real("movietweetings")
    recs = pl.read_csv(folder / "recs_als.csv", infer_schema=False)
    recs.drop("rank", strict=False).with_columns(-pl.col("score").cast(float)).write_csv(
        "negated.csv"
    )
    line = "compare --gate", "--truth", folder / "test.csv", folder / "recs_als.csv"
    assert run(*line, folder / "recs_als_seed1.csv").code == 0
    assert run(*line, "negated.csv").code == 1


def test_start_up_and_notebooks_need_no_heavy_import():
    script = """
import sys
sys.modules["matplotlib"] = sys.modules["jinja2"] = None
import rankgauge as rg, rankgauge._cli
result = rg.evaluate([[1], [2]], truth=[[1], [1]])
repr(result)
assert not {"scipy", "polars", "rankgauge._score.significance"} & sys.modules.keys()
comparison = rg.compare({"a": result, "b": result})
for one in result, comparison, result.per_user():
    assert "<table>" in one._repr_html_()
for show in result.to_html, result.plot, comparison.to_html, comparison.plot:
    try:
        show()
    except rg.ConfigError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.count('pip install "rankgauge[report]"') == 4


@pytest.mark.parametrize("start", ["compare a=one.csv b=one.csv", "evaluate one.csv"])
def test_the_encoding_holds_for_the_file_of_segments(start):
    user, label = "Юлия", "юг"
    Path("one.csv").write_text(f"user,item\n{user},a\nbob,b\n", "cp1251")
    Path("plans.csv").write_text(f"user,label\n{user},{label}\nbob,{label}\n", "cp1251")
    line = f"{start} --truth one.csv --by plans.csv --encoding cp1251"
    segments = json.loads(run(line, "--format", "json").out)["segments"]
    assert {name: one["users"] for name, one in segments.items()} == {label: 2}


def test_a_misspelt_result_is_not_said_to_need_a_truth():
    done = run("compare mian.result nwe.result")
    assert "mian.result: no such file" in done.err and "--truth" not in done.err
