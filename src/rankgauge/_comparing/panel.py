"""Where a `Comparison` gets its numbers: several systems' values for the same users.

A comparison never touches a user's value. It asks a `Panel` for a few sums, and does the tests, the
gate and all output from those. `LocalPanel` holds arrays; one on a cluster can aggregate instead.

A panel's users are those whom every system counts, paired by id. Within them, a metric is compared
over those who have a value for it in every system, so that each metric has one set of users.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from rankgauge._metrics.resolve import Column
from rankgauge._score.notes import Note
from rankgauge._score.per_user import Record
from rankgauge._score.significance import Method, Paired
from rankgauge._table import Table


@dataclass(frozen=True)
class Summary:
    """All the numbers behind one table of differences."""

    n_users: int
    n_shared: int  # of them, those whom every system has a list for
    # By (system, key), for each system but the baseline and each per-user key that anyone has.
    pairs: Mapping[tuple[str, str], Paired]
    # By system. Only a whole panel has these three, since they are not true of a subset.
    wholes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # such as coverage
    notes: Mapping[str, Mapping[str, Note]] = field(default_factory=dict)
    n_counted: Mapping[str, int] = field(default_factory=dict)  # users in its own result


class Panel(Protocol):
    @property
    def systems(self) -> tuple[str, ...]:
        """The names, with the baseline first."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """The metrics, on which the systems agree."""

    @property
    def has_history(self) -> bool:
        """Whether `by("history")` would work."""

    def summary(self, method: Method) -> Summary:
        """Add up. It is asked once. Only a test other than "t" needs to look at `method`."""

    def shared(self) -> "Panel":
        """Keep the users whom every system has a list for. It is asked only if there are some."""

    def by(self, segments: Any) -> Mapping[Any, "Panel"]:
        """Split by "history" or labels, without empty segments. See `_segments` for the labels."""

    def worst(self, system: str, column: Column, n: int) -> Table:
        """Return up to `n` users who lost, the largest loss first and equal losses by id.

        The columns are "user", "baseline", "value" and "difference".
        """

    def records(self) -> Mapping[str, Record]:
        """Return each system's per-user values for charts, or nothing if they are not at hand."""
