"""The notes on baselines, a fallback, negatives and top_k."""

from collections.abc import Callable, Iterator

from rankgauge._core.errors import counted, printable
from rankgauge._core.tallies import Tallies

# In the form of the plain notes.
MODEL_PLAIN = {
    "no_list": (
        True,
        "user",
        "has/have no list: the model lacks them, or has nothing left to rank for them",
        "fallback=rankgauge.Popular() (--fallback baseline:popular) serves those whom it lacks.",
    ),
    "all_cold": (
        True,
        "user",
        "in the truth, which is everyone, is/are not in train, so nothing was left out as seen",
        "Unless all are meant to be new, check that both write users the same way.",
    ),
    "unknown_negatives": (
        True,
        "given negative",
        "is/are unknown to the model, and not ranked, which makes the task easier",
        "Check item_ids, or give negatives that the model has.",
    ),
    "seen_negatives": (
        False,
        "given negative",
        "is/are in the same user's train, and not ranked",
        "exclude_seen=False (--no-exclude-seen) ranks them.",
    ),
    "no_negatives": (
        True,
        "user",
        "has/have no negative that the model may rank, and so no list",
        "Give every user negatives, or choose the users with only= (--only).",
    ),
}


def model_notes(
    tallies: Tallies, unit: str, example: Callable[[Tallies, str], str]
) -> Iterator[tuple[str, int, str]]:
    """Yield a code, a count and a message for each note. None of them warns."""
    if n := tallies["fallback"]:
        model = printable(" or ".join(tallies.remarks.get("fallback", ())))
        yield (
            "fallback",
            n,
            f"{n:,} of {counted(tallies['with_truth'], unit)} had no list"
            f"{example(tallies, 'fallback')}. The fallback {model} ranked for them.",
        )
    for sampling in tallies.remarks.get("sampled", ())[:1]:
        yield (
            "sampled",
            tallies["with_truth"],
            f"Relevant items were ranked among {sampling}. Sampled metrics run higher than those "
            "over all items, and can reverse an order of systems. Before choosing a system, leave "
            "out the negatives.",
        )
