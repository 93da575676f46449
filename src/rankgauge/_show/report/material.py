"""What a report is made from, beyond a comparison's findings: plain numbers and unescaped text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rankgauge._score.significance import Interval
from rankgauge._show.document import Scope


@dataclass(frozen=True)
class Tested:
    """A group's differences, each with the interval that misses 0 just when a t-test is clear."""

    scope: Scope
    widened: Mapping[tuple[str, str], Interval]


class Reach(NamedTuple):
    """A system's users, by how far it gets with them. With seeds, a mean over those."""

    hit: float
    no_hit: float
    no_list: float
    nothing_relevant: float


@dataclass(frozen=True)
class Part:
    """What some users or items add to the two systems' means."""

    label: str
    baseline: float
    system: float
    interval: Interval | None = None
    is_rest: bool = False

    @property
    def difference(self) -> float:
        return self.system - self.baseline


@dataclass(frozen=True)
class Division:
    # Among users: "served", "outcome", "history" or "segment". Among items: "popularity", "category"
    # or "each". Or "found", whose first part is the hits that both systems have.
    kind: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Cause:
    """One system's difference from the baseline, divided in several ways."""

    system: str
    divisions: Sequence[Division]
    # By the system that has no list for them: their number, and their part of the difference.
    unserved: Mapping[str, tuple[int, float]]
    n_lists: int  # users, or cases


class Entry(NamedTuple):
    """An item in a list, a truth or a history."""

    item: str
    title: str = ""
    grade: float | None = None  # None if it is not judged
    is_relevant: bool = False
    rank: int = 0


class Entries(NamedTuple):
    entries: Sequence[Entry]
    total: int  # of which these are the first
    hits_only: bool = False  # the list itself is not at hand


@dataclass(frozen=True)
class Person:
    user: str
    name: str
    values: Mapping[str, float]  # by system
    lists: Mapping[str, Entries] = field(default_factory=dict)
    truth: Entries | None = None
    history: Entries | None = None


class Missed(NamedTuple):
    item: str
    title: str
    relevant: float
    hits: float
