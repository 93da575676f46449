"""A catalogue's file. In each, items 1 and 2 have a cosine of 1/2, or no features at all."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import real

import rankgauge as rg

VECTORS = [[1.0, 1.0, 0.0], [0.0, 1.0, 1.0], [5.0, 0.0, 0.0]]


def measured(path, metrics=("diversity@2", "coverage@2")):
    return list(rg.evaluate([[1, 2]], truth=[[1]], catalog=path, metrics=metrics).values())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("movies.dat", "1::Amélie, Le (2001)::A|B\n2::2001: Odyssey (1968)::B|C\n3::X (1990)::\n"),
        ("movies.txt", "1::Title::News|B\n2::Film::B|C\n3::X::B\n"),
        ("a.csv", 'movieId,title,genres\n1,"X, The",A|B\n2,Y,B|C\n3,Z,(no genres listed)\n'),
        ("a.csv", 'year,price,item_id,tags\n1999,5.5,1,"A, B"\n2005,1.5,2,"B,C"\n2001,2.5,3,A\n'),
        ("a.csv", "id,movie,genres\n1,X,\"['A', 'B']\"\n2,Y,\"['B', 'C']\"\n3,Z,[]\n"),
        ("a.tsv", "item\tcategory\n1\tA, a\n1\tB\n2\tB\n2\tA, c\n3\tB\n"),
        ("a.csv", "item,year,v0,v1,v2\n1,1999,1,1,0\n2,2005,0,1,1\n3,2001,,,\n"),
        ("a.csv", ",item,0,1,2\n0,1,1.0,1.0,0.0\n1,2,0.0,1.0,1.0\n2,3,1.0,0.0,0.0\n"),
        ("a.csv", "sku,x,y,z,genre\n1,1,1,0,A\n2,0,1,1,A\n3,1,0,0,A\n"),
        ("a.csv", "item,emb_1,emb_2,emb_3\n1,-1,-1,0\n2,0,-1,-1\n3,1,0,0\n"),
        ("a.csv", 'item,embedding\n1,"[1.0, 1.0, 0]"\n2,[0. 1e0 1.]\n3,\n'),
        ("a.jsonl", '{"item":1,"vector":[1,1,0]}\n{"item":2,"vector":[0,1,1]}\n{"item":3}\n'),
        ("a.txt", "1" + " 1.0 1.0 0.0" * 3 + "\n2" + " 0.0 1.0 1.0" * 3 + "\n3" + " 0.5" * 9),
    ],
)
def test_text_files(tmp_path, name, text):
    (tmp_path / name).write_text(text, "latin-1")
    assert measured(tmp_path / name) == pytest.approx([1 / 2, 2 / 3])


def test_binary_files(tmp_path):
    genres = [["A", "B"], ["B", "C"], []]
    pl.DataFrame({"item": [1, 2, 3], "genres": genres}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"item": [1, 2, 3], "vector": VECTORS}).write_parquet(tmp_path / "b.parquet")
    fixed = {"item": [1, 2, 3], "text_embedding": np.array(VECTORS, np.float32)}
    pl.DataFrame(fixed).write_parquet(tmp_path / "c.parquet")
    gap = {"item": ["1", "2", "3"], "vector": [*VECTORS[:2], None]}
    pl.DataFrame(gap).write_parquet(tmp_path / "d.parquet")
    wide = pl.DataFrame(np.array(VECTORS), schema=["f0", "f1", "f2"])
    wide = wide.with_columns(item=pl.Series([1, 2, 3]), genres=pl.Series(genres), year=2001)
    wide.write_parquet(tmp_path / "e.parquet")
    assert measured(tmp_path / "e.parquet", "diversity@2:using=categories") == pytest.approx([0.5])
    np.savez(tmp_path / "a.npz", item_ids=["1", "2", "3"], vectors=VECTORS)
    np.savez(tmp_path / "b.npz", item_ids=[1, 2, 3], categories=["A|B", "B|C", ""])
    for path in tmp_path.iterdir():
        assert measured(path) == pytest.approx([1 / 2, 2 / 3]), path


@pytest.mark.parametrize(
    "text",
    [
        "item,year,price\n1,1999,5.5\n2,2005,1.5\n3,2001,2.5\n",
        "item,price1,price2,q2019,q2020\n1,1,2,3,4\n2,1,2,3,4\n3,1,2,3,4\n",
        "1,1999,5.5\n2,2005,1.5\n3,2001,2.5\n",
        "item,title,features\n1,X,red\n2,Y,blue\n3,Z,red\n",
        "1\n2\n3\n2\n",
    ],
)
def test_other_numbers_are_no_vector(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert measured(tmp_path / "a.csv", "coverage@2") == pytest.approx([2 / 3])
    with pytest.raises(rg.ConfigError, match="vectors or categories"):
        measured(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,v0,v1\n1,1,2\n2,1,\n", 'item "2".*2 numbers'),
        ("item,vector\n1,1|2\n2,1|2|3\n", 'item "2".*2 numbers'),
        ("item,v0,v1\n1,1,2\n1,2,2\n", "two different vectors"),
        ("item,v0,v1,f0,f1\n1,1,2,3,4\n", "two sets of vectors"),
        ("item,v0,v1\n1,1,nan\n", "NaN"),
        ("item,genre\n1,A\n,B\n", "no item id"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(rg.InputError, match=message):
        measured(tmp_path / "a.csv")


def test_bad_archives(tmp_path):
    np.savez(tmp_path / "a.npz", vectors=VECTORS)
    np.savez(tmp_path / "b.npz", item_ids=np.array([1, "a"], object))
    (tmp_path / "c.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:-30])
    pl.DataFrame({"item": [1, 2], "vector": [[1], [1, 2]]}).write_parquet(tmp_path / "ragged")
    with pytest.raises(rg.InputError, match='item "2"'):
        measured(tmp_path / "ragged")
    for name, message in ("a", "needs item_ids"), ("b", "pickled"), ("c", "damaged"):
        with pytest.raises(rg.InputError, match=message):
            measured(tmp_path / f"{name}.npz")


def test_movietweetings():
    folder = real("movietweetings")
    rows = [line.split("::") for line in (folder / "movies.dat").read_text("utf-8").splitlines()]
    by_hand = rg.Catalog([row[0] for row in rows], categories=[row[2].split("|") for row in rows])
    first, second = (
        rg.evaluate(
            folder / "recs_als.csv",
            truth=folder / "test.csv",
            catalog=catalog,
            metrics=["diversity@10", "coverage@10"],
        )
        for catalog in (by_hand, folder / "movies.dat")
    )
    assert dict(first) == dict(second)


@pytest.mark.parametrize(
    ("column", "cells", "cosine"),
    [
        ("genres", ["Crime|Drama", "Drama"], 0.5**0.5),
        ("genres", ["Crime, Drama", "Drama"], 0.5**0.5),
        ("genres", ["['Crime', 'Drama']", "Drama"], 0.5**0.5),
        ("genres", ["A, B|C", "A|C"], 0.5),
        ("category", ["Home, Garden", "Garden"], 0),
    ],
)
def test_text_is_split_alike_in_a_file_and_in_memory(tmp_path, column, cells, cosine):
    table = pd.DataFrame({"item": [1, 2], column: cells})
    table.to_csv(tmp_path / "a.csv", index=False)
    forms = [table[column], pl.Series(column, cells)]
    if cells[0] != "Crime, Drama":  # only a column's name says that commas part labels
        forms += [cells, np.array(cells), dict(zip([1, 2], cells, strict=True))]
    for catalog in [tmp_path / "a.csv", *(rg.Catalog([1, 2], categories=x) for x in forms)]:
        assert measured(catalog, "diversity@2") == pytest.approx([1 - cosine])


def test_a_label_in_a_list_stays_whole():
    assert measured(rg.Catalog([1, 2], categories=[["A|B"], "B"]), "diversity@2") == [1]


@pytest.mark.parametrize("use", [measured, rg.Catalog])
def test_a_frame_is_pointed_to_catalog(use):
    with pytest.raises(rg.InputError, match=r"is a table.*rankgauge\.Catalog\(table"):
        use(pd.DataFrame({"item": [1, 2], "genres": ["A", "B"]}))
