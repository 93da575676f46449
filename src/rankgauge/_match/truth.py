"""Truth, train and pools of candidates, read once and held with an index of their users."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge._core import cases
from rankgauge._core.errors import ConfigError, InputError, counted, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.kernels.objects import INDICATOR, is_sorted
from rankgauge._core.lists import Lists
from rankgauge._core.spellings import respelled
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Ints
from rankgauge._match import signs
from rankgauge._read.account import Account, Read, Shape
from rankgauge._read.arrays import is_sparse
from rankgauge._read.context import BY_ROWS, ReadContext
from rankgauge._read.recognise import opened
from rankgauge._read.tables.unused import see_rows
from rankgauge._read.whole import Whole, read_whole


@dataclass(frozen=True, eq=False)
class UserItems:
    """A set of items for each user: no empty slots, and each item once with its highest grade."""

    name: str
    lists: Lists
    users: Lookup
    positional: bool
    n_columns: int | None  # of a sparse matrix, whose values are grades only on request
    repeats: Lists | None  # the surplus rows that were taken out
    remarks: Tallies
    account: Account
    read: Read
    small: Lists | None  # as given, if every id is small enough to be a label
    kinds: cases.Kinds | None = None  # if its users are cases

    @cached_property
    def owners(self) -> Lookup:
        """Its users, even if it has a row for each of their cases."""
        if not cases.are_cases(self.users.ids):
            return self.users
        return Lookup(cases.parted(self.users.ids, self.kinds)[0].distinct())

    def by_owner(self) -> "UserItems":
        """Let each case find its user's items, unless it has its own."""
        return self if self.kinds else replace(self, users=cases.Owners(self.users.ids))

    @cached_property
    def foreign(self) -> Lookup:
        return Lookup(signs.foreign(self.lists.users, self.lists.items))

    @cached_property
    def spellings(self) -> tuple[Lists, ...]:
        return respelled(self.lists)

    def of(self, users: Ids) -> tuple[Ints, Lists]:
        """Return these users' rows, negative where there is none, and their items."""
        rows = self.users.find(users)
        return rows, self.lists.take(rows, users)


def hold(source: Any, context: ReadContext, matrix_values: bool = False) -> UserItems:
    """Read an input whole. `matrix_values` keeps a sparse matrix's values even if all are positive."""
    source, name, grades = opened(source, context), context.name, context.grades
    if matrix_values and is_sparse(source):
        context = replace(context, grades=True)
    whole = read_whole(source, context)
    account, read = context.account, context.read(context.size(whole.lists))
    lists, repeats, small = whole.lists, None, None
    if account.groups is None:  # whose padding is a label, and is gone
        lists = lists.emptied(context.padding)
    if context.blanks and lists.values is not None:
        lists = lists.where(~np.isnan(lists.values))
    if account.groups is not None:  # its items are positions, which need no check
        lists = _looked_at(lists, account) if lists.extras else lists
    elif whole.n_columns is None:
        _check_ids(replace(whole, lists=lists), name)
        if context.role == "truth":
            lists = _looked_at(lists, account)
        lists = lists.where(lists.items.keys != EMPTY)
        small = lists if context.role == "truth" and _are_small(lists.items) else None
        if lists.has_repeats():
            first = lists.is_first(lists.values)
            lists, repeats = lists.where(first), lists.where(~first)
    elif context.padding is not None:
        lists = lists.where(lists.items.keys != EMPTY)
    keeps_zeros = context.role == "truth" or (
        context.role == "train" and context.reading.seen_zeros
    )
    if whole.n_columns is not None and lists.values is not None and not keeps_zeros:
        lists = lists.where(lists.values != 0)  # a stored zero is the same matrix as no entry
    if isinstance(grades, str) and not (whole.table or grades in context.sought):
        raise ConfigError(
            f"grades={quoted(grades)} names a column, and {name} is not a table. For a "
            "matrix's values, pass grades=True."
        )
    if grades is True and lists.values is None and len(lists.items):
        raise ConfigError(f"grades=True, but {name} holds items without grades.")
    values = lists.values
    if values is not None and set(values[:16].tolist()) <= {1} and (values == 1).all():
        lists = replace(lists, values=None)  # which says the same, and saves sorting by grade
    if (
        context.role == "truth"
        and grades is None
        and "grade" not in {*context.columns, *account.told}
    ):
        _check_not_a_run(whole, context)
        if whole.lists.values is None and account.is_long and not account.is_ranked:
            account.tallies.remark("spare truth", *account.shape.unused)
        if whole.table is not None and whole.table.unused is not None:
            account.tallies.remark("unused_column", whole.table.unused)
    users, remarks = Lookup(lists.users), context.evidence()
    held = UserItems(
        name,
        lists,
        users,
        whole.positional,
        whole.n_columns,
        repeats,
        remarks,
        account,
        read,
        small,
        account.kinds,
    )
    if context.role == "truth" and "case" in context.columns and len(users) and not held.kinds:
        raise no_cases(name, context.columns["case"])
    if account.encoding:
        remarks.add(f"foreign {context.role}", len(held.foreign))
    return held


def _looked_at(lists: Lists, account: Account) -> Lists:
    """Gather what a truth shows by itself. Its unused columns are kept only if they may hold items."""
    if (pad := signs.pad_of(lists, single=not account.is_long)) is not None:
        account.tallies.remark("padded truth", quoted(pad))
    elif (null := signs.null_of(lists)) is not None:
        account.tallies.remark("null truth", quoted(null))
    for name, seen in list(account.seen.items()):
        if name in lists.extras and not seen.many:
            see_rows(seen, lists.offsets, lists.extras[name], lists.items)
    return lists if not lists.extras or lists.lengths.max() <= 1 else replace(lists, extras={})


def _are_small(items: Ids) -> bool:
    if items.spans is not None or max(items.keys[:4].tolist(), default=0) > signs.TOP_LABEL:
        return False
    return bool(items.keys.view(np.uint64).max(initial=0) <= signs.TOP_LABEL)


def check_pairing(one: UserItems, other: UserItems) -> None:
    """Check that users by position and users by id can be paired."""
    if one.positional and other.positional and len(one.users) != len(other.users):
        raise InputError(
            f"{one.name} has {counted(len(one.users), 'row')} and {other.name} has "
            f"{len(other.users):,}. They pair by position, so they must be equally long."
            + (" Is one transposed?" if one.n_columns == len(other.users) else "")
        )
    for rows, keyed in ((one, other), (other, one)):
        if rows.positional and not keyed.positional:
            check_within(keyed.owners.ids, keyed.name, len(rows.users), rows.name, BY_ID)


def no_cases(name: str, case: str | bool | None) -> InputError:
    if case is True:
        return InputError(
            f"case=True makes cases of rows that are given by position, but {name} names its own "
            'users. For a table, name the column of cases, as in case="session_id".'
        )
    return InputError(
        f"case={quoted(case)} names a column, and {name} is not a table that has it. For lists "
        "that are given by position, pass case=True, and the user of each as users=."
    )


def shares_a_user(held: UserItems, users: Ids) -> bool:
    """Whether it knows any of these users, or has nothing to know them by."""
    return not len(held.lists.items) or any(
        (held.users.find(part) >= 0).any() for part in (users[:1000], users)
    )


BY_ID = "Give both by id, as dicts or tables, or both by position."


def check_within(users: Ids, name: str, n: int, rows_name: str, fix: str) -> None:
    """Refuse keyed users that are not among the rows 0..n-1 of an input given by position."""
    outside = users.keys.view(np.uint64) >= n
    if users.spans is not None:
        outside |= users.spans >= 0
    if outside.any():
        rows = {1: "user 0", 2: "users 0 and 1"}.get(n, f"users 0 to {n - 1:,}")
        raise InputError(
            f"The rows of {rows_name} are {rows}, but {name} has users outside that range: "
            f"{users[outside].sample()}. {fix}"
        )


def no_user_in_common(name: str, users: Ids, other_name: str, others: Ids) -> InputError:
    almost = np.isin(users.keys, others.keys).any()
    unit = "case" if cases.are_cases(users) and cases.are_cases(others) else "user"
    return InputError(
        f"There is no {unit} in common: {name} has {users.sample()}, and {other_name} has "
        f"{others.sample()}. "
        + (
            'Some ids differ only in leading zeros, ".0", case or spaces: write them alike.'
            if almost
            else "Check that they belong together, and that the right columns were read."
        )
    )


def _check_not_a_run(whole: Whole, context: ReadContext) -> None:
    """Warn if grades are sorted over long lists, as a model's scores or distances are written."""
    lists = whole.lists.cut(0, 100)
    if lists.values is None or whole.n_columns is not None or len(lists.values) < 50:
        return
    n_fractions = np.count_nonzero(lists.values != np.trunc(lists.values))
    if lists.values.max() <= 100 and 2 * n_fractions <= len(lists.values):
        return
    steps = np.diff(lists.values)[np.diff(lists.rows) == 0]
    if len(steps) < 4 * len(lists) or not is_sorted(np.append(0, np.cumsum(steps))):
        return
    if (steps != 0).mean() <= 0.5:
        return
    way, like = ("fall", "a model's scores") if steps.min() < 0 else ("rise", "distances")
    context.account.doubt(
        "looks_swapped",
        f"The grades of {context.name} {way} from item to item, as {like} do. Are rankings and truth "
        "swapped? For exact neighbours, pass the ids alone. If they are grades, grades=True "
        "(--grades true) says so.",
    )


def _check_ids(whole: Whole, name: str) -> None:
    lists = whole.lists
    if not whole.positional and (twice := lists.users.first_repeat()) is not None:
        other = second_key(whole.table.shape if whole.table else None)
        raise InputError(f"{name} has two lists for the user {quoted(twice)}. Join them.{other}")
    if (whole.positional or whole.table is None) and (width := indicator_width(lists)):
        raise indicator_error(name, width)


def second_key(shape: Shape | None) -> str:
    """Point to the unused columns, one of which may tell a user's lists apart."""
    if shape is None or not shape.unused:
        return ""
    names = " or ".join(map(quoted, shape.unused[:5]))
    return f" If {names} tells them apart, name it with case= (--case)."


def indicator_width(lists: Lists) -> int:
    """Return the length of rows that are equally long and each repeat 0, and otherwise 0."""
    width = int(lists.lengths[0]) if len(lists) else 0
    if width > 1 and (lists.lengths == width).all():
        zero = lists.items.keys == 0
        if np.count_nonzero(zero) >= 2 * len(lists) and (lists.count(zero) > 1).all():
            return width
    return 0


def indicator_error(name: str, width: int) -> InputError:
    return InputError(
        f"Every row of {name} has {width} entries and repeats 0, so it looks like an "
        f"indicator matrix. {INDICATOR} {BY_ROWS} If 0 marks an empty slot, pass padding=0."
    )
