"""A walk through every feature, for sessions that need a process of their own.

python -m spark.tour MASTER FOLDER
"""

import sys
import warnings
from pathlib import Path

import pytest
from spark import helpers

import rankgauge as rg


def tour(spark):
    import rankgauge.spark  # not above, since pytest imports this file even without PySpark

    data = helpers.awkward(1, user="u{}".format)
    frames = {name: helpers.on_spark(spark, table) for name, table in data.items()}
    strong = rg.metric("strong")(lambda batch, k: batch.hits.where(batch.hits.grade > 1).sum())
    metrics = [*helpers.METRICS, *helpers.BEYOND, strong]
    ours, local = helpers.both(
        spark, data["rankings"], truth=data["truth"], train=data["train"], metrics=metrics
    )
    helpers.assert_same_users(ours, local)
    labels = helpers.arrow("user group", [(f"u{user}", user % 3) for user in range(100)])
    helpers.assert_same_segments(ours.by(spark.createDataFrame(labels)), local.by(labels))

    ours, local = (
        compare({name: held[name] for name in ("rankings", "other")}, truth=held["truth"])
        for compare, held in ((rankgauge.spark.compare, frames), (rg.compare, data))
    )
    helpers.assert_same_comparison(ours, local)

    pairs = helpers.arrow("prediction label", [([1.0, 2.0], [2.0]), ([], [1.0]), ([3.0], [3.0])])
    helpers.assert_same_users(*helpers.both(spark, pairs, truth=pairs, metrics="mrr"))

    with pytest.raises(rg.InputError, match="score is NaN"):
        broken = frames["rankings"].selectExpr("user", "item", "double('nan') as score")
        rankgauge.spark.evaluate(broken, truth=frames["truth"])


def main(master, folder):
    from pyspark.sql import SparkSession

    warnings.simplefilter("ignore")
    if master.startswith("sc://"):
        spark = SparkSession.builder.remote(master).getOrCreate()
        spark.conf.set("spark.sql.execution.pyspark.python", sys.executable)
        tour(spark)
        print("toured", type(spark).__module__)
        return
    waiting = {"spark.scheduler.minRegisteredResourcesRatio": "1", "spark.cores.max": "2"}
    with helpers.started(master, Path(folder), waiting) as spark:
        tour(spark)
        others = len(spark.sparkContext.statusTracker()._jtracker.getExecutorInfos()) - 1
        print("toured", others, "executors")


if __name__ == "__main__":
    main(*sys.argv[1:])
