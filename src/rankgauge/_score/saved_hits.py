"""The part of a saved result that holds its hits and labels. docs/saving.md describes it."""

from typing import Any, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.labels import Kind, Labels, Legend
from rankgauge._core.lists import offsets_of
from rankgauge._core.rules import Rules
from rankgauge._core.types import Ints
from rankgauge._score.hits import Hits, Placed, placing
from rankgauge._score.per_user import PerUser

_PLACES = ("entries", "ranks", "above", "tied")
_DEEPEST = 2**40


class Writer(Protocol):
    def array(self, array: NDArray[Any], dtype: str = ...) -> list[int]: ...
    def ids(self, ids: Ids) -> dict[str, Any]: ...
    def rules(self, rules: Rules) -> dict[str, Any]: ...


class Reader(Protocol):
    def array(self, place: Any, length: int | None = ..., dtype: str = ...) -> NDArray[Any]: ...
    def ids(self, one: Any) -> Ids: ...
    def rules(self, one: Any) -> Rules: ...


def write_hits(per_user: PerUser, writer: Writer) -> dict[str, Any]:
    """Return the keys "hits" and "labels". Only the truth's items and the users have labels there."""
    if per_user.hits is None:
        return {"hits": None, "labels": {}}
    placed, columns = per_user.hits.placed, per_user.columns
    if all(one.k and "judged_only=true" not in one.definition for one in columns):
        placed = placed.within(max((one.k or 0 for one in columns), default=0))
    numbers, firsts = kernels.factorize(placed.items)
    items = placed.items[firsts]
    orders = {placing(rules): rules for rules in (*(one.rules for one in columns), per_user.rules)}
    hits = {
        "items": writer.ids(items),
        "lengths": writer.array(np.diff(placed.offsets)),
        "truth": writer.array(numbers),
        "grades": None if placed.grades is None else writer.array(placed.grades, "<f8"),
        "listed": writer.array(placed.n_listed),
        "places": [
            {"rules": writer.rules(orders[order])}
            | {name: writer.array(row) for name, row in zip(_PLACES, table, strict=False)}
            for order, table in placed.places.items()
            if order in orders
        ],
    }
    labels = {}
    for kind in get_args(Kind):
        if kind in per_user.legend:
            ids = per_user.users.distinct() if kind == "user_name" else items
            own = per_user.legend.labels(kind, ids).only(ids)
            labels[kind] = {
                "ids": writer.ids(own.ids.ids),
                "lengths": writer.array(np.diff(own.offsets)),
                "codes": writer.array(own.codes),
                "names": list(own.names),
            }
    return {"hits": hits, "labels": labels}


def read_hits(header: Any, n_users: int, reader: Reader) -> dict[str, Any]:
    """Return the fields `hits` and `legend` of a record. Format 1 has neither."""
    if (saved := header.get("hits")) is None:
        return {}
    items = reader.ids(saved["items"])
    offsets, numbers = _ragged(reader, saved["lengths"], n_users, saved["truth"], len(items))
    grades = None if saved["grades"] is None else reader.array(saved["grades"], len(numbers), "<f8")
    n_listed = _below(reader.array(saved["listed"], n_users), _DEEPEST)
    places = {}
    for one in saved["places"]:
        entries = _below(reader.array(one["entries"]), len(numbers))
        rest = _PLACES[1 : 4 if "tied" in one else 2]
        table = np.stack([entries, *(reader.array(one[name], len(entries)) for name in rest)])
        users = np.searchsorted(offsets, entries, side="right")
        if _below(table, _DEEPEST)[1::2].min(initial=1) < 1 or (users[1:] < users[:-1]).any():
            raise ValueError
        places[placing(reader.rules(one["rules"]))] = table
    if placing(reader.rules(header["rules"])) not in places or not (
        grades is None or np.isfinite(grades).all()
    ):
        raise ValueError
    known = header["labels"]
    return {
        "hits": Hits.of(Placed(offsets, items[numbers], grades, n_listed, places)),
        "legend": Legend.of({k: _labels(known[k], reader) for k in get_args(Kind) if k in known}),
    }


def _labels(saved: Any, reader: Reader) -> Labels:
    ids, names = reader.ids(saved["ids"]), saved["names"]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError
    offsets, codes = _ragged(reader, saved["lengths"], len(ids), saved["codes"], len(names))
    return Labels(Lookup(ids), offsets, codes, names)


def _ragged(reader: Reader, lengths: Any, n: int, codes: Any, limit: int) -> tuple[Ints, Ints]:
    """Read `n` rows of numbers below a limit."""
    flat = _below(reader.array(codes), limit)
    offsets = offsets_of(_below(reader.array(lengths, n), len(flat) + 1))
    if offsets[-1] != len(flat):
        raise ValueError
    return offsets, flat


def _below(numbers: Ints, limit: int) -> Ints:
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < limit:
        raise ValueError
    return numbers
