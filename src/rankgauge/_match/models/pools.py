"""Each user's own candidates: a pool that was given, or their relevant items among negatives."""

from abc import ABC, abstractmethod

import numpy as np

from rankgauge._core.cases import owners
from rankgauge._core.errors import InputError, counted, quoted
from rankgauge._core.hashing import mixed, seeded, stable
from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.lists import Lists
from rankgauge._core.types import Ints
from rankgauge._match.lists import Users, tally_items
from rankgauge._match.models.candidates import RankableItems, RankingTask, by_value
from rankgauge._match.models.draws import Urn
from rankgauge._match.negatives import Sampling
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._metrics.batch import relevant_entries


class Pools(ABC):
    """`seen` and all that is returned hold places, as `RankableItems` numbers them."""

    def __init__(self, plan: Plan, rankable: RankableItems, usual_size: int) -> None:
        self._plan, self._rankable, self.usual_size = plan, rankable, usual_size

    @abstractmethod
    def of(self, users: Users, seen: Lists) -> Lists:
        """Return each user's pool, less the seen items."""

    def sizes(self, users: Users, seen: Lists) -> Ints:
        """Count the pools of users with nothing to find."""
        return self.of(users, seen).lengths

    def _relevant(self, users: Users, seen: Lists) -> Lists:
        truth = self._plan.graded(users.truth, self._plan.rules)
        relevant = relevant_entries(truth, self._plan.rules.min_grade)
        return _less(self._known(truth if relevant is None else truth.where(relevant)), seen)

    def _known(self, lists: Lists) -> Lists:
        places = self._rankable.places(lists)
        return places.where(places.items.keys != EMPTY)


class GivenPools(Pools):
    def __init__(self, plan: Plan, rankable: RankableItems, held: UserItems) -> None:
        if not len(held.users):
            raise InputError(f"{held.name} is empty, so the model has nothing to rank.")
        super().__init__(plan, rankable, int(held.lists.lengths.mean()))
        self._held = held

    def of(self, users: Users, seen: Lists) -> Lists:
        wanted = self._held.of(users.ids)[1]
        pools = self._rankable.places(wanted)
        is_known, is_seen = pools.items.keys != EMPTY, seen.find(pools)[0] >= 0
        if self._plan.negatives is None:
            tally_items(users.tallies, "unknown_candidates", wanted, ~is_known)
            return pools.where(is_known & ~is_seen)
        relevant = self._relevant(users, seen)
        tally_items(users.tallies, "unknown_negatives", wanted, ~is_known)
        tally_items(users.tallies, "seen_negatives", wanted, is_known & is_seen)
        negatives = _less(pools.where(is_known & ~is_seen), relevant)
        # Alone in a pool, the relevant items would have a perfect score.
        lacks = negatives.lengths == 0
        users.tallies.per_user("no_negatives", users.ids, lacks & (relevant.lengths > 0))
        return _joined(negatives, relevant.where(~lacks[relevant.rows]))


class Drawn(Pools):
    def __init__(self, plan: Plan, rankable: RankableItems, sampling: Sampling) -> None:
        assert sampling.n is not None
        super().__init__(plan, rankable, sampling.n)
        self.n, self._sampling, weights = sampling.n, sampling, None
        if sampling.by == "popularity":
            assert plan.item_facts.popularity is not None
            weights = plan.item_facts.popularity.count(rankable.ids)
        # By id, so that the order of a model's columns changes no draw.
        self._urn = Urn(by_value(rankable.ids), weights)
        self.fingerprint = f"{int(mixed(stable(rankable.ids[self._urn.holds])).sum()):016x}"

    def of(self, users: Users, seen: Lists) -> Lists:
        keys = seeded(owners(users.ids), self._sampling.seed, "negatives")
        negatives = self._urn.draw(keys, self.n, self._barred(users))
        return _joined(negatives, self._relevant(users, seen))

    def sizes(self, users: Users, seen: Lists) -> Ints:
        return np.full(len(users.ids), min(self.n, len(self._urn)), np.int64)

    def never_in(self, users: Users, seen: Lists) -> tuple[Lists, Ints]:
        """Return the items that no draw puts in a user's pool, and how many negatives there are."""
        barred = self._barred(users)
        return _less(barred, self._relevant(users, seen)), self._urn.n_left(barred)

    def _barred(self, users: Users) -> Lists:
        """Return the items that are no negatives, and check that enough others are left."""
        barred = self._known(users.truth)
        if users.history is not None:
            barred = _joined(barred, _less(self._known(users.history), barred))
        left = self._urn.n_left(barred)
        if int(left.min()) < self.n:
            row = int(left.argmin())
            which = " of train" * (self._sampling.by == "popularity")
            raise InputError(
                f"There are fewer items than negatives: {self.n:,} are to be drawn for each user, "
                f"but the model ranks {counted(len(self._urn), 'item')}{which}, and without their "
                f"train and truth, user {quoted(users.ids[row : row + 1].values()[0])} has "
                f"{left[row]:,} left. Draw fewer, or leave out the negatives to rank every item."
            )
        return barred


def pools_of(task: RankingTask, rankable: RankableItems) -> Pools | None:
    """Return None where every user has the same candidates."""
    plan = task.plan
    if plan.negatives is not None:
        task.tallies.remark("sampled", plan.negatives.in_words)
    if isinstance(plan.candidates, UserItems):
        return GivenPools(plan, rankable, plan.candidates)
    if plan.negatives is None:
        return None
    drawn = Drawn(plan, rankable, plan.negatives)
    task.tallies.remark("drawn from", drawn.fingerprint)
    return drawn


def _less(lists: Lists, others: Lists) -> Lists:
    return lists.where(others.find(lists)[0] < 0)


def _joined(one: Lists, other: Lists) -> Lists:
    rows, places = np.append(one.rows, other.rows), np.append(one.items.keys, other.items.keys)
    offsets, (places,) = kernels.bucket(rows, len(one), [[places]])
    return Lists(one.users, offsets, Ids.of_keys(places))
