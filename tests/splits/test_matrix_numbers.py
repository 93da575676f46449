"""Lists in the numbers of a split's matrix are refused, with advice that gives the right number."""

import numpy as np
import pandas as pd
import pytest
from command import rankgauge

import rankgauge as rg


def made(user=lambda ids: ids + 1, item=lambda ids: ids + 1):
    """A split, and a model that knows what is in test. Ids count from 1, as in MovieLens."""
    rng = np.random.default_rng(0)
    items = rng.permuted(np.tile(np.arange(40), (60, 1)), axis=1)[:, :8]
    log = pd.DataFrame({"user": np.repeat(np.arange(60), 8), "item": items.ravel()})
    split = rg.split(log.assign(user=user(log.user), item=item(log.item)), by="last")
    scores = rng.random((60, 40)) - 9 * split.matrix().toarray()
    rows = pd.Index(split.user_ids).get_indexer(split.test.user)
    scores[rows, pd.Index(split.item_ids).get_indexer(split.test.item)] += 0.5
    columns = np.argsort(-scores)[:, :5]
    return split, columns, mrr(rg.Scores(scores), split)


def mrr(rankings, truth, **options):
    return rg.evaluate(rankings, truth=truth, metrics="mrr@5", **options)["mrr@5"]


def as_text(ids):
    return "x" + ids.astype(str)


@pytest.mark.parametrize("item", [lambda x: x + 1, lambda x: x * 3, lambda x: x + 900, as_text])
def test_columns_are_refused_and_the_advice_works(item):
    split, columns, right = made(item=item)
    with pytest.raises(rg.InputError, match=r"have no users.*users=split\.user_ids"):
        mrr((columns, np.zeros(columns.shape)), split)
    with pytest.raises(rg.InputError, match=r"look like column numbers.*split\.item_ids\[columns"):
        mrr(columns, split, users=split.user_ids)
    ids = np.where(columns < 0, None, split.item_ids[columns])
    assert mrr(ids, split, users=split.user_ids) == right > 0.4


@pytest.mark.parametrize("user", [lambda x: x + 1, as_text])
def test_row_numbers_as_keys_are_refused(user):
    split, columns, right = made(user=user)
    with pytest.raises(rg.InputError, match=r"split\.user_ids\[rows\]"):
        mrr(dict(enumerate(split.item_ids[columns])), split)
    assert mrr(dict(zip(split.user_ids, split.item_ids[columns], strict=True)), split) == right


def test_some_row_numbers_warn():
    split, columns, _ = made()
    with pytest.warns(rg.DataWarning, match="look like row numbers"):
        mrr(dict(enumerate(split.item_ids[columns[:30]])), split)


def test_batches_without_users_are_refused():
    split, columns, _ = made()
    with pytest.raises(rg.InputError, match="have no users"):
        rg.Evaluator(truth=split).accumulator().update(split.item_ids[columns[:30]])


def test_ids_that_are_the_numbers_need_nothing():
    split, columns, right = made(user=lambda x: x, item=lambda x: x)
    assert mrr(columns, split) == right


def test_small_ids_stay_quiet():
    split, columns, _ = made()
    ids = split.item_ids[columns]
    lists = {user: row[row < 40] for user, row in zip(split.user_ids, ids, strict=True)}
    assert mrr(lists, split) == mrr(lists, split.test, train=split.train)


def test_the_commands_advice_works(tmp_path):
    split, columns, right = made()
    split.save(folder := tmp_path / "split")
    np.save(lists := tmp_path / "lists.npy", split.item_ids[columns])
    arguments = "evaluate", lists, "--truth", folder, "-m", "mrr@5"
    assert "--users FOLDER/users.csv" in rankgauge(*arguments).err
    assert f"{right:.4f}" in rankgauge(*arguments, "--users", folder / "users.csv").out


def test_a_model_of_the_matrix_warns_beside_the_two_sides():
    split, _, _ = made(user=lambda x: x)
    model = rg.Scores(split.matrix().toarray())
    assert "doubtful_ids" not in rg.evaluate(model, truth=split).notes
    assert rg.evaluate(model, truth=split.test, train=split.train).notes["doubtful_ids"].warns
