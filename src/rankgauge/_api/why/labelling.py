"""The labels of users and of items that a difference is divided among."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from rankgauge._core.errors import ConfigError, counted, quoted, suggestion
from rankgauge._core.ids import Ids, Lookup, id_order
from rankgauge._core.items import THIRDS
from rankgauge._core.kernels.layout import ALMOST
from rankgauge._core.labels import Labels, Legend
from rankgauge._core.types import Floats, Ints
from rankgauge._read.labels import read_item_labels
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.segments import NO_LABEL, in_label_order, split

ITEM_WORDS, USER_WORDS = ("each", "popularity", "category"), ("served", "history")
NO_HIT = "(nothing relevant)"  # under no_relevant="one", a user scores without a hit


class UserLabels(NamedTuple):
    names: list[Any]
    codes: Ints  # by row


class ItemLabels(NamedTuple):
    """`names` end with NO_HIT. An item that `known` has no label for gets `other`."""

    names: list[Any]
    known: Labels
    places: Ints  # in `names`, of each of the names of `known`
    other: int
    notes: Sequence[Note] = ()

    def spread(self, items: Ids) -> tuple[Ints, Ints, Floats]:
        """Share each item equally among its labels: its position, the label, and the fraction."""
        own = self.known.of(items)
        bare = np.flatnonzero(own.lengths == 0)
        return (
            np.append(own.rows, bare),
            np.append(self.places[own.items.keys], np.full(len(bare), self.other, np.int64)),
            np.append(1 / own.lengths[own.rows], np.ones(len(bare))),
        )


def is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given == word


def user_labels(users: Any, pair: Mapping[str, Sequence[PerUser]]) -> UserLabels:
    """Label the rows of two systems' aligned records, given with the baseline first."""
    records = [run for runs in pair.values() for run in runs]
    if is_word(users, "served"):
        old, new = (np.all([x.facts["served"] for x in runs], axis=0) for runs in pair.values())
        whom = "both", *(f"{name} only" for name in pair), "neither"
        return UserLabels([f"served by {who}" for who in whom], ~new + 2 * (~old).astype(np.int64))
    if is_word(users, "each"):
        raise ConfigError(
            '"each" is for items. For single users, see comparison.worst(system, metric), the '
            "report, or rankgauge compare --per-user FILE."
        )
    _check_word("users", users, USER_WORDS)
    history = next((x.facts["history"] for x in records if "history" in x.facts), None)
    groups = split(records[0].users, history, users)
    codes = np.zeros(len(records[0].users), np.int64)
    for code, at in enumerate(groups.values()):
        codes[at] = code
    return UserLabels(list(groups), codes)


def item_labels(items: Any, legend: Legend, relevant: Ids) -> ItemLabels:
    """Label the distinct items that could be hits."""
    _check_word("items", items, ITEM_WORDS)
    if is_word(items, "each"):
        keys = list(map(id_order, relevant.values()))
        ids = relevant[np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)]
        every = np.arange(len(ids), dtype=np.int64)
        names = ids.to_numpy().tolist()
        return ItemLabels([*names, NO_HIT], Labels.one_each(Lookup(ids), every, names), every, 0)
    if is_word(items, "popularity"):
        if "popularity" not in legend:
            raise ConfigError(
                'items="popularity" counts each item\'s rows in train, so pass train= (--train).'
            )
        return _ordered(legend.labels("popularity", relevant), ["not in train", *THIRDS], 0)
    if is_word(items, "category"):
        if "category" not in legend:
            raise ConfigError(
                'items="category" needs a catalogue with categories: pass catalog=rankgauge.Catalog('
                "items, categories=...), or a file with a column of genres (--catalog)."
            )
        known = legend.labels("category", relevant)
    else:
        known = read_item_labels(items, relevant)
    almost, known = relevant[known.ids.find(relevant) == ALMOST], known.only(relevant)
    names = in_label_order(known.names)
    notes = [*_doubts(almost, known.names)]
    return _ordered(known, names, names.index(NO_LABEL))._replace(notes=notes)


def _doubts(almost: Ids, names: Sequence[Any]) -> Iterator[Note]:
    """Point out the ids, and the labels, that seem to be another one written otherwise."""
    if len(almost):
        message = (
            f"{NO_LABEL} holds {counted(len(almost), 'item')}, such as {almost[:1].sample()}, whose "
            'label is under an id that differs only in leading zeros, ".0", case or spaces. Write '
            "them alike."
        )
        yield Note(len(almost), message, True)
    seen: dict[str, str] = {}
    for name in (name for name in names if isinstance(name, str)):
        first = seen.setdefault(normalize("NFKC", name).casefold().strip(" ."), name)
        if first != name:
            both = f"{quoted(first)} and {quoted(name)}"
            yield Note(1, f"{both} are two labels. If they are one, write them alike.", True)
            return


def _ordered(known: Labels, names: list[Any], other: int) -> ItemLabels:
    places = {name: at for at, name in enumerate(names)}
    own = np.array([places.get(name, other) for name in known.names], np.int64)
    return ItemLabels([*names, NO_HIT], known, own, other)


def _check_word(option: str, given: Any, words: Sequence[str]) -> None:
    is_unknown = isinstance(given, str) and given.isidentifier() and given not in words
    if is_unknown and not os.path.exists(given):
        raise ConfigError(
            f"{option} is {quoted(given)}, which is no file. {suggestion(given, words)} Or label the "
            f"{option} with a file, or in Python with a mapping or a function."
        )
