"""Which column of a table holds what."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from rankgauge._core.errors import InputError, printable, quoted
from rankgauge._read.context import ReadContext, Role
from rankgauge._read.paths import stem_of
from rankgauge._read.tables.cells import word
from rankgauge._read.tables.column_names import (
    Kind,
    fit,
    is_index,
    is_usual,
    may_be_items,
    may_rival_items,
    names_a_judgment,
    names_a_number,
    names_negatives,
    plain,
)

SWAPPED = "Are rankings and truth swapped?"
KEEPS_ORDER = "A list keeps its order: sort it first, or give a row to each user and item."
STAND_IN = "(none)"  # a column's name, for the user or item that an input does not have


@dataclass(frozen=True)
class Picked:
    """The column for each field that is read, a rating-like one that is not, and any guesses."""

    fields: dict[str, str]
    unused: str | None = None
    guesses: tuple[str, ...] = ()


def pick_columns(
    names: Sequence[str],
    context: ReadContext,
    table: str,
    lists: Sequence[str] = (),
    text: Sequence[str] = (),
    *,
    sample: Callable[[str], Iterable[Any]] = lambda _: (),
    in_file: bool = False,
) -> Picked:
    """Choose columns by name.

    `table` names the input in errors. `lists` are its list columns, and `text` the columns that
    are known not to hold numbers. `sample` gives a column's first cells, in which the words of
    `grades=` are looked for. An empty name in `context.columns` says that there is no such column.
    """
    picker = _Picker(names, context, table, lists, text, in_file)
    picker.pick_ids()
    places = [str(picker.names.index(name) + 1) for name in picker.fields.values()]
    seek(context, table, names, places)
    if context.role == "rankings":
        picker.pick_order()
    elif context.role == "truth":
        picker.pick_grade(sample)
    return Picked(picker.fields, picker.unused, tuple(picker.guesses))


def fields_of(role: Role) -> tuple[str, ...]:
    """The fields that are read from a table in this role."""
    more = {"rankings": ("case", "score", "rank"), "truth": ("case", "grade")}
    return "user", "item", *more.get(role, ())


def named_columns(context: ReadContext) -> dict[str, str]:
    """The column that was named for each field. `grades=` names one too, unless a `File` does."""
    named = dict(context.columns)
    if isinstance(context.grades, str) and "grade" not in context.own:
        named["grade"] = context.grades
    return named


def seek(
    context: ReadContext, table: str, names: Sequence[str], places: Sequence[str] = ()
) -> None:
    """Record whether a table has the columns that were named as the user and the item."""
    for field in ("user", "item"):
        if name := context.columns.get(field):
            if name in places or matching(names, name):
                context.sought[name] = ""
            else:
                context.sought.setdefault(name, f"{table} has {_listed(names)}")


def unfound(columns: Mapping[str, str], sought: Sequence[Mapping[str, str]]) -> str | None:
    """Say which name for the user or the item was sought in some tables and found in none."""
    for field in ("user", "item"):
        name = str(columns.get(field, ""))
        faults = [one[name] for one in sought if name in one]
        if faults and all(faults):
            return (
                f"No table has the column {quoted(name)}, which was named as the {field}: "
                f"{'; '.join(dict.fromkeys(faults))}. Correct the name, or leave it out."
            )
    return None


def flag(field: str, name: str = "NAME") -> str:
    """The option that names a column, in Python and in the command, ready to be pasted."""
    pair = printable(f"{field}={name[:60]}")
    pair = f'"{pair}"' if " " in pair else pair
    return f"--column {pair} ({_keyword(field, name)})"


def _keyword(field: str, name: str = "NAME") -> str:
    return f'columns={{"{field}": {quoted(name)}}}'


class _Picker:
    def __init__(
        self,
        names: Sequence[str],
        context: ReadContext,
        table: str,
        lists: Sequence[str],
        text: Sequence[str],
        in_file: bool,
    ) -> None:
        self.names, self.context, self.table = list(names), context, table
        self.lists, self.text, self.in_file = lists, text, in_file
        self.flag = flag if in_file else _keyword
        self.fields: dict[str, str] = {}
        self.unused: str | None = None
        self.guesses: list[str] = []
        self.given = named_columns(context)

    def pick_ids(self) -> None:
        # Named columns are set aside first, so that no other field takes one by its usual name.
        for field in fields_of(self.context.role):
            if self.given.get(field):
                self._take_named(field)
        if self.context.role == "candidates" and self.given.get("case"):
            self._take("case", matching(self._free(), self.given["case"]))
        if self.context.lacks_items:
            return self._pick_user_alone()
        if "item" not in self.fields:
            self._take("item", self._items())
            self._check_only_list()
        if "user" not in self.fields and self.given.get("user") != "":
            self._take("user", self._users())
        for field in ("item", "user"):
            by_position = field == "user" and self._has_lists() and "case" not in self.fields
            if field not in self.fields and not by_position:
                raise self._cannot_tell(field)
        for field in ("user", "item"):
            self._check_fallback(field)
        others = [name for name in self._free() if name not in self.lists]
        if "user" not in self.fields and others and "user" not in self.given:
            self._guess(
                f"has no user column, so its rows are users 0, 1, ...; see {self.flag('user')}"
            )

    def _pick_user_alone(self) -> None:
        if "user" not in self.fields:
            self._take("user", self._users())
        if "user" not in self.fields:
            raise self._cannot_tell("user")
        self._check_fallback("user")
        self.fields["item"] = self.fields["user"]

    def pick_order(self) -> None:
        for field in ("score", "rank"):
            if field not in self.given:
                self._take(field, self._numbers(field))
            elif self.given[field] and self._has_lists():
                name = quoted(self.given[field])
                self.guesses.append(f"{self.table} is not ranked by {name}. {KEEPS_ORDER}")
            elif self.given[field] and field not in self.fields:
                raise self._missing(field)
        score = self.fields.get("score")
        if score and not ("score" in self.given or "rank" in self.fields or self._has_lists()):
            self._check_only_score(score)
        if score is not None and fit(score, "distance") and "rank" not in self.fields:
            self._guess(
                f"is ranked by {quoted(score)}, highest first. For the nearest first, "
                f"use {self.flag('rank', score)} instead"
            )
        said_none = "score" in self.given or "rank" in self.given
        if not (score is not None or "rank" in self.fields or said_none or self._has_lists()):
            self._order_without_score()

    def pick_grade(self, sample: Callable[[str], Iterable[Any]]) -> None:
        named = self.given.get("grade")
        if "grade" in self.fields or named == "" or (named and "." in named and self._has_lists()):
            return
        grades = self._numbers("grade")
        scores = [name for name in self._numbers("score") if plain(name) in ("score", "scores")]
        if self._has_lists() and any(fit(name, "ranked") for name in self._free()):
            scores = []  # they belong to the retrieved list of the same row
        ranks, ratings = self._numbers("rank"), self._numbers("rating")
        if self.context.lacks_items and not self.context.words:
            # Every row is listed, so only a label can tell them apart. A score is the rankings'.
            judgments = [name for name in self._alike() if names_a_judgment(name)]
            self._take("grade", grades or judgments or ratings)
            if "grade" not in self.fields:
                raise self._cannot_tell("grade")
            return
        if ranks and not grades and self.context.grades is None:
            self._check_not_rankings(ranks[0], scores, ratings)
        self._take("grade", grades or ([] if self.context.words else scores))
        if "grade" in self.fields:
            return
        judgments = [name for name in self._alike() if names_a_judgment(name)]
        if self.context.grades is not True:
            self.unused = next(chain(ratings, judgments), None)
        elif words := self.context.words:
            holders = [name for name in self._alike() if _holds(sample(name), words)]
            self._take("grade", holders or judgments or ratings)
            if "grade" not in self.fields and not self._has_lists():
                raise self._cannot_tell("grade")
        elif len(ratings) == 1:
            self._take("grade", ratings)
        elif not self._has_lists():  # their cells may hold grades of their own
            raise self._cannot_tell("grade", ratings)

    def _take_named(self, field: str) -> None:
        name = self.given[field]
        found = matching(self.names, name)
        own = field in self.context.own
        # A position that was given for all tables is meant for those without a header, unless
        # the column there has no name to go by.
        position = {str(i + 1): n for i, n in enumerate(self.names)}.get(name)
        if not found and position is not None and (own or not is_usual(position)):
            found = [position]
        if not found and field == "item" and (holder := self._holder_of(name)):
            found = [holder]
        # The name may be that of a field of the lists' records.
        is_path = "." in name and field in ("item", "grade")
        may_be_inner = (field in ("score", "rank") or is_path) and bool(self.lists)
        head = name.partition(".")[0] + "."
        own |= "." in name and any(other.startswith(head) for other in self.names)
        if not found and (own or field not in ("user", "item")) and not may_be_inner:
            raise self._missing(field)
        if found and found[0] in self.fields.values():
            raise InputError(
                f"{self.table}: the column {quoted(found[0])} is named for two things. "
                f"Name another with {self.flag(field)}."
            )
        self._take(field, found)

    def _holder_of(self, path: str) -> str | None:
        """The list that a path leads into, unless that is the other input in the same table."""
        holder = stem_of(path, self.lists)
        if holder is None or self.context.role != "truth" or fit(holder, "wanted"):
            return holder
        sided = (
            n for n in self.names if n in self.lists or may_be_items(n) or fit(n, "wanted") == 2
        )
        return None if fit(holder, "ranked") or any(fit(n, "wanted") for n in sided) else holder

    def _take(self, field: str, fits: Sequence[str]) -> None:
        if len(fits) > 1 and field in ("user", "item"):  # the name that the other input has too
            fits = [name for name in fits if name in self.context.others] or fits
        if len(fits) > 1:
            raise self._cannot_tell(field, fits)
        if fits:
            self.fields[field] = fits[0]

    def _items(self) -> list[str]:
        role, free = self.context.role, self._free()
        if self.context.name == "negatives" and (negatives := [*filter(names_negatives, free)]):
            return negatives  # which often stand beside each user's relevant item
        ours: Kind = "ranked" if role in ("rankings", "candidates") else "wanted"
        theirs: Kind = "wanted" if ours == "ranked" else "ranked"
        lists = [n for n in free if n in self.lists and (may_be_items(n) or not names_a_number(n))]
        named = _best(free, lambda name: fit(name, "item"))
        sided = [n for n in free if fit(n, ours) == 2 or (fit(n, ours) and n in lists)]
        sided = [n for n in sided if n in lists] or sided
        loose = [n for n in free if may_be_items(n)]
        if role == "rankings":
            ours_loose = [n for n in loose if fit(n, "ranked")]
        else:
            ours_loose = [n for n in loose if not fit(n, "ranked")]
        neutral = [n for n in lists if not fit(n, theirs)]
        found = prefer_ids(sided) or named or ours_loose or prefer_ids(neutral)
        if found:
            return found
        # A Kaggle solution has the header of its submission, so these two names take no side.
        either = [n for n in loose if plain(n).startswith(("prediction", "predicted", "label"))]
        wrong = [n for n in free if fit(n, theirs) == 2 or (fit(n, theirs) and n in lists + loose)]
        if wrong and not either and role in ("rankings", "truth"):
            raise self._swapped(f"its items in {quoted(wrong[0])}", self.flag("item", wrong[0]))
        return either or wrong

    def _check_only_list(self) -> None:
        """A list whose name takes no side must not serve as both rankings and truth by default."""
        item, role = self.fields.get("item", ""), self.context.role
        if role not in ("rankings", "truth") or not self._has_lists():
            return
        if fit(item, "ranked") or fit(item, "wanted") or may_be_items(item):
            return
        ours: Kind = "ranked" if role == "rankings" else "wanted"
        theirs: Kind = "wanted" if role == "rankings" else "ranked"
        rivals = [
            name
            for name in self._free()
            if not fit(name, theirs)
            and (
                may_rival_items(name, name in self.lists)
                or (fit(name, ours) and may_be_items(name) and not names_a_number(name))
            )
        ]
        if rivals:
            each = (
                ", or name each: rankgauge.File(path, columns=...), --rankings-column"
                * self.in_file
            )
            raise InputError(
                f"{self.table}: cannot tell whether {quoted(item)} or {quoted(rivals[0])} holds "
                f"the {role}. Its columns are {_listed(self.names)}. If it is both rankings and "
                f'truth, rename the two to "retrieved_ids" and "relevant_ids"{each}. If not, add '
                f"{self.flag('item', item)}."
            )

    def _users(self) -> list[str]:
        free = [name for name in self._free() if name not in self.lists]
        users = _best(free, lambda name: fit(name, "user"))
        if any(plain(name).startswith(("q", "topic")) for name in users):
            return users  # the query's id, beside its text
        queries = [name for name in free if fit(name, "query")]
        if users:
            return users + queries
        ids = [name for name in free if plain(name) == "id"]
        if self._has_lists():
            # One row to a user: "id" is the user's, and so is the only other column.
            only = free if len(free) == 1 and not names_a_number(free[0]) else []
            if only and not (ids or queries or is_index(only[0]) or plain(only[0]).endswith("id")):
                self._guess(f"was read with {quoted(only[0])} as its user column")
            return ids or queries or only
        # In a long table "id" numbers the rows, but in a test set it names the question.
        item = self.fields.get("item", "")
        test_set = may_be_items(item) or fit(item, "ranked") or fit(item, "wanted")
        return (ids if test_set else []) or queries

    def _numbers(self, kind: Kind) -> list[str]:
        """The best fits among the columns that have a number for every item."""
        best = _best(self._alike(), lambda name: fit(name, kind))
        # Text under a sure name is a fault to report; under a doubtful one it is another column.
        return [name for name in best if name not in self.text or fit(name, kind) == 2]

    def _check_only_score(self, score: str) -> None:
        others = [name for name in self._alike() if fit(name, "score") and name not in self.text]
        if others:
            self._guess(
                f"is ranked by {quoted(score)}, not by {' or '.join(map(quoted, others[:5]))}. "
                f"To choose, add {self.flag('score', others[0])} or {self.flag('score', score)}"
            )

    def _order_without_score(self) -> None:
        distances = self._numbers("distance")
        if distances:
            self._take("rank", distances)
            self._guess(f"is ranked by {quoted(distances[0])}, lowest first")
            return
        for name in self._numbers("grade") + self._numbers("rating"):
            # Beside other numbers it is the label, and ranking by it would be perfect and wrong.
            rivals = [
                n for n in self._alike() if n != name and n not in self.text and not is_index(n)
            ]
            by = f"{self.flag('score')} to rank by one of {_listed([name, *rivals])}"
            by = by if rivals else f"{self.flag('score', name)} to rank by it"
            raise self._swapped(
                f"{quoted(name)} and neither a score nor a rank",
                f"{by}, or {self.flag('score', '')} to rank by row",
            )
        others = [
            name
            for name in self._free()
            if not (name in self.text or name in self.lists or is_index(name))
        ]
        if others:
            name = others[0] if len(others) == 1 else "NAME"
            self._guess(
                "has no score or rank column, so it is ranked by row. To rank by "
                f"{' or '.join(map(quoted, others[:5]))}, add {self.flag('score', name)} (highest "
                f"first) or {self.flag('rank', name)} (lowest first)"
            )

    def _check_not_rankings(self, rank: str, scores: list[str], ratings: list[str]) -> None:
        if scores or (fit(rank, "rank") == 2 and plain(rank) != "position" and not ratings):
            way = f"{self.flag('grade', scores[0])} to read grades, or " if scores else ""
            raise self._swapped(
                f"the column {quoted(rank)}, as rankings do",
                f"{way}{self.flag('grade', '')} to take every row as relevant",
            )

    def _check_fallback(self, field: str) -> None:
        """A name that this table lacks may be meant for another table, or it may be a slip."""
        name, taken = self.given.get(field), self.fields.get(field)
        if not name or (taken is not None and plain(taken) == plain(name)) or name.isdigit():
            return
        if "." in name and taken in self.lists:
            return
        from difflib import get_close_matches

        others = [n for n in self._free() if not is_index(n)]
        if get_close_matches(plain(name), [plain(n) for n in others], cutoff=0.75):
            raise self._missing(field)
        unknown = [n for n in others if not names_a_number(n) and "time" not in plain(n)]
        if taken is None and any(n not in self.lists for n in unknown):
            raise self._missing(field)
        # Where the items are lists, the name may be that of a field of their records.
        if taken is not None and unknown and taken not in self.lists:
            self._guess(f"has no column {quoted(name)}, so its {field} is {quoted(taken)}")

    def _free(self) -> list[str]:
        return [name for name in self.names if name not in self.fields.values()]

    def _alike(self) -> list[str]:
        """The free columns that have a value for every item."""
        return [name for name in self._free() if (name in self.lists) == self._has_lists()]

    def _has_lists(self) -> bool:
        return self.fields.get("item") in self.lists

    def _guess(self, what: str) -> None:
        self.guesses.append(f"{self.table} {what}.")

    def _listing(self) -> str:
        return f"Its columns are {_listed(self.names)}." if self.names else "It has no columns."

    def _swapped(self, sign: str, way: str) -> InputError:
        role = self.context.role
        who = f"{self.table} was given as {role}, but"
        who = f"The table given as {role}" if self.table == role else who
        return InputError(f"{who} has {sign}. {SWAPPED} If not, add {way}.")

    def _missing(self, field: str) -> InputError:
        way = (
            f"give it for one file alone: --{self.context.role}-column, or File(path, columns=...)"
        )
        way = way if self.in_file and field != "case" else "rename the column"
        way = f"Correct the name, or {way}."
        return InputError(
            f"{self.table} has no column {quoted(self.given[field])}, which was named as the "
            f"{field}. {self._listing()} {way}"
        )

    def _cannot_tell(self, field: str, fits: Sequence[str] = ()) -> InputError:
        if len(set(fits)) < len(fits):
            return InputError(
                f"{self.table} has two columns named {quoted(fits[0])}. Rename or remove one."
            )
        for name in fits:
            if name in self.lists and (fit(name, "user") or fit(name, "query")):
                return InputError(
                    f"{self.table}: {quoted(name)} holds an object or a list, where one id is "
                    f"expected. Name the path to the id, as in {self.flag('user', name + '.FIELD')}."
                )
        why = f" ({' and '.join(map(quoted, fits[:5]))} fit alike)" if fits else ""
        none = field == "item" and not fits and self.context.role in ("rankings", "truth")
        return InputError(
            f"{self.table}: cannot tell which column holds the {field}{why}. {self._listing()} "
            f"Add {self.flag(field)}."
            + f" If each row is an item, add {self.flag('item', '')}."
            * none
        )


def _holds(cells: Iterable[Any], words: Mapping[str, float]) -> bool:
    """Whether most of a column's cells are among the words. Any other is reported when it is read."""
    flat = (part for cell in cells for part in (cell if isinstance(cell, list) else [cell]))
    known = [text in words for text in map(word, flat) if text]
    return 2 * sum(known) >= len(known) > 0


def matching(names: Sequence[str], name: str) -> list[str]:
    """The names that equal this one, or else those that do but for case and spacing."""
    exact = [n for n in names if n == name]
    return exact or [n for n in names if plain(n) == plain(name) != ""]


def _listed(names: Sequence[str]) -> str:
    names = [name for name in names if name != STAND_IN]
    return ", ".join(map(quoted, names[:30])) + (", ..." if len(names) > 30 else "")


def _best(names: Iterable[str], strength: Callable[[str], int]) -> list[str]:
    rated = [(name, strength(name)) for name in names]
    top = max((value for _, value in rated), default=0)
    return [name for name, value in rated if value == top > 0]


def prefer_ids(names: list[str]) -> list[str]:
    """Test sets keep the ids of their passages beside the text, and ids are what is matched."""
    return [name for name in names if plain(name).endswith(("id", "ids"))] or names
