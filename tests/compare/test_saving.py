"""The saved file. Its frame is rebuilt here from the manual's description."""

import hashlib
import json
import os
import pickle
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

VERSION_1 = Path(__file__).with_name("version1.result")  # never write this again
METRICS = ["mrr", "recall@2:mean=pooled", "popularity@2", "coverage@2"]
RANKINGS = {"ann": ["a", "b"], "007": ["c", "a"]}
GIVEN = {
    "truth": {"ann": ["b", "d"], "007": ["c"], 2**70: ["a"]},
    "train": {"ann": ["c"], "007": ["b", "d"], "eve": ["a", "c"]},
}


def framed(body, version=1, size=None):
    size = len(body) if size is None else size
    content = b"\x89rankgauge\0" + struct.pack("<HQ", version, size) + zlib.compress(body)
    return content + hashlib.sha256(content).digest()


def same(one, other, but=()):
    assert one.to_dict() | dict.fromkeys(but) == other.to_dict() | dict.fromkeys(but)
    assert repr(one) == repr(other)
    assert one.users.dtype == other.users.dtype
    np.testing.assert_equal(dict(one.per_user()), dict(other.per_user()))


def test_a_version_1_file_loads_and_compares():
    result = rg.Result.load(VERSION_1)
    assert dict(result) == pytest.approx(dict(zip(METRICS, [0.5, 0.5, 1.25, 0.75], strict=True)))
    assert result.users.tolist() == ["ann", "007", str(2**70)]
    assert result.notes["no_ranking"].message.startswith("1 of 3 users (33%) has no list")
    assert list(result.by("history")) == ["0", "1-2"]
    comparison = rg.compare({"then": result, "now": RANKINGS}, **GIVEN)
    assert [one.difference for one in comparison.values()] == [0, 0, 0]


@pytest.mark.parametrize(
    "users",
    [
        [3, 1],
        [-1, -5],
        [2**63, 2**64 - 1],
        [10**30, 7],
        ["7", "8"],
        ["007", "7.50"],
        ["a\0\n", "\udc80é😀"],
    ],
)
def test_ids_stay_exact(tmp_path, users):
    result = rg.evaluate({user: [1] for user in users}, truth={user: [1] for user in users})
    result.save(tmp_path / "r")
    same(loaded := rg.Result.load(tmp_path / "r"), result)
    assert loaded.users.tolist() == users
    assert rg.compare({"a": loaded, "b": result})["b", "mrr@10"].users == 2


@pytest.mark.parametrize(
    "options", [{}, {"like": "trec_eval"}, {"min_grade": 0.5, "ties": "average"}]
)
def test_loaded_shards_join(shop, scored, tmp_path, options):
    if not options:
        options = {"metrics": [*METRICS, rg.metric("my own")(lambda batch, k: batch.hits.sum())]}
    users = list(shop["truth"])
    for name, only in ("a", users[:100]), ("b", users[100:]):
        scored("cold", only=only, **options).save(tmp_path / name)
    joined = rg.Result.concat(rg.Result.load(tmp_path / name) for name in "ab")
    same(joined, whole := scored("cold", **options), but=["inputs"])
    assert not rg.compare({"joined": joined, "whole": whole}).regressions()


def test_a_segment_saves(scored, tmp_path):
    segment = scored("cold", metrics=METRICS).by("history")["0"]
    segment.save(tmp_path / "r")
    same(rg.Result.load(tmp_path / "r"), segment)


def test_every_flipped_byte_and_every_cut_is_an_input_error(tmp_path):
    content, path = VERSION_1.read_bytes(), tmp_path / "r"
    for at in range(len(content)):
        for damaged in (
            content[:at],
            content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(rg.InputError, match=r"damaged|not a saved result"):
                rg.Result.load(path)


def test_other_files_get_a_clear_error(tmp_path):
    body = zlib.decompress(VERSION_1.read_bytes()[21:-32])
    for content, message in [
        (framed(body, version=3), "version 3.*Upgrade"),
        (framed(body, size=2**40), "would expand"),
        (framed(bytes(10**6), size=100), "damaged"),
        (framed(b"[" * 10**5 + b"\n"), "damaged"),
        (framed(body) + b"\n", "damaged"),
        (pickle.dumps({"mrr": 1}), "not a saved result"),
        (b"user,item\n1,2\n", "not a saved result"),
    ]:
        (tmp_path / "r").write_bytes(content)
        with pytest.raises(rg.InputError, match=message):
            rg.Result.load(tmp_path / "r")
    for path in tmp_path, tmp_path / "missing":
        with pytest.raises(rg.InputError, match="Cannot read"):
            rg.Result.load(path)


def test_a_wrong_field_under_a_right_checksum_is_refused_or_harmless(tmp_path):
    line, _, arrays = zlib.decompress(VERSION_1.read_bytes()[21:-32]).partition(b"\n")
    header = json.loads(line)

    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    for node, key in list(places(header)):
        kept = node[key]
        for node[key] in None, "x", -1, 10**40:
            (tmp_path / "r").write_bytes(framed(json.dumps(header).encode() + b"\n" + arrays))
            try:
                result = rg.Result.load(tmp_path / "r")
            except rg.InputError:
                continue
            assert repr(result)
        node[key] = kept


def test_the_size_of_the_catalogue_costs_no_memory(tmp_path):
    rg.evaluate([[1]], truth=[[1]], catalog=[1, 2], metrics="gini").save(path := tmp_path / "r")
    body, n = zlib.decompress(path.read_bytes()[21:-32]), 10**7
    path.write_bytes(framed(body.replace(b'"catalog_size": 2', b'"catalog_size": %d' % n)))
    tracemalloc.start()
    try:
        gini, peak = rg.Result.load(path)["gini"], tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert gini == (n - 1) / n  # one item has everything
    assert peak < n


def test_whatever_is_saved_loads_however_well_it_packs(tmp_path, monkeypatch):
    monkeypatch.setattr("rankgauge._score.saving._ALWAYS_FINE", 0)
    monkeypatch.setattr("rankgauge._score.saving._MAX_EXPANSION", 2)
    result = rg.evaluate([[1]] * 500, truth=[[1]] * 500)
    result.save(tmp_path / "r")
    same(rg.Result.load(tmp_path / "r"), result)


def test_a_failed_save_leaves_the_old_file(scored, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r").write_text("before")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rg.ConfigError, match="No space"):
        scored("old").save(tmp_path / "r")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r", "before")]
