"""RecTools' `calc_metrics`."""

from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool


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
