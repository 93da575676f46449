"""Seeded synthetic rankings, in the forms in which users hold them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

import rankgauge as rg
from benchmarks import loops
from benchmarks.machine import CACHE, DATA
from benchmarks.race import Unavailable

METRICS = ("precision@10", "map@100", "ndcg@10")
UNLISTED = 20  # items per user that may be relevant without being listed


@dataclass(frozen=True)
class Workload:
    ranked: np.ndarray
    truth: csr_matrix

    def truth_lists(self):
        items = self.truth.indices.tolist()
        return [items[start:stop] for start, stop in pairwise(self.truth.indptr.tolist())]

    def means(self):
        return loops.over_sets((row[:100].tolist() for row in self.ranked), self.truth_lists())

    def truth_columns(self):
        entries = self.truth.tocoo()
        return {"user_id": entries.row.astype(np.int64), "item_id": entries.col.astype(np.int64)}

    def ranked_columns(self):
        users, length = self.ranked.shape
        return {
            "user_id": np.repeat(np.arange(users), length),
            "item_id": self.ranked.ravel().astype(np.int64),
            "rank": np.tile(np.arange(1, length + 1), users),
        }

    def scores(self):
        """Falling along each list, and distinct even in float32, as pytrec_eval reads them."""
        steps = np.random.default_rng(1).uniform(0.5, 1.5, self.ranked.shape)
        return (steps.cumsum(axis=1)[:, ::-1] * 30 / self.ranked.shape[1]).round(6)

    def dicts(self):
        """The run and qrels. An id is one object wherever it occurs, as after `json.load`."""
        names = np.array([f"doc{item}" for item in range(self.truth.shape[1])], dtype=object)
        run, qrels = {}, {}
        rows = zip(self.ranked, self.scores(), self.truth_lists(), strict=True)
        for user, (items, scores, relevant) in enumerate(rows):
            run[f"q{user}"] = dict(zip(names[items], scores.tolist(), strict=True))
            qrels[f"q{user}"] = dict.fromkeys(names[relevant], 1)
        return run, qrels


def workload(scale, *, users=100_000, length=100, catalog=50_000):
    """Lists without repeats. About ten items are relevant, three of them listed, mostly early."""
    users, width = scaled(users, scale), length + UNLISTED
    random = np.random.default_rng(0)
    steps = random.integers(1, catalog // width, (users, width), dtype=np.int32, endpoint=True)
    starts = random.integers(catalog, size=(users, 1), dtype=np.int32)
    items = random.permuted((starts + steps.cumsum(axis=1, dtype=np.int32)) % catalog, axis=1)

    early = 1 / np.sqrt(np.arange(1, length + 1))
    chances = np.concatenate([3 * early / early.sum(), np.full(UNLISTED, 0.32)])
    relevant = random.random((users, width), dtype=np.float32) < chances
    relevant[:, -1] = True  # tools disagree about users with nothing relevant
    rows, columns = relevant.nonzero()
    ones = np.ones(len(rows), np.float32)
    truth = csr_matrix((ones, (rows, items[rows, columns])), shape=(users, catalog))
    return Workload(np.ascontiguousarray(items[:, :length]), truth)


def scaled(count, scale):
    return max(1, round(count * scale))


def shuffled(columns):
    order = np.random.default_rng(2).permutation(len(columns["user_id"]))
    return {name: values[order] for name, values in columns.items()}


def evaluation(rankings, truth, metrics=METRICS, threads=1, **options):
    """Our side of most races: one whole call, with the truth not prepared in advance."""
    options |= {"threads": threads, "progress": False}
    return lambda: rg.evaluate(rankings, truth=truth, metrics=metrics, **options)


def cached(name, write):
    """The path of a generated file, made by `write(path)` unless an earlier run left it."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        write(partial)
        partial.rename(path)
    return path


def real(*parts):
    path = DATA.joinpath(*parts)
    if not path.exists():
        raise Unavailable(f"needs the real data set {parts[0]}: set RANKGAUGE_DATA")
    return path
