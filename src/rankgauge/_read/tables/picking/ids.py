"""Pick the columns of the user, the case and the item."""

import re
from collections import defaultdict

from rankgauge._core.errors import InputError, quoted
from rankgauge._read.account import FEW
from rankgauge._read.paths import stem_of
from rankgauge._read.tables.cells import word
from rankgauge._read.tables.column_names import (
    Kind,
    fit,
    is_index,
    is_usual,
    may_be_items,
    may_rival_items,
    names_a_number,
    names_negatives,
    plain,
)
from rankgauge._read.tables.columns import fields_of, listed, matching, prefer_ids
from rankgauge._read.tables.grades import says_no
from rankgauge._read.tables.picking.table import Table, best_of

_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*").fullmatch


def pick_ids(table: Table) -> None:
    # Named columns are set aside first, so that no other field takes one by its usual name.
    for field in fields_of(table.context.role):
        if table.given.get(field):
            _take_named(table, field)
    if table.context.role == "candidates" and table.given.get("case"):
        table.take("case", matching(table.free(), table.given["case"]))
    if table.context.lacks_items:
        return _pick_user_alone(table)
    if "item" not in table.fields:
        table.take("item", _items(table))
        _check_only_list(table)
    if "user" not in table.fields and table.given.get("user") != "":
        table.take("user", _users(table))
    for field in ("item", "user"):
        by_position = field == "user" and table.has_lists() and "case" not in table.fields
        if field not in table.fields and not by_position:
            raise table.cannot_tell(field)
    for field in ("user", "item"):
        _check_fallback(table, field)
    if not table.has_lists():
        _check_not_scores(table)
        _check_not_labels(table)
    others = [name for name in table.free() if name not in table.lists]
    if "user" not in table.fields and others and "user" not in table.given:
        table.guess(
            f"has no user column, so its rows are users 0, 1, ...; see {table.flag('user')}"
        )


def _pick_user_alone(table: Table) -> None:
    if "user" not in table.fields:
        table.take("user", _users(table))
    if "user" not in table.fields:
        raise table.cannot_tell("user")
    _check_fallback(table, "user")
    if table.lists and not any(map(names_a_number, table.alike())):
        raise InputError(
            f"{table.place}: {quoted(table.lists[0])} holds lists, so a row is not one item. For a "
            'list of scores and one of labels to a query, pass those two columns, and groups="rows".'
        )
    table.fields["item"] = table.fields["user"]  # see Shape.lacks_items


def _take_named(table: Table, field: str) -> None:
    name = table.given[field]
    found = matching(table.names, name)
    own = field in table.context.own
    # A position that was given for all tables is meant for those without a header, unless
    # the column there has no name to go by.
    position = {str(i + 1): n for i, n in enumerate(table.names)}.get(name)
    if not found and position is not None and (own or not is_usual(position)):
        found = [position]
    if not found and field == "item" and (holder := _holder_of(table, name)):
        found = [holder]
    # The name may be that of a field of the lists' records.
    is_path = "." in name and field in ("item", "grade")
    may_be_inner = (field in ("score", "rank") or is_path) and bool(table.lists)
    head = name.partition(".")[0] + "."
    own |= "." in name and any(other.startswith(head) for other in table.names)
    if not found and (own or field not in ("user", "item")) and not may_be_inner:
        raise table.missing(field)
    if found and found[0] in table.fields.values():
        raise InputError(
            f"{table.place}: the column {quoted(found[0])} is named for two things. "
            f"Name another with {table.flag(field)}."
        )
    table.take(field, found)


def _holder_of(table: Table, path: str) -> str | None:
    """The list that a path leads into, unless that is the other input in the same table."""
    holder = stem_of(path, table.lists)
    if holder is None or table.context.role != "truth" or fit(holder, "wanted"):
        return holder
    sided = (n for n in table.names if n in table.lists or may_be_items(n) or fit(n, "wanted") == 2)
    return None if fit(holder, "ranked") or any(fit(n, "wanted") for n in sided) else holder


def _items(table: Table) -> list[str]:
    role, free = table.context.role, table.free()
    if table.context.name == "negatives" and (negatives := [*filter(names_negatives, free)]):
        return negatives  # which often stand beside each user's relevant item
    ours: Kind = "ranked" if role in ("rankings", "candidates") else "wanted"
    theirs: Kind = "wanted" if ours == "ranked" else "ranked"
    lists = [n for n in free if n in table.lists and (may_be_items(n) or not names_a_number(n))]
    named = best_of(free, lambda name: fit(name, "item"))
    sided = [n for n in free if fit(n, ours) == 2 or (fit(n, ours) and n in lists)]
    sided = [n for n in sided if n in lists] or sided
    loose = [n for n in free if may_be_items(n)]
    if role == "rankings":
        ours_loose = [n for n in loose if fit(n, "ranked")]
    else:
        ours_loose = [n for n in loose if not fit(n, "ranked")]
    neutral = [n for n in lists if not fit(n, theirs)]
    found = prefer_ids(sided) or named or ours_loose or prefer_ids(neutral)
    if found:
        return found
    # A Kaggle solution has the header of its submission, so these two names take no side.
    either = [n for n in loose if plain(n).startswith(("prediction", "predicted", "label"))]
    wrong = [n for n in free if fit(n, theirs) == 2 or (fit(n, theirs) and n in lists + loose)]
    if wrong and not either and role in ("rankings", "truth"):
        way = table.flag("item", wrong[0])
        if names_a_number(wrong[0]) and wrong[0] not in table.lists:
            way += f". If each row is an item, add {table.flag('item', '')}"
        raise table.swapped(f"its items in {quoted(wrong[0])}", way)
    return either or wrong


def _check_not_scores(table: Table) -> None:
    """A table that lacks its item column must not have its predicted scores taken for items."""
    item = table.fields["item"]
    for cell in table.sample(item) if fit(item, "score") else ():
        # In memory, text such as "1.5" was made text on purpose.
        if (table.in_file or not isinstance(cell, str)) and _FRACTION(str(cell)):
            raise table.not_items(f"numbers such as {quoted(cell)}")


def _check_not_labels(table: Table) -> None:
    """Nor its labels of relevance, which repeat within a user."""
    item = table.fields["item"]
    scored = any(fit(name, "score") for name in table.alike())
    if not (table.context.ordered and fit(item, "grade") and scored) or table.given.get("item"):
        return
    keys = [table.sample(table.fields[f]) for f in ("user", "case") if f in table.fields]
    lists = defaultdict(list)
    for label, *user in zip(table.sample(item), *keys, strict=False):
        lists[tuple(map(word, user))].append(word(label))
    repeating = sum(len(set(labels)) < len(labels) for labels in lists.values())
    values = set().union(*lists.values())
    # Words such as "cat" are the classes of a query's nearest neighbours, which do repeat.
    judge = any(map(says_no, values)) or not any(map(str.isalpha, values))
    if judge and 2 * repeating >= len(lists) > 0 and len(values) <= FEW:
        raise table.not_items("a few values that repeat within a user, as labels do")


def _check_only_list(table: Table) -> None:
    """A list whose name takes no side must not serve as both rankings and truth by default."""
    item, role = table.fields.get("item", ""), table.context.role
    if role not in ("rankings", "truth") or not table.has_lists():
        return
    if fit(item, "ranked") or fit(item, "wanted") or may_be_items(item):
        return
    ours: Kind = "ranked" if role == "rankings" else "wanted"
    theirs: Kind = "wanted" if role == "rankings" else "ranked"
    rivals = [
        name
        for name in table.free()
        if not fit(name, theirs)
        and (
            may_rival_items(name, name in table.lists)
            or (fit(name, ours) and may_be_items(name) and not names_a_number(name))
        )
    ]
    if rivals:
        each = ", or name each: rankgauge.File(path, columns=...), --rankings-column"
        each = each if table.in_file else ""
        raise InputError(
            f"{table.place}: cannot tell whether {quoted(item)} or {quoted(rivals[0])} holds "
            f"the {role}. Its columns are {listed(table.names)}. If it is both rankings and "
            f'truth, rename the two to "retrieved_ids" and "relevant_ids"{each}. If not, add '
            f"{table.flag('item', item)}."
        )


def _users(table: Table) -> list[str]:
    free = [name for name in table.free() if name not in table.lists]
    users = best_of(free, lambda name: fit(name, "user"))
    if any(plain(name).startswith(("q", "topic")) for name in users):
        return users  # the query's id, beside its text
    queries = [name for name in free if fit(name, "query")]
    if users:
        return users + queries
    ids = [name for name in free if plain(name) == "id"]
    if table.has_lists():
        # One row to a user: "id" is the user's, and so is the only other column.
        only = free if len(free) == 1 and not names_a_number(free[0]) else []
        if only and not (ids or queries or is_index(only[0]) or plain(only[0]).endswith("id")):
            table.guess(f"was read with {quoted(only[0])} as its user column")
        return ids or queries or only
    # In a long table "id" numbers the rows, but in a test set it names the question.
    item = table.fields.get("item", "")
    test_set = may_be_items(item) or fit(item, "ranked") or fit(item, "wanted")
    return (ids if test_set else []) or queries


def _check_fallback(table: Table, field: str) -> None:
    """A name that this table lacks may be meant for another table, or it may be a slip."""
    name, taken = table.given.get(field), table.fields.get(field)
    if not name or (taken is not None and plain(taken) == plain(name)) or name.isdigit():
        return
    if "." in name and taken in table.lists:
        return
    from difflib import get_close_matches

    others = [n for n in table.free() if not is_index(n)]
    if get_close_matches(plain(name), [plain(n) for n in others], cutoff=0.75):
        raise table.missing(field)
    unknown = [n for n in others if not names_a_number(n) and "time" not in plain(n)]
    if taken is None and any(n not in table.lists for n in unknown):
        raise table.missing(field)
    # Where the items are lists, the name may be that of a field of their records.
    if taken is not None and unknown and taken not in table.lists:
        table.guess(f"has no column {quoted(name)}, so its {field} is {quoted(taken)}")
