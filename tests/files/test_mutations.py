"""A file that was damaged at random gives a result or an InputError, and nothing else."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import os
import random

import polars as pl
import pytest
import xlsxwriter
import zstandard

import rankgauge as rg

ROUNDS = int(os.environ.get("RANKGAUGE_FUZZ_ROUNDS", "40"))

ROWS = [(f"u{n // 4}", f"d{n % 7}", 9.5 - n) for n in range(12)]
FRAME = pl.DataFrame(ROWS, schema=["user", "item", "score"], orient="row")
LISTS = FRAME.group_by("user", maintain_order=True).agg(items="item")
NESTED = {user: {i: s for u, i, s in ROWS if u == user} for user, _, _ in ROWS}
PIECES = [bytes([code]) for code in b" \t\n\r,;:|\"'#.-[]{}()\\01e\0\xff\xc3"] + [
    *(b"nan", b"null", b"1e999", b"-1", b"9" * 30, b"true", b"[]", b"{}", b"user", b"\xef\xbb\xbf")
]


def written(method, frame=FRAME, **options):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, **options)
    return buffer.getvalue()


def workbook():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([FRAME.columns, *ROWS]):
            sheet.write_row(index, 0, row)
    return buffer.getvalue()


def lines(form):
    return "".join(form.format(*row, n % 4 + 1) + "\n" for n, row in enumerate(ROWS)).encode()


SAMPLES = {
    "csv": lambda: written("write_csv"),
    "quoted": lambda: written("write_csv", quote_style="always", separator=";", decimal_comma=True),
    "utf-16": lambda: FRAME.write_csv().encode("utf-16"),
    "run": lambda: lines("{0} Q0 {1} {3} {2} tag"),
    "qrels": lambda: lines("{0} 0 {1} {3}"),
    "msmarco": lambda: lines("{0}\t{1}\t{3}"),
    "movielens": lambda: lines("{0}::{1}::5::978300760"),
    "adjacency": lambda: b"u0 d1 d2 d3\nu1 d4\nu2 d1 d5\n",
    "kaggle": lambda: b"user,prediction\nu0,d1 d2\nu1,d4\nu2,d1 d5\n",
    "literals": lambda: (
        b"""user,items\nu0,"[('d1', 0.5), ('d2', 1)]"\nu1,"{'d4': 2}"\nu2,[1 2]\n"""
    ),
    "json": lambda: json.dumps(NESTED).encode(),
    "json table": lambda: written("write_json"),
    "json objects": lambda: json.dumps(
        {"u0": [{"id": "d1", "score": 1}, {"id": 2, "score": 0}]}
    ).encode(),
    "jsonl": lambda: written("write_ndjson"),
    "jsonl lists": lambda: written("write_ndjson", LISTS),
    "gzip": lambda: gzip.compress(written("write_csv"), mtime=0),
    "zstd": lambda: zstandard.compress(written("write_csv")),
    "bzip2": lambda: b"".join(map(bz2.compress, written("write_csv").partition(b"u2"))),
    "xz": lambda: b"".join(map(lzma.compress, written("write_csv").partition(b"u2"))),
    "parquet": lambda: written("write_parquet"),
    "parquet lists": lambda: written("write_parquet", LISTS, compression="uncompressed"),
    "arrow": lambda: written("write_ipc"),
    "arrow stream": lambda: written("write_ipc_stream", LISTS),
    "xlsx": workbook,
}


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(content) + 1)
        before, after = content[:at], content[at:]
        content = rng.choice(
            [
                before + rng.randbytes(1) + after[1:],
                before + rng.randbytes(1) + after[1:],
                before + rng.choice(PIECES) + after,
                before + rng.choice(PIECES) + after[rng.randint(1, 5) :],
                before + after[rng.randint(1, 20) :],
                before + after[:30] + after,
                before,
            ]
        )
    return content


def scored(path, role):
    if role == "rankings":
        return rg.evaluate(path, truth={"u0": ["d1"]}, metrics="mrr")["mrr"]
    return rg.evaluate({"u0": ["x", "d1"]}, truth=path, metrics="mrr", no_ranking="skip")["mrr"]


# Where item d1 stands in the list of user u0, as a reciprocal rank.
FIRST = dict.fromkeys(["adjacency", "kaggle", "literals", "json objects"], 1.0)
ROUTES = ["kernels", "polars", "python"]


@pytest.mark.parametrize("way", ROUTES)
@pytest.mark.parametrize("name", SAMPLES)
def test_an_undamaged_file(read, route, name, way):
    route(way)
    role = "truth" if name in ("qrels", "movielens") else "rankings"
    assert scored(read.write(SAMPLES[name]()), role) == FIRST.get(name, 0.5)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file(read, route, name):
    rng = random.Random(name)
    original = SAMPLES[name]()
    values = []
    for round in range(ROUNDS):
        route(ROUTES[round % 3])
        path = read.write(mutated(original, rng))
        with contextlib.suppress(rg.InputError):
            values.append(rg.evaluate(path, truth=NESTED, metrics="ndcg")["ndcg"])
        with contextlib.suppress(rg.InputError):
            values.append(rg.evaluate(NESTED, truth=path, metrics="map")["map"])
    assert len(values) < 2 * ROUNDS
    assert all(0 <= value <= 1 for value in values)
    if name in ("gzip", "bzip2", "xz"):  # which have checksums
        assert set(values) <= {1.0}
