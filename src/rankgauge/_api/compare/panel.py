"""Where a `Comparison` gets its numbers: several systems' values for the same users.

A comparison never touches a user's value. It asks a `Panel` for a few sums, and does the tests, the
gate and all output from those. `LocalPanel` holds arrays; one on a cluster can aggregate instead.

A panel's users are those whom every system counts, paired by id. Within them, a metric is compared
over those who have a value for it in every system, so that each metric has one set of users.
With cases, those are paired, and each user's are added up for a test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from rankgauge._api.table import Table
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.significance import Method, Pair
from rankgauge._score.totals import Moments
from rankgauge._show.gate import Lost

Runs = Mapping[str, Sequence[PerUser]]  # by system, one for each seed


@dataclass(frozen=True)
class Summary:
    """All the numbers behind one table of differences."""

    n_users: int
    n_shared: int  # of them, or of the cases, those that every system has a list for
    pairs: Mapping[Pair, Moments]  # those that the method tests, where anyone has a value
    # By system. Only a whole panel has these, since they are not true of a subset.
    wholes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # such as coverage
    notes: Mapping[str, Mapping[str, Note]] = field(default_factory=dict)
    n_counted: Mapping[str, int] = field(default_factory=dict)  # users in its own result
    p_values: Mapping[Pair, float] | None = None  # of a test other than "t"
    inputs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by system, then role
    n_lists: Mapping[str, int] = field(default_factory=dict)  # as n_counted, but of cases if any
    lost: Mapping[str, Lost] = field(default_factory=dict)
    # A subset has these too.
    n_cases: int | None = None
    conditions: Mapping[str, Note] = field(default_factory=dict)  # in which the systems differ
    seeds: Mapping[str, Mapping[str, list[float]]] = field(default_factory=dict)  # means, by key

    @property
    def n_paired(self) -> int:
        return self.n_users if self.n_cases is None else self.n_cases


class Panel(Protocol):
    @property
    def systems(self) -> tuple[str, ...]:
        """The names, with the baseline first."""

    @property
    def columns(self) -> tuple[MetricDefinition, ...]:
        """The metrics, on which the systems agree."""

    @property
    def has_history(self) -> bool:
        """Whether `by("history")` would work."""

    def summary(self, method: Method) -> Summary:
        """Add up the pairs that `method` tests. It is asked once for each method."""

    def shared(self) -> "Panel":
        """Keep the users whom every system has a list for. It is asked only if there are some."""

    def by(self, segments: Any) -> Mapping[Any, "Panel"]:
        """Split by "history" or labels, without empty segments. The labels are `Result.by`'s."""

    def worst(self, system: str, column: MetricDefinition, n: int) -> Table:
        """Return up to `n` users who lost, the largest loss first and equal losses by id.

        The columns are "user", "case" if there are cases, "baseline", "value" and "difference".
        """

    def by_system(self) -> Mapping[str, PerUser]:
        """Return each system's per-user values for charts, or nothing if they are not at hand.

        Those of a system with seeds are means, and say nothing of its lists.
        """

    def runs(self) -> Runs:
        """Return the same with each seed's own record. A system without seeds has one."""
