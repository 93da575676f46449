"""JSON, Parquet, Arrow and Excel."""

import io
import json
import sys
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import rankgauge as rg
from rankgauge._core.errors import ConfigError, InputError
from rankgauge._read.files import limits, parquet
from rankgauge._read.files.source import from_path

ROWS = [("u1", "007", 0.5), ("u1", "NA", 0.25), ("u2", "d#2", 1500.5)]
FRAME = pl.DataFrame(ROWS, schema=["user", "item", "score"], orient="row")
LINES = FRAME.write_ndjson()


def written(method, frame=FRAME):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(read, orient):
    frame = pd.DataFrame(ROWS, columns=FRAME.columns)
    assert read.rows(frame.to_json(orient=orient)) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        "// exported\n\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        LINES.replace("0.25", '"0.25"'),
        "\n".join(json.dumps(row, indent=1) for row in FRAME.to_dicts()),
        json.dumps(FRAME.to_dict(as_series=False)),
        json.dumps({"version": 2, "data": FRAME.to_dicts()}),
    ],
)
@pytest.mark.usefixtures("every_route")
def test_json_tables(read, content):
    assert read.rows(content) == ROWS


@pytest.mark.parametrize(
    "document",
    [{"q1": {"a": 1.5}, "q2": {}}, {"user": ["a"], "7": [1]}, [[1, 2], [3]], [{"a": 0.5}]],
)
def test_a_json_document_is_returned_as_it_is(read, document):
    assert read.rows(json.dumps(document)) == read.rows(json.dumps(document, indent=2)) == document


@pytest.mark.parametrize("users", [["u1", "u2"], [7, 3]])
def test_split_json_with_users_as_its_index(read, users):
    a, b = users
    long = pd.DataFrame({"item": ["x", "y", "z"], "score": [2.0, 1.0, 3.0]}, [a, a, b])
    assert read.rows(long.to_json(orient="split")) == [(a, "x", 2), (a, "y", 1), (b, "z", 3)]
    lists = pd.Series([["x", "y"], ["z", "w"]], users, name="recommendations")
    for table in lists, lists.rename(None), lists.to_frame():
        assert read.rows(table.to_json(orient="split")) == list(lists.items())
    wide = pd.DataFrame(lists.tolist(), users).to_json(orient="split")
    assert read.rows(wide, columns={"user": "index"} if a == 7 else {}) == list(lists.items())


def test_the_numbers_of_rows_in_split_json_are_no_users(read):
    frame = pd.DataFrame(ROWS, [2, 5, 9], FRAME.columns)
    assert read.rows(frame.to_json(orient="split")) == ROWS
    with pytest.raises(InputError, match="user"):
        read.rows(frame.rename(columns={"user": "who"}).to_json(orient="split"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.usefixtures("every_route")
def test_json_lines_as_spark_writes_them_without_null_fields(read, order):
    lines = ['{"user":1,"items":["a"],"note":"x"}\n', '{"user":2}\n'][::order]
    assert read.rows("".join(lines)) == [(1, ["a"]), (2, [])][::order]


def test_numbers_in_quotes(read):
    assert read.rows('{"q": {"a": "2", "b": 0}}', "truth") == {"q": {"a": 2, "b": 0}}


def test_lines_that_each_hold_a_user_s_dict(read):
    assert read.rows('{"q1": {"a": 1}}\n{"q2": {"b": 2}}\n') == {"q1": {"a": 1}, "q2": {"b": 2}}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.usefixtures("every_route")
def test_a_rag_test_set(read, count):
    record = {
        "question": "why?",
        "retrieved": [{"id": "a", "score": 0.1, "text": "[{"}, {"id": "b", "score": 0.9}],
        "relevant_ids": ["b"],
    }
    content = f"{json.dumps(record)}\n" * count
    assert read.rows(content) == [("why?", ["a", "b"])] * count
    assert read.rows(content, "truth") == [("why?", ["b"])] * count


def test_objects_in_a_truth_list_keep_their_grades(read):
    content = '{"q": [{"doc_id": "a", "relevance": 2}, {"doc_id": "b", "relevance": 0}]}'
    assert read.rows(content, "truth") == {"q": [("a", 2), ("b", 0)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES[:-8], "line 3: the last line is cut off"),
        ('{"q": {"a": 1.5, "b', "cut off"),
        ('{"q": {"a": 1.5,\n"b": oops}}', "line 2: not valid JSON at .*oops"),
        (LINES.replace("0.25}", "0.25"), "line 2: not valid JSON"),
        (LINES.replace("0.25", '"low"'), 'line 2: the score is "low"'),
        (LINES + '\n{"user": "u"}\n', 'line 5: there is no "item"'),
        (LINES.replace('"u2"', '""'), "line 3: the user is empty"),
        ('{"q": {"a": 1, "a": 2}}', 'key "a" twice'),
        ('{"q": ["\\ud800"]}', "half of a character"),
        ('{"q": ' + "[" * 100_000, "nested more than 64"),
        (LINES + '{"user": ' + "[" * 100 + "]" * 100 + "}\n", "line 4: JSON is nested"),
        ("{}", "is empty"),
        ("[]", "is empty"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.usefixtures("every_route")
def test_a_fault_in_json_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read.rows(content)


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_parquet_and_arrow(read, method, monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_ITEMS", 2)
    assert read.rows(written(method)) == ROWS
    last = list(read.open(written(method)).chunks())[-1]()
    assert last.where(0).endswith("data, row 3")
    with pytest.raises(InputError, match="truncated"):
        read.rows(written(method)[:-20])
    with pytest.raises(InputError, match="is empty"):
        read.rows(written(method, FRAME.clear()))


def as_arrow(table, writer, **options):
    buffer = io.BytesIO()
    with writer(buffer, table.schema, **options) as out:
        out.write_table(table, 2)
    return buffer.getvalue()


WRITERS = [pq.ParquetWriter, pa.ipc.new_file, pa.ipc.new_stream]


def test_an_arrow_stream_needs_no_end_marker_but_no_message_may_be_cut(read):
    table = pa.table({"user": [1, 1, 2], "item": [7, 8, 9]})
    whole, one_batch = (as_arrow(x, pa.ipc.new_stream)[:-8] for x in (table, table[:2]))
    assert read.rows(whole) == [(1, 7), (1, 8), (2, 9)]
    for end in range(len(one_batch) + 1, len(whole), 7):
        with pytest.raises(InputError, match="truncated"):
            read.rows(whole[:end])


@pytest.mark.parametrize("writer", WRITERS)
def test_parquet_and_arrow_files_cannot_be_joined(read, writer):
    with pytest.raises(InputError, match="cannot be joined"):
        read.rows(as_arrow(FRAME.to_arrow(), writer) * 2)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("layout", ["long", "lists", "records"])
def test_uuids_match_their_text(read, writer, layout):
    user, *items = (uuid.UUID(int=7**45 + n) for n in range(4))
    users, cells = (pa.array([x.bytes for x in ids], pa.uuid()) for ids in ([user] * 3, items))
    catalog = read.write(as_arrow(pa.table({"item": cells}), writer), "catalog")
    if layout == "records":
        cells = pa.StructArray.from_arrays([cells, pa.array([3, 2, 1])], ["id", "score"])
    if layout != "long":
        users, cells = users[:1], pa.ListArray.from_arrays([0, 3], cells)
    table = pa.table({"user": users, "item": cells})
    truth, metrics = {str(user): [str(items[1])]}, ["mrr", "coverage@2"]
    for rankings in table, read.write(as_arrow(table, writer)):
        result = rg.evaluate(rankings, truth=truth, metrics=metrics, catalog=catalog)
        assert list(result.values()) == pytest.approx([1 / 2, 2 / 3])


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["u1", "u2", "007", "NA", "d#2"])])
def test_polars_categories_through_an_arrow_stream(dtype):
    frame = FRAME.cast({"user": dtype, "item": dtype})
    for rankings in pa.RecordBatchReader.from_stream(frame), pa.table(frame):
        assert rg.evaluate(rankings, truth={"u1": ["NA"], "u2": ["d#2"]})["mrr@10"] == 0.75


def test_parquet_whose_count_of_rows_is_wrong(read):
    before, count, after = written("write_parquet").partition(b"\x16\x06\x19\x1c")  # 3, in Thrift
    assert count
    with pytest.raises(InputError, match=r"damaged.*do not add up"):
        read.rows(before + b"\x16\x04\x19\x1c" + after)
    file = parquet.Columnar(from_path(read.write(before + count + after)), "parquet")
    file.n_rows += 1
    with pytest.raises(InputError, match="fewer rows than it says"):
        file.read([0], 0, 10)


def test_what_is_read_whole_has_a_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 20)
    assert read.rows(written("write_ipc")) == ROWS
    for content, what in (
        (written("write_ipc_stream"), "an Arrow stream"),
        (workbook(), "a workbook"),
    ):
        with pytest.raises(InputError, match=f"more than 20 bytes, the limit for {what}"):
            read.rows(content)


def test_binary_formats_from_standard_input(read, monkeypatch):
    contents = map(written, ["write_parquet", "write_ipc", "write_ipc_stream"])
    for content in *contents, workbook(a=[FRAME.columns, *ROWS]):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert read.rows(rg.File("-")) == ROWS


def test_text_in_parquet_is_parsed_as_in_csv(read):
    frame = pl.DataFrame({"user": [1, 2], "prediction": ["007 8", None]})
    assert read.rows(written("write_parquet", frame)) == [(1, ["007", "8"]), (2, [])]
    assert read.rows(written("write_parquet", FRAME.cast(pl.String))) == ROWS


def test_a_folder_as_spark_writes_it(read):
    for (user,), part in FRAME.group_by("user"):
        read.write(written("write_parquet", part.drop("user")), f"out/user={user}/part-0.parquet")
    read.write(written("write_parquet", FRAME.clear()), "out/part-1.parquet")
    read.write("", "out/_SUCCESS")
    read.write("junk", "out/.part-0.parquet.crc")
    assert read.rows(read.folder / "out") == read.rows(read.folder / "out/*/*.parquet") == ROWS


def test_a_setting_in_a_folder_s_name_is_not_a_column(read):
    assert read.rows(read.write(written("write_parquet"), "rank=64/user=me/a.parquet")) == ROWS


def test_a_folder_of_unlike_files_is_refused(read):
    read.write("user,item,score\n1,a,0.5\n", "out/a.csv")
    read.write("user,item\n1,a\n", "out/b.csv")
    with pytest.raises(InputError, match="not parts of one table"):
        read.rows(read.folder / "out")


def test_excel_keeps_ids_and_every_digit_of_a_score(read):
    rows = [
        ["My export"],
        [],
        ["User", "Item", "Score"],
        [1, "007", 1e-12],
        [1, 7, 0.1234567890123],
    ]
    assert read.rows(workbook(a=rows)) == [("1", "007", 1e-12), ("1", "7", 0.1234567890123)]
    with pytest.raises(InputError, match=r"row 6.*rounded"):
        read.rows(workbook(a=[*rows, [1, 123456789012345678, 0.5]]))


def test_excel_sheets(read):
    table = [["user", "item"], ["u", "a"]]
    content = workbook(notes=[["Read me"]], run=table, truth=[["user", "item"], ["u", "b"]])
    assert (read.rows(content), read.rows(content, "truth")) == ([("u", "a")], [("u", "b")])
    assert 'sheet "run" was read' in read.open(content, "train").guesses[0]


def test_excel_faults(read, monkeypatch):
    content = workbook(a=[["user", "item"], ["u", "a"]])
    with pytest.raises(InputError, match="truncated"):
        read.rows(content[:-40])
    monkeypatch.setattr(limits, "SHEET_CELLS", 3)
    with pytest.raises(InputError, match="2 rows by 2 columns"):
        read.rows(content)
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(ConfigError, match=r"rankgauge\[excel\]"):
        read.rows(content)
