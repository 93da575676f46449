"""Every option does in every verb what it does in `evaluate`, or is refused by its name."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge._api.options import Options


def table(**columns):
    return rg.Table({name: np.array(cells) for name, cells in columns.items()})


LISTS, TRUTH = {"u": ["a", "b", "c"], "v": ["b", "a"]}, {"u": ["c"], "v": ["b"]}
GRADED = {"u": {"a": 1, "c": 2}, "v": {"a": 2}}
MODEL = rg.Scores([[4, 3, 2, 1], [1, 2, 3, 4]])
LEVEL = rg.Scores([[1, 1, 1, 1], [1, 1, 1, 1]])
WANTED, SEEN = [[3], [1]], [[0], [3]]
LABELS, SCORES = [0, 1, 0, 0, 1], [0.9, 0.1, 0.8, 0.7, 0.6]
SESSIONS = table(user=["u"] * 4, visit=[1, 1, 2, 2], item=[*"abab"], score=[2.0, 1.0, 2.0, 1.0])

# By option: rankings, truth, options, and the rank of each user's first hit under them.
CASES = {
    "columns": (
        table(user=[1, 1], item=[5, 6], x=[1.0, 2.0], y=[2.0, 1.0]),
        {1: [6]},
        {"columns": {"score": "y"}},
        [2],
    ),
    "users": ([*LISTS.values()], TRUTH, {"users": ["v", "u"]}, [2, np.inf]),
    "case": (
        SESSIONS,
        table(user=["u", "u"], visit=[1, 2], item=["a", "b"]),
        {"case": "visit"},
        [1, 2],
    ),
    "groups": (SCORES, LABELS, {"groups": [7, 7, 8, 8, 8]}, [2, 3]),
    "group_sizes": (SCORES, LABELS, {"group_sizes": [2, 3]}, [2, 3]),
    "item_map": (
        LISTS,
        {"u": ["Y"], "v": ["X"]},
        {"item_map": {"a": "X", "b": "X", "c": "Y"}},
        [2, 1],
    ),
    "repeats": ({"u": ["a", "a", "c"]}, {"u": ["c"]}, {"repeats": "collapse"}, [2]),
    "only": (LISTS, TRUTH, {"only": ["u"]}, [3]),
    "grades": (
        LISTS,
        table(user=["u", "u", "v"], item=["a", "c", "a"], label=["no", "yes", "yes"]),
        {"grades": {"yes": 1, "no": 0}},
        [3, 2],
    ),
    "blank_grades": (
        LISTS,
        table(user=["u", "u", "v"], item=["a", "c", "a"], grade=[np.nan, 1, 1]),
        {"blank_grades": "unjudged"},
        [3, 2],
    ),
    "padding": (MODEL, WANTED, {"padding": 0, "exclude_seen": False}, [3, 3]),
    "min_grade": (LISTS, GRADED, {"min_grade": 2}, [3, 2]),
    "ties": (LEVEL, WANTED, {"ties": "input", "exclude_seen": False}, [4, 2]),
    "no_ranking": (LISTS, TRUTH | {"w": ["a"]}, {"no_ranking": "skip"}, [3, 1]),
    "no_relevant": (LISTS, {"u": {"c": 1}, "v": {"a": 0}}, {"no_relevant": "one"}, [3, 1]),
    "no_truth": (LISTS, {"u": ["c"]}, {"no_truth": "zero"}, [3, np.inf]),
    "like": ({"a": ["a", "b"]}, {"a": ["b"]}, {"like": "beir"}, [1]),
    "train": (MODEL, WANTED, {"train": SEEN}, [3, 2]),
    "exclude_seen": (MODEL, WANTED, {"train": SEEN, "exclude_seen": False}, [4, 3]),
    "candidates": (MODEL, WANTED, {"candidates": [1, 3], "exclude_seen": False}, [2, 2]),
    "negatives": (MODEL, WANTED, {"candidates": rg.Negatives([[2], [0]]), "train": SEEN}, [2, 1]),
    "fallback": (
        {"u": LISTS["u"]},
        TRUTH,
        {"fallback": rg.Popular(), "train": {"u": ["d"], "x": ["d", "b"]}},
        [3, 2],
    ),
}
# These change no value of accuracy, and the encoding has a test of its own.
OTHERS = {"catalog", "user_names", "device", "threads", "progress", "encoding"}


def by_evaluate(rankings, truth, options):
    return rg.evaluate(rankings, truth=truth, metrics="mrr", **options)["mrr"]


def by_evaluator(rankings, truth, options):
    return rg.Evaluator(truth=truth, metrics="mrr", **options).evaluate(rankings)["mrr"]


def by_its_accumulator(rankings, truth, options):
    gathered = rg.Evaluator(truth=truth, metrics="mrr", **options).accumulator()
    gathered.update(rankings)
    return gathered.result()["mrr"]


def by_compare(rankings, truth, options):
    systems = {"old": rankings, "new": rankings}
    return rg.compare(systems, truth=truth, metrics="mrr", **options).means["new"]["mrr"]


def by_explain(rankings, truth, options):
    options = dict(options)
    tool = options.pop("like", "rankgauge")
    return rg.explain(rankings, truth=truth, metric="mrr", **options)[tool]


def by_accumulator(rankings, truth, options):
    own = {name: options[name] for name in ("users", "groups", "group_sizes") if name in options}
    meter = rg.accumulator("mrr", **{name: options[name] for name in options.keys() - own})
    meter.update(rankings, truth=truth, **own)
    return meter.result()["mrr"]


VERBS = [by_evaluate, by_evaluator, by_its_accumulator, by_compare, by_explain, by_accumulator]


def test_no_option_is_left_out():
    assert Options.__annotations__.keys() <= CASES.keys() | OTHERS


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("name", CASES)
def test_every_verb_applies_it(name, verb):
    rankings, truth, options, ranks = CASES[name]
    assert verb(rankings, truth, options) == pytest.approx(np.mean(1 / np.array(ranks)))


@pytest.mark.parametrize("name", [x for x, case in CASES.items() if isinstance(case[0], rg.Scores)])
def test_top_k_applies_it(name):
    model, truth, options, ranks = CASES[name]
    lists = rg.top_k(model, truth=truth, **options)
    is_hit = lists["item"] == np.ravel(truth)[lists["user"]]
    assert lists["rank"][is_hit].tolist() == ranks


@pytest.mark.parametrize("verb", VERBS)
def test_the_encoding_holds_for_a_file_of_users(verb, tmp_path):
    (path := tmp_path / "users.txt").write_bytes("Анна\nЮлия\n".encode("cp1251"))
    truth, options = {"Анна": ["c"], "Юлия": ["b"]}, {"users": path, "encoding": "cp1251"}
    assert verb([*LISTS.values()], truth, options) == pytest.approx((1 / 3 + 1) / 2)


@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ({"fallback": rg.Popular()}, None),
        ({"item_map": {"a": "b"}}, TRUTH),
        ({"repeats": "collapse"}, None),
        ({"candidates": rg.Negatives(1)}, TRUTH),
        ({"device": "cpu"}, None),
        ({"case": "visit"}, None),
        ({"groups": "rows"}, None),
        ({"blank_grades": "unjudged"}, None),
    ],
)
def test_results_that_are_made_refuse_what_would_have_changed_them(options, truth):
    result = rg.evaluate(LISTS, truth=TRUTH)
    with pytest.raises(rg.ConfigError, match=f"{next(iter(options))}= .* already made"):
        rg.compare({"old": result, "new": result}, truth=truth, **options)


def test_top_k_has_no_metrics_to_suggest():
    with pytest.raises(rg.ConfigError, match=r'Unknown option "metrics"\. .* k='):
        rg.top_k(MODEL, metrics="mrr", train=SEEN)
