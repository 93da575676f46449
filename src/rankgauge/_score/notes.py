"""Notes: what was done with the data that a reader of the numbers should know."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rankgauge._core.errors import DataWarning, counted, printable, quoted
from rankgauge._core.rules import Rules
from rankgauge._core.tallies import Tallies
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.doubts import doubts, encodings
from rankgauge._score.model_notes import MODEL_PLAIN, model_notes

TIE_SHARE = 0.01  # of a metric's value: a wider range over the orders of ties warns


@dataclass(frozen=True)
class Note:
    """Something that was counted in the data. Those that warn also raise a `DataWarning`."""

    count: int
    message: str
    warns: bool


def warn_of(notes: Iterable[Note], stacklevel: int) -> None:
    """Raise the notes that warn as one warning. `stacklevel` is what the caller would pass."""
    if messages := [note.message for note in notes if note.warns]:
        warnings.warn("\n".join(messages), DataWarning, stacklevel=stacklevel + 1)


NO_USERS = Note(
    0,
    "None of the users in only= is counted, so there are no means. Such a result is of use only as "
    "a shard, for Result.concat.",
    True,
)

# code: whether it warns, the noun counted, what is so of them, and what to do
_PLAIN = {
    "repeated_item": (
        True,
        "listed item",
        "repeat(s) an item of the same list. A repeat keeps its slot and earns nothing",
        "Remove repeats where the lists are made.",
    ),
    "repeated_truth": (
        False,
        "truth row",
        "repeat(s) another. An item counts once, with its highest grade",
        "To weigh by repeats, sum them into grades.",
    ),
    "rank_contradicts_score": (
        True,
        "user",
        "has/have ranks that disagree with their scores. A TREC run goes by score, and any other "
        "table by rank",
        "Check which column is right, and drop the other.",
    ),
    "ids_almost_match": (
        True,
        "id",
        'would match but for leading zeros, ".0", case, spaces or Unicode form, and do(es) not '
        "count as matching",
        "Write ids the same way in every input; reading them as text keeps them so.",
    ),
    "seen_recommended": (
        True,
        "listed item",
        "is/are in the same user's train. Lists are scored as they are",
        "Filter seen items where the lists are made, unless repeats are wanted.",
    ),
    "truth_in_train": (
        True,
        "truth row",
        "is/are in train too. They count as relevant, although a model that leaves out seen items "
        "cannot find them",
        "Check the split for leaks.",
    ),
    "new_items": (
        False,
        "truth row",
        "hold(s) an item that train lacks. They count, although a model that knows only train "
        "cannot find them",
        "To score known items alone, drop them from the truth.",
    ),
    "unknown_users": (
        False,
        "user",
        "with truth is/are unknown to the model, and so without a list",
        "Check user_ids, or give new users a fallback.",
    ),
    "unknown_items": (
        False,
        "truth row",
        "hold(s) an item that the model lacks, and count(s) as missed",
        "Check item_ids, or drop such rows from the truth.",
    ),
    "outside_candidates": (
        False,
        "relevant item",
        "is/are not among the user's candidates, and count(s) as missed",
        "Add each user's truth to their candidates.",
    ),
    "unknown_candidates": (
        False,
        "candidate",
        "is/are unknown to the model, and not ranked",
        "Check item_ids.",
    ),
    "unknown_only": (
        False,
        "id",
        "in only= is/are in neither the truth nor the rankings, and not counted",
        "Check how they are written.",
    ),
    "not_in_catalog": (
        False,
        "listed item",
        "is/are not in the catalogue. Coverage, gini, diversity and calibration leave them out",
        "Pass a catalog that has every item.",
    ),
    **MODEL_PLAIN,
}


def write_notes(
    tallies: Tallies,
    rules: Rules,
    columns: Sequence[MetricDefinition],
    means: Mapping[str, float],
    weights: Mapping[str, float],
) -> dict[str, Note]:
    """Put the tallies into words. `weights` is each per-user key's total weight."""
    notes, unit = dict(_user_notes(tallies, rules, columns)), unit_of(tallies)
    for code, (warns, noun, what, fix) in _PLAIN.items():
        if n := tallies[code]:
            noun = unit if noun == "user" else noun
            if (
                code == "repeated_item" and columns
            ):  # fuse and pool have neither metrics nor options
                fix = f'{fix[:-1]}, or pass repeats="collapse".'
            message = f"{counted(n, noun)} {_agreeing(what, n)}{_example(tallies, code)}. {fix}"
            notes[code] = Note(n, message, warns or _is_everything(tallies, code))
    notes |= {code: Note(n, text, False) for code, n, text in model_notes(tallies, unit, _example)}
    if n := tallies["short_lists"]:
        k = max(column.k or 0 for column in columns)
        notes["short_lists"] = Note(
            n,
            f"{counted(n, unit)} {_agreeing('has/have', n)} fewer than {k:,} items"
            f"{_example(tallies, 'short_lists')}. The missing ranks are misses; lower the cutoff "
            "if the lists are meant to be this short.",
            False,
        )
    if lacking := {c.key: n for c in columns if (n := tallies[f"no value {c.key}"])}:
        said = [f"{printable(key)} leaves out {counted(n, unit)}" for key, n in lacking.items()]
        message = f"{'; '.join(said)} without a hit. Read it beside hit_rate."
        notes["no_first_hit"] = Note(max(lacking.values()), message, False)
    if any(f"{side} {key}" in tallies.counts for key in weights for side in "-+"):
        notes |= _ties(tallies, rules, means, weights)
    if (n := tallies["searched"]) and not tallies["hits"]:
        notes["no_hits"] = Note(
            n,
            f"Not one listed item is relevant, for {counted(n, unit)}"
            f"{_example(tallies, 'searched')}. Check that rankings and truth belong together and "
            "use the same ids."
            + " If chunks are listed and documents judged, pass item_map."
            * bool(columns),
            True,
        )
    if (n := tallies["unjudged"]) and tallies["not_relevant"]:
        notes["unjudged"] = Note(
            n,
            f"{counted(n, 'listed item')} {_agreeing('has/have', n)} no judgment, and "
            f"{_agreeing('count(s)', n)} as not relevant{_example(tallies, 'unjudged')}. The "
            "metric judged@10 gives the share judged; judged_only=true leaves the rest out.",
            False,
        )
    if counts := tallies.remarks.get("train_after_test"):  # each shard has counted all of train
        notes["train_after_test"] = leak_note(max(map(int, counts)))
    for name in tallies.remarks.get("unused_column", ()):
        notes["unused_column"] = Note(
            1,
            f"The truth's column {quoted(name)} was not read, so every row is relevant with grade "
            f"1. To use it, pass grades={quoted(name)} (--grades {printable(name)}), and min_grade "
            "to drop low ones.",
            False,
        )
    for name in tallies.remarks.get("looks_swapped", ()):  # as format 1 saved it
        notes["looks_swapped"] = Note(
            1,
            f"The grades of {name} fall from item to item, as a model's scores do. Are rankings and "
            "truth swapped? If not, grades=True (--grades true) says so.",
            True,
        )
    if guesses := tallies.remarks.get("assumed"):
        notes["assumed"] = Note(len(guesses), " ".join(guesses), False)
    if guessed := list(encodings(tallies)):
        notes["encoding"] = Note(
            len(guessed), " ".join(x for x, _ in guessed), any(x for _, x in guessed)
        )
    doubted: dict[str, list[str]] = {}
    for code, sentence in doubts(tallies):
        doubted.setdefault(code, []).append(sentence)
    # What can overturn the answer leads, then what else warns, and then the rest.
    first = {code: Note(len(said), " ".join(said[:4]), True) for code, said in doubted.items()}
    rest = sorted(notes.items(), key=lambda note: not note[1].warns)
    return first | {code: note for code, note in rest if code not in first}


def leak_note(n: int) -> Note:
    return Note(
        n,
        f"{counted(n, 'train row')} {_agreeing('is/are', n)} later than the first row of the test, "
        "so a model may learn from the future. A split by time has no such rows.",
        False,
    )


def unit_of(tallies: Tallies) -> str:
    """What has one list, and counts once in a mean."""
    return "case" if "case" in tallies.remarks else "user"


def worth_saying(notes: Mapping[str, Note]) -> list[Note]:
    """Leave out, for people, a note whose users or rows another has counted already."""
    said = dict(notes)
    if "no_ranking" in notes:  # which says how many of its users the model lacks
        said.pop("unknown_users", None)
    if "unknown_items" in notes and notes["unknown_items"].count <= getattr(
        notes.get("new_items"), "count", 0
    ):
        del said["unknown_items"]
    return list(said.values())


def _is_everything(tallies: Tallies, code: str) -> bool:
    """Whether a side input has nothing in common with the rest, so that a plain note must warn."""
    if code == "new_items":
        return bool(tallies["unmet train"]) and not tallies["met train"]
    return code == "outside_candidates" and not tallies["inside candidates"]


def of_joined_shards(tallies: Tallies) -> Tallies:
    """Leave out what says only how shards were cut: an id in one's only= may be another's user."""
    return replace(
        tallies,
        counts={code: n for code, n in tallies.counts.items() if code != "unknown_only"},
        examples={code: ids for code, ids in tallies.examples.items() if code != "unknown_only"},
    )


def _user_notes(
    tallies: Tallies, rules: Rules, columns: Sequence[MetricDefinition]
) -> Iterator[tuple[str, Note]]:
    what = {
        "no_ranking": "has/have no list",
        "no_relevant": "has/have nothing relevant in the truth",
        "no_truth": "has/have no truth",
    }
    fates = {"zero": "they score 0", "one": "they score 1", "skip": "they are left out"}
    for code, condition in what.items():
        if not (n := tallies[code]):
            continue
        policy = getattr(rules, code)
        total = tallies["with_truth"] + (n if code == "no_truth" else 0)
        others = [column.key for column in columns if getattr(column.rules, code) != policy]
        message = (
            f"{n:,} of {counted(total, unit_of(tallies))} ({_percent(n / total)}) "
            f"{_agreeing(condition, n)}; {fates[policy]}"
            + (f", except in {printable(', '.join(others))}" if others else "")
            + f"{_example(tallies, code)}."
        )
        if code == "no_ranking" and "train" in tallies.remarks:
            known = tallies["no_ranking_in_train"]
            who = _agreeing(f"{known:,} of them is/are", known) if known else "None of them is"
            message += f" {who} in train."
        if code == "no_ranking" and (unknown := min(tallies["unknown_users"], n)):
            message += f" The model lacks {'them all' if unknown == n else f'{unknown:,} of them'}."
        other, effect = ("skip", "leaves them out") if policy != "skip" else ("zero", "counts them")
        flag = code.replace("_", "-")
        message += f' {code}="{other}" (--{flag} {other}) {effect}.'
        if (
            code == "no_ranking"
            and tallies["unknown_users"]
            and tallies.remarks.keys() & {"train", "fallback"} == {"train"}
        ):
            message += " fallback=rankgauge.Popular() (--fallback baseline:popular) serves them."
        yield code, Note(n, message, code == "no_ranking")


def _ties(
    tallies: Tallies, rules: Rules, means: Mapping[str, float], weights: Mapping[str, float]
) -> dict[str, Note]:
    ranges = []
    for key, weight in weights.items():
        below, above = (tallies.counts.get(f"{side} {key}", 0) / (weight or 1) for side in "-+")
        low, high = f"{abs(means[key] - below):.4f}", f"{means[key] + above:.4f}"
        wide = below + above > TIE_SHARE * means[key]
        if wide and low == high:
            low, high = f"{abs(means[key] - below):.2e}", f"{means[key] + above:.2e}"
        if low != high:  # else no printed value could change
            ranges.append((wide, f"{printable(key)} from {low} to {high}"))
    if not ranges:
        return {}
    n = tallies["ties"]
    shown = [text for _, text in sorted(ranges, key=lambda pair: not pair[0])]
    advice = "Finer scores would settle it."
    if rules.ties != "average":
        advice = 'ties="average" (--ties average) gives the mean over all orders.'
    note = Note(
        n,
        f"{counted(n, unit_of(tallies))} {_agreeing('has/have', n)} a value that depends on the "
        f"order of tied scores{_example(tallies, 'ties')}. Over all orders: {'; '.join(shown[:8])}"
        f"{'; ...' if len(shown) > 8 else ''}. {advice}",
        any(wide for wide, _ in ranges),
    )
    return {"ties": note}


def _example(tallies: Tallies, code: str) -> str:
    ids = tallies.examples.get(code, ())
    labels = ("item",) if code == "unknown_candidates" and len(ids) == 1 else ("user", "item")
    named = [f"{label} {quoted(value)}" for label, value in zip(labels, ids, strict=False)]
    return f" (such as {', '.join(named)})" if named else ""


def _agreeing(text: str, n: int) -> str:
    for both in ("has/have", "is/are"):
        text = text.replace(both, both.split("/")[n != 1])
    return text.replace("(s)", "s" * (n == 1)).replace("(es)", "es" * (n == 1))


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
