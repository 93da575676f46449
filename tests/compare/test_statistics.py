"""Intervals and tests, against SciPy, arithmetic and simulation."""

import json
import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg
from rankgauge._score.permutation import permutation_p
from rankgauge._score.significance import Method, holm, judge
from rankgauge._score.totals import Moments


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
def test_a_mean_and_a_difference_equal_scipys(scored, compared, confidence):
    old, new = (scored(name).per_user()["ndcg@10"] for name in ("old", "new"))
    assert scored("old").interval("ndcg@10", confidence=confidence) == pytest.approx(
        tuple(stats.ttest_1samp(old, 0).confidence_interval(confidence))
    )
    one = compared("old", "new", metrics="ndcg@10", confidence=confidence)["new", "ndcg@10"]
    expected = stats.ttest_rel(new, old)
    assert (one.low, one.high) == pytest.approx(tuple(expected.confidence_interval(confidence)))
    assert one.p_value == pytest.approx(expected.pvalue, rel=1e-9, abs=0)
    assert one.difference == pytest.approx((new - old).mean())
    assert (one.wins, one.losses, one.verdict) == ((new > old).sum(), (new < old).sum(), "better")


def test_holm_by_arithmetic():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]


def test_the_correction_spans_systems_and_metrics(compared):
    plain, corrected = (
        compared("old", "new", "cold", metrics=["mrr", "recall@5", "gini@5"], correction=correction)
        for correction in ("none", "holm")
    )
    assert len(plain) == 4
    least = min(plain, key=lambda at: plain[at].p_value)
    assert corrected[least].p_value == pytest.approx(4 * plain[least].p_value, abs=0)
    assert corrected[least].low == plain[least].low
    assert corrected[least].detectable > plain[least].detectable


def test_the_verdict_follows_the_corrected_p_value(by_hits):
    old, new = [0] * 5 + [1] * 35, [1] * 40  # p = 0.023
    assert by_hits(old, new)["new", "hits"].verdict == "better"
    one = by_hits(old, new, ["hits", "hit_rate", "mrr"])["new", "hits"]
    assert one.low > 0
    assert one.verdict == "no clear difference"


def test_a_detectable_difference_is_found_four_times_in_five(compared):
    one = compared("old", "new", metrics="ndcg@10")["new", "ndcg@10"]
    bar = stats.t.ppf(0.975, 299)
    error = (one.high - one.difference) / bar
    assert stats.nct.sf(bar, 299, one.detectable / error) == pytest.approx(0.8, abs=0.002)


@pytest.mark.parametrize("test", ["t", "permutation"])
def test_one_in_twenty_is_significant_without_a_true_difference(test):
    rng = np.random.default_rng(0)
    found = 0
    for seed in range(1000):
        old, new = rng.random((2, 400)) * (rng.random((2, 400)) < rng.beta(1, 12, 400))
        pair = Moments.of((old, None), (new, None))
        p = judge({("old", "new", "m"): pair}, {"m": True}, Method())["old", "new", "m"].p_value
        found += (p if test == "t" else permutation_p(new - old, 399, seed)) < 0.05
    assert 30 <= found <= 70


def test_a_pooled_mean_has_the_jackknifes_error(shop, scored, compared):
    key = "recall@10:mean=pooled"
    sizes = np.array([len(items) for items in shop["truth"].values()])
    old, new = (scored(name, metrics="hits@10").per_user()["hits@10"] for name in ("old", "new"))

    def margin(hits):
        without_each = (hits.sum() - hits) / (sizes.sum() - sizes)
        return stats.t.ppf(0.975, 299) * math.sqrt(299 * without_each.var())

    low, high = scored("old", metrics=key).interval(key)
    assert (low + high) / 2 == pytest.approx(old.sum() / sizes.sum())
    assert (high - low) / 2 == pytest.approx(margin(old), rel=0.005)
    one = compared("old", "new", metrics=key)["new", key]
    assert one.difference == pytest.approx((new - old).sum() / sizes.sum())
    assert one.high - one.difference == pytest.approx(margin(new - old), rel=0.005)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("n_systems", [1, 2])
def test_merged_sums_give_what_arrays_give(n_systems, pooled):
    values, weights = np.random.default_rng(1).random((2, n_systems, 50))
    weights = weights if pooled else np.ones_like(weights)
    means = (values * weights).sum(axis=1) / weights.sum(axis=1)
    errors = (values - means[:, None]) * weights / weights.mean(axis=1, keepdims=True)
    merged = Moments.merge(
        [
            Moments.of(
                *((x[at], w[at] if pooled else None) for x, w in zip(values, weights, strict=True))
            )
            for at in (slice(7), slice(7, 7), slice(7, 50))
        ]
    )
    assert (merged.n, merged.means) == (50, pytest.approx(means))
    assert merged.variance == pytest.approx((errors[-1] - errors[:-1].sum(axis=0)).var(ddof=1))
    assert merged.higher == (values[-1] > values[0]).sum()


def test_the_permutation_test_equals_scipys(by_hits):
    old, new = np.random.default_rng(3).integers(0, 10, (2, 15))
    exact = stats.permutation_test(
        (new - old,), np.mean, permutation_type="samples", n_resamples=np.inf
    ).pvalue
    assert 0.02 < exact < 0.9
    one = by_hits(old, new, test="permutation", resamples=2**15)["new", "hits"]
    assert one.p_value == pytest.approx(exact)
    drawn = [permutation_p(1.0 * (new - old), 1000, seed) for seed in range(40)]
    assert np.mean(drawn) == pytest.approx(exact, abs=0.01)


def test_the_permutation_test_of_a_pooled_mean_swaps_users():
    rng = np.random.default_rng(5)
    sizes, old, new = rng.integers(4, 30, 10), *rng.integers(0, 5, (2, 10))
    exact = stats.permutation_test((new - old,), np.sum, permutation_type="samples").pvalue
    systems = {name: [[*range(n), 99] for n in x] for name, x in (("old", old), ("new", new))}
    key = "recall:mean=pooled"
    found = rg.compare(systems, truth=[range(n) for n in sizes], metrics=key, test="permutation")
    assert found["new", key].p_value == pytest.approx(exact)


def test_the_permutation_test_is_seeded_and_forgets_order(shop):
    def p(step=1, **options):
        systems = {name: shop["systems"][name] for name in ("old", "cold")[::step]}
        truth = dict(list(shop["truth"].items())[::step])
        found = rg.compare(systems, truth=truth, metrics="mrr", test="permutation", **options)
        return next(iter(found.values())).p_value

    assert p() == p(-1) == p(threads=2) != p(seed=1)


def test_a_permutation_p_value_is_never_zero(by_hits):
    assert by_hits([0] * 50, [5] * 50, test="permutation")["new", "hits"].p_value == 1 / 10_001
    with pytest.warns(rg.DataWarning, match="no difference can be clear"):
        by_hits([0] * 50, [5] * 50, test="permutation", resamples=10)


def test_the_permutation_test_needs_little_memory():
    effects = np.random.default_rng(0).normal(size=20_000)
    tracemalloc.start()
    try:
        p = permutation_p(effects, 10_000, 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert p == pytest.approx(stats.ttest_1samp(effects, 0).pvalue, abs=0.02)
    assert peak < 5e6


@pytest.mark.parametrize("test", ["t", "permutation"])
@pytest.mark.parametrize("hits", [[1, 5, 2], [0, 0, 0]])
def test_identical_systems(by_hits, hits, test):
    one = by_hits(hits, hits, "ndcg@10", test=test)["new", "ndcg@10"]
    assert (one.difference, one.low, one.high, one.p_value, one.wins, one.losses) == (
        0,
        0,
        0,
        1,
        0,
        0,
    )
    assert one.verdict == "no clear difference"


@pytest.mark.parametrize("test", ["t", "permutation"])
def test_one_user(by_hits, test):
    comparison = by_hits([5], [1], test=test)
    one = comparison["new", "hits"]
    assert (one.difference, one.low, one.high, one.p_value) == (-4, -math.inf, math.inf, 1)
    assert comparison.regressions() == []
    data = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert data["differences"][0]["low"] is None
    assert "nan" not in repr(comparison)
    assert rg.evaluate([[1]], truth=[[1]], metrics="mrr").interval("mrr") == (-math.inf, math.inf)


def test_a_constant_difference_is_clear_but_flagged_for_few_users(by_hits):
    few, many = (by_hits([2, 3, 4] * n, [1, 2, 3] * n) for n in (1, 10))
    for comparison in few, many:
        one = comparison["new", "hits"]
        assert (one.low, one.high, one.verdict) == (-1, -1, "worse")
        assert 0 < one.p_value < 1e-9
    assert "too few to trust a t-test" in repr(few)
    assert "too few" not in repr(many)


def test_a_metric_says_which_way_is_better(by_hits):
    errors = rg.metric("errors", higher_is_better=False)(lambda batch, k: batch.hits.sum())
    comparison = by_hits([1, 2] * 10, [2, 5] * 10, errors)
    one = comparison["new", "errors"]
    assert (one.difference, one.wins, one.losses, one.verdict) == (2, 0, 20, "worse")
    assert comparison.regressions("100%") == [
        one
    ]  # the interval starts at 1.52, and the mean is 1.5
    assert comparison.regressions("105%") == []
    assert comparison.worst("new", "errors", 2)["user"].tolist() == [1, 3]
    assert "lower is better" in repr(comparison)


def test_the_gate_needs_the_whole_interval_past_the_tolerance(by_hits):
    comparison = by_hits([10] * 100, [10, 8] * 50)  # -10%, from -12% to -8%
    assert comparison.regressions() == comparison.regressions("7.9%") == [comparison["new", "hits"]]
    assert comparison.regressions(0.081) == comparison.regressions("8.1 %") == []
    for wrong in (-0.1, "a lot", math.nan, None, True):
        with pytest.raises(rg.ConfigError, match="tolerance"):
            comparison.regressions(wrong)
