"""The figures of `plot`, which are the page's charts too."""

import io

import pytest
from report.pages import NAMES, by_hits
from support import ROOT

import rankgauge as rg
from rankgauge._show.report.labels import colour, short_labels


def curves(one):
    """Return each curve's cutoffs and means, for the last system."""
    prefix = "Metrics over k: "
    return {
        figure.get_label().removeprefix(prefix): dict(
            figure.axes[0].lines[-1].get_xydata().tolist()
        )
        for figure in one.plot()
        if figure.get_label().startswith(prefix)
    }


@pytest.mark.parametrize("ties", ["id", "average"])
def test_curves_equal_evaluating_at_each_k(shop, ties):
    lists = {
        x: {item: -at // 3 for at, item in enumerate(own)} for x, own in shop[0]["cold"].items()
    }
    options = {"truth": shop[1]["truth"], "ties": ties}
    metrics = ["ndcg@3:gain=exp", "recall@10:mean=pooled", "map@5:min_grade=2"]
    drawn = curves(rg.evaluate(lists, metrics=metrics, **options))
    assert len(drawn) == 3
    for title, points in drawn.items():
        keys = [title.replace("@k", f"@{k}") for k in range(1, 11)]
        expected = rg.evaluate(lists, metrics=keys, **options)
        assert [*points.values()] == pytest.approx([*expected.values()])


@pytest.mark.parametrize("metric", ["recall@200", "recall"])
def test_a_curve_runs_out_to_the_largest_cutoff(metric):
    result = rg.evaluate([range(200)], truth=[range(100, 200)], metrics=metric)
    points = curves(result)["recall@k"]
    assert max(points) == 200
    assert points == pytest.approx({k: max(k - 100, 0) / 100 for k in points})


def test_a_geometric_mean_is_drawn_as_itself_and_not_as_its_logarithm():
    result = rg.evaluate([["a", "b"], ["b", "a"]], truth=[["a"]] * 2, metrics="gm_map@2")
    # The average precisions are 1 and 0 at k = 1, where 0 counts as 1e-5, and then 1 and 1/2.
    assert curves(result)["gm_map@k"] == pytest.approx({1: 1e-5**0.5, 2: 0.5**0.5})


def test_a_metric_whose_users_change_with_k_is_drawn_only_as_asked():
    metrics = ["first_hit@1", "first_hit@2", "mrr@3"]
    result = rg.evaluate([[0, 1, 2]] * 3, truth=[[0], [1], [2]], metrics=metrics)
    drawn = {title: line for title, line in curves(result).items() if "first_hit" in title}
    assert [*drawn.values()] == [{1: 1, 2: 1.5}]


def test_a_curve_of_seeds_is_their_mean():
    systems = {"old": [[1, 0]] * 2, "new": rg.Seeds([[[1, 0]] * 2, [[0, 1]] * 2])}
    assert curves(rg.compare(systems, truth=[[1]] * 2, metrics="mrr@2")) == {
        "mrr@k": {1: 0.5, 2: 0.75}
    }


@pytest.mark.slow
def test_a_result_of_format_1_has_only_curves_that_pass_through_its_values():
    result = rg.Result.load(ROOT / "tests" / "release" / "0.1.0" / "saved.result")
    drawn = curves(result)
    keys = [
        (key, title)
        for key in result
        for title in drawn
        if key.split("@")[0] == title.split("@")[0]
    ]
    assert keys
    for key, title in keys:
        if key.partition("@")[2].isdigit():
            assert drawn[title][int(key.partition("@")[2])] == pytest.approx(result[key])


def test_a_metric_of_lists_is_drawn_at_the_cutoffs_asked_for(shop):
    result = rg.evaluate(shop[0]["old"], metrics=["novelty@2", "novelty@5"], **shop[1])
    expected = {2: result["novelty@2"], 5: result["novelty@5"]}
    assert curves(result) == {"novelty@k, as asked": pytest.approx(expected)}


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_draw_dollar_signs_as_text(awkward):
    figures = awkward[0].plot(by=awkward[1])
    segments = next(one for one in figures if one.get_label() == "Segments: <b>$^{$")
    assert [text.get_text() for text in segments.legends[0].get_texts()] == NAMES[1:]
    segments.savefig(io.BytesIO(), format="png")


def test_the_spread_names_the_share_on_its_own_axis():
    figures = by_hits(old=[0, 0, 0, 2], new=[1, 1, 2, 2]).plot()
    (axes,) = next(one for one in figures if one.get_label().startswith("Spread")).axes
    assert axes.lines[0].get_ydata()[0] == 1 / 4
    assert "share" in axes.get_ylabel()
    assert "share" not in axes.get_xlabel()


def test_long_names_and_many_systems_stay_apart():
    names = [
        f"two_tower_with_hard_negatives_lr{n}e-4_batch_4096_final_checkpoint" for n in range(10)
    ]
    figure = by_hits(**{name: [1, 2] for name in names}).plot()[-1]
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert all(f"lr{n}e" in label for n, label in enumerate(labels))
    assert len({line.get_color() for line in figure.axes[0].lines}) == 10
    assert len({colour(at) for at in range(100)}) == 100
    alike = [f"{'a' * 50}{x}{'b' * 50}{y}{'c' * 50}" for x in "12" for y in "12"]
    assert len(set(short_labels(alike, 24))) == 4
