"""A long table in any order, dealt into parts of whole users that are each grouped on their own."""

import pickle
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from rankgauge._core.errors import InputError
from rankgauge._inputs.long_rows import Rows, grouped
from rankgauge._inputs.reading import BATCH_ITEMS, Jobs, Reading
from rankgauge._inputs.tables import read_chunk
from rankgauge._inputs.tabular import Chunk, Tabular

_HELD_ROWS = 1 << 25  # about 1 GiB; rows beyond these wait on disk
_MAX_PART_BITS = 8


def regrouped(table: Tabular, reading: Reading) -> Jobs:
    """Read the table again from its top."""
    if not table.rereadable:
        raise InputError(
            f"{table.name} is not grouped by user, and cannot be read twice. Sort it by user, "
            "or pass a table or a file."
        )
    wanted = 64 if table.n_rows is None else table.n_rows // (2 * BATCH_ITEMS)
    bits = min(max(wanted.bit_length() - 1, 1), _MAX_PART_BITS)

    def deal(job: Callable[[], Chunk]) -> list[Rows]:
        rows = read_chunk(job, reading, table.by_score)
        if not isinstance(rows, Rows):
            raise InputError(f"{table.name} mixes rows of one item with rows of whole lists.")
        return rows.dealt(bits)

    held: list[list[Rows]] = [[] for _ in range(1 << bits)]
    spilled: list[list[int]] = [[] for _ in held]
    with ExitStack() as stack:
        size, disk = 0, None
        for pieces in reading.workers.run(partial(deal, job) for job in table.chunks()):
            size += sum(map(len, pieces))
            if size > _HELD_ROWS and disk is None:
                disk = stack.enter_context(tempfile.TemporaryFile())
            for part, piece in enumerate(pieces):
                if disk is None:
                    held[part].append(piece)
                else:
                    spilled[part].append(disk.tell())
                    pickle.dump(piece, disk)
        for pieces, places in zip(held, spilled, strict=True):
            for place in places:
                assert disk is not None
                disk.seek(place)
                pieces.append(pickle.load(disk))  # our own unnamed file, never a user's
            if any(map(len, pieces)):
                yield partial(grouped, pieces[:])
            pieces.clear()
