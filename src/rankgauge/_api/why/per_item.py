"""`Result.per_item`: how often each item was relevant, and how often it was found."""

import numpy as np

from rankgauge._api.table import Table
from rankgauge._core.ids import Lookup, id_order
from rankgauge._core.kernels import kernels
from rankgauge._metrics import parts
from rankgauge._score.per_user import PerUser
from rankgauge._score.shares import inside, placed_of


def per_item(per_user: PerUser) -> Table:
    placed, columns = placed_of(per_user, "This result"), per_user.columns
    batch = placed.batch(per_user.rules, per_user.rules.min_grade)
    k = max((one.k for one in columns if one.k), default=None)
    truth = batch.truth if batch.relevant is None else batch.truth.where(batch.relevant)
    numbers, firsts = kernels.factorize(truth.items)
    items, found = Lookup(truth.items[firsts]), parts.cut(batch.hits, k)
    relevant = np.bincount(numbers, minlength=len(items))
    chances = inside(found, k) if found.averaged else None
    hits = np.bincount(items.find(found.item), chances, len(items))
    keys = list(zip((-relevant).tolist(), map(id_order, items.ids.values()), strict=True))
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    ids = items.ids[order]
    counts = {"relevant": relevant[order], "hits": hits[order]}
    return Table({"item": ids.to_numpy()} | counts | per_user.legend.titles(ids))
