"""Seeds: a comparison that counts the luck of training too."""

import json
import pickle

import numpy as np
import pytest
from command import rankgauge
from scipy import stats
from support import real

import rankgauge as rg

RNG = np.random.default_rng(5)
OLD, NEW = RNG.integers(1, 8, (3, 40)), RNG.integers(2, 10, (4, 40))
TRUTH = [range(10)] * 40


def lists(hits):
    return [[*range(n), *range(50, 60 - n)] for n in hits]


def seeds(hits):
    return rg.Seeds(map(lists, hits)) if len(hits) > 1 else lists(hits[0])


def compared(old=OLD, new=NEW, metrics="hits@10", **options):
    return rg.compare(
        {"old": seeds(old), "new": seeds(new)}, truth=TRUTH, metrics=metrics, **options
    )


def welch(old, new):
    """Student's t for the difference, from the variance between users and that between seeds."""
    change = new.mean(axis=0) - old.mean(axis=0)
    samples = [change, *(x.mean(axis=1) for x in (old, new) if len(x) > 1)]
    parts = [(x.var(ddof=1) / len(x), len(x) - 1) for x in samples]
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / n for part, n in parts)
    return stats.t(freedom, change.mean(), total**0.5)


@pytest.mark.parametrize("old", [OLD, OLD[:1]], ids=["both", "one side"])
def test_the_variance_between_seeds_is_added(old):
    comparison, expected = compared(old), welch(old, NEW)
    one = comparison["new", "hits@10"]
    assert (one.baseline_mean, one.mean) == pytest.approx((old.mean(), NEW.mean()))
    assert (one.low, one.high) == pytest.approx(expected.interval(0.95))
    assert one.p_value == pytest.approx(2 * expected.cdf(0))
    assert any("There is one run" in note.message for note in comparison.notes) == (len(old) == 1)
    part = comparison.by(lambda user: user < 15)[True]["new", "hits@10"]
    assert (part.low, part.high) == pytest.approx(welch(old[:, :15], NEW[:, :15]).interval(0.95))


def test_where_users_agree_it_is_welchs_test_of_the_seeds():
    old, new = np.array([[2], [3], [5]]), np.array([[6], [6], [9], [7]])
    one = compared(old.repeat(40, axis=1), new.repeat(40, axis=1))["new", "hits@10"]
    assert one.p_value == pytest.approx(stats.ttest_ind(new, old, equal_var=False).pvalue[0])


def test_every_mean_is_over_the_seeds():
    metrics = ["precision:over=listed,mean=pooled", "entropy@10", "ndcg@5"]
    runs = [[[*range(n), 99] for n in hits] for hits in NEW]
    results = [rg.evaluate(run, truth=TRUTH, metrics=metrics) for run in runs]
    comparison = rg.compare({"old": results[0], "new": rg.Seeds(results)})
    each = {key: [result[key] for result in results] for key in metrics}
    assert comparison.means["new"] == pytest.approx({key: np.mean(x) for key, x in each.items()})
    assert comparison.to_dict()["seeds"] == {"new": each}


def test_the_worst_users_go_by_their_means():
    change = NEW.mean(axis=0) - OLD.mean(axis=0)
    worst = compared().worst("new", "hits@10", n=1)
    assert (worst["user"][0], worst["difference"][0]) == (change.argmin(), change.min())


def test_runs_may_be_results_files_and_rankings(tmp_path):
    results = [rg.evaluate(lists(hits), truth=TRUTH, metrics="hits@10") for hits in NEW]
    results[1].save(tmp_path / "one")
    new = pickle.loads(pickle.dumps(rg.Seeds([results[0], tmp_path / "one", *map(lists, NEW[2:])])))
    assert dict(rg.compare({"old": seeds(OLD), "new": new}, truth=TRUTH)) == dict(compared())


@pytest.mark.slow
def test_seeds_hold_their_error_rate_and_single_runs_do_not():
    """Two systems are equally good, and a seed moves a run's share of hits by about 0.06."""
    rng, n_users, n_trials = np.random.default_rng(1), 200, 1000
    skill = rng.uniform(0.25, 0.75, (n_trials, n_users))

    def run():
        hits = rng.random(skill.shape) < skill + rng.normal(0, 0.06, (n_trials, 1))
        rows = (~hits).reshape(-1, 1).astype(int)
        return rg.evaluate(rows, truth=np.zeros_like(rows), metrics="hits@1")

    def error_rate(old, new):
        trials = rg.compare({"old": old, "new": new}).by(lambda user: user // n_users).values()
        return np.mean([x["new", "hits@1"].verdict != "no clear difference" for x in trials])

    old, new = ([run() for _ in range(3)] for _ in range(2))
    assert 0.01 < error_rate(rg.Seeds(old), rg.Seeds(new)) <= 0.05
    assert error_rate(old[0], new[0]) > 0.2


def test_notes_name_the_seed():
    short = lists(NEW[1])[:30] + [[]] * 10
    systems = {"old": rg.Seeds([lists(OLD[0])] * 2), "new": rg.Seeds([lists(NEW[0]), short])}
    comparison = rg.compare(systems, truth=TRUTH, metrics="hits@10")
    assert "new: In seed 2 of 2, 10 of 40 users (25%) have no list" in repr(comparison)
    assert "old: 2 of its 2 seeds have the same means" in repr(comparison)
    assert comparison.on_shared_users()["new", "hits@10"].users == 30


def test_what_is_refused():
    run = lists(OLD[0])
    other = rg.evaluate(run, truth=[[1]] * 40, metrics="hits@10")
    for call, message in [
        (lambda: rg.Seeds([run]), "two or more runs"),
        (lambda: rg.Seeds("a.csv"), "not a str"),
        (lambda: rg.Seeds({"a": run, "b": run}), "not a dict"),
        (lambda: rg.Seeds(np.array(run)), "not a ndarray"),
        (lambda: rg.Seeds([run, seeds(OLD)]), "cannot hold Seeds"),
        (lambda: compared(test="permutation"), "luck of seeds"),
        (lambda: rg.compare({"a": run, "b": rg.Seeds([run, 3])}, truth=TRUTH), r"b \(seed 2\)"),
        (
            lambda: rg.compare({"a": run, "b": rg.Seeds([run, other])}, truth=TRUTH),
            "different truth",
        ),
    ]:
        with pytest.raises(rg.Error, match=message):
            call()


def test_a_repeated_name_gives_seeds_in_the_command():
    folder = real("movietweetings")
    first, second, popular = (folder / f"recs_{x}.csv" for x in ("als", "als_seed1", "popular"))
    line = "compare", f"als={first}", popular, f"als={second}", "--truth", folder / "test.csv"
    data = json.loads(rankgauge(*line, "-m", "ndcg@10", "--format=json").out)
    each = [rg.evaluate(x, truth=folder / "test.csv")["ndcg@10"] for x in (first, second)]
    assert (data["systems"], data["seeds"]) == (["als", "recs_popular"], {"als": {"ndcg@10": each}})
    assert data["means"]["als"]["ndcg@10"] == pytest.approx(np.mean(each))


@pytest.mark.parametrize("form", ["__repr__", "to_markdown", "to_latex", "_repr_html_"])
def test_the_output_says_that_seeds_were_counted(form):
    text = getattr(compared(), form)()
    assert "variance between seeds" in text
    assert f"{NEW.mean(axis=1).std(ddof=1):.4f}" in text
