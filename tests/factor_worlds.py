"""Factors that are hard to screen, and their ranking by a full sort."""

from typing import NamedTuple

import numpy as np


def _near_ties(rng, users, items):
    gap = rng.choice([1e-7, 1e-6, 1e-4, 1e-2])
    return users, items[rng.integers(0, 3, len(items))] + gap * items[::-1]


def _huge_coordinate(rng, users, items):
    items[:, 0] = rng.choice([1e3, 1e6]) * (items[:, 0] if rng.random() < 0.5 else 1)
    users[::2, 0] *= 1e4
    return users, items


def _spread(rng, *sides):
    return [side * 10 ** rng.uniform(-12, 12, (len(side), 1)) for side in sides]


def _zeros(rng, *sides):
    return [side * (rng.random((len(side), 1)) < rng.choice([0.05, 0.7])) for side in sides]


def _aligned(rng, users, items):
    """Parallel vectors have the largest sums, and neighbouring factors the largest pairs."""
    shape = np.ones(users.shape[1]) if rng.random() < 0.5 else np.arange(users.shape[1]) < 2
    return [shape * (np.sign(side[:, :1]) + side / 200) for side in (users, items)]


KINDS = {
    "plain": lambda rng, users, items: (users, items),
    "near ties": _near_ties,
    "exact ties": lambda rng, users, items: (users.round(), (items / 2).round()),
    "copies": lambda rng, users, items: (users, items[rng.integers(0, 9, len(items))]),
    "huge coordinate": _huge_coordinate,
    "spread norms": _spread,
    "zero vectors": _zeros,
    "aligned": _aligned,
    "all negative": lambda rng, users, items: (-abs(users), abs(items)),
    "underflow": lambda rng, users, items: (users * 1e-22, items * 1e-22),
    "extremes": lambda rng, users, items: (users * 1e35, items * 1e-41),
}


class World(NamedTuple):
    users: np.ndarray
    items: np.ndarray
    bias: np.ndarray | None
    scores: np.ndarray
    seen: np.ndarray  # users x items, as is the next
    relevant: np.ndarray
    k: int

    def ranking(self, user):
        """The unseen items, best first, and the lower one first in a tie."""
        order = np.argsort(-self.scores[user], kind="stable")
        return order[~self.seen[user, order]]


def world(kind, seed, width=None):
    rng = np.random.default_rng(seed)
    n_users, n_items = rng.choice([1, 7, 55], p=[0.1, 0.7, 0.2]), rng.choice([9, 128, 300, 1000])
    width = width or rng.choice([1, 2, 3, 7, 16, 33, 64, 97, 201])
    dtype = rng.choice([np.float32, np.float32, np.float64])
    sides = KINDS[kind](rng, rng.normal(size=(n_users, width)), rng.normal(size=(n_items, width)))
    users, items = (side.astype(dtype) for side in sides)
    bias = None
    if kind != "extremes" and rng.random() < 0.3:
        bias = (rng.integers(-2, 3, n_items) * rng.choice([0.125, 100])).astype(dtype)
    scores = scores_of(*with_bias(users, items, bias))
    seen = rng.random(scores.shape) < rng.choice([0, 0.05, 0.99, 1], (n_users, 1), p=_SEEN)
    k = int(rng.choice([1, 5, 10, 60, n_items + 3], p=[0.2, 0.3, 0.3, 0.1, 0.1]))
    # Most relevant items are near the cutoff, where a mistake shows.
    rank = np.argsort(np.argsort(np.where(seen, np.inf, -scores)))
    relevant = rng.random(scores.shape) < np.where(rank < 2 * k + 2, 1 / (k + 1), 1 / n_items)
    relevant[0, rng.integers(n_items)] = True
    return World(users, items, bias, scores, seen, relevant, k)


_SEEN = [0.3, 0.5, 0.15, 0.05]


def with_bias(users, items, bias):
    if bias is None:
        return users, items
    return np.column_stack([users, np.ones_like(users[:, 0])]), np.column_stack([items, bias])


def scores_of(users, items):
    """Add the products in the order that the manual gives."""
    terms = [np.outer(users[:, i], items[:, i]) for i in range(users.shape[1])]
    whole = len(terms) // 16 * 16
    s = [sum(terms[lane:whole:16]) for lane in range(16)]
    q = [(s[j] + s[j + 8]) + (s[j + 4] + s[j + 12]) for j in range(4)]
    return sum(terms[whole:], (q[0] + q[2]) + (q[1] + q[3]))
