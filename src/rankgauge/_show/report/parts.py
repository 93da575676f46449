"""The pieces that a page is built of. All text here is unescaped."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rankgauge._show.report.charts import Lines
from rankgauge._show.report.material import Person
from rankgauge._show.report.words import Words


class Stroke(NamedTuple):
    """A piece of a small picture in a table's row, placed in percent of the cell's width."""

    kind: str  # its class: "zero", "dot", "thick", "thin", or "bar" and a colour
    start: float
    end: float


@dataclass(frozen=True)
class Axis:
    """The scale that the pictures in some rows share."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float]) -> "Axis":
        finite = [x for x in values if math.isfinite(x)] or [0.0]
        room = (max(finite) - min(finite)) * 0.04 or 1.0
        return cls(min(finite) - room, max(finite) + room)

    def stroke(self, kind: str, *values: float) -> Stroke:
        places = [min(max((x - self.low) / (self.high - self.low), 0), 1) * 100 for x in values]
        return Stroke(kind, min(places), max(places))


@dataclass(frozen=True)
class Cell:
    text: str = ""
    kind: str = ""  # classes
    strokes: Sequence[Stroke] = ()
    tip: str = ""
    system: str | None = None  # whose colour the cell takes


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Rows:
    title: str
    rows: Sequence[Row]


@dataclass(frozen=True)
class Listing:
    """A table. On a narrow screen each row becomes a block, in which every cell has its heading."""

    header: Sequence[str]
    # By column: "l" for a name, "t" for prose, "r" for a number, "w" for one with its interval,
    # "v" for a verdict, "s" for a share and "p" for a picture.
    align: str
    groups: Sequence[Rows]
    legend: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Gallery:
    charts: Sequence[Lines]


@dataclass(frozen=True)
class People:
    """Users whose rows open to their lists."""

    people: Sequence[Person]
    systems: Sequence[str]  # one, or the baseline and then the one to set against it first
    higher_is_better: bool
    metric: str
    seeds: bool


@dataclass(frozen=True)
class Remark:
    text: str
    warns: bool = False


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Block"]
    is_open: bool = False
    aside: str = ""


Block = Listing | Gallery | People | Remark | Fold


@dataclass(frozen=True)
class Section:
    title: str
    question: str
    text: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


@dataclass(frozen=True)
class Answer:
    """The first screen."""

    headline: str
    sentences: Sequence[str]
    beside: Listing | None = None
    gate: Sequence[str] = ()
    gate_failed: bool = False


@dataclass(frozen=True)
class Body:
    title: str
    facts: Sequence[str]  # under the title
    words: Words
    answer: Answer
    warnings: Sequence[str]
    sections: Sequence[Section]
