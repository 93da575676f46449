"""Validation in PyTorch, beside what people write by hand. The GPU rows need one."""

import os
import sys
from functools import partial
from importlib.util import find_spec
from unittest import mock

import numpy as np

import rankgauge as rg
from benchmarks.data import scaled
from benchmarks.race import Faster, Race, Side, Unavailable

try:
    import torch
    from torchmetrics.retrieval import RetrievalNormalizedDCG

    from rankgauge.torch import RankingMetrics
except ImportError:
    torch = None

BY_HAND = "masking and topk by hand"
FLOAT32 = 1e-4  # the other side adds in float32, and may swap scores that are within its rounding


def logits(scale):
    device("cpu")
    large, small = Epoch(256, 50_000, scaled(40, scale)), Epoch(128, 4_000, scaled(200, scale))
    for epoch, target in (large, Faster(6, 20)), (small, Faster(1, 4)):
        yield epoch.race(BY_HAND, epoch.by_hand, target)
    small = Epoch(128, 4_000, scaled(48, scale))
    yield small.race("torchmetrics", small.torchmetrics, Faster(100, 400))


def gpu_logits(scale):
    epoch = Epoch(1_024, 1_000_000, scaled(40, scale), device("cuda"))
    for switch in switches():
        yield epoch.race(BY_HAND, epoch.by_hand, Faster(1.5, 4), switch)


def gpu_factors(scale):
    for n_users, n_items, width, lean, target in (
        (131_072, 1_048_576, 64, 3.2, Faster(8, 30)),
        (8_192, 8_388_608, 384, 5.2, Faster(6, 20)),
    ):
        yield from leaning(scaled(n_users, scale), n_items, width, lean, target, device("cuda"))


def leaning(n_users, n_items, width, lean, target, place):
    """Unit-length items, and users who lean towards their one relevant item and have seen 20."""
    made = {"generator": torch.Generator(place).manual_seed(0), "device": place}
    items = torch.randn(n_items, width, **made)
    items /= items.norm(dim=1, keepdim=True)
    relevant, seen = targets_and_histories(n_users, n_items, 20, made)
    users = torch.randn(n_users, width, **made) + lean * items[relevant]
    truth, train = relevant.cpu().numpy(), seen.cpu().numpy()

    def ours():
        return rg.evaluate(rg.Factors(users, items), truth=truth, train=train, metrics="ndcg@10")

    def by_hand():
        batches = zip(
            *(x.split(max(2**30 // n_items, 1)) for x in (users, relevant, seen)), strict=True
        )
        return mean(ndcg(some @ items.T, *rest) for some, *rest in batches)

    for switch in switches():
        title = (
            f"{place} factors, {n_users:,} x {n_items:,} x {width}{', Triton' * (switch == '1')}"
        )
        side = Side(partial(switched, switch, ours))
        yield Race(title, side, f"the product, {BY_HAND}", Side(by_hand), target, tolerance=FLOAT32)


class Epoch:
    """Updates with one target and 50 seen items to a row, and then the mean."""

    def __init__(self, n_rows, n_items, n_updates, place="cpu"):
        made = {"generator": torch.Generator(place).manual_seed(0), "device": place}
        self.title = f"{place} logits, {n_rows:,} x {n_items:,} per update"
        distinct = []
        for _ in range(min(n_updates, 4)):
            scores = torch.randn(n_rows, n_items, **made)
            target, seen = targets_and_histories(n_rows, n_items, 50, made)
            scores[torch.arange(n_rows), target] += 3
            distinct.append((scores, target, seen))
        self.batches = [distinct[at % len(distinct)] for at in range(n_updates)]
        self.metric = RankingMetrics("ndcg@10")  # made once, as in a training run

    def race(self, against, other, target, switch="0"):
        title, ours = (
            self.title + ", Triton" * (switch == "1"),
            partial(switched, switch, self.ours),
        )
        return Race(title, Side(ours), against, Side(other), target, tolerance=FLOAT32)

    def ours(self):
        self.metric.reset()
        for batch in self.batches:
            self.metric.update(*batch)
        return {"ndcg@10": self.metric.compute()["ndcg_at_10"].item()}

    def by_hand(self):
        return mean(ndcg(*batch) for batch in self.batches)

    def torchmetrics(self):
        metric = RetrievalNormalizedDCG(top_k=10)
        for at, (scores, target, seen) in enumerate(self.batches):
            users = torch.arange(len(scores))[:, None].expand_as(scores) + at * len(scores)
            marks = torch.zeros_like(scores, dtype=torch.bool).scatter_(1, target[:, None], True)
            metric.update(scores.scatter(1, seen, -1e9), marks, users)
        return {"ndcg@10": metric.compute().item()}


def targets_and_histories(n_rows, n_items, n_seen, made):
    target = torch.randint(n_items, (n_rows,), **made)
    return target, (target[:, None] + torch.randint(1, n_items, (n_rows, n_seen), **made)) % n_items


def ndcg(scores, target, seen):
    """Each row's. It masks in place, which spares it a copy."""
    hits = scores.scatter_(1, seen, -np.inf).topk(10).indices == target[:, None]
    return (hits / torch.arange(2, 12, device=scores.device).log2()).sum(1)


def mean(values):
    return {"ndcg@10": torch.cat(list(values)).mean().item()}


def device(name):
    if torch is None:
        raise Unavailable("needs PyTorch and torchmetrics: run `make bench`")
    if name == "cuda" and not torch.cuda.is_available():
        raise Unavailable("needs a GPU, and a CUDA build of PyTorch")
    if name == "cuda":
        print(f"The GPU is {torch.cuda.get_device_name()}.", file=sys.stderr)
    return name


def switches():
    return ["0", "1"] if find_spec("triton") else ["0"]


def switched(switch, job):
    with mock.patch.dict(os.environ, RANKGAUGE_TRITON=switch):
        return job()
