"""What every reader is given, and what it hands back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol

from rankgauge._core.errors import ConfigError, InputError, counted, quoted, suggestion
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.objects import INDICATOR, Boolean, Fraction, Unreadable
from rankgauge._core.lists import Lists
from rankgauge._core.rules import Reading
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._read.account import FEW, Account, Read

Role = Literal["rankings", "truth", "train", "candidates"]
_FIELDS = ("user", "item", "score", "rank", "grade", "time")

# A batch has a fixed cost, during which it holds the GIL. Streams are held to this many items at a
# time. What is in memory anyway is cut into batches that are `WHOLE` times as large.
BATCH_ITEMS = 1 << 18
WHOLE = 4
BY_ROWS = 'For a score and a label for each candidate, a query to a row, pass groups="rows".'
BY_GROUPS = (
    "For a score and a label to a row, pass the query of each row as groups= (--groups FILE)."
)
Jobs = Iterable[Callable[[], Lists]]


def checked_columns(columns: object) -> dict[str, str]:
    """Check what the `columns` option, or that of a `File`, was given."""
    if not isinstance(columns, Mapping):
        raise ConfigError(
            f'columns is {quoted(columns)}, and must be a dict such as {{"user": "uid", "item": "sku"}}.'
        )
    for key in columns:
        if key not in _FIELDS:
            raise ConfigError(f"columns has the key {quoted(key)}. {suggestion(key, _FIELDS)}")
    return {key: str(name) for key, name in columns.items()}


@dataclass
class RowUsers:
    """Names the users of an input that gives its lists by position."""

    name: str
    given: Ids | None = None  # the `users` option
    first: int = 0  # rows that earlier inputs have taken
    whole: bool = True  # no later input will take any
    limit: tuple[int, str] | None = None  # the rows of the other input by position, and its name
    can_name: bool = False  # the caller could have passed users=
    count: int | None = None  # rows so far; None while the input has shown no sign of having any

    def expect(self, n: int) -> None:
        """Check the number of rows, before reading them if it is known, and after in any case."""
        self.count = self.count or 0
        limit = self._limit()
        if limit is not None and self.whole and n != limit[0]:
            raise InputError(
                f"{self.name} has {counted(n, 'row')} and {limit[1]} has {limit[0]:,}. They pair by "
                "position, so they must be equally long." + self._hint()
            )

    def take(self, n: int) -> Ids:
        start = self.first + (self.count or 0)
        self.count = start + n - self.first
        limit = self._limit()
        if limit is not None and start + n > limit[0]:
            raise InputError(
                f"There are more {self.name} than {limit[1]} ({limit[0]:,}). They pair by position, "
                "so they must be equally long." + self._hint()
            )
        return (
            Ids.of_range(start, start + n) if self.given is None else self.given[start : start + n]
        )

    def _limit(self) -> tuple[int, str] | None:
        return self.limit if self.given is None else (len(self.given), "users")

    def _hint(self) -> str:
        unnamed = self.can_name and self.given is None
        return " To score some of the users, name them with users=." if unnamed else ""


class Keeper(Protocol):
    """Takes columns that no field does, such as the time."""

    def choose(
        self, names: Sequence[str], unused: Sequence[str], sample: Any, context: "ReadContext"
    ) -> Mapping[str, str]:
        """Return the columns to hand on as written, by their key in a chunk."""

    def places(
        self, sample: Sequence[Sequence[str]], named: Mapping[str, int], context: "ReadContext"
    ) -> Mapping[str, int]:
        """Return the places that are settled in a table without a header: those named, or more."""

    def see(self, columns: Mapping[str, Any]) -> None:
        """Look at a chunk, on whichever thread reads it."""


@dataclass
class Grouping:
    """The options that say which rows of scores and labels are one query's, as they were given."""

    groups: Any = None
    sizes: Any = None
    users: Any = None  # the name of each query, where the groups have none
    of_scores: bool = False  # the input is rankings, whose groups are the truth's
    optional: bool = False  # and it may name its own users instead
    of_sizes: bool = False  # the input is the sizes themselves

    def __bool__(self) -> bool:
        return self.of_scores or self.of_sizes or not (self.groups is self.sizes is None)

    @property
    def by_rows(self) -> bool:
        return isinstance(self.groups, str) and self.groups == "rows"


@dataclass
class ReadContext:
    """One input being read: as what, with which columns, and who its rows are."""

    role: Role
    columns: Mapping[str, str] = field(default_factory=dict)
    grades: str | bool | None = None
    own: frozenset[str] = frozenset()  # the keys of `columns` that were given for this table alone
    rows: RowUsers = field(default_factory=lambda: RowUsers("the input"))
    workers: Workers = field(default_factory=lambda: Workers(1))
    words: Mapping[str, float] | None = None  # the grade of each word
    blanks: bool = False  # a blank grade is no judgment, and not an error
    padding: Lookup | None = None
    encoding: str | None = None  # of text that is not Unicode
    reading: Reading = Reading()  # noqa: RUF009 (it is frozen)
    others: frozenset[str] = frozenset()  # the other input's columns, which settle a tie of names
    partition: Mapping[str, str | None] = field(default_factory=dict)  # a file's, from its folders
    keeper: Keeper | None = None
    is_log: bool = False  # a side of a split, which cannot be rankings given by mistake
    grouping: Grouping = field(default_factory=Grouping)
    # Filled while reading: the account, the file, and for each name given for a column why it was
    # not found, or "".
    account: Account = field(default_factory=Account)
    file: str | None = None
    sought: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, role: Role, name: str, options: Mapping[str, Any], **more: Any) -> "ReadContext":
        """Take from checked options what concerns an input in this role."""
        grades = options.get("grades") if role == "truth" else None
        more.setdefault("rows", RowUsers(name))
        words = grades if isinstance(grades, Mapping) else None
        case = options.get("case")
        if role == "truth":
            users = None if case is True else options.get("users")
            more["grouping"] = Grouping(options.get("groups"), options.get("group_sizes"), users)
        return cls(
            role,
            {**options.get("columns", {}), **({"case": case} if isinstance(case, str) else {})},
            True if words else grades,
            words=words,
            blanks=role == "truth" and options.get("blank_grades") == "unjudged",
            padding=options.get("padding"),
            encoding=options.get("encoding"),
            reading=options.get("reading", Reading()),
            **more,
        )

    @property
    def reads_words(self) -> bool:
        """Whether grades are left as they are written, for `grades_of` to read."""
        return bool(self.words) or self.blanks

    @property
    def lacks_items(self) -> bool:
        """Whether each row of a table is an item, and no column names it."""
        return self.columns.get("item") == "" and self.role in ("rankings", "truth")

    def size(self, lists: Lists) -> int:
        """Count what its line counts."""
        if self.account.groups is not None:
            return self.account.groups.n_rows
        return len(lists.items) if self.account.is_long else len(lists)

    def read(self, size: int, by_score: bool = False) -> Read:
        return Counter({(self.role, self.account.line(self.place, self.role, by_score)): size})

    def evidence(self) -> Tallies:
        """Return what the account holds for the notes, once the input is read."""
        account, role = self.account, self.role
        told, tallies = {*self.columns, *account.told}, Tallies.merge([account.tallies])
        if role in ("rankings", "truth"):
            tallies.remark(f"uses {role}", *account.used)
            tallies.remark(f"unused {role}", *account.shape.unused)
        if role == "rankings":
            tallies.add("named score", bool({"score", "rank"} & told))
            if self.rows.count and not account.shape.form.startswith("arrays ("):  # with scores
                tallies.add("rankings by position", 1)
            if "score" in account.shape.fields:
                tallies.remark("score column", account.shape.fields["score"])
        if account.encoding:
            tallies.remark(f"encoding {role}", self.place, account.encoding)
        for name, seen in (
            account.seen.items() if self.grades is None and "grade" not in told else ()
        ):
            # A shard's words merge with the others', so those that are many must stay many.
            words = map(str, range(FEW + 1)) if seen.many else sorted(seen.words.values())
            tallies.remark(f"values {name}", *(word[:60] for word in words))
            signs = {
                "rows": seen.rows,
                "many rows": seen.several,
                "varies": seen.varies,
                "truth free": seen.free,
            }
            for sign, count in signs.items():
                tallies.add(f"{sign}: {name}", int(count))
        return tallies

    @property
    def name(self) -> str:
        """The argument's."""
        return self.rows.name

    @property
    def place(self) -> str:
        """What a bad cell is said to be in."""
        return self.file or self.name

    @property
    def ordered(self) -> bool:
        return self.role == "rankings"

    def refusal(self, error: Unreadable, place: str, in_list: bool = False) -> InputError:
        """Put a bad cell's place in front of what is wrong with it."""
        hint = ""
        if in_list and isinstance(error, Fraction):
            hint = " These look like scores: wrap them in rankgauge.Scores(matrix)."
            hint = (hint if self.ordered else f" {INDICATOR}") + f" {BY_ROWS}"
        if in_list and isinstance(error, Boolean) and self.role == "truth":
            hint = f" {BY_ROWS} {BY_GROUPS}"
        return InputError(f"{place}: {error}{hint}")


class NotGrouped(Exception):
    """A feed has seen early that it must be regrouped."""


@dataclass(frozen=True)
class Feed:
    """Rankings as jobs that each give a batch of users' lists."""

    jobs: Jobs
    # If the jobs assumed that a user's rows lie together, this gives jobs that do not.
    regrouped: Callable[[], Jobs | None] = lambda: None
    needs_gil: bool = False  # making the jobs is most of the work, so threads would only queue

    def then(self, change: Callable[[Lists], Lists]) -> "Feed":
        """Return the feed in which each batch passes through this function."""

        def each(jobs: Jobs) -> Jobs:
            return (partial(lambda job: change(job()), job) for job in jobs)

        def regrouped() -> Jobs | None:
            return None if (jobs := self.regrouped()) is None else each(jobs)

        return Feed(each(self.jobs), regrouped, self.needs_gil)


def ready(batches: Iterable[Lists]) -> Jobs:
    """Make jobs of batches that are read as they are drawn."""
    return (partial(lambda lists: lists, lists) for lists in batches)
