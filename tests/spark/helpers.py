"""Starting Spark, seeded data, and what it means for Spark to agree with one machine."""

import os
import random
import shutil
from contextlib import contextmanager
from dataclasses import astuple
from importlib.util import find_spec

import pytest
from support import require

import rankgauge as rg

METRICS = ["precision@3", "recall@5", "map", "ndcg@5", "mrr", "precision@5:over=capped,mean=pooled"]
BEYOND = ["novelty@3", "popularity@3", "serendipity@5", "coverage@3", "gini@3", "entropy@5"]


def require_spark():
    require(find_spec("pyspark"), "needs PySpark: make test-all")
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "needs Java 17 or later")


@contextmanager
def started(master, folder, extra=()):
    """Start Spark as users do, without telling it which Python the workers should run."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        # Small data must still cross partitions, and users' rows the ends of Arrow batches.
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
        # Short jobs never pay back the optimising compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.delenv("PYSPARK_PYTHON", raising=False)
        builder = SparkSession.builder.master(master).config(map=settings | dict(extra))
        with builder.getOrCreate() as session:
            yield session


def arrow(names, rows):
    import pyarrow

    columns = zip(names.split(), zip(*rows, strict=True), strict=True)
    return pyarrow.table({name: list(cells) for name, cells in columns})


def awkward(seed, user=int, item=int):
    """Long tables with ties, repeats, short lists, grades of 0, and users missing on every side."""
    draw = random.Random(seed)
    rankings, other, truth, train = [], [], [], []
    for number in range(-2, 150):
        for rows in rankings, other:
            for _ in range(draw.choice([0, 2, 8, 12])):
                rows.append((user(number), item(draw.randrange(25)), draw.randrange(6) / 2))
        for _ in range(draw.choice([0, 1, 3, 9])):
            truth.append((user(number), item(draw.randrange(28)), draw.choice([0, 1, 1, 2, 3])))
        for _ in range(draw.choice([0, 1, 4, 12, 35])):
            train.append((user(number), item(int(draw.triangular(0, 22, 0)))))
    for rows in rankings, other, truth, train:
        draw.shuffle(rows)
    return {
        "rankings": arrow("user item score", rankings),
        "other": arrow("user item score", other),
        "truth": arrow("user item grade", truth),
        "train": arrow("user item", train),
    }


def on_spark(spark, value):
    """Put an Arrow table on Spark, and leave any other value as it is."""
    return spark.createDataFrame(value) if hasattr(value, "to_batches") else value


def both(spark, rankings, **options):
    """Evaluate Arrow tables on Spark and on one machine, and check that the two agree."""
    import rankgauge.spark

    there = {name: on_spark(spark, value) for name, value in options.items()}
    frame = there["truth"] if rankings is options["truth"] else on_spark(spark, rankings)
    ours, local = rankgauge.spark.evaluate(frame, **there), rg.evaluate(rankings, **options)
    assert_same(ours, local)
    return ours, local


def nearly(row):
    return tuple(pytest.approx(x, rel=1e-9) if isinstance(x, float) else x for x in row)


def assert_same(ours, local):
    assert list(ours) == list(local)
    assert dict(ours) == pytest.approx(dict(local), rel=1e-12)
    apart = {"metrics": None, "inputs": None}
    assert ours.to_dict() | apart == local.to_dict() | apart, (ours.notes, local.notes)
    assert list(ours.inputs) == list(local.inputs)
    for key in list(local.per_user())[1:]:
        assert ours.interval(key) == pytest.approx(local.interval(key), rel=1e-9, abs=1e-12)


def assert_same_users(ours, local):
    table = local.per_user()
    expected = zip(*(column.tolist() for column in table.values()), strict=True)
    expected = [tuple(None if cell != cell else cell for cell in row) for row in expected]
    frame = ours.per_user()
    assert frame.columns == list(table)
    rows = sorted(map(tuple, frame.collect()))
    assert rows == list(map(nearly, sorted(expected)))


def assert_same_segments(ours, local, same=assert_same):
    assert list(ours) == list(local)
    for label in local:
        same(ours[label], local[label])
    assert repr(ours) == repr(local)


def assert_same_comparison(ours, local):
    assert list(ours) == list(local)
    for at in local:
        assert astuple(ours[at]) == nearly(astuple(local[at]))
    for name in local.means:
        assert ours.means[name] == pytest.approx(local.means[name], rel=1e-12)
    assert ours.notes == local.notes
    assert repr(ours) == repr(local)
