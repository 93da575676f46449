"""Paths, tables without items, and chunks, on Spark."""

import pytest
from spark.helpers import awkward, both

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


@pytest.mark.parametrize(
    "options", [{"repeats": "collapse"}, {"item_map": {item: item // 3 for item in range(25)}}]
)
def test_what_the_notes_on_repeats_and_chunks_advise_works(spark, options):
    data = awkward(3)
    ours, _ = both(spark, data["rankings"], truth=data["truth"], metrics="mrr", **options)
    assert "repeated_item" not in ours.notes


def test_an_item_map_on_the_cluster_is_refused(spark):
    from rankgauge.spark import evaluate

    frame = spark.createDataFrame([(1, 2)], "user int, item int")
    with pytest.raises(rg.ConfigError, match="item_map goes whole to every executor"):
        evaluate(frame, truth=frame, item_map=frame)
