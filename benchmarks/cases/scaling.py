"""How our own time grows with threads, users and metrics."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import loops
from benchmarks.cases.files import trec_files
from benchmarks.cases.models import als_job, random_job
from benchmarks.cases.objects import array_job
from benchmarks.data import METRICS, evaluation, scaled, shuffled, workload
from benchmarks.race import Costs, Faster, Race, Side


def model_threads(scale):
    yield from two_beside_one(
        ("ALS", als_job, scale, Faster(1.6)),
        ("unit-length factors", random_job, scale, Faster(1.6)),
    )


def threads(scale):
    yield from two_beside_one(
        ("int32 array, 500,000 users", array_job, 5 * scale, Faster(1.6)),
        ("Polars table, shuffled", table_job, scale, Faster(1.6)),
        ("TREC files, 3,000 queries", trec_job, scale, Faster(1.6)),
        ("TREC files, 15,000 queries", trec_job, 5 * scale, Faster(1.6)),
        ("bare NumPy sorts, for what the machine gives", sorting_job, scale, Faster()),
    )


def two_beside_one(*jobs):
    for title, prepare, size, target in jobs:
        two, one = Side(prepare(size, 2)), Side(prepare(size, 1))
        yield Race(f"two threads: {title}", two, "one thread", one, target, tolerance=0)


def sorting_job(scale, threads):
    blocks = np.random.default_rng(0).random((scaled(64, scale), 1 << 19))

    def job():
        with ThreadPoolExecutor(threads) as pool:
            return {"medians": sum(pool.map(lambda block: np.sort(block)[1 << 18], blocks))}

    return job


def table_job(scale, threads):
    import polars as pl

    work = workload(scale)
    rankings = pl.DataFrame(shuffled(work.ranked_columns()))
    return evaluation(rankings, pl.DataFrame(work.truth_columns()), threads=threads)


def trec_job(scale, threads):
    return evaluation(*trec_files(scale), threads=threads)


def users(scale):
    many, few = workload(10 * scale), workload(scale)
    yield Race(
        "ten times the users",
        Side(evaluation(many.ranked, many.truth)),
        "the int32 array",
        Side(evaluation(few.ranked, few.truth)),
        Costs(12),
        expected=many.means,
    )


def metrics(scale):
    work = workload(scale)
    names = ("precision", "recall", "map", "ndcg", "mrr")
    twenty = [f"{name}@{k}" for name in names for k in (5, 10, 20, 100)]
    ours = Side(evaluation(work.ranked, work.truth, twenty))
    three = Side(evaluation(work.ranked, work.truth, METRICS))
    yield Race("twenty metrics and cutoffs", ours, "three", three, Costs(3))


def small(scale):
    work = workload(1, users=1_000)
    rankings, truth = work.ranked.tolist(), work.truth_lists()
    loop = Side(lambda: loops.over_sets(rankings, truth))
    for title, ours in (
        ("100 users, lists", evaluation(rankings[:100], truth[:100])),
        ("100 users, array", evaluation(work.ranked[:100], work.truth[:100])),
    ):
        yield Race(
            title,
            Side(ours),
            "a loop over sets, 1,000 users",
            loop,
            Costs(1),
            expected=lambda: loops.over_sets(rankings[:100], truth[:100]),
        )
