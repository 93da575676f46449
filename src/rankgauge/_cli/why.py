"""rankgauge why, and rankgauge inspect"""

import os
from typing import TYPE_CHECKING, Any

import click

from rankgauge._cli.flags import Inputs, check_stdin, format_flag, metric_flag, shared_flags
from rankgauge._cli.naming import as_systems, named_paths
from rankgauge._cli.output import check_outputs, chosen_format, emit, say_how_read, warn
from rankgauge._cli.process import without_panic_text
from rankgauge._core.errors import ConfigError
from rankgauge._match.plan import encoded
from rankgauge._read.files.file import File
from rankgauge._show.export import csv_text, finite, json_text, records

if TYPE_CHECKING:
    from rankgauge._api.compare.comparison import Comparison
    from rankgauge._api.why.remarked import Remarked

_FORMATS = ("table", "json", "csv", "markdown", "latex")
_systems = click.argument(
    "systems", nargs=-1, required=True, metavar="[NAME=]BASELINE [NAME=]OTHER..."
)


@click.command()
@_systems
@click.option(
    "--truth", metavar="FILE", help="What the users really chose. Saved results need none."
)
@metric_flag("name[@k][:key=value,...]; may be repeated.  [default: ndcg@10, or a saved metric]")
@click.option(
    "--items",
    metavar="each|popularity|category|FILE",
    help="Divide among items: one by one, by their rows in --train, by their categories in "
    "--catalog, or by a file of item and label.",
)
@click.option(
    "--by",
    metavar="served|history|FILE",
    help="Divide among users: by which systems have a list for them, by their rows in --train, or "
    "by a file of user and label.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    help="The rows to print. CSV and JSON have all.  [default: 20 of a long table]",
)
@click.option("--confidence", default=0.95, show_default=True, help="Of the intervals.")
@format_flag(*_FORMATS)
@shared_flags
def why(items: str | None, top: int | None, confidence: float, **flags: Any) -> int:
    """Divide each OTHER's difference from BASELINE among users, items or both.

    Systems are given as in compare. The parts add up to the difference.

    \b
    Example:
      rankgauge why old.csv new.csv --truth test.csv --by served
      rankgauge why old.result new.result --items popularity --by history
    """
    from rankgauge._api.why.divide import asked_why
    from rankgauge._api.why.labelling import ITEM_WORDS, USER_WORDS
    from rankgauge._score.shares import is_sum_over_hits

    if flags["users"] in USER_WORDS and not os.path.exists(flags["users"]):
        raise ConfigError(f"--users names the rows of a file. Write --by {flags['users']}.")
    users = flags.pop("by")
    paths = [x for x, words in ((items, ITEM_WORDS), (users, USER_WORDS)) if x and x not in words]
    comparison, form = _compared(flags, [*map(File, paths)], confidence)
    if flags["encoding"]:
        items, users = (encoded(x, flags) if x in paths else x for x in (items, users))
    keys = [column.key for column in comparison._panel.columns]
    if not flags["metrics"]:
        sums = [column.key for column in comparison._panel.columns if is_sum_over_hits(column)]
        keys = ["ndcg@10"] if "ndcg@10" in sums else (sums or keys)[:1]
    baseline, *others = comparison._panel.systems
    with without_panic_text():
        tables = {
            (name, key): asked_why(comparison, name, key, items, users)
            for key in keys
            for name in others
        }
    notes = [*dict.fromkeys(note for table in tables.values() for note in table._around.notes)]
    if form in ("json", "csv") or flags["strict"]:  # the other formats show them
        warn(notes, flags["strict"])
    if form == "json":
        parts = [
            {"system": name, "metric": key, "difference": comparison[name, key].difference}
            | {"parts": [*map(finite, records(table))]}
            for (name, key), table in tables.items()
        ]
        text = _json(comparison, confidence=confidence, divisions=parts)
    elif form == "csv":
        rows = [
            row | {"metric": key, "baseline_name": baseline, "system_name": name}
            for (name, key), table in tables.items()
            for row in records(table)
        ]
        header = [*dict.fromkeys(x for table in tables.values() for x in table)]
        header += ["metric", "baseline_name", "system_name"]
        text = csv_text(header, ([row.get(name) for name in header] for row in rows))
    else:
        text = "\n\n".join(_written(table, form, top).rstrip("\n") for table in tables.values())
    return _finish(comparison, text, flags)


@click.command()
@_systems
@click.option("--truth", required=True, metavar="FILE", help="What the users really chose.")
@click.option("--user", required=True, metavar="ID", help="The user, or query, to look at.")
@click.option(
    "-k", type=click.IntRange(1), default=10, show_default=True, help="The depth of the lists."
)
@metric_flag("name[@k][:key=value,...]; may be repeated.  [default: as in evaluate]")
@format_flag(*_FORMATS)
@shared_flags
def inspect(user: str, k: int, **flags: Any) -> int:
    """Show one user's lists side by side, with grades, and their truth and history.

    Systems are given as in compare, but not as saved results, which keep no lists.

    \b
    Example:
      rankgauge inspect old.csv new.csv --truth test.csv --train train.csv --user 42
      rankgauge inspect bm25.run new.run --truth qrels --user 19335 --user-names topics.tsv
    """
    from rankgauge._api.why.inspect import inspect as inspect_user

    comparison, form = _compared(flags, [])
    with without_panic_text():
        table = inspect_user(comparison, user, k)
    if form == "json":
        text = _json(comparison, user=user, rows=records(table))
    elif form == "csv":
        text = csv_text(list(table), (row.values() for row in records(table)))
    else:
        text = _written(table, form, None)
    return _finish(comparison, text, flags)


def _compared(
    flags: dict[str, Any], files: list[File], confidence: float = 0.95
) -> tuple["Comparison", str]:
    """Check the output, compare the systems, and return the comparison and the format."""
    from rankgauge._api.compare.compare import compared
    from rankgauge._score.significance import Method

    rest = dict(flags)
    systems, truth, metrics, form, strict, output = map(
        rest.pop, ("systems", "truth", "metrics", "form", "strict", "output")
    )
    paths, method = named_paths(systems), Method(confidence=confidence)
    if len(paths) < 2:
        raise click.UsageError("Give a baseline and at least one other system.")
    inputs = Inputs([path for own in paths.values() for path in own], truth, rest)
    check_stdin([*inputs.files, *files])
    check_outputs([output], [*inputs.files, *files])
    form = chosen_format(form, output, _FORMATS)
    with without_panic_text():
        given = as_systems(paths, inputs.rankings)
        comparison = compared(given, inputs.truth, metrics or None, method, inputs.options)
    say_how_read(comparison.inputs)
    if strict:
        warn(comparison.notes, strict)
    return comparison, form


def _json(comparison: "Comparison", **fields: Any) -> str:
    notes = [dict(vars(note)) for note in comparison.notes]
    data = {"schema": 1, "baseline": comparison.baseline, **fields}
    return json_text(data | {"notes": notes, "inputs": dict(comparison.inputs)})


def _written(table: "Remarked", form: str, top: int | None) -> str:
    from rankgauge._show.writers import as_latex, as_markdown, as_text

    return {"table": as_text, "markdown": as_markdown, "latex": as_latex}[form](
        table._document(top)
    )


def _finish(comparison: "Comparison", text: str, flags: dict[str, Any]) -> int:
    emit(text, flags["output"])
    warn(comparison.notes, flags["strict"])
    return 0
