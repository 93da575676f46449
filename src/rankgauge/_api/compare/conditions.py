"""Whether systems were measured alike. Where they were not, that alone can make a difference."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rankgauge._core.errors import ConfigError, counted, printable
from rankgauge._core.tallies import Tallies
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser

DEPTH = "depth"
_DEEPER = 1.1  # lists of one depth still differ a little in their mean, where some come short
_FINGERPRINTED = {"train": "train", "catalog": "catalogue"}
_SAME_DRAWS = (
    "items (a baseline has those of train, or all its columns if it is a matrix), or the same given "
    "candidates=Negatives(pools)"
)


def check_negatives(protocols: Mapping[str, Mapping[str, str]]) -> None:
    """Refuse sampled metrics beside any others. The keys are the runs' names, as they are shown."""

    def against(name: str) -> str:
        text = protocols[name].get("negatives")
        return "no sampled negatives" if text is None else f"Negatives ({printable(text)})"

    first, *others = protocols
    for name in others:
        if against(name) != against(first):
            raise ConfigError(
                f"{first} was ranked against {against(first)}, and {name} against {against(name)}, "
                "so their metrics are on different scales. Evaluate every system with the same "
                "candidates= (--negatives)."
            )


def protocol_notes(runs: Mapping[str, PerUser], one_plan: bool) -> dict[str, Note]:
    """Warn of each run that was measured otherwise than the first. `runs` are aligned.

    With `one_plan` all share their train and catalogue, whose fingerprints are then not taken.
    """
    notes = {}
    for name in list(runs)[1:]:
        faults = [*_ranked_otherwise(name, runs), *(() if one_plan else _other_data(name, runs))]
        if faults:
            message = (
                f"{printable(name)}: {' '.join(fault for fault, _ in faults)} That alone can make a "
                f"difference. Evaluate every system with the same {' and '.join(x for _, x in faults)}."
            )
            notes[f"protocol {name}"] = Note(len(faults), message, True)
    return notes


def uneven_keys(columns: Sequence[MetricDefinition]) -> list[str]:
    """Return the metrics that read a list to its end, however deep it is."""
    return [column.key for column in columns if column.k is None and column.name != "auc"]


def depth_notes(
    tallies: Mapping[str, Tallies], columns: Sequence[MetricDefinition]
) -> dict[str, Note]:
    """Warn where a metric without a cutoff meets lists of different depth."""
    if all(one["model"] for one in tallies.values()):  # each ranks all that it can, and none is cut
        return {}
    keys = uneven_keys(columns)
    depths = {name: one["listed"] / n for name, one in tallies.items() if (n := _n_lists(one))}
    least, most = min(depths.values(), default=0), max(depths.values(), default=0)
    exact = least % 1 == most % 1 == 0
    if not keys or most <= least * (1 if exact else _DEEPER):
        return {}
    groups: dict[str, list[str]] = {}
    for name, depth in sorted(depths.items(), key=lambda one: -one[1]):
        groups.setdefault(f"{depth:,.{int(depth < 20)}f}".removesuffix(".0"), []).append(name)
    sizes = "; ".join(f"{size} for {', '.join(names)}" for size, names in groups.items())
    deepest, *rest = groups.values()
    others = [name for names in rest for name in names]
    shallower = others[0] if len(others) == 1 else "the rest"
    message = (
        f"{', '.join(keys)} {'has' if len(keys) == 1 else 'have'} no cutoff, and the lists of "
        f"{', '.join(deepest)} are deeper than those of {shallower}, "
        f"which alone can decide the verdict. Items per list: {sizes}. Compare at one depth, as "
        f"{_cut(keys[0], max(round(least), 1))} does."
    )
    return {DEPTH: Note(len(keys), printable(message), True)}


def _cut(key: str, k: int) -> str:
    name, *parameters = key.partition(":")
    return f"{name}@{k}{''.join(parameters)}"


def _n_lists(tallies: Tallies) -> int:
    """Format 1 did not count the lists, but it did the users who have none."""
    counted_so = tallies["with_truth"] - tallies["no_ranking"] + tallies["no_truth"]
    return (tallies["lists"] or counted_so) if tallies["listed"] else 0


def _ranked_otherwise(name: str, runs: Mapping[str, PerUser]) -> Iterator[tuple[str, str]]:
    own = runs[name].protocol
    # Lists say nothing of what they were chosen from, and count as chosen from all items. Format 1,
    # which has no lines of inputs either, says nothing at all.
    known = {x: run.protocol.get("candidates", "all") for x, run in runs.items() if run.inputs}
    other = next(iter(known), name)
    if name in known and known[name] != known[other]:
        whose = _whose(other, runs)
        if "negatives" in own:
            yield f"The items that its negatives are drawn from are not {whose}.", _SAME_DRAWS
        else:
            yield f"Its candidates are not {whose}.", "candidates"
    if (model := _differs(name, runs, "exclude_seen")) is not None:
        theirs = runs[model].protocol["exclude_seen"].title()
        said = (
            f"It has exclude_seen={own['exclude_seen'].title()}, and {printable(model)} {theirs}."
        )
        yield said, "exclude_seen"


def _other_data(name: str, runs: Mapping[str, PerUser]) -> Iterator[tuple[str, str]]:
    for key, word in _FINGERPRINTED.items():
        if (other := _differs(name, runs, key)) is not None:
            yield f"Its {word} is not {_whose(other, runs)}.", key
    # Format 1 has no fingerprint of train, but the lengths of histories give a change away.
    pair = next(iter(runs.values())), runs[name]
    if all("history" in x.facts for x in pair) and not all("train" in x.protocol for x in pair):
        n = int(np.count_nonzero(pair[0].facts["history"] != pair[1].facts["history"]))
        if n:
            yield f"Its train is not the baseline's (for {counted(n, 'user')}).", "train"


def _differs(name: str, runs: Mapping[str, PerUser], key: str) -> str | None:
    """Return the first run that records `key`, if this one records something else there."""
    if key not in runs[name].protocol:
        return None
    other = next(x for x, run in runs.items() if key in run.protocol)
    return other if runs[other].protocol[key] != runs[name].protocol[key] else None


def _whose(name: str, runs: Mapping[str, PerUser]) -> str:
    return "the baseline's" if name == next(iter(runs)) else f"the same as for {printable(name)}"
