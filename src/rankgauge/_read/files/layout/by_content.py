"""Tell the columns of a table without a header from their content.

This covers TREC runs and qrels, MS MARCO runs, MovieLens ratings, and a user followed by items.
"""

import re
from dataclasses import replace
from itertools import groupby, pairwise

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.context import BY_GROUPS, ReadContext
from rankgauge._read.files.layout.by_name import find_delimiter, has_brackets, list_kind
from rankgauge._read.files.layout.dialect import SPACES
from rankgauge._read.files.layout.header import is_numbering, is_trec
from rankgauge._read.files.layout.layout import FileLayout, column
from rankgauge._read.files.layout.sample import Sample
from rankgauge._read.files.layout.sessions import check_not_sessions
from rankgauge._read.files.text.lists import BRACKETS
from rankgauge._read.tables.columns import flag

_SPREAD = "was read as a user and then that user's items on each line"
_AS_LISTS = "If a line is a user and then items, name the columns user, item_1, item_2 and so on"


def layout_by_content(
    sample: list[list[str]], context: ReadContext, name: str, separator: str, format: str | None
) -> FileLayout:
    """Lay out a table from its first rows. Columns may be named by position, from 1."""
    table = _Table(sample, context, name, separator, format)
    if context.lacks_items:
        return table.layout_without_items()
    kind = table.trec_kind()
    return table.layout_trec(kind) if kind else table.layout_other()


def layout_numbered(
    header: list[str], sample: list[list[str]], context: ReadContext, name: str, separator: str
) -> FileLayout:
    """Lay out a table whose header is pandas' 0, 1, 2, ..., with or without an index before it."""
    table = _Table(sample, context, name, separator, None)
    return table.layout_other() if header[0] == "0" else table.layout_indexed(len(header))


class _Table(Sample):
    def trec_kind(self) -> str | None:
        """Whether this is a TREC "run", "qrels", or neither."""
        second = set(column(self.rows, 1))
        marked = is_trec(self.rows) and (len(second) <= 2 or bool(second & {"Q0", "q0"}))
        if self.is_adjacency() and not second & {"Q0", "q0"} and not (marked and self.width == 4):
            return None
        told = self.format == "trec"
        placed = self.named.keys() & {"user", "case", "item"}
        spaced = self.separator in (SPACES, "\t") and not placed
        if self.width >= 5 and self.numbers(4):
            tagged = self.width == 6 and len(set(column(self.rows, 5))) == 1
            few = len(second) <= len(set(column(self.rows, 0))) and self.numbers(3)
            return "run" if marked or told or (spaced and tagged and few) else None
        if self.width >= 5 and marked and second & {"Q0", "q0"}:
            return "run"  # with faulty scores, which are reported when they are read
        if self.width != 4 or not (marked or self.numbers(3)) or self.is_time(3):
            return None
        if marked or told:
            return "qrels"
        # TREC-COVID keeps a round in the second column, and the diversity tracks a subtopic.
        small = all(abs(value) <= 100 for i in (1, 3) for value in self.numbers(i) or [101])
        varied = len(set(column(self.rows, 2))) > len(second)
        if spaced and small and self.is_whole(3):
            if not self.numbers(2):
                return "qrels"
            if (
                varied
                and self.is_whole(2)
                and self.role != "rankings"
                and max(self.numbers(2)) > 100
            ):
                self.guess("was read as TREC qrels: user, iteration, item, grade")
                return "qrels"
        return None

    def layout_trec(self, kind: str) -> FileLayout:
        # TREC's columns are fixed, so positions given for all tables are meant for the others.
        named = {
            field: place
            for field, place in self.named.items()
            if field in self.context.own or field not in ("user", "item")
        }
        fields = {"user": 0, "item": 2}
        if self.role == "rankings" and not named.keys() & {"score", "rank"}:
            if kind == "qrels":
                raise self.swapped("TREC qrels (user, 0, item, grade)", flag("score", "4"))
            fields |= {"score": 4, "rank": 3} if self.numbers(3) else {"score": 4}
        elif self.role == "truth" and "grade" not in named and "grade" not in self.context.columns:
            if kind == "run" and self.context.grades is not False:
                way = f"{flag('grade', '')} to take every row as relevant"
                raise self.swapped("a TREC run (user, Q0, item, rank, score, tag)", way)
            fields |= {"grade": 3} if kind == "qrels" else {}
        return self.layout(fields | named, trec=True)

    def layout_without_items(self) -> FileLayout:
        """A user and one number, or else the columns that were named."""
        fields = {"user": 0} | self.named
        number = "score" if self.role == "rankings" else "grade"
        if not fields.keys() & {number, "rank"}:
            free = [i for i in range(self.width) if i not in fields.values()]
            if len(free) != 1:
                raise self.cannot_tell(number)
            fields[number] = free[0]
        return self.layout(fields | {"item": fields["user"]})

    def layout_other(self) -> FileLayout:
        if self.widths[-1] == 1 or (self.width == 1 and not self.is_adjacency()):
            if self.role == "candidates":
                return FileLayout({"item": 0})
            if self.widths[-1] == 1:
                raise InputError(
                    f"{self.name} has one column, starting with {quoted(self.rows[0][0])}, but "
                    "needs a user and an item. Separate them with commas, tabs or spaces. "
                    + BY_GROUPS
                )
        if not self.named and self.is_adjacency():
            if len(set(self.widths)) < 3 and self.width < 8:
                self.guess(_SPREAD)
            self._check_first_row()
            return self._spread()
        free = [i for i in range(max(self.width, 2)) if i not in self.named.values()]
        counter = [str(i) for i in range(len(self.rows))]
        if len(free) > 2 and len(counter) > 2 and column(self.rows, free[0]) == counter:
            repeats = len(set(column(self.rows, free[1]))) < len(counter)
            # Where the third column could not hold items, this is one row for each of users 0, 1, ...
            third = self.numbers(free[2])
            rated = bool(third) and (self.is_halves(free[2]) or not self.is_whole(free[2]))
            rated = rated and (self.is_time(self.width - 1) or not self.is_whole(free[2]))
            if repeats and self.width > 3 and "user" not in self.named and not rated:
                self._drop_row_numbers(free)
        self._check_first_row()
        return self._layout_long(free)

    def layout_indexed(self, width: int) -> FileLayout:
        """The index names the users of a matrix of ids, or else it numbers a long table's rows."""
        index, rows = column(self.rows, 0), self.rows
        free = [i for i in range(width) if i not in self.named.values()]
        if width == 2 or len(set(index)) < len(index) or has_brackets(rows):
            return self._layout_long(free)
        if self.named or not self.is_whole(width - 1):
            return self._layout_long(free[1:] if width > 3 and "user" not in self.named else free)
        if width <= 6 and all(map(str.isdigit, index)):
            counts = index == [str(i) for i in range(len(rows))]
            repeats = len(set(column(rows, 1))) < len(rows) == len({tuple(r[1:3]) for r in rows})
            if counts and (width == 3 or (width == 4 and repeats)):
                self.guess(f"starts with row numbers, which were left out. {_AS_LISTS}")
                return self._layout_long(free[1:])
            if repeats or width == 3 or (counts and width == 4):
                self.guess(f"{_SPREAD}. If it starts with row numbers, name its columns")
        return self._spread()

    def _drop_row_numbers(self, free: list[int]) -> None:
        way = flag("user", "1")
        guess = f"starts with row numbers, which were left out. If they are users, add {way}"
        users = column(self.rows, free[1])
        scattered = len(list(groupby(users))) > len(set(users))
        if scattered and self.numbers(free[2]) and self.is_whole(free[2]):  # nothing bears it out
            self.context.account.doubt("doubtful_ids", f"{self.name} {guess}.")
        else:
            self.guess(guess)
        del free[0]

    def _spread(self) -> FileLayout:
        return replace(self.layout({"user": 0, "item": 1}), spread=True)

    def _check_first_row(self) -> None:
        first, rest = self.rows[0], self.rows[1:200]
        if not rest or first[0] == rest[0][0]:
            return
        has_digit = re.compile(r"\d").search
        columns = [column(rest, i) for i in (0, 1)]
        digits = any(cells and all(map(has_digit, cells)) for cells in columns)
        if is_numbering(first) or (digits and not any(map(has_digit, first))):
            self.guess(
                f"starts with {quoted(' '.join(first))}, which was read as a row. If it is a "
                'header, remove it or name the columns "user" and "item"'
            )

    def _check_second_item(self, fields: dict[str, int], numeric: list[int]) -> None:
        """With one row to a user, "1 10 20" may as well be a list of two."""
        if self.width != 3 or numeric != [2] or self.named or self.context.grades is not None:
            return
        users, values = column(self.rows, fields["user"]), self.numbers(2)
        if len(set(users)) < len(users) or not (self.numbers(1) and self.is_whole(2)):
            return
        rated = 2 * sum(value <= 10 for value in values) >= len(values)
        if set(values) != {1} and (self.role == "rankings" or not rated):
            self.guess(f"was read with one item to a line, and column 3 as a number. {_AS_LISTS}")

    def _layout_long(self, free: list[int]) -> FileLayout:
        fields = dict(self.named)
        for field in ("user", "item"):
            if field not in fields:
                if not free:
                    raise self.cannot_tell(field)
                fields[field] = free.pop(0)
        if free and self.role == "rankings" and not self.named.keys() - {"user"}:
            check_not_sessions(self, fields["user"], fields["item"], free[0])
        delimiter = self._delimiter(fields)
        if delimiter:
            lists = {field: delimiter for field in fields if field not in ("user", "case")}
            return replace(self.layout(fields), lists=lists)
        numeric = [i for i in free if self.numbers(i) and not self.is_time(i)]
        self._check_second_item(fields, numeric)
        if self.role == "rankings" and not self.context.columns.keys() & {"score", "rank"}:
            fields |= self._order(fields["user"], free, numeric)
        elif self.role == "truth" and "grade" not in fields and "grade" not in self.context.columns:
            return self._with_grade(fields, numeric)
        return self.layout(fields)

    def _order(self, user: int, free: list[int], numeric: list[int]) -> dict[str, int]:
        if self.format == "msmarco" and free:
            return {"rank": free[0]}
        if not numeric:
            if free and not self.is_time(free[0]):
                self.guess("has no header and no column of numbers, so it is ranked by row")
            elif free:
                self.guess(f"is ranked by row, as column {free[0] + 1} looks like a time")
            return {}
        ranks = [i for i in numeric if self.counts_up(user, i)]
        scores = [i for i in numeric if i not in ranks]
        rated = self.is_whole(numeric[0]) or self.is_halves(numeric[0])
        if not ranks and rated and any(map(self.is_time, free)):
            way = flag("score", str(numeric[0] + 1))
            raise self.swapped("ratings (user, item, rating, time)", way)
        if ranks:
            return {"rank": ranks[0]} | ({"score": scores[0]} if len(scores) == 1 else {})
        if len(scores) > 1:
            ranks = [i for i in scores if self.may_be_ranks(user, i)]
            if len(ranks) != 1:
                raise self.cannot_tell("score")
            scores = ranks
        return self._score_or_rank(user, scores[0])

    def _score_or_rank(self, user: int, place: int) -> dict[str, int]:
        shown = str(place + 1)
        lists = self.per_user(user, place)
        values = set(self.numbers(place))
        if values <= {0, 1} and any(len(set(v)) < len(v) for v in lists):
            raise self.swapped("judgments (user, item, 0 or 1)", flag("score", shown))
        falls, ranks = self.falls(user, place), self.may_be_ranks(user, place)
        if ranks and not (falls and any(len(v) > 1 for v in lists)):
            self.guess(f"is ranked by column {shown}, lowest first; or add {flag('score', shown)}")
            return {"rank": place}
        rises = all(a <= b for v in lists for a, b in pairwise(v))
        # Items that tie are often given the mean of their ranks.
        averaged = min(values) >= 1 and all((2 * value).is_integer() for value in values)
        if ranks or (not falls and (rises or averaged or self.is_whole(place))):
            self.guess(f"is ranked by column {shown}, highest first; or add {flag('rank', shown)}")
        return {"score": place}

    def _with_grade(self, fields: dict[str, int], numeric: list[int]) -> FileLayout:
        grades = self.context.grades
        if words := self.context.words:
            free = (i for i in range(self.width) if i not in fields.values())
            numeric = [i for i in free if words.keys() & set(column(self.rows, i))]
            if len(numeric) == 1:
                return self.layout(fields | {"grade": numeric[0]})
        if not numeric:
            if grades is True:
                raise self.cannot_tell("grade")
            return self.layout(fields)
        place, shown = numeric[0], str(numeric[0] + 1)
        if grades is True or self.format == "trec" or self.context.blanks:
            if len(numeric) > 1:
                raise self.cannot_tell("grade")
            return self.layout(fields | {"grade": place})
        for i in numeric:
            lists = self.per_user(fields["user"], i)
            long = sum(len(v) for v in lists if len(v) > 2) >= 6
            if grades is None and long and self.counts_up(fields["user"], i):
                way = f"{flag('grade', str(i + 1))} for grades, or {flag('grade', '')} for none"
                raise self.swapped("rankings (user, item, rank)", way)
        if self.separator == "::" or max(self.numbers(place)) > 4:
            return replace(self.layout(fields), unused=shown)
        return replace(self.layout(fields | {"grade": place}), doubtful_grade=True)

    def _delimiter(self, fields: dict[str, int]) -> str | None:
        cells = column(self.rows, fields["item"])
        if list_kind(cells[:200]) == BRACKETS:
            return BRACKETS
        if self.widths[-1] > 2 + ("case" in fields):
            return None
        users = [self.owner(row, fields["user"]) for row in self.rows]
        delimiter, guesses = find_delimiter(users, cells, "", self.name)
        self.guesses += guesses
        return delimiter
