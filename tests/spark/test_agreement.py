"""Spark gives the numbers and notes of one machine, and with like="spark" its own."""

import csv
import pickle
import random
import sys
import warnings

import pytest
from spark.helpers import (
    BEYOND,
    METRICS,
    arrow,
    assert_same,
    assert_same_segments,
    assert_same_users,
    awkward,
    both,
    on_spark,
)
from support import real

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def test_movietweetings(spark, rs):
    def read(name, rest):
        path = str(real("movietweetings", name))
        return path, spark.read.csv(path, f"user int, item string, {rest}", header=True)

    rankings, frame = read("recs_als.csv", "score double")
    truth, truth_frame = read("test.csv", "rating int, timestamp long")
    train, train_frame = read("train.csv", "rating int, timestamp long")
    metrics = ["precision@10", "ndcg@10", "map@20", "novelty@10", "coverage@10"]
    ours = rs.evaluate(frame, truth=truth_frame, train=train_frame, metrics=metrics)
    local = rg.evaluate(rankings, truth=truth, train=train, metrics=metrics)
    assert_same(ours, local)
    assert_same_segments(ours.by("history"), local.by("history"))

    with real("movietweetings", "expected_pytrec_eval.csv").open() as file:
        wanted = ["als", "binary", "score_then_item_desc", "all_test_users_missing_zero"]
        published = next(row for row in csv.DictReader(file) if [*row.values()][:4] == wanted)
    for key, name in {"precision@10": "P_10", "ndcg@10": "ndcg_cut_10"}.items():
        assert ours[key] == pytest.approx(float(published[name]))
    assert (ours.n_users, ours.notes["no_ranking"].count) == (6263, 2376)
    assert (ours["coverage@10"], ours.notes["new_items"].count) == (257 / 9417, 3055)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_sparks_own_ranking_metrics(spark, rs, monkeypatch):
    from pyspark.mllib.evaluation import RankingMetrics

    draw = random.Random(0)
    rows = [
        [
            list(map(float, draw.sample(range(20), draw.choice(sizes))))
            for sizes in ([0, 3, 9], [0, 1, 7])
        ]
        for _ in range(200)
    ]
    frame = spark.createDataFrame(arrow("prediction label", rows))
    monkeypatch.setattr(spark.sparkContext, "pythonExec", sys.executable)  # for their RDD
    theirs = RankingMetrics(spark.sparkContext.parallelize(list(map(tuple, rows)), 1))
    expected = {
        "map": theirs.meanAveragePrecision,
        "map@5": theirs.meanAveragePrecisionAt(5),
        "precision@5": theirs.precisionAt(5),
        "recall@5": theirs.recallAt(5),
        "ndcg@5": theirs.ndcgAt(5),
    }
    ours = rs.evaluate(frame, truth=frame, metrics=list(expected), like="spark")
    assert dict(ours) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {}),
        (1, {"ties": "average", "min_grade": 2, "no_relevant": "zero", "no_truth": "zero"}),
        (2, {"ties": "worst", "grades": False, "no_ranking": "skip", "only": range(10, 200)}),
        (3, {"like": "recommenders", "ties": "id", "metrics": ["precision@3", "ndcg@5"]}),
        (4, {"like": "implicit", "metrics": ["precision@3", "map@3"]}),
    ],
)
def test_awkward_data(spark, seed, options):
    data = awkward(seed, item="i{}".format if seed % 2 else int)
    options = {"metrics": METRICS} | options
    assert_same_users(*both(spark, data["rankings"], truth=data["truth"], **options))


def test_train_and_catalogue_are_global(spark):
    data = awkward(5, user="u{}".format)
    catalog = rg.Catalog(range(24), categories=[[item % 3, item % 5] for item in range(24)])
    given = {"truth": data["truth"], "train": data["train"]}
    both(spark, data["rankings"], metrics=BEYOND, **given)
    metrics = [*BEYOND, "diversity@5", "calibration@5", "personalization@3"]
    ours, local = both(spark, data["rankings"], metrics=metrics, catalog=catalog, **given)
    assert_same_users(ours, local)
    assert_same_segments(ours.by("history"), local.by("history"))
    assert repr(ours) == repr(local)
    assert ours.to_markdown() == local.to_markdown().replace("Arrow table", "Spark table")
    with pytest.raises(rg.ConfigError, match="no interval"):
        ours.interval("gini@3")


def test_only_and_catalog_as_dataframes(spark, rs):
    data = awkward(6)
    ours = rs.evaluate(
        on_spark(spark, data["rankings"]),
        truth=on_spark(spark, data["truth"]),
        metrics=["ndcg@5", "coverage@1"],
        only=spark.range(40).selectExpr("string(id % 30)"),
        catalog=spark.range(60).selectExpr("id % 50 as item_id", "'x' as title"),
    )
    options = {"metrics": list(ours), "only": range(30), "catalog": range(50)}
    assert_same(ours, rg.evaluate(data["rankings"], truth=data["truth"], **options))


def test_segments_by_labels(spark):
    data = awkward(7)
    ours, local = both(spark, data["rankings"], truth=data["truth"], metrics=METRICS)
    table = arrow(
        "user country", [(str(user), [None, "nl", "be"][user % 3]) for user in range(120)]
    )
    parts, local_parts = ours.by(on_spark(spark, table).select("country", "user")), local.by(table)
    assert_same_segments(parts, local_parts)
    assert_same_users(parts["nl"], local_parts["nl"])
    for segments in {user: user % 2 for user in range(90)}, lambda user: user < 50:
        assert_same_segments(parts["be"].by(segments), local_parts["be"].by(segments))
    with pytest.raises(rg.InputError, match="label none of the users"):
        ours.by({"nobody": 1})
    with pytest.raises(rg.InputError, match="has two labels"):
        ours.by(spark.range(2).selectExpr("1 as user", "id as label"))
    with pytest.raises(rg.InputError, match="must have two"):
        ours.by(spark.range(2))
    with pytest.raises(rg.ConfigError, match="train="):
        ours.by("history")


def test_a_large_mean_does_not_swamp_its_variance(spark):
    data = awkward(8)
    offset = rg.metric("offset")(lambda batch, k: 1e9 + batch.hits.sum())
    options = {"truth": data["truth"], "metrics": offset, "no_ranking": "skip"}
    ours, local = both(spark, data["rankings"], **options)
    (low, high), (local_low, local_high) = ours.interval("offset"), local.interval("offset")
    assert high - low == pytest.approx(local_high - local_low, rel=1e-5)


def test_one_warning_at_the_callers_line_and_a_result_that_pickles(spark, rs):
    data = awkward(9)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours = rs.evaluate(on_spark(spark, data["rankings"]), truth=on_spark(spark, data["truth"]))
    (warning,) = (one for one in caught if one.category is rg.DataWarning)
    assert warning.filename == __file__
    assert ours.notes["no_ranking"].message in str(warning.message)
    copy = pickle.loads(pickle.dumps(ours))
    assert copy.to_dict() == ours.to_dict()
    with pytest.raises(rg.ConfigError, match="was pickled"):
        copy.per_user()
