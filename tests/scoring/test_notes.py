"""Notes count what they say, show an example, and warn once."""

import subprocess
import sys
import warnings

import pandas as pd
import pytest

import rankgauge as rg


def notes(rankings, truth, **options):
    return rg.evaluate(rankings, truth=truth, **{"metrics": "ndcg@2"} | options).notes


def counts(*arguments, **options):
    return {code: note.count for code, note in notes(*arguments, **options).items()}


def test_clean_input_has_no_notes():
    assert counts({"u": ["a", "b"]}, {"u": ["a"]}, train={"u": ["c"], "v": ["a"]}) == {}


def test_every_user_is_accounted_for_once():
    rankings = {"ok": [1, 2], "empty": [], "padded": [-1, -1], "dull": [1, 2], "new": [1, 2]}
    truth = {"ok": [1], "empty": [1], "padded": [1], "gone": [1], "dull": {1: 0}, "both": {1: 0}}
    result = rg.evaluate(rankings, truth=truth, metrics="mrr")
    assert result.users.tolist() == ["ok", "empty", "padded", "gone"]
    found = {code: result.notes[code].count for code in ("no_ranking", "no_relevant", "no_truth")}
    assert found == {"no_ranking": 3, "no_relevant": 2, "no_truth": 1}
    assert "4 users (3 without a list scored 0; 2 with nothing relevant left out;" in repr(result)


@pytest.mark.parametrize(
    ("rankings", "truth", "options", "code", "count", "example"),
    [
        ({"u": [1, 2, 5, 5, 5]}, {"u": [1]}, {}, "repeated_item", 2, 'user "u", item 5'),
        ({"u": [1, 2]}, {"u": [1, 3, 3]}, {}, "repeated_truth", 1, 'user "u", item 3'),
        ({"u": [1], "v": [1, 2]}, {"u": [1], "v": [1]}, {}, "short_lists", 1, 'user "u"'),
        ({"u": [1, 2]}, {"u": [3]}, {}, "no_hits", 1, 'user "u"'),
        (
            {"u": [1, 2, 3, 4]},
            {"u": {1: 1, 2: 0, 3: -1}},
            {"metrics": "ndcg"},
            "unjudged",
            2,
            'user "u"',
        ),
        ({"u": [1, 3, 2, 4]}, {"u": {1: 1, 2: 0, 3: -1}}, {}, "unjudged", 1, 'user "u"'),
        ({"u": [1, 2, 3]}, {"u": [1]}, {"train": {"u": [3]}}, "seen_recommended", 1, "item 3"),
        ({"u": [1, 2]}, {"u": [1, 9]}, {"train": {"u": [9]}}, "truth_in_train", 1, "item 9"),
        ({"u": [1, 2]}, {"u": [1, 9]}, {"train": {"u": [9]}}, "new_items", 1, "item 1"),
        ({"u": [1, 2], "V": [1]}, {"u": [1], "v": [1]}, {}, "ids_almost_match", 1, 'user "V"'),
        ({"u": [1, 2]}, {"u": [1]}, {"train": {"u": ["02"]}}, "ids_almost_match", 1, '"02"'),
    ],
)
def test_count_and_example(rankings, truth, options, code, count, example):
    note = notes(rankings, truth, **options)[code]
    assert note.count == count
    assert example in note.message


@pytest.mark.parametrize(
    ("listed", "judged"),
    [
        (7, "007"),
        ("7.0", 7),
        ("Doc-12345678", "doc-12345678"),
        (" a", "a\t"),
        ("0x", "x"),
        ("cafe\u0301", "café"),
        ("ÉTÉ", "été"),
    ],
)
def test_ids_that_almost_match_do_not_match(listed, judged):
    assert counts([[listed, 1]], [[judged]]) == {"ids_almost_match": 1, "no_hits": 1}


def test_an_exact_match_beside_a_near_one_is_no_fault():
    assert counts([["7", "007"]], [["007"]]) == {}


def test_rank_and_score_that_agree_through_ties_and_gaps_give_no_note():
    table = pd.DataFrame({"user": 1, "item": [1, 2, 3], "rank": [9, 0, 4], "score": [1, 2, 2]})
    assert counts(table, {1: [2]}) == {}


def test_all_that_warns_comes_as_one_warning_at_the_callers_line():
    with pytest.warns(rg.DataWarning) as caught:
        notes({"u": [1, 1]}, {"u": [1, 1], "v": [1]})
    (warning,) = caught
    assert warning.filename == __file__
    assert [line[:14] for line in str(warning.message).splitlines()] == [
        "1 of 2 users (",
        "1 listed item ",
    ]


def test_other_notes_do_not_warn():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert counts({"u": [1], "v": [1]}, {"u": [1, 1]}).keys() == {
            "no_truth",
            "repeated_truth",
            "short_lists",
        }


def test_control_codes_in_ids_are_written_out():
    result = rg.evaluate({"u": [1]}, truth={"u": [1], "\x1b[2J": [1]})
    assert "\x1b" not in repr(result) + repr(result.per_user())
    assert r"\x1b[2J" in repr(result)


def test_a_large_job_on_the_fallback_says_so_once(monkeypatch):
    program = """
import warnings, numpy as np, rankgauge as rg
warnings.simplefilter("always")
for n in (10, 1000, 1000):
    rg.evaluate(np.tile(np.arange(1000), (n, 1)), truth=[[1]] * n)
    warnings.warn("done")
"""
    monkeypatch.setenv("RANKGAUGE_BACKEND", "numpy")
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    said = [line for line in run.stderr.splitlines() if "Warning" in line]
    assert ["fallback" in line for line in said] == [False, True, False, False]


def test_a_truth_that_looks_like_a_models_scores():
    run = {user: {item: 1 / (7 * user + item + 2) for item in range(7)} for user in range(9)}
    qrels = {user: {1: 1} for user in run}
    assert "swapped" in notes(qrels, run)["looks_swapped"].message
    assert "looks_swapped" not in notes(qrels, run, grades=True)
    assert "looks_swapped" not in notes(run, qrels)


@pytest.mark.parametrize("written", ["zo\u00eb.", "zoe\u0308", "\uff5a\uff4f\u00eb", "zo\u00eb?"])
def test_a_user_who_is_written_two_ways_warns(written):
    truth = {"zo\u00eb": ["a"]}
    result = rg.evaluate({"zo\u00eb": ["b"], written: ["a"], "other.": ["a"]}, truth=truth)
    assert result.notes["ids_almost_match"].count == 1
