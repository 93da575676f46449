"""Bad input gets an error that names the cause, and the command writes nothing."""

import re

import numpy as np
import pandas as pd
import pytest
from command import rankgauge
from splits.logs import made_log

import rankgauge as rg

LOG = made_log(60)
DATES = pd.DataFrame({"user": 1, "item": range(3), "time": pd.date_range("2024-03-01", periods=3)})


def timed(*times):
    return pd.DataFrame({"user": 1, "item": range(len(times)), "time": times})


BAD_DATA = {
    "has no time column": (LOG.drop(columns="timestamp"), {}),
    '"soon" is not a time': (timed("2024-03-01", "soon"), {}),
    '"2024-02-30" is no real date': (timed("2024-03-01", "2024-02-30"), {}),
    "may have its day first or its month first": (timed("03/04/2024", "04/05/2024"), {}),
    "cannot have its month first": (timed("13/04/2024", "04/13/2024"), {}),
    "only one has a time zone": (timed("2024-03-01 10:00", "2024-03-01 11:00Z"), {}),
    "Write every time in one unit": (timed(1_700_000_000, 1_700_000_000_000), {}),
    "there is no time": (timed(1_700_000_000, None), {"by": "last"}),
    "cannot tell which column holds the time": (DATES.assign(date=DATES.time), {}),
    "They are no dates": (timed(1, 2, 3), {"test": "7d"}),
    "so one side would be empty": (timed(5, 5, 5), {}),
    "Train would be empty": (DATES, {"test": "30d"}),
    "Test would be empty": (DATES, {"at": "2025-01-01"}),
    "has just one row": (LOG.drop_duplicates("user"), {"by": "last"}),
    "has just one item": (LOG.assign(item=7), {"by": "random"}),
    "core=50 removes all 60 rows": (LOG, {"core": 50}),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data(message, tmp_path):
    log, request = BAD_DATA[message]
    request = {"by": "time"} | request
    with pytest.raises(rg.InputError, match=re.escape(message)):
        rg.split(log, **request)
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = [f"--{name}={value}" for name, value in request.items()]
    ran = rankgauge("split", tmp_path / "log.csv", *flags, "-o", tmp_path / "new" / "out")
    assert (ran.code, ran.out) == (2, "") and message in ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_a_bad_time_is_named_by_its_line(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,time\n1,a,2024-03-01\n\n1,b,2024-03-32\n")
    with pytest.raises(rg.InputError, match=r'log.csv, line 4, column "time": "2024-03-32"'):
        rg.split(tmp_path / "log.csv", by="time")


def test_a_random_split_needs_no_readable_times():
    assert len(rg.split(timed("03/04/2024", "soon"), by="random").test) == 1


def test_the_core_that_is_advised_is_the_largest():
    with pytest.raises(rg.InputError) as error:
        rg.split(made_log(), by="last", core=100)
    largest = int(re.search(r"any is core=(\d+)", str(error.value))[1])
    assert len(rg.split(made_log(), by="last", core=largest).test)
    with pytest.raises(rg.InputError, match="removes all"):
        rg.split(made_log(), by="last", core=largest + 1)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"by": "times"}, "Did you mean time?"),
        ({"test": 20}, "a share of the rows"),
        ({"test": float("nan")}, "a share of the rows"),
        ({"test": "2024-03-02"}, "given as at="),
        ({"test": "1m"}, "Write months and years in days"),
        ({"by": "last", "test": 0.2}, "a whole number of rows"),
        ({"by": "last", "test": True}, "a whole number of rows"),
        ({"by": "random", "test": "7d"}, "a share of each user's items"),
        ({"by": "last", "at": "2024-03-02"}, 'needs by="time"'),
        ({"test": 0.2, "at": "2024-03-02"}, "Give one of them"),
        ({"at": "02/03/2024"}, "must be a time"),
        ({"at": 2024}, "are dates"),
        ({"at": "2024-03-02T00:00Z"}, "at has a time zone"),
        ({"core": 0}, "core is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"columns": {"grade": "x"}}, "where the split is evaluated"),
    ],
    ids=str,
)
def test_bad_requests(request_, message):
    with pytest.raises(rg.ConfigError, match=re.escape(message)):
        rg.split(DATES, **{"by": "time"} | request_)


@pytest.mark.parametrize(
    "log", [np.ones((9, 3), int), [(1, 7), (2, 8), (1, 9)], [[1, 7, 1_700_000_000]] * 3]
)
def test_rows_without_names_are_not_taken_for_sequences(log):
    with pytest.raises(rg.InputError, match="Name the columns"):
        rg.split(log, by="last")


def test_an_empty_log():
    with pytest.raises(rg.InputError, match="has no rows"):
        rg.split(LOG[:0], by="last")


def test_the_values_of_a_matrix_must_be_numbers():
    split = rg.split(LOG.assign(price=np.nan), by="last")
    with pytest.raises(rg.ConfigError, match="must name a column"):
        split.matrix("stars")
    for name in "price", "item":
        with pytest.raises(rg.InputError, match=f'column "{name}", row 0'):
            split.matrix(name)


@pytest.mark.parametrize("digits", [10, 12, 14])
@pytest.mark.parametrize("bad", [0, 20240230120000, 20240301250000])
def test_one_bad_date_in_digits_does_not_make_epochs_of_the_rest(digits, bad):
    times = np.array([20240101120000, bad, 20240301120000, 20240310120000]) // 10 ** (14 - digits)
    with pytest.raises(rg.InputError, match=f"row 1.* {times[1]} is no time.*YYYYMMDDhh"):
        rg.split(timed(*times), by="time", test="14d")
    assert len(rg.split(timed(*np.delete(times, 1)), by="time", test="14d").test) == 2


def test_epochs_that_start_like_a_year_stay_epochs():
    times = 2_020_000_000 + np.arange(100) * 86_400
    assert len(rg.split(timed(*times), by="time", test="14d").test) == 14
