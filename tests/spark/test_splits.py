"""Splits are made and used on one machine."""

import pytest

import rankgauge as rg

pytestmark = pytest.mark.spark


def test_a_split_is_refused_by_name(spark, rs):
    frame = spark.createDataFrame([(1, 7, 1), (1, 8, 2)], "user long, item long, rank long")
    with pytest.raises(rg.InputError, match="split does not take a Spark DataFrame"):
        rg.split(frame, by="last")
    split = rg.split(frame.drop("rank").toArrow(), by="last")
    with pytest.raises(rg.InputError, match="truth is a Split"):
        rs.evaluate(frame, truth=split)
    sides = {
        "truth": spark.createDataFrame(split.test),
        "train": spark.createDataFrame(split.train),
    }
    assert rs.evaluate(frame, **sides, metrics="mrr")["mrr"] == 0.5
