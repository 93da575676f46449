"""A baseline beside a model is measured alike, or the warning says how to make it so."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import rankgauge as rg

RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"user": np.arange(300) % 30, "item": RNG.integers(0, 40, 300)})
TEST = {user: [50 + user, user] for user in range(30)}


def warned(shape, **options):
    systems = {"popular": rg.Popular(), "model": rg.Scores(RNG.random(shape))}
    notes = rg.compare(systems, metrics="mrr", ties="average", **options).notes
    return [
        note.message for note in notes if "That alone" in note.message or "deep" in note.message
    ]


@pytest.mark.parametrize("options", [{}, {"candidates": rg.Negatives(5)}])
def test_a_split_gives_both_the_same_items(options):
    split = rg.split(LOG, by="last")
    assert warned(split.matrix().shape, truth=split, **options) == []


def test_models_that_rank_all_they_have_do_not_differ_in_depth():
    assert warned((30, 90), truth=TEST, train=LOG) == []


def test_the_advice_on_other_draws_works():
    options = {"truth": TEST, "candidates": rg.Negatives(5)}
    (message,) = warned((30, 90), train=LOG, **options)
    assert "all its columns if it is a matrix" in message
    train = csr_matrix((np.ones(300), (LOG.user, LOG.item)), (30, 90))
    assert warned((30, 90), train=train, **options) == []
