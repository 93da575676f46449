"""`rg.accumulator`: any split into batches gives what a single call gives."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest
from loops import parts, validation, whole_of
from scipy.sparse import csr_matrix

import rankgauge as rg

METRICS = ["ndcg@10", "recall@3", "mrr"]
V = validation(ties=True)
N, WIDTH = V.logits.shape
RNG = np.random.default_rng(1)
SEVERAL = np.where(RNG.random((N, 4)) < 0.6, RNG.integers(1, WIDTH, (N, 4)), -1)
GRADED = csr_matrix(RNG.integers(0, 4, (N, WIDTH)) * (RNG.random((N, WIDTH)) < 0.2))
LISTS = np.argsort(-V.logits)[:, :10]


def ragged(array):
    return [row[row >= 0].tolist() for row in array]


def marks(array):
    return np.array([np.isin(np.arange(WIDTH), row) for row in array])


def fed(rankings, truth, train=None, users=None, metrics=METRICS, **options):
    """`rankings` gives those of some rows."""
    meter = rg.accumulator(metrics, **options)
    for rows in parts(N):
        more = {"train": train, "users": users}
        more = {name: x[rows] for name, x in more.items() if x is not None}
        meter.update(rankings(rows), truth=truth[rows], **more)
    return meter.result()


def scores(rows):
    return rg.Scores(V.logits[rows])


def factors(rows):
    return rg.Factors(V.logits[rows], np.eye(WIDTH, dtype=np.float32))


def test_the_values_are_those_of_a_plain_loop():
    v, meter = validation(), rg.accumulator("ndcg@10")
    for part in map(v.cut, parts(N)):
        meter.update(rg.Scores(part.logits), truth=part.targets, train=part.seen)
    assert meter.result().per_user()["ndcg@10"] == pytest.approx(v.ndcg(10))
    assert meter.result().users.tolist() == list(range(N))


@pytest.mark.parametrize("rankings", [scores, factors, LISTS.__getitem__])
@pytest.mark.parametrize(
    ("truth", "train"),
    [
        (V.targets, V.seen),
        (SEVERAL, csr_matrix(marks(V.seen))),
        (ragged(SEVERAL), ragged(V.seen)),
        (GRADED, [set(row) for row in ragged(V.seen)]),
    ],
)
def test_every_form_gives_all_that_a_single_call_does(rankings, truth, train):
    single = rg.evaluate(rankings(slice(N)), truth=truth, train=train, metrics=METRICS)
    assert whole_of(fed(rankings, truth, train)) == whole_of(single)


@pytest.mark.parametrize(
    "options",
    [
        {"ties": "average"},
        {"ties": "worst", "metrics": ["ndcg@5", "novelty@5", "coverage@5", "gini@3"]},
        {"metrics": ["auc", "serendipity@5", "personalization@4"], "catalog": range(WIDTH + 2)},
        {"padding": 0},
        {"padding": "none"},
        {"candidates": range(5, WIDTH + 3)},
        {"candidates": rg.Negatives(9, seed=3)},
        {"candidates": rg.Negatives(9, expected=True)},
        {"candidates": dict.fromkeys(range(N), range(20))},
        {"exclude_seen": False},
        {"only": [2, 3, 11, 99]},
        {"grades": True, "min_grade": 2},
        {"no_relevant": "zero", "no_truth": "zero"},
        {"like": "implicit", "metrics": ["precision@5", "map@5"]},
        {"like": "torchmetrics", "metrics": ["ndcg@5", "recall@5"]},
        {"like": "beir", "metrics": ["ndcg@5"]},
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_a_single_call(options):
    options = {"metrics": METRICS} | options
    single = rg.evaluate(scores(slice(N)), truth=GRADED, train=V.seen, **options)
    assert whole_of(fed(scores, GRADED, V.seen, **options)) == whole_of(single)


@pytest.mark.parametrize("rankings", [scores, factors, LISTS.__getitem__])
@pytest.mark.parametrize("shared", [False, True])
def test_users_name_the_rows_and_find_their_train(rankings, shared):
    users = [f"u{n}" for n in RNG.permutation(N)]
    truth, train = (dict(zip(users, ragged(x), strict=True)) for x in (SEVERAL, V.seen))
    metrics = METRICS + ["novelty@5", "coverage@5"] * shared
    single = rg.evaluate(rankings(slice(N)), users=users, truth=truth, train=train, metrics=metrics)
    meter = rg.accumulator(metrics, train=train if shared else None)
    for rows in parts(N):
        seen = None if shared else V.seen[rows]
        meter.update(rankings(rows), truth=SEVERAL[rows], train=seen, users=users[rows])
    assert whole_of(meter.result()) == whole_of(single)


@pytest.mark.parametrize("rankings", [scores, factors, LISTS.__getitem__])
def test_cases_are_clustered_by_user_across_batches(rankings):
    users, options = 100 + np.arange(N) % 5, {"case": True, "metrics": METRICS}
    single = rg.evaluate(rankings(slice(N)), truth=V.targets, train=V.seen, users=users, **options)
    result = fed(rankings, V.targets, V.seen, users, **options)
    assert whole_of(result) == whole_of(single)
    assert result.interval("mrr") == single.interval("mrr")


def test_dicts_and_tables_name_their_own_users():
    lists, truth = dict(enumerate(LISTS.tolist())), dict(enumerate(ragged(SEVERAL)))
    del lists[3], truth[4]
    meter = rg.accumulator(METRICS)
    for some in range(8), range(8, N):
        own = ({user: x[user] for user in some if user in x} for x in (lists, truth))
        meter.update(next(own), truth=next(own))
    assert whole_of(meter.result()) == whole_of(rg.evaluate(lists, truth=truth, metrics=METRICS))


def test_a_function_is_asked_for_the_batchs_rows():
    result = fed(lambda rows: rg.Scores(V.logits[rows].__getitem__), V.targets, V.seen)
    assert whole_of(result) == whole_of(fed(scores, V.targets, V.seen))


def test_a_fallback_serves_each_batchs_users_without_a_list():
    lists = [row * (at % 3 > 0) for at, row in enumerate(LISTS.tolist())]
    options = {"train": V.seen, "fallback": rg.Popular(), "metrics": METRICS}
    meter = rg.accumulator(**options)
    for rows in parts(N):
        meter.update(lists[rows], truth=V.targets[rows])
    assert whole_of(meter.result()) == whole_of(rg.evaluate(lists, truth=V.targets, **options))


def test_one_batch_may_hold_only_items_that_the_model_lacks():
    meter, model = (
        rg.accumulator("mrr", exclude_seen=False),
        rg.Scores([[2, 1]], item_ids=["a", "b"]),
    )
    meter.update(model, truth=[["new"]])
    with pytest.raises(rg.InputError, match=r'no item in common.*"new"'):
        meter.result()
    meter.update(model, truth=[["b"]])
    assert (meter.result()["mrr"], meter.result().notes["unknown_items"].count) == (0.25, 1)


def test_scores_and_labels_come_by_groups():
    labels, wanted = GRADED.toarray(), ["ndcg@10", "auc"]
    single = whole_of(rg.evaluate(V.logits, truth=labels, groups="rows", metrics=wanted))
    assert whole_of(fed(V.logits.__getitem__, labels, groups="rows", metrics=wanted)) == single
    by_id, by_size = rg.accumulator(wanted), rg.accumulator(wanted)
    for rows in parts(N):
        flat, truth, ids = V.logits[rows].ravel(), labels[rows].ravel(), np.arange(N)[rows]
        by_id.update(flat, truth=truth, groups=ids.repeat(WIDTH))
        by_size.update(flat, truth=truth, group_sizes=[WIDTH] * len(ids))
    assert whole_of(by_id.result()) == whole_of(by_size.result()) == single
    with pytest.raises(rg.InputError, match="user 22 is given twice"):
        by_id.update([1, 2], truth=[0, 1], groups=[22, 22])


@pytest.mark.parametrize("wrapped", [np.asarray, rg.Negatives])
def test_a_batch_brings_its_users_candidates(wrapped):
    options, meter = {"metrics": METRICS}, rg.accumulator(METRICS)
    for rows in parts(N):
        part = V.cut(rows)
        meter.update(
            scores(rows), truth=part.targets, train=part.seen, candidates=wrapped(LISTS[rows])
        )
    options["candidates"] = wrapped(LISTS)
    single = rg.evaluate(scores(slice(N)), truth=V.targets, train=V.seen, **options)
    assert whole_of(meter.result()) == whole_of(single)


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_a_matrix_of_the_scores_shape_marks_items(dtype):
    dense = fed(scores, marks(SEVERAL).astype(dtype), marks(V.seen).astype(dtype))
    assert dict(dense) == dict(fed(scores, SEVERAL, V.seen))


def test_batches_of_several_forms_join():
    meter, forms = rg.accumulator(METRICS), [scores, factors, scores, scores, factors]
    for at, (rows, rankings) in enumerate(zip(parts(N), forms, strict=True)):
        truth = ragged(SEVERAL[rows]) if at == 3 else SEVERAL[rows]
        meter.update(rankings(rows), truth=truth, train=V.seen[rows])
        meter.update(scores(slice(0)), truth=V.targets[:0], train=V.seen[:0])
    single = rg.evaluate(scores(slice(N)), truth=SEVERAL, train=V.seen, metrics=METRICS)
    assert whole_of(meter.result()) == whole_of(single)


def test_the_result_is_one_like_any_other(tmp_path):
    result = fed(scores, V.targets, V.seen)
    other = rg.evaluate(rg.Scores(-V.logits), truth=V.targets, train=V.seen, metrics=METRICS)
    result.save(tmp_path / "one.result")
    comparison = rg.compare({"other": other, "one": rg.Result.load(tmp_path / "one.result")})
    rows = comparison.why("one", "mrr", items="popularity")
    assert sum(rows["difference"]) == pytest.approx(result["mrr"] - other["mrr"])
    assert result.inputs == other.inputs
    assert list(result.by("history")) == list(other.by("history"))


def with_nan(row, column):
    logits = V.logits[:3].copy()
    logits[row, column] = np.nan
    return logits


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rankings": rg.Scores(with_nan(2, 39))}, "rankings, row 2: the score of item 39 is NaN"),
        ({"rankings": rg.Scores(with_nan(1, 39)), "users": ["a", "b", "c"]}, r'row 1 \(user "b"\)'),
        ({"truth": np.array([1, 40, 2])}, "truth, row 1: the item 40 is not a column .* 0 to 39"),
        ({"truth": [[1], [2], [3, -100]]}, "truth, row 2: the item -100 .* padding="),
        ({"truth": [{1}, {2}, {50}]}, "truth, row 2: the item 50 is not a column"),
        ({"rankings": factors(slice(3)), "truth": [[77]] * 3}, "truth, row 0: the item 77"),
        ({"train": [[], [41], []]}, "train, row 1: the item 41 is not a column"),
        ({"truth": V.targets[:2]}, "rankings has 3 rows and truth has 2, so row 2"),
        ({"train": V.seen[:4]}, "rankings has 3 rows and train has 4, so row 3"),
        ({"rankings": LISTS[:4]}, "truth has 3 rows and rankings has 4, so row 3"),
        ({"users": ["a", "b"]}, "users has 2, so row 2"),
        ({"users": ["a", "b", "a"]}, 'user "a" is given twice'),
        ({"users": [7, 8, 1]}, "user 1 is given twice.*reset"),
        ({"truth": csr_matrix(np.ones((3, 41)))}, "40 columns and truth has 41"),
        ({"truth": np.eye(3, 9, dtype=int)}, "indicator matrix"),
        ({"train": np.eye(3, 39, dtype=int)}, r"train has the shape \(3, 39\), .* have \(3, 40\)"),
        ({"train": np.arange(3)}, r"pass train\[:, None\]"),
        ({"rankings": rg.Popular()}, "Pass it to evaluate"),
        ({"truth": np.eye(3, 40, dtype=int) * 3}, "pass them as floats"),
        ({"truth": np.full((3, 40), np.nan)}, "truth, row 0: .*NaN"),
        ({"train": None}, "pass train= to update"),
        ({"candidates": [1, 2, 3]}, "pass them to accumulator"),
    ],
)
def test_a_failed_update_names_the_row_and_changes_nothing(change, message):
    meter = rg.accumulator(METRICS)
    good = {"rankings": scores(slice(3)), "truth": V.targets[:3], "train": np.zeros((3, 1), int)}

    def update(rankings, **given):
        meter.update(rankings, **given)

    update(**good)
    before = whole_of(meter.result())
    with pytest.raises(rg.Error, match=message):
        update(**good | change)
    assert whole_of(meter.result()) == before
    update(**good)
    assert meter.result().users.tolist() == list(range(6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": [[1]]}, "truth comes with each batch"),
        ({"users": [1]}, "users comes with each batch"),
        ({"groups": [1, 1]}, "groups comes with each batch"),
        ({"train": [[1]]}, "Pass one of the two"),
        ({"case": True}, "pass users= to update"),
        ({"metrics": "novelty@3"}, "Pass that to accumulator as train="),
        ({"metrics": "coverage@3"}, r"catalog=range\(n_items\)"),
        ({"fallback": rg.Popular()}, "The fallback goes by all of train"),
        ({"k": 10}, "A cutoff is part of a metric"),
    ],
)
def test_what_cannot_be_is_refused_by_name(options, message):
    with pytest.raises(rg.ConfigError, match=message):
        rg.accumulator(**options).update([[1, 2]], truth=[[1]], train=[[2]])


def test_a_target_in_the_history_is_a_note_and_a_nan_there_is_never_read():
    meter = rg.accumulator("mrr")
    meter.update(rg.Scores([[np.nan, 2, 1], [3, 2, 1]]), truth=[[0], [1]], train=[[0], [0]])
    with pytest.warns(rg.DataWarning, match="1 truth row is in train too.*user 0, item 0"):
        assert meter.result()["mrr"] == 0.5


def test_reset_starts_anew_and_a_copy_goes_its_own_way():
    meter = rg.accumulator("mrr", exclude_seen=False)
    meter.update(rg.Scores([[2, 1]]), truth=[[1]], users=["ann"])
    copy, first = pickle.loads(pickle.dumps(meter)), meter.result()
    meter.reset()
    with pytest.raises(rg.InputError, match="no batch has come"):
        meter.result()
    meter.update(rg.Scores([[2, 1]]), truth=[[0]], users=["ann"])
    copy.update(rg.Scores([[2, 1]]), truth=[[0]], users=["bob"])
    assert (first["mrr"], meter.result()["mrr"], copy.result()["mrr"]) == (0.5, 1, 0.75)


@pytest.mark.parametrize("model", [rg.Scores, lambda x: rg.Factors(x, np.eye(WIDTH)), np.argsort])
def test_inputs_are_not_kept_and_may_be_used_again(model):
    meter, part = rg.accumulator(METRICS), V.cut(np.arange(N))
    meter.update(model(part.logits), truth=part.targets, train=part.seen)
    assert all(map(np.array_equal, part, V))
    before, alive = whole_of(meter.result()), [*map(weakref.ref, part)]
    for array in part:
        array[:] = 0
    del part, array
    gc.collect()
    assert [one() for one in alive] == [None] * 3
    assert whole_of(meter.result()) == before


def test_scores_are_not_copied():
    logits, meter = np.zeros((64, 20_000), np.float32), rg.accumulator(exclude_seen=False)
    meter.update(rg.Scores(logits), truth=np.arange(64))
    tracemalloc.start()
    meter.update(rg.Scores(logits), truth=np.arange(64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits.nbytes / 10


def test_flat_names_hold_nothing_that_a_logger_refuses():
    wanted = ["ndcg@10", "mrr", "rbp:p=0.8", "ndcg@5:gain=exp,min_grade=1"]
    result = rg.evaluate([[1, 2]], truth=[[2]], metrics=wanted)
    names = ["ndcg_at_10", "mrr", "rbp_p_0.8", "ndcg_at_5_gain_exp_min_grade_1"]
    assert result.flat() == dict(zip(names, result.values(), strict=True))
    assert list(result.flat(prefix="val/")) == [f"val/{name}" for name in names]
    alike = rg.metric("ndcg at 10")(lambda batch, k: batch.hits.sum())
    with pytest.raises(rg.ConfigError, match='the same flat name, "ndcg_at_10"'):
        rg.evaluate([[1]], truth=[[1]], metrics=["ndcg@10", alike]).flat()
