"""Every form of input in memory gives the reference's numbers, and is left as it was."""

import pickle
import uuid
from collections import OrderedDict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generated import (
    HUGE,
    NUMBERS,
    TEXTS,
    WIDE,
    batches_of,
    data_sets,
    expected,
    in_order,
    long_rows,
    requests,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import rankgauge as rg

WANTED = requests(["precision", "map", "ndcg", "bpref"], (2, None))


def typed(values):
    """Hold ids in the narrowest Arrow type that is exact."""
    if any(isinstance(value, str) for value in values):
        return pa.string()
    return pa.uint64() if any(value >= 2**63 for value in values) else pa.int64()


def arrow(rows, value):
    users, items, values = zip(*rows, strict=True)
    return pa.table(
        {
            "user": pa.array(users, typed(users)),
            "item": pa.array(items, typed(items)),
            value: pa.array(values, pa.float64()),
        }
    )


def wide(lists, **more):
    kind = typed([item for items in lists.values() for item in items])
    users = pa.array(list(lists), typed(lists))
    return pa.table({"user": users, "items": pa.array(lists.values(), pa.list_(kind)), **more})


def structs(lists, field):
    kind = typed([item for pairs in lists.values() for item, _ in pairs])
    cells = pa.array(lists.values(), pa.list_(pa.struct([("item", kind), (field, pa.float64())])))
    return pa.table({"user": pa.array(list(lists), typed(lists)), "items": cells})


def ranked(lists):
    return [(u, item, 3.0 * rank) for u, items in lists.items() for rank, item in enumerate(items)]


TABLES = {
    "arrow": lambda table: table,
    "arrow in pieces": lambda table: pa.Table.from_batches(table.to_batches(2)),
    "arrow reader": lambda table: table.to_reader(2),
    "polars": pl.from_arrow,
    "polars lazy": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda table: pd.DataFrame(table.to_pydict(), dtype=object),
    "pandas indexed": lambda table: table.to_pandas().set_index("user"),
}
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.float64(): pd.Float64Dtype(),
    pa.string(): pd.StringDtype("python"),
}
LONG = TABLES | {
    "pandas categories": lambda t: t.to_pandas().astype({"user": "category", "item": "category"}),
    "pandas nullable": lambda table: table.to_pandas(types_mapper=NULLABLE.get),
    "polars categories": lambda table: pl.from_arrow(table).with_columns(
        pl.col("item").cast(pl.String).cast(pl.Categorical)
    ),
    "frames one by one": lambda table: [batch.to_pandas() for batch in table.to_batches(3)],
}


def check(rankings, truth, data, size=1000, **options):
    with batches_of(size):
        result = rg.evaluate(rankings, truth=truth, metrics=WANTED, **options)
    assert dict(result) == expected(WANTED, in_order(data[0]), data[1])


@pytest.mark.parametrize("form", LONG)
@settings(max_examples=12)
@given(data=data_sets(), size=st.sampled_from([3, 1000]), by_rank=st.booleans())
def test_long_tables(form, data, size, by_rank):
    scored, truth = data
    rows = (
        arrow(ranked(in_order(scored))[::-1], "rank")
        if by_rank
        else arrow(long_rows(scored), "score")
    )
    check(LONG[form](rows), LONG[form](arrow(long_rows(truth), "relevance")), data, size)


@pytest.mark.parametrize("form", TABLES)
@settings(max_examples=12)
@given(data=data_sets(), size=st.sampled_from([3, 1000]))
def test_tables_with_list_columns(form, data, size):
    scored, truth = data
    grades = pa.array([list(row.values()) for row in truth.values()], pa.list_(pa.float64()))
    judged = wide({user: list(row) for user, row in truth.items()}, grades=grades)
    check(TABLES[form](wide(in_order(scored))), TABLES[form](judged), data, size)


@pytest.mark.parametrize("form", TABLES)
@settings(max_examples=8)
@given(data=data_sets())
def test_lists_of_records(form, data):
    scored, truth = data
    lists = {user: [(item, 0.0) for item in items] for user, items in in_order(scored).items()}
    judged = structs({user: list(row.items()) for user, row in truth.items()}, "grade")
    check(TABLES[form](structs(lists, "rating")), TABLES[form](judged), data)


KEYED = {
    "lists": in_order,
    "tuples": lambda scored: {user: tuple(items) for user, items in in_order(scored).items()},
    "pairs": lambda s: {u: [(item, 1.0) for item in items] for u, items in in_order(s).items()},
    "dicts": lambda scored: {user: dict(pairs) for user, pairs in scored.items()},
    "mappings": lambda scored: {user: OrderedDict(pairs) for user, pairs in scored.items()},
    "text": lambda s: {str(u): [str(item) for item in items] for u, items in in_order(s).items()},
    "series": lambda scored: pd.Series(in_order(scored)),
    "series of dicts": lambda scored: pd.Series({u: dict(pairs) for u, pairs in scored.items()}),
}


@pytest.mark.parametrize("form", KEYED)
@settings(max_examples=20)
@given(data=data_sets(repeats=False), size=st.sampled_from([4, 1000]))
def test_keyed_objects(form, data, size):
    rankings, truth = KEYED[form](data[0]), data[1]
    before = pickle.dumps((rankings, truth))
    check(rankings, truth, data, size)
    assert pickle.dumps((rankings, truth)) == before


def padded(rows, dtype, fill=-1):
    return np.array([row + [fill] * (9 - len(row)) for row in rows], dtype)


BY_POSITION = {
    "lists": list,
    "generator": lambda rows: (iter(row) for row in rows),
    "arrays": lambda rows: [np.array(row, np.int32) for row in rows],
    "strided arrays": lambda rows: [np.array(row, np.int64).repeat(2)[::2] for row in rows],
    "numpy scalars": lambda rows: [list(np.array(row, np.int16)) for row in rows],
    "ids and scores per user": lambda rows: [(np.array(row), np.ones(len(row))) for row in rows],
    "int32": lambda rows: padded(rows, np.int32),
    "big-endian columns": lambda rows: np.asfortranarray(padded(rows, ">i8")),
    "floats": lambda rows: padded(rows, np.float32, np.nan),
    "objects": lambda rows: padded(rows, object, None),
    "masked": lambda rows: np.ma.masked_equal(padded(rows, np.uint8, 255), 255),
    "ids and scores": lambda rows: (padded(rows, np.int64), padded(rows, float)),
    "polars series": lambda rows: pl.Series(rows, dtype=pl.List(pl.Int32)),
    "polars arrays": lambda rows: pl.Series(padded(rows, np.int64)),
    "arrow array": lambda rows: pa.array([[*row, None] for row in rows], pa.list_(pa.int8())),
}


@pytest.mark.parametrize("form", BY_POSITION)
@settings(max_examples=12)
@given(data=data_sets([NUMBERS]), size=st.sampled_from([4, 1000]))
def test_rows_by_position(form, data, size):
    lists = in_order(data[0])
    check(BY_POSITION[form](list(lists.values())), data[1], data, size, users=list(lists))


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_matrix", "lil_matrix", "dok_array"]
)
@settings(max_examples=10)
@given(data=data_sets([NUMBERS], [range(5)]))
def test_sparse_truth(kind, data):
    scored, truth = data
    truth = {u: {item: grade for item, grade in row.items() if grade} for u, row in truth.items()}
    users, items, grades = zip(*long_rows(truth), strict=True)
    matrix = getattr(sparse, kind)(sparse.coo_array((grades, (users, items)), shape=(5, 101)))
    check(in_order(scored), matrix, (scored, truth), grades=True)


def test_arrays_and_matrices_are_not_changed_or_kept():
    matrix = sparse.csr_matrix(([1.0, 2.0, 1.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    table = pd.DataFrame({"user": [0], "item": [2]})
    ids = np.array([[2, -1, 0]])
    ids.flags.writeable = False
    evaluators = [rg.Evaluator(truth=truth, metrics="hits") for truth in (matrix, table)]
    assert matrix.indices.tolist() == [2, 0, 2]
    matrix.indices[:], table.loc[0, "item"] = 1, 1
    assert [evaluator.evaluate(ids)["hits"] for evaluator in evaluators] == [2, 1]


def test_damaged_offsets_never_reach_a_kernel():
    matrix = sparse.csr_matrix([[1, 1], [0, 1]])
    matrix.indptr[1] = 7
    with pytest.raises(rg.InputError, match="damaged"):
        rg.evaluate([[0], [1]], truth=matrix)


@pytest.mark.parametrize(
    "item", [7, 7.0, "7", b"7", np.uint8(7), np.float32(7), np.str_("7"), Decimal("7.0")]
)
def test_an_id_is_its_written_form(item):
    assert rg.evaluate({item: [0, item]}, truth={7: [7]}, metrics="mrr")["mrr"] == 0.5


@pytest.mark.parametrize("users", [WIDE, HUGE, TEXTS, [10**30, -1], ["\ud800", "\0", ""]])
def test_users_come_back_as_they_were_given(users):
    result = rg.evaluate({user: [1] for user in users}, truth={user: [1] for user in users})
    assert result.users.tolist() == pickle.loads(pickle.dumps(result)).users.tolist() == users


def test_uuids_match_their_text():
    id_ = uuid.UUID(int=5)
    assert rg.evaluate([[id_]], truth=[[str(id_)]], metrics="mrr")["mrr"] == 1


@pytest.mark.parametrize("form", LONG)
@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("item", ["a", None], "row 1: the item is null"),
        ("user", [1, None], "row 1: the user is null"),
        ("score", [1.0, None], "row 1: score is NaN or null"),
        ("score", ["1", "high"], 'row 1, score: "high" .*not a number'),
    ],
)
def test_a_bad_cell_is_named_with_its_row(form, column, cells, words):
    table = pa.table({"user": [1, 1], "item": ["a", "b"], "score": [2.0, 1.0], column: cells})
    with pytest.raises(rg.InputError, match=words):
        rg.evaluate(LONG[form](table), truth={1: ["a"]})


@pytest.mark.parametrize("form", LONG)
def test_numbers_in_a_table_that_was_read_as_text_compare_as_numbers(form):
    table = pa.table({"user": ["u", "u"], "item": ["a", "b"], "score": ["9", "10"]})
    assert rg.evaluate(LONG[form](table), truth={"u": ["a"]}, metrics="mrr")["mrr"] == 0.5


def test_a_named_column_may_be_a_field_of_the_records():
    truth = pd.DataFrame({"user": ["u"], "item": ["a"]})
    rankings = {"u": [{"code": "x", "score": 0.0}, {"code": "a", "score": 1.0}]}
    assert rg.evaluate(rankings, truth=truth, metrics="mrr", columns={"item": "code"})["mrr"] == 0.5


def test_grades_names_a_field_of_records():
    truth = {"u": [{"id": 1, "stars": 0}, {"id": 2, "stars": 3}]}
    assert rg.evaluate({"u": [1, 2]}, truth=truth, metrics="mrr", grades="stars")["mrr"] == 0.5
    for grades in (True, "stars"):
        with pytest.raises(rg.InputError, match=r'Its columns are "id"\.'):
            rg.evaluate({"u": [1, 2]}, truth={"u": [{"id": 1}]}, grades=grades)
