"""Splitting a log that is held as a pandas table."""

from functools import partial

import numpy as np
import pandas as pd

import rankgauge as rg
from benchmarks.race import Faster, Race, Side

ROWS = 10_000_000
CHECKED = 1000  # rows of each side that are read inside the timed job


def log_of(n):
    """A year of clicks in no order: about 20 to a user, on long-tailed items."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "user": rng.integers(max(n // 20, 1), size=n),
            "item": (50_000 * rng.random(n) ** 3).astype(np.int64),
            "timestamp": rng.integers(1_700_000_000, 1_731_536_000, n),
        }
    )


def by_time(log):
    late = log["timestamp"] >= log["timestamp"].quantile(0.8)
    return log[~late], log[late]


def by_last(log):
    """This leaves a user with one row no train. The log has no such user."""
    ordered = log.sort_values("timestamp", kind="stable")
    test = ordered.groupby("user").tail(1)
    return log.drop(test.index), test


def ours(log, by):
    split = rg.split(log, by=by)
    return split.train, split.test


def marks(job):
    """The sizes, and sums that differ if other rows were held out."""
    train, test = job()
    return {
        "train": len(train),
        "test": len(test),
        "first rows of train": int(np.sum(train.index[:CHECKED].to_numpy())),
        "items of test": int(test["item"].to_numpy().sum()),
    }


def split(scale):
    shuffled = log_of(int(ROWS * scale))
    shuffled = shuffled[shuffled.duplicated("user", keep=False)].reset_index(drop=True)
    in_order = shuffled.sort_values("timestamp", kind="stable", ignore_index=True)
    for order, log in ("shuffled", shuffled), ("in order of time", in_order):
        for by, by_hand, target in (
            ("time", by_time, Faster(1, 2)),
            ("last", by_last, Faster(3, 10)),
        ):
            yield Race(
                f"split by {by}, {len(log):,} rows in pandas, {order}",
                Side(partial(marks, partial(ours, log, by))),
                "pandas by hand",
                Side(partial(marks, partial(by_hand, log))),
                target,
            )
