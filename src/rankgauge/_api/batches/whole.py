"""Batches, from one process or several, as the result of a single call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from rankgauge._api.batches import off_by_one, slips
from rankgauge._api.batches.parts import Part
from rankgauge._api.batches.ranked import Ranked
from rankgauge._api.batches.request import Request
from rankgauge._api.batches.settle import settled
from rankgauge._api.result import Result
from rankgauge._core.errors import InputError, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.items import CatalogData, ItemFacts, Popularity
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY
from rankgauge._core.labels import Legend
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._match.lists import tally_items
from rankgauge._match.plan import Plan
from rankgauge._match.truth import UserItems
from rankgauge._read.account import Account, Read, lines_of
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.input_checks import InputChecks
from rankgauge._score.per_user import PerUser
from rankgauge._score.protocol import Protocol

Update = Ranked | Part  # what is kept of one batch
Block = tuple[Update, Ids]  # with its users


def result_of(request: Request, batches: Sequence[Update], is_step: bool = False) -> Result:
    """A user who is in several batches counts where they come first.

    One step of an epoch may count nobody, and proves nothing about what the inputs have in common.
    """
    if not batches:
        raise InputError("There are no users: no batch has come yet. Call update first.")
    doubts = Tallies()
    blocks = _each_user_once(request, list(_blocks(request, batches)), doubts)
    plan = _whole_plan(request, blocks)
    parts = [x if isinstance(x, Part) else settled(request, plan, x, ids) for x, ids in blocks]
    checks = InputChecks.merge([part.checks for part in parts])
    if not is_step:
        checks.check_users(plan, request.words.rankings)
    per_user = PerUser.concat([part.per_user for part in parts])
    train_came = plan.train is not request.plan.train
    tallies = Tallies.merge([_tallies(plan, parts, train_came), doubts])
    for code, sentence in slips.of_histories(request, plan, tallies) if train_came else ():
        tallies.remark(f"doubt {code}", sentence)
    looks = [batch.peaks for batch in batches if batch.peaks is not None]
    tallies.remark("doubt doubtful_ids", *off_by_one.doubts(request.words, looks))
    if not plan.settings.exclude_seen:
        tallies.remark("doubt doubtful_ids", *slips.of_sequences(request, parts, per_user))
    n_items = sum(len(part.truth.items) for part in parts)
    if not is_step and tallies["unknown_items"] >= max(n_items, 1):
        raise InputError(
            f"There is no item in common: the model has none of those in {request.words.truth}, such "
            f"as {quoted(tallies.examples['unknown_items'][-1])}. Check item_ids."
        )
    read = sum((one.read for one in plan.held), Read()) + plan.read
    for part in parts:
        read.update(part.read)
    per_user = replace(
        per_user,
        tallies=tallies,
        inputs=lines_of(read),
        legend=plan.legend,
        protocol=Protocol.of(plan, any(part.from_model for part in parts), tallies),
    )
    result = Result(per_user, Fingerprint(*(part.truth for part in parts)))
    checks.finish(plan, result._totals, is_shard=is_step or plan.only is not None)
    return result


def _blocks(request: Request, batches: Sequence[Update]) -> Iterator[Block]:
    """Join the batches that are alike, and number the rows that have no names."""
    first = 0
    for _, alike in groupby(batches, lambda x: x.form if isinstance(x, Ranked) else None):
        run = list(alike)
        if ranked := [one for one in run if isinstance(one, Ranked)]:
            block = Ranked.concat(ranked)
            yield block, request.ids(block.users, first, len(block))
            first += request.n_numbered(block.users, len(block))
        for part in (one for one in run if isinstance(one, Part)):
            moved = part.numbered_from(first)
            yield moved, moved.users
            first += part.n_numbered


def _each_user_once(request: Request, blocks: list[Block], doubts: Tallies) -> list[Block]:
    everyone = Ids.concat([ids for _, ids in blocks])
    if everyone.first_repeat() is None:
        return blocks
    numbers, firsts = kernels.factorize(everyone)
    earliest = firsts[numbers].astype(np.int64)
    is_new = earliest == np.arange(len(everyone), dtype=np.int64)
    truth = Lists.concat([_truth_items(request, *block) for block in blocks])
    again, before = truth.take(np.flatnonzero(~is_new)), truth.take(earliest[~is_new])
    differs = (again.count(before.find(again)[0] < 0) + before.count(again.find(before)[0] < 0)) > 0
    if differs.any():
        raise InputError(
            f"The user {again.users[differs][:1].sample()} came twice, with another "
            f"{request.words.truth} each time. If a user has several rows, pass case=True. If not, "
            "check that users holds each row's id in the whole data set, and not in its batch."
        )
    if sentence := slips.changed_users(blocks, earliest):
        doubts.remark("doubt not_reset", sentence)
    kept: list[Block] = []
    ends = np.cumsum([len(ids) for _, ids in blocks], dtype=np.int64)
    for (block, ids), new in zip(blocks, np.split(is_new, ends[:-1]), strict=True):
        if new.all():
            kept.append((block, ids))
        elif new.any() and isinstance(block, Part):
            kept.append((block.without(ids[~new], request.plan), ids[new]))
        elif new.any() and isinstance(block, Ranked):
            kept.append((block.take(np.flatnonzero(new)), ids[new]))
    return kept


def _truth_items(request: Request, block: Update, ids: Ids) -> Lists:
    if isinstance(block, Part):
        return replace(block.truth.take(Lookup(block.truth.users).find(ids), ids), values=None)
    lists = block.truth.as_lists(ids).emptied(request.plan.settings.padding)
    return lists.where(lists.items.keys != EMPTY)


def _whole_plan(request: Request, blocks: list[Block]) -> Plan:
    """Complete the plan with the train and the pools that the batches have brought."""
    plan, sides = request.plan, [_sides(*block) for block in blocks]

    def joined(name: str) -> Lists | None:
        parts = [one[name] for one in sides if name in one]
        if len(parts) > 1:
            return Lists.concat([replace(part, values=None, extras={}) for part in parts])
        return parts[0] if parts else None

    if (pools := joined("pools")) is not None:
        given = [x.given_negatives for x, _ in blocks if isinstance(x, Part) and x.given_negatives]
        plan = replace(plan, candidates=_held("candidates", pools), negatives=[*given, None][0])
    if (train := joined("train")) is None:
        hides = plan.settings.exclude_seen and plan.train is not None
        return replace(plan, settings=plan.settings._replace(exclude_seen=hides))
    if not any(isinstance(block, Ranked) for block, _ in blocks):
        train = train.merged()  # a user's history may come again with each of their cases
        train = train.where(train.is_first(None))
    widths = [block.form.width if isinstance(block, Ranked) else 0 for block, _ in blocks]
    repeats, catalog = joined("repeats"), plan.item_facts.catalog
    popularity = Popularity.of(train, max(widths) if all(widths) else None, repeats)
    if catalog is None and len(popularity.items):
        catalog = CatalogData(popularity.items)
    facts = ItemFacts(popularity, catalog)
    if not popularity.n_users:
        request.check_needs()
    if repeats is not None and len(repeats) != len(train):
        repeats = repeats.take(Lookup(repeats.users).find(train.users), train.users)
    legend = Legend({**plan.legend.sources, **facts.legend(None).sources})
    return replace(plan, train=_held("train", train, repeats), item_facts=facts, legend=legend)


def _sides(block: Update, ids: Ids) -> dict[str, Lists]:
    if isinstance(block, Part):
        return block.sides
    if block.history is None or block.repeats is None:
        return {}
    return {"train": block.history.as_lists(ids), "repeats": block.repeats.as_lists(ids)}


def _held(name: str, lists: Lists, repeats: Lists | None = None) -> UserItems:
    users = Lookup(lists.users)
    return UserItems(name, lists, users, False, None, repeats, Tallies(), Account(), Read(), None)


def _tallies(plan: Plan, parts: Sequence[Part], train_came: bool) -> Tallies:
    """Add the tallies up, but for those that no batch can count alone."""
    tallies = Tallies.merge(part.per_user.tallies for part in parts)
    if len(parts) == 1:
        return tallies
    if isinstance(plan.candidates, Ids) and tallies["unknown_candidates"]:
        counts = [part.per_user.tallies["unknown_candidates"] for part in parts]
        tallies.counts["unknown_candidates"] = max(counts)
    if train_came and (train := plan.item_facts.popularity) is not None:
        tallies.counts.pop("new_items", None)
        tallies.examples.pop("new_items", None)
        for part in parts:
            tally_items(tallies, "new_items", part.truth, train.items.find(part.truth.items) < 0)
    return tallies
