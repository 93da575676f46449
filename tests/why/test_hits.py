"""The hits that a result keeps: by item, after saving, and when results are cut and joined."""

import gc
import hashlib
import json
import pickle
import struct
import tracemalloc
import zlib
from collections import Counter

import numpy as np
import pytest
import reference
from generated import batches_of, data_sets
from hypothesis import given, settings
from support import ROOT

import rankgauge as rg

RANKINGS = {"ann": ["a", "b", "c"], "bob": ["c", "x", "a"], "dan": ["a"]}
TRUTH = {"ann": {"a": 1, "c": 2, "x": 0}, "bob": {"a": 1, "c": 1, "d": 3}, "cy": {"c": 1}}


def rows(table):
    return list(zip(*(column.tolist() for column in table.values()), strict=True))


def test_per_item_counts_users_at_the_largest_cutoff():
    def counts(metrics, **options):
        return rows(rg.evaluate(RANKINGS, truth=TRUTH, metrics=metrics, **options).per_item())

    assert counts(["ndcg@1", "recall@2", "mrr"]) == [("c", 3, 1), ("a", 2, 1), ("d", 1, 0)]
    assert counts("mrr") == [("c", 3, 2), ("a", 2, 2), ("d", 1, 0)]
    assert counts("mrr", min_grade=2) == [("c", 1, 1), ("d", 1, 0)]
    assert counts("mrr", no_ranking="skip") == [("a", 2, 2), ("c", 2, 2), ("d", 1, 0)]


@pytest.mark.parametrize(("ties", "hits"), [("best", 1), ("worst", 0), ("average", 0.5)])
def test_per_item_follows_the_tie_rule(ties, hits):
    scores = [{"a": 2.0, "b": 1.0, "c": 1.0}]
    result = rg.evaluate(scores, truth=[["b"]], metrics="recall@2", ties=ties)
    assert rows(result.per_item()) == [("b", 1, hits)]
    assert pickle.loads(pickle.dumps(result)).per_item() == result.per_item()


@settings(max_examples=25)
@given(data_sets(repeats=False))
def test_per_item_is_a_plain_count_however_the_result_was_made(data):
    scored, truth = data
    wanted = Counter(str(x) for own in truth.values() for x, grade in own.items() if grade > 0)
    found = Counter(
        str(item)
        for user, own in truth.items()
        for item in set(reference.ordered(scored.get(user, []))[:3])
        if own.get(item, 0) > 0
    )
    with batches_of(2):
        result = rg.evaluate(
            {u: dict(x) for u, x in reversed(scored.items())}, truth=truth, metrics="ndcg@3"
        )
    segments = [pickle.loads(pickle.dumps(x)) for x in result.by(lambda u: len(str(u))).values()]
    for one in result, rg.Result.concat(segments), rg.Result.concat(result.by(str).values()):
        counts = {str(item): (n, hits) for item, n, hits in rows(one.per_item())}
        assert counts == {item: (n, found[item]) for item, n in wanted.items()}


def test_a_model_has_the_hits_of_its_lists():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((30, 20)), [rng.permutation(20)[:3].tolist() for _ in range(30)]
    one, other = (
        rg.evaluate(system, truth=truth, metrics="ndcg@5", **options).per_item()
        for system, options in [
            (rg.Scores(scores), {"exclude_seen": False}),
            (np.argsort(-scores), {}),
        ]
    )
    assert one == other


def test_what_is_kept_does_not_grow_with_the_lists():
    def kept(depth):
        tracemalloc.start()
        try:
            result = rg.evaluate(np.tile(np.arange(depth), (2000, 1)), truth=truth, metrics="map")
            gc.collect()
            return result and tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    truth = np.tile([3, 7], (2000, 1))
    kept(10)  # loads modules
    assert kept(500) < 1.2 * kept(10)


def test_titles_and_names_are_saved(tmp_path):
    catalog = rg.Catalog(["a", "c", "z"], titles=["Alien", "</script>", "Zelig"])
    names = {"ann": "Ann Ö", "eve": "Eve"}
    rg.evaluate(RANKINGS, truth=TRUTH, catalog=catalog, user_names=names).save(tmp_path / "r")
    loaded = rg.Result.load(tmp_path / "r")
    assert loaded.per_item()["title"].tolist() == ["</script>", "Alien", ""]
    assert loaded.per_user()["name"].tolist() == ["Ann Ö", "", ""]
    body = zlib.decompress((tmp_path / "r").read_bytes()[21:-32])
    assert b"Zelig" not in body and b"Eve" not in body


def test_format_1_says_why_it_knows_no_items():
    with pytest.raises(rg.InputError, match=r"format 1.*Evaluate and save it again"):
        rg.Result.load(ROOT / "tests/compare/version1.result").per_item()


def test_wrong_hits_under_a_right_checksum_are_refused_or_harmless(tmp_path):
    path, catalog = tmp_path / "r", rg.Catalog(["a"], titles=["Alien"])
    rg.evaluate(RANKINGS, truth=TRUTH, metrics="map@2", catalog=catalog, ties="best").save(path)
    line, _, arrays = zlib.decompress(path.read_bytes()[21:-32]).partition(b"\n")
    start, refused = json.loads(line)["hits"]["lengths"][0], 0
    for at in range(start * 8, len(arrays), 8):
        for wrong in -1, 0, 7, 2**62:
            body = line + b"\n" + arrays[:at] + struct.pack("<q", wrong) + arrays[at + 8 :]
            content = b"\x89rankgauge\0" + struct.pack("<HQ", 2, len(body)) + zlib.compress(body)
            path.write_bytes(content + hashlib.sha256(content).digest())
            try:
                assert list(rg.Result.load(path).per_item()) == [
                    "item",
                    "relevant",
                    "hits",
                    "title",
                ]
            except rg.InputError:
                refused += 1
    assert refused
