"""Cases: several lists for one user.

From reading to scoring, a case stands where a user otherwise does, under one id that joins its
user's and its own. What belongs to the user, such as train, is found through an `Owners` lookup.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge._core.errors import CASE_MARK, InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import MAX_ID_BYTES, SPAN_BITS
from rankgauge._core.types import Ints


class Kinds(NamedTuple):
    """Whether users and cases were given as text, which their joined ids no longer show."""

    users: bool
    cases: bool


def joined(users: Ids, cases: Ids) -> Ids:
    """Return one id for each pair of a user and a case."""
    (by_user, _), (by_case, distinct) = kernels.factorize(users), kernels.factorize(cases)
    pairs = by_user.astype(np.int64) * len(distinct) + by_case
    numbers, firsts = kernels.factorize(Ids.of_keys(pairs))
    both = zip(users[firsts].values(), cases[firsts].values(), strict=True)
    texts = [f"{user}{CASE_MARK}{case}" for user, case in both]
    if "".join(texts).count(CASE_MARK) > len(texts):
        raise InputError("With case=, no id of a user or a case may hold the control code \\x1f.")
    return Ids.of_objects(texts)[numbers]


def of_rows(users: Ids, first: int = 0) -> Ids:
    """Make a case of each row, named by its number."""
    return joined(users, Ids.of_range(first, first + len(users)))


def are_cases(ids: Ids) -> bool:
    """Whether these ids were joined. They never mix with others, so the first one tells."""
    return ids.spans is not None and any(CASE_MARK in str(one) for one in ids[:1].values())


def parted(ids: Ids, kinds: Kinds | None = None) -> tuple[Ids, Ids]:
    """Return the user and the case of each joined id."""
    if not len(ids):
        return ids, ids
    spans, data = kernels.compact([ids])
    starts, marks = spans >> SPAN_BITS, np.flatnonzero(data == ord(CASE_MARK))
    marks = marks[np.searchsorted(marks, starts)]
    users, cases = (
        Ids(*kernels.parse(first, last, data), data)
        for first, last in ((starts, marks), (marks + 1, starts + (spans & MAX_ID_BYTES)))
    )
    kinds = kinds or Kinds(True, True)
    return replace(users, textual=kinds.users).copy(), replace(cases, textual=kinds.cases).copy()


def owners(ids: Ids) -> Ids:
    """Return the user of each case, and users as they are."""
    return parted(ids)[0] if are_cases(ids) else ids


class Owners(Lookup):
    """Finds a user, or the user of a case."""

    def __reduce__(self) -> tuple[type, tuple[Ids]]:
        return Owners, (self.ids,)

    def find(self, ids: Ids) -> Ints:
        return super().find(owners(ids))
