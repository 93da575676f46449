"""One of two processes that validate together. Arguments: its rank, and a folder for both."""

import pickle
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import torch
from loops import validation
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import rankgauge as rg
from rankgauge.torch import RankingMetrics


def main(rank, folder):
    warnings.simplefilter("ignore")
    store = torch.distributed.FileStore(str(folder / "store"), 2)
    torch.distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=120)
    )
    rows = TensorDataset(*map(torch.tensor, validation()), torch.arange(23))
    loader = DataLoader(rows, 5, sampler=DistributedSampler(rows, shuffle=False))
    drawn = {"candidates": rg.Negatives(9)}
    named = {
        "named": RankingMetrics(["ndcg@10", "gini@5", "novelty@5"]),
        "drawn": RankingMetrics("ndcg@10", **drawn),
        "cases": RankingMetrics("ndcg@10", case=True, **drawn),
        "alone": RankingMetrics("ndcg@10", sync_on_compute=False),
        "each step": RankingMetrics("ndcg@10", dist_sync_on_step=True),
    }
    unnamed = {
        "unnamed": RankingMetrics("ndcg@10"),
        "unnamed, as lists": RankingMetrics("ndcg@10", no_truth="error"),
    }
    lopsided = RankingMetrics("ndcg@10")
    steps = []
    for logits, target, seen, users in loader:
        for name, metric in named.items():
            values = metric(logits, target, seen, users)
            steps += [values["ndcg_at_10"].item()] * (name == "each step")
        for metric in [*unnamed.values(), *[lopsided] * rank]:
            metric.update(logits, target, seen)
    metrics = named | unnamed | {"lopsided": lopsided}
    outcome = {name: (x.compute()["ndcg_at_10"].item(), x.result()) for name, x in metrics.items()}
    outcome["again"] = named["named"].result(), steps
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(outcome))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
