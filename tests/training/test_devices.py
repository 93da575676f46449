"""The torch back end beyond the suite of all back ends: its memory, its settings and its errors."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
from back_ends import TORCH_BACK_ENDS, back_end, check, device, everything, given_to, needed
from loops import validation

import rankgauge as rg

pytestmark = pytest.mark.torch
both = pytest.mark.parametrize("name", TORCH_BACK_ENDS)
RNG = np.random.default_rng(0)
USERS, ITEMS = (RNG.standard_normal((n, 24), np.float32) for n in (40, 600))
SCORES = USERS @ ITEMS.T
INPUTS = {
    "truth": np.argsort(-SCORES)[:, [1, 6, 30]],
    "train": np.argsort(-SCORES)[:, [0, 4, 50]],
    "catalog": range(600),
}


@pytest.fixture(scope="module")
def torch():
    return needed("torch")


@pytest.fixture(scope="module")
def devices(torch):
    return needed("rankgauge._match.backends.torch.device")


def models(name="torch"):
    users, items, scores = (given_to(name, x) for x in (USERS, ITEMS, SCORES))
    return {"factors": rg.Factors(users, items), "scores": rg.Scores(scores)}


def on(name, model, metrics=("ndcg@10", "coverage@5"), **options):
    with back_end(name):
        return everything(rg.evaluate(model, metrics=metrics, **INPUTS | options))


@pytest.mark.parametrize("kind", ["factors", "scores"])
@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ["auc", "mrr"]},
        {"padding": 7, "ties": "average", "metrics": "ndcg@10"},
        {"candidates": range(0, 600, 2)},
        {"candidates": rg.Negatives(20)},
        {"like": "pytrec_eval", "metrics": "ndcg@10"},
        {"only": [3, 9, 10]},
    ],
    ids=str,
)
def test_options_give_the_cpus_numbers(kind, options):
    expected = on("float", models("float")[kind], **options)
    assert on("torch", models()[kind], **options) == expected
    assert on("torch", models("float")[kind], device=device(), **options) == expected


@both
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int32"])
def test_logits_of_any_type_and_stride_are_counted_with_their_ties(torch, name, dtype):
    v = validation(6, 5000)
    narrow = torch.tensor(v.logits // 7, device=device()).to(getattr(torch, dtype))
    options = {"truth": v.targets, "train": v.seen, "metrics": ["mrr", "ndcg@10"], "padding": 3}
    expected = on("float", rg.Scores(narrow.double().cpu().numpy()), **options)
    assert "ties" in expected[1]
    for logits in narrow, narrow.T.contiguous().T:
        assert on(name, rg.Scores(logits), **options) == expected


@both
def test_an_accumulator_scores_where_the_logits_are(name):
    v, meter = validation(), rg.accumulator("ndcg@10")
    with back_end(name):
        for part in v.cut(slice(9)), v.cut(slice(9, None)):
            logits, truth, train = (given_to(name, x) for x in part)
            meter.update(rg.Scores(logits), truth=truth, train=train)
    assert meter.result().per_user()["ndcg@10"] == pytest.approx(v.ndcg(10))


def test_a_function_may_return_tensors_and_embeddings_may_be_tensors():
    scores = given_to("torch", SCORES)
    assert on("torch", rg.Scores(lambda rows: scores[rows])) == on("float", rg.Scores(SCORES))
    bits = [np.packbits(x > 0, axis=1) for x in (USERS, ITEMS)]
    for similarity, sides in {
        "cosine": (USERS, ITEMS),
        "l2": (USERS, ITEMS),
        "hamming": bits,
    }.items():
        tensors = rg.Embeddings(*(given_to("torch", x) for x in sides), similarity=similarity)
        assert on("torch", tensors) == on("float", rg.Embeddings(*sides, similarity=similarity))


@contextmanager
def low_precision(torch):
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast(device(), torch.bfloat16):
            yield
    finally:
        torch.set_float32_matmul_precision(before)
        torch.set_default_dtype(torch.float32)


def test_global_settings_change_no_value(torch):
    """Not every processor lowers its precision when allowed to, so the product is cut here too."""
    product = torch.Tensor.__matmul__

    def cut(a, b):
        return product(*(x.bfloat16().float() if x.dtype == torch.float32 else x for x in (a, b)))

    with low_precision(torch), patch.object(torch.Tensor, "__matmul__", cut):
        for seed in range(5, 15):
            check("near ties", seed, ["torch"])


def test_the_fused_screen_needs_its_rounding_bound():
    with back_end("triton"):
        fused = needed("rankgauge._match.backends.torch.fused")
    with patch.object(fused, "_rounding", lambda width: 0.0), pytest.raises(AssertionError):
        for seed in range(5, 15):
            check("near ties", seed, ["triton"])


def traffic(torch, name, model, **options):
    """Return the most bytes in new tensors at one time, and the most numbers sent to the host."""
    from torch.multiprocessing.reductions import StorageWeakRef
    from torch.utils._python_dispatch import TorchDispatchMode

    alive, peak, sent, to_host = {}, [0], [0], torch.Tensor.cpu

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            out = operation(*args, **kwargs or {})
            given = [x.untyped_storage().data_ptr() for x in args if torch.is_tensor(x)]
            for x in filter(torch.is_tensor, out if isinstance(out, tuple) else [out]):
                if (storage := x.untyped_storage()).data_ptr() not in given:
                    alive[StorageWeakRef(storage)] = storage.nbytes()
            for gone in [one for one in alive if one.expired()]:
                del alive[gone]
            peak.append(sum(alive.values()))
            return out

    def cpu(tensor):
        sent.append(tensor.numel())
        return to_host(tensor)

    with Watch(), patch.object(torch.Tensor, "cpu", cpu):
        on(name, model, threads=1, **options)
    return max(peak), max(sent)


@pytest.mark.parametrize(
    ("kind", "metrics"),
    [("factors", "ndcg@10"), ("factors", "mrr"), ("scores", "coverage@10"), ("ties", "ndcg@10")],
)
def test_memory_is_bounded_and_only_ranks_reach_the_host(torch, devices, kind, metrics):
    n_users, n_items, cells = 16 if kind == "ties" else 200, 2000, 1 << 14
    users, items = (torch.tensor(RNG.random((n, 4), np.float32)) for n in (n_users, n_items))
    users, items = users.to(device()), (items * 0 + 1 if kind == "ties" else items).to(device())
    model = rg.Scores(users @ items.T) if kind == "scores" else rg.Factors(users, items)
    inputs = {"truth": np.arange(n_users), "train": np.arange(n_users)[:, None] + 1}
    with patch.object(devices, "CELLS", cells):
        peak, sent = traffic(torch, "torch", model, metrics=metrics, **inputs)
    assert cells < peak <= 32 * cells + 64 * n_items  # under half of 200 users' scores
    assert 0 < sent <= 11 * n_users


@pytest.mark.parametrize("kind", ["factors", "scores"])
def test_out_of_memory_shrinks_the_batch_and_then_says_so(torch, devices, kind):
    count, refused = devices.count, []

    def within(limit):
        def limited(mask):
            if mask.numel() > limit:
                refused.append(mask.numel())
                raise torch.OutOfMemoryError("CUDA out of memory")
            return count(mask)

        return patch.object(devices, "count", limited)

    expected = on("float", models("float")[kind])
    with within(9000):
        assert on("torch", models()[kind]) == expected
    assert refused
    with within(0), pytest.raises(rg.ConfigError, match=r'out of memory.*device="cpu"'):
        on("torch", models()[kind])


@both
@pytest.mark.parametrize("metrics", ["mrr", "coverage@3"])
def test_a_nan_is_named_unless_its_item_is_not_ranked(name, metrics):
    logits = SCORES[:4].copy()
    inputs = {"truth": [[1], [2], [3], [4]], "train": [[5], [5], [6], [5]], "metrics": metrics}
    logits[2, 6] = logits[:, 0] = np.nan
    expected = on("float", rg.Scores(logits), padding=0, **inputs)
    assert on(name, rg.Scores(given_to(name, logits)), padding=0, **inputs) == expected
    for column in 9, 2:
        logits[1, column] = np.nan
        with pytest.raises(rg.InputError, match=f"NaN for user 1, item {column}"):
            on(name, rg.Scores(given_to(name, logits)), padding=0, **inputs)


def test_a_factor_that_is_not_finite_is_named():
    for side, row in ("user", 3), ("item", 77):
        users, items = (given_to("torch", x) for x in (USERS, ITEMS))
        (users if side == "user" else items)[row, 1] = np.inf
        with pytest.raises(rg.InputError, match=f"{side}_factors.* in row {row},"):
            on("torch", rg.Factors(users, items))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("cuda:99", 'cannot use the device "cuda:99": .*device="cpu"'),
        ("gpu", 'device is "gpu", and must be such as "cpu", "cuda" or "cuda:1"'),
        ("meta", 'cannot use the device "meta"'),
    ],
)
def test_a_device_that_is_not_there(torch, asked, message):
    for model in models("float").values():
        with pytest.raises(rg.ConfigError, match=message):
            rg.evaluate(model, device=asked, **INPUTS)
    with pytest.raises(rg.ConfigError, match=message):
        rg.accumulator(device=asked)


def test_a_torch_device_names_one_too(torch):
    on_cpu = rg.evaluate(models()["factors"], device=torch.device("cpu"), **INPUTS)
    assert dict(on_cpu) == dict(rg.evaluate(rg.Factors(USERS, ITEMS), **INPUTS))


def test_a_reversed_axis_of_one_factor():
    model = rg.Factors(USERS[:, :1].copy()[:, ::-1], ITEMS[:, :1].copy()[:, ::-1])
    assert on("torch", model) == on("float", model)
