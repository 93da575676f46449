"""Evaluate and compare three recommenders on synthetic data: python examples/demo.py FOLDER

Every user and click here is made up from a seed, so the numbers say nothing about real models.
"""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

N_USERS, N_ITEMS, N_TASTES, K = 3000, 800, 12, 20


def clicks(rng):
    """Return train and test as 0/1 matrices, and each item's genre. Users have hidden tastes."""
    genres = rng.integers(N_TASTES, size=N_ITEMS)
    tastes = rng.dirichlet(np.full(N_TASTES, 0.15), N_USERS)
    appeal = np.log(tastes[:, genres] + 0.02) - 0.9 * np.log(np.arange(N_ITEMS) + 8)
    turn = np.argsort(np.argsort(-(appeal + rng.gumbel(size=appeal.shape))))
    n_train = np.minimum(rng.lognormal(2, 1.1, (N_USERS, 1)), 150).astype(int)
    n_train[rng.random(N_USERS) < 0.06] = 0  # new users
    chosen = turn < n_train + rng.integers(1, 8, (N_USERS, 1))
    shuffled = np.argsort(np.argsort(np.where(chosen, rng.random(chosen.shape), 2)))
    train = shuffled < n_train
    return train, chosen & ~train, genres


def models(train):
    """Return each model's scores. The last two know nothing of new users."""
    seen = train.astype(float)
    together = seen.T @ seen
    counts = np.maximum(together.diagonal(), 1)
    factors = np.linalg.eigh(together)[1][:, -N_TASTES:]
    return {
        "popular": np.broadcast_to(counts, seen.shape),
        "item_knn": seen @ (together / np.sqrt(np.outer(counts, counts))),
        "svd": seen @ factors @ factors.T,
    }


def write(path, header, rows):
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])


def rankgauge(folder, arguments):
    print(f"\n$ rankgauge {arguments}\n", flush=True)
    command = [sys.executable, "-m", "rankgauge", *shlex.split(arguments)]
    subprocess.run(command, cwd=folder, check=True)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    train, test, genres = clicks(np.random.default_rng(0))
    write(folder / "train.csv", ["user", "item"], np.argwhere(train).tolist())
    write(folder / "test.csv", ["user", "item"], np.argwhere(test).tolist())
    write(
        folder / "items.csv", ["item", "genre"], [(i, f"genre {g}") for i, g in enumerate(genres)]
    )
    for name, scores in models(train).items():
        top = np.argsort(np.where(train, np.inf, -scores), kind="stable")[:, :K]
        served = np.flatnonzero(scores.any(axis=1))
        rows = [(user, item, at + 1) for user in served for at, item in enumerate(top[user])]
        write(folder / f"{name}.csv", ["user", "item", "rank"], rows)
    print(f"Wrote synthetic clicks of {N_USERS:,} users, and three models' lists, to {folder}.")

    rankgauge(folder, "evaluate svd.csv --truth test.csv --train train.csv")
    compare = (
        "compare popular.csv item_knn.csv svd.csv --truth test.csv --train train.csv -m ndcg@10"
    )
    rankgauge(folder, compare)
    more = "-m recall@20 -m hit_rate@10 -m novelty@10 -m diversity@10 -m coverage@10"
    rankgauge(folder, f"{compare} {more} --catalog items.csv -o report.html")
    print(f"\nThe report on this synthetic data: {(folder / 'report.html').resolve()}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
