"""Seeded data on which tools' rules come apart, and the check that we follow one tool's."""

import importlib
import importlib.util
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from support import require

import rankgauge as rg

USERS, ITEMS = 150, 40  # ids of one and two digits sort differently as numbers and as text
CUTOFFS = (1, 3, 10, 30)  # the last is longer than any list
every_seed = pytest.mark.parametrize("seed", range(3))


def tool(module):
    """Import another tool. One that is installed but broken is a failure, not a skip."""
    package = module.partition(".")[0]
    require(importlib.util.find_spec(package), f"needs {package}: run `make test-peers`")
    return importlib.import_module(module)


@dataclass(frozen=True)
class Sample:
    run: dict[int, dict[int, float]]
    qrels: dict[int, dict[int, int]]

    def lists(self):
        return {user: sorted(row, key=row.get, reverse=True) for user, row in self.run.items()}

    def as_text(self):
        return tuple(
            {str(user): {str(item): row[item] for item in row} for user, row in rows.items()}
            for rows in (self.run, self.qrels)
        )

    def tables(self):
        """Rankings and truth as long tables, in which users' rows are mixed."""
        return tuple(
            pd.DataFrame(_triples(rows), columns=["user_id", "item_id", column]).sample(
                frac=1, random_state=0, ignore_index=True
            )
            for rows, column in ((self.run, "score"), (self.qrels, "relevance"))
        )

    def truth_matrix(self):
        """Grades of 0 stay, as stored zeros."""
        users, items, grades = zip(*_triples(self.qrels), strict=True)
        return csr_matrix((np.array(grades, float), (users, items)), shape=(USERS, ITEMS))

    def score_matrix(self, unlisted=-np.inf):
        scores = np.full((USERS, ITEMS), unlisted)
        for user, item, score in _triples(self.run):
            scores[user, item] = score
        return scores


def _triples(rows):
    return [(user, item, value) for user, row in rows.items() for item, value in row.items()]


def sample(seed, *, grades=(0, 1, 2, 3), longest=25):
    """Lists of any length up to `longest`, in no order and with many ties.

    Of every ten users, one has no list, one has no truth, and one has only the lowest grade.
    Some scores differ in float64 and tie in float32.
    """
    random = np.random.default_rng(seed)

    def some_items(most):
        return random.permutation(ITEMS)[: random.integers(1, most + 1)].tolist()

    def score():
        return float(random.integers(1, 8) + 1e-10 * random.integers(2))

    run, qrels = {}, {}
    for user in range(USERS):
        if user % 10 != 1:
            run[user] = {item: score() for item in some_items(longest)}
        if user % 10 != 2:
            choices = [min(grades)] if user % 10 == 3 else grades
            qrels[user] = {item: int(random.choice(choices)) for item in some_items(16)}
    return Sample(run, qrels)


def factors_and_train(seed, truth):
    """Factors whose scores never tie, and past items that are not in the truth."""
    random = np.random.default_rng(seed)
    seen = random.random(truth.shape) < 0.1
    entries = truth.tocoo()
    seen[entries.row, entries.col] = False
    users, items = (random.standard_normal((count, 5)) for count in truth.shape)
    return users, items, csr_matrix(seen, dtype=float)


def assert_agrees(theirs, rankings, truth, *, like, tolerance=1e-9, **options):
    """`theirs` holds the tool's means under our names for the metrics."""
    assert any(value > 0 for value in theirs.values()), "agreement on zeros would prove nothing"
    ours = rg.evaluate(rankings, truth=truth, metrics=list(theirs), like=like, **options)
    differences = [
        f"{name}: ours {ours[name]}, theirs {value}"
        for name, value in theirs.items()
        if not abs(ours[name] - value) <= tolerance
    ]
    assert not differences, "\n".join(differences)
