"""Peak memory of the whole process, as the input grows and the truth does not."""

from functools import partial

import numpy as np
from scipy.sparse import load_npz, save_npz

import rankgauge as rg
from benchmarks.cases.models import AT_10, ITEMS, USERS, interactions, random_factors
from benchmarks.data import cached, evaluation, scaled, workload
from benchmarks.race import Apart, Costs, Race

BLOCK = 250_000  # rows made at a time, so that the source itself holds little


def streams(scale):
    # CSV gets fewer users: 100 million rows of it would take 1.6 GB of disk.
    for form, users in (("generator", 100_000), ("parquet", 100_000), ("csv", 30_000)):
        users = scaled(users, scale)
        top, truth = saved_workload(users)
        sides = []
        for length in (1_000, 100):
            if form == "generator":
                sides.append(Apart(generator_job, top, truth, length))
            else:
                path = cached(f"{users}x{length}.{form}", partial(write_table, top, length))
                sides.append(Apart(file_job, path, truth))
        title, beside = (f"{users * length / 1e6:g} million rows" for length in (1_000, 100))
        yield Race(
            f"{form}, {title}",
            sides[0],
            beside,
            sides[1],
            Costs(1.5),
            expected=workload(1, users=users).means,
            by_memory=True,
            rows=(users * 1_000, users * 100),
        )


def saved_workload(users):
    work = workload(1, users=users)
    top = cached(f"top-{users}.npy", lambda path: np.save(path, work.ranked))
    return top, cached(f"truth-{users}.npz", lambda path: save_npz(path, work.truth))


def blocks(top, length):
    """Blocks of lists: each user's top 100, then items that are relevant to nobody."""
    with top.open("rb") as file:  # read piece by piece: mapped pages would count as our memory
        np.lib.format.read_magic(file)
        (users, width), _, dtype = np.lib.format.read_array_header_1_0(file)
        filler = np.arange(50_000, 50_000 + length - width, dtype=dtype)
        for first in range(0, users, BLOCK // length):
            heads = np.fromfile(file, dtype, BLOCK // length * width).reshape(-1, width)
            yield first, np.hstack([heads, np.tile(filler, (len(heads), 1))])


def write_table(top, length, path):
    import pyarrow as pa
    from pyarrow.csv import CSVWriter
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema(dict.fromkeys(("user_id", "item_id", "rank"), pa.int32()))
    with {".csv": CSVWriter, ".parquet": ParquetWriter}[path.suffix](str(path), schema) as writer:
        for first, lists in blocks(top, length):
            users, ranks = np.indices(lists.shape, np.int32).reshape(2, -1)
            writer.write_table(pa.table([first + users, lists.ravel(), ranks + 1], schema=schema))


def generator_job(top, truth, length):
    truth = load_npz(truth)
    return lambda: evaluation((row for _, block in blocks(top, length) for row in block), truth)()


def file_job(path, truth):
    return evaluation(path, load_npz(truth))


def model(scale):
    many, few = scaled(USERS, scale), scaled(USERS / 10, scale)
    yield Race(
        f"a model, {many * ITEMS / 1e6:,.0f} million scores",
        Apart(model_job, many),
        "a tenth of the users",
        Apart(model_job, few),
        Costs(1.5),
        expected=lambda: {"precision@10": 0.1, "map@10": 1, "ndcg@10": 1},
        by_memory=True,
    )


def model_job(users):
    """Each user is a copy of their one relevant item, which therefore comes first."""
    _, items = random_factors(0, ITEMS)
    chosen = np.arange(users) % ITEMS
    truth = interactions(np.arange(users), chosen, (users, ITEMS))
    return evaluation(rg.Factors(items[chosen], items), truth, AT_10, exclude_seen=False)
