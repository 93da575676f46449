"""Paths, archives, pipes, limits and side tables."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import zipfile

import polars as pl
import pytest
import zstandard
from support import ROOT

from rankgauge import backend
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._core.ids import Ids
from rankgauge._read.files import limits
from rankgauge._read.files.file import File, paths_of
from rankgauge._read.files.source import from_path
from rankgauge._read.side_tables import read_cells
from rankgauge._read.tables.cells import ids_of

CSV = b"user,item,score\n" + b"".join(b"%d,%d,0.5\n" % (i // 10, i) for i in range(2000))
ROWS = [(str(i // 10), str(i), 0.5) for i in range(2000)]


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("submission.csv", content)
    return buffer.getvalue()


PACKERS = [gzip.compress, zstandard.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_archives(read, pack):
    packed = pack(CSV)
    assert read.rows(packed) == ROWS
    for end in (len(packed) // 2, -1):
        with pytest.raises(InputError, match="truncated"):
            read.rows(packed[:end])


@pytest.mark.parametrize("pack", PACKERS[:4])
def test_archives_that_were_joined(read, pack):
    assert read.rows(pack(CSV[:5000]) + pack(CSV[5000:])) == ROWS


@pytest.mark.parametrize("pack", PACKERS[:4])
def test_no_damage_to_a_later_stream_loses_rows(read, pack):
    if pack is zstandard.compress:
        pack = zstandard.ZstdCompressor(write_checksum=True).compress
    cut = CSV.index(b"\n", len(CSV) - 60) + 1
    first, second = pack(CSV[:cut]), pack(CSV[cut:])
    for at in range(len(second)):
        flipped = second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :]
        try:
            assert b"".join(from_path(read.write(first + flipped)).pieces()) == CSV
            assert at > 3  # a time, or the like, may change; the first bytes may not
        except InputError as error:
            assert "archive" in str(error)
        with pytest.raises(InputError, match="truncated"):
            read.rows(first + second[: at or 1])


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("more", [b"9,9,0.5\n", b"x", b"\0\0\0\0" + b"9,9,0.5\n"])
def test_bytes_after_an_archive_are_refused(read, pack, more):
    with pytest.raises(InputError, match="archive"):
        read.rows(pack(CSV) + more)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("count", [4, 200_000])
def test_zero_bytes_may_pad_streams(read, pack, count):
    assert read.rows(pack(CSV[:5000]) + bytes(count) + pack(CSV[5000:]) + bytes(count)) == ROWS


@pytest.mark.parametrize("end", [None, -30])
def test_zip_archives_cannot_be_joined(read, end):
    with pytest.raises(InputError, match="cannot be joined"):
        read.rows(zipped(CSV) + zipped(CSV)[:end])


def test_zstd_with_a_long_window(read):
    options = zstandard.ZstdCompressionParameters(window_log=30)
    packer = zstandard.ZstdCompressor(compression_params=options).compressobj()
    packed = packer.compress(CSV) + packer.flush()
    assert zstandard.get_frame_parameters(packed).window_size == 2**30
    assert read.rows(packed) == ROWS


def test_standard_input_without_a_temporary_folder(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    monkeypatch.setattr(tempfile, "tempdir", str(read.folder / "gone"))
    with pytest.raises(InputError, match="temporary file: No such file or directory"):
        read.rows(File("-"))


def test_compressed_parquet(read):
    buffer = io.BytesIO()
    pl.DataFrame(ROWS, schema=["user", "item", "score"], orient="row").write_parquet(buffer)
    assert read.rows(gzip.compress(buffer.getvalue())) == ROWS


def test_standard_input_can_be_read_twice_from_a_copy_without_a_name(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    monkeypatch.setattr(tempfile, "tempdir", str(read.folder))
    table = read.open(File("-"))
    for _ in range(2):
        assert sum(len(job().columns["item"]) for job in table.chunks()) == len(ROWS)
    assert not list(read.folder.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe(read):
    pipe = read.folder / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(CSV,), daemon=True).start()
    assert read.rows(pipe) == ROWS


def test_paths(read):
    odd = read.write(CSV, "a [1]/run[1].csv")
    other = read.write(CSV, "a [1]/run2.csv")
    assert paths_of(File(odd)) == [odd]
    assert paths_of(File(odd.parent)) == paths_of(File(read.folder / "*/*.csv")) == [other, odd]
    assert paths_of(File("-")) == []
    with pytest.raises(InputError, match=r'no such file. Did you mean "run2.csv"'):
        read.rows(odd.parent / "run2.cvs")


def test_file_checks_its_arguments_and_can_be_pickled():
    file = File("a", format="NDJSON", columns={"user": 1})
    assert pickle.loads(pickle.dumps(file)) == File("a", format="jsonl", columns={"user": "1"})
    with pytest.raises(ConfigError, match="Did you mean parquet"):
        File("a", format="parqet")
    with pytest.raises(ConfigError, match="Did you mean user"):
        File("a", columns={"users": "x"})


def test_a_file_s_own_columns_win_and_must_exist(read):
    content = "a,b,item\n1,2,x\n"
    assert read.rows(content, "truth", own={"user": "b"}, columns={"user": "a"}) == [("2", "x")]
    with pytest.raises(InputError, match='no column "who"'):
        read.rows(CSV, own={"user": "who"})


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        (pickle.dumps([1]), None, "a pickle"),
        (b"<!DOCTYPE html><p>Sign in", None, "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", None, "git lfs pull"),
        (gzip.compress(gzip.compress(CSV)), None, "inside an archive"),
        (CSV, "parquet", "not in the Parquet format"),
        (CSV, "xlsx", "not an xlsx"),
        (CSV, "json", "line 1: not valid JSON"),
    ],
    ids=range(7),
)
def test_what_is_not_a_table_is_named(read, content, format, message):
    with pytest.raises(InputError, match=message):
        read.rows(content, format=format)


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (CSV, b"x", "line 2002 is longer than 1 MiB"),
        (b'{"q": [', b"1,", "more than 2 MiB, the limit for a JSON document"),
        (CSV, b"1,2,3\n", "more than 200 times its size"),
        (b"", b"\n", "is empty"),
        (b"", b"\0", "zero byte"),
    ],
    ids=range(5),
)
def test_past_a_limit_memory_stays_bounded(read, monkeypatch, start, filler, message):
    monkeypatch.setattr(limits, "LINE_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "HELD_BYTES", 2 * limits.MIB)
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", 8 * limits.MIB)
    bomb = gzip.compress(start) + gzip.compress(filler * limits.MIB) * 500
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            sum(1 for _ in read.open(bomb).chunks())
        assert tracemalloc.get_traced_memory()[1] < 40 * limits.MIB
    finally:
        tracemalloc.stop()


def test_the_limit_on_a_temporary_copy(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    monkeypatch.setattr(limits, "SPOOL_BYTES", 100)
    with pytest.raises(InputError, match="standard input holds more than 100 bytes"):
        read.rows(File("-"))


def test_a_large_file_comes_in_chunks_and_keeps_a_late_text_id(read):
    ids = pl.select(user=pl.int_range(1_000_000) // 100, item=pl.int_range(1_000_000))
    table = read.open(ids.write_csv() + "9999,007x\n", "truth")
    chunks = [job() for job in table.chunks()]
    assert len(chunks) > 2
    assert isinstance(chunks[0].columns["item"], Ids if backend() == "compiled" else pl.Series)
    last = ids_of(chunks[-1].columns["item"]).values()
    assert last[-1] == "007x"
    assert chunks[-1].where(len(last) - 1).endswith("line 1000002")


def test_a_small_file_does_not_import_polars(read):
    program = (
        "import sys; from rankgauge._read.files.opening import File, open_file;"
        "from rankgauge._read.context import ReadContext;"
        "[job() for job in open_file(File(sys.argv[1]), ReadContext('rankings')).chunks()];"
        "assert 'polars' not in sys.modules"
    )
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    subprocess.run([sys.executable, "-c", program, read.write(CSV)], check=True, env=env)


@pytest.mark.parametrize(
    ("content", "header", "rows"),
    [
        ("user;segment\n007;new one\n8;\n", ["user", "segment"], [["007", "new one"], ["8", ""]]),
        ("1,new\n2,old\n", None, [["1", "new"], ["2", "old"]]),
        ("007\n8\n", None, [["007"], ["8"]]),
        ("User ID\nann lee\nbo\n", ["User ID"], [["ann lee"], ["bo"]]),
        ("what is it\nwhy\n", None, [["what is it"], ["why"]]),
        (
            '01::"Up", A (9)::A|B\n02::C::D\n',
            None,
            [["01", '"Up", A (9)', "A|B"], ["02", "C", "D"]],
        ),
        ('{"u": "new"}', None, [["u", "new"]]),
        ("[1, 2]", None, [["1"], ["2"]]),
        ('{"item": 1, "tags": ["a", "b"]}\n' * 2, ["item", "tags"], [["1", "a|b"]] * 2),
    ],
)
def test_side_tables(read, content, header, rows):
    assert read_cells(File(read.write(content))) == (header, rows)


def test_a_side_table_may_have_empty_parts(read):
    for n, content in enumerate(["", "user,segment\n", "user,segment\n7,new\n"]):
        folder = read.write(content, f"segments/part-{n}.csv").parent
    assert read_cells(File(folder)) == (["user", "segment"], [["7", "new"]])
