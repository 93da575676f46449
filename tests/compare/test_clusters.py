"""With case=, intervals and tests are clustered by user."""

import csv
import io
import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import rankgauge
from scipy import stats

import rankgauge as rg

SIZES = [1, 4, 2, 7, 1, 3, 5, 2, 6]
USERS = np.repeat(np.arange(len(SIZES)), SIZES)
RNG = np.random.default_rng(3)
RANKS = {name: RNG.integers(1, top, len(USERS)) for name, top in (("old", 6), ("new", 4))}
VALUES = {name: 1 / ranks for name, ranks in RANKS.items()}
CHANGE = VALUES["new"] - VALUES["old"]
SESSIONS = np.concatenate([np.arange(1, n + 1) for n in SIZES])
TRUTH = pd.DataFrame({"user": USERS, "session": SESSIONS, "item": 500})


def rankings(name):
    """Five items for each case, with the relevant one at its rank."""
    rows = [
        (user, session, 500 if at == rank else 500 + at, at)
        for user, session, rank in zip(USERS, SESSIONS, RANKS[name], strict=True)
        for at in range(1, 6)
    ]
    return pd.DataFrame(rows, columns=["user", "session", "item", "rank"])


def compared(old=None, new=None, **options):
    systems = {"old": rankings("old") if old is None else old}
    systems["new"] = rankings("new") if new is None else new
    return rg.compare(systems, truth=TRUTH, case="session", metrics="mrr@5", **options)


def sandwich(values, users):
    """The mean, its cluster-robust standard error, and the degrees of freedom."""
    mean, distinct = values.mean(), set(users)
    squares = sum((values[users == user] - mean).sum() ** 2 for user in distinct)
    n = len(distinct)
    return mean, (n / (n - 1) * squares) ** 0.5 / len(values), n - 1


def interval(values, users):
    mean, error, freedom = sandwich(values, users)
    return pytest.approx(stats.t.interval(0.95, freedom, mean, error))


def test_a_results_interval_and_those_of_its_segments():
    result = rg.evaluate(rankings("old"), truth=TRUTH, case="session", metrics="mrr@5")
    assert result.interval("mrr@5") == interval(VALUES["old"], USERS)
    odd = USERS % 2 == 1
    part = result.by(lambda user: user % 2)[1]
    assert part.interval("mrr@5") == interval(VALUES["old"][odd], USERS[odd])
    assert "16 cases of 4 users" in repr(part)


def test_the_t_test_and_those_of_segments():
    comparison = compared()
    one, (mean, error, freedom) = comparison["new", "mrr@5"], sandwich(CHANGE, USERS)
    assert (one.low, one.high) == interval(CHANGE, USERS)
    assert one.p_value == pytest.approx(2 * stats.t.sf(abs(mean) / error, freedom))
    sums = np.bincount(USERS, CHANGE).round(9)
    assert (one.users, one.wins, one.losses) == (9, sum(sums > 0), sum(sums < 0))
    odd = USERS % 2 == 1
    part = comparison.by(lambda user: user % 2)[1]["new", "mrr@5"]
    assert (part.low, part.high) == interval(CHANGE[odd], USERS[odd])


def test_a_permutation_swaps_all_of_a_users_cases():
    sums = np.bincount(USERS, CHANGE)
    flipped = np.array([*product([-1, 1], repeat=len(sums))]) @ sums
    expected = np.mean(abs(flipped) >= abs(sums.sum()) - 1e-9)
    assert compared(test="permutation")["new", "mrr@5"].p_value == pytest.approx(expected)


def test_cases_are_paired_by_their_ids_and_not_their_order(tmp_path):
    options = {"case": "session", "metrics": "mrr@5"}
    rg.evaluate(rankings("new"), truth=TRUTH[::-1].astype(str), **options).save(tmp_path / "new")
    saved, fresh = compared(new=tmp_path / "new"), compared()
    assert vars(saved["new", "mrr@5"]) == pytest.approx(vars(fresh["new", "mrr@5"]))
    worst, at = saved.worst("new", "mrr@5", n=1), CHANGE.argmin()
    assert (worst["user"][0], worst["case"][0]) == (USERS[at], SESSIONS[at])


def test_a_system_that_lacks_some_cases_of_users_whom_it_serves():
    new = rankings("new").query("session != 2")
    kept = SESSIONS != 2
    comparison = compared(new=new)
    assert "24 cases of 9 users served by both" in repr(comparison)
    shared = comparison.on_shared_users()["new", "mrr@5"]
    assert (shared.low, shared.high) == interval(CHANGE[kept], USERS[kept])
    with pytest.warns(rg.DataWarning, match=r"different cases \(old 31, new 24\)"):
        assert compared(new=new, no_ranking="skip")["new", "mrr@5"] == shared
    part = rg.evaluate(new, truth=TRUTH, case="session").by(lambda user: user == 1)[True]
    assert part.notes["no_ranking"].message.startswith("1 of 4 cases")


@pytest.mark.slow
def test_clustered_intervals_cover_95_percent():
    """Users differ in how often they get a hit, which is 40% in all, and have 1 to 10 cases."""
    rng, n_users, n_trials = np.random.default_rng(0), 60, 1000
    sizes = rng.integers(1, 11, n_users * n_trials)
    users = np.repeat(np.arange(len(sizes)), sizes)
    hits = rng.random(len(users)) < rng.beta(1, 1.5, len(sizes))[users]
    rows, truth = (~hits[:, None]).astype(int), np.zeros((len(users), 1), int)

    def coverage(result, owners):
        trials = result.by(dict(enumerate((owners // n_users).tolist()))).values()
        return np.mean([low < 0.4 < high for low, high in (x.interval("hits@1") for x in trials)])

    clustered = rg.evaluate(rows, truth=truth, metrics="hits@1", case=True, users=users)
    assert coverage(clustered, np.arange(len(sizes))) == pytest.approx(0.95, abs=0.02)
    assert coverage(rg.evaluate(rows, truth=truth, metrics="hits@1"), users) < 0.85


def test_a_note_says_when_a_few_users_decide_the_mean():
    def notes(users):
        rows = [["a"]] * len(users)
        return rg.evaluate(rows, truth=rows, case=True, users=users, metrics="mrr").notes

    assert "all 41 weigh like 4" in notes([*range(40), *[99] * 40])["heavy_users"].message
    assert "heavy_users" not in notes([*range(40), *range(20)])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"old": rankings("old"), "new": rankings("new"), "truth": TRUTH}.items():
        table.to_csv(f"{name}.csv", index=False)
    Path("odd.csv").write_text("user,label\n" + "".join(f"{u},s{u % 2}\n" for u in range(9)))
    return lambda line: rankgauge(*f"{line} --truth truth.csv --case session -m mrr@5".split()).out


@pytest.mark.parametrize("verb", ["evaluate old.csv", "compare old.csv new.csv"])
def test_every_output_counts_cases_and_users(run, verb):
    for form in "table", "markdown", "latex":
        assert "31 cases of 9 users" in run(f"{verb} --format {form}")
    data = json.loads(run(f"{verb} --by odd.csv --format json"))
    assert [(x["users"], x["cases"]) for x in (data, data["segments"]["s1"])] == [(9, 31), (4, 16)]
    rows = csv.DictReader(io.StringIO(run(f"{verb} --by odd.csv --format csv")))
    assert [(x["users"], x["cases"]) for x in rows] == [("9", "31"), ("5", "15"), ("4", "16")]
    rows = csv.DictReader(io.StringIO(run(f"{verb} --per-user -")))
    assert [(int(x["user"]), int(x["case"])) for x in rows] == [*zip(USERS, SESSIONS, strict=True)]


def test_explain_and_trec_lines_name_cases(run):
    assert "31 cases of 9 users" in run("explain old.csv")
    names = [
        line.split()[1] for line in run("evaluate old.csv --format trec --per-user -").splitlines()
    ]
    assert set(names) == {"all", *map("{}/{}".format, USERS, SESSIONS)}


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(
    "order", ["user session item rank", "session user item score", "user item session rank score"]
)
def test_files_without_a_header(tmp_path, order, separator):
    order, paths = order.split(), [tmp_path / "recs", tmp_path / "truth"]
    tables = rankings("old").eval("score = 1 / rank")[order], TRUTH[order[:3]].assign(grade=1)
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, sep=separator, index=False, header=False)
    case = order.index("session") + 1
    line = "evaluate", paths[0], "--truth", paths[1], "--case", case, "-m", "mrr@5", "--strict"
    data = json.loads(rankgauge(*line, "--format=json").out)
    assert (data["metrics"]["mrr@5"], data["users"]) == (pytest.approx(VALUES["old"].mean()), 9)


def test_a_list_to_a_line_without_a_header(tmp_path):
    (tmp_path / "recs").write_text("u1,1,10 11 12\nu1,2,12 11 10\nu2,1,11 10 12\n")
    (tmp_path / "truth").write_text("u1,1,10\nu1,2,10\nu2,1,10\n")
    result = rg.evaluate(tmp_path / "recs", truth=tmp_path / "truth", case="2", metrics="mrr")
    assert result.per_user()["mrr"].tolist() == [1, 1 / 3, 1 / 2]
