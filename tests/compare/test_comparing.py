"""What compare takes, whom it pairs, and what it refuses."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from support import real

import rankgauge as rg


def test_results_files_and_rankings_mix(shop, scored, compared, tmp_path):
    metrics = ["ndcg@10", "novelty@5", "coverage@5"]
    scored("old", metrics=metrics).save(tmp_path / "old")
    backwards = dict(reversed(shop["truth"].items()))
    systems = {
        "new": shop["systems"]["new"],
        "old": tmp_path / "old",
        "cold": scored(
            "cold", metrics=["mrr", "coverage@5", "novelty@5", "NDCG@10"], truth=backwards
        ),
    }
    mixed = rg.compare(systems, truth=shop["truth"], train=shop["train"], baseline="old")
    expected = compared("old", "new", "cold", metrics=metrics)
    assert dict(mixed) == dict(expected)
    assert mixed.means == expected.means
    assert dict(pickle.loads(pickle.dumps(mixed))) == dict(mixed)


def test_the_truth_is_read_once(shop):
    lists = {name: list(shop["systems"][name].values()) for name in ("old", "new")}
    comparison = rg.compare(lists, truth=iter(shop["truth"].values()), metrics=iter(["mrr"]))
    assert comparison["new", "mrr"].verdict == "better"


def test_results_keep_the_options_that_they_were_made_with(scored):
    results = {name: scored(name, like="spark") for name in ("old", "new")}
    assert rg.compare(results, metrics="map@10")["new", "map@10"].mean == results["new"]["map@10"]
    with pytest.raises(rg.ConfigError, match="definitions"):
        rg.compare(results, metrics="map@10", like="trec_eval")


def test_what_differs_is_named(shop, scored):
    old, new = scored("old"), shop["systems"]["new"]
    other = shop["truth"] | {"u0": [79, 78]}
    for error, message, system, options in [
        (rg.InputError, "different truth", scored("new", truth=other), {}),
        (rg.InputError, "different truth", new, {"truth": other}),
        (rg.InputError, "different truth", scored("new"), {"truth": other}),
        (rg.ConfigError, "ties=input.*ties=id", scored("new", ties="input"), {}),
        (rg.ConfigError, "no_ranking=zero.*=skip", new, {"truth": other, "no_ranking": "skip"}),
        (rg.ConfigError, "gain=linear.*gain=exp", scored("new"), {"metrics": "ndcg@10:gain=exp"}),
        (rg.ConfigError, '"new" has no "precision@10"', scored("new", metrics="mrr"), {}),
        (rg.ConfigError, "pass truth=", new, {}),
        (rg.ConfigError, "only cannot", scored("new"), {"only": ["u1"]}),
        (rg.InputError, '"new"', {"nobody": [1]}, {"truth": shop["truth"]}),
    ]:
        with pytest.raises(error, match=message):
            rg.compare({"old": old, "new": system}, **options)


def test_another_catalogue_or_train_is_noticed(shop, scored):
    results = {str(n): scored("old", metrics="gini@5", catalog=range(n)) for n in (80, 90)}
    with pytest.raises(rg.InputError, match="catalogues of different sizes"):
        rg.compare(results)
    trains = {"a": shop["train"], "b": shop["train"] | {"u1": range(100, 140)}}
    results = {name: scored("old", metrics="novelty@5", train=x) for name, x in trains.items()}
    with pytest.warns(rg.DataWarning, match="b: Its train is not the baseline's"):
        rg.compare(results)


@pytest.mark.parametrize(
    "options",
    [
        {"test": "z"},
        {"correction": "bh"},
        {"confidence": 95},
        {"resamples": 0},
        {"seed": -1},
        {"baseline": "nwe"},
        {"trian": []},
        {"metrics": []},
    ],
)
def test_a_bad_argument_is_named(compared, options):
    with pytest.raises(rg.ConfigError, match=next(iter(options))):
        compared("old", "new", **options)


@pytest.mark.parametrize("systems", [[[1], [2]], {"a": [[1]]}, {1: [[1]], 2: [[1]]}])
def test_systems_need_names(systems):
    with pytest.raises(rg.ConfigError, match="name"):
        rg.compare(systems, truth=[[1]])


def test_one_warning_points_at_the_caller(shop):
    cold = shop["systems"]["cold"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rg.compare({"a": cold, "b": dict(list(cold.items())[5:])}, truth=shop["truth"])
    assert [(one.category, one.filename) for one in caught] == [(rg.DataWarning, __file__)]
    assert [line[:2] for line in str(caught[0].message).splitlines()] == ["a:", "b:"]


def test_shared_users_are_those_that_all_serve(shop, compared):
    metrics = ["mrr", "coverage@10"]
    everyone = compared("old", "new", "cold", metrics=metrics)
    shared = everyone.on_shared_users()
    alone = compared("old", "new", "cold", metrics=metrics, only=list(shop["train"]))
    assert dict(shared) == dict(alone)
    assert "coverage@10" in everyone.means["old"]
    assert (list(shared.means["old"]), shared.notes) == (["mrr"], ())
    assert f"{len(shop['train'])} served by all" in repr(everyone)


def test_systems_that_count_different_users_are_paired(shop, compared):
    with pytest.warns(rg.DataWarning, match="count different users"):
        skipped = compared("old", "cold", metrics="mrr", no_ranking="skip")
    assert dict(skipped) == dict(compared("old", "cold", metrics="mrr").on_shared_users())
    one = compared("old", "cold", metrics="novelty@5")["cold", "novelty@5"]
    assert one.users == len(shop["train"])


def test_systems_with_no_user_in_common():
    systems, truth = {"a": {1: [5]}, "b": {2: [5]}}, {1: [5], 2: [5]}
    comparison = rg.compare(systems, truth=truth, metrics="mrr")
    assert "all 2 users" in repr(comparison)
    with pytest.raises(rg.InputError, match="No user has a list from every system"):
        comparison.on_shared_users()
    with pytest.warns(rg.DataWarning, match="Not compared.*novelty"):
        rg.compare(systems, truth=truth, train={1: [6]}, metrics=["mrr", "novelty"])
    with pytest.raises(rg.InputError, match="nothing to pair"):
        rg.compare(systems, truth=truth, no_ranking="skip")


def test_metrics_of_a_whole_system_have_no_test(compared, scored):
    comparison = compared("old", "new", metrics=["mrr", "entropy@5"])
    table = comparison.table().to_pandas().set_index("metric")
    assert table.verdict.tolist() == ["better", "not tested"]
    assert table["mean"]["entropy@5"] == scored("new", metrics="entropy@5")["entropy@5"]
    for at, why in (("new", "entropy@5"), "no test"), (("old", "mrr"), "baseline"), ("new", "Name"):
        with pytest.raises(KeyError, match=why):
            comparison[at]
    with pytest.raises(rg.ConfigError, match="A gate needs"):
        compared("old", "new", metrics="entropy@5").regressions()
    with pytest.raises(rg.ConfigError, match="no interval"):
        scored("new", metrics="entropy@5").interval("entropy@5")


def test_worst_lists_only_users_who_lost(by_hits):
    comparison = by_hits([5, 9, 1, 6, 3], [4, 2, 8, 5, 3])
    assert {name: x.tolist() for name, x in comparison.worst("new", "hits").items()} == {
        "user": [1, 0, 3],
        "baseline": [9, 5, 6],
        "value": [2, 4, 5],
        "difference": [-7, -1, -1],
    }
    assert comparison.worst("new", "hits", n=2)["user"].tolist() == [1, 0]
    assert len(by_hits([1], [2]).worst("new", "hits").to_polars()) == 0


def test_segments_by_history(shop, scored, compared):
    sizes = {"0": [0], "1-2": [1, 2], "3-9": [3, 9], "10-29": [10, 29], "30+": [30]}
    results = scored("cold", metrics=["mrr", "novelty@5", "coverage@5"]).by("history")
    comparisons = compared("old", "new", metrics="mrr").by("history")
    assert list(results) == list(comparisons) == list(sizes)
    for label, counts in sizes.items():
        users = [user for user in shop["truth"] if len(shop["train"].get(user, ())) in counts]
        assert results[label].users.tolist() == users
        assert dict(comparisons[label]) == dict(compared("old", "new", metrics="mrr", only=users))
    assert (list(results["0"]), list(results["30+"])) == (["mrr"], ["mrr", "novelty@5"])
    assert results["0"].notes["no_ranking"].count == len(results["0"].users)
    assert not results["30+"].notes
    assert "history 10-29" in repr(results)
    assert "history 10-29" in comparisons._repr_html_()


def test_segments_by_labels(tmp_path):
    result = rg.evaluate([[1], [2], [1], [1]], truth=[[1]] * 4, metrics="mrr")
    labels = {2: "b", "0": "a", 1.0: "a", 77: "c"}
    (tmp_path / "bare").write_text("2,b\n0,a\n1,a\n3,\n")
    (tmp_path / "wide.tsv").write_text("age\tsegment\tuser_id\n5\tb\t2\n6\ta\t0\n7\ta\t1\n")
    for segments in [
        labels,
        {0: "a", 1: "a", 2: "b"}.get,
        pd.Series(["b", "a", "a", np.nan], index=[2, 0, 1, 3]),
        pd.DataFrame({"user": [2, 0, 1], "kind": ["b", "a", "a"]}),
        pl.DataFrame({"user": [2, 0, 1], "kind": ["b", "a", "a"]}),
        pl.DataFrame({"kind": ["b", "a", "a"], "user": [2, 0, 1]}).to_arrow(),
        tmp_path / "bare",
        str(tmp_path / "wide.tsv"),
    ]:
        found = {label: (x.users.tolist(), x["mrr"]) for label, x in result.by(segments).items()}
        assert found == {"a": ([0, 1], 0.5), "b": ([2], 1), "(no label)": ([3], 1)}


@pytest.mark.parametrize("label", ["customer", "target", "group"])
def test_a_label_is_not_taken_for_a_header(tmp_path, label):
    (tmp_path / "labels").write_text(f"u1,{label}\nu2,other\n")
    lists = {"u1": [1], "u2": [1]}
    assert set(rg.evaluate(lists, truth=lists).by(tmp_path / "labels")) == {label, "other"}


def test_bad_segments(tmp_path):
    result = rg.evaluate([[1], [2]], truth=[[1]] * 2)
    (tmp_path / "twice.csv").write_text("user,label\n0,a\n0,b\n")
    (tmp_path / "wide.csv").write_text("user,age,town\n0,5,x\n")
    for segments, message in [
        ("history", "train="),
        ("histroy", "Unknown segments"),
        ({"ann": "a"}, "none of the users"),
        ({}, "none of the users"),
        ({"a": [0, 1]}, "one label"),
        (["a", "b"], "mapping"),
        (tmp_path / "twice.csv", "two labels"),
        (tmp_path / "wide.csv", "3 columns"),
    ]:
        with pytest.raises(rg.Error, match=message):
            result.by(segments)


def test_known_answers_on_movietweetings():
    folder = real("movietweetings")
    systems = {name: folder / f"recs_{name}.csv" for name in ("popular", "als", "itemknn")}
    given = {"truth": folder / "test.csv", "train": folder / "train.csv", "ties": "input"}
    results = {
        name: rg.evaluate(x, metrics=["ndcg@10", "coverage@10"], **given)
        for name, x in systems.items()
    }
    covered = [round(means["coverage@10"] * 9417) for means in rg.compare(results).means.values()]
    assert covered == [32, 257, 3977]
    del results["itemknn"]
    one = rg.compare(results).on_shared_users()["als", "ndcg@10"]
    assert [round(x, 4) for x in (one.difference, one.low, one.high)] == [-0.0027, -0.0076, 0.0022]
    assert (one.users, round(one.p_value, 2)) == (3887, 0.28)


def test_few_queries_on_trec_dl():
    folder = real("trec-dl-2019")
    qrels = next(folder.rglob("*qrels*"))
    runs = {name: next(folder.rglob(f"*{name}*")) for name in ("ada2", "tasb")}
    old, new = (rg.evaluate(run, truth=qrels).per_user()["ndcg@10"] for run in runs.values())
    one = rg.compare(runs, truth=qrels, metrics="ndcg@10")["tasb", "ndcg@10"]
    assert (round(one.baseline_mean, 4), round(one.mean, 4)) == (0.7035, 0.7210)
    assert one.p_value == pytest.approx(stats.ttest_rel(new, old).pvalue)


def test_a_custom_metric_is_not_the_built_in_one_of_its_name():
    mine = rg.metric("mrr")(lambda batch, k: batch.hits.sum())
    lists, truth = [[1, 2], [2, 1]], [[2], [2]]
    results = {
        name: rg.evaluate(lists, truth=truth, metrics=metric)
        for name, metric in (("ours", "mrr"), ("mine", mine))
    }
    with pytest.raises(rg.ConfigError, match="custom=true"):
        rg.compare(results)
