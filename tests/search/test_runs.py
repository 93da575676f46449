"""fuse and pool against plain loops, in Python and in the command."""

import io
import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import reference
from command import rankgauge
from generated import NUMBERS, TEXTS
from hypothesis import given, settings
from hypothesis import strategies as st
from support import real

import rankgauge as rg

A, B = {"q": {"a": 3.0, "b": 2.0, "c": 1.0}}, {"q": {"c": 0.9, "d": 0.1}, "r": {"a": 0.5}}


@st.composite
def some_runs(draw):
    item = st.sampled_from(draw(st.sampled_from([NUMBERS, TEXTS])))
    row = st.dictionaries(item, st.sampled_from([-1.5, 0.0, 0.25, 0.25, 3.0]), max_size=6)
    run = st.fixed_dictionaries({"q": row}, optional={"r": row, "007": row})
    truth = st.dictionaries(item, st.integers(-1, 2), min_size=1)
    return draw(st.lists(run, min_size=1, max_size=4)), {"q": draw(truth)}


def rows(table):
    return list(zip(*(column.tolist() for column in table.values()), strict=True))


def places(runs):
    for at, run in enumerate(runs):
        for user, scores in run.items():
            for rank, item in enumerate(reference.ordered(list(scores.items())), 1):
                yield at, user, item, rank


@settings(max_examples=20)
@given(some_runs(), st.sampled_from(["rrf", "sum"]), st.sampled_from([0, 60]))
def test_fuse_agrees_with_a_loop(data, method, k):
    runs, votes = data[0], defaultdict(list)
    weights = [1, 1, 0.5, 1][: len(runs)]
    for at, user, item, rank in places(runs):
        scores = runs[at][user]
        low, high = min(scores.values()), max(scores.values())
        scaled = (scores[item] - low) / (high - low) if high > low else 1
        votes[user, item].append(weights[at] * (1 / (k + rank) if method == "rrf" else scaled))
    fused = rows(rg.fuse(runs, method=method, k=k, weights=weights))
    assert len(fused) == len(votes)
    assert {row[:2]: row[3] for row in fused} == pytest.approx(
        {key: math.fsum(own) for key, own in votes.items()}
    )
    for user in {row[0] for row in fused}:
        own = [row for row in fused if row[0] == user]
        best = reference.ordered([(item, score) for _, item, _, score in own])
        assert [(rank, item) for _, item, rank, _ in own] == list(enumerate(best, 1))


@settings(max_examples=20)
@given(some_runs(), st.integers(1, 4))
def test_pool_agrees_with_a_loop(data, depth):
    (runs, truth), ranks = data, defaultdict(list)
    for _, user, item, rank in places(runs):
        if rank <= depth and truth.get(user, {}).get(item, -1) < 0:
            ranks[user, item].append(rank)
    pooled = rows(rg.pool(runs, truth=truth, depth=depth))
    assert sorted(pooled) == sorted((*key, len(own), min(own)) for key, own in ranks.items())
    assert pooled == sorted(pooled, key=lambda row: (-row[2], row[3]))


def test_the_order_of_the_runs_changes_no_bit():
    random = np.random.default_rng(0)
    runs = [np.array([random.permutation(6) for _ in range(200)]) for _ in range(4)]
    assert rg.fuse(runs) == rg.fuse(runs[::-1])


def test_forms_mix_and_weights_go_by_name():
    frame = pd.DataFrame({"qid": "q", "docid": ["c", "a", "b"], "rank": [30, 10, 20]})
    named = rg.fuse({"x": frame, "y": B}, weights={"y": 2, "x": 1})
    assert named == rg.fuse([A, B], weights=np.array([1, 2]))
    assert rg.fuse([rg.fuse([A]), B]) == rg.fuse([A, B])


def test_a_repeat_and_an_empty_slot_keep_their_rank_and_earn_nothing():
    with pytest.warns(rg.DataWarning, match=r"runs\[0\]: 1 listed item repeats.*lists are made\.$"):
        fused = rg.fuse([{"q": ["a", "a", None, "b"]}], k=0)
    assert rows(fused) == [("q", "a", 1, 1), ("q", "b", 2, 1 / 4)]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"q": ["A"]}, "would match but for"),
        ({"q": [f"doc{n}" for n in range(30)]}, "no item in common"),
        ({"q": {"x": 1, "y": 2, "z": 3}, "r": {"x": 1, "y": 2, "z": 3}}, "count 1, 2, 3"),
    ],
)
def test_what_looks_misread_warns(other, words):
    for verb in rg.fuse, rg.pool:
        with pytest.warns(rg.DataWarning, match=words):
            verb([{"q": ["a", *range(30)]}, other])


DISTANCES = pd.DataFrame({"user": "q", "item": ["a", "b"], "rank": [1, 2], "score": [0.1, 0.7]})


@pytest.mark.parametrize(
    ("runs", "options", "words"),
    [
        ("a.run", {}, "must be a list of runs"),
        ([], {}, "runs is empty"),
        (A, {}, r'runs\["q"\]'),
        ([A, {}], {}, r"runs\[1\] is empty"),
        ([A, {"other": ["a"]}], {}, "no user in common"),
        ([[["a"]], [["a"], ["b"]]], {}, "equally long"),
        ([A, rg.Scores([[1.0]])], {}, "top_k"),
        ([A, B], {"method": "rff"}, "rrf"),
        ([A, B], {"k": -1}, "from 0 up"),
        ([A, B], {"weights": [1]}, "each of the 2 runs"),
        ([A, B], {"weights": [1, math.nan]}, "each of the 2 runs"),
        ({"a": A, "b": B}, {"weights": {"a": 1, "c": 1}}, '"a", "b"'),
        ([A, {"q": ["a"]}], {"method": "sum"}, r"runs\[1\] has no scores"),
        ([{"q": {"a": 1, "b": -math.inf}}], {"method": "sum"}, 'user "q", item "b"'),
        ([DISTANCES], {"method": "sum"}, "distances"),
        ([{"q": {"a": math.nan}}], {}, "NaN|nan"),
    ],
)
def test_fuse_refuses(runs, options, words):
    with pytest.raises(rg.Error, match=words):
        rg.fuse(runs, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"depth": 0}, "from 1 up"), ({"truth": {"z": ["a"]}}, "no user in common")],
)
def test_pool_refuses(options, words):
    with pytest.raises(rg.Error, match=words):
        rg.pool([A, B], **options)


def test_real_runs_through_the_commands(tmp_path):
    runs = [real("trec-dl-2019", f"dl19.{name}.run") for name in ("bm25", "tasb", "ada2")]
    qrels = real("trec-dl-2019", "qrels.dl19-passage.txt")
    fused = rg.evaluate(rg.fuse(runs), truth=qrels, metrics="ndcg@10")["ndcg@10"]
    for name in "fused.run", "fused.csv", "fused.parquet":
        assert rankgauge("fuse", *runs, "--strict", "-o", tmp_path / name).code == 0
        assert rg.evaluate(tmp_path / name, truth=qrels, metrics="ndcg@10")["ndcg@10"] == fused
    printed = rankgauge("trec-eval", "-m", "ndcg_cut.10", qrels, tmp_path / "fused.run").out
    assert printed.split()[2] == f"{fused:.4f}"

    to_judge = pd.read_csv(
        io.StringIO(rankgauge("pool", *runs, "--truth", qrels, "--depth", 20).out)
    )
    lines = (f"{user} Q0 {item} 0\n" for user, item in to_judge[["user", "item"]].values)
    (tmp_path / "more").write_text(qrels.read_text() + "".join(lines))
    for run in runs:
        assert rg.evaluate(run, truth=qrels, metrics="judged@20")["judged@20"] < 1
        assert rg.evaluate(run, truth=tmp_path / "more", metrics="judged@20")["judged@20"] == 1


def test_the_commands_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text('who,what,sim\nq,=1+1,0.5\nq,"two words",0.25\n')
    named = [
        "a.csv",
        "a.csv",
        "--column",
        "user=who",
        "--column",
        "item=what",
        "--column",
        "score=sim",
    ]
    ran = rankgauge("fuse", *named, "-k", 0, "--weights", "1,3")
    assert ran.out == "user,item,rank,score\nq,=1+1,1,4.0\nq,two words,2,2.0\n"
    assert rankgauge("pool", *named, "--depth", 1).out == "user,item,runs,best_rank\nq,=1+1,2,1\n"
    for flags, words in {
        "-o out.run": "holds a space",
        "-o a.csv": "is an input",
        "-o out.xlsx": "does not write",
        "--weights 1;2": "0.7,0.3",
    }.items():
        ran = rankgauge("fuse", *named, *flags.split())
        assert (ran.code, words in ran.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_weights_pair_with_runs_by_name_or_in_an_order():
    runs = {"x": {"q": ["a"]}, "y": {"q": ["b"]}}
    table = rg.fuse(runs, k=0, weights=pd.Series({"y": 9, "x": 1}))
    assert (table["item"].tolist(), table["score"].tolist()) == (["b", "a"], [9, 1])
    assert rg.fuse(runs, k=0, weights=pd.Series([1, 9])) == table
    for unordered, weights in (runs, {1, 9}), ({"x.run", "y.run"}, [1, 9]):
        with pytest.raises(rg.ConfigError, match="A set has no order"):
            rg.fuse(unordered, weights=weights)


def test_a_blank_grade_is_still_to_be_judged(tmp_path):
    (tmp_path / "so_far.csv").write_text("user,item,grade\nq,a,0\nq,b,\nq,c,1\n")
    assert rg.pool([{"q": ["a", "b", "c"]}], truth=tmp_path / "so_far.csv")["item"].tolist() == [
        "b"
    ]
