"""The slips of a training loop are named, and each message's advice leads to the right number."""

import numpy as np
import pytest
from back_ends import needed
from loops import validation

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
