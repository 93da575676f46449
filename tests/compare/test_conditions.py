"""Systems that were not measured alike: other protocols, and lists of other depth."""

import json

import numpy as np
import pytest
from command import rankgauge
from support import real

import rankgauge as rg

MODEL = rg.Scores(np.random.default_rng(0).random((13, 30)))
TRUTH = {user: [user] for user in range(12)}
TRAIN = {user: [user + 12] for user in range(12)} | {12: list(range(12))}
LISTS = {user: list(range(12)) for user in range(12)}


def scored(system=MODEL, **options):
    return rg.evaluate(system, truth=TRUTH, metrics="ndcg@5", **({"train": TRAIN} | options))


def warnings_of(*results):
    comparison = rg.compare(dict(zip("abc", results, strict=False)))
    return [note.message for note in comparison.notes if note.warns]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (
            {"train": {user: [user + 13] for user in range(12)}},
            "b: Its train is not the baseline's",
        ),
        ({"catalog": range(30)}, "b: Its catalogue is not the baseline's"),
        ({"candidates": range(20)}, "b: Its candidates are not the baseline's"),
        ({"exclude_seen": False}, "b: It has exclude_seen=False, and a True"),
    ],
)
def test_another_protocol_warns_after_saving_and_in_subsets(options, said, tmp_path):
    scored(**options).save(tmp_path / "b")
    with pytest.warns(rg.DataWarning, match=said):
        comparison = rg.compare({"a": scored(), "b": tmp_path / "b"})
    assert said in repr(comparison.by(lambda user: user % 2))
    with pytest.warns(rg.DataWarning, match=said):
        rg.compare({"a": scored(), "b": MODEL}, truth=TRUTH, **({"train": TRAIN} | options))
    assert warnings_of(scored(**options), scored(**options)) == []


def test_what_cannot_move_a_number_is_quiet():
    bare = rg.evaluate(LISTS, truth=TRUTH, metrics="ndcg@5")
    assert warnings_of(bare, scored(LISTS), scored(train=dict(reversed(TRAIN.items())))) == []


def test_systems_are_held_against_each_other_where_the_baseline_says_nothing():
    (message,) = warnings_of(scored(LISTS), scored(), scored(exclude_seen=False))
    assert message.startswith("c: It has exclude_seen=False, and b True.")
    (message,) = warnings_of(scored(LISTS), scored(candidates=range(20)))
    assert message.startswith("b: Its candidates")


def test_format_1_compares_and_its_histories_give_another_train_away():
    from release import problem

    old = rg.Result.load(problem.__file__.replace("problem.py", "0.1.0/saved.result"))

    def said(train):
        systems = {"old": old, "new": problem.NEW}
        comparison = rg.compare(systems, truth=problem.TRUTH, train=train, metrics="ndcg@5")
        return [note.message for note in comparison.notes if "same train" in note.message]

    assert said(problem.TRAIN) == []
    (message,) = said(problem.TRAIN | {old.users[0]: [f"new{n}" for n in range(99)]})
    assert message.startswith("new: Its train is not the baseline's (for 1 user).")


def test_negatives_compare_with_the_same_negatives_alone():
    def sampled(*n, **how):
        return scored(candidates=rg.Negatives(*n, **how))

    assert warnings_of(sampled(5), sampled(5)) == []
    given = [sampled({user: [25, last] for user in range(12)}) for last in (26, 27)]
    others = scored(), scored(LISTS), sampled(6), sampled(5, seed=1), sampled(5, expected=True)
    for pair in given, *((sampled(5), other) for other in others), (scored(), sampled(5)):
        with pytest.raises(rg.ConfigError, match="different scales"):
            warnings_of(*pair)


def depth_warnings(metrics, *lengths):
    systems = {
        name: [list(range(n)) for n in np.resize(own, 12)]
        for name, own in zip("ab", lengths, strict=True)
    }
    notes = rg.compare(systems, truth=[[0]] * 12, metrics=metrics).notes
    return [note.message for note in notes if note.warns and "no cutoff" in note.message]


def test_depth_matters_to_metrics_without_a_cutoff():
    assert depth_warnings(["ndcg@5", "recall:mean=pooled", "map"], 5, 20) == [
        "recall:mean=pooled, map have no cutoff, and the lists of b are deeper than those of a, "
        "which alone can decide the verdict. Items per list: 20 for b; 5 for a. Compare at one "
        "depth, as recall@5:mean=pooled does."
    ]
    assert depth_warnings("map", 21, 20) != []
    assert depth_warnings("map@5", 5, 20) == []


def test_short_or_missing_lists_are_no_other_depth():
    assert depth_warnings("map", 20, [20] * 11 + [3]) == []
    assert depth_warnings("map", 20, [20, 0]) == []


def test_a_model_is_deeper_than_lists():
    with pytest.warns(rg.DataWarning, match="30 for model; 12 for lists"):
        rg.compare({"lists": LISTS, "model": MODEL}, truth=TRUTH, exclude_seen=False, metrics="map")


@pytest.mark.parametrize("form", ["table", "csv", "json", "markdown", "latex", "html"])
def test_every_output_warns_of_repllamas_depth(form):
    folder = real("trec-dl-2019")
    runs = [f"{name}={folder}/dl19.{name}.run" for name in ("tasb", "repllama")]
    line = (
        "compare",
        *runs,
        "--truth",
        folder / "qrels.dl19-passage.txt",
        "--pairs=all",
        "-m",
        "map",
    )
    _, out, err = rankgauge(*line, "--format", form)
    said = "the lists of repllama are deeper than those of tasb"
    assert said in err
    assert said in out or form in ("table", "csv")
    if form == "table":
        assert "repllama is clearly best. But the lists differ in depth" in out
    if form == "json":
        assert "1,000 for repllama; 100 for tasb" in json.loads(out)["notes"][0]["message"]
