"""The names that systems get from their files."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._read.files.file import File, paths_of

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def system_name(path: str) -> str:
    """Name a system after its file."""
    if path == "-":
        return "stdin"
    file = PurePath(os.path.abspath(path))
    file = file.with_suffix("") if file.suffix.lower() in _PACKED else file
    has_kind = file.suffix[1:2].isalpha() and not os.path.isdir(path)  # "lr0.01" has none
    return (file.stem if has_kind else file.name) or path


def named_paths(arguments: Sequence[str]) -> dict[str, str]:
    """Return each system's path by its name. No two ever get the same name."""
    pairs = list(map(_split, arguments))
    for name, n in Counter(name for name, _ in pairs if name).items():
        if n > 1:
            raise ConfigError(f"Two systems are named {quoted(name)}. Give each its own NAME=.")
    # Each has names from the shortest to the fullest, and moves on while another has the same.
    choices = [[name] if name else _names(path) for name, path in pairs]
    while True:
        taken = Counter(names[0] for names in choices)
        clashing = [names for names in choices if taken[names[0]] > 1 and len(names) > 1]
        if not clashing:
            break
        for names in clashing:
            del names[0]
    named: dict[str, str] = {}
    for names, (given, path) in zip(choices, pairs, strict=True):
        name, copy = names[0], 1
        while name in named or (not given and any(name == other for other, _ in pairs)):
            copy += 1
            name = f"{names[0]} ({copy})"
        named[name] = path
    return named


def _split(argument: str) -> tuple[str, str]:
    """Tell NAME=PATH from a path that holds "=", as in runs/lr=0.1/recs.csv."""
    name, sign, path = argument.partition("=")
    if not (sign and name and path) or _exists(argument):
        return "", argument
    # Where neither exists, the error should show what was more likely meant.
    return (name, path) if _exists(path) or os.sep not in name else ("", argument)


def _exists(path: str) -> bool:
    return path == "-" or os.path.exists(path) or bool(paths_of(File(path)))


def _names(path: str) -> list[str]:
    name, folders = system_name(path), PurePath(os.path.normpath(path)).parts[:-1]
    longer = [str(PurePath(*folders[-n:], name)) for n in range(1, len(folders) + 1)]
    return [name, *longer, PurePath(path).name or path, path]
