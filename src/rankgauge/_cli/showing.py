"""What evaluate and compare share in how they show their numbers."""

import os
from importlib import import_module
from pathlib import PurePath
from typing import Any

import click

from rankgauge._cli.flags import Inputs
from rankgauge._errors import ConfigError
from rankgauge._inputs.files import File

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")

by_flag = click.option(
    "--by",
    metavar="history|FILE",
    help="Also show segments: by the number of rows in train, or by a file of user and label.",
)


def segments_of(by: str | None, inputs: Inputs) -> Any:
    """Return what --by names, and count its file among the inputs."""
    if by is None or by == "history":
        return by
    if by == "-" and any(file.path == "-" for file in inputs.files):
        raise ConfigError('Only one input can be standard input ("-").')
    inputs.files.append(File(by))
    return by


def system_name(path: str) -> str:
    """Name a system after its file."""
    if path == "-":
        return "stdin"
    file = PurePath(os.path.abspath(path))
    file = file.with_suffix("") if file.suffix.lower() in _PACKED else file
    has_kind = file.suffix[1:2].isalpha() and not os.path.isdir(path)  # "lr0.01" has none
    return (file.stem if has_kind else file.name) or path


def check_format(form: str) -> str:
    """Find a missing extra before the work, and not after it."""
    if form == "html":
        import_module("rankgauge._render.page")
    return form
