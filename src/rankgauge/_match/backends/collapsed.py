"""A scorer of documents over one of their chunks. A document has the score of its best chunk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy

import numpy as np

from rankgauge._core.ids import Ids
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import EMPTY, TieOrder
from rankgauge._core.lists import Lists
from rankgauge._core.threads import in_parts
from rankgauge._core.types import Bools, Floats, Ints
from rankgauge._match.backends.scorer import Cells, NoScore, Scorer, Ties

_GROWTH = 4
_HELD = 1 << 21  # chunks in the lists of one call


class Collapsed(Scorer):
    """The column `j` of `inner` is a chunk of the document `documents[j]`. Each document has one."""

    complete = True

    def __init__(self, inner: Scorer, documents: Ints, n_documents: int) -> None:
        self._inner, self._documents = inner, documents
        self._in_turn = np.arange(len(documents), dtype=np.int64)
        offsets, (columns,) = kernels.bucket(documents, n_documents, [[self._in_turn]])
        self._chunks = Cells(offsets, columns)  # of each document
        self.most_rows, self.holds_rows = inner.most_rows, inner.holds_rows
        self.deepest_top = inner.deepest_top // _GROWTH

    def fetched(self, rows: Ints) -> Scorer:
        other = copy(self)
        other._inner = self._inner.fetched(rows)
        return other

    def top(self, rows: Ints, k: int, hidden: Cells, ties: Ties) -> tuple[Cells, Floats]:
        lists = self._leaders(rows, k, hidden, ties, lambda sure, _: sure.lengths >= k)
        assert lists.values is not None
        user, at, rank, _, _ = _placed(lists, np.arange(len(lists.items), dtype=np.int64), ties)
        columns, scores = np.full(len(rows) * k, EMPTY, np.int64), np.full(len(rows) * k, -np.inf)
        slots, at = (user * k + rank - 1)[rank <= k], at[rank <= k]
        columns[slots], scores[slots] = lists.items.keys[at], lists.values[at]
        return Cells.of_matrix(columns.reshape(len(rows), k)), scores

    def ranks(self, rows: Ints, targets: Cells, hidden: Cells, ties: Ties) -> Ints:
        wanted = targets.as_lists()

        def has_targets(sure: Lists, who: Ints) -> Bools:
            own = wanted.take(who)
            return own.count(sure.find(own)[0] < 0) == 0  # type: ignore[no-any-return]

        lists = self._leaders(rows, 16, hidden, ties, has_targets)
        _, entry, *counts = _placed(lists, lists.find(wanted)[0], ties, targets.offsets)
        ranks = np.empty((3, len(targets.columns)), np.int64)
        ranks[:, entry] = counts
        return ranks

    def pairs(self, rows: Ints, cells: Cells) -> Floats:
        if not len(cells.columns):
            return np.empty(0)
        chunks, starts = self._spread(cells)
        with self._translated(np.arange(len(rows), dtype=np.int64)):
            scores = self._inner.pairs(rows, chunks)
        best: Floats = np.maximum.reduceat(scores, starts[:-1])
        return best

    def _leaders(
        self, rows: Ints, k: int, hidden: Cells, ties: Ties, enough: Callable[[Lists, Ints], Bools]
    ) -> Lists:
        """Rank ever more chunks, until each row has enough documents whose places are sure."""
        n, due = len(self._documents), np.arange(len(rows), dtype=np.int64)
        depth = min(min(-(-n // (len(self._chunks.offsets) - 1)), _GROWTH) * k + k, n)
        done = []
        while len(due):
            again = []
            for who in in_parts(due, max(_HELD // depth, 1)):
                sure, ended = self._sure(rows, who, depth, hidden, ties)
                ready = ended | enough(sure, who)
                done.append(sure.take(np.flatnonzero(ready)))
                again.append(who[~ready])
            due, depth = np.concatenate(again), min(depth * _GROWTH, n)
        lists = Lists.concat(done)
        return lists.take(np.argsort(lists.users.keys))

    def _sure(
        self, rows: Ints, who: Ints, depth: int, hidden: Cells, ties: Ties
    ) -> tuple[Lists, Bools]:
        """Return the documents that no unseen chunk can reach, and the rows that have none unseen."""
        own = Ties(self._in_turn, self._in_turn, ties.float32)
        with self._translated(who):
            cells, scores = self._inner.top(
                rows[who], depth, self._spread(hidden.take(who)[0])[0], own
            )
        lists = Lists(
            Ids.of_keys(who), cells.offsets, Ids.of_keys(self._documents[cells.columns]), scores
        )
        sure, ended = cells.columns != EMPTY, np.ones(len(who), bool)
        if depth < len(self._documents):
            ended = ~sure[depth - 1 :: depth]
            sure &= ended[lists.rows] | (scores > scores[depth - 1 :: depth][lists.rows])
        lists = lists.where(sure)
        return lists.where(lists.is_first(lists.values)), ended

    def _spread(self, cells: Cells) -> tuple[Cells, Ints]:
        """Return the chunks of these documents, and where each document's start."""
        chunks = self._chunks.take(cells.columns)[0]
        return Cells(chunks.offsets[cells.offsets], chunks.columns), chunks.offsets

    @contextmanager
    def _translated(self, who: Ints) -> Iterator[None]:
        try:
            yield
        except NoScore as error:
            raise NoScore(who[error.args[0]], self._documents[error.args[1]]) from None


def _placed(lists: Lists, at: Ints, ties: Ties, offsets: Ints | None = None) -> tuple[Ints, ...]:
    priorities = Ids.of_keys(ties.priority[lists.items.keys])
    ranked = lists.offsets, priorities, lists.values, TieOrder.VALUE_ASCENDING
    return kernels.place(*ranked, lists.offsets if offsets is None else offsets, at)
