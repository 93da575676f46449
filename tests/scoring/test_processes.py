"""Evaluating from worker processes and from several threads."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import rankgauge as rg

PROGRAM = """
import multiprocessing, os, sys
import numpy as np, pandas as pd, polars as pl
import rankgauge as rg

def work(evaluator, form):
    rankings = {
        "dict": lambda: {"ann": ["x", "a"]},
        "pandas": lambda: pd.DataFrame({"user": "ann", "item": ["a", "x"], "score": [1, 2]}),
        "model": lambda: rg.Factors([[1.0]], [[1.0], [2.0]], user_ids=["ann"], item_ids=["a", "x"]),
        "parquet": lambda: sys.argv[2],
    }[form]()
    try:
        return evaluator.evaluate(rankings)["mrr@10"]
    except rg.Error as error:
        return "refused" if "fork" in str(error) else error

if __name__ == "__main__":
    pl.DataFrame({"user": "ann", "item": ["x", "a"]}).write_parquet(sys.argv[2])
    evaluator = rg.Evaluator(truth={"ann": ["a"]}, exclude_seen=False)
    forms = ["dict", "pandas", "model", "parquet"]
    assert [work(evaluator, form) for form in forms] == [0.5] * 4
    os.environ["RANKGAUGE_BACKEND"] = "numpy"  # a spawned worker then hashes ids in its own way
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        print(pool.starmap(work, [(evaluator, form) for form in forms]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("method", "last"), [("spawn", "0.5"), ("fork", "'refused'")])
def test_worker_processes(method, last, tmp_path):
    if method == "fork" and not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    (script := tmp_path / "workers.py").write_text(PROGRAM)
    command = [sys.executable, script, method, tmp_path / "recs.parquet"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert run.stdout.strip() == f"[0.5, 0.5, 0.5, {last}]"


def test_threads_share_an_evaluator_and_leave_blas_as_it_was():
    rng = np.random.default_rng(0)
    evaluator = rg.Evaluator(truth=rng.integers(1, 900, (200, 5)), exclude_seen=False)
    models = [rg.Factors(rng.normal(size=(200, 4)), rng.normal(size=(900, 4))) for _ in range(8)]
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(evaluator.evaluate, models))
    assert together == [evaluator.evaluate(model) for model in models]
    assert threadpool_info() == before


def test_overlapping_calls_give_up_the_blas_limit_to_any_other_thread():
    inside, others_done = threading.Event(), threading.Event()
    model = rg.Factors(np.ones((1, 2)), np.ones((3, 2)))

    @rg.metric("waits")
    def waits(batch, k):
        inside.set()
        assert others_done.wait(60)
        return batch.hits.sum()

    @rg.metric("outlasts")
    def outlasts(batch, k):
        others_done.set()
        first.result()
        return batch.hits.sum()

    def limits():
        # NumPy's own, if it has one. Other tests load libraries that count by thread.
        found = [one for one in threadpool_info() if one["user_api"] == "blas"]
        own = [one for one in found if "numpy" in one["filepath"]]
        return {one["num_threads"] for one in own or found}

    def own_limit():
        with threadpool_limits(3, "blas"):
            return limits()

    before, call = limits(), partial(rg.evaluate, model, truth=[[1]], exclude_seen=False)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(call, metrics=waits)
        assert inside.wait(60)
        assert limits() == {1}
        call(metrics=outlasts)
        assert limits() == before
        assert own_limit() == pool.submit(own_limit).result() == {3}


def test_threads_share_an_accumulator():
    accumulator = rg.Evaluator(truth=[[1]] * 40, metrics="mrr").accumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda user: accumulator.update({user: [0, 1]}), range(40)))
    assert accumulator.result()["mrr"] == 0.5


def test_nothing_heavy_is_imported_for_objects_in_memory():
    program = (
        "import sys, rankgauge as rg; rg.evaluate([[1]], truth=[[1]]);"
        "print(*{'polars', 'scipy', 'pandas', 'click', 'tqdm', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


LATE = """
import multiprocessing, sys, polars as pl

def work():
    import rankgauge as rg
    try:
        return rg.evaluate(pl.DataFrame({"user": ["u"], "item": ["a"]}), truth={"u": ["a"]})["mrr@10"]
    except rg.Error:
        return "refused"

if "imported" in sys.argv:
    import rankgauge
if "used" in sys.argv:
    pl.DataFrame({"a": [2, 1]}).sort("a")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(work))
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.parametrize(("before", "outcome"), [("used", "refused"), ("imported", "1.0")])
def test_a_forked_child_is_refused_polars_just_where_it_would_hang(before, outcome):
    printed = subprocess.check_output([sys.executable, "-c", LATE, before], text=True, timeout=60)
    assert printed.strip() == outcome
