"""One system that was trained several times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError, counted
from rankgauge._read.tables.frames import is_frame
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.totals import Side, over_seeds


class Seeds:
    """One system trained several times, for `compare`, which then counts the luck of training too.

    Each run is anything that `compare` takes as a system. A mean is over the runs, and the variance
    between their means is added to that between users.

    >>> from rankgauge import compare
    >>> hit, miss = [["a"]], [["b"]]
    >>> new = Seeds([hit * n + miss * (100 - n) for n in (50, 60, 70)])
    >>> systems = {"old": hit * 50 + miss * 50, "new": new}
    >>> change = compare(systems, truth=hit * 100, metrics="hit_rate@1")["new", "hit_rate@1"]
    >>> round(change.difference, 2), change.verdict
    (0.1, 'no clear difference')
    """

    def __init__(self, runs: Iterable[Any], /) -> None:
        if isinstance(runs, str | bytes | Mapping) or is_frame(runs) or not _has_parts(runs):
            raise ConfigError(
                f"Seeds takes a list with one run for each seed, as in Seeds([a, b, c]), and not a "
                f"{type(runs).__name__}."
            )
        self._runs = tuple(runs)
        if len(self._runs) < 2:
            raise ConfigError(
                f"Seeds needs two or more runs to tell how much they vary, and has {len(self._runs)}. "
                "Train again with another seed, or pass a single run without Seeds."
            )
        if any(isinstance(run, Seeds) for run in self._runs):
            raise ConfigError("Seeds cannot hold Seeds. Put all runs of a system in one list.")

    def __repr__(self) -> str:
        return f"Seeds({counted(len(self._runs), 'run')})"


def runs_of(system: Any) -> Sequence[Any]:
    return system._runs if isinstance(system, Seeds) else [system]


def stacked(sides: Sequence[Side]) -> Side:
    """Give the values of several seeds a row each."""
    if len(sides) == 1:
        return sides[0]
    weights = [one for _, one in sides if one is not None]
    return np.stack([values for values, _ in sides]), np.stack(weights) if weights else None


def averaged(runs: Sequence[PerUser]) -> PerUser:
    """Return each user's mean over aligned seeds, without what is true of one seed's lists alone."""
    first, values, weights = runs[0], {}, {}
    if len(runs) == 1:
        return first
    for key in first.values:
        at = ~np.any([np.isnan(run.values[key]) for run in runs], axis=0)
        value, weight = over_seeds(*stacked([run.of_metric(key, at) for run in runs]))
        values[key] = np.full(len(at), np.nan)
        values[key][at] = value
        if weight is not None:
            weights[key] = np.zeros(len(at))
            weights[key][at] = weight
    facts = {name: first.facts[name] for name in ("n_relevant", "history") if name in first.facts}
    facts["served"] = np.all([run.facts["served"] for run in runs], axis=0)
    return replace(first, values=values, weights=weights, facts=facts, exposures={}, hits=None)


def joined_notes(each: Sequence[Mapping[str, Note]]) -> dict[str, Note]:
    """Keep one note of each kind: that of the seed where it weighs most."""
    notes = {}
    for code in dict.fromkeys(code for own in each for code in own):
        found = {at: own[code] for at, own in enumerate(each) if code in own}
        at, note = max(found.items(), key=lambda one: (one[1].warns, one[1].count))
        if any(own.get(code) != note for own in each):
            note = replace(note, message=f"In seed {at + 1} of {len(each)}, {_joined_on(note)}")
        notes[code] = note
    return notes


def _has_parts(runs: Any) -> bool:
    return isinstance(runs, Iterable) and getattr(runs, "ndim", 3) > 2


def _joined_on(note: Note) -> str:
    first = note.message.partition(" ")[0]
    is_word = first.isalpha() and first.istitle()
    return note.message[0].lower() + note.message[1:] if is_word else note.message
