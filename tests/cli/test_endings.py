"""How the command ends when the system fails it: never with 1, a traceback or a file left over."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import click
import polars as pl
import pytest
from command import rankgauge

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

MAIN = ("evaluate", "recs.csv", "--truth", "test.csv")
COMMAND = (sys.executable, "-m", "rankgauge")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path("recs.csv").write_text("user,item\nann,a\n")
    Path("test.csv").write_text("user,item\nann,a\nbob,c\n")


def run_after(setup, *arguments):
    program = f"{setup}\nfrom rankgauge._cli import main; main()"
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)


@pytest.mark.parametrize("flag", ["-o", "--save", "--per-user"])
@pytest.mark.parametrize(
    ("name", "reason"),
    [("loop", "symbolic links"), ("x" * 300, "too long"), ("recs.csv/x", "Not a directory")],
    ids=range(3),
)
def test_an_output_that_the_system_refuses(flag, name, reason):
    os.symlink("loop", "loop")
    ran = rankgauge(*MAIN, flag, name)
    assert ran.code == 2
    assert ran.err.startswith(f"Error: Cannot write {name}: ")
    assert reason in ran.err


class Panic(BaseException):
    pass


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (MemoryError(), 2, "not enough memory"),
        (RuntimeError("can't start new thread"), 2, "not enough memory"),
        (PermissionError(13, "Permission denied", "spill"), 2, "spill: Permission denied."),
        (KeyboardInterrupt(), 130, ""),
        (click.Abort(), 130, ""),
        (EOFError(), 3, "bug in rankgauge"),
        (Panic(), 3, "bug in rankgauge"),
    ],
)
def test_whatever_is_raised(error, code, words):
    with patch("rankgauge._score.accumulate.score", side_effect=error):
        ran = rankgauge(*MAIN)
    assert (ran.code, "Traceback" in ran.err) == (code, code == 3)
    assert words in ran.err


@pytest.mark.parametrize(
    ("tail", "code"),
    [
        ("2>/dev/full", 2),
        ("--no-such-flag 2>/dev/full", 2),
        ("--help >/dev/full", 2),
        (">&-", 2),
        ("2>&-", 0),
    ],
)
def test_streams_that_cannot_be_written(tail, code):
    run = subprocess.run(["sh", "-c", f'"$@" {tail}', "sh", *COMMAND, *MAIN], capture_output=True)
    assert (run.returncode, b"Traceback" in run.stderr) == (code, False)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe(stream):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert subprocess.run([*COMMAND, *MAIN], **{stream: pipe}).returncode == 141


def test_no_copy_of_standard_input_stays_even_after_a_kill():
    with subprocess.Popen([*COMMAND, "evaluate", "-", *MAIN[2:]], stdin=subprocess.PIPE) as child:
        child.stdin.write(b"ann,a\n" * 1_000_000)  # more than a pipe holds, so copying has begun
        child.kill()
    assert sorted(os.listdir()) == ["recs.csv", "test.csv"]


@pytest.mark.parametrize(
    ("flag", "name"), [("-o", "SIGTERM"), ("--save", "SIGHUP"), ("--per-user", "SIGTERM")]
)
def test_no_draft_stays_after_a_signal(flag, name):
    setup = f"import os, signal as s; s.signal(s.{name}, s.SIG_DFL)\n"
    setup += f"os.fsync = lambda _: s.raise_signal(s.{name})"
    assert run_after(setup, *MAIN, flag, "out").returncode == -signal.Signals[name]
    assert sorted(os.listdir()) == ["recs.csv", "test.csv"]


def test_nohup_is_respected():
    setup = "import os, signal as s; s.signal(s.SIGHUP, s.SIG_IGN)\n"
    setup += "os.fsync = lambda _: s.raise_signal(s.SIGHUP)"
    assert run_after(setup, *MAIN, "-o", "out").returncode == 0
    assert Path("out").read_text().startswith("precision@10")


def test_an_abort_in_polars_is_explained_in_one_line():
    pl.read_csv("recs.csv").write_parquet("recs.parquet")
    setup = (
        "import os, resource, polars as pl\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "def fail(*_, **__):\n"
        "    os.write(2, b'memory allocation of 9 bytes failed\\nstack backtrace:\\n')\n"
        "    os.abort()\n"
        "pl.scan_parquet = fail"
    )
    run = run_after(setup, "evaluate", "recs.parquet", *MAIN[2:])
    (line,) = run.stderr.decode().splitlines()
    assert run.returncode == -signal.SIGABRT
    assert "allocation of 9 bytes failed" in line


def test_a_panic_in_polars_shows_our_message_alone():
    pl.read_csv("recs.csv").write_parquet("recs.parquet")
    setup = (
        "import os, polars as pl\n"
        "def panic(*_, **__):\n"
        "    os.write(2, b'thread panicked at src/lib.rs\\n')\n"
        "    raise pl.exceptions.PanicException('out of bounds')\n"
        "pl.scan_parquet = panic"
    )
    run = run_after(setup, "evaluate", "recs.parquet", *MAIN[2:])
    (line,) = run.stderr.decode().splitlines()
    assert run.returncode == 2
    assert line.startswith("Error: recs.parquet is a damaged Parquet file")
