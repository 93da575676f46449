"""What is shown, apart from the format that it is written in. All text here is unescaped."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.notes import Note
from rankgauge._score.significance import Difference, Method, Pair, difference_between
from rankgauge._show.gate import Gate
from rankgauge._show.text import head_count

MARKS = {"better": " (+)", "worse": " (-)"}


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # "l" or "r" for each column, "v" for verdicts and "m" for means with MARKS
    title: str = ""  # shown on paper only
    bold: Collection[tuple[int, int]] = ()  # (row, column)
    legend: str = ""


@dataclass(frozen=True)
class Document:
    """Tables, with sentences before and after them, and then the notes."""

    grids: Sequence[Grid]
    lead: Sequence[str] = ()
    remarks: Sequence[str] = ()
    notes: Sequence[Note] = ()
    overview: Sequence[Grid] = ()  # before the tables, in Markdown
    paper: Sequence[Grid] = ()  # in place of them all, in LaTeX
    inputs: Sequence[str] = ()  # how each was read; last, and not in a terminal


@dataclass(frozen=True)
class Scope:
    """The differences among one group of users."""

    label: str  # with "{n}" or "{users}" for their number, which may differ by metric
    name: str  # of a segment, which is the user's text and so no template
    n_users: int
    differences: Mapping[tuple[str, str], Difference]  # against the baseline
    wholes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    n_tests: int = 0  # that the correction covers
    n_cases: int | None = None
    n_valued: Mapping[str, int] = field(default_factory=dict)  # by key: cases if any, or else users

    def label_for(self, n: int, key: str = "") -> str:
        """Name the group, of whom `n` users have a value of the metric `key`."""
        n_cases = None if self.n_cases is None else self.n_valued.get(key, self.n_cases)
        users = head_count(n, n_cases)
        label = self.label.format(n=f"{n:,}" if n_cases is None else users, users=users)
        if n < self.n_users or n_cases != self.n_cases:
            label = label.removeprefix("all ") + " with a value"
        return f"{self.name}: {label}" if self.name else label


@dataclass(frozen=True)
class Findings:
    """A comparison, as plain data."""

    systems: Sequence[str]
    columns: Sequence[MetricDefinition]
    method: Method
    scopes: Sequence[Scope]  # everyone, and then those whom all systems serve if that is fewer
    segments: Sequence[Scope] = ()
    notes: Sequence[Note] = ()
    gate: Gate | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    # A report has these two always, and other outputs with pairs="all". They are over all users and
    # corrected over all pairs, so with pairs="baseline" they can be more cautious than `scopes`.
    pairs: Mapping[Pair, Difference] = field(default_factory=dict)  # each pair one way round
    leaders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by key, the best first
    seeds: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)  # their means
    conditions: Mapping[str, Note] = field(default_factory=dict)  # they can overturn a verdict
    uneven: Sequence[str] = ()  # keys without a cutoff, where the lists differ in depth

    def between(self, a: str, b: str, key: str) -> Difference:
        """Return b minus a, from `pairs`."""
        return difference_between(self.pairs, a, b, key)

    def ranking(self, column: MetricDefinition) -> dict[str, float]:
        """Return the systems' means over all users, the best first."""
        baseline, *others = self.systems
        ones = [self.scopes[0].differences[name, column.key] for name in others]
        means = {baseline: ones[0].baseline_mean} | {one.system: one.mean for one in ones}
        return dict(sorted(means.items(), key=lambda one: one[1], reverse=column.higher_is_better))

    @property
    def distinct_scopes(self) -> list[Scope]:
        """The scopes without repeats: a metric of lists leaves out unserved users in the first too."""
        scopes = list(self.scopes[:1])
        for scope in self.scopes[1:]:
            keys = {key for key, n in scope.n_valued.items() if n < scopes[0].n_valued[key]}
            fewer = {at: x for at, x in scope.differences.items() if x.metric in keys}
            scopes.append(replace(scope, differences=fewer))
        return scopes
