"""What a metric is. Its signature is its schema, and its docstring is its reference."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import FunctionType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._core.types import Floats

MAX_CUTOFF = 2**62
ENDS_TOO = "ends too"  # after the bounds of a parameter: it may equal them

Data = Literal["train", "catalog", "features", "categories"]


@dataclass(frozen=True)
class Needs:
    """What a formula must be given. Whatever none of them needs is never worked out."""

    data: tuple[Data, ...] = ()
    depth: Literal["cutoff", "every score"] = "cutoff"
    reads_lists: bool = False  # every listed item, and not only where the truth's items stand
    reads_judged: bool = False  # it may be above 0 for a user with nothing relevant
    per_user: bool = True  # if not, it is a function of an Exposure
    # It describes a list: a user without truth has a value, and one without a list has none.
    scores_users_without_truth: bool = False


def of_lists(*data: Data, per_user: bool = True) -> Needs:
    return Needs(data, reads_lists=True, per_user=per_user, scores_users_without_truth=True)


class Share(NamedTuple):
    """A value per user as part over whole. A metric that returns one can be pooled."""

    part: Floats
    whole: NDArray[Any]


def ratio(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    """Divide, with 0 where there is nothing to divide by."""
    where = np.count_nonzero(whole) == whole.size or whole != 0  # a mask is several times slower
    quotient: Floats = np.divide(part, whole, out=np.zeros(len(part)), where=where)
    return quotient


@dataclass(frozen=True)
class Metric:
    """A formula with a name. Pass it in `metrics` as it is, or cut with `at(k)`."""

    name: str
    formula: Callable[..., Any] = field(repr=False)
    higher_is_better: bool = True
    custom: bool = field(default=False, repr=False)
    averages_ties: bool = field(default=False, repr=False)
    needs: Needs = field(default=Needs(), repr=False)
    k: int | None = None
    # A perfect list has 1, so no_relevant="one" applies.
    is_share: bool = field(default=True, repr=False)
    # It is highest with the best items first in each tie, and lowest with them last.
    rewards_hits: bool = field(default=True, repr=False)
    # It is NaN for a user without a hit, who is then not in its mean.
    is_partial: bool = field(default=False, repr=False)

    def at(self, k: int) -> "Metric":
        """Return this metric cut at rank `k`. Its key in a result is "name@k"."""
        return replace(self, k=cutoff(k))

    def __str__(self) -> str:
        return self.name if self.k is None else f"{self.name}@{self.k}"

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        if self.custom:
            return {}
        found = inspect.signature(self.formula).parameters
        return {name: p for name, p in found.items() if p.kind is p.KEYWORD_ONLY}

    @property
    def poolable(self) -> bool:
        return not self.custom and self.formula.__annotations__["return"] is Share


def builtin(name: str, **traits: Any) -> Callable[[Callable[..., Any]], Metric]:
    """Declare one of our metrics. `traits` are the other fields of `Metric`."""
    return lambda formula: Metric(name, _picklable(formula), **traits)


def metric(
    name: str, /, *, higher_is_better: bool = True
) -> Callable[[Callable[..., Any]], Metric]:
    """Make a metric of a function `f(batch, k)` that returns one float per user.

    `batch` is a `Batch`, and `k` is None for a metric without a cutoff. Nothing is registered: pass
    the metric itself in `metrics`, or `metric.at(10)` for a cutoff.

    >>> import rankgauge as rg
    >>> @rg.metric("strong_hits")
    ... def strong_hits(batch, k):
    ...     top = batch.hits.top(k)
    ...     return top.where(top.grade >= 2).sum()
    >>> dict(rg.evaluate([["a", "b"]], truth=[{"a": 1, "b": 3}], metrics=strong_hits.at(2)))
    {'strong_hits@2': 1.0}
    """
    if not isinstance(name, str) or not re.fullmatch(r"[^@:]+", name):
        raise ConfigError(
            f'A metric needs a name without "@" or ":", as in @rg.metric("mine"): {quoted(name)}.'
        )
    traits: dict[str, Any] = {"custom": True, "needs": Needs(reads_lists=True)}
    return lambda formula: Metric(name, _picklable(formula), bool(higher_is_better), **traits)


def cutoff(k: Any) -> int:
    """Check a cutoff."""
    whole = isinstance(k, int | np.integer) or (isinstance(k, float | np.floating) and k % 1 == 0)
    if isinstance(k, int | float | np.number) and k <= 0:
        raise ConfigError("ranking position k should be positive")
    if not whole or isinstance(k, bool):
        raise ConfigError(f"k is not a whole number: {quoted(k)}.")
    return min(int(k), MAX_CUTOFF)


def _picklable(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Pickle finds a function by its name, which the decorator gives to the Metric around it."""
    if isinstance(formula, FunctionType) and not hasattr(formula, "formula"):
        formula.__qualname__ += ".formula"
        formula.formula = formula  # type: ignore[attr-defined]  # if the name stays the function's
    return formula
