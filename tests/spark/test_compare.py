"""A comparison on Spark equals that on one machine."""

import pytest
from spark.helpers import (
    METRICS,
    arrow,
    assert_same_comparison,
    assert_same_segments,
    awkward,
    on_spark,
)
from support import real

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def compared(spark, rs, data, names, **options):
    frames = {name: on_spark(spark, table) for name, table in data.items()}
    ours, local = (
        compare(
            {name: held[name] for name in names},
            **{name: held[name] for name in ("truth", "train") if name in held},
            **options,
        )
        for compare, held in ((rs.compare, frames), (rg.compare, data))
    )
    assert_same_comparison(ours, local)
    return ours, local


def test_three_systems_with_segments_and_the_worst_users(spark, rs):
    data = awkward(0, user="u{}".format)
    data["same"] = data["other"]
    metrics = [*METRICS, "novelty@3", "coverage@1"]
    names = ["rankings", "other", "same"]
    ours, local = compared(spark, rs, data, names, metrics=metrics, baseline="other")
    assert (ours["same", "map"].difference, ours["same", "map"].p_value) == (0, 1)
    assert ours.leaders("map") == local.leaders("map")
    one, other = (vars(x.between("same", "rankings", "map")) for x in (ours, local))
    assert one == pytest.approx(other)
    assert "<html" in ours.to_html()
    ours, local = ours.on_shared_users(), local.on_shared_users()
    assert_same_comparison(ours, local)
    ours, local = ours.by("history"), local.by("history")
    assert_same_segments(ours, local, assert_same_comparison)
    worst, local_worst = (one["3-9"].worst("rankings", "precision@3", 4) for one in (ours, local))
    assert {name: column.tolist() for name, column in worst.items()} == {
        name: column.tolist() for name, column in local_worst.items()
    }


def test_systems_that_count_different_users(spark, rs):
    data = awkward(1)
    del data["train"]
    ours, local = compared(
        spark, rs, data, ["rankings", "other"], no_ranking="skip", confidence=0.8
    )
    labels = arrow("user half", [(user, user % 2) for user in range(100)])
    assert_same_segments(ours.by(on_spark(spark, labels)), local.by(labels), assert_same_comparison)


def test_results_beside_dataframes(spark, rs):
    data = awkward(2)
    old, new, truth = (on_spark(spark, data[name]) for name in ("rankings", "other", "truth"))
    metrics = ["ndcg@5", "entropy@3"]
    before, after = (rs.evaluate(one, truth=truth, metrics=metrics) for one in (old, new))
    systems = {"old": data["rankings"], "new": data["other"]}
    local = rg.compare(systems, truth=data["truth"], metrics=metrics)
    assert_same_comparison(rs.compare({"old": before, "new": after}), local)
    assert_same_comparison(rs.compare({"old": before, "new": new}, truth=truth), local)
    with pytest.raises(rg.InputError, match="different truth"):
        rs.compare({"old": before, "new": new}, truth=truth.where("item != 5"))
    with pytest.raises(rg.ConfigError, match=r"definitions of .* differ"):
        rs.compare({"old": before, "new": new}, truth=truth, min_grade=2)


def test_results_without_user_columns_pair_by_row(spark, rs):
    lists = {"old": [[2, 1]] * 6, "new": [[1, 2]] * 5 + [[3]]}
    frames = {
        name: on_spark(spark, arrow("prediction label", [(row, [1]) for row in rows]))
        for name, rows in lists.items()
    }
    results = {name: rs.evaluate(one, truth=one, metrics="mrr") for name, one in frames.items()}
    assert_same_comparison(rs.compare(results), rg.compare(lists, truth=[[1]] * 6, metrics="mrr"))


def test_the_known_answer_on_movietweetings(spark, rs):
    def read(name):
        return spark.read.csv(str(real("movietweetings", name)), header=True)

    # The known answer has ties in file order, which a rank keeps.
    rank = "monotonically_increasing_id() as rank"
    systems = {
        name: read(f"recs_{name}.csv").coalesce(1).selectExpr("user", "item", rank)
        for name in ("popular", "als")
    }
    comparison = rs.compare(systems, truth=read("test.csv"), metrics="ndcg@10")
    assert comparison["als", "ndcg@10"].verdict == "worse"
    one = comparison.on_shared_users()["als", "ndcg@10"]
    assert [round(x, 4) for x in (one.difference, one.low, one.high)] == [-0.0027, -0.0076, 0.0022]
    assert (one.users, round(one.p_value, 2)) == (3887, 0.28)


def test_refusals(spark, rs):
    def frame(user):
        return spark.sql(f"select {user} as user, array(1) as items")

    systems, truth = {"a": frame(1), "b": frame(2)}, frame(1).union(frame(2))
    with pytest.raises(rg.ConfigError, match='test="t" alone'):
        rs.compare(systems, truth=truth, test="permutation")
    with pytest.raises(rg.ConfigError, match="pass truth="):
        rs.compare(systems)
    with pytest.raises(rg.InputError, match="nothing to pair"):
        rs.compare(systems, truth=truth, no_ranking="skip")
    with pytest.raises(rg.InputError, match='no user in common: system "b" has 2'):
        rs.compare(systems, truth=frame(1))
    with pytest.raises(rg.InputError, match=r'In system "[ab]": User . has no list'):
        rs.compare(systems, truth=truth, no_ranking="error")


def test_depth_warns_and_seeds_are_refused(spark, rs):
    def lists(n):
        rows = [(user, list(range(n))) for user in range(4)]
        return spark.createDataFrame(rows, "user long, items array<long>")

    with pytest.warns(rg.DataWarning, match="20 for deep; 5 for short"):
        rs.compare({"short": lists(5), "deep": lists(20)}, truth=lists(1), metrics="map")
    with pytest.raises(rg.ConfigError, match="does not take Seeds"):
        rs.compare({"a": lists(5), "b": rg.Seeds([lists(5), lists(6)])}, truth=lists(1))
