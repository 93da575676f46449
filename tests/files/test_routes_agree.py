"""The kernels, Polars and plain Python read the same rows or faults, wherever blocks end."""

import os
import random
import warnings
from collections import Counter

import pytest

import rankgauge as rg
from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._read.files.text import with_kernels, with_polars

ROUNDS = int(os.environ.get("RANKGAUGE_FUZZ_ROUNDS", "40"))

TABLES = [
    ("user,item,score\n", "{u},{i},{s}\n", "rankings"),
    ("user,item\n", "{u},{i}\n", "truth"),
    ("user;item;score;note\n", "{u};{i};{c};x\n", "rankings"),
    ("", "{u}\t{i}\t{r}\n", "rankings"),
    ('"note","user","item","rel"\n', '"a\nb","{u}","{i}","{r}"\n', "truth"),
    ("", "{u} Q0 {i} {r} {s} tag\n", "rankings"),
    ("", "{u}\tQ0\t{i}\t{r}\t {s}\ttag\n", "rankings"),
    ("", "{u} 0 {i} {r}\n", "truth"),
    ("", "{u}::{i}::{r}::978300760\n", "train"),
    ("user,prediction\n", "{i},{u} {r}\n", "rankings"),
    ("user,items\n", '{i},"[{u}, {r}, -1]"\n', "rankings"),
    ("user,items\n", '{i},"[ {u}  {r}\n 10]"\n', "rankings"),
    ("user;items\n", "{i};['{u}', 'a b', '0{r}']\n", "truth"),
    ("user,items\n", "{i},['{u}' 'd{r}']\n", "rankings"),
    ("user,items\n", '{i},"[""{u}"",""d{r}""]"\n', "rankings"),
    ("", "{i}\t[np.int64({u}), np.int32({r})]\n", "rankings"),
]
NOISE = [
    *' \t\n\r,;:"#.-+_e7\xa0é\x0b\x1f',
    *"[]()'0\\",
    "\n\n",
    "\n# x\n",
    '""',
    "nan",
    "E+11",
    " -1",
    "\ufeff",
]


def outcome(read, path, role):
    try:
        # Beside a score, a rank decides nothing, and junk in it is replaced block by block.
        return repr([row[:3] for row in read.rows(path, role)])
    except InputError:
        return "refused"  # of several faults, which is met first depends on where blocks end


@pytest.mark.slow
@pytest.mark.parametrize("header, row, role", TABLES, ids=range(len(TABLES)))
def test_routes_agree(read, route, monkeypatch, header, row, role):
    rng = random.Random(row)
    fast = []
    original = with_polars.read_with_polars
    monkeypatch.setattr(
        with_polars, "read_with_polars", lambda *a: fast.append(original(*a)) or fast[-1]
    )
    cells = [{"u": n // 4 + 1, "i": n + 100, "r": n % 4 + 1, "s": 9.5 - n} for n in range(12)]
    body = "".join(row.format(**c, c=str(c["s"]).replace(".", ",")) for c in cells)
    for round in range(ROUNDS):
        content = body
        for _ in range(rng.randint(1, 3) if round else 0):
            at = rng.randrange(len(content) + 1)
            content = content[:at] + rng.choice([*NOISE, ""]) + content[at + rng.randint(0, 2) :]
        path = read.write(header + content)
        route("python")
        expected = outcome(read, path, role)
        route("polars")
        assert outcome(read, path, role) == expected, repr(content)
        assert round or fast[0] is not None, "a clean file must stay on the fast route"
        if '"' not in content or not round:  # a stray quote may pair with one in a later block
            for name, block in ("polars", 60), ("kernels", 60), ("kernels", 1000):
                route(name, block)
                assert outcome(read, path, role) == expected, repr(content)


ODD_CELLS = [
    *("0", "-0", "+1", "007", "1.", ".5", "-.5", "1e5", "1E-3", "1e999", "1e", "1_0", "0x10"),
    *("inf", "-inf", "nan", "-", ".", "1.2.3", "--1", "#x", "é"),
    *("9" * 19, "9" * 40, "0." + "3" * 30, "9007199254740993", "-9223372036854775808", "x" * 70),
    *("", " ", "a b", "1.23457E+11", "\x7f", "\x01", "true"),
]


def random_table(rng):
    """Mostly plain, so that the kernels take it, with lines of every length about their strides."""
    separator = rng.choice(",;\t| ")
    rows = [["user", "item", "score"]]
    for n in range(rng.randint(30, 90)):
        item = rng.choice([str(n), "d" * rng.randint(1, 70) + str(n), str(rng.getrandbits(64))])
        digits = 20 if rng.random() < 0.05 else 7
        score = rng.uniform(-1, 1) * 10 ** rng.randint(-3, digits)
        rows.append([str(n // 5), item, f"{score:.{rng.randint(0, digits)}f}"])
    for _ in range(rng.choice([0, 1, 1, 2])):
        row, at = rng.choice(rows[21:]), rng.randrange(3)
        row[at : at + rng.choice([1, 1, 1, 1, 0, 2])] = [rng.choice(ODD_CELLS)]
    ending = rng.choice(["\n", "\n", "\r\n"])
    return ending.join(map(separator.join, rows)) + rng.choice([ending, ""])


@pytest.mark.parametrize("seed", range(4))
def test_the_three_parsers_agree_on_random_tables(read, route, monkeypatch, seed):
    rng = random.Random(seed)
    taken = Counter()

    def counting(module, name):
        def parse(*arguments, real=getattr(module, name)):  # noqa: B008
            columns = real(*arguments)
            taken[name] += columns is not None
            return columns

        monkeypatch.setattr(module, name, parse)

    counting(with_kernels, "read_with_kernels")
    counting(with_polars, "read_with_polars")
    for _ in range(ROUNDS):
        path = read.write(content := random_table(rng))
        route("python")
        expected = outcome(read, path, "rankings")
        taken["refused"] += expected == "refused"
        for name in "kernels", "polars":
            route(name, rng.choice([700, 1 << 20]))
            assert outcome(read, path, "rankings") == expected, (name, content)
    assert 0 < taken["refused"] < ROUNDS * 3 / 4
    assert taken["read_with_polars"] > ROUNDS / 4
    assert taken["read_with_kernels"] > ROUNDS / 4 or rg.backend() != "compiled"


@pytest.mark.skipif(rg.backend() != "compiled", reason="the fallback leaves text to Polars")
def test_the_plainest_text_is_read_by_the_kernels(read):
    scores = ["0.1", "-3", "15.780599594116211", *["1"] * 20, "1.5e-05"]
    table = read.open("".join(f"q Q0 0{n} {n} {score} tag\n" for n, score in enumerate(scores)))
    (columns,) = (job().columns for job in table.chunks())
    assert isinstance(columns["item"], Ids)
    assert columns["item"].values()[:2] == ["00", "01"]
    assert columns["score"].tolist() == list(map(float, scores))


@pytest.mark.parametrize("stray", ["-1", "7.0", "0.5", "true", "null", "[]", "7"])
def test_a_stray_value_far_down_json_lists_of_text(read, route, stray):
    lines = [f'{{"user": {user}, "items": ["a", "b"]}}\n' for user in range(2000)]
    path = read.write("".join(lines) + f'{{"user": 2000, "items": [{stray}, "b"]}}\n', "a.jsonl")

    def outcome(name):
        route(name)
        try:
            return dict(rg.evaluate(path, truth={2000: [7, "-1"]}, metrics="mrr"))
        except InputError:
            return "refused"

    with warnings.catch_warnings(action="ignore", category=rg.DataWarning):
        assert outcome("polars") == outcome("python")
