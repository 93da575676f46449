import numpy as np
import pytest

import rankgauge as rg


class World:
    """A few users with scores that tie, graded truth and train, all by text id."""

    def __init__(self, seed, n_users=12, n_items=30, levels=6, n_truth=3):
        random = np.random.default_rng(seed)
        self.users = [f"u{at}" for at in range(n_users)]
        self.items = [f"i{at}" for at in range(n_items)]
        self.scores = random.integers(levels, size=(n_users, n_items)).astype(float)
        self.train, self.truth = {}, {}
        for user in self.users:
            order = random.permutation(self.items).tolist()
            self.train[user] = order[: random.integers(3)]
            wanted = order[2 : 2 + random.integers(1, n_truth + 1)]
            self.truth[user] = {item: int(random.integers(4)) for item in wanted} | {wanted[0]: 2}
        self.model = rg.Scores(self.scores, user_ids=self.users, item_ids=self.items)
        self.inputs = {"truth": self.truth, "train": self.train}

    def scored(self, user, items):
        row = self.scores[self.users.index(user)]
        return [(item, row[self.items.index(item)]) for item in items]

    def unseen(self, user):
        return [item for item in self.items if item not in self.train[user]]

    def negatives(self, user):
        return [item for item in self.unseen(user) if item not in self.truth[user]]

    def relevant(self, user):
        return [item for item, grade in self.truth[user].items() if grade > 0]


@pytest.fixture
def make_world():
    return World


@pytest.fixture
def world():
    return World(0)


@pytest.fixture
def lists_of():
    def lists_of(table):
        lists = {}
        for user, item in zip(table["user"].tolist(), table["item"].tolist(), strict=True):
            lists.setdefault(user, []).append(item)
        return lists

    return lists_of
