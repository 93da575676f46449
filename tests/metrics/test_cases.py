"""Small inputs whose answers are worked out by hand. Most trip up some widely used tool."""

# ruff: noqa: E501

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix as csr

import rankgauge as rg
from rankgauge import ConfigError, Factors, InputError, Scores


def table(column):
    return lambda *rows: pd.DataFrame(rows, columns=["user", "item", column])


recs, ranks, rels, ratings = map(table, ["score", "rank", "relevance", "rating"])
RATED = ratings(("u", "a", 3), ("u", "b", 1))
ALL = {"exclude_seen": False}
THREE = Scores(np.array([[0.9, 0.5, 0.1]]))


def case(metric, rankings, truth, value, note=None, **options):
    return pytest.param(metric, rankings, truth, value, note, options, id=metric)


# fmt: off
VALUES = [
    # ids
    case("map@2", recs((1, 20, 0.9), (1, 10, 0.8)), rels(("1", "10", 1)), 0.5),
    case("map@2", recs(("u", "7", 0.9), ("u", "007", 0.8)), rels(("u", "007", 1)), 0.5),
    case("recall@2", {"u": [7, 12]}, {"u": ["007", "12"]}, 0.5, "ids_almost_match"),
    case("ndcg@2", recs((1.0, 10.0, 0.9), (1.0, 20.0, 0.8)), rels((1, 20, 1)), 0.630930),
    case("mrr", {3: [1], 2**62: [2]}, {2**62: [2], 3: [1]}, 1),
    case("recall@2", {7: [7, 8]}, {7: [7, 8]}, 1),
    case("mrr", recs((-1, 5, 0.9), (-1, -1, 0.8)), rels(("-1", "-1", 1)), 0.5),
    case("mrr", {"u": [10**30 + 1, 10**30]}, {"u": [str(10**30)]}, 0.5),
    # order
    case("mrr", {"u": {"b": 1.00000001, "a": 1.00000002}}, {"u": ["a"]}, 1),
    case("mrr", {"u": {"b": -2.0, "a": -1.0}}, {"u": ["a"]}, 1),
    case("map@3", recs(("u", "a", -np.inf), ("u", "b", 0.5), ("u", "c", np.inf)), {"u": ["a", "c"]}, 0.833333),
    case("map@3", {"u": {"10": 1.0, "9": 1.0, "2": 1.0}}, {"u": ["10"]}, 0.333333, "ties"),
    case("mrr", [[(5, 0.1), (6, 0.7)]], [[6]], 0.5),
    case("mrr", np.array([[-1, 6]]), [[6]], 0.5),
    case("mrr", [[None, np.nan, 6]], [[6, None]], 1 / 3),
    case("ndcg@2", ranks(("u", "b", 1), ("u", "a", 0)), {"u": ["a"]}, 1),
    case("mrr", ranks(("u", "a", 1), ("u", "b", 5), ("u", "c", 9)), {"u": ["c"]}, 0.333333),
    case("mrr", recs(("u", "a", 0.9), ("u", "b", 0.1)).assign(rank=[2, 1]), {"u": ["a"]}, 0.5, "rank_contradicts_score"),
    case("mrr", {"u": ["x", "a"], "v": {"a": 0, "x": -1}}, {"u": ["a"], "v": ["a"]}, 0.75),
    case("mrr", [[{"a": 1}, {"b": 2}]], [["b"]], 0.5),
    case("mrr", [np.array([[2, 9], [1, 8]]), np.array([[4, 9], [5, 8]])], [[1], [4]], 0.75),
    case("mrr", pd.Series([[4], [5]]), {1: [4], 2: [5]}, 1, users=[1, 2]),
    # repeats
    case("recall@3", {"u": ["a", "x", "a"]}, {"u": ["a", "b"]}, 0.5, "repeated_item"),
    case("precision@4", {"u": ["a", "x", "y", "z"]}, rels(("u", "a", 1), ("u", "a", 1)), 0.25, "repeated_truth"),
    case("dcg", {"u": ["a"]}, rels(("u", "a", 0), ("u", "a", 3), ("u", "a", 1)), 3, "repeated_truth"),
    # grades
    case("ndcg@2", {"u": ["b", "a"]}, {"u": {"a": 0.9, "b": 0.4}}, 0.839865),
    case("ndcg@2", {"u": ["b", "a"]}, {"u": {"a": 1, "b": -2}}, 0.630930),
    case("ndcg@2", {"u": ["b", "a", "c"]}, {"u": {"a": 3, "b": 2, "c": 1}}, 0.913402),
    case("ndcg@2", {"u": ["b", "a"]}, RATED, 1, "unused_column"),
    case("ndcg@2", {"u": ["b", "a"]}, RATED, 0.796708, grades="rating"),
    case("ndcg@2", {"u": ["b", "a"]}, RATED, 0.630930, grades="rating", min_grade=2),
    case("dcg", {"u": ["a", "b"]}, {"u": {"a": 3, "b": 0}}, 1, grades=False),
    case("ndcg@2", [[1, 0]], csr([[3, 1]]), 1),
    case("ndcg@2", [[1, 0]], csr([[3, 1]]), 0.796708, grades=True),
    case("mrr", [[1, 0]], csr([[3, -1]]), 0.5),
    # who counts
    case("map@2", {"u": ["x", "a", "y", "b"]}, {"u": ["a", "b"]}, 0.25),
    case("mrr", {"u": ["a"]}, {"u": ["a"], "v": ["a"]}, 0.5, "no_ranking"),
    case("mrr", {"u": ["a"]}, {"u": ["a"], "v": ["a"]}, 1, "no_ranking", no_ranking="skip"),
    case("mrr", {"u": ["x", "a"], "w": ["a"]}, {"u": {"a": 1}, "w": {"a": 0}}, 0.5, "no_relevant"),
    case("mrr", {"u": ["a"], "w": ["a"]}, {"u": {"a": 1}, "w": {"a": 0}}, 0.5, "no_relevant", no_relevant="zero"),
    case("mrr", {"u": ["a"], "v": ["b"], "w": ["x", "c"]}, {"u": ["a"], "v": [], "w": ["c"]}, 0.75, "no_truth"),
    case("mrr", {"u": ["a"], "v": ["b"]}, {"u": ["a"]}, 0.5, "no_truth", no_truth="zero"),
    case("mrr", {"u": ["a"]}, {"u": ["a"], "v": ["a"]}, 1, only=["u"]),
    case("mrr", [["a"], ["b"]], {1: ["a"], 2: ["b"]}, 1, users=[1, 2]),
    case("mrr:min_grade=2", {"u": ["a"], "v": ["a"]}, {"u": {"a": 2}, "v": {"a": 1}}, 0.5),
    case("mrr", {"u": ["a"]}, {"u": ["a"]}, 1, "unknown_only", only=["u", "nobody"]),
    case("mrr", {"u": ["a"], "v": ["b"]}, {"u": ["a"]}, 1, train={"v": ["a"]}),
    # models
    case("mrr", Scores(pd.DataFrame([[1, 9, 5]], ["u"], [2, 0, 1])), {"u": [0]}, 1, **ALL),
    case("mrr", Factors([[1]], pd.DataFrame([[3], [1]], [1, 0])), [[1]], 1, **ALL),
    case("mrr", Scores(np.ma.array([[9, 1]], mask=[[1, 0]])), [[1]], 1, **ALL),
    case("precision@1", THREE, [[1]], 1, train=[[0]]),
    case("precision@1", THREE, [[1]], 0, **ALL),
    case("recall@10", Factors(np.ones((1, 1)), [[3.0], [2.0], [1.0]]), [[0, 2]], 0.5, "truth_in_train", train=[[0]]),
    case("precision@10", Factors(np.ones((1, 1)), [[3.0], [2.0]]), [[0]], 0.1, **ALL),
    case("mrr", Factors(np.ones((1, 1)), [[3.0], [2.0]], item_bias=[0.0, 5.0]), [[1]], 1, **ALL),
    case("mrr", Scores(np.array([[9.0, 4.0, 3.0]])), [[2]], 0.5, candidates=[[1, 2]], **ALL),
    case("auc", Scores(np.array([[9.0, 4.0, 3.0, 2.0, 1.0]])), [[2]], 0.666667, train=[[0]]),
    # variants and ties
    case("map@3", [["a", "x", "b"]], [list("abcde")], 0.333333),
    case("map@3:over=capped", [["a", "x", "b"]], [list("abcde")], 0.555556),
    case("precision@3", [["a", "x", "y"]] * 2, [["a"], list("abcd")], 0.5, like="implicit"),
    case("ndcg@2:gain=exp", [["b", "a"]], [{"a": 3, "b": 1}], 0.709810),
    case("ndcg@3:ideal=listed_capped", [[4]], [[4, 5, 6]], 1),
    case("ndcg@10:discount=jarvelin", [range(10)], [dict(enumerate([3, 2, 3, 0, 0, 1, 2, 2, 3, 0, 1, 1, 1]))], 0.811662),
    case("mrr", {"u": dict.fromkeys("abcd", 1.0)}, {"u": ["a"]}, 0.520833, ties="average"),
    case("ndcg@2", {"u": dict.fromkeys("abc", 1.0)}, {"u": ["a"]}, 0.543643, ties="average"),
    case("map@3", {"u": dict.fromkeys("abcde", 1.0)}, {"u": ["a", "b"]}, 0.425, ties="average"),
    case("mrr", {"u": dict.fromkeys("abcd", 1.0)}, {"u": ["b"]}, 0.25, ties="worst"),
    case("bpref", [["a", "x", "new", "b", "y"]], [{"a": 1, "b": 1, "x": 0, "y": 0}], 0.75),
    case("bpref", [["x", "a"]], [{"a": 1, "x": -1, "y": 0}], 1),
    case("rbp:p=0.8", [["a", "x", "new", "b"]], [{"a": 1, "b": 1, "x": 0}], 0.3024),
]

ERRORS = [
    case("mrr", recs((1, 2.0**53, 0.9)), rels((1, 2**53 + 1, 1)), InputError, "row 0.*a float this large is not exact"),
    case("mrr", np.array([[2**24]], np.float32), [[1]], InputError, "a float this large is not exact"),
    case("mrr", recs(("u", 1.5, 0.9)), {"u": [1]}, InputError, "1.5 is not a whole number"),
    case("mrr", recs(("u", None, 0.9), ("u", "a", 0.8)), rels(("u", "a", 1)), InputError, "row 0: the item is null"),
    case("mrr", recs(("u", "a", 0.9), (None, "a", 0.8)), {"u": ["a"]}, InputError, "row 1: the user is null"),
    case("mrr", recs(("u", "a", np.nan), ("u", "b", 0.8)), {"u": ["a"]}, InputError, 'score is NaN.*user "u", item "a"'),
    case("mrr", {"u": {"a": None}}, {"u": ["a"]}, InputError, "score is NaN"),
    case("mrr", {"u": {"a": "high"}}, {"u": ["a"]}, InputError, 'user "u".*"high".*not a number'),
    case("mrr", {"u": ["a"]}, rels(("u", "a", None)), InputError, "grade is NaN or null"),
    case("mrr", {"u": ["a"]}, {"u": {"a": np.inf}}, InputError, "grade is inf"),
    case("mrr", {"u": [1]}, {"u": pd.Series([7, 7]).value_counts()}, InputError, "to_dict"),
    case("mrr", {"u": [1]}, {"u": [1]}, InputError, 'truth has "u", and train has "U"', train={"U": [2]}),
    case("mrr", {"u": [1]}, {"u": [1]}, InputError, "only is empty", only=[]),
    case("mrr", Scores(lambda rows: [[1]]), {1: [0]}, ConfigError, "pass only=", users=[1], **ALL),
    case("mrr", {"u": "abc"}, {"u": ["a"]}, InputError, "not a list"),
    case("mrr", {7: [1], "7": [2]}, {7: [1]}, InputError, "user 7 is given twice"),
    case("mrr", {7: [1]}, {7: [1], "7": [2]}, InputError, "two lists for the user 7"),
    case("mrr", {0: [5, 6]}.items(), [[5]], InputError, "One list per user"),
    case("mrr", iter({0: [5, 6]}.items()), [[5]], InputError, "is a list, and an id"),
    case("mrr", [["a"], ["b"]], {1: ["a"], 2: ["b"]}, InputError, "users 0 and 1.*users="),
    case("mrr", {5: ["a"], 0: ["b"]}, [["a"]], InputError, "outside that range: 5"),
    case("mrr", [["a"], ["b"]], {1: ["a"]}, InputError, "2 rows and users has 1", users=[1]),
    case("mrr", [["a"], ["b"]], {1: ["a"]}, InputError, "user 1 is given twice", users=[1, 1]),
    case("mrr", {1: ["a"]}, {1: ["a"]}, ConfigError, "names its own users", users=[1]),
    case("mrr", [[3, 1]], np.array([[0, 0, 0, 1]]), InputError, "indicator matrix.*csr_matrix"),
    case("mrr", [[3, 1]], [[0, 2, 0, 1]], InputError, "indicator matrix.*csr_matrix"),
    case("mrr", [[1, 0]], np.array([[False, True]]), InputError, "boolean.*csr_matrix"),
    case("mrr", csr([[1, 0]]), [[0]], InputError, "swapped"),
    case("mrr", {"u1": ["a"]}, {"1": ["a"]}, InputError, 'no user in common.*"u1".*1'),
    case("mrr", {"07": ["a"]}, {7: ["a"]}, InputError, "no user in common.*leading zeros"),
    case("mrr", {"u": ["a"]}, {"u": ["a"]}, InputError, 'only has "v"', only=["v"]),
    case("mrr", {"u": ["a"]}, {"u": {"a": 0}}, InputError, "nothing is relevant"),
    case("mrr", {"u": ["a"]}, RATED, InputError, 'nothing is relevant.*grades="rating"', min_grade=2),
    case("mrr", {"u": ["a"]}, {"u": ["a"], "v": ["a"]}, InputError, '"v" has no list', no_ranking="error"),
    case("mrr", {}, {"u": ["a"]}, InputError, "rankings is empty"),
    case("mrr", None, {"u": ["a"]}, InputError, "rankings is a NoneType"),
    case("mrr", [[1]], [[1]], ConfigError, "not a table", grades="rating"),
    case("mrr", [[1]], [[1]], ConfigError, "Did you mean min_grade", mingrade=2),
    case("mrr", [[1]], [[1]], ConfigError, "Did you mean average", ties="averge"),
    case("mrr", [[1]], [[1]], ConfigError, "from 1 up", threads=0),
    case("mrr", [[1]], [[1]], ConfigError, "lists are never altered", candidates=[1]),
    case("ndgc@10", [[1]], [[1]], ConfigError, "Did you mean ndcg"),
    case("auc", [[1]], [[1, 2]], ConfigError, "cut-off list"),
    case("auc@5", THREE, [[1]], ConfigError, "cut-off list", **ALL),
    case("err", [[1]], [[1]], ConfigError, "no closed form", ties="average"),
    case("err", [[1]], [{1: 5}], InputError, "above err's max_grade"),
    case("mrr", [[1]], [[1]], ConfigError, "spark has no mrr", like="spark"),
    case("precision@1", THREE, [[1]], ConfigError, "pass train.*exclude_seen=False"),
    case("mrr", Factors([[np.nan]], np.ones((2, 1))), [[0]], InputError, "NaN or infinite factor", **ALL),
    case("mrr", np.array([[0.9, 0.5]]), [[0]], InputError, "look like scores: wrap them in rankgauge.Scores"),
    case("mrr", [[0.9, 0.5]], [[0]], InputError, "look like scores"),
]
# fmt: on


@pytest.mark.parametrize(("metric", "rankings", "truth", "value", "note", "options"), VALUES)
def test_value(metric, rankings, truth, value, note, options):
    result = rg.evaluate(rankings, truth=truth, metrics=[metric], **options)
    assert result[metric] == pytest.approx(value, abs=1e-6)
    assert note is None or note in result.notes


@pytest.mark.parametrize(("metric", "rankings", "truth", "error", "words", "options"), ERRORS)
def test_error(metric, rankings, truth, error, words, options):
    with pytest.raises(error, match=words):
        rg.evaluate(rankings, truth=truth, metrics=[metric], **options)
