"""The presets of tools that need PyTorch, against those tools."""

import importlib
import importlib.util

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from support import require

import rankgauge as rg

pytestmark = pytest.mark.torch
CUTOFFS = [1, 3, 10]
RETRIEVAL = {
    "precision": "Precision",
    "recall": "Recall",
    "hit_rate": "HitRate",
    "map": "MAP",
    "mrr": "MRR",
    "ndcg": "NormalizedDCG",
}


def tool(module):
    package = module.partition(".")[0]
    require(importlib.util.find_spec(package), f"needs {package}: run `make test-all`")
    return importlib.import_module(module)


def their_means(scores, labels, queries, names):
    torch, retrieval = tool("torch"), tool("torchmetrics.retrieval")
    given = [torch.tensor(column.ravel()) for column in (scores, labels, queries)]
    meters = {
        f"{name}@{k}" if k else name: getattr(retrieval, f"Retrieval{RETRIEVAL[name]}")(top_k=k)
        for name in names
        for k in (*CUTOFFS, None)
    }
    if "map" in names:
        meters["r_precision"] = retrieval.RetrievalRPrecision()
    return pytest.approx({key: float(meter(*given)) for key, meter in meters.items()}, abs=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("graded", [False, True])
def test_torchmetrics_on_rows(seed, graded):
    """Half of the scores are below 0. Only its nDCG takes grades, or has a rule for ties."""
    random = np.random.default_rng(seed)
    queries = random.integers(0, 40, 300)
    scores = random.standard_normal(300).round(0 if graded else 12)
    labels = (random.random(300) < 0.3) * (random.integers(1, 4, 300) if graded else 1)
    theirs = their_means(scores, labels, queries, ["ndcg"] if graded else RETRIEVAL)
    options = {"groups": queries, "metrics": list(theirs.expected), "like": "torchmetrics"}
    assert dict(rg.evaluate(scores, truth=labels, **options)) == theirs


@pytest.mark.parametrize("cut", [False, True])
def test_torchmetrics_on_a_model(cut):
    torch, random = tool("torch"), np.random.default_rng(0)
    users, items = random.standard_normal((30, 4)), random.standard_normal((12, 4))
    scores, labels = users @ items.T, (random.random((30, 12)) < 0.15).astype(int)
    theirs = their_means(scores, labels, np.arange(30).repeat(12), RETRIEVAL).expected
    theirs = {key: value for key, value in theirs.items() if ("@" in key) == cut}
    options = {"truth": csr_matrix(labels), "exclude_seen": False, "like": "torchmetrics"}
    for model in rg.Scores(scores), rg.Scores(torch.tensor(scores)), rg.Factors(users, items):
        ours = rg.evaluate(model, metrics=list(theirs), **options)
        assert dict(ours) == pytest.approx(theirs, abs=1e-6)
    meter = rg.accumulator(metrics=list(theirs), like="torchmetrics", exclude_seen=False)
    for part in slice(10), slice(10, None):
        meter.update(rg.Scores(torch.tensor(scores[part])), truth=csr_matrix(labels[part]))
    assert dict(meter.result()) == pytest.approx(theirs, abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_sentence_transformers():
    """A model of word vectors, made here, ranks a corpus in which each text comes several times."""
    library, random = tool("sentence_transformers"), np.random.default_rng(0)
    modules = tool("sentence_transformers.sentence_transformer.modules")
    words = [f"w{n}" for n in range(6)]
    weights = dict(zip(words, range(1, 7), strict=True))
    model = library.SentenceTransformer(modules=[modules.BoW(words, weights)], device="cpu")

    def texts(n):
        return {str(at): " ".join(random.choice(words, 2)) for at in range(n)}

    queries, corpus = texts(25), texts(40)
    relevant = {str(q): set(map(str, random.integers(0, 45, q % 7))) for q in range(2, 30)}
    evaluation = tool("sentence_transformers.sentence_transformer.evaluation")
    names = ("mrr", "ndcg", "accuracy", "precision_recall", "map")
    evaluator = evaluation.InformationRetrievalEvaluator(
        queries,
        corpus,
        relevant,
        score_functions={"dot": library.util.dot_score},  # whole numbers, so that ties are exact
        write_csv=False,
        **{f"{name}_at_k": CUTOFFS for name in names},
    )
    theirs = {
        key.removeprefix("dot_").replace("accuracy", "hit_rate"): value
        for key, value in evaluator(model).items()
    }
    assert len(theirs) == 6 * len(CUTOFFS)
    vectors = [model.encode(list(side.values())) for side in (queries, corpus)]
    scores = vectors[0] @ vectors[1].T
    run = {
        q: dict(zip(corpus, row, strict=True))
        for q, row in zip(queries, scores.tolist(), strict=True)
    }
    embeddings = rg.Embeddings(*vectors, similarity="dot", query_ids=[*queries], doc_ids=[*corpus])
    options = {"truth": relevant, "metrics": list(theirs), "like": "sentence_transformers"}
    for rankings in run, embeddings:
        ours = rg.evaluate(rankings, **options)
        assert dict(ours) == pytest.approx(theirs, abs=1e-9)
