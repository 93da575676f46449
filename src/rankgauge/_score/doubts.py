"""Whether an input was misread: the evidence of `_read/account.py` and `_match/signs.py`, judged.

A doubt warns. Each says what was seen, and the option that gives the other reading.
"""

import re
from collections.abc import Iterable, Iterator

from rankgauge._core.errors import printable, quoted
from rankgauge._core.tallies import Tallies
from rankgauge._read.account import FEW
from rankgauge._read.context import BY_ROWS
from rankgauge._read.tables.column_names import (
    describes,
    fit,
    is_index,
    names_a_judgment,
    names_a_system,
    plain,
)
from rankgauge._read.tables.columns import flag
from rankgauge._read.tables.grades import says_no, says_yes, words_advice
from rankgauge._read.tables.unused import is_time

Doubt = tuple[str, str]  # a note's code, and a sentence or two
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?").fullmatch


def doubts(tallies: Tallies) -> Iterator[Doubt]:
    labels = [name for name in _under(tallies.remarks, "values ") if _is_label(tallies, name)]
    if tallies["own scores vary"] and not tallies["other grades"]:
        fix = f"Its labels may be in {quoted(labels[0])}." if len(labels) == 1 else ""
        yield (
            "graded_by_scores",
            "The truth's grades are the rankings' own scores, so the rankings grade themselves. "
            f"{fix or 'Name the column of labels with ' + flag('grade') + ', or check the truth.'}",
        )
    yield from (("unused_column", _label(tallies, name)) for name in labels)
    if not labels and (sentence := _all_relevant(tallies)):
        yield "unused_column", sentence
    for name in _under(tallies.counts, "several: "):
        if sentence := _lists(tallies, name, name in labels) or _order(tallies, name):
            yield "unused_column", sentence
    for role in "rankings", "truth":
        yield from _of_role(tallies, role)
    if not tallies["named score"] and (sentence := _reversed(tallies)):
        yield "doubtful_order", sentence
    if _are_labels(tallies):
        yield (
            "doubtful_ids",
            "The truth's ids are small numbers that repeat or line up with the ranked items, as labels "
            "do, and were read as ids. For labels beside lists, give each user dict(zip(items, "
            "labels)). For a matrix of them, pass scipy.sparse.csr_matrix(labels) and grades=True. "
            + f"{BY_ROWS} For a table in which each row is an item, pass {flag('item', '')}."
            + " If 0 marks an empty slot, pass padding=0."
            * ("0" in tallies.remarks.get("padded truth", ())),
        )
    else:
        yield from _padding(tallies)
    for key in _under(tallies.remarks, "doubt "):
        yield from ((key, sentence) for sentence in tallies.remarks[f"doubt {key}"])


def encodings(tallies: Tallies) -> Iterator[tuple[str, bool]]:
    """Say which text was not Unicode, and whether no other input bears out its ids."""
    for role in _under(tallies.remarks, "encoding "):
        place, encoding, *_ = tallies.remarks[f"encoding {role}"]
        unmet = tallies[f"foreign {role}"] > 0 and not tallies[f"foreign met {role}"]
        yield (
            f"{place} is not UTF-8, and was read as {encoding}"
            + ". None of its ids with other letters than ASCII's then matches" * unmet
            + '. For another encoding, such as Cyrillic, pass encoding="cp1251" (--encoding cp1251).',
            unmet,
        )


def _reversed(tallies: Tallies) -> str | None:
    """Say so if the scores may be ranks or distances."""
    low, high = tallies["low hits"], tallies["high hits"]
    if tallies["counting scores"] > 1 and not tallies["other scores"]:
        sign = "count 1, 2, 3 down every list, as ranks do, so the last item was ranked first"
        kind = "ranks"
    elif low - high > 3 * (low + high) ** 0.5:  # three standard deviations from chance
        sign = "were ranked highest first, but most relevant items have low ones"
        kind = "ranks or distances"
    else:
        return None
    name = next(iter(tallies.remarks.get("score column", ())), "")
    fix = "give each user a list of items, best first, or negate them."
    if name:
        fix = f"pass {flag('rank', name)}; if they are scores, {flag('score', name)}."
    return f"The scores{name and ' in ' + quoted(name)} {sign}. If they are {kind}, {fix}"


def _of_role(tallies: Tallies, role: str) -> Iterator[Doubt]:
    for name in _under(tallies.counts, f"items {role} "):
        if _holds_items(tallies, role, name):
            yield (
                "unused_column",
                f"The column {quoted(name)} of the {role} holds more items, and was not read. Give "
                "a row to each user and item, or in a text file name the columns item_1, item_2, ...",
            )
    own = tallies[f"own first {role}"]
    # Where users are named, this is a search that finds each query's own document.
    if own and role == "rankings" and not tallies["rankings by position"]:
        own = 0
    if own >= max(5, tallies["with_truth"]) and 4 * tallies[f"own met {role}"] < own:
        yield (
            "doubtful_ids",
            f"Every list of the {role} opens with its user's own id, which was read as an item. If "
            "each is a user and then items, pass {row[0]: row[1:] for row in rows}.",
        )
    if tallies[f"joined {role}"]:
        user, cell = tallies.examples[f"joined {role}"]
        yield (
            "doubtful_ids",
            f"In the {role}, {quoted(cell)} of user {quoted(user)} was read as one item, but its parts "
            'are ids. Write every list in brackets, as ["a", "b"], or split such cells into lists.',
        )


def _padding(tallies: Tallies) -> Iterator[Doubt]:
    repeated = tallies.remarks.get("repeated ids", ())
    pads = dict.fromkeys(
        tallies.remarks.get("padded truth", ()), "fills the ends of the truth's lists"
    )
    if len(repeated) == 1 and tallies["repeating users"] > 1:
        pads.setdefault(repeated[0], "is the one item that the rankings repeat")
    for null in tallies.remarks.get("null truth", ()):
        pads.setdefault(null, "stands in the truth, as a missing value would")
    for pad, sign in sorted(pads.items()):
        yield (
            "looks_padded",
            f"{pad} {sign}, and was read as an item. If it marks an empty slot, pass padding={pad} "
            f"(--padding={pad}).",
        )


def _is_label(tallies: Tallies, name: str) -> bool:
    """Whether a truth's unused column has the values of a label, and not of a user or an item."""
    values = tallies.remarks[f"values {name}"]
    written = [value for value in values if value]
    is_rank = fit(name, "rank") and name in tallies.remarks.get("uses rankings", ())
    if not 2 <= len(values) <= FEW or is_rank or any(map(is_time, written)):
        return False
    if _is_trait(tallies, name, values):
        return False
    blanks, rows = len(written) < len(values), tallies[f"rows: {name}"]
    if not all(map(_NUMBER, written)):
        judges = names_a_judgment(name) or any(map(says_no, values)) or all(map(says_yes, written))
        judges |= _are_parts(values)
        return blanks or judges or len(values) == 2 < rows
    numbers = [*map(float, written)]
    if blanks or min(numbers) <= 0:
        return len(values) == 2 or not describes(name)
    are_codes = len(numbers) == 2 < rows and max(numbers) > 5 and all(n % 1 == 0 for n in numbers)
    return are_codes and not fit(name, "rating") and not describes(name)


def _are_parts(values: Iterable[str]) -> bool:
    """Whether these name the parts of a split. Alone, "train" may be a toy or a way to travel."""
    words = {value.lower() for value in values}
    return "train" in words and any(
        x.startswith(("test", "val", "dev", "eval", "hold")) for x in words
    )


def _is_trait(tallies: Tallies, name: str, values: tuple[str, ...]) -> bool:
    """Whether a column of few values describes the users or the items."""
    flags = all(says_no(value) or says_yes(value) for value in values if value)
    if not tallies[f"varies: {name}"]:
        # With one row to a user, nothing but its look tells a label from a trait.
        in_rankings = name in tallies.remarks.get("unused rankings", ())
        lone_flag = flags and not (tallies[f"many rows: {name}"] or in_rankings or describes(name))
        judged = names_a_judgment(name) or fit(name, "rating") == 1
        if not lone_flag and not (judged and any(map(says_no, values))):
            return True
    if not describes(name) and not is_index(name):
        return False
    return tallies[f"rows: {name}"] == len(values) or not (flags or tallies[f"truth free: {name}"])


def _label(tallies: Tallies, name: str) -> str:
    values = sorted(tallies.remarks[f"values {name}"])
    written = [value for value in values if value]
    shown = ", ".join(quoted(value) if value else "blanks" for value in values)
    if _are_parts(values):
        return (
            f"The truth's column {quoted(name)} holds {shown}, and every row was read as relevant. "
            f"Keep the rows to test on, or else drop the column, or pass {flag('grade', '')}."
        )
    fix = f"If it does, pass grades={quoted(name)} (--grades {printable(name)})."
    if not all(_NUMBER(value) or value.lower() in ("true", "false") for value in written):
        fix = words_advice(written, f'columns={{"grade": {quoted(name)}}}, ')
        fix = fix.replace("(--grades", f"(--column {quoted('grade=' + name)} --grades")
    if len(written) < len(values):
        fix += ' Its blanks need blank_grades="unjudged" too.'
    return (
        f"The truth's column {quoted(name)} holds only {shown}, so it may say what is relevant, and was "
        f"not read. {fix} If not, drop it, or name the grade's column, or none: {flag('grade', '')}."
    )


def _all_relevant(tallies: Tallies) -> str | None:
    """Say so if a truth without grades holds all that is listed, as a log of impressions does."""
    listed = tallies["listed"]
    if tallies["listed in truth"] < listed or listed < max(20, 2 * tallies["lists"]):
        return None
    names = [name for name in tallies.remarks.get("spare truth", ()) if _may_judge(tallies, name)]
    if not names:
        return None
    return (
        "Every listed item is in the truth, which was read without grades, so any order scores "
        f"alike. If {' or '.join(map(quoted, names[:5]))} says what is relevant, keep only those rows, "
        f"or pass {flag('grade')}. If all are relevant, pass {flag('grade', '')}."
    )


def _may_judge(tallies: Tallies, name: str) -> bool:
    if fit(name, "score"):  # one table is both inputs
        return name in tallies.remarks.get("uses rankings", ())
    values = tallies.remarks.get(f"values {name}", ())
    if is_index(name) or fit(name, "rank") or fit(name, "distance"):
        return False
    words = tallies[f"varies: {name}"] > 0 and not all(map(_NUMBER, values))
    return len(values) > FEW or (words and not describes(name))


def _lists(tallies: Tallies, name: str, is_label: bool) -> str | None:
    """Say so if an unused column of the rankings gives users several lists."""
    several, grouped, orderly, even, even_rows, splits, restarts, large, free, agree, reused = (
        tallies[f"{sign}: {name}"]
        for sign in (
            *("several", "grouped", "orderly", "even", "even rows", "splits", "restarts"),
            *("large", "free", "agree", "reused"),
        )
    )
    if not splits and (
        is_label
        or (
            not free
            and (describes(name) or agree >= 5)
            and not names_a_system(name)
            and not fit(name, "user")
        )
    ):
        return None  # the truth's label, or an attribute of the items
    shared = plain(name) in map(plain, tallies.remarks.get("unused truth", ()))
    keyed = 2 * grouped >= several and (2 * orderly >= several or (large and not describes(name)))
    if shared and (splits or keyed or fit(name, "user")):
        option = f"case={quoted(name)} (--case {printable(name)})"
        fix = f"If each of its values has its own list, pass {option}."
        if not reused:
            fix += f" To take each for a user of its own, pass {flag('user', name)}."
        return (
            f"The column {quoted(name)} varies within a user, and the truth has it too. It was not "
            f"read, so each user's rows were merged into one list. {fix}"
        )
    apart = 10 * restarts >= 9 * several or (even == several and even_rows >= 20)
    if splits or names_a_system(name) or (apart and not describes(name)):
        return (
            f"The rankings' column {quoted(name)} cuts a user's rows into several lists, as two "
            "systems or sessions would, and they were read as one. Give each system its own table, or "
            "name the sessions of both inputs with case= (--case)."
        )
    return None


def _order(tallies: Tallies, name: str) -> str | None:
    """Say so if rows gave the order, and a column of numbers disagrees with them."""
    rises, falls, fractions = (
        tallies[f"{sign}: {name}"] for sign in ("rises", "falls", "fractions")
    )
    if (
        not rises
        or not (falls or fractions)
        or describes(name)
        or is_index(name)
        or tallies["named score"]
    ):
        return None
    return (
        f"The rankings have no score or rank column, so they were ranked by row, but {quoted(name)} "
        f"holds numbers in another order. If it is the score, pass {flag('score', name)}; if it is a "
        f"rank or a distance, {flag('rank', name)}; and to keep the rows' order, {flag('score', '')}."
    )


def _holds_items(tallies: Tallies, role: str, name: str) -> bool:
    if fit(name, "wanted" if role == "rankings" else "ranked"):
        return False  # the other input, in the same table
    if name in tallies.remarks.get("uses truth" if role == "rankings" else "uses rankings", ()):
        return False
    # Small numbers meet ids by chance, and larger ones do so seldom.
    named = (
        not name
        or fit(name.rstrip("0123456789_. "), "item")
        or fit(name, "ranked")
        or fit(name, "wanted")
    )
    hits = tallies[f"{'' if named else 'large '}items {role} {name}"]
    often = 10 * hits >= tallies[f"single hits {role}"]
    return hits > 0 and (bool(named) or (often and not describes(name)))


def _are_labels(tallies: Tallies) -> bool:
    users, varied, zero, repeated, aligned = (
        tallies[f"small{sign}"] for sign in ("", " varied", " zero", " repeated", " aligned")
    )
    if not varied or users < tallies["with_truth"]:
        return False
    return bool(zero and 2 * repeated >= users) or (
        aligned == users and bool(repeated or (zero and tallies["model"]))
    )


def _under(keys: "dict[str, float] | dict[str, tuple[str, ...]]", prefix: str) -> list[str]:
    return sorted(key.removeprefix(prefix) for key in keys if key.startswith(prefix))
