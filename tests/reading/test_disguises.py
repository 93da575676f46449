"""A small problem with a known answer, in disguise: the result is right, or the cause is named."""

import csv
import json
import random
import string

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rankgauge as rg

LABELS = [(0, 1), (False, True), (0.0, 2.0), (-1, 1), ("N", "Y"), ("skip", "keep"), (None, "x")]
FORMS = ["pandas", "polars", "arrow", "rows", "csv", "tsv", "jsonl", "json", "parquet"]


class Problem:
    """Long tables as lists of rows, and their mean reciprocal rank by a plain loop."""

    def __init__(self, seed, folder):
        self.draw = draw = random.Random(seed)
        self.folder, self.form = folder, FORMS[seed % len(FORMS)]
        self.name = "zq" + "".join(draw.choices(string.ascii_lowercase, k=4))  # that nothing knows
        user, item = (draw.choice([int, f"{letter}{{}}".format]) for letter in "ui")
        self.items = [item(100 + number) for number in range(draw.choice([12, 60, 900]))]
        self.lists, self.wanted = {}, {}
        for number in range(draw.choice([4, 10, 40, 400])):
            listed = self.lists[user(number)] = draw.sample(self.items, draw.randint(4, 8))
            self.wanted[user(number)] = draw.sample(listed, draw.randint(1, 2))
        firsts = [min(map(self.lists[user].index, items)) for user, items in self.wanted.items()]
        self.mrr = sum(1 / (first + 1) for first in firsts) / len(firsts)
        self.rankings = [
            {"user": user, "item": item, "score": round(1 - (rank + draw.random() / 2) / 10, 4)}
            for user, items in self.lists.items()
            for rank, item in enumerate(items)
        ]
        self.truth = [{"user": u, "item": i} for u, items in self.wanted.items() for i in items]

    def contained(self, rows, name):
        form, path = self.form, self.folder / f"{name}.{self.form}"
        if form in ("csv", "tsv"):
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(
                    file, list(rows[0]), delimiter="," if form == "csv" else "\t"
                )
                writer.writeheader()
                writer.writerows(rows)
        elif form in ("json", "jsonl"):
            path.write_text(
                json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows))
            )
        elif form == "parquet":
            pd.DataFrame(rows).to_parquet(path)
        else:
            make = {"pandas": pd.DataFrame, "arrow": pa.Table.from_pylist, "rows": list}
            return make.get(form, lambda rows: pl.DataFrame(rows, infer_schema_length=None))(rows)
        return path

    def run(self):
        """Return the value, or None, and all that was said."""
        rankings, truth = self.contained(self.rankings, "a"), self.contained(self.truth, "b")
        try:
            result = rg.evaluate(rankings, truth=truth, metrics="mrr")
        except rg.InputError as error:
            return None, str(error)
        return result["mrr"], " ".join(note.message for note in result.notes.values() if note.warns)


# Each disguise changes the tables, and returns the words that name it.


def unknown_label(p):
    no, yes = p.draw.choice(LABELS)
    p.truth = [
        {"user": user, "item": item, p.name: yes if item in p.wanted[user] else no}
        for user, items in p.lists.items()
        for item in items
    ]
    return p.name


def one_table_on_both_sides(p):
    unknown_label(p)
    p.rankings = p.truth = [a | b for a, b in zip(p.rankings, p.truth, strict=True)]
    return p.name


def second_key(p):
    """Each user's list becomes one of the two sessions of half as many people."""
    number = {user: at for at, user in enumerate(p.lists)}
    session = p.draw.choice([lambda n: n % 2, lambda n: 5000 + n, "s{}".format])
    for row in p.rankings + p.truth:
        at = number[row["user"]]
        row |= {"user": at // 2, p.name: session(at)}
    return p.name


def two_systems(p):
    other = [row | {"score": round(p.draw.random(), 4), p.name: "new"} for row in p.rankings]
    p.rankings = [row | {p.name: "old"} for row in p.rankings] + other
    return p.name


def unknown_score(p):
    for row in p.rankings:
        row[p.name] = row.pop("score")
    p.draw.shuffle(p.rankings)
    return p.name


def ranks_called_scores(p):
    first = p.draw.choice([0, 1])
    for row in p.rankings:
        row["score"] = p.lists[row["user"]].index(row["item"]) + first
    return "ranks"


def items_in_an_unknown_column(p):
    p.truth = [{"user": u, "item": items[0], p.name: items[-1]} for u, items in p.wanted.items()]
    return p.name


DISGUISES = [
    unknown_label,
    one_table_on_both_sides,
    second_key,
    two_systems,
    unknown_score,
    ranks_called_scores,
    items_in_an_unknown_column,
]


def harmless(p):
    """Add some columns that describe users, items or rows."""
    draw, number = p.draw, lambda cell: int(str(cell).lstrip("ui"))
    anywhere = {
        "title": lambda row: f"The Film {row['item']}",
        "price": lambda row: number(row["item"]) * 7 % 400 + 0.99,
        "country": lambda row: ["fr", "de", "jp"][number(row["user"]) % 3],
        "timestamp": lambda _: 1_700_000_000 + draw.randrange(10**7),
        "day": lambda _: f"2024-03-{draw.randint(1, 28):02}",
        "zqage": lambda row: 18 + number(row["user"]) * 11 % 60,
        "zqsame": lambda _: "test",
    }
    in_truth = {"rating": lambda _: draw.randint(1, 5), "zqstars": lambda _: draw.randint(1, 5)}
    for rows, columns in (p.rankings, anywhere), (p.truth, anywhere | in_truth):
        for name in draw.sample(list(columns), 3):
            for row in rows:
                row[name] = columns[name](row)


@pytest.mark.slow
@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_gives_the_right_value_or_is_named(disguise, tmp_path):
    for seed in range(54):
        problem = Problem(seed, tmp_path)
        cause = disguise(problem)
        if seed % 2 and disguise is not one_table_on_both_sides:
            harmless(problem)
        value, said = problem.run()
        assert value == pytest.approx(problem.mrr) or cause in said, (seed, problem.form, said)


@pytest.mark.slow
def test_harmless_columns_stay_quiet(tmp_path):
    for seed in range(135):
        problem = Problem(seed, tmp_path)
        harmless(problem)
        assert problem.run() == (pytest.approx(problem.mrr), ""), (seed, problem.form)


@pytest.mark.parametrize("pad", [0, -100, 99999, "<pad>", "NA"])
def test_padding_is_named_and_then_left_out(pad, tmp_path):
    for seed in range(18):
        p = Problem(seed, tmp_path)
        if isinstance(pad, str) != isinstance(p.items[0], str):
            continue
        p.rankings = [{"user": user, "items": items} for user, items in p.lists.items()]
        p.truth = [
            {"user": u, "items": [*items, pad, pad, pad][:4]} for u, items in p.wanted.items()
        ]
        inputs = {"truth": p.contained(p.truth, "b"), "metrics": ["recall@8", "mrr"]}
        said = rg.evaluate(p.contained(p.rankings, "a"), **inputs).notes["looks_padded"].message
        assert f"padding={json.dumps(pad)}" in said
        result = rg.evaluate(p.contained(p.rankings, "a"), **inputs, padding=pad)
        assert dict(result) == pytest.approx({"recall@8": 1, "mrr": p.mrr})
        assert not any(note.warns for note in result.notes.values())


@pytest.mark.parametrize(
    ("truth", "warns"),
    [([range(10)] * 60, False), ([[0, 7, 3]] * 60, True), ([[7, 3, 0]] * 60, True)],
)
def test_item_0_at_the_head_of_sorted_lists_is_no_padding(truth, warns):
    assert ("looks_padded" in rg.evaluate([[3, 7]] * 60, truth=truth).notes) == warns


@pytest.mark.parametrize("late", ["a|b", "a;b", "a b", "a, b", "['a', 'b']"])
@pytest.mark.parametrize("name", ["relevant_ids", "item"])
def test_a_list_late_in_a_column_of_single_items(late, name, tmp_path):
    cells = ["a"] * 1500 + [late] * 3
    pd.DataFrame({"user": range(1503), name: cells}).to_csv(tmp_path / "t", index=False)
    rankings = {user: ["b", "a"] for user in range(1503)}
    try:
        result = rg.evaluate(rankings, truth=tmp_path / "t", metrics="mrr")
    except rg.InputError as error:
        assert "line 1502" in str(error)
    else:
        said = " ".join(note.message for note in result.notes.values() if note.warns)
        assert result["mrr"] == pytest.approx(753 / 1503) or late in said
