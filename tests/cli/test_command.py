import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from command import rankgauge
from scipy.sparse import csr_matrix, save_npz
from support import real

import rankgauge as rg
from rankgauge._cli import main
from rankgauge._core.kernels import instructions

MAIN = ("evaluate", "recs.csv", "--truth", "test.csv")
ODD_USERS = ["007", "=1+1", "@x", "-5", "a,b", "\x1b[31m", str(2**70)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recs.csv").write_text("user,item,score\nann,a,0.9\nann,b,0.8\nbob,a,0.7\nbob,c,0.1\n")
    Path("test.csv").write_text("user,item,rating\nann,b,5\nann,a,1\nbob,c,4\ncy,a,3\n")


def metrics(*arguments):
    ran = rankgauge(*arguments, "--format", "json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["metrics"]


def test_the_table_leads_with_the_answer_and_warnings_go_to_stderr():
    ran = rankgauge(*MAIN, "-m", "mrr", "-m", "recall@1")
    assert ran.out.splitlines()[:3] == [
        "mrr       0.5000",
        "recall@1  0.1667",
        "3 users (1 without a list scored 0)",
    ]
    rankings, truth, warning = ran.err.splitlines()
    assert rankings.startswith("Read rankings from recs.csv: CSV, ")
    assert truth.startswith("Read truth from test.csv: CSV, ")
    assert (ran.code, warning[:33]) == (0, "! 1 of 3 users (33%) has no list;")


def test_the_main_job_on_real_files():
    folder = real("movietweetings")
    ran = rankgauge("evaluate", folder / "recs_als.csv", "--truth", folder / "test.csv")
    assert "ndcg@10       0.0317" in ran.out
    assert "2,376 of 6,263 users" in ran.err


def test_csv():
    assert rankgauge(*MAIN, "-m", "mrr", "--format", "csv").out == "metric,value\nmrr,0.5\n"


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        (["--no-ranking", "skip"], 3 / 4),
        (["--like", "pytrec_eval"], 3 / 4),
        (["--grades", "rating", "--min-grade", "4"], 1 / 2),
        (["--column", "rank=score", "--column", "score="], 2 / 3),
        (["--only", "only.txt"], 1 / 4),
        (["--threads", "1", "--ties", "input", "--truth-format", "csv"], 1 / 2),
    ],
)
def test_options_as_flags(flags, value):
    Path("only.txt").write_text("bob\ncy\n")
    assert metrics(*MAIN, "-m", "mrr", *flags) == {"mrr": pytest.approx(value)}


def test_a_floor():
    assert rankgauge(*MAIN, "--min", "mrr@10=0.5").code == 0
    ran = rankgauge(*MAIN, "--min", "map:over=capped=0.6")
    assert ran.code == 1
    assert "map:over=capped is 0.5, below the floor 0.6" in ran.err


def test_a_floor_holds_for_each_of_several_cutoffs():
    ran = rankgauge(*MAIN, "--min", "P.1,2=0.4")  # 1 / 3 at rank 1, and (1 + 1 / 2) / 3 at 2
    assert ran.code == 1
    assert "P.1 is 0.333333" in ran.err
    assert "P.2 is" not in ran.err


def test_strict_refuses_what_warns_and_writes_nothing():
    ran = rankgauge(*MAIN, "--strict", "--per-user", "out.csv")
    assert (ran.code, ran.out, Path("out.csv").exists()) == (2, "", False)
    assert "has no list" in ran.err
    Path("only.txt").write_text("ann\nbob\n")
    assert rankgauge(*MAIN, "--strict", "--only", "only.txt").code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evaluate", "missing.csv", "--truth", "test.csv"], "missing.csv"),
        (["evaluate", "recs.csv"], "--truth"),
        (["evaluate", "-", "--truth", "-"], "one input"),
        ([*MAIN, "-m", "ndgc@10"], "Did you mean ndcg"),
        ([*MAIN, "--column", "uid"], "user=uid"),
        ([*MAIN, "--min", "mrr=high"], "must end in a number"),
        ([*MAIN, "-o", "nowhere/out.txt"], "folder does not exist"),
        ([*MAIN, "-o", "x.csv", "--per-user", "./x.csv"], "two outputs"),
        ([*MAIN, "-o", "out.parquet"], "does not write .parquet"),
        ([*MAIN, "--per-user", "out.xlsx"], "does not write .xlsx"),
        (["explain", *MAIN[1:], "-m", "mrr", "-m", "map"], "one metric at a time"),
        (["metrics", "nope"], "Unknown metric"),
        (["explain", *MAIN[1:], "-m", "mrr", "--like", "ranx"], "takes no like"),
    ],
)
def test_bad_usage_exits_2_without_a_traceback(arguments, words):
    ran = rankgauge(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err
    assert "Traceback" not in ran.err


def test_our_own_bug_exits_3():
    with patch("rankgauge._score.accumulate.score", side_effect=ZeroDivisionError):
        ran = rankgauge(*MAIN)
    assert ran.code == 3
    assert "bug in rankgauge" in ran.err


@pytest.mark.parametrize("flag", ["-o", "--per-user"])
@pytest.mark.parametrize("name", ["test.csv", "link.csv", "hard.csv"])
def test_an_input_is_never_written_over(flag, name):
    os.symlink("test.csv", "link.csv")
    os.link("test.csv", "hard.csv")
    before = Path("test.csv").read_text()
    assert "is an input" in rankgauge(*MAIN, flag, name).err
    assert Path("test.csv").read_text() == before


def test_an_output_is_written_whole_or_not_at_all():
    Path("out.json").write_text("old")
    with patch("os.fsync", side_effect=OSError(28, "No space left on device")):
        assert "No space left" in rankgauge(*MAIN, "-o", "out.json").err
    assert Path("out.json").read_text() == "old"
    assert sorted(os.listdir()) == ["out.json", "recs.csv", "test.csv"]
    assert rankgauge(*MAIN, "-o", "out.json").out == ""
    assert json.loads(Path("out.json").read_text())["users"] == 3


@pytest.mark.parametrize(
    ("name", "read"),
    [("u.parquet", pl.read_parquet), ("u.json", pl.read_json), ("u.jsonl", pl.read_ndjson)],
)
def test_per_user_keeps_ids_exact(name, read):
    Path("odd.json").write_text(json.dumps({user: ["a"] for user in ODD_USERS}))
    rankgauge("evaluate", "odd.json", "--truth", "odd.json", "-m", "mrr", "--per-user", name)
    assert read(name).to_dict(as_series=False) == {"user": ODD_USERS, "mrr": [1.0] * 7}


def test_per_user_csv_holds_no_formula_or_control_code():
    Path("odd.json").write_text(json.dumps({user: ["a"] for user in ODD_USERS}))
    ran = rankgauge("evaluate", "odd.json", "--truth", "odd.json", "--per-user", "-")
    users = [row["user"] for row in csv.DictReader(ran.out.splitlines())]
    assert users == ["007", "'=1+1", "'@x", "-5", "a,b", r"\x1b[31m", str(2**70)]


def test_factors_with_tables_or_matrices():
    factors = {"user_factors": np.ones((2, 1)), "item_factors": [[3.0], [2.0], [1.0]]}
    np.savez("named.npz", **factors, user_ids=["ann", "bob"], item_ids=["a", "b", "c"])
    Path("train.csv").write_text("user,item\nbob,a\n")
    Path("stock.txt").write_text("a\nc\n")
    named = ("evaluate", "named.npz", "--truth", "test.csv", "-m", "mrr")
    assert metrics(*named, "--train", "train.csv") == {"mrr": 1 / 2}
    assert metrics(*named, "--no-exclude-seen", "--candidates", "stock.txt") == {"mrr": 1 / 2}
    assert "--no-exclude-seen" in rankgauge(*named).err

    np.savez_compressed("plain.npz", **factors, item_bias=[0, 0, 1.5])
    save_npz("test.npz", csr_matrix([[0, 1, 0], [0, 0, 1]]))
    save_npz("train.npz", csr_matrix([[1, 0, 0], [1, 0, 0]]))
    plain = ("evaluate", "plain.npz", "--truth", "test.npz", "--train", "train.npz", "-m", "mrr")
    assert metrics(*plain) == {"mrr": 3 / 4}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_a_bad_npz_is_refused_and_never_unpickled():
    ones = np.ones((1, 1))
    np.savez("pickled.npz", user_factors=ones, item_factors=ones, item_ids=np.array([Trap()]))
    np.savez("other.npz", weights=ones)
    Path("cut.npz").write_bytes(Path("other.npz").read_bytes()[:-30])
    for name, words in {"pickled": "pickled", "other": '"weights"', "cut": "truncated"}.items():
        ran = rankgauge("evaluate", f"{name}.npz", "--truth", "test.csv", "--no-exclude-seen")
        assert ran.code == 2
        assert words in ran.err
    assert not Path("unpickled").exists()


def test_explain():
    arguments = ("explain", *MAIN[1:], "-m", "mrr")
    assert "0.7500: leaves out the 1 user without a list" in rankgauge(*arguments).out
    assert json.loads(rankgauge(*arguments, "--format", "json").out)["values"]["ranx"] == 0.5
    assert "| 0.7500 | leaves out the 1 user" in rankgauge(*arguments, "--format", "markdown").out


def test_metrics_lists_all_and_describes_one():
    assert [line.split()[0] for line in rankgauge("metrics").out.splitlines()[:-2]] == [
        *rg.metrics()
    ]
    assert "gain=linear (binary|linear|exp)" in rankgauge("metrics", "nDCG@10").out


def test_the_installed_command_reads_standard_input_and_shows_its_backend():
    def run(*arguments, **more):
        return subprocess.check_output([sys.executable, "-m", "rankgauge", *arguments], **more)

    version = (
        f"rankgauge {rg.__version__} ({rg.backend()} backend), {instructions()} instructions\n"
    )
    assert run("--version").decode() == version
    with open("recs.csv") as stream:
        assert run("evaluate", "-", *MAIN[2:], "-m", "mrr", stdin=stream).startswith(b"mrr  0.5000")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_stdout_is_no_bug():
    with open("/dev/full", "w") as full:
        run = subprocess.run(
            [sys.executable, "-m", "rankgauge", *MAIN], stdout=full, stderr=subprocess.PIPE
        )
    assert (run.returncode, run.stderr.splitlines(True)[-1]) == (
        2,
        b"Error: Cannot write to stdout: No space left on device.\n",
    )


@pytest.mark.parametrize("label", ["a;=1+1", "a; @x", 'a;"+1', "a,-b", "a;b,=1;=2"])
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_no_way_to_split_a_line_finds_a_formula(label, suffix):
    Path("odd.json").write_text(json.dumps({label: ["a"]}))
    rankgauge("evaluate", "odd.json", "--truth", "odd.json", "--per-user", f"out.{suffix}")
    line = Path(f"out.{suffix}").read_text().splitlines()[1]
    own, other = (",", "\t") if suffix == "csv" else ("\t", ",")
    cells = next(csv.reader([line], delimiter=own))
    assert cells[0].replace("'", "") == label
    cells += [*line.split(";"), *line.split(other)]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]


def test_with_an_output_file_the_terminal_gets_the_verdict():
    ran = rankgauge(*MAIN, "-m", "mrr", "-o", "out.json")
    assert (ran.out, "\nmrr  0.5000\n" in ran.err) == ("", True)
    Path("new.json").write_text('{"ann": ["a"], "bob": ["c"], "cy": ["a"]}')
    arguments = ("compare", "recs.csv", "new.json", *MAIN[2:], "-m", "mrr")
    table = rankgauge(*arguments).out.partition("\n\n")[0]
    assert "1.0000" in table
    assert table in rankgauge(*arguments, "-o", "out.md").err


def test_a_glob_stays_one_system_on_windows(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["rankgauge", "evaluate", "rec*.csv", *MAIN[2:], "-m", "mrr"])
    Path("recs2.csv").write_text("user,item,score\ncy,a,1\n")
    windows = SimpleNamespace(**vars(os) | {"name": "nt"})
    with patch("click.core.os", windows), pytest.raises(SystemExit) as end:
        main()
    assert (end.value.code, capsys.readouterr().out[:11]) == (0, "mrr  0.8333")


@pytest.mark.parametrize(
    "flags",
    ["--no-ranking skip", "--no-relevant zero", "--no-truth zero", "--repeats collapse",
     "--user-names names.csv", "--groups rows", "--group-sizes sizes.txt", "--min-grade 2",
     "--grades false", "--blank-grades unjudged", "--catalog items.txt"],
)  # fmt: skip
def test_top_k_refuses_by_name_what_cannot_change_a_list(flags):
    ran = rankgauge("top-k", "baseline:popular", "--train", "train.csv", *flags.split())
    assert ran.code == 2 and f"({flags.split()[0]}) cannot change a model's lists" in ran.err


def test_top_k_takes_those_options_where_they_do_change_a_list():
    assert set(rg.top_k(rg.Random(), catalog=["a", "b"], only=["ann"])["item"]) == {"a", "b"}
    model, truth = rg.Scores([[3, 2, 1]]), [{0: 1, 1: 2}]
    options = {"candidates": rg.Negatives([[2]]), "exclude_seen": False, "min_grade": 2}
    assert rg.top_k(model, truth=truth, **options)["item"].tolist() == [1, 2]


@pytest.mark.parametrize("command", ["fuse", "pool"])
def test_runs_are_read_in_the_encoding_that_was_named(tmp_path, command):
    (run := tmp_path / "run.csv").write_text("user,item,score\nЮлия,a,1\n", "cp1251")
    assert "Юлия" in rankgauge(command, run, run, "--encoding", "cp1251").out
