"""The names that systems get from their files."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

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


def named_paths(arguments: Sequence[str]) -> dict[str, list[str]]:
    """Return each system's paths by its name. A NAME= that is repeated has one for each seed."""
    every = list(map(_split, arguments))
    names_given = [name for name, _ in every]
    pairs = [one for at, one in enumerate(every) if not one[0] or names_given.index(one[0]) == at]
    # Each has names from the shortest to the fullest, and moves on while another has the same.
    choices = [[name] if name else _names(path) for name, path in pairs]
    while True:
        taken = Counter(names[0] for names in choices)
        clashing = [names for names in choices if taken[names[0]] > 1 and len(names) > 1]
        if not clashing:
            break
        for names in clashing:
            del names[0]
    named: dict[str, list[str]] = {}
    for names, (given, path) in zip(choices, pairs, strict=True):
        name, copy = names[0], 1
        while name in named or (not given and any(name == other for other, _ in pairs)):
            copy += 1
            name = f"{names[0]} ({copy})"
        named[name] = [own for other, own in every if other == given] if given else [path]
    return named


def as_systems(paths: Mapping[str, Sequence[str]], rankings: Iterable[Any]) -> dict[str, Any]:
    """Return what `compare` takes. `rankings` has an entry for each of the paths, in turn."""
    from rankgauge._api.compare.seeds import Seeds

    each = iter(rankings)
    runs = {name: [next(each) for _ in own] for name, own in paths.items()}
    return {name: Seeds(own) if len(own) > 1 else own[0] for name, own in runs.items()}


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
