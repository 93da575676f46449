"""The notes of a comparison: its systems' own, and what could make its verdicts mislead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rankgauge._api.compare.panel import Summary
from rankgauge._core.errors import counted, printable
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note, worth_saying
from rankgauge._score.significance import Difference, Method, Pair

Differences = Mapping[Pair, Difference]


def cautions(
    summary: Summary, columns: Sequence[MetricDefinition], differences: Differences, method: Method
) -> tuple[Note, ...]:
    return (
        *summary.conditions.values(),
        *_of_systems(summary),
        *_of_pairing(summary, columns),
        *_of_seeds(summary),
        *_of_tests(differences, method, bool(summary.seeds)),
    )


def _of_systems(summary: Summary) -> Iterator[Note]:
    """Say each note once, with the systems that it is true of unless it is true of all."""
    owners: dict[Note, list[str]] = {}
    for system, notes in summary.notes.items():
        for note in worth_saying(notes):
            owners.setdefault(note, []).append(system)
    for note, systems in owners.items():
        if len(systems) < len(summary.notes):
            note = replace(note, message=f"{printable(', '.join(systems))}: {note.message}")
        yield note


def _of_pairing(summary: Summary, columns: Sequence[MetricDefinition]) -> Iterator[Note]:
    compared = {key for _, _, key in summary.pairs}
    if lost := [column.key for column in columns if column.per_user and column.key not in compared]:
        yield Note(
            len(lost),
            f"Not compared, since no user has a value in every system: {printable(', '.join(lost))}. "
            "A metric of lists needs a list, and calibration a history with categories.",
            True,
        )
    unit = "user" if summary.n_cases is None else "case"
    if (most := max(summary.n_lists.values(), default=0)) > summary.n_paired:
        counts = ", ".join(f"{printable(name)} {n:,}" for name, n in summary.n_lists.items())
        yield Note(
            most - summary.n_paired,
            f"The systems count different {unit}s ({counts}). Means and tests are over the "
            f"{counted(summary.n_paired, unit)} {'whom' if unit == 'user' else 'that'} all of them "
            f"count, so a system loses nothing for the {unit}s that it leaves out. "
            'no_ranking="zero" counts those without a list.',
            True,
        )


def _of_seeds(summary: Summary) -> Iterator[Note]:
    if not summary.notes:  # a subset, in which seeds may well agree by chance
        return
    for name, means in summary.seeds.items():
        each = list(zip(*means.values(), strict=True))
        if n := len(each) - len(set(each)):
            yield Note(
                n,
                f"{printable(name)}: {n + 1 if len(each) == n + 1 else 'Some'} of its {len(each)} "
                "seeds have the same means. If a run was given twice, or the seed had no effect, "
                "the luck of training is understated.",
                False,
            )
    if summary.seeds and (single := [name for name in summary.notes if name not in summary.seeds]):
        yield Note(
            len(single),
            f"{printable(', '.join(single))}: There is one run, so its luck in training is not "
            "counted. If it depends on a seed, give it seeds too.",
            False,
        )


def _of_tests(differences: Differences, method: Method, seeded: bool) -> Iterator[Note]:
    level = 1 - method.confidence
    if method.test == "t":
        # Even if all of n users change the same way, chance does that once in 2^(n - 1) times.
        thin = [
            one
            for one in differences.values()
            if one.verdict != "no clear difference" and 0.5 ** (one.wins + one.losses - 1) >= level
        ]
        if thin:
            yield Note(
                len(thin),
                f"The verdict on {printable(thin[0].system)} in {printable(thin[0].metric)} rests "
                f"on {counted(thin[0].wins + thin[0].losses, 'user')} whose value changed, too few "
                "to trust a t-test."
                + ' test="permutation" (--test permutation) is exact for so few.'
                * (not seeded),
                False,
            )
    elif (n := len(differences) if method.correction == "holm" else 1) >= level * (
        method.resamples + 1
    ):
        yield Note(
            n,
            f"With {counted(method.resamples, 'resample')} and {counted(n, 'test')}, chance alone "
            f"keeps p from falling under {level:.3g}, so no difference can be clear. Use "
            f"{round(20 * n / level):,} resamples or more.",
            True,
        )
