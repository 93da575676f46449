"""What a folder says about its files: which of them are live, and the columns in its names."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from rankgauge._core.errors import InputError, printable
from rankgauge._read.context import ReadContext
from rankgauge._read.tables.column_names import fit

Partition = dict[str, str | None]


def partitions(given: str, paths: Sequence[Path], context: ReadContext) -> list[Partition]:
    """Return each file's folders such as "label=0", where Spark keeps the columns it partitions by.

    A folder that all files share, such as "rank=64", is far more often a setting of the model. It is a
    column only if it names the user, or lies below the given path and is no rank or score.
    """
    found = [_folders(path.parent.parts) for path in paths]
    above = _folders(Path(re.split(r"[*?]", os.path.expanduser(given))[0]).parts)

    def is_column(key: str) -> bool:
        if key in context.columns.values() or fit(key, "user") or fit(key, "query"):
            return True
        varies = len({one.get(key) for one in found}) > 1
        return varies or not (key in above or fit(key, "rank") or fit(key, "score"))

    keys = list(filter(is_column, dict.fromkeys(key for one in found for key in one)))
    return [{key: one.get(key) for key in keys} for one in found]


def live(given: str, paths: list[Path]) -> list[Path]:
    """Leave out the files that a Delta table has replaced, which stay in its folder for a while."""
    folder = Path(os.path.expanduser(given))
    roots = {parent for path in {path.parent for path in paths} for parent in (path, *path.parents)}
    if len(paths) == 1 and paths[0] == folder:
        return paths  # one part, by its own name
    for root in roots:
        if (root / ".hoodie").is_dir():
            raise _needs_its_library(root, "a Hudi table")
        if (root / "_delta_log").is_dir():
            kept = _delta_files(root)
            paths = [path for path in paths if root not in path.parents or path in kept]
    return paths


def _delta_files(root: Path) -> set[Path]:
    logs = sorted((root / "_delta_log").glob("[0-9]" * 20 + ".json"))
    if [int(log.stem) for log in logs] != list(range(len(logs) or 1)):
        raise _needs_its_library(root, "a Delta table whose log starts at a checkpoint")
    kept: set[str] = set()
    try:
        for log in logs:
            actions = [json.loads(line) for line in log.read_bytes().splitlines() if line.strip()]
            added = [action["add"] for action in actions if "add" in action]
            if any(one.get("deletionVector") for one in added):
                raise _needs_its_library(root, "a Delta table with deletion vectors")
            kept -= {action["remove"]["path"] for action in actions if "remove" in action}
            kept |= {one["path"] for one in added}
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise _needs_its_library(root, "a Delta table whose log cannot be read") from None
    files = {root / unquote(name) for name in kept}
    if not all(file.is_file() for file in files):
        raise _needs_its_library(root, "a Delta table that lacks some files of its log")
    return files


def _needs_its_library(root: Path, what: str) -> InputError:
    return InputError(
        f"{printable(str(root))} is {what}, so its files alone do not say which rows are live. Read "
        "it with its own library, as with polars.scan_delta(path), and pass the table."
    )


def _folders(parts: Sequence[str]) -> Partition:
    pairs = (part.partition("=") for part in parts)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if equals and key
    }
