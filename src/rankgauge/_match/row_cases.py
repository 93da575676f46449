"""case=True: the rows that inputs give by position are cases, and `users` says whose."""

from dataclasses import replace

import numpy as np

from rankgauge._core import cases
from rankgauge._core.errors import counted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.tallies import Tallies
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems, check_pairing, no_user_in_common
from rankgauge._read.context import RowUsers


def with_row_cases(plan: Plan, users: Ids) -> Plan:
    """Return the plan in which row i of the rankings is case i, of the user `users[i]`."""
    ids, truth = cases.of_rows(users), plan.truth
    if truth.positional:
        RowUsers(truth.name, users).expect(len(truth.users))
        truth = _renamed(truth, ids)
    else:
        truth = _for_each_case(truth, users, ids)
    truth = replace(truth, kinds=cases.Kinds(users.textual, False))
    train, pools = plan.train, plan.candidates
    return replace(
        plan,
        truth=truth,
        train=None if train is None else _side(train, truth, users, ids),
        candidates=_side(pools, truth, users, ids) if isinstance(pools, UserItems) else pools,
        row_cases=ids,
    )


def _for_each_case(truth: UserItems, users: Ids, ids: Ids) -> UserItems:
    """Give each case its user's truth. A user without a row becomes one case without a list."""
    rows = truth.users.find(users)
    if not (known := rows >= 0).any():
        raise no_user_in_common("users", users, truth.name, truth.users.ids)
    rest = np.setdiff1d(np.arange(len(truth.users), dtype=np.int64), rows)
    ids = Ids.concat([ids[known], cases.of_rows(truth.users.ids[rest], len(users))])
    return _renamed(truth, ids, np.concatenate([rows[known], rest]))


def _side(held: UserItems, truth: UserItems, users: Ids, ids: Ids) -> UserItems:
    """Train and pools are the user's, unless they have a row for each case and cannot be."""
    n = len(held.users)
    if held.positional and n == len(users):
        rows = held.users.find(users)
        if (rows < 0).any():
            return _renamed(held, ids)
        if (rows != np.arange(n, dtype=np.int64)).any():
            doubt = (
                f"{held.name} has {counted(n, 'row')}, one for each case, but was read as a row for "
                f"each of the users 0 to {n - 1:,}, since it belongs to the user. To settle it, give "
                f"{held.name} by user, as a dict or a table."
            )
            remarks = Tallies.merge([held.remarks, Tallies(remarks={"doubt case_rows": (doubt,)})])
            held = replace(held, remarks=remarks)
    check_pairing(truth, held)
    return held


def _renamed(held: UserItems, ids: Ids, rows: np.ndarray | None = None) -> UserItems:
    rows = np.arange(len(ids), dtype=np.int64) if rows is None else rows
    return replace(
        held,
        lists=held.lists.take(rows, ids),
        users=Lookup(ids),
        positional=False,
        repeats=None if held.repeats is None else held.repeats.take(rows, ids),
        small=None if held.small is None else held.small.take(rows, ids),
    )
