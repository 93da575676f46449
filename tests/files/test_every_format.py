"""One data set, written in every format and dialect, gives one result."""

import csv
import gzip
import io
import json
import math
import random

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import zstandard

import rankgauge as rg

IDS = ["007", "7", "NA", "null", "d#2", "é1", "1e5", "x_9", "0", "12", "A-3", "9007199254740993"]
USERS = ["1", "01", "q2", "ü3", "404"]
HEADERS = [("user", "item"), ("userId", "movieId"), ("Query ID", "DOCNO"), ("qid", "corpus-id")]


def data_set(rng):
    """Rankings as rows of user, item, score, and truth as rows of user, item, grade."""
    rankings, truth = [], []
    for user in USERS:
        scores = sorted(rng.sample(range(-400, 4000), rng.randint(3, 8)), reverse=True)
        items = rng.sample(IDS, len(scores))
        rankings += [(user, item, s / 16 + 0.01) for item, s in zip(items, scores, strict=True)]
        grades = [rng.randint(1, 3), 0, *rng.choices(range(4), k=rng.randint(0, 3))]
        items = rng.sample(IDS, len(grades))
        truth += [(user, item, grade) for item, grade in zip(items, grades, strict=True)]
    return rankings, truth


def grouped(rows):
    users = {}
    for user, item, value in rows:
        users.setdefault(user, {})[item] = value
    return users


def ndcg_by_hand(rankings, truth):
    def dcg(grades):
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades))

    lists = grouped(rankings)
    values = [
        dcg([grades.get(item, 0) for item in lists[user]]) / dcg(sorted(grades.values())[::-1])
        for user, grades in grouped(truth).items()
    ]
    return sum(values) / len(values)


def names(rng, value):
    return [*rng.choice(HEADERS), value]


def frame(rows, rng, value):
    return pl.DataFrame(rows, schema=names(rng, value), orient="row")


def binary(table, method):
    buffer = io.BytesIO()
    getattr(table, method)(buffer)
    return buffer.getvalue()


def delimited(rows, rng, value):
    separator = rng.choice(",;\t|")
    table = [names(rng, value), *(list(map(str, row)) for row in rng.sample(rows, len(rows)))]
    if rng.random() < 0.4:
        table = [[user, item, number.replace(".", ",")] for user, item, number in table]
    if rng.random() < 0.4:
        notes = ["note", *(rng.choice(["", 'a "b"', "c,d;e\nf"]) for _ in rows)]
        table = [[*row, note] for row, note in zip(table, notes, strict=True)]
    order = rng.sample(range(len(table[0])), len(table[0]))
    table = [[row[i] for i in order] for row in table]
    if rng.random() < 0.3:
        table = [[str(n - 1) if n else "", *row] for n, row in enumerate(table)]
    if rng.random() < 0.3:
        table = [[f" {cell} " for cell in row] for row in table]
    if rng.random() < 0.3:
        table.insert(rng.randint(1, len(table)), [])
    out = io.StringIO()
    out.write(rng.choice(["", "", "# a comment\n", "Results of March\n\n"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(table)
    return out.getvalue()


def headerless(rows, rng, value):
    separator = rng.choice([",", "\t", ";", "  "])
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def trec(rows, rng, value):
    if value == "score":
        table = [(user, "Q0", item, 0, score, "run") for user, item, score in rows]
    else:
        table = [(user, 0, item, grade) for user, item, grade in rows]
    separator = rng.choice([" ", "\t", "   ", " \t"])
    return "".join(separator.join(map(str, row)) + "\n" for row in rng.sample(table, len(table)))


def literals(rows, rng, value):
    form = rng.choice([dict, lambda cell: list(cell.items())])
    cells = [(user, str(form(cell))) for user, cell in grouped(rows).items()]
    return pl.DataFrame(cells, schema=["user", "items"], orient="row").write_csv()


def parallel_lists(rows, rng, value):
    table = frame(rows, rng, value)
    return table.group_by(table.columns[0], maintain_order=True).agg(pl.all())


def excel(rows, rng, value):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([names(rng, value), *rows]):
            sheet.write_row(index, 0, row)
    return buffer.getvalue()


def msmarco(rows, rng, value):
    lists = grouped(rows).items()
    return "".join(f"{u}\t{i}\t{n}\n" for u, items in lists for n, i in enumerate(items, 1))


def bare_lists(rows, rng, value):
    form = rng.choice([" ".join, str, lambda items: str(np.array(items))])
    cells = [(user, form(list(items))) for user, items in grouped(rows).items()]
    return pl.DataFrame(cells, schema=["customer_id", "prediction"], orient="row").write_csv()


BOTH = {
    "delimited": delimited,
    "headerless": headerless,
    "trec": trec,
    "literals": literals,
    "json": lambda rows, rng, value: json.dumps(grouped(rows), indent=rng.choice([None, 2])),
    "json records": lambda *data: frame(*data).write_json(),
    "jsonl": lambda *data: frame(*data).write_ndjson(),
    "jsonl lists": lambda *data: parallel_lists(*data).write_ndjson(),
    "parquet": lambda *data: binary(frame(*data), "write_parquet"),
    "parquet lists": lambda *data: binary(parallel_lists(*data), "write_parquet"),
    "arrow": lambda *data: binary(frame(*data), "write_ipc"),
    "arrow stream": lambda *data: binary(frame(*data), "write_ipc_stream"),
    "xlsx": excel,
}
RANKINGS = BOTH | {"msmarco": msmarco, "bare lists": bare_lists}


def saved(content, rng):
    if isinstance(content, str):
        content = content.replace("\n", rng.choice(["\n", "\r\n"]))
        content = content.rstrip("\r\n") if rng.random() < 0.2 else content
        content = content.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    elif content.startswith(b"PK"):
        return content
    return rng.choice([bytes, bytes, gzip.compress, zstandard.compress])(content)


@pytest.mark.parametrize("name", RANKINGS)
def test_one_result(read, route, name):
    for seed in range(40 if name == "delimited" else 6):
        rng = random.Random(f"{name} {seed}")
        route(rng.choice(["python", "polars"]), rng.choice([64, 1 << 20]))
        rankings, truth = data_set(rng)
        write_truth = BOTH[name] if name in BOTH and seed % 2 else rng.choice(list(BOTH.values()))
        run = read.write(saved(RANKINGS[name](rankings, rng, "score"), rng), "run.txt")
        qrels = read.write(saved(write_truth(truth, rng, "relevance"), rng), "truth.txt")
        result = rg.evaluate(run, truth=qrels, metrics="ndcg")
        assert result["ndcg"] == pytest.approx(ndcg_by_hand(rankings, truth), abs=1e-12), seed
