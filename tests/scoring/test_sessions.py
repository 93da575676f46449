"""case=: several lists for one user. The reference makes a user of each case."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import rankgauge as rg

METRICS = ["ndcg@3", "recall@5", "mrr", "precision@2"]
pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.DataWarning")


@pytest.fixture(scope="module")
def world():
    """Sessions are numbered within a user, so that a session's id alone tells nothing."""
    rng = np.random.default_rng(0)
    keys = [(user, session) for user in range(12) for session in range(1 + user % 4)]
    lists = {key: rng.permutation(20)[:6].tolist() for key in keys[1:]}
    truth = {key: rng.permutation(20)[:2].tolist() for key in keys}
    train = {user: rng.permutation(20)[:4].tolist() for user in range(12)}
    return lists, truth, train


def long(rows, ranked=False):
    cells = [(*key, item, at + 1) for key, items in rows.items() for at, item in enumerate(items)]
    table = pd.DataFrame(cells, columns=["user_id", "session_id", "item_id", "rank"])
    return table if ranked else table.drop(columns="rank")


def wide(rows):
    cells = [(*key, items) for key, items in rows.items()]
    return pd.DataFrame(cells, columns=["user_id", "session_id", "items"])


def flat(rows):
    return {f"{user}/{session}": items for (user, session), items in rows.items()}


def by_case(result, metric):
    table = result.per_user()
    return dict(zip(map("{}/{}".format, table["user"], table["case"]), table[metric], strict=True))


def agree(result, reference):
    assert dict(result) == pytest.approx(dict(reference), abs=1e-12)
    table = reference.per_user()
    assert by_case(result, "mrr") == dict(zip(table["user"], table["mrr"], strict=True))


FORMS = {
    "pandas": lambda table, _: table,
    "shuffled": lambda table, _: table.sample(frac=1, random_state=0),
    "polars": lambda table, _: pl.DataFrame(table.to_dict("list")),
    "records": lambda table, _: table.to_dict("records"),
    "csv": lambda table, path: table.to_csv(path, index=False) or path,
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True) or path,
    "parquet": lambda table, path: table.to_parquet(path) or path,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", ["long", "wide"])
def test_a_column_of_cases_in_every_form(world, form, shape, tmp_path):
    lists, truth, train = world
    tables = (long(lists, True), long(truth)) if shape == "long" else (wide(lists), wide(truth))
    given = [FORMS[form](table, tmp_path / str(at)) for at, table in enumerate(tables)]
    metrics = [*METRICS, "novelty@3"]
    result = rg.evaluate(given[0], truth=given[1], train=train, case="session_id", metrics=metrics)
    reference = rg.evaluate(flat(lists), truth=flat(truth), metrics=METRICS)
    assert {key: result[key] for key in METRICS} == pytest.approx(dict(reference))
    assert by_case(result, "mrr") == dict(
        zip(*map(reference.per_user().get, ["user", "mrr"]), strict=True)
    )
    seen = sum(item in train[user] for (user, _), items in lists.items() for item in items)
    assert result.notes["seen_recommended"].count == seen
    assert "1 of 30 cases" in result.notes["no_ranking"].message
    assert 'user "0", case "0"' in result.notes["no_ranking"].message
    assert "case=session_id" in result.inputs["rankings"]
    assert "unused_column" not in result.notes


def test_users_and_cases_come_back_as_they_were_given(world):
    lists, truth, _ = world
    rankings, truth = (
        one.assign(session_id="s" + one.session_id.astype(str))
        for one in (long(lists, True), long(truth))
    )
    table = rg.evaluate(rankings, truth=truth, case="session_id", metrics="mrr").per_user()
    assert list(table) == ["user", "case", "mrr"]
    assert table["user"].dtype == np.int64
    assert table["user"][:3].tolist() == [0, 1, 1]
    assert table["case"][:3].tolist() == ["s0", "s0", "s1"]


def test_rows_as_cases(world):
    lists, truth, train = world
    keys = list(lists)
    options = {"case": True, "users": [f"u{user}" for user, _ in keys], "metrics": METRICS}
    rows, labels = [lists[key] for key in keys], [truth[key] for key in keys]
    history = {f"u{user}": items for user, items in train.items()}
    result = rg.evaluate(np.array(rows), truth=labels, train=history, **options)
    assert dict(result) == dict(rg.evaluate(rows, truth=labels, metrics=METRICS))
    assert result.per_user()["case"].tolist() == list(range(len(keys)))
    assert result.users.tolist() == options["users"]

    # A history for each row can only be the row's, where the users are not row numbers.
    each = rg.evaluate(rows, truth=labels, train=[train[user] for user, _ in keys], **options)
    assert each.notes["seen_recommended"] == result.notes["seen_recommended"]

    accumulator = rg.Evaluator(truth=labels, **options).accumulator()
    accumulator.update(rows[:7])
    accumulator.update(rows[7:])
    assert accumulator.result().per_user() == result.per_user()
    late = rg.Evaluator(truth=labels, case=True, metrics=METRICS)
    assert late.evaluate(rows, users=options["users"]).per_user() == result.per_user()
    assert (
        rg.explain(rows, truth=labels, metric="mrr", case=True, users=options["users"])["rankgauge"]
        == result["mrr"]
    )


def test_rows_as_cases_against_each_users_truth():
    truth = {"ann": ["a"], "bob": ["b"], "cy": ["c"]}
    rows = [["a"], ["x", "a"], ["b"]]
    result = rg.evaluate(rows, truth=truth, case=True, users=["ann", "ann", "bob"], metrics="mrr")
    assert by_case(result, "mrr") == {"ann/0": 1, "ann/1": 0.5, "bob/2": 1, "cy/3": 0}


def test_a_train_that_may_be_the_users_or_the_rows_warns():
    options = {"truth": [[1], [2], [3]], "case": True, "users": [0, 0, 1], "metrics": "mrr"}
    model = rg.Scores(np.tile([4.0, 3, 2, 1], (3, 1)))
    with pytest.warns(rg.DataWarning, match="one for each case"):
        result = rg.evaluate(model, train=[[0], [1], [2]], **options)
    assert result.per_user()["mrr"].tolist() == [1, 1 / 2, 1 / 3]
    assert "case_rows" not in rg.evaluate(model, train={0: [0], 1: [1]}, **options).notes


@pytest.mark.parametrize("kind", ["factors", "scores", "function"])
@pytest.mark.parametrize("metrics", [METRICS, ["ndcg@3", "coverage@3", "mrr@4"]])
def test_a_users_model_ranks_for_each_of_their_cases(world, kind, metrics):
    _, truth, train = world
    rng = np.random.default_rng(1)
    users, items = (
        rng.integers(-2, 3, (12, 3)).astype(float),
        rng.integers(-2, 3, (20, 3)).astype(float),
    )
    scores = users @ items.T
    model = {
        "factors": rg.Factors(users, items),
        "scores": rg.Scores(scores),
        "function": rg.Scores(lambda rows: scores[rows]),
    }[kind]
    matrix = scipy.sparse.csr_matrix([np.isin(range(20), train[user]) for user in range(12)])
    options = {
        "metrics": metrics,
        "catalog": range(20),
        "ties": "average" if metrics is METRICS else "id",
    }
    result = rg.evaluate(model, truth=long(truth), train=matrix, case="session_id", **options)
    owners = [user for user, _ in truth]
    each = rg.Scores(scores[owners], user_ids=list(flat(truth)))
    reference = rg.evaluate(
        each, truth=flat(truth), train=flat({key: train[key[0]] for key in truth}), **options
    )
    assert dict(result) == pytest.approx(dict(reference), abs=1e-12)


def test_only_segments_and_pools_go_by_the_user(world):
    lists, truth, train = world
    options = {"truth": long(truth), "case": "session_id", "metrics": METRICS}
    result = rg.evaluate(long(lists, True), **options)
    some = rg.evaluate(long(lists, True), only=[2, 3], **options)
    assert some.users.tolist() == [2] * 3 + [3] * 4
    assert "unknown_only" not in some.notes
    assert dict(result.by(lambda user: user in (2, 3))[True]) == dict(some)
    rest = rg.evaluate(long(lists, True), only=sorted(set(train) - {2, 3}), **options)
    assert dict(rg.Result.concat([some, rest])) == dict(result)

    model = rg.Scores(np.ones((12, 20)))
    pools = {user: truth[user, 0] for user in train}
    first = rg.evaluate(model, candidates=pools, exclude_seen=False, **options).per_user()
    assert (first["precision@2"][first["case"] == 0] == 1).all()
    assert (
        rg.evaluate(model, candidates=long(truth), exclude_seen=False, **options)["precision@2"]
        == 1
    )


def test_cases_and_the_protocol_are_saved(world, tmp_path):
    lists, truth, train = world
    result = rg.evaluate(long(lists, True), truth=long(truth), train=train, case="session_id")
    result.save(tmp_path / "r")
    for again in rg.Result.load(tmp_path / "r"), pickle.loads(pickle.dumps(result)):
        assert again.per_user() == result.per_user()
        assert again._per_user.protocol == dict(result._per_user.protocol) != {}


def test_the_advice_on_a_second_key_leads_to_the_right_value(world):
    lists, truth, _ = world
    merged = rg.evaluate(long(lists, True), truth=long(truth), metrics=METRICS)
    assert 'case="session_id"' in merged.notes["unused_column"].message
    followed = rg.evaluate(long(lists, True), truth=long(truth), case="session_id", metrics=METRICS)
    agree(followed, rg.evaluate(flat(lists), truth=flat(truth), metrics=METRICS))


def test_bad_cases(world):
    lists, truth, _ = world
    rankings, truth = long(lists, True), long(truth)
    blank = rankings.assign(session_id=rankings.session_id.where(rankings.index != 4))
    for given, options, message in [
        (rankings, {"truth": truth, "case": "visit"}, 'no column "visit"'),
        (rankings.drop(columns="session_id"), {"truth": truth, "case": "session_id"}, "no column"),
        (blank, {"truth": truth, "case": "session_id"}, "row 4"),
        ({1: [2]}, {"truth": truth, "case": "session_id"}, "rankings is not a table"),
        (rankings, {"truth": {1: [2]}, "case": "session_id"}, "truth is not a table"),
        ([[1]], {"truth": [[1]], "case": True}, "users="),
        ([[1]], {"truth": [[1]], "case": 3}, "a column's name"),
        ([[1], [2]], {"truth": [[1]], "case": True, "users": [1, 1]}, "equally long"),
        ({1: [1]}, {"truth": [[1]], "case": True, "users": [1]}, "names its own"),
        ([[1]], {"truth": [[1]], "case": True, "users": ["a\x1fb"]}, "control code"),
    ]:
        with pytest.raises(rg.Error, match=message):
            rg.evaluate(given, **options)
