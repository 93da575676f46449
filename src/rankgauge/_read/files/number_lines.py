"""Text files of scores, labels or sizes: one to a line, or a query to a line."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from rankgauge._core.errors import InputError, quoted
from rankgauge._core.kernels.objects import Unreadable
from rankgauge._core.lists import offsets_of
from rankgauge._core.types import Floats
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.numbers import YES_NO, decimal_mark, is_number, number
from rankgauge._read.scored.numbers import RowNumbers, noun
from rankgauge._read.tables.grades import grade_of

_NOT_PLAIN = re.compile(rb"[^-+.0-9eE\n]|\n\n").search
_IS_REMARK = re.compile(r"```|#(?![A-Z/0]+[!?]?(?:$|[,;\t]))").match  # "#DIV/0!" is a cell
_HAS_NUMBER = re.compile(r"(?<![^\W\d])(?<!\d)\d|^#").search  # as "about 5" has, and "bm25" has not
_NULLS = ("", "na", "n/a", "#n/a", "null", "none")


def one_to_a_line(source: Source, context: ReadContext) -> RowNumbers | None:
    """Return the numbers of a text file, or None if it has several columns."""
    return _plain(source, context) or _as_typed(source, context)


def numbers_in(
    cells: Sequence[str],
    where: Callable[[int], str],
    context: ReadContext,
    mark: str | None = ".",
) -> Floats:
    """Read numbers as people write them. A blank becomes NaN, which is reported with its user."""
    if mark != "," and not context.words and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    values, what = np.empty(len(cells)), noun(context)
    for at, cell in enumerate(cells):
        try:
            if what == "label" and (context.words or not is_number(cell)):
                values[at] = grade_of(cell, context, cells)
            else:
                values[at] = np.nan if cell.lower() in _NULLS else number(cell, mark)
        except Unreadable as error:
            raise InputError(f"{where(at)}: {error}") from None
        except ValueError as error:
            raise InputError(
                f"{where(at)}: the {what} is {quoted(cell)}, {error}. Write a plain number such as "
                "1234.5."
            ) from None
    return values


def _plain(source: Source, context: ReadContext) -> RowNumbers | None:
    """Read what a booster writes: a number on every line, and nothing else."""
    parts = []
    for block in stream.blocks(source, stream.BLOCK_BYTES):
        if context.words or block.startswith(b"\n") or _NOT_PLAIN(block):
            return None
        try:
            parts.append(np.fromiter(map(float, block.split()), np.float64))
        except ValueError:
            return None
    if not parts:
        return None
    return RowNumbers(
        np.concatenate(parts), Shape("text"), lambda at: f"{source.name}, line {at + 1}"
    )


def _filled_lines(source: Source) -> tuple[list[int], list[str]]:
    text = b"".join(stream.blocks(source, stream.BLOCK_BYTES)).decode()
    lines = [(at, line.strip()) for at, line in enumerate(text.split("\n"), 1)]
    lines = [(at, x) for at, x in lines if x.strip(",;") and not _IS_REMARK(x)]
    if not lines:
        raise stream.empty(source.name, " but for blank lines and comments")
    return [at for at, _ in lines], [line for _, line in lines]


def _as_typed(source: Source, context: ReadContext) -> RowNumbers | None:
    """As `_plain`, with a header, quotes, comments, blank lines or decimal commas."""
    head, _ = stream.head(source)
    top = [_bare(line) for line in head.split("\n") if line.strip()[:1] not in "#"]
    if 2 * sum(_is_value(cell, context) for cell in top[1:]) < len(top) - 1:
        return None
    if len(top) == 1 and not _is_value(top[0], context) and re.search(r"[\s,;]", top[0]):
        return None
    lines, cells = _filled_lines(source)
    cells = [*map(_bare, cells)]
    values = (at for at, x in enumerate(cells) if _is_value(x, context) and x.lower() not in _NULLS)
    above = cells[: next(values, len(cells))]
    first = max(
        (at + 1 for at, cell in enumerate(above) if not _is_value(cell, context)), default=0
    )
    if first and re.search("[,;\t]", cells[first - 1]):
        return None
    if first and _HAS_NUMBER(cells[first - 1]):  # a faulty value, and no header
        first -= 1
        header = None
    else:
        header = cells[first - 1] if first else None
    if first == len(cells):
        raise stream.empty(source.name, " but for its header")
    kept = [at for at in range(first, len(cells)) if cells[at] != header]
    cells = [cells[at] for at in kept]
    if not context.ordered and any("," in cell for cell in cells):
        return None  # two whole numbers are likelier than a label with a decimal comma

    def where(at: int) -> str:
        return f"{source.name}, line {lines[kept[at]]}"

    mark = decimal_mark(cells[:1000], ";")
    return RowNumbers(numbers_in(cells, where, context, mark), Shape("text"), where)


def _bare(line: str) -> str:
    return line.strip().rstrip(",;").strip("\"'").strip()


def _is_value(cell: str, context: ReadContext) -> bool:
    if is_number(cell):
        return cell.count(",") + cell.count(".") <= 1
    return cell.lower() in (*YES_NO, *_NULLS) or cell in (context.words or ())


def query_lines(source: Source, context: ReadContext) -> RowNumbers:
    lines, texts = _filled_lines(source)
    # Where semicolons or tabs part the cells, a comma is a decimal mark.
    joint = r"\s*;\s*" if ";" in texts[0] else r"\s*\t\s*" if "\t" in texts[0] else r"\s*,\s*|\s+"
    rows = [[*map(_bare, re.split(joint, text.rstrip(",;")))] for text in texts]
    if len(rows) > 1 and not any(_is_value(cell, context) for cell in rows[0]):
        lines, rows = lines[1:], rows[1:]
    counting = [str(at) for at in range(len(rows[0]))]
    if (
        context.ordered
        and rows[0] in (counting, ["", *counting[:-1]])
        and "." in "".join(texts[1:2])
    ):
        raise InputError(
            f"{source.name}, line {lines[0]}: {quoted(texts[0])} looks like the header that pandas "
            "writes. Write the scores and the labels with header=False and index=False."
        )
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))

    def where(at: int) -> str:
        row = int(np.searchsorted(offsets, at, side="right")) - 1
        return f"{source.name}, line {lines[row]}, position {at - offsets[row]}"

    cells = [cell for row in rows for cell in row]
    values = numbers_in(cells, where, context, decimal_mark(cells[:1000], ";"))
    return RowNumbers(values, Shape("text"), where, offsets)
