"""What someone with a log and a few models meets on the first day."""

import datetime as dt
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command import rankgauge

import rankgauge as rg

LOG = pd.DataFrame({"user": np.arange(200) % 10, "item": np.arange(200) * 7 % 101})
LOG["time"] = np.arange(200)


@pytest.mark.parametrize("more", [{"rank": LOG.time % 5 + 1}, {"rank": 1, "score": LOG.time / 9}])
def test_a_log_may_say_where_items_were_shown(more, tmp_path):
    expected = dict(rg.evaluate(rg.Popular(), truth=rg.split(LOG, by="time"), ties="average"))
    split = rg.split(LOG.assign(**more), by="time")
    split.save(tmp_path / "split")
    for truth in split, tmp_path / "split":
        assert dict(rg.evaluate(rg.Popular(), truth=truth, ties="average")) == expected


def test_a_share_may_be_a_percentage():
    assert len(rg.split(LOG, by="time", test="10%").test) == 20


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_a_result_does_not_follow_its_truths_array(shape):
    truth, scores = np.array([1, 2], np.int64).reshape(shape), rg.Scores(np.eye(3)[1:])
    meter = rg.accumulator(metrics="mrr@2")
    meter.update(scores, truth=truth, train=[[0], [0]])
    results = [rg.evaluate(x, truth=truth, train=[[0], [0]]) for x in (scores, [[1], [2]])]
    truth += 100
    for result in *results, meter.result():
        assert result.per_item()["item"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "lines",
    [
        ["ann,s1,a", "ann,s1,b", "ann,s2,c", "ann,s2,d", "bob,s1,a", "bob,s1,c"],
        ["ann,s1,a,1", "ann,s1,b,2", "ann,s2,c,1", "ann,s2,d,2", "bob,s1,a,1", "bob,s1,c,2"],
        ["ann,s1,\"['a', 'b']\"", "ann,s2,\"['c', 'd']\"", "bob,s1,\"['a', 'c']\""],
    ],
)
def test_sessions_without_a_header_are_not_taken_for_items(lines, tmp_path):
    (tmp_path / "recs.csv").write_text("\n".join(lines))
    (tmp_path / "test.csv").write_text("ann,s1,b\nann,s2,x\nbob,s1,a")
    arguments = "evaluate", tmp_path / "recs.csv", "--truth", tmp_path / "test.csv", "-m", "mrr@2"
    ran = rankgauge(*arguments)
    assert ran.code == 2 and "(--case 2)" in ran.err
    assert "0.5000" in rankgauge(*arguments, "--case", "2").out


def test_uneven_sessions_warn_and_named_items_do_not(tmp_path):
    (path := tmp_path / "recs.csv").write_text("1,7,30\n1,7,20\n1,8,50\n1,8,10\n1,8,90\n2,9,40")
    with pytest.warns(rg.DataWarning, match="may hold sessions"):
        rg.evaluate(path, truth={1: [7]})
    told = rg.File(path, columns={"item": "2"})
    assert "doubtful_ids" not in rg.evaluate(told, truth={1: [7]}, repeats="collapse").notes


DAYS = [dt.date(2024, 3, 1), dt.date(2024, 3, 2)]


@pytest.mark.parametrize(
    "days", [DAYS, pd.to_datetime(DAYS), pd.to_datetime(DAYS).as_unit("s"), [*map(str, DAYS)]]
)
def test_a_date_is_a_case(days):
    recs = pd.DataFrame({"user": "ann", "day": days, "items": [["a", "b"], ["a", "b"]]})
    test = pl.DataFrame({"user": "ann", "day": DAYS, "item": ["a", "b"]})
    table = rg.evaluate(recs, truth=test, case="day", metrics="mrr").per_user()
    assert table["case"].tolist() == ["2024-03-01", "2024-03-02"]
    assert table["mrr"].tolist() == [1, 0.5]


def test_a_moment_is_one_case_in_any_zone_and_a_blank_is_none():
    times = pd.to_datetime(["2024-03-01 09:30", "2024-03-01 10:30"], utc=True)
    test = pd.DataFrame({"user": 1, "at": times, "item": [5, 6]})
    recs = test.assign(at=times.tz_convert("Asia/Tokyo"))
    assert rg.evaluate(recs, truth=test, case="at", metrics="mrr")["mrr"] == 1
    for blank in [times[0], pd.NaT], [times[0].tz_localize(None), pd.NaT]:
        with pytest.raises(rg.InputError, match="row 1"):
            rg.evaluate(recs.assign(at=blank), truth=test, case="at")


def test_advice_on_baselines_and_seeds():
    split = rg.split(LOG, by="time")
    with pytest.raises(rg.InputError, match=r'rankgauge\.Popular\(window="7d"\)'):
        rg.evaluate("baseline:popular:7d", truth=split)
    runs = [rg.Random(seed=1), rg.Random(seed=2)]
    with pytest.raises(rg.InputError, match=r"rankgauge\.Seeds\(models\)"):
        rg.compare({"popular": rg.Popular(), "random": runs}, truth=split)
    with pytest.raises(rg.InputError, match="is for compare"):
        rg.evaluate(rg.Seeds(runs), truth=split)


def test_a_saved_neighbour_model_scores_as_the_fitted_one(tmp_path, recwarn):
    from implicit.nearest_neighbours import CosineRecommender

    split, model = rg.split(LOG.assign(item=LOG.item % 37), by="time"), CosineRecommender(5)
    model.fit(split.matrix(), show_progress=False)
    model.save(path := str(tmp_path / "knn.npz"))
    expected = dict(rg.evaluate(model, truth=split))
    assert dict(rg.evaluate(path, truth=split)) == expected and expected["mrr@10"] > 0
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"indices": arrays["indices"] + 1000})
    with pytest.raises(rg.InputError, match="damaged"):
        rg.evaluate(path, truth=split)


def seeded():
    """`shaky` trails `weak`, which is clearly worse than `best`, but is not clearly worse itself."""

    def hitting(n):
        return [["a"]] * n + [["b"]] * (300 - n)

    systems = {"best": hitting(250), "weak": hitting(200)}
    systems["shaky"] = rg.Seeds([hitting(n) for n in (100, 180, 260)])
    return rg.compare(systems, truth=[["a"]] * 300, metrics="hit_rate@1")


def test_the_report_says_why_a_low_mean_is_level():
    page = seeded().to_html()
    assert "its own seeds differ too much" in page and "first two" not in page


def test_users_who_are_alike_under_all_seeds_have_no_interval():
    part = seeded().why("shaky", "hit_rate@1", users=lambda user: "same" if user < 100 else "other")
    at = part["label"].tolist().index("same")
    assert part["low"][at] == part["high"][at] == 0


def test_a_page_without_ids_keeps_the_advice_on_spellings():
    with pytest.warns(rg.DataWarning):
        result = rg.evaluate([["007", "b"]], truth=[["7", "b"]])
    page = result.to_html(ids=False)
    assert "leading zeros" in page and "leading zeros, …" not in page


def test_a_difference_shows_as_a_table():
    lists = {"old": [["b"]] * 3, "<new>": [["a"]] * 3}
    with pytest.warns(rg.DataWarning):
        html = rg.compare(lists, truth=[["a"]] * 3, metrics="mrr")["<new>", "mrr"]._repr_html_()
    assert "<th>system</th><td>&lt;new&gt;</td>" in html and "<th>wins</th><td>3</td>" in html


@pytest.mark.parametrize("in_notebook", [True, False])
def test_a_comparison_has_one_bar_in_a_notebook(in_notebook, monkeypatch):
    import tqdm

    bars = []

    class Bar(tqdm.tqdm):
        def __init__(self, **options):
            super().__init__(**options)
            bars.append(self)

    monkeypatch.setattr(tqdm, "tqdm", Bar)
    if in_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    seeded()
    assert [(bar.n, bar.total) for bar in bars] == [(1500, 1500)] * in_notebook
