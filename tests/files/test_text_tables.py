"""Text tables as people save them, on the plain route and on the fast one."""

import numpy as np
import pytest

from rankgauge import evaluate
from rankgauge._core.errors import InputError

pytestmark = pytest.mark.usefixtures("every_route")

ROWS = [("u1", "007", 0.5), ("u1", "NA", 0.25), ("u2", "d#2", 1500.5)]
BODY = "u1,007,0.5\nu1,NA,0.25\nu2,d#2,1500.5\n"
CSV = "user,item,score\n" + BODY

SAME = {
    "plain": CSV,
    "no header": BODY,
    "no final newline": CSV.rstrip(),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "cr cr lf": CSV.replace("\n", "\r\r\n"),
    "mark": b"\xef\xbb\xbf" + CSV.encode(),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "colons": BODY.replace(",", "::"),
    "spaces": CSV.replace(",", "   "),
    "spaces in names": "User ID  Item ID  Score\n" + BODY.replace(",", " "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'user,item,score\nu1,007,"0,5"\nu1,NA,"0,25"\nu2,d#2,"1.500,5"\n',
    "thousands": CSV.replace("1500.5", '"1,500.5"'),
    "padding": CSV.replace(",", " , "),
    "padded quotes": '"user", "item" ,score\n"u1", "007" ,0.5\nu1,NA,"0.25"\nu2,d#2,1500.5\n',
    "title": "Recommendations, by user and item\n\nExported,2024-01-01\n" + CSV,
    "padded title": "Export,,\n,,\n" + CSV + ",,\n",
    "group row": "user,,model\n" + CSV,
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "comments": '# made by "me\n#v2\n' + CSV.replace("u2", "# a, b, 3\n#end\n  \nu2"),
    "commented header": "# score,user,item\n0.5,u1,007\n0.25,u1,NA\n1500.5,u2,d#2\n",
    "index": ",user,item,score\n0,u1,007,0.5\n1,u1,NA,0.25\n2,u2,d#2,1500.5\n",
    "row names": '"user" "item" "score"\n"1" u1 007 0.5\n"2" u1 NA 0.25\n"3" u2 d#2 1500.5\n',
    "extra columns": 'why,Item ID,userId,SCORE,x\n"a\n""b"", c",007,u1,0.5,\n,NA,u1,0.25\n'
    '5" disk,d#2,u2,1500.5,z\n',
    "trailing separators": "user,item,score\n" + BODY.replace("\n", ",\n"),
    "joined files": CSV.replace("u2", "\ufeffuser,item,score\nu2"),
    "markdown": "|user|item|score|\n|---|---|--:|\n|u1|007|0.5|\n|u1|NA|0.25|\n|u2|d#2|1500.5|\n",
    "fenced": f"```csv\n{CSV}```\n",
}


@pytest.mark.parametrize("name", SAME)
def test_a_dialect_gives_the_clean_rows_and_no_guess(read, name):
    assert read.rows(SAME[name]) == ROWS
    assert read.open(SAME[name]).guesses == ()


def test_windows_1252_is_read_without_harm_to_the_utf_8_around_it(read):
    content = "user,item\nu,café\n".encode("cp1252") + "u,naïve\n".encode()
    assert read.rows(content, "truth") == [("u", "café"), ("u", "naïve")]


@pytest.mark.parametrize(
    "id", ["null", "None", "nan", "1e5", "#1", "x^2", "a b", "1.10", "-1", "é"]
)
def test_ids_stay_as_written(read, id):
    assert read.rows(f"user,item,score\n{id},{id},1\n{id},z,2\n")[0] == (id, id, 1)


def test_a_second_header_is_not_a_row_where_no_number_would_show_it(read):
    assert read.rows("user,item\n1,a\nuser,item\n2,b\n", "truth") == [("1", "a"), ("2", "b")]


def test_grades_may_be_words(read):
    assert read.rows("qid,doc,label\n1,a,True\n1,b,no\n", "truth") == [("1", "a", 1), ("1", "b", 0)]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('"[1, 2]"', [1, 2]),
        ("\"['a', 'b, c']\"", ["a", "b, c"]),
        ('"[""it\'s"", \'b\']"', ["it's", "b"]),
        ('"[ 1  2\n 30]"', [1, 2, 30]),
        ("['007' 'b']", ["007", "b"]),
        ("[1. 2.]", [1.0, 2.0]),
        ("\"[np.int64(1), np.str_('a')]\"", [1, "a"]),
        ('"array([1, 2], dtype=int32)"', [1, 2]),
        ("\"[(1, 0.9), ('b', np.float32(0.5))]\"", [(1, 0.9), ("b", 0.5)]),
        ("\"{'a': 0.5, 7: 1}\"", {"a": 0.5, 7: 1}),
        ("\"[{'id': 'a', 'score': 0.5}]\"", ["a"]),
        ('"[The Matrix, 007, 12e45]"', ["The Matrix", "007", "12e45"]),
        ('"[3, None, -1]"', [3, None, -1]),
        ('"(1, 2)"', [1, 2]),
        ("[]", []),
        ("007 08  9", ["007", "08", "9"]),
        ("a -1 b", ["a", None, "b"]),
        ('"a, b"', ["a", "b"]),
        ("a|b", ["a", "b"]),
    ],
)
def test_list_cells(read, cell, items):
    content = f"customer_id,prediction\nu,{cell}\nv,\n"
    assert read.rows(content) == [("u", items), ("v", [])]


def test_spaces_in_an_id_do_not_make_it_a_list(read):
    content = "user,item\nu,The Matrix\nu,Apollo 13\n"
    assert read.rows(content, "truth") == [("u", "The Matrix"), ("u", "Apollo 13")]
    assert "one item" in read.open("user,item\nu,The Matrix\nv,Up\n", "truth").guesses[0]


@pytest.mark.parametrize(
    "content",
    [
        "1 10 20 30\n2 40 50\n3 60\n",
        "1,10 20 30\n2,40 50\n3,60\n",
        "user,items\n1,10,20,30\n2,40,50\n3,60\n",
        "user,rec_1,rec_2,rec_3\n1,10,20,30\n2,40,50,\n3,60,,\n",
    ],
)
def test_a_user_followed_by_items(read, content):
    assert read.rows(content) == [("1", ["10", "20", "30"]), ("2", ["40", "50"]), ("3", ["60"])]


def test_a_list_of_grades_goes_with_a_list_of_items(read):
    content = 'user,items,grades\nu,"[1, 2]","[0.5, 0.7]"\n'
    assert read.rows(content, "truth") == [("u", [1, 2], [0.5, 0.7])]


RUN = [("1", "a,b", 2.5, 1), ("1", "c#1", 1.5, 2)]


@pytest.mark.parametrize(
    "content",
    [
        "1 Q0 a,b 1 2.5 tag\n1 Q0 c#1 2 1.5 tag",
        "#a b c d 1 f\n 1  Q0\ta,b 1   2.5 tag \n\n#2 Q0 x 1 1 tag\n1 Q0 c#1 2 1.5 tag and on\n",
        "1\tQ0\ta,b\t1\t 2.5\ttag\n1 Q0 c#1 2 1.5 tag\n1\tQ0\tc#1\t2\t1.5\ttag\n",
        "1 0 a,b 1 2.5 7\n1 0 c#1 2 1.5 7\n",
        "1 Q0 a,b 1 2.5\n1 Q0 c#1 2 1.5\n",
        "qid Q0 docno rank score tag\n1 Q0 a,b 1 2.5 tag\n1 Q0 c#1 2 1.5 tag\n",
    ],
)
def test_trec_runs(read, content):
    assert read.rows(content)[:2] == RUN
    assert read.open(content).shape.by_score


def test_junk_in_a_run_s_rank_column(read):
    assert read.rows("1 Q0 a x 2.5 t\n1 Q0 b - 1.5 t\n") == [("1", "a", 2.5), ("1", "b", 1.5)]
    rows = read.rows("1 Q0 a 1 3 t\n1 Q0 b 2 2 t\n1 Q0 c nan 1 t\n1 Q0 d ? 0 t\n")
    assert [row[2] for row in rows] == [3, 2, 1, 0]
    assert np.isfinite([row[3] for row in rows]).all()


@pytest.mark.parametrize("second", ["0", "Q0", "4.5"])
def test_qrels(read, second):
    content = f"1 {second} a 2\n1 {second} b -1\n"
    assert read.rows(content, "truth") == [("1", "a", 2), ("1", "b", -1)]
    assert read.rows(content, "train") == [("1", "a"), ("1", "b")]


def test_the_third_column_is_a_rank_or_a_score_by_its_values(read):
    def kind(*values):
        table = read.open("".join(f"u\td{i}\t{value}\n" for i, value in enumerate(values)))
        return "rank" if "rank" in table.fields else "score", bool(table.guesses)

    assert kind(1, 2, 3) == kind(0, 1, 2) == ("rank", False)
    assert kind(0.9, 0.5, 0.7) == kind(900, 80, 80) == ("score", False)
    assert kind(2, 3, 1) == kind(1, 5, 9) == ("rank", True)
    assert kind(3, 2, 1) == kind(0.1, 0.5, 0.7) == ("score", True)


def test_ratings_are_grades_only_on_request(read):
    content = "1::0120::7::1365029107\n1::0121::0::1365029108\n"
    assert read.open(content, "truth").unused == "3"
    assert read.rows(content, "truth") == [("1", "0120"), ("1", "0121")]
    for grades in (True, "3", "rating"):
        assert read.rows(content, "truth", grades=grades) == [("1", "0120", 7), ("1", "0121", 0)]


def test_columns_by_position(read):
    columns = {"user": "3", "item": "1", "score": "2"}
    assert read.rows("a,0.5,u\nb,0.7,u\n", columns=columns) == [("u", "a", 0.5), ("u", "b", 0.7)]
    assert read.rows("u 0 a 1\n", "truth", columns=columns) == [("u", "a", 1)]


def test_a_line_taken_for_a_title_above_bare_rows_is_mentioned(read):
    content = "Results of my run\n1 Q0 a 1 2.5 t\n1 Q0 b 2 1.5 t\n"
    assert len(read.rows(content)) == 2
    assert "line 1" in read.open(content).guesses[0]


@pytest.mark.parametrize("content", ["007\nb\n", "item_id\n007\nb\n", "item,price\n007,1\nb,2\n"])
def test_candidates_for_everyone(read, content):
    assert read.rows(content, "candidates") == ["007", "b"]


def test_where_counts_every_line(read):
    content = 'A title\n\nuser,item,score,why\n# note\nu,a,1,"x\ny"\n\nu,b,2,z\r\n\nu,c,3,z'
    places = []
    for job in read.open(content).chunks():
        chunk = job()
        places += [chunk.where(row) for row in range(len(chunk.columns["item"]))]
    assert places == [f"{read.folder / 'data'}, line {line}" for line in (5, 8, 10)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "\nu3,a,high\n", r'data, line 6: the score is "high", which is not a number'),
        (CSV + "u3,a,1_0\n", "line 5.*not a number"),
        (CSV + "u3,a,\n", "line 5: the score is empty"),
        (CSV + "u3,,1\n", "line 5: the item is empty"),
        (CSV + "u3,a,0,5\n", 'line 5: found 4 cells, not 3, in "u3,a,0,5"'),
        (CSV + "u3,a\nu3,b,1,2\n", "line 5: found 2 cells"),
        (CSV + 'u3,"a,1\nu3,b,2\n', "line 5: a quote opens and never closes"),
        (CSV + "u3,1.23457E+11,1\n", "line 5.*1.23457E.11.*spreadsheet"),
        (CSV + "u3,a,\x1b[2J\n", r"\\x1b\[2J"),
        (CSV + "u3,a\0,1\n", "line 5.*zero byte"),
        (CSV + "u3,a", "line 5: the last line is cut off"),
        (CSV + "u3,a,", "cut off"),
        (CSV + "u3,a,1e-", "cut off"),
        (CSV + 'u3,a,"0.', "cut off"),
        ("user,item,score,time\nu,a,0.5,100\nu,b,0.4,100\nu,c,0.", "cut off"),
        ("1 Q0 a 1 2.5 t\n1 Q0 b 2 1.5 t\n1 Q0 c 3 1.", "line 3: the last line is cut off"),
        ("1 Q0 a 1 2.5 t\n1 Q0 b 2 1.5 t\n1 Q0 Apollo 13 3 1.0 t\n", "line 3: found 7 cells"),
        (CSV.encode("utf-16")[:-1], "cut off"),
        ('user,item,score\nu,a,"1,234"\n', "decimal mark or a thousands mark"),
        ("user;item;score\nu;a;0,5\nu;b;1.234\n", "line 3.*decimal mark or a thousands mark"),
        ("user,items\nu,[1 2 3 ... 8 9]\n", "line 2.*shortened"),
        ('user,items\nu,"{1, 2}"\n', "no order"),
        ('user,items\nu,[1]\nv,"[1, 2"\n', "line 3.*never closes"),
        ("user,prediction\nu,0.5\nv,0.7\n", "cannot tell which column holds the item"),
        ("who,what,how\n1,2,0.5\n", 'Its columns are "who", "what", "how". Add --column item='),
        ("11,a,\n11,b,0.5\nq3,a,0.5\nq3,b,0.4\n", "line 1: the score is empty"),
        ("", "is empty"),
        ("\n \n# nothing\n", "is empty"),
        ("user,item,score\n", "is empty but for its header"),
        ("a\nb\n", "one column"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read.rows(content)


@pytest.mark.parametrize(
    ("content", "role"),
    [
        ("1 0 a 1\n1 0 b 0\n", "rankings"),
        ("1\ta\t1\n1\tb\t1\n", "rankings"),
        ("1::10::5::978300760\n", "rankings"),
        ("user,item,rating,timestamp\n1,a,5,978300760\n", "rankings"),
        ("query-id\tcorpus-id\tscore\n1\ta\t1\n2\tb\t1\n", "rankings"),
        ('question,relevant_ids\nwhy,"[1, 2]"\n', "rankings"),
        ("1 Q0 a 1 2.5 t\n", "truth"),
        ("user,item,score,rank\n1,a,0.5,1\n", "truth"),
        ("".join(f"1\td{rank}\t{rank}\n" for rank in range(1, 11)), "truth"),
    ],
)
def test_a_swap_is_named(read, content, role):
    with pytest.raises(InputError, match="swapped"):
        read.rows(content, role)
    assert read.rows(content, "train")


def test_a_run_serves_as_truth_on_request(read):
    assert read.rows("1 Q0 a 1 2.5 t\n", "truth", columns={"grade": ""}) == [("1", "a")]
    assert read.rows("1 Q0 a 1 2.5 t\n", "truth", grades="5") == [("1", "a", 2.5)]


def test_a_cut_off_row_does_not_turn_a_table_into_lists(read):
    with pytest.raises(InputError, match="cut off"):
        read.rows("1,10,5\n2,20,3\n3,30", "truth")


def test_grades_under_an_unknown_name_are_pointed_out(read):
    result = evaluate({1: ["a"]}, truth=read.write("user,item,Relevanz\n1,a,0\n1,b,2\n"))
    assert 'grades="Relevanz"' in result.notes["unused_column"].message
