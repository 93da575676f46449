"""A split on disk: two CSV files, the order of its ids, and a manifest that names the columns."""

import csv
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankgauge._core.errors import ConfigError, InputError, counted, printable, quoted
from rankgauge._core.ids import Ids
from rankgauge._read.logs import series
from rankgauge._read.logs.sides import MANIFEST, Side
from rankgauge._read.tables.cells import ids_of
from rankgauge._read.tables.frames import columns_of
from rankgauge._read.tables.polars_guard import require_polars

FORMAT = 1
_FIELDS = ("user", "item", "time")
_BY_FILE = "Split the log again, or give the two files themselves as truth and train."


def check_free(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that holds anything. Return its real path."""
    if not isinstance(folder, str | os.PathLike) or os.fsdecode(folder) in ("", "-"):
        raise ConfigError(f"A split is saved to a folder, so give it a name, not {quoted(folder)}.")
    with _blamed_on(folder):
        path = Path(os.path.realpath(os.path.expanduser(folder)))
        nearest = next(one for one in (path, *path.parents) if one.exists())
        if not nearest.is_dir():
            why = "it" if nearest == path else printable(nearest.name)
            why += " is a file"
        elif nearest == path and any(path.iterdir()):
            why = "it holds a split already" if (path / MANIFEST).exists() else "it is not empty"
        else:
            return path
    raise ConfigError(
        f"Cannot save the split to {printable(os.fsdecode(folder))}: {why}, and nothing is written "
        "over. Choose a new name, or remove what is there."
    )


def write(
    folder: str | os.PathLike[str],
    sides: Mapping[str, Side],
    ids: Mapping[str, Ids],
    about: Mapping[str, Any],
) -> None:
    """Write all the files or none. `ids` are train's, under "user" and "item"."""
    path, pl = check_free(folder), require_polars("Saving a split")
    tables = {name: _flat_table(pl, side) for name, side in sides.items()}
    tables |= {f"{field}s": series.of_ids(pl, ids[field]).to_frame(field) for field in ids}
    manifest = {
        "rankgauge_split": FORMAT,
        "columns": dict(sides["train"].columns),
        "types": {name: _types(pl, tables[name]) for name in sides},
        **about,
    }
    with _blamed_on(folder), _drafted(path) as draft:
        for name, table in tables.items():
            with _synced(draft / f"{name}.csv") as stream:
                table.write_csv(stream)
        with _synced(draft / MANIFEST) as stream:
            stream.write(json.dumps(manifest, indent=2).encode() + b"\n")


def read(folder: str, told: Mapping[str, str]) -> tuple[Side, Side]:
    """Return train and test. Nothing is guessed here, so any id comes back as it was saved."""
    place = printable(os.path.join(folder, MANIFEST))
    pl = require_polars(place)
    try:
        manifest = json.loads(Path(os.path.expanduser(folder), MANIFEST).read_bytes())
        version = int(manifest["rankgauge_split"])
        if version > FORMAT:
            raise InputError(f"{place} is of a later rankgauge, with format {version}. Upgrade.")
        columns = {field: str(manifest["columns"][field]) for field in _FIELDS}
        known = {"integer": pl.Int64, "float": pl.Float64, "boolean": pl.Boolean, "text": pl.String}
        sides = [
            (
                os.path.join(folder, f"{side}.csv"),
                {name: known[kind] for name, kind in dict(manifest["types"][side]).items()},
                int(manifest["rows"][side]),
            )
            for side in ("train", "test")
        ]
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{place} is damaged, or is not rankgauge's. {_BY_FILE}") from None
    train, test = (
        Side(_table(pl, path, types, n_rows), columns, printable(path), form="CSV")
        for path, types, n_rows in sides
    )
    return train, replace(test, told=told)


def _table(pl: Any, path: str, types: Mapping[str, Any], n_rows: int) -> Any:
    place = printable(path)
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", newline="") as text:
            header = next(csv.reader(text), [])  # Polars does not undo the quotes in a name
        with open(os.path.expanduser(path), "rb") as stream:
            table = pl.read_csv(stream, infer_schema=False, schema_overrides=[*types.values()])
    except OSError as error:
        raise InputError(f"Cannot read {place}: {error.strerror}. Split the log again.") from None
    except (pl.exceptions.PolarsError, ValueError, csv.Error):
        header = []
    if not header or header != list(types):
        raise InputError(f"{place} no longer has the columns that it was saved with. {_BY_FILE}")
    if len(table) != n_rows:
        raise InputError(
            f"{place} has {counted(len(table), 'row')}, and was saved with {n_rows:,}. {_BY_FILE}"
        )
    table.columns = header
    return table


def _types(pl: Any, table: Any) -> dict[str, str]:
    def kind(cells: Any) -> str:
        if cells.dtype.is_integer() and (cells.max() or 0) < 2**63:
            return "integer"
        return {pl.Float64: "float", pl.Boolean: "boolean"}.get(cells.dtype.base_type(), "text")

    return {cells.name: kind(cells) for cells in table}


def _flat_table(pl: Any, side: Side) -> Any:
    columns = {}
    for name, column in columns_of(side.table)[1].items():
        if name in (side.columns["user"], side.columns["item"]):
            cells = series.of_ids(pl, ids_of(column))  # so that 7.0 is written as 7
        elif name == side.columns["time"] and side.times and side.times.order:
            cells = series.of_times(pl, side.times)
        else:
            cells = series.flat(pl, series.of_column(pl, column))
        columns[name] = cells
    return pl.DataFrame(columns)


@contextmanager
def _drafted(path: Path) -> Iterator[Path]:
    """Give a hidden folder, whose files are those of `path` once the block has ended well."""
    nearest = next(one for one in (path, *path.parents) if one.exists())
    draft, moved = nearest / f".rankgauge-{os.urandom(6).hex()}.tmp", []
    try:
        draft.mkdir()
        yield draft
        if nearest != path:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
            return
        # A folder that is there may be a mount, or where a shell stands, so it is not replaced.
        if any(one != draft for one in path.iterdir()):
            raise OSError(0, "something else is writing to it")
        for file in sorted(draft.iterdir(), key=lambda file: file.name == MANIFEST):
            moved.append(path / file.name)
            file.rename(moved[-1])
        moved.clear()
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        for file in moved:
            file.unlink(missing_ok=True)


@contextmanager
def _synced(path: Path) -> Iterator[Any]:
    with path.open("xb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _blamed_on(folder: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = printable(os.fsdecode(folder))
        raise ConfigError(f"Cannot save the split to {place}: {error.strerror or error}.") from None
