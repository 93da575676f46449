"""Any split of the work gives the numbers and notes of one call, in bounded memory."""

import pickle
import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generated import batches_of, data_sets, long_rows
from hypothesis import given
from hypothesis import strategies as st

import rankgauge as rg
from rankgauge._read.files import stream
from rankgauge._read.tables import by_user, frames

METRICS = ["ndcg@3", "map", "recall@2:mean=pooled", "novelty@2", "gini@2", "entropy"]


def same(result, whole):
    assert dict(result) == dict(whole)
    assert result.notes == whole.notes
    assert sorted(map(str, result.users)) == sorted(map(str, whole.users))


def frame(scored):
    return pd.DataFrame(long_rows(scored), columns=["user", "item", "score"], dtype=object)


def options_for(scored, truth):
    train = {user: list(grades)[:2] for user, grades in truth.items()}
    return {"train": train, "metrics": METRICS, "no_relevant": "zero", "no_truth": "zero"}


@pytest.mark.slow
@given(data_sets(), st.randoms())
def test_an_accumulator_equals_one_call(data, rng):
    scored, truth = data
    evaluator = rg.Evaluator(truth=truth, **options_for(*data))
    accumulator, users = evaluator.accumulator(), rng.sample(list(scored), len(scored))
    while users:
        cut = rng.randint(0, len(users))
        accumulator.update(frame({user: scored[user] for user in users[:cut]}))
        accumulator, users = pickle.loads(pickle.dumps(accumulator)), users[cut:]
    same(accumulator.result(), evaluator.evaluate(frame(scored)))


@given(data_sets(), st.randoms(), st.sampled_from(["zero", "skip"]))
def test_shards_equal_one_call(data, rng, policy):
    scored, truth = data
    options = {"truth": truth, **options_for(*data), "no_truth": policy, "no_relevant": policy}
    users = list(dict.fromkeys([*truth, *(user for user in scored if scored[user])]))
    rng.shuffle(users)
    shards = [
        rg.evaluate(frame(scored), only=part, **options)
        for part in (users[::2], users[1::2])
        if part
    ]
    joined = rg.Result.concat(pickle.loads(pickle.dumps(shards)))
    whole = rg.evaluate(frame(scored), **options)
    same(joined, whole)
    assert int(joined._truth) == int(whole._truth)


def test_a_shard_with_nobody_to_count_has_no_means(tmp_path):
    rankings, truth = {"u": [1], "v": [1]}, {"u": [1], "v": {1: 0}}
    with pytest.warns(rg.DataWarning, match="no means"):
        empty = rg.evaluate(rankings, truth=truth, metrics="mrr", only=["v"])
    assert np.isnan(empty["mrr"])
    assert empty.to_dict()["metrics"] == {"mrr": None}
    assert all(
        "no means" in text for text in (repr(empty), empty._repr_html_(), empty.to_markdown())
    )
    for refused in (lambda: empty.interval("mrr"), lambda: rg.compare({"a": empty, "b": empty})):
        with pytest.raises(rg.InputError):
            refused()
    empty.save(tmp_path / "shard")
    shards = [
        rg.Result.load(tmp_path / "shard"),
        rg.evaluate(rankings, truth=truth, metrics="mrr", only=["u"]),
    ]
    same(rg.Result.concat(shards), rg.evaluate(rankings, truth=truth, metrics="mrr"))


def test_shards_may_bring_their_own_truth():
    shards = [
        rg.evaluate({"u": [1, 2]}, truth={"u": {1: 1, 3: 0}}),
        rg.evaluate({"v": [2, 1]}, truth={"v": [1], "w": [1]}),
    ]
    truth = {"u": {1: 1, 3: 0}, "v": [1], "w": [1]}
    same(rg.Result.concat(shards), rg.evaluate({"u": [1, 2], "v": [2, 1]}, truth=truth))


def test_shards_that_overlap_or_differ_are_refused():
    one = rg.evaluate({"u": [1]}, truth={"u": [1]})
    with pytest.raises(rg.InputError, match='"u" is in two shards'):
        rg.Result.concat([one, one])
    for options in ({"metrics": "map"}, {"ties": "input"}, {"min_grade": 1}):
        with pytest.raises(rg.ConfigError, match="different definitions"):
            rg.Result.concat([one, rg.evaluate({"v": [1]}, truth={"v": [1]}, **options)])


def test_rows_go_on_from_update_to_update():
    accumulator = rg.Evaluator(
        truth=[[1], [2], [0], [1]], metrics="mrr", exclude_seen=False
    ).accumulator()
    accumulator.update([[1]])
    assert accumulator.result().notes["no_ranking"].count == 3
    accumulator.update(np.array([[9, 2]]))
    accumulator.update(rg.Scores([[1, 2, 3]]))
    accumulator.update(rg.Scores([[1, 5, 3]]), users=[3])
    assert accumulator.result().per_user()["mrr"].tolist() == [1, 1 / 2, 1 / 3, 1]


@pytest.mark.parametrize(
    "bad", [{"v": [1], "u": [1]}, {"v": [1], "stranger": [1]}, {"v": [1], "w": {1: np.nan}}]
)
def test_a_failed_update_leaves_the_accumulator_as_it_was(bad):
    accumulator = rg.Evaluator(truth={"u": [1], "v": [1], "w": [1]}).accumulator()
    accumulator.update({"u": [1], "stranger": [2]})
    before = accumulator.result()
    with batches_of(2), pytest.raises(rg.InputError, match=r"given twice|NaN"):
        accumulator.update(bad)
    same(accumulator.result(), before)
    accumulator.update({"v": [1]})
    assert accumulator.result()["mrr@10"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("held", [1 << 25, 500])
@pytest.mark.parametrize("user", [7, 2**40, -1, "7", "u7"])
def test_a_late_cell_may_need_more_bits_than_the_rest(held, user):
    """The last rows hold the one wide id, and the one score that float32 would tie."""
    rows = [(8 + n % 300, n // 300, -float(n // 300)) for n in range(1500)]
    rows += [(user, 2**33, 1.0), (user, 5, 1.0 + 1e-12), (user, 6, 1.0)]
    rows = [(type(user)(who), item, score) for who, item, score in rows]
    table = pd.DataFrame(rows, columns=["user", "item", "score"])
    truth = {who: [1] for who, *_ in rows} | {user: [5]}
    with (
        patch.object(by_user, "_HELD_ROWS", held),
        patch.multiple(frames, WHOLE=1, BATCH_ITEMS=400),
    ):
        result = rg.evaluate(table, truth=truth, metrics="mrr")
    assert result.per_user()["mrr"].tolist() == [0.5] * 300 + [1]


def shuffled_table(as_text):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"user": np.repeat(range(300), 20), "item": np.tile(range(20), 300)})
    table = table.with_columns(score=rng.random(len(table)))
    if as_text:
        table = table.with_columns(
            pl.format("id {}", name).alias(name) for name in ("user", "item")
        )
    return table, table.sample(fraction=1, shuffle=True, seed=1), table[::7].drop("score")


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("held", [10**6, 1000])
def test_rows_that_are_not_grouped_are_regrouped_in_memory_or_on_disk(as_text, held):
    table, shuffled, truth = shuffled_table(as_text)
    with batches_of(512), patch.object(by_user, "_HELD_ROWS", held):
        results = [rg.evaluate(one, truth=truth) for one in (shuffled, shuffled.lazy())]
    for result in results:
        same(result, rg.evaluate(table, truth=truth))


def test_a_stream_that_is_not_grouped_and_cannot_be_read_twice_says_so():
    _, shuffled, truth = shuffled_table(False)
    with batches_of(512), pytest.raises(rg.InputError, match=r"not grouped by user.*read twice"):
        rg.evaluate(shuffled.to_arrow().to_reader(100), truth=truth)


def generator(n_users, length):
    return (np.arange(length) for _ in range(n_users))


def arrow_stream(n_users, length):
    def batches():
        for user in range(n_users):
            yield pa.record_batch({"user": np.full(length, user), "item": np.arange(length)})

    return pa.RecordBatchReader.from_batches(next(batches()).schema, batches())


def text_file(n_users, length):
    rows = pl.int_range(n_users * length)
    pl.select(user=rows // length, item=rows % length).write_csv("recs.csv")
    return "recs.csv"


@pytest.mark.parametrize("source", [generator, arrow_stream, text_file])
def test_memory_follows_the_truth_and_not_the_rankings(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1 << 17)
    evaluator, peaks = rg.Evaluator(truth=[[3]] * 300, threads=1), []
    for length in (10, 300, 3000):
        rankings = source(300, length)
        tracemalloc.start()
        with batches_of(1 << 15):
            assert evaluator.evaluate(rankings)["mrr@10"] == 0.25
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
