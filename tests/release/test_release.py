"""What each release computed, printed and saved. Nothing here may change, or be taken out."""

import json
import pickle
import re
from pathlib import Path

import pytest
from release import problem

import rankgauge as rg

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/numbers.json"))
ADDED = re.compile(r"(?m)^% Read .*\n|\n^Read .*\n")  # how the inputs were read
NUMBER = re.compile(r"\d+\.\d{7,}(?:e-\d+)?")

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def pinned(release, name):
    return json.loads((release / f"{name}.json").read_text())


def holds(now, then):
    """Whether JSON has all that it had. It may have gained keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, rel=1e-11) if isinstance(then, float) else then)


def test_numbers(release):
    now = dict(problem.numbers())
    for name, then in pinned(release, "numbers").items():
        assert [key for key in then if not holds(now[name][key], then[key])] == [], name


def test_outputs(release):
    now = dict(problem.outputs())
    for command, then in pinned(release, "outputs").items():
        code, out = now[command].values()
        out, then["out"] = ADDED.sub("", out), ADDED.sub("", then["out"])
        assert code == then["code"], command
        if command.endswith("json"):
            assert holds(json.loads(out), json.loads(then["out"])), command
        elif command.endswith("html"):  # a report may gain tables
            assert set(out.split("\n")) >= set(then["out"].split("\n")), command
        else:  # the last digits of a full float are those of the machine's logarithm
            assert NUMBER.sub("#", out) == NUMBER.sub("#", then["out"]), command
            floats = [[*map(float, NUMBER.findall(text))] for text in (out, then["out"])]
            assert holds(*floats), command


def assert_whole(result, release):
    assert holds(problem._of_result(result), pinned(release, "numbers")["lists"])
    assert holds(dict(result.by("history")["3-9"]), pinned(release, "numbers")["history 3-9"])
    change = rg.compare({"old": result, "new": problem.full_result(problem.NEW)})
    assert holds(problem._of_comparison(change), pinned(release, "numbers")["t"])


def assert_worded_as_then(result, release):
    assert f"{result!r}\n{result.to_markdown()}" == (release / "saved.txt").read_text("utf-8")


def test_a_saved_result_opens_whole_and_can_be_saved_again(release, tmp_path):
    rg.Result.load(release / "saved.result").save(tmp_path / "again")
    for path in release / "saved.result", tmp_path / "again":
        assert_whole(rg.Result.load(path), release)
        assert_worded_as_then(rg.Result.load(path), release)


def test_a_pickled_result_opens_whole_and_can_be_pickled_again(release):
    unread = pickle.loads((release / "unread.pickle").read_bytes())
    result, table, interval, note, difference = pickle.loads((release / "kept.pickle").read_bytes())
    for one in unread, result, pickle.loads(pickle.dumps(result)):
        assert type(one) is rg.Result
        assert_whole(one, release)
        assert one.per_user() == table
        assert one.notes["ties"].count == note.count
    assert_worded_as_then(result, release)
    assert [*map(type, (interval, note, difference))] == [rg.Interval, rg.Note, rg.Difference]
    assert interval == pytest.approx(result.interval("mrr"))
    assert difference.p_value == pinned(release, "numbers")["t"]["mrr p_value"]
