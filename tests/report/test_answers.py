"""What a report says, read from its HTML."""

import re
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from command import rankgauge
from report.pages import NAMES, Page, by_hits, first_screen, headline, rows, said, section
from support import ROOT

import rankgauge as rg

LOW, HIGH, MIXED = [1, 2] * 15, [5, 7, 6] * 10, [7, 5, 6] * 9 + [6, 6, 5]


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    """Drawing takes most of a page's time, and these tests read its words."""
    monkeypatch.setattr("rankgauge._show.report.page.figure", lambda *_, **__: None)
    monkeypatch.setattr("rankgauge._show.report.page.svg", lambda *_, **__: "")


@pytest.mark.parametrize(
    ("systems", "expected"),
    [
        ({"old": LOW, "new": HIGH}, "Take new"),
        ({"old": HIGH, "new": LOW}, "Keep old"),
        ({"old": HIGH, "new": MIXED}, "No clear difference between new and old"),
        ({"old": LOW, "a": MIXED, "b": HIGH}, "Take b; a is level with it"),
        ({"old": MIXED, "a": LOW, "b": HIGH}, "Nothing clearly beats old"),
        ({"old": [0], "new": [0]}, "No clear difference between new and old"),
    ],
)
def test_the_headline_says_which_system_to_take(systems, expected):
    assert headline(by_hits(**systems).to_html()) == expected


def test_a_metric_that_disagrees_is_on_the_first_screen_with_its_direction():
    cost = rg.metric("cost", higher_is_better=False)(lambda batch, k: batch.hits.sum())
    page = by_hits(["hits", cost], old=LOW, new=HIGH).to_html()
    assert headline(page) == "Take new, if hits is what counts"
    assert "But old clearly beats new in cost (lower is better)." in first_screen(page)
    page = by_hits([cost], old=HIGH, new=LOW).to_html()
    assert "cost (lower is better): 1.5000, which is 75% below the 6.0000" in first_screen(page)


def test_the_overview_follows_each_metrics_direction():
    cost = rg.metric("cost", higher_is_better=False)(lambda batch, k: batch.hits.sum())
    page = by_hits(["hits", cost], old=[2] * 9, more=[3] * 9, less=[1] * 9).to_html()
    best = re.findall(r'best"[^>]*>([^<]*)', section(page, "overview"))
    assert best == ["3.0000 (+)", "1.0000 (+)"]


def test_the_first_screen_says_whom_the_means_hide():
    comparison = by_hits(old=[1] * 40, new=[0] * 10 + [4, 5] * 15)
    page = comparison.to_html(by=lambda user: "fresh" if user < 10 else "known")
    assert "hide a loss in 1 segment: fresh." in first_screen(page)
    assert "better for 30 users, and worse for 10." in first_screen(page)


def test_users_without_a_list_are_named_as_the_cause(shop):
    systems, given = shop  # "cold" is "old" without every third user
    page = rg.compare({x: systems[x] for x in ("old", "cold")}, **given).to_html()
    cause = (
        "All of the loss of cold to old comes from the 100 users (33%) that cold has no list for."
    )
    assert cause in first_screen(page)
    hit = sum(bool(set(own) & set(given["truth"][x])) for x, own in systems["cold"].items())
    counts = [cell.split()[0] for cell in rows(section(page, "reach"))[1][2:]]
    assert counts == [str(hit), str(200 - hit), "100"]


def test_every_division_adds_up_to_the_means(shop):
    systems, given = shop
    comparison = rg.compare(systems, metrics="recall@5:mean=pooled", **given)
    folds = section(comparison.to_html(), "causes").split("<details")[1:]
    for name, fold in zip(("new", "cold"), folds, strict=True):
        one, groups = comparison[name, "recall@5:mean=pooled"], fold.split("<tbody>")[1:]
        assert len(groups) == 4 + (name == "cold")
        for group in groups:
            sums = np.array([row[1:3] for row in rows(group)], float).sum(axis=0)
            assert sums == pytest.approx([one.baseline_mean, one.mean], abs=4e-4)


def test_the_users_are_those_who_moved_most(shop):
    systems, given = shop
    comparison = rg.compare({x: systems[x] for x in ("old", "new")}, metrics="ndcg@10", **given)
    listed = re.findall(r"<bdi>(user-\d+)</bdi>", comparison.to_html())
    one = comparison["new", "ndcg@10"]
    assert len(listed) == len(set(listed)) == min(one.wins, 50) + min(one.losses, 50)
    assert set(comparison.worst("new", "ndcg@10", 5)["user"]) <= set(listed[:8])


def test_a_result_leads_with_its_number_and_counts_who_gets_nothing():
    lists, truth = {1: [1], 2: [9], 3: [9]}, {user: [1] for user in (1, 2, 3, 4)}
    page = rg.evaluate(lists, truth=truth, metrics="mrr@3").to_html()
    assert headline(page) == "mrr@3 is 0.2500"
    for words in "hit in the top 3 for 1 user (25%)", "2 users (50%) it has a list, but no hit":
        assert words in first_screen(page)
    assert "without them, mrr@3 is 0.3333" in first_screen(page)
    assert rows(section(page, "items")) == [["1", "", "4", "1", "3"]]


def test_the_page_says_why_a_permutation_test_and_its_picture_disagree():
    page = by_hits(old=[1] * 4, new=[5, 6] * 2, options={"test": "permutation"}).to_html()
    assert "no clear difference †" in page  # four users cannot give less than p = 1/8
    assert "† The verdict is the permutation test's" in said(page)


def test_reports_of_next_to_nothing():
    assert "no metric that can be tested" in by_hits("entropy@1", old=[1], new=[2]).to_html()
    assert "One user cannot show a difference" in by_hits(old=[1], new=[2]).to_html()
    result = rg.evaluate([[2]], truth=[[1]], metrics="entropy@1")
    assert headline(result.to_html(by={0: "all"})) == "entropy@1 is 0.0000"


def test_names_ids_and_titles_stay_text(awkward):
    html = awkward[0].to_html(by=awkward[1])
    page = Page(html)
    assert (page.tags.count("script"), page.tags.count("img")) == (1, 0)
    assert {*NAMES, "</script>", "<!--", "</style></details>{{ 7 * 7 }}"} <= set(page.texts)
    ids = [value for name, value in page.attributes if name == "id"]
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert len(ids) == len(set(ids))
    assert links <= {"data:,", *(f"#{one}" for one in ids)}


def test_without_ids_no_user_item_or_title_is_left(shop):
    systems, given = shop
    odd = 'x"secret" (secret), y'
    given = given | {"truth": {odd: ["item-1"], **given["truth"]}}
    lists = {
        user: [own[0], *own, "item-padding", "item-padding"]
        for user, own in systems["cold"].items()
    }
    comparison = rg.compare(
        {"old": systems["old"], "cold": lists}, user_names={odd: "secret"}, **given
    )
    for one in comparison, rg.evaluate(lists, **given):
        assert re.search(r"user-\d", one.to_html()) and "Film number" in one.to_html()
        assert "This page holds ids and names" in one.to_html()
        bare = one.to_html(ids=False)
        assert not re.findall(r"user-\d|item-\w|Film number|secret", bare)
        assert "have no list" in first_screen(bare)


@pytest.mark.parametrize(
    "odd", ['what is "secret" or "secret" secret', '12" secret', 'a") secret', 'a="secret"']
)
def test_no_part_of_an_id_that_holds_quotes_is_left(odd):
    joined = {odd: ["a,b"], "bob": ["a"], "cy": ["b"]}
    for lists, truth in (
        ({"bob": ["a"]}, {odd: ["a"], "bob": ["a"]}),
        ({"bob": ["a"], "cy": [odd, odd]}, {"bob": ["a"], "cy": ["a"]}),
        (dict.fromkeys(joined, ("a", "b")), joined),
    ):
        result = rg.evaluate(lists, truth=truth, metrics="mrr")
        assert any("secret" in note.message for note in result.notes.values())
        assert "secret" not in result.to_html(ids=False)


def test_a_row_that_a_note_shows_is_left_out_with_the_ids():
    rows = [("secret", 987654, 2), ("secret", 3, 1), ("bob", 3, 1)]
    result = rg.evaluate(rows, truth=[[1], [3], [3]], metrics="mrr")
    assert "987654" in result.notes["doubtful_ids"].message
    page = result.to_html(ids=False)
    assert "looks like a row of a table" in page and not re.search("secret|987654", page)


def test_saved_results_give_a_report_with_what_they_kept(shop, tmp_path):
    systems, given = shop
    for name in "old", "new":
        rg.evaluate(systems[name], **given).save(tmp_path / name)
    page = rg.compare({name: tmp_path / name for name in ("old", "new")}).to_html()
    assert headline(page) == "Take new"
    for words in "popularity in train", "Film number", "Only its judged items are known":
        assert words in page
    released = rg.Result.load(ROOT / "tests" / "release" / "0.1.0" / "saved.result")
    assert section(released.to_html(), "reach")
    assert headline(rg.compare({"a": released, "b": released}).to_html()).startswith("No clear")


def test_a_geometric_mean_is_shown_without_its_logarithms():
    truth = dict.fromkeys(["ann", "bob", "cy"], ("a",))
    result = rg.evaluate({"ann": ["a"], "bob": ["b", "a"]}, truth=truth, metrics=["gm_map", "map"])
    page = result.to_html()
    assert "without them, gm_map is 0.7071" in first_screen(page)  # the root of 1 x 1/2
    assert "bob0.5000" in said(section(page, "users"))


def test_a_gap_between_logarithms_is_given_no_percentage():
    systems = {"old": [["b", "c", "d", "a"]] * 2, "new": [["b", "a", "c", "d"]] * 2}
    page = rg.compare(systems, truth=[["a"]] * 2, metrics="gm_map:log=true").to_html()
    assert "-0.6931, which is above the -1.3863 of old" in first_screen(page)  # ln 1/2 and ln 1/4


def test_seeds_and_cases():
    hit, miss = [["a"]], [["b"]]
    new = rg.Seeds([hit * n + miss * (100 - n) for n in (50, 60, 70)])
    systems = {"old": hit * 50 + miss * 50, "new": new}
    page = rg.compare(systems, truth=hit * 100, metrics="hit_rate@1").to_html()
    assert headline(page) == "No clear difference between new and old"
    assert rows(section(page, "reach"))[1][2] == "60 (60%)"
    assert ["hit_rate@1", "new", "3", "0.5000", "0.7000", "0.1000"] in rows(page)

    users = [n // 2 for n in range(100)]
    systems["new"] = hit * 90 + miss * 10
    page = rg.compare(systems, truth=hit * 100, metrics="mrr@1", case=True, users=users).to_html()
    assert "100 cases of 50 users" in first_screen(page)
    assert "for 20 users, and worse for 0" in first_screen(page)
    assert "better for 40 cases" in page and "<bdi>30, case " in page


def test_the_command_names_queries_the_truth_the_date_and_the_gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("judged.qrels").write_text("".join(f"topic{q} 0 doc1 1\n" for q in range(20)))
    for name, docs in ("old", (1, 2)), ("user_model", (2, 1)):
        lines = (
            f"topic{q} Q0 doc{d} {at} {-at} x\n" for q in range(20) for at, d in enumerate(docs, 1)
        )
        Path(f"{name}.run").write_text("".join(lines))
    line = "compare old.run user_model.run --truth judged.qrels -m mrr@2 --gate --format html"
    before = date.today()
    code, page, _ = rankgauge(*line.split())
    assert code == 1
    for words in "20 queries", "truth: judged.qrels", "Gate failed", "user_model against old":
        assert words in first_screen(page)
    assert str(before) in page or str(date.today()) in page
    body = said(page[page.index("<main>") : page.index('<section id="inputs">')])
    assert not re.findall(r"\b[Uu]sers?\b", body)
    assert "topic7" in page
    alone = rankgauge("evaluate", "old.run", "--truth", "judged.qrels", "--format", "html").out
    assert "<bdi>doc2</bdi>" in alone  # which has no grade, so it was read again
    assert not re.findall(r"topic\d|doc\d", rankgauge(*line.split(), "--no-ids")[1])


@pytest.mark.slow
def test_a_page_is_bounded_whatever_the_titles_and_segments():
    rng, n = np.random.default_rng(0), 400
    systems = {f"s{at}": rng.random((n, 30)).argsort()[:, :20] for at in range(13)}
    catalog = rg.Catalog(range(30), titles=[f"{at}" + "<模" * 5000 for at in range(30)])
    comparison = rg.compare(systems, truth=[[1, 2]] * n, catalog=catalog, metrics="ndcg@20")
    page = comparison.to_html(by=lambda user: user % 32)
    assert len(page.encode()) < 3_500_000
    assert "These are the 30 largest" in page and "These are the best 12" in page


@pytest.mark.slow
def test_a_million_users_make_a_small_page():
    rng, n = np.random.default_rng(0), 1_000_000
    systems = {x: (rng.integers(50, size=(n, 1)) + np.arange(3)) % 50 for x in ("old", "new")}
    page = rg.compare(systems, truth=rng.integers(50, size=(n, 1)), metrics="ndcg@3").to_html()
    assert "Of 1,000,000 users, the 100 that" in page
    assert len(page.encode()) < 500_000


@pytest.mark.slow
def test_movietweetings_blames_the_users_that_als_does_not_serve(films):
    words = first_screen(films.to_html())
    assert "Keep popular" in words
    assert re.search(
        r"Most of the loss of als to popular, 9\d%, comes from the 2,376 users \(38%\)", words
    )


@pytest.mark.slow
def test_dl_2019_has_its_published_leader_and_no_crown_for_deep_lists(passages):
    page = passages("ndcg@10").to_html()
    assert "splade_rankvicuna has the best ndcg@10: 0.7459" in first_screen(page)
    assert "12 of 28 pairs differ" in page and "do goldfish grow" in page
    assert section(page, "all-pairs").count('class="r better"') == 12
    assert headline(passages("map").to_html()) == "No fair verdict: the lists differ in depth"
    assert "map has no cutoff" in first_screen(passages("map", "ndcg@10").to_html())


def test_the_cause_tells_ordering_from_finding():
    truth, old = [[1]] * 30, [[0, 1]] * 15 + [[0, 2, 1]] * 15
    page = rg.compare({"old": old, "new": [[1]] * 30}, truth=truth, metrics="ndcg@3").to_html()
    assert "All of the gain of new over old comes from where it ranks the hits" in first_screen(
        page
    )
    page = rg.compare({"old": old, "new": [[1]] * 30}, truth=truth, metrics="ndcg@1").to_html()
    assert "comes from which relevant items it finds" in first_screen(page)


def test_a_segment_is_the_cause_only_if_it_stands_out():
    by = {user: "few" if user < 20 else "many" for user in range(100)}
    page = by_hits(old=[2] * 100, new=[8] * 20 + [2] * 80).to_html(by=by)
    assert (
        "All of the gain of new over old comes from the segment few, where 38% of"
        in first_screen(page)
    )
    page = by_hits(old=[2] * 100, new=[3, 4] * 50).to_html(by=by)
    assert "the segment" not in first_screen(page)


def test_sampling_a_fallback_and_unlike_protocols_reach_the_first_screen():
    rng = np.random.default_rng(0)
    model, best = rg.Scores(rng.random((60, 50))), rng.random((60, 50)).argsort()
    given = {"truth": best[:, 1:2], "train": best[:, :1], "metrics": "ndcg@5"}
    page = rg.evaluate(model, candidates=rg.Negatives(9, expected=True), **given).to_html()
    assert "The metrics are sampled" in first_screen(page)
    assert not section(page, "reach") + section(page, "metrics-over-k")
    page = rg.evaluate({0: [1]}, fallback=rg.Popular(), **given).to_html()
    assert "59 of 60 users had no list. The fallback Popular()" in first_screen(page)
    results = {
        name: rg.evaluate(lists, truth=[[1]] * 9, train=[[seen]] * 9)
        for name, lists, seen in (("old", [[2, 1]] * 9, 3), ("new", [[1]] * 9, 4))
    }
    assert "not measured alike" in headline(rg.compare(results).to_html())


def test_positions_in_a_query_are_not_taken_for_items():
    options = {"truth": [1, 0, 0] * 9, "group_sizes": [3] * 9, "metrics": "ndcg@1"}
    systems = {"old": [1.0, 2.0, 3.0] * 9, "new": [3.0, 2.0, 1.0] * 9}
    page = rg.compare(systems, **options).to_html()
    assert "9 queries" in first_screen(page) and "By items" not in page
    assert not section(rg.evaluate(systems["old"], **options).to_html(), "items")


def test_what_is_left_beside_uncut_metrics_does_not_pass_for_the_answer():
    truth = [{"a": 1, "z": 0}] * 20
    systems = {"old": [["z", "a"]] * 20, "new": [["a", "b", "c"]] * 20}

    def told(*metrics):
        return headline(rg.compare(systems, truth=truth, metrics=metrics).to_html())

    assert told("map", "judged@2") == "Keep old, if judged@2 is what counts"
    assert told("map", "judged@1") == "No clear difference in judged@1 between new and old"
    assert told("map", "ndcg@2") == "Take new"
