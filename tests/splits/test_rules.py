"""Which rows go where, held against plain pandas."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from splits.logs import DAY, START, made_log, pairs, rows

import rankgauge as rg


def assert_is(split, log, test):
    pd.testing.assert_frame_equal(split.test, log[log.index.isin(test.index)])
    pd.testing.assert_frame_equal(split.train, log.drop(test.index))


@pytest.mark.parametrize("share", [0.01, 0.2, 0.25, 0.9])
@pytest.mark.parametrize("n", [101, 600])
def test_by_time_cuts_at_the_quantile(n, share):
    log = made_log(n)
    late = log[log.timestamp >= log.timestamp.quantile(1 - share)]
    assert_is(rg.split(log, by="time", test=share), log, late)


@pytest.mark.parametrize("times", [3, 10**9])
def test_a_large_log_is_cut_there_too(times):
    stamps = START + np.random.default_rng(0).integers(times, size=1_100_000)
    log = pd.DataFrame({"user": 1, "item": 2, "timestamp": stamps})
    assert_is(rg.split(log, by="time"), log, log[stamps >= np.quantile(stamps, 0.8)])


def test_a_duration_ends_at_the_last_row():
    log = made_log()
    late = log[log.timestamp > log.timestamp.max() - 14 * DAY]
    for test in "14d", "2 weeks", "336h", dt.timedelta(14), np.timedelta64(14, "D"):
        assert_is(rg.split(log, by="time", test=test), log, late)


@pytest.mark.parametrize(
    "at",
    [
        1_704_067_200,
        1_704_067_200_000,
        "2024-01-01",
        "2024-01-01T02:00:00+02:00",
        dt.date(2024, 1, 1),
        dt.datetime(2024, 1, 1),
        np.datetime64("2024-01-01"),
        pd.Timestamp("2023-12-31 19:00", tz="America/New_York"),
    ],
    ids=str,
)
def test_at_is_the_first_instant_of_test(at):
    log = pd.DataFrame({"user": 1, "item": [1, 2, 3], "ts": 1_704_067_200 + np.arange(-1, 2)})
    assert rg.split(log, by="time", at=at).test.item.tolist() == [2, 3]


def test_at_without_a_zone_is_in_that_of_the_log():
    times = pd.date_range("2024-06-30 23:00", periods=4, freq="h", tz="Europe/Berlin")
    log = pd.DataFrame({"user": 1, "item": range(4), "time": times})
    assert rg.split(log, by="time", at="2024-07-01").test.item.tolist() == [1, 2, 3]


def test_equal_times_stay_together_even_if_they_open_the_log():
    log = pd.DataFrame({"user": 1, "item": range(10), "time": [5] * 9 + [6]})
    split = rg.split(log, by="time", test=0.5)
    assert split.test.item.tolist() == [9]
    assert "10.0% of the rows" in split.notes["equal_times"].message


@pytest.mark.parametrize("n", [1, 2, 5, 50])
@pytest.mark.parametrize("times", [4, 400])
def test_by_last_takes_the_tail_but_leaves_a_row(n, times):
    log = made_log(times=times)
    ordered = log.sort_values("timestamp", kind="stable")
    tail = ordered[ordered.groupby("user").cumcount() > 0].groupby("user").tail(n)
    assert_is(rg.split(log, by="last", test=n), log, tail)


def test_by_last_over_several_blocks():
    log = made_log(150_000, users=3000, times=50)
    ordered = log.sort_values("timestamp", kind="stable")
    later = ordered[ordered.groupby("user").cumcount() > 0]
    for n in 1, 3:
        assert rows(rg.split(log, by="last", test=n).test) == rows(later.groupby("user").tail(n))


def test_by_last_without_times_goes_by_row():
    log = made_log().drop(columns="timestamp")
    split = rg.split(log, by="last")
    assert_is(split, log, log[log.duplicated("user")].groupby("user").tail(1))
    assert not split.notes["no_times"].warns


def test_by_last_warns_of_a_column_that_may_be_the_order():
    log = pd.DataFrame({"user": 1, "item": [7, 8, 9], "step": [3, 1, 2]})
    with pytest.warns(rg.DataWarning, match='columns={"time": "step"}'):
        assert rg.split(log, by="last").test.item.tolist() == [9]
    assert rg.split(log, by="last", columns={"time": "step"}).test.item.tolist() == [7]
    assert "no_times" not in rg.split(log, by="last", columns={"time": ""}).notes


@pytest.mark.parametrize("share", [0.2, 0.5, 0.99])
def test_at_random_takes_a_share_of_each_users_items(share):
    log = made_log()
    split = rg.split(log, by="random", test=share)
    n = log.groupby("user").item.nunique()
    wanted = np.minimum(np.maximum(np.floor(n * share + 0.5), 1), n - 1)
    assert split.test.groupby("user").item.nunique().reindex(n.index, fill_value=0).eq(wanted).all()
    assert not pairs(split.train) & pairs(split.test)
    assert sorted(rows(split.train) + rows(split.test)) == rows(log)


def test_every_item_is_as_likely_to_be_drawn():
    log = pd.DataFrame({"user": np.repeat(range(5000), 5), "item": np.tile(range(5), 5000)})
    first, second = (rg.split(log, by="random", seed=seed).test for seed in (0, 1))
    # 1,000 of each are expected, with a standard deviation of 28.
    assert first.item.value_counts().between(880, 1120).all()
    assert 880 < len(pairs(first) & pairs(second)) < 1120


def test_a_users_draw_ignores_the_others_and_the_type_of_ids():
    log = made_log()
    drawn = rg.split(log, by="random").test
    some = log[log.user > 130].astype({"user": str})
    assert rows(rg.split(some, by="random").test) == rows(drawn[drawn.user > 130])


@pytest.mark.parametrize(
    "request_",
    [{"by": "time"}, {"by": "time", "test": "9d"}, {"by": "last", "test": 2}, {"by": "random"}],
    ids=str,
)
@pytest.mark.parametrize("core", [None, 5])
def test_the_order_of_the_rows_changes_nothing(request_, core):
    log = made_log()
    if request_["by"] == "last":  # which goes by row among a user's equal times
        log = log.drop_duplicates(["user", "timestamp"])
    one, other = (
        rg.split(x, core=core, **request_) for x in (log, log.sample(frac=1, random_state=1))
    )
    assert (rows(one.train), rows(one.test)) == (rows(other.train), rows(other.test))
    assert list(one.user_ids) == list(other.user_ids) and list(one.item_ids) == list(other.item_ids)
    assert (one.matrix("rating") != other.matrix("rating")).nnz == 0
    assert one.notes == other.notes


def test_the_core_is_taken_again_and_again():
    log = core = made_log(400, users=60, items=80)
    rounds = 0
    while not (
        stays := core.groupby("user").row.transform("size").ge(4)
        & core.groupby("item").row.transform("size").ge(4)
    ).all():
        core, rounds = core[stays], rounds + 1
    assert rounds > 2
    split = rg.split(log, by="time", core=4)
    assert_is(split, core, core[core.timestamp >= core.timestamp.quantile(0.8)])
    assert split.notes["core"].count == len(log) - len(core)


@pytest.mark.parametrize("by", ["time", "last", "random"])
def test_the_notes_count_what_pandas_counts(by):
    split = rg.split(made_log(300, users=90, items=200), by=by)
    train, test = split.train, split.test
    counts = {
        "cold_users": len(set(test.user) - set(train.user)),
        "cold_items": (~test.item.isin(train.item)).sum(),
        "repeats": len(test.merge(train[["user", "item"]].drop_duplicates())),
        "train_after_test": (train.timestamp > test.timestamp.min()).sum(),
    }
    if by == "last":
        last, first = train.groupby("user").timestamp.max(), test.groupby("user").timestamp.min()
        counts["equal_times"] = (last[first.index] == first).sum()
    assert {code: note.count for code, note in split.notes.items()} == {
        code: n for code, n in counts.items() if n
    }
    assert f"{counts['cold_items']} of {len(test)} test rows hold an item that" in repr(split)
    assert "cold users" in split._repr_html_()


def test_the_matrix_is_trains_pivot():
    split = rg.split(made_log(), by="time")
    sums = split.train.pivot_table("rating", "user", "item", "sum", fill_value=0)
    assert (list(sums.index), list(sums.columns)) == (list(split.user_ids), list(split.item_ids))
    assert (split.matrix("rating").toarray() == sums.to_numpy()).all()
    assert (split.matrix().toarray() == (sums.to_numpy() > 0)).all()


@pytest.mark.parametrize("ordered", [False, True])
def test_the_log_and_the_split_do_not_change_each_other(ordered):
    log = made_log().sort_values("timestamp") if ordered else made_log()
    before, split = log.copy(), rg.split(log, by="time")
    split.test.iloc[:, 2] = -1
    pd.testing.assert_frame_equal(log, before)
    log.iloc[:, 0] = 0
    assert split.train.user.min() >= 100
