"""Splitting users into segments: by the length of their history, or by the caller's labels."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.tallies import Tallies
from rankgauge._core.types import Ints
from rankgauge._read.files.file import File
from rankgauge._read.labels import is_missing, listed
from rankgauge._read.recognise import read_ids
from rankgauge._read.tables.cells import library
from rankgauge._read.tables.frames import columns_of, header_of, is_frame
from rankgauge._score.per_user import PerUser

HISTORY = {"0": 0, "1-2": 1, "3-9": 3, "10-29": 10, "30+": 30}  # by the fewest rows in train
NO_LABEL = "(no label)"


def is_history(segments: Any) -> bool:
    return isinstance(segments, str) and segments == "history"


def label_prefix(segments: Any) -> str:
    """Return what goes before a label where it is shown, since "3-9" alone says little."""
    return "history " if is_history(segments) else ""


def split(users: Ids, history: NDArray[Any] | None, segments: Any) -> dict[Any, Ints]:
    """Return the positions of each label's users. Every user is in exactly one segment."""
    if is_history(segments):
        if history is None:
            raise ConfigError(
                'Segments by "history" count each user\'s rows in train, so evaluate with train= '
                "(--train)."
            )
        labels: list[Any] = list(HISTORY)
        codes = np.searchsorted(list(HISTORY.values()), history, side="right") - 1
    else:
        labelled, labels, known = read_labels(segments, users)
        rows = Lookup(labelled).find(users)
        if not (rows >= 0).any():
            raise InputError(
                f"The segments label none of the users: they have {labelled.sample() or 'nobody'}, "
                f"and the result has {users.sample()}. Map each user's id to a label."
            )
        codes = np.where(rows >= 0, known[np.maximum(rows, 0)], len(labels) - 1)
    return groups_of(labels, codes)


def groups_of(labels: list[Any], codes: Ints) -> dict[Any, Ints]:
    """Return the positions that have each label's code, for the labels that have any."""
    ends = np.cumsum(np.bincount(codes, minlength=len(labels)))
    groups = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return {label: at for label, at in zip(labels, groups, strict=True) if len(at)}


def read_labels(segments: Any, users: Ids | None = None) -> tuple[Ids, list[Any], Ints]:
    """Return distinct users, the labels in order with NO_LABEL last, and each user's among them."""
    keys, values = _pairs(segments, users)
    ids, values = read_ids(keys, "segments"), list(map(_label, values))
    labels = in_label_order(values)
    places = {label: at for at, label in enumerate(labels)}
    codes = np.array([places[value] for value in values], np.int64)
    unique = ids.distinct()
    rows, known = Lookup(unique).find(ids), np.zeros(len(unique), np.int64)
    known[rows] = codes
    if (torn := known[rows] != codes).any():
        raise InputError(
            f"In the segments, user {quoted(ids[torn].values()[0])} has two labels. Give each user "
            "one, and ask again for each other way to split them."
        )
    return unique, labels, known


def in_label_order(values: Iterable[Any]) -> list[Any]:
    distinct = [label for label in dict.fromkeys(values) if label != NO_LABEL]
    try:
        return [*sorted(distinct), NO_LABEL]
    except TypeError:
        return [*sorted(distinct, key=str), NO_LABEL]


def subset(per_user: PerUser, at: NDArray[Any]) -> PerUser:
    """Return some users' record, with only what is known to be true of them."""
    part = per_user.take(at)
    values = {key: column for key, column in part.values.items() if not np.isnan(column).all()}
    tallies, unserved = Tallies(), ~part.facts["served"]
    tallies.remark("sampled", *per_user.tallies.remarks.get("sampled", ()))
    if part.rules.no_ranking == "zero":
        if part.rules.no_relevant == "skip":
            unserved &= part.facts["n_relevant"] > 0
        if part.cases is not None:
            tallies.remark("case", "given")
        tallies.per_user("no_ranking", part.keys, unserved)
        tallies.add("with_truth", len(part.users))
        if "history" in part.facts:
            tallies.remark("train", "given")
            tallies.add("no_ranking_in_train", int((part.facts["history"][unserved] > 0).sum()))
    return replace(
        part,
        values=values,
        exposures={},
        tallies=tallies,
        columns=tuple(column for column in part.columns if column.key in values),
        weights={key: column for key, column in part.weights.items() if key in values},
    )


def _pairs(segments: Any, users: Ids | None) -> tuple[Any, Any]:
    if isinstance(segments, str) and not os.path.exists(segments) and segments.isidentifier():
        raise ConfigError(
            f'Unknown segments {quoted(segments)}. Pass "history", a file of users and labels, or '
            "in Python a mapping from user to label."
        )
    if isinstance(segments, str | os.PathLike | File):
        from rankgauge._read.side_tables import read_segments

        return read_segments(segments)
    if isinstance(segments, Mapping):
        return segments.keys(), segments.values()
    if is_frame(segments):
        from rankgauge._read.side_tables import id_column

        names, columns = columns_of(segments)  # with a named index, which may hold the users
        user = names[id_column(File("segments"), names, len(names), "user")] if names else ""
        if len(labels := [name for name in header_of(segments) if str(name) != user]) == 1:
            return columns[user], listed(segments[labels[0]])
    elif library(segments) == "pandas" and hasattr(segments, "index"):
        return segments.index, listed(segments)
    elif callable(segments) and users is not None:
        return users, map(segments, users.to_numpy().tolist())
    raise ConfigError(
        f"segments is a {type(segments).__name__}. Pass a mapping or a function from user to label, "
        'a pandas Series by user, a table or file with the two columns user and label, or "history".'
    )


def _label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if not isinstance(value, Hashable):
        raise InputError(
            f"The segments hold the label {quoted(value)}. Map each user to one label, such as a "
            "string: {user: label}."
        )
    return NO_LABEL if is_missing(value) else value
