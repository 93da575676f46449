"""Logs for the tests of splits."""

import numpy as np
import pandas as pd

START = 1_700_000_000
DAY = 86_400


def made_log(n=600, users=40, items=30, times=400, seed=0):
    """A log in no order, with repeats, equal times and users of a single row. `row` names each."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": (users * rng.random(n) ** 0.3).astype(int) + 100,
            "item": [f"i{x}" for x in (items * rng.random(n) ** 2).astype(int)],
            "rating": rng.integers(1, 6, n),
            "timestamp": START + rng.integers(times, size=n) * (DAY // 4),
            "row": np.arange(n),
        }
    )


def rows(table):
    """Which rows of a `made_log` a table of any library holds."""
    return sorted(np.asarray(table["row"]).tolist())


def pairs(table):
    return set(zip(table["user"], table["item"], strict=True))
