"""Data as other tools save it: read rightly, or told in words that lead to the right value."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankgauge as rg

DRAW = random.Random(0)
LISTS = {user: DRAW.sample(range(100, 160), 6) for user in range(60)}
TRUTH = {user: [items[DRAW.choice([0, 0, 1, 2])], 200 + user] for user, items in LISTS.items()}
MRR = np.mean([1 / (LISTS[user].index(items[0]) + 1) for user, items in TRUTH.items()])
RIGHT = (pytest.approx(MRR), "")
ROWS = pd.DataFrame(
    [(u, i, at + 1, int(i in TRUTH[u])) for u, own in LISTS.items() for at, i in enumerate(own)],
    columns=["user", "item", "place", "hit"],
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(content, name="a.csv"):
    Path(name).write_text(content, encoding="utf-8")
    return Path(name)


def run(rankings=LISTS, truth=TRUTH, metric="mrr", **options):
    """Return the value, and what was said in a warning or an error."""
    try:
        result = rg.evaluate(rankings, truth=truth, metrics=metric, **options)
    except rg.InputError as error:
        return None, str(error)
    return result[metric], " ".join(note.message for note in result.notes.values() if note.warns)


@pytest.mark.parametrize(
    "rows",
    [
        "1;a;1.200;x\n1;b;900;y\n",
        "1;a;1.200;3,5\n1;b;2.345;2,25\n",
        "1;a;1.201;x\n" + "".join(f"1;i{n};9;x\n" for n in range(2000)) + "1;b;3,5;x\n",
    ],
)
def test_a_point_that_may_group_thousands_is_refused(rows):
    assert "thousands mark" in run(file("user;item;score;other\n" + rows), {1: ["a"]})[1]


@pytest.mark.parametrize("second", ["1.100", "0.900", "0"])
def test_three_decimals_beside_ranks_are_decimals(second):
    rankings = file(f"user;item;score;rank\n1;a;1.200;1\n1;b;{second};2\n")
    assert run(rankings, {1: ["a"]}) == (1, "")


@pytest.mark.parametrize("n_rows", [0, 40_000])
@pytest.mark.parametrize("mark", [",", "\t"])
def test_two_stray_quotes_swallow_no_rows(mark, n_rows):
    rows = ["user,item,title", '1,a,"Weird Al', "2,b,x", '3,c,vinyl 12"']
    text = "\n".join(rows + [f"4,i{n},a title" for n in range(n_rows)]).replace(",", mark)
    for options in {"truth": file(text)}, {"catalog": file(text)}:
        assert "line 2: a quote opens" in run(**options)[1]
    mended = text.replace('"Weird Al', '"""Weird Al"')
    assert run({1: ["a"], 2: ["b"], 3: ["c"], 4: ["i0"]}, file(mended)) == (1, "")


def test_a_text_of_several_lines_is_one_cell():
    truth = file('user,item,text\n1,a,"One\ntwo, three, four"\n2,b,x\n')
    assert run({1: ["a"], 2: ["b"]}, truth) == (1, "")
    truth = file('query,item,text\nshoes,a,"Nice\nred, blue, green"\n')
    assert run({"shoes": ["a"]}, truth) == (1, "")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("a\n\nc\nd\n", "line 2 holds no id"),
        ('a\n""\nc\nd\n', "line 2 holds no id"),
        ("\nb\nc\nd\n", "line 1 holds no id"),
        ("doc_id\n\nb\nc\nd\n", "line 2 holds no id"),
        ("a\n# b\nc\nd\n", "line 2 holds no id"),
        ("url\na.md\nb.md\nc.md\n", 'the header "doc_id"'),
        ("0\na\nb\nc\n", 'the header "doc_id"'),
        ("news\nb\nc\nd\n", 'the header "doc_id"'),
    ],
)
def test_no_line_of_a_map_by_position_is_skipped(lines, said):
    assert said in run([[0, 1, 2]], [["c"]], item_map=file(lines))[1]


@pytest.mark.parametrize(
    "lines", ["a\nb\nc\n\n\n", "doc_id\nnews\nb\nc\n", "chunk,doc\n0,a\n\n1,b\n2,c\n"]
)
def test_blank_lines_that_shift_nothing_are_tolerated(lines):
    assert run([[0, 1, 2]], [["c"]], item_map=file(lines)) == (pytest.approx(1 / 3), "")


def test_a_side_file_may_be_a_workbook():
    pytest.importorskip("fastexcel")
    pytest.importorskip("xlsxwriter")
    pl.DataFrame({"item": list("abcd")}).write_excel("items.xlsx")
    assert run([["a"]], [["a"]], "coverage@1", catalog="items.xlsx") == (0.25, "")


def test_users_beside_an_unnamed_index_are_not_guessed():
    saved = pd.Series([7, 9]).to_csv()
    assert 'Write "user" above' in run(only=file(saved))[1]
    assert run(only=file(saved.replace(",0", ",user", 1))) == run(only=[7, 9])


@pytest.mark.parametrize("mask", [np.arange(60) // 30, {user: user >= 30 for user in LISTS}])
def test_a_mask_is_not_taken_for_users(mask):
    assert "as a mask does" in run(only=mask)[1]


def diversity(*cells, header="item,genres"):
    rows = "".join(f"{item},{cell}\n" for item, cell in zip("abc", cells, strict=True))
    return run([["a", "b", "c"]], [["a"]], "diversity@3", catalog=file(f"{header}\n{rows}"))


@pytest.mark.parametrize(
    "form",
    [
        '"c(""X"", ""Y"")"',
        "\"{'X', 'Y'}\"",
        "\"('X', 'Y')\"",
        '"{X,Y}"',
        '"[X, None, Y]"',
        "\"[{'id': 1, 'name': 'X'}, {'id': 2, 'name': 'Y'}]\"",
    ],
)
def test_lists_of_categories_in_any_brackets(form):
    cells = (form.replace("X", x).replace("Y", y) for x, y in ("pq", "qp", "rs"))
    assert diversity(*cells) == (pytest.approx(2 / 3), "")


def test_recboles_categories_and_printed_tensors():
    right = (pytest.approx(2 / 3), "")
    assert diversity("p q", "q p", "r s", header="item_id:token,genre:token_seq") == right
    cells = ['"tensor([1., 0.])"', *["\"tensor([0., 1.], device='cuda:0')\""] * 2]
    assert diversity(*cells, header="item,embedding") == right


def test_a_word_for_no_category():
    assert "leave those cells empty" in diversity("x", "NA", "NA")[1]
    assert diversity("x", "y", "NULL") == diversity("x", "y", "#N/A") == diversity("x", "y", "")
    assert diversity("NA|EU", "NA", "AS")[1] == ""


@pytest.mark.parametrize("word", ["NA", "NULL", "nan", r"\N"])
def test_a_missing_item_of_the_truth(word):
    rows = "".join(f"{user},{item}\n" for user, items in TRUTH.items() for item in items)
    inputs = LISTS | {99: [1]}, file(f"user,item\n{rows}99,{word}\n")
    assert "as a missing value would" in run(*inputs)[1]
    assert run(*inputs, padding=word) == RIGHT


def test_namibia_is_an_item():
    assert run([["FR", "NA"], ["FR"]], [["NA"], ["FR", "DE"]]) == (0.75, "")


@pytest.mark.parametrize("joint", ["\n", "\x02", "\uff0c"])
def test_items_that_are_joined_otherwise(joint):
    assert "its parts are ids" in run([["d1", "d2"]], [[f"d1{joint}d2"]])[1]


@pytest.mark.parametrize("shuffled", [False, True])
def test_ranks_or_distances_under_the_name_of_a_score(shuffled):
    rows = ROWS.sample(frac=1, random_state=0) if shuffled else ROWS
    rows = rows.assign(score=rows.place if shuffled else rows.place / 7)[["user", "item", "score"]]
    assert 'columns={"rank": "score"}' in run(rows)[1]
    assert run(rows, columns={"rank": "score"}) == RIGHT
    turned = rows.assign(score=7 - rows.score)
    assert run(turned) == run(turned[::-1]) == RIGHT


@pytest.mark.parametrize("form", ["dict", "table", "file"])
def test_records_that_are_not_in_the_order_of_their_ranks(form):
    def rankings(step):
        own = {u: [{"id": i, "rank": n + 1} for n, i in enumerate(x)] for u, x in LISTS.items()}
        own = {user: records[::step] for user, records in own.items()}
        if form == "table":
            return pl.DataFrame({"user": list(own), "items": list(own.values())})
        return own if form == "dict" else file(json.dumps(own))

    assert "Sort each list by it" in run(rankings(-1))[1]
    assert run(rankings(1)) == RIGHT


def test_rows_that_open_with_their_user():
    truth = np.array([[user, *items] for user, items in TRUTH.items()])
    rankings = [[user, *items] for user, items in LISTS.items()]
    assert "{row[0]: row[1:] for row in rows}" in run(truth=truth)[1]
    assert "rankings opens with its user's own id" in run(rankings)[1]
    assert run(truth={row[0]: row[1:] for row in truth}) == RIGHT
    assert run(rankings, truth) == (1, "")  # neighbours, of which each is its own nearest


def test_a_dict_of_columns_is_not_one_of_users():
    columns = ROWS[["user", "item"]].to_dict("list")
    assert "pandas.DataFrame(columns)" in run(columns, columns)[1]
    assert run(pd.DataFrame(columns)) == RIGHT
    queries = {"customer": ["a"], "product": ["b"]}
    assert run(queries, queries) == (1, "")


@pytest.mark.parametrize("cells", [ROWS.hit * (ROWS.index + 1), ROWS.hit * (ROWS.index + 0.5)])
def test_a_truth_that_holds_all_that_was_shown(cells):
    truth = ROWS[["user", "item"]].assign(seconds=cells)
    assert 'If "seconds" says what is relevant' in run(truth=truth)[1]
    assert run(truth=truth, columns={"grade": "seconds"}) == RIGHT
    assert run(truth=truth, columns={"grade": ""}) == (1, "")
    assert run(truth=truth.rename(columns={"seconds": "distance"})) == (1, "")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["train", "valid", "test"], "Keep the rows to test on"),
        (["skip", "view", "buy"], "grades="),
    ],
)
def test_three_words_that_part_a_truth(words, said):
    truth = ROWS[ROWS.place < 4].assign(part=words * 60)[["user", "item", "part"]]
    assert said in run(truth=truth)[1]


@pytest.mark.parametrize("written", [str, lambda cells: " ".join(map(str, cells))])
def test_a_list_of_labels_in_a_text_file(written):
    lists = ROWS.groupby("user").agg(items=("item", list), clicked=("hit", list))
    truth = file(lists.map(written).to_csv())
    assert 'grades="clicked"' in run(truth=truth)[1]
    assert run(truth=truth, grades="clicked") == RIGHT


def test_systems_that_a_fraction_tells_apart():
    rows = ROWS.assign(score=1 / ROWS.place)[["user", "item", "score"]]
    both = pd.concat([rows.assign(alpha=0.1), rows.assign(alpha=0.5, score=rows.score * 1.1)])
    assert '"alpha" cuts' in run(both)[1]


def test_advice_for_other_shapes():
    assert "each numbered column" in run(pd.DataFrame(LISTS).T.rename_axis("user"))[1]
    scores = (1 / ROWS.set_index(["user", "item"]).place).rename("score")
    assert "reset_index" in run(scores)[1]
    assert run(scores.reset_index()) == RIGHT
    assert "scipen" in run(file("user,item,score\n1,1e+05,0.9\n"))[1]


@pytest.mark.parametrize("cells", [ROWS.index % 5 + 1, 1_600_000_000 + ROWS.index, "fr"])
def test_a_perfect_ranking_beside_a_harmless_column_is_quiet(cells):
    assert run(truth=ROWS[["user", "item"]].assign(other=cells)) == (1, "")


def test_one_table_without_labels_on_both_sides():
    table = ROWS[["user", "item"]].assign(prediction=1 / ROWS.place)
    assert "any order scores alike" in run(table, table)[1]


def test_a_query_may_find_its_own_document_first():
    lists = {user: [user, user + 1, user + 2] for user in range(20)}
    truth = {user: [user + 1] for user in lists}
    rows = [(user, item) for user, items in lists.items() for item in items]
    trec = file("".join(f"{u} Q0 {i} {i - u + 1} {u - i + 9}.5 tag\n" for u, i in rows))
    ids = np.array([*lists.values()])
    scored = ids, np.tile([0.9, 0.8, 0.7], (20, 1))
    for rankings in lists, pd.DataFrame(rows, columns=["user", "item"]), trec, scored:
        assert run(rankings, truth) == (0.5, "")
    assert run(ids, truth, "recall@1", like="beir") == (1, "")
    assert run(truth, lists) == (1, "")


def test_low_scores_for_what_was_judged_irrelevant_are_no_distances():
    rising = {user: {item: 0.1 * item + 0.05 for item in range(20, 30)} for user in range(40)}
    assert run(rising, {user: {29: 1, 20: 0, 21: 0, 22: 0} for user in rising}) == (1, "")


def test_a_train_may_be_a_way_to_travel():
    truth = ROWS[ROWS.place < 4].assign(mode=["train", "bus", "plane"] * 60)
    assert run(truth=truth[["user", "item", "mode"]]) == (1, "")


@pytest.mark.parametrize(
    "queries", [{"query": ["a"], "top songs": ["b"]}, {"user": ["a"], "item": ["b", "c"]}]
)
def test_queries_that_sound_like_columns(queries):
    assert run(queries, queries) == (1, "")


@pytest.mark.parametrize("name", ["score", "rerank_score"])
@pytest.mark.parametrize("as_table", [False, True])
def test_a_reranker_may_leave_the_old_ranks(name, as_table):
    def rankings(*scores):
        records = [{"id": "b", "rank": 2, name: scores[0]}, {"id": "a", "rank": 1, name: scores[1]}]
        return pl.DataFrame({"user": [1], "items": [records]}) if as_table else {1: records}

    assert run(rankings(0.9, 0.5), {1: ["b"]}) == (1, "")
    assert "Sort each list by it" in run(rankings(0.5, 0.9), {1: ["b"]})[1]


@pytest.mark.parametrize("text", ["Founded in\n1991, in Paris, France", "Steps\n1, a, b\n2, c, d"])
def test_a_line_of_prose_may_open_with_a_number(text):
    assert run({1: ["a"]}, file(f'user,item,text\n1,a,"{text}"\n')) == (1, "")


def test_lists_of_ids_are_no_decimal_commas():
    rankings = file("user;item;score;tags\n1;a;18.630;3,7\n1;b;17.261;1,2,9\n")
    assert run(rankings, {1: ["a"]}) == (1, "")


def test_an_id_for_each_row_is_no_item():
    rows = "".join(f"{u},d{i},shown{u}x{i}\n" for u in range(10) for i in range(4))
    assert run(file(rows), {user: ["d0"] for user in range(10)}) == (1, "")


def test_the_classes_of_nearest_neighbours_are_items():
    rankings = pd.DataFrame({"query": 1, "label": ["dog", "cat", "cat"], "score": [0.9, 0.8, 0.7]})
    assert run(rankings, {1: ["cat"]})[0] == 0.5
