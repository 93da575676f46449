"""A truth of one label to a row, and the queries that its rows belong to."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import ConfigError, InputError, counted, printable, quoted
from rankgauge._core.groups import Groups
from rankgauge._core.ids import Ids
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import Lists, offsets_of
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._read.arrays import as_array, is_array, open_numpy
from rankgauge._read.context import Grouping, ReadContext
from rankgauge._read.files.file import File, as_file
from rankgauge._read.recognise import opened, read_ids
from rankgauge._read.scored.mispaired import check_not_single, check_sizes_in_turn
from rankgauge._read.scored.numbers import RowNumbers, flat_numbers, index_of, numbers_by_query
from rankgauge._read.tables.cells import BLANKS, ids_of, library


def read_labels(source: Any, context: ReadContext) -> tuple[Lists, bool]:
    """Return the truth, and whether its queries are known by position alone."""
    read = numbers_by_query if context.grouping.by_rows else flat_numbers
    labels = read(source, context)
    if labels.offsets is not None and getattr(labels.index, "name", None) is not None:
        labels = replace(labels, users=_ids(labels.index, context)[1])  # as groupby leaves it
    groups, named, how = _groups(labels, context)
    if not named and context.grouping.users is not None:
        groups, named = _named(groups, context), True
    values = labels.values if groups.order is None else labels.values[groups.order]
    values = values.astype(np.float64, copy=groups.order is None)
    masked = labels.masked
    masked = masked if masked is None or groups.order is None else masked[groups.order]
    groups = without_padding(groups, values, context, masked)
    _check_labels(labels, values, groups, context)
    check_not_single(groups, context)
    account = context.account
    account.shape = account.shape if account.shape.form else labels.shape
    account.groups, account.is_long, account.valued = groups, True, True
    account.index, first = labels.index, np.unique(values[:1000])
    account.whole_grades = labels.values.dtype.kind != "f"
    fractions = np.count_nonzero(first > np.floor(first))
    account.many_grades = context.grades is None and bool(2 * fractions > len(first) > 3)
    account.said = f"labels of {counted(len(groups.lists), 'user')}, {how}"
    if groups.kept is not None:
        values = values[groups.kept]
        account.said += f"; {counted(groups.n_rows - len(values), 'padded row')} left out"
    return replace(groups.lists, values=values), not named


def numbered(lists: Lists, context: ReadContext) -> Lists:
    """Complete a table without items, for which its row numbers have stood in so far."""
    rows, values = lists.items.keys, lists.values
    in_turn = bool((rows[1:] > rows[:-1]).all())
    groups = Groups.of(lists.users, lists.offsets, None if in_turn else rows, "named")
    lists = replace(lists, items=groups.lists.items)
    if values is not None:
        groups = without_padding(groups, values, context)
    check_not_single(groups, context)
    context.account.groups, context.account.labels = groups, values
    return lists if groups.kept is None else lists.where(groups.kept)


def without_padding(
    groups: Groups, labels: Floats, context: ReadContext, masked: Bools | None = None
) -> Groups:
    """Take out the rows whose label is the padding."""
    if context.padding is not None:
        (written,) = context.padding.ids.values()
        try:
            pad = float(written)
        except ValueError:
            raise ConfigError(
                f"padding is {quoted(written)}. Beside labels, it must be the number that fills "
                "their rows, such as -1."
            ) from None
        pads = np.isnan(labels) if math.isnan(pad) else labels == pad
        masked = pads if masked is None else masked | pads
    if masked is None or not masked.any():
        _check_not_padded(groups, labels, context)
        return groups
    return replace(groups, lists=groups.lists.where(~masked), kept=~masked)


def _check_not_padded(groups: Groups, labels: Floats, context: ReadContext) -> None:
    lengths = groups.lists.lengths
    if not len(labels) or (lengths != lengths[0]).any():
        return
    rows = labels.reshape(len(lengths), -1)
    pad = rows[:, -1].min()
    # In SVMlight, -1 beside 1 alone is a label.
    if pad < 0 and not ((pads := rows == pad)[:, :-1] > pads[:, 1:]).any() and (rows == 0).any():
        context.account.doubt(
            "looks_padded",
            f"The label {pad:g} fills the ends of the rows of {context.place}, and their scores were "
            f"ranked too. If it marks an empty slot, pass padding={pad:g} (--padding={pad:g}).",
        )


def _check_labels(labels: RowNumbers, values: Floats, groups: Groups, context: ReadContext) -> None:
    if labels.values.dtype.kind != "f" or np.isfinite(values).all():
        return
    bad = np.isinf(values) if context.blanks else ~np.isfinite(values)
    if not len(at := np.flatnonzero(bad if groups.kept is None else bad & groups.kept)):
        return
    row = int(at[0] if groups.order is None else groups.order[at].min())
    value, fix = labels.values[row], "A label is a finite number, and 0 for not relevant."
    if np.isnan(value):
        fix += f" {BLANKS}"
        if groups.form == "rows":
            fix += ' If they only fill up rows, pass padding="nan".'
    more = f" (and in {counted(len(at) - 1, 'more row')})" if len(at) > 1 else ""
    raise InputError(
        f"{labels.where(row)}: the label is {'NaN or null' if np.isnan(value) else value}{more}. {fix}"
    )


def _groups(labels: RowNumbers, context: ReadContext) -> tuple[Groups, bool, str]:
    """Return the queries, whether they have names, and how they were told."""
    given, n = context.grouping, len(labels.values)
    if given.groups is not None and given.sizes is not None:
        raise ConfigError("groups and group_sizes say the same in two ways. Pass one of them.")
    if labels.offsets is not None:
        users = Ids.of_range(0, len(labels.offsets) - 1) if labels.users is None else labels.users
        if (twice := users.first_repeat()) is not None:
            raise InputError(
                f"{context.place} has two rows for the user {quoted(twice)}. Join them."
            )
        groups = Groups.of(users, labels.offsets, form="rows")
        return groups, labels.users is not None, "one to a row"
    if labels.groups is not None:
        if given.groups is not None or given.sizes is not None:
            raise ConfigError(
                f"{context.place} names its queries with qid. Leave out groups and group_sizes."
            )
        return labels.groups, True, "by qid"
    if given.sizes is not None:
        name, sizes = _sizes(given.sizes, n, context)
        form = "named" if labels.shape.form == "SVMlight" else "flat"
        groups = Groups.of(Ids.of_range(0, len(sizes)), offsets_of(sizes), form=form)
        return groups, False, f"by the sizes in {name}"
    name, ids = _ids(given.groups, context)
    if len(ids) != n:
        fix = "Each row needs both."
        if ids.spans is None and ids.keys.sum() == n:
            fix = "These add up to it: if they are sizes, pass them as group_sizes (--group-sizes)."
        raise InputError(
            f"{name} has {counted(len(ids), 'row')} and {context.place} has {n:,}, so row "
            f"{min(n, len(ids)):,} (from 0) is in only one of them. {fix}"
        )
    check_index(index_of(given.groups), labels.index, name, context)
    return Groups.of_ids(ids), True, f"by the ids in {name}"


def check_index(own: Any, labels: Any, name: str, context: ReadContext) -> None:
    """pandas would pair two columns by their index, and we pair them by position."""
    if own is None or labels is None or own.equals(labels) or own.nlevels != labels.nlevels:
        return
    # An index that counts from 0 may be the default of a column that was made from an array.
    if "RangeIndex" in (type(own).__name__, type(labels).__name__):
        if not own.isin(labels).all():
            return
    elif not own.isin(labels).any():
        return
    context.account.doubt(
        "doubtful_order",
        f"The index of {name} differs from that of the labels, and their rows were paired by "
        "position. If the index pairs them, use .loc[labels.index]. If not, pass .to_numpy().",
    )


def _named(groups: Groups, context: ReadContext) -> Groups:
    users = read_ids(context.grouping.users, "users")
    if len(users) != len(groups.lists):
        raise InputError(
            f"users has {counted(len(users), 'id')} for the {len(groups.lists):,} groups of "
            f"{context.place}. Name each in turn. To evaluate some of them, use only=."
        )
    if (twice := users.first_repeat()) is not None:
        raise InputError(f"users repeats {quoted(twice)}. If its groups are cases, pass case=True.")
    return replace(groups, lists=replace(groups.lists, users=users))


def _ids(source: Any, context: ReadContext) -> tuple[str, Ids]:
    name = "groups"
    word = source.path if isinstance(source, File) else source
    if isinstance(word, str) and word.isidentifier() and not os.path.exists(word):
        raise ConfigError(
            f'groups is {quoted(word)}, and must be the query of each row, "rows", or a file. For a '
            f'table, pass columns={{"user": {quoted(word)}, "item": ""}} in its place (--column '
            f"user={word} --column item=)."
        )
    if isinstance(source, str | os.PathLike | File):
        from rankgauge._read.side_tables import read_id_list

        file = as_file(source)._beyond_unicode(context.encoding)
        name, source = printable(file.path), open_numpy(Path(file.path).expanduser())
        source = read_id_list(file, context.account) if source is None else source
    if getattr(source, "ndim", 1) != 1 or (is_array(source) and not library(source)):
        source = as_array(source.cpu() if hasattr(source, "cpu") else source, name)
        source = source[:, 0] if source.shape[1:] == (1,) else source
    if (
        getattr(source, "ndim", 1) != 1
        or isinstance(source, dict | set)
        or not hasattr(source, "__iter__")
    ):
        raise InputError(f"{name} must be a flat list with the query of each row.")
    try:
        return name, ids_of(source if is_array(source) else list(source))
    except Unreadable as error:
        raise InputError(f"{name}, row {error.at}: {error}") from None


def _sizes(source: Any, n: int, context: ReadContext) -> tuple[str, Ints]:
    own = ReadContext("truth", grouping=Grouping(of_sizes=True))
    own.rows.name, own.encoding = "group_sizes", context.encoding
    if isinstance(source, int | np.integer) and not isinstance(source, bool):
        if source < 1 or n % source:
            raise InputError(
                f"group_sizes is {source}, and {context.place} has {counted(n, 'row')}, which is no "
                "multiple of it. Pass the size of each group."
            )
        return "group_sizes", np.full(n // source, source, np.int64)
    read = flat_numbers(opened(source, own), own)
    sizes: NDArray[Any] = read.values.astype(np.float64)
    for at in np.flatnonzero(~((sizes >= 0) & (sizes == np.floor(sizes)) & (sizes < 2**53))):
        raise InputError(f"{read.where(int(at))}: {sizes[at]:g} is not a number of rows.")
    if (total := int(sizes.sum())) != n:
        if len(sizes) == n:
            fix = "There is one for each row: if they are ids, pass them as groups (--groups)."
        elif total > n:
            fix = f"The rows run out at {read.where(int(np.argmax(np.cumsum(sizes) > n)))}."
        else:
            fix = f"The rows from {total:,} on (from 0) are in no group."
        raise InputError(
            f"The sizes in {own.place} add up to {total:,}, and {context.place} has "
            f"{counted(n, 'row')}. {fix}"
        )
    check_sizes_in_turn(read, source, context)
    return own.place, sizes.astype(np.int64)
