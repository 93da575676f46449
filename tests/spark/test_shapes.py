"""The shapes and types that DataFrames come in."""

from decimal import Decimal

import pytest
from spark.helpers import (
    METRICS,
    arrow,
    assert_same,
    assert_same_segments,
    assert_same_users,
    awkward,
    both,
    on_spark,
)

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

PAIRS = [
    ([1.0, 2.0, None, 3.0], [3.0, 3.0]),
    (None, [1.0]),
    ([4.0], None),
    ([], []),
    ([5.0], [5.0]),
]


def test_lists_with_nulls_and_padding(spark):
    rankings = arrow(
        "user items", [(1, [5, -1, None, 6]), (2, None), (3, []), (4, [7, 7]), (5, [1])]
    )
    truth = arrow(
        "user items grades",
        [(1, [6, 5], [3, 0]), (2, [1], [1]), (3, [2], [2]), (4, [7], [1]), (5, None, None)],
    )
    ours, _ = both(spark, rankings, truth=truth, metrics="mrr")
    assert ours["mrr"] == (1 / 4 + 0 + 0 + 1) / 4


def test_rank_and_score_in_columns_with_odd_names(spark):
    rankings = arrow("u i r s", [(1, "a", 20, 0.9), (1, "b", 10, 0.1), (2, "a", 0, 0.0)])
    truth = arrow("u i g", [(1, "b", 1), (2, "c", 2)])
    names = {"user": "who.is it", "item": "a`b", "rank": "key", "score": "Key"}
    ours, local = both(
        spark,
        rankings.rename_columns(list(names.values())),
        truth=truth.rename_columns([names["user"], names["item"], "c0"]),
        metrics=["mrr", "rbp:p=0.5"],
        columns=names,
        grades="c0",
    )
    assert ours["mrr"] == 0.5
    assert "rank_contradicts_score" in ours.notes
    assert_same_users(ours, local)


def test_maps(spark, rs):
    rankings = spark.sql("select 1 as user, map('a', 0.1, 'b', 0.9, 'c', 0.9) as items")
    truth = spark.sql("select * from values (1, map('b', 2, 'a', 0)), (2, null) t(user, items)")
    local = {"truth": {1: {"b": 2, "a": 0}, 2: {}}, "metrics": ["mrr", "dcg"], "ties": "input"}
    ours = rs.evaluate(rankings, **local | {"truth": truth})
    assert dict(ours) == {"mrr": 1, "dcg": 2}
    assert_same(ours, rg.evaluate({1: {"a": 0.1, "b": 0.9, "c": 0.9}}, **local))


def test_what_als_recommends(spark, rs):
    from pyspark.ml.recommendation import ALS

    data = awkward(0)
    train, truth = (
        on_spark(spark, data[name].select([0, 1])).toDF("userId", "movieId")
        for name in ("train", "truth")
    )
    als = ALS(
        rank=2, maxIter=1, userCol="userId", itemCol="movieId", numUserBlocks=1, numItemBlocks=1
    )
    rankings = als.fit(train.selectExpr("*", "1 as rating")).recommendForAllUsers(5).cache()
    lists = {user: [one.movieId for one in listed] for user, listed in rankings.collect()}
    local = rg.evaluate(lists, truth=truth.toArrow(), metrics=METRICS)
    assert_same(rs.evaluate(rankings, truth=truth, metrics=METRICS), local)


@pytest.mark.parametrize(
    "written",
    [float, str, Decimal, lambda n: str(n).encode()],
    ids=["float", "text", "decimal", "bytes"],
)
def test_an_id_is_its_written_form(spark, written):
    numbers = [-1, 0, 7, 10, 100, 2**53 - 1]
    rankings = arrow("user item rank", [(written(n), written(n), 1) for n in numbers])
    ours, _ = both(
        spark, rankings, truth=arrow("user item", [(n, n) for n in numbers]), metrics="mrr"
    )
    assert (ours["mrr"], ours.n_users) == (1, 6)


def test_ids_that_spark_would_cast_to_the_same_stay_apart(spark):
    users = ["007", "8.0", " 9", "10", "x", str(2**53), "-1", str(10**30)]
    rankings = arrow("user items", [(user, ["01"] if user == "-1" else ["1"]) for user in users])
    truth = arrow("user item", [(user, 1) for user in (7, 8, 9, 10, 2**53 + 1, -1)])
    ours, local = both(spark, rankings, truth=truth, metrics="mrr", no_truth="zero")
    assert ours["mrr"] == pytest.approx(1 / 12)
    assert ours.notes["ids_almost_match"].count == 4
    assert_same_users(ours, local)


def test_collations_and_integers_past_64_bits(spark, rs):
    frame = spark.sql(
        "select collate(user, 'UTF8_LCASE') as user, array(1) as prediction, array(1) as label "
        "from values ('ann'), ('Ann') t(user)"
    )
    assert rs.evaluate(frame, truth=frame).n_users == 2
    frame = on_spark(spark, arrow("user item rank", [(Decimal(10**30 + n), 1, 1) for n in (0, 1)]))
    result = rs.evaluate(frame, truth=frame.drop("rank"), metrics="mrr")
    assert sorted(result.per_user().collect()) == [(10**30, 1), (10**30 + 1, 1)]


def test_pairs_without_users_are_numbered_by_row_and_not_shuffled(spark, rs, capsys):
    frame = on_spark(spark, arrow("prediction label", PAIRS)).repartition(8).localCheckpoint()
    table = frame.toArrow()
    ours = rs.evaluate(frame, truth=frame, metrics=METRICS)
    local = rg.evaluate(table, truth=table, metrics=METRICS)
    assert_same(ours, local)
    assert_same_users(ours, local)
    labels = arrow("user group", [(row, row % 2) for row in range(5)])
    assert_same_segments(ours.by(on_spark(spark, labels)), local.by(labels))
    ours.per_user().explain()
    assert "Exchange" not in capsys.readouterr().out


def test_pairs_with_users(spark, capsys):
    table = arrow("user prediction label", [(f"u{at}", *pair) for at, pair in enumerate(PAIRS)])
    ours, _ = both(spark, table, truth=table, metrics=METRICS, only=["u0", "u1"])
    ours.per_user().explain()
    assert "Exchange" not in capsys.readouterr().out
    both(spark, table, truth=table, train=arrow("user item", [("u0", 1)]), metrics="novelty@2")


def test_one_long_table_with_scores_and_labels(spark):
    rows = [(user, item, item * 7 % 5, item % 3) for item in range(9) for user in range(4)]
    table = arrow("qid docid score label", rows)
    both(spark, table, truth=table, metrics=METRICS)


@pytest.mark.parametrize(
    "settings",
    [
        {"ansi.enabled": "false", "caseSensitive": "true", "adaptive.enabled": "true"},
        {"execution.arrow.useLargeVarTypes": "true", "shuffle.partitions": None},
    ],
)
def test_other_settings_of_the_session(spark, settings):
    before = {f"spark.sql.{name}": spark.conf.get(f"spark.sql.{name}") for name in settings}
    data = awkward(3, user="u{}".format, item="i{}".format)
    try:
        for name, value in zip(before, settings.values(), strict=True):
            spark.conf.set(name, value) if value else spark.conf.unset(name)
        metrics = ["ndcg@5", "entropy@5"]
        assert_same_users(*both(spark, data["rankings"], truth=data["truth"], metrics=metrics))
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


def test_a_shard_never_splits_a_user(rs, monkeypatch):
    from rankgauge.spark import _shards as shards

    keys = [1, 1, 1, 1, 1, 2, 3, 3, 4, 5, 5, 5, 5, 6]
    table = arrow(shards.KEY, [(key,) for key in keys])
    for size in 1, 40:
        monkeypatch.setattr(shards, "_SHARD_BYTES", size)
        for rows in 1, 2, 3, 6, 20:
            parts = [part[0].to_pylist() for part in shards._whole_users(table.to_batches(rows))]
            assert [key for part in parts for key in part] == keys
            assert sum(len(set(part)) for part in parts) == len(set(keys))
            assert len(parts) > 1 or size > 1
