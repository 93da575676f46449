"""One user's lists side by side, from every kind of system."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import rankgauge as rg

OLD = {"ann": ["a", "b", "c"], "bob": ["a"]}
NEW = {"ann": {"c": 0.9, "x": 0.5, "b": 0.5}}
GIVEN = {"truth": {"ann": {"b": 1, "c": 2, "a": 0}, "bob": {"d": 1}}, "train": {"ann": [*"pqrs"]}}


def cells(table, name):
    return [None if x != x else x for x in table[name].tolist()]


def test_lists_grades_truth_and_history_stand_side_by_side():
    catalog = rg.Catalog(["c", "p"], titles={"c": "Cars"})
    comparison = rg.compare(
        {"old": OLD, "new": NEW}, catalog=catalog, user_names=str.title, **GIVEN
    )
    table = comparison.inspect("ann", k=2)
    assert {name: cells(table, name) for name in table if "title" not in name} == {
        "rank": [1, 2, 3, 4],
        "old": ["a", "b", None, None],
        "old grade": [0, 1, None, None],
        "new": ["c", "x", None, None],
        "new grade": [2, None, None, None],
        "truth": ["c", "b", None, None],
        "truth grade": [2, 1, None, None],
        "history": [*"pqrs"],
    }
    assert cells(table, "new title") == ["Cars", "", None, None]
    assert all(
        text in repr(table) for text in ("User ann: Ann", "c Cars [2]", "mrr@10: old 0.5000")
    )
    assert "new has no list" in repr(comparison.by(str)["bob"].inspect("bob"))
    assert table.to_polars().height == len(table.to_pandas()) == 4


@pytest.mark.parametrize(("ties", "order"), [("id", "cxb"), ("best", "cbx"), ("average", "cxb")])
def test_ties_stand_as_they_were_scored(ties, order):
    table = rg.compare({"old": OLD, "new": NEW}, ties=ties, **GIVEN).inspect("ann")
    assert cells(table, "new") == [*order, None]


def test_a_gap_keeps_its_rank_and_a_repeat_has_no_grade():
    systems = {"truth": np.array([[5, -1, 5, 6]]), "rank": [[6]]}
    table = rg.compare(systems, truth=[[5, 6]]).inspect(0)
    assert cells(table, "truth") == [5, None, 5, 6]
    assert cells(table, "truth grade") == [1, None, None, 1]
    assert cells(table, "truth_")[:2] == [5, 6] and cells(table, "rank_") == [1, 2, 3, 4]


def test_a_model_is_ranked_again_past_the_cutoff_and_without_what_was_seen():
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(6, 3)), rng.normal(size=(9, 3))
    systems = {
        "model": rg.Factors(users, items),
        "scores": rg.Scores(np.tile(-np.arange(9.0), (6, 1))),
    }
    given = {"truth": [[1, 2]] * 6, "train": [[0], [0], [0, 3], [0, 3], [7], [8]]}
    table = rg.compare(systems, metrics="ndcg@2", **given).inspect(4, k=5)
    assert cells(table, "model") == [x for x in np.argsort(-items @ users[4]) if x != 7][:5]
    assert cells(table, "scores") == [0, 1, 2, 3, 4]


def test_a_shuffled_file_is_read_again(tmp_path):
    (tmp_path / "new.csv").write_text("user,item,score\nann,b,1\nbob,d,1\nann,c,2\n")
    comparison = rg.compare({"old": OLD, "new": tmp_path / "new.csv"}, **GIVEN)
    assert cells(comparison.inspect("ann"), "new")[:2] == ["c", "b"]
    (tmp_path / "new.csv").write_text("user,item,score\nann,b,1\nbob,d,1\nann,c,2\nann,z,0\n")
    with pytest.raises(rg.InputError, match='"new" again: its file has changed'):
        comparison.inspect("ann")
    (tmp_path / "new.csv").unlink()
    with pytest.raises(rg.InputError, match="is gone"):
        comparison.inspect("ann")


def test_lists_that_have_changed_are_refused():
    comparison = rg.compare({"old": OLD, "new": (new := {"ann": ["b", "c"]})}, **GIVEN)
    new["ann"].reverse()
    with pytest.raises(rg.InputError, match='"new" again: it has changed'):
        comparison.inspect("ann")
    new["ann"] = 1.5
    with pytest.raises(rg.InputError, match="reading it again failed"):
        comparison.inspect("ann")


def test_the_lists_are_those_after_a_fallback_and_an_item_map():
    systems = {"old": {"ann": ["c1", "c2", "b1"]}, "new": {"bob": ["b1"]}}
    documents = {"c1": "c", "c2": "c", "b1": "b"}
    given = {"truth": GIVEN["truth"], "train": {"x": ["b", "c"], "bob": ["b"]}}
    assert cells(rg.compare(systems, item_map=documents, **given).inspect("ann"), "old") == [*"cb"]
    table = rg.compare(systems, fallback=rg.Popular(), **given).inspect("ann")
    assert cells(table, "new") == ["b", "c", None]


def test_what_cannot_be_read_again_says_so():
    for system, reason in (
        (rg.evaluate(NEW, **GIVEN), "as a result"),
        (iter([pd.DataFrame({"user": ["ann"], "item": ["c"]})]), "only once"),
    ):
        comparison = rg.compare({"old": OLD, "new": system}, **GIVEN)
        with pytest.raises(rg.InputError, match=f'"new" again.*{reason}'):
            comparison.inspect("ann")
        copy = pickle.loads(pickle.dumps(comparison))
        assert copy.why("new", "mrr@10", items="popularity") == comparison.why(
            "new", "mrr@10", items="popularity"
        )
        with pytest.raises(rg.InputError, match="pickled"):
            copy.inspect("ann")


def test_a_user_has_all_their_cases_and_a_pair_has_one():
    def table(items):
        keys = [("u", "s1"), ("v", "s1"), ("u", "s2")]
        return [{"user": u, "s": s, "item": x} for (u, s), x in zip(keys, items, strict=True)]

    systems = {"old": table("abc"), "new": rg.Seeds([table("def"), table("abc")])}
    comparison = rg.compare(systems, truth=table("abf"), train={"u": ["z"]}, case="s")
    both = comparison.inspect("u")
    assert [cells(both, x) for x in ("case", "new", "history")] == [["s1", "s2"], [*"df"], [*"zz"]]
    assert "the first of 2 seeds" in repr(both)
    assert cells(comparison.inspect(("u", "s2")), "new grade") == [1]


def test_rows_that_are_cases():
    systems = {"old": [[1], [2], [3]], "new": [[4], [5], [6]]}
    given = {"truth": [[1], [2], [6]], "case": True, "users": [7, 8, 7], "user_names": {7: "Ann"}}
    table = rg.compare(systems, **given).inspect(7)
    assert cells(table, "new") == [4, 6] and "User 7: Ann" in repr(table)


def test_wrong_arguments():
    comparison = rg.compare({"old": OLD, "new": NEW}, **GIVEN)
    with pytest.raises(rg.InputError, match='"Ann" is not among those compared, such as "ann"'):
        comparison.inspect("Ann")
    for user, k in (["ann"], 1), ("ann", 0), ("ann", math.inf), ("ann", True):
        with pytest.raises(rg.ConfigError):
            comparison.inspect(user, k=k)
