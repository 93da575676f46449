"""`rankgauge.torch.RankingMetrics`, with real PyTorch, torchmetrics and Lightning."""

import doctest
import gc
import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from back_ends import needed
from loops import parts, validation, whole_of
from support import ROOT

import rankgauge as rg

pytestmark = pytest.mark.torch
V = validation()
N, WIDTH = V.logits.shape
NDCG = V.ndcg(10)


@pytest.fixture(scope="module")
def torch():
    return needed("torch")


@pytest.fixture(scope="module")
def RankingMetrics():
    needed("torchmetrics")
    return needed("rankgauge.torch").RankingMetrics


@pytest.fixture
def batches(torch):
    return [[*map(torch.tensor, V.cut(rows))] for rows in parts(N)]


def numbers(values):
    return {name: value.item() for name, value in values.items()}


def test_the_example_in_its_docstring(RankingMetrics):
    assert doctest.testmod(sys.modules[RankingMetrics.__module__]) == (0, 3)


def test_each_step_has_its_own_value_and_compute_that_of_all(RankingMetrics, batches):
    metric = RankingMetrics("ndcg@10")
    assert isinstance(metric, needed("torchmetrics").Metric)
    for _ in range(2):
        for rows, batch in zip(parts(N), batches, strict=True):
            assert numbers(metric(*batch)) == {"ndcg_at_10": pytest.approx(NDCG[rows].mean())}
        assert numbers(metric.compute()) == {"ndcg_at_10": pytest.approx(NDCG.mean())}
        assert metric.result().per_user()["ndcg@10"] == pytest.approx(NDCG)
        metric.reset()
    assert metric(batches[0][0], [[]])["ndcg_at_10"].isnan()


def test_without_seen_it_agrees_with_torchmetrics(torch, RankingMetrics):
    logits, marks = torch.tensor(V.logits) + 1, torch.tensor(V.logits % 7 == V.targets[:, None] % 7)
    theirs = needed("torchmetrics.retrieval").RetrievalNormalizedDCG(top_k=10)
    theirs.update(logits, marks, torch.arange(N)[:, None].expand(N, WIDTH))
    for target in (
        marks,
        marks.long(),
        marks.half(),
        marks.to_sparse(),
        marks.float().to_sparse_csr(),
    ):
        ours = RankingMetrics("ndcg@10")(logits, target)["ndcg_at_10"]
        assert ours.item() == pytest.approx(theirs.compute().item())


def test_seen_may_be_ragged_or_left_out_of_a_batch(torch, RankingMetrics):
    logits, target, seen = map(torch.tensor, V)
    rows = [row[row >= 0] for row in seen]
    for form in (
        rows,
        tuple(rows),
        torch.nested.nested_tensor(rows, layout=torch.jagged),
        seen.int(),
    ):
        value = RankingMetrics("ndcg@10")(logits, target[:, None], form)["ndcg_at_10"]
        assert value.item() == pytest.approx(NDCG.mean())
    metric = RankingMetrics("ndcg@10")
    metric.update(logits, target)
    metric.update(logits, target, seen)
    unmasked = V._replace(seen=V.seen[:, :0]).ndcg(10)
    assert metric.result().per_user()["ndcg@10"] == pytest.approx([*unmasked, *NDCG])


KINDS = {
    "float16": lambda x: x.half(),
    "bfloat16": lambda x: x.bfloat16(),
    "float64": lambda x: x.double(),
    "integers": lambda x: x.long(),
    "gradients": lambda x: x.requires_grad_() * 2,
    "transposed": lambda x: x.T.contiguous().T,
    "every other": lambda x: x.repeat_interleave(2, 1)[:, ::2],
    "last step": lambda x: x[:, None].repeat(1, 3, 1)[:, -1].half(),
    "negated view": lambda x: (-x * 1j).conj().imag,
}


@pytest.mark.parametrize("options", [{}, {"no_truth": "error"}], ids=["ranked", "scored"])
@pytest.mark.parametrize("kind", KINDS)
def test_tensors_are_neither_written_in_nor_kept(torch, RankingMetrics, kind, options):
    metric = RankingMetrics(["ndcg@10", "coverage@3"], catalog=range(WIDTH), **options)
    logits, *rest = (torch.tensor(x) for x in (*V, np.arange(N)))
    tensors = [KINDS[kind](logits), *rest]
    copies, versions = [x.clone().detach() for x in tensors], [x._version for x in tensors]
    metric.update(*tensors)
    assert all(map(torch.equal, tensors, copies)) and [x._version for x in tensors] == versions
    alive = [weakref.ref(x.untyped_storage()) for x in tensors]
    gc.disable()  # a cycle would hold a GPU's memory until the next collection
    try:
        del logits, rest, tensors
        assert [one() for one in alive] == [None] * 4
    finally:
        gc.enable()
    assert metric.result().per_user()["ndcg@10"] == pytest.approx(NDCG)


def test_factors_stand_in_for_logits(torch, RankingMetrics, batches):
    metric, items = RankingMetrics("ndcg@10"), torch.nn.Parameter(torch.eye(WIDTH))
    for hidden, target, seen in batches:
        metric.update(rg.Factors(hidden, items), target, seen)
    assert metric.result().per_user()["ndcg@10"] == pytest.approx(NDCG)


def test_in_a_collection_each_keeps_its_own_options(RankingMetrics, batches):
    torchmetrics = needed("torchmetrics")
    members = {
        "masked": RankingMetrics("ndcg@10"),
        "unmasked": RankingMetrics("ndcg@9", exclude_seen=False),
        "accuracy": torchmetrics.Accuracy("multiclass", num_classes=WIDTH),
    }
    collection = torchmetrics.MetricCollection(members).clone(prefix="val/")
    for logits, target, seen in batches:
        collection.update(logits, target, seen=seen)
    assert numbers(collection.compute()) == {
        "val/ndcg_at_10": pytest.approx(NDCG.mean()),
        "val/ndcg_at_9": pytest.approx(V._replace(seen=V.seen[:, :0]).ndcg(9).mean()),
        "val/accuracy": pytest.approx((V.logits.argmax(1) == V.targets).mean()),
    }


def test_it_is_copied_moved_and_merged_like_any_metric(torch, RankingMetrics, batches):
    first, second = (RankingMetrics("ndcg@10", compute_on_cpu=True) for _ in range(2))
    for at, batch in enumerate(batches):
        (first if at < 2 else second).update(*batch)
    assert first.state_dict() == {}
    second = pickle.loads(pickle.dumps(second.clone().to("cpu", torch.float64)))
    second.merge_state(first)
    assert second.result().per_user()["ndcg@10"] == pytest.approx(NDCG)


def test_bad_input_names_the_row_and_leaves_the_totals(torch, RankingMetrics, batches):
    metric, (logits, target, seen) = RankingMetrics("ndcg@10"), batches[1]
    metric.update(logits, target, seen)
    nan, far = logits.half(), target.clone()
    nan[3], far[4] = np.nan, WIDTH
    for arguments, message in (
        ((nan, target, seen), "logits, row 3: the score of item . is NaN"),
        ((logits, far, seen), "target, row 4: the item 40 is not a column"),
        ((logits, target, seen[:5]), "logits has 7 rows and seen has 5, so row 5"),
        ((logits[None], target), r"logits has the shape \(1, 7, 40\)"),
        ((logits, target.to("meta")), 'logits is on the device "cpu", and target on "meta"'),
        ((logits.to("meta"), target.numpy()), 'on the device "meta", where a tensor has no values'),
        ((logits, logits[:, :30] > 20), "target"),
        ((logits, target / 2 + 0.25), "target, row 0"),
    ):
        for call in metric.update, metric:
            with pytest.raises(rg.InputError, match=message):
                call(*arguments)
    assert metric.result().per_user()["ndcg@10"] == pytest.approx(NDCG[1:8])


def test_a_repeated_user_counts_once_unless_their_target_differs(torch, RankingMetrics, batches):
    metric, (logits, target, seen) = RankingMetrics("ndcg@10"), batches[1]
    for _ in range(2):
        metric.update(logits, target, seen, users=[*"abcdefg"])
    assert metric.result().per_user()["ndcg@10"] == pytest.approx(NDCG[1:8])
    metric.update(logits[:1], (target[:1] + 1) % WIDTH, users=["a"])
    with pytest.raises(rg.InputError, match=r'"a" came twice, with another target.*case=True'):
        metric.compute()
    with pytest.raises(rg.ConfigError, match="Pass users= to update"):
        RankingMetrics(train=V.seen).update(logits, target)


@pytest.mark.filterwarnings("ignore")
def test_in_a_lightning_loop(torch, RankingMetrics, tmp_path):
    lightning, logged = needed("lightning"), []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.scale = torch.nn.Parameter(torch.ones(()))
            self.ranking = RankingMetrics(["ndcg@10", "recall@5"])

        def training_step(self, batch):
            return self.scale * 0

        def validation_step(self, batch):
            logits, target, seen = batch
            self.ranking.update(logits * self.scale, target, seen)

        def on_validation_epoch_end(self):
            self.log_dict(self.ranking.compute())
            logged.append(len(self.ranking.result().users))
            self.ranking.reset()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*map(torch.tensor, V)), 5)
    best = lightning.pytorch.callbacks.ModelCheckpoint(monitor="ndcg_at_10", mode="max")
    trainer = lightning.Trainer(
        accelerator="cpu",
        precision="bf16-mixed",
        max_epochs=2,
        callbacks=[best],
        default_root_dir=tmp_path,
        enable_progress_bar=False,
    )
    trainer.fit(Model(), loader, loader)
    assert logged == [10, N, N]  # the first is Lightning's sanity check
    assert best.best_model_score.item() == pytest.approx(NDCG.mean())
    Model.load_from_checkpoint(best.best_model_path)


def test_across_two_processes_whose_sampler_repeats_a_user(RankingMetrics, tmp_path):
    script = Path(__file__).with_name("two_processes.py")
    paths = os.pathsep.join([str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])])
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"PYTHONPATH": paths, "GLOO_SOCKET_IFNAME": loopback}
    processes = [
        subprocess.Popen([sys.executable, script, rank, tmp_path], env=environment) for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    order = [*range(0, N, 2), *range(1, N, 2)]
    truth, train = (dict(zip(order, x[order].reshape(N, -1).tolist(), strict=True)) for x in V[1:])
    inputs = {"truth": truth, "train": train}
    single = rg.evaluate(rg.Scores(V.logits), metrics=["ndcg@10", "gini@5", "novelty@5"], **inputs)
    drawn = rg.evaluate(
        rg.Scores(V.logits), metrics="ndcg@10", candidates=rg.Negatives(9), **inputs
    )
    for rank in 0, 1:
        outcome = pickle.loads((tmp_path / f"{rank}.pickle").read_bytes())
        again, steps = outcome.pop("again")
        assert whole_of(again) == whole_of(outcome["named"][1]) == whole_of(single)
        assert steps[:2] == pytest.approx([NDCG[:10].mean(), NDCG[10:20].mean()])
        assert whole_of(outcome["drawn"][1])[::4] == whole_of(drawn)[::4]
        by_rank, of_drawn = [NDCG[::2], NDCG[[*range(1, N, 2), 0]]], drawn.per_user()["ndcg@10"]
        for name, values in {
            "named": NDCG[order],
            "cases": [*of_drawn, of_drawn[0]],
            "unnamed": np.concatenate(by_rank),
            "unnamed, as lists": np.concatenate(by_rank),
            "alone": by_rank[rank],
            "lopsided": by_rank[1],
        }.items():
            mean, result = outcome[name]
            assert mean == pytest.approx(np.mean(values)), name
            assert result.per_user()["ndcg@10"] == pytest.approx(values), name


def test_importing_the_package_does_not_import_torch():
    code = (
        "import sys, rankgauge as rg; meter = rg.accumulator(device='cpu');"
        "meter.update(rg.Scores([[1, 2]]), truth=[[0]], train=[[1]]); meter.result().flat();"
        "assert 'torch' not in sys.modules; sys.modules['torch'] = None; import rankgauge.torch"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'ImportError: rankgauge.torch needs the "torch" extra' in done.stderr


@pytest.mark.parametrize("options", [{"only": [3]}, {"train": {3: [0]}}])
def test_a_step_need_have_no_user_of_the_other_inputs(torch, RankingMetrics, options):
    metric, logits = RankingMetrics("mrr", **options), torch.tensor([[0.1, 0.9, 0.5]])
    first = metric(logits, torch.tensor([2]), users=[7])["mrr"].item()
    assert np.isnan(first) if "only" in options else first == 0.5
    assert metric(logits, torch.tensor([2]), users=[3])["mrr"] == metric.compute()["mrr"] == 0.5


def test_flat_scores_in_groups_of_one_size(torch, RankingMetrics):
    metric = RankingMetrics("mrr", group_sizes=2)
    metric.update(torch.tensor([0.9, 0.1, 0.8, 0.3]), torch.tensor([1, 0, 0, 1]))
    assert metric.compute()["mrr"] == 0.75
