"""The paired permutation test."""

import numpy as np

import rankgauge as rg
from benchmarks.data import evaluation, scaled
from benchmarks.race import Apart, Faster, Race

RESAMPLES = 10_000


def permutation(scale):
    users = scaled(100_000, scale)
    yield Race(
        f"permutation test, {users:,} users",
        Apart(ours, users),
        "ranx",
        Apart(theirs, users),
        Faster(1),
        tolerance=0.03,  # over four standard errors of the gap between two such estimates
    )


def two_results(users):
    """Two equally good systems whose values differ for nearly every user."""
    random = np.random.default_rng(0)
    lists = np.tile(np.arange(1, 21, dtype=np.int32), (users, 1))
    truth = [[1, 2, 3, 4, 5]] * users
    return [evaluation(random.permuted(lists, axis=1), truth, "ndcg@10")() for _ in range(2)]


def ours(users):
    old, new = two_results(users)

    def job():
        comparison = rg.compare({"old": old, "new": new}, test="permutation", resamples=RESAMPLES)
        return {"p": comparison["new", "ndcg@10"].p_value}

    return job


def theirs(users):
    from ranx.statistical_tests import fisher_randomization_test as test

    old, new = (np.array(result.per_user()["ndcg@10"]) for result in two_results(users))
    test(old[:10], new[:10], 10, 0.05, 0)  # Numba compiles here, outside the timing
    return lambda: {"p": test(old, new, RESAMPLES, 0.05, 0)[0]}
