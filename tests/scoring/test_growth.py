"""What must not grow with the number of cutoffs or of updates."""

import copy
import tracemalloc

import numpy as np
import pytest

import rankgauge as rg


def peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_coverage_at_many_cutoffs_is_right_in_the_memory_of_few():
    lists = np.random.default_rng(0).integers(50_000, size=(1000, 100))
    options = {"truth": lists[:, 0], "catalog": np.arange(50_000)}

    def scored(cutoffs):
        metrics = [f"coverage@{k}" for k in cutoffs] + ["coverage"]
        accumulator = rg.Evaluator(metrics=metrics, **options).accumulator()
        for part in np.split(lists, 4):
            accumulator.update(part)
        return accumulator.result()

    expected = [len(set(lists[:, :k].flat)) / 50_000 for k in [*range(1, 101), 100]]
    assert list(scored(range(1, 101)).values()) == expected
    assert peak(lambda: scored(range(1, 101))) < 2 * peak(lambda: scored([10]))


def test_an_update_allocates_for_its_own_users_alone():
    accumulator = rg.Evaluator(truth=np.arange(11, 1_000_011), metrics="mrr").accumulator()
    accumulator.update(np.array([[11, 5]]))
    assert peak(lambda: accumulator.update(np.array([[12, 5]]))) < 100_000


def test_a_failed_update_and_a_copy_leave_an_accumulator_alone():
    accumulator = rg.Evaluator(truth=[["a"]] * 200, metrics="mrr").accumulator()
    for _ in range(63):
        accumulator.update([["a"]])
    with pytest.raises(rg.InputError, match="equally long"):
        accumulator.update(iter([["a"]] * 300))
    with pytest.raises(rg.InputError, match="users has 138"):
        accumulator.update(iter([["a"]] * 137), users=range(63, 201))
    other = copy.copy(accumulator)
    other.update([["a"]] * 137)
    accumulator.update([["b", "a"]] * 37)
    assert (other.result()["mrr"], accumulator.result()["mrr"]) == (1, (63 + 37 / 2) / 200)
