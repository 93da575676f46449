"""Dotted paths into records, structs and objects."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rankgauge as rg

RETRIEVED = {"q1": ["b", "a"], "q2": ["c", "d", "a"]}
TRUTH = {"q1": ["a"], "q2": ["a"]}
MRR = (1 / 2 + 1 / 3) / 2


@dataclass
class Document:
    """As LangChain's, which iterates over its fields like any pydantic model."""

    page_content: str
    metadata: dict = field(default_factory=dict)
    id: str | None = None

    def __iter__(self):
        return iter(vars(self).items())


class Node:
    __slots__ = ("_source", "id_")

    def __init__(self, source):
        self._source, self.id_ = source, "n"

    @property
    def ref_doc_id(self):
        return self._source


@dataclass
class NodeWithScore:
    node: Node
    score: float


class Hit(NamedTuple):
    score: float
    docid: str


def record(doc):
    return {"id": f"{doc}#0", "text": "...", "metadata": {"doc_id": doc, "page": 1}}


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (record, "metadata.doc_id"),
        (lambda doc: {"_source": {"doc.id": doc}}, "_source.doc.id"),
        (lambda doc: {"metadata.doc_id": doc}, "metadata.doc_id"),
        (lambda doc: Document("...", {"source": doc}), "metadata.source"),
        (lambda doc: Document("...", id=doc), "id"),
        (lambda doc: (Document("...", {"source": doc}), 0.5), "metadata.source"),
        (lambda doc: NodeWithScore(Node(doc), 0.5), "node.ref_doc_id"),
        (lambda doc: (record(doc), 0.5), "metadata.doc_id"),
        (lambda doc: Hit(0.5, doc), "docid"),
    ],
)
def test_a_path_into_each_kind_of_hit(make, path):
    hits = {query: [*map(make, docs)] for query, docs in RETRIEVED.items()}
    options = {"metrics": "mrr", "columns": {"item": path}}
    result = rg.evaluate(hits, truth=TRUTH, **options)
    assert result["mrr"] == MRR
    assert f"item in a record={path}" in result.inputs["rankings"]
    assert rg.evaluate([[], *hits.values()], truth=[[], ["a"], ["a"]], **options)["mrr"] == MRR
    table = pd.DataFrame({"qid": [*hits], "retrieved": [*hits.values()]})
    assert rg.evaluate(table, truth=TRUTH, **options)["mrr"] == MRR


@dataclass
class Response:
    query: str
    source_nodes: list


def test_a_path_into_a_whole_response():
    def mrr(rankings, truth=TRUTH, **columns):
        return rg.evaluate(rankings, truth=truth, metrics="mrr", columns=columns)["mrr"]

    nodes = {q: [NodeWithScore(Node(doc), 0.5) for doc in docs] for q, docs in RETRIEVED.items()}
    answers, path = (
        {q: Response(q, own) for q, own in nodes.items()},
        "source_nodes.node.ref_doc_id",
    )
    assert mrr(answers, item=path) == MRR
    assert mrr([*answers.values()], user="query", item=path) == MRR
    assert mrr([Response(q, docs) for q, docs in RETRIEVED.items()], item="source_nodes") == MRR
    found = {q: {"hits": {"hits": [{"_id": d} for d in docs]}} for q, docs in RETRIEVED.items()}
    assert mrr(found, item="hits.hits._id") == MRR
    assert mrr([*found.values()], [["a"], ["a"]], item="hits.hits._id") == MRR
    with pytest.raises(rg.InputError, match=r'user "q1": there is no list .* "hits.hits"'):
        mrr(found, item="hits.all._id")


def saved(write):
    def make(rows, folder):
        write(rows, path := folder / "log")
        return path

    return make


FORMS = {
    "rows": lambda rows, _: rows,
    "pandas": lambda rows, _: pd.DataFrame(rows),
    "polars": lambda rows, _: pl.DataFrame(rows),
    "arrow": lambda rows, _: pa.Table.from_pylist(rows),
    "json": saved(lambda rows, path: path.write_text(json.dumps(rows, indent=1))),
    "jsonl": saved(lambda rows, path: path.write_text("\n".join(map(json.dumps, rows)))),
    "parquet": saved(lambda rows, path: pl.DataFrame(rows).write_parquet(path)),
}
TRACES = [{"qid": q, "contexts": [*map(record, docs)]} for q, docs in RETRIEVED.items()]
NESTED = [{"query": {"id": x["qid"]}, "response": {"hits": x["contexts"], "ms": 3}} for x in TRACES]
LONG = [
    {"qid": query, "hit": {"doc": {"key": doc}, "score": 0.9 - rank / 7}}
    for query, docs in RETRIEVED.items()
    for rank, doc in reversed([*enumerate(docs)])
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (TRACES, {"item": "metadata.doc_id"}),
        (TRACES, {"item": "contexts.metadata.doc_id"}),
        (NESTED, {"user": "query.id", "item": "response.hits.metadata.doc_id"}),
        (LONG, {"item": "hit.doc.key", "score": "hit.score"}),
        (LONG, {"item": "hit.doc.key"}),
    ],
)
def test_a_path_into_each_kind_of_table(rows, columns, form, tmp_path):
    source = FORMS[form](rows, tmp_path)
    result = rg.evaluate(source, truth=TRUTH, metrics="mrr", columns=columns)
    assert result["mrr"] == MRR
    assert columns["item"].removeprefix("response.hits.").removeprefix("contexts.") in str(
        result.inputs
    )
    if form in ("json", "jsonl", "parquet"):
        assert (
            rg.evaluate(rg.File(source, columns=columns), truth=TRUTH, metrics="mrr")["mrr"] == MRR
        )


@pytest.mark.parametrize("form", FORMS)
def test_a_record_that_lacks_the_path_is_named(form, tmp_path):
    rows = json.loads(json.dumps(TRACES))
    del rows[1]["contexts"][2]["metadata"]["doc_id"]
    place = {"json": "record 2", "jsonl": "line 2", "parquet": "row 2"}.get(form, "row 1")
    with pytest.raises(
        rg.InputError, match=f'{place}: the record at position 2 has no "metadata.doc_id"'
    ):
        rg.evaluate(FORMS[form](rows, tmp_path), truth=TRUTH, columns={"item": "metadata.doc_id"})
    with pytest.raises(rg.InputError, match=r'no "metadata.doc".*"metadata.doc_id"'):
        rg.evaluate(FORMS[form](rows, tmp_path), truth=TRUTH, columns={"item": "metadata.doc"})
    rows = json.loads(json.dumps(LONG))
    del rows[1]["hit"]["doc"]
    with pytest.raises(rg.InputError, match=f'{place}: .*"hit.doc.key"'):
        rg.evaluate(FORMS[form](rows, tmp_path), truth=TRUTH, columns={"item": "hit.doc.key"})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", ["metadata.doc_id", "contexts.metadata.doc_id"])
def test_one_log_may_hold_both_sides(path, form, tmp_path):
    log = FORMS[form]([row | {"relevant_ids": ["a"]} for row in TRACES], tmp_path)
    assert rg.evaluate(log, truth=log, metrics="mrr", columns={"item": path})["mrr"] == MRR


@pytest.mark.parametrize("form", FORMS)
def test_a_grade_by_its_path_or_else_a_warning(form, tmp_path):
    judged = [{"doc": {"key": doc, "good": int(doc == "a")}} for doc in "abcd"]
    truth = FORMS[form]([{"qid": query, "judged": judged} for query in TRUTH], tmp_path)
    options = {"truth": truth, "metrics": "mrr", "columns": {"item": "doc.key"}}
    assert rg.evaluate(RETRIEVED, grades="doc.good", **options)["mrr"] == MRR
    with pytest.warns(rg.DataWarning, match='grades="doc.good"'):
        rg.evaluate(RETRIEVED, **options)


def test_objects_without_a_path_are_told_which_there_are():
    hits = [[Document("...", {"source": "a"})]]
    with pytest.raises(
        rg.InputError, match=r'row 0: a Document.*"page_content", "metadata.source"'
    ):
        rg.evaluate(hits, truth=[["a"]])
    with pytest.raises(rg.InputError, match='position 0 has no "id"'):
        rg.evaluate(hits, truth=[["a"]], columns={"item": "id"})
