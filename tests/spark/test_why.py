"""What needs users' hits or names is refused on Spark by name. Titles do no harm."""

import pytest

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def test_hits_and_names_are_refused(spark, rs):
    lists = spark.createDataFrame([(1, ["a", "b"]), (2, ["b"])], ["user", "items"])
    given = {"truth": lists, "metrics": "mrr", "catalog": rg.Catalog(["a"], titles=["Alien"])}
    result = rs.evaluate(lists, **given)
    assert result["mrr"] == 1
    comparison = rs.compare({"old": result, "new": result})
    for name, call in {
        "per_item": result.per_item,
        "why": lambda: comparison.why("new", "mrr", users="served"),
        "inspect": lambda: comparison.inspect(1),
        "user_names": lambda: rs.evaluate(lists, user_names={1: "Ann"}, **given),
    }.items():
        with pytest.raises(rg.ConfigError, match=f"{name}.*Spark|Spark.*{name}"):
            call()
