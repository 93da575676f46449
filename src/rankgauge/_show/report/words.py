"""The report's wording: queries or users, names, lists and shares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rankgauge._core.errors import printable
from rankgauge._show.report.anonymous import without_example, without_ids

MARK = "\x02"  # no name can hold it, once its control codes are written out
_QUOTED = r'"[^"]*"'
# Not as part of an option, a flag or a file's name.
_USER = r"(?<![\w=/.-])(?P<noun>[Uu]sers?)(?P<who> whom?\b)?(?![\w=/-]|\.\w)"
# In how an input was read.
_BY_POSITION = re.compile(r"LETOR|; labels of [\d,]+ user")
_OF_SEARCH = re.compile(r"TREC|^Embeddings\(|\buser=_?(?i:q_?id|q\b|query|question|topic)")
_SENTENCE_END = re.compile(r'(?<=[\w)"%])\. (?=[A-Z]|\w+=)')


@dataclass(frozen=True)
class Words:
    queries: bool = False
    ids: bool = True
    cases: bool = False
    positions: bool = False  # an item's id is its place in its query, and means nothing in another
    names: Sequence[str] = ()  # of systems and metrics, which stay as they are in any sentence

    @classmethod
    def of(cls, inputs: Mapping[str, str], ids: bool, cases: bool, names: Sequence[str]) -> "Words":
        """Speak of queries where the form or the columns of an input are those of search."""
        read = [line.partition(": ")[2] for line in inputs.values()]
        positions = any(map(_BY_POSITION.search, read))
        queries = not cases and (positions or any(map(_OF_SEARCH.search, read)))
        return cls(queries, ids, cases, positions, names)

    @property
    def user(self) -> str:
        return "query" if self.queries else "user"

    @property
    def users(self) -> str:
        return "queries" if self.queries else "users"

    @property
    def unit(self) -> str:
        """What has one list."""
        return "case" if self.cases else self.user

    @property
    def units(self) -> str:
        return "cases" if self.cases else self.users

    def count(self, n: int) -> str:
        return f"{n:,} {self.user if n == 1 else self.users}"

    def count_units(self, n: float) -> str:
        return f"{n:,.0f} {self.unit if round(n) == 1 else self.units}"

    def say(self, sentence: str) -> str:
        """Reword a sentence that was written for every output, in which a query is a user."""
        if not self.queries:
            return sentence

        def swap(found: re.Match[str]) -> str:
            if not (noun := found["noun"]):
                return found[0]
            word = self.users if noun.endswith("s") else self.user
            return (word.capitalize() if noun[0] == "U" else word) + " that" * bool(found["who"])

        names = (printable(name) for name in self.names if "user" in name.lower())
        kept = [rf"(?<!\w){re.escape(name)}(?!\w)" for name in sorted(names, key=len, reverse=True)]
        return re.sub("|".join([_QUOTED, *kept, _USER]), swap, sentence)

    def note(self, message: str) -> str:
        """Reword a note, and take out what it quotes of the data if the page is to hold no ids."""
        return self.say(message if self.ids else without_ids(message))

    def gist(self, message: str, n: int = 1) -> str:
        """Return a note's first `n` sentences, without its example."""
        sentences = _SENTENCE_END.split(self.note(without_example(message)), maxsplit=n)
        return ". ".join(sentences[:n]) + "." * (len(sentences) > n)


def bold(name: str) -> str:
    """Mark a system's name in a sentence, since "old" or "popular" would read as a word of it."""
    return f"{MARK}{printable(name)}{MARK}"


def cut(text: str, size: int = 120) -> str:
    """Bound an id or a title, which may be a whole passage."""
    return text if len(text) <= size else f"{text[: size - 21]}…{text[-20:]}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Write "a, b and c", or "a, b and 7 more"."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def share(part: float, whole: float) -> str:
    """Write a percentage that is 0% only for none, and 100% only for all."""
    value = part / whole if whole else 0.0
    if abs(value) < 0.005:
        return "<1%" if value > 1e-9 else "0%"
    return ">99%" if 0.995 <= value < 1 - 1e-9 else f"{value:,.0%}"
