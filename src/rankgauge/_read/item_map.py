"""The document of each chunk, from a mapping, a function, an array, a table or a file."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge._core.errors import InputError, counted, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.kernels import kernels
from rankgauge._core.kernels.layout import ALMOST, EMPTY
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.types import Ints
from rankgauge._read.account import Line, Read
from rankgauge._read.arrays import as_array, is_array, open_numpy
from rankgauge._read.files.file import File, as_file
from rankgauge._read.tables.cells import ids_of, library
from rankgauge._read.tables.column_names import is_index, plain
from rankgauge._read.tables.frames import header_of, is_frame

# The surest names first. A passage is the chunk beside a document, and the document beside a chunk.
_CHUNKS = (
    "(?:chunk|node|segment|child|split)s?(?:id|idx|index)?",
    "(?:passage|paragraph)(?:id)?|pid|_?id|item(?:id)?",
)
_DOCUMENTS = (
    "(?:ref|source|parent)?(?:doc|document)(?:id|no)?|parent(?:id)?",
    "(?:source|file|article|page)(?:id|name)?",
)
_EACH = "If systems need different maps, evaluate each with its own, and compare the results."
# Batches run on several threads, which a user's function may not expect.
_CALLING = threading.Lock()


@dataclass(frozen=True, eq=False)
class ItemMap:
    read: Read
    function: Callable[[Any], Any] | None = None
    chunks: Lookup | None = None
    documents: Ids | None = None  # of each of those chunks; an empty slot where there is none
    by_position: bool = False

    def of(self, items: Ids, where: Callable[[int], str]) -> Ids:
        """Return the document of each item. An empty slot stays one."""
        slots = items.keys == EMPTY
        if slots.all():
            return items
        rows, documents = self._called(items, where) if self.function else self._looked_up(items)
        mapped = documents[np.maximum(rows, 0)]
        if len(lacking := np.flatnonzero(((rows < 0) | (mapped.keys == EMPTY)) & ~slots)):
            at, more = int(lacking[0]), len(items[lacking].distinct()) - 1
            others = f" (nor for at least {counted(more, 'other item')})" if more else ""
            raise InputError(
                f"{where(at)}: item_map has no document for {items[at : at + 1].sample()}{others}. "
                f"{self._advice(int(rows[at]), items[at : at + 1])}"
            )
        if not slots.any():
            return mapped
        spans = None if mapped.spans is None else np.where(slots, -1, mapped.spans)
        return replace(mapped, keys=np.where(slots, EMPTY, mapped.keys), spans=spans)

    def check_covers(self, n_chunks: int) -> None:
        """Refuse an array that is longer than a model's numbered rows: it is another chunking's."""
        if self.by_position and self.chunks is not None and len(self.chunks) > n_chunks:
            raise InputError(
                f"item_map has the documents of {len(self.chunks):,} chunks, and the model has "
                f"{n_chunks:,}. They pair by position, so they must be equally many. {_EACH}"
            )

    def _looked_up(self, items: Ids) -> tuple[Ints, Ids]:
        assert self.chunks is not None and self.documents is not None
        return self.chunks.find(items), self.documents

    def _called(self, items: Ids, where: Callable[[int], str]) -> tuple[Ints, Ids]:
        """Call the function once for each distinct item."""
        assert self.function is not None
        numbers, firsts = kernels.factorize(items)
        distinct, documents = items[firsts], []
        chunks = zip(firsts.tolist(), distinct.to_numpy().tolist(), strict=True)
        with _CALLING:
            for (at, chunk), key in zip(chunks, distinct.keys.tolist(), strict=True):
                try:
                    documents.append(None if key == EMPTY else self.function(chunk))
                except Exception as error:
                    raise InputError(
                        f"{where(at)}: item_map({quoted(chunk)}) raised {quoted(error)}. It must "
                        "return the document of each listed item."
                    ) from error
        try:
            return numbers.astype(np.int64), Ids.of_objects(documents, slots=True)
        except Unreadable as error:
            chunk = distinct[error.at : error.at + 1].sample()
            raise InputError(
                f"{where(int(firsts[error.at]))}: item_map({chunk}): {error}"
            ) from None

    def _advice(self, row: int, item: Ids) -> str:
        if row == ALMOST:
            return 'One of its ids differs only in leading zeros, ".0", case or spaces.'
        if row >= 0 or self.chunks is None or self.documents is None:
            return "Give every listed item a document."
        if self.by_position:
            return (
                f"It is an array, so its chunks are 0 to {len(self.chunks) - 1:,}. For other ids, "
                "pass dict(zip(chunks, documents))."
            )
        if Lookup(self.documents[self.documents.keys != EMPTY].distinct()).find(item)[0] >= 0:
            return (
                "That is one of its documents. It must lead from the listed ids to the truth's. "
                f"{_EACH}"
            )
        return f"Its chunks are {self.chunks.ids.sample()}. Give every listed item a document."


def read_item_map(source: Any) -> ItemMap:
    place = "item_map"
    if isinstance(source, str | os.PathLike | File):
        file = as_file(source)
        place, source = printable(file.path), open_numpy(Path(file.path).expanduser())
        if source is None:
            return _of_file(file, place)
    if isinstance(source, Mapping):
        return _of_pairs(list(source), list(source.values()), place, "dict")
    if is_frame(source):
        names = header_of(source)
        chunk, document = _columns([*map(str, names)], place)
        said = f"; chunk={names[chunk]}, document={names[document]}"
        return _of_pairs(source[names[chunk]], source[names[document]], place, "table", said)
    if library(source) == "pandas" and hasattr(source, "index"):
        return _of_pairs(source.index, source, place, "Series")
    if callable(source):
        return ItemMap(Read({("item_map", Line("item_map: ", "function")): 1}), source)
    if is_array(source) and not library(source):
        source = as_array(source, place)
    if (
        not isinstance(source, Iterable)
        or isinstance(source, Set | bytes)
        or getattr(source, "ndim", 1) != 1
    ):
        raise InputError(
            f"{place} must give the document of each chunk: as a dict, a function, a flat array by "
            "position, a table or a file."
        )
    return _of_pairs(None, source if is_array(source) else list(source), place, "array")


def _of_file(file: File, place: str) -> ItemMap:
    from rankgauge._read.side_tables import read_cells

    header, rows = read_cells(file, by_line=True)
    if header is None and len(rows) > 1 and any(map(_is_name, rows[0])):
        header, *rows = rows
    elif header is not None and header[0].isdigit():
        rows = [header, *rows]
        header = None
    if len(rows[0]) == 1 and not (header and re.fullmatch(_CHUNKS[0], plain(header[0]))):
        return _of_pairs(None, [row[0] or None for row in rows], place, "a document to a line")
    names = header or [str(at + 1) for at in range(len(rows[0]))]
    chunk, document = _columns(names, place)
    said = f"; chunk={names[chunk]}, document={names[document]}"
    chunks, documents = ([row[at] or None for row in rows] for at in (chunk, document))
    return _of_pairs(chunks, documents, place, "table", said, first=1)


def _is_name(cell: str) -> bool:
    return any(re.fullmatch(pattern, plain(cell)) for pattern in (*_CHUNKS, *_DOCUMENTS))


def _columns(names: Sequence[str], place: str) -> tuple[int, int]:
    """Return the columns of the chunk and of the document: by name, or else the only two in turn."""

    def named(patterns: Sequence[str]) -> list[int]:
        fits = ([at for at, x in enumerate(names) if re.fullmatch(p, plain(x))] for p in patterns)
        found = next(filter(None, fits), [])
        return [at for at in found if plain(names[at]).endswith("id")] or found

    chunks, documents = named(_CHUNKS), named(_DOCUMENTS)
    rest = [at for at, name in enumerate(names) if not is_index(name)]
    if len(rest) == 2:
        chunks = chunks[:1] or [at for at in rest if at not in documents[-1:]][:1]
        documents = [at for at in rest if at not in chunks]
    if len(chunks) != 1 or len(documents) != 1:
        raise InputError(
            f"{place}: cannot tell which columns hold the chunk and its document. Its columns are "
            f'{", ".join(map(quoted, names[:30]))}. Name them "chunk_id" and "doc_id", or keep '
            "only those two."
        )
    return chunks[0], documents[0]


def _of_pairs(
    chunks: Any, documents: Any, place: str, form: str, said: str = "", first: int = 0
) -> ItemMap:
    if not len(documents):
        raise InputError(f"{place} is empty. Give it the document of each chunk.")
    if isinstance(documents, list) and isinstance(documents[0], list | tuple | set):
        raise InputError(
            f"{place} holds {quoted(documents[0])}, where one document should be. Give each chunk "
            "its document, as in {chunk: doc for doc, chunks in parts.items() for chunk in chunks}."
        )
    if form == "dict" and all(isinstance(one, Mapping) or callable(one) for one in documents):
        raise InputError(f"{place} holds a map for each key, where one document should be. {_EACH}")
    try:
        values = ids_of(documents, slots=True).copy()
        keys = Ids.of_range(0, len(values)) if chunks is None else ids_of(chunks).copy()
    except Unreadable as error:
        raise InputError(f"{place}, row {error.at + first}: {error}") from None
    if keys.first_repeat() is not None:
        numbers, firsts = kernels.factorize(keys)
        codes = kernels.factorize(values)[0]
        for at in np.flatnonzero(codes != codes[firsts][numbers]):
            raise InputError(
                f"{place}, row {at + first}: the chunk {keys[at : at + 1].sample()} has two documents, "
                f"{values[firsts[numbers[at : at + 1]]].sample()} and {values[at : at + 1].sample()}. "
                f"Give each chunk an id of its own{', or swap the columns' if said else ''}."
            )
        keys, values = keys[firsts], values[firsts]
    n_documents = len(values[values.keys != EMPTY].distinct())
    line = Line(f"{place}: {form}, ", "chunk", f" of {counted(n_documents, 'document')}{said}")
    return ItemMap(
        Read({("item_map", line): len(keys)}), None, Lookup(keys), values, chunks is None
    )
