"""The rules of the boosters, BEIR and TorchMetrics, and the means that are not plain, on Spark."""

import random

import pandas as pd
import pytest

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ["first_hit@2", "gm_map", "infap", "ndcg"], "no_relevant": "one"},
        {"metrics": ["map@3"], "like": "beir"},
        {"metrics": ["map@3"], "like": "torchmetrics", "ties": "id"},
    ],
)
def test_spark_agrees_with_one_machine(spark, rs, options):
    draw = random.Random(0)
    pairs = [(user, item) for user in range(12) for item in draw.sample(range(12), 5)]
    run = pd.DataFrame(
        [(*x, draw.random() - 0.5) for x in pairs], columns=["user", "item", "score"]
    )
    truth = run[["user", "item"]].assign(grade=[draw.choice([0, 0, 0, 1]) for _ in pairs])
    there = rs.evaluate(spark.createDataFrame(run), truth=spark.createDataFrame(truth), **options)
    here = rg.evaluate(run, truth=truth, **options)
    assert dict(there) == pytest.approx(dict(here))
    assert there.notes == here.notes
