"""Fitted implicit models, against implicit's own evaluation and recommendations."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.evaluation import ranking_metrics_at_k
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix, random
from support import real, require
from threadpoolctl import threadpool_limits

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")


@pytest.fixture(autouse=True)
def one_blas_thread():
    with threadpool_limits(1, "blas"):  # implicit warns otherwise
        yield


@pytest.fixture(scope="module")
def movies():
    train, test = (pd.read_csv(real("movietweetings", f"{x}.csv")) for x in ("train", "test"))
    users, items = pd.Index(train.user.unique()), pd.Index(train.item.unique())
    test = test[test.user.isin(users) & test.item.isin(items)]

    def matrix(rows):
        at = users.get_indexer(rows.user), items.get_indexer(rows.item)
        return csr_matrix((np.ones(len(rows), np.float32), at), (len(users), len(items)))

    return matrix(train), matrix(test)


@pytest.mark.parametrize(
    "kind", [AlternatingLeastSquares, BayesianPersonalizedRanking, LogisticMatrixFactorization]
)
def test_factor_models_agree_with_implicit(kind, movies):
    train, test = movies
    model = kind(factors=16, iterations=3, random_state=0, num_threads=1)
    model.fit(train, show_progress=False)
    theirs = ranking_metrics_at_k(model, train, test, K=10, show_progress=False)
    ours = rg.evaluate(model, truth=test, train=train, like="implicit")
    assert theirs["ndcg"] > 0.001
    for name in ("ndcg", "map", "precision"):
        assert ours[f"{name}@10"] == pytest.approx(theirs[name], abs=1e-6)


@pytest.mark.parametrize("kind", [CosineRecommender, BM25Recommender])
@pytest.mark.parametrize("metrics", [["ndcg@3", "recall@5"], ["ndcg@500"], ["map", "precision"]])
@pytest.mark.parametrize(
    "options", [{}, {"exclude_seen": False}, {"ties": "average"}, {"candidates": range(0, 40, 3)}]
)
def test_neighbour_models_rank_all_that_has_a_score_and_no_padding(kind, metrics, options):
    train = random(60, 40, 0.06, "csr", random_state=1, data_rvs=lambda n: np.arange(n) % 2 + 1.0)
    test = random(60, 40, 0.2, "csr", random_state=2)
    model = kind(K=8)
    model.fit(train, show_progress=False)
    scores = train @ model.similarity
    lists = [
        {
            int(item): score
            for item, score in zip(scores[user].indices, scores[user].data, strict=True)
            if item in options.get("candidates", range(40))
            and not (options.get("exclude_seen", True) and train[user, item])
        }
        for user in range(60)
    ]
    ours = rg.evaluate(model, truth=test, train=train, metrics=metrics, **options)
    plain = rg.evaluate(lists, truth=test, metrics=metrics, ties=options.get("ties"))
    assert dict(ours) == pytest.approx(dict(plain))
    assert ours.notes["no_ranking"].count == plain.notes["no_ranking"].count


@pytest.mark.parametrize("kind", [AlternatingLeastSquares, CosineRecommender])
def test_a_model_that_is_not_fitted(kind):
    with pytest.raises(rg.InputError, match="not fitted"):
        rg.evaluate(kind(), truth=[[0]], train=[[1]])


def test_the_file_that_implicit_saves(tmp_path):
    train, test = (random(30, 20, 0.2, "csr", random_state=seed) for seed in (1, 2))
    model = AlternatingLeastSquares(factors=4, iterations=2, random_state=0)
    model.fit(train, show_progress=False)
    model.save(tmp_path / "als.npz")
    evaluator = rg.Evaluator(truth=test, train=train)
    assert evaluator.evaluate(tmp_path / "als.npz") == evaluator.evaluate(model)


def test_stored_zeros_in_train_are_seen_as_in_implicit(movies):
    train, test = movies
    model = AlternatingLeastSquares(factors=16, iterations=3, random_state=0, num_threads=1)
    model.fit(train, show_progress=False)
    zeros = train.copy()
    zeros.data[::2] = 0
    theirs = ranking_metrics_at_k(model, zeros, test, K=10, show_progress=False)["ndcg"]
    options = {"truth": test, "train": zeros, "metrics": "ndcg@10"}
    assert rg.evaluate(model, **options, like="implicit")["ndcg@10"] == pytest.approx(theirs)
    assert rg.evaluate(model, **options)["ndcg@10"] < theirs - 0.001


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "name", "settings"),
    [
        ("faiss", "FaissModel", {"nlist": 40, "nprobe": 1, "use_gpu": False}),
        ("annoy", "AnnoyModel", {"n_trees": 1, "search_k": 20}),
    ],
)
def test_an_approximate_index_is_scored_by_what_it_recommends(library, name, settings, movies):
    require(find_spec(library), f"needs {library}: make test-all")
    train, test = movies
    exact = AlternatingLeastSquares(factors=16, iterations=3, random_state=0, num_threads=1)
    model = getattr(import_module(f"implicit.ann.{library}"), name)(exact, **settings)
    model.fit(train, show_progress=False)
    users = np.flatnonzero(test.getnnz(axis=1))
    options = {"truth": test, "metrics": "ndcg@10", "like": "implicit"}

    def values(rankings, **more):
        return rg.evaluate(rankings, **options, **more).per_user()["ndcg@10"]

    for hide in True, False:
        lists = model.recommend(users, train[users], N=10, filter_already_liked_items=hide)[0]
        theirs, seen = (
            values(lists, users=users),
            {"train": train} if hide else {"exclude_seen": False},
        )
        # Items with equal scores may change places.
        assert (values(model, **seen) != theirs).sum() <= 2
        assert (values(exact, **seen) != theirs).sum() > 20
    model.approximate_recommend = False
    assert (values(model, **seen) == values(exact, **seen)).all()
