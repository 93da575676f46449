"""What a split looks like: its sizes, its dates, and what makes its test hard or too easy."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.types import Ints
from rankgauge._read.logs.clock import Times
from rankgauge._read.logs.leaks import later_rows, together
from rankgauge._read.logs.sides import Side
from rankgauge._read.logs.stamps import stamps_of
from rankgauge._score.notes import Note, leak_note
from rankgauge._show.document import Grid


class Share(NamedTuple):
    n: int
    total: int
    what: str

    def __str__(self) -> str:
        return f"{self.n:,} of {self.total:,} {self.what}"

    @property
    def percent(self) -> str:
        share = self.n / self.total
        return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


# code: its label, and what it means for an evaluation
_MEANINGS = {
    "cold_users": ("cold users", "A model that knows only train has no list for them."),
    "cold_items": ("cold items", "A model that knows only train cannot find them."),
    "repeats": (
        "repeats",
        "A model that leaves out seen items cannot find them. If repeats are wanted, evaluate with "
        "exclude_seen=False (--no-exclude-seen).",
    ),
    "train_after_test": ("leaks", ""),
}


@dataclass(frozen=True)
class Summary:
    sizes: Grid
    shares: dict[str, Share]
    tied: int  # users whose last time in train is their first in test

    @classmethod
    def of(cls, train: Side, test: Side) -> "Summary":
        (user, n_users), (item, n_items) = (_numbers(train, test, x) for x in ("user", "item"))
        n, n_test = len(train.table), len(test.table)
        users, items = (
            [np.bincount(part, minlength=size) > 0 for part in (numbers[:n], numbers[n:])]
            for numbers, size in ((user, n_users), (item, n_items))
        )
        pairs = user * n_items + item
        seen = np.sort(pairs[:n])
        wanted = np.sort(pairs[n:])
        repeats = seen.take(np.searchsorted(seen, wanted), mode="clip") == wanted
        shares = {
            "cold_users": Share(
                int((users[1] & ~users[0]).sum()),
                int(users[1].sum()),
                "test users are not in train",
            ),
            "cold_items": Share(
                int((~items[0][item[n:]]).sum()), n_test, "test rows hold an item that train lacks"
            ),
            "repeats": Share(
                int(repeats.sum()), n_test, "test rows hold an item that the user has in train"
            ),
        }
        tied = 0
        header = ["", "rows", "users", "items"]
        rows = [
            [name, *(f"{count:,}" for count in (size, users[at].sum(), items[at].sum()))]
            for at, (name, size) in enumerate([("train", n), ("test", n_test)])
        ]
        if times := _times(train, test):
            header += ["from", "to"]
            for row, ends in zip(rows, _ends(times), strict=True):
                row += ends
            tied = _tied_users(user[:n], user[n:], n_users, *times)
            shares["train_after_test"] = Share(
                later_rows(*times), n, "train rows are later than the first of test"
            )
        return cls(Grid(header, rows, "lrrrll"[: len(header)]), shares, tied)

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        return [
            (_MEANINGS[code][0], share.percent, str(share)) for code, share in self.shares.items()
        ]

    @property
    def notes(self) -> dict[str, Note]:
        notes = {}
        for code, share in self.shares.items():
            if share.n and code == "train_after_test":
                notes[code] = leak_note(share.n)
            elif share.n:
                notes[code] = Note(
                    share.n, f"{share} ({share.percent}). {_MEANINGS[code][1]}", False
                )
        return notes


def _numbers(train: Side, test: Side, field: str) -> tuple[Ints, int]:
    numbers, firsts = kernels.factorize(Ids.concat([train.ids(field), test.ids(field)]))
    return numbers, len(firsts)


def _ends(times: tuple[Times, Times]) -> list[list[str]]:
    """Write each side's first and last time, as dates alone if none has a time of day."""
    ends = [[one.text(int(at)) for at in (one.values.min(), one.values.max())] for one in times]
    if all(" 00:00:00" in text for pair in ends for text in pair):
        return [[text.partition(" ")[0] for text in pair] for pair in ends]
    return ends


def _tied_users(in_train: Ints, in_test: Ints, n_users: int, train: Times, test: Times) -> int:
    limits = np.iinfo(np.int64)
    last, first = np.full(n_users, limits.min, np.int64), np.full(n_users, limits.max, np.int64)
    np.maximum.at(last, in_train, train.values)
    np.minimum.at(first, in_test, test.values)
    return int(np.count_nonzero(last == first))


def _times(train: Side, test: Side) -> tuple[Times, Times] | None:
    if train.times and test.times:
        return train.times, test.times
    if not (name := train.columns["time"]):
        return None
    return together([stamps_of(train.column(name))], [stamps_of(test.column(name))])
