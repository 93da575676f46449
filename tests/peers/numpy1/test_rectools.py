"""RecTools' `calc_metrics`."""

import numpy as np
import pytest
from peers.sample import CUTOFFS, ITEMS, assert_agrees, every_seed, sample, tool

import rankgauge as rg


def ranked_tables(data):
    rankings, truth = data.tables()
    ranks = rankings.groupby("user_id")["score"].rank(method="first", ascending=False)
    return rankings.drop(columns="score").assign(rank=ranks.astype(int)), truth


@every_seed
def test_every_accuracy_metric(seed):
    metrics = tool("rectools.metrics")
    rankings, truth = ranked_tables(sample(seed))
    asked = {}
    for k in CUTOFFS:
        asked |= {
            f"precision@{k}": metrics.Precision(k),
            f"precision@{k}:over=capped": metrics.Precision(k, r_precision=True),
            f"recall@{k}": metrics.Recall(k),
            f"f1@{k}": metrics.F1Beta(k),
            f"hit_rate@{k}": metrics.HitRate(k),
            f"map@{k}": metrics.MAP(k),
            f"map@{k}:over=k": metrics.MAP(k, divide_by_k=True),
            f"mrr@{k}": metrics.MRR(k),
            f"ndcg@{k}": metrics.NDCG(k),
            f"ndcg@{k}:ideal=capped": metrics.NDCG(k, divide_by_achievable=True),
        }
    assert_agrees(metrics.calc_metrics(asked, rankings, truth), rankings, truth, like="rectools")


@every_seed
def test_beyond_accuracy(seed):
    metrics = tool("rectools.metrics")
    rankings, truth = ranked_tables(sample(seed))
    past = sample(seed + 10).tables()[1][["user_id", "item_id"]]
    train = past[past["item_id"] > 3]  # so that some listed items are new
    catalog = range(ITEMS + 5)
    asked = {}
    for k in CUTOFFS:
        asked |= {
            f"novelty@{k}": metrics.MeanInvUserFreq(k),
            f"popularity@{k}": metrics.AvgRecPopularity(k),
            f"serendipity@{k}": metrics.Serendipity(k),
            f"coverage@{k}": metrics.CatalogCoverage(k, normalize=True),
        }
    theirs = metrics.calc_metrics(asked, rankings, truth, train, catalog)
    assert_agrees(theirs, rankings, truth, like="rectools", train=train, catalog=catalog)


@every_seed
def test_diversity_is_theirs_with_the_cosine_distance(seed):
    metrics = tool("rectools.metrics")
    vectors = np.random.default_rng(seed).standard_normal((ITEMS, 4))
    cosines = tool("sklearn.metrics.pairwise").cosine_similarity(vectors)

    class Cosine(metrics.PairwiseDistanceCalculator):
        def _get_distances_for_item_pairs(self, left, right):
            return 1 - cosines[left, right]

    rankings, truth = ranked_tables(sample(seed, grades=(1,)))
    rankings = rankings[rankings["user_id"].isin(truth["user_id"])]
    theirs = {
        f"diversity@{k}": metrics.IntraListDiversity(k, Cosine()).calc(rankings) for k in (3, 10)
    }
    catalog = rg.Catalog(range(ITEMS), vectors=vectors)
    ours = rg.evaluate(rankings, truth=truth, metrics=list(theirs), catalog=catalog)
    assert dict(ours) == pytest.approx(theirs, abs=1e-9)
