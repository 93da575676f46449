"""Logs as people have them: tables of each library, public data sets' layouts, and times."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from command import rankgauge
from splits.logs import DAY, made_log, rows

import rankgauge as rg

LOG = made_log(200)
LATE = rows(LOG[LOG.timestamp > LOG.timestamp.max() - 14 * DAY])
WHEN = pd.to_datetime(LOG.timestamp, unit="s")

FORMS = {
    "polars": (pl.from_pandas, pl.DataFrame),
    "lazy": (lambda log: pl.from_pandas(log).lazy(), pl.DataFrame),
    "arrow": (pa.Table.from_pandas, pa.Table),
    "string views": (lambda log: pa.table(pl.from_pandas(log)), pa.Table),
    "arrow stream": (lambda log: pa.Table.from_pandas(log).to_reader(50), pl.DataFrame),
    "categories": (lambda log: log.astype({"user": "category", "item": "category"}), pd.DataFrame),
    "objects": (lambda log: log.astype(object), pd.DataFrame),
    "arrow-backed": (lambda log: log.convert_dtypes(dtype_backend="pyarrow"), pd.DataFrame),
    "rows": (lambda log: log.to_dict("records"), pl.DataFrame),
    "columns": (lambda log: log.to_dict("list"), pl.DataFrame),
    "lists in pandas": (lambda log: log.groupby("user").agg(list).reset_index(), pd.DataFrame),
    "lists in polars": (lambda log: pl.from_pandas(log).group_by("user").all(), pl.DataFrame),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_gives_its_own_kind_with_every_column(form):
    convert, kind = FORMS[form]
    test = rg.split(convert(LOG), by="time", test="14d").test
    assert isinstance(test, kind)
    assert list(getattr(test, "column_names", test.columns)) == list(LOG.columns)
    assert rows(test) == LATE


def test_an_index_is_kept_and_may_hold_the_ids():
    log = LOG.set_index(["user", "timestamp"])
    test = rg.split(log, by="time", test="14d").test
    pd.testing.assert_frame_equal(test, log[log.row.isin(LATE)])


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet"])
def test_a_file_gives_polars_with_its_types(suffix, tmp_path):
    path = tmp_path / f"log.{suffix}"
    log = LOG.assign(item="00" + LOG.item.str[1:], price=LOG.rating / 2, zip="01234")
    if suffix == "jsonl":
        log.to_json(path, orient="records", lines=True)
    else:
        (log.to_parquet if suffix == "parquet" else log.to_csv)(path, index=False)
    test = rg.split(path, by="time", test="14d").test
    assert test.equals(pl.from_pandas(log[log.row.isin(LATE)]))


def test_parquet_datetimes_are_found_under_any_name(tmp_path):
    LOG.drop(columns="timestamp").assign(created_at=WHEN).to_parquet(tmp_path / "log")
    assert rows(rg.split(tmp_path / "log", by="time", test="14d").test) == LATE


TIMES = {
    "milliseconds": LOG.timestamp * 1000,
    "nanoseconds": LOG.timestamp * 10**9,
    "floats": LOG.timestamp + 0.25,
    "digits as text": LOG.timestamp.astype(str),
    "datetimes": WHEN,
    "zoned": WHEN.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "objects": WHEN.astype(object),
    "packed": WHEN.dt.strftime("%Y%m%d%H%M%S").astype(int),
    **{
        form: WHEN.dt.strftime(form)
        for form in (
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%Y-%m-%d %H:%M:%S+0530",
            "%d.%m.%Y %H:%M",
            "%m/%d/%Y %I:%M %p",
            "%d %b %Y %H:%M:%S",
            "%a %b %d %H:%M:%S +0000 %Y",
        )
    },
}


@pytest.mark.parametrize("form", TIMES)
def test_times_in_any_form_give_one_split(form):
    assert rows(rg.split(LOG.assign(timestamp=TIMES[form]), by="time", test="14d").test) == LATE


def test_zones_are_put_in_order():
    times = ["2024-03-01T12:00:00+09:00", "2024-03-01T05:00:00Z", "2024-02-29T23:00:00-05:00"]
    assert rg.split({"user": [1] * 3, "item": [*"abc"], "time": times}, by="last").test[0, 1] == "b"


def test_small_numbers_are_taken_for_seconds_with_a_warning():
    log = LOG.assign(timestamp=LOG.timestamp - LOG.timestamp.min())
    with pytest.warns(rg.DataWarning, match="taken for seconds"):
        assert rows(rg.split(log, by="time", test="14d").test) == LATE


ISO = "{d:%Y-%m-%dT%H:%M:%S}"
AMAZON = {"reviewerID": "{u}", "asin": "{i}", "helpful": [1, 2], "reviewTime": "{d:%m %d, %Y}"}
# The header and a line, as public data sets have them, and the names of user and item in the split.
LAYOUTS = {
    "MovieLens 100K": ("", "{u}\t{i}\t{r}\t{t}", "user", "item"),
    "MovieLens 1M": ("", "{u}::{i}::{r}::{t}", "user", "item"),
    "MovieLens 25M": ("userId,movieId,rating,timestamp", "{u},{i},{r}.0,{t}", "userId", "movieId"),
    "RecBole": (
        "user_id:token\titem_id:token\trating:float\ttimestamp:float",
        "{u}\t{i}\t{r}\t{t}",
        "user_id:token",
        "item_id:token",
    ),
    "RetailRocket": (
        "timestamp,visitorid,event,itemid,transactionid",
        "{t}000,{u},view,{i},",
        "visitorid",
        "itemid",
    ),
    "YooChoose": ("", "{u}," + ISO + ".277Z,{i},0", "user", "item"),
    "Last.fm 1K": ("", "{u}\t" + ISO + 'Z\t{i}\tSigur Rós\t\t12" mix', "user", "item"),
    "Gowalla": ("", "{u}\t" + ISO + "Z\t30.235\t-97.795\t{i}", "user", "item"),
    "Taobao": ("", "{u},{i},2520377,pv,{t}", "user", "item"),
    "Amazon": (
        "",
        "{" + json.dumps(AMAZON)[:-1] + ', "unixReviewTime": {t}}}',
        "reviewerID",
        "asin",
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_layouts_of_public_logs(name, tmp_path):
    header, line, user, item = LAYOUTS[name]
    log = LOG.assign(item=LOG.item.str[1:].astype(int) + 5000)
    lines = [
        line.format(u=u, i=i, r=r, t=t, d=dt.datetime.fromtimestamp(t, dt.UTC))
        for u, i, r, t, _ in log.itertuples(index=False)
    ]
    (tmp_path / "log").write_text("\n".join(filter(None, [header, *lines])) + "\n", "utf-8")
    split = rg.split(tmp_path / "log", by="time", test="14d")
    late = log[log.row.isin(LATE)]
    assert split.test.select(user, item).rows() == [*zip(late.user, late.item, strict=True)]
    assert not any(note.warns for note in split.notes.values())


def test_sequences_in_a_file_or_in_memory(tmp_path):
    sequences = {0: [5, 6, 7, 8], 1: [7, 5], 2: [9], 3: [8, 9, 6, 5, 7]}
    lines = (" ".join(map(str, [user, *items])) for user, items in sequences.items())
    (tmp_path / "log.txt").write_text("\n".join(lines) + "\n")
    for log in tmp_path / "log.txt", sequences, [*sequences.values()], pd.Series(sequences):
        split = rg.split(log, by="last")
        assert split.test.to_dict(as_series=False) == {"user": [0, 1, 3], "item": [8, 5, 7]}
        assert split.train["item"].to_list() == [5, 6, 7, 7, 9, 8, 9, 6, 5]


def test_a_matrix_keeps_its_values():
    dense = np.arange(1, 13).reshape(3, 4)
    split = rg.split(scipy.sparse.csr_matrix(dense), by="random", test=0.5)
    assert len(split.test) == 6
    assert all(dense[user, item] == value for user, item, value in split.test.rows())


@pytest.mark.parametrize(
    ("line", "advice", "columns"),
    [
        ("B00{i:07},A{u:013},5.0,{t}", "--column user=2", {"user": 2, "item": 1}),
        ("A{u:013} {t} B00{i:07}", "--column time=2", {"time": 2}),
    ],
)
def test_doubtful_columns_warn_and_the_advice_is_right(line, advice, columns, tmp_path):
    lines = [line.format(u=n // 3, i=n % 5, t=1_700_000_000 - n) for n in range(9)]
    (tmp_path / "log").write_text("\n".join(lines) + "\n")
    with pytest.warns(rg.DataWarning, match=advice):
        rg.split(tmp_path / "log", by="last")
    split = rg.split(tmp_path / "log", by="last", columns=columns)
    assert split.test.select("user", "item").rows() == [
        (f"A{n // 3:013}", f"B00{n % 5:07}") for n in (0, 3, 6)
    ]
    assert not any(note.warns for note in split.notes.values())


def test_a_written_blank_warns():
    with pytest.warns(rg.DataWarning, match='2 rows of log have the user "NA"'):
        rg.split({"user": ["NA", "NA", "a", "a"], "item": [1, 2, 3, 4]}, by="last")


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/St_Johns", "UTC"])
def test_at_is_in_the_offset_that_the_text_has(zone):
    times = pd.date_range("2024-01-01", periods=72, freq="h", tz=zone)
    log = pd.DataFrame({"user": 1, "item": range(72), "time": [x.isoformat() for x in times]})
    split = rg.split(log, by="time", at="2024-01-03")
    assert split.test.time.tolist() == log.time[48:].tolist()
    assert "2024-01-02 23:00:00 UTC" in repr(split)


def test_the_command_reads_a_log_in_the_encoding_that_was_named(tmp_path):
    (tmp_path / "log.csv").write_text("user,item\nЮлия,a\nЮлия,b\n", "cp1251")
    flags = "--by", "last", "--encoding", "cp1251", "-o", tmp_path / "split"
    assert "windows-1252" not in rankgauge("split", tmp_path / "log.csv", *flags).out
    assert (tmp_path / "split/users.csv").read_text("utf-8").split() == ["user", "Юлия"]
