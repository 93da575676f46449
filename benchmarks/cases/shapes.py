"""Inputs that a benchmark tends to leave out, as their cost per row beside the int32 array."""

from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import Workload, evaluation, scaled, shuffled, workload
from benchmarks.race import Costs, Race, Side


def shapes(scale):
    base = workload(scale)
    array = Side(evaluation(base.ranked, base.truth))
    for inputs in (text_tables, sparse_ids, ties, long_lists, objects):
        for title, rankings, truth, in_order in inputs(base, scale):
            yield Race(
                title,
                Side(evaluation(rankings, truth)),
                "the int32 array",
                array,
                Costs(),
                expected=in_order.means,
                rows=(in_order.ranked.size, base.ranked.size),
            )


def scored(work, scores):
    columns = work.ranked_columns() | {"score": scores.ravel()}
    del columns["rank"]
    return columns


def text_tables(base, scale):
    def with_text(columns):
        return pl.DataFrame(columns).with_columns(
            user_id=pl.format("user-{}", "user_id"), item_id=pl.format("item-{}", "item_id")
        )

    columns, truth = scored(base, base.scores()), with_text(base.truth_columns())
    for order, arrange in (("in order", dict), ("shuffled", shuffled)):
        table = with_text(arrange(columns))
        yield f"Polars, scores and text ids, {order}", table, truth, base
        yield f"pandas, scores and text ids, {order}", table.to_pandas(), truth.to_pandas(), base


def sparse_ids(base, scale):
    ids = np.random.default_rng(3).integers(2**63, size=max(base.truth.shape))

    def spread(columns):
        return pd.DataFrame(columns | {name: ids[columns[name]] for name in ("user_id", "item_id")})

    truth = base.truth_columns()
    by_row = pd.DataFrame(truth | {"item_id": ids[truth["item_id"]]})
    yield "array of sparse 64-bit ids", ids[base.ranked], by_row, base
    table = spread(shuffled(base.ranked_columns()))
    yield "pandas, sparse 64-bit ids, shuffled", table, spread(truth), base


def ties(base, scale):
    as_text = np.arange(base.truth.shape[1]).astype(str).argsort().argsort()
    truth = pd.DataFrame(base.truth_columns())
    for title, scores in (
        ("five distinct scores", base.scores() // 7),
        ("one score for all", np.ones(base.ranked.shape)),
    ):
        order = np.lexsort((-as_text[base.ranked], -scores))
        in_order = Workload(np.take_along_axis(base.ranked, order, axis=1), base.truth)
        yield f"pandas, {title}", pd.DataFrame(scored(base, scores)), truth, in_order


def long_lists(base, scale):
    long = workload(scale, users=10_000, length=1_000)
    yield "array, lists of 1,000", long.ranked, long.truth, long

    one = workload(1, users=1, length=max(100, scaled(1_000_000, scale)), catalog=8_000_000)
    one.truth.indices[:2] = one.ranked[0, [1, 50]]  # else no hit would fall within a cutoff
    yield "array, one user with a million items", one.ranked, one.truth, one
    table = pd.DataFrame(shuffled(scored(one, one.scores())))
    yield "pandas, one user with a million items, shuffled", table, one.truth, one


def objects(base, scale):
    work = workload(scale, users=20_000)
    relevant, scores = work.truth_lists(), work.scores()
    for title, name in (
        ("text ids", "doc{}".format),
        ("text ids beyond ASCII", "文書{}".format),
        ("NumPy integers", np.int64),
        ("floats", float),
        ("UUID objects", lambda item: UUID(int=item)),
    ):
        names = np.array([name(item) for item in range(work.truth.shape[1])], object)
        truth = [names[items].tolist() for items in relevant]
        yield f"lists of {title}", names[work.ranked].tolist(), truth, work
    rows = list(zip(work.ranked.tolist(), scores.astype(np.float32), strict=True))
    pairs = [list(zip(items, own.tolist(), strict=True)) for items, own in rows]
    yield "lists of (item, score)", pairs, relevant, work
    dicts = [dict(zip(*row, strict=True)) for row in rows]
    yield "dicts of NumPy float32 scores", dicts, relevant, work
