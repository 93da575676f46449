"""The slips of a training loop are named, and each message's advice leads to the right number."""

import numpy as np
import pytest
from back_ends import needed
from loops import Validation, validation

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("error::rankgauge.DataWarning")
PLAIN = validation(40)
V = PLAIN._replace(seen=np.where(PLAIN.seen == PLAIN.targets[:, None], -1, PLAIN.seen))
N, WIDTH = V.logits.shape
NDCG = V.ndcg(10)
# The same with ids from 1, a column 0 that would rank first, and histories filled up with 0.
LOGITS, TARGETS = np.c_[np.full(N, 99, np.float32), V.logits], V.targets + 1
SEEN = np.c_[np.zeros((N, 2), int), V.seen + 1]
SEEN[:10] = np.where(SEEN[:10] > 0, SEEN[:10], -1)
MODELS = [rg.Scores, lambda x: rg.Factors(x, np.eye(x.shape[1], dtype=np.float32))]


def fed(model=rg.Scores, logits=LOGITS, truth=TARGETS, train=SEEN, **options):
    meter = rg.accumulator("ndcg@10", **options)
    meter.update(model(logits), truth=truth, train=train)
    return meter


@pytest.mark.parametrize("model", MODELS)
def test_padding_that_was_not_declared(model):
    with pytest.warns(rg.DataWarning, match="0 repeats within 30 rows.*padding=0 to accumulator"):
        assert fed(model).result()["ndcg@10"] < NDCG.mean()
    assert fed(model, padding=0).result()["ndcg@10"] == pytest.approx(NDCG.mean())


def test_padding_in_the_last_column():
    last = {"logits": LOGITS[:, ::-1], "truth": WIDTH - TARGETS}
    last["train"] = np.where(SEEN < 0, -1, WIDTH - SEEN)
    with pytest.warns(rg.DataWarning, match="pass padding=40"):
        fed(**last).result()
    assert fed(**last, padding=40).result()["ndcg@10"] == pytest.approx(NDCG.mean())


@pytest.mark.parametrize("model", MODELS)
def test_an_ignored_target_beside_padding(model):
    truth = np.where(np.arange(N) < 5, -100, TARGETS)
    with pytest.raises(rg.InputError, match=r"make it -1, as truth.clamp\(min=-1\) does\.$"):
        fed(model, truth=truth, padding=0)
    with pytest.warns(rg.DataWarning, match="padding=0 to accumulator, and make other empty"):
        fed(model, truth=truth, padding=-100).result()
    result = fed(model, truth=truth.clip(min=-1), padding=0).result()
    assert result["ndcg@10"] == pytest.approx(NDCG[5:].mean())


def test_logits_that_lost_their_padding_column():
    with pytest.raises(rg.InputError, match="Keep the scores' column 0"):
        fed(logits=LOGITS[:, 1:], padding=0)


def test_a_label_for_each_position():
    labels = np.c_[SEEN[:, 1:], TARGETS]
    with pytest.warns(rg.DataWarning, match=r"pass the last: truth\[:, -1\]"):
        fed(truth=labels, padding=0).result()
    assert fed(truth=labels[:, -1], padding=0).result()["ndcg@10"] == pytest.approx(NDCG.mean())


def trained(n=300, width=500, lift=2.5):
    """Return logits that favour each row's target, the targets, and their ndcg by a plain loop."""
    rng = np.random.default_rng(0)
    logits, targets = rng.normal(size=(n, width)), rng.integers(2, width - 2, n)
    logits[np.arange(n), targets] += lift
    logits = logits.astype(np.float32)
    return logits, targets, Validation(logits, targets, np.full((n, 1), -1)).ndcg(10).mean()


def in_batches(model, logits, truth, train=None, **options):
    meter = rg.accumulator("ndcg@10", exclude_seen=train is not None, **options)
    for rows in (slice(start, start + 50) for start in range(0, len(truth), 50)):
        seen = None if train is None else train[rows]
        meter.update(model(logits[rows]), truth=truth[rows], train=seen)
    return meter.result()["ndcg@10"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n_empty", [0, 4])
def test_a_label_for_each_position_without_a_history(model, n_empty):
    logits, targets, ndcg = trained()
    labels = np.c_[np.random.default_rng(1).integers(0, 500, (len(targets), 7)), targets]
    labels[::2, :n_empty] = -1
    with pytest.warns(rg.DataWarning, match=r"pass the last: truth\[:, -1\]"):
        as_read = in_batches(model, logits, labels)
    assert in_batches(model, logits, labels[:, -1]) == pytest.approx(ndcg)
    assert in_batches(model, logits, labels.tolist()) == as_read


@pytest.mark.parametrize("model", MODELS)
def test_a_label_for_each_position_where_the_model_favours_its_input(model):
    logits, targets, _ = trained(lift=1)
    shown = np.random.default_rng(1).integers(0, 500, (len(targets), 5))
    shown[::2, :2] = -1
    logits[np.arange(len(targets))[:, None], shown] += 4
    with pytest.warns(rg.DataWarning, match="pass the last"):
        in_batches(model, logits, np.c_[shown, targets])


@pytest.mark.parametrize("model", MODELS)
def test_several_targets_are_no_sequence(model):
    logits, targets, _ = trained()
    rng = np.random.default_rng(1)
    soonest_first = np.c_[targets, rng.integers(0, 500, (len(targets), 7))]
    soonest_first[::2, 3:] = -1
    in_batches(model, logits, soonest_first)
    in_batches(model, logits, np.argsort(logits + rng.normal(0, 0.3, logits.shape))[:, -50:])
    by_id = np.sort(np.c_[rng.integers(0, 490, (300, 4)), rng.integers(490, 500, 300)])
    in_batches(model, logits + np.arange(500), by_id)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("by", "advice"), [(1, "pass truth - 1"), (-1, r"pass truth \+ 1")])
def test_ids_that_are_off_by_one(model, by, advice):
    logits, targets, ndcg = trained()
    with pytest.warns(rg.DataWarning, match=advice):
        in_batches(model, logits, targets + by)
    assert in_batches(model, logits, targets) == pytest.approx(ndcg)


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_that_are_off_by_one(dtype):
    torch, (logits, targets, _) = needed("torch"), trained()
    needed("torchmetrics")
    logits = torch.tensor(logits, dtype=getattr(torch, dtype), requires_grad=True)
    for model in logits, rg.Factors(logits, torch.eye(500), item_bias=torch.zeros(500)):
        metric = needed("rankgauge.torch").RankingMetrics("ndcg@10")
        metric.update(model, torch.tensor(targets + 1))
        with pytest.warns(rg.DataWarning, match="pass target - 1, and move the ids in seen"):
            metric.compute()


@pytest.mark.parametrize("model", MODELS)
def test_a_poor_model_is_not_off_by_one(model):
    untrained, targets, _ = trained(lift=0)
    in_batches(model, untrained, targets)
    in_batches(model, untrained - 10 * np.arange(500), targets)  # ids in order of popularity
    in_turn = untrained + 10 * (np.arange(500) % 2)  # every other column is of another kind
    in_turn[0, targets[0] // 2 * 2] = 99
    in_batches(model, in_turn, targets // 2 * 2)
    in_batches(model, untrained + 10 * (np.arange(500) == 8), np.where(targets < 400, 7, targets))
    echoes, last, _ = trained(lift=10)  # the user's last item, whose id is the one before
    in_batches(model, echoes, last + 1, train=last[:, None])
    in_batches(model, echoes[np.argsort(last)], np.sort(last) + 1)


@pytest.mark.torch
@pytest.mark.parametrize("shared", [False, True])
def test_a_repeated_user_counts_once_in_the_notes(shared):
    needed("torchmetrics")
    targets, seen = np.array([0, -1, 2, 3, 4]), np.array([[0], [5], [5], [3], [5]])
    options = {"candidates": rg.Negatives(9), "train": seen if shared else None}
    metric = needed("rankgauge.torch").RankingMetrics("ndcg@10", **options)
    for users in [0, 1, 2], [3, 4, 0, 1]:
        metric.update(V.logits[users], targets[users], None if shared else seen[users], users)
    with pytest.warns(rg.DataWarning, match="2 truth rows are in train"):
        counts = {code: note.count for code, note in metric.result().notes.items()}
    assert (counts["sampled"], counts["no_truth"], counts["truth_in_train"]) == (4, 1, 2)


def test_an_attention_mask_in_place_of_the_history():
    with pytest.warns(rg.DataWarning, match="attention mask"):
        fed(train=(SEEN > 0).astype(int), padding=0).result()


@pytest.mark.parametrize("model", MODELS)
def test_a_new_epoch_without_reset(model):
    meter = fed(model, padding=0)
    meter.result()
    meter.update(model(LOGITS), truth=TARGETS, train=SEEN)  # which changes no mean
    meter.result()
    with pytest.warns(rg.DataWarning, match=r"call reset\(\)"):
        meter.update(model(-LOGITS), truth=TARGETS, train=SEEN)
    meter.result()
    meter.reset()
    meter.update(model(LOGITS), truth=TARGETS, train=SEEN)
    assert meter.result()["ndcg@10"] == pytest.approx(NDCG.mean())


def test_in_batch_negatives_are_no_new_epoch():
    meter = rg.accumulator("mrr", exclude_seen=False)
    for logits in V.logits, -V.logits:
        meter.update(rg.Scores(logits), truth=np.arange(N))
        n_users = len(meter.result().users)
    assert n_users == 2 * N


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore_index": -100}, r"truth.clamp\(min=-1\)"),
        ({"top_k": 10}, "A cutoff is part of a metric"),
        ({"prefix": "val/"}, r"flat\(prefix="),
        ({"candidates": rg.Negatives(5, by="popularity")}, "to accumulator as train="),
    ],
)
def test_options_point_to_what_takes_their_place(options, message):
    with pytest.raises(rg.ConfigError, match=message):
        rg.accumulator(**options)


@pytest.mark.torch
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("users", [None, np.arange(N)])
def test_a_metric_that_is_not_reset(model, users):
    needed("torchmetrics")
    metric = needed("rankgauge.torch").RankingMetrics("ndcg@10", padding=0)

    def epoch(logits):
        metric.update(model(logits), TARGETS, SEEN, users)
        return metric.compute()["ndcg_at_10"].item()

    assert epoch(LOGITS) == epoch(LOGITS) == pytest.approx(NDCG.mean())
    with pytest.warns(rg.DataWarning, match=r"reset\(\)"):
        epoch(-LOGITS)
    metric.reset()
    assert epoch(LOGITS) == pytest.approx(NDCG.mean())


@pytest.mark.torch
def test_logits_for_each_position():
    logits = needed("torch").tensor(np.stack([-LOGITS, LOGITS], axis=1))
    with pytest.raises(rg.InputError, match=r"scores\[:, -1\]"):
        rg.Scores(logits)
    assert fed(logits=logits[:, -1], padding=0).result()["ndcg@10"] == pytest.approx(NDCG.mean())


@pytest.mark.parametrize("seed", range(6))
def test_cold_targets_are_not_off_by_one(seed):
    rng = np.random.default_rng(seed)
    logits, targets = rng.normal(size=(300, 3000)), rng.integers(0, 3000, 300)
    logits[np.arange(300), targets] -= 5
    in_batches(rg.Scores, logits, targets)


@pytest.mark.parametrize("model", MODELS)
def test_the_last_item_is_no_peak_wherever_the_history_is(model):
    echoes, last, _ = trained(lift=10)
    in_batches(model, echoes, last + 1, train=np.array([{x} for x in last.tolist()]))
    meter = rg.accumulator("ndcg@10", train=last[:, None])
    meter.update(model(echoes), truth=last + 1)
    meter.result()


@pytest.mark.parametrize("model", MODELS)
def test_an_untrained_model_may_have_no_hit(model):
    logits, targets, _ = trained(n=20, lift=-10)
    assert in_batches(model, logits, targets) == 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("first", [1, 1000])
def test_with_item_map_a_target_is_no_column(model, first):
    logits, targets, ndcg = trained()
    documents = np.arange(500) + first
    assert in_batches(model, logits, documents[targets], item_map=documents) == pytest.approx(ndcg)


def test_items_that_are_bought_again_and_again_are_no_padding():
    logits, targets, _ = trained()
    chances = 1 / np.arange(5, 25)
    baskets = np.random.default_rng(0).choice(20, (300, 30), p=chances / chances.sum())
    in_batches(rg.Scores, logits, targets.clip(min=20), train=baskets)


@pytest.mark.parametrize("model", MODELS)
def test_smoothed_labels_or_logits_for_a_truth(model):
    smoothed = 0.9 * np.eye(WIDTH + 1)[TARGETS] + 0.001
    for truth in smoothed, LOGITS - 20.5:
        with pytest.raises(rg.InputError, match="as scores or smoothed labels do"):
            fed(model, truth=truth, padding=0)
    graded = fed(model, truth=smoothed, padding=0, grades=True, min_grade=0.5)
    with pytest.warns(rg.DataWarning, match="in train too"):
        assert graded.result()["ndcg@10"] == pytest.approx(NDCG.mean())


@pytest.mark.torch
def test_a_samplers_repeats_may_move_a_little():
    needed("torchmetrics")
    logits, targets, _ = trained(width=5000, lift=0.5)
    metric = needed("rankgauge.torch").RankingMetrics("mrr")
    metric.update(logits, targets, users=np.arange(300))
    metric.update(logits[:31].astype(np.float16), targets[:31], users=np.arange(31))
    metric.compute()
