"""The names that a user gives for columns: finding them, and advising on them."""

from collections.abc import Mapping, Sequence

from rankgauge._core.errors import printable, quoted
from rankgauge._read.context import ReadContext, Role
from rankgauge._read.tables.column_names import plain

SWAPPED = "Are rankings and truth swapped?"
KEEPS_ORDER = "A list keeps its order: sort it first, or give a row to each user and item."
STAND_IN = "(none)"  # a column's name, for the user or item that an input does not have


def fields_of(role: Role) -> tuple[str, ...]:
    """The fields that are read from a table in this role."""
    more = {"rankings": ("case", "score", "rank"), "truth": ("case", "grade")}
    return "user", "item", *more.get(role, ())


def named_columns(context: ReadContext) -> dict[str, str]:
    """The column that was named for each field. `grades=` names one too, unless a `File` does."""
    named = dict(context.columns)
    if isinstance(context.grades, str) and "grade" not in context.own:
        named["grade"] = context.grades
    return named


def seek(
    context: ReadContext, table: str, names: Sequence[str], places: Sequence[str] = ()
) -> None:
    """Record whether a table has the columns that were named as the user and the item."""
    for field in ("user", "item"):
        if name := context.columns.get(field):
            if name in places or matching(names, name):
                context.sought[name] = ""
            else:
                context.sought.setdefault(name, f"{table} has {listed(names)}")


def unfound(columns: Mapping[str, str], sought: Sequence[Mapping[str, str]]) -> str | None:
    """Say which name for the user or the item was sought in some tables and found in none."""
    for field in ("user", "item"):
        name = str(columns.get(field, ""))
        faults = [one[name] for one in sought if name in one]
        if faults and all(faults):
            return (
                f"No table has the column {quoted(name)}, which was named as the {field}: "
                f"{'; '.join(dict.fromkeys(faults))}. Correct the name, or leave it out."
            )
    return None


def flag(field: str, name: str = "NAME") -> str:
    """The option that names a column, in Python and in the command, ready to be pasted."""
    pair = printable(f"{field}={name[:60]}")
    pair = f'"{pair}"' if " " in pair else pair
    return f"--column {pair} ({keyword(field, name)})"


def keyword(field: str, name: str = "NAME") -> str:
    return f'columns={{"{field}": {quoted(name)}}}'


def matching(names: Sequence[str], name: str) -> list[str]:
    """The names that equal this one, or else those that do but for case and spacing."""
    exact = [n for n in names if n == name]
    return exact or [n for n in names if plain(n) == plain(name) != ""]


def listed(names: Sequence[str]) -> str:
    names = [name for name in names if name != STAND_IN]
    return ", ".join(map(quoted, names[:30])) + (", ..." if len(names) > 30 else "")


def prefer_ids(names: list[str]) -> list[str]:
    """Test sets keep the ids of their passages beside the text, and ids are what is matched."""
    return [name for name in names if plain(name).endswith(("id", "ids"))] or names
