"""A split as the truth, and the note on leaks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from splits.logs import made_log

import rankgauge as rg

LOG = made_log(400, users=60, items=60).drop(columns="row")
SPLIT = rg.split(LOG, by="time")
APART = {"truth": SPLIT.test, "train": SPLIT.train}
IDS = {"user_ids": SPLIT.user_ids, "item_ids": SPLIT.item_ids}
SCORES = np.random.default_rng(0).random(SPLIT.matrix().shape)
NAMED = rg.Scores(SCORES, **IDS)


@pytest.mark.parametrize(
    "options", [{}, {"grades": "rating", "min_grade": 4}, {"padding": "i0"}], ids=str
)
@pytest.mark.parametrize(
    "model",
    [
        rg.Scores(SCORES),
        rg.Scores(lambda rows: SCORES[rows]),
        rg.Scores(SCORES, user_ids=SPLIT.user_ids),
        rg.Scores(SCORES[::-1, ::-1], **{name: ids[::-1] for name, ids in IDS.items()}),
        rg.Factors(SCORES, np.eye(SCORES.shape[1])),
    ],
    ids=["matrix", "function", "one map", "its own maps", "factors"],
)
def test_a_model_without_id_maps_takes_the_splits(model, options):
    ours, apart = rg.evaluate(model, truth=SPLIT, **options), rg.evaluate(NAMED, **APART, **options)
    assert dict(ours) == dict(apart) and ours.notes == apart.notes


def test_every_verb_takes_a_split():
    model, expected = rg.Scores(SCORES), rg.evaluate(NAMED, **APART)
    evaluator = pickle.loads(pickle.dumps(rg.Evaluator(truth=pickle.loads(pickle.dumps(SPLIT)))))
    assert dict(evaluator.evaluate(model)) == dict(expected)
    meter = evaluator.accumulator()
    for part in np.array_split(SCORES, 3):
        meter.update(rg.Scores(part))
    assert dict(meter.result()) == dict(expected)
    assert rg.explain(model, truth=SPLIT, metric="ndcg@10")["rankgauge"] == expected["ndcg@10"]
    assert dict(rg.evaluate(rg.top_k(model, truth=SPLIT), truth=SPLIT)) == dict(expected)
    comparison = rg.compare({"apart": expected, "split": model}, truth=SPLIT)
    assert comparison["split", "ndcg@10"].difference == 0
    assert model._user_ids is None  # the caller's model is left as it was


@pytest.mark.filterwarnings("ignore:.*BLAS:RuntimeWarning", "ignore:Method expects CSR")
@pytest.mark.parametrize("kind", ["als", "neighbours"])
def test_implicit_trains_on_the_matrix_and_is_scored_as_it_recommends(kind):
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender(60) if kind != "als" else AlternatingLeastSquares(4, random_state=0)
    model.fit(matrix := SPLIT.matrix(), show_progress=False)
    lists = {}
    for row, user in enumerate(SPLIT.user_ids):
        columns, scores = model.recommend(row, matrix[row], N=matrix.shape[1])
        unseen = ~np.isin(columns, matrix[row].indices) & (scores > -1e30)
        lists[user] = dict(zip(SPLIT.item_ids[columns[unseen]], scores[unseen], strict=True))
    ours = rg.evaluate(model, truth=SPLIT)
    assert ours["ndcg@10"] > 0
    assert dict(ours) == pytest.approx(dict(rg.evaluate(lists, truth=SPLIT.test)))


def test_a_model_of_another_shape_is_refused():
    with pytest.raises(rg.InputError, match=r"no item_ids.*split's matrix"):
        rg.evaluate(rg.Scores(SCORES[:, 1:]), truth=SPLIT)
    with pytest.raises(rg.InputError, match=r"no user_ids.*split's matrix"):
        rg.evaluate(rg.Scores(SCORES[1:]), truth=SPLIT)


def test_a_split_is_only_a_truth_and_brings_its_own_train():
    with pytest.raises(rg.ConfigError, match="brings its own train"):
        rg.evaluate(NAMED, truth=SPLIT, train=SPLIT.train)
    with pytest.raises(rg.InputError, match="train is a Split"):
        rg.evaluate(NAMED, truth=SPLIT.test, train=SPLIT)
    with pytest.raises(rg.InputError, match="log is a Split"):
        rg.split(SPLIT, by="last")


def test_the_split_remembers_its_columns():
    columns = {"user": "who", "item": "what", "time": "moment"}
    log = LOG.set_axis(["who", "what", "rating", "moment"], axis=1).assign(user=0)
    ours = rg.evaluate(rg.Popular(window="9d"), truth=rg.split(log, by="time", columns=columns))
    assert dict(ours) == dict(rg.evaluate(rg.Popular(window="9d"), **APART))


def test_a_side_need_not_settle_its_own_dates():
    days = ["01/02/2024", "02/03/2024", "02/03/2024", "13/03/2024"]
    log = pd.DataFrame({"user": [1, 2, 3, 4], "item": [*"abbb"], "date": days})
    split = rg.split(log, by="time", test="1d")
    assert rg.evaluate(rg.Popular(window="2d"), truth=split, metrics="mrr")["mrr"] == 1


def test_sessions_may_all_be_new():
    log = {"session": [1, 1, 2, 3], "item": [*"abab"], "time": [1, 2, 3, 4]}
    split = rg.split(log, by="time", at=4)
    assert rg.evaluate(rg.Popular(), truth=split, metrics="mrr")["mrr"] == 0.5


def test_leaks_are_counted_wherever_both_have_times(tmp_path):
    split = rg.split(LOG, by="random")
    train, test = split.train, split.test
    train.to_csv(tmp_path / "train.csv", index=False)
    in_text = pd.to_datetime(test.timestamp, unit="s").astype(str)
    for inputs in (
        {"truth": split},
        {"truth": test, "train": train},
        {"truth": test.assign(timestamp=in_text), "train": tmp_path / "train.csv"},
        {"truth": test.assign(timestamp=test.timestamp * 1000), "train": train},
    ):
        note = rg.evaluate(rg.Popular(), **inputs).notes["train_after_test"]
        assert (note.count, note.warns) == ((train.timestamp > test.timestamp.min()).sum(), False)


def test_shards_do_not_count_a_leak_twice():
    split = rg.split(LOG, by="last")
    shards = [rg.evaluate(rg.Popular(), truth=split, only=split.user_ids[n::2]) for n in (0, 1)]
    assert rg.Result.concat(shards).notes["train_after_test"] == split.notes["train_after_test"]


@pytest.mark.parametrize("times", [None, "soon", 3])
def test_times_that_cannot_be_compared_cost_only_the_note(times):
    result = rg.evaluate(NAMED, truth=SPLIT.test.assign(timestamp=times), train=SPLIT.train)
    assert dict(result) == dict(rg.evaluate(NAMED, **APART))
    assert "train_after_test" not in result.notes


@pytest.mark.parametrize("field", ["user", "item", "time"])
def test_a_column_that_the_split_passes_over_warns(field):
    split = rg.split(LOG.assign(other=np.arange(len(LOG))), by="time")
    note = rg.evaluate(rg.Popular(), truth=split, columns={field: "other"}).notes["split_columns"]
    assert note.warns and f"--column {field}=other" in note.message


def test_a_column_of_the_rankings_alone_is_quiet():
    lists = rg.top_k(rg.Popular(), truth=SPLIT).to_pandas().rename(columns={"item": "sku"})
    result = rg.evaluate(lists, truth=SPLIT, columns={"item": "sku", "user": "user"})
    assert "split_columns" not in result.notes


def test_a_split_without_times_takes_those_named_later(tmp_path):
    split = rg.split(LOG, by="random", columns={"time": ""})
    split.save(tmp_path / "split")
    model, named = rg.Popular(window="9d"), {"columns": {"time": "timestamp"}}
    right = rg.evaluate(model, truth=split.test, train=split.train)
    for truth in split, tmp_path / "split":
        with pytest.raises(rg.InputError, match="--column time=NAME"):
            rg.evaluate(model, truth=truth)
        assert dict(rg.evaluate(model, truth=truth, **named)) == dict(right)
