"""The first rows of a table without a header, and what each column of them looks like."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.files.layout.by_name import has_brackets
from rankgauge._read.files.layout.dialect import SPACES, filled
from rankgauge._read.files.layout.layout import FileLayout, column
from rankgauge._read.files.text.numbers import YES_NO, is_number
from rankgauge._read.tables.columns import SWAPPED, fields_of, flag, named_columns, seek


class Sample:
    def __init__(
        self,
        rows: list[list[str]],
        context: ReadContext,
        name: str,
        separator: str,
        format: str | None,
    ) -> None:
        self.rows, self.context, self.name = rows, context, name
        self.separator, self.format, self.role = separator, format, context.role
        self.widths = sorted(map(filled, rows))
        self.width = self.widths[len(rows) // 2]
        self.guesses: list[str] = []
        self._parsed: dict[int, list[float]] = {}
        self.named = self._named()
        if context.keeper:
            self.named = dict(context.keeper.places(rows, self.named, context))
        seek(context, name, [str(i + 1) for i in range(self.widths[-1])])

    def _named(self) -> dict[str, int]:
        given, named = named_columns(self.context), {}
        for field in fields_of(self.role):
            value = given.get(field, "")
            if re.fullmatch("[1-9][0-9]{0,5}", value) and int(value) <= self.widths[-1]:
                named[field] = int(value) - 1
            elif field == "grade" and value.lower() in ("rating", "relevance", "rel", "grade"):
                self.context = replace(self.context, grades=True, columns={})
            elif value and (field in self.context.own or field not in ("user", "item")):
                raise InputError(
                    f"{self.name} has no column {quoted(value)}, which was named as the {field}. "
                    f"It has no header, so its columns are named 1 to {self.widths[-1]}."
                )
        if len(set(named.values())) < len(named):
            raise InputError(f"{self.name}: one column is named for two things. Name another.")
        return named

    def numbers(self, place: int) -> list[float]:
        """The column's numbers, or none unless they fill most of it."""
        if place not in self._parsed:
            cells = column(self.rows, place)
            values = [value for value in map(_rough, cells) if value is not None]
            self._parsed[place] = values if 2 * len(values) >= len(cells) else []
        return self._parsed[place]

    def owner(self, cells: list[str], user: int) -> tuple[str, ...]:
        """Whose list a row is in: its user's, or its case's."""
        return tuple(cells[i] for i in (user, self.named.get("case", user)) if i < len(cells))

    def per_user(self, user: int, place: int) -> list[list[float]]:
        lists = defaultdict(list)
        for cells in self.rows:
            if max(user, place) < len(cells) and (value := _rough(cells[place])) is not None:
                lists[self.owner(cells, user)].append(value)
        return list(lists.values())

    def is_whole(self, place: int) -> bool:
        return all(value.is_integer() or value == math.inf for value in self.numbers(place))

    def is_halves(self, place: int) -> bool:
        return all(0 <= v <= 10 and (2 * v).is_integer() for v in self.numbers(place))

    def is_time(self, place: int) -> bool:
        cells = column(self.rows[:200], place)
        time = re.compile(r"[89]\d{8}|1\d{9}(?:\d{3})?(?:\.\d*)?|\d{4}-\d\d-\d\d.*").fullmatch
        return bool(cells) and 10 * sum(bool(time(cell)) for cell in cells) >= 8 * len(cells)

    def counts_up(self, user: int, place: int) -> bool:
        lists = self.per_user(user, place)
        counting = all(v[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(v)) for v in lists)
        return counting and any(len(v) > 1 for v in lists)

    def falls(self, user: int, place: int) -> bool:
        return all(a >= b for v in self.per_user(user, place) for a, b in pairwise(v))

    def may_be_ranks(self, user: int, place: int) -> bool:
        """Small whole numbers that no user has twice: ranks with gaps, or in shuffled rows."""
        # An item that has no rank may have been given infinity.
        lists = [[x for x in v if x != math.inf] for v in self.per_user(user, place)]
        if not self.is_whole(place) or any(len(set(v)) < len(v) for v in lists):
            return False
        values = [x for v in lists for x in v]
        return bool(values) and 0 <= min(values) <= 1 and max(values) <= 10_000

    def is_adjacency(self) -> bool:
        """Whether each line is a user and that user's items, as graph recommenders keep them."""
        users = {cells[0] for cells in self.rows}
        if len(users) < len(self.rows) or self.widths[-1] < 3 or has_brackets(self.rows):
            return False
        cells = [cell for row in self.rows[:200] for cell in row[1:50] if cell]
        if any(is_number(cell) and re.search("[.,]", cell) for cell in cells):
            return False
        if self.width < 3 or self.width > 6:
            return True
        if any(map(self.is_time, range(2, self.width))):
            return False
        # A few odd rows, or a last line that was cut off, do not make a table ragged.
        odd = sum(filled(cells) != self.width for cells in self.rows[:-1])
        if odd:
            return 10 * odd > len(self.rows)
        # Equally wide rows are lists only if the later cells look like the first item.
        numeric = [bool(self.numbers(i)) for i in range(1, self.width)]
        if not any(numeric):
            return all(re.search(r"\d", cell) for cell in cells) or self.separator == SPACES
        small = any(max(self.numbers(i)) <= 10 for i in range(2, self.width) if numeric[i - 1])
        return all(numeric) and self.width >= 4 and not small

    def layout(self, fields: dict[str, int], *, trec: bool = False) -> FileLayout:
        return FileLayout(fields, trec=trec, guesses=tuple(self.guesses))

    def guess(self, what: str) -> None:
        self.guesses.append(f"{self.name} {what}.")

    def swapped(self, looks: str, way: str) -> InputError:
        return InputError(
            f"{self.name} was given as {self.role}, but looks like {looks}: it starts with "
            f"{quoted(' '.join(self.rows[0]))}. {SWAPPED} If not, add {way}."
        )

    def cannot_tell(self, field: str) -> InputError:
        return InputError(
            f"{self.name}: cannot tell which column holds the {field}. It has no header and "
            f"{counted(self.width, 'column')}, starting with {quoted(' '.join(self.rows[0]))}. "
            f"Add a header, or {flag(field, 'N')} with the column's position, from 1."
        )


def _rough(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".")) if is_number(cell) else YES_NO.get(cell.lower())
    except ValueError:
        return None
