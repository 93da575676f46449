"""From a matched batch to each user's values: who is counted, and what the formulas give."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._core.kernels.layout import ABSENT, ALMOST
from rankgauge._core.rules import Order, Rules
from rankgauge._core.types import Bools, Floats
from rankgauge._match import signs
from rankgauge._match.lists import Matched
from rankgauge._match.plan import Plan
from rankgauge._match.undrawn import Undrawn
from rankgauge._metrics.batch import Batch, Found
from rankgauge._metrics.beyond import distinct
from rankgauge._metrics.exposure import Exposure, Exposures
from rankgauge._metrics.metric import Share, ratio
from rankgauge._metrics.omissions import omitting
from rankgauge._metrics.resolve import ResolvedMetric
from rankgauge._metrics.view import View
from rankgauge._score.hits import Hits, Placed, Placing, placing
from rankgauge._score.per_user import HIT_BITS, PerUser
from rankgauge._score.totals import NOISE

_BITS = np.concatenate(([0], 2.0 ** np.arange(HIT_BITS, dtype=np.int64), [0]))
_LACKS = {"no_ranking": "no list", "no_relevant": "nothing relevant", "no_truth": "no truth"}


def score(matched: Matched, plan: Plan) -> PerUser:
    """Apply every metric. The record holds the users whom any of them counts, and their "row"."""
    return _Scoring(matched, plan).per_user()


class _Scoring:
    def __init__(self, matched: Matched, plan: Plan) -> None:
        self.matched, self.plan = matched, plan
        self.users, self.tallies = matched.users.ids, matched.users.tallies
        self.served = matched.n_listed > 0
        self._batches: dict[tuple[Any, ...], Batch] = {}
        self._found: dict[Placing, Found] = {}
        self._classes: dict[Rules, dict[str, Bools]] = {}
        self._counted: dict[Rules, Bools] = {}
        self._first_ties: dict[Order, float] = {}

    def per_user(self) -> PerUser:
        plan, users = self.plan, self.matched.users
        base = self.batch(plan.rules, plan.rules.min_grade)
        self.tally(base)
        values, weights = {}, {}
        kept = np.zeros(len(self.users), bool)
        depends_on_ties = kept.copy()
        for resolved in plan.metrics:
            counted = self.counted(resolved.rules)
            kept |= counted
            if not resolved.metric.needs.per_user:
                continue
            value, weight = self.apply(resolved, resolved.rules.ties)
            if (moves := self.tie_range(resolved, value, weight, counted)) is not None:
                depends_on_ties |= moves
            if "one" in (resolved.rules.no_relevant, resolved.rules.no_truth):
                value = np.where(resolved.rules.scores_one(self.classes(resolved.rules)), 1, value)
            if resolved.metric.is_partial:
                self.tallies.per_user(
                    f"no value {resolved.key}", self.users, counted & np.isnan(value)
                )
            if resolved.metric.needs.scores_users_without_truth:
                counted = counted & self.served
            values[resolved.key] = np.where(counted, value, np.nan)
            if weight is not None:
                weights[resolved.key] = weight
        self.tallies.per_user("ties", self.users, depends_on_ties)
        facts = {
            "row": users.rows,
            "served": self.served,
            "n_relevant": base.n_relevant,
            "hit_bits": base.hits.sum(_BITS.take(base.hits.rank, mode="clip")).astype(np.int64),
        }
        if users.n_history is not None:
            facts["history"] = users.n_history
        exposures = self.exposures(base, kept) if plan.exposure_cutoffs else {}
        self.tally_strays(base, kept)
        per_user = PerUser(
            plan.columns,
            plan.rules.recorded,
            self.users.copy(),  # or else they would keep a whole chunk alive
            values,
            weights,
            facts,
            exposures,
            self.tallies,
            hits=Hits.of(Placed.of(base, self._found, [one.rules for one in plan.metrics])),
            legend=plan.legend,
        )
        if isinstance(self.matched, Undrawn):  # a mean over draws has no one list to have hits in
            facts["hit_bits"], per_user = np.zeros_like(users.rows), replace(per_user, hits=None)
        return per_user if kept.all() else per_user.take(np.flatnonzero(kept))

    def batch(
        self, rules: Rules, min_grade: float, judged_only: bool = False, ties: str | None = None
    ) -> Batch:
        """Return the batch under these rules. Metrics that agree on them share its views."""
        ties = rules.ties if ties is None else ties
        order = rules.order
        key = (
            order,
            rules.binary,
            rules.matrix_grades,
            rules.whole_grades,
            rules.drops_own_id,
            rules.positive_scores,
            min_grade,
            judged_only,
            ties,
        )
        if key not in self._batches:
            matched = self.matched
            batch = Batch(
                matched.found(order),
                self.plan.graded(matched.users.truth, rules),
                matched.n_listed,
                lambda: matched.shown(order),
                min_grade,
                rules.binary,
                self.plan.item_facts,
                matched.users.history,
            )
            batch = omitting(batch, rules, matched.scores)
            self._found.setdefault(placing(rules), batch.found)
            self._batches[key] = (batch.judged_only() if judged_only else batch).with_ties(ties)
        return self._batches[key]

    def classes(self, rules: Rules) -> dict[str, Bools]:
        if (classes := self._classes.get(rules)) is None:
            batch = self.batch(rules, rules.min_grade)
            has = batch.truth.lengths > 0, batch.n_relevant > 0
            classes = self._classes[rules] = rules.classify(self.served, *has)
        return classes

    def counted(self, rules: Rules) -> Bools:
        if (counted := self._counted.get(rules)) is None:
            classes = self.classes(rules)
            for policy, users in classes.items():
                if getattr(rules, policy) == "error" and users.any():
                    raise InputError(
                        f"User {self.users[users].sample(1).removesuffix(', ...')} has "
                        f'{_LACKS[policy]}, and {policy} is "error". With "zero" such users score '
                        '0, and with "skip" they are left out.'
                    )
            counted = self._counted[rules] = rules.counts(classes)
        return counted

    def apply(self, resolved: ResolvedMetric, ties: str) -> tuple[Floats, Floats | None]:
        """Return each user's value, and their weight if the mean is pooled."""
        batch = self.batch(resolved.rules, resolved.min_grade, resolved.judged_only, ties)
        if resolved.metric.custom:
            return self.apply_custom(resolved, batch), None
        if isinstance(self.matched, Undrawn):
            value = self.matched.mean(resolved, batch)
        else:
            value = resolved.metric.formula(batch, resolved.k, **resolved.parameters)
        if not isinstance(value, Share):
            return value, None
        return ratio(*value), value.whole.astype(np.float64) if resolved.pooled else None

    def apply_custom(self, resolved: ResolvedMetric, batch: Batch) -> Floats:
        scored = self.served & (batch.n_relevant > 0)
        if not scored.any():
            return np.zeros(len(scored))
        with np.errstate(divide="ignore", invalid="ignore"):  # for users who score 0 by policy
            value = np.asarray(resolved.metric.formula(batch, resolved.k))
        if value.shape != scored.shape or value.dtype.kind not in "biuf":
            raise ConfigError(
                f"The metric {quoted(resolved.key)} must return one number for each of the batch's "
                f"{len(scored):,} users, as view.sum() does. It returned the shape {value.shape}."
            )
        value = np.where(scored, value, 0).astype(np.float64)
        if not np.isfinite(value).all():
            raise ConfigError(
                f"The metric {quoted(resolved.key)} is NaN or infinite for user "
                f"{self.users[~np.isfinite(value)].sample()}. Return 0 where it has no value."
            )
        return value

    def tie_range(
        self, resolved: ResolvedMetric, value: Floats, weight: Floats | None, counted: Bools
    ) -> Bools | None:
        """Tally how far the order of ties can move a metric, and say for whom it can."""
        if not resolved.has_tie_range:
            return None
        depth = None if isinstance(self.matched, Undrawn) else resolved.depth
        if self.above_first_tie(resolved.rules.order) >= (depth or math.inf):
            return None
        worst, best = self.apply(resolved, "worst")[0], self.apply(resolved, "best")[0]
        moves: Bools = counted & (best - worst > NOISE * best)
        scale = moves if weight is None else moves * weight
        self.tallies.add(f"- {resolved.key}", float(((value - worst) * scale).sum()))
        self.tallies.add(f"+ {resolved.key}", float(((best - value) * scale).sum()))
        return moves

    def above_first_tie(self, order: Order) -> float:
        """Count the items above the highest tie that holds an item of the truth."""
        if order not in self._first_ties:
            found = self.matched.found(order)
            above = found.above[found.tied > 1]
            self._first_ties[order] = above.min() if len(above) else math.inf
        return self._first_ties[order]

    def tally(self, base: Batch) -> None:
        tallies, users, listed = self.tallies, self.users, self.matched.n_listed
        classes = self.classes(self.plan.rules)
        for code, marked in classes.items():
            tallies.per_user(code, users, marked)
        if base.history is not None:
            known = classes["no_ranking"] & (base.history.lengths > 0)
            tallies.add("no_ranking_in_train", int(known.sum()))
        tallies.add("with_truth", int(np.count_nonzero(base.truth.lengths)))
        tallies.add("listed", int(listed.sum()))
        tallies.add("lists", int(np.count_nonzero(listed)))
        tallies.add("hits", len(base.hits.user))
        if base.relevant is not None:
            tallies.add("not_relevant", int((base.n_judged - base.n_relevant).sum()))
        if (small := self.plan.truth.small) is not None:
            given = small.take(self.matched.users.rows, users)
            signs.of_labels(tallies, given, base.truth.lengths, listed)
        if self.matched.n_distinct is not None:
            k = (
                None
                if any(one.k is None for one in self.plan.metrics)
                else self.plan.largest_cutoff
            )
            within = np.minimum(self.matched.n_distinct, k or listed)
            unjudged = np.maximum(within - base.judged.top(k).sum(), 0)
            tallies.per_user("unjudged", users, unjudged * ~classes["no_truth"])
        tallies.per_user("searched", users, self.served & (base.n_relevant > 0))
        tallies.per_user("short_lists", users, self.served & (listed < self.plan.largest_cutoff))

    def exposures(self, base: Batch, kept: Bools) -> Mapping[int | None, Exposure]:
        cutoffs = sorted(self.plan.exposure_cutoffs, key=lambda k: (k is None, k))
        top, catalog = distinct(base, cutoffs[-1]), self.plan.item_facts.catalog
        top, n_users = top.where(kept[top.user]), int((kept & self.served).sum())
        return Exposures.of(
            cutoffs, top.item, top.rank, n_users, None if catalog is None else catalog.items
        )

    def tally_strays(self, base: Batch, kept: Bools) -> None:
        """Count the listed items that metrics of the catalogue pass over."""
        catalog = self.plan.item_facts.catalog
        cutoffs = [
            resolved.k
            for resolved in self.plan.metrics
            if resolved.metric.needs.reads_lists and set(resolved.metric.needs.data) - {"train"}
        ]
        if catalog is None or not cutoffs:
            return
        top = distinct(base, None if None in cutoffs else max(k or 0 for k in cutoffs))
        found = np.where(kept[top.user], catalog.items.find(top.item), 0)
        met = (found[kept[top.user]] != ABSENT).any() or (
            catalog.items.find(base.truth.items) >= 0
        ).any()
        self.tallies.add("met catalog", bool(met))
        self.tally_items("not_in_catalog", top.where(found < 0))
        self.tally_items("ids_almost_match", top.where(found == ALMOST))

    def tally_items(self, code: str, view: View) -> None:
        self.tallies.per_user(code, self.users, view.sum(), lambda row: view.item[view.user == row])
