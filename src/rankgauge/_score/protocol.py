"""What a result was measured under besides its truth and its metrics' rules.

Two results that differ here may differ for that reason alone. A key is left out where it does not
apply, and fingerprints are worked out on first use, since most results are never saved or compared.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._score.fingerprint import Fingerprint

_GIVEN = "given "


class Protocol(Mapping[str, str]):
    """Of "candidates", "negatives", "exclude_seen", "train" and "catalog", those that apply."""

    def __init__(self, parts: Mapping[str, str | Callable[[], str]]) -> None:
        self._parts = dict(parts)

    @classmethod
    def of(cls, plan: Plan, from_model: bool, remarks: Tallies) -> "Protocol":
        parts: dict[str, str | Callable[[], str]] = {}
        if from_model:
            parts["exclude_seen"] = str(plan.settings.exclude_seen).lower()
            parts["candidates"] = "all"
            if isinstance(plan.candidates, Ids | UserItems):
                parts["candidates"] = partial(_marked, plan.candidates)
        if from_model and plan.negatives is not None:
            parts["negatives"] = str(plan.negatives)
            if plan.candidates is None:  # models with other items meet other draws
                parts["candidates"] = " ".join(remarks.remarks["drawn from"])
            else:
                parts["negatives"] = partial(_given, plan.candidates)
                del parts["candidates"]
        if plan.train is not None:
            parts["train"] = partial(_marked, plan.train)
        if plan.item_facts.catalog is not None:
            parts["catalog"] = partial(_marked, plan.item_facts.catalog.items.ids)
        return cls(parts)

    def __getitem__(self, key: str) -> str:
        part = self._parts[key]
        text = self._parts[key] = part() if callable(part) else part
        return text

    def __contains__(self, key: object) -> bool:
        return key in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return Protocol, (dict(self),)


def is_over_draws(protocol: Mapping[str, str]) -> bool:
    """Whether its values are means over all draws of negatives, which no one list has."""
    return protocol.get("negatives", "").endswith(" expected")


def of_shards(protocols: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Keep what all shards agree on. Each may have had its own users' train or candidates."""
    given = dict.fromkeys(one.get("negatives", "") for one in protocols)
    if all(text.startswith(_GIVEN) for text in given):  # fingerprints add up to that of the whole
        total = Fingerprint(*(int(text.removeprefix(_GIVEN), 16) for text in given))
        protocols = [{**one, "negatives": f"{_GIVEN}{int(total):016x}"} for one in protocols]
    first = protocols[0]
    for at, other in enumerate(protocols):
        for key in ("negatives", "exclude_seen"):
            one, two = first.get(key, "none"), other.get(key, "none")
            if one != two and (key == "negatives" or "none" not in (one, two)):
                raise InputError(
                    f"Shards 0 and {at} differ in {key}: {one}, and {two}. Evaluate every shard "
                    "with the same options."
                )
    return {key: text for key, text in first.items() if all(p.get(key) == text for p in protocols)}


def _given(pools: Ids | UserItems) -> str:
    return _GIVEN + _marked(pools)


def _marked(held: Ids | UserItems) -> str:
    """Fingerprint who has which item, whatever the form and the order that they were given in."""
    if isinstance(held, Ids):
        lists = Lists(Ids.of_range(0, 1), np.array([0, len(held)], np.int64), held)
    else:
        lists = replace(held.lists, values=None)
    return f"{int(Fingerprint(lists)):016x}"
