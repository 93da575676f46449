"""`why` against plain loops: the parts, their sum and their intervals."""

import math
import pickle
import statistics
from collections import Counter

import numpy as np
import pytest
import reference
from generated import requests
from scipy import stats
from support import ROOT, real

import rankgauge as rg
from rankgauge._metrics.presets import PRESETS

COUNTS = ["precision", "recall", "f1", "hits", "hit_rate", "r_precision"]
AVERAGED = [*COUNTS, "map", "mrr", "dcg", "ndcg", "rbp"]
IN_ORDER = ["err", "bpref", "infap", "normalized_gain"]
OTHERS = ["f_measure@3:weight=2", "rprec_mult@4", "recall@3:mean=pooled", "ndcg@2:judged_only=true"]


def tied_scores(seed, users, n=5):
    rng = np.random.default_rng(seed)
    return {
        user: {int(item): float(rng.integers(3)) for item in rng.permutation(8)[:n]}
        for user in users
        if user == 0 or rng.random() < 0.85
    }


def graded(seed, users):
    rng = np.random.default_rng(seed)
    grades = [2, *rng.choice([-1, 0, 0, 1, 1, 3], 50).tolist()]
    return {
        user: {int(item): grades[user * at % 50] for at, item in enumerate(rng.permutation(8)[:5])}
        for user in users
    }


TRUTH = graded(0, range(12))
SYSTEMS = {"old": tied_scores(1, TRUTH), "new": tied_scores(2, TRUTH)}


def orders(scores, grades, ties):
    pairs = list(scores.items())
    if ties == "average":
        return list(reference.all_orders(pairs))
    if ties in ("best", "worst"):  # among equal grades, by id
        pairs.sort(key=lambda pair: str(pair[0]), reverse=True)
        pairs.sort(key=lambda pair: grades.get(pair[0], -9) * (-1 if ties == "best" else 1))
    return [reference.ordered(pairs, "id" if ties == "id" else "input")]


def shares(name, scores, grades, k, ties="id", **parameters):
    """A hit's share is what the value gains when it joins the hits above it."""
    every, found = orders(scores, grades, ties), Counter()
    for items in every:
        before = 0
        for rank, item in enumerate(items, 1):
            if grades.get(item, 0) > 0:
                top = [
                    x if at < rank or grades.get(x, 0) <= 0 else "?" for at, x in enumerate(items)
                ]
                value = reference.value(name, top, grades, k, **parameters)
                found[item] += (value - before) / len(every)
                before = value
    return found


def by_label(table, column="difference"):
    return dict(zip(table["label"].tolist(), table[column].tolist(), strict=True))


def assert_adds_up(table, whole):
    sums = [math.fsum(table[name]) for name in ("baseline", "system", "difference")]
    assert sums == pytest.approx([whole.baseline_mean, whole.mean, whole.difference], abs=1e-12)


@pytest.mark.parametrize("ties", ["id", "input", "average", "best", "worst"])
def test_each_item_has_its_hits_shares(ties):
    wanted = requests(AVERAGED + IN_ORDER[:2] * (ties != "average"), cutoffs=(2, None))
    wanted |= {"ndcg@3:gain=exp": ("ndcg", 3, {"gain": "exp"})}
    comparison = rg.compare(SYSTEMS, truth=TRUTH, metrics=list(wanted), ties=ties)
    for key, (name, k, parameters) in wanted.items():
        expected = Counter()
        for user, scores in SYSTEMS["new"].items():
            expected.update(shares(name, scores, TRUTH[user], k, ties, **parameters))
        table = comparison.why("new", key, items="each")
        found = by_label(table, "system")
        assert [found.get(item, 0) for item in range(8)] == pytest.approx(
            [expected[item] / len(TRUTH) for item in range(8)], abs=1e-12
        ), key
        assert_adds_up(table, comparison["new", key])


@pytest.mark.parametrize("ties", ["id", "input", "average", "best", "worst"])
def test_the_parts_add_up_from_saved_results_too(ties):
    metrics = OTHERS + [f"{x}@3" for x in [*IN_ORDER, "set_map"] * (ties != "average")]
    results = {x: rg.evaluate(SYSTEMS[x], truth=TRUTH, metrics=metrics, ties=ties) for x in SYSTEMS}
    fresh, saved = rg.compare(results), rg.compare(pickle.loads(pickle.dumps(results)))
    labels = {"items": {0: ["a", "b", "c"], 1: "a", 2: []}, "users": lambda user: user % 3}
    for key in metrics:
        assert_adds_up(table := fresh.why("new", key, **labels), fresh["new", key])
        assert saved.why("new", key, **labels) == table


@pytest.mark.parametrize("like", PRESETS)
def test_the_parts_add_up_under_every_preset(like):
    truth = {user: {x: max(g, 0) for x, g in own.items()} for user, own in TRUTH.items()}
    comparison = rg.compare(SYSTEMS, truth=truth | {1: {3: 0}, 2: {3: 0}}, like=like)
    for (name, key), whole in comparison.items():
        assert_adds_up(comparison.why(name, key, items="each"), whole)


@pytest.mark.parametrize("ties", ["id", "average", "worst"])
def test_models_divide_as_their_lists_do(ties):
    scores = np.random.default_rng(0).integers(4, size=(2, 12, 8)).astype(float)
    models = {"old": rg.Scores(scores[0]), "new": rg.Scores(scores[1])}
    lists = {x: [dict(enumerate(row)) for row in s] for x, s in zip(models, scores, strict=True)}
    given = {"truth": TRUTH, "ties": ties}
    for metric in "map@3", "auc":
        ranked = rg.compare(models, metrics=metric, exclude_seen=False, **given)
        assert_adds_up(table := ranked.why("new", metric, items="each"), ranked["new", metric])
        if metric != "auc":
            other = rg.compare(lists, metrics=metric, **given).why("new", metric, items="each")
            assert by_label(table) == pytest.approx(by_label(other))


def test_a_user_who_scores_without_a_hit_has_a_row():
    systems = {"old": {1: ["a"]}, "new": {1: ["a"], 2: ["a"]}}
    comparison = rg.compare(systems, truth={1: {"a": 1}, 2: {"a": 0}}, no_relevant="one")
    assert by_label(comparison.why("new", "ndcg@10", items="each")) == {
        "(nothing relevant)": 0.5,
        "a": 0,
    }


def test_an_interval_is_that_of_a_paired_t_test():
    comparison = rg.compare(SYSTEMS, truth=TRUTH, metrics="ndcg@3", confidence=0.9)
    table = comparison.why("new", "ndcg@3", items="each", users=lambda user: user < 5)
    assert len(table["label"]) > 8
    for group, item, low, high in zip(
        *map(table.get, ["user_label", "item_label", "low", "high"]), strict=True
    ):
        old, new = (
            [shares("ndcg", x.get(u, {}), TRUTH[u], 3)[item] * ((u < 5) == group) for u in TRUTH]
            for x in SYSTEMS.values()
        )
        expected = (0, 0) if old == new else stats.ttest_rel(new, old).confidence_interval(0.9)
        assert (low, high) == pytest.approx(tuple(expected), abs=1e-12)


def as_cases(by_user, value):
    rows = [(u // 3 if u < 9 else u, u, x, v) for u, own in by_user.items() for x, v in own.items()]
    return [dict(zip(["user", "visit", "item", value], row, strict=True)) for row in rows]


@pytest.mark.parametrize("metric", ["ndcg@3", "precision@3:over=listed,mean=pooled"])
def test_one_label_has_the_whole_interval_with_cases_and_seeds(metric):
    runs = [as_cases(tied_scores(seed, TRUTH, 2 + seed), "score") for seed in range(5)]
    systems = {"old": rg.Seeds(runs[:2]), "new": rg.Seeds(runs[2:]), "one": runs[4]}
    comparison = rg.compare(systems, truth=as_cases(TRUTH, "grade"), metrics=metric, case="visit")
    for name in "new", "one":
        table, whole = (
            comparison.why(name, metric, items=lambda item: "all"),
            comparison[name, metric],
        )
        assert [*table["low"], *table["high"]] == pytest.approx([whole.low, whole.high], abs=1e-12)
        assert_adds_up(comparison.why(name, metric, items="each", users="served"), whole)


def test_a_part_is_clustered_by_user_and_counts_its_own_seeds():
    runs = [tied_scores(seed, TRUTH) for seed in range(4)]
    old, *new = (as_cases(run, "score") for run in runs)
    given = {"truth": as_cases(TRUTH, "grade"), "metrics": "mrr", "case": "visit"}
    table = rg.compare({"old": old, "new": rg.Seeds(new)}, **given).why("new", "mrr", items="each")
    for item, low in by_label(table, "low").items():
        x = np.array(
            [[shares("mrr", r.get(u, {}), TRUTH[u], None)[item] for u in TRUTH] for r in runs]
        )
        change = x[1:].mean(axis=0) - x[0]
        sums = np.add.reduceat(change - change.mean(), [0, 3, 6, 9, 10, 11])
        users, seeds = sums @ sums / 12**2 * 6 / 5, statistics.variance(x[1:].mean(axis=1)) / 3
        freedom = (users + seeds) ** 2 / (users**2 / 5 + seeds**2 / 2)
        assert low == pytest.approx(
            change.mean() - stats.t.ppf(0.975, freedom) * (users + seeds) ** 0.5
        )


def test_many_equal_pieces_add_up():
    n = 300_000
    systems = {"old": np.zeros((n, 1), int), "new": np.ones((n, 1), int)}
    comparison = rg.compare(systems, truth=systems["new"], metrics="precision@3")
    table = comparison.why("new", "precision@3", users="served")
    assert [table[name][0] for name in ("difference", "low")] == pytest.approx(
        [1 / 3] * 2, abs=1e-15
    )


def test_a_segment_divides_its_own_difference():
    for part in rg.compare(SYSTEMS, truth=TRUTH).by(lambda user: user % 2).values():
        assert_adds_up(part.why("new", "map@10", items="each"), part["new", "map@10"])


def test_what_is_no_sum_over_hits_is_refused():
    mine = rg.metric("precision")(lambda batch, k: batch.hits.sum())
    metrics = ["novelty@2", "coverage@2", "judged@2", "first_hit", "iprec", mine]
    comparison = rg.compare(SYSTEMS, truth=TRUTH, train={0: [1]}, metrics=metrics)
    for key in map(str, metrics):
        for labels in {"items": "each"}, {"users": "served"}:
            with pytest.raises(rg.ConfigError, match=f'"{key}" is not a sum over hits'):
                comparison.why("new", key, **labels)


def test_format_1_divides_among_users_alone():
    truth = {"ann": ["b", "d"], "007": ["c"], 2**70: ["a"]}
    systems = {"then": ROOT / "tests/compare/version1.result", "now": {"ann": ["b"]}}
    comparison = rg.compare(systems, truth=truth, metrics="mrr")
    with pytest.raises(rg.InputError, match=r'"then" was saved in format 1.*save it again'):
        comparison.why("now", "mrr", items="each")
    assert by_label(comparison.why("now", "mrr", users="served")) == pytest.approx(
        {"served by both": 0.5 / 3, "served by then only": -1 / 3, "served by neither": 0}
    )


def test_als_loses_on_the_users_that_it_does_not_serve():
    data = real("movietweetings")
    systems = {name: data / f"recs_{name}.csv" for name in ("popular", "als")}
    comparison = rg.compare(systems, truth=data / "test.csv", metrics="ndcg@10", ties="input")
    parts = by_label(comparison.why("als", "ndcg@10", users="served"))
    # The data's own figure for the 3,887 of 6,263 users whom both serve.
    assert parts["served by both"] * 6263 / 3887 == pytest.approx(-0.0027, abs=5e-5)
    assert parts["served by popular only"] / comparison["als", "ndcg@10"].difference > 0.85
