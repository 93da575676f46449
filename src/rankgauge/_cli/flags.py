"""The flags that the commands share, and how they become the options of `evaluate`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import click

from rankgauge._api.options import CHOICES
from rankgauge._cli.baselines import baseline, with_models
from rankgauge._core.errors import ConfigError, quoted
from rankgauge._match.plan import encoded
from rankgauge._read.files.file import FORMATS, STDIN, File

F = TypeVar("F", bound=Callable[..., Any])
_OWN_COLUMNS = ("rankings", "truth", "train")
_FILES = (
    "train",
    "candidates",
    "catalog",
    "users",
    "only",
    "groups",
    "group_sizes",
    "item_map",
    "user_names",
)
_WORDS = {"groups": "rows"}  # which stand in place of a file


def _choice(name: str, text: str) -> Callable[[F], F]:
    kind = click.Choice(CHOICES[name], case_sensitive=False)
    metavar = "TOOL" if name == "like" else None
    return click.option(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)


def _file(name: str, text: str) -> Callable[[F], F]:
    return click.option(f"--{name}", metavar="FILE", help=text)


def _column(name: str) -> Callable[[F], F]:
    text = f"As --column, for the {name} alone."
    return click.option(f"--{name}-column", multiple=True, metavar="FIELD=NAME", help=text)


def _format(name: str) -> Callable[[F], F]:
    text = f"The {name} file's format, if its content does not tell: {', '.join(FORMATS)}."
    return click.option(f"--{name}-format", type=click.Choice(FORMATS), metavar="NAME", help=text)


strict_flag = click.option("--strict", is_flag=True, help="Exit with 2 if any note warns.")
output_flag = click.option(
    "-o", "--output", metavar="FILE", help="Write here instead of to stdout."
)

_SHARED: list[Callable[[Any], Any]] = [
    _file("train", "Past interactions."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        help="Name the column or dotted path of user, item, score, rank or grade; "
        "item= alone if each row is an item.",
    ),
    *map(_column, _OWN_COLUMNS),
    click.option(
        "--grades",
        metavar="COLUMN",
        help='The truth\'s column of grades; "true" for a matrix\'s values, "false" for none; or '
        "its words' grades, as Exact=2,Irrelevant=0.",
    ),
    _choice("blank_grades", "Rows of the truth without a grade.  [default: error]"),
    click.option("--padding", metavar="ID", help="An id that marks an empty slot in every input."),
    click.option("--encoding", metavar="NAME", help="Of text that is not Unicode, such as cp1251."),
    click.option("--min-grade", type=float, help="The lowest relevant grade.  [default: above 0]"),
    _choice("ties", "The order of equal scores.  [default: id]"),
    _choice("no_ranking", "Users with truth and no list.  [default: zero]"),
    _choice("no_relevant", "Users with nothing relevant.  [default: skip]"),
    _choice("no_truth", "Users with a list and no truth.  [default: skip]"),
    _choice("like", f"Use another tool's rules: {', '.join(CHOICES['like'])}."),
    _file("only", "Evaluate only these users, one id to a line."),
    _file("users", "The user of each row, for rankings without user ids."),
    click.option(
        "--case",
        metavar="COLUMN",
        help='The column that gives a user several lists; "true" if rows are cases, with --users.',
    ),
    _file("groups", 'The query of each score and label, one to a line; "rows" for one to a row.'),
    _file("group-sizes", "The number of scores and labels of each query, one to a line."),
    _file("item-map", "A table of chunk and document, applied to the listed items."),
    _choice("repeats", "Whether a repeated item keeps its slot.  [default: keep]"),
    _file("candidates", "What a model may rank: item ids, or a table of users and items."),
    click.option(
        "--negatives",
        metavar="N|FILE",
        help="Rank relevant items among negatives alone: 100, 100:by=popularity,seed=1, "
        "100:expected, or a table of users and items.",
    ),
    click.option(
        "--fallback",
        metavar="MODEL",
        help="Ranks for users without a list: baseline:popular[:7d], baseline:random or an .npz.",
    ),
    click.option(
        "--exclude-seen/--no-exclude-seen",
        default=None,
        help="Whether a model leaves out each user's train items.  [default: it does]",
    ),
    _file("catalog", "Every item, with titles, categories or vectors if known."),
    _file("user-names", "A table of user and name, such as a query's text, for people to read."),
    click.option("--device", metavar="NAME", help="Where a model is scored: cpu, cuda or cuda:1."),
    _format("rankings"),
    _format("truth"),
    click.option("--threads", type=int, help="[default: the usable cores]"),
    click.option("--progress/--no-progress", default=None, help="[default: on long work]"),
    strict_flag,
    output_flag,
]


def shared_flags(function: F) -> F:
    for flag in reversed(_SHARED):
        function = flag(function)
    return function


def lone_system(function: F) -> F:
    """The rankings and truth of a command that takes one system."""
    text = "What the users really chose, or the folder of a saved split."
    function = click.option("--truth", required=True, metavar="FILE", help=text)(function)
    return click.argument("rankings")(function)


def metric_flag(text: str, required: bool = False) -> Callable[[F], F]:
    return click.option("-m", "--metric", "metrics", multiple=True, required=required, help=text)


by_flag = click.option(
    "--by",
    metavar="history|FILE",
    help="Also show segments: by the number of rows in train, or by a file of user and label.",
)


def format_flag(*formats: str) -> Callable[[F], F]:
    return click.option(
        "--format",
        "form",
        type=click.Choice(formats),
        help="[default: by the name of --output, or else table]",
    )


class Inputs:
    """The files and options that the shared flags and --by name."""

    def __init__(self, rankings: Sequence[str], truth: str | None, flags: dict[str, Any]) -> None:
        options = {name: value for name, value in flags.items() if value is not None}
        rankings_format, truth_format = (
            options.pop(f"{x}_format", None) for x in ("rankings", "truth")
        )
        by = options.pop("by", None)
        own = {
            role: named_columns(f"--{role}-column", options.pop(f"{role}_column"))
            for role in _OWN_COLUMNS
        }
        for role, path in ("truth", truth), ("train", options.get("train")):
            if own[role] and path is None:
                raise ConfigError(
                    f"--{role}-column belongs to --{role}. Add that, or leave it out."
                )
        self.rankings = [
            baseline(x) or File(x, format=rankings_format, columns=own["rankings"])
            for x in rankings
        ]
        self.truth = (
            None if truth is None else File(truth, format=truth_format, columns=own["truth"])
        )
        files = [name for name in _FILES if name in options and options[name] != _WORDS.get(name)]
        options |= {name: File(options[name], columns=own.get(name)) for name in files}
        if options.get("case", "").lower() == "true":
            options["case"] = True
        options["columns"] = named_columns("--column", options["columns"])
        if "grades" in options:
            options["grades"] = _grades(options["grades"])
        negatives = with_models(options)
        self.options = options
        self.by = by if by == "history" else encoded(by, options)
        labels = None if by in (None, "history") else File(by)
        named = *self.rankings, self.truth, labels, *negatives, *options.values()
        self.files = [one for one in named if isinstance(one, File)]
        check_stdin(self.files)


def check_stdin(files: Sequence[File]) -> None:
    if sum(file.path == STDIN for file in files) > 1:
        raise ConfigError('Only one input can be standard input ("-").')


def named_columns(flag: str, texts: Sequence[str]) -> dict[str, str] | None:
    return dict(pair(flag, text, "user=uid") for text in texts) or None


def _grades(text: str) -> str | bool | dict[str, float]:
    """Read a column's name, true or false, or words with their grades."""
    with suppress(ValueError, ConfigError):
        pairs = [pair("--grades", part, "", last=True) for part in text.split(",")]
        return {word.strip(): float(grade) for word, grade in pairs}
    return {"true": True, "false": False}.get(text.lower(), text)


def pair(flag: str, text: str, example: str, last: bool = False) -> tuple[str, str]:
    """Split NAME=VALUE at its first "=", or at its last."""
    name, sign, value = text.rpartition("=") if last else text.partition("=")
    if not sign or not name:
        raise ConfigError(f"{flag} is {quoted(text)}, and must look like {example}.")
    return name, value
