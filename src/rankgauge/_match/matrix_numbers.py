"""Lists in the row and column numbers of a split's matrix, which are not its ids.

That is what `model.recommend` returns. Where ids are small integers too, such lists would meet the
truth here and there, and score a believable wrong number.
"""

import math

from rankgauge._core.errors import InputError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._match.lists import Users
from rankgauge._match.splits import SplitIds

_SURE = 20  # listed items, under which any sign could be chance
_MODEL = "Pass the model itself in place of its lists, or"
_USERS = "name each row's user, as in users=split.user_ids (--users FOLDER/users.csv)"
_ITEMS = (
    "turn columns into ids with np.where(columns < 0, None, split.item_ids[columns]); a saved "
    "split has them in items.csv"
)
_OR_IDS = (
    "If they are ids after all, pass truth=split.test and train=split.train (--truth "
    "FOLDER/test.csv --train FOLDER/train.csv)."
)
OF_ROWS = "If they are row numbers of the split's matrix, split.user_ids[rows] gives their ids."
NAME_ROWS = f"{_MODEL} {_USERS}. If the items are columns of split.matrix(), also {_ITEMS}."


def check_rows(split: SplitIds, name: str, n_rows: int | None) -> None:
    """Refuse rows without users that may be the matrix's. `n_rows` is None if more may follow."""
    if n_rows in (None, len(split.users)) and not _count_up(split.users):
        raise InputError(
            f"The rows of {name} have no users, and those of the split's matrix are not users 0, 1, "
            f"2, ... but {split.users.sample()}. {NAME_ROWS}"
        )


def see(lists: Lists, users: Users, split: SplitIds) -> None:
    """Count how well a batch fits the split as it is, and as numbers of the matrix."""
    tallies, plan = users.tallies, users.plan
    assert plan.train is not None and users.history is not None
    if _are_below(lists.users, len(plan.train.users)):
        strange = (users.rows < 0) & (plan.train.users.find(lists.users) < 0)
        tallies.add("matrix rows", len(lists))
        tallies.add("matrix strange rows", int(strange.sum()))
    else:
        tallies.add("matrix no rows", 1)
    assert plan.item_facts.popularity is not None
    known = plan.item_facts.popularity.items
    # The matrix may have a column for the padding too. This bound spares sorting the ids.
    if not (_are_below(lists.items, len(known) + 1) and _are_below(lists.items, len(split.items))):
        return tallies.add("matrix no columns", 1)
    if _count_up(split.items):
        return
    lists = lists.where(lists.items.keys != EMPTY)
    unknown = lists.items[known.find(lists.items) < 0]
    tallies.add("matrix columns", len(lists.items))
    if len(unknown):
        in_test = Lookup(plan.truth.lists.items.distinct()).find(unknown) >= 0
        tallies.add("matrix strange columns", int((~in_test).sum()))
    mapped = Lists(lists.users, lists.offsets, split.items[lists.items.keys])
    for way, read in ("ids", lists), ("columns", mapped):
        for what, held in ("hits", users.truth), ("seen", users.history):
            tallies.add(f"matrix {what} as {way}", int((read.find(held)[0] >= 0).sum()))


def judge(tallies: Tallies, split: SplitIds) -> None:
    """Refuse where the signs leave little doubt, and warn where they only lean that way."""
    for sentence, is_sure in filter(None, [_of_users(tallies, split), _of_items(tallies)]):
        if is_sure:
            raise InputError(sentence)
        tallies.remark("doubt doubtful_ids", sentence)


def _of_users(tallies: Tallies, split: SplitIds) -> tuple[str, bool] | None:
    if tallies["matrix no rows"] or not (strange := tallies["matrix strange rows"]):
        return None
    return (
        "The listed users look like row numbers of the split's matrix: each fits one, and the split "
        f"lacks {strange:,} of them as ids. {_MODEL} turn rows into ids with split.user_ids[rows]; a "
        f"saved split has them in users.csv. {_OR_IDS}",
        tallies["matrix rows"] == len(split.users),
    )


def _of_items(tallies: Tallies) -> tuple[str, bool] | None:
    if tallies["matrix no columns"] or not (n := tallies["matrix columns"]):
        return None
    strange = tallies["matrix strange columns"]
    hits, better, seen, still_seen = (
        tallies[f"matrix {what} as {way}"]
        for what in ("hits", "seen")
        for way in ("ids", "columns")
    )
    if better - hits > 4 * math.sqrt(better + hits):  # four standard errors
        sign, is_sure = f"as columns they make {better:,} hits, and as ids {hits:,}", True
    elif seen and not still_seen and better >= hits:
        sign = f"as ids the user has seen {seen:,} of them, and as columns none"
        is_sure = seen >= _SURE
    elif strange and better >= hits:
        sign, is_sure = f"the split lacks {strange:,} of them as ids", 2 * strange > n
    else:
        return None
    return (
        f"The listed items look like column numbers of the split's matrix: each fits one, and {sign}. "
        f"{_MODEL} {_ITEMS}. {_OR_IDS}",
        is_sure,
    )


def _are_below(ids: Ids, n: int) -> bool:
    """Whether all are integers from 0 to n - 1, or empty slots. The first few mostly settle it."""
    return all(
        (part.spans is None or part.spans.max(initial=-1) < 0)
        and part.keys.min(initial=0) >= EMPTY
        and part.keys.max(initial=EMPTY) < n
        for part in (ids[:256], ids)
    )


def _count_up(ids: Ids) -> bool:
    """Whether a split's sorted, distinct ids are their own positions."""
    return _are_below(ids, len(ids))
