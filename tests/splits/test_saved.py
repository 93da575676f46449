"""A split's folder, and the command that writes it."""

import json
import re
import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command import rankgauge
from splits.logs import made_log, rows
from support import ROOT, real

import rankgauge as rg

LOG = made_log(200)
SPLIT = rg.split(LOG, by="last")
FILES = ["items.csv", "split.json", "test.csv", "train.csv", "users.csv"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_folder_holds_the_split(tmp_path):
    SPLIT.save(tmp_path)
    assert names(tmp_path) == FILES
    for name, table in ("train", SPLIT.train), ("test", SPLIT.test):
        saved = pd.read_csv(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(saved, table.reset_index(drop=True))
    assert pd.read_csv(tmp_path / "users.csv").user.tolist() == SPLIT.user_ids.tolist()
    assert pd.read_csv(tmp_path / "items.csv").item.tolist() == SPLIT.item_ids.tolist()


ODD = ["007", "7", " 7", "a,b", 'say "x"', "[1]", "# 1", "1e+05", "two\nlines", "é", "1 2", "-1"]


@pytest.mark.parametrize(
    "changes",
    [
        {"item": [ODD[n % len(ODD)] for n in range(len(LOG))]},
        {"user": LOG.user.astype(float), "item": LOG.item.astype("category")},
        {"timestamp": pd.to_datetime(LOG.timestamp, unit="s").dt.strftime("%d/%m/%Y %H:%M")},
        {"timestamp": pd.to_datetime(LOG.timestamp, unit="s", utc=True).dt.tz_convert("CET")},
        {"tags": [{"a": [n]} for n in LOG.row], "band": pd.cut(LOG.row, 9), "z": LOG.row * 1j},
        {
            "rating": (LOG.rating / 3).astype("float32"),
            "item": [f"{n % 7}{'x' * (n % 2)}" for n in LOG.row],
        },
        {"rating": LOG.rating > 2, "": LOG.row, 'a "b",\nc': 1, "big": np.uint64(2**63)},
    ],
    ids=["odd ids", "floats", "day first", "zoned", "odd columns", "float32", "odd names"],
)
def test_a_saved_split_is_the_same_truth(changes, tmp_path):
    split = rg.split(LOG.assign(**changes), by="last")
    split.save(tmp_path / "new" / "split")
    for model in (
        rg.Scores(np.random.default_rng(0).random(split.matrix().shape)),
        rg.Popular(window="9d"),
    ):
        ours, saved = (
            rg.evaluate(model, truth=truth, grades="rating")
            for truth in (split, tmp_path / "new" / "split")
        )
        assert dict(ours) == dict(saved) and ours.notes == saved.notes
        assert not rg.compare({"ours": ours, "saved": saved})["saved", "ndcg@10"].wins


def test_what_is_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    SPLIT.save(tmp_path / "split")
    for folder, why in (
        (tmp_path, "it is not empty"),
        (tmp_path / "split", "it holds a split already"),
        (tmp_path / "notes.txt", "it is a file"),
        (tmp_path / "notes.txt" / "below", "notes.txt is a file"),
    ):
        with pytest.raises(rg.ConfigError, match=why):
            SPLIT.save(folder)
        ran = rankgauge("split", "never read.csv", "--by", "last", "-o", folder)
        assert ran.code == 2 and why in ran.err
    assert names(tmp_path) == ["notes.txt", "split"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("folder", ["", "new/split"])
@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_nothing(folder, fault, tmp_path, monkeypatch):
    write, calls = pl.DataFrame.write_csv, []

    def failing(table, stream):
        calls.append(write(table, stream))
        if len(calls) == 2:
            raise fault

    monkeypatch.setattr(pl.DataFrame, "write_csv", failing)
    with pytest.raises(rg.ConfigError if isinstance(fault, OSError) else KeyboardInterrupt):
        SPLIT.save(tmp_path / folder)
    assert names(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("split.json", lambda text: text[:20], "is damaged"),
        ("split.json", lambda text: text.replace(": 1,", ": 2,", 1), "a later rankgauge"),
        ("test.csv", lambda text: text.replace(",", ";"), "no longer has the columns"),
        ("train.csv", lambda text: "".join(text.splitlines(True)[:9]), "has 8 rows, and was saved"),
    ],
)
def test_a_changed_folder_is_refused(name, change, message, tmp_path):
    SPLIT.save(tmp_path)
    (tmp_path / name).write_text(change((tmp_path / name).read_text()))
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(rg.Popular(), truth=tmp_path)


@pytest.mark.parametrize(
    ("flags", "request_"),
    [
        ("--by time --test 10%", {"by": "time", "test": 0.1}),
        ("--by time --test 14d --core 3", {"by": "time", "test": "14d", "core": 3}),
        ("--by time --at 1705000000", {"by": "time", "at": 1_705_000_000}),
        (
            "--by last --test 2 --column time=row",
            {"by": "last", "test": 2, "columns": {"time": "row"}},
        ),
        ("--by random --test 0.3 --seed 4", {"by": "random", "test": 0.3, "seed": 4}),
    ],
)
def test_the_command_splits_as_python_does(flags, request_, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    ran, split = (
        rankgauge("split", "log.csv", *flags.split(), "-o", "out"),
        rg.split(LOG, **request_),
    )
    assert ran.code == 0 and "Read log from log.csv: CSV, 200 rows" in ran.err
    assert ran.out.strip() == repr(split).partition("\n")[2]
    assert rows(pd.read_csv("out/test.csv")) == rows(split.test)


def test_the_command_takes_the_folder_as_truth(tmp_path):
    SPLIT.save(tmp_path)
    flags = "--truth-column", "grade=rating", "--format", "json"
    ran = rankgauge("evaluate", "baseline:popular", "--truth", tmp_path, *flags)
    expected = rg.evaluate(rg.Popular(), truth=SPLIT.test, train=SPLIT.train, grades="rating")
    assert json.loads(ran.out)["metrics"] == dict(expected)
    ran = rankgauge(
        "evaluate", "baseline:popular", "--truth", tmp_path / "test.csv", "--train", tmp_path
    )
    assert ran.code == 2 and "is a saved split" in ran.err


def test_strict_writes_nothing(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,step\n1,a,2\n1,b,1\n")
    ran = rankgauge("split", tmp_path / "log.csv", "--by=last", "--strict", "-o", tmp_path / "out")
    assert ran.code == 2 and names(tmp_path) == ["log.csv"]


@pytest.mark.slow
def test_movietweetings_from_the_log_to_a_decision(tmp_path):
    films = tmp_path / "films"
    log, als = (real("movietweetings", name) for name in ("ratings.dat", "recs_als.csv"))
    ran = rankgauge("split", log, "--by", "time", "--test", "0.2", "-o", films)
    assert "2,376 of 6,263 test users" in ran.out and "3,055 of 20,000 test rows" in ran.out
    for name in "train.csv", "test.csv":
        assert (films / name).read_bytes() == real("movietweetings", name).read_bytes()
    systems = "baseline:popular", "baseline:popular:7d", als
    ran = rankgauge("compare", *systems, "--truth", films, "-m", "ndcg@10")
    popular, recent, _ = map(float, re.findall(r"(?:popular|7d|als) +(0\.\d{4})", ran.out)[:3])
    assert popular == 0.0482 and 0.1051 <= recent <= 0.1061


@pytest.mark.slow
def test_beauty_holds_out_the_last_item_of_each_line():
    path = real("sequences", "Beauty.txt")
    lines = [[*map(int, line.split())] for line in path.read_text().splitlines()]
    split = rg.split(path, by="last", core=5)
    assert split.test.rows() == [(line[0], line[-1]) for line in lines]
    assert len(split.train) == 198_502 - 22_363


@pytest.mark.slow
def test_the_demo_goes_from_a_log_to_a_report(tmp_path, capfd):
    runpy.run_path(ROOT / "examples" / "demo.py")["main"](tmp_path)
    assert re.search(r"svd +0\.\d+ +\+.*better", capfd.readouterr().out)
    assert (
        names(tmp_path / "split") == FILES and "last_week" in (tmp_path / "report.html").read_text()
    )
