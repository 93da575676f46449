"""Scores and labels with groups, and tables without items."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankgauge as rg

METRICS = ["ndcg@3", "map", "mrr@2", "precision@2", "auc", "bpref"]
SIZES = [4, 1, 14, 60, 3]
_RANDOM = np.random.default_rng(0)
QID = np.repeat([30, 10, 20, 50, 40], SIZES)
LABELS = _RANDOM.integers(0, 3, len(QID))
SCORES = _RANDOM.integers(0, 40, len(QID)) / 8  # with ties
ENDS = np.cumsum(SIZES)[:-1]

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*tie:rankgauge.DataWarning")


def as_dicts(numbers, qid=QID):
    lists = {}
    for query, number in zip(qid.tolist(), numbers.tolist(), strict=True):
        own = lists.setdefault(query, {})
        own[len(own)] = number
    return lists


def expected(metrics=METRICS, **options):
    return dict(rg.evaluate(as_dicts(SCORES), truth=as_dicts(LABELS), metrics=metrics, **options))


def padded(numbers, pad):
    rows = np.split(numbers.astype(float), ENDS)
    return np.array([[*row, *[pad] * (60 - len(row))] for row in rows])


FRAME = pd.DataFrame({"qid": QID, "score": SCORES, "label": LABELS})
NO_ITEM = {"columns": {"item": ""}}
FORMS = {
    "arrays": (SCORES, LABELS, {"groups": QID}),
    "lists": (SCORES.tolist(), LABELS.tolist(), {"groups": [f"q{q}" for q in QID]}),
    "float32 column": (SCORES.astype(np.float32)[:, None], LABELS, {"groups": QID}),
    "pandas": (FRAME.score, FRAME.label, {"groups": FRAME.qid}),
    "polars": (pl.Series(SCORES), pl.Series(LABELS), {"groups": pl.Series(QID)}),
    "sizes": (SCORES, LABELS, {"group_sizes": SIZES}),
    "named sizes": (SCORES, LABELS, {"group_sizes": SIZES, "users": list("abcde")}),
    "ragged": (np.split(SCORES, ENDS), [[*x] for x in np.split(LABELS, ENDS)], {"groups": "rows"}),
    "padded": (padded(SCORES, np.nan), padded(LABELS, -1), {"groups": "rows", "padding": -1}),
    "nan": (padded(SCORES, 9), padded(LABELS, np.nan), {"groups": "rows", "padding": "nan"}),
    "masked": (padded(SCORES, 9), np.ma.masked_less(padded(LABELS, -1), 0), {"groups": "rows"}),
    "table": (FRAME, FRAME, NO_ITEM),
    "two tables": (pl.from_pandas(FRAME[["qid", "score"]]), FRAME[["qid", "label"]], NO_ITEM),
    "scores and table": (SCORES, FRAME[["qid", "label"]], NO_ITEM),
}


@pytest.mark.parametrize("metrics", [METRICS, ["ndcg@3", "recall@5", "err@2"]])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_numbers_of_dicts_by_position(form, metrics):
    scores, labels, options = FORMS[form]
    result = rg.evaluate(scores, truth=labels, metrics=metrics, **options)
    assert dict(result) == pytest.approx(expected(metrics), abs=1e-14)


@pytest.mark.parametrize("ties", ["id", "input", "average", "best", "worst"])
@pytest.mark.parametrize("k", [1, 3, 17, 40])
def test_ties_across_the_cutoff_are_measured_whole(ties, k):
    options = {"metrics": [f"ndcg@{k}", f"precision@{k}"], "ties": ties}
    ours = rg.evaluate(SCORES // 1, truth=LABELS, groups=QID, **options)
    theirs = rg.evaluate(as_dicts(SCORES // 1), truth=as_dicts(LABELS), **options)
    assert dict(ours) == dict(theirs)
    assert ours.notes == theirs.notes


def test_by_hand():
    result = rg.evaluate([0.9, 0.5, 0.1], truth=[0, 2, 1], group_sizes=[3], metrics=["dcg", "auc"])
    assert dict(result) == pytest.approx({"dcg": 2 / math.log2(3) + 1 / 2, "auc": 0})


def test_rows_of_a_query_need_not_be_adjacent():
    order = np.random.default_rng(1).permutation(len(QID))
    scores, labels, qid = SCORES[order], LABELS[order], QID[order]
    wanted = dict(rg.evaluate(as_dicts(scores, qid), truth=as_dicts(labels, qid), metrics=METRICS))
    assert dict(rg.evaluate(scores, truth=labels, groups=qid, metrics=METRICS)) == wanted
    table = FRAME.iloc[order]
    assert dict(rg.evaluate(table, truth=table, metrics=METRICS, **NO_ITEM)) == wanted
    assert dict(rg.evaluate(scores, truth=table, metrics=METRICS, **NO_ITEM)) == wanted


def test_a_padding_of_zero_is_a_label_and_not_the_first_position():
    result = rg.evaluate([[3, 2, 9]], truth=[[2, 1, 0]], groups="rows", padding=0, metrics="ndcg")
    assert result["ndcg"] == 1


def test_an_evaluator_keeps_its_own_labels_and_takes_whole_queries_in_turn():
    labels = LABELS.astype(float)
    evaluator = rg.Evaluator(truth=labels, groups=QID, metrics=METRICS)
    labels[:] = 0
    meter = pickle.loads(pickle.dumps(evaluator)).accumulator()
    meter.update(SCORES[:5])
    with pytest.raises(rg.InputError, match="ends within a query"):
        meter.update(SCORES[5:7])
    meter.update(SCORES[5:])
    assert dict(meter.result()) == expected()
    some = evaluator.evaluate
    with pytest.warns(rg.DataWarning, match="no list"):
        assert some(SCORES[-3:], users=[40]).notes["no_ranking"].count


def test_compare_explain_only_and_cases():
    systems = {"old": -SCORES, "new": SCORES}
    change = rg.compare(systems, truth=LABELS, groups=QID, metrics="map")["new", "map"]
    old = rg.evaluate(as_dicts(-SCORES), truth=as_dicts(LABELS), metrics="map")["map"]
    assert change.difference == pytest.approx(expected()["map"] - old)
    values = rg.explain(SCORES, truth=LABELS, groups=QID, metric="ndcg@3")
    assert dict(values) == dict(
        rg.explain(as_dicts(SCORES), truth=as_dicts(LABELS), metric="ndcg@3")
    )
    some = rg.evaluate(SCORES, truth=LABELS, groups=QID, metrics=METRICS, only=[20, 50])
    assert dict(some) == expected(only=[20, 50])
    cases = rg.evaluate(
        SCORES, truth=LABELS, group_sizes=SIZES, metrics=METRICS, case=True, users=list("aabbc")
    )
    assert dict(cases) == pytest.approx(expected())


def test_the_reading_is_shown():
    result = rg.evaluate(SCORES, truth=LABELS, groups=QID)
    assert dict(result.inputs) == {
        "rankings": "rankings: array, 82 rows; scores for the truth's rows, falling",
        "truth": "truth: array, 82 rows; labels of 5 users, by the ids in groups",
    }
    line = rg.evaluate(FRAME, truth=FRAME, **NO_ITEM).inputs["truth"]
    assert "user=qid, each row an item, grade=label" in line


def spoiled(numbers, at, value=np.nan):
    return np.where(np.arange(len(numbers)) == at, value, numbers)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "message"),
    [
        (SCORES[:-1], LABELS, {"groups": QID}, "81 scores and the truth has 82.*Row 81"),
        (SCORES, LABELS, {"groups": QID[:-2]}, "groups has 80 rows and truth has 82, so row 80"),
        (SCORES, LABELS, {"groups": SIZES}, "pass them as group_sizes"),
        (SCORES, LABELS, {"group_sizes": QID}, "pass them as groups"),
        (SCORES, LABELS, {"group_sizes": [4, 80, 3]}, "add up to 87.*group_sizes, row 1"),
        (SCORES, LABELS, {"group_sizes": [4, 70]}, "add up to 74.*from 74 on"),
        (SCORES, LABELS, {"group_sizes": [83, -1]}, "group_sizes, row 1: -1 is not"),
        (SCORES, LABELS, {"groups": QID, "group_sizes": SIZES}, "Pass one of them"),
        (SCORES, LABELS, {"groups": "qid"}, '"user": "qid", "item": ""'),
        (SCORES, LABELS, {"groups": spoiled(QID, 3)}, "groups, row 3: the id is null"),
        (
            spoiled(SCORES, 7),
            LABELS,
            {"groups": QID},
            "row 7: the score is NaN or null for user 20",
        ),
        (SCORES, spoiled(LABELS, 7), {"groups": QID}, "truth, row 7: the label is NaN"),
        (np.c_[SCORES, SCORES], LABELS, {"groups": QID}, r"\[:, 1\]"),
        (SCORES, LABELS, {"groups": QID, "train": [[1]]}, "train goes by the ids"),
        (SCORES, LABELS, {"groups": "rows"}, "For flat ones"),
        ([[0.5, 0.1], [0.2]], [[1, 0], [0, 1]], {"groups": "rows"}, "row 1: 1 score for the 2"),
        ([[0.5, None]], [[1, 0]], {"groups": "rows"}, "row 0, position 1: the score is NaN"),
        (FRAME[:-1], FRAME, NO_ITEM, "User 40 has 2 rows in rankings and 3"),
        (FRAME, FRAME[["qid", "score"]], NO_ITEM, "which column holds the grade"),
        # The errors of other readers point here.
        (SCORES, LABELS, {}, "groups="),
        (FRAME.score, FRAME.label, {}, "groups="),
        ([[0.5, 0.1]], [[1, 2]], {}, 'groups="rows"'),
        ([[0.5, 0.1, 0.2]], [[1, 0, 0]], {}, 'groups="rows"'),
        (FRAME, FRAME, {}, 'columns={"item": ""}'),
        (FRAME, FRAME.rename(columns={"label": "rel"}), {}, 'columns={"item": ""}'),
    ],
)
def test_bad_input_is_named(scores, labels, options, message):
    with pytest.raises(rg.Error, match=message):
        rg.evaluate(scores, truth=labels, **options)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "code"),
    [
        (padded(SCORES, 9), padded(LABELS, -1), {"groups": "rows"}, "looks_padded"),
        (FRAME.score.sort_values(), FRAME.label, {"groups": QID}, "doubtful_order"),
        (LABELS, LABELS, {"groups": QID}, "graded_by_scores"),
        (LABELS, SCORES, {"groups": QID}, "looks_swapped"),
    ],
)
def test_a_likely_slip_warns(scores, labels, options, code):
    with pytest.warns(rg.DataWarning):
        assert rg.evaluate(scores, truth=labels, **options).notes[code].warns


def test_auc_counts_the_pairs_of_a_list_that_holds_all_judged_items():
    truth = {"q": {"a": 1, "b": 0, "c": 1}}
    assert (
        rg.evaluate({"q": ["a", "b", "c", "x", None]}, truth=truth, metrics="auc")["auc"] == 3 / 4
    )
    with pytest.raises(rg.ConfigError, match='user "q" lacks the judged item "b"'):
        rg.evaluate({"q": ["a", "c"]}, truth=truth, metrics="auc")
    with pytest.raises(rg.ConfigError, match="empty slot above"):
        rg.evaluate({"q": [None, "a", "b", "c"]}, truth=truth, metrics="auc")
