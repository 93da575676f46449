"""The public `File`, and the files on disk that stand behind one."""

import glob
import os
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from rankgauge._core.errors import ConfigError, quoted, suggestion
from rankgauge._read.context import checked_columns

FORMATS = ("csv", "tsv", "trec", "msmarco", "json", "jsonl", "parquet", "arrow", "xlsx", "letor")
STDIN = "-"
GROUP_FILES = (".query", ".group")  # what LightGBM and XGBoost append to a name, for its groups

_ALIASES = {"ndjson": "jsonl", "feather": "arrow", "ipc": "arrow", "excel": "xlsx", "qrels": "trec"}
_ALIASES |= {"svmlight": "letor", "libsvm": "letor"}


@dataclass(frozen=True, init=False)
class File:
    """A file, a folder or a glob, for where a plain path is not enough.

    `format` is one of csv, tsv, trec, msmarco, json, jsonl, parquet, arrow, xlsx and letor. Without
    it, the format is found from the content. `columns` says which column holds the "user", "item",
    "score", "rank" or "grade" in this file alone, and wins over the `columns` option. In a file
    without a header, a column's name is its position, from 1. `encoding` names the encoding of its
    text, such as "cp1251". The path "-" is standard input.

    >>> File("recs.txt", format="csv", columns={"user": 2, "item": 1})
    File(path='recs.txt', format='csv', columns={'user': '2', 'item': '1'}, encoding=None)
    """

    path: str
    format: str | None
    columns: Mapping[str, str] | None
    encoding: str | None
    _legacy: str | None = field(default=None, repr=False, compare=False)

    def __init__(
        self,
        path: str | os.PathLike[str],
        /,
        *,
        format: str | None = None,
        columns: Mapping[str, str | int] | None = None,
        encoding: str | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ConfigError(f"File takes a path, not {quoted(path)}.")
        object.__setattr__(self, "path", os.fsdecode(path))
        object.__setattr__(self, "format", None if format is None else _format(format))
        object.__setattr__(self, "columns", None if columns is None else checked_columns(columns))
        object.__setattr__(
            self, "encoding", None if encoding is None else checked_encoding(encoding)
        )

    def _beyond_unicode(self, encoding: str | None) -> "File":
        """Return the same file, with this encoding for whatever in it is not Unicode."""
        other = copy(self)
        object.__setattr__(other, "_legacy", encoding or self._legacy)
        return other

    def __hash__(self) -> int:
        return hash((self.path, self.format))


def as_file(source: str | os.PathLike[str] | File) -> File:
    return source if isinstance(source, File) else File(source)


def is_read_once(source: object) -> bool:
    """Whether an input is a pipe or a stream, which a second pass would find empty."""
    if isinstance(source, str | os.PathLike | File):
        file = as_file(source)
        return file.path == STDIN or any(x.exists() and not x.is_file() for x in paths_of(file))
    return isinstance(source, Iterator) or hasattr(source, "read_next_batch")


def checked_encoding(name: object) -> str:
    try:
        b"\n".decode(str(name), "ignore")
    except (LookupError, ValueError):
        raise ConfigError(
            f'Unknown encoding {quoted(name)}. Name one as Python does: "cp1251".'
        ) from None
    return str(name)


def paths_of(file: File) -> list[Path]:
    """The files behind a path, a folder or a glob, in order. Standard input has none."""
    if file.path == STDIN or not file.path:
        return []
    path = os.path.expanduser(file.path)
    # A name that exists is never a pattern, so that "run[1].csv" can be read.
    matches = [path] if os.path.exists(path) else _matches(path)
    found = [file for match in matches for file in _files_in(Path(match))]
    return list(dict.fromkeys(found))


def _matches(pattern: str) -> list[str]:
    if "\0" in pattern:
        return []
    return [m for m in sorted(glob.glob(pattern, recursive=True)) if _is_data(os.path.basename(m))]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = filter(_is_data, folders)
        found += [Path(folder, name) for name in names if _is_data(name)]
    return sorted(found)


def _is_data(name: str) -> bool:
    """Spark leaves _SUCCESS, _temporary and .crc files beside its data."""
    return not name.startswith((".", "_")) or "=" in name


def _format(name: object) -> str:
    plain = str(name).lower().lstrip(".")
    plain = _ALIASES.get(plain, plain)
    if plain not in FORMATS:
        raise ConfigError(f"Unknown file format {quoted(name)}. {suggestion(name, FORMATS)}")
    return plain
