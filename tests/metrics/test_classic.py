import warnings
import weakref

import numpy as np
import pandas as pd
import pytest
from generated import batches_of
from scipy.sparse import csr_matrix

import rankgauge as rg
from rankgauge import mean_average_precision, ndcg_at, precision_at

P = [[1, 6, 2, 7, 8, 3, 9, 10, 4, 5], [4, 1, 5, 6, 2, 7, 3, 8, 9, 10], [1, 2, 3, 4, 5]]
L = [[1, 2, 3, 4, 5], [1, 2, 3], []]
EMPTY_TRUTH = "Empty ground truth set! Check input data"

pytestmark = pytest.mark.filterwarnings(f"ignore:{EMPTY_TRUTH}")


@pytest.mark.parametrize(
    ("function", "arguments", "value"),
    [
        (precision_at, (P, L, 1), 0.333333),
        (precision_at, (P, L, 5), 0.266667),
        (precision_at, (P, L, 15), 0.177778),
        (mean_average_precision, (P, L), 0.355026),
        (ndcg_at, (P, L, 3), 0.333333),
        (ndcg_at, ([[4]], [[4, 5, 6]], 3), 0.469279),
        (ndcg_at, ([[7, 8], []], [[8], [9]], 2), 0.315465),
        (ndcg_at, ([[5, 6]], [[6]], 10**9), 0.630930),
        (ndcg_at, ([[5, 6]], [[6]], 10**30), 0.630930),
        (mean_average_precision, ([[2, 2, 5]], [[2, 5]]), 0.833333),
        (mean_average_precision, ([[4, 9, 6]], [[4, 4, 6]]), 0.833333),
        (precision_at, ([[7] + [-1] * 9], [range(1000, 15000, 1000)], 10), 0),
        (precision_at, (np.array([[9, -1, -1], [4, 5, 6]]), np.array([[1, -1], [5, 6]]), 3), 1 / 3),
        (mean_average_precision, (iter([["a", "b"], ["c", "d"]]), [{"b"}, {"c", "z"}]), 0.5),
        (precision_at, ([[0, 2], [1, 3]], csr_matrix([[0, 0, 1, 0], [0, 1, 0, 1]]), 2), 0.75),
        (precision_at, ([[(7, 3.0), (8, 2.0), (1, 0.5)]], [[1, 3]], 3), 0.333333),
        (precision_at, ([[1, "b", 3]], [[1, 3]], 3), 0.666667),
        (precision_at, ([[2**63 + 1, 5]], [[2**63 + 2, 6]], 2), 0),
        (precision_at, ([[1]], [[]], 1), 0),
        (precision_at, ([[1], [2]], {1: [2], 0: [1]}, 1), 1),
        (precision_at, ([[1], [2]], (row for row in [[1], [3]]), np.int64(1)), 0.5),
    ],
)
def test_known_answers(function, arguments, value):
    result = function(*arguments)
    assert type(result) is float
    assert result == pytest.approx(value, abs=1e-6)


def test_keywords_are_the_ports():
    value = ndcg_at(predictions=iter(P), labels=L, k=10, assume_unique=False)
    assert value == pytest.approx(0.487913, abs=1e-6)


def test_series_pair_by_index_with_each_other_and_by_position_with_lists():
    predictions = pd.Series([[1, 2], [3, 4]], [1, 0])
    assert mean_average_precision(predictions, pd.Series([[1], [4]], [1, 0])) == 0.75
    assert mean_average_precision(predictions, pd.Series([[4], [1]], [0, 1])) == 0.75
    assert mean_average_precision(predictions, [[1], [4]]) == 0.75
    assert mean_average_precision([[1, 2], [3, 4]], pd.Series([[1], [4]], ["x", "y"])) == 0.75


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([{1, 2}], [[1]], 2), rg.InputError, "a set has no order"),
        (([[1]], [[1], [2]], 1), rg.InputError, "predictions has 1 row and labels has 2"),
        ((iter([[1]]), [[1], [2]], 1), rg.InputError, "predictions has 1 row and labels has 2"),
        ((iter([[1], [2]]), [[1]], 1), rg.InputError, "more predictions than labels"),
        ((pd.Series([[1]]), pd.Series([[1], [2]]), 1), rg.InputError, "1 row and labels has 2"),
        (([1, 2, 3], [1, 3, 9], 3), rg.InputError, "(?i)one list per user is needed"),
        (([], [], 1), rg.InputError, "no users"),
        (([[1]], [[1]], 0), rg.ConfigError, "^ranking position k should be positive$"),
        (([[1]], [[1]], 2.5), rg.ConfigError, "k is not a whole number"),
    ],
)
def test_bad_input(arguments, error, words):
    with pytest.raises(error, match=words) as caught:
        ndcg_at(*arguments)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("predictions", "labels", "messages"),
    [
        (P, L, [EMPTY_TRUTH]),
        ([[1, 1]], [[1]], ["repeat"]),
        ([[], ["07"]], [[1, 1], [7]], []),
    ],
)
def test_warns_only_of_empty_labels_and_repeats(predictions, labels, messages):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        precision_at(predictions, labels)
    assert len(caught) == len(messages)
    for warning, message in zip(caught, messages, strict=True):
        assert message in str(warning.message)
        assert warning.filename == __file__


def test_a_generator_is_never_held_whole():
    alive, most = weakref.WeakValueDictionary(), []

    def predictions():
        for user in range(500):
            alive[user] = row = np.array([user, 1000])
            most.append(len(alive))
            yield row

    with batches_of(64):
        assert precision_at(predictions(), [[user] for user in range(500)], 2) == 0.5
    assert max(most) < 50


def test_a_generator_may_reuse_its_buffer():
    def predictions():
        row = [0]
        for user in range(3):
            row[0] = user
            yield row

    assert precision_at(predictions(), [[0], [1], [2]], 1) == 1
