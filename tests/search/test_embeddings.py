"""Embeddings against SciPy's distances and a full sort, held whole and in shards."""

import tracemalloc
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pytest
from back_ends import back_end, given_to, needed
from command import rankgauge
from generated import expected, requests
from scipy.spatial.distance import cdist

import rankgauge as rg
from rankgauge._match.models import embeddings

SIMILARITIES = ["cosine", "dot", "l2", "hamming"]
each_similarity = pytest.mark.parametrize("similarity", SIMILARITIES)


def in_shards(size=2000):
    return patch.multiple(embeddings, WHOLE=0, SHARD=size)


each_way = pytest.mark.parametrize("way", [nullcontext, in_shards])


def scores_of(queries, documents, similarity):
    if similarity == "hamming":
        bits = [np.unpackbits(x, axis=1) for x in (queries, documents)]
        return -cdist(*bits, "cityblock")
    queries, documents = queries.astype(float), documents.astype(float)
    if similarity == "cosine":
        return np.nan_to_num(1 - cdist(queries, documents, "cosine"))
    return queries @ documents.T if similarity == "dot" else -cdist(queries, documents)


def problem(similarity, seed):
    """Whole numbers tie often. Cosines tie through copies and zero vectors alone."""
    rng = np.random.default_rng(seed)
    width = rng.choice([3, 7, 20])
    if similarity == "hamming":
        vectors = rng.integers(0, 256, (160, width // 3)).astype(np.uint8)
    elif similarity == "cosine":
        vectors = rng.normal(size=(60, width)) * 10 ** rng.uniform(-3, 3, (60, 1))
        vectors[:2] = 0
        vectors = vectors[rng.integers(0, 60, 160)]
    else:
        vectors = rng.integers(-3, 4, (160, width)) + 1000 * (similarity == "l2")
        vectors = vectors.astype([np.float32, np.float16, np.int32][seed % 3])
    queries, documents = vectors[:10], vectors[10:]
    scores = scores_of(queries, documents, similarity)
    rank = np.argsort(np.argsort(-scores))
    relevant = rng.random(scores.shape) < np.where(rank < 20, 0.3, 0.02)
    truth = {q: dict.fromkeys(np.flatnonzero(row).tolist(), 1) for q, row in enumerate(relevant)}
    return queries, documents, scores, truth


def check(similarity, seed, given=lambda vectors: vectors):
    queries, documents, scores, truth = problem(similarity, seed)
    model = rg.Embeddings(given(queries), given(documents), similarity=similarity)
    ranked = dict(enumerate(np.argsort(-scores, kind="stable").tolist()))
    for k in (5, 200) if similarity == "cosine" else (5, 200, None):
        wanted = requests(["ndcg", "map"], [k])
        result = rg.evaluate(model, truth=truth, metrics=list(wanted), ties="input")
        assert dict(result) == expected(wanted, ranked, truth), (seed, k)
        for ties in "average", "id", "worst":
            options = {"truth": truth, "metrics": list(wanted), "ties": ties}
            of_scores = rg.evaluate(rg.Scores(scores), exclude_seen=False, **options)
            assert dict(rg.evaluate(model, **options)) == pytest.approx(dict(of_scores), abs=1e-12)


@each_way
@each_similarity
def test_values_are_those_of_a_full_sort(similarity, way):
    with way():
        for seed in range(3):
            check(similarity, seed)


@pytest.mark.torch
@each_way
@each_similarity
def test_tensors_on_a_device_give_the_same(similarity, way):
    with way(), back_end("torch"):
        check(similarity, 0, lambda vectors: given_to("torch", vectors))


@pytest.mark.torch
def test_bfloat16_with_gradients_is_read():
    torch = needed("torch")
    vectors = torch.tensor([[1.0, 0], [3, 1], [0, 2]], dtype=torch.bfloat16, requires_grad=True)
    for similarity, rank in ("cosine", 2), ("l2", 1):
        model = rg.Embeddings(
            vectors[:1], vectors[1:] * torch.tensor([[2], [1]]), similarity=similarity
        )
        assert rg.evaluate(model, truth=[[1]], metrics="mrr")["mrr"] == 1 / rank


@each_way
@each_similarity
def test_top_k_gives_the_similarity_or_the_negative_distance(similarity, way):
    queries, documents, scores, _ = problem(similarity, 1)
    with way():
        table = rg.top_k(rg.Embeddings(queries, documents, similarity=similarity), k=4)
    assert table["score"] == pytest.approx(-np.sort(-scores)[:, :4].ravel(), abs=1e-6)
    assert table["score"] == pytest.approx(scores[table["user"], table["item"]], abs=1e-6)


@each_way
def test_train_and_candidates_limit_what_is_ranked(way):
    queries, documents, scores, truth = problem("l2", 0)
    train = dict(enumerate(np.argsort(-scores)[:, 1:9:2].tolist()))
    model = rg.Embeddings(queries, documents, similarity="l2")
    for candidates in None, list(range(0, 150, 2)), {q: list(range(q, 150, 3)) for q in range(10)}:
        for metrics in ["ndcg@5", "novelty@5"], ["map"]:
            options = {"truth": truth, "train": train, "candidates": candidates, "metrics": metrics}
            with way():
                result = rg.evaluate(model, **options)
            assert dict(result) == pytest.approx(dict(rg.evaluate(rg.Scores(scores), **options)))


def test_close_neighbours_far_from_the_origin_keep_their_order():
    documents = np.float32(4096) + np.float32([[0, 3], [0, 1], [0, 2], [0, 4]]) / 1024
    model = rg.Embeddings(np.float32([[4096, 4096]]), documents, similarity="l2")
    assert rg.top_k(model, k=4)["item"].tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize(
    ("dtype", "size"), [("f4", 3e38), ("f4", 1e-44), ("f8", 1e300), ("f8", 1e-300)]
)
def test_cosine_ignores_length_however_extreme(dtype, size):
    documents = np.array([[0, 0], [size, size], [1, 2], [-size, 0]], dtype)
    table = rg.top_k(rg.Embeddings(np.array([[size, 0]], dtype), documents), k=4)
    assert table["item"].tolist() == [1, 2, 0, 3]
    assert table["score"] == pytest.approx([0.5**0.5, 0.2**0.5, 0, -1])


@pytest.mark.parametrize("metric", ["recall@10", "mrr"])
def test_a_memory_map_is_never_held_whole(tmp_path, metric):
    rng = np.random.default_rng(0)
    np.save(
        tmp_path / "documents.npy", rng.random((12_000, 512), np.float32).astype(np.float16) - 0.5
    )
    documents = np.load(tmp_path / "documents.npy", mmap_mode="r")
    wanted = rng.integers(0, len(documents), (20, 1))
    model = rg.Embeddings(documents[wanted[:, 0]], documents)
    with in_shards(1 << 19):
        tracemalloc.start()
        result = rg.evaluate(model, truth=wanted, metrics=metric)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert result[metric] == 1
    assert peak < documents.nbytes / 2


@pytest.mark.slow
def test_the_recall_of_an_index_takes_one_call():
    faiss, rng = needed("faiss"), np.random.default_rng(0)
    queries, documents = (rng.normal(size=(n, 32)).astype(np.float32) for n in (100, 3000))
    flat, index = faiss.IndexFlatL2(32), faiss.IndexLSH(32, 128)
    flat.add(documents), index.add(documents)
    found, nearest = index.search(queries, 10)[1], flat.search(queries, 10)[1]
    recall = (
        np.mean([len({*one} & {*other}) for one, other in zip(found, nearest, strict=True)]) / 10
    )
    exact = rg.top_k(rg.Embeddings(queries, documents, similarity="l2"), k=10)
    result = rg.evaluate(found, truth=exact, metrics="recall@10")
    assert 0.1 < recall < 0.9
    assert result["recall@10"] == pytest.approx(recall)
    assert not any(note.warns for note in result.notes.values())


@each_way
@pytest.mark.parametrize("similarity", SIMILARITIES[:3])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_vector_that_is_not_finite_is_named(similarity, way, bad):
    for side, row, message in (
        (0, 1, 'queries .* row 1, .* "q1"'),
        (1, 250, 'documents .* row 250, .* "d250"'),
    ):
        sides = np.ones((2, 4)), np.ones((300, 4))
        sides[side][row, 2] = bad
        ids = {"query_ids": ["q0", "q1"], "doc_ids": [f"d{i}" for i in range(300)]}
        model = rg.Embeddings(*sides, similarity=similarity, **ids)
        with way(), pytest.raises(rg.InputError, match=message):
            rg.evaluate(model, truth={"q0": ["d3"], "q1": ["d4"]})


def test_bad_arguments_are_named():
    with pytest.raises(rg.InputError, match=r"\(2, 3\) and documents \(5, 4\).*one model"):
        rg.Embeddings(np.ones((2, 3)), np.ones((5, 4)))
    with pytest.raises(rg.ConfigError, match=r'"euclidean", and must be one of .*"l2"'):
        rg.Embeddings([[1]], [[1]], similarity="euclidean")
    with pytest.raises(rg.InputError, match=r"float64.*packbits"):
        rg.Embeddings([[1.0]], [[1.0]], similarity="hamming")
    with pytest.raises(rg.InputError, match=r"doc_ids has 1 id for the 2 rows"):
        rg.Embeddings([[1]], [[1], [2]], doc_ids=["a"])
    with pytest.raises(rg.InputError, match=r"Pass query_ids= to rankgauge.Embeddings"):
        rg.evaluate(rg.Embeddings([[1]], [[1]]), truth={"q": ["a"]})
    with pytest.raises(rg.InputError, match=r"Pass doc_ids= to rankgauge.Embeddings"):
        rg.evaluate(rg.Embeddings([[1]], [[1]], query_ids=["q"]), truth={"q": ["a"]})


@pytest.mark.parametrize(("more", "mrr"), [({}, "0.5"), ({"similarity": "l2"}, "1")])
def test_the_command_reads_them_from_an_npz(tmp_path, more, mrr):
    vectors = {"queries": [[1, 0]], "documents": [[0, 1], [9, 1]]}
    np.savez(tmp_path / "model.npz", query_ids=["q"], doc_ids=["a", "b"], **vectors, **more)
    (tmp_path / "qrels.txt").write_text("q 0 a 1\n")
    done = rankgauge(
        "evaluate", tmp_path / "model.npz", "--truth", tmp_path / "qrels.txt", "-m", "mrr"
    )
    assert f"{float(mrr):.4f}" in done.out


@pytest.mark.torch
@each_way
@each_similarity
@pytest.mark.parametrize("name", ["float", "torch"])
def test_tensors_that_lie_by_column(similarity, way, name):
    with way(), back_end(name):
        check(similarity, 0, lambda x: needed("torch").from_numpy(np.asfortranarray(x)))


@each_way
@each_similarity
@pytest.mark.parametrize("pools", [None, dict.fromkeys(range(10), range(150))])
def test_a_preset_sees_the_sign_of_the_similarity_itself(similarity, way, pools):
    queries, documents, scores, truth = problem(similarity, 1)
    options = {"truth": truth, "metrics": ["recall@20", "ndcg@20"], "like": "torchmetrics"}
    wanted = rg.evaluate(rg.Scores(scores), exclude_seen=False, **options)
    with way():
        model = rg.Embeddings(queries, documents, similarity=similarity)
        assert dict(rg.evaluate(model, candidates=pools, **options)) == pytest.approx(dict(wanted))


@each_way
@pytest.mark.parametrize(
    "options", [{}, {"item_map": np.arange(90)}, {"candidates": dict.fromkeys(range(5), range(90))}]
)
def test_a_preset_in_float32_makes_no_ties_in_a_far_cluster(way, options):
    vectors = np.random.default_rng(0).normal(size=(95, 8))
    vectors[:35] = 300 + vectors[:35] / 100
    queries, documents = vectors[:5], vectors[5:]
    nearest = np.argsort(cdist(queries, documents))[:, :4]
    model, options = (
        rg.Embeddings(queries, documents, similarity="l2"),
        options | {"like": "pytrec_eval"},
    )
    with way():
        assert rg.evaluate(model, truth=nearest, metrics="recall@4", **options)["recall@4"] == 1
        assert rg.top_k(model, k=4, **options)["item"].tolist() == nearest.ravel().tolist()
