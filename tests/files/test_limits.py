"""Small files that hold a great deal are refused, or read in little memory."""

import io
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from support import ROOT

import rankgauge as rg
from rankgauge._read.files import limits, parquet, stream
from rankgauge._read.files.limits import MIB

TOP = b"user,item,score\n" + b"".join(b"1,%d,0.5\n" % n for n in range(30))
SIDES = ["only", "users", "catalog", "by"]


def evaluated(role, path):
    if role == "by":
        return rg.evaluate([[1]], truth=[[1]]).by(path)
    given = {"rankings": {0: [1]}, "truth": {0: [1]}, role: path}
    metrics = "coverage@1" if role == "catalog" else "novelty@1" if role == "train" else "mrr"
    if role == "users":
        given["rankings"] = [[1]]
    if role == "candidates":
        given |= {"rankings": rg.Scores([[1.0, 2.0]]), "exclude_seen": False}
    return rg.evaluate(given.pop("rankings"), metrics=metrics, **given)


@contextmanager
def within(n_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < n_bytes
    finally:
        tracemalloc.stop()


def saved(table, form):
    buffer = io.BytesIO()
    if form == "parquet":
        pq.write_table(table, buffer, compression="zstd", max_rows_per_page=1 << 30)
    else:
        writer = pa.ipc.new_file if form == "arrow" else pa.ipc.new_stream
        with writer(
            buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
        ) as out:
            out.write_table(table)
    return buffer.getvalue()


@pytest.mark.parametrize("form", ["parquet", "arrow", "stream"])
@pytest.mark.parametrize("listed", [False, True])
def test_equal_values_are_refused_from_the_footer(read, monkeypatch, form, listed):
    for limit in "VALUES_FROM", "SIDE_VALUES_FROM":
        monkeypatch.setattr(limits, limit, 1000)
    monkeypatch.setattr(parquet.Columnar, "read", None)
    ones = pa.array(np.ones(500_000, np.int8))
    table = pa.table({"user": ones, "item": ones})
    if listed:
        table = pa.table({"user": [1], "item": pa.ListArray.from_arrays([0, len(ones)], ones)})
    path = read.write(saved(table, form))
    for role in "rankings", "truth", "train", "candidates", *SIDES:
        with pytest.raises(rg.InputError, match=r"500,000 values in .* limit is 100 to a byte"):
            evaluated(role, path)


def test_the_same_list_for_every_user_is_within_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "VALUES_FROM", 0)
    rows = pl.int_range(1_000_000, eager=True)
    pl.DataFrame({"user": rows // 1000, "item": rows % 1000}).write_parquet(read.folder / "top")
    assert rg.evaluate(read.folder / "top", truth={999: [1]})["mrr@10"] == 0.5


@pytest.mark.parametrize("form", ["parquet", "arrow", "stream"])
def test_one_huge_cell_is_refused_from_the_footer(read, monkeypatch, form):
    monkeypatch.setattr(limits, "PART_BYTES", MIB)
    with pytest.raises(rg.InputError, match="more than 200 times its size"):
        read.open(saved(pa.table({"user": [1], "item": ["x" * 2 * MIB]}), form))


@pytest.mark.parametrize("listed", [False, True])
def test_a_long_text_that_is_stored_once(read, monkeypatch, listed):
    monkeypatch.setattr(limits, "PART_BYTES", 4 * MIB)
    items = pa.DictionaryArray.from_arrays(np.zeros(2000, np.int32), ["x" * 10_000])
    items = pa.ListArray.from_arrays([0, 2000], items) if listed else items
    with pytest.raises(rg.InputError, match="text that expands to more than 1,000 times"):
        read.rows(saved(pa.table({"user": [1] * len(items), "item": items}), "parquet"))


@pytest.mark.parametrize("role", ["rankings", "truth"])
@pytest.mark.parametrize("n_users", [1, 2])
def test_a_user_with_too_many_rows(read, monkeypatch, role, n_users):
    monkeypatch.setattr(parquet, "CHUNK_ITEMS", 100)
    rows = np.arange(1000 * n_users)
    path = read.write(saved(pa.table({"user": rows % n_users, "item": rows + 1}), "parquet"))
    monkeypatch.setattr(limits, "LIST_ROWS", 1000)
    assert evaluated(role, path)["mrr"] > 0
    monkeypatch.setattr(limits, "LIST_ROWS", 999)
    with pytest.raises(rg.InputError, match="more than 999 rows for user 0"):
        evaluated(role, path)


@pytest.mark.parametrize("role", SIDES)
def test_side_files_have_limits(read, monkeypatch, role):
    bomb = read.write(zstandard.compress(b"1,a\n" * 2 * MIB))
    with within(40 * MIB), pytest.raises(rg.InputError, match="more than 200 times its size"):
        evaluated(role, bomb)
    monkeypatch.setattr(limits, "SIDE_ROWS", 2)
    for content in "1,a\n2,a\n3,a\n", saved(pa.table({"id": [1, 2, 3]}), "parquet"):
        with pytest.raises(rg.InputError, match="has 3 rows, and the limit for a side file"):
            evaluated(role, read.write(content))


def test_an_archive_is_refused_before_its_limit_is_parsed(read):
    bomb = zstandard.compress(TOP) + zstandard.compress(b"1,2,3\n" * MIB) * 20
    blocks = []
    with pytest.raises(rg.InputError, match="more than 200 times its size"):
        blocks.extend(read.open(bomb).chunks())
    assert len(blocks) * stream.BLOCK_BYTES <= 16 * MIB


@pytest.mark.parametrize("role", ["rankings", "catalog"])
def test_an_npz_has_the_limit_of_any_archive(read, monkeypatch, role):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", MIB)
    np.savez_compressed(read.folder / "a.npz", scores=np.zeros((2, MIB // 4)), item_ids=[1])
    with pytest.raises(rg.InputError, match=r"more than 200 times its size.*uncompressed"):
        evaluated(role, read.folder / "a.npz")


def test_a_workbook_has_the_limit_of_any_archive(read, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", MIB)
    with zipfile.ZipFile(read.folder / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/workbook.xml", " " * 2 * MIB)
    with pytest.raises(rg.InputError, match="more than 200 times its size"):
        read.open(read.folder / "a.xlsx")


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [b"\n", b" \n", b"\r\n", b",,\n", pytest.param(b"#\n", marks=pytest.mark.slow)]
)
def test_blank_lines_take_little_memory_and_are_counted(read, line):
    path = read.write(TOP + line * 4_000_000 + b"2,3,1\n")
    with within(30 * MIB):
        assert read.rows(path)[-2:] == [("1", "29", 0.5), ("2", "3", 1)]
    with pytest.raises(rg.InputError, match='line 20032: the score is "x"'):
        read.rows(TOP + line * 20_000 + b"2,3,x\n")


def test_blank_lines_inside_quotes_stay(read):
    item = "a" + "\n" * 20_000 + "b"
    assert read.rows(TOP + f'2,"{item}",1\n'.encode())[-1] == ("2", item, 1)


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [200_000, 2_000_000])
def test_little_is_parsed_after_an_unclosed_quote(read, monkeypatch, n_rows):
    monkeypatch.setattr(limits, "LINE_BYTES", 4 * MIB)
    path = read.write(TOP + b'2,"3,1\n' + b"12,345,0.5\n" * n_rows)
    with within(50 * MIB), pytest.raises(rg.InputError, match="line 32: a quote opens"):
        read.rows(path)


def test_the_manual_states_every_limit():
    section = (ROOT / "docs" / "files.md").read_text("utf-8").partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.isupper() and name != "MIB":
            figure = f"{value // 10**6} million" if value >= 10**6 else f"{value:,}"
            assert f" {limits.size(value) if name.endswith('BYTES') else figure}" in section, name
