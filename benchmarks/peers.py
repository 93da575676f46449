"""Other tools' calls that several cases make, with the results under our names."""

from statistics import fmean


def pytrec_eval_means(run, qrels):
    import pytrec_eval

    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"P.10", "map_cut.100", "ndcg_cut.10"})
    per_user = evaluator.evaluate(run).values()
    names = {"precision@10": "P_10", "map@100": "map_cut_100", "ndcg@10": "ndcg_cut_10"}
    return {ours: fmean(user[theirs] for user in per_user) for ours, theirs in names.items()}


def implicit_means(model, train, truth, k):
    from implicit.evaluation import ranking_metrics_at_k

    means = ranking_metrics_at_k(model, train, truth, K=k, show_progress=False, num_threads=1)
    return {f"{name}@{k}": means[name] for name in ("precision", "map", "ndcg")}
