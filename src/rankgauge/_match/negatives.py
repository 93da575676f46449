"""The request to rank each user's relevant items among a few others, in place of all."""

from collections.abc import Mapping
from numbers import Number
from typing import Any, Literal, NamedTuple, get_args

from rankgauge._core.errors import ConfigError, counted, quoted, suggestion, whole_number

By = Literal["uniform", "popularity"]


class Sampling(NamedTuple):
    """What a plan keeps of `Negatives`. Those that were given are its candidates."""

    n: int | None = None  # None if they were given
    by: By = "uniform"
    seed: int = 0
    expected: bool = False

    def __str__(self) -> str:
        """Results keep this text, and compare only where it is the same."""
        if self.n is None:
            return "given"
        if self.expected:
            return f"{self.n} expected"
        return (
            f"{self.n} {'uniform' if self.by == 'uniform' else 'by popularity'}, seed {self.seed}"
        )

    @property
    def in_words(self) -> str:
        if self.n is None:
            return "the negatives that were given"
        how = "uniformly" if self.by == "uniform" else "by popularity"
        how = "on average over all draws" if self.expected else f"drawn {how} with seed {self.seed}"
        return f"{counted(self.n, 'negative')}, {how}"


class Negatives:
    """As `candidates`: a model ranks each user's relevant items among some negatives alone.

    A number draws that many for each user, without replacement, from the items that the model may
    rank less the user's train and truth: all alike, or `by="popularity"` in train. A draw depends on
    the seed and the user's id, so systems with the same items meet the same one. `expected=True`
    gives the exact mean over all uniform draws. Anything else is each user's own negatives, in any
    form that truth takes.

    Sampled metrics can reverse an order of systems. Use them to check a published figure.

    >>> import rankgauge as rg
    >>> model, once = rg.Scores([[4, 3, 2, 1, 0]]), Negatives(1, expected=True)
    >>> result = rg.evaluate(model, truth=[[1]], train=[[4]], candidates=once, metrics="hit_rate@1")
    >>> round(result["hit_rate@1"], 3)
    0.667
    """

    def __init__(
        self, negatives: Any, /, *, by: By = "uniform", seed: int = 0, expected: bool = False
    ) -> None:
        if not isinstance(by, str) or by not in get_args(By):
            raise ConfigError(f"by is {quoted(by)}. {suggestion(by, get_args(By))}")
        if not isinstance(expected, bool):
            raise ConfigError(f"expected is {quoted(expected)}, and must be True or False.")
        self._pools, n = negatives, None
        if negatives is None or isinstance(negatives, Number):
            self._pools, n = None, whole_number(negatives, "The number of negatives", 1)
        self._sampling = Sampling(n, by, whole_number(seed, "seed", 0), expected)
        if n is None and self._sampling != Sampling():
            raise ConfigError(
                "by, seed and expected are for negatives that are drawn, as in Negatives(100). "
                "Those that are given take none of them."
            )
        if expected and by != "uniform":
            raise ConfigError(
                'The exact mean is over uniform draws alone. Leave out expected, or by="popularity".'
            )

    def __repr__(self) -> str:
        n, by, seed, expected = self._sampling
        if n is None:
            return "Negatives(given)"
        return f"Negatives({n}, " + ("expected=True)" if expected else f"by={by!r}, seed={seed})")


def sampling_of(options: Mapping[str, Any]) -> tuple[Sampling | None, Mapping[str, Any]]:
    """Return the sampling that the options ask for, and the options with what is left to read."""
    negatives = options.get("candidates")
    if not isinstance(negatives, Negatives):
        return None, options
    rest = {name: value for name, value in options.items() if name != "candidates"}
    if negatives._sampling.by == "popularity" and "train" not in options:
        raise ConfigError("Negatives by popularity go by train: pass train (--train FILE).")
    given = {} if negatives._pools is None else {"candidates": negatives._pools}
    return negatives._sampling, rest | given
