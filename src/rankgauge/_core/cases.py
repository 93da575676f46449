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
    if not len(users):
        return Ids.of_objects([])
    # A list's rows mostly lie together, and then only its first is looked at.
    begins = np.zeros(len(users) + 1, bool)
    begins[kernels.runs(users)] = begins[kernels.runs(cases)] = True
    offsets = np.flatnonzero(begins)
    users, cases = users[offsets[:-1]], cases[offsets[:-1]]
    (by_user, of_users), (by_case, of_cases) = kernels.factorize(users), kernels.factorize(cases)
    numbers, firsts = kernels.factorize(Ids.of_keys(by_user * len(of_cases) + by_case))
    mark = Ids.of_objects([CASE_MARK])
    pieces = Ids.concat([_as_text(users[of_users]), _as_text(cases[of_cases]), mark])
    if np.count_nonzero(pieces.data == ord(CASE_MARK)) > 1:
        raise InputError("With case=, no id of a user or a case may hold the control code \\x1f.")
    # Laid end to end, each user, mark and case make one text.
    at = np.full((len(firsts), 3), len(pieces) - 1, np.int64)
    at[:, 0], at[:, 2] = by_user[firsts], len(of_users) + by_case[firsts]
    spans, data = kernels.compact([pieces[at.ravel()]])
    bounds = np.append(spans[::3] >> SPAN_BITS, len(data))
    return Ids.of_text(bounds, data)[np.repeat(numbers, np.diff(offsets))]


def _as_text(ids: Ids) -> Ids:
    """Give integers their digits too. Only the text of what this returns may be read."""
    ids = ids.packed()
    whole = (
        np.arange(len(ids), dtype=np.int64) if ids.spans is None else np.flatnonzero(ids.spans < 0)
    )
    digits = ids.keys[whole].astype("S20")
    starts = len(ids.data) + np.arange(len(whole), dtype=np.int64) * digits.itemsize
    spans = np.empty(len(ids), np.int64) if ids.spans is None else ids.spans.copy()
    spans[whole] = starts << SPAN_BITS | np.char.str_len(digits)
    return Ids(ids.keys, spans, np.concatenate([ids.data, digits.view(np.uint8)]))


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
