"""A model that scores chunks, against a truth and a train of documents."""

from contextlib import AbstractContextManager
from copy import copy

import numpy as np

from rankgauge._core.errors import ConfigError
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.threads import Limited
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.collapsed import Collapsed
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.models.baselines import Baseline
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.model import Model
from rankgauge._match.plan import Plan


def maps_chunks(model: Model, plan: Plan) -> bool:
    """A baseline ranks the items of train, which are documents already."""
    return plan.settings.item_map is not None and not isinstance(model, Baseline)


def of_documents(model: Model, plan: Plan) -> Model:
    """Return the model whose items are those of the truth."""
    if plan.truth.account.groups is not None:
        raise ConfigError(
            "A model ranks items by id, and beside labels an item is only a position in its query. "
            "Pass the scores themselves, in the shape of the labels."
        )
    if not maps_chunks(model, plan):
        return model
    if plan.settings.repeats == "keep":
        raise ConfigError(
            "With item_map, a model ranks each document once, by its best chunk. Leave out "
            'repeats="keep".'
        )
    return Documents(model)


class Documents(Model):
    _check_items = "Check that item_map leads to these ids."

    def __init__(self, chunks: Model) -> None:
        self._chunks, self._user_ids = chunks, chunks._user_ids
        self._wording = chunks._wording

    @property
    def _shape(self) -> tuple[int | None, int | None]:
        return self._chunks._shape[0], None

    def _threading(self) -> AbstractContextManager[Limited]:
        return self._chunks._threading()

    def _reported(self, rows: Ints, scores: Floats) -> Floats:
        return self._chunks._reported(rows, scores)

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        own = _ChunkTask(task, self)
        scorer = self._chunks._scorer(own)[1]
        if not scorer.complete:
            raise ConfigError(
                "item_map needs a score for every chunk, and this model scores only some. Pass its "
                "lists, long enough to hold the cutoff's documents."
            )
        return own.documents, Collapsed(scorer, own.places, len(own.documents))


class _ChunkTask(RankingTask):
    """The same task, in which a chunk may be ranked if its document may."""

    documents: RankableItems
    places: Ints  # of the document of each chunk that may be ranked

    def __init__(self, task: RankingTask, model: Documents) -> None:
        vars(self).update(vars(task), model=model._chunks, reads_lists=True)
        self._outer = copy(task)
        self._outer.model = model

    def rankable(self, n_items: int) -> RankableItems:
        settings, ids = self.plan.settings, self.model._item_ids
        assert settings.item_map is not None
        if ids is None:
            settings.item_map.check_covers(n_items)
        chunks = Ids.of_range(0, n_items) if ids is None else ids
        columns = np.arange(n_items, dtype=np.int64)
        if settings.padding is not None:
            columns = columns[settings.padding.find(chunks) < 0]
        documents = settings.item_map.of(
            chunks[columns], lambda at: f"The model, item {columns[at]}"
        )
        numbers, firsts = kernels.factorize(documents)
        self._outer.model._item_ids = documents[firsts]
        self.documents = self._outer.rankable(len(firsts))
        places = np.full(len(firsts), -1, np.int64)
        places[self.documents.columns] = np.arange(len(self.documents), dtype=np.int64)
        self.places = places[numbers][places[numbers] >= 0]
        return RankableItems(Lookup(chunks), columns[places[numbers] >= 0], self.may_round)
