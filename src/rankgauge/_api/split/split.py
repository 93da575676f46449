"""The public `split` and `Split`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._api.split import remarks
from rankgauge._api.split.rows import core_rows
from rankgauge._api.split.rule import Rule, emptied_by_core
from rankgauge._api.split.summary import Summary
from rankgauge._core.errors import ConfigError, InputError, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Floats
from rankgauge._match.splits import in_order
from rankgauge._read.context import checked_columns
from rankgauge._read.logs import folder as saved
from rankgauge._read.logs.log import how_read, read_log
from rankgauge._read.logs.parting import parted
from rankgauge._read.logs.sides import Parted, Side
from rankgauge._read.tables.cells import numbers_of
from rankgauge._read.tables.columns import matching
from rankgauge._read.tables.frames import column_names
from rankgauge._score.notes import Note, warn_of
from rankgauge._show.document import Document, Grid
from rankgauge._show.text import aligned, input_lines, note_lines
from rankgauge._show.writers import as_html


def split(
    log: Any,
    /,
    *,
    by: str,
    test: Any = None,
    at: Any = None,
    core: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
) -> "Split":
    """Split a log of users and items into train and test.

    `log` is a pandas, Polars or Arrow table, a file, or one list of items for each user.

    - `by="time"` makes one cut for everyone. `test` is a share of the rows (0.2 by default) or a
      duration such as "14d". Or `at` is the first instant of test. Equal times stay on one side.
    - `by="last"` holds out each user's last `test` rows (1 by default). Among equal times, and
      without a time column, rows are in the order given.
    - `by="random"` holds out the share `test` of each user's items (0.2 by default), drawn from
      `seed`. The repeats of an item stay on one side.

    The last two leave each user a row in train. `core=5` first drops the users and the items with
    fewer than five rows, until none is left. `columns` names those of the "user", "item" and "time".

    Raises `InputError` for bad data or an empty side, and `ConfigError` for a bad request.

    >>> held = split({"ann": ["a", "b", "c"], "bob": ["b", "a"]}, by="last")
    >>> held.test.rows()
    [('ann', 'c'), ('bob', 'a')]
    """
    rule = Rule.of(by, test, at, core, seed)
    read = read_log(log, _columns(columns), rule.by != "random")
    if rule.by == "time" and read.times is None:
        raise remarks.no_time(read)
    line, notes, kept = how_read(read), remarks.of_reading(read, rule), None
    if rule.core is not None:
        kept = core_rows(read.users, read.items, rule.core)
        if not len(kept):
            raise emptied_by_core(read, rule.core)
        whole, times = read, read.times and read.times[kept]
        read = replace(whole, users=whole.users[kept], items=whole.items[kept], times=times)
        notes |= remarks.of_core(whole, read, rule.core)
    marked = rule.marked(read)
    notes |= remarks.of_cut(marked, rule)
    result = Split(*parted(read, kept, marked), rule, line, notes)
    warn_of(notes.values(), stacklevel=2)
    return result


def _columns(columns: Any) -> dict[str, str]:
    named = {} if columns is None else checked_columns(columns)
    for field in sorted(named.keys() - {"user", "item", "time"}):
        raise ConfigError(
            f'A split reads the columns "user", "item" and "time", and keeps all others. Name the '
            f"{field}'s where the split is evaluated."
        )
    return named


class Split(Parted):
    """Train and test, as `split` returns them. Pass it as `truth=`, and it brings `train` too.

    A model without id maps then takes `user_ids` and `item_ids`, as one trained on `matrix()` must.
    Printing it shows sizes, dates, and the shares of cold users, cold items, repeats and leaks.
    """

    def __init__(
        self, train: Side, test: Side, rule: Rule, line: str, notes: Mapping[str, Note]
    ) -> None:
        self._train, self._test, self._rule = train, test, rule
        self._line, self._notes = line, notes

    @property
    def train(self) -> Any:
        """The log's kind of table, or else a Polars one, with all its columns and in its order."""
        return self._train.table

    @property
    def test(self) -> Any:
        """The rows that were held out, in a table like `train`."""
        return self._test.table

    @property
    def user_ids(self) -> NDArray[Any]:
        """The users of train, sorted: the id of each row of `matrix()`."""
        return self._arrays[0]

    @property
    def item_ids(self) -> NDArray[Any]:
        """The items of train, sorted: the id of each column of `matrix()`."""
        return self._arrays[1]

    @property
    def notes(self) -> Mapping[str, Note]:
        """By code, what was counted: "cold_users", "cold_items", "repeats", "train_after_test", ..."""
        return {**self._remarks, **self._summary.notes}

    def matrix(self, values: str | None = None) -> Any:
        """Return train as a SciPy CSR matrix of users x items, as implicit takes it.

        An entry is 1 however often the user has the item. With `values`, a column's name, it is
        the sum of that column over those rows.
        """
        from scipy.sparse import csr_matrix

        users, items = self._ids
        rows, columns = (
            Lookup(ids).find(self._train.ids(field))
            for field, ids in (("user", users), ("item", items))
        )
        data = np.ones(len(rows)) if values is None else self._values(values)
        matrix = csr_matrix((data, (rows, columns)), (len(users), len(items)))
        if values is None:
            matrix.data[:] = 1
        return matrix

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a new or empty folder, whole or not at all. `truth=` takes its path.

        It holds train.csv and test.csv, the ids in the order of `matrix()` as users.csv and
        items.csv, and split.json.
        """
        sides = {"train": self._train, "test": self._test}
        rows = {name: len(side.table) for name, side in sides.items()}
        about = {"rows": rows, "rule": str(self._rule), "log": self._line}
        saved.write(folder, sides, dict(zip(("user", "item"), self._ids, strict=True)), about)

    def __repr__(self) -> str:
        return "\n".join([*self._how_read(), self._text(list(self._remarks.values()))])

    def _repr_html_(self) -> str:
        shares = Grid(("", "share", ""), self._summary.rows, "lrl")
        notes = list(self._remarks.values())
        grids = [self._summary.sizes, shares]
        return as_html(Document(grids, [str(self._rule)], notes=notes, inputs=self._how_read()))

    def _how_read(self) -> list[str]:
        return input_lines({"log": self._line})

    def _text(self, notes: list[Note]) -> str:
        sizes = self._summary.sizes
        blocks = [
            [printable(str(self._rule))],
            aligned([sizes.header, *sizes.rows], sizes.align),
            aligned(self._summary.rows, "lrl"),
            note_lines(notes),
        ]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    @property
    def _remarks(self) -> dict[str, Note]:
        """The notes that the summary's table does not show."""
        return {**self._notes, **remarks.of_ties(self._summary.tied, self._rule)}

    @cached_property
    def _summary(self) -> Summary:
        return Summary.of(self._train, self._test)

    @cached_property
    def _ids(self) -> tuple[Ids, Ids]:
        return in_order(self._train.ids("user")), in_order(self._train.ids("item"))

    @cached_property
    def _arrays(self) -> list[NDArray[Any]]:
        arrays = [ids.to_numpy() for ids in self._ids]
        for array in arrays:
            array.flags.writeable = False
        return arrays

    def _values(self, name: Any) -> Floats:
        names = sorted(column_names(self.train))
        found = matching(names, str(name)) if isinstance(name, str | int) else []
        if len(found) != 1:
            raise ConfigError(
                f"values is {quoted(name)}, and must name a column of train: "
                f"{', '.join(map(quoted, names[:30]))}."
            )
        column, place = self._train.column(found[0]), f"split.train, column {quoted(found[0])}"
        try:
            numbers = numbers_of(column)
        except Unreadable as error:
            raise InputError(f"{place}, row {error.at}: {error}") from None
        if not (finite := np.isfinite(numbers)).all():
            raise InputError(
                f"{place}, row {finite.argmin()}: the value is missing or infinite. Fill it in, or "
                "drop such rows from the log."
            )
        return numbers
