"""Other ways to write ids that are not ASCII. Keys reveal only ASCII ids that almost match."""

import unicodedata
from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ABSENT
from rankgauge._core.lists import Lists
from rankgauge._core.types import Bools

_RESPELLINGS = (
    partial(unicodedata.normalize, "NFC"),
    partial(unicodedata.normalize, "NFD"),
    str.lower,
    str.upper,
    str.capitalize,
    str.strip,
)


def respelled(lists: Lists) -> tuple[Lists, ...]:
    """Return the lists in each spelling that changes an item, with empty slots for the others."""
    if lists.items.spans is None or lists.items.data.max(initial=0) < 128:
        return ()
    numbers, firsts = kernels.factorize(lists.items)
    items = lists.items[firsts].values()
    texts = {
        at: item for at, item in enumerate(items) if isinstance(item, str) and not item.isascii()
    }
    spellings = []
    for respell in _RESPELLINGS:
        changed = {at: other for at, text in texts.items() if (other := respell(text)) != text}
        if changed:
            place = np.full(len(items), len(changed), np.int64)
            place[list(changed)] = np.arange(len(changed), dtype=np.int64)
            others = Ids.of_objects([*changed.values(), None], slots=True)
            spellings.append(replace(lists, items=others[place[numbers]], values=None))
    return tuple(spellings)


def known_otherwise(strangers: Ids, known: Lookup) -> Bools:
    """Mark the ids that are known in another Unicode form, or without a full stop or question mark."""
    marks, texts = np.zeros(len(strangers), bool), [*map(str, strangers.values())]
    odd = [at for at, text in enumerate(texts) if not text.isascii() or text.endswith((".", "?"))]
    for form in ("NFKC", "NFD") if odd else ():
        others = [unicodedata.normalize(form, texts[at]).rstrip(".?") or texts[at] for at in odd]
        marks[odd] |= known.find(Ids.of_objects(others)) != ABSENT
    return marks
