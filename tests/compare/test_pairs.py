"""All pairs of systems, and the leaders among them."""

import csv
import io
import json
from itertools import combinations

import pytest
from command import rankgauge
from scipy import stats
from support import real

import rankgauge as rg

NAMES = "old", "new", "cold"


def plain_holm(raw):
    corrected, highest = {}, 0
    for n, at in enumerate(sorted(raw, key=raw.get)):
        corrected[at] = highest = min(max(highest, raw[at] * (len(raw) - n)), 1)
    return corrected


def test_the_correction_covers_every_pair_and_metric(scored, compared):
    keys = ["mrr@10", "ndcg@10"]
    values = {name: scored(name).per_user() for name in NAMES}
    tests = {
        (a, b, key): stats.ttest_rel(values[b][key], values[a][key])
        for a, b in combinations(NAMES, 2)
        for key in keys
    }
    comparison = compared(*NAMES, metrics=keys, pairs="all")
    for at, p in plain_holm({at: test.pvalue for at, test in tests.items()}).items():
        one = comparison.between(*at)
        assert one.p_value == pytest.approx(p, rel=1e-9, abs=0)
        assert (one.low, one.high) == pytest.approx(tuple(tests[at].confidence_interval()))
    assert comparison["new", "mrr@10"] == comparison.between("old", "new", "mrr@10")
    assert "corrected for 6 tests" in repr(comparison)
    table = comparison.table()
    assert {*zip(table["baseline"], table["system"], table["metric"], strict=True)} == set(tests)


@pytest.mark.parametrize("test", ["t", "permutation"])
def test_between_goes_either_way_and_beyond_the_baseline(compared, test):
    options = {"metrics": "mrr", "test": test, "resamples": 500}
    plain, every = (compared(*NAMES, pairs=pairs, **options) for pairs in ("baseline", "all"))
    assert plain.between("old", "new", "mrr") == plain["new", "mrr"]
    assert plain.between("cold", "new", "mrr") == every.between("cold", "new", "mrr")
    back, forth = (
        plain.between("new", "old", "mrr"),
        compared("new", "old", **options)["old", "mrr"],
    )
    for field in "system", "mean", "difference", "low", "high", "wins", "losses", "verdict":
        assert getattr(back, field) == getattr(forth, field)


def test_leaders_follow_the_metrics_direction():
    counts = {"low": [1, 2] * 10, "high": [6, 8] * 10, "near": [7, 6] * 5 + [6, 9] * 4 + [6, 8]}
    systems = {name: [[*range(n), 99] for n in hits] for name, hits in counts.items()}
    errors = rg.metric("errors", higher_is_better=False)(lambda batch, k: batch.hits.sum())
    comparison = rg.compare(systems, truth=[range(10)] * 20, metrics=["hits", errors])
    assert comparison.leaders("hits") == ["high", "near"]
    assert comparison.leaders("errors") == ["low"]


def test_what_between_and_leaders_refuse(compared):
    comparison = compared(*NAMES, metrics=["mrr", "entropy@5"])
    for at, message in [
        (("old", "nwe", "mrr"), "Did you mean new"),
        (("new", "new", "mrr"), "two different"),
        (("new", "cold", "map"), "not compared"),
        (("new", "cold", "entropy@5"), "no test"),
    ]:
        with pytest.raises(rg.ConfigError, match=message):
            comparison.between(*at)
    with pytest.raises(rg.ConfigError, match="no test"):
        comparison.leaders("entropy@5")
    with pytest.raises(rg.ConfigError, match="pairs"):
        compared(*NAMES, pairs="every")


@pytest.mark.usefixtures("files")
def test_every_format_has_the_pairs_and_the_leaders():
    def shown(form):
        line = "compare old.csv new.csv cold.csv --truth truth.csv -m mrr --pairs all --format"
        return rankgauge(*line.split(), form).out

    for form in "table", "markdown", "latex":
        assert "mrr: new is clearly best." in shown(form)
        assert ["new", "cold"] in [
            line.replace("|", "").replace("&", "").split()[:2] for line in shown(form).split("\n")
        ]
    data = json.loads(shown("json"))
    assert (data["pairs"], data["leaders"]) == ("all", {"mrr": ["new"]})
    rows = [row for row in csv.DictReader(io.StringIO(shown("csv"))) if row["scope"] == "all"]
    for found in rows, data["differences"]:
        assert [(row["baseline"], row["system"]) for row in found] == [*combinations(NAMES, 2)]
    assert [row["leads"] for row in rows] == ["True", "False", "False"]


def test_twelve_pairs_differ_on_trec_dl():
    folder = real("trec-dl-2019")
    runs = {path.name.split(".")[1]: path for path in sorted(folder.rglob("*.run*"))}
    truth = next(folder.rglob("*qrels*"))
    comparison = rg.compare(runs, truth=truth, metrics="ndcg@10", pairs="all")
    verdicts = comparison.table()["verdict"]
    assert (len(verdicts), sum(verdicts != "no clear difference")) == (28, 12)
    leaders = comparison.leaders("ndcg@10")
    assert (leaders[0], set(runs) - set(leaders)) == ("splade_rankvicuna", {"bm25", "bm25_rm3"})
