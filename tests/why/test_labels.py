"""Labels of users and items for `why`, and the titles and names that people read."""

import pandas as pd
import polars as pl
import pytest

import rankgauge as rg

# Each user has one hit in "new" and none in "old", so an item's part is its share of the users.
TRUTH = {1: ["a"], 2: ["a"], 3: ["b"], 4: ["c"], 5: ["007"]}
SYSTEMS = {"old": {user: ["x"] for user in (1, 2, 3)}, "new": TRUTH}
GENRES = {"drama": 0.3, "war": 0.3, "(no label)": 0.4}


def parts(given=(), **labels):
    comparison = rg.compare(SYSTEMS, truth=TRUTH, metrics="mrr", **dict(given))
    table = comparison.why("new", "mrr", **labels)
    return dict(zip(table["label"].tolist(), table["difference"].round(12).tolist(), strict=True))


def written(tmp_path, text, name="side.txt"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


def test_each_item_with_the_largest_part_first():
    assert list(parts(items="each").items()) == [("a", 0.4), ("007", 0.2), ("b", 0.2), ("c", 0.2)]


def test_popularity_is_thirds_of_the_rows_of_train():
    # a has 4 of 12 rows, one of them a repeat; b and p have 2 each; and four others have 1.
    train = {1: [*"aabpc"], 2: [*"abq"], 3: [*"apr"], 9: ["s"]}
    expected = {"not in train": 0.2, "tail": 0.2, "middle": 0.2, "head": 0.4}
    assert list(parts({"train": train}, items="popularity").items()) == list(expected.items())
    assert parts({"train": {1: ["a"]}}, items="popularity")["tail"] == 0


def test_an_item_is_shared_among_its_categories(tmp_path):
    labels = {"a": ["drama", "war"], "b": ("war", "drama", "war"), "c": None}
    assert (
        parts(items=labels) == parts(items=labels.get) == parts(items=pd.Series(labels)) == GENRES
    )
    catalog = rg.Catalog([*"abc"], categories=["drama|war", "drama|war", ""])
    assert parts({"catalog": catalog}, items="category") == GENRES
    for text in (
        "item,label\na,drama\na,war\nb,drama|war\n",
        "a::Alien (1979)::drama|war\nb::Brazil (1985)::war|drama\n",
        "genres,title,movieId\ndrama|war,Alien,a\ndrama|war,Brazil,b\n",
    ):
        assert parts(items=written(tmp_path, text)) == GENRES


def test_results_take_labels_that_they_were_made_without():
    results = {name: rg.evaluate(lists, truth=TRUTH) for name, lists in SYSTEMS.items()}
    catalog = rg.Catalog(["a"], titles=["Alien"])
    comparison = rg.compare(results, catalog=catalog, train={1: ["a"]})
    assert comparison.why("new", "mrr@10", items="each")["title"].tolist() == ["Alien", "", "", ""]
    assert comparison.why("new", "mrr@10", items="popularity")["system"][0] == pytest.approx(0.6)


def test_users_and_both():
    assert parts(users="served") == parts() == {"served by both": 0.6, "served by new only": 0.4}
    assert parts(users={1: "nl", 3: "be"}) == {"be": 0.2, "nl": 0.2, "(no label)": 0.6}
    assert parts({"train": {1: ["z"]}}, users="history") == {"0": 0.8, "1-2": 0.2}
    assert parts(users="served", items=lambda item: item < "b") == {
        "served by both / False": 0.2,
        "served by both / True": 0.4,
        "served by new only / False": 0.2,
        "served by new only / True": 0.2,
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"a": "x", 7: "x"}, '1 item, such as "007".*leading zeros'),
        ({"a": "Tea", "b": "tea"}, "two"),
    ],
)
def test_what_seems_misspelled_warns(labels, message):
    results = {name: rg.evaluate(lists, truth=TRUTH) for name, lists in SYSTEMS.items()}
    comparison = rg.compare(results)
    with pytest.warns(rg.DataWarning, match=message) as caught:
        comparison.why("new", "mrr@10", items=labels)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"items": "popularity"}, "pass train="),
        ({"items": "category"}, "catalogue with categories"),
        ({"items": "categories"}, "Did you mean category"),
        ({"users": "serve"}, "Did you mean served"),
        ({"items": {1: "x"}}, "none of the truth's items"),
        ({"items": ["x", "y"]}, r"dict\(zip"),
        ({"items": {"a": {"x": 1}}}, "holds the label"),
    ],
)
def test_wrong_labels(labels, message):
    with pytest.raises(rg.Error, match=message):
        parts(**labels)


@pytest.mark.parametrize(
    "text",
    [
        "a::Alien, the::Horror\nb::Brazil::Comedy\n",
        'movieId,year,title\na,1979,"Alien, the"\nb,1985,Brazil\n',
        'id,text\na,"Alien, the"\nb,Brazil\n',
        'product_name;sku\n"Alien, the";a\nBrazil;b\n',
        '{"_id": "a", "title": "Alien, the", "text": "x"}\n{"_id": "b", "title": "Brazil"}\n',
    ],
)
def test_titles_from_a_catalogue_file(tmp_path, text):
    table = rg.evaluate(TRUTH, truth=TRUTH, catalog=written(tmp_path, text)).per_item()
    assert table["title"].tolist() == ["Alien, the", "", "Brazil", ""]


@pytest.mark.parametrize("titles", ["Up", ["Up"], {"Up", "It"}, [["Up"], ["It"]], {"z": "Up"}])
def test_wrong_titles(titles):
    with pytest.raises(rg.InputError, match="titles"):
        rg.Catalog(["a", "b"], titles=titles)


NAMES = ['"go" fish, now', "café"]


@pytest.mark.parametrize(
    "source",
    [
        dict(enumerate(NAMES, 1)),
        dict(enumerate(NAMES, 1)).get,
        pd.Series(NAMES, index=[1, 2]),
        pl.DataFrame({"query": NAMES, "query_id": [1, 2]}),
        '1\t"go" fish, now\n2\tcafé\t\n',
        '1:"go" fish, now\n2:café\n',
        'qid,question,answer\n1,"""go"" fish, now",x\n2,café,y\n',
        '{"_id": "1", "text": "\\"go\\" fish, now", "metadata": {}}\n{"_id": "2", "text": "café"}\n',
        '<top>\n<num> Number: 001\n<title> "go" fish,\n now\n<desc>x</top><top><num>2<title>café</top>',
    ],
)
def test_user_names_in_every_form(tmp_path, source):
    source = written(tmp_path, source) if isinstance(source, str) else source
    result = rg.evaluate(TRUTH, truth=TRUTH, user_names=source)
    assert result.per_user()["name"].tolist() == [*NAMES, "", "", ""]
    worst = rg.compare({"new": result, "old": rg.evaluate(SYSTEMS["old"], truth=TRUTH)}).worst
    assert worst("old", "mrr@10", 2)["name"].tolist() == NAMES


def test_a_list_names_rows_and_no_other_users():
    result = rg.evaluate([[1], [2]], truth=[[1], [2]], user_names=NAMES)
    assert result.per_user()["name"].tolist() == NAMES
    with pytest.raises(rg.InputError, match="whose each entry is"):
        rg.evaluate(TRUTH, truth=TRUTH, user_names=[*"abcde"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("1\ta\n1\tb\n", "two names for 1"), ("8\ta\n", "none of the truth's users")],
)
def test_wrong_names(tmp_path, text, message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(TRUTH, truth=TRUTH, user_names=written(tmp_path, text))


def test_a_table_of_segments_may_have_its_users_in_its_index():
    users = pd.DataFrame({"user": [1, 2, 3, 4, 5], "age": [5, 4, 3, 2, 1], "tier": [*"xxxxy"]})
    assert parts(users=users.set_index("user")[["tier"]]) == {"x": 0.8, "y": 0.2}
    assert parts(users=users[["tier", "user"]].rename(columns={"user": "id"}))["y"] == 0.2
    with pytest.raises(rg.ConfigError, match="two columns"):  # and age is not taken for the user
        parts(users=users.set_index("user"))


def test_each_item_of_a_segment_that_has_nothing_relevant():
    truth, lists = {1: {"a": 1}, 2: {"b": 0}}, {1: ["a"], 2: ["b"]}
    comparison = rg.compare({"a": lists, "b": lists}, truth=truth, metrics="mrr", no_relevant="one")
    table = comparison.by({1: "x", 2: "y"})["y"].why("b", "mrr", items="each")
    assert table["label"].tolist() == ["(nothing relevant)"]
