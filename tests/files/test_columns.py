"""Choosing columns by name."""

import pytest

from rankgauge._core.errors import InputError
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.picking.pick import pick_columns


def pick(names, role="rankings", grades=None, **columns):
    """A name that ends in [] is a column of lists."""
    names = names.split(",")
    lists = [name[:-2] for name in names if name.endswith("[]")]
    names = [name.removesuffix("[]") for name in names]
    return pick_columns(names, ReadContext(role, columns, grades), "table", lists, in_file=True)


@pytest.mark.parametrize(
    ("names", "role", "fields"),
    [
        (
            "userId,movieId,prediction,rating",
            "rankings",
            "user=userId item=movieId score=prediction",
        ),
        ("qid,query,docno,text,rank", "rankings", "user=qid item=docno rank=rank"),
        ("query,doc,bm25_score", "rankings", "user=query item=doc score=bm25_score"),
        ("customer_id,prediction[]", "rankings", "user=customer_id item=prediction"),
        ("customer_id,prediction[]", "truth", "user=customer_id item=prediction"),
        ("query-id,corpus-id,score", "truth", "user=query-id item=corpus-id grade=score"),
        ("user,item,score,label", "truth", "user=user item=item grade=label"),
        ("user,item,score,label", "rankings", "user=user item=item score=score"),
        ("user,item,score,rank", "train", "user=user item=item"),
        ("user_id:token,item_id:token", "truth", "user=user_id:token item=item_id:token"),
        ("prediction[],label[]", "rankings", "item=prediction"),
        ("prediction[],label[]", "truth", "item=label"),
        ("user,items[],labels[]", "truth", "user=user item=items grade=labels"),
        ("user,item,genres[]", "truth", "user=user item=item"),
        ("id,neighbours[]", "rankings", "user=id item=neighbours"),
    ],
)
def test_usual_names(names, role, fields):
    picked = pick(names, role)
    assert picked.fields == dict(pair.split("=") for pair in fields.split())
    assert picked.guesses == ()


def test_one_test_set_serves_both_roles():
    names = "question,answer,retrieved_contexts[],retrieved_ids[],scores[],relevant_ids[]"
    assert pick(names).fields == {"user": "question", "item": "retrieved_ids", "score": "scores"}
    assert pick(names, "truth").fields == {"user": "question", "item": "relevant_ids"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("user_id,customer_id,item", '"user_id" and "customer_id" fit alike.*--column user=NAME'),
        ("user,query,item", "holds the user"),
        ("user,item_id,product_id", '"item_id" and "product_id" fit alike'),
        ("user,item,score,prediction", "holds the score"),
        ("user,item,item", "two columns named"),
        ("a,item", 'Its columns are "a", "item". Add --column user=NAME'),
    ],
)
def test_none_or_two_fit(names, message):
    with pytest.raises(InputError, match=message):
        pick(names)


def test_a_name_meant_for_another_table_falls_back():
    assert pick("user,item", "truth", user="who", score="p").fields["user"] == "user"
    assert pick("WHO,user,item", user="who").fields["user"] == "WHO"


def test_a_wrong_name_never_passes_in_silence():
    with pytest.raises(InputError, match='no column "p"'):
        pick("user,item,score", score="p")
    with pytest.raises(InputError, match='no column "variant_idd"'):
        pick("user,item,variant_id", item="variant_idd")
    with pytest.raises(InputError, match='no column "stars"'):
        pick("user,item,rating", "truth", grades="stars")
    assert 'no column "code"' in pick("user,item,variant", "truth", item="code").guesses[0]


def test_grades():
    assert pick("user,item,rating", "truth").unused == "rating"
    assert pick("user,item,rating", "truth", grades=True).fields["grade"] == "rating"
    assert pick("user,item,rating,rel", "truth", grades=True).fields["grade"] == "rel"
    assert pick("user,item,rating,rel", "truth", grades="rating").fields["grade"] == "rating"
    for names in ("user,item", "user,item,count,weight"):
        with pytest.raises(InputError, match="holds the grade"):
            pick(names, "truth", grades=True)


def test_row_order_is_mentioned_where_a_column_could_be_the_score():
    assert "--column score=affinity" in pick("user,item,affinity").guesses[0]
    assert pick("user,item,affinity", score="").guesses == ()
    assert pick(",user,item").guesses == ()


def test_a_distance_is_never_ranked_highest_first_in_silence():
    picked = pick("user,item,cosine_distance")
    assert picked.fields["rank"] == "cosine_distance"
    assert "lowest first" in picked.guesses[0]
    assert "highest first" in pick("user,item,dist", score="dist").guesses[0]
    assert pick("user,item,rank,dist").fields == {"user": "user", "item": "item", "rank": "rank"}
