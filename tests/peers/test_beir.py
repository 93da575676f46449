"""BEIR's evaluator, which needs nothing of PyTorch. It rounds to five places."""

from copy import deepcopy

import numpy as np
from peers.sample import CUTOFFS, assert_agrees, every_seed, sample, tool

import rankgauge as rg

NAMES = {"P": "precision", "Accuracy": "hit_rate"}


@every_seed
def test_every_measure(seed):
    run, qrels = sample(seed).as_text()
    # Its mrr fails on a query without judgments. A list that is left empty is none, to us.
    run = {user: row | {"filler": 0.5} for user, row in run.items() if user in qrels}
    assert sum(user in row for user, row in run.items()) > 3
    evaluator, theirs = tool("beir.retrieval.evaluation").EvaluateRetrieval, deepcopy(run)
    parts = [*evaluator.evaluate(qrels, theirs, CUTOFFS)]  # which takes the own ids out of `theirs`
    parts += [evaluator.evaluate_custom(qrels, theirs, CUTOFFS, name) for name in ("mrr", "acc")]
    means = {}
    for part in parts:
        for key, value in part.items():
            name, k = key.split("@")
            means[f"{NAMES.get(name, name)}@{k}"] = value
    assert len(means) == 6 * len(CUTOFFS)
    assert_agrees(means, run, qrels, like="beir", tolerance=5.1e-6)


def test_embeddings_of_queries_that_are_in_the_corpus():
    random, ids = np.random.default_rng(0), [f"d{n}" for n in range(60)]
    vectors = random.standard_normal((60, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = (vectors[:20] @ vectors.T).tolist()
    run = {query: dict(zip(ids, cosines[at], strict=True)) for at, query in enumerate(ids[:20])}
    qrels = {q: {ids[at]: int(at % 3) for at in random.permutation(60)[:15]} for q in run}
    theirs = tool("beir.retrieval.evaluation").EvaluateRetrieval.evaluate(qrels, run, CUTOFFS)
    means = {key: value for part in theirs for key, value in part.items()}
    model = rg.Embeddings(vectors[:20], vectors, query_ids=ids[:20], doc_ids=ids)
    assert_agrees(means, model, qrels, like="beir", tolerance=5.1e-6)
