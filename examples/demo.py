"""The whole way from a log to a report, on synthetic data: python examples/demo.py FOLDER

Every user and click here is made up from a seed, so the numbers say nothing about real models.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

N_USERS, N_ITEMS, N_GENRES, N_DAYS, K = 3000, 800, 12, 120, 20
START = np.datetime64("2024-01-01T00:00:00", "ms")


def clicks(rng):
    """Return a log and its items. Users have hidden tastes, and items a season after their release."""
    genres, released = rng.integers(N_GENRES, size=N_ITEMS), rng.uniform(-100, N_DAYS, N_ITEMS)
    tastes = rng.dirichlet(np.full(N_GENRES, 0.15), N_USERS)
    fame = -0.9 * np.log(np.arange(N_ITEMS) + 8)
    rows = []
    for user, taste in enumerate(tastes):
        joined = max(rng.uniform(-N_DAYS, N_DAYS), 0)
        days = np.sort(rng.uniform(joined, N_DAYS, min(int(rng.lognormal(2.6, 0.9)) + 1, 150)))
        age = days[:, None] - released
        appeal = np.log(taste[genres] + 0.02) + fame + 2 * np.exp(-np.abs(age) / 20)
        appeal = np.where(age < 0, -np.inf, appeal + rng.gumbel(size=age.shape))
        for day, scores in zip(days, appeal, strict=True):
            item = int(scores.argmax())
            appeal[:, item] = -np.inf  # nobody clicks an item twice
            rows.append((user, item, int(day * 86_400)))
    users, items, seconds = np.array(rows).T
    log = pl.DataFrame({"user": users, "item": items, "time": START + 1000 * seconds})
    catalog = pl.DataFrame({"item": range(N_ITEMS), "genre": [f"genre {g}" for g in genres]})
    return log.sort("time", "user"), catalog


def train_models(folder):
    """Learn from the split's train alone. One model is saved as factors, and one as lists."""
    train, users, items = (
        pl.read_csv(folder / "split" / f"{name}.csv") for name in ("train", "users", "items")
    )
    users, items = users["user"].to_numpy(), items["item"].to_numpy()
    seen = np.zeros((len(users), len(items)))
    seen[users.searchsorted(train["user"]), items.searchsorted(train["item"])] = 1
    together = seen.T @ seen

    # Its rows are in the order of users.csv and items.csv, so it needs no ids of its own.
    factors = np.linalg.eigh(together)[1][:, -N_GENRES:]
    np.savez(folder / "svd.npz", user_factors=seen @ factors, item_factors=factors)

    counts = together.diagonal()
    scores = seen @ (together / np.sqrt(np.outer(counts, counts)))
    top = np.argsort(np.where(seen, np.inf, -scores), kind="stable")[:, :K]
    ranks = np.tile(np.arange(1, K + 1), len(users))
    lists = {"user": users.repeat(K), "item": items[top].ravel(), "rank": ranks}
    pl.DataFrame(lists).write_csv(folder / "item_knn.csv")


def step(text):
    print(f"\n# {text}", flush=True)


def rankgauge(folder, arguments):
    print(f"$ rankgauge {arguments}\n", flush=True)
    command = [sys.executable, "-m", "rankgauge", *shlex.split(arguments)]
    subprocess.run(command, cwd=folder, check=True)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    log, catalog = clicks(np.random.default_rng(0))
    log.write_csv(folder / "clicks.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    catalog.write_csv(folder / "items.csv")
    print(f"Wrote {len(log):,} synthetic clicks of {N_USERS:,} users to {folder / 'clicks.csv'}.")

    step("1. Hold out the last two weeks.")
    if (folder / "split" / "split.json").exists():  # that of an earlier run
        shutil.rmtree(folder / "split")
    rankgauge(folder, "split clicks.csv --by time --test 14d -o split")

    step("2. Train two models on split/train.csv, and score one of them.")
    train_models(folder)
    rankgauge(folder, "evaluate svd.npz --truth split")

    step(
        "3. Do they beat popularity, and last week's? New users get last week's from every system."
    )
    compare = (
        "compare popular=baseline:popular last_week=baseline:popular:7d item_knn.csv svd.npz "
        "--truth split --fallback baseline:popular:7d -m ndcg@10"
    )
    rankgauge(folder, compare)

    step("4. Write the report.")
    more = "-m recall@20 -m hit_rate@10 -m novelty@10 -m diversity@10 -m coverage@10"
    rankgauge(folder, f"{compare} {more} --catalog items.csv -o report.html")
    print(f"\nThe report on this synthetic data: {(folder / 'report.html').resolve()}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
