"""The gate's floors, ceilings and tolerances by metric, what it admits, and --per-user."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest
from command import rankgauge

import rankgauge as rg

USERS = range(20)
TRUTH = {user: ["a"] for user in USERS}
# mrr@3 falls from 1/2 to 1/3, and coverage@3 from 12 to 9 of 20 items.
OLD = {user: [f"x{user % 10}", "a", "b"] for user in USERS}
NEW = {user: [f"x{user % 7}", "b", "a"] for user in USERS}
CATALOG = ["a", "b", *(f"x{n}" for n in range(18))]
BOTH = "-m mrr@3 -m coverage@3 --catalog catalog.txt"


@pytest.fixture(autouse=True)
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fewer = {user: OLD[user] for user in USERS[:17]}
    for name, lists in {"old": OLD, "new": NEW, "fewer": fewer, "truth": TRUTH}.items():
        rows = (f"{user},{item}\n" for user, items in lists.items() for item in items)
        Path(f"{name}.csv").write_text("user,item\n" + "".join(rows))
    Path("catalog.txt").write_text("\n".join(CATALOG))


def run(flags, systems="old.csv new.csv"):
    return rankgauge(*f"compare {systems} --truth truth.csv {flags}".split())


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--tolerance 40%", 0),
        ("--tolerance mrr@3=40%", 0),
        ("--tolerance RR@3=0.4", 0),
        ("--tolerance mrr@3=30% --tolerance 40%", 1),
        ("--tolerance 40% --tolerance coverage@3=24%", 1),
        ("--tolerance 40% --tolerance coverage@3=25%", 0),
        ("--tolerance coverage@3=25%", 1),
        ("--tolerance 40% --min mrr@3=0.34", 1),
        ("--tolerance 40% --min mrr@3=0.33 --min coverage@3=0.45 --max coverage@3=0.45", 0),
        ("--tolerance 40% --max coverage@3=0.44", 1),
    ],
)
def test_exit_codes(flags, code):
    assert run(f"{BOTH} --gate {flags}").code == code


def test_tolerances_by_metric_in_python():
    metrics = ["mrr@3", "coverage@3", "gini@3"]
    comparison = rg.compare({"old": OLD, "new": NEW}, truth=TRUTH, catalog=CATALOG, metrics=metrics)
    assert [one.metric for one in comparison.regressions()] == ["mrr@3"]
    (one,) = comparison.regressions({"mrr@3": "40%", "coverage@3": 0.2})
    assert (one.metric, one.verdict) == ("coverage@3", "not tested")
    assert (one.baseline_mean, one.mean) == (12 / 20, 9 / 20)
    assert [one.metric for one in comparison.regressions({"gini@3": 0})] == ["mrr@3", "gini@3"]
    back = rg.compare({"new": NEW, "old": OLD}, truth=TRUTH, catalog=CATALOG, metrics=metrics[1:])
    assert back.regressions({"coverage@3": 0, "gini@3": 0}) == []


def test_limits_alone_leave_drops_unchecked_and_the_baseline_too():
    code, out, _ = run("-m mrr@3 --max mrr@3=0.4")
    assert (code, out.splitlines()[0]) == (0, "Gate passed: no limit broken.")
    assert "Not checked: drops from the baseline" in out
    code, out, _ = run("-m mrr@3 --min mrr@3=0.4")
    assert (code, out.splitlines()[:2]) == (
        1,
        [
            "Gate failed: 1 limit broken.",
            "new, mrr@3: failed, it is 0.333333, below the floor 0.4.",
        ],
    )


def test_a_metric_that_only_a_limit_names_is_held_to_that_alone():
    gate = json.loads(run("-m hits@3 --gate --min mrr@3=0.3 --format json").out)["gate"]
    assert (gate["passed"], [check["metric"] for check in gate["checks"]]) == (True, ["hits@3"])
    held = {"system": "new", "metric": "mrr@3", "failed": False, "min": 0.3}
    assert gate["bounds"] == [held | {"value": pytest.approx(1 / 3)}]


def test_evaluate_has_a_ceiling_too():
    line = "evaluate new.csv --truth truth.csv -m hits@3 --max"
    assert rankgauge(*line.split(), "mrr@3=0.34").code == 0
    code, _, err = rankgauge(*line.split(), "mrr@3=0.3")
    assert (code, err.splitlines()[-1]) == (1, "mrr@3 is 0.333333, above the ceiling 0.3.")


def test_it_names_what_it_did_not_check_with_advice_that_works():
    assert "Not checked: coverage@3, since it has no test. --tolerance coverage@3=5%" in (
        run(f"{BOTH} --gate --tolerance 40%").out
    )
    followed = run(f"{BOTH} --gate --tolerance 40% --tolerance coverage@3=5%").out
    assert "new, coverage@3: failed, from 0.6000 to 0.4500 (-25.0%)." in followed
    assert "Not checked" not in followed
    data = json.loads(run(f"{BOTH} --gate --format json").out)
    assert data["gate"]["not_checked"] == ["coverage@3"]


def test_it_names_a_segment_that_would_fail():
    Path("by.csv").write_text("user,label\n" + "".join(f"{u},s{u // 17}\n" for u in USERS))
    code, out, _ = run("-m mrr@3 --gate --by by.csv", "old.csv fewer.csv")
    assert (code, "Not checked: segments. fewer, mrr@3 would fail in: s1." in out) == (0, True)


@pytest.mark.parametrize(("policy", "fate"), [("zero", "score 0"), ("skip", "are left out")])
def test_it_names_the_users_that_were_lost(policy, fate):
    flags = f"-m mrr@3 --gate --no-ranking {policy}"
    said = f"fewer lost 3 of the 20 users that old has a list for (such as user 17). They {fate}"
    assert said in run(flags, "old.csv fewer.csv").out
    assert json.loads(run(f"{flags} --format json", "old.csv fewer.csv").out)["gate"]["lost"] == {
        "fewer": 3
    }
    assert " lost " not in run(flags, "fewer.csv old.csv").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m mrr@3 --gate --tolerance mrr=2%", "name one of: mrr@3"),
        ("-m mrr@3 --gate --tolerance mmr@3=2%", "Did you mean"),
        ("-m mrr@3 --gate --tolerance mrr@3=2", "write 2%"),
        ("-m mrr@3 --gate --tolerance mrr@3", "must be a share"),
        ("-m mrr@3 --max mrr@3", "must look like"),
        ("-m mrr@3 --max mrr@3=2%", "must end in a number"),
        ("-m entropy@3 --gate", "tolerance of its own"),
        ("-m entropy@3 --per-user each.csv", "a value for each user"),
        ("-m mrr@3 --per-user new.csv", "is an input"),
        ("-m mrr@3 --per-user each.csv --by history", "--train"),
    ],
)
def test_what_exits_with_2(flags, message):
    code, out, err = run(flags)
    assert (code, out, Path("each.csv").exists()) == (2, "", False)
    assert message in err


def test_per_user_has_each_value_beside_the_baselines():
    systems = "old.csv new.csv fewer.csv"
    rows = list(csv.reader(io.StringIO(run(f"{BOTH} -m hits@3 --per-user -", systems).out)))
    assert rows[0] == ["user", "system", "metric", "baseline", "value", "difference"]
    found = {tuple(row[:3]): [*map(float, row[3:])] for row in rows[1:]}
    assert len(found) == len(rows) - 1 == 20 * 2 * 2
    assert found["4", "new", "mrr@3"] == pytest.approx([1 / 2, 1 / 3, -1 / 6])
    assert found["18", "fewer", "hits@3"] == [1, 0, -1]
    assert "all 20 users" in run("-m mrr@3 --per-user each.parquet").out
    assert pl.read_parquet("each.parquet")["value"].to_list() == [1 / 3] * 20


def test_lost_users_who_score_0_are_told_from_those_left_out():
    Path("old.csv").write_text("user,item\n0,a\n1,a\n2,a\nstranger,a\n")
    Path("new.csv").write_text("user,item\n0,a\n")
    out = run("-m mrr@3 --gate --no-truth zero").out
    assert "new lost 3 of the 4 users" in out and "2 of them scored 0" in out
