"""implicit's `ranking_metrics_at_k`."""

import numpy as np
import pytest
from peers.sample import CUTOFFS, assert_agrees, every_seed, factors_and_train, sample, tool
from scipy.sparse import csr_matrix


class ReadyLists:
    """A model that returns given lists, padded with -1 as implicit's own models pad."""

    def __init__(self, lists):
        self.lists = lists

    def recommend(self, users, user_items, N):
        rows = [(self.lists.get(user, []) + [-1] * N)[:N] for user in users]
        return np.array(rows, np.int32), None


def means(model, train, truth):
    at_k = tool("implicit.evaluation").ranking_metrics_at_k
    found = {k: at_k(model, train, truth, K=k, show_progress=False) for k in CUTOFFS}
    return {f"{name}@{k}": found[k][name] for name in ("precision", "map", "ndcg") for k in found}


@every_seed
def test_ready_lists(seed):
    data = sample(seed)
    truth = data.truth_matrix()
    theirs = means(ReadyLists(data.lists()), csr_matrix(truth.shape), truth)
    assert_agrees(theirs, data.lists(), truth, like="implicit")


@every_seed
@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
def test_a_model_over_its_catalogue(seed):
    truth = sample(seed).truth_matrix()
    users, items, train = factors_and_train(seed, truth)
    model = tool("implicit.cpu.als").AlternatingLeastSquares(users.shape[1])
    model.user_factors, model.item_factors = users.astype(np.float32), items.astype(np.float32)
    assert_agrees(means(model, train, truth), model, truth, like="implicit", train=train)
