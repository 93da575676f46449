"""Paths and tables without items, on Spark."""

import pytest

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def test_they_are_refused_by_name(spark):
    from rankgauge.spark import evaluate

    schema = "qid int, hits array<struct<id: string, meta: struct<doc: string>>>"
    hits = spark.createDataFrame([(1, [("a#0", ("a",)), ("b#0", ("b",))])], schema)
    truth = spark.createDataFrame([(1, "b")], "qid int, item string")
    for path in "", "meta.doc", "hits.meta.doc":
        with pytest.raises(rg.ConfigError, match="not for Spark"):
            evaluate(hits, truth=truth, columns={"item": path})
