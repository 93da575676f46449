"""Ordinary inputs that invite a wrong reading. Each is read rightly, or the advice leads there."""

# ruff: noqa: E501, C408, UP031

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix as csr

import rankgauge as rg
from rankgauge import Factors, File, Scores

AB = {1: ["a", "b"], 2: ["a", "b"]}
ONE = {1: ["a"], 2: ["b"]}
UNNAMED = [(1, 0.2, 1), (1, 0.9, 0), (1, 0.5, 0), (2, 0.3, 0), (2, 0.1, 0), (2, 0.2, 1)]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Call:
    def __init__(self, metric, rankings, truth, **options):
        self.metric, self.rankings, self.truth, self.options = metric, rankings, truth, options

    def run(self, rankings=lambda same: same, truth=lambda same: same, **options):
        """Return the value and the warnings, after any changes to the inputs and options."""
        options |= self.options | {"truth": truth(self.truth), "metrics": [self.metric]}
        result = rg.evaluate(rankings(self.rankings), **options)
        return result[self.metric], {
            code: note.message for code, note in result.notes.items() if note.warns
        }


def both(metric, data):
    return Call(metric, data, data)


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def table(column):
    return lambda *rows: frame(f"user item {column}", *rows)


recs, ranks, rels, ratings = map(table, ["score", "rank", "relevance", "rating"])


def file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def edited(old, new):
    return lambda name: file(name, re.sub(old, new, Path(name).read_text()))


def parquet(name, table, **options):
    table.to_parquet(name, **options)
    return name


def parts(name, table, by):
    return parquet(name, table, partition_cols=[by])


def delta(name, old, new):
    """A Delta table that was overwritten."""
    Path(name, "_delta_log").mkdir(parents=True)
    log = [
        '{"add":{"path":"0.parquet"}}',
        '{"remove":{"path":"0.parquet"}}\n{"add":{"path":"1.parquet"}}',
    ]
    for version, (rows, actions) in enumerate(zip([old, new], log, strict=True)):
        rows.to_parquet(f"{name}/{version}.parquet")
        file(f"{name}/_delta_log/{version:020}.json", actions)
    return name


# fmt: off
READ_RIGHTLY = [
    (lambda: Call("mrr", {1: ["a", "b"]}, parts("f", frame("user item label", (1, "a", 0), (1, "b", 1)), "label")), 0.5),
    (lambda: Call("mrr", parts("g", ranks((1, "a", 2), (1, "b", 10)), "rank"), {1: ["a"]}), 1),
    (lambda: Call("mrr", delta("h", recs((1, "x", 0.99)), recs((1, "a", 0.9), (1, "b", 0.8))), {1: ["a"]}), 1),
    (lambda: Call("mrr", parquet("i.parquet", pd.DataFrame({"items": [["a"], ["b"], ["c"]]}, pd.RangeIndex(1, 4, name="user"))), {1: ["a"]}), 1),
    (lambda: Call("mrr", {0: [4, 1], 1: [4, 1], 2: [4, 2], 3: [4, 2], 4: [4, 3]}, file("k.rating", "0\t1\t2\t900000000\n1\t1\t3\t900000013\n2\t2\t4\t900000026\n3\t2\t2\t900000039\n4\t3\t3\t900000052\n")), 0.5),
    (lambda: Call("recall@2", {u: ["a", "b"] for u in range(2000)}, file("l.csv", "user,relevant_ids\n" + "".join(f"{u},a\n" if u < 1000 else f"{u},a|b\n" for u in range(2000)))), 1),
    (lambda: Call("mrr", file("o.csv", 'user,items\n1,"c(a, b, c)"\n2,"c(a, b, c)"\n'), ONE), 0.75),
    (lambda: Call("mrr", file("p.csv", 'user,item,score\n1,"12\\" Single",0.9\n1,b,0.5\n'), {1: ['12" Single']}), 1),
    (lambda: Call("recall@2", Scores([[-9, 3, 2, 1.0], [-9, 1, 2, 3]]), np.array([[1, 2], [3, 0]]), exclude_seen=False, padding=0), 1),
    (lambda: Call("mrr", AB, ONE, only=Path(file("s.txt", "1, 2\n"))), 0.75),
    (lambda: Call("coverage@2", AB, ONE, catalog=Path(file("t.txt", "a,b,c,d\n"))), 0.5),
    (lambda: Call("diversity@2", AB, ONE, catalog=file("u.csv", "item,v0,v1,genres\nz,NA,NA,x\na,1,0,x\nb,0,1,x\n")), 1),
    (lambda: Call("diversity@2", AB, ONE, catalog=file("v.csv", "item;embedding\na;0,5 0,0\nb;-0,5 0,0\n")), 2),
    (lambda: Call("mrr", Factors([[1.0]], [[2.0], [1.0]], item_ids=pd.Series(["a", "b"], dtype="string").unique()), [["b"]], exclude_seen=False), 0.5),
    (lambda: Call("mrr", np.array([[2, 3, 1], [1, 3, 2]]), np.array([2, 3])), 0.75),
    (lambda: Call("mrr", {"q1": ["n1", "n2"]}, {"q1": "n2"}), 0.5),
    (lambda: Call("mrr", [{"user": 1, "item": "a", "score": 0.2}, {"user": 1, "item": "b", "score": 0.9}], [{"user": 1, "item": "a"}]), 0.5),
    (lambda: Call("mrr", [[0, 2], [1, 3]], [csr([[0, 0, 1, 0]]), csr([[0, 1, 0, 1]])]), 0.75),
    (lambda: Call("mrr", (np.array([[0.1, 0.7]], "float32"), np.array([[3, 4]])), [[4]]), 0.5),
    (lambda: Call("mrr", frame("qid docid docno rank", ("1", 3, "4", 0), ("1", 4, "5", 1)), frame("qid docno label", ("1", "4", 1))), 1),
    (lambda: Call("mrr", {0: [12, 25]}, file("w.tsv", "query_id\tproduct_id\tlabel\n0\t25\tExact\n0\t12\tIrrelevant\n"), grades={"Exact": 2, "Irrelevant": 0}), 0.5),
    (lambda: Call("mrr", {"boots": ["2", "5", "1"]}, file("x.csv", "query,docid,rating\nboots,1,3\nboots,2,0\nboots,5,\n"), grades="rating", blank_grades="unjudged"), 0.333333),
    (lambda: Call("mrr", {1: [17, 9], 2: [9, 40]}, file("y.rel", "   1   17\t0\t0.000000\n   1   23\t0\t0.000000\n   2   40\t0\t0.000000\n"), columns={"user": 1, "item": 2, "grade": ""}), 0.75),
    (lambda: Call("mrr", file("z.csv", "user,rec_1,rec_2,\n1,a,b,\n2,a,b,\n"), ONE), 0.75),
    (lambda: Call("mrr", File(file("aa.csv", "user,item,score\n1,чай,0.9\n".encode("cp1251")), encoding="cp1251"), {1: ["чай"]}), 1),
    (lambda: Call("ndcg@2", {1: ["a", "b"]}, {1: ["a", "b"]}), 1),
    (lambda: both("mrr", frame("user item score label", (1, "a", 0.9, 0), (1, "b", 0.2, 1))), 0.5),
    (lambda: Call("mrr", frame("user item score title", (1, "a", 0.9, "Up"), (1, "b", 0.2, "Heat")), frame("user item timestamp", (1, "b", 1375229564))), 0.5),
    (lambda: Call("mrr", AB, ratings((1, "a", 5), (1, "c", 3), (2, "b", 4))), 0.75),
    (lambda: Call("mrr", frame("user country item rank", (1, "fr", "a", 1), (1, "fr", "b", 2)), frame("user country item", (1, "fr", "b"))), 0.5),
    (lambda: Call("mrr", [[0, 1, 2], [2, 1, 0]], [[0, 1], [0]]), 0.666667),
    (lambda: Call("mrr", {"q": {"a": 3, "b": 2, "c": 1}}, {"q": ["b"]}), 0.5),
    (lambda: Call("mrr", file("ab.tsv", "1\ta\t1\n1\tc\tinf\n1\tb\t2\n2\ta\t1\n2\tb\t2\n2\tc\t3\n"), ONE), 0.75),
    (lambda: Call("mrr", frame("qid score label", (1, 0.7, 3), (1, 0.3, 1), (2, 0.2, 3), (2, 0.8, 1)), {1: [1], 2: [1]}), 0.75),
    (lambda: Call("mrr", AB, table("device")((1, "a", "phone"), (1, "b", "tv"), (2, "b", "web"), (2, "c", "tv"))), 0.75),
    (lambda: Call("mrr", AB, table("condition")((1, "a", "poor"), (1, "b", "fair"), (2, "b", "fair"), (2, "c", "good"))), 0.75),
    (lambda: Call("mrr", AB, ONE, train=frame("user label score", (1, "c", 5), (1, "c", 4), (2, "d", 3), (2, "d", 3))), 0.75),
]

# A call, the right value, the advice that it must get, and what following that advice changes.
TOLD = [
    (lambda: both("mrr", frame("user item score target", (1, "a", 0.2, 1), (1, "b", 0.9, 0), (1, "c", 0.5, 0), (2, "a", 0.3, 0), (2, "b", 0.1, 1))), 0.416667,
     'grades="target"', dict(grades="target")),
    (lambda: both("mrr", file("a.csv", "qid,doc_id,score,llm_label\nq,a,0.9,0\nq,b,0.8,0\nq,c,0.7,1\n")), 0.333333,
     'grades="llm_label"', dict(grades="llm_label")),
    (lambda: Call("precision@3", np.array([[7, 8, 9]]), (np.array([[7, 8, 9]]), np.array([[0, 0.4, 0.9]]))), 1,
     'pass the ids alone', dict(truth=lambda pair: pair[0])),
    (lambda: Call("ndcg@3", Scores(np.array([[0.1, 0.2, 0.9, 0.4], [0.8, 0.3, 0.2, 0.1]])), np.array([[3, 2, 0, 1], [0, 0, 1, 2]]), exclude_seen=False), 0.266273,
     'csr_matrix(labels) and grades=True', dict(truth=csr, grades=True)),
    (lambda: Call("mrr", [[0, 1, 2], [0, 1, 2, 3]], [[0, 0, 1], [0, 0, 0, 1]]), 0.291667,
     'dict(zip(items, labels))', dict(truth=lambda rows: [dict(enumerate(labels)) for labels in rows])),
    (lambda: Call("mrr", (np.array([[0, 3], [1, 3]], "int32"), np.array([[3, 4], [5, 3]])), [[3], [5]]), 1,
     'pass the second array alone', dict(rankings=lambda pair: pair[1])),
    (lambda: Call("mrr", [("q", "x", 9), ("q", "y", 8)], [("q", "x", 0), ("q", "y", 1)]), 0.5,
     'columns=["user", "item", "score"]', dict(rankings=lambda rows: recs(*rows), truth=lambda rows: rels(*rows))),
    (lambda: Call("mrr", {1: ["B", "A"], 2: ["C", "D"]}, file("b.txt", "2 qid:1 1:0.5 #docid = A\n0 qid:1 1:0.2 #docid = B\n1 qid:2 1:0.2 #docid = C\n0 qid:2 1:0.1 #docid = D\n")), 0.75,
     'with the header user,item,label', dict(truth=lambda _: file("b.csv", "user,item,label\n1,A,2\n1,B,0\n2,C,1\n2,D,0\n"))),
    (lambda: Call("recall@1", frame("user_id session_id item_id score", (1, 10, "a", 0.9), (1, 10, "b", 0.8), (1, 11, "c", 0.7), (1, 11, "d", 0.6)), frame("user_id session_id item_id", (1, 10, "a"), (1, 11, "c"))), 1,
     'columns={"user": "session_id"}', dict(columns={"user": "session_id"})),
    (lambda: Call("mrr", frame("topic question doc_id score", ("bill", "q1", "a", 0.9), ("bill", "q1", "b", 0.8), ("bill", "q2", "c", 0.7), ("bill", "q2", "d", 0.6)), frame("topic question doc_id", ("bill", "q1", "a"), ("bill", "q2", "d"))), 0.75,
     'columns={"user": "question"}', dict(columns={"user": "question"})),
    (lambda: Call("mrr", AB, file("c.csv", "user,item,clicked\n1,a,N\n1,b,Y\n2,a,N\n2,b,Y\n")), 0.5,
     'columns={"grade": "clicked"}, grades={"N": 0, "Y": 1}', dict(columns={"grade": "clicked"}, grades={"N": 0, "Y": 1})),
    (lambda: Call("mrr", {"q": ["a", "b"]}, {"q": [{"_id": "a", "rating": 0}, {"_id": "b", "rating": 3}]}), 0.5,
     'grades="rating"', dict(grades="rating")),
    (lambda: Call("mrr", file("d.csv", "user,items,\n1,a,b\n2,a,b\n"), ONE), 0.75,
     'item_1, item_2', dict(rankings=edited("items,", "item_1,item_2"))),
    (lambda: Call("precision@2", AB, file("e.csv", "user,item,item2\n1,b,a\n2,b,a\n")), 1,
     'item_1, item_2', dict(truth=edited("item,item2", "item_1,item_2"))),
    (lambda: Call("mrr", frame("user item prediction", *[(u, i, r + 1) for u in (1, 2) for r, i in enumerate("abc")]), {1: ["a"], 2: ["a"]}), 1,
     'columns={"rank": "prediction"}', dict(columns={"rank": "prediction"})),
    (lambda: Call("mrr", file("j.json", '{"1": {"a": 1, "b": 2, "c": 3}, "2": {"a": 1, "b": 2, "c": 3}}'), {1: ["a"], 2: ["a"]}), 1,
     'negate them', dict(rankings=edited(r": (\d)", r": -\1"))),
    (lambda: Call("mrr", {u: ["a", "b"] for u in range(2000)}, file("m.jsonl", "".join('{"user": %d, "item": "a"%s}\n' % (u, ', "relevance": 0' * (u >= 1500)) for u in range(2000))), no_relevant="zero"), 0.75,
     'Give every object the same keys', dict(truth=edited('"a"}', '"a", "relevance": 1}'))),
    (lambda: Call("mrr", file("n.csv", 'user,items\n1,"a, b"\n2,"a; b"\n'), ONE), 0.75,
     'in brackets', dict(rankings=edited(r'"a[,;] b"', '"[""a"", ""b""]"'))),
    (lambda: Call("mrr", file("q.csv", "user,item,score\n1,чай,0.9\n1,b,0.5\n".encode("cp1251")), {1: ["чай", "b"]}), 1,
     'encoding="cp1251"', dict(encoding="cp1251")),
    (lambda: Call("recall@2", AB, file("r.csv", "user,item_1,item_2\n1,a,b\n2,a,NA\n")), 1,
     'padding="NA"', dict(padding="NA")),
    (lambda: Call("recall@3", [[1, 2, 3], [4, 5, 6]], np.array([[1, 2, 3], [4, -100, -100]])), 1,
     'padding=-100', dict(padding=-100)),
    (lambda: both("mrr", frame("qid score label", *UNNAMED)), 0.416667,
     'If each row is an item, add columns={"item": ""}', dict(columns={"item": ""})),
    (lambda: both("mrr", file("s.csv", frame("qid score label", *UNNAMED).to_csv(index=False))), 0.416667,
     'If each row is an item, add --column item=', dict(columns={"item": ""})),
    (lambda: both("mrr", frame("qid prediction label", *UNNAMED)), 0.416667,
     'If each row is an item, add columns={"item": ""}', dict(columns={"item": ""})),
    (lambda: both("mrr", frame("qid score target", *UNNAMED)), 0.416667,
     'If each row is an item, add columns={"item": ""}', dict(columns={"item": ""})),
    (lambda: Call("mrr", AB, table("verdict")((1, "a", "awful"), (1, "b", "great"), (2, "a", "ok"), (2, "b", "awful"))), 0.75,
     'columns={"grade": "verdict"}, grades={"awful": N', dict(columns={"grade": "verdict"}, grades={"awful": 0, "ok": 1, "great": 2})),
    (lambda: Call("mrr", AB, file("t.json", '{"1": [{"id": "b"}, {"id": "a", "relevance": 0}]}')), 0.5,
     'lacks the field "relevance"', dict(truth=edited('"b"}', '"b", "relevance": 1}'))),
]
# fmt: on


@pytest.mark.parametrize(("make", "value"), READ_RIGHTLY)
def test_the_right_value_and_no_warning(make, value):
    assert make().run() == (pytest.approx(value, abs=1e-6), {})


@pytest.mark.parametrize(("make", "value", "advice", "followed"), TOLD)
def test_the_advice_leads_to_the_right_value(make, value, advice, followed):
    call = make()
    try:
        said = " ".join(call.run()[1].values())
    except rg.InputError as error:
        said = str(error)
    assert advice in said
    assert call.run(**followed) == (pytest.approx(value, abs=1e-6), {})


def test_a_catalogue_of_other_items_is_refused():
    with pytest.raises(rg.InputError, match="no item in common"):
        Call("gini@2", AB, ONE, catalog=["x", "y"]).run()


@pytest.mark.parametrize(("second", "value", "warns"), [([1, 2], 0, True), ([0, 2], 0.5, False)])
def test_truth_outside_the_candidates_warns_when_it_is_all_of_it(second, value, warns):
    options = {"exclude_seen": False, "candidates": {0: [0, 1], 1: second}}
    result = rg.evaluate(Scores([[3.0, 2, 1]] * 2), truth=[[2], [0]], metrics="mrr", **options)
    assert (result["mrr"], result.notes["outside_candidates"].warns) == (value, warns)


@pytest.mark.parametrize("columns", [None, {"user": 1, "item": 2, "score": 3}])
def test_a_faulty_first_row_is_not_taken_for_a_header(columns):
    rankings = File(file("a.csv", "u1,a,n/a\nu1,b,0.5\nu2,a,0.9\nu2,b,0.5\n"), columns=columns)
    with pytest.raises(rg.InputError, match='line 1: the score is "n/a"'):
        Call("mrr", rankings, {"u1": ["b"]}).run()


@pytest.mark.parametrize("session", ["s{user}x{nth}", "s{nth}", "2024-03-1{nth}", "{nth}"])
def test_sessions_of_one_item_without_a_header_warn(session):
    def written(name, item):
        prefix = "" if session == "{nth}" else "i"
        rows = (
            f"u{user},{session.format(user=user, nth=nth)},{prefix}{item(user, nth)}\n"
            for user in range(10)
            for nth in range(3)
        )
        return file(name, "".join(rows))

    def listed(user, nth):
        return 100 + (user + 5 * nth) % 7

    truth = written("b.csv", lambda user, nth: listed(user, nth) + (nth > 0))
    call = Call("mrr", written("a.csv", listed), truth)
    assert 'pass case="2"' in call.run()[1]["doubtful_ids"]
    assert call.run(case="2") == (pytest.approx(1 / 3), {})


@pytest.mark.parametrize("third", ["brand{brand}", "The Film {item}", "request{user}", "{brand}"])
@pytest.mark.parametrize("n_items", [7, 1000])
def test_what_describes_a_row_without_a_header_is_no_session(third, n_items):
    pairs = [(user, (3 * user + nth) % n_items) for user in range(10) for nth in range(3)]
    rows = (
        f"u{user},i{item},{third.format(user=user, item=item, brand=100 + item)}\n"
        for user, item in pairs
    )
    call = Call("recall@3", file("a.csv", "".join(rows)), {f"u{u}": [f"i{i}"] for u, i in pairs})
    assert call.run() == (1, {})


def test_averaged_ranks_without_a_header_are_not_taken_for_scores_in_silence():
    path = file("a.csv", "1,b,2.5\n1,a,1\n1,c,2.5\n2,c,3\n2,a,1\n2,b,2\n")
    assert "--column rank=3" in rg.evaluate(path, truth=ONE).notes["assumed"].message
    assert Call("mrr", path, ONE).run(columns={"rank": 3}) == (0.75, {})
