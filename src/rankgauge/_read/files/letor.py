"""LETOR and SVMlight files: a label, the query as qid:, and then features, which are not read."""

import os
import re

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.groups import Groups
from rankgauge._core.ids import Ids
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.file import GROUP_FILES
from rankgauge._read.files.number_lines import numbers_in
from rankgauge._read.files.source import Source
from rankgauge._read.scored.numbers import RowNumbers
from rankgauge._read.tables.columns import SWAPPED

_FEATURE = re.compile(rb"[0-9]+:|#").match


def open_letor(source: Source, context: ReadContext) -> RowNumbers:
    """Read the labels, and the queries if the lines name them."""
    if context.role != "truth" or context.grouping.of_sizes:
        raise InputError(
            f"{source.name} is a LETOR or SVMlight file, which holds labels and can only be the "
            f"truth. Its rankings are a file of one score to a line. {SWAPPED}"
        )
    labels, queries, lines = _lines(source)
    if not labels:
        raise stream.empty(source.name, " but for blank lines and comments")

    def where(at: int) -> str:
        return f"{source.name}, line {lines[at]}"

    values = numbers_in(labels, where, context)
    if not any(queries):
        _find_sizes(source, context)
        return RowNumbers(values, Shape("SVMlight"), where)
    if b"" in queries:
        raise InputError(
            f"{where(queries.index(b''))}: there is no qid after the label, as other lines have. "
            "Complete the line, or remove it."
        )
    groups = Groups.of_ids(Ids.of_objects([query.decode() for query in queries]), "named")
    return RowNumbers(values, Shape("LETOR"), where, groups=groups)


def _lines(source: Source) -> tuple[list[str], list[bytes], list[int]]:
    """Return each row's label, its query or nothing, and its line."""
    labels, queries, lines, above = [], [], [], 0
    for block in stream.blocks(source, stream.BLOCK_BYTES):
        rows = block.split(b"\n")
        for line, row in enumerate(rows, above + 1):
            if not (words := row.split(None, 2)) or words[0].startswith(b"#"):
                continue
            second = words[1] if len(words) > 1 else b"#"
            if second[:4].lower() == b"qid:" and len(second) > 4:
                queries.append(second[4:].partition(b"#")[0])
            elif _FEATURE(second):
                queries.append(b"")
            else:
                raise InputError(
                    f"{source.name}, line {line}: found {quoted(row.decode())}, where a label and "
                    'then qid or a feature should be. Write each line as "2 qid:7 1:0.5 2:0.1".'
                )
            labels.append(words[0].decode())
            lines.append(line)
        above += len(rows) - 1
    return labels, queries, lines


def _find_sizes(source: Source, context: ReadContext) -> None:
    """Without qid, take the sizes of the groups from the file beside this one, unless they are given."""
    given = context.grouping
    if given.groups is not None or given.sizes is not None:
        return
    for suffix in GROUP_FILES if source.path else ():
        if os.path.isfile(source.path + suffix):
            given.sizes = (
                source.name + suffix if os.path.isfile(source.name) else source.path + suffix
            )
            return
    raise InputError(
        f"{source.name} has no qid, and there is no {source.name}.query beside it. Give the number "
        "of rows of each query, one to a line, as group_sizes (--group-sizes FILE)."
    )
