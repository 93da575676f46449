"""Files that could be read in two ways give the right result, a note or an error."""

import json

import pandas as pd
import pytest

import rankgauge as rg
from rankgauge._core.errors import InputError

TRUTH = "user,item\nu,a\n"


@pytest.mark.parametrize(
    ("title", "cell", "items", "noted"),
    [
        ("retrieved", "Annual Report 2023.pdf", "Annual Report 2023.pdf", True),
        ("retrieved_ids", "2023 Q1.pdf", "2023 Q1.pdf", True),
        ("retrieved_ids", "A b.pdf", "A b.pdf", True),
        ("recommendation", "The Matrix", "The Matrix", True),
        ("recommendation", '"Matrix, The"', ["Matrix", "The"], True),
        ("recommendations", "apple pear", ["apple", "pear"], True),
        ("prediction", "Urea Potash", ["Urea", "Potash"], True),
        ("retrieved_ids", '"A b.pdf, C d.pdf"', ["A b.pdf", "C d.pdf"], False),
        ("retrieved_ids", "a.pdf b.pdf", ["a.pdf", "b.pdf"], False),
        ("prediction", "new_whale w_12", ["new_whale", "w_12"], False),
        ("prediction", "12 None", ["12", "None"], False),
    ],
)
def test_names_are_never_split_into_words_in_silence(read, title, cell, items, noted):
    content = f"user,{title}\nu,{cell}\n"
    assert read.rows(content) == [("u", items)]
    assert bool(read.open(content).guesses) == noted


@pytest.mark.parametrize(
    "other", [{"answer_ids": ["b"]}, {"citations": ["b"]}, {"answer_id": "b"}, {"expected": "b"}]
)
def test_one_list_does_not_serve_both_roles_beside_another(read, other):
    path = read.write(json.dumps([{"query": "q", "doc_ids": ["a", "b"], **other}]))
    [name] = other
    with pytest.raises(InputError, match=f'"doc_ids" or "{name}"'):
        rg.evaluate(path, truth=path)
    rankings, truth = (rg.File(path, columns={"item": item}) for item in ("doc_ids", name))
    assert rg.evaluate(rankings, truth=truth, metrics="mrr")["mrr"] == 0.5


@pytest.mark.parametrize("other", ["titles", "timestamps", "scores", "relevant_ids"])
def test_a_list_that_is_explained_is_no_rival(read, other):
    content = json.dumps([{"query": "q", "doc_ids": ["a"], other: [1]}])
    assert read.rows(content) == [("q", ["a"])]


@pytest.mark.parametrize("route_name", ["python", "polars"])
@pytest.mark.parametrize(
    ("first", "last", "graded", "unused"),
    [(3, 0, True, None), (1, 0, True, None), (0, 5, False, "3"), (1, 1, False, None)],
)
def test_the_whole_column_tells_grades_from_ratings(
    read, route, route_name, first, last, graded, unused
):
    route(route_name, 4096)
    content = "".join(f"q{i // 5}\td{i}\t{first}\n" for i in range(1200)) + f"q\td\t{last}\n"
    table = read.open(content, "truth")
    assert (bool(table.guesses), table.unused) == (graded, unused)
    assert read.rows(content, "truth")[-1] == (("q", "d", last) if graded else ("q", "d"))


@pytest.mark.parametrize("role", ["rankings", "truth", "train"])
def test_lists_of_two_are_mentioned(read, role):
    assert "item_2" in read.open("1 10 20\n2 30 40\n", role).guesses[0]
    for clean in ("1 10 20\n1 30 15\n", "1 10 0.5\n2 30 7.5\n", "user item_1 item_2\n1 10 20\n"):
        assert read.open(clean, role).guesses == ()


@pytest.mark.parametrize("field", ["user", "item"])
@pytest.mark.parametrize("content", [TRUTH, "u,a\n", "user,rec_1,rec_2\nu,a,b\n"])
def test_a_name_that_no_table_has_is_an_error(read, field, content):
    path, frame = read.write(content), pd.DataFrame({"user": ["u"], "item": ["a"]})
    for rankings, truth in ((path, path), ({"u": ["a"]}, path), (frame, {"u": ["a"]})):
        with pytest.raises(InputError, match='No table has the column "nope"'):
            rg.evaluate(rankings, truth=truth, columns={field: "nope"})


def test_a_name_needs_only_one_table(read):
    plain, named = read.write(TRUTH, "plain"), read.write("user,code\nu,a\n", "named")
    objects = read.write('{"u": [{"code": "a", "score": 1}]}', "objects")
    options = {"metrics": "mrr", "columns": {"item": "code"}}
    lists = {"u": ["a"]}
    for rankings, truth in ((named, plain), (plain, named), (objects, plain), (lists, lists)):
        assert rg.Evaluator(truth=truth, **options).evaluate(rankings)["mrr"] == 1
    rg.compare({"plain": plain, "named": named}, truth=plain, **options)


def test_labels_in_words_are_pointed_out(read):
    assert read.open("query_id,product_id,esci_label\nu,a,I\n", "truth").unused == "esci_label"


def test_a_wide_table_that_is_cut_off(read):
    header = "user,rec_1,rec_2,rec_3\n"
    with pytest.raises(InputError, match="line 3: the last line is cut off"):
        read.rows(header + "u,a,b,c\nv,d,e")
    assert read.rows(header + "u,a,b,c\nv,d,e,")[1] == ("v", ["d", "e"])
    assert read.rows(header + "u,a\nv,d,e")[1] == ("v", ["d", "e"])


def test_two_systems_in_one_file_are_mentioned(read):
    table = "model,user,item,score\nx,u,a,0.9\ny,{},b,0.5\n"
    for content in (table, "u Q0 a 1 2 x\n{} Q0 b 1 3 y\n"):
        one, two = (
            rg.evaluate(read.write(content.format(user)), truth={"u": ["a"]}).notes for user in "uv"
        )
        assert "two systems" in one["unused_column"].message
        assert "unused_column" not in two


@pytest.mark.parametrize(
    ("content", "first", "noted"),
    [
        (",0,1,2\n7,10,20,30\n9,40,50,60\n", ("7", ["10", "20", "30"]), False),
        (",0,1\nu,10,20\nv,10,50\n", ("u", ["10", "20"]), False),
        (',0\n7,"[10, 20]"\n', ("7", [10, 20]), False),
        (",0,1,2\n0,u,a,0.9\n1,u,b,0.5\n", ("u", "a", 0.9), False),
        (",0,1\n0,7,10\n1,7,20\n", ("7", "10"), True),
        ("0,1,2\n0,5,0.9\n0,6,0.5\n", ("0", "5", 0.9), False),
        ("0,1\nu,a\nu,b\n", ("u", "a"), False),
        ("0,1\n1,6\n2,7\n", ("0", "1"), True),
        ("0,1\n0,6\n1,7\n", ("0", "1"), False),
        ("kunde,artikel\nu1,b\nu2,c\n", ("kunde", "artikel"), True),
    ],
)
def test_headers_that_name_nothing(read, content, first, noted):
    assert read.rows(content)[0] == first
    assert bool(read.open(content).guesses) == noted


def test_an_id_written_as_a_float_is_not_said_to_be_rounded(read):
    with pytest.raises(InputError, match=r'written as a float.*fmt="%d"'):
        read.rows(f"{1:.18e} {5:.18e} {0.9:.18e}\n")


def test_text_ids_are_strings_and_keep_their_point(read):
    with pytest.warns(rg.DataWarning):
        result = rg.evaluate({1: [7]}, truth=read.write("user,item\n1,7.0\n"), metrics="mrr")
    assert "ids_almost_match" in result.notes
    assert list(result.per_user()["user"]) == ["1"]
