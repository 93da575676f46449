"""Spark tables with list columns, on two local cores."""

import os
import shutil
import sys
from functools import partial

import pandas as pd
from pyspark.ml.evaluation import RankingEvaluator
from pyspark.sql import SparkSession

import rankgauge.spark
from benchmarks.data import METRICS, workload
from benchmarks.race import Faster, Race, Side, Unavailable

THEIR_NAMES = {
    "precision@10": ("precisionAtK", 10),
    "map@100": ("meanAveragePrecisionAtK", 100),
    "ndcg@10": ("ndcgAtK", 10),
}


def evaluator(scale):
    work = workload(scale)
    with local_session() as session:
        rankings, truth = table(session, work.ranked), table(session, work.truth_lists())

        def joined():
            return doubles(rankings, "prediction").join(doubles(truth, "label"), "user")

        def join_and_score():
            pairs = joined().cache()  # so that three metrics pay for one join
            try:
                return their_means(pairs)
            finally:
                pairs.unpersist(blocking=True)

        def race(title, rankings, truth, theirs, target, peer="RankingEvaluator"):
            ours = partial(
                rankgauge.spark.evaluate, rankings, truth=truth, metrics=METRICS, like="spark"
            )
            return warmed(Race(title, Side(ours), peer, Side(theirs), target))

        title, peer = "two Spark tables with list columns", "RankingEvaluator, join"
        yield race(title, rankings, truth, join_and_score, Faster(1.7, 4), f"{peer} cached")
        yield race(title, rankings, truth, lambda: their_means(joined()), Faster(), f"{peer} plain")
        for title, frame in (("with", joined()), ("without", joined().drop("user"))):
            pairs = in_memory(frame.localCheckpoint())
            title = f"one Spark table of predictions and labels, {title} a user column"
            yield race(title, pairs, pairs, partial(their_means, pairs), Faster(1.7, 4))


def warmed(race):
    """The JVM and the Python workers start slowly, and would use up the patience of a side."""
    for side in [race.ours, race.other] * 3:
        side.job()
    return race


def their_means(pairs):
    return {
        metric: RankingEvaluator(metricName=name, k=k).evaluate(pairs)
        for metric, (name, k) in THEIR_NAMES.items()
    }


def table(session, lists):
    rows = pd.DataFrame({"user": range(len(lists)), "items": list(lists)})
    # Without the checkpoint, the rows would travel inside the plan of every query.
    frame = session.createDataFrame(rows, "user long, items array<int>")
    return in_memory(frame.repartition(2).localCheckpoint())


def doubles(frame, name):
    """RankingEvaluator takes ids only as arrays of doubles."""
    return frame.select("user", frame["items"].cast("array<double>").alias(name))


def in_memory(frame):
    frame.cache().count()
    return frame


def local_session():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise Unavailable("needs Java 17 or later")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
