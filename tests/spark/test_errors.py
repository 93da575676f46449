"""Bad data and bad requests give our own errors, wherever they are found."""

import pytest

import rankgauge as rg

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

RANKINGS = "(1, 1, 0.5), (2, 2, 0.5) t(user, item, score)"
TRUTH = "(1, 1), (2, 1) t(user, item)"
NO_ROWS = " where false"


@pytest.fixture
def run(spark, rs):
    def run(rankings=RANKINGS, truth=TRUTH, **options):
        def frame(values):
            return spark.sql(f"select * from values {values}")

        if "train" in options:
            options["train"] = frame(options["train"])
        first = frame(rankings)
        return rs.evaluate(first, truth=first if truth is None else frame(truth), **options)

    return run


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rankings": "(1, 1, 1), (null, 1, 1) t(user, item, rank)"}, "rankings: the user is null"),
        ({"truth": "(1, 1), (2, null) t(user, item)"}, "truth, user 2: the item is null"),
        ({"rankings": "(1.5d, 1, 1) t(user, item, rank)"}, "1.5 is not a whole number"),
        ({"truth": "(1e300d, 1) t(user, item)"}, "a float this large is not exact"),
        ({"train": "(true, 1) t(user, item)"}, "train, user True, user: True is a boolean"),
        ({"rankings": "(1, 5, double('nan')) t(user, item, score)"}, "NaN .* user 1, item 5"),
        ({"rankings": "(1, 5, 'high') t(user, item, score)"}, 'score: .*"high"'),
        ({"rankings": "(1, array(1)), (1, array(2)) t(user, items)"}, "user 1 is given twice"),
        ({"truth": "(1, array(1)), (1, array(2)) t(user, items)"}, "two lists for the user 1"),
        ({"truth": "(3, 1), (1, 1) t(user, item)", "no_ranking": "error"}, "User 3 has no list"),
    ],
)
def test_found_on_an_executor(run, given, message):
    with pytest.raises(rg.InputError, match=message) as caught:
        run(**given)
    assert "Traceback" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"truth": "('a', 1) t(user, item)"}, 'no user in common: .* truth has "a". Check'),
        ({"truth": "('x', 1), ('02', 1) t(user, item)"}, "differ only in leading zeros"),
        ({"train": "(9, 1) t(user, item)"}, "no user in common: truth has 1, 2, and train has 9"),
        ({"columns": {"user": "shopper"}}, 'No table has the column "shopper"'),
        ({"only": [9]}, "no user in common: only has 9"),
        ({"truth": "(1, 1, 1), (2, 1, 2) t(user, item, grade)", "min_grade": 3}, "grade is 2"),
        ({"truth": "(1, 1, 5) t(user, item, rating)", "min_grade": 3}, 'grades="rating"'),
        ({"truth": "(1, array()) t(user, items)"}, "nothing is relevant: it has no items"),
        ({"truth": TRUTH + NO_ROWS}, "truth is empty"),
        ({"rankings": RANKINGS + NO_ROWS}, "rankings is empty"),
        ({"rankings": RANKINGS + NO_ROWS, "truth": TRUTH + NO_ROWS}, "truth is empty"),
        ({"rankings": "(1, array()) t(user, items)", "no_ranking": "skip"}, "no users to count"),
        (
            {
                "rankings": "(1, array(1), array(1)), (1, array(2), array(1)) t(user, recs, label)",
                "truth": None,
            },
            "two rows for the user 1",
        ),
        (
            {"rankings": "(array(1), array(0, 1, 0)) t(prediction, label)", "truth": None},
            "looks like an indicator matrix",
        ),
    ],
)
def test_true_of_the_whole_input_alone(run, given, message):
    with pytest.raises(rg.InputError, match=message):
        run(**given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rankings": TRUTH}, "neither a score nor a rank column"),
        ({"rankings": "(1, 2) t(a, b)"}, "cannot tell which column holds the item"),
        ({"truth": RANKINGS.replace("score", "rank")}, "swapped"),
        ({"rankings": "(array(1)) t(prediction)"}, "rankings has no user column"),
        (
            {"rankings": "(array(1), array(1)) t(prediction, label)", "truth": None, "only": [0]},
            "no user column",
        ),
    ],
)
def test_seen_in_the_schema(run, given, message):
    with pytest.raises(rg.InputError, match=message):
        run(**given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"users": [1]}, "users= does not apply on Spark"),
        ({"candidates": [1]}, "candidates= does not apply"),
        ({"candidates": rg.Negatives(3)}, "candidates= does not apply on Spark: .* Negatives"),
        ({"fallback": rg.Popular()}, "fallback= does not apply"),
        ({"exclude_seen": False}, "exclude_seen= does not apply"),
        ({"threads": 2}, "threads= does not apply"),
        ({"tie": "id"}, "Did you mean ties"),
        ({"ties": "input"}, "a Spark DataFrame has none"),
        ({"like": "ranx"}, "which some presets imply"),
        ({"metrics": "auc"}, "needs a model"),
        ({"metrics": "novelty@3"}, "needs .*train"),
        ({"metrics": rg.metric("mine")(lambda batch, k: 1.0)}, "one number for each"),
    ],
)
def test_bad_requests(run, given, message):
    with pytest.raises(rg.ConfigError, match=message):
        run(**given)


def test_what_is_not_a_finite_dataframe(spark, rs):
    frame = spark.sql(f"select * from values {RANKINGS}")
    with pytest.raises(rg.InputError, match="truth is a Python dict, not a Spark DataFrame"):
        rs.evaluate(frame, truth={1: [1]})
    with pytest.raises(rg.InputError, match=r"the model Popular\(\), and Spark scores lists"):
        rs.evaluate(rg.Popular(), truth=frame)
    lists = rg.top_k(rg.Popular(), train={1: [2], 2: [1]}).to_pandas()
    assert rs.evaluate(spark.createDataFrame(lists), truth=frame, grades=False)["mrr@10"] == 1
    with pytest.raises(rg.InputError, match="rankings is a stream"):
        rs.evaluate(spark.readStream.format("rate").load(), truth=frame)


def test_the_local_evaluate_points_here(spark):
    with pytest.raises(rg.InputError, match=r"Use rankgauge\.spark\.evaluate"):
        rg.evaluate(spark.range(1), truth=[[0]])
