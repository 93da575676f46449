"""A search model: queries and documents as vectors, ranked by their exact similarity."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from rankgauge._core.errors import ConfigError, InputError, counted, quoted
from rankgauge._core.ids import Ids
from rankgauge._core.threads import Limited, one_blas_thread, usable_cores
from rankgauge._core.types import Floats, Ints
from rankgauge._match.backends.cpu import NotFinite
from rankgauge._match.backends.devices import device_for, is_tensor
from rankgauge._match.backends.scorer import Scorer
from rankgauge._match.backends.shards import Shard, Shards
from rankgauge._match.backends.similarities import SIMILARITIES
from rankgauge._match.models.candidates import RankableItems, RankingTask
from rankgauge._match.models.factors import back_end, kept
from rankgauge._match.models.model import Model, id_map, labels, real_array
from rankgauge._match.models.names import Wording
from rankgauge._read.tables.cells import library

# Bytes of prepared documents. Up to the first they are held whole, twice, which is fastest.
WHOLE, SHARD = 1 << 28, 1 << 25
_BEST_AT_ONCE = 1 << 21  # best documents so far, of all the queries that read the shards together
_CHUNKS = " If the rows are chunks, leave out doc_ids, and pass these ids to evaluate as item_map."


class Embeddings(Model):
    """A vector for each query and each document. Every document is ranked for every query, exactly.

    `similarity` is "cosine", "dot", "l2" (the nearest first) or "hamming" (for bits packed into
    bytes, as `np.packbits` gives them). A zero vector has cosine 0. The matrices may be arrays of
    any numeric type, tensors, memory maps larger than memory, or a column or dict of vectors.
    `query_ids` and `doc_ids` give the id of each row; without them, ids are row numbers, a pandas
    index, or a dict's keys. No `train` is needed.

    >>> import rankgauge as rg
    >>> model = Embeddings([[1, 0]], [[0, 2], [3, 1]], query_ids=["q"], doc_ids=["a", "b"])
    >>> rg.evaluate(model, truth={"q": ["a"]}, metrics="mrr")["mrr"]
    0.5
    """

    _needs_train = False
    _check_items = "Check doc_ids. If they name chunks of documents, pass item_map."
    _wording = Wording("query_ids", "doc_ids", "rankgauge.Embeddings")

    def __init__(
        self,
        queries: Any,
        documents: Any,
        *,
        similarity: str = "cosine",
        query_ids: Any = None,
        doc_ids: Any = None,
    ) -> None:
        if not isinstance(similarity, str) or similarity not in SIMILARITIES:
            raise ConfigError(
                f"similarity is {quoted(similarity)}, and must be one of "
                f"{', '.join(map(quoted, SIMILARITIES))}."
            )
        self._similarity, self._may_round = similarity, similarity != "l2"
        self._queries = _vectors(queries, "queries")
        self._documents = _vectors(documents, "documents")
        shapes = tuple(self._queries.shape), tuple(self._documents.shape)
        if shapes[0][1] != shapes[1][1] or not shapes[0][1]:
            transposed = set(shapes[0]) & set(shapes[1])
            raise InputError(
                f"queries has the shape {shapes[0]} and documents {shapes[1]}. They need a row per "
                "query and per document, of one width. "
                + ("Is one transposed?" if transposed else "Are they from one model?")
            )
        if similarity == "hamming":
            _check_packed(self._queries, self._documents)
        query_ids = _own_ids(queries) if query_ids is None else query_ids
        doc_ids = _own_ids(documents) if doc_ids is None else doc_ids
        self._user_ids = id_map(query_ids, "query_ids", shapes[0][0], "rows of queries")
        self._item_ids = id_map(doc_ids, "doc_ids", shapes[1][0], "rows of documents", _CHUNKS)

    def __repr__(self) -> str:
        queries, documents = self._shape
        return (
            f"Embeddings({queries:,} {'query' if queries == 1 else 'queries'}, "
            f"{counted(documents, 'document')}, {self._similarity})"
        )

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._queries), len(self._documents)

    def _threading(self) -> AbstractContextManager[Limited]:
        return one_blas_thread()

    def _reported(self, rows: Ints, scores: Floats) -> Floats:
        """A distance is given as its negative, so that higher is better, as everywhere."""
        rows, at = np.unique(rows, return_inverse=True)
        similarity = SIMILARITIES[self._similarity](self._queries, self._documents)
        return similarity.reported(self._queries[rows], at, scores)

    def _scorer(self, task: RankingTask) -> tuple[RankableItems, Scorer]:
        rankable = task.rankable(self._shape[1])
        if self._similarity != "hamming" and _looks_packed(self._documents):
            task.tallies.remark(
                "doubt looks_packed",
                "The documents look like bits packed into bytes, and each byte was taken for a "
                'number. For binary vectors, pass similarity="hamming".',
            )
        sides = {"queries": self._queries, "documents": self._documents}
        device = device_for(task.plan.settings.device, sides)
        similarity = SIMILARITIES[self._similarity](self._queries, self._documents)

        def taken(name: str, at: Ints | slice) -> Any:
            vectors = sides[name][at]
            if not is_tensor(vectors):
                return vectors
            return real_array(vectors.cpu(), name, 2) if device is None else vectors.to(device)

        def prepared(queries: Any, rows: Ints, own: Ints, places: Ints) -> Shard:
            """The back end finds the model's `rows` as `own` in `queries`."""
            columns = rankable.columns[places]
            is_run = columns[-1] - columns[0] == len(columns) - 1  # which needs no copy
            at = slice(columns[0], columns[-1] + 1) if is_run else columns
            documents = similarity.documents(taken("documents", at))
            everything = np.arange(len(columns), dtype=np.int64)
            with _naming(task.users[rows], rows, rankable.ids[places], columns):
                scorer = back_end((queries, documents, None), task, own, everything)
            return Shard(queries, documents, scorer)

        def shard(rows: Ints, places: Ints) -> Shard:
            own = np.arange(len(rows), dtype=np.int64)
            return prepared(similarity.queries(taken("queries", rows)), rows, own, places)

        size = similarity.width * (8 if similarity.is_double else 4)
        if size * max(len(rankable), len(self._queries)) <= WHOLE:
            queries = similarity.queries(taken("queries", slice(None)))
            places = np.arange(len(rankable), dtype=np.int64)
            return rankable, prepared(queries, task.rows, task.rows, places).scorer
        # A batch for each thread, but none so small that preparing the shards is most of its work.
        per_thread = -(-len(task.busy) // (task.plan.settings.threads or usable_cores()))
        most = min(max(per_thread, 256), _BEST_AT_ONCE // (task.depth or 1) + 1, SHARD // size + 1)
        return rankable, Shards(shard, len(rankable), SHARD // size + 1, most, task.stopped)


def _vectors(source: Any, name: str) -> Any:
    if isinstance(source, str | os.PathLike):
        raise InputError(
            f"{name} is {quoted(os.fspath(source))}, and must be vectors. Open a .npy file with "
            'np.load(path, mmap_mode="r"), and turn texts into vectors with your model.'
        )
    if isinstance(source, Mapping):
        source = _stacked(list(source.values()), name)
    elif library(source) and not hasattr(source, "columns"):
        source = np.asarray(source)
    if isinstance(source, np.ndarray) and source.ndim == 1:
        if source.dtype.kind in "biuf":
            raise InputError(
                f"{name} has the shape {source.shape}, and must be a matrix. Pass one vector as "
                "[vector]."
            )
        source = _stacked(source, name)
    vectors = kept(source, name, 2)
    return vectors if is_tensor(vectors) else real_array(vectors, name, 2)


def _stacked(vectors: Any, name: str) -> Any:
    """Make a matrix of a column or a dict with a vector in each cell."""
    for row, vector in enumerate(vectors):
        if np.ndim(vector) != 1:
            raise InputError(f"{name}, row {row}: {quoted(vector)} is not a vector.")
        if len(vector) != len(vectors[0]):
            raise InputError(
                f"{name}, row {row}: the vector has the width {len(vector):,}, and the first has "
                f"{len(vectors[0]):,}. Are they from one model?"
            )
    return list(vectors)


def _own_ids(source: Any) -> Any:
    return list(source) if isinstance(source, Mapping) else labels(source, "index")


def _check_packed(queries: Any, documents: Any) -> None:
    types = [str(x.dtype).removeprefix("torch.") for x in (queries, documents)]
    if types not in (["uint8"] * 2, ["int8"] * 2):
        raise InputError(
            f'queries has the type {types[0]} and documents {types[1]}. "hamming" needs bits packed '
            "into bytes, uint8 on both sides or int8 on both. From floats or booleans, "
            "np.packbits(vectors > 0, axis=1) makes them."
        )


def _looks_packed(vectors: Any) -> bool:
    """A number's lowest bit is a fair coin. A packed one leans one way or the other, by column."""
    if not isinstance(vectors, np.ndarray) or vectors.dtype not in (np.uint8, np.int8):
        return False
    first = vectors[:1000]
    if len(first) < 50 or first.std() < 60:  # all bytes alike have 74, and quantised numbers less
        return False
    leans = 2 * (first & 1).mean(axis=0) - 1
    return bool(len(first) * np.median(leans**2) > 3 and abs(leans.mean()) < 0.25)


@contextmanager
def _naming(queries: Ids, rows: Ints, documents: Ids, columns: Ints) -> Iterator[None]:
    try:
        yield
    except NotFinite as error:
        side, at = error.args
        name, ids, row = (
            ("queries", queries, rows[at])
            if side == "user"
            else ("documents", documents, columns[at])
        )
        raise InputError(
            f"{name} has a NaN or infinite value in row {row}, for the id "
            f"{ids[at : at + 1].sample()}. Embed that text again, or leave it out."
        ) from None
    except OverflowError as error:
        raise InputError(
            f"The vectors are so large that their products overflow {error}."
        ) from None
