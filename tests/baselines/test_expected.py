"""The exact mean over draws of negatives, against every draw of a tiny catalogue."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
import reference
from scipy.stats import hypergeom

import rankgauge as rg

METRICS = {
    "precision@3": {},
    "precision": {},
    "recall@2": {},
    "f1@3": {},
    "hits@4": {},
    "hit_rate@2": {},
    "r_precision": {},
    "mrr": {},
    "mrr@2": {},
    "map": {},
    "map@3:over=capped": {"over": "capped"},
    "dcg@4": {},
    "ndcg@3": {},
    "ndcg:gain=exp": {"gain": "exp"},
    "rbp:p=0.5,gain=linear": {"p": 0.5, "gain": "linear"},
    "auc": {},
}
WITHOUT_AVERAGE = {
    "err@3": {},
    "map:min_grade=2": {"min_grade": 2},
    "auc:min_grade=2": {"min_grade": 2},
}


def enumerated(world, user, n, ties, metrics, barred=()):
    """The mean of each metric over every draw and, for "average", every order of ties in it."""
    relevant = [item for item in world.relevant(user) if item not in barred]
    lists = []
    for drawn in combinations(world.negatives(user), n):
        pool = world.scored(user, [*relevant, *drawn])
        orders = (
            list(reference.all_orders(pool)) if ties == "average" else [reference.ordered(pool)]
        )
        lists += [(order, 1 / len(orders)) for order in orders]
    means = {}
    for key, parameters in metrics.items():
        name, _, k = key.partition(":")[0].partition("@")
        values = [
            reference.value(name, one, world.truth[user], int(k) if k else None, **parameters)
            for one, _ in lists
        ]
        means[key] = fmean(values, [weight for _, weight in lists])
    return means


@pytest.mark.parametrize(("ties", "n"), [("id", 1), ("id", 3), ("id", 4), ("average", 2)])
def test_it_is_the_mean_over_every_draw(make_world, ties, n):
    world = make_world(n, n_users=8, n_items=9, levels=3)
    metrics = METRICS | ({} if ties == "average" else WITHOUT_AVERAGE)
    options = {"candidates": rg.Negatives(n, expected=True), "metrics": metrics, "ties": ties}
    table = rg.evaluate(world.model, **world.inputs, **options).per_user()
    for at, user in enumerate(table["user"]):
        ours = {key: table[key][at] for key in metrics}
        assert ours == pytest.approx(enumerated(world, user, n, ties, metrics), abs=1e-12)


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_a_relevant_item_in_train_joins_the_pool_only_if_seen_items_are_ranked(
    make_world, exclude_seen
):
    world = make_world(5, n_users=4, n_items=9, levels=50)
    leak = world.relevant("u0")[0]
    world.train["u0"].append(leak)
    options = {"candidates": rg.Negatives(2, expected=True), "exclude_seen": exclude_seen}
    result = rg.evaluate(world.model, **world.inputs, **options, metrics=METRICS, only=["u0"])
    expected = enumerated(world, "u0", 2, "id", METRICS, barred=[leak] * exclude_seen)
    assert dict(result) == pytest.approx(expected, abs=1e-12)


def test_it_stays_precise_on_a_large_catalogue():
    n_items, ranks = 200_000, np.array([0, 150, 2_000, 199_999])
    model = rg.Factors(np.ones((4, 1)), -np.arange(n_items, dtype=float)[:, None])
    options = {"candidates": rg.Negatives(1000, expected=True), "exclude_seen": False}
    result = rg.evaluate(model, truth=ranks[:, None], metrics="hit_rate@10", **options)
    expected = hypergeom(n_items - 1, ranks, 1000).cdf(9)
    assert result.per_user()["hit_rate@10"] == pytest.approx(expected, abs=1e-10)


def test_drawing_every_negative_is_the_full_ranking(world):
    truth = {user: world.relevant(user)[:1] for user in world.users}
    options = {"truth": truth, "exclude_seen": False, "metrics": METRICS}
    sampled = rg.evaluate(world.model, candidates=rg.Negatives(29, expected=True), **options)
    assert dict(sampled) == pytest.approx(dict(rg.evaluate(world.model, **options)), abs=1e-12)


@pytest.mark.parametrize("like", ["beir", "torchmetrics"])
def test_rules_that_leave_items_out_of_a_list(like):
    scores, truth = np.random.default_rng(1).normal(size=(5, 6)), [[1, 2], [1], [5], [0, 4], [3]]
    model, options = rg.Scores(scores), {"truth": truth, "exclude_seen": False}
    expected = rg.Negatives(2, expected=True)
    ours = rg.explain(model, metric="recall@2", candidates=expected, **options)[like]
    means = []
    for user, relevant in enumerate(truth):
        pools = [[*relevant, *x] for x in combinations(set(range(6)) - set(relevant), 2)]
        own = options | {"only": [user], "like": like, "metrics": "recall@2"}
        means.append(fmean(rg.evaluate(model, candidates=x, **own)["recall@2"] for x in pools))
    assert ours == pytest.approx(fmean(means), abs=1e-12)


def test_it_has_no_hits_to_look_into(world):
    options = world.inputs | {"candidates": rg.Negatives(2, expected=True)}
    comparison = rg.compare({"a": world.model, "b": world.model}, **options)
    for look in (
        rg.evaluate(world.model, **options).per_item,
        lambda: comparison.why("b", "ndcg@10", items="each"),
        lambda: comparison.inspect("u0"),
    ):
        with pytest.raises(rg.InputError, match="leave out expected"):
            look()


def test_the_note_on_ties_gives_the_range_of_the_mean():
    # The relevant item ties with one negative of four, far below the cutoff of the full ranking.
    model, one = rg.Scores([[5, 4, 3, 1, 1]]), rg.Negatives(1, expected=True)
    result = rg.evaluate(model, truth=[[4]], exclude_seen=False, candidates=one, metrics="hits@1")
    assert "hits@1 from 0.0000 to 0.2500" in result.notes["ties"].message


@pytest.mark.parametrize("metric", ["coverage@3", "bpref", "ndcg@3:judged_only=true", "novelty@2"])
def test_other_metrics_are_refused_with_advice_that_works(world, metric):
    options = world.inputs | {"metrics": metric}
    with pytest.raises(rg.ConfigError, match=r"no exact mean .* leave out expected"):
        rg.evaluate(world.model, candidates=rg.Negatives(3, expected=True), **options)
    assert rg.evaluate(world.model, candidates=rg.Negatives(3), **options)[metric] > 0
