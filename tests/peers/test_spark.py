"""Spark's RankingMetrics and RankingEvaluator."""

import os
import shutil
import sys

import pytest
from peers.sample import CUTOFFS, USERS, assert_agrees, every_seed, sample, tool
from support import require


@pytest.fixture(scope="module")
def session():
    sql = tool("pyspark.sql")
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "needs Java 17 or later")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as one:
            one.sparkContext.setLogLevel("ERROR")  # it warns of every user without truth
            yield one


def pairs(data):
    """One row per user, as a full outer join gives."""
    lists = data.lists()
    return [(lists.get(user, []), list(data.qrels.get(user, []))) for user in range(USERS)]


@every_seed
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_ranking_metrics(session, seed):
    data = sample(seed)
    rows = session.sparkContext.parallelize(pairs(data), 1)
    metrics = tool("pyspark.mllib.evaluation").RankingMetrics(rows)
    theirs = {"map": metrics.meanAveragePrecision}
    for k in CUTOFFS:
        theirs[f"precision@{k}"] = metrics.precisionAt(k)
        theirs[f"recall@{k}"] = metrics.recallAt(k)
        theirs[f"map@{k}"] = metrics.meanAveragePrecisionAt(k)
        theirs[f"ndcg@{k}"] = metrics.ndcgAt(k)
    assert_agrees(theirs, data.lists(), data.qrels, like="spark")


def test_ranking_evaluator_on_rows_paired_by_position(session):
    rows = pairs(sample(3))
    doubles = [[list(map(float, items)) for items in row] for row in rows]
    table = session.createDataFrame(doubles, "prediction array<double>, label array<double>")
    evaluator = tool("pyspark.ml.evaluation").RankingEvaluator
    names = {
        "precision@5": "precisionAtK",
        "recall@5": "recallAtK",
        "map": "meanAveragePrecision",
        "map@5": "meanAveragePrecisionAtK",
        "ndcg@5": "ndcgAtK",
    }
    theirs = {ours: evaluator(metricName=name, k=5).evaluate(table) for ours, name in names.items()}
    assert_agrees(theirs, [row[0] for row in rows], [row[1] for row in rows], like="spark")
