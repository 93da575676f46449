"""How an input was read, and what the reader saw that could make that reading wrong.

Readers gather evidence here, in tallies that merge over batches and shards.
`_score/doubts.py` judges it.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rankgauge._core.cases import Kinds
from rankgauge._core.errors import counted, printable
from rankgauge._core.groups import Groups
from rankgauge._core.tallies import Tallies

FEW = 7  # distinct values of a label: the grades 0 to 5, and a blank
_SHOWN = 12  # names in a line
_LOCK = threading.Lock()  # chunks are read on several threads


@dataclass(frozen=True)
class Shape:
    """What kind of input it is and, if it has columns, which of them hold what."""

    form: str
    fields: Mapping[str, str] = field(default_factory=dict)  # "user" -> "user_id"
    unused: tuple[str, ...] = ()
    by_score: bool = False  # the score decides the order even beside a rank, as in a TREC run

    @property
    def lacks_items(self) -> bool:
        """Whether each row is an item. Readers then take the user's column for the items too."""
        return "item" in self.fields and self.fields["item"] == self.fields.get("user")


class Line(NamedTuple):
    """A line of `Result.inputs`, but for the count that stands between its two halves."""

    before: str
    noun: str
    after: str = ""

    def of(self, count: int) -> str:
        return printable(f"{self.before}{counted(count, self.noun)}{self.after}")


Read = Counter[tuple[str, Line]]  # by role. It adds up over batches, updates and shards


def lines_of(read: Read) -> dict[str, str]:
    """Return a line for each role, the rankings first."""
    lines: dict[str, list[str]] = {}
    for (role, line), count in sorted(read.items(), key=lambda one: one[0][0] != "rankings"):
        lines.setdefault(role, []).append(line.of(count))
    return {role: one_line(several) for role, several in lines.items()}


def one_line(lines: Iterable[str]) -> str:
    """Join the lines of an input that came in several parts."""
    distinct = list(dict.fromkeys(lines))
    return " | ".join(distinct[:3]) + f" | and {len(distinct) - 3:,} more" * (len(distinct) > 3)


@dataclass
class Seen:
    """The values of a truth's unused column, for as long as they are few."""

    words: dict[Any, str] = field(default_factory=dict)  # as written, by whatever tells them apart
    rows: int = 0
    several: bool = False  # some user has more than one row
    varies: bool = False  # within a user
    free: bool = False  # one item has two values, so it does not describe items

    @property
    def many(self) -> bool:
        return len(self.words) > FEW

    def add_user(self, words: list[str]) -> None:
        self.words |= {word: word for word in words}
        self.rows += len(words)
        self.several |= len(words) > 1
        self.varies |= len(set(words)) > 1


@dataclass
class Account:
    shape: Shape = Shape("")
    is_long: bool = False  # it has a row for each user and item
    valued: bool = False  # its lists hold numbers of their own, as {item: score} does
    told: Mapping[str, str] = field(default_factory=dict)  # the columns named for this file alone
    encoding: str | None = None  # a guess, where the text is not Unicode
    kinds: Kinds | None = None  # of its ids, if it has a column of cases
    groups: Groups | None = None  # of a truth whose items are positions
    index: Any = None  # of its labels, if they are a pandas column
    labels: Any = None  # of a table without items, in the order of its groups
    whole_grades: bool = False  # its labels' type has no fractions
    many_grades: bool = False  # its labels look like scores
    is_ranked: bool = False  # it is a table of our own ranked lists, read as sets
    said: str = ""  # how scores or labels were dealt into queries
    altered: str = ""  # what was done to the lists, on request
    seen: dict[str, Seen] = field(default_factory=dict)
    tallies: Tallies = field(default_factory=Tallies)

    def see(self, name: str) -> Seen:
        return self.seen.setdefault(name, Seen())

    def assume(self, *sentences: str) -> None:
        with _LOCK:
            self.tallies.remark("assumed", *sentences)

    def doubt(self, code: str, sentence: str) -> None:
        """Warn under a note's code. One example of each is enough."""
        with _LOCK:
            self.tallies.remarks.setdefault(f"doubt {code}", (sentence,))

    def with_fields(self, fields: Mapping[str, str], names: Iterable[str]) -> None:
        """Add what was read inside the lists, from the fields of their records."""
        with _LOCK:
            shape, own = self.shape, {f: n for f, n in fields.items() if f != "user"}
            unused = dict.fromkeys([*shape.unused, *(n for n in names if n not in own.values())])
            inside = {f"{field} in a record": name for field, name in own.items()}
            self.shape = Shape(shape.form, {**shape.fields, **inside}, tuple(unused))

    def with_list(self, name: str) -> None:
        """Add the field of each user's response that holds the list."""
        with _LOCK:
            self.shape = replace(self.shape, fields={"item": name, **self.shape.fields})

    @property
    def used(self) -> list[str]:
        return list(self.shape.fields.values())

    def line(self, place: str, role: str, by_score: bool = False) -> Line:
        shape = self.shape
        named = [f for f in ("user", "case", "item", "grade") if f in shape.fields]
        said = [f"{f}={shape.fields[f]}" for f in named]
        said += [f"{f}={name}" for f, name in shape.fields.items() if f.endswith(" in a record")]
        if shape.lacks_items:
            said[named.index("item")] = "each row an item"
        if self.said:
            said += [f"score={shape.fields['score']}"] if "score" in shape.fields else []
            said.append(self.said)
        elif role == "rankings":
            said.append(f"order={self._order(by_score or shape.by_score)}")
        elif role == "truth" and not any(field.startswith("grade") for field in shape.fields):
            said.append("grades as given" if self.valued else "every item relevant")
        after = f"; {', '.join(said)}" if said else ""
        after += f"; {self.altered}" if self.altered else ""
        if unused := [name or '""' for name in shape.unused]:
            more = f" and {len(unused) - _SHOWN:,} more" * (len(unused) > _SHOWN)
            after += f"; not used: {', '.join(unused[:_SHOWN])}{more}"
        form = shape.form + (f" in {self.encoding}" if self.encoding else "")
        return Line(f"{place}: {form}, ", "row" if self.is_long else "list", after)

    def _order(self, by_score: bool) -> str:
        fields = self.shape.fields
        if not self.is_long:
            return "by score, falling" if self.valued else "as listed"
        if "score" in fields and (by_score or "rank" not in fields):
            return f"{fields['score']}, falling"
        return f"{fields['rank']}, rising" if "rank" in fields else "by row"
