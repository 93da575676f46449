"""Rankings held as arrays, lists and dicts."""

import numpy as np
from scipy.sparse import csr_matrix

import rankgauge as rg
from benchmarks import loops, peers
from benchmarks.data import METRICS, evaluation, workload
from benchmarks.race import Apart, Faster, Race, Side


class ReadyLists:
    """A model that costs nothing, so that only implicit's evaluator is timed."""

    def __init__(self, ranked):
        self.ranked = np.ascontiguousarray(ranked)

    def recommend(self, users, user_items, N):
        return self.ranked[users], None


def array(scale):
    work = workload(scale)
    train = csr_matrix(work.truth.shape, dtype=np.float32)
    top_10, top_100 = ReadyLists(work.ranked[:, :10]), ReadyLists(work.ranked)

    def theirs():
        means = peers.implicit_means(top_10, train, work.truth, 10)
        means |= peers.implicit_means(top_100, train, work.truth, 100)
        return {name: means[name] for name in METRICS}

    ours = Side(evaluation(work.ranked, work.truth, like="implicit"))
    yield Race("int32 array, CSR truth", ours, "implicit, ready lists", Side(theirs), Faster(4, 10))


def lists(scale):
    work = workload(scale)
    rankings, truth = work.ranked.tolist(), work.truth_lists()
    loop = Side(lambda: loops.over_sets(rankings, truth))
    ours = Side(evaluation(rankings, truth))
    yield Race("Python lists of ints", ours, "a loop over sets", loop, Faster(6, 15))


def dicts(scale):
    run, qrels = workload(scale).dicts()
    theirs = Side(lambda: peers.pytrec_eval_means(run, qrels))
    ours = Side(evaluation(run, qrels))
    yield Race("dicts, text ids", ours, "pytrec_eval", theirs, Faster(8, 20))


def isin(scale):
    # Rows of arrays suit np.isin best: it has nothing to convert.
    work = workload(scale)
    relevant = np.split(work.truth.indices, work.truth.indptr[1:-1])
    loop = Side(lambda: loops.with_isin(work.ranked, relevant))

    def classic():
        return {
            "precision@10": rg.precision_at(work.ranked, relevant, 10),
            "map@100": rg.mean_average_precision(work.ranked, relevant),
            "ndcg@10": rg.ndcg_at(work.ranked, relevant, 10),
        }

    ours = Side(evaluation(work.ranked, work.truth))
    fallback = Apart(array_job, scale, environment={"RANKGAUGE_BACKEND": "numpy"})
    yield Race("int32 array", ours, "np.isin loop", loop, Faster())
    yield Race("int32 array, the classic three", Side(classic), "np.isin loop", loop, Faster())
    yield Race("int32 array, NumPy backend", fallback, "np.isin loop", loop, Faster(10))


def array_job(scale, threads=1):
    work = workload(scale)
    return evaluation(work.ranked, work.truth, threads=threads)


def ranx(scale):
    from ranx import Qrels, Run, evaluate

    def score(qrels, run):
        return evaluate(qrels, run, list(METRICS), threads=1, save_results_in_run=False)

    small_run, small_qrels = workload(1, users=20).dicts()
    score(Qrels(small_qrels), Run(small_run))  # Numba compiles here, outside the timing

    run, qrels = workload(scale).dicts()
    converted = []

    def convert_and_score():
        converted[:] = Qrels(qrels), Run(run)
        return score(*converted)

    ours = Side(evaluation(run, qrels))
    yield Race("dicts, text ids", ours, "ranx, with conversion", Side(convert_and_score), Faster())
    ready = Side(lambda: score(*converted))
    yield Race("dicts, text ids", ours, "ranx, already converted", ready, Faster())
