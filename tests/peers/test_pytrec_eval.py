"""pytrec_eval, which wraps trec_eval 9."""

from statistics import fmean

import pytest
from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

CUT = {
    "precision@{}": "P",
    "precision@{}:over=capped": "relative_P",
    "recall@{}": "recall",
    "map@{}": "map_cut",
    "ndcg@{}": "ndcg_cut",
    "hit_rate@{}": "success",
}
MEASURES = {ours.format(k): f"{name}.{k}" for ours, name in CUT.items() for k in CUTOFFS} | {
    "precision": "set_P",
    "recall": "set_recall",
    "f1": "set_F",
    "hits": "num_rel_ret",
    "map": "map",
    "mrr": "recip_rank",
    "r_precision": "Rprec",
    "ndcg": "ndcg",
    "bpref": "bpref",
    **{name: name for name in ("infAP", "binG", "G", "ndcg_rel", "11pt_avg", "utility", "set_map")},
    **{name: name for name in ("num_ret", "num_rel", "num_nonrel_judged_ret", "set_relative_P")},
    **{f"{name}:log=true": name for name in ("gm_map", "gm_bpref")},
    **{f"iprec:recall={x}": f"iprec_at_recall.{x}" for x in ("0.00", "0.30", "0.70", "1.00")},
    **{f"rprec_mult:times={x}": f"Rprec_mult.{x}" for x in ("0.20", "1.40")},
    "rndcg": "Rndcg",
}


def means(run, qrels, measures=MEASURES, **settings):
    evaluator = tool("pytrec_eval").RelevanceEvaluator(qrels, set(measures.values()), **settings)
    users = evaluator.evaluate(run).values()
    return {
        ours: fmean(user[name.replace(".", "_", 1)] for user in users)
        for ours, name in measures.items()
    }


@every_seed
@pytest.mark.parametrize("grades", [(0, 1, 2, 3), (-1, 0, 1, 2)])
def test_every_measure(seed, grades):
    run, qrels = sample(seed, grades=grades).as_text()
    for row in qrels.values():
        row["unlisted"] = 0  # it can crash on a user whose grades are all negative
    assert_agrees(means(run, qrels), run, qrels, like="pytrec_eval")


@every_seed
def test_relevance_level_changes_all_but_ndcg(seed):
    run, qrels = sample(seed).as_text()
    theirs = means(run, qrels, relevance_level=2)
    del theirs["rndcg"]  # there, it is 0 for a user who has no grade that high
    assert_agrees(theirs, run, qrels, like="pytrec_eval", min_grade=2)


@every_seed
def test_judged_documents_only(seed):
    run, qrels = sample(seed).as_text()
    names = ("precision@3", "precision", "recall@10", "map", "mrr", "r_precision", "ndcg@10")
    measures = {f"{name}:judged_only=true": MEASURES[name] for name in names}
    theirs = means(run, qrels, measures, judged_docs_only_flag=True)
    assert_agrees(theirs, run, qrels, like="pytrec_eval")
