"""The checks of how an input was read, and the options that mend it, are the same on Spark."""

import sys

import pytest
from spark.helpers import arrow, assert_same_users, both

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

USERS = range(30)
RECS = arrow("user item score", [(u, i, 1 / (i + 1)) for u in USERS for i in (0, 7, 8)])


def test_an_unused_label_warns_and_words_are_graded(spark):
    rows = [(u, i, word) for u in USERS for i, word in [(7, "N"), (8, "Y")]]
    inputs = {"truth": arrow("user item zq", rows), "metrics": "mrr"}
    ours, _ = both(spark, RECS, **inputs)
    assert 'grades={"N": 0, "Y": 1}' in ours.notes["unused_column"].message
    assert "not used: zq" in ours.inputs["truth"] and "90 rows" in ours.inputs["rankings"]
    ours, _ = both(spark, RECS, **inputs, columns={"grade": "zq"}, grades={"N": 0, "Y": 1})
    assert ours["mrr"] == pytest.approx(1 / 3)


def test_a_second_key_warns(spark):
    rows = [(u // 2, 500 + u, 10 * u + i, 1 / (i + 1)) for u in USERS for i in range(3)]
    truth = arrow("user zq item", [(u // 2, 500 + u, 10 * u) for u in USERS])
    ours, _ = both(spark, arrow("user zq item score", rows), truth=truth, metrics="mrr")
    assert 'columns={"user": "zq"}' in ours.notes["unused_column"].message


def test_rankings_that_grade_themselves_warn(spark):
    assert both(spark, RECS, truth=RECS, metrics="mrr")[0].notes["graded_by_scores"].warns


def test_padding_and_blank_grades(spark):
    rows = [(u, i, grade) for u in USERS for i, grade in [(0, 1), (7, None), (8, 1)]]
    options = {"padding": 0, "blank_grades": "unjudged", "metrics": "mrr"}
    ours, _ = both(spark, RECS, truth=arrow("user item grade", rows), **options)
    assert ours["mrr"] == pytest.approx(1 / 3)


def test_reserved_words_may_be_enforced(spark):
    settings = {"spark.sql.ansi.enabled": "true", "spark.sql.ansi.enforceReservedKeywords": "true"}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        assert_same_users(*both(spark, RECS, truth=arrow("user item", [(u, 7) for u in USERS])))
    finally:
        for name in settings:
            spark.conf.unset(name)


def test_a_session_is_left_as_found_and_need_not_show_its_settings(spark, monkeypatch):
    def refuse(conf, name, *default):
        if "stackTraces" in name or "Debugging" in name:  # which PySpark itself asks for
            return get(conf, name, *default)
        raise RuntimeError("[CONFIG_NOT_AVAILABLE]")

    get = type(spark.conf).get

    import rankgauge.spark

    frames = [spark.createDataFrame(x) for x in (RECS, arrow("user item", [(u, 7) for u in USERS]))]
    spark.conf.set("spark.sql.execution.pyspark.python", sys.executable)  # as its host would
    before = spark.conf.getAll
    with monkeypatch.context() as patch:
        patch.setattr(type(spark.conf), "get", refuse)
        result = rankgauge.spark.evaluate(frames[0], truth=frames[1], metrics="mrr")
    after = spark.conf.getAll
    spark.conf.unset("spark.sql.execution.pyspark.python")
    assert result["mrr"] == 0.5
    assert after == before and not any(frame.is_cached for frame in frames)
