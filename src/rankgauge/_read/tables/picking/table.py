"""A table's columns while they are being picked, and the errors that list them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.column_names import fit
from rankgauge._read.tables.columns import SWAPPED, flag, keyword, listed, named_columns


class Table:
    def __init__(
        self,
        names: Sequence[str],
        context: ReadContext,
        place: str,
        lists: Sequence[str],
        text: Sequence[str],
        sample: Callable[[str], Iterable[Any]],
        in_file: bool,
    ) -> None:
        self.names, self.context, self.place = list(names), context, place
        self.lists, self.text, self.sample, self.in_file = lists, text, sample, in_file
        self.flag = flag if in_file else keyword
        self.fields: dict[str, str] = {}
        self.unused: str | None = None
        self.guesses: list[str] = []
        self.given = named_columns(context)

    def take(self, field: str, fits: Sequence[str]) -> None:
        if len(fits) > 1 and field in ("user", "item"):  # the name that the other input has too
            fits = [name for name in fits if name in self.context.others] or fits
        if len(fits) > 1:
            raise self.cannot_tell(field, fits)
        if fits:
            self.fields[field] = fits[0]

    def free(self) -> list[str]:
        return [name for name in self.names if name not in self.fields.values()]

    def alike(self) -> list[str]:
        """The free columns that have a value for every item."""
        return [name for name in self.free() if (name in self.lists) == self.has_lists()]

    def has_lists(self) -> bool:
        return self.fields.get("item") in self.lists

    def guess(self, what: str) -> None:
        self.guesses.append(f"{self.place} {what}.")

    def listing(self) -> str:
        return f"Its columns are {listed(self.names)}." if self.names else "It has no columns."

    def swapped(self, sign: str, way: str) -> InputError:
        role = self.context.role
        who = f"{self.place} was given as {role}, but"
        who = f"The table given as {role}" if self.place == role else who
        return InputError(f"{who} has {sign}. {SWAPPED} If not, add {way}.")

    def not_items(self, sign: str) -> InputError:
        return InputError(
            f"{self.place}: cannot tell which column holds the item: {quoted(self.fields['item'])} "
            f"holds {sign}. Add {self.flag('item')}. If each row is an item, add "
            f"{self.flag('item', '')}."
        )

    def missing(self, field: str) -> InputError:
        role, way = self.context.role, "rename the column"
        if self.in_file and field != "case":
            way = f"give it for one file alone: --{role}-column, or File(path, columns=...)"
        return InputError(
            f"{self.place} has no column {quoted(self.given[field])}, which was named as the "
            f"{field}. {self.listing()} Correct the name, or {way}."
        )

    def cannot_tell(self, field: str, fits: Sequence[str] = ()) -> InputError:
        if len(set(fits)) < len(fits):
            return InputError(
                f"{self.place} has two columns named {quoted(fits[0])}. Rename or remove one."
            )
        for name in fits:
            if name in self.lists and (fit(name, "user") or fit(name, "query")):
                return InputError(
                    f"{self.place}: {quoted(name)} holds an object or a list, where one id is "
                    f"expected. Name the path to the id, as in {self.flag('user', name + '.FIELD')}."
                )
        why = f" ({' and '.join(map(quoted, fits[:5]))} fit alike)" if fits else ""
        lacks_items = field == "item" and not fits and self.context.role in ("rankings", "truth")
        by_row = f" If each row is an item, add {self.flag('item', '')}." if lacks_items else ""
        stems = Counter(name.rstrip("0123456789") for name in self.names if name[-1:].isdigit())
        if lacks_items and max(stems.values(), default=0) > 2:
            by_row += (
                " If each numbered column holds an item, give each user a list of them, or a row to "
                "each user, item and rank."
            )
        return InputError(
            f"{self.place}: cannot tell which column holds the {field}{why}. {self.listing()} "
            f"Add {self.flag(field)}.{by_row}"
        )


def best_of(names: Iterable[str], strength: Callable[[str], int]) -> list[str]:
    rated = [(name, strength(name)) for name in names]
    top = max((value for _, value in rated), default=0)
    return [name for name, value in rated if value == top > 0]
