"""What every table, in memory or in a file, is turned into before its cells are read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rankgauge._core.errors import ConfigError, quoted, suggestion

Role = Literal["rankings", "truth", "train", "candidates"]
_FIELDS = ("user", "item", "score", "rank", "grade")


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


@dataclass(frozen=True)
class Request:
    """What an input is read as, with the options that choose its columns."""

    role: Role
    columns: Mapping[str, str] = field(default_factory=dict)
    grades: str | bool | None = None
    own: frozenset[str] = frozenset()  # the keys of `columns` that were given for this table alone
    # Filled while reading: each name given for a column -> why it was not found, or "".
    sought: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table.

    `columns` maps "user", "item" and any of "score", "rank" and "grade" to a column: a Polars or
    pandas Series, a NumPy array, `Ids` or a list. When the item cells are lists (or `{item: value}`
    dicts), each row is one user's whole list, and the number columns, if any, hold lists too.
    Such a table may lack "user"; its rows are then users 0..n-1.
    """

    columns: Mapping[str, Any]
    where: Callable[[int], str]  # a row of this chunk -> "recs.csv, line 4182"


@dataclass(frozen=True)
class Tabular:
    """A table that is read chunk by chunk.

    `chunks()` starts from the top and yields one job per chunk, in order. The jobs run on worker
    threads, so parsing belongs in them. A user's rows may span chunks.
    """

    name: str
    chunks: Callable[[], Iterable[Callable[[], Chunk]]]
    rereadable: bool = True
    n_rows: int | None = None  # may be an estimate: it only paces progress and sizes partitions
    by_score: bool = False  # the score decides the order even beside a rank, as in a TREC run
    unused: str | None = None  # a rating-like column of the truth that is not read as grades
    guesses: tuple[str, ...] = ()  # what the reader had to assume, a sentence each, for a note
    fields: tuple[str, ...] = ()  # what a file's chunks hold, with "items" for a column of lists
